"""What a run's decoder draws for the report. It is cached, since no judgement changes it."""

import base64
import contextlib
import hashlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from dvae.concepts import pictures
from dvae.concepts.concept import Concept
from dvae.concepts.encode import Encoded
from dvae.data.cache import FORMAT_VERSION, entry_folder
from dvae.errors import DvaeError
from dvae.files import read_versioned_json, write_json
from dvae.present.tiles import Row, Tile, drawn_tile
from dvae.version import VERSION

_EXAMPLES = 5
_RECONSTRUCTED = 12
_MEASURED = 512


class Latent(NamedTuple):
    kl: float
    active: bool


class Drawings:
    """Of these images, by this checkpoint and these concepts."""

    def __init__(self, encoded: Encoded) -> None:
        self._encoded, self._ids = encoded, encoded.described.ids
        images = hashlib.sha256(ascii(self._ids).encode() + encoded.described.code.values.tobytes())
        concepts = f"{encoded.concepts.weights} {encoded.fingerprint}"
        self._folder = entry_folder(f"drawings {VERSION} {concepts} {images.hexdigest()}")

    def redrawn(self, concept: Concept, labels: Mapping[int, str]) -> list[Row]:
        """A row for each labelled class, or none unless the drawings are read back as such."""

        def draw() -> list[list[Any]]:
            trained, code = self._encoded.trained, self._encoded.described.code
            items, drawn = pictures.faithful(trained, code, concept, list(labels))
            shown = list(zip(items, drawn, strict=True))[:_EXAMPLES]
            return [
                [_stored(own[k], f"{self._ids[i]}, redrawn") for i, own in shown]
                for k in range(len(labels))
            ]

        rows = zip(labels.values(), self._kept(f"concept {concept.id}", draw), strict=True)
        return [Row(label, "", [*map(_tile, tiles)]) for label, tiles in rows if tiles]

    def reconstructions(self) -> list[tuple[Tile, Tile]]:
        """Some images, each beside the decoder's drawing of it."""

        def draw() -> list[list[Any]]:
            encoded = self._encoded
            items = np.random.default_rng(0).permutation(len(self._ids))[:_RECONSTRUCTED]
            drawn = encoded.trained.decode(encoded.described.code.values[items])
            return [
                [
                    _stored(encoded.images.images[i], self._ids[i]),
                    _stored(image, f"{self._ids[i]}, reconstructed"),
                ]
                for i, image in zip(items.tolist(), drawn, strict=True)
            ]

        return [(_tile(real), _tile(drawn)) for real, drawn in self._kept("reconstructions", draw)]

    def latents(self) -> list[Latent]:
        """Each latent's KL in a VAE, and whether it is an active unit."""

        def measure() -> list[list[Any]]:
            from dvae.models.density import latent_usage  # Imports JAX.

            images = self._encoded.images.images
            rows = np.sort(np.random.default_rng(0).permutation(len(images))[:_MEASURED])
            usage = latent_usage(self._encoded.trained, images[rows])
            return [
                [kl, k in usage["active_units"]] for k, kl in enumerate(usage["latent_kl"] or ())
            ]

        is_vae = self._encoded.trained.is_vae
        return [Latent(*own) for own in self._kept("latents", measure)] if is_vae else []

    def _kept(self, name: str, make: Callable[[], list[list[Any]]]) -> list[list[Any]]:
        path = self._folder / f"{hashlib.sha256(name.encode()).hexdigest()[:16]}.json"
        with contextlib.suppress(DvaeError):  # It is absent or damaged.
            return read_versioned_json(path, FORMAT_VERSION)["rows"]
        rows = make()
        with contextlib.suppress(DvaeError):  # A cache may be read-only.
            write_json(path, {"format_version": FORMAT_VERSION, "rows": rows})
        return rows


def _stored(pixels: np.ndarray, caption: str) -> list[str]:
    return [caption, base64.b64encode(drawn_tile(pixels, caption).drawing or b"").decode()]


def _tile(stored: list[str]) -> Tile:
    return Tile(stored[0], drawing=base64.b64decode(stored[1]))

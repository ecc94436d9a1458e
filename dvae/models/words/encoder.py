"""SigLIP's vectors of images and phrases. Each is computed once, and kept in the cache."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dvae.data.cache import cache_root, copy_rows
from dvae.data.image_set import Preparation
from dvae.data.pixels import from_array, prepare
from dvae.models.code import Images
from dvae.models.vectors import VectorStore, image_keys
from dvae.models.words.checkpoint import USUAL_SCALING, SiglipCheckpoint
from dvae.models.words.download import DEFAULT
from dvae.runs.config import RunConfig

if TYPE_CHECKING:
    from dvae.networks.siglip import Tower

ALL, MERGED = "all", "merged"  # What becomes of an image's tokens.
_IMAGES_A_DEVICE, _PHRASES_A_DEVICE = 4, 8  # On a CPU. An accelerator takes 16 times as many.


class Encoder:
    """Nothing is downloaded or loaded until a vector is needed that the cache lacks.

    Args:
        name: A name on Hugging Face's hub, or a folder with the same files.
        precision: The type in which its layers multiply.
    """

    def __init__(self, name: str = DEFAULT, precision: str = "float32") -> None:
        self.name, self.precision = name, precision
        self.checkpoint = SiglipCheckpoint(name)

    @property
    def digest(self) -> bytes:
        """Stands for the weights: a pinned revision, or else a hash of their files."""
        return self.checkpoint.digest

    @functools.cached_property
    def scaling(self) -> np.ndarray:
        """[2, 3]: each channel's mean and deviation. A run sets its own, before any image."""
        return self.checkpoint.preprocessing.scaling

    @property
    def preparation(self) -> Preparation:
        """How its own config says that images are prepared."""
        resample = self.checkpoint.preprocessing.resample
        return Preparation(self.checkpoint.side, "rgb", "stretch", resample)

    def fetch(self) -> Path:
        """The encoder's folder, which is downloaded if need be."""
        return self.checkpoint.fetch()

    def resized(self, images: Images) -> Images:
        """Images of any size, grey or RGB, in the size and the channels that it takes."""
        preparation = self.preparation
        each = (prepare(from_array(image), preparation) for image in images)
        return np.stack([np.broadcast_to(image, (*preparation.shape, 3)) for image in each])

    def images(self, images: Images, tokens: str = ALL) -> np.ndarray:
        """Unit vectors of images. Those of another size than its own are resized.

        With `MERGED` tokens it is quicker, and the vectors are a little off.
        """

        def embed(rows: list[int]) -> np.ndarray:
            batch, side = copy_rows(images, rows), self.checkpoint.side
            fits = batch.shape[1:] == (side, side, 3)
            return self.image_tower(batch if fits else self.resized(batch), tokens == MERGED)

        keys = image_keys(images)
        if not np.array_equal(self.scaling, USUAL_SCALING):
            keys = [hashlib.sha256(key + self.scaling.tobytes()).digest() for key in keys]
        if tokens == MERGED:
            keys = [hashlib.sha256(key + MERGED.encode()).digest() for key in keys]
        return self._cached(keys, embed, _IMAGES_A_DEVICE)

    def phrases(self, phrases: Sequence[str]) -> np.ndarray:
        """Unit vectors, in the images' space."""

        def embed(rows: list[int]) -> np.ndarray:
            return self._text_tower(self.checkpoint.embedded_tokens([phrases[k] for k in rows]))

        keys = [hashlib.sha256(f"phrase {phrase}".encode()).digest() for phrase in phrases]
        self.__dict__.pop("image_tower", None)  # The two towers are seldom needed by turns.
        return self._cached(keys, embed, _PHRASES_A_DEVICE, "phrases")

    def _cached(
        self,
        keys: list[bytes],
        embed: Callable[[list[int]], np.ndarray],
        each: int,
        unit: str = "images",
    ) -> np.ndarray:
        name = f"{self.digest.hex()[:24]}-{self.precision}.sqlite"
        store = VectorStore(cache_root() / "features" / name)

        @functools.cache
        def size() -> int:
            import jax

            return each * jax.local_device_count() * (1 if jax.default_backend() == "cpu" else 16)

        def unit_vectors(rows: list[int]) -> np.ndarray:
            vectors = embed(np.resize(rows, size()).tolist())[: len(rows)]
            return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

        return store.get_or_embed(keys, unit_vectors, size, unit)

    @functools.cached_property
    def image_tower(self) -> "Tower":
        from dvae.networks.siglip import image_tower

        config = self.checkpoint.config["vision_config"]
        return image_tower(self.checkpoint.weight, config, self.precision, self.scaling)

    @functools.cached_property
    def _text_tower(self) -> "Tower":
        from dvae.networks.siglip import text_tower

        config = self.checkpoint.config["text_config"]
        return text_tower(self.checkpoint.weight, config, self.precision)


def run_encoder(config: RunConfig) -> Encoder:
    """The encoder of a run whose model takes phrases."""
    return Encoder(config.options["encoder"], config.options["precision"])

"""SigLIP's vectors of images and phrases. Each is computed once, and kept in the cache."""

import functools
import hashlib
import json
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dvae.data.cache import cache_root
from dvae.errors import DvaeError
from dvae.models.code import Images
from dvae.models.vectors import VectorStore, image_key
from dvae.runs.config import RunConfig

if TYPE_CHECKING:
    from dvae.networks.siglip import Tower

DEFAULT = "google/siglip2-base-patch16-224"
SIDE = 224
# Each known encoder's revision, and the gigabytes of its download.
_PINNED = {
    DEFAULT: ("75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2", 1.5),
    "google/siglip-base-patch16-224": ("7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed", 0.8),
}
_FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
_IMAGES_A_DEVICE, _PHRASES_A_DEVICE = 4, 8  # On a CPU. An accelerator takes 16 times as many.

logger = logging.getLogger(__name__)


class Encoder:
    """Nothing is downloaded or loaded until a vector is needed that the cache lacks.

    Args:
        name: A name on Hugging Face's hub, or a folder with the same files.
        precision: The type in which its layers multiply.
    """

    def __init__(self, name: str = DEFAULT, precision: str = "float32") -> None:
        self.name, self.precision = name, precision

    @functools.cached_property
    def digest(self) -> bytes:
        """Stands for the weights: a pinned revision, or else a hash of their file."""
        if self.name in _PINNED:
            return hashlib.sha256(_PINNED[self.name][0].encode()).digest()
        with (self._folder / "model.safetensors").open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").digest()

    def fetch(self) -> Path:
        """The encoder's folder, which is downloaded if need be."""
        return self._folder

    def images(self, images: Images) -> np.ndarray:
        """Unit vectors of RGB images."""
        keys = [image_key(image) for image in images]
        return self._cached(keys, lambda rows: self.image_tower(images[rows]), _IMAGES_A_DEVICE)

    def phrases(self, phrases: Sequence[str]) -> np.ndarray:
        """Unit vectors, in the images' space."""

        def embed(rows: list[int]) -> np.ndarray:
            return self._text_tower(self._tokens([phrases[row] for row in rows]))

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
    def _folder(self) -> Path:
        folder = Path(self.name).expanduser()
        folder = folder if folder.is_dir() else _download(self.name)
        if absent := [name for name in _FILES if not (folder / name).is_file()]:
            raise DvaeError(
                f"--encoder={self.name}: has no {absent[0]}. It needs {', '.join(_FILES)}."
            )
        return folder

    @functools.cached_property
    def image_tower(self) -> "Tower":
        from dvae.networks.siglip import image_tower

        config = self._json("config.json").get("vision_config", {})
        if config.get("image_size", SIDE) != SIDE:
            raise DvaeError(f"--encoder={self.name}: use a SigLIP for images of {SIDE} pixels.")
        return image_tower(self._read, config, self.precision)

    @functools.cached_property
    def _text_tower(self) -> "Tower":
        from dvae.networks.siglip import text_tower

        config = self._json("config.json").get("text_config", {})
        return text_tower(self._read, config, self.precision)

    @functools.cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        return Tokenizer.from_file(str(self._folder / "tokenizer.json"))

    def _tokens(self, phrases: Sequence[str]) -> np.ndarray:
        """Lower case and padded to the full length, as in training. Only their rows are read."""
        places = self._read("text_model.embeddings.position_embedding.weight")
        pad = self._tokenizer.token_to_id(self._json("tokenizer_config.json")["pad_token"])
        ids = np.full((len(phrases), len(places)), pad)
        for row, phrase in zip(ids, phrases, strict=True):
            own = self._tokenizer.encode(phrase.lower()).ids[: len(row)]
            row[: len(own)] = own
        used, ids = np.unique(ids, return_inverse=True)
        return self._read("text_model.embeddings.token_embedding.weight", used)[ids] + places

    def _read(self, name: str, rows: np.ndarray | None = None) -> np.ndarray:
        """The file is mapped afresh each time, so that its pages do not stay in memory."""
        from safetensors import SafetensorError, safe_open

        try:
            with safe_open(self._folder / "model.safetensors", "np") as file:
                if rows is None:
                    return file.get_tensor(name).astype(np.float32, copy=False)
                table = file.get_slice(name)
                return np.concatenate([table[k : k + 1] for k in rows.tolist()], dtype=np.float32)
        except SafetensorError as error:
            raise DvaeError(
                f"--encoder={self.name}: its weights are damaged, or not SigLIP's ({error}). Get "
                "them again, or use --model=backbone for another kind of encoder."
            ) from error

    def _json(self, name: str) -> dict[str, Any]:
        try:
            return json.loads((self._folder / name).read_bytes())
        except ValueError as error:
            raise DvaeError(f"{self._folder / name}: not valid JSON. Get it again.") from error


def run_encoder(config: RunConfig) -> Encoder:
    """The encoder of a run whose model takes phrases."""
    return Encoder(config.options["encoder"], config.options["precision"])


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    revision, gigabytes = _PINNED.get(name, (None, None))
    try:
        kept = [try_to_load_from_cache(name, file, revision=revision) for file in _FILES]
        if all(isinstance(path, str) for path in kept):
            return Path(str(kept[0])).parent
        size = f" ({gigabytes} GB)" if gigabytes else ""
        logger.info("Downloading the encoder %s%s from Hugging Face, once.", name, size)
        paths = [hf_hub_download(name, file, revision=revision) for file in _FILES]
        return Path(paths[0]).parent
    except Exception as error:  # The hub's client raises many types.
        cause = (str(error).splitlines() or [type(error).__name__])[0][:120]
        raise DvaeError(
            f"--encoder={name}: cannot be downloaded ({cause}). Check the name and the network. "
            f"Offline, copy {', '.join(_FILES)} from huggingface.co/{name} into a folder, and give "
            "--encoder=FOLDER; or use --model=gmm_full, which downloads nothing."
        ) from error

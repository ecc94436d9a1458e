"""A SigLIP as `transformers` saves it: its configs, its tokenizer and its weights."""

import contextlib
import functools
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from safetensors import SafetensorError, safe_open

from dvae.data.image_set import MAX_SIDE
from dvae.errors import DvaeError
from dvae.models.words.download import PINNED, optional_file, required_file

USUAL_SCALING = np.full((2, 3), 0.5, np.float32)  # It puts pixels between -1 and 1.
# The only values that dvae's towers and preparation implement. They are also the defaults.
_FIXED_IN_TOWER = {
    "hidden_act": "gelu_pytorch_tanh",
    "layer_norm_eps": 1e-6,
    "num_channels": 3,
    "vision_use_head": True,
}
_FIXED_IN_PREPROCESSOR = {
    "do_resize": True,
    "do_rescale": True,
    "do_normalize": True,
    "rescale_factor": 1 / 255,
}
_USUAL_SIDE = 224
_SIGLIP_2_VOCABULARY = 256_000
_PATCH_KERNEL = "vision_model.embeddings.patch_embedding.weight"
_IMAGE_PLACES = "vision_model.embeddings.position_embedding.weight"
_TOKEN_TABLE = "text_model.embeddings.token_embedding.weight"
_TEXT_PLACES = "text_model.embeddings.position_embedding.weight"


class Preprocessing(NamedTuple):
    """How the encoder's images were prepared in its training.

    Attributes:
        resample: Pillow's filter for resizing.
        scaling: [2, 3]: each channel's mean and deviation, on a scale from 0 to 1.
    """

    resample: str
    scaling: np.ndarray = USUAL_SCALING


class SiglipCheckpoint:
    """Each file is fetched when it is first needed. No code that comes with them is run.

    Args:
        name: A name on Hugging Face's hub, or a folder with the same files.
    """

    def __init__(self, name: str) -> None:
        self.name = name

    @functools.cached_property
    def config(self) -> dict[str, Any]:
        """The contents of `config.json`. It refuses another kind of encoder."""
        config = _read_json(required_file(self.name, "config.json"))
        kind = config.get("model_type", "siglip")
        if kind == "siglip2":  # SigLIP 2 of a fixed size calls itself "siglip".
            raise self._unsupported("it is a NaFlex model, which takes images of any shape")
        if kind != "siglip":
            raise self._unsupported(f"it is a {kind} model, which --model=backbone may take")
        for tower in ("vision_config", "text_config"):
            if not isinstance(config.setdefault(tower, {}), dict):
                raise self._unsupported(f"its {tower} is damaged")
        return config

    @functools.cached_property
    def side(self) -> int:
        """The width and the height of its images."""
        if self.name in PINNED:
            return _USUAL_SIDE
        side = self.config["vision_config"].get("image_size", _USUAL_SIDE)
        if not (isinstance(side, int) and 0 < side <= MAX_SIDE):
            raise self._unsupported(f"its image_size is {side!r}, and the limit is {MAX_SIDE:,}")
        return side

    @functools.cached_property
    def preprocessing(self) -> Preprocessing:
        """From `preprocessor_config.json`. Without one, it is that of the published encoders.

        It refuses settings that dvae does not implement. Only new runs ask for it.
        """
        if self.name in PINNED:
            return Preprocessing(PINNED[self.name].resample)
        for tower in ("vision_config", "text_config"):
            self._check_fixed(self.config[tower], _FIXED_IN_TOWER)
        path = optional_file(self.name, "preprocessor_config.json")
        if path is None:
            is_second = self.config["text_config"].get("vocab_size") == _SIGLIP_2_VOCABULARY
            return Preprocessing("bilinear" if is_second else "bicubic")
        stated, square = _read_json(path), {"height": self.side, "width": self.side}
        self._check_fixed(stated, _FIXED_IN_PREPROCESSOR | {"size": square})
        try:
            resample = Image.Resampling(stated.get("resample", Image.Resampling.BICUBIC))
            rows = [
                np.full(3, stated.get(key, 0.5), np.float32) for key in ("image_mean", "image_std")
            ]
            if not (np.isfinite(rows).all() and rows[1].all()):
                raise ValueError("image_mean and image_std must be numbers, and no deviation 0")
        except (TypeError, ValueError) as error:
            raise DvaeError(f"{path}: is damaged ({error}). Get it again.") from error
        return Preprocessing(resample.name.lower(), np.stack(rows))

    def fetch(self) -> Path:
        """Downloads and checks all the files, the weights last, and gives their folder."""
        _ = self.config, self._pad_token, required_file(self.name, "tokenizer.json")
        patches = (self.side // self.weight(_PATCH_KERNEL).shape[-1]) ** 2
        if len(self.weight(_IMAGE_PLACES)) != patches:
            raise self._damaged(f"they are not for the {self.side} pixels of config.json")
        return self._file_of(_TOKEN_TABLE).parent

    @functools.cached_property
    def digest(self) -> bytes:
        """Stands for the weights: a pinned revision, or else a hash of their files."""
        if self.name in PINNED:
            return hashlib.sha256(PINNED[self.name].revision.encode()).digest()
        digest = hashlib.sha256()
        for path in sorted(set(self._weight_files.values())):
            with path.open("rb") as stream:
                hashlib.file_digest(stream, lambda: digest)
        return digest.digest()

    def weight(self, name: str) -> np.ndarray:
        import jax  # noqa: F401  # It teaches NumPy bfloat16, in which some weights come.

        with self._opened(self._file_of(name)) as file:
            return file.get_tensor(name).astype(np.float32, copy=False)

    def embedded_tokens(self, phrases: list[str]) -> np.ndarray:
        """[phrase, token, width], places included. Only these tokens' rows are read."""
        encodings = self._tokenizer.encode_batch([phrase.lower() for phrase in phrases])
        used, ids = np.unique([encoding.ids for encoding in encodings], return_inverse=True)
        with self._opened(self._file_of(_TOKEN_TABLE)) as file:
            table = file.get_slice(_TOKEN_TABLE)
            rows = np.concatenate([table[k : k + 1] for k in used.tolist()])
        return rows.astype(np.float32)[ids] + self.weight(_TEXT_PLACES)

    @functools.cached_property
    def _tokenizer(self) -> Any:
        """It pads to the full length, as in training, and cuts a phrase before its end token."""
        from tokenizers import Tokenizer

        path, length = required_file(self.name, "tokenizer.json"), len(self.weight(_TEXT_PLACES))
        try:
            tokenizer = Tokenizer.from_file(str(path))
            tokenizer.enable_padding(pad_id=tokenizer.token_to_id(self._pad_token), length=length)
        except Exception as error:  # The library raises plain exceptions.
            raise DvaeError(f"{path}: is damaged ({error}). Get it again.") from error
        tokenizer.enable_truncation(length)
        return tokenizer

    @functools.cached_property
    def _pad_token(self) -> str:
        token = _read_json(required_file(self.name, "tokenizer_config.json")).get("pad_token")
        if isinstance(token, dict):  # Older releases of `transformers` saved a record.
            token = token.get("content")
        if not isinstance(token, str):
            raise self._unsupported("its tokenizer_config.json names no pad_token")
        return token

    @functools.cached_property
    def _weight_files(self) -> dict[str, Path]:
        """The file of each weight, by its name. The largest encoders come in several shards."""
        if whole := optional_file(self.name, "model.safetensors"):
            paths = [whole]
        elif index := optional_file(self.name, "model.safetensors.index.json"):
            shards = {
                Path(shard).name for shard in _read_json(index).get("weight_map", {}).values()
            }
            paths = [required_file(self.name, shard) for shard in sorted(shards)]
        else:
            raise self._unsupported("it has no model.safetensors, and pickles are never read")
        files: dict[str, Path] = {}
        for path in paths:
            with self._opened(path) as file:
                files |= dict.fromkeys(file.keys(), path)
        return files

    def _file_of(self, name: str) -> Path:
        if name not in self._weight_files:
            raise self._damaged(f"they have no {name}")
        return self._weight_files[name]

    @contextlib.contextmanager
    def _opened(self, path: Path) -> Iterator[Any]:
        """The file is mapped afresh each time, so that its pages do not stay in memory."""
        try:
            with safe_open(path, "np") as file:
                yield file
        except SafetensorError as error:
            raise self._damaged(str(error)) from error

    def _check_fixed(self, stated: dict[str, Any], fixed: dict[str, Any]) -> None:
        for key, value in fixed.items():
            if stated.get(key, value) != value:
                raise self._unsupported(f"its {key} is {stated[key]!r}, and not {value!r}")

    def _unsupported(self, cause: str) -> DvaeError:
        return DvaeError(
            f"--encoder={self.name} cannot be used for words: {cause}. Use a SigLIP or SigLIP 2 "
            "of a fixed size, such as google/siglip2-large-patch16-256."
        )

    def _damaged(self, cause: str) -> DvaeError:
        return DvaeError(
            f"--encoder={self.name}: its weights are damaged, or not SigLIP's ({cause}). Get them "
            "again, or use --model=backbone for another kind of encoder."
        )


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (TypeError, ValueError) as error:
        raise DvaeError(f"{path}: not a valid JSON object. Get it again.") from error

"""The features of a pretrained image encoder, or a user's own vectors. It has no decoder."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from dvae.data.cache import cache_root
from dvae.errors import DvaeError
from dvae.models.backbone import store
from dvae.models.backbone.pretrained import Pretrained
from dvae.models.code import only_features
from dvae.models.interface import Code, Images
from dvae.runs.options import Options, option
from dvae.training.checkpoints import Checkpoint
from dvae.training.session import Session
from dvae.training.step import Params

_CHUNK = 16


@dataclass(frozen=True)
class Config(Options):
    """The concepts are `latents` independent components, with `categories` classes each."""

    latents: int = option("latents", 12)
    categories: int = option("categories")
    encoder: str = "facebook/dinov2-small"


class Backbone:
    """Its only weight is the encoder's hash."""

    def __init__(self, config: Config, shape: tuple[int, ...]) -> None:
        self.config, self.folder = config, Path()
        self.own = config.encoder == store.OWN_EMBEDDINGS

    @functools.cached_property
    def pretrained(self) -> Pretrained:
        return Pretrained(self.config.encoder)

    def use_folder(self, folder: Path) -> None:
        self.folder = folder

    def resolve(self, images: Images) -> dict[str, Any]:
        return {}

    def fit(self, images: Images, session: Session) -> None:
        if not session.has_checkpoint():
            digest = bytes(32) if self.own else self.pretrained.digest
            session.save(Checkpoint(0, {"encoder": np.frombuffer(digest, np.uint8)}))

    def encode(self, params: Params, images: Images) -> Code:
        return only_features(self._vectors(np.asarray(params["encoder"]).tobytes(), images))

    def _vectors(self, digest: bytes, images: Images) -> np.ndarray:
        shared = cache_root() / "features" / f"{digest.hex()[:24]}.sqlite"
        kept = store.VectorStore(self.folder / store.FILE_NAME if self.own else shared)
        keys = [store.image_key(image) for image in images]
        found = kept.find(keys)
        missing = list({key: row for row, key in enumerate(keys) if key not in found}.values())
        if missing and self.own:
            raise DvaeError(
                f"{self.folder}: has no embedding for some of these images. Add theirs with "
                "`encode --data=IMAGES --embeddings=FILE`."
            )
        if missing and self.pretrained.digest != digest:
            raise DvaeError(
                f"{self.folder}: the weights of {self.config.encoder} have changed since this run "
                "was made. Put the old ones back, or train a new run."
            )
        starts = range(0, len(missing), _CHUNK)
        for start in tqdm(starts, "Embedding", delay=2, leave=False, disable=None):
            rows = missing[start : start + _CHUNK]
            new, vectors = [keys[row] for row in rows], self.pretrained(images[rows])
            kept.add(new, vectors)
            found.update(zip(new, vectors, strict=True))
        return np.stack([found[key] for key in keys])


build = Backbone

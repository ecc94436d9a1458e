"""The features of a pretrained image encoder, or a user's own vectors. It has no decoder."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dvae.data.cache import cache_root, copy_rows
from dvae.errors import DvaeError
from dvae.models.backbone.embeddings import OWN_EMBEDDINGS, own_vectors
from dvae.models.backbone.pretrained import Pretrained
from dvae.models.code import Code, Images, only_features
from dvae.models.vectors import VectorStore, image_keys
from dvae.runs.options import Options, option
from dvae.training.checkpoints import Checkpoint
from dvae.training.session import Session
from dvae.training.step import Params

_BATCH = 16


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
        self.own = config.encoder == OWN_EMBEDDINGS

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
        digest = np.asarray(params["encoder"]).tobytes()
        shared = cache_root() / "features" / f"{digest.hex()[:24]}.sqlite"
        store = own_vectors(self.folder) if self.own else VectorStore(shared)

        def embed(rows: list[int]) -> np.ndarray:
            if self.own:
                raise DvaeError(
                    f"{self.folder}: has no embedding for some of these images. Add theirs with "
                    "`encode --data=IMAGES --embeddings=FILE`."
                )
            if self.pretrained.digest != digest:
                raise DvaeError(
                    f"{self.folder}: the weights of {self.config.encoder} have changed since this "
                    "run was made. Put the old ones back, or train a new run."
                )
            return self.pretrained(copy_rows(images, rows))

        keys = image_keys(images)
        return only_features(store.get_or_embed(keys, embed, lambda: _BATCH))


build = Backbone

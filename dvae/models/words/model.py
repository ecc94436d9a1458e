"""`--model=words`: SigLIP's vector of each image, and its plain measures. Nothing is trained."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dvae.errors import DvaeError
from dvae.models.code import Code, Images
from dvae.models.words.encoder import DEFAULT, SIDE, Encoder
from dvae.models.words.features import describe
from dvae.networks.precision import fastest_precision
from dvae.runs.options import Options, one_of
from dvae.training.checkpoints import Checkpoint
from dvae.training.session import Session
from dvae.training.step import Params


@dataclass(frozen=True)
class Config(Options):
    encoder: str = DEFAULT
    precision: str = one_of("auto", "float32", "bfloat16")


class WordsModel:
    """Its only weight is the encoder's hash."""

    def __init__(self, config: Config, shape: tuple[int, ...]) -> None:
        if tuple(shape) != (SIDE, SIDE, 3):
            raise DvaeError(
                f"--model=words sees colour images at {SIDE} pixels. Leave out --image_size and "
                "--colour."
            )
        self.config, self.encoder = config, Encoder(config.encoder, config.precision)

    def resolve(self, images: Images) -> dict[str, Any]:
        self.encoder.fetch()  # Before a run folder is made that could never be finished.
        return {"precision": fastest_precision()} if self.config.precision == "auto" else {}

    def fit(self, images: Images, session: Session) -> None:
        if not session.has_checkpoint():
            session.save(Checkpoint(0, {"encoder": np.frombuffer(self.encoder.digest, np.uint8)}))

    def encode(self, params: Params, images: Images) -> Code:
        if np.asarray(params["encoder"]).tobytes() != self.encoder.digest:
            raise DvaeError(
                f"The weights of {self.config.encoder} have changed since this run was made. Put "
                "the old ones back, or make a new run."
            )
        return describe(self.encoder, images)


build = WordsModel

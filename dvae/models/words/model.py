"""`--model=words`: SigLIP's vector of each image, and its plain measures. Nothing is trained."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from dvae.errors import DvaeError
from dvae.models.code import Code, Images
from dvae.models.words.checkpoint import USUAL_SCALING
from dvae.models.words.encoder import DEFAULT, Encoder
from dvae.models.words.features import describe
from dvae.models.words.merging import suitable_tokens
from dvae.networks.precision import fastest_precision
from dvae.runs.options import Options, one_of, option

if TYPE_CHECKING:  # A finished run's options are checked without JAX.
    from dvae.training.session import Session
    from dvae.training.step import Params


@dataclass(frozen=True)
class Config(Options):
    encoder: str = DEFAULT
    precision: str = one_of("auto", "float32", "bfloat16")
    tokens: str = option("tokens")


class WordsModel:
    """Its only weights are the encoder's hash and its scaling of pixels."""

    def __init__(self, config: Config, shape: tuple[int, ...]) -> None:
        self.config, self.encoder = config, Encoder(config.encoder, config.precision)

    def resolve(self, images: Images) -> dict[str, Any]:
        self.encoder.fetch()  # Before a run folder is made that could never be finished.
        chosen = {}
        if self.config.precision == "auto":
            self.encoder.precision = chosen["precision"] = fastest_precision()
        if self.config.tokens == "auto":
            chosen["tokens"] = suitable_tokens(self.encoder, images)
        return chosen

    def fit(self, images: Images, session: "Session") -> None:
        from dvae.training.checkpoints import Checkpoint  # Imports JAX.

        if not session.has_checkpoint():
            digest = np.frombuffer(self.encoder.digest, np.uint8)
            session.save(Checkpoint(0, {"encoder": digest, "scaling": self.encoder.scaling}))

    def encode(self, params: "Params", images: Images) -> Code:
        if np.asarray(params["encoder"]).tobytes() != self.encoder.digest:
            raise DvaeError(
                f"The weights of {self.config.encoder} have changed since this run was made. Put "
                "the old ones back, or make a new run."
            )
        # Runs of release 0.2 stored no scaling, and used the usual one with every encoder.
        self.encoder.scaling = np.asarray(params.get("scaling", USUAL_SCALING))
        return describe(self.encoder, images, self.config.tokens)


build = WordsModel

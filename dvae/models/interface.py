"""What a model must offer for concepts, metrics, rules and the report to work with it."""

from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from dvae.elbo import Estimate
from dvae.models.code import Code, Images
from dvae.supervision.stored import Supervision
from dvae.training.session import Session
from dvae.training.step import Params


class Model(Protocol):
    """A config and an image shape. It holds no weights: they are passed in and out."""

    config: Any

    def resolve(self, images: Images) -> dict[str, Any]:
        """Values, from the images alone, for the options that the user left open."""

    def fit(self, images: Images, session: Session) -> None:
        """Learns from the images, or goes on doing so, and saves the weights in `session`."""

    def encode(self, params: Params, images: Images) -> Code:
        """Describes one batch of images."""


@runtime_checkable
class Generative(Protocol):
    """A model that can also decode.

    If its latents have classes of their own, it also has `levels()`: the value [latent, category,
    width] that stands for each class in a traversal. If those move as it learns, it has
    `learnt_levels(params)` instead.
    """

    def decode(
        self, params: Params, values: Float[ArrayLike, "image latent width"]
    ) -> Float[Array, "image row column channel"]:
        """The mean image of each code, from about 0 to 1."""


@runtime_checkable
class Variational(Protocol):
    """A VAE: it can sample codes from its prior, and bound each image's log-likelihood."""

    def sample(self, params: Params, keys: Array) -> Array: ...

    def estimate(
        self, params: Params, images: Any, keys: Array, samples: int, variance: Array
    ) -> Estimate: ...


@runtime_checkable
class UsesFolder(Protocol):
    """A model that keeps more in the run folder than its checkpoints."""

    def use_folder(self, folder: Path) -> None: ...


@runtime_checkable
class Supervised(Protocol):
    """A model that cannot do without supervision. Its first latents are the named factors.

    Its config has `forms`, the forms of constraint that it takes, with its default first.
    """

    def supervise(self, supervision: Supervision) -> None: ...


@runtime_checkable
class Steerable(Protocol):
    """A model that can train with supervision or without it."""

    def steer_by(self, supervision: Supervision) -> None: ...


@runtime_checkable
class ScoresTriplets(Protocol):
    """A model that has learnt from triplets."""

    def triplet_costs(self, params: Params, images: Images, triplets: np.ndarray) -> np.ndarray:
        """-ln p of each row of places in `images`, whichever factor it is about."""


def levels_of(model: Any, params: Params) -> Float[np.ndarray, "latent category width"]:
    learnt = getattr(model, "learnt_levels", None)
    return np.asarray(learnt(params) if learnt else model.levels())


def class_counts_of(model: Model, params: Params) -> Int[np.ndarray, " latent"] | None:
    """From `class_counts(params)`, which a model has if its latents use only their first few."""
    counts = getattr(model, "class_counts", lambda _: None)(params)
    return None if counts is None else np.asarray(counts)

"""What a model must offer for concepts, metrics, rules and the report to work with it."""

from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int, UInt8

from dvae.training.session import Session
from dvae.training.step import Params

Images = UInt8[np.ndarray, "image row column channel"]


class Code(NamedTuple):
    """A model's noise-free description of images.

    Attributes:
        values: The numbers that make up each latent; `decode` takes them back.
        classes: Each latent's class.
        probabilities: The posterior over classes. It tells which latents say anything.
        variances: Posterior variance over prior variance, for latents that have one.
    """

    values: Float[np.ndarray, "image latent width"]
    classes: Int[np.ndarray, "image latent"]
    probabilities: Float[np.ndarray, "image latent category"]
    variances: Float[np.ndarray, "image latent"] | None = None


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
    """A model that can also draw."""

    def decode(
        self, params: Params, values: Float[ArrayLike, "image latent width"]
    ) -> Float[Array, "image row column channel"]:
        """The mean image of each code, from about 0 to 1."""

    def levels(self) -> Float[ArrayLike, "latent category width"]:
        """The value that stands for each class in a traversal."""


@runtime_checkable
class LearnsLevels(Protocol):
    """A generative model whose classes move as it learns."""

    def learnt_levels(self, params: Params) -> Float[ArrayLike, "latent category width"]:
        """Takes the place of `levels`."""

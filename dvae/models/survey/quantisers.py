"""What the vector quantisers share: each latent picks one view, and that is its class."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.special import softmax

from dvae.models.code import Code
from dvae.runs.options import Options, option


@dataclass(frozen=True)
class QuantiserConfig(Options):
    """`latents` quantisers, with `categories` views each."""

    latents: int = option("latents", 6, high=32)
    categories: int = option("categories", 3)


def choice_code(errors: Float[np.ndarray, "image latent view"], variance: float) -> Code:
    """From each view's squared error, under Gaussian noise. The values are one-hot."""
    classes = errors.argmin(-1)
    probabilities = softmax(-0.5 * errors / variance, axis=-1).astype(np.float32)
    return Code(one_hot(classes, errors.shape[-1]), classes, probabilities)


def one_hot(classes: np.ndarray, views: int) -> np.ndarray:
    return np.eye(views, dtype=np.float32)[classes]


def choice_levels(config: QuantiserConfig) -> Float[np.ndarray, "latent view view"]:
    return one_hot(np.tile(np.arange(config.categories), (config.latents, 1)), config.categories)

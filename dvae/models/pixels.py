"""How a decoder's outputs are read: the table behind `--likelihood`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from dvae.elbo import likelihoods

_INITIAL_RAW_SCALE = -1.5  # A scale of about 0.2, the spread of ordinary pixels.

# From the pixels and their means: the batch's fitted variance in training, and later the run's.
Variance = Callable[[Array, Array], Array]


class PixelModel(NamedTuple):
    """A likelihood as a model uses it.

    Attributes:
        outputs: How many numbers the decoder gives for each pixel.
        log_likelihood: Takes the pixels, the outputs and the source of a shared variance.
        picture: Maps the first output to the pixel's mean.
        link: Its inverse.
        slope: The link's slope at mid-grey.
        fits_variance: Whether it has one variance, fitted to the errors.
        whiten: If errors are correlated, the map from their images to independent errors.
    """

    outputs: int
    log_likelihood: Callable[[Array, Sequence[Array], Variance], Array]
    picture: Callable[[Array], Array] = jnp.asarray
    link: Callable[[Array], Array] = jnp.asarray
    slope: float = 1.0
    fits_variance: bool = False
    whiten: Callable[[Array], Array] | None = None


def _gaussian(x: Array, outputs: Sequence[Array], variance: Variance) -> Array:
    return likelihoods.gaussian_log_likelihood(x, outputs[0], variance(x, outputs[0]))


def _gaussian_heads(x: Array, outputs: Sequence[Array], _: Variance) -> Array:
    raw_scale = outputs[1] + _INITIAL_RAW_SCALE
    return likelihoods.learnt_gaussian_log_likelihood(x, outputs[0], raw_scale)


PIXEL_MODELS = {
    "gaussian": PixelModel(1, _gaussian, fits_variance=True),
    "correlated": PixelModel(1, _gaussian, fits_variance=True, whiten=likelihoods.decorrelate),
    "gaussian_heads": PixelModel(2, _gaussian_heads),
    "bernoulli": PixelModel(
        1,
        lambda x, outputs, _: likelihoods.bernoulli_log_likelihood(x, outputs[0]),
        picture=jax.nn.sigmoid,
        link=lambda mean: jax.scipy.special.logit(jnp.clip(mean, 0.01, 0.99)),
        slope=4.0,
    ),
}

"""How a decoder's outputs are read: the table behind `--likelihood`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from dvae.elbo import likelihoods

_INITIAL_RAW_SCALE = -1.5  # A scale of about 0.2, the spread of ordinary pixels.


class PixelModel(NamedTuple):
    """A likelihood as a model uses it.

    Attributes:
        outputs: How many numbers the decoder gives for each pixel.
        log_likelihood: Takes the pixels, the outputs and the batch's averaging function.
        picture: Maps the first output to the pixel's mean.
        link: Its inverse.
        slope: The link's slope at mid-grey.
    """

    outputs: int
    log_likelihood: Callable[[Array, Sequence[Array], Callable[[Array], Array]], Array]
    picture: Callable[[Array], Array] = jnp.asarray
    link: Callable[[Array], Array] = jnp.asarray
    slope: float = 1.0


PIXEL_MODELS = {
    "gaussian": PixelModel(
        1, lambda x, outputs, average: likelihoods.fitted_gaussian(x, outputs[0], average)
    ),
    "gaussian_heads": PixelModel(
        2,
        lambda x, outputs, _: likelihoods.gaussian(x, outputs[0], outputs[1] + _INITIAL_RAW_SCALE),
    ),
    "bernoulli": PixelModel(
        1,
        lambda x, outputs, _: likelihoods.bernoulli(x, outputs[0]),
        picture=jax.nn.sigmoid,
        link=lambda mean: jax.scipy.special.logit(jnp.clip(mean, 0.01, 0.99)),
        slope=4.0,
    ),
}

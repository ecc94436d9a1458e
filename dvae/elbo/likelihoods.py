"""ln p(x|z) for pixels in [0, 1], summed over the last axis: all pixels and channels.

β belongs to this sum. A library that averages over a 64×64 RGB image needs a β 12,288 times
smaller for the same model.
"""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from dvae.elbo.distributions import Normal

Pixels = Float[Array, "... pixel"]
Images = Float[Array, "... row column channel"]

# Without a floor, a flat background makes the likelihood unbounded.
MIN_SCALE = 0.02
# Of `decorrelate`. Set on shoes, by the drawings and the catalogue protocol, with seeds from 100.
# Stored runs are scored and resumed with them, so other values need another likelihood.
NEIGHBOUR_CORRELATION, COLOUR_WEIGHT = 0.5, 5.0


@jax.custom_jvp
def _softplus(x: Array) -> Array:
    """Within 1e-7 of `jax.nn.softplus`, whose log1p XLA does not vectorise on a CPU."""
    return jnp.maximum(x, 0) + jnp.log(1 + jnp.exp(-jnp.abs(x)))


_softplus.defjvps(lambda tangent, _, x: tangent * jax.nn.sigmoid(x))


def bernoulli_log_likelihood(pixels: Pixels, logits: Pixels) -> Float[Array, "..."]:
    """Σ x ln p + (1 - x) ln(1 - p), with p = sigmoid(logits) (A.2).

    It is a normalised probability only if every pixel is 0 or 1.

    Example:
        >>> print(f"{bernoulli_log_likelihood(jnp.ones(1), jnp.zeros(1)):.3f}")
        -0.693
    """
    return jnp.sum(pixels * logits - _softplus(logits), axis=-1)


def learnt_gaussian_log_likelihood(
    pixels: Pixels, mean: Pixels, raw_scale: Pixels
) -> Float[Array, "..."]:
    """Σ ln N(x; mean, σ²), with σ = MIN_SCALE + softplus(raw_scale) for each pixel (A.7).

    Example:
        >>> x = jnp.zeros(1)
        >>> print(f"{learnt_gaussian_log_likelihood(x, x, x - 50):.2f}")  # At the floor.
        2.99
    """
    log_scale = jnp.log(MIN_SCALE + _softplus(raw_scale))
    return jnp.sum(Normal(mean, log_scale).log_density(pixels), axis=-1)


def gaussian_log_likelihood(
    pixels: Pixels, mean: Pixels, variance: float | Array
) -> Float[Array, "..."]:
    """Σ ln N(x; mean, variance), with one variance for all pixels.

    Example:
        >>> print(f"{gaussian_log_likelihood(jnp.zeros(1), jnp.zeros(1), 1.0):.3f}")
        -0.919
    """
    error = jnp.sum((pixels - mean) ** 2, axis=-1)
    return -0.5 * (error / variance + pixels.shape[-1] * jnp.log(2 * jnp.pi * variance))


def decorrelate(
    images: Images, correlation: float = NEIGHBOUR_CORRELATION, colour: float = COLOUR_WEIGHT
) -> Pixels:
    """A linear map of determinant 1 that stretches colours and edges. The result is flat.

    Each pixel's difference from its own grey is multiplied by `colour`, and the volume is then
    restored. Along rows and then columns, `correlation` times the previous pixel is taken off.

    Example:
        >>> print(decorrelate(jnp.ones((1, 3, 1)), correlation=0.5))
        [1.  0.5 0.5]
    """
    *batch, rows, columns, channels = images.shape
    # Several pixels at once, since a CPU is slow on a last axis of three.
    together = math.gcd(columns, 16)
    stretch = colour * np.eye(channels) + (1 - colour) / channels
    stretch = np.kron(np.eye(together), stretch / colour ** (1 - 1 / channels))
    x = images.reshape(-1, together * channels) @ stretch.astype(np.float32)
    x = x.reshape(-1, rows, columns * channels)
    x = x - correlation * jnp.pad(x[:, :, :-channels], [(0, 0), (0, 0), (channels, 0)])
    x = x - correlation * jnp.pad(x[:, :-1], [(0, 0), (1, 0), (0, 0)])
    return x.reshape(*batch, -1)


def correlated_log_likelihood(
    images: Images, mean: Images, variance: float | Array
) -> Float[Array, "..."]:
    """ln N(x; mean, variance·(WᵀW)⁻¹), where W is `decorrelate`.

    Errors are expected to be smooth and grey, so a wrong edge or colour costs more than under
    independent pixels. It is a separable first-order autoregression, and is exactly normalised.

    Example:
        >>> x = jnp.zeros((1, 1, 1))
        >>> print(f"{correlated_log_likelihood(x, x, 1.0):.3f}")
        -0.919
    """
    errors = decorrelate(images - mean)
    return gaussian_log_likelihood(errors, jnp.zeros_like(errors), variance)


def fitted_variance(
    pixels: Pixels, mean: Pixels, average: Callable[[Array], Array] = jnp.mean
) -> Float[Array, ""]:
    """The batch's maximum-likelihood variance: its mean squared error, and MIN_SCALE² at least.

    `average` must span every device, or the loss would depend on how many there are.

    Example:
        >>> print(fitted_variance(jnp.ones((2, 4)), jnp.full((2, 4), 0.5)))
        0.25
    """
    # At its optimum the variance has no gradient to pass on.
    error = jax.lax.stop_gradient(jnp.sum((pixels - mean) ** 2, axis=-1))
    return jnp.maximum(average(error) / pixels.shape[-1], MIN_SCALE**2)

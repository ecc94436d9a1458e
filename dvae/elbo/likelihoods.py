"""ln p(x|z) for pixels in [0, 1], summed over the last axis: all pixels and channels.

β belongs to this sum. A library that averages over a 64×64 RGB image needs a β 12,288 times
smaller for the same model.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from dvae.elbo.distributions import Normal

Pixels = Float[Array, "... pixel"]

# Without a floor, a flat background makes the likelihood unbounded.
MIN_SCALE = 0.02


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

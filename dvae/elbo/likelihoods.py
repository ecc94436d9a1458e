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


def bernoulli(pixels: Pixels, logits: Pixels) -> Float[Array, "..."]:
    """Pixels are read as Bernoulli probabilities (A.2)."""
    return jnp.sum(pixels * logits - _softplus(logits), axis=-1)


def gaussian(pixels: Pixels, mean: Pixels, raw_scale: Pixels) -> Float[Array, "..."]:
    """A mean and a scale for each pixel (A.7). The scale is MIN_SCALE + softplus(raw_scale)."""
    log_scale = jnp.log(MIN_SCALE + _softplus(raw_scale))
    return jnp.sum(Normal(mean, log_scale).log_density(pixels), axis=-1)


def fitted_gaussian(
    pixels: Pixels, mean: Pixels, average: Callable[[Array], Array] = jnp.mean
) -> Float[Array, "..."]:
    """One variance for all pixels: the batch's maximum-likelihood value, above the floor.

    `average` must span every device, or the loss would depend on how many there are.
    """
    count = pixels.shape[-1]
    error = jnp.sum((pixels - mean) ** 2, axis=-1)
    # At its optimum the variance has no gradient to pass on.
    variance = jnp.maximum(average(jax.lax.stop_gradient(error)) / count, MIN_SCALE**2)
    return -0.5 * (error / variance + count * jnp.log(2 * jnp.pi * variance))

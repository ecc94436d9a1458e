"""Latent quantisation (Hsu et al. 2023). Its loss is no bound on the likelihood."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from dvae.elbo.distributions import same_rank


class Quantised(NamedTuple):
    """`values` are the nearest codes, with the gradient of the numbers that they replace."""

    values: Float[Array, "... latent"]
    classes: Int[Array, "... latent"]
    error: Float[Array, "..."]


def quantise(z: Float[Array, "... latent"], codes: Float[Array, "latent category"]) -> Quantised:
    """Rounds each latent to its nearest code c, with the error |sg(z) - c|² + |z - sg(c)|².

    sg stops the gradient, so the error pulls codes to the numbers, and the numbers to the codes.

    Example:
        >>> print(quantise(jnp.array([0.75]), jnp.array([[0.0, 1.0]])).error)
        0.125
    """
    classes = jnp.abs(jnp.subtract(*same_rank(z[..., None], codes))).argmin(-1)
    nearest = codes[*same_rank(jnp.arange(len(codes)), classes)]
    fixed = jax.lax.stop_gradient
    error = jnp.square(fixed(z) - nearest) + jnp.square(z - fixed(nearest))
    return Quantised(z + fixed(nearest - z), classes, error.sum(-1))

"""Latent quantisation (Hsu et al. 2023). Its loss is no bound on the likelihood."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int


class Quantised(NamedTuple):
    """`values` are the nearest codes, with the gradient of the numbers that they replace."""

    values: Float[Array, "... latent"]
    classes: Int[Array, "... latent"]
    error: Float[Array, "..."]


def quantise(z: Float[Array, "... latent"], codes: Float[Array, "latent category"]) -> Quantised:
    """`error` is the squared distance twice over: it pulls codes to numbers, and numbers back."""
    classes = jnp.abs(z[..., None] - codes).argmin(-1)
    nearest = codes[jnp.arange(len(codes)), classes]
    fixed = jax.lax.stop_gradient
    error = jnp.square(fixed(z) - nearest) + jnp.square(z - fixed(nearest))
    return Quantised(z + fixed(nearest - z), classes, error.sum(-1))

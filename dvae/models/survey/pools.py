"""A pool of coefficients as one latent: its length, and then its direction (equation 9)."""

import jax.numpy as jnp
from jaxtyping import Array, Float

_SOFTENING = 1e-4  # The length has no gradient at zero without it.


def length(pools: Float[Array, "... pool"]) -> Float[Array, "..."]:
    return jnp.sqrt(jnp.square(pools).sum(-1) + _SOFTENING)


def unit(pools: Float[Array, "... pool"]) -> Float[Array, "... pool"]:
    return pools / jnp.sqrt(jnp.square(pools).sum(-1, keepdims=True) + 1e-12)


def polar(pools: Float[Array, "... pool"]) -> Float[Array, "... 1+pool"]:
    return jnp.concatenate([jnp.linalg.norm(pools, axis=-1, keepdims=True), unit(pools)], axis=-1)


def cartesian(latents: Float[Array, "... 1+pool"]) -> Float[Array, "... pool"]:
    return latents[..., :1] * latents[..., 1:]

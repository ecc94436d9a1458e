"""Mixture weights by breaking a stick (Ishwaran and James 2001), cut off at the last class."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


def stick_log_weights(logits: Float[Array, "... break"]) -> Float[Array, "... category"]:
    """ln π, where π_k = v_k Π_{j<k} (1 - v_j), v = sigmoid(logits), and the last takes the rest.

    Example:
        >>> print(jnp.exp(stick_log_weights(jnp.zeros(2))))
        [0.5  0.25 0.25]
    """
    nothing = jnp.zeros_like(logits[..., :1])
    left = jnp.concatenate([nothing, jnp.cumsum(jax.nn.log_sigmoid(-logits), -1)], -1)
    return left + jnp.concatenate([jax.nn.log_sigmoid(logits), nothing], -1)


def extra_breaks(log_weights: Float[Array, "... category"]) -> Float[Array, "..."]:
    """How many breaks past the first a draw from π needs, on average."""
    needed = jnp.maximum(jnp.arange(log_weights.shape[-1]) - 1, 0)
    return jnp.exp(log_weights) @ needed.astype(log_weights.dtype)

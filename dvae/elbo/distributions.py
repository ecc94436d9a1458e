"""The Gaussian and categorical pieces that the bounds are made of."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr
from jaxtyping import Array, Float


class Normal(NamedTuple):
    """Independent Gaussians. `log_scale` is ln of the standard deviation."""

    mean: Array
    log_scale: Array

    def sample(self, noise: Array) -> Array:
        return self.mean + jnp.exp(self.log_scale) * noise

    def log_density(self, value: Array) -> Array:
        standard = (value - self.mean) * jnp.exp(-self.log_scale)
        return -0.5 * (standard**2 + jnp.log(2 * jnp.pi)) - self.log_scale


def normal_kl(q: Normal, p: Normal) -> Array:
    """KL(q ‖ p), element by element (A.10)."""
    log_ratio = q.log_scale - p.log_scale
    distance = (q.mean - p.mean) * jnp.exp(-p.log_scale)
    return 0.5 * (jnp.expm1(2 * log_ratio) + distance**2) - log_ratio


def categorical_kl(
    log_q: Float[Array, "... category"], log_p: Float[Array, "... category"]
) -> Float[Array, "..."]:
    """KL(q ‖ p) from normalised log probabilities (4.25)."""
    return jnp.sum(jnp.exp(log_q) * (log_q - log_p), axis=-1)


def log_relaxed_sample(log_probs: Array, gumbel: Array, temperature: float | Array) -> Array:
    """ln of a Gumbel-Softmax sample. The sample itself underflows at low temperatures."""
    return jax.nn.log_softmax((log_probs + gumbel) / temperature)


def straight_through_sample(log_probs: Array, gumbel: Array, temperature: float | Array) -> Array:
    """An exactly one-hot sample that has the relaxed sample's gradient (4.22)."""
    soft = jnp.exp(log_relaxed_sample(log_probs, gumbel, temperature))
    hard = jax.nn.one_hot(jnp.argmax(log_probs + gumbel, axis=-1), soft.shape[-1], dtype=soft.dtype)
    return hard + (soft - jax.lax.stop_gradient(soft))


def bin_edges(categories: int) -> Float[np.ndarray, " edge"]:
    """Where equal bins of [-3, 3] meet. The outer two are open-ended (section 3.4)."""
    return np.linspace(-3, 3, categories + 1, dtype=np.float32)[1:-1]


def bin_probabilities(normal: Normal, categories: int) -> Float[Array, "... category"]:
    """The mass in each bin. For the standard normal this is the Gaussian-CDF prior (4.6)."""
    scale = jnp.exp(normal.log_scale)[..., None]
    below = ndtr((bin_edges(categories) - normal.mean[..., None]) / scale)
    return jnp.diff(below, prepend=0.0, append=1.0)

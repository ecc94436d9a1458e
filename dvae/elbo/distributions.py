"""The Gaussian and categorical pieces that the bounds are made of."""

from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr
from jaxtyping import Array, ArrayLike, Float

from dvae.elbo.terms import Noise


class Distribution(Protocol):
    """A prior or a posterior over a whole code."""

    def rsample(self, noise: Noise) -> Array:
        """One sample for each example of `noise`."""

    def log_prob(self, value: Array) -> Float[Array, "..."]:
        """The log density of a sample, summed over the latents."""


def same_rank(*arrays: ArrayLike) -> list[Array]:
    """Adds the leading axes that an array lacks, so that one prior serves a whole batch."""
    rank = max(map(jnp.ndim, arrays))
    return [jax.lax.broadcast_to_rank(array, rank) for array in arrays]


class Normal(NamedTuple):
    """Independent Gaussians, of shape [..., latent]. `log_scale` is ln of the standard deviation.

    Example:
        >>> print(Normal(1.0, 0.0).sample(2.0))
        3.0
    """

    mean: Array
    log_scale: Array

    def sample(self, noise: Array) -> Array:
        """μ + σ·ε, for standard normal noise ε."""
        mean, log_scale, noise = same_rank(*self, noise)
        return mean + jnp.exp(log_scale) * noise

    def log_density(self, value: Array) -> Array:
        """ln N(value; μ, σ²), element by element."""
        mean, log_scale, value = same_rank(*self, value)
        standard = (value - mean) * jnp.exp(-log_scale)
        return -0.5 * (standard**2 + jnp.log(2 * jnp.pi)) - log_scale

    def rsample(self, noise: Noise) -> Array:
        return self.sample(noise.normal)

    def log_prob(self, value: Array) -> Float[Array, "..."]:
        return self.log_density(value).sum(-1)


class Categorical(NamedTuple):
    """Each latent takes one of its `values`, which must differ, with these probabilities.

    Example:
        >>> coin = Categorical(jnp.log(jnp.array([[0.25, 0.75]])), jnp.array([[-1.0, 1.0]]))
        >>> print(f"{jnp.exp(coin.log_prob(jnp.ones(1))):.2f}")
        0.75
    """

    log_weights: Float[Array, "... latent category"]
    values: Float[Array, "latent category"]

    def rsample(self, noise: Noise) -> Array:
        log_weights, values, gumbel = same_rank(*self, noise.gumbel)
        return jnp.take_along_axis(values, (log_weights + gumbel).argmax(-1)[..., None], -1)[..., 0]

    def log_prob(self, value: Array) -> Float[Array, "..."]:
        log_weights, values, value = same_rank(*self, value[..., None])
        nearest = jnp.abs(values - value).argmin(-1)[..., None]
        return jnp.take_along_axis(log_weights, nearest, -1).sum((-2, -1))


def normal_kl(q: Normal, p: Normal) -> Array:
    """KL(q ‖ p) = ½[ln(S/v) + (v + (m - M)²)/S - 1], element by element (A.10).

    Here q has the mean m and the variance v, and p has M and S.

    Example:
        >>> print(normal_kl(Normal(2.0, 0.0), Normal(0.0, 0.0)))
        2.0
    """
    q_mean, q_log_scale, p_mean, p_log_scale = same_rank(*q, *p)
    log_ratio = q_log_scale - p_log_scale
    distance = (q_mean - p_mean) * jnp.exp(-p_log_scale)
    return 0.5 * (jnp.expm1(2 * log_ratio) + distance**2) - log_ratio


def categorical_kl(
    log_q: Float[Array, "... category"], log_p: Float[Array, "... category"]
) -> Float[Array, "..."]:
    """KL(q ‖ p) = Σ_k q_k ln(q_k / p_k), from normalised log probabilities (4.25).

    Example:
        >>> print(f"{categorical_kl(jnp.log(jnp.array([0.9, 0.1])), jnp.log(0.5)):.2f}")
        0.37
    """
    log_q, log_p = same_rank(log_q, log_p)
    return jnp.sum(jnp.exp(log_q) * (log_q - log_p), axis=-1)


def log_relaxed_sample(log_probs: Array, gumbel: Array, temperature: float | Array) -> Array:
    """ln softmax((ln φ + g) / τ) over the last axis. The sample itself can underflow.

    Example:
        >>> print(jnp.exp(log_relaxed_sample(jnp.zeros(2), jnp.zeros(2), 0.5)))
        [0.5 0.5]
    """
    log_probs, gumbel = same_rank(log_probs, gumbel)
    return jax.nn.log_softmax((log_probs + gumbel) / temperature)


def straight_through_sample(log_probs: Array, gumbel: Array, temperature: float | Array) -> Array:
    """An exactly one-hot sample that has the relaxed sample's gradient (4.22).

    Example:
        >>> print(straight_through_sample(jnp.zeros(2), jnp.array([0.1, 0.3]), 0.5))
        [0. 1.]
    """
    log_probs, gumbel = same_rank(log_probs, gumbel)
    soft = jnp.exp(log_relaxed_sample(log_probs, gumbel, temperature))
    hard = jax.nn.one_hot(jnp.argmax(log_probs + gumbel, axis=-1), soft.shape[-1], dtype=soft.dtype)
    return hard + (soft - jax.lax.stop_gradient(soft))


def bin_edges(categories: int) -> Float[np.ndarray, " edge"]:
    """Where equal bins of [-3, 3] meet. The outer two are open-ended (section 3.4)."""
    return np.linspace(-3, 3, categories + 1, dtype=np.float32)[1:-1]


def bin_probabilities(normal: Normal, categories: int) -> Float[Array, "... category"]:
    """The mass in each bin. For the standard normal this is the Gaussian-CDF prior (4.6).

    Example:
        >>> print(f"{bin_probabilities(Normal(0.0, 0.0), 5)[2]:.4f}")
        0.4515
    """
    mean, scale = (part[..., None] for part in same_rank(normal.mean, jnp.exp(normal.log_scale)))
    mean, edges = same_rank(mean, bin_edges(categories))
    below = ndtr((edges - mean) / scale)
    return jnp.diff(below, prepend=0.0, append=1.0)

"""Objectives for Gumbel-Softmax latents (section 4.1). The decoder gets the soft sample."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax.nn import logsumexp
from jaxtyping import Array, Float

from dvae.elbo.distributions import categorical_kl, log_relaxed_sample, same_rank
from dvae.elbo.terms import LogLikelihood, Noise, Terms

LogProbabilities = Float[Array, "... latent category"]


def relaxed_log_density(
    log_z: LogProbabilities, log_probs: LogProbabilities, temperature: float | Array
) -> Float[Array, "... latent"]:
    """The Gumbel-Softmax density on the simplex (Jang et al. 2016), from ln z.

    ln (K-1)! + (K-1) ln τ + Σ_k [ln π_k - (τ+1) ln z_k] - K ln Σ_k π_k z_k^-τ

    Example:
        >>> z, even = jnp.log(jnp.array([[0.2, 0.8]])), jnp.log(jnp.full((1, 2), 0.5))
        >>> print(f"{jnp.exp(relaxed_log_density(z, even, 1.0))[0]:.2f}")  # It is uniform.
        1.00
    """
    log_z, log_probs = same_rank(log_z, log_probs)
    count = log_z.shape[-1]
    return (
        math.lgamma(count)
        + (count - 1) * jnp.log(temperature)
        + jnp.sum(log_probs - (temperature + 1) * log_z, axis=-1)
        - count * logsumexp(log_probs - temperature * log_z, axis=-1)
    )


class Relaxed(NamedTuple):
    """The Gumbel-Softmax distribution. Its samples are ln z, of shape [..., latent, category].

    Example:
        >>> noise = Noise(jnp.zeros(1), jnp.zeros((1, 2)))
        >>> print(jnp.exp(Relaxed(jnp.zeros((1, 2)), 0.5).rsample(noise)))
        [[0.5 0.5]]
    """

    log_weights: LogProbabilities
    temperature: float | Array

    def rsample(self, noise: Noise) -> Array:
        return log_relaxed_sample(self.log_weights, noise.gumbel, self.temperature)

    def log_prob(self, value: Array) -> Float[Array, "..."]:
        return relaxed_log_density(value, *self).sum(-1)


def relaxed_elbo(
    posterior: LogProbabilities,
    prior: LogProbabilities,
    noise: Noise,
    log_likelihood: LogLikelihood,
    temperature: float | Array,
) -> Terms:
    """R - Σ_i [ln q(z_i|x) - ln p(z_i)]: a true bound for the relaxed prior of 4.2 (4.7).

    Example:
        >>> even, noise = jnp.log(jnp.full((1, 2), 0.5)), Noise(jnp.zeros(1), jnp.ones((1, 2)))
        >>> print(relaxed_elbo(even, even, noise, lambda z: -z.sum(), 0.5).elbo)
        -1.0
    """
    log_z = log_relaxed_sample(posterior, noise.gumbel, temperature)
    log_q = relaxed_log_density(log_z, posterior, temperature)
    kl = jnp.sum(log_q - relaxed_log_density(log_z, prior, temperature), axis=-1)
    return Terms(log_likelihood(jnp.exp(log_z)), jnp.zeros_like(kl), kl)


def categorical_objective(
    posterior: LogProbabilities,
    prior: LogProbabilities,
    noise: Noise,
    log_likelihood: LogLikelihood,
    temperature: float | Array,
) -> Terms:
    """R - Σ_i KL(φ_i ‖ π), the usual stand-in. With a soft sample it is not a bound.

    Example:
        >>> even, noise = jnp.log(jnp.full((1, 2), 0.5)), Noise(jnp.zeros(1), jnp.ones((1, 2)))
        >>> print(categorical_objective(even, even, noise, jnp.sum, 0.5).kl)
        0.0
    """
    z = jnp.exp(log_relaxed_sample(posterior, noise.gumbel, temperature))
    kl = categorical_kl(posterior, prior).sum(-1)
    return Terms(log_likelihood(z), jnp.zeros_like(kl), kl)

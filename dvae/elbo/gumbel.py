"""Objectives for Gumbel-Softmax latents (section 4.1). The decoder gets the soft sample."""

import math

import jax.numpy as jnp
from jax.nn import logsumexp
from jaxtyping import Array, Float

from dvae.elbo.distributions import categorical_kl, log_relaxed_sample
from dvae.elbo.terms import LogLikelihood, Noise, Terms

LogProbabilities = Float[Array, "... latent category"]


def relaxed_log_density(
    log_z: LogProbabilities, log_probs: LogProbabilities, temperature: float | Array
) -> Float[Array, "... latent"]:
    """The Gumbel-Softmax density on the simplex (Jang et al. 2016), from ln z."""
    count = log_z.shape[-1]
    return (
        math.lgamma(count)
        + (count - 1) * jnp.log(temperature)
        + jnp.sum(log_probs - (temperature + 1) * log_z, axis=-1)
        - count * logsumexp(log_probs - temperature * log_z, axis=-1)
    )


def relaxed_elbo(
    posterior: LogProbabilities,
    prior: LogProbabilities,
    noise: Noise,
    log_likelihood: LogLikelihood,
    temperature: float | Array,
) -> Terms:
    """R - Σ_i [ln q(z_i|x) - ln p(z_i)]: a true bound for the relaxed prior of 4.2 (4.7)."""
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
    """R - Σ_i KL(φ_i ‖ π), the usual stand-in. With a soft sample it is not a bound."""
    z = jnp.exp(log_relaxed_sample(posterior, noise.gumbel, temperature))
    kl = categorical_kl(posterior, prior).sum(-1)
    return Terms(log_likelihood(z), jnp.zeros_like(kl), kl)

"""The bound of the β-VAE."""

import jax.numpy as jnp

from dvae.elbo.distributions import Normal, normal_kl
from dvae.elbo.terms import LogLikelihood, Noise, Terms


def gaussian_elbo(posterior: Normal, noise: Noise, log_likelihood: LogLikelihood) -> Terms:
    """R - Σ_i KL(q(z_i|x) ‖ N(0, 1)), for a posterior of shape [..., latent] (2.29)."""
    kl = normal_kl(posterior, Normal(jnp.zeros(()), jnp.zeros(()))).sum(-1)
    return Terms(log_likelihood(posterior.sample(noise.normal)), kl, jnp.zeros_like(kl))

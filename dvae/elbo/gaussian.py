"""The bound of the β-VAE, and the total correlation that β-TCVAE adds to it."""

import jax.numpy as jnp
from jax.nn import logsumexp
from jaxtyping import Array, Float

from dvae.elbo.distributions import Normal, normal_kl
from dvae.elbo.terms import LogLikelihood, Noise, Terms


def gaussian_elbo(posterior: Normal, noise: Noise, log_likelihood: LogLikelihood) -> Terms:
    """R - Σ_i KL(q(z_i|x) ‖ N(0, 1)), for a posterior of shape [..., latent] (2.29).

    Example:
        >>> noise = Noise(jnp.zeros(2), jnp.zeros((2, 1)))
        >>> print(gaussian_elbo(Normal(jnp.ones(2), jnp.zeros(2)), noise, lambda z: -z.sum()).elbo)
        -3.0
    """
    kl = normal_kl(posterior, Normal(jnp.zeros(()), jnp.zeros(()))).sum(-1)
    return Terms(log_likelihood(posterior.sample(noise.normal)), kl, jnp.zeros_like(kl))


def total_correlation(z: Float[Array, "example latent"], batch: Normal) -> Float[Array, " example"]:
    """ln q(z) - Σ_i ln q(z_i), where q is the even mixture of the posteriors in `batch`.

    Its mean is the minibatch estimate of Chen et al. (2018), up to a constant.

    Example:
        >>> twins = Normal(jnp.array([[-9.0, -9.0], [9.0, 9.0]]), jnp.zeros((2, 2)))
        >>> print(f"{total_correlation(twins.mean, twins).mean():.3f}")  # ln 2
        0.693
    """
    each, log_count = batch.log_density(z[:, None]), jnp.log(float(len(batch.mean)))
    joint = logsumexp(each.sum(-1), axis=1) - log_count
    return joint - (logsumexp(each, axis=1) - log_count).sum(-1)

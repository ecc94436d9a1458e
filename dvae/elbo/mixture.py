"""Bounds for a prior in which each latent is a mixture of Gaussians (section 4.2)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from dvae.elbo.distributions import (
    Normal,
    categorical_kl,
    normal_kl,
    same_rank,
    straight_through_sample,
)
from dvae.elbo.terms import LogLikelihood, Noise, Terms


class Mixture(NamedTuple):
    """p(y) and p(z|y), or q(y|x) and q(z|y,x). Every array is [..., latent, category].

    As a distribution it is the marginal over z, with y summed out.

    Example:
        >>> print(f"{mixture_prior(1, 2).log_prob(jnp.array([3.0])):.2f}")
        -1.10
    """

    log_weights: Float[Array, "... latent category"]
    components: Normal

    def rsample(self, noise: Noise) -> Float[Array, "... latent"]:
        y = straight_through_sample(self.log_weights, noise.gumbel, 1.0)
        return jnp.sum(y * self.components.sample(noise.normal[..., None]), axis=-1)

    def log_joint(self, z: Float[Array, "... latent"]) -> Float[Array, "... latent category"]:
        """ln p(y_i = k, z_i)."""
        return jnp.add(*same_rank(self.log_weights, self.components.log_density(z[..., None])))

    def log_prob(self, value: Float[Array, "... latent"]) -> Float[Array, "..."]:
        return jax.nn.logsumexp(self.log_joint(value), axis=-1).sum(-1)


def mixture_prior(latents: int, categories: int, anchored: int = 0) -> Mixture:
    """Equal weights, means spread over [-3, 3] and a scale of 0.6 (section 5.2).

    The first `anchored` latents are standard normal instead.

    Example:
        >>> print(mixture_prior(1, 2).components.mean)
        [[-3.  3.]]
    """
    shape = (latents, categories)
    mean = jnp.broadcast_to(jnp.linspace(-3, 3, categories), shape).at[:anchored].set(0)
    log_scale = jnp.full(shape, jnp.log(0.6)).at[:anchored].set(0)
    return Mixture(jnp.full(shape, -jnp.log(float(categories))), Normal(mean, log_scale))


def full_elbo(
    posterior: Mixture,
    prior: Mixture,
    noise: Noise,
    log_likelihood: LogLikelihood,
    temperature: float | Array = 1.0,
    sampled_kl: bool = False,
) -> Terms:
    """The full factorisation q(y|x) q(z|y,x), with φ = q(y|x) (4.24 to 4.26).

    R - Σ_i [KL(φ_i ‖ π) + Σ_k φ_ik KL(q(z_i|k,x) ‖ p(z_i|k))]

    With `sampled_kl`, the one-hot sample stands for φ in the last sum, as in 4.26. The
    expected value is the same, but the gradient is biased. `temperature` shapes gradients only.

    Example:
        >>> prior, noise = mixture_prior(4, 2), Noise(jnp.zeros(4), jnp.zeros((4, 2)))
        >>> print(full_elbo(prior, prior, noise, lambda z: -jnp.abs(z).sum()).elbo)
        -12.0
    """
    y = straight_through_sample(posterior.log_weights, noise.gumbel, temperature)
    z = jnp.sum(y * posterior.components.sample(noise.normal[..., None]), axis=-1)
    weights = y if sampled_kl else jnp.exp(posterior.log_weights)
    weights, kls = same_rank(weights, normal_kl(posterior.components, prior.components))
    return Terms(
        log_likelihood(z),
        jnp.sum(weights * kls, axis=(-2, -1)),
        categorical_kl(posterior.log_weights, prior.log_weights).sum(-1),
    )


def log_responsibilities(
    z: Float[Array, "... latent"], prior: Mixture
) -> Float[Array, "... latent category"]:
    """ln p(y_i | z_i) (4.15).

    Example:
        >>> print(jnp.exp(log_responsibilities(jnp.zeros(1), mixture_prior(1, 2))))
        [[0.5 0.5]]
    """
    return jax.nn.log_softmax(prior.log_joint(z))


def mean_field_elbo(
    posterior: Normal, prior: Mixture, noise: Noise, log_likelihood: LogLikelihood
) -> Terms:
    """The mean field q(y|x) q(z|x), with γ = p(y|z) at the sampled z for q(y|x) (4.13).

    R - Σ_i [KL(γ_i ‖ π) + Σ_k γ_ik KL(q(z_i|x) ‖ p(z_i|k))]

    Example:
        >>> on_a_component = Normal(jnp.array([3.0]), jnp.log(jnp.array([0.6])))
        >>> noise = Noise(jnp.zeros(1), jnp.zeros((1, 2)))
        >>> print(f"{mean_field_elbo(on_a_component, mixture_prior(1, 2), noise, jnp.sum).kl:.3f}")
        0.693
    """
    z = posterior.sample(noise.normal)
    log_gamma = log_responsibilities(z, prior)
    each = Normal(posterior.mean[..., None], posterior.log_scale[..., None])
    gamma, kls = same_rank(jnp.exp(log_gamma), normal_kl(each, prior.components))
    return Terms(
        log_likelihood(z),
        jnp.sum(gamma * kls, axis=(-2, -1)),
        categorical_kl(log_gamma, prior.log_weights).sum(-1),
    )

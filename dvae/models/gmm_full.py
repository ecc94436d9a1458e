"""A mixture of Gaussians for each latent, with the full posterior q(y|x) q(z|y,x) (4.18)."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax.numpy as jnp
from jaxtyping import Array

from dvae.elbo.distributions import Normal
from dvae.elbo.mixture import Mixture, full_elbo, mixture_prior
from dvae.elbo.terms import LogLikelihood, Noise, Terms
from dvae.models.vae import INITIAL_LOG_SCALE, Vae, VaeConfig, class_log_probabilities
from dvae.runs.options import one_of
from dvae.training.schedules import temperature


@dataclass(frozen=True)
class Config(VaeConfig):
    """`kl` is "exact" to sum over the categories, or "sampled" as in equation 4.26."""

    kl: str = one_of("exact", "sampled")


class Space:
    scale = 3.0

    def __init__(self, config: Config) -> None:
        self.config = config
        self.prior = mixture_prior(config.latents, config.categories)
        size = config.latents * config.categories
        self.heads = ((size, size), (size,))

    def posterior(self, heads: Sequence[Array]) -> Mixture:
        """Means are offsets from the prior's: the same model, without a huge KL at the start."""
        prior = self.prior.components
        offset, log_scale = (head.reshape(-1, *prior.mean.shape) for head in heads[:2])
        components = Normal(prior.mean + offset, log_scale + INITIAL_LOG_SCALE)
        return Mixture(class_log_probabilities(heads[2], self.config), components)

    def terms(
        self, heads: Sequence[Array], noise: Noise, log_likelihood: LogLikelihood, progress: Array
    ) -> Terms:
        posterior, sampled = self.posterior(heads), self.config.kl == "sampled"
        return full_elbo(
            posterior, self.prior, noise, log_likelihood, temperature(progress), sampled
        )

    def code(self, heads: Sequence[Array]) -> tuple[Array, ...]:
        log_weights, components = self.posterior(heads)
        classes, weights = log_weights.argmax(-1), jnp.exp(log_weights)
        values = jnp.take_along_axis(components.mean, classes[..., None], axis=-1)
        ratios = jnp.exp(2 * (components.log_scale - self.prior.components.log_scale))
        odds = log_weights[..., 1:] - log_weights[..., :1]
        return values, classes, weights, jnp.sum(weights * ratios, axis=-1), odds

    def levels(self) -> Array:
        return self.prior.components.mean[..., None]


def build(config: Config, shape: tuple[int, ...]) -> Vae:
    return Vae(config, shape, Space(config))

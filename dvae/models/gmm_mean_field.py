"""The mixture prior with the mean-field posterior q(y|x) q(z|x) (4.11 to 4.17)."""

from collections.abc import Sequence

import jax.numpy as jnp
from jaxtyping import Array

from dvae.elbo.distributions import Normal
from dvae.elbo.mixture import log_responsibilities, mean_field_elbo, mixture_prior
from dvae.elbo.terms import LogLikelihood, Noise, Terms
from dvae.models.vae import INITIAL_LOG_SCALE, Vae, VaeConfig

Config = VaeConfig


class MeanFieldSpace:
    """The first `anchored` latents have a standard normal prior, and the rest the mixture."""

    def __init__(self, config: VaeConfig, anchored: int = 0) -> None:
        self.prior = mixture_prior(config.latents, config.categories, anchored)
        self.heads = ((config.latents, config.latents),)
        self.scale = 1.0

    def posterior(self, heads: Sequence[Array]) -> Normal:
        return Normal(heads[0], heads[1] + INITIAL_LOG_SCALE)

    def terms(
        self, heads: Sequence[Array], noise: Noise, log_likelihood: LogLikelihood, progress: Array
    ) -> Terms:
        return mean_field_elbo(self.posterior(heads), self.prior, noise, log_likelihood)

    def code(self, heads: Sequence[Array]) -> tuple[Array, ...]:
        mean, log_scale = self.posterior(heads)
        log_gamma = log_responsibilities(mean, self.prior)
        ratios = jnp.exp(2 * (log_scale - self.prior.components.log_scale[:, 0]))
        return mean[..., None], log_gamma.argmax(-1), jnp.exp(log_gamma), ratios

    def levels(self) -> Array:
        return self.prior.components.mean[..., None]


def build(config: Config, shape: tuple[int, ...]) -> Vae:
    return Vae(config, shape, MeanFieldSpace(config))

"""The thesis's dβ-VAE: a β-VAE whose latents are cut into equal bins (section 3.4)."""

from collections.abc import Sequence

from jaxtyping import Array

from dvae.elbo.distributions import Normal
from dvae.elbo.gaussian import gaussian_elbo
from dvae.elbo.terms import LogLikelihood, Noise, Terms
from dvae.models.binning import bin_centres, binned_code
from dvae.models.vae import INITIAL_LOG_SCALE, Vae, VaeConfig

Config = VaeConfig


class _Space:
    scale = 1.0

    def __init__(self, config: Config) -> None:
        self.config = config
        self.heads = ((config.latents, config.latents),)

    def posterior(self, heads: Sequence[Array]) -> Normal:
        return Normal(heads[0], heads[1] + INITIAL_LOG_SCALE)

    def terms(
        self, heads: Sequence[Array], noise: Noise, log_likelihood: LogLikelihood, progress: Array
    ) -> Terms:
        return gaussian_elbo(self.posterior(heads), noise, log_likelihood)

    def code(self, heads: Sequence[Array]) -> tuple[Array, ...]:
        return binned_code(self.posterior(heads), self.config.categories)

    def levels(self) -> Array:
        return bin_centres(self.config.latents, self.config.categories)


def build(config: Config, shape: tuple[int, ...]) -> Vae:
    return Vae(config, shape, _Space(config))

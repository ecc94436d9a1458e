"""The thesis's dβ-VAE: a β-VAE whose latents are cut into equal bins (section 3.4)."""

import jax.numpy as jnp
from jaxtyping import Array

from dvae.elbo import (
    Distribution,
    LogLikelihood,
    Noise,
    Normal,
    Terms,
    gaussian_elbo,
)
from dvae.models.binning import bin_centres, binned_code
from dvae.models.code import Code
from dvae.models.space import (
    INITIAL_LOG_SCALE,
    Heads,
    LatentSpace,
    VaeConfig,
)
from dvae.training.step import Context, Params

Config = VaeConfig


class Space(LatentSpace):
    """A Gaussian posterior and a standard normal prior."""

    def __init__(self, config: VaeConfig) -> None:
        super().__init__(config)
        self.heads = ((config.latents, config.latents),)

    def prior(self, params: Params) -> Distribution:
        return Normal(jnp.zeros(()), jnp.zeros(()))

    def posterior(self, params: Params, heads: Heads) -> Normal:
        return Normal(heads[0], heads[1] + INITIAL_LOG_SCALE)

    def terms(
        self,
        params: Params,
        heads: Heads,
        noise: Noise,
        log_likelihood: LogLikelihood,
        context: Context,
    ) -> Terms:
        return gaussian_elbo(self.posterior(params, heads), noise, log_likelihood)

    def code(self, params: Params, heads: Heads) -> Code:
        return binned_code(self.posterior(params, heads), self.config.categories)

    def levels(self, params: Params) -> Array:
        return bin_centres(self.config.latents, self.config.categories)

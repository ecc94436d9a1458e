"""The mixture prior with the mean-field posterior q(y|x) q(z|x) (4.11 to 4.17)."""

import jax.numpy as jnp
from jaxtyping import Array

from dvae.elbo import (
    LogLikelihood,
    Mixture,
    Noise,
    Terms,
    log_responsibilities,
    mean_field_elbo,
    mixture_prior,
)
from dvae.models import beta_vae
from dvae.models.code import Code
from dvae.models.space import (
    Heads,
    VaeConfig,
)
from dvae.training.step import Context, Params

Config = VaeConfig


class Space(beta_vae.Space):
    def prior(self, params: Params) -> Mixture:
        return mixture_prior(self.config.latents, self.config.categories)

    def terms(
        self,
        params: Params,
        heads: Heads,
        noise: Noise,
        log_likelihood: LogLikelihood,
        context: Context,
    ) -> Terms:
        posterior, prior = self.posterior(params, heads), self.prior(params)
        return mean_field_elbo(posterior, prior, noise, log_likelihood)

    def code(self, params: Params, heads: Heads) -> Code:
        (mean, log_scale), prior = self.posterior(params, heads), self.prior(params)
        log_gamma = log_responsibilities(mean, prior)
        ratios = jnp.exp(2 * (log_scale - prior.components.log_scale[None, :, 0]))
        return Code(mean[..., None], log_gamma.argmax(-1), jnp.exp(log_gamma), ratios)

    def levels(self, params: Params) -> Array:
        return self.prior(params).components.mean[..., None]

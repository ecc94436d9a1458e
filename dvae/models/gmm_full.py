"""A mixture of Gaussians for each latent, with the full posterior q(y|x) q(z|y,x) (4.18)."""

from dataclasses import dataclass

import jax.numpy as jnp
from jaxtyping import Array

from dvae.elbo import (
    LogLikelihood,
    Mixture,
    Noise,
    Normal,
    Terms,
    full_elbo,
    mixture_prior,
)
from dvae.models.code import Code
from dvae.models.space import (
    INITIAL_LOG_SCALE,
    Heads,
    LatentSpace,
    VaeConfig,
    class_log_probabilities,
)
from dvae.runs.options import one_of
from dvae.training.schedules import temperature
from dvae.training.step import Context, Params


@dataclass(frozen=True)
class Config(VaeConfig):
    """`kl` is "exact" to sum over the categories, or "sampled" as in equation 4.26."""

    kl: str = one_of("exact", "sampled")


class Space(LatentSpace):
    scale = 3.0

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        size = config.latents * config.categories
        self.heads = ((size, size), (size,))

    def prior(self, params: Params) -> Mixture:
        return mixture_prior(self.config.latents, self.config.categories)

    def posterior(self, params: Params, heads: Heads) -> Mixture:
        """Means are offsets from the prior's: the same model, without a huge KL at the start."""
        means = self.prior(params).components.mean
        offset, log_scale = (head.reshape(-1, *means.shape) for head in heads[:2])
        components = Normal(means[None] + offset, log_scale + INITIAL_LOG_SCALE)
        return Mixture(class_log_probabilities(heads[2], self.config), components)

    def terms(
        self,
        params: Params,
        heads: Heads,
        noise: Noise,
        log_likelihood: LogLikelihood,
        context: Context,
    ) -> Terms:
        posterior, prior = self.posterior(params, heads), self.prior(params)
        tau, sampled = temperature(context.progress), self.config.kl == "sampled"
        return full_elbo(posterior, prior, noise, log_likelihood, tau, sampled)

    def code(self, params: Params, heads: Heads) -> Code:
        log_weights, components = self.posterior(params, heads)
        classes, weights = log_weights.argmax(-1), jnp.exp(log_weights)
        values = jnp.take_along_axis(components.mean, classes[..., None], axis=-1)
        ratios = jnp.exp(2 * (components.log_scale - self.prior(params).components.log_scale[None]))
        odds = log_weights[..., 1:] - log_weights[..., :1]
        return Code(values, classes, weights, jnp.sum(weights * ratios, axis=-1), odds)

    def levels(self, params: Params) -> Array:
        return self.prior(params).components.mean[..., None]

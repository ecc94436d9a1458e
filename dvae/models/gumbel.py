"""Latents that are categories and nothing else, relaxed by Gumbel-Softmax (section 4.1)."""

from dataclasses import dataclass

import jax.numpy as jnp
from jaxtyping import Array

from dvae.elbo import (
    LogLikelihood,
    Noise,
    Normal,
    Relaxed,
    Terms,
    bin_probabilities,
    categorical_objective,
    relaxed_elbo,
)
from dvae.models.code import Code
from dvae.models.space import (
    Heads,
    LatentSpace,
    VaeConfig,
    class_log_probabilities,
)
from dvae.runs.options import one_of, option
from dvae.training.schedules import FINAL_TEMPERATURE, temperature
from dvae.training.step import Context, Params

_OBJECTIVES = {"categorical": categorical_objective, "relaxed": relaxed_elbo}


@dataclass(frozen=True)
class Config(VaeConfig):
    """`kl` is "categorical" for the usual stand-in, or "relaxed" for the true bound."""

    prior: str = option("prior")
    kl: str = one_of(*_OBJECTIVES)


class Space(LatentSpace):
    """The prior and the posterior are scored at the temperature at which training ends."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.heads = ((config.latents * config.categories,),)
        if config.kl == "categorical":
            self.caveat = "it pairs a soft sample with the KL between categories"

    def prior(self, params: Params) -> Relaxed:
        count = self.config.categories
        weights = jnp.full(count, 1 / count)
        if self.config.prior == "gaussian_cdf":
            weights = bin_probabilities(Normal(jnp.zeros(()), jnp.zeros(())), count)
        return Relaxed(jnp.log(weights), FINAL_TEMPERATURE)

    def posterior(self, params: Params, heads: Heads) -> Relaxed:
        return Relaxed(class_log_probabilities(heads[0], self.config), FINAL_TEMPERATURE)

    def decoder_input(self, sample: Array) -> Array:
        return jnp.exp(sample)

    def terms(
        self,
        params: Params,
        heads: Heads,
        noise: Noise,
        log_likelihood: LogLikelihood,
        context: Context,
    ) -> Terms:
        posterior, prior = self.posterior(params, heads).log_weights, self.prior(params).log_weights
        objective = _OBJECTIVES[self.config.kl]
        return objective(posterior, prior, noise, log_likelihood, temperature(context.progress))

    def code(self, params: Params, heads: Heads) -> Code:
        probabilities = jnp.exp(self.posterior(params, heads).log_weights)
        return Code(probabilities, probabilities.argmax(-1), probabilities, features=heads[0])

    def levels(self, params: Params) -> Array:
        return jnp.tile(jnp.eye(self.config.categories), (self.config.latents, 1, 1))

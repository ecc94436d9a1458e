"""Latents that are categories and nothing else, relaxed by Gumbel-Softmax (section 4.1)."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jaxtyping import Array

from dvae.elbo.distributions import Normal, bin_probabilities
from dvae.elbo.gumbel import categorical_objective, relaxed_elbo
from dvae.elbo.terms import LogLikelihood, Noise, Terms
from dvae.models.vae import Vae, VaeConfig, class_log_probabilities
from dvae.runs.options import one_of
from dvae.training.schedules import temperature

_OBJECTIVES = {"categorical": categorical_objective, "relaxed": relaxed_elbo}


@dataclass(frozen=True)
class Config(VaeConfig):
    """Options of the Gumbel-Softmax model.

    Attributes:
        prior: "uniform" (4.4) or "gaussian_cdf" (4.6). With two categories they are equal.
        kl: "categorical" for the usual stand-in, or "relaxed" for the true bound.
    """

    prior: str = one_of("uniform", "gaussian_cdf")
    kl: str = one_of(*_OBJECTIVES)


class _Space:
    scale = 1.0

    def __init__(self, config: Config) -> None:
        self.config = config
        self.heads = ((config.latents * config.categories,),)
        weights = jnp.full(config.categories, 1 / config.categories)
        if config.prior == "gaussian_cdf":
            weights = bin_probabilities(Normal(jnp.zeros(()), jnp.zeros(())), config.categories)
        self.prior = jnp.log(weights)

    def terms(
        self, heads: Sequence[Array], noise: Noise, log_likelihood: LogLikelihood, progress: Array
    ) -> Terms:
        posterior = class_log_probabilities(heads[0], self.config)
        objective = _OBJECTIVES[self.config.kl]
        return objective(posterior, self.prior, noise, log_likelihood, temperature(progress))

    def code(self, heads: Sequence[Array]) -> tuple[Array | None, ...]:
        probabilities = jnp.exp(class_log_probabilities(heads[0], self.config))
        return probabilities, probabilities.argmax(-1), probabilities, None, heads[0]

    def levels(self) -> Array:
        count = self.config.categories
        return jax.nn.one_hot(jnp.tile(jnp.arange(count), (self.config.latents, 1)), count)


def build(config: Config, shape: tuple[int, ...]) -> Vae:
    return Vae(config, shape, _Space(config))

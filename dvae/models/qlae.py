"""The quantised-latent autoencoder (Hsu et al. 2023): a learnt codebook for each number."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dvae.elbo import (
    Categorical,
    LogLikelihood,
    Noise,
    Terms,
    quantise,
)
from dvae.models.code import Code
from dvae.models.space import (
    Heads,
    LatentSpace,
    VaeConfig,
)
from dvae.runs.options import option
from dvae.training.step import Context, Params


@dataclass(frozen=True)
class Config(VaeConfig):
    """`beta` weighs the quantisation error. The weight decay is what pulls factors apart.

    It is large because it must act within 3,000 steps, and was not tuned.
    """

    latents: int = option("latents", 12)
    categories: int = option("categories", 10)
    beta: float | None = option("beta", 100.0)
    weight_decay: float = option("weight_decay", 3.0)


class Space(LatentSpace):
    """The posterior is certain of the nearest code and the prior is uniform, so the KL is fixed."""

    scale = 0.5

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.heads = ((config.latents,),)

    def init(self) -> Params:
        grid = jnp.linspace(-0.5, 0.5, self.config.categories)
        return {"codes": jnp.tile(grid, (self.config.latents, 1))}

    def prior(self, params: Params) -> Categorical:
        codes = jnp.sort(params["codes"])
        return Categorical(jnp.full(codes.shape, -np.log(self.config.categories)), codes)

    def posterior(self, params: Params, heads: Heads) -> Categorical:
        codes = self.prior(params).values
        certain = jax.nn.one_hot(quantise(heads[0], codes).classes, self.config.categories)
        return Categorical(jnp.log(certain), codes)

    def terms(
        self,
        params: Params,
        heads: Heads,
        noise: Noise,
        log_likelihood: LogLikelihood,
        context: Context,
    ) -> Terms:
        values, _, error = quantise(heads[0], self.prior(params).values)
        kl = jnp.full_like(error, self.config.latents * np.log(self.config.categories))
        return Terms(log_likelihood(values), jnp.zeros_like(kl), kl, {"quantisation": error})

    def code(self, params: Params, heads: Heads) -> Code:
        z, codes = heads[0], self.prior(params).values
        values, classes, _ = quantise(z, codes)
        spread = jnp.maximum(jnp.ptp(codes, axis=1, keepdims=True), 1e-6) / codes.shape[1] / 2
        nearness = jax.nn.softmax(-0.5 * jnp.square((z[..., None] - codes[None]) / spread[None]))
        return Code(values[..., None], classes, nearness, features=z)

    def levels(self, params: Params) -> Array:
        return self.prior(params).values[..., None]

"""The trilinear model: gates on blocks of bilinear components (2.3.1.2).

An image is Σ_k f_k Σ_ij g_ki h_kj W_kij. Rows g and columns h mean the same throughout a block,
and nothing outside it. An L1 penalty on the gates f stands in for spike-and-slab priors.
"""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np

from dvae.models.survey.combination.bilinear import init_products, mix, positive_unit
from dvae.models.survey.gradient import (
    Coordinates,
    GradientConfig,
    GradientModel,
    Latents,
    penalised,
    unexplained,
)
from dvae.models.survey.grouping import grouped_frame
from dvae.models.survey.perceptron import perceptron
from dvae.models.survey.pools import length
from dvae.models.survey.subspace import Points
from dvae.runs.options import option
from dvae.training.step import Context, Metrics, Params


@dataclass(frozen=True)
class Config(GradientConfig):
    """`latents` blocks, of `pool` rows and `pool` columns."""

    latents: int = option("latents", 3, high=64)
    pool: int = option("pool", 3, low=2)
    sparsity: float = option("sparsity", 0.05)


class Trilinear(GradientModel):
    """The latents are each block's gate, rows and columns, block after block."""

    @property
    def latent_shape(self) -> tuple[int, int]:
        return self.config.latents * (1 + 2 * self.config.pool), 1

    def init(self, random: np.random.Generator, sample: Points) -> Params:
        blocks, pool = self.config.latents, self.config.pool
        weights = init_products(random, sample.shape[1], blocks * 2 * pool, blocks * pool**2)
        return weights | {"components": grouped_frame(sample, blocks, pool**2, random).patterns}

    def infer(self, weights: Params, x: Coordinates) -> Latents:
        blocks, pool = self.config.latents, self.config.pool
        outputs = perceptron(weights["encoder"], x).reshape(len(x), blocks, 2 * pool)
        rows, columns = outputs[..., :pool] / np.sqrt(blocks * pool), outputs[..., pool:]
        gates = length(rows)[..., None]
        latents = jnp.concatenate([gates, rows / gates, positive_unit(columns)], axis=-1)
        return latents.reshape(len(x), -1, 1)

    def reconstruct(self, weights: Params, latents: Latents) -> Coordinates:
        blocks = latents.reshape(len(latents), self.config.latents, -1)
        gates, rows, columns = jnp.split(blocks, [1, 1 + self.config.pool], axis=-1)
        return mix(weights, (gates * rows)[..., :, None] * columns[..., None, :])

    def objective(self, weights: Params, x: Coordinates, context: Context) -> Metrics:
        latents = self.infer(weights, x)
        gates = latents.reshape(len(x), self.config.latents, -1)[..., 0]
        error = unexplained(x, self.reconstruct(weights, latents))
        return penalised(error, self.config.sparsity, gates.sum(-1))


build = Trilinear

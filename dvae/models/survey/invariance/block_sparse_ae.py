"""An autoencoder with ISA's penalty on pools of units, as the survey proposes in 3.3.2.

The decoder is not linear, so a pool can follow a curved family of views.
"""

from dataclasses import dataclass

import numpy as np

from dvae.models.survey.autoencoder import Autoencoder, Units
from dvae.models.survey.gradient import Coordinates, GradientConfig, Latents, penalised
from dvae.models.survey.grouping import grouped_frame
from dvae.models.survey.perceptron import perceptron
from dvae.models.survey.pools import cartesian, length, polar
from dvae.models.survey.subspace import Points
from dvae.runs.options import option
from dvae.training.step import Context, Metrics, Params


@dataclass(frozen=True)
class Config(GradientConfig):
    latents: int = option("latents", 8, high=256)
    pool: int = option("pool", 2)
    sparsity: float = option("sparsity")


class BlockSparseAutoencoder(Autoencoder):
    @property
    def units(self) -> int:
        return self.config.latents * self.config.pool

    @property
    def latent_shape(self) -> tuple[int, int]:
        return self.config.latents, 1 + self.config.pool

    def init(self, random: np.random.Generator, sample: Points) -> Params:
        weights = super().init(random, sample)
        frame = grouped_frame(sample, self.config.latents, self.config.pool, random)
        weights["encoder"]["direct"], weights["decoder"]["direct"] = frame.filters.T, frame.patterns
        return weights

    def code(self, weights: Params, x: Coordinates) -> Units:
        return perceptron(weights["encoder"], x)

    def infer(self, weights: Params, x: Coordinates) -> Latents:
        return polar(self.code(weights, x).reshape(len(x), -1, self.config.pool))

    def reconstruct(self, weights: Params, latents: Latents) -> Coordinates:
        return perceptron(weights["decoder"], cartesian(latents).reshape(len(latents), -1))

    def objective(self, weights: Params, x: Coordinates, context: Context) -> Metrics:
        code = self.code(weights, x)
        penalty = length(code.reshape(len(x), -1, self.config.pool)).mean(-1)
        return penalised(self.error(weights, x, code, context), self.config.sparsity, penalty)


build = BlockSparseAutoencoder

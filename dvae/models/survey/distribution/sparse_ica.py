"""Reconstruction ICA: tied linear weights on whitened images, and an L1 penalty (equation 4)."""

from dataclasses import dataclass

import numpy as np

from dvae.models.survey.gradient import (
    Coordinates,
    GradientConfig,
    GradientModel,
    Latents,
    penalised,
    unexplained,
)
from dvae.models.survey.pools import length
from dvae.models.survey.subspace import Points
from dvae.runs.options import option
from dvae.training.step import Context, Metrics, Params


@dataclass(frozen=True)
class Config(GradientConfig):
    sparsity: float = option("sparsity")


class SparseIca(GradientModel):
    """`filters` is [coordinate, latent, pool]. Here a pool has one member; ISA's have more."""

    whiten = True

    @property
    def pool(self) -> int:
        return 1

    @property
    def components(self) -> int:
        return self.config.latents * self.pool

    def init(self, random: np.random.Generator, sample: Points) -> Params:
        coordinates = sample.shape[1]
        frame = np.linalg.qr(random.standard_normal((self.components, coordinates)))[0].T
        return {"filters": frame.reshape(coordinates, -1, self.pool).astype(np.float32)}

    def coefficients(self, weights: Params, x: Coordinates) -> Latents:
        return (x @ weights["filters"].reshape(x.shape[1], -1)).reshape(len(x), -1, self.pool)

    def mix(self, weights: Params, coefficients: Latents) -> Coordinates:
        filters = weights["filters"].reshape(-1, self.components)
        return coefficients.reshape(-1, self.components) @ filters.T

    def infer(self, weights: Params, x: Coordinates) -> Latents:
        return self.coefficients(weights, x)

    def reconstruct(self, weights: Params, latents: Latents) -> Coordinates:
        return self.mix(weights, latents)

    def objective(self, weights: Params, x: Coordinates, context: Context) -> Metrics:
        coefficients = self.coefficients(weights, x)
        error = unexplained(x, self.mix(weights, coefficients))
        return penalised(error, self.config.sparsity, length(coefficients).mean(-1))


build = SparseIca

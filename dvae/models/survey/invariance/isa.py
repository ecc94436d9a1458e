"""Independent subspace analysis: sparse ICA with the penalty on pools' lengths (equation 11)."""

from dataclasses import dataclass

import numpy as np

from dvae.models.survey.distribution import sparse_ica
from dvae.models.survey.gradient import Coordinates, Latents
from dvae.models.survey.grouping import grouped_frame
from dvae.models.survey.pools import cartesian, polar
from dvae.models.survey.subspace import Points
from dvae.runs.options import option
from dvae.training.step import Params


@dataclass(frozen=True)
class Config(sparse_ica.Config):
    latents: int = option("latents", 8, high=256)
    pool: int = option("pool")


class Isa(sparse_ica.SparseIca):
    """A latent's class comes from its pool's length, whichever view is shown."""

    @property
    def pool(self) -> int:
        return self.config.pool

    @property
    def latent_shape(self) -> tuple[int, int]:
        return self.config.latents, 1 + self.pool

    def init(self, random: np.random.Generator, sample: Points) -> Params:
        frame = grouped_frame(sample, self.config.latents, self.pool, random)
        return {"filters": frame.filters.T.reshape(sample.shape[1], -1, self.pool)}

    def infer(self, weights: Params, x: Coordinates) -> Latents:
        return polar(self.coefficients(weights, x))

    def reconstruct(self, weights: Params, latents: Latents) -> Coordinates:
        return self.mix(weights, cartesian(latents))


build = Isa

"""The sparse autoencoder: rectified units with an L1 penalty (2.1.2.3)."""

from dataclasses import dataclass

import jax

from dvae.models.survey.autoencoder import Autoencoder, Units
from dvae.models.survey.gradient import Coordinates, GradientConfig, penalised
from dvae.models.survey.perceptron import perceptron
from dvae.runs.options import option
from dvae.training.step import Context, Metrics, Params


@dataclass(frozen=True)
class Config(GradientConfig):
    sparsity: float = option("sparsity", 0.3)


class SparseAutoencoder(Autoencoder):
    def code(self, weights: Params, x: Coordinates) -> Units:
        return jax.nn.relu(perceptron(weights["encoder"], x))

    def objective(self, weights: Params, x: Coordinates, context: Context) -> Metrics:
        code = self.code(weights, x)
        return penalised(self.error(weights, x, code, context), self.config.sparsity, code.mean(-1))


build = SparseAutoencoder

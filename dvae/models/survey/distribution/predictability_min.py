"""Predictability minimisation: no unit should be guessable from the others (2.1.2.3).

Each unit has a predictor that sees the rest. The predictors lower their error while the encoder
raises it, which is largest for binary, independent units. The predictors must stay ahead, or units
saturate as copies of each other and get no more gradient. So the penalty's weight rises slowly.
"""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient
from jaxtyping import Array

from dvae.models.survey.autoencoder import Autoencoder, Units
from dvae.models.survey.gradient import Coordinates, GradientConfig
from dvae.models.survey.perceptron import random_weights
from dvae.models.survey.subspace import Points
from dvae.runs.options import option
from dvae.training.step import Context, Metrics, Params

_HIDDEN = 16
_COIN_VARIANCE = 0.25
_RAMP = 0.7  # The share of the run over which the weight rises from 0.
_PACE = 4  # Adam's steps have one size, so this gain makes the predictors learn faster.


@dataclass(frozen=True)
class Config(GradientConfig):
    latents: int = option("latents", 10, high=128)
    penalty: float = option("penalty", 2.0)


def predicted(predictors: Params, code: Units) -> Units:
    """Each unit's guess, from a small network that is blind to that unit."""
    inner = predictors["inner"] * (1 - np.eye(code.shape[1], dtype=np.float32))[..., None]
    hidden = jnp.tanh(jnp.tensordot(4 * code - 2, inner, 1) + predictors["inner_bias"][None])
    logits = _PACE * (hidden * predictors["outer"][None]).sum(-1)
    return jax.nn.sigmoid(logits + predictors["bias"][None])


def _miss(predictors: Params, code: Units) -> Array:
    return jnp.square(code - predicted(predictors, code)).mean(-1)


class PredictabilityMinimisation(Autoencoder):
    def init(self, random: np.random.Generator, sample: Points) -> Params:
        predictors = {
            "inner": random_weights(random, self.units, self.units, _HIDDEN),
            "inner_bias": random.standard_normal((self.units, _HIDDEN), np.float32),
            "outer": np.zeros((self.units, _HIDDEN), np.float32),
            "bias": np.zeros(self.units, np.float32),
        }
        return super().init(random, sample) | {"predictors": predictors}

    def objective(self, weights: Params, x: Coordinates, context: Context) -> Metrics:
        code = self.code(weights, x)
        error = self.error(weights, x, code, context)
        penalty = _COIN_VARIANCE - _miss(stop_gradient(weights["predictors"]), code)
        miss = _miss(weights["predictors"], stop_gradient(code))
        weight = self.config.penalty * jnp.minimum(context.progress / _RAMP, 1)
        # The predictors take their gradient from this loss too, and leave its value alone.
        loss = error + weight * penalty + (miss - stop_gradient(miss))
        return {"loss": loss, "reconstruction": error, "penalty": penalty}


build = PredictabilityMinimisation

"""The contractive autoencoder: its code changes only in ways that images do (2.2.3)."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp

from dvae.models.survey.autoencoder import Autoencoder
from dvae.models.survey.gradient import Coordinates, GradientConfig, normal_noise, penalised
from dvae.runs.options import option
from dvae.training.step import Context, Metrics, Params


@dataclass(frozen=True)
class Config(GradientConfig):
    penalty: float = option("penalty")


class ContractiveAutoencoder(Autoencoder):
    def objective(self, weights: Params, x: Coordinates, context: Context) -> Metrics:
        """The penalty is the squared norm of the encoder's Jacobian J, for each unit.

        |Jv|² for a normal v has that mean, and costs one more pass where J would cost one a unit.
        """
        apart = context._replace(keys=jax.vmap(jax.random.fold_in, (0, None))(context.keys, 1))
        code, change = jax.jvp(lambda x: self.code(weights, x), [x], [normal_noise(apart, x)])
        error = self.error(weights, x, code, context)
        return penalised(error, self.config.penalty, jnp.square(change).mean(-1))


build = ContractiveAutoencoder

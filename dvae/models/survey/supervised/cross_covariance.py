"""An autoencoder whose free latents may not covary with its classes (Cheung et al. 2014)."""

from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from dvae.models.survey.gradient import Coordinates, normal_noise
from dvae.models.survey.perceptron import init_perceptron, perceptron
from dvae.models.survey.subspace import Points
from dvae.models.survey.supervised.base import DecoderConfig, half_squared
from dvae.models.survey.supervised.labelled import Classes, LabelledModel
from dvae.runs.options import option
from dvae.supervision.examples import Labelled
from dvae.training.step import Context, Metrics, Params

_CODE_NOISE = 0.1  # Or a tiny code and a steep decoder would dodge the penalty.


@dataclass(frozen=True)
class Config(DecoderConfig):
    forms: ClassVar = ("direct",)
    steer: float = option("steer")
    penalty: float = option("penalty", 100.0, high=10**9)


def cross_covariance(
    y: Float[Array, "image first"], z: Float[Array, "image second"], context: Context
) -> Float[Array, ""]:
    """Half the sum of the squared covariances, over the whole batch."""
    mean = jax.vmap(context.average, 1)
    products = (y - mean(y)[None])[:, :, None] * (z - mean(z)[None])[:, None]
    return 0.5 * jnp.square(mean(products.reshape(len(y), -1))).sum()


class CrossCovariance(LabelledModel):
    def init(self, random: np.random.Generator, sample: Points) -> Params:
        encoder = init_perceptron(random, sample.shape[1], self.config.latents)
        return super().init(random, sample) | {"encoder": encoder}

    def free(self, weights: Params, x: Coordinates, classes: Classes) -> Array:
        return perceptron(weights["encoder"], x)

    def objective(self, weights: Params, batch: Labelled, context: Context) -> Metrics:
        x, config = batch.image, self.config
        # Reconstruction would bend a soft class into one more free latent.
        classes = jax.lax.stop_gradient(jnp.exp(self.log_classes(weights, x)))
        free = self.free(weights, x, classes)
        noisy = free + _CODE_NOISE * normal_noise(context, free)
        error = half_squared(x, self.generate(weights, classes, noisy))
        penalty = cross_covariance(classes.reshape(len(x), -1), free, context) + 0 * error
        labels = self.label_error(weights, batch)
        loss = error + config.penalty * penalty + config.steer * labels
        return {"loss": loss, "reconstruction": error, "penalty": penalty, "label_error": labels}


build = CrossCovariance

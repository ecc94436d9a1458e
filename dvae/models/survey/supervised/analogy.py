"""Deep visual analogy-making (2.4.3.6; Reed et al. 2015): it decodes d from a : b :: c : ?"""

from dataclasses import dataclass
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dvae.models.survey.gradient import Coordinates, GradientModel, Latents, normal_noise
from dvae.models.survey.perceptron import init_perceptron, perceptron, random_weights
from dvae.models.survey.subspace import Points
from dvae.models.survey.supervised.base import (
    DecoderConfig,
    SupervisedEncoder,
    half_squared,
    together,
)
from dvae.runs.options import option
from dvae.supervision.examples import Constrained
from dvae.training.step import Context, Metrics, Params

_CODE_NOISE = 0.1  # Or a tiny code and a steep decoder would dodge the loss between codes.


@dataclass(frozen=True)
class Config(DecoderConfig):
    """`transform` is how the step from a to b is carried over to c."""

    forms: ClassVar = ("analogy", "unnamed_analogy")
    transform: str = option("transform")
    steer: float = option("steer", 1.0)


class Analogy(SupervisedEncoder, GradientModel):
    def init(self, random: np.random.Generator, sample: Points) -> Params:
        size, count = sample.shape[1], self.latent_shape[0]
        weights = {
            "encoder": init_perceptron(random, size, count),
            "decoder": init_perceptron(random, count, size),
        }
        if self.config.transform == "multiplicative":
            return weights | {"products": 0.1 * random_weights(random, count**2, count)}
        if self.config.transform == "deep":
            return weights | {"transform": init_perceptron(random, 2 * count, count)}
        return weights

    def infer(self, weights: Params, x: Coordinates) -> Latents:
        return perceptron(weights["encoder"], x)[..., None]

    def reconstruct(self, weights: Params, latents: Latents) -> Coordinates:
        return perceptron(weights["decoder"], latents[..., 0])

    def complete(self, weights: Params, a: Array, b: Array, c: Array) -> Array:
        """The code of d, from those of the other three."""
        step = b - a
        if self.config.transform == "multiplicative":
            step += (step[:, :, None] * c[:, None]).reshape(len(c), -1) @ weights["products"]
        elif self.config.transform == "deep":
            step = perceptron(weights["transform"], jnp.concatenate([step, c], axis=1))
        return c + step

    def objective(self, weights: Params, batch: Constrained, context: Context) -> Metrics:
        def error(x: Coordinates, code: Array) -> Array:
            return half_squared(x, perceptron(weights["decoder"], code))

        z = perceptron(weights["encoder"], together(batch.image, batch.members))
        own, a, b, c, d = (z + _CODE_NOISE * normal_noise(context, z)).swapaxes(0, 1)
        guess = self.complete(weights, a, b, c)
        terms = {
            "reconstruction": error(batch.image, own),
            "analogy": error(batch.members[:, 3], guess),  # Equation 23.
        }
        if batch.factor is not None:  # Equation 24: b has its own factor, and all else from a.
            mask = jnp.arange(z.shape[-1])[None] == batch.factor[:, None]
            terms["swap"] = error(batch.members[:, 1], jnp.where(mask, b, a))
        apart = half_squared(guess, d)
        return terms | {"loss": sum(terms.values()) + self.config.steer * apart, "apart": apart}


build = Analogy

"""What the autoencoders share. Each adds its own objective."""

import jax
import numpy as np
from jaxtyping import Array, Float

from dvae.models.survey.gradient import (
    Coordinates,
    GradientModel,
    Latents,
    normal_noise,
    unexplained,
)
from dvae.models.survey.perceptron import init_perceptron, perceptron
from dvae.models.survey.subspace import Points
from dvae.training.step import Context, Params

Units = Float[Array, "image unit"]

_CODE_NOISE = 0.05


class Autoencoder(GradientModel):
    """Two perceptrons. By default each unit between them is a sigmoid, and a latent."""

    @property
    def units(self) -> int:
        return self.config.latents

    def init(self, random: np.random.Generator, sample: Points) -> Params:
        return {
            "encoder": init_perceptron(random, sample.shape[1], self.units),
            "decoder": init_perceptron(random, self.units, sample.shape[1]),
        }

    def code(self, weights: Params, x: Coordinates) -> Units:
        return jax.nn.sigmoid(perceptron(weights["encoder"], x))

    def infer(self, weights: Params, x: Coordinates) -> Latents:
        return self.code(weights, x)[..., None]

    def reconstruct(self, weights: Params, latents: Latents) -> Coordinates:
        return perceptron(weights["decoder"], latents[..., 0])

    def error(self, weights: Params, x: Coordinates, code: Units, context: Context) -> Array:
        """Through a little noise, or a tiny code and a steep decoder would dodge any penalty."""
        noisy = code + _CODE_NOISE * normal_noise(context, code)
        return unexplained(x, perceptron(weights["decoder"], noisy))

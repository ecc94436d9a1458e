"""The bilinear model: content times style picks the mixture of components (equations 12, 13).

A perceptron infers both. Components and styles have length 1, and styles are positive, so that
no size or sign can move from one factor to the other.
"""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from dvae.models.survey.gradient import (
    Coordinates,
    GradientConfig,
    GradientModel,
    Latents,
    penalised,
    unexplained,
)
from dvae.models.survey.perceptron import init_perceptron, perceptron, random_weights
from dvae.models.survey.pools import unit
from dvae.models.survey.subspace import Points
from dvae.runs.options import option
from dvae.training.step import Context, Metrics, Params


@dataclass(frozen=True)
class Config(GradientConfig):
    """`latents` coefficients of content, and `pool` of style. A `sparsity` of 0 is plain."""

    latents: int = option("latents", 8, high=128)
    pool: int = option("pool", low=2)
    sparsity: float = option("sparsity", 0.0)


def positive_unit(logits: Float[Array, "... pool"]) -> Float[Array, "... pool"]:
    return jnp.exp(0.5 * jax.nn.log_softmax(logits))


def init_products(
    random: np.random.Generator, coordinates: int, inferred: int, products: int
) -> Params:
    return {
        "encoder": init_perceptron(random, coordinates, inferred),
        "components": random_weights(random, coordinates, products).T,
        "bias": np.zeros(coordinates, np.float32),
    }


def mix(weights: Params, products: Array) -> Coordinates:
    """The components, weighted. They are scaled so that weights of about 1 give the images."""
    components = unit(weights["components"]) * np.sqrt(len(weights["bias"]))
    return products.reshape(len(products), -1) @ components + weights["bias"][None]


class Bilinear(GradientModel):
    """The latents are the content's coefficients, and then the style's."""

    @property
    def latent_shape(self) -> tuple[int, int]:
        return self.config.latents + self.config.pool, 1

    def init(self, random: np.random.Generator, sample: Points) -> Params:
        products = self.config.latents * self.config.pool
        return init_products(random, sample.shape[1], self.latent_shape[0], products)

    def infer(self, weights: Params, x: Coordinates) -> Latents:
        content, style = jnp.split(perceptron(weights["encoder"], x), [self.config.latents], axis=1)
        content /= np.sqrt(self.config.latents)
        return jnp.concatenate([content, positive_unit(style)], axis=1)[..., None]

    def reconstruct(self, weights: Params, latents: Latents) -> Coordinates:
        content, style = jnp.split(latents[..., 0], [self.config.latents], axis=1)
        return mix(weights, content[:, :, None] * style[:, None, :])

    def objective(self, weights: Params, x: Coordinates, context: Context) -> Metrics:
        latents = self.infer(weights, x)
        error = unexplained(x, self.reconstruct(weights, latents))
        return penalised(error, self.config.sparsity, jnp.abs(latents).sum((1, 2)))


build = Bilinear

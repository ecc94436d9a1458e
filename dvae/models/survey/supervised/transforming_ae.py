"""The transforming autoencoder (2.4.3.7): given a change, it decodes the image after that change.

Each capsule decodes from the pose, as strongly as it is present. An image shows one object, so the
capsules share their pose. The named latents are the pose, and the free ones the presences.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from dvae.elbo.distributions import same_rank
from dvae.errors import DvaeError
from dvae.models.code import Images
from dvae.models.survey.gradient import Coordinates, GradientModel, Latents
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

_GENERATION_UNITS = 32


@dataclass(frozen=True)
class Config(DecoderConfig):
    """`latents` counts the capsules."""

    forms: ClassVar = ("change",)
    steer: float = option("steer", 10.0)


class TransformingAutoencoder(SupervisedEncoder, GradientModel):
    def resolve(self, images: Images) -> dict[str, Any]:
        if not self.constraints.amounts.all():
            raise DvaeError(
                "--model=transforming_ae needs the size of every change. Fill in a column "
                "`change` with numbers other than 0, or use --model=dc_ign."
            )
        return {}

    def init(self, random: np.random.Generator, sample: Points) -> Params:
        size, units = sample.shape[1], (self.config.latents, _GENERATION_UNITS)
        return {
            "recognition": init_perceptron(random, size, self.latent_shape[0]),
            "generation": random_weights(random, self.named, *units),
            "generation_bias": 0.3 * random.standard_normal(units, np.float32),
            "output": random_weights(random, units[0] * units[1], size),
        }

    def infer(self, weights: Params, x: Coordinates) -> Latents:
        pose, presence = jnp.split(perceptron(weights["recognition"], x), [self.named], axis=-1)
        return jnp.concatenate([pose, jax.nn.sigmoid(presence)], axis=-1)[..., None]

    def reconstruct(self, weights: Params, latents: Latents) -> Coordinates:
        pose, presence = latents[..., : self.named, 0], latents[..., self.named :, :]
        units = jnp.tensordot(pose, weights["generation"], 1)
        units = jnp.add(*same_rank(units, weights["generation_bias"]))
        return (presence * jax.nn.silu(units)).reshape(*pose.shape[:-1], -1) @ weights["output"]

    def objective(self, weights: Params, batch: Constrained, context: Context) -> Metrics:
        """The unlabelled image is decoded with no change, and each of a pair from the other."""
        x = together(batch.image, batch.members)
        latents = self.infer(weights, x)[..., 0]
        change = batch.amount[:, None] * jax.nn.one_hot(batch.factor, latents.shape[-1])
        moved = jnp.stack([latents[:, 0], latents[:, 2] - change, latents[:, 1] + change], axis=1)
        error = half_squared(x, self.reconstruct(weights, moved[..., None])).mean(1)
        apart = half_squared(moved[:, 2], latents[:, 2])
        return {"loss": error + self.config.steer * apart, "reconstruction": error, "apart": apart}


build = TransformingAutoencoder

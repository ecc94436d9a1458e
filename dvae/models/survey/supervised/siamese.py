"""One embedding a factor, in which equal pairs meet and others part (18). It has no decoder."""

from dataclasses import dataclass
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from dvae.elbo.constraints import attributed, contrastive
from dvae.models.survey.gradient import Coordinates, Latents
from dvae.models.survey.perceptron import init_perceptron, perceptron
from dvae.models.survey.subspace import Points
from dvae.models.survey.supervised.base import SupervisedConfig, SupervisedEncoder
from dvae.runs.options import option
from dvae.supervision.examples import Constrained
from dvae.training.step import Context, Metrics, Params


@dataclass(frozen=True)
class Config(SupervisedConfig):
    """`pool` is the size of each embedding."""

    forms: ClassVar = ("equality",)
    pool: int = option("pool", 2, high=256)


def pair_loss(embeddings: Float[Array, "pair member factor width"], batch: Constrained) -> Array:
    distances = jnp.sqrt(jnp.square(embeddings[:, 0] - embeddings[:, 1]).sum(-1) + 1e-8)
    return attributed(contrastive(distances, batch.amount[:, None]), batch.factor)


class Siamese(SupervisedEncoder):
    embeds = True

    @property
    def latent_shape(self) -> tuple[int, int]:
        return self.named, self.config.pool

    def init(self, random: np.random.Generator, sample: Points) -> Params:
        return init_perceptron(random, sample.shape[1], self.named * self.config.pool)

    def infer(self, weights: Params, x: Coordinates) -> Latents:
        return perceptron(weights, x).reshape(*x.shape[:-1], *self.latent_shape)

    def objective(self, weights: Params, batch: Constrained, context: Context) -> Metrics:
        return {"loss": pair_loss(self.infer(weights, batch.members), batch)}


build = Siamese

"""What the supervised models share. Their first latents are the named factors, the rest are free.

Errors are half the squared error in the subspace: nats, if the noise there has unit variance.
"""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from dvae.elbo.distributions import Normal, normal_kl, same_rank
from dvae.models.survey.gradient import Coordinates, GradientEncoder, GradientModel, Latents
from dvae.models.survey.perceptron import init_perceptron, perceptron
from dvae.models.survey.subspace import Points
from dvae.runs.options import option
from dvae.supervision.constraints import Constraints
from dvae.supervision.examples import with_constraints
from dvae.supervision.stored import Supervision
from dvae.training.batches import Examples
from dvae.training.step import Params, TrainingConfig

_INITIAL_LOG_SCALE = -2.0


@dataclass(frozen=True)
class SupervisedConfig(TrainingConfig):
    batch_size: int = option("batch_size", 128)
    learning_rate: float = option("learning_rate", 5e-3)
    categories: int = option("categories")


@dataclass(frozen=True)
class DecoderConfig(SupervisedConfig):
    """`latents` counts the free ones, and `steer` weighs the supervision's own term."""

    latents: int = option("latents", 6)
    steer: float = option("steer", 10.0)


class SupervisedEncoder(GradientEncoder):
    supervision: Supervision

    def supervise(self, supervision: Supervision) -> None:
        self.supervision = supervision

    @property
    def constraints(self) -> Constraints:
        assert self.supervision.constraints, "the config's forms are checked first"
        return self.supervision.constraints

    @property
    def named(self) -> int:
        return len(self.supervision.named)

    @property
    def latent_shape(self) -> tuple[int, int]:
        return self.constraints.views + self.config.latents, 1

    def examples(self, points: Points) -> Examples:
        return with_constraints(points, self.constraints)


class SupervisedVae(SupervisedEncoder, GradientModel):
    """Two perceptrons around Gaussian latents."""

    def init(self, random: np.random.Generator, sample: Points) -> Params:
        return {
            "encoder": init_perceptron(random, sample.shape[1], 2 * self.latent_shape[0]),
            "decoder": init_perceptron(random, self.latent_shape[0], sample.shape[1]),
        }

    def infer(self, weights: Params, x: Coordinates) -> Latents:
        return posterior(weights["encoder"], x).mean[..., None]

    def reconstruct(self, weights: Params, latents: Latents) -> Coordinates:
        return perceptron(weights["decoder"], latents[..., 0])


def posterior(encoder: Params, x: Array) -> Normal:
    mean, log_scale = jnp.split(perceptron(encoder, x), 2, axis=-1)
    return Normal(mean, _INITIAL_LOG_SCALE + 3 * jnp.tanh(log_scale / 3))


def standard_kl(q: Normal) -> Array:
    return normal_kl(q, Normal(jnp.zeros(()), jnp.zeros(()))).sum(-1)


def half_squared(x: Array, decoded: Array) -> Array:
    return 0.5 * jnp.square(jnp.subtract(*same_rank(x, decoded))).sum(-1)


def together(image: Coordinates, members: Array) -> Float[Array, "example image coordinate"]:
    """The unlabelled image, and then the constraint's."""
    return jnp.concatenate([image[:, None], members], axis=1)

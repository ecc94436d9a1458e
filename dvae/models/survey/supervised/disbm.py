"""The disentangling Boltzmann machine (2.4.3.8; Reed et al. 2014), with its manifold penalty.

Gaussian visible units x, and two groups of binary units: m, with a pool for each factor, and h.

    E = |x|²/2 - x·(P m + Q h + U (V m ∘ W h) + c) - a·m - b·h

Given x the groups depend on each other, so they are inferred by mean field. Learning is by one step
of contrastive divergence.
"""

from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dvae.elbo.distributions import same_rank
from dvae.models.survey.gradient import Coordinates, GradientModel, Latents
from dvae.models.survey.perceptron import random_weights
from dvae.models.survey.subspace import Points
from dvae.models.survey.supervised.base import DecoderConfig, SupervisedEncoder, half_squared
from dvae.models.survey.supervised.siamese import pair_loss
from dvae.runs.options import option
from dvae.supervision.examples import Constrained
from dvae.training.step import Context, Metrics, Params

_PRODUCTS = 64
_ROUNDS = 3


@dataclass(frozen=True)
class Config(DecoderConfig):
    """`pool` counts the units of each factor, and `latents` those of the other group."""

    forms: ClassVar = ("equality",)
    pool: int = option("pool", high=256)
    latents: int = option("latents", 16)
    steer: float = option("steer", 1000.0)


def visible_mean(weights: Params, m: Array, h: Array) -> Array:
    products = (m @ weights["V"]) * (h @ weights["W"])
    mean = m @ weights["P"] + h @ weights["Q"] + products @ weights["U"]
    return jnp.add(*same_rank(mean, weights["c"]))


def energy(weights: Params, x: Array, m: Array, h: Array) -> Array:
    return (
        jnp.sum(x * (x / 2 - visible_mean(weights, m, h)), -1) - m @ weights["a"] - h @ weights["b"]
    )


def mean_field(weights: Params, x: Array, rounds: int = _ROUNDS) -> tuple[Array, Array]:
    x, a, b = same_rank(x, weights["a"], weights["b"])
    to_m, to_h = x @ weights["P"].T + a, x @ weights["Q"].T + b
    gates, h = x @ weights["U"].T, jax.nn.sigmoid(to_h)
    for _ in range(rounds):
        m = jax.nn.sigmoid(to_m + (gates * (h @ weights["W"])) @ weights["V"].T)
        h = jax.nn.sigmoid(to_h + (gates * (m @ weights["V"])) @ weights["W"].T)
    return m, h


class Disbm(SupervisedEncoder, GradientModel):
    embeds = True

    @property
    def latent_shape(self) -> tuple[int, int]:
        return self.named + self.config.latents, self.config.pool

    def init(self, random: np.random.Generator, sample: Points) -> Params:
        x, m, h = sample.shape[1], self.named * self.config.pool, self.config.latents
        shapes = {"P": (m, x), "Q": (h, x), "U": (_PRODUCTS, x)}
        shapes |= {"V": (m, _PRODUCTS), "W": (h, _PRODUCTS)}
        biases = {"a": m, "b": h, "c": x}
        return {name: 0.1 * random_weights(random, *shape) for name, shape in shapes.items()} | {
            name: np.zeros(size, np.float32) for name, size in biases.items()
        }

    def pools(self, m: Array) -> Array:
        return m.reshape(*m.shape[:-1], self.named, self.config.pool)

    def infer(self, weights: Params, x: Coordinates) -> Latents:
        m, h = mean_field(weights, x)
        return jnp.concatenate(
            [self.pools(m), h[..., None] * np.eye(1, self.config.pool)[None]], axis=1
        )

    def reconstruct(self, weights: Params, latents: Latents) -> Coordinates:
        m = latents[:, : self.named].reshape(len(latents), -1)
        return visible_mean(weights, m, latents[:, self.named :, 0])

    def objective(self, weights: Params, batch: Constrained, context: Context) -> Metrics:
        def dream(m: Array, h: Array, key: Array) -> Array:
            keys = jax.random.split(key, 3)
            m, h = jax.random.bernoulli(keys[0], m), jax.random.bernoulli(keys[1], h)
            mean = visible_mean(held, m, h)
            return mean + jax.random.normal(keys[2], mean.shape)

        x, held = batch.image, jax.lax.stop_gradient(weights)
        hidden = mean_field(held, x)
        dreamt = jax.vmap(dream)(*hidden, context.keys)
        contrast = energy(weights, x, *hidden) - energy(weights, dreamt, *mean_field(held, dreamt))
        pairs = pair_loss(self.pools(mean_field(weights, batch.members)[0]), batch)
        return {
            "loss": contrast + self.config.steer * pairs,
            "reconstruction": half_squared(x, visible_mean(held, *hidden)),
            "constraint_error": pairs,
        }


build = Disbm

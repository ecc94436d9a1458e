"""The inverse graphics network (2.4.3.2): as one factor changes, the other latents are clamped."""

from dataclasses import dataclass
from typing import ClassVar

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from dvae.models.survey.gradient import normal_noise
from dvae.models.survey.perceptron import perceptron
from dvae.models.survey.supervised.base import (
    DecoderConfig,
    SupervisedVae,
    half_squared,
    posterior,
    standard_kl,
    together,
)
from dvae.runs.options import option
from dvae.supervision.examples import Constrained
from dvae.training.step import Context, Metrics, Params

Pairs = Float[Array, "pair member latent"]


@dataclass(frozen=True)
class Config(DecoderConfig):
    forms: ClassVar = ("change",)
    beta: float = option("beta", 1.0)


def clamp(z: Pairs, factor: Int[Array, " pair"]) -> Pairs:
    """Every latent but the factor's takes the pair's mean."""
    varies = jnp.arange(z.shape[-1])[None, None] == factor[:, None, None]
    return jnp.where(varies, z, z.mean(1, keepdims=True))


class DcIgn(SupervisedVae):
    def objective(self, weights: Params, batch: Constrained, context: Context) -> Metrics:
        x = together(batch.image, batch.members)
        q = posterior(weights["encoder"], x)
        z = q.sample(normal_noise(context, q.mean))
        z = z.at[:, 1:].set(clamp(z[:, 1:], batch.factor))
        error = half_squared(x, perceptron(weights["decoder"], z)).mean(1)
        drift = half_squared(q.mean[:, 1:], clamp(q.mean[:, 1:], batch.factor)).sum(1)
        kl = standard_kl(q).mean(1)
        loss = error + self.config.beta * kl + self.config.steer * drift
        return {"loss": loss, "reconstruction": error, "kl": kl, "constraint_error": drift}


build = DcIgn

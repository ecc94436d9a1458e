"""A VAE that also explains triplets, through a learnt mask a factor (21, 22; Karaletsos et al.)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import jax
import numpy as np
from jaxtyping import Array

from dvae.elbo.constraints import Losses, attributed, triplet_loss
from dvae.elbo.distributions import Normal, normal_kl
from dvae.models.code import Images
from dvae.models.survey.gradient import normal_noise
from dvae.models.survey.perceptron import perceptron
from dvae.models.survey.subspace import Points, project
from dvae.models.survey.supervised.base import (
    DecoderConfig,
    SupervisedVae,
    half_squared,
    posterior,
    standard_kl,
)
from dvae.runs.options import option
from dvae.supervision.examples import Constrained
from dvae.training.step import Context, Metrics, Params

# Mask i starts on latent i, so that the latent can bear the factor's name.
_OWN, _OTHER = 2.0, -5.0


@dataclass(frozen=True)
class Config(DecoderConfig):
    forms: ClassVar = ("inequality", "unnamed_inequality")
    beta: float = option("beta", 1.0)


def divergence(first: Normal, second: Normal) -> Array:
    """For each latent, the Jensen-Shannon divergence as it is between near Gaussians."""
    return (normal_kl(first, second) + normal_kl(second, first)) / 8


class TripletVae(SupervisedVae):
    def init(self, random: np.random.Generator, sample: Points) -> Params:
        own = np.eye(self.constraints.views, self.latent_shape[0], dtype=bool)
        return super().init(random, sample) | {"masks": np.where(own, _OWN, _OTHER).astype("f")}

    def triplet_losses(self, weights: Params, x: Any) -> Losses:
        q, masks = posterior(weights["encoder"], x), jax.nn.sigmoid(weights["masks"])
        anchor, *others = (Normal(q.mean[:, i], q.log_scale[:, i]) for i in range(3))
        return triplet_loss(*(divergence(anchor, other) @ masks.T for other in others))

    def triplet_costs(self, params: Params, images: Images, triplets: np.ndarray) -> np.ndarray:
        x = project(params["subspace"], images)[triplets]
        return np.asarray(attributed(self.triplet_losses(params["weights"], x), None))

    def objective(self, weights: Params, batch: Constrained, context: Context) -> Metrics:
        q = posterior(weights["encoder"], batch.image)
        decoded = perceptron(weights["decoder"], q.sample(normal_noise(context, q.mean)))
        error, kl = half_squared(batch.image, decoded), standard_kl(q)
        triplets = attributed(self.triplet_losses(weights, batch.members), batch.factor)
        loss = error + self.config.beta * kl + self.config.steer * triplets
        return {"loss": loss, "reconstruction": error, "kl": kl, "constraint_error": triplets}


build = TripletVae

"""`gmm_full` with learnt stick-breaking weights: each latent keeps as many classes as it needs.

The components keep fixed means, handed out from coarse to fine. A class past the second costs
extra, so its weight dwindles unless the pictures gain more. Those that end rare are dropped.

It learns point estimates of its weights and charges for each break. A Beta prior would be
outweighed by thousands of images, and a class that is only noise costs no KL.
"""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dvae.elbo import (
    LogLikelihood,
    Mixture,
    Noise,
    Normal,
    Terms,
    stick_log_weights,
)
from dvae.elbo.sticks import extra_breaks
from dvae.models import gmm_full
from dvae.models.code import Code
from dvae.models.space import (
    Heads,
)
from dvae.runs.options import option
from dvae.training.step import Context, Params

_GAIN = 8.0  # Adam moves a weight by about 0.001 a step, and a logit has far to go.
_LEAST_WEIGHT = 0.05


@dataclass(frozen=True)
class Config(gmm_full.Config):
    """`categories` is the most that a latent may have."""

    categories: int = option("categories", 5, high=16)
    stick_cost: float = option("stick_cost")


class Space(gmm_full.Space):
    def init(self) -> Params:
        return {"sticks": jnp.zeros((self.config.latents, self.config.categories - 1))}

    def prior(self, params: Params) -> Mixture:
        count, (means, log_scale) = self.config.categories, super().prior(params).components
        even = -jnp.log(jnp.arange(count - 1, 0, -1))
        log_weights = stick_log_weights(even[None] + _GAIN * params["sticks"])
        return Mixture(log_weights, Normal(means[:, _coarse_to_fine(count)], log_scale))

    def posterior(self, params: Params, heads: Heads) -> Mixture:
        """The encoder's logits are offsets from the prior's, so a dropped class costs nothing."""
        offsets, components = super().posterior(params, heads)
        logits = offsets + self.prior(params).log_weights[None]
        return Mixture(jax.nn.log_softmax(logits), components)

    def terms(
        self,
        params: Params,
        heads: Heads,
        noise: Noise,
        log_likelihood: LogLikelihood,
        context: Context,
    ) -> Terms:
        cost = self.config.stick_cost * extra_breaks(self.prior(params).log_weights).sum()
        return super().terms(params, heads, noise, log_likelihood, context).penalised(breaks=cost)

    def code(self, params: Params, heads: Heads) -> Code:
        (log_weights, components), code = self.posterior(params, heads), super().code(params, heads)
        places, used = (part[None] for part in self._in_use(params))
        probabilities = jax.nn.softmax(jnp.take_along_axis(log_weights, places, -1), where=used)
        classes, means = probabilities.argmax(-1), jnp.take_along_axis(components.mean, places, -1)
        values = jnp.take_along_axis(means, classes[..., None], -1)
        return code._replace(values=values, classes=classes, probabilities=probabilities)

    def levels(self, params: Params) -> Array:
        return jnp.take_along_axis(super().levels(params), self._in_use(params)[0][..., None], 1)

    def class_counts(self, params: Params) -> Array:
        return self._in_use(params)[1].sum(-1)

    def _in_use(self, params: Params) -> tuple[Array, Array]:
        """Each latent's components, those in use first and by rising mean, and which are in use."""
        log_weights, components = self.prior(params)
        used = jnp.exp(log_weights) >= _LEAST_WEIGHT
        places = jnp.argsort(jnp.where(used, components.mean, jnp.inf), axis=-1)
        return places, jnp.take_along_axis(used, places, -1)


def _coarse_to_fine(count: int) -> np.ndarray:
    """The places of a grid, each as far as can be from those before it."""
    order = [0]
    while len(order) < count:
        order.append(int(np.abs(np.arange(count)[:, None] - order).min(1).argmax()))
    return np.array(order)

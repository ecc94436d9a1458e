"""`gmm_full` with learnt stick-breaking weights: each latent keeps as many classes as it needs.

The components keep fixed means, handed out from coarse to fine. A class past the second costs
extra, so its weight dwindles unless the pictures gain more. Those that end rare are dropped.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dvae.elbo.distributions import Normal
from dvae.elbo.mixture import Mixture, full_elbo
from dvae.elbo.sticks import extra_breaks, stick_log_weights
from dvae.elbo.terms import LogLikelihood, Noise, Terms
from dvae.models import gmm_full
from dvae.models.interface import Code, Images
from dvae.models.vae import Vae
from dvae.runs.options import number
from dvae.training.schedules import temperature
from dvae.training.step import Params

_GAIN = 8.0  # Adam moves a weight by about 0.001 a step, and a logit has far to go.
_LEAST_WEIGHT = 0.05


@dataclass(frozen=True)
class Config(gmm_full.Config):
    """`categories` is the most that a latent may have. `stick_cost` is in nats a break."""

    categories: int = number(5, 2, 16, whole=True)
    stick_cost: float = number(0.1, 0, 1000)


class _Space(gmm_full.Space):
    """The last head is not the encoder's: it is the sticks' logits, the same for all images."""

    config: Config

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        log_weights, (means, log_scale) = self.prior
        self.order = _coarse_to_fine(config.categories)
        self.prior = Mixture(log_weights, Normal(means[:, self.order], log_scale))

    def log_weights(self, sticks: Array) -> Array:
        even = -jnp.log(jnp.arange(self.config.categories - 1, 0, -1))
        return stick_log_weights(even + _GAIN * sticks)

    def posterior(self, heads: Sequence[Array]) -> Mixture:
        """The encoder's logits are offsets from the prior's, so a dropped class costs nothing."""
        log_weights, components = super().posterior(heads)
        return Mixture(jax.nn.log_softmax(log_weights + self.log_weights(heads[3])), components)

    def terms(
        self, heads: Sequence[Array], noise: Noise, log_likelihood: LogLikelihood, progress: Array
    ) -> Terms:
        prior = self.prior._replace(log_weights=self.log_weights(heads[3]))
        sampled = self.config.kl == "sampled"
        terms = full_elbo(
            self.posterior(heads), prior, noise, log_likelihood, temperature(progress), sampled
        )
        cost = self.config.stick_cost * extra_breaks(prior.log_weights).sum()
        return terms._replace(kl_discrete=terms.kl_discrete + cost)

    def in_use(self, sticks: Array) -> tuple[Array, Array]:
        """Each latent's components, those in use first and by rising mean, and which are in use."""
        used = jnp.exp(self.log_weights(sticks)) >= _LEAST_WEIGHT
        places = jnp.argsort(jnp.where(used, self.prior.components.mean, jnp.inf), axis=-1)
        return places, jnp.take_along_axis(used, places, -1)


class _Stick(Vae):
    space: _Space

    def init(self, images: Images) -> Params:
        sticks = jnp.zeros((self.config.latents, self.config.categories - 1))
        return super().init(images) | {"sticks": sticks}

    def heads(self, params: Params, pixels: Array) -> Any:
        return [*super().heads(params, pixels), params["sticks"]]

    @functools.partial(jax.jit, static_argnums=0)
    def encode(self, params: Params, images: Any) -> Code:
        heads = self.heads(params, self.network.flatten(images) / 255)
        code = self.space.code(heads)
        places, used = self.space.in_use(params["sticks"])
        log_weights, components = self.space.posterior(heads)
        ordered = jnp.take_along_axis(log_weights, places[None], -1)
        probabilities = jax.nn.softmax(ordered, where=used)
        classes = probabilities.argmax(-1)
        means = jnp.take_along_axis(components.mean, places[None], -1)
        fields: Any = (jnp.take_along_axis(means, classes[..., None], -1), classes, probabilities)
        return Code(*fields, *code[3:])

    def class_counts(self, params: Params) -> np.ndarray:
        return np.sum(self.space.in_use(params["sticks"])[1], axis=-1)

    def learnt_levels(self, params: Params) -> Array:
        places, _ = self.space.in_use(params["sticks"])
        return jnp.take_along_axis(self.space.prior.components.mean, places, -1)[..., None]


def _coarse_to_fine(count: int) -> np.ndarray:
    """The places of a grid, each as far as can be from those before it."""
    order = [0]
    while len(order) < count:
        order.append(int(np.abs(np.arange(count)[:, None] - order).min(1).argmax()))
    return np.array(order)


def build(config: Config, shape: tuple[int, ...]) -> Vae:
    return _Stick(config, shape, _Space(config))

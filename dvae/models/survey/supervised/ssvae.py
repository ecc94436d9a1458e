"""The semi-supervised VAE (equation 17; Kingma et al. 2014, M2), with one class for each factor."""

from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dvae.elbo.distributions import Normal
from dvae.models.survey.gradient import Coordinates
from dvae.models.survey.perceptron import init_perceptron
from dvae.models.survey.subspace import Points
from dvae.models.survey.supervised.base import DecoderConfig, half_squared, posterior, standard_kl
from dvae.models.survey.supervised.labelled import Classes, LabelledModel
from dvae.runs.options import option
from dvae.supervision.examples import Labelled
from dvae.training.step import Context, Metrics, Params


@dataclass(frozen=True)
class Config(DecoderConfig):
    forms: ClassVar = ("direct",)
    beta: float = option("beta", 1.0)
    steer: float = option("steer")


class Ssvae(LabelledModel):
    def init(self, random: np.random.Generator, sample: Points) -> Params:
        inputs = sample.shape[1] + self.named * self.latent_shape[1]
        encoder = init_perceptron(random, inputs, 2 * self.config.latents)
        return super().init(random, sample) | {"encoder": encoder}

    def style(self, weights: Params, x: Array, classes: Classes) -> Normal:
        """q(z|x, y)."""
        flat = classes.reshape(*classes.shape[:-2], -1)
        x = jnp.broadcast_to(x, (*flat.shape[:-1], x.shape[-1]))
        return posterior(weights["encoder"], jnp.concatenate([x, flat], axis=-1))

    def free(self, weights: Params, x: Coordinates, classes: Classes) -> Array:
        return self.style(weights, x, classes).mean

    def cost(self, weights: Params, x: Array, classes: Classes, noise: Array) -> Array:
        """The negative bound of one image, were these its classes."""
        style = self.style(weights, x, classes)
        decoded = self.generate(weights, classes, style.sample(noise))
        return half_squared(x, decoded) + self.config.beta * standard_kl(style)

    def expected_cost(
        self, weights: Params, x: Array, q: Classes, noise: Array, key: Array
    ) -> Array:
        """The cost under q(y|x), summed over one random factor's classes and sampled in the rest.

        Its value and its gradient are unbiased, and exact if there is one factor.
        """
        factors, width = q.shape
        first, second = jax.random.split(key)
        factor, held = jax.random.randint(first, (), 0, factors), jax.lax.stop_gradient(q)
        sampled = jax.nn.one_hot(jax.random.categorical(second, jnp.log(held)), width)
        variants = jnp.tile(sampled, (width, 1, 1)).at[:, factor].set(jnp.eye(width))
        costs = self.cost(weights, x, variants, noise)
        return held[factor] @ costs + factors * (q - held)[factor] @ jax.lax.stop_gradient(costs)

    def objective(self, weights: Params, batch: Labelled, context: Context) -> Metrics:
        def bound(x: Array, q: Classes, key: Array) -> Array:
            first, second = jax.random.split(key)
            noise = jax.random.normal(first, (self.config.latents,))
            return self.expected_cost(weights, x, q, noise, second)

        log_q = self.log_classes(weights, batch.image)
        guessed = jnp.exp(self.log_classes(weights, batch.labelled))
        classes = jnp.where(batch.known[..., None], self.given(batch), guessed)
        cost = jax.vmap(bound)(batch.image, jnp.exp(log_q), context.keys)
        cost += jax.vmap(bound)(batch.labelled, classes, context.keys)
        # The KL to a uniform prior is this, but for a constant.
        entropy = -jnp.sum(jnp.exp(log_q) * log_q, (1, 2))
        entropy += jnp.sum(~batch.known * -jnp.sum(guessed * jnp.log(guessed + 1e-20), -1), 1)
        error = self.label_error(weights, batch)
        loss = (cost - self.config.beta * entropy) / 2 + self.config.steer * error
        return {"loss": loss, "bound": cost / 2, "label_error": error}


build = Ssvae

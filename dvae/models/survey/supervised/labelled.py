"""What the models of direct labels share: a named latent is a softmax over its factor's classes."""

import abc

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from dvae.models.code import Code, Images
from dvae.models.survey.gradient import Coordinates, GradientModel, Latents
from dvae.models.survey.perceptron import init_perceptron, perceptron
from dvae.models.survey.subspace import Points
from dvae.models.survey.supervised.base import SupervisedEncoder
from dvae.supervision.examples import Labelled, with_labelled
from dvae.training.batches import Examples
from dvae.training.step import Params

Classes = Float[Array, "... factor category"]

_NEVER = -1e9  # The logit of a class that only pads the array.


class LabelledModel(SupervisedEncoder, GradientModel):
    """A named latent's values are its class probabilities. A free one has a single number."""

    @property
    def latent_shape(self) -> tuple[int, int]:
        return self.named + self.config.latents, int(self.class_counts({}).max())

    @abc.abstractmethod
    def free(self, weights: Params, x: Coordinates, classes: Classes) -> Array: ...

    def class_counts(self, params: Params) -> np.ndarray:
        named = [len(factor.values) for factor in self.supervision.factors]
        return np.array(named + [self.config.categories] * self.config.latents)

    def examples(self, points: Points) -> Examples:
        factors = self.supervision.factors
        return with_labelled(points, factors, [factor.classes()[:, None] for factor in factors])

    def init(self, random: np.random.Generator, sample: Points) -> Params:
        size, classes = sample.shape[1], self.named * self.latent_shape[1]
        return {
            "classifier": init_perceptron(random, size, classes),
            "decoder": init_perceptron(random, classes + self.config.latents, size),
        }

    def log_classes(self, weights: Params, x: Coordinates) -> Classes:
        """ln q(y|x)."""
        logits = perceptron(weights["classifier"], x).reshape(len(x), self.named, -1)
        real = np.arange(logits.shape[-1]) < self.class_counts({})[: self.named, None]
        return jax.nn.log_softmax(jnp.where(real, logits, _NEVER))

    def given(self, batch: Labelled) -> Classes:
        """The labels as one-hot rows, which are all 0 where a label is missing."""
        one_hot = jax.nn.one_hot(batch.targets.astype(jnp.int32), self.latent_shape[1])
        return one_hot * batch.known[..., None]

    def label_error(self, weights: Params, batch: Labelled) -> Array:
        return -jnp.sum(self.given(batch) * self.log_classes(weights, batch.labelled), (1, 2))

    def generate(self, weights: Params, classes: Classes, free: Array) -> Array:
        flat = classes.reshape(*classes.shape[:-2], -1)
        return perceptron(weights["decoder"], jnp.concatenate([flat, free], axis=-1))

    def infer(self, weights: Params, x: Coordinates) -> Latents:
        classes = jnp.exp(self.log_classes(weights, x))
        free = self.free(weights, x, classes)[..., None] * np.eye(1, classes.shape[-1])[None]
        return jnp.concatenate([classes, free], axis=1)

    def reconstruct(self, weights: Params, latents: Latents) -> Coordinates:
        return self.generate(weights, latents[:, : self.named], latents[:, self.named :, 0])

    def encode(self, params: Params, images: Images) -> Code:
        values = super().encode(params, images).values
        probabilities = values[:, : self.named]
        return Code(values, probabilities.argmax(-1), probabilities)

    def levels(self) -> np.ndarray:
        return np.tile(np.eye(self.latent_shape[1], dtype=np.float32), (self.named, 1, 1))

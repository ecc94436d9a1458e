"""A linear autoencoder. A latent's class is its sign."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from dvae.models.interface import Code
from dvae.runs.options import number
from dvae.training.batches import Examples
from dvae.training.loop import optimise
from dvae.training.step import TrainingConfig


@dataclass(frozen=True)
class Config(TrainingConfig):
    latents: int = number(8, 1, 1024, whole=True)
    categories: int = number(2, 2, 2, whole=True)


class LinearAutoencoder:
    def __init__(self, config, shape):
        self.config = config

    def resolve(self, images):
        return {}  # Options that depend on the images would be chosen here.

    def fit(self, images, session):
        def init():
            key, size = jax.random.key(self.config.seed), (images[0].size, self.config.latents)
            mean = images[:1000].mean(0, np.float32).ravel() / 255
            return {"mean": mean, "axes": 0.01 * jax.random.normal(key, size)}

        examples = Examples(len(images), images.__getitem__)
        optimise(self.objective, init, examples, self.config, session)

    def objective(self, params, images, context):
        x = centred(params, images)
        return {"loss": jnp.square(x - x @ params["axes"] @ params["axes"].T).sum(1)}

    def encode(self, params, images):
        z = centred(params, images) @ params["axes"]
        probabilities = jax.nn.sigmoid(4 * jnp.stack([-z, z], axis=-1))
        return Code(z[..., None], probabilities.argmax(-1), probabilities)


def centred(params, images):
    return images.reshape(len(images), -1) / 255 - params["mean"]


build = LinearAutoencoder

"""What the models that learn by gradient share: reconstruction plus a penalty, in a subspace."""

import abc
import functools
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from dvae.models.code import Code, Images
from dvae.models.survey.subspace import Points, fit_subspace, project, to_pixels
from dvae.runs.options import option
from dvae.training.batches import Examples
from dvae.training.loop import optimise
from dvae.training.session import Session
from dvae.training.step import Context, Metrics, Params, TrainingConfig

Coordinates = Float[Array, "image coordinate"]
Latents = Float[Array, "image latent width"]

_COMPONENTS = 64
_SAMPLE_IMAGES = 2048


@dataclass(frozen=True)
class GradientConfig(TrainingConfig):
    batch_size: int = option("batch_size", 128)
    learning_rate: float = option("learning_rate", 5e-3)
    latents: int = option("latents", 16)
    categories: int = option("categories")


class GradientEncoder(abc.ABC):
    """A subclass says how to infer latents, and what to minimise.

    Attributes:
        whiten: Whether every principal component counts alike.
        embeds: Whether a wide latent is a point in a space, not a length and a direction.
        latent_shape: The shape of one image's latents.
        components: The most principal components to work in.
    """

    whiten = embeds = False

    def __init__(self, config: Any, shape: tuple[int, ...]) -> None:
        self.config, self.shape = config, shape

    @property
    def latent_shape(self) -> tuple[int, int]:
        return self.config.latents, 1

    @property
    def components(self) -> int:
        return max(_COMPONENTS, 2 * self.latent_shape[0])

    @abc.abstractmethod
    def init(self, random: np.random.Generator, sample: Points) -> Params: ...

    @abc.abstractmethod
    def infer(self, weights: Params, x: Coordinates) -> Latents: ...

    @abc.abstractmethod
    def objective(self, weights: Params, x: Any, context: Context) -> Metrics: ...

    def examples(self, points: Points) -> Examples:
        return Examples(len(points), points.__getitem__)

    def resolve(self, images: Images) -> dict[str, Any]:
        return {}

    def fit(self, images: Images, session: Session) -> None:
        config, stored = self.config, session.restore()
        subspace = (
            stored.params["subspace"]
            if stored
            else fit_subspace(images, self.components, config.seed, whiten=self.whiten)
        )
        points, random = project(subspace, images), np.random.default_rng(config.seed)
        sample = points[random.permutation(len(points))[:_SAMPLE_IMAGES]]
        optimise(
            self.objective,
            lambda: self.init(random, sample),
            self.examples(points),
            config,
            session,
            {"subspace": subspace},
        )

    def encode(self, params: Params, images: Images) -> Code:
        latents = np.asarray(self._infer(params["weights"], project(params["subspace"], images)))
        return Code(latents, features=latents if self.embeds else latents[..., :1])

    @functools.partial(jax.jit, static_argnums=0)
    def _infer(self, weights: Params, x: Any) -> Latents:
        return self.infer(weights, x)


class GradientModel(GradientEncoder):
    """A subclass also says how to reconstruct images from the latents."""

    @abc.abstractmethod
    def reconstruct(self, weights: Params, latents: Latents) -> Coordinates: ...

    def decode(self, params: Params, values: Any) -> Any:
        points = self._reconstruct(params["weights"], values)
        return to_pixels(params["subspace"], np.asarray(points)).reshape(-1, *self.shape)

    @functools.partial(jax.jit, static_argnums=0)
    def _reconstruct(self, weights: Params, latents: Any) -> Coordinates:
        return self.reconstruct(weights, latents)


def unexplained(x: Coordinates, decoded: Coordinates) -> Float[Array, " image"]:
    """The squared error, as a share of the images' variance."""
    return jnp.square(x - decoded).mean(-1)


def penalised(error: Array, weight: float, penalty: Array) -> Metrics:
    return {"loss": error + weight * penalty, "reconstruction": error, "penalty": penalty}


def normal_noise(context: Context, like: Array) -> Array:
    return jax.vmap(lambda key: jax.random.normal(key, like.shape[1:]))(context.keys)

"""What the models that learn by gradient share: reconstruction plus a penalty, in a subspace."""

import abc
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from dvae.models.interface import Code, Images
from dvae.models.survey.cuts import cut_code, cut_levels, fit_cuts, uncut
from dvae.models.survey.subspace import Points, fit_subspace, project, to_pixels
from dvae.runs.options import number
from dvae.training.batches import Examples
from dvae.training.checkpoints import Checkpoint
from dvae.training.loop import optimise
from dvae.training.session import Session
from dvae.training.step import Context, Metrics, Params, TrainingConfig

Coordinates = Float[Array, "image coordinate"]
Latents = Float[Array, "image latent width"]

_COMPONENTS = 64
_CUT_IMAGES = 2048
# A latent that moves the picture by less than this share of the images' variance is idle.
_IDLE_SHARE = 0.002


@dataclass(frozen=True)
class GradientConfig(TrainingConfig):
    batch_size: int = number(128, 1, 65_536, whole=True)
    learning_rate: float = number(5e-3, 1e-12, 1000)
    latents: int = number(16, 1, 1024, whole=True)
    categories: int = number(2, 2, 64, whole=True)


class GradientEncoder(abc.ABC):
    """A subclass says how to infer latents, and what to minimise.

    Attributes:
        whiten: Whether every principal component counts alike.
        turned: Whether a wide latent is cut along its leading axis, not its first number.
        latent_shape: The shape of one image's latents, as `cuts` reads them.
        components: The most principal components to work in.
    """

    whiten = turned = False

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
        sample = points[random.permutation(len(points))[:_CUT_IMAGES]]

        def complete(weights: Params) -> Params:
            return {"subspace": subspace, "weights": weights, "cuts": self._cuts(weights, sample)}

        optimise(
            self.objective,
            lambda: self.init(random, sample),
            self.examples(points),
            config,
            WeightsOnly(session, stored, complete),
        )

    def encode(self, params: Params, images: Images) -> Code:
        latents = self._infer(params["weights"], project(params["subspace"], images))
        return cut_code(params["cuts"], np.asarray(latents))

    @functools.partial(jax.jit, static_argnums=0)
    def _infer(self, weights: Params, x: Any) -> Latents:
        return self.infer(weights, x)

    def _cuts(self, weights: Params, sample: Points) -> Params:
        latents = np.asarray(self._infer(weights, sample))
        doubt = self._doubt(weights, latents)
        return fit_cuts(latents, self.config.categories, doubt, turned=self.turned)

    def _doubt(self, weights: Params, latents: np.ndarray) -> Any:
        return 0.0


class GradientModel(GradientEncoder):
    """A subclass also says how to draw from the latents."""

    @abc.abstractmethod
    def draw(self, weights: Params, latents: Latents) -> Coordinates: ...

    def decode(self, params: Params, values: Any) -> Any:
        points = self._draw(params["weights"], self._uncut(params, values))
        return to_pixels(params["subspace"], np.asarray(points)).reshape(-1, *self.shape)

    def levels(self) -> np.ndarray:
        return cut_levels(self.latent_shape[0], self.config.categories, self.latent_shape[1])

    def _uncut(self, params: Params, values: Any) -> np.ndarray:
        return uncut(params["cuts"], values)

    @functools.partial(jax.jit, static_argnums=0)
    def _draw(self, weights: Params, latents: Any) -> Coordinates:
        return self.draw(weights, latents)

    def _doubt(self, weights: Params, latents: np.ndarray) -> Any:
        """A latent's effect is how far the picture moves when it is taken from another image."""
        drawn, effects = np.asarray(self._draw(weights, latents)), []
        moved = slice(None) if self.turned else 0
        for latent in range(latents.shape[1]):
            swapped = latents.copy()
            swapped[:, latent, moved] = np.roll(latents[:, latent, moved], 1, axis=0)
            effects.append(np.square(np.asarray(self._draw(weights, swapped)) - drawn).mean() / 2)
        return _IDLE_SHARE / np.maximum(effects, 1e-9)


class WeightsOnly(Session):
    """Shows the loop only the weights that it learns, and completes each checkpoint on its way."""

    def __init__(
        self, session: Session, stored: Checkpoint | None, complete: Callable[[Params], Params]
    ) -> None:
        super().__init__(session.folder, session.horizon, session.save_every)
        self._session, self._stored, self._complete = session, stored, complete

    def restore(self) -> Checkpoint | None:
        return self._stored and self._stored._replace(params=self._stored.params["weights"])

    def save(self, checkpoint: Checkpoint) -> None:
        self._session.save(checkpoint._replace(params=self._complete(checkpoint.params)))

    def log(self, step: int, metrics: Mapping[str, float]) -> None:
        self._session.log(step, metrics)


def unexplained(x: Coordinates, drawn: Coordinates) -> Float[Array, " image"]:
    """The squared error, as a share of the images' variance."""
    return jnp.square(x - drawn).mean(-1)


def penalised(error: Array, weight: float, penalty: Array) -> Metrics:
    return {"loss": error + weight * penalty, "reconstruction": error, "penalty": penalty}


def normal_noise(context: Context, like: Array) -> Array:
    return jax.vmap(lambda key: jax.random.normal(key, like.shape[1:]))(context.keys)

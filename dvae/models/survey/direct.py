"""What the models without a gradient loop share."""

import abc
import contextlib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float
from sklearn.exceptions import ConvergenceWarning

from dvae.models.code import Code, Images
from dvae.models.spectrum import sample_images
from dvae.models.survey.subspace import pixel_rows, too_alike
from dvae.runs.options import Options, option
from dvae.training.checkpoints import Checkpoint
from dvae.training.session import Session
from dvae.training.step import Params


@dataclass(frozen=True)
class DirectConfig(Options):
    latents: int = option("latents", 10)
    categories: int = option("categories")


class Direct(abc.ABC):
    """Learns in one go, from a sample of the images that holds `sample_values` numbers."""

    sample_values = 4000 * 64 * 64 * 3

    def __init__(self, config: Any, shape: tuple[int, ...]) -> None:
        self.config, self.shape = config, shape

    def resolve(self, images: Images) -> dict[str, Any]:
        return {}

    def fit(self, images: Images, session: Session) -> None:
        if session.has_checkpoint():
            return
        sample = sample_images(images, self.sample_values, self.config.seed)
        if (sample == sample[0]).all():
            raise too_alike()
        with bounded_effort():
            params = self.learn(sample)
        session.save(Checkpoint(0, params))

    @abc.abstractmethod
    def learn(self, images: Images) -> Params: ...


class Linear(Direct):
    """An image is a mean plus a weighted sum of patterns, and each weight is a latent."""

    @abc.abstractmethod
    def factorise(self, images: Images) -> Params:
        """The `mean`, up to `latents` `patterns`, and the `filters` that give their weights."""

    def weights(self, params: Params, images: Images) -> Float[np.ndarray, "image latent"]:
        return (pixel_rows(images) - np.asarray(params["mean"])) @ np.asarray(params["filters"]).T

    def learn(self, images: Images) -> Params:
        params: Params = {name: np.float32(array) for name, array in self.factorise(images).items()}
        for name in params.keys() & {"patterns", "filters"}:
            params[name] = padded(params[name], self.config.latents)
        return params

    def encode(self, params: Params, images: Images) -> Code:
        return Code(self.weights(params, images).astype(np.float32)[..., None])

    def decode(self, params: Params, values: Any) -> Any:
        pixels = values[..., 0] @ np.asarray(params["patterns"]) + np.asarray(params["mean"])
        return pixels.reshape(-1, *self.shape)


def padded(rows: Any, latents: int) -> np.ndarray:
    """Latents beyond the images' rank are zero."""
    return np.pad(rows, [(0, latents - len(rows)), (0, 0)])


@contextlib.contextmanager
def bounded_effort() -> Iterator[None]:
    """Iterations are limited on purpose, and no flag could act on scikit-learn's advice."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield

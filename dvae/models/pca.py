"""Principal components of the pixels, binned like a dβ-VAE's latents. No gradient loop."""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dvae.elbo.distributions import Normal
from dvae.elbo.likelihoods import MIN_SCALE
from dvae.models.binning import bin_centres, binned_code
from dvae.models.code import Code, Images
from dvae.models.spectrum import principal_components, sample_images
from dvae.runs.options import Options, option
from dvae.training.checkpoints import Checkpoint
from dvae.training.session import Session
from dvae.training.step import Params

_SAMPLE_VALUES = 8000 * 64 * 64 * 3


@dataclass(frozen=True)
class Config(Options):
    latents: int = option("latents", 10)
    categories: int = option("categories")


@dataclass(frozen=True)
class Pca:
    """Probabilistic PCA (Tipping and Bishop 1999), whose posterior says which latents matter."""

    config: Config
    shape: tuple[int, ...]

    def resolve(self, images: Images) -> dict[str, Any]:
        return {}

    def fit(self, images: Images, session: Session) -> None:
        if session.has_checkpoint():
            return
        count, seed = self.config.latents, self.config.seed
        spectrum = principal_components(sample_images(images, _SAMPLE_VALUES, seed), count, seed)
        left = (spectrum.total - spectrum.variances.sum()) / max(len(spectrum.mean) - count, 1)
        noise = np.float32(max(left, MIN_SCALE**2))
        params = {
            "mean": spectrum.mean,
            "components": spectrum.components,
            "variances": np.maximum(spectrum.variances, noise),
            "noise": noise,
        }
        session.save(Checkpoint(0, params))

    def encode(self, params: Params, images: Images) -> Code:
        centred = images.reshape(len(images), -1) / np.float32(255) - params["mean"][None]
        mean = centred @ params["components"].T * (_loadings(params) / params["variances"])[None]
        log_scale = 0.5 * jnp.log(params["noise"] / params["variances"])
        posterior = Normal(mean, jnp.broadcast_to(log_scale, mean.shape))
        return binned_code(posterior, self.config.categories)

    def decode(self, params: Params, values: Any) -> Array:
        pixels = (values[..., 0] * _loadings(params)[None]) @ params["components"]
        return (pixels + params["mean"][None]).reshape(-1, *self.shape)

    def levels(self) -> Array:
        return bin_centres(self.config.latents, self.config.categories)


def _loadings(params: Params) -> Array:
    return jnp.sqrt(params["variances"] - params["noise"])


build = Pca

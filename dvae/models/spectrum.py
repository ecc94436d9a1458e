"""The principal components of images, and the β that they suggest."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from sklearn.utils.extmath import randomized_svd

from dvae.elbo.likelihoods import MIN_SCALE
from dvae.models.code import Images

_COLOUR_STRETCH = 10.0


class Spectrum(NamedTuple):
    """The leading components. `total` is the variance of all of them together."""

    mean: Float[np.ndarray, " pixel"]
    components: Float[np.ndarray, "component pixel"]
    variances: Float[np.ndarray, " component"]
    total: float


def sample_images(images: Images, values: int, seed: int = 0) -> Images:
    """As many random images as fit in `values` numbers."""
    count = min(len(images), values // images[0].size)
    return images[np.sort(np.random.default_rng(seed).choice(len(images), count, replace=False))]


def principal_components(images: Images, count: int, seed: int = 0) -> Spectrum:
    """Components beyond the images' rank are zero."""
    pixels = images.reshape(len(images), -1).astype(np.float32)
    pixels /= 255
    mean = pixels.mean(0, dtype=np.float64).astype(np.float32)
    pixels -= mean
    _, singular, components = randomized_svd(pixels, min(count, *pixels.shape), random_state=seed)
    missing = count - len(singular)
    return Spectrum(
        mean,
        np.pad(components, [(0, missing), (0, 0)]),
        np.pad(singular**2 / len(pixels), (0, missing)),
        float(np.einsum("ij,ij->i", pixels, pixels).mean(dtype=np.float64)),
    )


def colourful_components(images: Images, count: int) -> Float[np.ndarray, "component pixel"]:
    """The leading components once colours are stretched, each as large as its deviation.

    Colour is so small a share of the pixels' variance that plain components have almost none.
    """

    def stretched(pixels: np.ndarray, weight: float) -> np.ndarray:
        grey = pixels.mean(-1, keepdims=True, dtype=np.float32)
        return grey + np.float32(weight) * (pixels - grey)

    spectrum = principal_components(stretched(images, _COLOUR_STRETCH), count)
    components = spectrum.components * np.sqrt(spectrum.variances)[:, None]
    components = stretched(components.reshape(count, *images.shape[1:]), 1 / _COLOUR_STRETCH)
    return components.reshape(count, -1)


def beta_that_keeps(spectrum: Spectrum, count: int, bernoulli: bool) -> float:
    """The β at which a linear Gaussian VAE would use exactly `count` latents.

    It keeps a component of variance λ while λ > β·σ², where σ² is the decoder's variance. A
    fitted σ² is the error left for each pixel: all of every dropped component, and β·σ² of
    every kept one. A Bernoulli pixel acts like a Gaussian of variance p(1 - p).
    """
    kept = spectrum.variances[:count]
    if bernoulli:
        noise = float(np.mean(spectrum.mean * (1 - spectrum.mean)))
    else:
        noise = (spectrum.total - kept.sum() + count * kept[-1]) / len(spectrum.mean)
    return float(kept[-1] / max(noise, MIN_SCALE**2))

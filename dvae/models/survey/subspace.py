"""The images' leading principal components, in which most of these models work.

A hundred coordinates keep nearly all distances between images, at a hundredth of the cost.
"""

import numpy as np
from jaxtyping import Float

from dvae.elbo.likelihoods import MIN_SCALE
from dvae.errors import DvaeError
from dvae.models.code import Images
from dvae.models.spectrum import principal_components, sample_images
from dvae.training.step import Params

Points = Float[np.ndarray, "image coordinate"]

_SAMPLE_VALUES = 4000 * 64 * 64 * 3
_BLOCK = 512


def pixel_rows(images: Images) -> Float[np.ndarray, "image pixel"]:
    return images.reshape(len(images), -1) / np.float32(255)


def fit_subspace(images: Images, count: int, seed: int, *, whiten: bool) -> Params:
    """Up to `count` components, without those that hold less than a pixel's noise.

    The coordinates have variance 1: each of them if whitened, and otherwise on average.
    """
    spectrum = principal_components(sample_images(images, _SAMPLE_VALUES, seed), count, seed)
    kept = spectrum.variances > MIN_SCALE**2
    if not kept.any():
        raise too_alike()
    variances = spectrum.variances[kept]
    scales = np.sqrt(variances if whiten else np.full_like(variances, variances.mean()))
    return {"mean": spectrum.mean, "axes": spectrum.components[kept], "scales": scales}


def too_alike() -> DvaeError:
    return DvaeError("The images are all alike, so they have no factors. Check what --data holds.")


def project(subspace: Params, images: Images) -> Points:
    mean, axes, scales = (np.asarray(subspace[name]) for name in ("mean", "axes", "scales"))
    blocks = (images[start : start + _BLOCK] for start in range(0, len(images), _BLOCK))
    return np.concatenate([(pixel_rows(block) - mean) @ axes.T / scales for block in blocks])


def to_pixels(subspace: Params, points: Points) -> Float[np.ndarray, "image pixel"]:
    mean, axes, scales = (np.asarray(subspace[name]) for name in ("mean", "axes", "scales"))
    return (points * scales) @ axes + mean

"""Classes for latents with no prior to cut by: each is cut by k-means on the training images.

A latent is [strength, detail...]: the number that is cut, and whatever else drawing needs, such
as a pool's direction. In a `Code`, the strength is rescaled to put the centre of class k at k, and
the detail is an offset from a typical one. So the levels do not depend on the weights.
"""

import numpy as np
from jaxtyping import ArrayLike, Float
from scipy.special import softmax

from dvae.models.interface import Code
from dvae.training.step import Params

Latents = Float[np.ndarray, "image latent width"]

_ROUNDS = 100
_CONSTANT = 1e-5  # A latent with a smaller spread differs only by rounding.


def fit_cuts(
    latents: Latents, categories: int, doubt: ArrayLike = 0.0, *, turned: bool = False
) -> Params:
    """Each latent's class centres, the variance around them, and its typical detail.

    Args:
        latents: Of the training images.
        categories: Classes a latent.
        doubt: Further variance for each latent, as a multiple of its own. It blurs the class
            probabilities, so that a latent with much of it does not become a concept.
        turned: Turns each latent to its principal axes first, and takes its mean as typical.
    """
    if turned:
        axes = np.array([_principal_axes(block) for block in latents.swapaxes(0, 1)], np.float32)
        latents = np.einsum("ilw,lwv->ilv", latents, axes)
        typical = latents.mean(0) * (np.arange(latents.shape[-1]) > 0)
        return fit_cuts(latents, categories, doubt) | {"axes": axes, "typical": typical}
    strengths = latents[..., 0].astype(np.float64)
    centres = np.array([_centres(column, categories) for column in strengths.T])
    within = np.square(strengths[..., None] - centres).min(-1).mean(0)
    variances = within + np.asarray(doubt) * strengths.var(0) + _CONSTANT**2
    strongest = latents[strengths.argmax(0), np.arange(len(centres))]
    return {
        "centres": centres.astype(np.float32),
        "variances": variances.astype(np.float32),
        "typical": np.where(np.arange(latents.shape[-1]) > 0, strongest, 0).astype(np.float32),
    }


def cut_code(cuts: Params, latents: Latents) -> Code:
    if "axes" in cuts:
        latents = np.einsum("ilw,lwv->ilv", latents, cuts["axes"])
    centres, variances = np.asarray(cuts["centres"]), np.asarray(cuts["variances"])
    distances = np.square(latents[..., :1] - centres)
    values = (latents - np.asarray(cuts["typical"])).astype(np.float32)
    values[..., 0] = _along(latents[..., 0], centres, _steps(centres))
    probabilities = softmax(-0.5 * distances / variances[:, None], axis=-1)
    return Code(values, distances.argmin(-1), probabilities.astype(np.float32))


def uncut(cuts: Params, values: ArrayLike) -> Latents:
    """The latents that `cut_code` turns into these values."""
    centres = np.asarray(cuts["centres"])
    latents = (np.asarray(values) + np.asarray(cuts["typical"])).astype(np.float32)
    latents[..., 0] = _along(latents[..., 0], _steps(centres), centres)
    return np.einsum("ilv,lwv->ilw", latents, cuts["axes"]) if "axes" in cuts else latents


def cut_levels(
    latents: int, categories: int, width: int = 1
) -> Float[np.ndarray, "latent category width"]:
    levels = np.zeros((latents, categories, width), np.float32)
    levels[..., 0] = np.arange(categories)
    return levels


def _principal_axes(points: np.ndarray) -> np.ndarray:
    """As columns, the widest first. Each one's largest entry is positive."""
    centred = points - points.mean(0, dtype=np.float64)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    return axes * np.sign(axes[np.abs(axes).argmax(0), np.arange(len(axes))])


def _centres(values: np.ndarray, categories: int) -> np.ndarray:
    """Lloyd's algorithm. The centres rise strictly; classes that no value needs come last."""
    spread = values.std()
    if spread < _CONSTANT:
        return values.mean() + np.arange(categories) * max(1.0, abs(values.mean()))
    distinct = np.unique(np.round(values / spread, 3)) * spread
    if len(distinct) <= categories:
        spare = distinct[-1] + spread * np.arange(1, categories - len(distinct) + 1)
        return np.concatenate([distinct, spare])
    centres = np.quantile(distinct, (np.arange(categories) + 0.5) / categories)
    for _ in range(_ROUNDS):
        classes = np.searchsorted((centres[1:] + centres[:-1]) / 2, values)
        counts = np.bincount(classes, minlength=categories)
        means = np.bincount(classes, values, categories) / np.maximum(counts, 1)
        before, centres = centres, np.where(counts > 0, means, centres)
        if np.array_equal(before, centres):
            break
    return centres


def _steps(centres: np.ndarray) -> np.ndarray:
    return np.broadcast_to(np.arange(centres.shape[1]), centres.shape)


def _along(x: np.ndarray, knots: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each latent, the broken line through (knot, target), continued past both ends."""
    piece, latent = (x[..., None] > knots[:, 1:-1]).sum(-1), np.arange(len(knots))
    slopes = np.diff(targets) / np.diff(knots)
    return targets[latent, piece] + (x - knots[latent, piece]) * slopes[latent, piece]

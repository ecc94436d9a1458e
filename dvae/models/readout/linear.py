"""A readout: concepts whose class scores are linear in an image's features.

Its latents come before the base model's. Their value is the class number. So that they can be
drawn, each class has a shift: how far the mean code of its images lies from the mean of all.
The base values are stored with the shifts of the image's classes taken off, and drawing adds
those of the classes asked for.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import softmax

from dvae.models.interface import Code
from dvae.training.step import Params

Features = Float[np.ndarray, "image feature"]

_NEVER = -1e30  # The score of a class that only pads the array.
_ROUNDS = 100
_TINY = 1e-6


class Scorer(NamedTuple):
    """One concept. Its class scores are `standardised features @ weights + bias`."""

    weights: Float[np.ndarray, "feature category"]
    bias: Float[np.ndarray, " category"]

    def classes(self, features: Features) -> np.ndarray:
        return (features @ self.weights + self.bias).argmax(-1)


class Standardiser(NamedTuple):
    mean: Float[np.ndarray, " feature"]
    scale: Float[np.ndarray, " feature"]

    @classmethod
    def fit(cls, code: Code) -> "Standardiser":
        """A feature that barely varies stays small, so that its noise is not blown up."""
        features = features_of(code)
        spread = features.std(0, dtype=np.float64)
        floor = max(0.1 * np.sqrt(np.mean(spread**2)), _TINY)
        return cls(features.mean(0, dtype=np.float64), np.maximum(spread, floor))

    def __call__(self, code: Code) -> Features:
        return (features_of(code) - self.mean) / self.scale


def features_of(code: Code) -> Features:
    features = code.values if code.features is None else code.features
    return features.reshape(len(features), -1)


def cut_at(direction: np.ndarray, threshold: float, features: Features) -> Scorer:
    """Two classes, in doubt within about an eighth of the spread from the threshold."""
    gain = np.array([-4, 4]) / max((features @ direction).std(), _TINY)
    return Scorer(np.outer(direction, gain), -threshold * gain)


def cut_by_k_means(direction: np.ndarray, categories: int, features: Features) -> Scorer:
    """Lloyd's algorithm along one direction, from the quantiles. Classes rise along it."""
    scores = features @ direction
    centres = np.quantile(scores, (np.arange(categories) + 0.5) / categories)
    for _ in range(_ROUNDS):
        classes = np.searchsorted((centres[1:] + centres[:-1]) / 2, scores)
        counts = np.bincount(classes, minlength=categories)
        means = np.bincount(classes, scores, categories) / np.maximum(counts, 1)
        centres = np.sort(np.where(counts > 0, means, centres))
    variance = max(np.mean((scores - centres[classes]) ** 2), 1e-3 * scores.var(), _TINY)
    return Scorer(np.outer(direction, centres) / variance, -0.5 * centres**2 / variance)


def make_readout(
    scorers: Sequence[Scorer],
    standardiser: Standardiser,
    code: Code,
    kept: Bool[np.ndarray, " latent"],
) -> Params:
    """The weights of a readout. Base latents that are not `kept` will be no concepts."""
    features, categories = standardiser(code), max(len(scorer.bias) for scorer in scorers)
    weights = np.zeros((features.shape[1], len(scorers), categories))
    bias = np.full((len(scorers), categories), _NEVER)
    shifts = np.zeros((len(scorers), categories, *code.values.shape[1:]))
    centred = code.values - code.values.mean(0)
    for i, scorer in enumerate(scorers):
        count, classes = len(scorer.bias), scorer.classes(features)
        weights[:, i, :count], bias[i, :count] = scorer
        for k in np.unique(classes):
            shifts[i, k] = centred[classes == k].mean(0)
    arrays = standardiser._asdict() | {"weights": weights, "bias": bias, "shifts": shifts}
    return {name: np.float32(array) for name, array in (arrays | {"kept": kept}).items()}


def read(readout: Params, base: Code) -> Code:
    """The readout's latents, followed by the base model's."""
    features = Standardiser(readout["mean"], readout["scale"])(base)
    scores = np.einsum("if,fck->ick", features, readout["weights"]) + readout["bias"]
    classes, kept = scores.argmax(-1), readout["kept"] > 0
    own = np.zeros((*classes.shape, base.values.shape[-1]), np.float32)
    own[..., 0] = classes
    silent = np.arange(base.probabilities.shape[-1]) == 0
    others = np.where(kept[:, None], base.probabilities, silent)
    return Code(
        values=np.concatenate([own, base.values - _shift(readout, classes)], axis=1),
        classes=np.concatenate([classes, base.classes * kept], axis=1),
        probabilities=_joined(softmax(scores, axis=-1), others, latent_axis=1),
        features=features_of(base),
    )


def base_values(readout: Params, values: np.ndarray) -> np.ndarray:
    """What the base model must draw for these values."""
    count = len(readout["bias"])
    return values[:, count:] + _shift(readout, values[:, :count, 0])


def levels(readout: Params, base: np.ndarray) -> np.ndarray:
    own = np.zeros((*readout["bias"].shape, base.shape[-1]), np.float32)
    own[..., 0] = np.arange(own.shape[1])
    return _joined(own, base, latent_axis=0)


def class_counts(readout: Params, base: np.ndarray) -> np.ndarray:
    own = np.sum(readout["bias"] > _NEVER / 2, axis=1)
    return np.concatenate([own, np.where(readout["kept"] > 0, base, 1)])


def _shift(readout: Params, classes: np.ndarray) -> np.ndarray:
    """The sum of the shifts. Between and beyond the classes it is linear."""
    shifts = readout["shifts"]
    below = np.clip(np.floor(classes), 0, shifts.shape[1] - 2)[..., None]
    past, places = classes[..., None] - below, np.arange(shifts.shape[1])
    shares = (places == below) * (1 - past) + (places == below + 1) * past
    return np.tensordot(shares, shifts, 2).astype(np.float32)


def _joined(first: np.ndarray, second: np.ndarray, latent_axis: int) -> np.ndarray:
    """Pads the axis of categories, which follows that of latents, with zeros."""
    axis, parts = latent_axis + 1, []
    for part in (first, second):
        padding = [(0, 0)] * part.ndim
        padding[axis] = (0, max(first.shape[axis], second.shape[axis]) - part.shape[axis])
        parts.append(np.pad(part, padding))
    return np.concatenate(parts, axis=latent_axis, dtype=np.float32)

"""Opens checkpoints of format 1, which held their concepts' cuts beside the weights.

The stored cuts become the latents' own classes, so the run's concepts mean what they did. Nothing
here is fitted. Training that goes on drops the cuts, and concepts are then found afresh.
"""

from typing import Any, NamedTuple

import jax
import numpy as np
from scipy.special import softmax

from dvae.models.code import Code, Images, features_of, own_classes
from dvae.models.interface import Generative, class_counts_of, levels_of
from dvae.training.step import Params


class Opened(NamedTuple):
    """A checkpoint of any format, as today's code expects it.

    Attributes:
        coder: What encodes and decodes with `params`: the model, or a wrapper around it.
        params: The model's own weights.
        names_first_latents: Whether the wrapper puts the supervised factors before the latents.
    """

    coder: Any
    params: Params
    names_first_latents: bool = False


def open_weights(model: Any, params: Params) -> Opened:
    """Wraps the model in whatever cuts were stored beside its weights."""
    if "readout" in params:
        base = open_weights(model, params["base"])
        return Opened(_Readout(base.coder, jax.device_get(params["readout"])), base.params, True)
    if "cuts" in params:
        return Opened(_Cuts(model, jax.device_get(params["cuts"])), params)
    return Opened(model, params)


class _Wrapper:
    def __init__(self, base: Any, stored: Params) -> None:
        self.base, self.stored, self.config = base, stored, base.config
        if isinstance(base, Generative):
            self.decode = self._decode

    def _decode(self, params: Params, values: Any) -> Any:
        raise NotImplementedError


class _Readout(_Wrapper):
    """Linear class scores, as further latents before the base model's. Their value is the class.

    The base values have each class's shift from the mean code taken off; decoding adds it back.
    """

    def encode(self, params: Params, images: Images) -> Code:
        base, readout = jax.device_get(self.base.encode(params, images)), self.stored
        features = features_of(base)
        if not own_classes(base):  # An encoder had one idle latent.
            idle = np.zeros((len(images), 1, 1), np.float32)
            base = Code(idle, idle[..., 0].astype(int), idle + 1)
        standard = (features - readout["mean"]) / readout["scale"]
        scores = np.einsum("if,fck->ick", standard, readout["weights"]) + readout["bias"]
        classes, kept = scores.argmax(-1), readout["kept"] > 0
        own = classes[..., None] * np.eye(base.values.shape[-1], dtype=np.float32)[0]
        silent = np.arange(base.probabilities.shape[-1]) == 0
        others = np.where(kept[:, None], base.probabilities, silent)
        return Code(
            values=np.concatenate([own, base.values - self._shift(classes)], 1, dtype=np.float32),
            classes=np.concatenate([classes, base.classes * kept], axis=1),
            probabilities=_joined(softmax(scores, axis=-1), others, 1),
            features=features,
        )

    def _decode(self, params: Params, values: Any) -> Any:
        own, rest = np.split(np.asarray(values), [len(self.stored["bias"])], axis=1)
        return self.base.decode(params, rest + self._shift(np.rint(own[..., 0])))

    def learnt_levels(self, params: Params) -> np.ndarray:
        base = levels_of(self.base, params)
        own = np.zeros((*self.stored["bias"].shape, base.shape[-1]))
        own[..., 0] = np.arange(own.shape[1])
        return _joined(own, base, 0)

    def class_counts(self, params: Params) -> np.ndarray:
        base = class_counts_of(self.base, params)
        base = np.where(
            self.stored["kept"] > 0, self.config.categories if base is None else base, 1
        )
        return np.concatenate([np.sum(self.stored["bias"] > -1e29, axis=1), base])

    def _shift(self, classes: np.ndarray) -> np.ndarray:
        shifts = self.stored["shifts"]
        return shifts[np.arange(len(shifts)), classes.astype(int)].sum(1)


class _Cuts(_Wrapper):
    """K-means centres of each latent's first number, which is rescaled to put centre k at k."""

    def encode(self, params: Params, images: Images) -> Code:
        base, centres = self.base.encode(params, images), self.stored["centres"]
        latents, named = self._rotated(base.values, "ilw,lwv->ilv"), own_classes(base)
        distances = np.square(latents[..., :1] - centres)
        values = np.array(latents - self.stored["typical"], np.float32)
        values[..., 0] = _along(latents[..., 0], centres, np.indices(centres.shape)[1])
        probabilities = softmax(-0.5 * distances / self.stored["variances"][:, None], axis=-1)
        if named:
            values[:, :named] = latents[:, :named]
            probabilities = _joined(latents[:, :named], probabilities[:, named:], 1)
        return Code(values, probabilities.argmax(-1), probabilities.astype(np.float32))

    def _decode(self, params: Params, values: Any) -> Any:
        centres, named = self.stored["centres"], self._named(params)
        latents = np.array(values + self.stored["typical"], np.float32)
        latents[..., 0] = _along(latents[..., 0], np.indices(centres.shape)[1], centres)
        latents[:, :named] = values[:, :named]
        return self.base.decode(params, self._rotated(latents, "ilv,lwv->ilw"))

    def learnt_levels(self, params: Params) -> np.ndarray:
        (count, width), named = self.stored["typical"].shape, self._named(params)
        levels = np.zeros((count, width if named else self.config.categories, width), np.float32)
        levels[..., 0] = np.arange(levels.shape[1])
        levels[:named] = np.eye(*levels.shape[1:])
        return levels

    def class_counts(self, params: Params) -> np.ndarray:
        own = class_counts_of(self.base, params)
        return np.full(len(self.stored["centres"]), self.config.categories) if own is None else own

    def _named(self, params: Params) -> int:
        return 0 if class_counts_of(self.base, params) is None else self.base.named

    def _rotated(self, latents: Any, way: str) -> Any:
        return np.einsum(way, latents, self.stored["axes"]) if "axes" in self.stored else latents


def _along(x: np.ndarray, knots: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each latent, the broken line through (knot, target), continued past both ends."""
    piece, latent = (x[..., None] > knots[:, 1:-1]).sum(-1), np.arange(len(knots))
    slopes = np.diff(targets) / np.diff(knots)
    return targets[latent, piece] + (x - knots[latent, piece]) * slopes[latent, piece]


def _joined(first: np.ndarray, second: np.ndarray, latent_axis: int) -> np.ndarray:
    """Pads the axis of categories, which follows that of latents, with zeros."""
    axis, parts = latent_axis + 1, []
    for part in (first, second):
        padding = [(0, 0)] * part.ndim
        padding[axis] = (0, max(first.shape[axis], second.shape[axis]) - part.shape[axis])
        parts.append(np.pad(part, padding))
    return np.concatenate(parts, axis=latent_axis, dtype=np.float32)

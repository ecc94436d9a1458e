"""The black box: a Bradley–Terry model, or a regression for ratings, with a ridge prior.

The prior's width is chosen by the evidence (MacKay, 1992), under a broad prior of its own.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dvae.learning.tuning import BROAD_WIDTH
from dvae.symbolic.deadline import Deadline
from dvae.targets.likelihoods import Comparisons, Likelihood, Scores

MOST_DIMENSIONS = 384
_SAMPLE = 1500
_LOG_VARIANCES = np.linspace(-7, 9, 65)
_LARGEST_FALL = 4  # In places of that grid, for one step of the fit.


class Width(NamedTuple):
    """A log-normal prior on the variance of the weights."""

    median: float
    spread: float

    def log_prior(self) -> np.ndarray:
        density = -np.square((_LOG_VARIANCES - math.log(self.median)) / self.spread) / 2
        return density - np.logaddexp.reduce(density)


BROAD = Width(*BROAD_WIDTH)


def principal_axes(matrix: np.ndarray) -> np.ndarray | None:
    """[feature, axis] for centred [item, feature], or None if there are few features already."""
    if matrix.shape[1] <= MOST_DIMENSIONS:
        return None
    sample = matrix[np.random.default_rng(0).permutation(len(matrix))[:_SAMPLE]]
    return _span(sample)[:, -MOST_DIMENSIONS:]


def _span(matrix: np.ndarray) -> np.ndarray:
    """Orthonormal axes [column, axis] of the rows, in ascending order of variance."""
    if len(matrix) >= matrix.shape[1]:
        return np.linalg.eigh(matrix.T @ matrix)[1]
    variances, vectors = np.linalg.eigh(matrix @ matrix.T)
    kept = variances > 1e-5 * variances.max(initial=1e-20)
    return matrix.T @ (vectors[:, kept] / np.sqrt(variances[kept]))


@dataclass(frozen=True)
class Dense:
    """A normal posterior over the weights of `features` [item, feature].

    Attributes:
        features: What the weights multiply.
        weights: The posterior mean.
        utilities: [item], with the prior's offset.
        evidence: In nats, over judgements that ignore the items.
        variance: The prior's, which remains in every direction but `axes`.
        axes: [feature, axis], orthonormal: the directions that the judgements speak of.
        variances: [axis], the posterior's along them.
    """

    features: np.ndarray
    weights: np.ndarray
    utilities: np.ndarray
    evidence: float
    variance: float
    axes: np.ndarray
    variances: np.ndarray

    def uncertainty(self, rows: np.ndarray) -> float:
        """The mean posterior variance of these items' utilities, about their mean."""
        if (key := rows.tobytes()) not in self._uncertainties:
            self._uncertainties[key] = self._uncertainty(rows)
        return self._uncertainties[key]

    @cached_property
    def _uncertainties(self) -> dict[bytes, float]:
        return {}

    def _uncertainty(self, rows: np.ndarray) -> float:
        features = self.features[rows] - self.features[rows].mean(axis=0)
        learnt = np.square(features @ self.axes).mean(axis=0) @ (self.variance - self.variances)
        return max(0.0, float(self.variance * np.square(features).sum(axis=1).mean() - learnt))

    def draws(self, rows: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        """Utilities [row, draw] from the posterior."""
        noise = random.standard_normal((len(self.weights), count), np.float32)
        shrinking = (np.sqrt(self.variances) - math.sqrt(self.variance))[:, None]
        noise = math.sqrt(self.variance) * noise + self.axes @ (shrinking * (self.axes.T @ noise))
        return self.utilities[rows, None] + self.features[rows] @ noise.astype(np.float32)


def fit_dense(
    features: np.ndarray,
    likelihood: Likelihood,
    *,
    offset: np.ndarray | None = None,
    width: Width = BROAD,
    deadline: Deadline | None = None,
) -> Dense:
    """Fits utilities `offset + features @ weights`, for float32 features [item, feature]."""
    offset = np.zeros(len(features), np.float32) if offset is None else offset
    design, shift = likelihood.design(features), likelihood.design(offset)
    span = _span(design) if len(design) < design.shape[1] else None
    design = design if span is None else design @ span
    if isinstance(likelihood, Scores):
        found = _regression(design, shift, likelihood, width)
    else:
        found = _logistic(design, shift, likelihood, width, deadline or Deadline())
    along, evidence, variance, axes, variances = found
    axes = axes if span is None else span @ axes
    weights = axes @ along.astype(np.float32)
    return Dense(
        features, weights, offset + features @ weights, evidence, variance, axes, variances
    )


_Found = tuple[np.ndarray, float, float, np.ndarray, np.ndarray]


def _curvature(design: np.ndarray, curvature: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scaled = design * np.sqrt(np.maximum(curvature, 0))[:, None]
    strengths, axes = np.linalg.eigh(scaled.T @ scaled)
    return np.maximum(strengths, 0).astype(np.float64), axes


def _regression(design: np.ndarray, shift: np.ndarray, scores: Scores, width: Width) -> _Found:
    strengths, axes = _curvature(design, scores.counts)
    target = scores.centred - shift
    moments, ratios = (scores.counts * target) @ design @ axes, np.exp(_LOG_VARIANCES)[:, None]
    explained = (np.square(moments) / (strengths + 1 / ratios)).sum(axis=1)
    left = np.maximum(scores.counts @ np.square(target) - explained, 1e-5 * scores.total)
    freedom = scores.freedom
    evidence = freedom * np.log(scores.total / left) - np.log1p(strengths * ratios).sum(axis=1)
    evidence = evidence / 2 + width.log_prior()
    best = int(evidence.argmax())
    precisions, noise = strengths + 1 / ratios[best], float(left[best]) / freedom
    total = float(np.logaddexp.reduce(evidence))
    return moments / precisions, total, noise * float(ratios[best, 0]), axes, noise / precisions


def _logistic(
    design: np.ndarray, shift: np.ndarray, pairs: Comparisons, width: Width, deadline: Deadline
) -> _Found:
    """Newton's method. Each step also takes the width that suits its quadratic approximation."""
    variances, log_prior = np.exp(_LOG_VARIANCES)[:, None], width.log_prior()
    weights, logits, best = np.zeros(design.shape[1], np.float32), shift, 0
    for step in range(16):
        slope, curvature = pairs.derivatives(logits)
        strengths, axes = _curvature(design, curvature)
        before = weights @ axes
        moments = strengths * before + slope @ design @ axes
        occam = np.log1p(strengths * variances).sum(axis=1) / 2 - log_prior
        evidence = (np.square(moments) / (strengths + 1 / variances)).sum(axis=1) / 2 - occam
        if step < 8:
            # Choices without noise leave little curvature, which makes a far narrower prior look
            # harmless. So the approximation is trusted only a little way down.
            lowest = max(0, best - _LARGEST_FALL)
            best = lowest + int(evidence[lowest:].argmax())
        variance = float(variances[best, 0])
        precisions = strengths + 1 / variance
        along, floor = moments / precisions, pairs.gain(logits) - before @ before / variance / 2
        for _ in range(10):
            weights = axes @ along.astype(np.float32)
            logits = shift + design @ weights
            fit = float(pairs.gain(logits) - along @ along / variance / 2)
            if fit >= floor - 1e-3:
                break
            along = (along + before) / 2
        if fit - floor < 0.05 + 1e-4 * abs(fit) or deadline.passed():
            break
    total = fit - occam[best] + min(3.0, np.logaddexp.reduce(evidence - evidence[best]))
    return along, float(total), variance, axes, 1 / precisions

"""How probable the judgements are, given each item's utility in logits.

Choices follow the Bradley–Terry model, and ratings a normal one. Both are rows that depend
linearly on the utilities, so every search takes either. All evidence is in nats, relative to
judgements that ignore the items.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln

from dvae.targets import tuning


class Fitted(NamedTuple):
    """Laplace's approximation for several linear models of one size.

    Attributes:
        weights: [model, term], the posterior's mode.
        precisions: [model, term, term], its curvature.
        fit: [model], the gain in log likelihood.
        occam: [model], what the weights cost. The log evidence is `fit - occam`.
    """

    weights: np.ndarray
    precisions: np.ndarray
    fit: np.ndarray
    occam: np.ndarray


def beta_binomial(yes: ArrayLike, no: ArrayLike, prior: tuple[float, float]) -> np.ndarray:
    """The log probability of a sequence with these counts, whose rate has a Beta prior."""
    a, b = prior
    return betaln(np.add(yes, a, dtype=float), np.add(no, b, dtype=float)) - betaln(a, b)


@dataclass(frozen=True)
class Comparisons:
    """Distinct pairs of items, as arrays [row], with how often each answer was given."""

    first: np.ndarray
    second: np.ndarray
    wins: np.ndarray
    losses: np.ndarray
    ties: np.ndarray

    def __len__(self) -> int:
        return len(self.first)

    @cached_property
    def counts(self) -> np.ndarray:
        return (self.wins + self.losses + self.ties).astype(np.float32)

    @cached_property
    def _lead(self) -> np.ndarray:
        """ "No preference" counts as half a win for each side."""
        return ((self.wins - self.losses) / 2).astype(np.float32)

    def design(self, values: np.ndarray) -> np.ndarray:
        """From [item, ...] to [row, ...]."""
        return values[self.first] - values[self.second]

    def derivatives(self, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log likelihood's slope and curvature [..., row]."""
        half = 0.5 * np.tanh(0.5 * logits)
        return self._lead - self.counts * half, self.counts * (0.25 - half * half)

    def gain(self, logits: np.ndarray) -> np.ndarray:
        """The log likelihood of logits [..., row], less that of coin flips."""
        size = np.abs(logits)
        log_cosh = 0.5 * size + np.log1p(np.exp(-size)) - math.log(2)
        return (logits @ self._lead - log_cosh @ self.counts).astype(np.float64)

    def tie_evidence(self, ties: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """How well rules foresee "no preference", from the counts on the pairs that they decide."""
        all_ties, strict = self.ties.sum(), (self.wins + self.losses).sum()
        decided = beta_binomial(ties, answers, tuning.TIES_IF_DECIDED)
        tied = beta_binomial(
            np.maximum(all_ties - ties, 0), np.maximum(strict - answers, 0), tuning.TIES_IF_TIED
        )
        return decided + tied - beta_binomial(all_ties, strict, tuning.TIES_IF_NO_RULE)

    def fit(self, designs: np.ndarray, start: np.ndarray) -> Fitted:
        """Newton's method for designs [model, term, row], from weights [model, term]."""
        size, weights = designs.shape[1], start.astype(np.float32)
        identity, spread = (
            np.eye(size, dtype=np.float32),
            tuning.WEIGHT_FREEDOM * tuning.WEIGHT_SCALE**2,
        )
        for _ in range(20):
            logits = (weights[:, None] @ designs)[:, 0]
            slope, curvature = self.derivatives(logits)
            ridge = (tuning.WEIGHT_FREEDOM + size) / (
                spread + np.square(weights).sum(axis=1, keepdims=True)
            )
            gradient = (designs @ slope[..., None])[..., 0] - ridge * weights
            precisions = (designs * curvature[:, None]) @ designs.transpose(0, 2, 1)
            # The second term keeps the matrix regular in single precision.
            precisions += identity * (ridge[..., None] + 1e-5 * precisions)
            step = np.linalg.solve(precisions, gradient[..., None])[..., 0]
            rest = (step * gradient).sum(axis=1) / 2
            if rest.max() < 0.05:
                break
            weights = weights + step / np.maximum(1, np.abs(step).max(axis=1, keepdims=True) / 3)
        total = tuning.WEIGHT_FREEDOM + size
        constant = (
            math.lgamma(total / 2)
            - math.lgamma(tuning.WEIGHT_FREEDOM / 2)
            - size / 2 * math.log(spread / 2)
        )
        prior = constant - total / 2 * np.log1p(np.square(weights).sum(axis=1) / spread)
        fit = self.gain(logits)
        if self.ties.any():
            decided = np.abs(logits) > 0.25 * np.abs(weights).max(axis=1, keepdims=True)
            fit += self.tie_evidence(decided @ self.ties, decided @ (self.wins + self.losses))
        return Fitted(weights, precisions, fit, np.linalg.slogdet(precisions)[1] / 2 - prior)


@dataclass(frozen=True)
class Scores:
    """One row an item: its mean standardised rating, and that mean's relative precision.

    Attributes:
        clusters: int [row], numbered from 0, if rows are contrasted within their clusters.
    """

    items: np.ndarray
    values: np.ndarray
    counts: np.ndarray
    clusters: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.items)

    def clustered(self, clusters: np.ndarray, contrasted: bool) -> Self:
        """Allows for an appeal that the rows of a cluster share, by their intraclass correlation.

        Each cluster then counts about once. If `contrasted`, each has a fixed effect instead, so
        that only differences within a cluster count.
        """
        clusters = np.unique(clusters, return_inverse=True)[1]
        sizes = np.bincount(clusters)
        if len(sizes) == len(clusters):
            return self
        if contrasted:
            return replace(self, clusters=clusters)
        means = np.bincount(clusters, self.values) / sizes
        within = np.square(self.values - means[clusters]).sum() / (len(clusters) - len(sizes))
        shared = float(np.clip(1 - within / (self.values.var() + 1e-12), 0, 0.98))
        counts = self.counts / (1 + (sizes[clusters] - 1) * shared)
        return replace(self, counts=(counts / counts.mean()).astype(np.float32))

    @property
    def freedom(self) -> int:
        """The rows, less the means that were taken out."""
        return max(1, len(self) - (1 if self.clusters is None else int(self.clusters.max()) + 1))

    @cached_property
    def centred(self) -> np.ndarray:
        centred = self.values - np.average(self.values, weights=self.counts)
        return self._contrasted(centred.astype(np.float32))

    @cached_property
    def total(self) -> float:
        """The sum of squares that there is to explain."""
        return float(self.counts @ np.square(self.centred, dtype=np.float64)) + 1e-12

    def design(self, values: np.ndarray) -> np.ndarray:
        """From [item, ...] to [row, ...]."""
        rows = values[self.items]
        return self._contrasted(rows - (self.counts / self.counts.sum()).astype(rows.dtype) @ rows)

    def _contrasted(self, rows: np.ndarray) -> np.ndarray:
        return (
            rows
            if self.clusters is None
            else rows - cluster_means(rows, self.clusters)[self.clusters]
        )

    def derivatives(self, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log likelihood's slope and curvature [..., row], at the noise that is left."""
        residuals = self.centred - means
        left = np.square(residuals) @ self.counts + 1e-4 * self.total
        curvature = (self.counts * (len(self) / left)[..., None]).astype(np.float32)
        return curvature * residuals, curvature

    def fit(self, designs: np.ndarray, start: np.ndarray) -> Fitted:
        """The conjugate regression for designs [model, term, row]. It needs no start."""
        weighted = designs * self.counts
        gram = (weighted @ designs.transpose(0, 2, 1)).astype(np.float64)
        gram += np.eye(designs.shape[1]) * (tuning.RIDGE + 1e-6 * gram)
        moments = (weighted @ self.centred).astype(np.float64)
        weights = np.linalg.solve(gram, moments[..., None])[..., 0]
        left = np.maximum(self.total - (weights * moments).sum(axis=1), 1e-6 * self.total)
        freedom = self.freedom
        return Fitted(
            weights.astype(np.float32),
            gram * (freedom / left)[:, None, None],
            freedom / 2 * np.log(self.total / left),
            np.linalg.slogdet(gram / tuning.RIDGE)[1] / 2,
        )


Likelihood = Comparisons | Scores


def cluster_means(rows: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """From [row, ...] to [cluster, ...], where the clusters are numbered from 0."""
    sums = np.zeros((clusters.max() + 1, *rows.shape[1:]), rows.dtype)
    np.add.at(sums, clusters, rows)
    return (sums.T / np.bincount(clusters).astype(rows.dtype)).T

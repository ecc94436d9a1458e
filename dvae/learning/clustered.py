"""Least squares on single judgements, with errors clustered by item and by person.

This is the estimator of Cameron, Gelbach and Miller (2011), as statsmodels has it. A choice belongs
to both of its items (Aronow, Samii and Assenova, 2015), and near duplicates count as one item.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from dvae.tables.judgements import Judgements
from dvae.targets.least_squares import Outcomes

_LEAST_LEFT = 1e-6  # The share of a column's variance that must be its own.
_LEAST_WITHIN = 0.1  # The same within people, for each person to get an intercept.
_UPPER_LIMIT = 0.9


class Slope(NamedTuple):
    """One coefficient.

    Attributes:
        estimate: In the outcomes' unit.
        error: Its standard error.
        freedom: The degrees of freedom of that error.
        influence: A unit vector. The product of two is the correlation of their estimates.
        within_people: Whether each person had an intercept.
    """

    estimate: float
    error: float
    freedom: float
    influence: np.ndarray
    within_people: bool


class ClusteredLeastSquares:
    """Regressions of some outcomes on values of the items that were judged."""

    def __init__(self, judgements: Judgements, outcomes: Outcomes) -> None:
        self._judgements, self._outcomes = judgements, outcomes
        self._root = np.sqrt(outcomes.weights / outcomes.weights.mean())
        self._items = _numbered(judgements.cluster_of(judgements.shown))
        self._people, self._scopes = _numbered(judgements.raters), _numbered(judgements.scopes)
        self._cells = _numbered(self._items * (self._people.max() + 1) + self._people)

    def slope(self, values: np.ndarray, others: np.ndarray) -> Slope | None:
        """Of values [item], beside `others` [item, column]. None if they leave it no variance."""
        design, within = self._design(np.column_stack([values, others]))
        response, own, fixed = design[:, 0], design[:, 1], design[:, 2:]
        both, _, rank, _ = np.linalg.lstsq(fixed, design[:, :2], 1e-9)
        whole, (response, own) = own @ own, (design[:, :2] - fixed @ both).T
        information, count = float(own @ own), len(own)
        items, people = int(self._items.max()) + 1, int(self._people.max()) + 1
        used = int(rank) + 1 + (len(self._items) == 1) + within * int(self._scopes.max())
        if information <= _LEAST_LEFT * whole or min(items - rank - 2, count - used) < 1:
            return None
        estimate = float(own @ response) / information
        scores = own * (response - estimate * own) / information
        scores *= math.sqrt((count - 1) / (count - used))
        by_item = max(_variance(scores, self._items), 1e-24)
        of_people = by_person = 0.0
        if people > 1:
            of_people = _variance(scores, self._people[None])
            by_person = max(0.0, of_people - _variance(scores, self._cells))
        # Satterthwaite's degrees of freedom. Items count for less where a few carry the slope.
        levers = _sums(np.square(own), self._items)
        carrying = min(items - rank - 2, 3 * levers.sum() ** 2 / (levers @ levers) - 2)
        # A few people may agree by luck, so their share is taken at its upper confidence limit.
        variance, spare = by_item + by_person, max(1, people - 1)
        most = of_people * spare / float(chdtri(spare, _UPPER_LIMIT))
        share = min(1.0, most / (variance + most - of_people))
        freedom = 1 / ((1 - share) ** 2 / max(1, carrying) + share**2 / spare)
        influence = np.append(
            _scaled(_sums(scores, self._items), by_item),
            _scaled(np.bincount(self._people, scores), by_person),
        )
        return Slope(estimate, math.sqrt(variance), max(1, freedom), _scaled(influence, 1), within)

    def _design(self, values: np.ndarray) -> tuple[np.ndarray, bool]:
        """The outcomes and then the values, weighted, with the intercepts taken out."""
        judgements, outcomes = self._judgements, self._outcomes
        rows = np.column_stack([outcomes.values, np.subtract.reduce(values[judgements.shown])])
        if len(judgements.shown) == 2:  # A choice has no intercept, but may have a favoured side.
            return np.column_stack([rows, judgements.sides]) * self._root[:, None], False
        pooled = (rows - np.average(rows, axis=0, weights=outcomes.weights)) * self._root[:, None]
        if not self._scopes.any():
            return pooled, False
        totals = np.array([np.bincount(self._scopes, outcomes.weights * own) for own in rows.T])
        means = (totals / np.bincount(self._scopes, outcomes.weights)).T
        within = (rows - means[self._scopes]) * self._root[:, None]
        if within[:, 1] @ within[:, 1] < _LEAST_WITHIN * pooled[:, 1] @ pooled[:, 1]:
            return pooled, False
        return within, True


def _numbered(keys: np.ndarray) -> np.ndarray:
    return np.unique(keys, return_inverse=True)[1].reshape(keys.shape)


def _sums(scores: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """[cluster], over the rows that touch it. `clusters` are [side, row]."""
    sums = np.bincount(clusters[0], scores, clusters.max() + 1)
    if len(clusters) == 2:
        sums += np.bincount(clusters[1], scores * (clusters[0] != clusters[1]), len(sums))
    return sums


def _variance(scores: np.ndarray, clusters: np.ndarray) -> float:
    """The sum of the products of all two rows' scores that share a cluster."""
    count, total = int(clusters.max()) + 1, float(np.square(_sums(scores, clusters)).sum())
    if len(clusters) == 2:  # Rows of the same two clusters have been counted twice.
        pairs = _numbered(clusters.min(axis=0) * count + clusters.max(axis=0))
        across = np.bincount(pairs, scores * (clusters[0] != clusters[1]))
        total = max(
            total - float(across @ across), float(np.square(np.bincount(pairs, scores)).sum())
        )
    return total * count / max(1, count - 1)


def _scaled(vector: np.ndarray, squared_length: float) -> np.ndarray:
    return vector * math.sqrt(squared_length / (vector @ vector + 1e-300))

"""Pairs of items with a known order, on which a ranking is scored."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Orderings:
    """Examples, as arrays [pair]: item `better` beats `worse`, or equals it where `ties`."""

    better: np.ndarray
    worse: np.ndarray
    weights: np.ndarray
    ties: np.ndarray

    def __len__(self) -> int:
        return len(self.better)

    def take(self, rows: np.ndarray) -> "Orderings":
        return Orderings(self.better[rows], self.worse[rows], self.weights[rows], self.ties[rows])

    @cached_property
    def penalties(self) -> np.ndarray:
        """int [3, pair]: what outcomes -1, 0 and 1 cost."""
        return np.stack([np.ones_like(self.ties), ~self.ties, self.ties]) * self.weights

    def outcomes(self, costs: np.ndarray) -> np.ndarray:
        """1 where `better` wins under costs [level, item], -1 where it loses, 0 for a tie."""
        return first_verdict(costs[:, self.worse] - costs[:, self.better])

    def penalty(self, outcomes: np.ndarray) -> int:
        return int(self.weights[outcomes != ~self.ties].sum())

    def accuracy(self, outcomes: np.ndarray) -> float | None:
        """The weighted share of strict orderings that are respected. A tie counts as half."""
        weights = self.weights * ~self.ties
        return float(weights @ (outcomes + 1) / 2 / weights.sum()) if weights.any() else None


def first_verdict(margins: np.ndarray) -> np.ndarray:
    """For each column of margins [level, pair], the sign of the first that is not zero."""
    verdict = np.zeros(margins.shape[1], np.int8)
    for margin in margins:
        verdict = np.where(verdict, verdict, np.sign(margin).astype(np.int8))
    return verdict


def dense_ranks(costs: np.ndarray) -> np.ndarray:
    """Ranks items by costs [level, item]: 1 is best, ties are equal, and no rank is skipped."""
    if not costs.size:
        return np.ones(costs.shape[1], np.int64)
    order = np.lexsort(costs[::-1])
    steps = (costs[:, order[1:]] != costs[:, order[:-1]]).any(axis=0)
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.concatenate([[1], 1 + np.cumsum(steps)])
    return ranks

"""A learning-to-rank task as arrays. It knows nothing of tables or of ASP syntax."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np


class Term(NamedTuple):
    """A weak constraint: a candidate that is penalised (weight 1) or rewarded (weight -1)."""

    candidate: int
    weight: int


Hypothesis = tuple[tuple[Term, ...], ...]
"""The terms of each level, the most important level first."""


@dataclass(frozen=True)
class Candidates:
    """Bodies of weak constraints, evaluated on items.

    Candidates are numbered: first the rows of `bodies`, then those of `amounts`.

    Attributes:
        atoms: bool [atom, item], whether each condition holds.
        bodies: int [body, width], the atoms of each conjunction. A short one repeats an atom.
        amounts: [graded candidate, item], costs that vary by item. Such a candidate has a level
            to itself, so only the order of its costs matters.
        lengths: int [candidate].
        tiers: int [candidate]. Of equally long candidates that act alike, the lowest is kept.
    """

    atoms: np.ndarray
    bodies: np.ndarray
    amounts: np.ndarray
    lengths: np.ndarray
    tiers: np.ndarray

    def values(self, which: np.ndarray) -> np.ndarray:
        """The cost [candidate, item] of each chosen candidate at weight 1."""
        graded = which >= len(self.bodies)
        values = np.empty((len(which), self.atoms.shape[1]))
        values[~graded] = self.atoms[self.bodies[which[~graded]]].all(axis=1)
        values[graded] = self.amounts[which[graded] - len(self.bodies)]
        return values

    def costs(self, hypothesis: Hypothesis) -> np.ndarray:
        """The cost [level, item] of each item."""
        costs = np.zeros((len(hypothesis), self.atoms.shape[1]))
        for row, level in zip(costs, hypothesis, strict=True):
            which, weights = np.array(level).T
            row += weights @ self.values(which)
        return costs

    def length(self, hypothesis: Hypothesis) -> int:
        return sum(int(self.lengths[term.candidate]) for level in hypothesis for term in level)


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


class Limits(NamedTuple):
    """The most rules and levels that a hypothesis may have."""

    rules: int
    levels: int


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

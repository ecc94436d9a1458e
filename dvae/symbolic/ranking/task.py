"""A learning-to-rank task as arrays. It knows nothing of tables or of ASP syntax."""

from dataclasses import dataclass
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


class Limits(NamedTuple):
    """The most rules and levels that a hypothesis may have."""

    rules: int
    levels: int

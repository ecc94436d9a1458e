"""A simulated oracle, who knows the factors and answers a budget of questions without error.

The budget is shared evenly between the factors. A quantity is known by its rank, from 0 to 1. Two
classes are 1 apart.
"""

import dataclasses
import functools
import logging
from collections.abc import Callable, Sequence

import numpy as np
from scipy.spatial import KDTree

from dvae.errors import DvaeError
from dvae.supervision.constraints import Constraints
from dvae.supervision.labels import Factor

# Takes a factor's number and a count of tries. Gives rows and amounts for the tries that worked.
_Ask = Callable[[int, int], tuple[np.ndarray, np.ndarray]]

_ROUNDS, _LEAST_TRIES = 50, 2000
# No two images agree exactly in a quantity, so those that are this close in rank count as equal.
_HELD = 0.1
_LEAST_CHANGE = 0.25

logger = logging.getLogger(__name__)


def sample_labels(factors: Sequence[Factor], budget: int, seed: int) -> tuple[Factor, ...]:
    """Each factor's values for some images of its own, with two classes or more among them."""
    random, sampled = np.random.default_rng(seed), []
    for factor, count in zip(factors, _shares(budget, len(factors)), strict=True):
        order, classes = random.permutation(len(factor.rows)), factor.classes()
        other = int(np.argmax(classes[order] != classes[order[0]]))
        order[[1, other]] = order[[other, 1]]
        kept = np.sort(order[:count]).tolist()
        rows, cells = (tuple(whole[i] for i in kept) for whole in (factor.rows, factor.cells))
        sampled.append(dataclasses.replace(factor, rows=rows, cells=cells))
    return tuple(sampled)


def sample_constraints(
    form: str, known: Sequence[Factor], asked: Sequence[str], budget: int, seed: int
) -> Constraints:
    """Up to `budget` different constraints about the factors in `asked`.

    A change holds all the other `known` factors still.
    """
    oracle, numbers = _Oracle(known, seed), {factor.name: i for i, factor in enumerate(known)}
    counts, parts = _shares(budget, len(asked)), []
    for name, count in zip(asked, counts, strict=True):
        parts.append(_collect(getattr(oracle, form), numbers[name], count))
        if len(parts[-1][0]) < 2:
            raise DvaeError(
                f"These images give too few {form} constraints on {name!r}. Use more images, "
                "another --supervision, or leave the factor out of --supervised."
            )
    rows, amounts = map(np.concatenate, zip(*parts, strict=True))
    factors = np.repeat(np.arange(len(asked), dtype=np.int32), [len(part[0]) for part in parts])
    if len(rows) < budget:
        logger.warning("These images give only %d different %s constraints.", len(rows), form)
    return Constraints(
        form, tuple(asked), len(asked), rows.astype(np.int32), factors, amounts.astype(np.float32)
    )


def _shares(budget: int, factors: int) -> list[int]:
    if budget < 2 * factors:
        raise DvaeError(f"--budget={budget} is too small. Give two answers or more a factor.")
    return [len(range(i, budget, factors)) for i in range(factors)]


def _collect(ask: _Ask, factor: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    rows, amounts = ask(factor, max(count, _LEAST_TRIES))
    for _ in range(_ROUNDS):
        # A pair says the same both ways round.
        first = np.unique(np.sort(rows) if rows.shape[1] == 2 else rows, True, axis=0)[1]
        kept = np.sort(first[np.all(np.diff(np.sort(rows[first]), axis=1) > 0, axis=1)])
        if len(kept) >= count:
            break
        more = ask(factor, max(count, _LEAST_TRIES))
        rows, amounts = (
            np.concatenate([rows[kept], more[0]]),
            np.concatenate([amounts[kept], more[1]]),
        )
        kept = np.arange(len(kept))
    return rows[kept[:count]], amounts[kept[:count]]


class _Oracle:
    """One method a form. Each is an `_Ask`."""

    def __init__(self, factors: Sequence[Factor], seed: int) -> None:
        self.factors, self.random = factors, np.random.default_rng(seed)
        self.rows = [np.array(factor.rows) for factor in factors]
        self.cells = [np.array(factor.cells, float) for factor in factors]

    def equality(self, factor: int, tries: int) -> tuple[np.ndarray, np.ndarray]:
        """Equal and unequal pairs take turns. A quantity is equal on one side of its median."""
        pairs = self.random.integers(len(self.rows[factor]), size=(2 * tries, 2))
        classes = self.factors[factor].classes()[pairs]
        equal = classes[:, 0] == classes[:, 1]
        sides = [np.flatnonzero(side & (pairs[:, 0] != pairs[:, 1])) for side in (equal, ~equal)]
        turns = np.stack([side[: min(map(len, sides))] for side in sides], axis=1).ravel()
        return self.rows[factor][pairs[turns]], equal[turns]

    def distance(self, factor: int, tries: int) -> tuple[np.ndarray, np.ndarray]:
        """The first images of the pairs go round them all, so that none is missed."""
        count = len(self.rows[factor])
        first = np.resize(self.random.permutation(count), tries)
        second = (first + self.random.integers(1, count, tries)) % count
        return self.rows[factor][np.stack([first, second], 1)], self._apart(factor, first, second)

    def inequality(self, factor: int, tries: int) -> tuple[np.ndarray, np.ndarray]:
        triplets = self.random.integers(len(self.rows[factor]), size=(tries, 3))
        if not self.factors[factor].measured:  # Among many classes, chance seldom gives a match.
            order = np.argsort(self.cells[factor], kind="stable")
            ordered, wanted = self.cells[factor][order], self.cells[factor][triplets[:, 0]]
            low, high = np.searchsorted(ordered, wanted), np.searchsorted(ordered, wanted, "right")
            triplets[:, 1] = order[self.random.integers(low, high)]
        anchor, nearer, farther = triplets.T
        holds = self._apart(factor, anchor, nearer) < self._apart(factor, anchor, farther)
        return self.rows[factor][triplets[holds]], np.zeros(holds.sum())

    def change(self, factor: int, tries: int) -> tuple[np.ndarray, np.ndarray]:
        rows, points, _ = self._whole
        before, after, worked = self._changes(factor, tries)
        amounts = points[after, factor] - points[before, factor]
        amounts *= len(self.factors[factor].values) <= 2  # More classes lie on no line.
        return rows[np.stack([before, after], 1)[worked]], amounts[worked]

    def analogy(self, factor: int, tries: int) -> tuple[np.ndarray, np.ndarray]:
        rows, points, tree = self._whole
        a, b, worked = self._changes(factor, tries)
        c = self.random.integers(len(rows), size=tries)
        if not self.factors[factor].measured:  # A change of class says nothing of a third one.
            worked &= points[a, factor] == points[c, factor]
        wanted = points[c]
        wanted[:, factor] += points[b, factor] - points[a, factor]
        miss, d = tree.query(wanted, p=np.inf)
        worked &= miss <= _HELD
        return rows[np.stack([a, b, c, d], 1)[worked]], np.zeros(worked.sum())

    def _apart(self, factor: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        gap = np.abs(self.cells[factor][first] - self.cells[factor][second])
        return gap if self.factors[factor].measured else np.minimum(gap, 1)

    def _changes(self, factor: int, tries: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Random images, the nearest to each with the factor redrawn, and whether that will do."""
        _, points, tree = self._whole
        before, donor = self.random.integers(len(points), size=(2, tries))
        wanted = points[before]
        wanted[:, factor] = points[donor, factor]
        miss, after = tree.query(wanted, p=np.inf)
        moved = np.abs(points[after, factor] - points[before, factor]) >= _LEAST_CHANGE
        return before, after, moved & (miss <= _HELD)

    @functools.cached_property
    def _whole(self) -> tuple[np.ndarray, np.ndarray, KDTree]:
        """The images whose factors are all known, and those factors."""
        rows = functools.reduce(np.intersect1d, self.rows)
        if not len(rows):
            raise DvaeError(
                "No image has every factor. Fill in more, or use another --supervision."
            )
        columns = [c[np.searchsorted(r, rows)] for r, c in zip(self.rows, self.cells, strict=True)]
        points = np.stack(columns, axis=1)
        return rows, points, KDTree(points)

"""Splits for cross-validation that keep related examples on one side."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from dvae.errors import DvaeError
from dvae.targets.orderings import Orderings

_INNER_FOLDS = 5
_ENOUGH_TESTS = 200


class TooFewToSplit(DvaeError):
    """The examples cannot fill the folds."""


class Fold(NamedTuple):
    """Row numbers of the examples to learn from and to test on."""

    train: np.ndarray
    test: np.ndarray


def number_groups(keys: Iterable[Hashable]) -> np.ndarray:
    """Numbers equal keys alike, in order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def pair_groups(orderings: Orderings) -> np.ndarray:
    """Gives a pair one number however often, and whichever way round, it was answered."""
    ends = np.sort([orderings.better, orderings.worse], axis=0)
    return np.unique(ends[0] * (ends.max(initial=0) + 1) + ends[1], return_inverse=True)[1]


def group_folds(
    groups: np.ndarray, count: int, seed: int, what: str, strata: np.ndarray | None = None
) -> list[Fold]:
    """Deals whole groups, numbered from 0, into folds; evenly within each stratum if given."""
    total = int(groups.max()) + 1
    if total < count:
        raise TooFewToSplit(
            f"Cannot make {count} folds from {total} {what}. Lower --folds, or add examples."
        )
    order = np.random.default_rng(seed).permutation(total)
    if strata is not None:
        first = np.unique(groups, return_index=True)[1]
        order = order[np.argsort(strata[first][order], kind="stable")]
    fold = (np.argsort(order) % count)[groups]
    return [Fold(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]


def validation_folds(groups: np.ndarray, seed: int, strata: np.ndarray | None = None) -> list[Fold]:
    """Folds for choosing a setting: none for a tiny sample, and only the first for a large one."""
    groups = np.unique(groups, return_inverse=True)[1]
    if groups.max() + 1 < 2 * _INNER_FOLDS:
        return []
    folds = group_folds(groups, _INNER_FOLDS, seed, "groups", strata)
    return folds[: -(-_ENOUGH_TESTS // len(folds[0].test))]


def item_folds(orderings: Orderings, count: int, seed: int) -> list[Fold]:
    """Holds out whole items: tests on pairs of two such items, and trains on pairs of none.

    Items that were compared, directly or not, are kept together where possible, so that few
    pairs straddle two folds and go untested.
    """
    from scipy.sparse import coo_array, csgraph

    items, ends = np.unique([orderings.better, orderings.worse], return_inverse=True)
    ends = ends.reshape(2, -1)
    graph = coo_array((np.ones(len(orderings)), tuple(ends)), shape=(len(items), len(items)))
    total, component = csgraph.connected_components(graph, directed=False)
    random = np.random.default_rng(seed)
    order = np.lexsort((random.permutation(len(items)), random.permutation(total)[component]))
    fold = (np.argsort(order) * count // len(items))[ends]
    folds = [
        Fold(np.flatnonzero((fold != k).all(axis=0)), np.flatnonzero((fold == k).all(axis=0)))
        for k in range(count)
    ]
    usable = [fold for fold in folds if len(fold.train) and len(fold.test)]
    if not usable:
        raise TooFewToSplit(
            f"With {len(items)} items in {count} folds, no choice is between two held-out items "
            "while another is left to learn from. Change --folds, or use --hold_out=pairs."
        )
    return usable

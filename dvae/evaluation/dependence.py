"""Novelty: whether concepts depend on each other differently in a new set of items.

Learnt concepts are never quite independent, so the new set is compared with a known one and not
with independence. A concept whose classes only become commoner or rarer does not count.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr

from dvae.tables.labels import Classes

Tables = NDArray[np.float64]  # [pair, class, class]: how many items have both classes.

SHUFFLES = 199
_ROUNDS = 30


class Change(NamedTuple):
    """Two concepts' mutual information in each set, in bits, and the p-value of the change."""

    first: int
    second: int
    known: float
    new: float
    p_value: float


def changed_dependence(known: Classes, new: Classes, seed: int = 0) -> list[Change]:
    """Every pair of concepts, the most changed first.

    The p-values come from shuffling the items between the sets. Each compares a pair with the
    most changed pair of every shuffle, so it allows for the number of pairs.
    """
    both, random = np.concatenate([known, new]), np.random.default_rng(seed)
    classes = int(both.max()) + 1
    pooled, observed = pair_tables(both, classes), pair_tables(new, classes)
    deviances = [deviance(pooled - observed, observed)]
    for _ in range(SHUFFLES):
        drawn = pair_tables(both[random.permutation(len(both))[: len(new)]], classes)
        deviances.append(deviance(pooled - drawn, drawn))
    scores = (deviances - np.mean(deviances, axis=0)) / np.maximum(np.std(deviances, axis=0), 1e-6)
    p_values = np.mean(scores.max(1)[:, None] >= scores[0] - 1e-9, axis=0)
    columns = (
        *np.triu_indices(both.shape[1], 1),
        information(pooled - observed),
        information(observed),
        p_values,
    )
    order = np.lexsort((-deviances[0], p_values))
    return [Change(*(column[pair].item() for column in columns)) for pair in order]


def pair_tables(code: Classes, classes: int) -> Tables:
    concepts = code.shape[1]
    marks = np.eye(classes, dtype=np.float32)[code].reshape(len(code), -1)
    counts = (marks.T @ marks).reshape(concepts, classes, concepts, classes)
    first, second = np.triu_indices(concepts, 1)
    return counts[first, :, second].astype(np.float64)


def information(tables: Tables) -> NDArray[np.float64]:
    joint = tables / tables.sum((1, 2), keepdims=True)
    apart = joint.sum(1, keepdims=True) * joint.sum(2, keepdims=True)
    return np.maximum(rel_entr(joint, apart).sum((1, 2)), 0) / np.log(2)


def deviance(known: Tables, new: Tables) -> NDArray[np.float64]:
    """G² against equal odds ratios in both sets, by iterative proportional fitting."""
    counts = np.stack([known, new])
    margins = {axis: counts.sum(axis, keepdims=True) for axis in (0, 2, 3)}
    fitted = np.ones_like(counts)
    for _ in range(_ROUNDS):
        for axis, margin in margins.items():
            fitted *= margin / np.maximum(fitted.sum(axis, keepdims=True), 1e-300)
    return 2 * rel_entr(counts, fitted).sum((0, 2, 3))

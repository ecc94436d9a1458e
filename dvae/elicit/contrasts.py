"""Pictures that differ in one concept only, drawn by the decoder (the thesis's chapter 7)."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dvae.concepts.concept import Concept
from dvae.concepts.encode import Encoded
from dvae.concepts.pictures import traversal

_DRAWN = 128
_KEPT = 6


class Difference(NamedTuple):
    """One item redrawn with two values, and the root mean square of the change in its pixels."""

    row: int
    values: tuple[int, int]
    size: float


class Contrasts(NamedTuple):
    """Some items, each redrawn with every value of a concept, the clearest first.

    Attributes:
        pictures: uint8 [item, value, row, column, channel].
        differences: Pairs of these in which the encoder reads both values back.
    """

    rows: list[int]
    pictures: np.ndarray
    differences: list[Difference]


def redraw(encoded: Encoded, concept: Concept, rows: Sequence[int]) -> np.ndarray:
    """A traversal [item, value, ...]."""
    return traversal(encoded.trained, encoded.code, concept, rows)


def clearest_contrasts(encoded: Encoded, concept: Concept) -> Contrasts:
    count = len(concept.shares)
    shuffled = np.random.default_rng(int(concept.id[1:])).permutation(len(encoded.items.ids))
    rows = shuffled[: max(2, _DRAWN // count)]
    pictures = redraw(encoded, concept, rows.tolist())
    read = concept.read(encoded.trained.encode(pictures.reshape(-1, *pictures.shape[2:])))
    faithful = read.classes.reshape(len(rows), count) == np.arange(count)
    sizes = np.array([_change(own) for own in pictures])
    kept = np.lexsort((-sizes, -faithful.sum(axis=1)))[:_KEPT]
    differences = []
    for k in kept:
        values = np.flatnonzero(faithful[k]).tolist()
        ends = [(values[0], values[-1])] if len(values) > 2 else []
        differences += [
            Difference(int(rows[k]), pair, _change(pictures[k, list(pair)]))
            for pair in [*itertools.pairwise(values), *ends]
        ]
    return Contrasts(rows[kept].tolist(), pictures[kept], differences)


def _change(pictures: np.ndarray) -> float:
    return float(np.sqrt(np.square(np.ptp(pictures, axis=0), dtype=np.float32).mean()))

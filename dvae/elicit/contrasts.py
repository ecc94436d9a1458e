"""Pictures that differ in one concept only, drawn by the decoder (the thesis's chapter 7)."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dvae.concepts.encode import Encoded
from dvae.concepts.stored import Concept

_DRAWN = 128
_KEPT = 6
# A factor is often spread over several latents, and one alone then changes too little to see.
_STRETCH = 2.5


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
    """A traversal [item, value, ...]. Two values of one number are moved apart, on their sides."""
    levels = encoded.trained.levels()[concept.latent, : len(concept.shares)]
    if levels.shape == (2, 1):
        levels = levels.mean() + _STRETCH * (levels - levels.mean())
    values = np.repeat(encoded.code.values[list(rows), None], len(levels), axis=1)
    values[:, :, concept.latent] = levels
    pictures = encoded.trained.decode(values.reshape(-1, *values.shape[2:]))
    return pictures.reshape(len(rows), len(levels), *pictures.shape[1:])


def clearest_contrasts(encoded: Encoded, concept: Concept) -> Contrasts:
    count = len(concept.shares)
    shuffled = np.random.default_rng(concept.latent).permutation(len(encoded.items.ids))
    rows = shuffled[: max(2, _DRAWN // count)]
    pictures = redraw(encoded, concept, rows.tolist())
    read = encoded.trained.encode(pictures.reshape(-1, *pictures.shape[2:])).classes
    faithful = read[:, concept.latent].reshape(len(rows), count) == np.arange(count)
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

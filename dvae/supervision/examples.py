"""Batches that bring, beside each image, a labelled one or the images of a constraint."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dvae.supervision.constraints import Constraints
from dvae.supervision.labels import Factor
from dvae.training.batches import Examples


class Labelled(NamedTuple):
    """An image, and a labelled one with its `targets` and which of them are `known`."""

    image: Any
    labelled: Any
    targets: Any
    known: Any


class Constrained(NamedTuple):
    """An image, and a constraint's `members`. Its `factor` is None if constraints name none."""

    image: Any
    members: Any
    factor: Any
    amount: Any


def with_labelled(
    images: np.ndarray, factors: Sequence[Factor], targets: Sequence[np.ndarray]
) -> Examples:
    """`targets` holds [labelled image, output] for each factor. They are put side by side."""
    rows = np.unique(np.concatenate([factor.rows for factor in factors]))
    blocks = []
    for factor, outputs in zip(factors, targets, strict=True):
        blocks.append(np.full((len(rows), outputs.shape[1]), np.nan, np.float32))
        blocks[-1][np.searchsorted(rows, factor.rows)] = outputs
    table = np.concatenate(blocks, axis=1)
    known, table = np.isfinite(table), np.nan_to_num(table)

    def read(indices: np.ndarray) -> Labelled:
        places = indices % len(rows)
        return Labelled(images[indices], images[rows[places]], table[places], known[places])

    return Examples(len(images), read)


def with_constraints(images: np.ndarray, constraints: Constraints) -> Examples:
    """An epoch has every image, and every constraint equally often."""
    count, amounts = len(constraints.rows), constraints.unit_amounts()

    def read(indices: np.ndarray) -> Constrained:
        places = indices % count
        factors = constraints.factors[places] if constraints.names else None
        members = images[constraints.rows[places]]
        return Constrained(images[indices % len(images)], members, factors, amounts[places])

    return Examples(count * -(-len(images) // count), read)

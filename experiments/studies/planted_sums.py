"""Random tables of numbers, and simulated people whose taste is a weighted sum of them."""

import numpy as np

from dvae.evaluation.rule_accuracy import as_choices
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable


def as_table(values: np.ndarray) -> ItemTable:
    """Of values [item, column], to four decimals."""
    columns = {f"x{k}": tuple(map(str, own)) for k, own in enumerate(values.round(4).T.tolist())}
    return ItemTable(tuple(map(str, range(len(values)))), columns)


def noisy_pairs(
    utilities: np.ndarray, count: int, random: np.random.Generator, noise: float = 1.0
) -> np.ndarray:
    """Rows [pair, side] of random pairs, the winner first, with logistic noise of this scale."""
    first = random.integers(len(utilities), size=count)
    pairs = np.stack(
        [first, (first + random.integers(1, len(utilities), count)) % len(utilities)], 1
    )
    leads = utilities[pairs] @ [1, -1] + noise * random.logistic(size=count)
    return np.where(leads[:, None] > 0, pairs, pairs[:, ::-1])


def noisy_choices(
    items: ItemTable, utilities: np.ndarray, count: int, random: np.random.Generator
) -> list[Choice]:
    return as_choices(items.ids, noisy_pairs(utilities, count, random))


def sparse_weights(columns: int, used: int, random: np.random.Generator) -> np.ndarray:
    """Whole weights from 1 to 3, of either sign, on so many random columns."""
    weights = np.zeros(columns)
    sizes = random.integers(1, 4, used) * random.choice([-1, 1], used)
    weights[random.choice(columns, used, replace=False)] = sizes
    return weights

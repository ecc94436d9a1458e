"""Tables as whole-number classes, ready for scoring."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dvae.tables.items import ItemTable

UNKNOWN = -1
MAX_CLASSES = 20  # A column of numbers with more values than this is a measurement.

Classes = NDArray[np.int64]


class Labels(NamedTuple):
    """One column's class for each item, or UNKNOWN, and what the classes are called."""

    classes: Classes
    names: tuple[str, ...]


def column_labels(cells: Sequence[str | None], nominal: bool = False) -> Labels:
    """Measurements are split at their median. Anything else keeps its values as classes."""
    values = sorted({cell for cell in cells if cell is not None})
    numbers = finite_numbers(values)
    if numbers and not nominal and len(values) > MAX_CLASSES:
        measured = np.array([math.nan if cell is None else float(cell) for cell in cells])
        median = np.nanmedian(measured)
        high = measured > median if median < max(numbers) else measured == median
        return Labels(np.where(np.isnan(measured), UNKNOWN, high), ("low", "high"))
    index: dict[str | None, int] = {value: i for i, value in enumerate(values)}
    return Labels(np.array([index.get(cell, UNKNOWN) for cell in cells], np.int64), tuple(values))


def table_labels(table: ItemTable, nominal: Collection[str] = ()) -> dict[str, Labels]:
    return {name: column_labels(cells, name in nominal) for name, cells in table.columns.items()}


def finite_numbers(values: Sequence[str]) -> list[float]:
    """Empty unless every value is one."""
    try:
        numbers = [float(value) for value in values]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []

"""Reads the table that `train --labels` names."""

import logging
from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from dvae.errors import DvaeError
from dvae.files import PathLike
from dvae.supervision.labels import MAX_FACTORS, Factor
from dvae.tables.items import ItemTable
from dvae.tables.labels import MAX_CLASSES, finite_numbers
from dvae.tables.names import clean_name
from dvae.tables.read import read_labels

MAX_VALUES = 64

logger = logging.getLogger(__name__)


def gather_factors(path: PathLike, ids: Sequence[str]) -> tuple[Factor, ...]:
    table = read_labels(path, ItemTable(tuple(ids), {}, "the images of --data"))
    factors = table_factors(table, ids, path)
    for factor in factors:
        read_as = "a quantity, cut at its median" if factor.measured else ", ".join(factor.values)
        logger.info("%s has %d labels: %s.", factor.name, len(factor.rows), read_as)
    return factors


def table_factors(table: ItemTable, ids: Sequence[str], path: PathLike) -> tuple[Factor, ...]:
    """Each column that can make a concept. The others are left out, with a warning."""
    if len(table.columns) > MAX_FACTORS:
        raise DvaeError(f"{path}: has {len(table.columns):,} columns. Keep up to {MAX_FACTORS}.")
    row_of = {item: row for row, item in enumerate(ids)}
    factors, reasons = [], []
    for name, cells in table.columns.items():
        known = sorted((row_of[i], cell) for i, cell in zip(table.ids, cells, strict=True) if cell)
        try:
            factors.append(_factor(name, known))
        except DvaeError as error:
            reasons.append(f"Column {name!r} cannot name a concept. {error}")
    if not factors:
        raise DvaeError(f"{path}: {' '.join(reasons)}")
    for reason in reasons:
        logger.warning("%s: %s", path, reason)
    return tuple(factors)


def check_name(name: str) -> None:
    """Refuses a name that no concept can have."""
    if name.casefold() == "id" or (name[:1] == "c" and name[1:].isdecimal() and len(name) > 2):
        raise DvaeError("Its name is one that the item table uses. Rename it.")
    clean_name(name)


def _factor(name: str, known: Sequence[tuple[int, str]]) -> Factor:
    rows, cells = tuple(row for row, _ in known), [cell for _, cell in known]
    numbers = finite_numbers(cells)
    values = sorted(set(cells), key=(lambda cell: (float(cell), cell)) if numbers else None)
    if len(set(numbers or cells)) < 2:
        raise DvaeError("Label images of two values or more.")
    check_name(name)
    if numbers and len(values) > max(2, min(MAX_CLASSES, len(cells) // 2)):
        ranks = np.round(rankdata(numbers) / len(numbers), 6)
        return Factor(name, ("low", "high"), rows, tuple(ranks.tolist()), True)
    if len(values) > max(2, min(MAX_VALUES, len(cells) // 2)):
        raise DvaeError(
            f"It has {len(values):,} values for {len(cells):,} images. Use up to {MAX_VALUES} "
            "values, with two images or more for each."
        )
    for value in values:
        clean_name(value)
    return Factor(name, tuple(values), rows, tuple(map(values.index, cells)), False)

"""Columns that `--control` holds fixed, in the effects and in the rule."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dvae.errors import DvaeError
from dvae.symbolic.language.columns import Column, numbers
from dvae.tables.items import ItemTable, no_such_column

FOLDER = "folder"
_MOST_VALUES = 500


def with_controls(items: ItemTable, names: Sequence[str]) -> ItemTable:
    """Checks the names. Unless a column has that name, `folder` is each id's own folder."""
    if FOLDER in names and FOLDER not in items.columns:
        folders = tuple(posixpath.dirname(item) or "." for item in items.ids)
        items = replace(items, columns={**items.columns, FOLDER: folders})
    for name in names:
        if name not in items.columns:
            raise DvaeError(f"--control: {no_such_column(items, name)}")
    if names and not items.columns.keys() - set(names):
        raise DvaeError("--control holds every column fixed, which leaves none for a rule.")
    return items


def control_matrix(items: ItemTable, columns: Sequence[Column], judged: np.ndarray) -> np.ndarray:
    """[item, control]: a standardised number for an ordered column, and else an indicator a value.

    An empty cell is a value of its own.
    """
    parts = []
    for column in columns:
        cells = np.array([cell or "" for cell in items.columns[column.name]])
        values = np.unique(cells[judged])
        if len(values) < 2:
            raise DvaeError(
                f"--control: every judged item has the same {column.name!r}, so there is nothing "
                "to hold fixed. Leave it out."
            )
        if column.ordered and not column.order:
            own = numbers(column, items)
            own = (own - np.nanmean(own)) / (np.nanstd(own) or 1)
            parts += [np.nan_to_num(own), *([np.isnan(own)] if np.isnan(own).any() else [])]
        elif len(values) > min(_MOST_VALUES, len(judged) // 2):
            raise DvaeError(
                f"--control: {column.name!r} has {len(values):,} values among {len(judged):,} "
                f"judged items. Give a column with at most {_MOST_VALUES}, and two items for each."
            )
        else:
            parts += [cells == value for value in values[1:]]
    return np.column_stack(parts).astype(np.float64)

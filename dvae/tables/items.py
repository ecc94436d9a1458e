"""The item table: one row an item, one column an attribute."""

import difflib
import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import SupportsIndex


@dataclass(frozen=True)
class ItemTable:
    """Items and their attributes. Labels and factors are item tables too.

    Attributes:
        ids: Distinct item ids.
        columns: For each attribute, one cell an item. Cells are text, numbers are spelt as
            `float` reads them, and None means unknown.
        source: What to call the table in messages.
        rows: Each item's row in the user's file, if there is one, for messages.
    """

    ids: tuple[str, ...]
    columns: Mapping[str, tuple[str | None, ...]]
    source: str = field(default="the item table", compare=False)
    rows: tuple[int, ...] = field(default=(), compare=False, repr=False)


def take_items(items: ItemTable, positions: Iterable[SupportsIndex]) -> ItemTable:
    """The items at these positions."""
    picked = list(map(operator.index, positions))
    columns = {name: tuple([cells[i] for i in picked]) for name, cells in items.columns.items()}
    rows = tuple(items.rows[i] for i in picked) if items.rows else ()
    return ItemTable(tuple(items.ids[i] for i in picked), columns, items.source, rows)


def no_such_column(items: ItemTable, name: str) -> str:
    names = list(items.columns)
    close = difflib.get_close_matches(name, names, 1)
    hint = f"Did you mean {close[0]!r}?" if close else f"It has {', '.join(names[:12])}."
    return f"{items.source}: no column {name!r}. {hint}"

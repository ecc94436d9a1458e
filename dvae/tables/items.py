"""The item table: one row an item, one column an attribute."""

from collections.abc import Mapping
from dataclasses import dataclass, field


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

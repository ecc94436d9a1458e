"""Leaves out the columns that could only mislead a rule, and says so."""

from collections.abc import Sequence

from dvae.symbolic.language.columns import Column
from dvae.tables.items import ItemTable
from dvae.tables.sheet import first_few

_FEWEST = 8  # Items, below which a column of different words may still be an attribute.
_SHOWN = 5


def vetted(items: ItemTable, columns: Sequence[Column]) -> tuple[list[Column], list[str]]:
    """The columns that rules may use, and notes on the doubtful ones."""
    kept, names, copies, sparse = [], [], [], []
    first: dict[tuple[bool, tuple[str | None, ...]], str] = {}
    for column in columns:
        cells = tuple(items.columns[column.name])
        known = len(cells) - cells.count(None)
        original = first.setdefault((column.ordered, cells), column.name)
        if not column.ordered and known >= _FEWEST and len({*cells} - {None}) > 0.9 * known:
            names.append(repr(column.name))
        elif original != column.name and known and len(cells) >= _FEWEST and not column.order:
            copies.append(f"{column.name!r} (as {original!r})")
        else:
            kept.append(column)
            if 2 * known < len(cells):
                sparse.append(f"{column.name!r} ({1 - known / len(cells):.0%} empty)")
    notes = [
        f"{what}: {first_few(found, _SHOWN)}."
        for what, found in (
            ("Left out, because nearly every item has a value of its own", names),
            ("Left out, because another column is the same", copies),
            ("Mostly empty, so no condition on it holds for most items", sparse),
        )
        if found
    ]
    return (kept, notes) if kept else (list(columns), [])

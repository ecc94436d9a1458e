"""Reading users' items, labels and choices."""

import csv
from collections.abc import Sequence

from dvae.files import PathLike
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable


def _rows(path: PathLike) -> list[dict[str, str]]:
    with open(path, encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream, skipinitialspace=True))


def read_items(path: PathLike, *, id_column: str | None = None) -> ItemTable:
    """Reads a table with one row an item."""
    rows, key = _rows(path), id_column or "id"
    columns = {n: tuple(row[n] or None for row in rows) for n in rows[0] if n != key}
    return ItemTable(tuple(row[key] for row in rows), columns, str(path))


def read_labels(path: PathLike, items: ItemTable, *, id_column: str | None = None) -> ItemTable:
    """Reads labels or factors for some of `items`."""
    return read_items(path, id_column=id_column)


def join_items(first: ItemTable, second: ItemTable) -> ItemTable:
    """The items of `first` with the columns of both tables."""
    row = {item: index for index, item in enumerate(second.ids)}
    added = {
        name: tuple(cells[row[i]] if i in row else None for i in first.ids)
        for name, cells in second.columns.items()
    }
    return ItemTable(first.ids, {**first.columns, **added}, first.source)


def read_choices(
    path: PathLike,
    items: ItemTable,
    *,
    winner: str | None = None,
    loser: str | None = None,
    where: Sequence[str] = (),
    by: str | None = None,
) -> list[Choice]:
    """Reads pairwise choices between `items`."""
    tests = [test.split("=", 1) for test in where]
    return [
        Choice(
            row[winner or "winner"],
            row[loser or "loser"],
            int(row.get("weight", 1)),
            group=row[by] if by else None,
            row=number,
        )
        for number, row in enumerate(_rows(path), 2)
        if all(row[name] == value for name, value in tests)
    ]

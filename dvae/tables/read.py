"""Reading users' items and labels. docs/tables.md lists the forms."""

import logging
from dataclasses import replace

from dvae.errors import DvaeError
from dvae.tables.cells import plain_number
from dvae.tables.id_column import share_of_ids
from dvae.tables.ids import IDS, LIKELY_IDS, IdMatcher, row_ids
from dvae.tables.items import ItemTable, take_items
from dvae.tables.preflib import PrefLib
from dvae.tables.sheet import Sheet, listed, name_key
from dvae.tables.table_file import Table, open_table

logger = logging.getLogger(__name__)


def read_items(
    path: Table, *, id_column: str | None = None, encoding: str | None = None
) -> ItemTable:
    """Reads a table with one row an item, or the alternatives of a PrefLib file.

    Args:
        path: CSV, TSV, xlsx, JSON, Parquet or a DataFrame. `book.xlsx#Sheet` names a sheet.
        id_column: The column of ids, if it is not `id` or the like. Without one, each row is
            an item, called "row 2" and so on.
        encoding: Of a file that is not Unicode. By default it is guessed, with a warning.
    """
    return merge_repeats(_read_rows(path, id_column, encoding), fill_gaps=False)


def read_labels(
    path: Table, items: ItemTable, *, id_column: str | None = None, encoding: str | None = None
) -> ItemTable:
    """Reads labels or factors: only the labelled items, spelt as in `items`, repeats merged."""
    table = _read_rows(
        path, id_column, encoding, or_plain_id=True
    )  # One --id serves the items too.
    table = _with_ids(table, items)
    if not table.columns:
        raise DvaeError(f"{table.source}: has ids and nothing else. Add a column of labels.")
    labelled = [i for i, row in enumerate(zip(*table.columns.values(), strict=True)) if any(row)]
    if not labelled:
        raise DvaeError(f"{table.source}: every label is empty. Fill some in.")
    return merge_repeats(_respell(take_items(table, labelled), items), fill_gaps=True)


def join_items(first: ItemTable, second: ItemTable) -> ItemTable:
    """The items of `first` with the columns of both. Items absent from `second` get unknowns."""
    second = merge_repeats(_respell(_with_ids(second, first), first), fill_gaps=False)
    position = {item: index for index, item in enumerate(second.ids)}
    if absent := [item for item in first.ids if item not in position]:
        logger.warning(
            f"{second.source}: no row for {len(absent):,} of {len(first.ids):,} items, such as "
            f"{absent[0]!r}. Its columns are unknown for them."
        )
    columns = dict(first.columns)
    for name, cells in second.columns.items():
        joined = tuple(cells[position[item]] if item in position else None for item in first.ids)
        known = columns.setdefault(name, joined)
        if any(new not in (None, old) for old, new in zip(known, joined, strict=True)):
            raise DvaeError(
                f"{second.source}: its column {name!r} is also in {first.source}, with other "
                "values. Rename or delete it."
            )
    source = f"{first.source} joined with {second.source}"
    return replace(first, columns=columns, source=source, rows=())


def preflib_items(file: PrefLib) -> ItemTable:
    """The alternatives, with their names as the one attribute."""
    return ItemTable(tuple(file.names), {"name": tuple(file.names.values())}, file.source)


def _read_rows(
    path: Table, id_column: str | None, encoding: str | None, *, or_plain_id: bool = False
) -> ItemTable:
    """One entry a row, with ids as they are written, repeats included."""
    sheet = open_table(path, {name_key(id_column or "id"), *IDS}, encoding)
    if isinstance(sheet, PrefLib):
        return preflib_items(sheet)
    if id_column and or_plain_id and name_key(id_column) not in map(name_key, sheet.names):
        id_column = id_column if sheet.find("id") is None else None
    key = sheet.require(id_column, "--id") if id_column else _id_column(sheet)
    ids = row_ids(sheet.rows) if key is None else sheet.texts(key)
    if key is not None and "" in ids:
        raise DvaeError(
            f"{sheet.place(ids.index(''), key)}: the id is empty. Fill it in, or delete the row "
            "if it holds units, totals or notes."
        )
    columns = {name: sheet.values(i) for i, name in enumerate(sheet.names) if i != key and name}
    return ItemTable(tuple(ids), columns, sheet.source, tuple(sheet.rows))


def _id_column(sheet: Sheet) -> int | None:
    if (column := sheet.find(*IDS)) is not None:
        return column
    unnamed = not sheet.names[0]
    if unnamed and not all(text.isdigit() for text in sheet.texts(0)):
        return 0
    likely = [i for i, name in enumerate(sheet.names) if name_key(name) in LIKELY_IDS]
    if len(likely) == 1:
        logger.info(f"{sheet.source}: {sheet.names[likely[0]]!r} is read as the id.")
        return likely[0]
    if not likely:
        if not unnamed:
            logger.info(f"{sheet.source}: has no column `id`, so its rows are numbered.")
        return 0 if unnamed else None
    raise DvaeError(
        f"{sheet.source}: cannot tell which of the columns {listed(sheet.names)} holds the ids. "
        "Call it `id` in a header row, or name it with --id."
    )


def _row(table: ItemTable, position: int) -> str:
    return f"row {table.rows[position]}" if table.rows else f"item {position + 1}"


def _with_ids(table: ItemTable, items: ItemTable) -> ItemTable:
    """A table whose heading named no ids gets those of the column that matches the items."""
    if table.ids != row_ids(table.rows) or set(table.ids) <= set(items.ids):
        return table
    matcher = IdMatcher(items)
    texts = {name: [cell or "" for cell in cells] for name, cells in table.columns.items()}
    named = [name for name, own in texts.items() if not all(map(plain_number, own))]
    found = [name for name in named if share_of_ids(texts[name], matcher) > 0.5]
    if len(found) != 1:
        raise DvaeError(
            f"{table.source}: cannot tell which of the columns {listed(table.columns)} holds the "
            "ids. Call it `id` in a header row, or name it with --id."
        )
    logger.info(f"{table.source}: {found[0]!r} is read as the id.")
    others = {name: cells for name, cells in table.columns.items() if name != found[0]}
    return replace(table, ids=tuple(texts[found[0]]), columns=others)


def _respell(table: ItemTable, items: ItemTable) -> ItemTable:
    matcher = IdMatcher(replace(items, skipped=()))
    ids = tuple(
        matcher.match(text, f"{table.source}, {_row(table, position)}".__str__)
        for position, text in enumerate(table.ids)
    )
    return ItemTable(ids, table.columns, table.source, table.rows)


def merge_repeats(table: ItemTable, *, fill_gaps: bool) -> ItemTable:
    """Keeps one row an id. Repeats must agree; with `fill_gaps`, only where both are known."""
    if len(set(table.ids)) == len(table.ids):
        return table
    columns = {name: list(cells) for name, cells in table.columns.items()}
    firsts: dict[str, int] = {}
    for position, item in enumerate(table.ids):
        first = firsts.setdefault(item, position)
        for name, cells in columns.items():
            old, new = cells[first], cells[position]
            if fill_gaps and None in (old, new):
                cells[first] = old or new
            elif old != new:
                raise DvaeError(
                    f"{table.source}, {_row(table, position)}: {item!r} has {name} {new!r} here, "
                    f"but {old!r} in {_row(table, first)}. Keep one row, or give each its own id."
                )
    merged = {name: tuple(cells) for name, cells in columns.items()}
    return take_items(ItemTable(table.ids, merged, table.source, table.rows), list(firsts.values()))

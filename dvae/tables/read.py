"""Reading users' items, labels and choices. docs/tables.md lists the forms."""

import logging
from collections.abc import Sequence

from dvae.errors import DvaeError
from dvae.files import PathLike
from dvae.tables import pairs, rankings
from dvae.tables.cells import plain_number
from dvae.tables.choices import Choice
from dvae.tables.ids import IdMatcher
from dvae.tables.items import ItemTable
from dvae.tables.preflib import PrefLib
from dvae.tables.sheet import Sheet, listed, name_key
from dvae.tables.table_file import open_table

logger = logging.getLogger(__name__)

_IDS = ("id", "itemid", "imageid")
_LIKELY_IDS = ("item", "image", "filename", "file", "filepath", "imagepath", "path", "name")


def read_items(path: PathLike, *, id_column: str | None = None) -> ItemTable:
    """Reads a table with one row an item, or the alternatives of a PrefLib file.

    Args:
        path: CSV, TSV or xlsx. `book.xlsx#Sheet` names a sheet.
        id_column: The column of ids, if it is not `id` or the like.
    """
    return _merge_repeats(_read_rows(path, id_column), fill_gaps=False)


def read_labels(path: PathLike, items: ItemTable, *, id_column: str | None = None) -> ItemTable:
    """Reads labels or factors: only the labelled items, spelt as in `items`, repeats merged."""
    table = _read_rows(path, id_column, or_plain_id=True)  # One --id serves the items too.
    if not table.columns:
        raise DvaeError(f"{path}: has ids and nothing else. Add a column of labels.")
    labelled = [i for i, row in enumerate(zip(*table.columns.values(), strict=True)) if any(row)]
    if not labelled:
        raise DvaeError(f"{path}: every label is empty. Fill some in.")
    return _merge_repeats(_respell(_take(table, labelled), items), fill_gaps=True)


def join_items(first: ItemTable, second: ItemTable) -> ItemTable:
    """The items of `first` with the columns of both. Items absent from `second` get unknowns."""
    second = _merge_repeats(_respell(second, first), fill_gaps=False)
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
    return ItemTable(first.ids, columns, f"{first.source} joined with {second.source}")


def read_choices(
    path: PathLike,
    items: ItemTable,
    *,
    winner: str | None = None,
    loser: str | None = None,
    where: Sequence[str] = (),
    by: str | None = None,
) -> list[Choice]:
    """Reads pairs, ratings or rankings as choices between `items`.

    Args:
        path: CSV, TSV, xlsx or PrefLib. The header says which form the choices have.
        items: The choices' ids are spelt as in this table.
        winner: The column of preferred items, if it is not `winner`.
        loser: The column of the other items, if it is not `loser`.
        where: Tests such as "Is Control=0" or "User!=7" that a row must pass. Several `=`
            tests of one column allow any of their values.
        by: The column that fills `Choice.group`. For PrefLib, "voter".
    """
    where = [where] if isinstance(where, str) else where
    expected = {name_key(name) for name in (winner, loser) if name}
    expected |= {*pairs.WINNERS, *pairs.ANSWERS, *rankings.RANKS, *rankings.RATINGS}
    table = open_table(path, expected | {*rankings.ORDERS, "1st", "rank1"})
    matcher = IdMatcher(items)
    if isinstance(table, PrefLib):
        if winner or loser or where or name_key(by or "voter") != "voter":
            raise DvaeError(
                f"{path}: a PrefLib file has no columns for --winner, --loser, --where or --by. "
                "Leave them out; --by=voter learns a rule for each order."
            )
        choices = rankings.from_preflib(table, matcher, by_order=bool(by))
    else:
        sheet = _filter(table, where)
        choices = _read_form(sheet, matcher, winner, loser, _groups(sheet, by))
    if not choices:
        raise DvaeError(f"{path}: no row puts one item above another. Add some choices.")
    return choices


def _read_form(
    sheet: Sheet,
    matcher: IdMatcher,
    winner: str | None,
    loser: str | None,
    groups: Sequence[str | None],
) -> list[Choice]:
    won = sheet.require(winner, "--winner") if winner else sheet.find(*pairs.WINNERS)
    lost = sheet.require(loser, "--loser") if loser else sheet.find(*pairs.LOSERS)
    if won is not None and lost is not None:
        if won == lost:
            raise DvaeError(f"{sheet.source}: --winner and --loser name one column. Name two.")
        return pairs.from_winners(sheet, won, lost, matcher, groups)
    answer = won if winner else sheet.find(*pairs.ANSWERS)
    for keys in pairs.SIDES:
        left, right = map(sheet.find, keys)
        if left is not None and right is not None and answer is not None:
            return pairs.from_sides(sheet, (left, right, answer), matcher, groups)
    if not (winner or loser):
        item = sheet.find(*_IDS[1:], *_LIKELY_IDS[:-1], "id", "name")
        score = sheet.find(*rankings.RANKS, *rankings.RATINGS, "ranking")
        if item is not None and score is not None:
            rated = name_key(sheet.names[score]) in rankings.RATINGS
            better = "higher" if rated else "lower"
            logger.info(f"{sheet.source}: a {better} {sheet.names[score]!r} is read as better.")
            return rankings.from_scores(sheet, item, score, matcher, groups, higher_is_better=rated)
        order = sheet.find(*rankings.ORDERS)
        if order is not None and any(">" in cell for cell in sheet.columns[order]):
            return rankings.from_orders(sheet, [order], matcher, groups)
        if places := rankings.place_columns(sheet):
            return rankings.from_orders(sheet, places, matcher, groups)
    raise DvaeError(
        f"{sheet.source}: cannot tell which item was preferred from the columns "
        f"{listed(sheet.names)}. Name two of them with --winner and --loser, or use a header "
        "such as winner,loser or left,right,choice or id,rating or id,rank or 1st,2nd,3rd."
    )


def _filter(sheet: Sheet, where: Sequence[str]) -> Sheet:
    def key(text: str) -> str:
        return plain_number(text) or text.casefold()

    tests: dict[tuple[int, bool], list[str]] = {}
    for test in where:
        name, equals, value = test.partition("=")
        if not equals or name.endswith(("<", ">")):
            raise DvaeError(f"--where={test!r} is not a test. Write Column=value or Column!=value.")
        column = sheet.require(name.removesuffix("!").strip(), "--where")
        values = tests.setdefault((column, not name.endswith("!")), [])
        values.append(value.removeprefix("=").strip())
    for (column, wanted), values in tests.items():
        texts, keys = sheet.texts(column), set(map(key, values))
        passes = {text: (key(text) in keys) == wanted for text in texts}
        if not any(passes.values()):
            raise DvaeError(
                f"{sheet.source}: no row passes --where on {sheet.names[column]!r}. Its values "
                f"are {listed(passes)}."
            )
        sheet = sheet.keep([position for position, text in enumerate(texts) if passes[text]])
    return sheet


def _groups(sheet: Sheet, by: str | None) -> Sequence[str | None]:
    if not by:
        return [None] * len(sheet.rows)
    column = sheet.require(by, "--by")
    texts = sheet.groups(column)
    if "" in texts:
        raise DvaeError(
            f"{sheet.place(texts.index(''), column)}: empty, so the row is in no group. Fill it "
            "in, or delete the row."
        )
    return texts


def _read_rows(path: PathLike, id_column: str | None, *, or_plain_id: bool = False) -> ItemTable:
    """One entry a row, with ids as they are written, repeats included."""
    sheet = open_table(path, {name_key(id_column or "id"), *_IDS})
    if isinstance(sheet, PrefLib):
        return ItemTable(tuple(sheet.names), {"name": tuple(sheet.names.values())}, sheet.source)
    if id_column and or_plain_id and name_key(id_column) not in map(name_key, sheet.names):
        id_column = id_column if sheet.find("id") is None else None
    key = sheet.require(id_column, "--id") if id_column else _id_column(sheet)
    ids = sheet.texts(key)
    if "" in ids:
        raise DvaeError(
            f"{sheet.place(ids.index(''), key)}: the id is empty. Fill it in, or delete the row "
            "if it holds units, totals or notes."
        )
    columns = {name: sheet.values(i) for i, name in enumerate(sheet.names) if i != key and name}
    return ItemTable(tuple(ids), columns, sheet.source, tuple(sheet.rows))


def _id_column(sheet: Sheet) -> int:
    if (column := sheet.find(*_IDS)) is not None:
        return column
    unnamed = not sheet.names[0]
    if unnamed and not all(text.isdigit() for text in sheet.texts(0)):
        return 0
    likely = [i for i, name in enumerate(sheet.names) if name_key(name) in _LIKELY_IDS]
    if len(likely) == 1:
        logger.info(f"{sheet.source}: {sheet.names[likely[0]]!r} is read as the id.")
        return likely[0]
    if unnamed and not likely:
        return 0
    raise DvaeError(
        f"{sheet.source}: cannot tell which of the columns {listed(sheet.names)} holds the ids. "
        "Call it `id` in a header row, or name it with --id."
    )


def _row(table: ItemTable, position: int) -> str:
    return f"row {table.rows[position]}" if table.rows else f"item {position + 1}"


def _take(table: ItemTable, positions: Sequence[int]) -> ItemTable:
    columns = {name: tuple(cells[i] for i in positions) for name, cells in table.columns.items()}
    rows = tuple(table.rows[i] for i in positions) if table.rows else ()
    return ItemTable(tuple(table.ids[i] for i in positions), columns, table.source, rows)


def _respell(table: ItemTable, items: ItemTable) -> ItemTable:
    matcher = IdMatcher(items)
    ids = tuple(
        matcher.match(text, f"{table.source}, {_row(table, position)}".__str__)
        for position, text in enumerate(table.ids)
    )
    return ItemTable(ids, table.columns, table.source, table.rows)


def _merge_repeats(table: ItemTable, *, fill_gaps: bool) -> ItemTable:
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
    return _take(ItemTable(table.ids, merged, table.source, table.rows), list(firsts.values()))

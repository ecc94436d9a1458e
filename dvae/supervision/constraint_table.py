"""Reads the table that `train --constraints` names. Its header says which form it has."""

import dataclasses
import logging
from collections.abc import Sequence

import numpy as np

from dvae.errors import DvaeError
from dvae.files import PathLike
from dvae.supervision.constraints import ARITY, UNNAMED, Constraints
from dvae.supervision.labels import MAX_FACTORS
from dvae.tables.cells import plain_number
from dvae.tables.ids import IdMatcher
from dvae.tables.items import ItemTable
from dvae.tables.sheet import Sheet, listed
from dvae.tables.table_file import open_table

logger = logging.getLogger(__name__)

# The first header that fits decides. After the images' columns comes that of the amount.
_HEADERS = (
    ("analogy", ("a", "b", "c", "d")),
    ("inequality", ("anchor", "nearer", "farther")),
    ("inequality", ("anchor", "positive", "negative")),
    ("inequality", ("a", "b", "c")),
    ("equality", ("a", "b", "same")),
    ("distance", ("a", "b", "distance")),
    ("change", ("before", "after", "change")),
    ("change", ("before", "after")),
)
_SAME = {
    **dict.fromkeys(("1", "yes", "y", "true", "same"), 1.0),
    **dict.fromkeys(("0", "-1", "no", "n", "false", "different"), 0.0),
}
_LARGEST = 1e30


def read_constraint_table(path: PathLike, ids: Sequence[str], views: int) -> Constraints:
    """Constraints on the images with these ids. `views` counts the factors, if none is named."""
    sheet = open_table(path, {"a", "anchor", "before", "factor"})
    if not isinstance(sheet, Sheet):
        raise DvaeError(f"{path}: a PrefLib file holds choices. Give it to `learn --pairs`.")
    matcher = IdMatcher(ItemTable(tuple(ids), {}, "the images of --data"))
    form, sheet, columns = _recognise(sheet, matcher)
    row_of = {item: row for row, item in enumerate(ids)}
    members = [matcher.match_column(sheet, column) for column in columns[: ARITY[form]]]
    rows = np.array([[row_of[item] for item in member] for member in members], np.int32).T
    amounts = np.zeros(len(rows), np.float32)
    for column in columns[ARITY[form] :]:
        amounts[:] = _amounts(sheet, column, form)
    names, factors = _factors(sheet, form)
    if form == "equality":
        for number, name in enumerate(names):
            if len(set(amounts[factors == number])) < 2:
                raise DvaeError(
                    f"{path}: every pair of {name!r} has the same answer, which a constant would "
                    "satisfy. Add both equal and unequal pairs."
                )
    return Constraints(form, names, len(names) or views, rows, factors, amounts)


def _recognise(sheet: Sheet, matcher: IdMatcher) -> tuple[str, Sheet, list[int]]:
    for form, keys in _HEADERS:
        columns = [column for key in keys if (column := sheet.find(key)) is not None]
        if len(columns) == len(keys):
            _check_unused(sheet, columns, vague=keys == ("a", "b", "c"))
            return form, sheet, columns
    if len(sheet.names) == 3 and all(map(matcher.lookup, sheet.names)):
        logger.info("%s: no header, so a row is read as anchor, nearer, farther.", sheet.source)
        whole = dataclasses.replace(
            sheet,
            names=_HEADERS[1][1],
            rows=[sheet.rows[0] - 1, *sheet.rows],
            columns=[[n, *cells] for n, cells in zip(sheet.names, sheet.columns, strict=True)],
        )
        return "inequality", whole, [0, 1, 2]
    raise DvaeError(
        f"{sheet.source}: cannot tell the form of constraint from the columns "
        f"{listed(sheet.names)}. Use the header a,b,same or a,b,distance or anchor,nearer,farther "
        "or a,b,c,d or before,after,change, and a column `factor`."
    )


def _check_unused(sheet: Sheet, used: Sequence[int], *, vague: bool) -> None:
    read = (*used, sheet.find("factor"))
    unused = [name for column, name in enumerate(sheet.names) if name and column not in read]
    if unused and vague:
        raise DvaeError(
            f"{sheet.source}: beside a,b,c stands {listed(unused)}, which may say which image was "
            "chosen. Put the images in order, under the header anchor,nearer,farther."
        )
    if unused:
        logger.warning("%s: not read: %s. Factors go under `factor`.", sheet.source, listed(unused))


def _amounts(sheet: Sheet, column: int, form: str) -> list[float]:
    amounts, least = [], 0 if form == "distance" else -_LARGEST
    for position, cell in enumerate(sheet.values(column)):
        if form == "equality":
            amount, wanted = _SAME.get((cell or "").casefold()), "yes or no"
        else:
            number, wanted = plain_number(cell or ""), "a number of 0 or more"
            amount = float(number) if number and least <= float(number) <= _LARGEST else None
        if form == "change":  # An empty cell is a change of unknown size, which is kept as 0.
            amount, wanted = 0.0 if cell is None else amount or None, "a number other than 0"
        if amount is None:
            raise DvaeError(
                f"{sheet.place(position, column)}: {sheet.columns[column][position][:40]!r} is "
                f"not {wanted}. Mend it, or delete the row."
            )
        amounts.append(amount)
    return amounts


def _factors(sheet: Sheet, form: str) -> tuple[tuple[str, ...], np.ndarray]:
    column = sheet.find("factor")
    texts = sheet.groups(column) if column is not None else []
    if column is None or not any(texts):
        if form not in UNNAMED:
            raise DvaeError(f"{sheet.source}: no row names its factor. Add a column `factor`.")
        return (), np.zeros(len(sheet.rows), np.int32)
    if "" in texts:
        raise DvaeError(
            f"{sheet.place(texts.index(''), column)}: empty, though other rows name their "
            "factor. Fill it in, or delete the row."
        )
    numbers = {name: number for number, name in enumerate(sorted(set(texts)))}
    if len(numbers) > MAX_FACTORS:
        raise DvaeError(
            f"{sheet.source}: names {len(numbers):,} factors. Keep up to {MAX_FACTORS}."
        )
    return tuple(numbers), np.array([numbers[text] for text in texts], np.int32)

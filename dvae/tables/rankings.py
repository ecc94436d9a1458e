"""Ratings, ranks and rankings."""

import functools
import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dvae.errors import DvaeError
from dvae.tables.cells import BLANKS, plain_number
from dvae.tables.choices import Choice, Ranking, ranked_pairs
from dvae.tables.columns import Columns
from dvae.tables.ids import IdMatcher
from dvae.tables.left_out import keep_known
from dvae.tables.nested import as_text, parsed, unwrap
from dvae.tables.preflib import PrefLib
from dvae.tables.sheet import Sheet

RANKS = ("rank", "position", "place")
RATINGS = ("rating", "score", "stars")
ORDERS = ("ranking", "order")
SCORES = ("rank", *RATINGS, "position", "place", "ranking")

_PLACE = re.compile(
    r"(?:rank|place|choice)([0-9]{1,4})|([0-9]{1,4})(?:st|nd|rd|th)(?:choice|place)?"
)
_PLAIN = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")


def place_columns(columns: Columns) -> list[int]:
    """Columns such as 1st, 2nd, 3rd or rank1, rank2, best first."""
    places = {}
    for column, key in columns.keys.items():
        if match := _PLACE.fullmatch(key):
            places[column] = int(match[1] or match[2])
        elif key in _ORDINALS:
            places[column] = _ORDINALS.index(key) + 1
    # `first,second` alone may only say in which order two items were shown.
    vague = {columns.keys[column] for column in places} <= {
        "first",
        "second",
        "choice1",
        "choice2",
    }
    return [] if vague or len(places) < 2 else sorted(places, key=places.__getitem__)


def unanswered(sheet: Sheet, column: int, skip_codes: Sequence[str]) -> list[bool]:
    """For each row, whether its cell is empty or one of these codes."""
    texts, skipped = sheet.texts(column), set(map(_code, skip_codes))
    own = {text: unwrap(text) for text in set(texts)}
    empty = {text for text, cell in own.items() if cell.casefold() in (*BLANKS, "none", "[]")}
    empty |= {text for text, cell in own.items() if skipped and _code(cell) in skipped}
    return [text in empty for text in texts]


def read_scores(sheet: Sheet, column: int, skip_codes: Sequence[str]) -> np.ndarray:
    """The number in each row, or NaN where there is none."""
    written = {cell: unwrap(cell) for cell in dict.fromkeys(sheet.columns[column])}
    skipped = set(map(_code, skip_codes))
    numbers = {}
    if sheet.separator in (",", None) and all(map(_PLAIN.fullmatch, written.values())):
        numbers = {cell: float(text) for cell, text in written.items()}  # The quick, usual case.
    else:
        columns = list(sheet.columns)
        columns[column] = list(map(written.__getitem__, columns[column]))
        values = replace(sheet, columns=columns).values(column)
        for cell, text in dict(zip(sheet.columns[column], values, strict=True)).items():
            if text is None or text == "None" or (skipped and _code(text) in skipped):
                numbers[cell] = math.nan
            elif (number := plain_number(text)) is None or math.isinf(float(number)):
                raise DvaeError(
                    f"{sheet.place(sheet.columns[column].index(cell), column)}: {text[:80]!r} is "
                    "not a number. Write a number, or leave the cell empty. If it means no "
                    "answer, give it to --skip_code."
                )
            else:
                numbers[cell] = float(number)
    scores = np.array(list(map(numbers.__getitem__, sheet.columns[column])))
    codes = [code for code in skipped if isinstance(code, float)]
    return np.where(np.isin(scores, codes), math.nan, scores)


def _code(cell: str) -> float | str:
    """The same for 99 and 99.0, and for words in either case."""
    return cell.strip().casefold() if (number := plain_number(cell)) is None else float(number)


def is_order(cell: str) -> bool:
    """Whether a cell is a whole ranking: `a > b = c`, or a list."""
    return ">" in cell or (isinstance(entries := parsed(cell), list) and len(entries) > 1)


def _tiers(cell: str) -> list[list[str]]:
    if isinstance(entries := parsed(cell), list):
        return [
            [as_text(one) for one in e] if isinstance(e, list) else [as_text(e)] for e in entries
        ]
    return [[text.strip() for text in tier.split("=")] for tier in cell.split(">")] if cell else []


def from_orders(columns: Columns, places: Sequence[int], matcher: IdMatcher) -> list[Ranking]:
    """Reads one ranking a row: a column a place, or one column such as `a > b = c`."""

    def entries(cell: str) -> list[str]:
        return [text for tier in _tiers(cell) for text in tier]

    left_out = keep_known(
        columns, places, matcher, entries if len(places) == 1 else None, whole_rows=False
    )
    sheet, rankings = columns.sheet, []
    for row, weight, *cells in zip(
        sheet.rows, columns.weights(), *map(sheet.texts, places), strict=True
    ):
        place = functools.partial(sheet.at, row)
        tiers = _tiers(cells[0]) if len(places) == 1 else [[cell] for cell in cells if cell]
        tiers = [[text for text in tier if text not in left_out] for tier in tiers]
        found = [[(matcher.match(text, place), row) for text in tier] for tier in tiers if tier]
        ranked = [item for tier in found for item, _ in tier]
        if len(set(ranked)) < len(ranked):
            raise DvaeError(f"{place()}: an item is ranked twice. Keep one of its places.")
        rankings.append(Ranking(found, None, weight))
    return rankings


def from_preflib(file: PrefLib, matcher: IdMatcher, by_order: bool) -> list[Choice]:
    """Reads PrefLib orders. The item table may know alternatives by name or by number."""
    by_name = {number: matcher.lookup(name) for number, name in file.names.items()}
    by_number = {number: matcher.lookup(number) for number in file.names}
    named, numbered = (len(set(found.values()) - {None}) for found in (by_name, by_number))
    spelling = file.names if named > numbered else {number: number for number in file.names}
    if named == numbered == len(file.names) and by_name != by_number:
        raise DvaeError(
            f"{file.source}: both the names and the numbers of its alternatives are item ids, "
            "and they disagree. Rename the alternatives."
        )
    rankings = []
    for index, (row, voters, tiers) in enumerate(file.orders, 1):
        place = f"{file.source}, row {row}"
        found = [[(matcher.match(spelling[n], place.__str__), row) for n in tier] for tier in tiers]
        if voters:
            rankings.append(Ranking(found, str(index) if by_order else None, voters))
    return ranked_pairs(rankings, file.source)

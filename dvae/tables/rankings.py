"""Ratings, ranks and rankings."""

import math
import re
from collections.abc import Sequence

from dvae.errors import DvaeError
from dvae.tables.cells import plain_number
from dvae.tables.choices import Choice, Ranking, ranked_pairs
from dvae.tables.columns import Columns
from dvae.tables.ids import IdMatcher
from dvae.tables.preflib import PrefLib
from dvae.tables.sheet import Sheet

RANKS = ("rank", "position", "place")
RATINGS = ("rating", "score", "stars")
ORDERS = ("ranking", "order")
SCORES = ("rank", *RATINGS, "position", "place", "ranking")

_PLACE = re.compile(
    r"(?:rank|place|choice)([0-9]{1,4})|([0-9]{1,4})(?:st|nd|rd|th)(?:choice|place)?"
)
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


def read_scores(
    sheet: Sheet, column: int, weights: Sequence[int], skip_codes: Sequence[str]
) -> dict[int, float]:
    """The number at each position of a column. Rows without one, or of weight 0, are left out."""
    scores, skipped = {}, set(map(_code, skip_codes))
    for position, cell in enumerate(sheet.values(column)):
        if cell is None or cell == "None" or not weights[position]:
            continue
        if skipped and _code(cell) in skipped:
            continue
        if (number := plain_number(cell)) is None or math.isinf(float(number)):
            raise DvaeError(
                f"{sheet.place(position, column)}: {cell!r} is not a number. Write a number, or "
                "leave the cell empty. If it means no answer, give it to --skip_code."
            )
        scores[position] = float(number)
    return scores


def _code(cell: str) -> float | str:
    """The same for 99 and 99.0, and for words in either case."""
    return cell.strip().casefold() if (number := plain_number(cell)) is None else float(number)


def from_orders(
    sheet: Sheet,
    columns: Sequence[int],
    matcher: IdMatcher,
    groups: Sequence[str | None],
    weights: Sequence[int],
) -> list[Ranking]:
    """Reads one ranking a row: a column a place, or one column such as `a > b = c`."""
    rankings = []
    rows = zip(sheet.rows, groups, weights, *map(sheet.texts, columns), strict=True)
    for row, group, weight, *cells in rows:
        place = f"{sheet.source}, row {row}"
        if len(columns) == 1:
            tiers = [tier.split("=") for tier in cells[0].split(">")] if cells[0] else []
        else:
            tiers = [[cell] for cell in cells if cell]
        found = [[(matcher.match(t.strip(), place.__str__), row) for t in tier] for tier in tiers]
        ranked = [item for tier in found for item, _ in tier]
        if len(set(ranked)) < len(ranked):
            raise DvaeError(f"{place}: an item is ranked twice. Keep one of its places.")
        rankings.append(Ranking(found, group, weight))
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

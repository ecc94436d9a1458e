"""Ratings and rankings, as the pairs that they order. Items that are level yield no pair."""

import itertools
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from dvae.errors import DvaeError
from dvae.tables import limits
from dvae.tables.cells import plain_number
from dvae.tables.choices import Choice
from dvae.tables.ids import IdMatcher
from dvae.tables.pairs import item_ids
from dvae.tables.preflib import PrefLib
from dvae.tables.sheet import Sheet, name_key

RANKS = ("rank", "position", "place")
RATINGS = ("rating", "score", "stars")
ORDERS = ("ranking", "order")

_PEOPLE = ("user", "person", "rater", "participant", "subject", "voter", "judge", "respondent")
_OCCASIONS = ("annotator", "worker", "group", "question", "query", "trial", "round", "list")
_PLACE = re.compile(
    r"(?:rank|place|choice)([0-9]{1,4})|([0-9]{1,4})(?:st|nd|rd|th)(?:choice|place)?"
)
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")


class _Ranking(NamedTuple):
    tiers: list[list[tuple[str, int]]]  # Best first; each item with its row.
    group: str | None
    weight: int = 1


def place_columns(sheet: Sheet) -> list[int]:
    """Columns such as 1st, 2nd, 3rd or rank1, rank2, best first."""
    places = {}
    for column, key in enumerate(map(name_key, sheet.names)):
        if match := _PLACE.fullmatch(key):
            places[column] = int(match[1] or match[2])
        elif key in _ORDINALS:
            places[column] = _ORDINALS.index(key) + 1
    # `first,second` alone may only say in which order two items were shown.
    vague = {name_key(sheet.names[column]) for column in places} <= {
        "first",
        "second",
        "choice1",
        "choice2",
    }
    return [] if vague or len(places) < 2 else sorted(places, key=places.__getitem__)


def from_scores(
    sheet: Sheet,
    item: int,
    score: int,
    matcher: IdMatcher,
    groups: Sequence[str | None],
    *,
    higher_is_better: bool,
) -> list[Choice]:
    """Reads one row an item. Items are compared only within one person and question."""
    keys = {noun + ending for noun in _PEOPLE + _OCCASIONS for ending in ("", "id")}
    scopes = [sheet.groups(i) for i, name in enumerate(sheet.names) if name_key(name) in keys]
    lists: dict[tuple[str | None, ...], dict[str, tuple[Decimal, int]]] = {}
    ids = item_ids(sheet, item, matcher)
    for position, cell in enumerate(sheet.values(score)):
        if cell is None:
            continue
        if (number := plain_number(cell)) is None:
            raise DvaeError(
                f"{sheet.place(position, score)}: {cell!r} is not a number. Write a number, or "
                "leave the cell empty."
            )
        value = -Decimal(number) if higher_is_better else Decimal(number)
        scores = lists.setdefault((groups[position], *(s[position] for s in scopes)), {})
        earlier, row = scores.setdefault(ids[position], (value, sheet.rows[position]))
        if earlier != value:
            raise DvaeError(
                f"{sheet.place(position, score)}: {ids[position]!r} has another value in row "
                f"{row}. Keep one, or add a column `user` or `question` that tells them apart."
            )
    rankings = []
    for (group, *_), scores in lists.items():
        ordered = sorted(scores.items(), key=lambda entry: entry[1])
        tiers = itertools.groupby(ordered, key=lambda entry: entry[1][0])
        rankings.append(_Ranking([[(i, row) for i, (_, row) in tier] for _, tier in tiers], group))
    return _pairs(rankings, sheet.source)


def from_orders(
    sheet: Sheet, columns: Sequence[int], matcher: IdMatcher, groups: Sequence[str | None]
) -> list[Choice]:
    """Reads one ranking a row: a column a place, or one column such as `a > b = c`."""
    rankings = []
    for row, group, *cells in zip(sheet.rows, groups, *map(sheet.texts, columns), strict=True):
        place = f"{sheet.source}, row {row}"
        if len(columns) == 1:
            tiers = [tier.split("=") for tier in cells[0].split(">")] if cells[0] else []
        else:
            tiers = [[cell] for cell in cells if cell]
        found = [[(matcher.match(t.strip(), place.__str__), row) for t in tier] for tier in tiers]
        ranked = [item for tier in found for item, _ in tier]
        if len(set(ranked)) < len(ranked):
            raise DvaeError(f"{place}: an item is ranked twice. Keep one of its places.")
        rankings.append(_Ranking(found, group))
    return _pairs(rankings, sheet.source)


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
            rankings.append(_Ranking(found, str(index) if by_order else None, voters))
    return _pairs(rankings, file.source)


def _pairs(rankings: Sequence[_Ranking], source: str) -> list[Choice]:
    sizes = [list(map(len, ranking.tiers)) for ranking in rankings]
    count = sum(sum(tiers) ** 2 - sum(size**2 for size in tiers) for tiers in sizes) // 2
    if count > limits.MAX_CHOICES:
        raise DvaeError(
            f"{source}: its rankings make {count:,} pairs, and the limit is "
            f"{limits.MAX_CHOICES:,}. Keep fewer rows, or split lists with a `question` column."
        )
    return [
        Choice(winner, loser, weight, False, group, row)
        for tiers, group, weight in rankings
        for better, worse in itertools.combinations(tiers, 2)
        for (winner, row), (loser, _) in itertools.product(better, worse)
    ]

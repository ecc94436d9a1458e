"""Reading users' choices. docs/tables.md lists the forms."""

import logging
from collections.abc import Sequence
from typing import Any

from dvae.errors import DvaeError
from dvae.files import PathLike
from dvae.tables import pairs, rankings
from dvae.tables.cells import plain_number
from dvae.tables.choices import Choice
from dvae.tables.ids import IdMatcher
from dvae.tables.items import ItemTable
from dvae.tables.judgements import Judgements, Rating, Reading
from dvae.tables.preflib import PrefLib
from dvae.tables.read import IDS, LIKELY_IDS
from dvae.tables.roles import make_roles
from dvae.tables.sheet import Sheet, listed, name_key
from dvae.tables.table_file import open_table

logger = logging.getLogger(__name__)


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


def read_judgements(
    path: PathLike, items: ItemTable | None = None, *, by: str | None = None, **roles: Any
) -> Judgements:
    """Reads choices or ratings, with who made them and how the file was read."""
    said = make_roles(roles)
    assert items is not None
    table = open_table(path, {*pairs.WINNERS, *pairs.ANSWERS, *rankings.RATINGS})
    sheet = None if isinstance(table, PrefLib) else _filter(table, said.where)
    who = sheet.find(name_key(said.person or "person")) if sheet else None
    used = {"person": [sheet.names[who]]} if sheet and who is not None else {}
    by = by or (used["person"][0] if used else None)
    if sheet and (score := sheet.find(*rankings.RATINGS)) is not None:
        ids = pairs.item_ids(sheet, sheet.require("id", "--item_column"), IdMatcher(items))
        rows = zip(ids, sheet.values(score), _groups(sheet, by), sheet.rows, strict=True)
        ratings = [Rating(i, float(v), g, r, (g or "",)) for i, v, g, r in rows if v]
        return Judgements(items, (), ratings, False, Reading(str(path), "ratings", used), sheet)
    found = read_choices(path, items, winner=said.winner, loser=said.loser, where=said.where, by=by)
    return Judgements(items, found, reading=Reading(str(path), used=used), sheet=sheet)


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
        item = sheet.find(*IDS[1:], *LIKELY_IDS[:-1], "id", "name")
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

"""Reading users' choices and ratings. docs/tables.md lists the forms."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from dvae.errors import DvaeError
from dvae.files import PathLike
from dvae.tables import picks, rankings
from dvae.tables.choices import Choice
from dvae.tables.ids import IdMatcher
from dvae.tables.items import ItemTable
from dvae.tables.judgements import Judgements, Pairs, Reading
from dvae.tables.preflib import PrefLib
from dvae.tables.read import preflib_items
from dvae.tables.reader import Reader, nothing_ordered
from dvae.tables.roles import Roles
from dvae.tables.several import open_tables
from dvae.tables.sheet import name_key
from dvae.tables.table_file import Table

logger = logging.getLogger(__name__)

_EXPECTED = {*picks.ANSWERS, *rankings.RANKS, *rankings.RATINGS, *rankings.ORDERS, "1st", "rank1"}


def read_choices(
    path: "Table | Sequence[PathLike]",
    items: ItemTable,
    *,
    winner: str | None = None,
    loser: str | None = None,
    where: Sequence[str] = (),
    by: str | None = None,
    **roles: Any,
) -> list[Choice]:
    """Reads pairs, picks, ratings or rankings as choices between `items`.

    Learning from the list uses the judgements as they were given, just as the command does.

    Args:
        path: A table or a DataFrame. Its header says which form the choices have.
        items: The choices' ids are spelt as in this table.
        winner: The column of preferred items, if it is not `winner`.
        loser: The column of the other items, if it is not `loser`.
        where: Tests such as "Is Control=0" or "User!=7" that a row must pass. Several `=`
            tests of one column allow any of their values.
        by: The column that fills `Choice.group`. For PrefLib, "voter".
        **roles: The other fields of `Roles`, such as `left`, `right` and `answer`.
    """
    found = read_judgements(path, items, winner=winner, loser=loser, where=where, by=by, **roles)
    if not (choices := found.pairs()):
        raise nothing_ordered(found.source)
    return Pairs(choices if by else [choice._replace(group=None) for choice in choices], found)


def read_judgements(
    path: "Table | Sequence[PathLike]",
    items: ItemTable | None = None,
    *,
    by: str | None = None,
    **roles: Any,
) -> Judgements:
    """Reads choices or ratings, with who made them and how the file was read.

    Args:
        path: A table or a DataFrame; or several tables, as a list, folder, pattern or archive.
        items: The ids are spelt as in this table. Without it, a file with one row an item or an
            alternative gives the attributes too, in the columns that have no role.
        by: The column that fills each judgement's `group`, if it is not the person's.
        **roles: The fields of `Roles`, such as `rating="liking"` or `left_code="f"`.

    Example:
        >>> judged = read_judgements("ratings.csv", items, rating="liking")  # doctest: +SKIP
        >>> learn_preferences(items, judged).verdict  # doctest: +SKIP
        'clear'
    """
    return read_with_roles(path, items, Roles.from_keywords(roles), by)


def read_without_flags(path: Table, items: ItemTable) -> Judgements:
    """For a command that has none of the reader's flags, which its messages may advise."""
    try:
        return read_judgements(path, items)
    except DvaeError as error:
        if " --" not in str(error):
            raise
        raise DvaeError(
            f"{error} This command lacks those flags, so change the table instead. Keep only the "
            "rows that answer one question, and empty any cell that is no answer. Then keep only "
            "the columns person, id and rating, or person, winner and loser, named in row 1."
        ) from error


def read_with_roles(
    path: "Table | Sequence[PathLike]",
    items: ItemTable | None,
    roles: Roles,
    by: str | None,
    compare: str | None = None,
) -> Judgements:
    """As `read_judgements`. It logs how the file was read, with `compare` as a column in use."""
    if items is not None and not isinstance(items, ItemTable):
        raise DvaeError(f"The items are {type(items).__name__}. Pass what read_items gives.")
    header = [roles.winner, roles.loser, roles.left, roles.answer, roles.chosen, *roles.options]
    expected = _EXPECTED | {name_key(name) for name in (*header, roles.rating, roles.rank) if name}
    expected |= {name_key(name) for name in (roles.hits, roles.out_of) if name}
    table = open_tables(path, expected, roles.encoding)
    if isinstance(table, PrefLib):
        found = _read_preflib(table, items or preflib_items(table), roles, by)
    else:
        found = Reader(table, items, roles, by, compare).read()
    if not len(found) or (len(found.shown) == 1 and not np.ptp(found.outcomes)):
        raise nothing_ordered(table.source)
    for line in found.reading.lines() if found.reading else ():
        logger.info("%s", line)
    return found


def _read_preflib(file: PrefLib, items: ItemTable, roles: Roles, by: str | None) -> Judgements:
    given = [f"--{role}" for role, value in asdict(roles).items() if value and role != "encoding"]
    if given or name_key(by or "voter") != "voter":
        raise DvaeError(
            f"{file.source}: a PrefLib file has no columns for {', '.join(given) or '--by'}. "
            "Leave that out; --by=voter learns a rule for each order."
        )
    choices = rankings.from_preflib(file, IdMatcher(items), by_order=bool(by))
    counts = {"rankings": len(file.orders), "pairs": len(choices)}
    people = sum(order.voters for order in file.orders)
    reading = Reading(file.source, "PrefLib orders", counts=counts, people=people)
    return replace(Judgements.of_choices(items, choices), ranked=True, reading=reading)

"""Finds the column of ids: the one whose cells match the items."""

import itertools
from collections.abc import Sequence

import numpy as np

from dvae.errors import DvaeError
from dvae.tables.cells import BLANKS, plain_number
from dvae.tables.columns import PEOPLE, Columns, with_id
from dvae.tables.ids import IDS, LIKELY_IDS, IdMatcher, shows_nothing
from dvae.tables.sheet import listed

_SAMPLE = 40


def _sample(texts: Sequence[str]) -> list[str]:
    distinct = [text for text in dict.fromkeys(texts) if text.casefold() not in BLANKS]
    shown = itertools.filterfalse(shows_nothing, distinct[:: max(1, len(distinct) // _SAMPLE)])
    return list(shown)


def share_of_ids(texts: Sequence[str], matcher: IdMatcher) -> float:
    """The share of a sample of the distinct cells that name an item."""
    sample = _sample(texts)
    return sum(map(matcher.knows, sample)) / max(1, len(sample))


def id_column(
    columns: Columns, matcher: IdMatcher | None, rows: np.ndarray, among: Sequence[int] = ()
) -> int | None:
    """The column that the user named, or else the one that holds ids in these rows.

    Whole numbers match numbered images by chance, so a column of them needs a name such as `id`,
    or to be `among` some likely ones, or to cover half of the items.
    """
    sheet = columns.sheet
    named = columns.find("item_column", *IDS[1:], *LIKELY_IDS[:-1], "id", "name")
    if columns.named("item_column") or matcher is None:
        return named if named is not None or sheet.names[0] else 0
    taken = {c for own in columns.used.values() for c in own}
    taken |= {c for c, key in columns.keys.items() if key in with_id(PEOPLE)}

    def cells(column: int) -> list[str]:
        texts = sheet.texts(column)
        return [texts[row] for row in rows.tolist()]

    def is_numbered(column: int) -> bool:
        return all(map(plain_number, _sample(cells(column))))

    fits = named is not None and share_of_ids(cells(named), matcher) > 0
    if named is not None and fits and not is_numbered(named):
        return named
    shares = {c: share_of_ids(cells(c), matcher) for c in columns.keys if c not in taken}
    found = [c for c, share in shares.items() if share >= 0.5 and not is_numbered(c)]
    if named is not None and fits:
        found = [named, *(column for column in found if len(set(cells(column))) > 1)]
    elif not found and named is None:
        found = [c for c in among if shares.get(c, 0) >= 0.5]
        found = found or [
            c
            for c, share in shares.items()
            if share == 1 and sheet.names[c] and 2 * len(set(cells(c))) >= matcher.count
        ]
    found = [c for c in found if len(set(cells(c))) > 1] or found
    if len(found) > 1:
        readings = {tuple(map(matcher.lookup, cells(column)[:1000])) for column in found}
        if len(readings) > 1:
            raise DvaeError(
                f"{sheet.source}: the columns {listed(sheet.names[c] for c in found)} all hold "
                "ids. Name that of the item that was judged with --item_column. If a row shows "
                "several items, use --options and --answer."
            )
    return found[0] if found else named

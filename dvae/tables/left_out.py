"""Leaves out, and counts, the rows that are no judgement of an item."""

import re
from collections.abc import Callable, Sequence

from dvae.tables.cells import BLANKS
from dvae.tables.columns import YES_NO, Columns
from dvae.tables.ids import IdMatcher, shows_nothing
from dvae.tables.nested import as_text, parsed

_REFUSED = {"rejected", "cancelled", "canceled", "returned", "timed-out", "timed out"}
_ACCEPTED = {"approved", "submitted", "accepted", "awaiting review", "completed", "pending"}
_CANCELLED = re.compile(r".*cancell?ed")


def as_list(text: str) -> list[str]:
    """The ids in a cell such as ["a", "b"] or a;b."""
    if isinstance(entries := parsed(text), list):
        return list(map(as_text, entries))
    return [part.strip(" '") for part in re.split("[,;|]", text.strip("[]"))]


def drop_rejected(columns: Columns) -> None:
    """Work that a crowdsourcing site marks as rejected or cancelled."""
    for column in [column for column in columns.ignored() if column in columns.keys]:
        distinct = set(columns.sheet.columns[column])
        if not 1 < len(distinct) < 20:
            continue
        words = {cell.strip().casefold() for cell in distinct}
        if words & _REFUSED and words <= _REFUSED | _ACCEPTED | BLANKS:
            wrong = [text in _REFUSED for text in columns.codes(column)]
        elif _CANCELLED.fullmatch(columns.keys[column]) and words <= YES_NO.keys():
            wrong = [YES_NO[text] for text in columns.codes(column)]
        else:
            continue
        columns.use("status", column)
        columns.leave_out(wrong, "rejected or cancelled")


def drop_without_items(columns: Columns, ids: Sequence[int], matcher: IdMatcher) -> None:
    """Such as a page of instructions. `ids` are the columns that name items."""

    def is_empty(text: str) -> bool:
        blank = text.casefold() in (*BLANKS, "none", "[]") or shows_nothing(text)
        return blank and not matcher.knows(text)

    each = []
    for texts in map(columns.sheet.texts, ids):
        empty = set(filter(is_empty, set(texts)))
        each.append([text in empty for text in texts])
    columns.leave_out(list(map(all, zip(*each, strict=True))), "no items")


def keep_known(
    columns: Columns,
    ids: Sequence[int],
    matcher: IdMatcher,
    split: Callable[[str], list[str]] | None = None,
    *,
    whole_rows: bool = True,
) -> set[str]:
    """Drops rows without items, or with one that is broken or unknown, and gives the latter ids.

    Args:
        columns: The sheet. An unknown id is an error, unless its roles say `skip_unknown`.
        ids: The columns that name items.
        matcher: Knows the ids.
        split: Gives the ids in a cell, if it holds several.
        whole_rows: If false, such rows stay, for the caller to leave out only those ids.
    """
    drop_without_items(columns, ids, matcher)
    sheet = columns.sheet
    cells = dict.fromkeys(text for column in ids for text in dict.fromkeys(sheet.texts(column)))
    parts = {cell: split(cell) if split else [cell] for cell in cells}
    named = {text for own in parts.values() for text in own if text.casefold() not in BLANKS}
    unknown = {text for text in named if not matcher.knows(text)}

    def rows_with(texts: set[str]) -> list[bool]:
        wrong = {cell for cell, own in parts.items() if not texts.isdisjoint(own)}
        rows = zip(*map(columns.sheet.texts, ids), strict=True)
        return [not wrong.isdisjoint(row) for row in rows] if wrong else []

    if unknown and (unknown == named or not columns.roles.skip_unknown):
        position = rows_with(unknown).index(True)
        column, text = next(
            (c, text) for c in ids for text in parts[sheet.texts(c)[position]] if text in unknown
        )
        remedy = f"{len(unknown):,} of {len(named):,} ids have no item. Mend them"
        remedy += "." if unknown == named else ", or add --skip_unknown to leave them out."
        raise matcher.unknown(text, sheet.place(position, column), remedy)
    broken = set(filter(matcher.is_skipped, named))
    for texts, reason in ((unknown, "unknown id"), (broken, "broken image")):
        if whole_rows:
            columns.leave_out(rows_with(texts), reason)
        elif texts:
            columns.left_out[reason] += sum(rows_with(texts))
    return unknown | broken

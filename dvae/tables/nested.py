"""Expands lists and JSON that stand inside cells into columns and rows of their own.

A record's fields become columns such as `response.Q0`. A list of records gives each a row, but
only where a column inside it is needed. Otherwise a log of mouse movements, say, would multiply
the one rating beside it.
"""

import ast
import json
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

from dvae.errors import DvaeError
from dvae.tables import limits
from dvae.tables.reshape import explode
from dvae.tables.sheet import Sheet, listed, name_key

_MOST_DEPTH = 16


def as_text(value: Any) -> str:
    """A value of JSON, Parquet or a DataFrame as a cell."""
    if value is None or (isinstance(value, list | dict) and not value):
        return ""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.15g}"
    if getattr(value, "ndim", 0):  # pandas keeps a list as an array.
        return as_text(value.tolist())
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, default=str, ensure_ascii=False)
    return str(value)


def parsed(cell: str) -> Any:
    """The list or record in a cell, written as JSON or as Python prints it; or else the cell."""
    if not cell.lstrip().startswith(("[", "{")):
        return cell
    for parse in (json.loads, ast.literal_eval):
        try:
            if isinstance(value := parse(cell.strip()), list | dict):
                return value
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return cell


def fields(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """The values inside nested records, with names such as data.left."""
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from fields(inner, f"{name}.{key}" if name else str(key))
    else:
        yield name, value


def expand_records(sheet: Sheet, is_needed: Callable[[str], bool]) -> Sheet:
    """Expands the cells that hold records. `is_needed` recognises the columns that will be read."""
    for _ in range(_MOST_DEPTH):
        before = sheet
        for name in before.names:
            sheet = _expand(sheet, sheet.names.index(name), is_needed)
        if sheet is before:
            break
    return sheet


def _expand(sheet: Sheet, column: int, is_needed: Callable[[str], bool]) -> Sheet:
    name, cells = sheet.names[column], sheet.columns[column]
    values = {cell: parsed(cell) for cell in dict.fromkeys(cells) if "{" in cell}
    records = {cell: _records(value) for cell, value in values.items() if _records(value)}
    if not (name and records):
        return sheet
    flat = {cell: [dict(fields(one, name)) for one in own] for cell, own in records.items()}
    names = list(dict.fromkeys(key for own in flat.values() for one in own for key in one))
    several = any(len(own) > 1 for own in flat.values())
    inside = (key for value in values.values() for key in _all_names(value, name))
    if several and not any(map(is_needed, (name, *inside))):
        return sheet
    if not set(names).isdisjoint(set(sheet.names) - {name}):
        return sheet  # The table has been expanded already.
    limits.check_size(len(cells), len(sheet.names) + len(names), sheet.source)
    plain = {cell for cell in cells if cell not in flat and parsed(cell) not in ("", [], {})}
    lists = {}
    for key in dict.fromkeys([name, *names] if plain else names):
        own = {cell: [as_text(one.get(key)) for one in found] for cell, found in flat.items()}
        rest = {cell: [cell] for cell in plain} if key == name else {}
        lists[key] = [own.get(cell) or rest.get(cell) or [""] for cell in cells]
    if several:
        return explode(sheet, lists, [column])
    new = [[entries[0] for entries in own] for own in lists.values()]
    return replace(
        sheet,
        names=[*sheet.names[:column], *lists, *sheet.names[column + 1 :]],
        columns=[*sheet.columns[:column], *new, *sheet.columns[column + 1 :]],
    )


def _records(value: Any) -> list[dict[str, Any]]:
    each = value if isinstance(value, list) else [value]
    return each if any(each) and all(isinstance(one, dict) for one in each) else []


def _all_names(value: Any, name: str, depth: int = 0) -> Iterator[str]:
    for record in _records(value) if depth < _MOST_DEPTH else ():
        for key, inner in fields(record, name):
            yield key
            yield from _all_names(inner, key, depth + 1)


def unwrap(cell: str) -> str:
    """The entry of a list of one, as PsychoPy keeps a key."""
    value = parsed(cell)
    return as_text(value[0]) if isinstance(value, list) and len(value) == 1 else cell


def settle_field(sheet: Sheet, name: str, rows: Callable[[], Sequence[int]]) -> Sheet:
    """Lets the name of an expanded column stand for its one field that these rows fill in."""
    family = [c for c, own in enumerate(sheet.names) if is_within(own, name)]
    if all(name_key(sheet.names[c]) == name_key(name) for c in family):
        return sheet
    positions = rows()
    filled = [c for c in family if any(sheet.columns[c][k] not in ("", "null") for k in positions)]
    if any(name_key(sheet.names[c]) == name_key(name) for c in filled):
        return sheet
    if len(filled) > 1:
        raise DvaeError(
            f"{sheet.source}: the column {name!r} holds several fields: "
            f"{listed(sheet.names[c] for c in filled)}. Name the one to read, with --rating or "
            "--answer."
        )
    if not filled:
        return sheet
    kept = [c for c, own in enumerate(sheet.names) if name_key(own) != name_key(name)]
    names = [name if c == filled[0] else sheet.names[c] for c in kept]
    return replace(sheet, names=names, columns=[sheet.columns[c] for c in kept])


def is_within(column: str, name: str) -> bool:
    """Whether a column is `name`, or a field of it."""
    parts = column.split(".")
    return name_key(name) in (name_key(".".join(parts[: k + 1])) for k in range(len(parts)))


def expand_lists(sheet: Sheet, outcome: int, trial: str, spare: Collection[int]) -> Sheet:
    """Gives each entry of the outcome's lists a row, with those of the lists beside them.

    Lists of one length, such as of ids and of their ranks, go together. The new column `trial`
    says which row they came from. The `spare` columns stay as they are.
    """

    def lists(column: int) -> list[list[str]]:
        values = {cell: parsed(cell) for cell in dict.fromkeys(sheet.columns[column])}
        own = {c: list(map(as_text, v)) for c, v in values.items() if isinstance(v, list)}
        return [own.get(cell, []) for cell in sheet.columns[column]] if own else []

    found = {outcome: lists(outcome)}
    lengths = list(map(len, found[outcome]))
    if max(lengths, default=0) < 2:
        return sheet
    for column in set(range(len(sheet.names))) - {outcome, *spare}:
        own = lists(column)
        wrong = [k for k, entries in enumerate(own) if lengths[k] not in (0, len(entries))]
        if own and not wrong:
            found[column] = own
        elif own and 2 * len(wrong) < len(own):
            raise DvaeError(
                f"{sheet.place(wrong[0], column)}: a list of {len(own[wrong[0]])} stands beside "
                f"{lengths[wrong[0]]} in {sheet.names[outcome]!r}. Mend the row, or delete it."
            )
    if len(found) == 1:
        return sheet
    new = {
        sheet.names[c]: [
            own if length else [""] for own, length in zip(found[c], lengths, strict=True)
        ]
        for c in sorted(found)
    }
    new[trial] = [[str(row)] * (n or 1) for row, n in zip(sheet.rows, lengths, strict=True)]
    return explode(sheet, new, list(found))

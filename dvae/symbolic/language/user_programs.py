"""A user's own ASP over `value/2`, run on each item in a child process that can be ended."""

import contextlib
import functools
import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from dvae.errors import DvaeError
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.language import asp
from dvae.symbolic.language.columns import Cells, Column, with_decimals
from dvae.symbolic.las.process import exchange
from dvae.tables.items import ItemTable, Wording, no_such_column

logger = logging.getLogger(__name__)

SECONDS, SECONDS_AN_ITEM = 30, 0.01
MAX_DEFINITIONS = 2000


class Program(NamedTuple):
    """ASP that has passed the checks that a task's must pass.

    Attributes:
        text: One statement a line, with any included files.
        attributes: The columns that it reads, or None if it may read any.
        predicates: All that it mentions.
        weighs: Whether it has weak constraints.
    """

    text: str
    attributes: list[str] | None
    predicates: list[str]
    weighs: bool


def checked_text(path: str) -> str:
    """The file's ASP, one statement a line, once it has passed the checks of a task's."""
    return str(_run(path, None, ())["program"])


def read_program(path: str) -> Program:
    found = _run(path, None, ())
    if "value" not in found["predicates"]:
        raise DvaeError(
            f"{path}: it never looks at an item. Items are described by facts such as "
            'value("colour","red"), so write the rules over those.'
        )
    for name in found["undefined"]:
        logger.warning(
            "%s: nothing defines %s, so it never holds. Mend its spelling, or copy in its "
            "definition from your task's background.",
            *(path, name),
        )
    return Program(found["program"], found["attributes"], found["predicates"], found["weighs"])


def inputs(
    attributes: Sequence[str] | None,
    items: ItemTable,
    columns: Sequence[Column],
    known: Sequence[Column] = (),
) -> list[Column]:
    """How to write the columns that a program reads. Those in `known` stay as they were saved."""
    saved, readings = {c.name: c for c in known}, {c.name: c for c in columns}
    found = []
    for name in readings if attributes is None else attributes:
        if name not in readings:
            raise DvaeError(f"{no_such_column(items, name)} The ASP asks for that column.")
        found.append(saved.get(name) or with_decimals(readings[name], items))
        if found[-1].decimals and name not in saved:
            logger.warning("In ASP, %s is written times 10^%d.", name, found[-1].decimals)
    return found


def answers(name: str, text: str, items: ItemTable, columns: Sequence[Column]) -> list[Any]:
    """For each item, what `evaluate` finds, or None if the program has no answer set."""
    facts = []
    for column in columns:
        cells = Cells(column, items)
        own = [asp.normal_rule(("value", column.name, asp.symbol(column, v))) for v in cells.values]
        facts.append([own[code] if code >= 0 else "" for code in cells.codes.tolist()])
    described = ["".join(row) for row in zip(*facts, strict=True)] or [""] * len(items.ids)
    distinct = tuple(dict.fromkeys(described))
    found = dict(zip(distinct, _run_text(name, text, distinct)["answers"], strict=True))
    return [found[item] for item in described]


def with_definitions(
    name: str,
    text: str,
    items: ItemTable,
    columns: Sequence[Column],
    atoms: Sequence[str] | None = None,
) -> tuple[ItemTable, list[Column]]:
    """Adds a column for each of `atoms`, or else for each atom that holds for only some items."""
    found = answers(name, text, items, columns)
    for item, answer in zip(items.ids, found, strict=True):
        if answer is None or not answer["only"]:
            raise DvaeError(
                f"{name}: it has {'several answer sets' if answer else 'no answer set'} for item "
                f"{item!r}. Give only definitions, with no choices or constraints."
            )
    holding = [set(answer["atoms"]) for answer in found]
    if atoms is None:
        atoms = sorted(set().union(*holding) - set.intersection(*holding))
        if clashing := [atom for atom in atoms if atom in items.columns]:
            raise DvaeError(
                f"{name}: {clashing[0]} is also a column of {items.source}. Rename one."
            )
        if len(atoms) > MAX_DEFINITIONS:
            raise DvaeError(
                f"{name}: it defines {len(atoms):,} atoms, and the limit is {MAX_DEFINITIONS:,}. "
                "Name those that rules may use with #show."
            )
    cells = {atom: tuple("yes" if atom in own else "no" for own in holding) for atom in atoms}
    phrases = {atom: {"yes": atom.replace("_", " ")} for atom in atoms}
    derived = [
        Column(a, False, derived=True, wording=Wording("presence", phrases[a], origin="user"))
        for a in atoms
    ]
    return replace(items, columns={**items.columns, **cells}), derived


def _run(path: str, text: str | None, items: Sequence[str]) -> dict[str, Any]:
    seconds = SECONDS + SECONDS_AN_ITEM * len(items)
    request = {"path": path, "text": text, "items": items}
    with contextlib.closing(exchange(request, Deadline(seconds))) as stream:
        found = dict(stream)
    if "done" not in found:
        raise DvaeError(
            f"{path}: clingo had not finished after {seconds:.0f} seconds. Look for a rule that "
            "grounds without end."
        )
    return dict(found["done"])


_run_text = functools.lru_cache(4)(_run)  # Ranks, reasons and facts all ask the same.

"""Writes what the table learner solves as a task in ILASP's standard form."""

from collections.abc import Iterator, Sequence

import clingo
from clingo import Function, String

from dvae.symbolic.language import asp
from dvae.symbolic.language.columns import Cells, Column, Literal
from dvae.symbolic.language.vocabulary import Vocabulary
from dvae.symbolic.las.task import FORMAT_VERSION
from dvae.symbolic.las.tokens import PRAGMA
from dvae.symbolic.ranking.task import Limits
from dvae.tables.items import ItemTable
from dvae.targets.orderings import Orderings

TESTS = {"=": "is", "!=": "is_not", "<=": "at_most", ">=": "at_least"}


def ranking_task(
    items: ItemTable,
    columns: Sequence[Column],
    orderings: Orderings,
    max_literals: int,
    limits: Limits,
) -> Iterator[str]:
    """The lines of a task with one `#pos` an item and one `#brave_ordering` a choice."""
    items, columns, notes = _exact(items, columns)
    vocabulary, named = Vocabulary(items, columns), {column.name: column for column in columns}
    yield from _header(limits.rules, max_literals, "--max-wc-length")
    yield from notes
    yield from _conditions(vocabulary.literals, named, "#modeo", max_literals)
    yield from ("#weight(1).", "#weight(-1).", f"#maxp({min(limits)}).")
    for scale in vocabulary.scales:
        for level in range(1, min(limits) + 1):
            for graded in (scale, scale._replace(operator="more")):
                yield f"1 ~ {asp.weak_constraint([graded], 1, level, 0, named)}"
    yield ""
    for row in range(len(items.ids)):
        yield from _example(f"item{row + 1}", "", "", items, columns, row)
    yield ""
    rows = zip(orderings.better, orderings.worse, orderings.weights, orderings.ties, strict=True)
    for number, (better, worse, weight, tie) in enumerate(rows, 1):
        sides = f"item{better + 1}, item{worse + 1}, {'=' if tie else '<'}"
        yield f"#brave_ordering(choice{number}@{weight}, {sides})."


def label_task(
    items: ItemTable,
    columns: Sequence[Column],
    labels: Sequence[str],
    order: Sequence[str],
    *,
    max_literals: int,
    max_rules: int,
    penalty: int,
) -> Iterator[str]:
    """The lines of a task whose classes are tried in `order`. The last is the default."""
    items, columns, notes = _exact(items, columns)
    vocabulary, named = Vocabulary(items, columns), {column.name: column for column in columns}
    heads = [Function("label", [String(label)]) for label in order[:-1]]
    yield from _header(max_rules, max_literals, "-ml", heads=len(heads))
    yield from notes
    yield from _conditions(vocabulary.literals, named, "#modeb", max_literals)
    yield from (f"#modeh({head})." for head in heads)
    yield ""
    for row, label in enumerate(labels):
        place = order.index(label)
        own, earlier = (", ".join(map(str, h)) for h in (heads[place : place + 1], heads[:place]))
        yield from _example(f"item{row + 1}@{penalty}", own, earlier, items, columns, row)


def _exact(
    items: ItemTable, columns: Sequence[Column]
) -> tuple[ItemTable, list[Column], list[str]]:
    """Replaces values by their ranks where clingo's integers could not tell them all apart."""
    cells, exact, notes = dict(items.columns), [], []
    for column in columns:
        read = Cells(column, items)
        if len({asp.symbol(column, value) for value in read.values}) < len(read.values):
            cells[column.name] = tuple(str(c + 1) if c >= 0 else None for c in read.codes.tolist())
            column = Column(column.name, ordered=True)
            notes.append(f"% The values of {column.name!r} are given as ranks, from 1.")
        exact.append(column)
    return ItemTable(items.ids, cells, items.source), exact, notes


def _header(max_rules: int, max_literals: int, flag: str, heads: int = 0) -> Iterator[str]:
    yield "% Written by dvae. The next line keeps dvae to the rule space of its table learner."
    yield f"{PRAGMA}({FORMAT_VERSION}, max_rules({max_rules}), max_literals({max_literals}))."
    if max_literals > 3:
        length = f" --max-rule-length={max_literals + 1}" if heads else ""
        yield f"% ILASP needs {flag}={max_literals}{length}."
    yield f"#max_penalty({max_rules * (max_literals + bool(heads)) * max(1, heads)})."
    yield ""


def _conditions(
    literals: Sequence[Literal], columns: dict[str, Column], mode: str, recall: int
) -> Iterator[str]:
    """Each condition is one atom, so that it has length 1 as it does in a table."""
    for literal in literals:
        value = asp.symbol(columns[literal.attribute], literal.value)
        test = Function(TESTS[literal.operator], [String(literal.attribute), value])
        yield asp.normal_rule(("holds", test), [literal], columns)
        yield f"#constant(condition, {test})."
    if literals:
        yield f"{mode}({recall}, holds(const(condition)), (positive))."


def _example(
    name: str,
    inclusions: str,
    exclusions: str,
    items: ItemTable,
    columns: Sequence[Column],
    row: int,
) -> Iterator[str]:
    facts: list[clingo.Symbol] = [
        Function("value", [String(column.name), asp.symbol(column, cell)])
        for column in columns
        if (cell := items.columns[column.name][row]) is not None
    ]
    yield f"% {items.ids[row]!r}"
    context = " ".join(f"{fact}." for fact in facts)
    yield f"#pos({name}, {{{inclusions}}}, {{{exclusions}}}, {{{context}}})."

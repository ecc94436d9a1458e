"""What preference rules and label rules share: their columns, their file and their display."""

import html
import json
import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from dvae.errors import DvaeError
from dvae.files import PathLike, write_text
from dvae.symbolic.language import asp
from dvae.symbolic.language.columns import Cells, Column, Literal
from dvae.symbolic.language.user_programs import with_definitions
from dvae.tables.items import ItemTable, no_such_column

logger = logging.getLogger(__name__)

FORMAT_VERSION = 2
RECORD_PREFIX = "% dvae: "


@dataclass(frozen=True, kw_only=True)
class RuleSet(ABC):
    """Rules over the columns of an item table.

    Attributes:
        rules: Named tuples, each with its `literals`.
        columns: How the columns that the rules mention were read.
        fingerprint: Of the discovered concepts that the rules speak of, if any.
        background: The user's own ASP, which defines the derived columns.
    """

    task: ClassVar[str]
    _shown: ClassVar[tuple[str, ...]] = ("item",)
    rules: tuple[Any, ...]
    columns: tuple[Column, ...] = field(repr=False)
    fingerprint: str | None = field(default=None, repr=False)
    background: str = field(default="", repr=False)

    @property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @abstractmethod
    def asp(self) -> list[str]:
        """One line of ASP for each rule."""

    @abstractmethod
    def english(self) -> list[str]:
        """One sentence for each line of `asp`, or a single one that says there is no rule."""

    @abstractmethod
    def _answers(self, items: ItemTable) -> list[Any]:
        """What the rules say about each item."""

    def _statements(self) -> list[str]:
        """The rules as they stand in the saved file, with any comments and auxiliary rules."""
        return self.asp()

    def _notes(self) -> list[str]:
        """What a reader of the saved file should know beside the rules."""
        return []

    def program(self) -> str:
        """The text of the saved file: a program for plain clingo, with comments."""
        lines = [
            f"Rules for {self.task}, learnt by dvae.",
            "",
            *self.english(),
            *self._notes(),
            "",
            "Describe one item by facts value(Attribute,Value), leaving out what is unknown.",
            *(f"{c.name} is written times 10^{c.decimals}." for c in self.columns if c.decimals),
            *(f"{c.name} counts from 1: {', '.join(c.order)}." for c in self.columns if c.order),
        ]
        # Every line of a name stays behind a "% ", which cannot open a block comment.
        comments = [f"% {part}".rstrip() for line in lines for part in line.splitlines() or [""]]
        record = {"format_version": FORMAT_VERSION, "task": self.task, **asdict(self)}
        for column in record["columns"]:
            column["wording"] = column["wording"] and column["wording"]._asdict()
        background = self.background.split("\n") if self.background else []
        parts = [comments, self._statements(), background, [RECORD_PREFIX + json.dumps(record)]]
        return "\n\n".join("\n".join(part) for part in parts if part) + "\n"

    def save(self, path: PathLike) -> None:
        write_text(path, self.program())

    def facts(self, items: ItemTable) -> str:
        """The items as a program for plain clingo, with one answer set for each."""
        expected = self._answers(items)
        columns, given = self.by_name, [c for c in self.columns if not c.derived]
        cells = {
            column.name: tuple(
                cell and _rounded(column, cell) for cell in items.columns[column.name]
            )
            for column in given
        }

        def as_written(test: Literal) -> Literal:
            return test._replace(value=_rounded(columns[test.attribute], test.value))

        rules = tuple(r._replace(literals=tuple(map(as_written, r.literals))) for r in self.rules)
        if replace(self, rules=rules)._answers(ItemTable(items.ids, cells)) != expected:
            units = [f"{c.name} in units of 10^{-c.decimals}" for c in self.columns if c.ordered]
            raise DvaeError(
                f"{items.source}: clingo's integers hold {', '.join(units)}, up to 9 digits, and "
                "that is too coarse for these items. Round the table, or do without the facts."
            )
        return "\n".join(asp.item_program(items, given, self._shown)) + "\n"

    def warn_of_idle_rules(self, items: ItemTable) -> None:
        """Logs each condition that no item meets because of an empty column or another spelling."""
        cells = self._cells(items)
        for test in dict.fromkeys(test for rule in self.rules for test in rule.literals):
            own = cells[test.attribute]
            alike = [v for v in own.values if v.strip().casefold() == test.value.casefold()]
            if not own.values:
                why = "the column is empty. Fill it in"
            elif own.column.ordered or own.column.derived or test.value in alike:
                continue
            elif alike:
                why = f"the table says {alike[0]!r} where the rule says {test.value!r}. Respell it"
            else:
                some = ", ".join(map(repr, own.values[:5])) + ", ..." * (len(own.values) > 5)
                why = f"no item has {test.value!r}, only {some}. Check the spelling"
            effect = "applies to every item" if own.values and test.operator == "!=" else None
            logger.warning(
                "%s: the rule on %r %s, because %s.",
                *(items.source, test.attribute, effect or "never applies", why),
            )

    def completed(self, items: ItemTable) -> ItemTable:
        """The items with every column that the rules need, the derived ones included."""
        for column in self.columns:
            if column.name not in items.columns and not column.derived:
                raise DvaeError(
                    f"{no_such_column(items, column.name)} The rules need that column, so give "
                    "a table like the one that they were learnt from."
                )
        atoms = [column.name for column in self.columns if column.derived]
        if not atoms:
            return items
        given = [column for column in self.columns if not column.derived]
        return with_definitions("The rules' background", self.background, items, given, atoms)[0]

    def _cells(self, items: ItemTable) -> dict[str, Cells]:
        items = self.completed(items)
        return {column.name: Cells(column, items) for column in self.columns}

    def __str__(self) -> str:
        return "\n".join(self.english())

    def _repr_html_(self) -> str:
        cell = '<td style="text-align:left">{}</td>'.format
        rows = [
            f"<tr>{cell(html.escape(words))}{cell(f'<code>{html.escape(code)}</code>')}</tr>"
            for words, code in zip(self.english(), self.asp() or [""], strict=True)
        ]
        return f"<table>{''.join(rows)}</table>"


def body_holds(literals: Sequence[Literal], cells: dict[str, Cells]) -> np.ndarray:
    return np.logical_and.reduce([cells[test.attribute].holds(test) for test in literals])


def mentioned(columns: Sequence[Column], bodies: Sequence[Sequence[Literal]]) -> tuple[Column, ...]:
    names = {literal.attribute for body in bodies for literal in body}
    return tuple(column for column in columns if column.name in names)


def _rounded(column: Column, cell: str) -> str:
    """The value that a cell has once it is written as ASP."""
    if not column.ordered or column.order:
        return cell
    return f"{asp.scaled(column, cell)}e{-column.decimals}"

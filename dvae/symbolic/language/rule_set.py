"""What preference rules and label rules share: their columns, their file and their display."""

import html
import json
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from dvae.errors import DvaeError
from dvae.files import PathLike, write_text
from dvae.symbolic.language import asp
from dvae.symbolic.language.columns import Cells, Column, Literal
from dvae.symbolic.language.user_programs import with_definitions
from dvae.symbolic.tuning import FIRM
from dvae.tables.items import ItemTable, Wording, no_such_column
from dvae.tables.sheet import listed

logger = logging.getLogger(__name__)

FORMAT_VERSION = 3
RECORD_PREFIX = "% dvae: "


class Statement(NamedTuple):
    """One rule in words, in the parts that a page lays out.

    Attributes:
        english: Its whole sentence.
        asp: Its line of ASP.
        verb: For a preference, "prefer" or "avoid".
        thing: What follows the verb, such as "a tall back".
        worth: Its points, or its place among the priorities.
    """

    english: str
    asp: str
    verb: str = ""
    thing: str = ""
    worth: str = ""

    @property
    def phrase(self) -> str:
        return f"{self.verb} {self.thing}".strip()


@dataclass(frozen=True, kw_only=True)
class RuleSet(ABC):
    """Rules over the columns of an item table.

    Attributes:
        rules: Named tuples, each with its `literals` over column ids.
        columns: How the columns that the rules mention were read, and what they are called.
        fingerprint: Of the discovered concepts that the rules speak of, if any.
        background: The user's own ASP, which defines the derived columns.
        probabilities: For each rule, how probable it is that it belongs. Empty if unknown.
        firm_from: The probability under which a rule is a guess.
        verdict: "clear", "weak" or "none", if the rules were judged.
    """

    task: ClassVar[str]
    applicable: ClassVar[bool] = True
    _shown: ClassVar[tuple[str, ...]] = ("item",)
    rules: tuple[Any, ...]
    columns: tuple[Column, ...] = field(repr=False)
    fingerprint: str | None = field(default=None, repr=False)
    background: str = field(default="", repr=False)
    probabilities: tuple[float, ...] = field(default=(), repr=False, compare=False)
    firm_from: float = field(default=FIRM, repr=False, compare=False)
    verdict: str | None = field(default=None, repr=False, compare=False)

    @classmethod
    def from_names(cls, rules: Sequence[Any], columns: Sequence[Column], **fields: Any) -> Self:
        """From rules over a table's names. Only the columns that they mention are kept."""
        used = {literal.attribute for rule in rules for literal in rule.literals}
        kept = {column.name: column for column in columns if column.name in used}
        over_ids = _with_literals(rules, lambda literal: kept[literal.attribute].to_ids(literal))
        return cls(rules=over_ids, columns=tuple(kept.values()), **fields)

    @cached_property
    def shown(self) -> tuple[Any, ...]:
        """The rules over the columns' names and cells."""
        by_id = {column.id: column for column in self.columns}
        return _with_literals(self.rules, lambda test: by_id[test.attribute].to_names(test))

    @property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @property
    def guesses(self) -> list[bool]:
        """For each rule, whether it is too doubtful to be stated as firm."""
        doubtful = [p < self.firm_from or self.verdict == "none" for p in self.probabilities]
        return doubtful or [False] * len(self.rules)

    def named(self, wordings: Mapping[str, Wording], fingerprint: str | None) -> Self:
        """The same rules, shown under the names of these concepts, which are given by column."""
        concepts = {wording.id: (name, wording) for name, wording in wordings.items()}
        tests = [literal for rule in self.rules for literal in rule.literals]
        compared = {literal.attribute for literal in tests if literal.operator != "="}

        def renamed(old: Column) -> Column:
            if old.wording is None or old.id not in concepts:
                return old
            name, wording = concepts[old.id]
            if wording.values == old.wording.values:
                return replace(old, name=name, wording=wording)
            ordered = old.id in compared
            order = wording.values if ordered else ()
            return replace(old, name=name, wording=wording, ordered=ordered, order=order)

        return replace(self, columns=tuple(map(renamed, self.columns)), fingerprint=fingerprint)

    def with_ids(self, wordings: Mapping[str, Wording]) -> Self:
        """Ties rules that know a run's concepts only by name to those concepts, given by column.

        Such rules were learnt from an exported table, or saved in format version 1 or 2.
        """
        tied = self.by_name
        for name, column in self.by_name.items():
            if name in wordings and not (column.wording and column.wording.id):
                tests = (t for rule in self.shown for t in rule.literals if t.attribute == name)
                known = wordings[name].values
                if not known or all(test.value in known for test in tests):
                    tied[name] = replace(column, wording=wordings[name])
        over_ids = _with_literals(self.shown, lambda test: tied[test.attribute].to_ids(test))
        return replace(self, rules=over_ids, columns=tuple(tied.values()))

    def statements(self) -> list[Statement]:
        """One for each line of `asp`."""
        return list(map(Statement, self.english(), self.asp()))

    @abstractmethod
    def details(self) -> list[dict[str, Any]]:
        """For each line of `asp`, its parts as JSON."""

    def to_record(self) -> dict[str, Any]:
        """The rules as JSON, which `rules_file.from_record` reads."""
        record = {"format_version": FORMAT_VERSION, "task": self.task, **asdict(self)}
        for column in record["columns"]:
            column["wording"] = column["wording"] and column["wording"]._asdict()
        return record

    @abstractmethod
    def asp(self) -> list[str]:
        """One line of ASP for each rule."""

    @abstractmethod
    def english(self) -> list[str]:
        """One sentence for each line of `asp`, or a single one that says there is no rule."""

    @abstractmethod
    def _answers(self, items: ItemTable) -> list[Any]:
        """What the rules say about each item."""

    def _program_lines(self) -> list[str]:
        """The rules as they stand in the saved file, with any comments and auxiliary rules."""
        return self.asp()

    def _notes(self) -> list[str]:
        """What a reader of the saved file should know beside the rules."""
        if self.verdict == "none":
            return ["No clear pattern was found, so all of this is a guess."]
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
        record = self.to_record()
        background = self.background.split("\n") if self.background else []
        parts = [comments, self._program_lines(), background, [RECORD_PREFIX + json.dumps(record)]]
        return "\n\n".join("\n".join(part) for part in parts if part) + "\n"

    def save(self, path: PathLike) -> None:
        write_text(path, self.program())

    def facts(self, items: ItemTable) -> str:
        """The items as a program for plain clingo, with one answer set for each."""
        expected = self._answers(items)
        by_id = {column.id: column for column in self.columns}
        given = [column for column in self.columns if not column.derived]
        cells = {
            column.name: tuple(
                cell and _rounded(column, cell) for cell in items.columns[column.name]
            )
            for column in given
        }

        def as_written(test: Literal) -> Literal:
            return test._replace(value=_rounded(by_id[test.attribute], test.value))

        rules = _with_literals(self.rules, as_written)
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
        for test in dict.fromkeys(test for rule in self.shown for test in rule.literals):
            own = cells[test.attribute]
            alike = [v for v in own.values if v.strip().casefold() == test.value.casefold()]
            if not own.values:
                why = "the column is empty. Fill it in"
            elif (
                own.column.ordered
                or own.column.derived
                or test.value in alike
                or (own.column.wording and not alike)
            ):
                continue
            elif alike:
                why = f"the table says {alike[0]!r} where the rule says {test.value!r}. Respell it"
            else:
                why = (
                    f"no item has {test.value!r}, only {listed(own.values, 5)}. Check the spelling"
                )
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


def _with_literals(rules: Sequence[Any], change: Callable[[Literal], Literal]) -> tuple[Any, ...]:
    return tuple(rule._replace(literals=tuple(map(change, rule.literals))) for rule in rules)


def _rounded(column: Column, cell: str) -> str:
    """The value that a cell has once it is written as ASP."""
    if not column.ordered or column.order:
        return cell
    return f"{asp.scaled(column, cell)}e{-column.decimals}"

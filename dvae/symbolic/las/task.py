"""A learning task as it was read, and the limits that the command line adds to it."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from clingo import Symbol
from clingo.ast import AST

from dvae.errors import DvaeError

LARGEST = 2**31 - 1  # clingo's integers wrap silently past this.
MAX_TOTAL = 10**9  # Of penalties, and of lengths.
FORMAT_VERSION = 1  # Of the `%!dvae` line in the tasks that dvae writes.

OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}


class Place(NamedTuple):
    """A position in a user's file. Lines and columns count from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}, column {self.column}"

    def error(self, message: str) -> DvaeError:
        return DvaeError(f"{self}: {message}")


class Example(NamedTuple):
    """A `#pos` or a `#neg`. Without a penalty it must be covered."""

    name: str
    penalty: int | None
    place: Place
    positive: bool
    inclusions: tuple[Symbol, ...]
    exclusions: tuple[Symbol, ...]
    context: int


class Ordering(NamedTuple):
    """Some (if brave) or all pairs of answer sets of two examples have costs so related."""

    name: str
    penalty: int | None
    place: Place
    brave: bool
    first: int
    second: int
    relation: str


class Mode(NamedTuple):
    """A mode declaration, of kind "h", "ha", "b" or "o". A recall of 0 means no cap."""

    kind: str
    recall: int
    literal: AST
    options: frozenset[str]
    place: Place


class Explicit(NamedTuple):
    """A candidate written as `length ~ rule`."""

    length: int
    statement: AST
    place: Place


@dataclass
class Task:
    """Everything in a task file. The defaults are ILASP's.

    Attributes:
        contexts: The distinct context programs. The first is empty.
        definitions: The background's `#const` statements.
        single_answer: The examples made for `#order`, which must have one answer set each.
        max_rules: From a `%!dvae` line: the task has the rule space of the table learner.
        max_literals: From that line too. It replaces the limits on the length of a rule.
    """

    name: str
    background: list[AST] = field(default_factory=list)
    definitions: list[AST] = field(default_factory=list)
    contexts: list[list[AST]] = field(default_factory=lambda: [[]])
    examples: list[Example] = field(default_factory=list)
    orderings: list[Ordering] = field(default_factory=list)
    single_answer: list[int] = field(default_factory=list)
    modes: list[Mode] = field(default_factory=list)
    explicit: list[Explicit] = field(default_factory=list)
    constants: dict[str, list[Symbol]] = field(default_factory=dict)
    weights: list[int | str] = field(default_factory=list)
    bias: list[AST] = field(default_factory=list)
    maxv: int = 3
    maxp: int = 2
    minhl: int = 1
    maxhl: int = 2
    max_penalty: int = 15
    one_head_variable: bool = False
    max_rules: int | None = None
    max_literals: int | None = None

    def limits(self, given: "SpaceLimits") -> "SpaceLimits":
        if (most := self.max_literals) is None:
            return given
        return replace(given, max_literals=most, max_rule_length=most + 1, max_wc_length=most)

    @property
    def goals(self) -> list[Example | Ordering]:
        """All that a hypothesis must cover. The search knows each by its place in this list."""
        return [*self.examples, *self.orderings]


@dataclass(frozen=True, kw_only=True)
class SpaceLimits:
    """What ILASP's flags say about the rule space.

    Attributes:
        max_literals: The most literals in the body of a rule (`-ml`).
        max_rule_length: The most literals in a rule, its head included.
        max_wc_length: The most literals in a weak constraint.
        constraints: Whether the modes yield constraints (`-nc` turns this off).
        choice_rules: Whether they yield choice rules (`-na` turns this off).
    """

    max_literals: int = 3
    max_rule_length: int = 5
    max_wc_length: int = 3
    constraints: bool = True
    choice_rules: bool = True

    def __post_init__(self) -> None:
        for name in ("max_literals", "max_rule_length", "max_wc_length"):
            value = getattr(self, name)
            if not (isinstance(value, int) and 0 <= value <= 32):
                raise DvaeError(f"{name} is {value!r}. Give a whole number from 0 to 32.")

"""Solves tasks in ILASP's language, and writes tables as such tasks. Nothing here imports JAX."""

import contextlib
import logging
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from dvae.errors import DvaeError
from dvae.files import PathLike, write_text
from dvae.pipeline.learn import deadline_for, index_choices
from dvae.pipeline.preference_fit import PreferenceFit
from dvae.pipeline.results import Learnt
from dvae.pipeline.settings import Settings
from dvae.symbolic.columns import read_columns, take_items
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.label_rules import LabelRules
from dvae.symbolic.las.emit import label_task, ranking_task
from dvae.symbolic.las.process import messages
from dvae.symbolic.las.task import SpaceLimits
from dvae.symbolic.ranking_task import Limits
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
_STOPS = {"time_limit": "the time limit", "interrupt": "Ctrl-C"}


@dataclass(frozen=True, kw_only=True)
class LearntTask:
    """The result of `learn_task`. Printed, it is the rules as plain ASP, or `UNSATISFIABLE`.

    Attributes:
        rules: One ASP statement each, checked by plain clingo. None if there is no solution.
        english: One sentence for each rule.
        length: Of the rules, as ILASP counts it.
        penalty: Of the examples and orderings that they do not cover.
        uncovered: The ids of those.
        optimal: Whether it is proved that no hypothesis of the whole space scores less.
        unsatisfiable: Whether it is proved that the space holds no solution.
        reason: Why there are no rules.
        stopped: "time_limit" or "interrupt", if the search was cut short.
        examples: How many examples and orderings the task has.
        space: The limits that `optimal` refers to, and the number of candidates.
        search: "conflict-driven", "ranking" or "classification", once one has ended.
        found_after: Seconds from starting to read the task until these rules were found.
        seconds: Likewise until the search ended, unless it was stopped.
        cpu_seconds: The processor's time in that span.
    """

    rules: list[str] | None = None
    english: list[str] = field(default_factory=list)
    length: int | None = None
    penalty: int | None = None
    uncovered: list[str] = field(default_factory=list)
    optimal: bool = False
    unsatisfiable: bool = False
    reason: str | None = None
    stopped: str | None = None
    examples: int | None = None
    space: Mapping[str, Any] = field(default_factory=dict)
    search: str | None = None
    found_after: float | None = None
    seconds: float | None = None
    cpu_seconds: float | None = None

    @property
    def score(self) -> int | None:
        return None if self.length is None else self.length + (self.penalty or 0)

    def summary(self) -> str:
        """The score and whether it is proved, or why there is none."""
        if self.rules is None:
            return self.reason or ""
        proof = "Proved optimal" if self.optimal else "Not proved optimal"
        stop = f" Stopped by {_STOPS[self.stopped]}." if self.stopped else ""
        shown = ", ".join(self.uncovered[:10]) + ", ..." * (len(self.uncovered) > 10)
        return (
            f"Score {self.score} = length {self.length} + penalty {self.penalty}. {proof} over "
            f"{self.space['candidates']:,} candidates.{stop}"
            + (f"\nNot covered ({len(self.uncovered):,}): {shown}." if shown else "")
        )

    def to_json(self) -> dict[str, Any]:
        covered = None
        if self.rules is not None and self.examples:
            covered = 1 - len(self.uncovered) / self.examples
        return {
            "format_version": FORMAT_VERSION,
            "task": "las",
            **asdict(self),
            "rules": self.rules or [],
            "score": self.score,
            "train_accuracy": covered,
        }

    def __str__(self) -> str:
        if self.rules is None:
            return "UNSATISFIABLE" if self.unsatisfiable else "UNKNOWN"
        return "\n".join(self.rules)


def learn_task(
    path: PathLike,
    *,
    time_limit: float | None = None,
    keep_on_interrupt: bool = False,
    **limits: Any,
) -> LearntTask:
    """Finds the hypothesis of least length plus penalty for a `.las` file.

    Args:
        path: The task.
        time_limit: Seconds after which the best solution so far is returned, even in grounding.
        keep_on_interrupt: Makes Ctrl-C act as the time limit does, where it would raise.
        **limits: `max_literals` (3), `max_rule_length` (5), `max_wc_length` (3), and
            `constraints` and `choice_rules` (True), which bound the rules made from modes.
    """
    space, deadline, result = SpaceLimits(**limits), _deadline(time_limit), LearntTask()
    announced = None
    with (
        deadline.catching_interrupt() if keep_on_interrupt else contextlib.nullcontext(),
        contextlib.closing(messages(os.fspath(path), space, deadline)) as stream,
    ):
        for kind, value in stream:
            if kind == "task":
                result = replace(result, examples=value.pop("examples"), space=value)
            elif kind == "solution":
                result = replace(result, **value)
            elif kind == "waiting":
                if result.score != announced:
                    announced = result.score
                    logger.info("Score %d so far, not yet proved. The search goes on.", announced)
            else:
                proved, solved = value.pop("proved"), result.rules is not None
                return replace(result, optimal=proved and solved, unsatisfiable=not solved, **value)
    if result.rules is None:
        reason = (
            f"Stopped by {_STOPS[deadline.reason or '']} with nothing found yet. Allow more time, "
            "shrink the rule space, and check that no candidate grounds for ever."
        )
        result = replace(result, reason=reason)
    return replace(result, stopped=deadline.reason)


def list_rule_space(path: PathLike, *, time_limit: float | None = None, **limits: Any) -> list[str]:
    """Every candidate of a task as `length ~ rule`, shortest first. See `learn_task`."""
    found = dict(
        messages(os.fspath(path), SpaceLimits(**limits), _deadline(time_limit), listing=True)
    )
    if "done" not in found:
        raise DvaeError(f"{path}: the rule space was not listed in time. Raise the time limit.")
    return list(found["done"])


def write_task(
    path: PathLike, items: ItemTable, choices: Sequence[Choice], **settings: Any
) -> None:
    """Writes the task that `learn_preferences` solves for the same arguments, as a `.las` file.

    Unless `max_literals` and `max_rules` are both given, they are first chosen by validation.
    """
    given = Settings(**settings)
    columns = read_columns(items, given.ordered, given.nominal)
    items, orderings = index_choices(items, choices, given.penalty)
    literals, rules = given.max_literals, given.max_rules
    if literals is None or rules is None:
        with deadline_for(given) as deadline:
            fit = PreferenceFit(items, columns, orderings, replace(given, prove=False), deadline)
        literals, rules = fit.space()["max_literals"], fit.space()["max_rules"]
    weighted = replace(orderings, weights=orderings.weights * given.penalty)
    limits = Limits(rules, given.max_levels or rules)
    _write(path, ranking_task(items, columns, weighted, literals, limits))


def write_label_task(
    path: PathLike,
    items: ItemTable,
    labels: Mapping[str, str | None],
    learnt: Learnt[LabelRules],
    penalty: int = 1,
) -> None:
    """Writes the task that `learn_labels` solved with the result `learnt`, as a `.las` file."""
    known = {row: label for row, i in enumerate(items.ids) if (label := labels.get(i)) is not None}
    classes, default = list(known.values()), learnt.rules.default
    tried = dict.fromkeys([*(rule.label for rule in learnt.rules.rules), *sorted(classes)])
    order = [*(label for label in tried if label != default), default]
    size = {name: learnt.space[name] for name in ("max_literals", "max_rules")}
    labelled = take_items(items, list(known))
    _write(path, label_task(labelled, learnt.columns, classes, order, penalty=penalty, **size))


def _write(path: PathLike, lines: Iterable[str]) -> None:
    write_text(path, "".join(f"{line}\n" for line in lines))


def _deadline(seconds: float | None) -> Deadline:
    if seconds is not None and not 0 < seconds <= math.inf:
        raise DvaeError(f"time_limit is {seconds}. Give a positive number of seconds.")
    return Deadline(seconds)

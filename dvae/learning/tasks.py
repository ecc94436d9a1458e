"""Solves tasks in ILASP's language. Nothing here imports JAX."""

import contextlib
import logging
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from dvae.errors import DvaeError
from dvae.files import PathLike
from dvae.symbolic.deadline import STOPS, Deadline, check_time_limit
from dvae.symbolic.las.process import messages
from dvae.symbolic.las.task import SpaceLimits

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1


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
        stop = f" Stopped by {STOPS[self.stopped]}." if self.stopped else ""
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
            f"Stopped by {STOPS[deadline.reason or '']} with nothing found yet. Allow more time, "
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


def _deadline(seconds: float | None) -> Deadline:
    check_time_limit(seconds)
    return Deadline(seconds)

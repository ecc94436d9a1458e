"""What `learn` finds, and how far to trust it."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from dvae.learning.cross_validation import Estimate
from dvae.symbolic.deadline import STOPS
from dvae.symbolic.language.columns import Column
from dvae.symbolic.language.rule_set import RuleSet

FORMAT_VERSION = 1
Rules = TypeVar("Rules", bound=RuleSet)

MODEL_NAMES = {
    "rules": "rules alone",
    "tie_broken": "rules, ties broken by Bradley–Terry",
    "bradley_terry": "Bradley–Terry",
    "tree": "decision tree",
}
_SHOWN = 3


@dataclass(frozen=True)
class CrossValidation:
    """Held-out accuracy of the rules and of the models beside them.

    Attributes:
        folds: How many folds were tested.
        hold_out: "pairs", "items" or "groups".
        tested: How many examples were tested.
        models: By the keys of `MODEL_NAMES`.
        ties: For preferences, the share of tested choices on which the rules tie.
    """

    folds: int
    hold_out: str
    tested: int
    models: dict[str, Estimate]
    ties: float | None = None

    def to_json(self) -> dict[str, Any]:
        models = {
            key: {"name": MODEL_NAMES[key], "accuracy": e.accuracy, "interval": list(e.interval)}
            for key, e in self.models.items()
        }
        return {**vars(self), "models": models}

    def lines(self, over: str = "") -> list[str]:
        width = max(len(MODEL_NAMES[key]) for key in self.models)
        lines = [f"Held-out accuracy{over} ({self.folds} folds of {self.hold_out}):"]
        lines += [f"  {MODEL_NAMES[key]:<{width}}  {e}" for key, e in self.models.items()]
        if self.ties is not None:
            lines.append(f"  The rules tie on {self.ties:.0%} of these; a tie counts as half.")
        return lines


@dataclass(frozen=True, kw_only=True)
class Learnt(Generic[Rules]):
    """Rules with their figures. `to_json` gives the fields that docs/rules.md lists."""

    rules: Rules
    length: int
    penalty: int
    optimal: bool
    train_accuracy: float
    cv: CrossValidation | None
    stopped: str | None
    examples: int = field(repr=False)
    train_ties: float | None = field(repr=False)
    space: dict[str, Any] = field(repr=False)
    columns: tuple[Column, ...] = field(repr=False)
    details: list[dict[str, Any]] = field(repr=False)
    alternatives: list[Rules] = field(repr=False)
    unexplained: list[dict[str, Any]] = field(repr=False)

    @property
    def score(self) -> int:
        return self.length + self.penalty

    @property
    def cv_accuracy(self) -> float | None:
        return self.cv.models["rules"].accuracy if self.cv else None

    def to_json(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "task": self.rules.task,
            "rules": self.rules.asp(),
            "english": self.rules.english(),
            "length": self.length,
            "penalty": self.penalty,
            "score": self.score,
            "optimal": self.optimal,
            "stopped": self.stopped,
            "space": self.space,
            "examples": self.examples,
            "train_accuracy": self.train_accuracy,
            "train_ties": self.train_ties,
            "cv_accuracy": self.cv_accuracy,
            "cv": self.cv.to_json() if self.cv else None,
            "fingerprint": self.rules.fingerprint,
            "columns": {column.name: column.describe() for column in self.columns},
            "details": self.details,
            "alternatives": [{"rules": a.asp(), "english": a.english()} for a in self.alternatives],
            "unexplained": self.unexplained,
        }

    def __str__(self) -> str:
        blocks = [self.rules.english(), self.rules.asp(), *self._figures()]
        return "\n\n".join("\n".join(block) for block in blocks if block)

    def _repr_html_(self) -> str:
        figures = "\n\n".join("\n".join(block) for block in self._figures() if block)
        return f"{self.rules._repr_html_()}<pre>{html.escape(figures)}</pre>"

    def _figures(self) -> list[list[str]]:
        space = ", ".join(f"{k}={v}" for k, v in self.space.items() if k.startswith("max_"))
        proof = "Proved optimal" if self.optimal else "Not proved optimal"
        fit = [
            f"Score {self.score} = length {self.length} + penalty {self.penalty}. "
            f"{proof} for {space}.",
            f"Training accuracy {self.train_accuracy:.3f} on {self.examples:,} examples.",
            *stop_lines(self.stopped),
            *column_lines(self.columns, self.rules.fingerprint),
        ]
        steady = [
            f"  {detail['stability']:4.0%}  {detail['english']}"
            for detail in self.details
            if detail["stability"] is not None
        ]
        others = [f"  {' '.join(rules.english())}" for rules in self.alternatives]
        missed = [f"  {example['text']}" for example in self.unexplained]
        return [
            fit,
            self.cv.lines() if self.cv else [],
            _section("Learnt again in this share of bootstrap samples:", steady, len(steady)),
            _section("Other rules found with the same score:", others, _SHOWN),
            _section("Left unexplained:", missed, _SHOWN),
        ]


def stop_lines(stopped: str | None) -> list[str]:
    if stopped is None:
        return []
    return [f"Stopped by {STOPS[stopped]}: the best so far, without the checks left unfinished."]


def column_lines(columns: Sequence[Column], fingerprint: str | None) -> list[str]:
    """How the user's columns were read. A run's numbered concepts leave no doubt."""
    if fingerprint:
        columns = [column for column in columns if not re.fullmatch(r"c\d\d+", column.name)]
    lines = []
    for kind in ("ordered", "nominal"):
        if names := [column.name for column in columns if column.describe() == kind]:
            lines.append(f"Read as {kind}: {', '.join(names)}.")
    return lines


def _section(title: str, lines: list[str], most: int) -> list[str]:
    more = [f"  and {len(lines) - most:,} more."] if len(lines) > most else []
    return [title, *lines[:most], *more] if lines else []

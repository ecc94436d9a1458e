"""What `learn` finds, and how far to trust it."""

import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from dvae.learning.cross_validation import Estimate
from dvae.symbolic.deadline import STOPS
from dvae.symbolic.language.columns import Column
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.symbolic.language.rule_set import RuleSet
from dvae.tables.judgements import Reading

FORMAT_VERSION = 2
Rules = TypeVar("Rules", bound=RuleSet)

MODEL_NAMES = {
    "rules": "rules alone",
    "tie_broken": "rules, ties broken by Bradley–Terry",
    "bradley_terry": "Bradley–Terry, a black box",
    "tree": "decision tree",
}
_SHOWN = 3
_WORTH_MORE = 0.02  # The held-out accuracy for which more conditions are suggested.
_OPENINGS = {
    "clear": "There is a clear pattern",
    "weak": "There is a weak pattern",
    "none": "There is no clear pattern",
}
AGREEMENTS = {
    "repeats": "Asked again, a person gives the same answer {:.0%} of the time.",
    "others": "Two people give the same answer {:.0%} of the time.",
    "halves": "Two halves of the people order a pair alike {:.0%} of the time.",
}


@dataclass(frozen=True)
class CrossValidation:
    """Held-out accuracy of the rules and of the models beside them.

    Attributes:
        folds: How many folds were tested.
        hold_out: "pairs", "items" or "groups".
        tested: How many examples were tested.
        models: By the keys of `MODEL_NAMES`.
        ties: For preferences, the share of tested choices on which the rules tie.
        by_size: The accuracy of sums of 1, 2, ... conditions, to some beyond the limit.
    """

    folds: int
    hold_out: str
    tested: int
    models: dict[str, Estimate]
    ties: float | None = None
    by_size: tuple[float, ...] = ()

    def to_json(self) -> dict[str, Any]:
        models = {
            key: {"name": MODEL_NAMES[key], "accuracy": e.accuracy, "interval": list(e.interval)}
            for key, e in self.models.items()
        }
        chance = None if self.ties is None else 0.5
        return {**vars(self), "models": models, "by_size": list(self.by_size), "chance": chance}

    def lines(self, over: str = "") -> list[str]:
        width = max(len(MODEL_NAMES[key]) for key in self.models)
        lines = [f"Held-out accuracy{over} ({self.folds} folds of {self.hold_out}):"]
        lines += [f"  {MODEL_NAMES[key]:<{width}}  {e}" for key, e in self.models.items()]
        if self.ties is not None:
            lines.append(f"  {'chance':<{width}}  0.500")
            lines.append(f"  The rules tie on {self.ties:.0%} of these; a tie counts as half.")
        if len(self.by_size) > 1:
            sizes = ", ".join(f"{k}: {a:.2f}" for k, a in enumerate(self.by_size, 1))
            lines.append(f"  As points, by number of conditions: {sizes}.")
        return lines


@dataclass(frozen=True, kw_only=True, repr=False)
class Learnt(Generic[Rules]):
    """Rules with their figures. `to_json` gives the fields that docs/rules.md lists."""

    rules: Rules
    length: int
    penalty: int
    optimal: bool
    train_accuracy: float
    cv: CrossValidation | None
    stopped: str | None
    examples: int
    train_ties: float | None
    space: dict[str, Any]
    columns: tuple[Column, ...]
    details: list[dict[str, Any]]
    alternatives: list[Rules]
    unexplained: list[dict[str, Any]]
    notes: Sequence[str] = ()
    counts: Mapping[str, int | None] = field(default_factory=dict)
    agreement: Mapping[str, float | None] = field(default_factory=dict)
    evidence: Mapping[str, Any] | None = None
    variation: Mapping[str, Any] | None = None
    comparison: Mapping[str, Any] | None = None
    reading: Reading | None = None

    @property
    def verdict(self) -> str | None:
        """ "clear", "weak" or "none". It is None for labels and for the score."""
        return self.rules.verdict if isinstance(self.rules, PreferenceRules) else None

    @property
    def summary(self) -> str | None:
        """The verdict in plain sentences."""
        if self.verdict is None:
            return None
        kind = "ratings" if "ratings" in self.counts else "choices"
        people = self.counts["people"] or 1
        judged = _counted(self.examples, kind) + f" of {self.counts['items']:,} items" * (
            kind == "ratings"
        )
        sentences = [
            f"{_OPENINGS[self.verdict]} in {judged}{f' by {people:,} people' * (people > 1)}."
        ]
        if self.verdict == "none":
            sentences += ["The rule below is only the best guess."] * bool(self.rules.rules)
        elif self.cv:
            rules, box = (
                round(100 * self.cv.models[k].accuracy) for k in ("rules", "bradley_terry")
            )
            unseen = {"groups": "For groups"}.get(self.cv.hold_out, f"On {self.cv.hold_out}")
            sentences.append(
                f"{unseen} that it had not seen, the rule picks the preferred one {rules} times "
                f"in 100. Guessing gets 50, and a black box {box}."
            )
        return " ".join(sentences)

    @property
    def advice(self) -> list[str]:
        """What would do better, where the held-out figures show it."""
        if self.cv is None or not self.cv.by_size or self.verdict == "none":
            return []
        own, (low, high) = self.cv.models["rules"]
        box, most = self.cv.models["bradley_terry"].accuracy, self.space["max_conditions"]
        margin = max(_WORTH_MORE, (high - low) / 4)
        own = max([own, *self.cv.by_size[:most]])
        best, size = max(
            ((a, k) for k, a in enumerate(self.cv.by_size, 1) if k > most), default=(0, 0)
        )
        if best > own + margin:
            return [
                f"More conditions would do better: {size} reach {best:.2f}. "
                f"Try --max_conditions={size}."
            ]
        if box > own + 2 * margin:
            return ["The black box sees something that a few more conditions do not catch."]
        return []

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
            "verdict": self.verdict,
            "summary": self.summary,
            "form": self.rules.form if isinstance(self.rules, PreferenceRules) else None,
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
            "notes": [*self.notes, *self.advice],
            "counts": dict(self.counts),
            "agreement": dict(self.agreement),
            "evidence": self.evidence,
            "variation": self.variation,
            "comparison": self.comparison,
            "reading": self.reading and self.reading.to_json(),
        }

    def __repr__(self) -> str:
        figures = [_counted(len(self.rules.rules), "rules"), f"from {self.examples:,} examples"]
        figures += [f"verdict {self.verdict}"] if self.verdict else []
        figures += [f"held-out accuracy {self.cv_accuracy:.3f}"] if self.cv else []
        return f"<Learnt: {', '.join(figures)}>"

    def __str__(self) -> str:
        opening = [self.summary] if self.summary else []
        return paragraphs([opening, self.rules.english(), self.rules.asp(), *self._figures()])

    def _repr_html_(self) -> str:
        opening = f"<p>{html.escape(self.summary)}</p>" if self.summary else ""
        figures = html.escape(paragraphs(self._figures()))
        return f"{opening}{self.rules._repr_html_()}<pre>{figures}</pre>"

    def _figures(self) -> list[list[str]]:
        space = ", ".join(f"{k}={v}" for k, v in self.space.items() if k.startswith("max_"))
        proof = "Proved optimal" if self.optimal else "Not proved optimal"
        score = f"Score {self.score} = length {self.length} + penalty {self.penalty}."
        fit = [
            *([] if self.verdict else [f"{score} {proof} for {space}."]),
            f"Training accuracy {self.train_accuracy:.3f} on {self.examples:,} examples.",
            *stop_lines(self.stopped),
            *column_lines(self.columns, self.rules.fingerprint),
            *self.notes,
        ]
        held_out = self.cv.lines() if self.cv else []
        held_out += [AGREEMENTS[k].format(v) for k, v in self.agreement.items() if v is not None]
        others = [f"  {' '.join(rules.english())}" for rules in self.alternatives]
        alike = "that fit about as well" if self.verdict else "found with the same score"
        missed = [f"  {example['text']}" for example in self.unexplained]
        return [
            self._rule_lines(),
            held_out + self.advice,
            self.people_lines(),
            fit,
            _section(f"Other rules {alike}:", others, _SHOWN),
            _section("Left unexplained:", missed, _SHOWN),
        ]

    def _rule_lines(self) -> list[str]:
        if self.verdict:
            lines = [
                "  {probability:11.2f}  {effect:6.0%}  {phrase}".format(**d) for d in self.details
            ]
            return _section("  probability  effect  condition", lines, len(lines))
        steady = [d for d in self.details if d["stability"] is not None]
        lines = ["  {stability:4.0%}  {english}".format(**detail) for detail in steady]
        return _section("Learnt again in this share of bootstrap samples:", lines, len(lines))

    def people_lines(self) -> list[str]:
        """How much the people differ, and whether their groups do."""
        lines = []
        if self.variation and self.verdict != "none":
            finding = "differ more than" if self.variation["differ"] else "differ no more than"
            lines.append(
                f"The people {finding} chance explains. The share who go each condition's way:"
            )
            shares = zip(self.variation["agree"], self.details, strict=True)
            lines += [f"  {share:4.0%}  {detail['phrase']}" for share, detail in shares]
        elif self.variation and self.variation["differ"]:
            lines.append(
                "The people differ more than chance explains. Try --by for each one's rule."
            )
        if test := self.comparison:
            finding = "differ" if test["differ"] else "do not clearly differ"
            people = sum(test["groups"].values())
            lines.append(
                f"The groups of {test['column']} {finding} "
                f"(p = {test['p_value']:.3f}, over {people:,} people)."
            )
            line = "  {most} {phrase}, more than {least} do (p = {p_value:.3f})."
            lines += [line.format(**difference) for difference in test["differences"][:5]]
        return lines


def paragraphs(blocks: Sequence[Sequence[str]]) -> str:
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _counted(count: int, things: str) -> str:
    return f"{count:,} {things[:-1] if count == 1 else things}"


def stop_lines(stopped: str | None) -> list[str]:
    if stopped is None:
        return []
    return [f"Stopped by {STOPS[stopped]}: the best so far, without the checks left unfinished."]


def column_lines(columns: Sequence[Column], fingerprint: str | None) -> list[str]:
    """How the user's columns were read. A run's concepts leave no doubt."""
    if fingerprint:
        columns = [column for column in columns if not re.fullmatch(r"c\d\d+", column.name)]
    columns = [column for column in columns if column.wording is None]
    lines = []
    for kind in ("ordered", "nominal"):
        if names := [column.name for column in columns if column.describe() == kind]:
            more = f" and {len(names) - 20:,} more" * (len(names) > 20)
            lines.append(f"Read as {kind}: {', '.join(names[:20])}{more}.")
    return lines


def _section(title: str, lines: list[str], most: int) -> list[str]:
    more = [f"  and {len(lines) - most:,} more."] if len(lines) > most else []
    return [title, *lines[:most], *more] if lines else []

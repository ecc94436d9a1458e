"""The answers that stand beside a rule: the effects of a user's concepts, and kinds of taste."""

from collections.abc import Mapping
from typing import Any, NamedTuple

MATTERS, COVERED, NO_SIGN = "matters", "matters, but the rule covers it", "no sign"
Interval = tuple[float, float]


def excludes_zero(interval: Interval | None) -> bool:
    return interval is not None and interval[0] * interval[1] > 0


class Effect(NamedTuple):
    """What one concept does to the outcome. A figure is None where it cannot be told.

    Attributes:
        answer: `MATTERS`, `COVERED` or `NO_SIGN`.
        estimate: With nothing held fixed but the controls.
        interval: The intervals of all the effects hold together 95 times in 100.
        adjusted_estimate: With the rule's other conditions held fixed too.
        error: The estimate's standard error, clustered by item and by person.
        unit: What the estimates are counted in, such as "rating points".
        per: What they are for, such as "one standard deviation more".
        step: The same, in the numbers of the concept's column.
        label: For labels, the class whose share is affected.
        within_people: Whether each person had an intercept.
        standing: Whether people have checked the concept's name.
    """

    concept: str
    answer: str
    estimate: float | None
    interval: Interval | None
    adjusted_estimate: float | None
    adjusted_interval: Interval | None
    error: float | None
    adjusted_error: float | None
    unit: str
    per: str
    step: float
    label: str | None
    in_rule: bool
    within_people: bool
    standing: str

    @property
    def answer_text(self) -> str:
        """An effect that shows only after adjustment must not be read as a plain preference."""
        alone, adjusted = excludes_zero(self.interval), excludes_zero(self.adjusted_interval)
        return f"{self.answer}, but only when adjusted" if adjusted and not alone else self.answer

    @classmethod
    def untold(cls, concept: str, unit: str) -> "Effect":
        """For a concept that too few of the items have."""
        figures = (None, None, None, None, None, None)
        return cls(concept, NO_SIGN, *figures, unit, "having it", 1, None, False, False, "")

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "Effect":
        spans = {name: _interval(record[name]) for name in ("interval", "adjusted_interval")}
        return cls(**{**record, **spans})


class Segmentation(NamedTuple):
    """Whether rules for kinds of taste predict better than one rule, on the same held-out pairs.

    Attributes:
        kinds: How many were tested. It is 1 if held-out answers favoured no more.
        accuracy: Of each person's kind's rule, if there are several.
        one_rule: The accuracy of one rule for all.
        gain_interval: The 95% interval of the difference.
        is_better: Whether the kinds are clearly ahead.
    """

    kinds: int
    accuracy: float | None = None
    one_rule: float | None = None
    gain_interval: Interval | None = None
    is_better: bool = False

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "Segmentation":
        return cls(**{**record, "gain_interval": _interval(record["gain_interval"])})


def _interval(ends: Any) -> Interval | None:
    return None if ends is None else (float(ends[0]), float(ends[1]))

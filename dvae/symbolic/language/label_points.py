"""Label rules as points: an item has one of two classes if its points reach a threshold."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from dvae.symbolic.language import asp, english
from dvae.symbolic.language.columns import Literal
from dvae.symbolic.language.label_rules import LabelRules
from dvae.symbolic.language.preference_rules import Z90, Preference, PreferenceRules
from dvae.symbolic.language.rule_set import Statement
from dvae.tables.items import ItemTable


class LabelPoint(NamedTuple):
    """Points towards `label`. As in a weak constraint, a negative `weight` is a gain."""

    literals: tuple[Literal, ...]
    label: str
    weight: int


@dataclass(frozen=True, kw_only=True)
class LabelPoints(LabelRules):
    """The class of the rules goes to items whose cost is at most `most_cost`.

    Attributes:
        log_odds: The intercept and the slope of a logistic regression of that class on the cost.
        covariance: Of those two.
    """

    form = "points"
    rules: tuple[LabelPoint, ...]  # type: ignore[assignment]
    most_cost: int
    log_odds: tuple[float, ...] = field(default=(), repr=False, compare=False)
    covariance: tuple[tuple[float, ...], ...] = field(default=(), repr=False, compare=False)

    @classmethod
    def of(cls, points: PreferenceRules, label: str, **fields: Any) -> "LabelPoints":
        rules = tuple(LabelPoint(rule.literals, label, rule.weight) for rule in points.rules)
        fields |= {"probabilities": points.probabilities, "verdict": points.verdict}
        return cls(rules=rules, columns=points.columns, **fields)

    @cached_property
    def points(self) -> PreferenceRules:
        """The same conditions, as a liking for the rules' class."""
        rules = tuple(Preference(rule.literals, rule.weight, 1) for rule in self.rules)
        unjudged = PreferenceRules(rules=rules, columns=self.columns, form="points")
        return replace(
            unjudged,
            probabilities=self.probabilities,
            firm_from=self.firm_from,
            verdict=self.verdict,
        )

    @property
    def label(self) -> str:
        return self.rules[0].label

    @property
    def length(self) -> int:
        return self.points.length + 1

    def asp(self) -> list[str]:
        threshold = asp.threshold_rule(self.label, self.most_cost)
        otherwise = asp.normal_rule(("label", self.default), unless=("label", self.label))
        return [*self.points.cost_rules(), f"{threshold} {otherwise}"]

    def statements(self) -> list[Statement]:
        *codes, last = self.asp()
        found = [
            own._replace(asp=code, verb="having" if own.verb == "prefer" else "lacking")
            for own, code in zip(self.points.statements(), codes, strict=True)
        ]
        least = english.signed(-self.most_cost / self.points.resolution).removeprefix("+")
        said = f"{self._opening()} {self.label} with {least} points or more"
        return [*found, Statement(f"{said}. Otherwise, it is {self.default}.", last)]

    def details(self) -> list[dict[str, Any]]:
        weights = [*(rule.weight for rule in self.rules), None]
        return [own | {"weight": w} for own, w in zip(super().details(), weights, strict=True)]

    def rule_values(self, items: ItemTable) -> np.ndarray:
        return self.points.asp_costs(items)

    def predict(self, items: ItemTable) -> list[str]:
        reached = self.rule_values(items).sum(axis=0) <= self.most_cost
        return [self.label if own else self.default for own in reached]

    def reasons(self, items: ItemTable) -> list[str]:
        return self.points.reasons(items)

    def chances(self, items: ItemTable) -> np.ndarray | None:
        costs = self.rule_values(items).sum(axis=0)
        design = np.array([np.ones(len(costs)), costs])
        errors = np.sqrt(np.einsum("ji,jk,ki->i", design, np.array(self.covariance), design))
        turned = np.where(costs <= self.most_cost, 1, -1) * (np.array(self.log_odds) @ design)
        return expit(turned + Z90 * errors * np.array([[0], [-1], [1]]))

    def best_changes(self, items: ItemTable) -> list[str]:
        return [own and f"towards {self.label}: {own}" for own in self.points.best_changes(items)]


def most_cost(intercept: float, slope: float) -> int:
    """The highest whole cost at which these falling log odds are not yet negative."""
    return math.floor(np.clip(-intercept / min(slope, -1e-12), -asp.LARGEST, asp.LARGEST))

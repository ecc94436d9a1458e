"""Preference rules: weak constraints over the columns of an item table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dvae.symbolic.language import asp, english
from dvae.symbolic.language.columns import Column, Literal
from dvae.symbolic.language.rule_set import RuleSet, body_holds, mentioned
from dvae.symbolic.language.vocabulary import Vocabulary
from dvae.symbolic.ranking.task import Candidates, Hypothesis, dense_ranks
from dvae.tables.items import ItemTable


class Preference(NamedTuple):
    """One weak constraint.

    Attributes:
        literals: A conjunction of conditions, or a single "more" or "less" literal.
        weight: -1 prefers the items that satisfy the literals, and 1 avoids them. It is -1 for
            "more" and "less".
        level: As in ASP: the highest level decides, and a lower one only breaks its ties.
    """

    literals: tuple[Literal, ...]
    weight: int
    level: int

    def phrase(self) -> str:
        """The rule without its priority, such as "avoid items where legs is wheels"."""
        first = self.literals[0]
        if first.graded:
            return f"prefer {'higher' if first.operator == 'more' else 'lower'} {first.attribute}"
        verb = "prefer" if self.weight < 0 else "avoid"
        return f"{verb} items where {english.condition(self.literals)}"


@dataclass(frozen=True, kw_only=True)
class PreferenceRules(RuleSet):
    """Weak constraints that order items.

    Attributes:
        rules: The most important first.
        tie_breaker: The record of a second model, which is no part of the rules. It is kept in
            their file so that ranking can break ties on request.
    """

    task = "preferences"
    rules: tuple[Preference, ...]
    tie_breaker: Mapping[str, Any] | None = field(default=None, repr=False, compare=False)

    @classmethod
    def from_hypothesis(
        cls,
        hypothesis: Hypothesis,
        vocabulary: Vocabulary,
        candidates: Candidates,
        columns: Sequence[Column],
    ) -> "PreferenceRules":
        rules = []
        for place, level in enumerate(hypothesis):
            for candidate, weight in level:
                body = vocabulary.body(candidates, candidate)
                if body[0].graded:
                    operator = "less" if weight > 0 else "more"
                    body, weight = (body[0]._replace(operator=operator),), -1
                rules.append(Preference(body, weight, len(hypothesis) - place))
        return cls(rules=tuple(rules), columns=mentioned(columns, [r.literals for r in rules]))

    @property
    def length(self) -> int:
        return sum(len(rule.literals) for rule in self.rules)

    def asp(self) -> list[str]:
        columns = {column.name: column for column in self.columns}
        return [asp.weak_constraint(*rule, n, columns) for n, rule in enumerate(self.rules, 1)]

    def english(self) -> list[str]:
        if not self.rules:
            return ["No rule explains enough of the choices, so all items tie."]
        sentences = []
        for place, rule in enumerate(self.rules):
            if place == 0:
                opening = "First, " if rule.level != self.rules[-1].level else ""
            elif rule.level == self.rules[place - 1].level:
                opening = "Just as much, "
            else:
                opening = "If still tied, "
            sentence = f"{opening}{rule.phrase()}."
            sentences.append(sentence[0].upper() + sentence[1:])
        return sentences

    def rule_costs(self, items: ItemTable) -> np.ndarray:
        """The cost [rule, item]. For "more" and "less", only its order has a meaning."""
        cells = self._cells(items)
        costs = np.zeros((len(self.rules), len(items.ids)))
        for row, (literals, weight, _) in zip(costs, self.rules, strict=True):
            first = literals[0]
            if first.graded:
                sign = 1 if first.operator == "less" else -1
                row += sign * cells[first.attribute].amounts(first.value)
            else:
                row += weight * body_holds(literals, cells)
        return costs

    def costs(self, items: ItemTable) -> np.ndarray:
        """The cost [level, item], the highest level first."""
        levels = np.array([rule.level for rule in self.rules], int)
        return (np.unique(levels)[::-1, None] == levels) @ self.rule_costs(items)

    def ranks(self, items: ItemTable) -> np.ndarray:
        """Each item's rank: 1 is best, ties are equal, and no rank is skipped."""
        return dense_ranks(self.costs(items))

    def reasons(self, items: ItemTable) -> list[str]:
        """What speaks for and against each item, the most important first."""
        parts: list[list[str]] = [[] for _ in items.ids]
        for rule, costs in zip(self.rules, self.rule_costs(items), strict=True):
            name, operator, _ = rule.literals[0]
            if rule.literals[0].graded:
                better = "higher" if operator == "more" else "lower"
                for said, cell in zip(parts, items.columns[name], strict=True):
                    said.append(f"{name} is {cell or 'unknown'} ({better} is better)")
                continue
            verdict = "preferred" if rule.weight < 0 else "avoided"
            for said, cost in zip(parts, costs, strict=True):
                if cost:
                    said.append(f"{english.condition(rule.literals)} ({verdict})")
        return ["; ".join(dict.fromkeys(said)) or "no rule applies" for said in parts]

    def _answers(self, items: ItemTable) -> list[Any]:
        return list(self.ranks(items))

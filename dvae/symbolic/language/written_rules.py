"""Rules that a person wrote or edited, or that a task gave. Only clingo can say what they mean."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dvae.errors import DvaeError
from dvae.symbolic.language import asp, user_programs
from dvae.symbolic.language.columns import Column, column_kinds
from dvae.symbolic.language.label_rules import LabelRules
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.symbolic.language.rule_set import RuleSet, Statement
from dvae.tables.items import ItemTable


@dataclass(frozen=True, kw_only=True)
class Written(RuleSet):
    """It has no `rules` of dvae's own form. `columns` are those of any record in its file.

    Attributes:
        source: The file, for messages.
        checked: Its ASP.
        original: Its text, which is what is saved again.
    """

    source: str
    checked: user_programs.Program
    original: str

    def asp(self) -> list[str]:
        return [self.checked.text]

    def english(self) -> list[str]:
        return ["These rules are run in clingo as they are written."]

    def statements(self) -> list[Statement]:
        return RuleSet.statements(self)

    def program(self) -> str:
        return self.original

    def completed(self, items: ItemTable) -> ItemTable:
        return items

    def facts(self, items: ItemTable) -> str:
        return "\n".join(asp.item_program(items, self._inputs(items), self._shown)) + "\n"

    def _inputs(self, items: ItemTable) -> list[Column]:
        return user_programs.inputs(
            self.checked.attributes, items, column_kinds(items), self.columns
        )

    def _solved(self, items: ItemTable) -> list[Any]:
        return user_programs.answers(self.source, self.checked.text, items, self._inputs(items))


@dataclass(frozen=True, kw_only=True)
class WrittenPreferences(Written, PreferenceRules):
    """An item costs what its best answer set does. One that has none comes last."""

    def costs(self, items: ItemTable) -> np.ndarray:
        found = [answer and dict(answer["costs"]) for answer in self._solved(items)]
        levels = sorted({level for costs in found for level in costs or ()}, reverse=True)
        rows = [[(costs or {}).get(level, 0) for costs in found] for level in levels]
        return np.array([[costs is None for costs in found], *rows], float)

    def reasons(self, items: ItemTable) -> list[str]:
        return [
            "ruled out by a constraint"
            if answer is None
            else "; ".join(
                f"costs {cost} on level {level}" for level, cost in answer["costs"] if cost
            )
            or "no rule applies"
            for answer in self._solved(items)
        ]


@dataclass(frozen=True, kw_only=True)
class WrittenLabels(Written, LabelRules):
    """An item's class is the argument of `label/1`, or empty if that does not hold."""

    def predict(self, items: ItemTable) -> list[str]:
        found: list[list[str]] = [
            answer["labels"] if answer else [] for answer in self._solved(items)
        ]
        for item, labels in zip(items.ids, found, strict=True):
            if len(labels) > 1:
                raise DvaeError(
                    f"{self.source}: it gives item {item!r} {len(labels)} labels. Mend the rules "
                    "so that at most one label/1 holds for each item."
                )
        return ["".join(labels) for labels in found]

    def reasons(self, items: ItemTable) -> list[str]:
        return [", ".join(answer["atoms"]) if answer else "" for answer in self._solved(items)]

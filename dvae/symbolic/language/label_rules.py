"""Label rules: normal rules that give each item exactly one class."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import betaincinv

from dvae.symbolic.language import asp, english
from dvae.symbolic.language.columns import Literal, number
from dvae.symbolic.language.rule_set import RuleSet, Statement, body_holds
from dvae.tables.items import ItemTable

_ANSWERS = ("yes", "no", "true", "false", "y", "n")  # Like numbers, these describe no item.


class LabelRule(NamedTuple):
    """An item gets `label` if it satisfies all the literals and no earlier rule."""

    literals: tuple[Literal, ...]
    label: str


@dataclass(frozen=True, kw_only=True)
class LabelRules(RuleSet):
    """Rules that are tried in order, with those of one class together.

    Attributes:
        rules: In the order in which they are tried.
        default: The class of an item that satisfies none.
        subject: What the labels are of, such as their column's name, if it is known.
        records: For each rule and then the default, the labels that it gave rightly and wrongly.
    """

    task = "labels"
    form: ClassVar[str | None] = None
    _shown = ("item", "label")
    rules: tuple[LabelRule, ...]
    default: str
    subject: str = ""
    records: tuple[tuple[float, float], ...] = field(default=(), repr=False, compare=False)

    @property
    def length(self) -> int:
        """As ILASP counts: each head and each condition. The default is free."""
        return sum(len(rule.literals) + 1 for rule in self.rules)

    @property
    def leading(self) -> int:
        return 1

    def _order(self) -> list[str]:
        return list(dict.fromkeys([*(rule.label for rule in self.rules), self.default]))

    def asp(self) -> list[str]:
        columns, order = self.by_name, self._order()
        unless = {label: ("earlier", label) for label in order[2:]}
        unless |= dict.fromkeys(order[1:2], ("label", order[0]))
        return [
            asp.normal_rule(("label", label), literals, columns, unless.get(label))
            for literals, label in (*self.shown, ((), self.default))
        ]

    def _program_lines(self) -> list[str]:
        order = self._order()
        if len(order) < 3:
            return self.asp()
        return [
            *self.asp(),
            "",
            "% A class gives way to those that are tried before it.",
            *(asp.normal_rule(("tried", label, n)) for n, label in enumerate(order, 1)),
            "earlier(C) :- tried(C,J), tried(D,I), I < J, label(D).",
        ]

    def statements(self) -> list[Statement]:
        """A rule that was judged also has its sentence, without a mark, as its `thing`."""
        found = []
        parts = zip(self._sentences(), self.asp(), [*self.guesses, False], strict=True)
        for place, (sentence, code, guess) in enumerate(parts):
            thing = sentence if place < len(self.probabilities) else ""
            found.append(Statement(f"{sentence}{' (a guess)' if guess else ''}.", code, "", thing))
        return found

    def english(self) -> list[str]:
        return [statement.english for statement in self.statements()]

    def _is_coded(self) -> bool:
        return any(number(c) is not None or c.lower() in _ANSWERS for c in self._order())

    def _opening(self) -> str:
        return f"{self.subject or 'The label'} is" if self._is_coded() else "An item is"

    def _sentences(self) -> list[str]:
        coded, subject = self._is_coded(), self._opening().removesuffix(" is")
        sentences = []
        for place, (literals, label) in enumerate(self.shown):
            if place and label == self.rules[place - 1].label:
                opening = "Also"
            else:
                opening = "Otherwise, it is" if place else f"{subject} is"
            sentences.append(f"{opening} {label} if {english.condition(literals, self.by_name)}")
        if coded:
            last = "Otherwise, it is" if self.rules else f"{subject} is always"
        else:
            last = "Anything else is" if self.rules else "Every item is"
        return [*sentences, f"{last} {self.default}"]

    def details(self) -> list[dict[str, Any]]:
        rules, guesses = (*self.shown, LabelRule((), self.default)), [*self.guesses, False]
        return [
            {
                "asp": words.asp,
                "english": words.english,
                "label": rule.label,
                "literals": [literal._asdict() for literal in rule.literals],
                "probability": self.probabilities[k] if k < len(self.probabilities) else None,
                "guess": guesses[k],
            }
            for k, (rule, words) in enumerate(zip(rules, self.statements(), strict=True))
        ]

    def deciding_rules(self, items: ItemTable) -> np.ndarray:
        """For each item, the place of the first rule that it satisfies; the default comes last."""
        return np.argmax([*self.rule_values(items), np.ones(len(items.ids))], axis=0)

    def rule_values(self, items: ItemTable) -> np.ndarray:
        """[rule, item]: 1 where the rule's conditions hold."""
        cells = self._cells(items)
        holds = [body_holds(rule.literals, cells) for rule in self.shown]
        return 1.0 * np.reshape(holds, (len(holds), len(items.ids)))

    def chances(self, items: ItemTable) -> np.ndarray | None:
        """[3, item]: the chance that its label is right, and a 90% range, by Laplace's rule."""
        if not self.records:
            return None
        right, wrong = np.array(self.records)[self.deciding_rules(items)].T + 1
        return np.array([right / (right + wrong), *betaincinv(right, wrong, [[0.05], [0.95]])])

    def best_changes(self, items: ItemTable) -> list[str]:
        """Definite rules have no class that is better than another."""
        return [""] * len(items.ids)

    def predict(self, items: ItemTable) -> list[str]:
        labels = [*(rule.label for rule in self.rules), self.default]
        return [labels[k] for k in self.deciding_rules(items)]

    def reasons(self, items: ItemTable) -> list[str]:
        reasons = [
            english.condition(rule.literals, self.by_name) + (" (a guess)" if guess else "")
            for rule, guess in zip(self.shown, self.guesses, strict=True)
        ]
        reasons.append("no rule applies")
        return [reasons[k] for k in self.deciding_rules(items)]

    def _answers(self, items: ItemTable) -> list[Any]:
        return self.predict(items)

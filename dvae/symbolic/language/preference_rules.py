"""Preference rules: weak constraints over the columns of an item table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from dvae.errors import DvaeError
from dvae.files import PathLike, local_path, write_text
from dvae.symbolic.language import asp, english
from dvae.symbolic.language.columns import Cells, Column, Literal
from dvae.symbolic.language.rule_set import RuleSet, Statement, body_holds
from dvae.symbolic.language.vocabulary import Vocabulary
from dvae.symbolic.ranking.task import Candidates, Hypothesis
from dvae.tables.items import ItemTable, Wording
from dvae.targets.orderings import dense_ranks

_FINEST = 100  # A scale earns its points in hundredths of a step, or in its own units if larger.
Z90 = 1.645
_TASK_PREFIX = "% The task on which dvae had clingo choose a rule, format version "
_TASK_HEADER = f"""{_TASK_PREFIX}1.
% `python -m clingo` on this file gives that rule as its last answer. Add a constraint, such as
% :- uses("price").
% to see the next best.
"""


class Preference(NamedTuple):
    """One weak constraint.

    Attributes:
        literals: A conjunction of conditions, or a single "more" or "less" literal.
        weight: A cost, as in ASP: a negative one prefers the items that satisfy the literals, and
            a positive one avoids them. For "more" and "less" it is negative, and counts a step.
        level: As in ASP: the highest level decides, and a lower one only breaks its ties.
    """

    literals: tuple[Literal, ...]
    weight: int
    level: int


@dataclass(frozen=True)
class RatingModel:
    """A regression of ratings on each rule's cost, with its spread and the scale's ends.

    If the ratings were fitted as normal scores, `knots` holds some scores and the rating of each.
    The `outcome` may also be a "rate", or the "chance" to be chosen over an average item. Those
    are fitted as log odds, which the knots turn back.
    """

    intercept: float
    slopes: tuple[float, ...]
    spread: float
    lowest: float
    highest: float
    knots: Sequence[Sequence[float]] = ()
    outcome: str = "rating"

    def in_own_units(self, fitted: np.ndarray) -> np.ndarray:
        if self.knots:
            return np.interp(fitted, self.knots[0], self.knots[1])
        return np.clip(fitted, self.lowest, self.highest)

    @property
    def digits(self) -> int:
        """The decimals that are worth giving."""
        if self.outcome == "chance":
            return 2
        if self.outcome == "rate":
            return 2 - math.floor(
                math.log10(np.interp(self.intercept, self.knots[0], self.knots[1]))
            )
        # Heavy tails make the whole range no guide to how finely the ratings are told apart.
        reach = np.subtract(*np.quantile(self.knots[1], [0.75, 0.25])) if self.knots else 0
        return 2 - math.floor(math.log10(reach or self.highest - self.lowest))


@dataclass(frozen=True, kw_only=True)
class PreferenceRules(RuleSet):
    """Weak constraints that order items.

    Attributes:
        rules: The most important first.
        form: "points" if the rules add up on one level, and else "priorities".
        rating: How to predict a rating, a rate or a chance, if that is known.
        person: Whose they are, if they were saved with other people's; empty for the crowd's.
        tie_breaker: The record of a second model, which is no part of the rules. It is kept in
            their file so that ranking can break ties on request.
        selection: The ASP task on which clingo chose the rules. It is saved beside them.
    """

    task = "preferences"
    rules: tuple[Preference, ...]
    form: str = field(default="priorities", repr=False)
    rating: RatingModel | None = field(default=None, repr=False, compare=False)
    person: str | None = field(default=None, repr=False, compare=False)
    tie_breaker: Mapping[str, Any] | None = field(default=None, repr=False, compare=False)
    selection: str = field(default="", repr=False, compare=False)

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
        return cls.from_names(rules, columns)

    @property
    def length(self) -> int:
        return sum(len(rule.literals) for rule in self.rules)

    @property
    def leading(self) -> int:
        """How many rules come first: those of the highest level, or one if they are points."""
        if self.form == "points":
            return 1
        return sum(rule.level == self.rules[0].level for rule in self.rules)

    def named(self, wordings: Mapping[str, Wording], fingerprint: str | None) -> Self:
        """The model that breaks ties reads columns by their old names, so it is left behind."""
        return replace(super().named(wordings, fingerprint), tie_breaker=None)

    def save(self, path: PathLike, task: PathLike | None = None) -> None:
        """Also saves the task that chose them, by default as rules.task.lp for rules.lp."""
        super().save(path)
        if local_path(path).is_symlink() or not local_path(path).is_file():
            return  # Standard output or a pipe has nothing beside it.
        beside = local_path(task or task_path(path))
        if self.selection:
            write_text(beside, f"{_TASK_HEADER}\n{self.selection}")
        else:
            remove_task(beside)

    def to_record(self) -> dict[str, Any]:
        return {name: value for name, value in super().to_record().items() if name != "selection"}

    def asp(self) -> list[str]:
        pairs = enumerate(zip(self.shown, self._rates(), strict=True), 1)
        return [
            asp.weak_constraint(literals, weight, level, number, self.by_name, rate)
            for number, ((literals, weight, level), rate) in pairs
        ]

    def statements(self) -> list[Statement]:
        found = []
        for place, (code, guess) in enumerate(zip(self.asp(), self.guesses, strict=True)):
            verb, thing = self.verb_and_thing(self.shown[place])
            if self.form == "points":
                sentence, worth = self._as_points(self.shown[place])
            else:
                worth = self._turn(place)
                sentence = f"{worth}, {verb} {thing}" if worth else f"{verb.capitalize()} {thing}"
            mark = " (a guess)" if guess else ""
            found.append(Statement(f"{sentence}{mark}.", code, verb, thing, worth))
        return found

    def phrases(self) -> list[str]:
        """Each rule without its points or priority, such as "avoid items where legs is wheels"."""
        return [statement.phrase for statement in self.statements()]

    def english(self) -> list[str]:
        sentences = [statement.english for statement in self.statements()]
        return sentences or ["No rule explains enough of the choices, so all items tie."]

    def details(self) -> list[dict[str, Any]]:
        parts = zip(self.shown, self.statements(), self.guesses, strict=True)
        return [
            {
                "asp": words.asp,
                "english": words.english,
                "phrase": words.phrase,
                "level": rule.level,
                "weight": rule.weight,
                "literals": [literal._asdict() for literal in rule.literals],
                "probability": self.probabilities[k] if self.probabilities else None,
                "guess": guess,
            }
            for k, (rule, words, guess) in enumerate(parts)
        ]

    def rule_costs(self, items: ItemTable) -> np.ndarray:
        """The cost [rule, item]. For a scale among priorities, only its order has a meaning."""
        if self.form == "points":
            return self.asp_costs(items)
        cells = self._cells(items)
        costs = np.zeros((len(self.rules), len(items.ids)))
        for row, (literals, weight, _) in zip(costs, self.shown, strict=True):
            first = literals[0]
            if first.graded:
                sign = 1 if first.operator == "less" else -1
                row += sign * cells[first.attribute].amounts(first.value)
            else:
                row += weight * body_holds(literals, cells)
        return costs

    def asp_costs(self, items: ItemTable) -> np.ndarray:
        """The cost [rule, item] in the whole numbers that clingo computes."""
        cells = self._cells(items)
        costs = np.zeros((len(self.rules), len(items.ids)))
        for row, (literals, weight, _), rate in zip(costs, self.shown, self._rates(), strict=True):
            first = literals[0]
            if first.graded:  # clingo's division rounds towards zero.
                amount = np.trunc(_excess(first, cells[first.attribute]) / rate.denominator)
            else:
                amount = body_holds(literals, cells)
            row += weight * rate.numerator * amount
        return costs

    def costs(self, items: ItemTable) -> np.ndarray:
        """The cost [level, item], the highest level first."""
        return self.by_level(self.rule_costs(items))

    def by_level(self, costs: np.ndarray) -> np.ndarray:
        """Adds up costs [rule, ...] to [level, ...], the highest level first."""
        levels = np.array([rule.level for rule in self.rules], int)
        return (np.unique(levels)[::-1, None] == levels) @ costs

    def ranks(self, items: ItemTable) -> np.ndarray:
        """Each item's rank: 1 is best, ties are equal, and no rank is skipped."""
        return dense_ranks(self.costs(items))

    def points(self, items: ItemTable) -> np.ndarray:
        """The points [rule, item] of rules in that form. A scale gives 0 at its median."""
        return 0 - self.asp_costs(items) / self.resolution

    def predictions(self, items: ItemTable) -> np.ndarray:
        """[3, item]: the predicted rating, rate or chance, and the ends of its 90% range."""
        if (model := self.rating) is None:
            raise DvaeError("These rules only order items. Learn them again to get predictions.")
        middle = model.intercept + np.array(model.slopes) @ self.asp_costs(items)
        if not model.knots:
            middle = model.in_own_units(middle)
        return model.in_own_units(middle + Z90 * model.spread * np.array([[0], [-1], [1]]))

    def reasons(self, items: ItemTable) -> list[str]:
        """What speaks for and against each item, the most important first."""
        items = self.completed(items)
        parts: list[list[str]] = [[] for _ in items.ids]
        gains = self.points(items) if self.form == "points" else -self.rule_costs(items)
        for (literals, _, _), own, guess in zip(self.shown, gains, self.guesses, strict=True):
            name, operator, _ = literals[0]
            graded, mark = literals[0].graded, ", a guess" if guess else ""
            what = "" if graded else self._thing(literals) or self._clause(literals)
            for said, gain, cell in zip(parts, own.tolist(), items.columns[name], strict=True):
                if self.form == "points":
                    note = english.signed(gain)
                elif graded:
                    note = f"{'higher' if operator == 'more' else 'lower'} is better"
                else:
                    note = "preferred" if gain > 0 else "avoided"
                if graded:
                    said.append(f"{english.reading(self.by_name[name], cell)} ({note}{mark})")
                elif gain:
                    said.append(f"{what} ({note}{mark})")
        return ["; ".join(dict.fromkeys(said)) or "no rule applies" for said in parts]

    def best_changes(self, items: ItemTable) -> list[str]:
        """For each item, the one change that would gain most, or nothing if none would.

        A guess counts only if no condition is firm. A concept may move to its better end, and any
        other scale by one step.
        """
        items, found = self.completed(items), []
        firm = ~np.array(self.guesses, bool) | all(self.guesses)
        for gains in (self._room(items) * firm[:, None]).T:
            if not (gains > 0).any():
                found.append("")
                continue
            best = gains.argmax() if self.form == "points" else (gains > 0).argmax()
            verb, thing = self.verb_and_thing(self.shown[best])
            worth = f" ({english.signed(gains[best])})" if self.form == "points" else ""
            found.append(f"{'towards' if verb == 'prefer' else 'away from'} {thing}{worth}")
        return found

    def _room(self, items: ItemTable) -> np.ndarray:
        """The points [rule, item] that each rule could still give."""
        cells, room = self._cells(items), self.asp_costs(items) / self.resolution
        for row, (literals, weight, _) in zip(room, self.shown, strict=True):
            first, column = literals[0], self.by_name[literals[0].attribute]
            levels = len(column.order) or (column.wording.levels if column.wording else 0)
            if not first.graded:
                row -= min(0, weight)
            elif levels:
                median = asp.scaled(column, first.value) - bool(column.order)
                beyond = levels - 1 - median if first.operator == "more" else median
                row[:] = -weight * (beyond - _excess(first, cells[column.name]))
            else:
                row[:] = -weight
        return room

    def cost_rules(self) -> list[str]:
        """For each rule, a normal rule that derives `cost(Rule,Cost)` in its place."""
        pairs = enumerate(zip(self.shown, self._rates(), strict=True), 1)
        return [
            asp.cost_rule(literals, weight, number, self.by_name, rate)
            for number, ((literals, weight, _), rate) in pairs
        ]

    def facts(self, items: ItemTable) -> str:
        if self.form == "points" and np.abs(self.asp_costs(items)).sum(axis=0).max() >= 2**31:
            raise DvaeError(
                f"{items.source}: some item's points are too large for clingo's integers. Look "
                "for a value far outside the usual range, or do without the facts."
            )
        return super().facts(items)

    def verb_and_thing(self, rule: Preference) -> tuple[str, str]:
        literals, weight, _ = rule
        if literals[0].graded:
            return english.direction(literals[0], self.by_name[literals[0].attribute])
        if either := self._either(literals, weight):
            return "prefer", either
        thing = self._thing(literals) or f"items where {self._clause(literals)}"
        return "prefer" if weight < 0 else "avoid", thing

    def _turn(self, place: int) -> str:
        """The words that put a rule among the priorities."""
        level = self.rules[place].level
        if place == 0:
            return "First" if level != self.rules[-1].level else ""
        return "Just as much" if level == self.rules[place - 1].level else "If still tied"

    def _as_points(self, rule: Preference) -> tuple[str, str]:
        """The rule's sentence, and its points alone."""
        literals, weight, _ = rule
        unit = "point" if abs(weight) == 1 else "points"
        if not literals[0].graded:
            thing, points = self._thing(literals), english.signed(-weight)
            what = f"for {thing}" if thing else f"if {self._clause(literals)}"
            return f"{points} {what}", f"{points} {unit}"
        column = self.by_name[literals[0].attribute]
        sign, step = english.steps(literals[0], column)
        points = english.signed(-sign * weight)
        if column.wording or column.order:
            return f"{points} for {step}", f"{abs(weight)} {unit} a step"
        return f"{points} for {step}", f"{points} {unit} for {step}"

    def _thing(self, literals: Sequence[Literal]) -> str | None:
        return english.thing(literals, self.by_name)

    def _either(self, literals: Sequence[Literal], weight: int) -> str | None:
        """To avoid having neither of two things is to prefer one or the other."""
        present = english.lacking(literals, self.by_name)
        return " or ".join(present) if present and weight > 0 else None

    def _clause(self, literals: Sequence[Literal]) -> str:
        return english.condition(literals, self.by_name)

    def _steps(self) -> list[int]:
        """Each rule's step in ASP's units. It is 1 except for a scale that earns points."""
        steps = []
        for rule in self.shown:
            column = self.by_name[rule.literals[0].attribute]
            counted = self.form == "points" and rule.literals[0].graded and not column.order
            steps.append(max(1, asp.scaled(column, column.step)) if counted else 1)
        return steps

    @property
    def resolution(self) -> int:
        """What one point costs in ASP, which has no fractions for a part of a step."""
        return math.gcd(_FINEST, math.lcm(*self._steps()))

    def _rates(self) -> list[Fraction]:
        return [Fraction(self.resolution, step) for step in self._steps()]

    def _program_lines(self) -> list[str]:
        lines = []
        for place, (line, guess) in enumerate(zip(self.asp(), self.guesses, strict=True)):
            if guess:
                lines.append(f"% A guess, of probability {self.probabilities[place]:.2f}:")
            lines.append(line)
        return lines

    def _notes(self) -> list[str]:
        notes = super()._notes()
        if self.form == "points":
            notes.append(f"The most points win. In ASP, a point is a cost of -{self.resolution}.")
        return notes

    def _answers(self, items: ItemTable) -> list[Any]:
        return list(self.ranks(items))


def task_path(rules: PathLike) -> Path:
    """Where the task that chose the rules in this file is saved."""
    return Path(rules).parent / f"{Path(rules).name.removesuffix('.lp')}.task.lp"


def remove_task(path: Path) -> None:
    """Removes the task of earlier rules, if dvae wrote it."""
    if path.is_file() and path.read_bytes().startswith(_TASK_PREFIX.encode()):
        path.unlink()


def _excess(literal: Literal, cells: Cells) -> np.ndarray:
    """[item]: how far each value lies from the median, on the preferred side, in ASP's units."""
    values = np.array([asp.scaled(cells.column, cell) for cell in (*cells.values, literal.value)])
    return (values[cells.codes] - values[-1]) * (1 if literal.operator == "more" else -1)

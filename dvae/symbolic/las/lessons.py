"""Turns one hypothesis's failure into a condition that every hypothesis must meet.

A positive example or a brave ordering wants an answer set, so the chooser gets a copy of its
ground program and knows it exactly from then on. A negative example or a cautious ordering is
broken by given answer sets, so the chooser learns when those very ones remain answer sets.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from dvae.symbolic.las.check import Failure
from dvae.symbolic.las.chooser import Chooser
from dvae.symbolic.las.grounding import Ground, Grounder, Weighted
from dvae.symbolic.las.relevance import Dependencies, Relevant
from dvae.symbolic.las.rules import Feature, Rule
from dvae.symbolic.las.table import CostTable
from dvae.symbolic.las.task import OPERATORS, Example, Ordering, Task

Sums = dict[int, list[tuple[int, int]]]
"""For each level, weighted literals of the chooser."""


class Teacher:
    """Teaches one chooser. With a table, orderings are read from it and nothing is grounded."""

    def __init__(
        self,
        task: Task,
        candidates: Sequence[Rule],
        grounder: Grounder,
        table: CostTable | None,
        chooser: Chooser,
    ) -> None:
        self._task, self._goals, self._candidates = task, task.goals, candidates
        self._grounder, self._table, self._chooser = grounder, table, chooser
        self._taught: set[tuple[int, tuple[int, ...] | None]] = set()
        self._dependencies: dict[int, Dependencies] = {}
        with chooser.extending():
            self._true = chooser.define([])
            for k, earlier in table.repeats(candidates) if table else ():
                chooser.forbid(chooser.uses[k], -chooser.uses[earlier])

    def teach(self, hypothesis: tuple[int, ...], failures: Sequence[Failure]) -> None:
        with self._chooser.extending():
            for failure in failures:
                covered = self._chooser.covered(failure.goal)
                key = failure.goal, hypothesis if failure.witnesses else None
                if key in self._taught or not self._explain(hypothesis, failure, covered):
                    # Reducts miss answer sets with head cycles. This always makes progress.
                    self._chooser.forbid(covered, self._chooser.uses_exactly(hypothesis))
                self._taught.add(key)

    def _explain(self, hypothesis: tuple[int, ...], failure: Failure, covered: int) -> bool:
        goal, chooser = self._goals[failure.goal], self._chooser
        if isinstance(goal, Example):
            ground = self._grounder(goal.context)
            if goal.positive:
                self._copy(ground, goal, covered)
                return True
            if (true := ground.complete(failure.witnesses[0], hypothesis)) is None:
                return False
            named = (ground.atoms.get(symbol, 0) for symbol in goal.inclusions + goal.exclusions)
            if goal.context not in self._dependencies:
                self._dependencies[goal.context] = Dependencies(ground)
            chooser.forbid(covered, self._remains(ground, true))
            # Neither lesson implies the other: the second ignores atoms, but must doubt more rules.
            if part := self._dependencies[goal.context].relevant(named, hypothesis):
                chooser.forbid(covered, self._remains(ground, true, part))
            return True
        margins: Sums = defaultdict(list)
        given = []
        for side, (index, sign) in enumerate(((goal.first, -1), (goal.second, 1))):
            example = self._task.examples[index]
            if self._table is not None:
                self._tabled_costs(self._table, index, sign, margins)
                continue
            ground = self._grounder(example.context, costs=True)
            if goal.brave:
                value = self._copy(ground, example, covered)
            elif (true := ground.complete(failure.witnesses[side], hypothesis)) is not None:
                given.append(self._remains(ground, true))
                value = self._constant(true)
            else:
                return False
            self._costs(ground, value, sign, margins)
        chooser.forbid(covered, *given, -self._ordered(goal, margins))
        return True

    def _copy(self, ground: Ground, example: Example, active: int) -> Callable[[int], int]:
        """Asks for an answer set that extends the example. Returns the names of its literals."""
        chooser, backend = self._chooser, self._chooser.backend
        own: dict[int, int] = defaultdict(backend.add_atom)
        inside = {ground.atoms.get(symbol, 0) for symbol in example.inclusions}
        outside = {ground.atoms.get(symbol, 0) for symbol in example.exclusions}

        def value(literal: int) -> int:
            atom = self._true if abs(literal) in ground.facts else own[abs(literal)]
            return atom if literal > 0 else -atom

        for choice, head, positive, negative, candidates in ground.rules:
            if outside.isdisjoint(positive) and inside.isdisjoint(negative):
                body = [active, *[own[a] for a in positive], *[-own[a] for a in negative]]
                if candidates is not None:
                    body.append(chooser.uses_any(candidates))
                backend.add_rule([own[a] for a in head], body, choice)
        for choice, head, bound, terms in ground.sums:
            reached = backend.add_atom()
            backend.add_weight_rule([reached], bound, [(value(a), w) for a, w in terms])
            backend.add_rule([own[a] for a in head], [active, reached], choice)
        for literal in (*(-a for a in inside if a), *(a for a in outside if a)):
            chooser.forbid(active, value(literal))
        if 0 in inside:
            chooser.forbid(active)
        return value

    def _remains(self, ground: Ground, true: set[int], part: Relevant | None = None) -> int:
        """An atom that holds if `true` is an answer set: no rule is broken, and all is derived.

        With `part`, it holds only if some answer set agrees with `true` on those atoms.
        """
        chooser, backend = self._chooser, self._chooser.backend
        true = true if part is None else true & part.atoms
        derived: dict[int, int] = defaultdict(backend.add_atom)
        broken: set[int] = set()

        def known(atoms: Sequence[int]) -> Sequence[int]:
            return atoms if part is None else [a for a in atoms if a in part.atoms]

        def supported(choice: bool, head: Sequence[int]) -> Collection[int]:
            atoms = true.intersection(head)
            return atoms if choice or (len(atoms) == 1 and len(known(head)) == len(head)) else ()

        for rule in ground.rules:
            choice, head, positive, negative, candidates = rule
            if not (true.isdisjoint(negative) and true.issuperset(known(positive))):
                continue
            elsewhere = len(known(head)) < len(head)
            unmet = not choice and true.isdisjoint(head) and (known(head) or not head)
            if unmet or (part is not None and elsewhere and rule in part.looping):
                broken.update(candidates or ())
            if true.issuperset(positive) and len(known(negative)) == len(negative):
                for atom in supported(choice, head):
                    used = [] if candidates is None else [chooser.uses_any(candidates)]
                    backend.add_rule([derived[atom]], [derived[a] for a in positive] + used)
        for choice, head, bound, terms in ground.sums:
            for atom in supported(choice, head):
                left = bound - sum(w for a, w in terms if a < 0 and -a not in true)
                backend.add_weight_rule(
                    [derived[atom]], left, [(derived[a], w) for a, w in terms if a in true]
                )
        needed = [derived[a] for a in true if a in derived or a not in ground.facts]
        return chooser.define(needed + ([-chooser.uses_any(frozenset(broken))] if broken else []))

    def _constant(self, true: set[int]) -> Callable[[int], int]:
        return lambda a: self._true if (abs(a) in true) == (a > 0) else -self._true

    def _costs(self, ground: Ground, value: Callable[[int], int], sign: int, sums: Sums) -> None:
        def merged(terms: Weighted) -> list[tuple[int, int]]:
            weights: dict[int, int] = defaultdict(int)
            for literal, weight in terms:
                weights[value(literal)] += sign * weight
            return [(a, w) for a, w in weights.items() if w and a != -self._true]

        for level, terms in ground.levels.items():
            sums[level] += merged(terms)
        features: dict[Feature, Weighted] = {f: merged(t) for f, t in ground.features.items()}
        for use, rule in zip(self._chooser.uses, self._candidates, strict=True):
            if rule.cost is not None:
                feature, factor, level = rule.cost
                for literal, weight in features[feature]:
                    both = use if literal == self._true else self._chooser.define([use, literal])
                    sums[level].append((both, factor * weight))

    def _tabled_costs(self, table: CostTable, example: int, sign: int, sums: Sums) -> None:
        for level, cost in table.given(example).items():
            sums[level].append((self._true, sign * cost))
        costs = table.of(self._candidates, example)
        for use, rule, cost in zip(self._chooser.uses, self._candidates, costs, strict=True):
            if rule.cost is not None:
                sums[rule.cost.level].append((use, sign * cost))

    def _ordered(self, ordering: Ordering, margins: Sums) -> int:
        """An atom that holds if the relation does. A margin is what the first side saves."""
        chooser, holds = self._chooser, OPERATORS[ordering.relation]
        tied: list[int] = []
        ways = []
        for level in sorted(margins, reverse=True):
            fixed = sum(w for a, w in margins[level] if a == self._true)
            terms = [(a, w) for a, w in margins[level] if a != self._true]
            less = chooser.at_least(1 - fixed, terms)
            more = chooser.at_least(1 + fixed, [(a, -w) for a, w in terms])
            chooser.forbid(less, more)  # Implied, but the solver would not see it.
            ways += [[*tied, less]] * holds(0, 1) + [[*tied, more]] * holds(1, 0)
            tied = [*tied, -less, -more]
        return chooser.define(*ways, *[tied] * holds(0, 0))

"""Conflict analysis, as in conflict-driven ILP (Law, 2022): a failure gives a coverage constraint.

A positive example or a brave ordering needs an answer set, so its ground program is copied into
the hypothesis solver. A negative example or a cautious ordering is violated by given answer sets,
so its constraint forbids every hypothesis under which those remain answer sets.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from dvae.symbolic.las.coverage import Failure
from dvae.symbolic.las.grounding import Ground, Grounder, Weighted
from dvae.symbolic.las.hypothesis_solver import HypothesisSolver
from dvae.symbolic.las.relevance import Dependencies, Relevant
from dvae.symbolic.las.rules import Feature, Rule
from dvae.symbolic.las.table import CostTable
from dvae.symbolic.las.task import OPERATORS, Example, Ordering, Task

Sums = dict[int, list[tuple[int, int]]]
"""For each level, weighted literals of the solver."""


class ConflictAnalyser:
    """Adds coverage constraints to a solver. A cost table spares it from grounding orderings."""

    def __init__(
        self,
        task: Task,
        candidates: Sequence[Rule],
        grounder: Grounder,
        table: CostTable | None,
        solver: HypothesisSolver,
    ) -> None:
        self._task, self._goals, self._candidates = task, task.goals, candidates
        self._grounder, self._table, self._solver = grounder, table, solver
        self._analysed: set[tuple[int, tuple[int, ...] | None]] = set()
        self._dependencies: dict[int, Dependencies] = {}
        with solver.extending():
            self._true = solver.define([])
            for k, earlier in table.repeats(candidates) if table else ():
                solver.forbid(solver.uses[k], -solver.uses[earlier])

    def add_constraints(self, hypothesis: tuple[int, ...], failures: Sequence[Failure]) -> None:
        with self._solver.extending():
            for failure in failures:
                covered = self._solver.covered(failure.goal)
                key = failure.goal, hypothesis if failure.witnesses else None
                if key in self._analysed or not self._explain(hypothesis, failure, covered):
                    # Reducts miss answer sets with head cycles. This always makes progress.
                    self._solver.forbid(covered, self._solver.uses_exactly(hypothesis))
                self._analysed.add(key)

    def _explain(self, hypothesis: tuple[int, ...], failure: Failure, covered: int) -> bool:
        goal, solver = self._goals[failure.goal], self._solver
        if isinstance(goal, Example):
            ground = self._grounder(goal.context)
            if goal.positive:
                self._require_answer_set(ground, goal, covered)
                return True
            if (true := ground.complete(failure.witnesses[0], hypothesis)) is None:
                return False
            named = (ground.atoms.get(symbol, 0) for symbol in goal.inclusions + goal.exclusions)
            if goal.context not in self._dependencies:
                self._dependencies[goal.context] = Dependencies(ground)
            solver.forbid(covered, self._is_answer_set(ground, true))
            # Neither constraint implies the other: the second has fewer atoms but more rules.
            if part := self._dependencies[goal.context].relevant(named, hypothesis):
                solver.forbid(covered, self._is_answer_set(ground, true, part))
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
                value = self._require_answer_set(ground, example, covered)
            elif (true := ground.complete(failure.witnesses[side], hypothesis)) is not None:
                given.append(self._is_answer_set(ground, true))
                value = self._constant(true)
            else:
                return False
            self._costs(ground, value, sign, margins)
        solver.forbid(covered, *given, -self._ordered(goal, margins))
        return True

    def _require_answer_set(
        self, ground: Ground, example: Example, active: int
    ) -> Callable[[int], int]:
        """Requires an answer set that extends the example. Maps its literals to the solver's."""
        solver, backend = self._solver, self._solver.backend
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
                    body.append(solver.uses_any(candidates))
                backend.add_rule([own[a] for a in head], body, choice)
        for choice, head, bound, terms in ground.sums:
            reached = backend.add_atom()
            backend.add_weight_rule([reached], bound, [(value(a), w) for a, w in terms])
            backend.add_rule([own[a] for a in head], [active, reached], choice)
        for literal in (*(-a for a in inside if a), *(a for a in outside if a)):
            solver.forbid(active, value(literal))
        if 0 in inside:
            solver.forbid(active)
        return value

    def _is_answer_set(self, ground: Ground, true: set[int], part: Relevant | None = None) -> int:
        """An atom that holds if `true` is an answer set: no rule is broken, and all is derived.

        With `part`, it holds only if some answer set agrees with `true` on those atoms.
        """
        solver, backend = self._solver, self._solver.backend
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
                    used = [] if candidates is None else [solver.uses_any(candidates)]
                    backend.add_rule([derived[atom]], [derived[a] for a in positive] + used)
        for choice, head, bound, terms in ground.sums:
            for atom in supported(choice, head):
                left = bound - sum(w for a, w in terms if a < 0 and -a not in true)
                backend.add_weight_rule(
                    [derived[atom]], left, [(derived[a], w) for a, w in terms if a in true]
                )
        needed = [derived[a] for a in true if a in derived or a not in ground.facts]
        return solver.define(needed + ([-solver.uses_any(frozenset(broken))] if broken else []))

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
        for use, rule in zip(self._solver.uses, self._candidates, strict=True):
            if rule.cost is not None:
                feature, factor, level = rule.cost
                for literal, weight in features[feature]:
                    both = use if literal == self._true else self._solver.define([use, literal])
                    sums[level].append((both, factor * weight))

    def _tabled_costs(self, table: CostTable, example: int, sign: int, sums: Sums) -> None:
        for level, cost in table.given(example).items():
            sums[level].append((self._true, sign * cost))
        costs = table.of(self._candidates, example)
        for use, rule, cost in zip(self._solver.uses, self._candidates, costs, strict=True):
            if rule.cost is not None:
                sums[rule.cost.level].append((use, sign * cost))

    def _ordered(self, ordering: Ordering, margins: Sums) -> int:
        """An atom that holds if the relation does. A margin is what the first side saves."""
        solver, holds = self._solver, OPERATORS[ordering.relation]
        tied: list[int] = []
        ways = []
        for level in sorted(margins, reverse=True):
            fixed = sum(w for a, w in margins[level] if a == self._true)
            terms = [(a, w) for a, w in margins[level] if a != self._true]
            less = solver.at_least(1 - fixed, terms)
            more = solver.at_least(1 + fixed, [(a, -w) for a, w in terms])
            solver.forbid(less, more)  # Implied, but the solver would not see it.
            ways += [[*tied, less]] * holds(0, 1) + [[*tied, more]] * holds(1, 0)
            tied = [*tied, -less, -more]
        return solver.define(*ways, *[tied] * holds(0, 0))

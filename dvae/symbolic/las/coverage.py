"""Tests which goals a hypothesis covers, by giving its printed rules to plain clingo."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

import clingo
from clingo.ast import AST

from dvae.symbolic.las import programs
from dvae.symbolic.las.task import OPERATORS, Example, Ordering, Task

_FEW = 4  # Answer sets that are quicker to list than to optimise over.


class Answer(NamedTuple):
    """An answer set, and its cost at each level."""

    atoms: Sequence[clingo.Symbol]
    costs: dict[int, int]


class Failure(NamedTuple):
    """A goal that is not covered, and any answer sets that witness this."""

    goal: int
    witnesses: tuple[Answer, ...] = ()


class CoverageTest:
    """Tests one hypothesis on the examples and orderings of a task."""

    def __init__(self, task: Task, rules: Sequence[str]) -> None:
        self._task, self._rules = task, programs.parse_text("\n".join(rules))
        self._programs: dict[int, _GroundProgram] = {}
        self._ranges: dict[tuple[int, bool], list[Answer]] = {}

    def failures(self, goals: Iterable[int]) -> Iterator[Failure]:
        """Tests the goals in the order given, and only as far as the caller reads."""
        every = self._task.goals
        for index in goals:
            goal = every[index]
            if isinstance(goal, Ordering):
                if (witnesses := self._violation(goal)) is not None:
                    yield Failure(index, witnesses)
            elif goal.positive:
                if not self._program(goal).possible(goal):
                    yield Failure(index)
            elif found := self.answers(goal, 1):
                yield Failure(index, tuple(found))

    def answers(self, example: Example, most: int) -> list[Answer]:
        """Some of the answer sets that extend an example."""
        return list(islice(self._program(example).answers(example, f"{most}", "ignore"), most))

    def _program(self, example: Example) -> "_GroundProgram":
        if example.context not in self._programs:
            if len(self._programs) == 256:
                self._programs.pop(next(iter(self._programs)))
            context = self._task.contexts[example.context]
            self._programs[example.context] = _GroundProgram(
                self._task.background, context, self._rules
            )
        return self._programs[example.context]

    def _violation(self, ordering: Ordering) -> tuple[Answer, ...] | None:
        # The cheapest and the dearest answer set settle all but whether two costs ever meet.
        every = ordering.relation == ("=" if ordering.brave else "!=")
        first, second = (self._range(e, every) for e in (ordering.first, ordering.second))
        if ordering.relation.startswith(">"):
            first, second = first[::-1], second[::-1]
        for pair in product(reversed(first), second):
            levels = sorted(pair[0].costs.keys() | pair[1].costs.keys(), reverse=True)
            costs = [[answer.costs.get(level, 0) for level in levels] for answer in pair]
            if OPERATORS[ordering.relation](*costs) == ordering.brave:
                return None if ordering.brave else pair
        return () if ordering.brave else None

    def _range(self, index: int, every: bool) -> list[Answer]:
        if (index, every) not in self._ranges:
            example = self._task.examples[index]
            found = self.answers(example, _FEW)
            if len(found) == _FEW:
                program = self._program(example)
                found = program.one_of_each_cost(example) if every else program.extremes(example)
            self._ranges[index, every] = found
        return self._ranges[index, every]


class _Weights(clingo.Observer):
    """Notes the ground weak constraints, since clingo's own sums wrap at 32 bits."""

    def __init__(self) -> None:
        self.levels: dict[int, list[tuple[int, int]]] = defaultdict(list)

    def minimize(self, priority: int, literals: Sequence[tuple[int, int]]) -> None:
        self.levels[priority] += literals


class _GroundProgram:
    """Background, context and hypothesis, grounded together."""

    def __init__(self, *parts: Sequence[AST]) -> None:
        self._control, weights = clingo.Control(["--warn=none"]), _Weights()
        self._control.register_observer(weights)
        programs.load(self._control, *parts).ground([("base", [])])
        self._levels = {level: list(terms) for level, terms in weights.levels.items()}

    def possible(self, example: Example) -> bool:
        assumptions = self._prepare(example, "1", "ignore")
        return assumptions is not None and bool(self._control.solve(assumptions).satisfiable)

    def answers(self, example: Example, models: str, mode: str) -> Iterator[Answer]:
        if (assumptions := self._prepare(example, models, mode)) is None:
            return
        with self._control.solve(assumptions, yield_=True) as handle:
            for model in handle:
                costs = {
                    level: sum(weight for literal, weight in terms if model.is_true(literal))
                    for level, terms in self._levels.items()
                }
                yield Answer(model.symbols(atoms=True), costs)

    def one_of_each_cost(self, example: Example) -> list[Answer]:
        every = self.answers(example, "0", "ignore")
        return list({tuple(answer.costs.values()): answer for answer in every}.values())

    def extremes(self, example: Example) -> list[Answer]:
        """A cheapest answer set, and a dearest."""
        if not self._levels:
            return list(self.answers(example, "1", "ignore"))
        found = []
        for sign in (-1, 1):
            *_, best = self.answers(example, "0", "opt")
            found.append(best)
            with self._control.backend() as backend:  # Turns every weight round, and then back.
                for level, terms in self._levels.items():
                    backend.add_minimize(level, [(lit, sign * weight) for lit, weight in terms] * 2)
        return found

    def _prepare(self, example: Example, models: str, mode: str) -> list[int] | None:
        """The example as assumptions, or None if it includes an atom that nothing derives."""
        solve = self._control.configuration.solve
        solve.models, solve.opt_mode = models, mode  # type: ignore[union-attr]
        atoms, assumptions = self._control.symbolic_atoms, []
        for sign, symbols in ((1, example.inclusions), (-1, example.exclusions)):
            for symbol in symbols:
                if (found := atoms[symbol]) is not None and found.literal:
                    assumptions.append(sign * found.literal)
                elif sign > 0:
                    return None
        return assumptions

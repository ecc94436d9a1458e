"""Finds the hypothesis of least cost that meets the coverage constraints found so far."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import clingo

from dvae.errors import DvaeError
from dvae.symbolic.las.rules import Rule
from dvae.symbolic.las.task import LARGEST, Task

LENGTH_BOUND = -1  # Stands for #max_penalty among the goals of a conflict.


class Proposal(NamedTuple):
    """A hypothesis, and the goals whose penalties it is known to pay."""

    hypothesis: tuple[int, ...]
    paid: frozenset[int]


class HypothesisSolver:
    """A ground program over "candidate k is used" and "goal g is covered".

    Coverage constraints are added inside `extending`. Each must hold for every hypothesis that
    covers its goal, so the least cost here is a lower bound on the score.
    """

    def __init__(self, task: Task, candidates: Sequence[Rule], *, explaining: bool = False) -> None:
        self._name, self._goals, self._explaining = task.name, task.goals, explaining
        self._control = clingo.Control(["--warn=none", "--models=0"])
        self._covered: dict[int, int] = {}
        self._none: dict[frozenset[int], int] = {}
        self._lengths = [rule.length for rule in candidates]
        with self.extending():
            numbers = map(clingo.Number, range(len(candidates)))
            self.uses = [self.backend.add_atom(clingo.Function("use", [n])) for n in numbers]
            self.backend.add_rule(self.uses, choice=True)
            lengths = list(zip(self.uses, self._lengths, strict=True))
            self.backend.add_minimize(0, [*lengths, (self.define([]), 0)])
            too_long = self.at_least(task.max_penalty + 1, lengths)
            self.forbid(self.covered(LENGTH_BOUND), too_long)
            if task.max_rules is not None:
                for head in {rule.head for rule in candidates}:
                    own = [
                        (u, 1) for u, r in zip(self.uses, candidates, strict=True) if r.head is head
                    ]
                    self.forbid(self.at_least(task.max_rules + 1, own))

    @contextmanager
    def extending(self) -> Iterator[None]:
        with self._control.backend() as self.backend:
            yield

    def covered(self, goal: int) -> int:
        if goal not in self._covered:
            penalty = None if goal == LENGTH_BOUND else self._goals[goal].penalty
            atom = self._covered[goal] = self.backend.add_atom()
            self.backend.add_rule([atom], choice=self._explaining or penalty is not None)
            if penalty is not None:
                paid = self.backend.add_atom(clingo.Function("paid", [clingo.Number(goal)]))
                self.backend.add_rule([paid], [-atom])
                self.backend.add_minimize(0, [(paid, penalty)])
        return self._covered[goal]

    def define(self, *bodies: Sequence[int]) -> int:
        """A new atom that holds if one of the conjunctions does."""
        atom = self.backend.add_atom()
        for body in bodies:
            self.backend.add_rule([atom], body)
        return atom

    def forbid(self, *literals: int) -> None:
        self.backend.add_rule([], literals)

    def uses_any(self, candidates: frozenset[int]) -> int:
        if len(candidates) == 1:
            return self.uses[next(iter(candidates))]
        if candidates not in self._none:
            self._none[candidates] = self.define([-self.uses[k] for k in candidates])
        return -self._none[candidates]

    def uses_exactly(self, hypothesis: Collection[int]) -> int:
        return self.define([u if k in hypothesis else -u for k, u in enumerate(self.uses)])

    def at_least(self, bound: int, terms: Iterable[tuple[int, int]]) -> int:
        """A new atom that holds if the true literals weigh at least `bound`. Weights may be < 0."""
        merged: dict[int, int] = defaultdict(int)
        for literal, weight in terms:
            merged[literal] += weight
        bound -= sum(weight for weight in merged.values() if weight < 0)
        divisor = math.gcd(*merged.values()) or 1
        bound = -(-bound // divisor)
        body = [(a if w > 0 else -a, min(abs(w) // divisor, bound)) for a, w in merged.items() if w]
        total = sum(weight for _, weight in body)
        if bound <= 0 or bound > total:
            return self.define(*[[]] * (bound <= 0))
        if total > LARGEST:
            raise DvaeError(
                f"{self._name}: the candidates' weights or lengths add up to more than clingo can "
                f"count ({LARGEST:,}). Scale the numbers in the task down."
            )
        atom = self.backend.add_atom()
        self.backend.add_weight_rule([atom], bound, body)
        return atom

    def near(self, keep: Collection[int], length: int) -> list[int]:
        """Assumptions for the hypotheses that add rules of at most `length` in all to `keep`."""
        kept = sum(self._lengths[k] for k in keep)
        with self.extending():
            longer = self.at_least(kept + length + 1, zip(self.uses, self._lengths, strict=True))
        return [-longer, *(self.uses[k] for k in keep)]

    def propose(
        self, below: int | None, strategy: str, conflicts: int, assumptions: Sequence[int] = ()
    ) -> tuple[Proposal | None, bool]:
        """The cheapest proposal found that costs less than `below`, and whether none is cheaper."""
        found: list[Proposal] = []

        def keep(model: clingo.Model) -> None:
            shown: Mapping[str, list[int]] = {"use": [], "paid": []}
            for symbol in model.symbols(shown=True):
                shown[symbol.name].append(symbol.arguments[0].number)
            hypothesis, paid = tuple(sorted(shown["use"])), frozenset(shown["paid"])
            found.append(Proposal(hypothesis, paid))

        self._configure("opt" if below is None else f"opt,{below - 1}", strategy, conflicts, 0)
        result = self._control.solve(assumptions, on_model=keep)
        return (found[-1] if found else None), bool(result.exhausted)

    def conflict(self, conflicts: int) -> list[int]:
        """An unsatisfiable core of goals, shrunk by deletion with `conflicts` for each test."""
        self._configure("ignore", "bb", conflicts, 1)
        needed = [g for g in self._covered if g == LENGTH_BOUND or not self._goals[g].penalty]
        for goal in list(needed):
            rest = [other for other in needed if other != goal]
            if self._control.solve([self._covered[g] for g in rest]).unsatisfiable:
                needed = rest
        return sorted(needed)

    def _configure(self, mode: str, strategy: str, conflicts: int, models: int) -> None:
        configuration = self._control.configuration
        settings = {"opt_mode": mode, "solve_limit": min(conflicts, LARGEST), "models": models}
        for name, value in settings.items():
            setattr(configuration.solve, name, str(value))
        configuration.solver.opt_strategy = strategy  # type: ignore[union-attr]

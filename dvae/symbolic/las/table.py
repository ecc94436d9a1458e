"""Precomputes each body's value on examples whose answer set no hypothesis can change."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import clingo
import numpy as np
from clingo import ast
from clingo.ast import AST

from dvae.symbolic.language import asp
from dvae.symbolic.language.asp import HERE
from dvae.symbolic.las import programs
from dvae.symbolic.las.coverage import Answer, Failure
from dvae.symbolic.las.rules import Feature, Part, Rule
from dvae.symbolic.las.task import OPERATORS, Task

MAX_CELLS = 60_000_000  # Bodies times answer sets.
_HOLDS, _WORLD, _NAME = "dvae holds", "dvae world", "W dvae"  # No task can spell these.


def tabulate(features: Sequence[Feature], worlds: Sequence[Answer], task: Task) -> np.ndarray:
    """int [feature, world]. Literals that share no variable are evaluated apart, and multiplied."""
    rows: dict[Feature, int] = {}
    factors = [[rows.setdefault(f, len(rows)) for f in _factors(feature)] for feature in features]
    values = np.vstack([_evaluate(list(rows), worlds, task), np.ones(len(worlds), np.int64)])
    table = np.ones((len(features), len(worlds)), np.int64)
    for place in range(max(map(len, factors), default=0)):
        table *= values[[own[place] if place < len(own) else -1 for own in factors]]
    return table


class CostTable:
    """The cost of each weak constraint on examples that have one answer set each."""

    def __init__(self, task: Task, candidates: Sequence[Rule], worlds: dict[int, Answer]) -> None:
        self._task, self._worlds = task, worlds
        self.columns = {example: column for column, example in enumerate(worlds)}
        features = list(dict.fromkeys(rule.cost.feature for rule in candidates if rule.cost))
        self.rows = {feature: row for row, feature in enumerate(features)}
        self.values = tabulate(features, list(worlds.values()), task)

    def given(self, example: int) -> dict[int, int]:
        """The cost at each level from the task's own weak constraints."""
        return self._worlds[example].costs

    def of(self, rules: Sequence[Rule], example: int) -> list[int]:
        column = self.values[:, self.columns[example]].tolist()
        return [r.cost.factor * column[self.rows[r.cost.feature]] if r.cost else 0 for r in rules]

    def repeats(self, rules: Sequence[Rule]) -> Iterator[tuple[int, int]]:
        """Each rule with the last before it that acts alike, and may as well be used first."""
        first, second = np.array(
            [(self.columns[o.first], self.columns[o.second]) for o in self._task.orderings]
        ).T
        last: dict[tuple[int, bytes], int] = {}
        for index, rule in enumerate(rules):
            if rule.cost is not None:
                row = self.values[self.rows[rule.cost.feature]]
                margins = rule.cost.factor * (row[first] - row[second])
                key = rule.cost.level, hashlib.blake2b(margins.tobytes(), digest_size=16).digest()
                if key in last:
                    yield index, last[key]
                last[key] = index

    def failures(self, rules: Sequence[Rule], goals: Iterable[int]) -> Iterator[Failure]:
        """Of those goals that are orderings."""
        costs = [rule.cost for rule in rules if rule.cost]
        own = [(c.level, (c.factor * self.values[self.rows[c.feature]]).tolist()) for c in costs]
        first_ordering = len(self._task.examples)
        for goal in (goal for goal in goals if goal >= first_ordering):
            ordering = self._task.orderings[goal - first_ordering]
            margins: dict[int, int] = {}
            for example, sign in ((ordering.first, 1), (ordering.second, -1)):
                added = [(level, row[self.columns[example]]) for level, row in own]
                for level, cost in (*self.given(example).items(), *added):
                    margins[level] = margins.get(level, 0) + sign * cost
            margin = next((margins[k] for k in sorted(margins, reverse=True) if margins[k]), 0)
            if not OPERATORS[ordering.relation](margin, 0):
                yield Failure(goal)


def _factors(feature: Feature) -> list[Feature]:
    if feature.terms or (feature.weight and feature.terms is not None):
        return [feature]
    groups: list[tuple[frozenset[str], tuple[Part, ...]]] = []
    for part in feature.body:
        joined = [group for group in groups if group[0] & part.variables]
        groups = [group for group in groups if group not in joined]
        names = part.variables.union(*(group[0] for group in joined))
        groups.append((names, (*(p for group in joined for p in group[1]), part)))
    weight = feature.weight
    return [
        Feature(body, weight if weight and weight.variables & names else None, feature.terms)
        for names, body in groups
    ]


def _evaluate(features: Sequence[Feature], worlds: Sequence[Answer], task: Task) -> np.ndarray:
    """Grounds each feature as a weak constraint on a level of its own, over all worlds at once."""
    control, sums = clingo.Control(["--warn=none"]), _Sums(len(features), len(worlds))
    control.register_observer(sums, replace=True)
    read = {name for feature in features for part in feature.body for name in part.predicates}
    with control.backend() as backend:
        for index, world in enumerate(worlds):
            number = clingo.Number(index)
            chosen = backend.add_atom(clingo.Function(_WORLD, [number]))
            backend.add_rule([chosen], choice=True)
            sums.worlds[chosen] = index
            for symbol in world.atoms:
                if symbol.name in read:
                    backend.add_rule([backend.add_atom(clingo.Function(_HOLDS, [number, symbol]))])
    world_name = ast.Variable(HERE, _NAME)
    in_world, tagged = asp.atom(_WORLD, world_name), cache(lambda part: _Tagger()(part.node))
    measures = (
        ast.Minimize(
            HERE,
            feature.weight_term(),
            asp.term(row),
            [world_name, *feature.tuple_terms()],
            [in_world, *map(tagged, feature.body)],
        )
        for row, feature in enumerate(features)
    )
    programs.load(control, task.definitions, measures).ground([("base", [])])
    return sums.values


class _Tagger(ast.Transformer):
    def visit_SymbolicAtom(self, node: AST) -> AST:
        return asp.atom(_HOLDS, ast.Variable(HERE, _NAME), node.symbol).atom


class _Sums(clingo.Observer):
    """All else being facts, the condition of each ground tuple is the atom of its world."""

    def __init__(self, features: int, worlds: int) -> None:
        self.values = np.zeros((features, worlds), np.int64)
        self.worlds: dict[int, int] = {}

    def rule(self, choice: bool, head: Sequence[int], body: Sequence[int]) -> None:
        for literal in body:  # A tuple that is met in several ways gets an atom of its own.
            if literal in self.worlds:
                self.worlds[head[0]] = self.worlds[literal]

    def minimize(self, priority: int, literals: Sequence[tuple[int, int]]) -> None:
        if literals:
            columns = [self.worlds[literal] for literal, _ in literals]
            np.add.at(self.values[priority], columns, [weight for _, weight in literals])

"""The rule space: every safe rule that the modes allow, and the rules listed in the task."""

import logging
import math
import random
from collections.abc import Iterator, Sequence
from itertools import combinations, combinations_with_replacement, product
from typing import NamedTuple

from clingo import ast

from dvae.errors import DvaeError
from dvae.symbolic.language.asp import HERE, term
from dvae.symbolic.las import bias, modes
from dvae.symbolic.las.modes import Assignment, Template
from dvae.symbolic.las.rules import Cost, Feature, Part, Parts, Rule, from_statement
from dvae.symbolic.las.task import SpaceLimits, Task

logger = logging.getLogger(__name__)

MAX_RULES = 1_000_000
MAX_COMBINATIONS = 20_000_000  # Of literals, most of which may prove unsafe.
_SAMPLES = 60


def rule_space(task: Task, limits: SpaceLimits) -> list[Rule]:
    """The candidates, shortest first. Too many are refused before any is made."""
    parts = Parts()
    generator = _Generator(task, task.limits(limits), parts)
    try:
        made = generator.rules()
    except modes.TooManyVariables:
        raise generator.too_large(f"over {modes.MAX_STEPS:,} forms of a single body") from None
    listed = [from_statement(length, rule, parts) for length, rule, _ in task.explicit]
    rules = dict.fromkeys([*listed, *bias.allowed(made, task)])
    return sorted(rules, key=lambda rule: rule.length)


def choice_length(atoms: int, lower: int, upper: int) -> int:
    """ILASP's length of a choice head: its atoms, once for each set that it allows."""
    return atoms * sum(math.comb(atoms, chosen) for chosen in range(lower, upper + 1))


class _Group(NamedTuple):
    """The templates of one declaration, and how many of them a body may hold."""

    templates: list[Template]
    recall: int

    @property
    def repeats(self) -> bool:
        return bool(self.templates[0].shape.types)

    def ways(self, size: int) -> int:
        count = len(self.templates) + (size - 1 if self.repeats else 0)
        return math.comb(count, size) if size <= self.recall else 0

    def picks(self, size: int) -> Iterator[tuple[Template, ...]]:
        choose = combinations_with_replacement if self.repeats else combinations
        return choose(self.templates, size)

    def draw(self, size: int, rng: random.Random) -> list[Template]:
        count = len(self.templates) + (size - 1 if self.repeats else 0)
        drawn = sorted(rng.sample(range(count), size))
        return [self.templates[k - n * self.repeats] for n, k in enumerate(drawn)]


class _Bodies:
    """The combinations of templates that the recalls allow: counted, sampled or listed."""

    def __init__(self, groups: list[_Group], most: int) -> None:
        self._groups = groups
        self._ways = [[1] + [0] * most]  # [first group, size]
        for group in reversed(groups):
            later, own = self._ways[-1], [group.ways(k) for k in range(most + 1)]
            self._ways.append(
                [sum(own[k] * later[n - k] for k in range(n + 1)) for n in range(most + 1)]
            )
        self._ways.reverse()
        self.counts = self._ways[0]

    def every(self, size: int, start: int = 0) -> Iterator[tuple[Template, ...]]:
        if not size:
            yield ()
            return
        for index in range(start, len(self._groups)):
            group = self._groups[index]
            for taken in range(1, min(size, group.recall) + 1):
                if self._ways[index + 1][size - taken]:
                    for first in group.picks(taken):
                        for rest in self.every(size - taken, index + 1):
                            yield first + rest

    def draw(self, size: int, rng: random.Random) -> tuple[Template, ...]:
        drawn: list[Template] = []
        for index, group in enumerate(self._groups):
            left = size - len(drawn)
            ticket = rng.randrange(self._ways[index][left])
            for taken in range(left + 1):
                ticket -= group.ways(taken) * self._ways[index + 1][left - taken]
                if ticket < 0:
                    drawn += group.draw(taken, rng)
                    break
        return tuple(drawn)


class _Atom(NamedTuple):
    """A head atom with its variables."""

    template: Template
    variables: tuple[int, ...]
    part: Part


class _Generator:
    def __init__(self, task: Task, limits: SpaceLimits, parts: Parts) -> None:
        self._task, self._limits, self._parts = task, limits, parts
        self._groups: dict[str, list[_Group]] = {kind: [] for kind in ("h", "ha", "b", "o")}
        for mode in task.modes:
            if found := modes.templates(mode, task.constants, parts):
                self._groups[mode.kind].append(_Group(found, mode.recall or 64))
        if not limits.choice_rules:
            self._groups["ha"] = []
        self._weights = list(dict.fromkeys(task.weights)) or [1, -1]
        if self._groups["o"] and not task.weights:
            logger.warning("%s: no #weight is declared, so 1 and -1 are used.", task.name)
        self._atoms: dict[tuple[str, tuple[str, ...]], list[_Atom]] = {}
        self._choices: dict[tuple[Part, ...], list[tuple[int, Part]]] = {}
        self._names = [parts(ast.Variable(HERE, f"V{n + 1}")) for n in range(task.maxv)]

    def rules(self) -> list[Rule]:
        limits = self._limits
        families = [
            (_Bodies(self._groups["b"], min(limits.max_literals, limits.max_rule_length)), False),
            (_Bodies(self._groups["o"], limits.max_wc_length), True),
        ]
        estimate = sum(self._estimate(bodies, weak) for bodies, weak in families)
        if estimate > MAX_RULES:
            raise self.too_large(f"about {round(estimate, 2 - len(str(estimate))):,} rules")
        if (count := sum(sum(bodies.counts) for bodies, _ in families)) > MAX_COMBINATIONS:
            raise self.too_large(f"{count:,} combinations of literals to try")
        rules: list[Rule] = []
        for bodies, weak in families:
            for size in range(weak, len(bodies.counts)):
                for chosen in bodies.every(size):
                    for assignment in self._assignments(chosen):
                        rules += self._rules(chosen, assignment, weak)
                    if len(rules) > MAX_RULES:
                        raise self.too_large(f"more than {MAX_RULES:,} rules")
        return rules

    def too_large(self, size: str) -> DvaeError:
        return DvaeError(
            f"{self._task.name}: the rule space has {size}, and the limit is {MAX_RULES:,} rules. "
            "Lower -ml, --max-wc-length, #maxv, #maxp or #maxhl; give the modes a recall or "
            "(positive); or declare fewer constants. A #bias is applied only after this count."
        )

    def _estimate(self, bodies: _Bodies, weak: bool) -> int:
        """The number of rules, from a seeded sample of the bodies of each size."""
        rng, total = random.Random(0), 0
        for size in range(weak, len(bodies.counts)):
            count = bodies.counts[size]
            sample = (bodies.draw(size, rng) for _ in range(_SAMPLES))
            sizes = []
            for chosen in bodies.every(size) if count <= _SAMPLES else sample:
                forms = self._assignments(chosen)
                tried = rng.sample(forms, min(4, len(forms)))
                each = [self._count(chosen, form, weak) for form in tried]
                sizes.append(len(forms) * sum(each) // max(1, len(each)))
            total += count * sum(sizes) // max(1, len(sizes))
        return total

    def _count(self, chosen: Sequence[Template], assignment: Assignment, weak: bool) -> int:
        atoms = 0 if weak else len(self._head_atoms("ha", assignment.types))
        sizes = self._head_sizes(len(chosen))
        choices = sum(math.comb(atoms, n) * n * (n + 3) // 2 for n in sizes)
        return choices if choices > 20_000 else len(self._rules(chosen, assignment, weak))

    def _assignments(self, chosen: tuple[Template, ...]) -> list[Assignment]:
        shapes = tuple([template.shape for template in chosen])
        return modes.assignments(shapes, tuple(map(chosen.index, chosen)), self._task.maxv)

    def _rules(self, chosen: Sequence[Template], assignment: Assignment, weak: bool) -> list[Rule]:
        made = [t.make(own) for t, own in zip(chosen, assignment.arguments, strict=True)]
        body, atoms = tuple([literal for literal, _ in made]), {atom for _, atom in made}
        if len(atoms) < len(body):  # An atom twice: with both signs, or from two declarations.
            return []
        if weak:
            return self._weak_constraints(body, assignment)
        rules = []
        if body and self._limits.constraints and not assignment.idle:
            rules.append(Rule(len(body), None, body))
        if len(body) < self._limits.max_rule_length:
            for head in self._head_atoms("h", assignment.types):
                if head.part not in atoms and _needed([head], assignment):
                    rules.append(Rule(len(body) + 1, head.part, body))
        free = [head for head in self._head_atoms("ha", assignment.types) if head.part not in atoms]
        for size in self._head_sizes(len(body)):
            for heads in combinations(free, size):
                if self._allowed(heads) and _needed(heads, assignment):
                    options = self._choice_heads(tuple(head.part for head in heads))
                    rules += [Rule(len(body) + n, head, body) for n, head in options]
        return rules

    def _weak_constraints(self, body: tuple[Part, ...], assignment: Assignment) -> list[Rule]:
        counted = Feature(body)
        options = [(counted, weight) for weight in self._weights if isinstance(weight, int)]
        for variable, kind in enumerate(assignment.types):
            if kind in self._weights and all(r[variable] >= variable for r in assignment.renamings):
                summed = Feature(body, self._names[variable])
                options += [(summed, 1), (summed, -1)]
        return [
            Rule(len(body), None, body, Cost(feature, factor, level))
            for feature, factor in options
            for level in range(1, self._task.maxp + 1)
        ]

    def _head_sizes(self, literals: int) -> range:
        most = min(self._task.maxhl, self._limits.max_rule_length - literals)
        return range(max(1, self._task.minhl), most + 1 if self._groups["ha"] else 0)

    def _head_atoms(self, kind: str, types: tuple[str, ...]) -> list[_Atom]:
        if (kind, types) not in self._atoms:
            found: dict[Part, _Atom] = {}
            for template in (t for group in self._groups[kind] for t in group.templates):
                shape = template.shape._replace(symmetric=False)
                places = [[v for v, own in enumerate(types) if own == t] for t in shape.types]
                if math.prod(map(len, places)) > modes.MAX_STEPS:
                    raise modes.TooManyVariables
                for own in product(*places):
                    if modes.fits(shape, own) and not (
                        self._task.one_head_variable and len(set(own)) > 1
                    ):
                        part = template.make(own)[0]
                        found.setdefault(part, _Atom(template, own, part))
            self._atoms[kind, types] = list(found.values())
        return self._atoms[kind, types]

    def _allowed(self, heads: Sequence[_Atom]) -> bool:
        if self._task.one_head_variable and len({v for h in heads for v in h.variables}) > 1:
            return False
        used = [head.template.mode for head in heads]
        return all(not m.recall or sum(m is other for other in used) <= m.recall for m in used)

    def _choice_heads(self, atoms: tuple[Part, ...]) -> list[tuple[int, Part]]:
        if atoms not in self._choices:
            elements = [ast.ConditionalLiteral(HERE, part.node, []) for part in atoms]
            guards = [
                ast.Guard(ast.ComparisonOperator.LessEqual, term(n)) for n in range(len(atoms) + 1)
            ]
            self._choices[atoms] = [
                (
                    choice_length(len(atoms), lower, upper),
                    self._parts(ast.Aggregate(HERE, guards[lower], elements, guards[upper])),
                )
                for upper in range(1, len(atoms) + 1)
                for lower in range(upper + 1)
            ]
        return self._choices[atoms]


def _needed(heads: Sequence[_Atom], assignment: Assignment) -> bool:
    """Whether every literal matters, and no renaming of the rule comes before it."""
    if not (assignment.idle or assignment.renamings):
        return True
    used = {variable for head in heads for variable in head.variables}
    if any(not idle & used for idle in assignment.idle):
        return False
    order = [head.template for head in heads].index

    def key(renaming: Sequence[int]) -> list[tuple[int, list[int]]]:
        return sorted((order(h.template), [renaming[v] for v in h.variables]) for h in heads)

    own = key(range(len(assignment.types)))
    return all(own <= key(renaming) for renaming in assignment.renamings)

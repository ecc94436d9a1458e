"""Grounds a context with all candidates at once, so that a hypothesis selects ground rules."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import clingo
from clingo import ast

from dvae.errors import DvaeError
from dvae.symbolic.language import asp
from dvae.symbolic.las import programs
from dvae.symbolic.las.coverage import Answer
from dvae.symbolic.las.guarded import GUARD, RELAY, guarded_program
from dvae.symbolic.las.rules import Feature, Rule
from dvae.symbolic.las.task import Task

MAX_GROUND_RULES = 10_000_000
FIRST_FEATURE = 2**30  # Features are told apart by levels from here up.

Weighted = Sequence[tuple[int, int]]


class GroundRule(NamedTuple):
    """Holds in a hypothesis with one of `candidates`, or always if that is None."""

    choice: bool
    head: tuple[int, ...]
    positive: tuple[int, ...]
    negative: tuple[int, ...]
    candidates: frozenset[int] | None


class SumRule(NamedTuple):
    """A ground aggregate: the head holds if the true literals weigh at least `bound`."""

    choice: bool
    head: tuple[int, ...]
    bound: int
    body: Weighted


class Ground(NamedTuple):
    """A ground program over numbered atoms.

    Attributes:
        atoms: The number of each atom that has a name. The grounder adds others.
        facts: Atoms that hold in every answer set.
        levels: The weighted literals of the task's own weak constraints.
        features: The weighted literals of each feature.
    """

    rules: list[GroundRule]
    sums: list[SumRule]
    atoms: dict[clingo.Symbol, int]
    facts: set[int]
    levels: dict[int, Weighted]
    features: Mapping[Feature, Weighted]

    def complete(self, answer: Answer, hypothesis: Collection[int]) -> set[int] | None:
        """The true atoms of an answer set of the hypothesis, with those that have no name."""
        control = clingo.Control(["--warn=none"])
        with control.backend() as backend:
            own: dict[int, int] = defaultdict(backend.add_atom)
            for choice, head, positive, negative, candidates in self.rules:
                if candidates is None or not candidates.isdisjoint(hypothesis):
                    body = [own[a] for a in positive] + [-own[a] for a in negative]
                    backend.add_rule([own[a] for a in head], body, choice)
            for choice, head, bound, terms in self.sums:
                weighted = [(own[a] if a > 0 else -own[-a], weight) for a, weight in terms]
                backend.add_weight_rule([own[a] for a in head], bound, weighted, choice)
        true = {self.atoms.get(symbol, 0) for symbol in answer.atoms}
        named = [own[a] if a in true else -own[a] for a in self.atoms.values() if a in own]
        with control.solve(named, yield_=True) as models:
            for model in models:
                return self.facts | {a for a, literal in own.items() if model.is_true(literal)}
        return None


class Grounder:
    """Grounds each context once, when it is first asked for."""

    def __init__(self, task: Task, candidates: Sequence[Rule]) -> None:
        self._task = task
        self._guarded = [k for k, rule in enumerate(candidates) if rule.cost is None]
        self._symbols = [clingo.Function(GUARD, [clingo.Number(k)]) for k in self._guarded]
        self._statements = list(guarded_program(candidates))
        self._features = list(dict.fromkeys(r.cost.feature for r in candidates if r.cost))
        self._measures: list[ast.AST] = []
        self._done: dict[tuple[int, bool], Ground] = {}
        self._sets: dict[frozenset[int], frozenset[int]] = {}

    def __call__(self, context: int, *, costs: bool = False) -> Ground:
        if (context, costs) not in self._done:
            self._done[context, costs] = self._ground(context, costs)
        return self._done[context, costs]

    def _ground(self, context: int, costs: bool) -> Ground:
        if costs and not self._measures:
            for level, feature in enumerate(self._features, FIRST_FEATURE):
                body, priority = [part.node for part in feature.body], asp.term(level)
                weight, terms = feature.weight_term(), feature.tuple_terms()
                self._measures.append(ast.Minimize(asp.HERE, weight, priority, terms, body))
        control, recorder = clingo.Control(["--warn=none"]), _Recorder(self._task.name)
        control.register_observer(recorder, replace=True)
        with control.backend() as backend:
            guards = [backend.add_atom(symbol) for symbol in self._symbols]
            backend.add_rule(guards, choice=True)
        recorder.start(dict(zip(guards, self._guarded, strict=True)))
        parts = self._task.background, self._task.contexts[context], self._statements
        programs.load(control, *parts, self._measures if costs else ()).ground([("base", [])])
        atoms: dict[clingo.Symbol, int] = {}
        relays: dict[clingo.Symbol, int] = {}
        for name, arity, positive in control.symbolic_atoms.signatures:
            if name != GUARD:
                own = control.symbolic_atoms.by_signature(name, arity, positive)
                found = {atom.symbol: atom.literal for atom in own if atom.literal}
                (relays if name.startswith(RELAY) else atoms).update(found)
        recorder.bypass(set(relays.values()))
        levels = recorder.levels
        features = {f: levels.pop(n, ()) for n, f in enumerate(self._features, FIRST_FEATURE)}
        rules = recorder.finished(self._sets)
        return Ground(rules, recorder.sums, atoms, recorder.facts, dict(levels), features)


class _Recorder(clingo.Observer):
    """Merges equal ground rules, of which similar candidates make very many."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.start({})

    def start(self, guards: dict[int, int]) -> None:
        self._guards, self._room = guards, MAX_GROUND_RULES
        self._rules: dict[tuple[bool, tuple[int, ...], frozenset[int]], list[int]] = {}
        self._externals: dict[int, clingo.TruthValue] = {}
        self.facts: set[int] = set()
        self.sums: list[SumRule] = []
        self.levels: dict[int, list[tuple[int, int]]] = defaultdict(list)

    def rule(self, choice: bool, head: Sequence[int], body: Sequence[int]) -> None:
        self._room -= 1
        if not self._room:
            raise DvaeError(
                f"{self._name}: with all candidates, one example grounds to more than "
                f"{MAX_GROUND_RULES:,} rules. Bound any candidate that makes new terms for ever, "
                "lower #maxv or -ml, or use smaller contexts."
            )
        literals, candidate = frozenset(body), -1
        for literal in body:
            if literal in self._guards:
                literals, candidate = literals - {literal}, self._guards[literal]
        if not body and not choice and len(head) == 1:
            self.facts.add(head[0])
        else:
            self._rules.setdefault((choice, tuple(head), literals), []).append(candidate)

    def weight_rule(
        self, choice: bool, head: Sequence[int], lower_bound: int, body: Weighted
    ) -> None:
        self.sums.append(SumRule(choice, tuple(head), lower_bound, body))

    def minimize(self, priority: int, literals: Weighted) -> None:
        self.levels[priority] += literals

    def external(self, atom: int, value: clingo.TruthValue) -> None:
        self._externals[atom] = value

    def bypass(self, relays: set[int]) -> None:
        """Lets the rules of each relay atom derive what it derives, as they were written."""
        rules, self._rules = self._rules, {}
        targets = defaultdict(list)
        for choice, head, literals in rules:
            for relay in literals & relays:
                targets[relay].append((choice, head, literals - relays))
        for (choice, head, literals), candidates in rules.items():
            if relays.isdisjoint(literals):
                relayed = head and head[0] in relays
                for kind, atoms, more in (
                    targets[head[0]] if relayed else [(choice, head, literals)]
                ):
                    self._rules.setdefault((kind, atoms, literals | more), []).extend(candidates)

    def finished(self, sets: dict[frozenset[int], frozenset[int]]) -> list[GroundRule]:
        rules, used = [], {abs(a) for rule in self.sums for a in (*rule.head, *dict(rule.body))}
        for (choice, head, literals), candidates in self._rules.items():
            group = frozenset(candidates)
            positive = tuple([a for a in literals if a > 0])
            negative = tuple([-a for a in literals if a < 0])
            used.update(head, positive, negative)
            owners = None if -1 in group else sets.setdefault(group, group)
            rules.append(GroundRule(choice, head, positive, negative, owners))
        defined = {a for r in rules for a in r.head} | {a for r in self.sums for a in r.head}
        for atom, value in self._externals.items():
            if atom not in defined and value in (clingo.TruthValue.True_, clingo.TruthValue.Free):
                rules.append(GroundRule(value == clingo.TruthValue.Free, (atom,), (), (), None))
        return rules + [GroundRule(False, (a,), (), (), None) for a in sorted(self.facts & used)]

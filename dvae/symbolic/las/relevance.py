"""Finds the part of an answer set that a negative example depends on.

The rules outside that part have an answer set whatever it holds, as long as none of them is a
constraint or closes a loop through negation. So a lesson need not mention their atoms.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from dvae.symbolic.las.grounding import Ground, GroundRule


class Relevant(NamedTuple):
    """Atoms closed under a hypothesis's rules, and the rules that could loop outside them."""

    atoms: set[int]
    looping: set[GroundRule]


class Dependencies:
    """Which atoms the rules of one ground program read."""

    def __init__(self, ground: Ground) -> None:
        self._facts, self._rules = ground.facts, list(ground.rules)
        for choice, head, _, terms in ground.sums:
            signed = ([sign * a for a, _ in terms if sign * a > 0] for sign in (1, -1))
            positive, negative = map(tuple, signed)
            self._rules.append(GroundRule(choice, head, positive, negative, None))
        component = _components(self._rules)
        self._looping = {
            rule
            for rule in self._rules
            if any(component[h] == component[a] for h in rule.head for a in rule.negative)
        }
        self._atoms = set(component)

    def relevant(self, seeds: Iterable[int], hypothesis: Collection[int]) -> Relevant | None:
        """What the seeds depend on under a hypothesis, or None if that is everything."""
        waiting = list(seeds)
        defining: dict[int, list[int]] = defaultdict(list)
        for rule in self._rules:
            if rule.candidates is None or not rule.candidates.isdisjoint(hypothesis):
                atoms = (*rule.head, *rule.positive, *rule.negative)
                if not rule.head or rule in self._looping:
                    waiting += atoms
                for atom in rule.head:
                    defining[atom] += atoms
        found = set(self._facts)
        while waiting:
            if (atom := waiting.pop()) not in found:
                found.add(atom)
                waiting += defining[atom]
        return None if found >= self._atoms else Relevant(found, self._looping)


def _components(rules: list[GroundRule]) -> dict[int, int]:
    """The strongly connected component of each atom, by Kosaraju's two passes.

    SciPy has this, but importing it takes longer than most tasks take to solve.
    """
    reads: dict[int, set[int]] = defaultdict(set)
    for rule in rules:
        for atom in rule.head:
            reads[atom].update(rule.head, rule.positive, rule.negative)
    feeds, finished, seen = defaultdict(list), [], set()
    for root in list(reads):
        stack = [(root, False)]
        while stack:
            atom, leaving = stack.pop()
            if leaving:
                finished.append(atom)
            elif atom not in seen:
                seen.add(atom)
                stack += [(atom, True), *((other, False) for other in reads[atom])]
                for other in reads[atom]:
                    feeds[other].append(atom)
    component: dict[int, int] = {}
    for root in reversed(finished):
        waiting = [root]
        while waiting:
            if (atom := waiting.pop()) not in component:
                component[atom] = root
                waiting += feeds[atom]
    return component

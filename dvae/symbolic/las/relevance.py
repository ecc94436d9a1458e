"""Finds the part of an answer set that a negative example depends on.

The rules outside that part have an answer set whatever it holds, as long as none of them is a
constraint or closes a loop through negation. So a coverage constraint can omit their atoms.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

import rustworkx  # SciPy takes longer to import than most tasks take to solve.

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
    """Numbers each atom by its strongly connected component in the dependency graph."""
    edges = {(h, a) for r in rules for h in r.head for a in (*r.head, *r.positive, *r.negative)}
    graph = rustworkx.PyDiGraph()
    graph.extend_from_edge_list(list(edges))
    components = enumerate(rustworkx.strongly_connected_components(graph))
    atoms = {atom for edge in edges for atom in edge}  # The graph fills the gaps between them.
    return {atom: number for number, members in components for atom in members if atom in atoms}

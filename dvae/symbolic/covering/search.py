"""Learns normal rules for one head: a greedy search shortlists, and clingo chooses and proves.

A rule is a conjunction of atoms, and its length counts the head too. The score is the rules'
length plus the weights of the positive examples missed and the negative ones covered.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dvae.symbolic.deadline import Deadline
from dvae.symbolic.solver import Fact, minimise

Body = tuple[int, ...]

_WIDTH = 8
_CONFLICTS = 2_000
_PROOF_CONFLICTS = 5_000
_SHORTLIST_FACTS = 20_000
_SPACE_CELLS = 3_000_000  # Bodies times examples, or ten times as many when a proof is asked for.
_EQUALS = 8


class Cover(NamedTuple):
    """The chosen bodies, and other sets of bodies that have the same score."""

    bodies: tuple[Body, ...]
    score: int
    optimal: bool
    alternatives: list[tuple[Body, ...]]


class CoveringTask:
    """Atoms bool [atom, example], and each example's weight as a positive and as a negative.

    `costs` say what each atom adds to a length, if not 1. For a proof, `max_literals` must then
    be 1, and the costs in ascending order.
    """

    def __init__(
        self,
        atoms: np.ndarray,
        positive: np.ndarray,
        negative: np.ndarray,
        max_literals: int,
        max_rules: int,
        costs: np.ndarray | None = None,
    ) -> None:
        self._costs = np.ones(len(atoms), np.int64) if costs is None else costs
        self.atoms, self.max_literals, self.max_rules = atoms, max_literals, max_rules
        # Where one example counts both ways, the smaller weight is paid whatever the rules say.
        self.worth = (positive - negative).astype(np.int64)
        self.unavoidable = int(np.minimum(positive, negative).sum())
        self._dtype = np.float32 if np.abs(self.worth).sum() < 2**23 else np.float64

    def covered(self, bodies: Sequence[Body]) -> np.ndarray:
        covered = np.zeros(self.atoms.shape[1], bool)
        for body in bodies:
            covered |= self.atoms[list(body)].all(axis=0)
        return covered

    def length(self, body: Body) -> int:
        return 1 + int(self._costs[list(body)].sum())

    def score(self, bodies: Sequence[Body]) -> int:
        penalty = self.worth.clip(0).sum() - self.worth[self.covered(bodies)].sum()
        return sum(map(self.length, bodies)) + self.unavoidable + int(penalty)

    def greedy(self, deadline: Deadline) -> tuple[tuple[Body, ...], list[Body]]:
        """A good set of bodies, and other promising bodies met on the way.

        It runs twice, once shunning negatives more than the score does, since a broad first rule
        can block several exact ones.
        """
        results: list[list[Body]] = []
        runners_up: list[list[Body]] = []
        for caution in (1, 4):
            chosen: list[Body] = []
            while len(chosen) < self.max_rules and not (chosen and deadline.passed()):
                worth = np.where(self.worth < 0, caution, 1) * self.worth * ~self.covered(chosen)
                leaders = self._best_bodies(worth, 1 if deadline.passed() else _WIDTH)
                if not leaders:
                    break
                chosen.append(leaders[0])
                runners_up.append(leaders)
            for body in chosen[::-1]:
                if self.score(rest := [b for b in chosen if b != body]) <= self.score(chosen):
                    chosen = rest
            results.append(chosen)
        others = [found[k] for k in range(_WIDTH) for found in runners_up if k < len(found)]
        return tuple(min(results, key=self.score)), others

    def best(self, deadline: Deadline, *, attempt_proof: bool, prove: bool = False) -> Cover:
        start, others = self.greedy(deadline)
        shortlist, facts = list(start), 0
        for body in dict.fromkeys(others):
            facts += int(self.covered([body]).sum())
            if body not in start and facts <= _SHORTLIST_FACTS:
                shortlist.append(body)
        answers, _ = self._choose(shortlist, self.score(start), _CONFLICTS, deadline)
        answers = answers or [start]
        score, optimal = self.score(answers[0]), False
        cells = _SPACE_CELLS * (10 if prove else 1)
        if attempt_proof and (space := self._useful_bodies(score, cells, deadline)) is not None:
            conflicts = None if prove else _PROOF_CONFLICTS
            better, optimal = self._choose(space, score, conflicts, deadline)
            answers += better
        score = min(map(self.score, answers))
        distinct: dict[bytes, tuple[Body, ...]] = {}
        for answer in sorted(answers, key=lambda a: (sum(map(self.length, a)), sorted(a))):
            if self.score(answer) == score:
                broadest = sorted(answer, key=lambda b: (-self.worth[self.covered([b])].sum(), b))
                distinct.setdefault(self.covered(answer).tobytes(), tuple(broadest))
        chosen, *alternatives = distinct.values()
        return Cover(chosen, score, optimal, alternatives)

    def _best_bodies(self, worth: np.ndarray, width: int) -> list[Body]:
        """Beam search for the bodies whose covered worth most exceeds their length."""
        gains: dict[Body, float] = {}
        beam: list[Body] = [()]
        for _ in range(self.max_literals):
            lengths = np.array([self.length(body) for body in beam])[:, None] + self._costs
            covers = np.array([self.covered([body]) for body in beam])
            holds = covers & (worth != 0)
            live = holds.any(axis=0)
            atoms = self.atoms[:, live].T.astype(self._dtype)
            good = (holds[:, live] * worth[live].clip(0)).astype(self._dtype) @ atoms
            bad = (holds[:, live] * -worth[live].clip(None, 0)).astype(self._dtype) @ atoms
            # A body is extended for its promise (FOIL's gain), and kept for its worth.
            prior = worth.clip(0).sum() / max(1, np.abs(worth).sum())
            promise = good * np.log((good + 1e-9) / (good + bad + 1e-9) / (prior + 1e-9))
            useful = good - lengths > max([0, *(gain - 1 for gain in gains.values())])
            net = good - bad - lengths
            for body in self._leaders(beam, covers, net, net > 0, width):
                gains[body] = float(worth[self.covered([body])].sum()) - self.length(body)
            beam = self._leaders(beam, covers, promise, useful & (bad > 0), width)
            if not beam:
                break
        return sorted(gains, key=lambda body: (-gains[body], len(body), body))[:width]

    def _leaders(
        self,
        beam: Sequence[Body],
        covers: np.ndarray,
        merit: np.ndarray,
        allowed: np.ndarray,
        width: int,
    ) -> list[Body]:
        """The best extensions [body, atom] of the beam that differ in what they cover.

        `covers` [body, example] is what the beam's own bodies cover.
        """
        parents, atoms = np.nonzero(allowed)
        seen = {own.tobytes() for own in covers}
        leaders: list[Body] = []
        best = np.argsort(-merit[parents, atoms], kind="stable")[: 8 * width]
        for parent, atom in zip(parents[best].tolist(), atoms[best].tolist(), strict=True):
            if (key := (covers[parent] & self.atoms[atom]).tobytes()) not in seen:
                seen.add(key)
                leaders.append(tuple(sorted({*beam[parent], atom})))
                if len(leaders) == width:
                    break
        return leaders

    def _useful_bodies(self, bound: int, cells: int, deadline: Deadline) -> list[Body] | None:
        """Every body that a score below `bound` could need, or None if there are too many."""
        good, bad = self.worth.clip(0), -self.worth.clip(None, 0)
        frontier: list[Body] = [()]
        useful: list[Body] = []
        seen: set[bytes] = set()
        for length in range(2, self.max_literals + 2):
            grown = []
            for parent in frontier:
                if deadline.passed() or len(seen) * len(good) > cells:
                    return None
                holds = self.atoms & self.covered([parent])
                wins, losses = holds @ good, holds @ bad
                for atom in np.flatnonzero(wins > length - 1 + self._costs).tolist():
                    if (key := np.packbits(holds[atom]).tobytes()) in seen:
                        continue
                    seen.add(key)
                    body = tuple(sorted({*parent, atom}))
                    if self.unavoidable + self.length(body) + losses[atom] <= bound:
                        useful.append(body)
                    if losses[atom]:
                        grown.append(body)
            frontier = grown
        if len(useful) ** 2 * len(good) > cells * 10_000:
            return None
        useful = self._undominated(useful)
        facts = sum(int(self.covered([body]).sum()) for body in useful)
        return useful if facts <= cells // 30 else None

    def _undominated(self, bodies: list[Body]) -> list[Body]:
        """Drops a body if an earlier one, which is no longer, is right wherever it is right."""
        if not bodies:
            return []
        right = np.array([self.covered([body]) == (self.worth > 0) for body in bodies])
        right = right[:, self.worth != 0]
        order = np.lexsort((-right.sum(axis=1), [self.length(body) for body in bodies]))
        right = right[order].astype(np.float32)
        kept = []
        for start in range(0, len(order), 256):
            misses = right[start : start + 256] @ (1 - right[: start + 256]).T
            kept += order[start : start + 256][
                ~np.tril(misses == 0, start - 1).any(axis=1)
            ].tolist()
        return [bodies[k] for k in sorted(kept)]

    def _choose(
        self, bodies: Sequence[Body], bound: int, conflicts: int | None, deadline: Deadline
    ) -> tuple[list[tuple[Body, ...]], bool]:
        if not bodies:
            return [()], True
        if deadline.passed():
            return [], False
        holds = np.array([self.covered([body]) for body in bodies])
        patterns, group = np.unique(holds, axis=1, return_inverse=True)
        worth = np.bincount(group.ravel(), self.worth).astype(np.int64) * patterns.any(axis=0)
        constant = self.score([]) - int(worth.clip(0).sum())
        answers, proved = minimise(
            "covering/cover.lp",
            self._facts(bodies, patterns, worth),
            bound=bound - constant,
            conflicts=conflicts,
            deadline=deadline,
            answers=_EQUALS,
        )
        return [tuple(bodies[k] for (k,) in answer) for answer in answers], proved

    def _facts(
        self, bodies: Sequence[Body], patterns: np.ndarray, worth: np.ndarray
    ) -> Iterator[Fact]:
        yield "limit", self.max_rules
        yield from (("candidate", k, self.length(body)) for k, body in enumerate(bodies))
        yield from (("covers", k, e) for k, e in np.argwhere(patterns & (worth != 0)).tolist())
        for example, weight in enumerate(worth.tolist()):
            if weight:
                yield "positive" if weight > 0 else "negative", example, abs(weight)

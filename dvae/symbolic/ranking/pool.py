"""What candidates do to each pair: densely for a few of them, on bit sets for all."""

from functools import cached_property

import numpy as np

from dvae.symbolic.deadline import Deadline
from dvae.symbolic.ranking.task import Candidates, Hypothesis, Term
from dvae.targets.orderings import Orderings, first_verdict

State = tuple[tuple[int, ...], ...]
"""A hypothesis as rows of a pool, sorted within each level."""

_CHUNK_CELLS = 1 << 20


class PairBits:
    """Evaluates any candidate on all pairs at once, without storing a row for each."""

    def __init__(self, candidates: Candidates, orderings: Orderings) -> None:
        self.candidates, self.orderings = candidates, orderings
        self._better = np.packbits(candidates.atoms.take(orderings.better, axis=1), axis=1)
        self._worse = np.packbits(candidates.atoms.take(orderings.worse, axis=1), axis=1)
        # Single precision is twice as fast, and exact while sums stay below 2**24.
        self.dtype = np.float32 if orderings.weights.sum() < 2**22 else np.float64

    def effects(self, which: np.ndarray) -> np.ndarray:
        """int8 [candidate, pair]: 1 where penalising the candidate favours the better item."""
        graded = which >= len(self.candidates.bodies)
        effects = np.empty((len(which), len(self.orderings)), np.int8)
        better, worse = self._holds(self.candidates.bodies[which[~graded]])
        effects[~graded] = self._unpack(worse) - self._unpack(better)
        amounts = self.candidates.values(which[graded])
        effects[graded] = np.sign(
            amounts[:, self.orderings.worse] - amounts[:, self.orderings.better]
        )
        return effects

    def scan(self, up: np.ndarray, down: np.ndarray, deadline: Deadline) -> np.ndarray:
        """Each body's change of penalty [body, slot], at the better of its two weights.

        `up` and `down` [slot, pair] are the changes where a term's effect is 1 and -1.
        """
        bodies = self.candidates.bodies
        odd, even = ((up - down) / 2).T.copy(), ((up + down) / 2).T.copy()
        changes = np.full((len(bodies), len(up)), np.inf, self.dtype)
        step = max(16, _CHUNK_CELLS // 4 // len(self.orderings))
        for start in range(0, len(bodies), step):
            if deadline.passed():
                break
            better, worse = self._holds(bodies[start : start + step])
            effects = (self._unpack(worse) - self._unpack(better)).astype(self.dtype)
            net = np.abs(effects @ odd)
            changes[start : start + step] = np.abs(effects, out=effects) @ even - net
        return changes

    def _holds(self, bodies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        both = np.bitwise_and.reduce
        return both(self._better[bodies], axis=1), both(self._worse[bodies], axis=1)

    def _unpack(self, bits: np.ndarray) -> np.ndarray:
        return np.unpackbits(bits, axis=1, count=len(self.orderings)).view(np.int8)


class Pool:
    """Some candidates at both weights. Of terms that act alike on every pair, one is kept.

    Attributes:
        terms: The term of each row, plainest first.
        effects: int8 [row, pair].
        lengths: int [row].
        alone: bool [row], whether the term must have a level to itself.
    """

    def __init__(self, bits: PairBits, which: np.ndarray) -> None:
        self.bits, self.which = bits, which
        candidates = bits.candidates
        effects = bits.effects(which)
        effects = np.concatenate([-effects, effects])
        numbers, weights = np.tile(which, 2), np.repeat([-1, 1], len(which))
        lengths, alone = candidates.lengths[numbers], numbers >= len(candidates.bodies)
        order = np.lexsort((numbers, weights, candidates.tiers[numbers], alone, lengths))
        seen: dict[tuple[bytes, bool], int] = {}
        for row in order[np.count_nonzero(effects, axis=1)[order] > 0].tolist():
            pattern = effects[row].tobytes()
            if (pattern, False) not in seen:
                seen.setdefault((pattern, bool(alone[row])), row)
        kept = np.array(list(seen.values()), np.int64)
        self.terms = list(map(Term, numbers[kept].tolist(), weights[kept].tolist()))
        self.effects, self.lengths, self.alone = effects[kept], lengths[kept], alone[kept]
        self._rows = {key: row for row, key in enumerate(seen)}

    def __len__(self) -> int:
        return len(self.terms)

    @cached_property
    def indicators(self) -> np.ndarray:
        """[2 * pair, row]: where each effect is 1, then where it is -1."""
        both = np.concatenate([self.effects == 1, self.effects == -1], axis=1)
        return both.astype(self.bits.dtype).T

    def margins(self, state: State) -> np.ndarray:
        """[level, pair]: by how much each level favours the better item."""
        margins = np.zeros((len(state), self.effects.shape[1]), np.int8)
        for margin, level in zip(margins, state, strict=True):
            for row in level:
                margin += self.effects[row]
        return margins

    def score(self, state: State) -> int:
        length = sum(int(self.lengths[row]) for level in state for row in level)
        return length + self.bits.orderings.penalty(first_verdict(self.margins(state)))

    def hypothesis(self, state: State) -> Hypothesis:
        return tuple(tuple(self.terms[row] for row in level) for level in state)

    def state(self, hypothesis: Hypothesis) -> State:
        """Finds the rows that stand for a hypothesis over candidates of this pool."""

        def row(term: Term) -> int:
            pattern = (term.weight * self.bits.effects(np.array([term.candidate]))).tobytes()
            own = (pattern, term.candidate >= len(self.bits.candidates.bodies))
            return self._rows[own if own in self._rows else (pattern, False)]

        return tuple(tuple(sorted(map(row, level))) for level in hypothesis)


def merge_pairs(effects: np.ndarray, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Joins pairs that the terms cannot tell apart, whichever way round they were given."""
    flipped = effects[(effects != 0).argmax(axis=0), np.arange(effects.shape[1])] < 0
    merged, group = np.unique(np.where(flipped, -effects, effects), axis=1, return_inverse=True)
    totals = np.zeros((merged.shape[1], 3), np.int64)
    np.add.at(totals, group.ravel(), np.where(flipped, penalties[::-1], penalties).T)
    return merged, totals.T

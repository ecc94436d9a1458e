"""The fast search: beam search over a pool, then swaps until none helps.

A rule may enter at any place: on a new level anywhere in the order, or on a level in use. The
score of every rule at every place is one matrix product.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dvae.symbolic.deadline import Deadline
from dvae.symbolic.ranking.pool import Pool, State
from dvae.symbolic.ranking.task import Limits


class Slot(NamedTuple):
    """A place for one more rule: on level `level` of `state` if `joins`, else just above it."""

    state: State
    level: int
    joins: bool

    def filled(self, row: int) -> State:
        shared = self.state[self.level] if self.joins else ()
        below = self.state[self.level + self.joins :]
        return (*self.state[: self.level], tuple(sorted((*shared, row))), *below)


def search(
    pool: Pool, limits: Limits, width: int, deadline: Deadline, start: Iterable[State] = ()
) -> dict[State, int]:
    """Returns good hypotheses of every size with their scores, best first.

    After the deadline it still finishes, greedily, so that there is always an answer.
    """
    scores = {state: pool.score(state) for state in [(), *start]}
    beam: list[State] = [()]
    for _ in range(limits.rules):
        grown = _grow(pool, beam, limits, 1 if deadline.passed() else width)
        scores.update(grown)
        beam = list(grown)
    tried: set[State] = set()
    while not deadline.passed():
        best = sorted(scores, key=scores.__getitem__)[: max(1, width // 4)]
        fresh = [state for state in best if state not in tried]
        if not fresh:
            break
        tried.update(fresh)
        smaller = list(dict.fromkeys(s for state in fresh for s in without_one(state)))
        scores.update({state: pool.score(state) for state in smaller if state not in scores})
        roomy = [state for state in fresh if size(state) < limits.rules]
        scores.update(_grow(pool, list(dict.fromkeys(smaller + roomy)), limits, width))
    return dict(sorted(scores.items(), key=lambda entry: entry[1]))


def size(state: Sequence[Sequence[object]]) -> int:
    return sum(map(len, state))


def without_one(state: State) -> list[State]:
    return [
        tuple(filter(None, (*state[:k], level[:i] + level[i + 1 :], *state[k + 1 :])))
        for k, level in enumerate(state)
        for i in range(len(level))
    ]


def slots(pool: Pool, state: State, limits: Limits) -> list[Slot]:
    new = range(len(state) + 1) if len(state) < limits.levels else ()
    shared = [k for k, level in enumerate(state) if not pool.alone[level[0]]]
    return [Slot(state, k, False) for k in new] + [Slot(state, k, True) for k in shared]


def slot_penalties(pool: Pool, places: Sequence[Slot]) -> tuple[np.ndarray, ...]:
    """For each slot: the penalty now, and its change [slot, pair] by an effect of 1 and of -1."""
    above, margin, below = np.zeros((3, len(places), pool.effects.shape[1]), np.int8)
    state = None
    for i, slot in enumerate(places):
        if slot.state != state:
            state = slot.state
            margins = pool.margins(state)
            signs = np.sign(margins)
            before, after = np.zeros((2, len(state) + 1, margins.shape[1]), np.int8)
            for k in range(len(state)):
                before[k + 1] = np.where(before[k], before[k], signs[k])
                after[-k - 2] = np.where(signs[-k - 1], signs[-k - 1], after[-k - 1])
        above[i], below[i] = before[slot.level], after[slot.level + slot.joins]
        if slot.joins:
            margin[i] = margins[slot.level]
    lost, tied, won = pool.bits.orderings.penalties.astype(pool.bits.dtype)

    def penalty(effect: int) -> np.ndarray:
        # The three verdicts are weighted so that each outvotes all those after it.
        outcome = 4 * above + 2 * np.sign(margin + effect) + below
        return (outcome > 0) * won + (outcome == 0) * tied + (outcome < 0) * lost

    now = penalty(0)
    return now.sum(axis=1), penalty(1) - now, penalty(-1) - now


def _grow(pool: Pool, states: Sequence[State], limits: Limits, width: int) -> dict[State, int]:
    """The `width` best hypotheses that have one rule more than one of `states`."""
    places = [slot for state in states for slot in slots(pool, state, limits)]
    if not places or not len(pool):
        return {}
    now, up, down = slot_penalties(pool, places)
    changes = np.concatenate([up, down], axis=1) @ pool.indicators
    scores = changes + pool.lengths.astype(changes.dtype)
    scores[changes >= 0] = np.inf
    lengths = {s: sum(int(pool.lengths[row]) for level in s for row in level) for s in states}
    scores += (now + [lengths[slot.state] for slot in places])[:, None].astype(scores.dtype)
    for row, slot in zip(scores, places, strict=True):
        if slot.joins:
            row[pool.alone] = row[list(slot.state[slot.level])] = np.inf
    flat = scores.ravel()
    count = min(4 * width, len(flat))  # Several slots can lead to one hypothesis.
    leaders = np.flatnonzero((flat <= np.partition(flat, count - 1)[count - 1]) & (flat < np.inf))
    leaders = leaders[np.lexsort((leaders % len(pool), flat[leaders]))]
    grown: dict[State, int] = {}
    for index in leaders.tolist():
        grown.setdefault(places[index // len(pool)].filled(index % len(pool)), int(flat[index]))
        if len(grown) == width:
            break
    return grown

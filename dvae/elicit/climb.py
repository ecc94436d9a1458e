"""Local search over rules for any measure of their verdicts, keeping the runners-up.

The search of `learn` merges terms that act alike on the answers so far. Those are the very rivals
that the next question should tell apart, so here they are all kept.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from dvae.symbolic.ranking.beam import Slot, size, without_one
from dvae.symbolic.ranking.pool import State

MOST_RULES = 5
_BASE = MOST_RULES + 1  # A level outweighs all that the levels below it can add up to.
_CELLS = 2_000_000  # Slots times terms times pairs in one round.


@dataclass(frozen=True)
class Merit:
    """How good a hypothesis is, from sums over the pairs. More is better.

    Attributes:
        tally: From verdicts [hypothesis, pair] to what is summed, [hypothesis, sum, pair].
        score: From the sums [hypothesis, sum] to a number for each hypothesis.
    """

    tally: Callable[[np.ndarray], np.ndarray]
    score: Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Terms:
    """The terms that states are made of.

    Attributes:
        effects: int8 [term, pair].
        prices: [term], taken from the merit of a hypothesis that holds the term.
        alone: bool [term], whether it needs a level to itself.
    """

    effects: np.ndarray
    prices: np.ndarray
    alone: np.ndarray

    def price(self, state: State) -> float:
        return sum(self.prices[row] for level in state for row in level)


def margins(states: Sequence[State], effects: np.ndarray) -> np.ndarray:
    """int16 [state, pair], whose sign is the verdict: 1 for the first item, 0 for a tie."""
    layouts = np.frombuffer(b"".join(map(_layout, states)), np.int16)
    rows, powers = layouts.reshape(len(states), MOST_RULES, 2).transpose(2, 0, 1)
    total = np.zeros((len(states), effects.shape[1]), np.int16)
    for j in np.flatnonzero(powers.any(axis=0)):
        total += powers[:, j, None] * effects[rows[:, j]]
    return total


def climb(
    terms: Terms, merit: Merit, start: Iterable[State], *, width: int, keep: int, rounds: int
) -> dict[State, float]:
    """The `keep` best hypotheses met, best first, with their merit less their price."""
    found: dict[State, float] = {}

    def meet(states: Iterable[State]) -> None:
        if fresh := [state for state in dict.fromkeys(states) if state not in found]:
            merits = merit.score(merit.tally(np.sign(margins(fresh, terms.effects))).sum(-1))
            found.update({s: m - terms.price(s) for s, m in zip(fresh, merits, strict=True)})

    meet([(), *start])
    changed: set[State] = set()
    grown: set[State] = set()
    for _ in range(rounds):
        ranked = sorted(found, key=found.__getitem__, reverse=True)
        leaders = [state for state in ranked if state not in changed][:width]
        changed.update(leaders)
        bases = dict.fromkeys(s for state in leaders for s in (state, *without_one(state)))
        meet(bases)
        roomy = [state for state in bases if state not in grown and size(state) < MOST_RULES]
        grown.update(roomy)
        found.update(_grow(terms, merit, roomy, keep))
    return {s: found[s] for s in sorted(found, key=found.__getitem__, reverse=True)[:keep]}


def _power(state: State, level: int) -> int:
    return _BASE ** (len(state) - 1 - level)


@functools.lru_cache(4096)
def _layout(state: State) -> bytes:
    """int16 [MOST_RULES, 2]: each rule's term and power, then zeros."""
    terms = [(row, _power(state, k)) for k, level in enumerate(state) for row in level]
    return np.array(terms + [(0, 0)] * (MOST_RULES - len(terms)), np.int16).tobytes()


def _grow(terms: Terms, merit: Merit, states: Sequence[State], keep: int) -> dict[State, float]:
    """The best hypotheses that have one rule more than one of `states`."""
    slots = [
        Slot(state, k, joins)
        for state in states
        for k in range(len(state) + 1)
        for joins in (False, True)
        if not joins or (k < len(state) and not terms.alone[state[k][0]])
    ][: max(2 * MOST_RULES, _CELLS // max(1, terms.effects.size))]
    if not slots:
        return {}
    count, pairs = terms.effects.shape
    # The slot is filled with a blank term, so that the other rules get their final powers.
    blank = np.vstack([terms.effects, np.zeros((1, pairs), np.int8)])
    filled = [slot.filled(count) for slot in slots]
    powers = np.array([_power(s, slot.level) for s, slot in zip(filled, slots, strict=True)], "i2")
    # A term does one of three things to a pair, so all terms' sums are one matrix product.
    others = margins(filled, blank)
    tallies = np.dstack([merit.tally(np.sign(others + e * powers[:, None])) for e in (-1, 0, 1)])
    does = np.hstack([terms.effects == e for e in (-1, 0, 1)]).astype(np.float32)
    sums = does @ np.vstack(list(tallies)).T
    values = merit.score(sums.reshape(count * len(slots), -1)).reshape(count, len(slots)).T
    values = values - terms.prices
    for row, slot in zip(values, slots, strict=True):
        row -= terms.price(slot.state)
        row[[used for level in slot.state for used in level]] = -np.inf
        if slot.joins:
            row[terms.alone] = -np.inf
    flat = values.ravel()
    return {
        slots[k // count].filled(k % count): float(flat[k])
        for k in np.argsort(-flat, kind="stable")[:keep].tolist()
        if flat[k] > -np.inf
    }

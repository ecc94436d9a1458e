"""Proves that no hypothesis beats a score, by branch and bound over the whole pool.

Rules are added from the top level down. A pair that a finished level decides stays decided, and
one that the open level gets wrong by m needs m + 1 more rules to come right. That bounds the
penalty of everything below a node. Nodes are expanded in batches, as matrix products.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from dvae.symbolic.deadline import Deadline
from dvae.symbolic.ranking.pool import Pool, State, merge_pairs
from dvae.symbolic.ranking.task import Limits

_DECIDED = 1000  # A margin that no number of further rules can undo.
_BATCH_CELLS = 1 << 16


class Proof(NamedTuple):
    """The hypotheses of least score that were met, and whether the search was complete."""

    states: list[State]
    complete: bool


class _Nodes(NamedTuple):
    """Hypotheses of equally many rules, each with its lowest level open to more."""

    margins: np.ndarray  # [node, pair]
    lengths: np.ndarray  # [node]
    rows: np.ndarray  # [node, rule]
    levels: np.ndarray  # [node, rule]


def branch_and_bound(
    pool: Pool, limits: Limits, bound: int, work: float, deadline: Deadline
) -> Proof:
    """Looks for scores below `bound`, until done or until `work` multiplications are spent."""
    if not len(pool):
        return Proof([], True)
    effects, penalties = merge_pairs(pool.effects, pool.bits.orderings.penalties)
    count, pairs = effects.shape
    dtype = pool.bits.dtype
    indicators = np.concatenate([effects == 1, effects == -1], axis=1).astype(dtype).T
    lengths, shortest = pool.lengths.astype(dtype), int(pool.lengths.min())
    batch = max(1, _BATCH_CELLS // max(pairs, count // 8))
    found: list[State] = []

    @cache
    def table(spare: int) -> np.ndarray:
        """[effect 0, 1 or -1, margin and pair]: the least penalty with `spare` more rules."""
        margin = np.arange(-spare - 2, spare + 3)[:, None] + np.array([0, 1, -1])[:, None, None]
        reachable = margin - spare < 0, np.abs(margin) <= spare, margin + spare > 0
        options = [
            np.where(can, cost, np.inf) for can, cost in zip(reachable, penalties, strict=True)
        ]
        least = np.min(options, axis=0).astype(dtype).reshape(3, -1)
        least[1:] -= least[0]
        return least

    def least_scores(margins: np.ndarray, spare: int) -> np.ndarray:
        """[node, row]: the row's length, plus a bound on the penalty once it is added."""
        cells = (margins.clip(-spare - 2, spare + 2) + spare + 2) * np.intp(pairs) + np.arange(
            pairs
        )
        now, up, down = (part.take(cells) for part in table(spare))
        change = up @ indicators[:pairs] + down @ indicators[pairs:]
        return change + lengths + now.sum(axis=1)[:, None]

    def expand(nodes: _Nodes) -> bool:
        """Tries every next rule on each node's open level, and on a new level below it."""
        nonlocal bound, work
        depth = nodes.rows.shape[1]
        level = nodes.levels[:, -1] if depth else np.zeros(1, np.intp)
        joining = np.flatnonzero(~pool.alone[nodes.rows[:, -1]] if depth else [])
        opening = np.flatnonzero(level < limits.levels)
        parent = np.concatenate([joining, opening])
        opens = np.arange(len(parent)) >= len(joining)
        margins = nodes.margins[parent]
        margins[opens] = np.sign(margins[opens]) * _DECIDED
        allowed = np.ones((len(parent), count), bool)
        if depth:  # The rows of a level come in ascending order, so each set is met once.
            allowed[~opens] = (np.arange(count) > nodes.rows[joining, -1:]) & ~pool.alone
        spent = nodes.lengths[parent][:, None]

        def children(node: np.ndarray, row: np.ndarray) -> _Nodes:
            source = parent[node]
            return _Nodes(
                margins[node] + effects[row],
                nodes.lengths[source] + lengths[row],
                np.column_stack([nodes.rows[source], row]),
                np.column_stack([nodes.levels[source], level[source] + opens[node]]),
            )

        spare = limits.rules - depth - 1
        work -= margins.size * (count + 100) * (2 if spare else 1)
        scores = np.where(allowed, spent + least_scores(margins, 0), np.inf)
        if scores.size and scores.min() < bound:
            bound = int(scores.min())
            node, row = np.nonzero(scores == bound)
            found[:] = _states(children(node[:8], row[:8]))
        if not spare or not scores.size:
            return True
        hopes = spent + shortest + least_scores(margins, spare)
        node, row = np.nonzero(allowed & (hopes < bound))
        for start in range(0, len(node), batch):
            if work < 0 or deadline.passed():
                return False
            if not expand(children(node[start : start + batch], row[start : start + batch])):
                return False
        return True

    nothing = np.zeros((1, 0), np.intp)
    complete = expand(_Nodes(np.zeros((1, pairs), np.int16), np.zeros(1, dtype), nothing, nothing))
    return Proof(found, complete)


def _states(nodes: _Nodes) -> list[State]:
    return [
        tuple(tuple(rows[levels == level].tolist()) for level in np.unique(levels))
        for rows, levels in zip(nodes.rows, nodes.levels, strict=True)
    ]

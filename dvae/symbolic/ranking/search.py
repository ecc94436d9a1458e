"""Learning to rank: a fast search shortlists, branch and bound proves, and clingo chooses.

The space holds every hypothesis within the limits, where a rule is a candidate at weight 1 or -1,
a graded candidate is alone on its level, and no two rules of a level act alike on every pair.
The score is the rules' length plus the weights of the orderings that they do not respect.
"""

import logging
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dvae.symbolic.deadline import Deadline
from dvae.symbolic.ranking import beam
from dvae.symbolic.ranking.pool import PairBits, Pool, State, merge_pairs
from dvae.symbolic.ranking.proof import branch_and_bound
from dvae.symbolic.ranking.task import Candidates, Hypothesis, Limits
from dvae.symbolic.solver import Fact, minimise
from dvae.targets.orderings import Orderings, dense_ranks

logger = logging.getLogger(__name__)

# Effort is counted in work, never in seconds, so that one input has one answer.
POOL_CELLS = 2_000_000  # Candidates times pairs that are held densely.
_SCREENED = 16  # Candidates that each slot adds to the pool in one pass over all of them.
_SHORTLIST = 10
_CONFLICTS = 500
_GROUND_CELLS = 200_000  # Terms times pairs times levels. Grounding cannot be interrupted.
_PROOF_WORK = 5e9
_PROOF_CELLS = 20_000_000
_EQUALS = 24


class Found(NamedTuple):
    """The chosen hypothesis, and others of the same score that order the items differently."""

    hypothesis: Hypothesis
    score: int
    optimal: bool
    alternatives: list[Hypothesis]


def plausible(
    candidates: Candidates,
    orderings: Orderings,
    limits: Limits,
    *,
    width: int = 16,
    deadline: Deadline | None = None,
) -> dict[Hypothesis, int]:
    """Good hypotheses of every size with their scores, best first, from the fast search alone."""
    pool, scores = _explore(candidates, orderings, limits, width, deadline or Deadline())
    return {pool.hypothesis(state): score for state, score in scores.items()}


def best(
    candidates: Candidates,
    orderings: Orderings,
    limits: Limits,
    *,
    prove: bool = False,
    start: Sequence[Hypothesis] = (),
    deadline: Deadline | None = None,
) -> Found:
    """Finds the hypothesis of least score that a fixed effort can, or with `prove`, any effort.

    The result is no worse than any in `start`: hypotheses within the limits that were learnt from
    some of these orderings.
    """
    deadline = deadline or Deadline()
    pool, scores = _explore(candidates, orderings, limits, 32, deadline, start)
    total = len(candidates.lengths)
    if prove and len(pool.which) < total:
        if total * len(orderings) <= _PROOF_CELLS:
            leader = pool.hypothesis(next(iter(scores)))
            pool = Pool(pool.bits, np.arange(total))
            scores = {(state := pool.state(leader)): pool.score(state)}
        else:
            logger.warning(
                "%d bodies on %d choices are too many for a proof. Lower max_literals.",
                total,
                len(orderings),
            )

    optimal = False
    # A search that cannot finish all but its last two rules within the budget is not begun.
    hopeful = len(pool) ** max(1, limits.rules - 2) * len(orderings) * 10 <= _PROOF_WORK
    if len(pool.which) == total and (prove or hopeful or len(pool) <= 64):
        work = math.inf if prove else _PROOF_WORK
        better, optimal = branch_and_bound(pool, limits, min(scores.values()), work, deadline)
        scores.update({state: pool.score(state) for state in better})

    ranked = sorted(scores, key=scores.__getitem__)
    promising = dict.fromkeys(row for state in ranked for level in state for row in level)
    room = min(_SHORTLIST, _GROUND_CELLS // (len(orderings) * min(limits)))
    rows = sorted(list(promising)[: max(room, beam.size(ranked[0]))])
    if not deadline.passed():
        chosen_states, _ = choose(pool, rows, limits, scores[ranked[0]], _CONFLICTS, deadline)
        scores.update({state: pool.score(state) for state in chosen_states})

    least = min(scores.values())
    equals = [pool.hypothesis(state) for state, score in scores.items() if score == least]
    chosen, *others = _most_typical_first(candidates, orderings, equals)
    return Found(chosen, least, optimal, others)


def _explore(
    candidates: Candidates,
    orderings: Orderings,
    limits: Limits,
    width: int,
    deadline: Deadline,
    start: Sequence[Hypothesis] = (),
) -> tuple[Pool, dict[State, int]]:
    """Searches all candidates if they are few, and else a pool that grows while that helps."""
    bits = PairBits(candidates, orderings)
    everything = np.arange(len(candidates.lengths))
    room = max(64, POOL_CELLS // max(1, len(orderings)))
    if len(everything) <= room:
        pool = Pool(bits, everything)
        return pool, beam.search(pool, limits, width, deadline, map(pool.state, start))

    width = max(4, min(width, 50_000 // len(orderings)))
    plainest = np.lexsort((candidates.tiers, candidates.lengths))[: room // 2]
    started = [term.candidate for hypothesis in start for level in hypothesis for term in level]
    graded = everything[len(candidates.bodies) :]
    pool = Pool(bits, np.unique([*plainest, *graded, *started]))
    scores = beam.search(pool, limits, width, deadline, map(pool.state, start))
    while not deadline.passed():
        leader, score = next(iter(scores.items()))
        which = np.union1d(pool.which, _screen(pool, leader, limits, deadline))
        hypothesis = pool.hypothesis(leader)
        pool = Pool(bits, which)
        scores = beam.search(pool, limits, width, deadline, [pool.state(hypothesis)])
        if min(scores.values()) >= score:
            break
    return pool, scores


def _screen(pool: Pool, leader: State, limits: Limits, deadline: Deadline) -> np.ndarray:
    """The bodies that would do most for `leader`, added to it or in place of one of its levels."""
    places = beam.slots(pool, leader, Limits(limits.rules, len(leader) + 1))
    places += [beam.Slot((*leader[:k], *leader[k + 1 :]), k, False) for k in range(len(leader))]
    _, up, down = beam.slot_penalties(pool, places)
    changes = pool.bits.scan(up, down, deadline)
    changes += pool.bits.candidates.lengths[: len(changes), None]
    return np.argsort(changes, axis=0, kind="stable")[:_SCREENED].ravel()


def choose(
    pool: Pool,
    rows: Sequence[int],
    limits: Limits,
    bound: int,
    conflicts: int | None,
    deadline: Deadline,
    answers: int = _EQUALS,
) -> tuple[list[State], bool]:
    """Clingo's best hypotheses over `rows` that score at most `bound`, and whether proved best."""
    if not rows:
        return [()], True
    effects, penalties = merge_pairs(pool.effects[rows], pool.bits.orderings.penalties)
    moved = effects.any(axis=0)
    unavoidable = penalties[1, ~moved].sum() + penalties[:, moved].min(axis=0).sum()
    facts = _facts(pool, rows, effects[:, moved], penalties[:, moved], limits)
    found, proved = minimise(
        "ranking/score.lp",
        facts,
        bound=bound - int(unavoidable),
        conflicts=conflicts,
        deadline=deadline,
        answers=answers,
    )
    return [
        tuple(
            tuple(row for row, level in answer if level == k)
            for k in sorted({level for _, level in answer})
        )
        for answer in found
    ], proved


def _facts(
    pool: Pool, rows: Sequence[int], effects: np.ndarray, penalties: np.ndarray, limits: Limits
) -> Iterator[Fact]:
    yield "limits", limits.rules, min(limits)
    for row, effect in zip(rows, effects.tolist(), strict=True):
        yield "candidate", row, int(pool.lengths[row])
        if pool.alone[row]:
            yield "alone", row
        yield from (("effect", row, pair, e) for pair, e in enumerate(effect) if e)
    for pair, costs in enumerate(penalties.T.tolist()):
        (low, wanted), (middle, _), (high, feared) = sorted(zip(costs, (-1, 0, 1), strict=True))
        if middle > low:
            yield "wanted", pair, wanted, middle - low
        if high > middle:
            yield "feared", pair, feared, high - middle


def _most_typical_first(
    candidates: Candidates, orderings: Orderings, equals: list[Hypothesis]
) -> list[Hypothesis]:
    """Sorts hypotheses of one score: best fit first, then by agreement with the others.

    Of those that order the items in the same way, only the plainest is kept.
    """

    def plainness(hypothesis: Hypothesis) -> tuple[int, ...]:
        terms = [term for level in hypothesis for term in level]
        tiers = sum(int(candidates.tiers[term.candidate]) for term in terms)
        return candidates.length(hypothesis), -len(hypothesis), tiers

    distinct: dict[bytes, tuple[Hypothesis, np.ndarray]] = {}
    for hypothesis in sorted(equals, key=lambda h: (plainness(h), h)):
        ranks = dense_ranks(candidates.costs(hypothesis))
        distinct.setdefault(ranks.tobytes(), (hypothesis, ranks))
    hypotheses, rankings = zip(*distinct.values(), strict=True)
    sample = np.array(rankings)[:, :: 1 + len(rankings[0]) // 128]
    verdicts = np.sign(sample[:, :, None] - sample[:, None, :]).reshape(len(sample), -1)
    agreement = verdicts @ verdicts.sum(axis=0)
    fit = [orderings.accuracy(orderings.outcomes(ranks[None])) or 0 for ranks in rankings]
    # On real choices this predicts better than taking the shortest.
    order = sorted(range(len(fit)), key=lambda i: (-fit[i], -agreement[i]))
    return [hypotheses[i] for i in order]

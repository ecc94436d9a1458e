import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dvae.symbolic.deadline import Deadline
from dvae.symbolic.ranking import beam
from dvae.symbolic.ranking import search as ranking_search
from dvae.symbolic.ranking.pool import PairBits, Pool
from dvae.symbolic.ranking.proof import branch_and_bound
from dvae.symbolic.ranking.task import Candidates, Limits, Term
from dvae.targets.orderings import Orderings, dense_ranks

seeds = st.integers(0, 2**32 - 1)
limits = st.builds(Limits, st.integers(1, 3), st.integers(1, 3))


def random_task(seed, bodies=4, items=7, pairs=16):
    """Weighted, contradictory and tied orderings, over candidates of unequal length."""
    random = np.random.default_rng(seed)
    candidates = Candidates(
        atoms=random.random((bodies, items)) < 0.5,
        bodies=np.arange(bodies)[:, None],
        amounts=random.integers(4, size=(1, items)),
        lengths=random.integers(1, 3, bodies + 1),
        tiers=np.zeros(bodies + 1, int),
    )
    better, worse = random.integers(items, size=(2, pairs))
    weights, ties = random.integers(1, 6, pairs), random.random(pairs) < 0.15
    return candidates, Orderings(better, worse, weights, ties)


def whole_pool(candidates, orderings):
    return Pool(PairBits(candidates, orderings), np.arange(len(candidates.lengths)))


def plain_score(candidates, orderings, hypothesis):
    """Compares items as Python compares lists, and shares no code with the search."""
    values = [*candidates.atoms.astype(int).tolist(), *candidates.amounts.tolist()]
    cost = [
        [sum(weight * values[c][item] for c, weight in level) for level in hypothesis]
        for item in range(len(values[0]))
    ]
    examples = zip(
        orderings.better, orderings.worse, orderings.weights, orderings.ties, strict=True
    )
    return sum(candidates.lengths[c] for level in hypothesis for c, _ in level) + sum(
        weight
        for a, b, weight, tie in examples
        if not (cost[a] == cost[b] if tie else cost[a] < cost[b])
    )


def brute_force(candidates, orderings, limits):
    atoms = candidates.atoms.astype(int)
    terms = [Term(c, weight) for c in range(len(atoms)) for weight in (1, -1)]

    def effect(term):
        gaps = atoms[term.candidate, orderings.better] - atoms[term.candidate, orderings.worse]
        return tuple(term.weight * gaps)

    levels = [(Term(len(atoms), weight),) for weight in (1, -1)] + [
        level
        for size in range(1, limits.rules + 1)
        for level in itertools.combinations(terms, size)
        if len(set(map(effect, level))) == size
    ]

    def hypotheses(rules, depth):
        yield ()
        for level in levels if depth else ():
            if len(level) <= rules:
                yield from ((level, *rest) for rest in hypotheses(rules - len(level), depth - 1))

    return min(plain_score(candidates, orderings, h) for h in hypotheses(*limits))


@given(seeds, limits)
def test_the_search_the_proof_and_clingo_each_equal_brute_force(seed, limits):
    candidates, orderings = random_task(seed)
    least = brute_force(candidates, orderings, limits)

    found = ranking_search.best(candidates, orderings, limits)
    assert found.optimal
    assert found.score == least
    for hypothesis in [found.hypothesis, *found.alternatives]:
        assert plain_score(candidates, orderings, hypothesis) == least
        assert beam.size(hypothesis) <= limits.rules
        assert len(hypothesis) <= limits.levels

    # Each exact method must also get there without the beam's head start.
    pool = whole_pool(candidates, orderings)
    proof = branch_and_bound(pool, limits, pool.score(()), math.inf, Deadline())
    assert proof.complete
    assert min(map(pool.score, proof.states or [()])) == least
    rows = range(len(pool))
    states, proved = ranking_search.choose(pool, rows, limits, pool.score(()), None, Deadline())
    assert proved
    assert set(map(pool.score, states)) == {least}


@pytest.mark.parametrize("seed", range(5))
def test_branch_and_bound_agrees_with_clingo_on_deeper_tasks(seed):
    pool, limits = whole_pool(*random_task(seed, bodies=7, items=10, pairs=24)), Limits(5, 3)
    rows = range(len(pool))
    (state, *_), _ = ranking_search.choose(pool, rows, limits, 10**6, None, Deadline(), 1)
    least = pool.score(state)
    proof = branch_and_bound(pool, limits, least + 1, math.inf, Deadline())
    assert {pool.score(found) for found in proof.states} == {least}


@given(seeds, limits)
def test_plausible_hypotheses_come_best_first_with_their_true_scores(seed, limits):
    candidates, orderings = random_task(seed)
    found = ranking_search.plausible(candidates, orderings, limits)
    assert list(found.values()) == sorted(plain_score(candidates, orderings, h) for h in found)


def test_huge_weights_stay_exact():
    candidates, small = random_task(3)
    orderings = Orderings(small.better, small.worse, small.weights + 30_000_000, small.ties)
    found = ranking_search.best(candidates, orderings, Limits(3, 3))
    assert found.score == brute_force(candidates, orderings, Limits(3, 3))


def test_an_unfinished_proof_claims_nothing(monkeypatch):
    task = random_task(0, bodies=12, items=30, pairs=80)
    assert ranking_search.best(*task, Limits(4, 3)).optimal
    assert not ranking_search.best(*task, Limits(4, 3), deadline=Deadline(0)).optimal
    monkeypatch.setattr(ranking_search, "_PROOF_WORK", 1)
    assert not ranking_search.best(*task, Limits(4, 3)).optimal
    assert ranking_search.best(*task, Limits(4, 3), prove=True).optimal


def test_screening_finds_a_body_outside_the_pool_but_proves_nothing(monkeypatch):
    random = np.random.default_rng(0)
    atoms = random.random((300, 200)) < 0.5
    lengths = np.arange(300) // 200 + 1
    candidates = Candidates(
        atoms, np.arange(300)[:, None], np.zeros((0, 200)), lengths, 0 * lengths
    )
    better, worse = (random.choice(np.flatnonzero(side), 100) for side in (atoms[-1], ~atoms[-1]))
    orderings = Orderings(better, worse, np.ones(100, int), np.zeros(100, bool))
    monkeypatch.setattr(ranking_search, "POOL_CELLS", 1)
    found = ranking_search.best(candidates, orderings, Limits(2, 2))
    assert (found.hypothesis, found.optimal) == (((Term(299, -1),),), False)
    assert ranking_search.best(candidates, orderings, Limits(2, 2), prove=True).optimal


def test_ranks_are_lexicographic_and_dense():
    assert dense_ranks(np.array([[1, 0, 0, 0], [0, 5, 2, 5]])).tolist() == [3, 2, 1, 2]
    assert dense_ranks(np.zeros((0, 2))).tolist() == [1, 1]

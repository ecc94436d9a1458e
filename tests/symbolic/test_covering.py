import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dvae.symbolic.covering.search import CoveringTask
from dvae.symbolic.deadline import Deadline


@given(st.integers(0, 2**32 - 1), st.integers(1, 3), st.integers(1, 3))
def test_the_optimum_equals_brute_force(seed, max_literals, max_rules):
    random = np.random.default_rng(seed)
    atoms = random.random((5, 20)) < 0.55
    positive, negative = random.integers(9, size=(2, 20)) * (random.random((2, 20)) < 0.6)

    def score(bodies):
        total = sum(len(body) + 1 for body in bodies)
        for k in range(20):
            covered = any(all(atoms[atom, k] for atom in body) for body in bodies)
            total += negative[k] if covered else positive[k]
        return total

    bodies = [b for n in range(max_literals) for b in itertools.combinations(range(5), n + 1)]
    least = min(score(s) for n in range(max_rules + 1) for s in itertools.combinations(bodies, n))
    task = CoveringTask(atoms, positive, negative, max_literals, max_rules)
    cover = task.best(Deadline(), attempt_proof=True)
    assert cover.optimal
    assert cover.score == least
    assert {score(found) for found in [cover.bodies, *cover.alternatives]} == {least}
    assert not task.best(Deadline(), attempt_proof=False).optimal
    assert not task.best(Deadline(0), attempt_proof=True).optimal

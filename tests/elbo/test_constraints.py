import numpy as np
import pytest
from scipy.special import softmax

from dvae.elbo.constraints import attributed, triplet_loss, violations

# Members of one constraint, as [member, view]. It holds of the first view and not of the second.
CASES = [
    ("equality", [[2, 0], [2, 1]], 1),
    ("equality", [[0, 3], [1.5, 3]], 0),
    ("distance", [[1, 0], [-1, 0.5]], 2),
    ("inequality", [[0, 0], [0.1, 2], [-3, 1]], 0),
    ("analogy", [[0, 5], [1, 5], [3, 2], [4, 2]], 0),
    ("change", [[1, 5], [-1, 5]], -2),
    ("change", [[1, 5], [-1, 5]], 0),
]


@pytest.mark.parametrize(("form", "members", "amount"), CASES)
def test_a_constraint_costs_nothing_only_in_the_view_that_obeys_it(form, members, amount):
    losses = violations(form, np.float32([members]), np.float32([amount]))
    assert losses[0, 0] < 1e-4
    assert losses[0, 1] >= 1
    assert attributed(losses, np.array([1])) == losses[0, 1]
    np.testing.assert_allclose(attributed(losses, None), -np.log(np.exp(-losses).mean()), 1e-5)


def test_a_constant_view_completes_no_analogy():
    assert violations("analogy", np.ones((1, 4, 1)), np.zeros(1)) >= 1


def test_a_triplets_probability_is_equation_21():
    dissimilarities = np.random.default_rng(0).exponential(size=(2, 20))
    expected = softmax(-dissimilarities, axis=0)[0]
    np.testing.assert_allclose(np.exp(-triplet_loss(*dissimilarities)), expected, 1e-5)

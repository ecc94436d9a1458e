import numpy as np
import pytest
from sklearn.metrics import normalized_mutual_info_score

from dvae.evaluation.agreement import seed_agreement, shared_information

RANDOM = np.random.default_rng(0)
FACTORS = RANDOM.normal(size=(3000, 4))


def test_shared_information_is_scikit_learns():
    first, second = RANDOM.integers(3, size=(200, 2)), RANDOM.integers(2, size=(200, 3))
    second[:, 0] = first[:, 1] > 0
    expected = [
        [normalized_mutual_info_score(a, b, average_method="max") for b in second.T]
        for a in first.T
    ]
    np.testing.assert_allclose(shared_information(first, second), expected, atol=1e-9)


def test_it_counts_distinct_concepts_that_another_seed_found():
    code = (FACTORS > 0).astype(int)
    assert seed_agreement(code, [1 - code[:, ::-1]]) == pytest.approx(4, abs=0.01)
    assert seed_agreement(code, [code[:, :1]]) == pytest.approx(1, abs=0.01)
    assert seed_agreement(code[:, [0, 0, 0, 1]], [code]) == pytest.approx(2, abs=0.01)
    assert seed_agreement(code[:, :0], [code]) == seed_agreement(code, [code[:, :0]]) == 0
    turned = [(FACTORS @ np.linalg.qr(RANDOM.normal(size=(4, 4)))[0] > 0) * 1 for _ in range(4)]
    assert seed_agreement(turned[0], turned[1:]) < 1

import numpy as np
import pytest

from dvae.models import gmm_sharp
from dvae.models.interface import Code
from dvae.models.readout import linear
from dvae.models.readout.probes import learn_probes
from dvae.supervision.labels import Factor


def code_of(values, features=None):
    classes = (values > 0).astype(int)
    return Code(np.float32(values[..., None]), classes, np.eye(2)[classes], None, features)


def matching(first, second):
    return max(np.mean(first == second), np.mean(first != second))


def test_sharpening_turns_skewed_cuts_back_to_the_factors():
    random = np.random.default_rng(0)
    factors = random.uniform(-1, 1, (6000, 3))
    factors[:, 2] = np.sign(factors[:, 2]) * 0.6
    logits = 10 * factors @ np.array([[1, -0.3, 0.4, 1], [0.3, 1, -0.6, -0.3], [0.1, 0.1, 1, 0.1]])
    logits = np.column_stack([logits, random.normal(0, 0.01, 6000)])
    base = code_of(logits, logits)
    readout = gmm_sharp._learn(base, None)
    classes = linear.read(readout, base).classes
    for k in range(3):
        assert max(matching(c, factors[:, k] > 0) for c in base.classes.T) < 0.93
        assert max(matching(c, factors[:, k] > 0) for c in classes.T) > 0.95
    assert sum(len(set(column)) > 1 for column in classes.T) == 3  # No copy, and no idle latent.


@pytest.fixture(scope="module")
def probed():
    """A quantity and three kinds, mixed into features, and labelled on different images."""
    random = np.random.default_rng(1)
    size, kind, other = (
        random.lognormal(size=3000),
        random.integers(3, size=3000),
        random.random(3000),
    )
    values = np.column_stack([np.log(size), np.eye(3)[kind] - 0.5, other - 0.5])
    base = code_of(
        values, values @ random.normal(size=(5, 12)) + random.normal(0, 0.05, (3000, 12))
    )
    ranks = size[:40].argsort().argsort() / 40
    factors = [
        Factor("size", ("low", "high"), tuple(range(40)), tuple(ranks), True),
        Factor("kind", ("a", "b", "c"), tuple(range(30, 60)), tuple(kind[30:60]), False),
    ]

    def encode(rows):
        return Code(*(None if field is None else field[rows] for field in base))

    return base, learn_probes(factors, base, encode), size, kind


def test_a_few_labels_give_concepts_and_copies_of_them_are_dropped(probed):
    base, readout, size, kind = probed
    code = linear.read(readout, base)
    assert np.mean(code.classes[:, 0] == (size > np.median(size))) > 0.97
    assert np.mean(code.classes[:, 1] == kind) > 0.99
    assert linear.class_counts(readout, 2).tolist() == [2, 3, 1, 1, 1, 1, 2]
    np.testing.assert_array_equal(code.classes[:, -1], base.classes[:, -1])
    np.testing.assert_allclose(code.probabilities.sum(-1), 1, rtol=1e-5)


def test_drawing_gives_the_base_code_back_and_a_new_class_changes_only_its_factor(probed):
    base, readout, *_ = probed
    values = linear.read(readout, base).values
    np.testing.assert_allclose(linear.base_values(readout, values), base.values, atol=1e-5)
    values[:, 1] = linear.levels(readout, np.zeros((5, 2, 1)))[1, 2]
    drawn = linear.base_values(readout, values)[..., 0]
    assert np.abs(drawn[:, 1:4] - [-0.5, -0.5, 0.5]).mean() < 0.02
    assert np.abs(drawn[:, 4] - base.values[:, 4, 0]).max() < 0.05


def test_k_means_cuts_at_the_gaps_and_not_at_the_quantiles():
    groups = np.repeat([0, 1, 2], [250, 450, 300])
    features = (np.array([-4, 0, 9])[groups] + np.random.default_rng(0).normal(0, 0.3, 1000))[
        :, None
    ]
    scorer = linear.cut_by_k_means(np.ones(1), 3, features)
    np.testing.assert_array_equal(scorer.classes(features), groups)

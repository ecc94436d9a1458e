from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata, spearmanr
from sklearn.linear_model import Ridge

from dvae.concepts import checking
from dvae.concepts.concept import measured_concept
from dvae.concepts.cuts import Reading, Space
from dvae.errors import DvaeError
from dvae.models.code import only_features


def world(seed):
    """A quality, and a concept that follows it only in part."""
    features = np.random.default_rng(seed).normal(size=(400, 8))
    code = only_features(features)
    cut = Space(code, rescale=False).quantiles(np.eye(8)[0], 10)
    return (
        code,
        replace(measured_concept(code, cut), id="c00", name="glossy"),
        features[:, :2].sum(1),
    )


def test_the_refit_is_a_ridge_regression_and_its_left_out_predictions_are_exact():
    random = np.random.default_rng(0)
    points, own, ratings = random.normal(size=(50, 30)), random.normal(size=30), random.random(24)
    direction, left_out = checking.refit(points, own, np.arange(24), ratings)
    target = (rankdata(ratings) - 12.5) / np.arange(24).std()
    scaled = points * np.sqrt(checking._FEATURES / np.square(points).sum(1).mean())
    inputs = np.column_stack([scaled, np.sqrt(checking._OWN) * points @ own, np.ones(50)])
    ridge = Ridge(checking._NOISE, fit_intercept=False)
    expected = ridge.fit(inputs[:24], target).predict(inputs) - ridge.coef_[-1]
    np.testing.assert_allclose(points @ direction, expected, atol=1e-8)
    expected = ridge.fit(inputs[1:24], target[1:]).predict(inputs[:1])
    np.testing.assert_allclose(left_out[:1], expected, atol=1e-8)


def test_the_interval_covers_the_truth_and_the_refit_gains_on_other_images():
    covered, gains = [], []
    for code, concept, quality in map(world, range(100)):
        found = checking.check(concept, code, np.arange(24), quality[:24])
        before, after = (
            spearmanr(c.read(code).scores[24:], quality[24:]).statistic
            for c in (concept, found.concept)
        )
        covered.append(found.interval[0] < before < found.interval[1])
        gains.append(after - before)
    assert 0.9 <= np.mean(covered) < 1
    assert np.mean(gains) > 0.15


def test_a_false_name_is_told_and_reversed_ratings_never_turn_a_concept_round():
    code, concept, quality = world(0)
    unrelated = code.features[:24, 5]
    assert "does not show" in str(checking.check(concept, code, np.arange(24), unrelated))
    assert "does not show" not in str(checking.check(concept, code, np.arange(24), quality[:24]))
    with pytest.raises(DvaeError, match="run against"):
        checking.check(concept, code, np.arange(24), -code.features[:24, 0])


@pytest.mark.parametrize(
    ("name", "ratings", "message"),
    [("", np.arange(24), "no name"), ("a", np.arange(5), "Only 5"), ("a", np.ones(24), "differ")],
)
def test_what_cannot_be_checked_is_refused(name, ratings, message):
    code, concept, _ = world(0)
    with pytest.raises(DvaeError, match=message):
        checking.check(replace(concept, name=name), code, np.arange(len(ratings)), ratings)


def test_careless_ratings_seldom_vouch_for_a_name():
    vouched = 0
    for seed in range(40):
        code, concept, quality = world(seed)
        ratings = np.random.default_rng(1000 + seed).integers(1, 6, 24)
        found = checking.check(concept, code, np.arange(24), ratings).concept
        vouched += "not borne out" not in found.wording.standing
    assert vouched <= 2
    found = checking.check(concept, code, np.arange(24), quality[:24]).concept
    assert found.wording.standing == "checked by people"


@given(st.lists(st.integers(0, 9), min_size=1, max_size=200))
def test_the_images_to_rate_are_distinct_and_spread_over_the_classes(classes):
    classes = np.array(classes)
    rows = checking.images_to_rate(Reading(classes, classes, None), np.random.default_rng(0))
    assert len(set(rows)) == len(rows) == min(24, len(classes))
    taken, there = (np.bincount(own, minlength=10) for own in (classes[rows], classes))
    assert (taken >= np.minimum(there, taken.max() - 1)).all()


def test_ratings_that_nothing_predicts_leave_the_concept_as_it_was():
    kept = []
    for seed in range(60):
        code, concept, _ = world(seed)
        noise = np.random.default_rng([1, seed]).normal(size=24)
        kept.append(checking.check(concept, code, np.arange(24), noise).concept.cut is concept.cut)
    assert np.mean(kept) >= 0.85

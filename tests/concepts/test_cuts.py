from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dvae.concepts import pictures
from dvae.concepts.cuts import Space
from dvae.concepts.latents import descriptive_latents
from dvae.concepts.probes import is_copy, probe
from dvae.concepts.twins import merge_twins
from dvae.models.code import Code, only_features
from dvae.supervision.labels import Factor


def code_of(values, features=None):
    classes = (values > 0).astype(int)
    return Code(np.float32(values[..., None]), classes, np.eye(2)[classes], None, features)


def matching(first, second):
    return max(np.mean(first == second), np.mean(first != second))


class Identity:
    """Draws a code as itself."""

    supervision = SimpleNamespace(teacher=None)

    def decode(self, values):
        return values[..., 0]


def test_twins_become_one_concept_cut_at_the_middle_and_interactions_are_dropped():
    random = np.random.default_rng(0)
    a, b, c = factors = random.uniform(-1, 1, (3, 6000))
    # Two latents follow `a`, one cut to each side; two follow `b` askew; and one is a product.
    logits = np.column_stack([a - 0.4, -a - 0.4, b + 0.4 * c, b - 0.3 * a, c, 2 * a * b])
    logits = 10 * logits + random.normal(0, 0.05, logits.shape)
    code = code_of(logits, logits)
    images = np.uint8(127 + 40 * np.column_stack([a, a, b, b, c, a * b]))
    _, latents = descriptive_latents(code)
    assert max(matching(own, a > 0) for own in code.classes.T) < 0.85
    merged = merge_twins(code, images, latents)
    assert sorted(sorted(concept.latents) for concept in merged) == [[0, 1], [2, 3], [4]]
    for factor in factors:
        best, second, _ = sorted(-matching(c.read(code).classes, factor > 0) for c in merged)
        assert (-best > 0.95, -second < 0.6) == (True, True)

    concept = pictures.with_typical(next(c for c in merged if 0 in c.latents), code)
    low, high = pictures.traversal(Identity(), code, concept, [0])[0]
    assert (np.abs(high - low) > 5).tolist() == [True, True, False, False, False, False]
    assert (high - low)[0] * (high - low)[1] < 0


@pytest.fixture(scope="module")
def probed():
    """A quantity and three kinds, mixed into features, and labelled on different images."""
    random = np.random.default_rng(1)
    size, kind = random.lognormal(size=3000), random.integers(3, size=3000)
    values = np.column_stack([np.log(size), np.eye(3)[kind] - 0.5, random.random(3000) - 0.5])
    code = code_of(
        values, values @ random.normal(size=(5, 12)) + random.normal(0, 0.05, (3000, 12))
    )
    ranks = size[:40].argsort().argsort() / 40
    factors = [
        Factor("size", ("low", "high"), tuple(range(40)), tuple(ranks), True),
        Factor("kind", ("a", "b", "c"), tuple(range(30, 60)), tuple(kind[30:60]), False),
        Factor("coin", ("a", "b"), tuple(range(60)), tuple(random.integers(2, size=60)), False),
    ]
    return code, [probe(factor, code, Space(code)) for factor in factors], size, kind


def test_a_few_labels_give_concepts_and_copies_of_them_are_dropped(probed):
    code, named, size, kind = probed
    assert np.mean(named[0].read(code).classes == (size > np.median(size))) > 0.97
    assert np.mean(named[1].read(code).classes == kind) > 0.99
    assert [concept.fit > 0.8 for concept in named] == [True, True, False]
    others = [c for c in descriptive_latents(code)[1] if not is_copy(c, named[:2], code)]
    assert [concept.latent for concept in others] == [4]


def test_a_new_class_of_a_labelled_concept_changes_only_its_factor(probed):
    code, named, *_ = probed
    drawn = pictures.redraw(
        Identity(), code, range(3000), {pictures.with_typical(named[1], code): 2}
    )
    assert np.abs(drawn[:, 1:4] - [-0.5, -0.5, 0.5]).mean() < 0.02
    assert np.abs(drawn[:, 4] - code.values[:, 4, 0]).max() < 0.05


def test_k_means_cuts_at_the_gaps_and_not_at_the_quantiles():
    groups = np.repeat([0, 1, 2], [250, 450, 300])
    features = np.array([[-4], [0], [9]])[groups] + np.random.default_rng(0).normal(
        0, 0.3, (1000, 1)
    )
    cut = Space(only_features(features)).k_means(np.ones(1), 3)
    np.testing.assert_array_equal(cut.read(features).classes, groups)


@given(st.lists(st.integers(-9, 9), min_size=2, max_size=60), st.integers(2, 10))
def test_levels_rise_with_the_score_and_never_part_equal_images(numbers, levels):
    features = np.array(numbers, float)[:, None]
    reading = Space(only_features(features)).quantiles(np.ones(1), levels).read(features)
    order = np.argsort(numbers)
    assert (np.diff(reading.classes[order]) >= 0).all()
    assert len(set(zip(numbers, reading.classes, strict=True))) == len(set(numbers))
    assert (len(set(reading.classes)) > 1) == (len(set(numbers)) > 1)
    np.testing.assert_allclose(reading.probabilities.sum(1), 1)


def test_even_steps_follow_a_rare_quality_better_than_equal_shares():
    random = np.random.default_rng(0)
    quality = (random.random(500) < 0.12) * random.uniform(3, 8, 500)
    features = (quality + random.normal(0, 0.5, 500))[:, None]
    space = Space(only_features(features))
    even, equal = (cut(np.ones(1), 10) for cut in (space.even_steps, space.quantiles))
    assert np.corrcoef(even.read(features).classes, quality)[0, 1] > 0.9
    assert np.corrcoef(equal.read(features).classes, quality)[0, 1] < 0.6


@given(st.lists(st.integers(-50, 50), min_size=2, max_size=80, unique=False), st.integers(3, 10))
def test_even_steps_keep_the_order_and_leave_neither_end_empty(scores, levels):
    features = np.array(scores, float)[:, None]
    reading = Space(only_features(features)).even_steps(np.ones(1), levels).read(features)
    assert (np.diff(reading.classes[np.argsort(scores)]) >= 0).all()
    assert reading.shares[0] > 0
    assert reading.shares[-1] > 0 or len(set(scores)) == 1

"""The Bayesian searches, against enumeration and numerical integration."""

import itertools

import numpy as np
import pytest
from scipy import special, stats

from dvae.learning.dense import Width, fit_dense
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.ranking import points, priorities
from dvae.symbolic.ranking.projection import Projection
from dvae.symbolic.ranking.terms import Size, Terms
from dvae.targets.likelihoods import Comparisons, Scores
from dvae.targets.orderings import first_verdict
from experiments.studies.planted_sums import noisy_pairs


def task(seed, weights, count=120):
    random = np.random.default_rng(seed)
    size = len(weights)
    values = random.integers(2, size=(200, size)).astype(np.float32)
    terms = Terms(
        [(k,) for k in range(size)],
        [frozenset([k]) for k in range(size)],
        values,
        np.ones(size, np.float32),
        np.zeros(size, bool),
        np.full(size, np.log(size)),
        np.ones(size, int),
    )
    ones = np.ones(count)
    pairs = Comparisons(*noisy_pairs(values @ weights, count, random).T, ones, 0 * ones, 0 * ones)
    return terms, pairs, pairs.design(values)


def test_laplaces_evidence_is_near_the_integral():
    _, pairs, design = task(0, [1.5, -1])
    grid = np.stack(np.meshgrid(*[np.linspace(-6, 6, 241)] * 2), axis=-1).reshape(-1, 2)
    likelihood = np.log(2 * special.expit(grid @ design.T)).sum(axis=1)

    def integral(prior):
        return special.logsumexp(likelihood + prior.logpdf(grid)) + 2 * np.log(0.05)

    sparse = pairs.fit(design.T[None], np.zeros((1, 2)))
    student = stats.multivariate_t(shape=1.5**2 * np.eye(2), df=2)
    assert (sparse.fit - sparse.occam)[0] == pytest.approx(integral(student), abs=0.2)
    dense = fit_dense(task(0, [1.5, -1])[0].values, pairs, width=Width(1.0, 1e-3))
    assert dense.evidence == pytest.approx(integral(stats.multivariate_normal([0, 0])), abs=0.1)


def test_the_evidence_for_ratings_is_the_normal_models():
    random = np.random.default_rng(0)
    values = random.normal(size=(30, 2)).astype(np.float32)
    scores = Scores(np.arange(30), values @ [1, 0.3] + random.normal(size=30), np.ones(30, "f"))
    design = scores.design(values)

    def marginal(covariance):
        """Over the noise's variance, with Jeffreys's prior. The mean took one degree of freedom."""
        logs = np.linspace(-3, 3, 200)
        densities = [
            stats.multivariate_normal(cov=np.exp(v) * covariance).logpdf(scores.centred)
            for v in logs
        ]
        return special.logsumexp(densities + logs / 2)

    expected = marginal(np.eye(30) + 2 * design @ design.T) - marginal(np.eye(30))
    fitted = scores.fit(design.T[None], np.zeros((1, 2)))
    assert (fitted.fit - fitted.occam)[0] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_the_search_finds_the_most_probable_sum(seed):
    terms, pairs, design = task(seed, [2, -1.5, 1, 0.5, 0, 0, 0, 0, 0])
    every = [
        model
        for size in range(1, 5)
        for sets in [list(itertools.combinations(range(9), size))]
        for model in points.fit_models(terms, design, pairs, sets, np.zeros((len(sets), size)))
    ]
    found = points.search(terms, design, pairs, Size(4, 4, 4), Deadline())
    assert set(found[0].terms) == set(max(every, key=points.Model.log_weight).terms)
    masses = [special.logsumexp([m.log_weight() for m in models]) for models in (found, every)]
    assert masses[0] == pytest.approx(masses[1], abs=0.1)


def orders(count, most):
    for size in range(1, most + 1):
        yield from itertools.product(
            itertools.permutations(range(count), size), itertools.product((1, -1), repeat=size)
        )


@pytest.mark.parametrize("seed", range(5))
def test_the_search_finds_the_most_probable_priorities(seed):
    terms, pairs, design = task(seed, [4, -2, 1, 0, 0])

    def log_weight(which, signs):
        said = first_verdict(design.T[list(which)] * np.array(signs)[:, None])
        right, wrong = (said > 0).sum(), (said < 0).sum()
        evidence = special.betaln(4 + right, 1 + wrong) - special.betaln(4, 1)
        return evidence + (right + wrong) * np.log(2) - len(which) * np.log(4 * 5)

    best = priorities.search(terms, design, pairs, Size(3, 3, 3), Deadline())[0]
    assert best.log_weight() == pytest.approx(
        max(log_weight(*order) for order in orders(5, 3)), abs=1e-4
    )


def test_projection_finds_the_best_subset_and_its_whole_weights():
    terms, _, _ = task(0, np.zeros(10))
    utilities = terms.values @ [0, 0.91, 0, -1.52, 0, 0, 0.3, 0, 0, 0]
    projection = Projection(terms, np.arange(200), utilities, 0.0)
    path = projection.path(Size(3, 3, 3), [], Deadline())
    for size, options in enumerate(path, 1):
        fits = map(projection.fit, itertools.combinations(range(10), size))
        assert options[0].explained == pytest.approx(max(fit.explained for fit in fits), abs=1e-4)
    rule = projection.rounded(path[-1][0]).rule
    assert dict(zip(rule.terms, rule.weights, strict=True)) == {3: -5, 1: 3, 6: 1}


@pytest.mark.parametrize("seed", range(3))
def test_the_black_box_keeps_a_wide_prior_on_choices_without_noise(seed):
    random = np.random.default_rng(seed)
    features = (random.normal(size=(160, 200)) / np.arange(1, 201) ** 0.6 / 2).astype(np.float32)
    utilities = features @ random.normal(size=200) + random.normal(size=160)
    rows = np.array([random.choice(160, 2, replace=False) for _ in range(2000)]).T
    better, worse = np.where(utilities[rows[0]] > utilities[rows[1]], rows, rows[::-1])
    ones = np.ones(len(better))
    dense = fit_dense(features, Comparisons(better, worse, ones, 0 * ones, 0 * ones))
    assert np.mean(dense.utilities[better] > dense.utilities[worse]) > 0.97

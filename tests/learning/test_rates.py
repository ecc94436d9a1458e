"""Hits out of trials, as a target."""

import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import betabinom

import dvae
from dvae.learning.rank import rank
from dvae.targets.rates import item_rates
from experiments.studies.planted_sums import as_table
from experiments.studies.questions.rates import as_rates


def world(seed, effect, count=200):
    random = np.random.default_rng(seed)
    values = random.normal(size=(count, 8))
    rates = expit(logit(0.03) + effect * values[:, 2] + random.normal(0, 0.3, count))
    trials = np.exp(random.uniform(np.log(5), np.log(20_000), count)).astype(int)
    items = as_table(values)
    return as_rates(items, np.arange(count), random.binomial(trials, rates), trials), rates


def test_the_prior_is_the_beta_binomials_and_log_odds_are_unbiased_for_few_trials():
    random, trials = np.random.default_rng(0), np.tile([5, 5000], 10_000)
    hits = betabinom.rvs(trials, 3, 57, random_state=random)
    found = item_rates(as_rates(as_table(np.zeros((20_000, 1))), np.arange(20_000), hits, trials))
    assert found.reliability[:2] == pytest.approx([5 / 65, 5000 / 5060], rel=0.05)
    true = logit(random.beta(3, 57, 100_000))
    assert found.variance == pytest.approx(true.var(), rel=0.05)
    assert found.log_odds.reshape(-1, 2).mean(axis=0) == pytest.approx([true.mean()] * 2, abs=0.06)


def test_a_planted_rate_is_found_with_its_effect_and_a_range():
    judged, rates = world(0, 0.4)
    result = dvae.learn_preferences(judged.items, judged, test=["x2"])
    assert (result.rules.phrases()[0], result.verdict) == ("prefer higher x2", "clear")
    assert str(result).startswith("There is a clear pattern in 200 rates of 200 items.")
    low, high = result.effects[0].interval
    assert low < 100 * np.polyfit(np.array(judged.items.columns["x2"], float), rates, 1)[0] < high
    other, rates = world(1, 0.4, 1000)
    _, low, high = result.rules.predictions(other.items)
    assert 0.83 < np.mean((low < rates) & (rates < high)) < 0.97
    assert rank(result.rules, other.items).header[-4:] == (
        "rate",
        "rate_low",
        "rate_high",
        "best_change",
    )


def test_items_that_differ_for_their_own_reasons_give_no_pattern():
    for seed in range(6):
        judged = world(seed, 0)[0]
        assert dvae.learn_preferences(judged.items, judged).verdict == "none"

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss, mutual_info_score

from dvae.evaluation.compression import bits_an_item, variance_kept
from dvae.evaluation.concept_accuracy import best_match
from dvae.evaluation.dependence import changed_dependence, deviance, pair_tables
from dvae.evaluation.probe import probe_accuracy


def coins(seed, count, chance=0.5, width=4):
    return (np.random.default_rng(seed).random((count, width)) < chance).astype(np.int64)


def test_a_probe_reads_a_vote_that_no_one_concept_can_but_not_a_parity():
    code = coins(0, 1200, width=3)
    vote = (code.sum(1) > 1).astype(np.int64)
    assert probe_accuracy(code, vote) == 1
    assert best_match(code, vote).accuracy == pytest.approx(0.75, abs=0.04)
    assert probe_accuracy(code, code[:, 0] ^ code[:, 1]) < 0.8
    assert probe_accuracy(coins(1, 1200, width=150), vote) == pytest.approx(0.5, abs=0.06)


def test_bits_are_the_length_of_a_prefix_code_and_a_copy_costs_again():
    skewed = np.array([0, 0, 0, 0, 1, 1, 2, 3])  # Spelt 0, 10, 110 and 111: 14 bits in all.
    assert bits_an_item(skewed[:, None]) == pytest.approx(14 / 8)
    assert bits_an_item(np.stack([skewed, skewed], axis=1)) == pytest.approx(28 / 8)


def test_variance_kept_is_that_of_scikit_learns_regression():
    random, code = np.random.default_rng(0), coins(1, 100)
    pixels = code @ random.integers(50, size=(4, 5000)) + random.integers(50, size=(100, 5000))
    predicted = LinearRegression().fit(code[:80], pixels[:80]).predict(code[80:])
    left, total = (np.sum((pixels[80:] - guess) ** 2) for guess in (predicted, pixels[:80].mean(0)))
    assert variance_kept(code, pixels.astype(np.uint8)) == pytest.approx(1 - left / total)
    assert variance_kept(code, np.zeros((100, 4), np.uint8)) is None


def test_the_deviance_is_the_likelihood_ratio_of_a_logistic_interaction():
    known, new = coins(0, 300, 0.3, 2), coins(1, 200, 0.6, 2)
    new[:50, 1] = new[:50, 0]
    (x, y), fresh = np.concatenate([known, new]).T, np.arange(500) >= 300
    losses = []
    for features in (np.c_[x, fresh], np.c_[x, fresh, x * fresh]):
        model = LogisticRegression(C=1e9, tol=1e-10).fit(features, y)
        losses.append(log_loss(y, model.predict_proba(features), normalize=False))
    found = deviance(pair_tables(known, 2), pair_tables(new, 2))
    assert found == pytest.approx([2 * (losses[0] - losses[1])], rel=1e-3)


def test_a_new_dependence_is_found_and_an_old_one_or_a_commoner_class_is_not():
    known, new = coins(0, 1000), coins(1, 400, [0.5, 0.5, 0.9, 0.2])
    for code in (known, new):
        code[::2, 1] = code[::2, 0]
    assert changed_dependence(known, new)[0].p_value > 0.1
    new[::2, 3] = new[::2, 2]
    top, second, *_ = changed_dependence(known, new)
    assert (top.first, top.second, top.p_value) == (2, 3, 1 / 200)
    assert top.new == pytest.approx(mutual_info_score(*new.T[2:]) / np.log(2))
    assert second.p_value > 0.1

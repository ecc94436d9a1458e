import itertools

import numpy as np
import pytest

from dvae.evaluation import disentanglement as metrics
from dvae.evaluation.concept_accuracy import best_match
from dvae.evaluation.simulated import HiddenPreference, agreement, choose
from dvae.tables.labels import UNKNOWN, Labels, column_labels

# Three exactly independent bits.
BITS = np.random.default_rng(0).permutation(list(itertools.product([0, 1], repeat=3)) * 300)
A, B, C = BITS.T


def scores(*columns, factors=BITS[:, :2]):
    code = np.stack(columns, axis=1)
    information = metrics.normalised_information(code, factors)
    return {
        "mig": metrics.mig(information),
        **metrics.infomec(code, factors, information),
        **metrics.dci(code, factors),
    }


def test_the_perfect_code_scores_one_everywhere():
    assert list(scores(1 - B, A).values()) == pytest.approx([1] * 7, abs=1e-3)


def test_a_repeated_concept_is_modular_but_not_compact():
    found = scores(A, A, B, B)
    assert (found["mig"], found["modularity"]) == pytest.approx((0, 1), abs=1e-9)
    assert found["compactness"] == pytest.approx((1 / 2 - 1 / 4) / (1 - 1 / 4))
    assert found["disentanglement"] == pytest.approx(1)
    assert found["completeness"] == pytest.approx(0.5, abs=0.05)


def test_one_concept_for_two_factors_is_compact_but_not_modular():
    found = scores(2 * A + B, C)
    assert (found["modularity"], found["disentanglement"]) == pytest.approx((0, 0), abs=1e-6)
    assert (found["compactness"], found["completeness"], found["mig"]) == pytest.approx((1, 1, 1))


def test_exclusive_or_is_informative_but_not_explicit():
    found = scores(A ^ C, B ^ C, C)
    assert (found["explicitness"], found["mig"]) == pytest.approx((0, 0), abs=1e-6)
    assert found["informativeness"] == 1


def test_a_noisy_copy_has_a_binary_channels_information():
    factors = np.repeat([0, 1], 100)[:, None]
    code = factors ^ (np.arange(200) % 10 == 0)[:, None]
    capacity = 1 + 0.1 * np.log2(0.1) + 0.9 * np.log2(0.9)
    found = scores(code[:, 0], factors=factors)
    assert (found["mig"], found["explicitness"]) == pytest.approx((capacity, capacity), abs=1e-3)
    assert found["modularity"] is found["disentanglement"] is None


def test_concentration_weights_rows_by_their_importance():
    assert metrics.concentration(np.array([[3.0, 0], [0.5, 0.5], [0, 0]])) == pytest.approx(0.75)


def test_concept_accuracy_is_scored_on_other_items_than_chose_it():
    fits_the_first_200 = np.where(np.arange(len(A)) < 200, A, C)
    noisy = A ^ (np.arange(len(A)) % 10 == 0)
    match = best_match(np.stack([1 - noisy, B], 1), A)
    assert (match.concept, match.accuracy, match.discovered) == (0, 0.9, True)
    match = best_match(np.stack([noisy, fits_the_first_200], 1), A)
    assert (match.concept, match.discovered) == (1, False)
    assert match.accuracy == pytest.approx(0.5, abs=0.04)


def test_several_classes_may_share_a_label_and_few_classes_have_a_ceiling():
    assert best_match((2 * B + A)[:, None], A).accuracy == 1
    match = best_match(A[:, None], 2 * A + B)
    assert match.ceiling == pytest.approx(0.5, abs=0.02)
    assert match.discovered


def test_measurements_split_at_the_median_and_names_do_not():
    cells = [*map(str, range(30)), None]
    assert column_labels(cells).classes.tolist() == [0] * 15 + [1] * 15 + [UNKNOWN]
    assert len(column_labels(cells, nominal=True).names) == 30
    assert column_labels(["3", "1", "2"]).classes.tolist() == [2, 0, 1]


def test_a_simulated_chooser_is_lexicographic_and_as_noisy_as_asked():
    factors = {"a": Labels(A, ("no", "yes")), "b": Labels(B, ("no", "yes"))}
    utilities = HiddenPreference((("a", 1), ("b", 0))).utilities(factors)
    rows, random = np.arange(len(A)), np.random.default_rng(0)
    clean, noisy = (choose(utilities, rows, 4000, random, noise) for noise in (0, 0.1))
    assert all((A[w], -B[w]) > (A[x], -B[x]) for w, x in clean)
    assert agreement(-utilities, noisy) == pytest.approx((0.9, 0), abs=0.02)
    assert agreement(-A, clean) == pytest.approx((5 / 6, 1 / 3), abs=0.02)

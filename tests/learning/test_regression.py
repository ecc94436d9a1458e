"""Cluster-robust variances against their definitions, and the tests' rate of false alarms."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from dvae.evaluation.rule_accuracy import as_choices
from dvae.learning.labels_by_evidence import design_effects
from dvae.learning.regression import Regression
from dvae.tables.judgements import Judgements
from experiments.studies.planted_sums import as_table, noisy_pairs

ITEMS = as_table(np.zeros((40, 1)))


def test_on_independent_ratings_it_is_ordinary_least_squares():
    random = np.random.default_rng(0)
    items, column = as_table(np.zeros((2000, 1))), random.normal(size=2000)
    regression = Regression(Judgements.of_ratings(items, items.ids, random.normal(column / 10)))
    test = regression.test(regression.design(column), np.zeros((2000, 0)))
    reference = stats.linregress(column, regression.response)
    assert test.estimate == pytest.approx(reference.slope, rel=1e-4)
    assert test.error == pytest.approx(reference.stderr, rel=0.05)


def test_the_dyadic_variance_sums_over_all_rows_that_share_a_cluster():
    random = np.random.default_rng(0)
    choices = as_choices(ITEMS.ids, noisy_pairs(np.zeros(40), 150, random))
    regression = Regression(
        replace(Judgements.of_choices(ITEMS, choices), clusters=np.arange(40) // 2)
    )
    ends = [set(own) for own in regression.clusters.T.tolist()]
    scores = random.normal(1, 1, len(ends))
    alike = np.array([[a == b for b in ends] for a in ends])
    sharing = np.array([[bool(a & b) for b in ends] for a in ends])
    found = np.ravel(regression.item_variances(scores[:, None]))
    assert found == pytest.approx([scores @ alike @ scores, scores @ sharing @ scores])


@pytest.mark.parametrize("source", ["items", "people"])
def test_appeal_and_tastes_that_cancel_out_raise_no_more_alarms_than_they_should(source):
    alarms = []
    for random in map(np.random.default_rng, range(200)):
        column, choices = random.normal(size=40), []
        appeal = random.normal(0, 2, 40)
        for person in range(12):
            taste = appeal if source == "items" else random.normal(0, 2) * column
            own = as_choices(ITEMS.ids, noisy_pairs(taste, 30, random))
            choices += [choice._replace(group=str(person)) for choice in own]
        regression = Regression(Judgements.of_choices(ITEMS, choices))
        design = regression.design(column[:, None])
        alarms.append(abs(regression.test(design[:, 0], design[:, :0]).z_people) > 1.96)
    assert 0.005 <= np.mean(alarms) <= 0.08


def test_labels_count_once_a_cluster_only_if_they_are_shared():
    clusters = np.arange(40) // 4
    assert design_effects(clusters % 2, clusters) == pytest.approx(4)
    assert design_effects(np.arange(40) % 2, clusters) == pytest.approx(1)

import numpy as np
import pytest
from scipy import stats

from dvae.learning.accuracy import estimate, student_mean


@pytest.mark.parametrize("right", [0, 170, 200])
def test_independent_examples_get_wilsons_interval(right):
    found = estimate(np.arange(200) < right, np.ones(200), np.arange(200))
    expected = stats.binomtest(right, 200).proportion_ci(method="wilson")
    assert found.interval == pytest.approx(tuple(expected), abs=1e-3)


def test_repeating_examples_within_clusters_does_not_narrow_the_interval():
    credit, clusters = np.arange(30) < 24, np.arange(30)
    once = estimate(credit, np.ones(30), clusters)
    tenfold = estimate(credit.repeat(10), np.ones(300), clusters.repeat(10))
    assert tenfold.interval == pytest.approx(once.interval)


def test_people_get_students_interval():
    accuracies = [0.7, 0.8, 0.85, 0.75]
    expected = stats.ttest_1samp(accuracies, 0).confidence_interval()
    assert student_mean(accuracies).interval == pytest.approx(tuple(expected))

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from dvae.learning import baselines
from dvae.learning.dense import fit_dense
from dvae.symbolic.language.columns import read_columns
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable
from dvae.tables.judgements import Judgements


def test_bradley_terry_equals_logistic_regression_on_differences():
    random = np.random.default_rng(0)
    price, colour = random.random(30) * 1e9, random.choice(["r", "g", None], 30)
    items = ItemTable(
        tuple(map(str, range(30))), {"price": tuple(map(str, price)), "colour": tuple(colour)}
    )
    ends = random.integers(30, size=(200, 2))
    noisy = price[ends] + random.normal(0, 3e8, ends.shape)
    better, worse = np.take_along_axis(ends, noisy.argsort(axis=1), axis=1).T
    weights = random.integers(1, 4, 200)
    choices = list(map(Choice, map(str, better), map(str, worse), weights.tolist()))
    inputs = baselines.DenseInputs(items, read_columns(items))
    likelihood = Judgements.of_choices(items, choices).likelihood
    fit = fit_dense(inputs.of_columns, likelihood)

    gaps = inputs.of_columns[better] - inputs.of_columns[worse]
    reference = LogisticRegression(C=fit.variance, fit_intercept=False, tol=1e-10).fit(
        np.r_[gaps, -gaps], np.arange(400) < 200, np.r_[weights, weights] / 2
    )
    assert fit.utilities == pytest.approx(reference.decision_function(inputs.of_columns), abs=0.02)
    saved = inputs.tie_breaker(fit.weights).utilities(items)
    assert saved - saved.mean() == pytest.approx(fit.utilities, abs=1e-4)


@pytest.mark.parametrize("model", ["tree", "mlp"])
def test_the_label_baselines_learn_exclusive_or(model):
    items = ItemTable(
        tuple(map(str, range(40))), {"a": tuple("0011" * 10), "b": tuple("xyxy" * 10)}
    )
    labels = list("nyyn" * 10)
    assert baselines.predict_labels(model, items, labels, items, read_columns(items), 0) == labels

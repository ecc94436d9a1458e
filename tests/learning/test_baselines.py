import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from dvae.learning import baselines
from dvae.symbolic.language.columns import read_columns
from dvae.symbolic.ranking.task import Orderings
from dvae.tables.items import ItemTable


def test_bradley_terry_equals_logistic_regression_on_differences(monkeypatch):
    random = np.random.default_rng(0)
    price, colour = random.random(30) * 1e9, random.choice(["r", "g", None], 30)
    items = ItemTable(
        tuple(map(str, range(30))), {"price": tuple(map(str, price)), "colour": tuple(colour)}
    )
    ends = random.integers(30, size=(200, 2))
    noisy = price[ends] + random.normal(0, 3e8, ends.shape)
    better, worse = np.take_along_axis(ends, noisy.argsort(axis=1), axis=1).T
    weights = random.integers(1, 4, 200)
    monkeypatch.setattr(baselines, "_PRECISIONS", (0.5,))
    pairs = Orderings(better, worse, weights, np.zeros(200, bool))
    model = baselines.BradleyTerry.fit(items, read_columns(items), pairs)

    features = np.c_[(price - price.mean()) / price.std(), colour == "g", colour == "r"]
    gaps = features[better] - features[worse]
    reference = LogisticRegression(C=2, fit_intercept=False, tol=1e-10).fit(
        np.r_[gaps, -gaps], np.arange(400) < 200, np.r_[weights, weights] / 2
    )
    assert model.utilities(items) == pytest.approx(reference.decision_function(features), abs=1e-3)


@pytest.mark.parametrize("model", ["tree", "mlp"])
def test_the_label_baselines_learn_exclusive_or(model):
    items = ItemTable(
        tuple(map(str, range(40))), {"a": tuple("0011" * 10), "b": tuple("xyxy" * 10)}
    )
    labels = list("nyyn" * 10)
    assert baselines.predict_labels(model, items, labels, items, read_columns(items), 0) == labels

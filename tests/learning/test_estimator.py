import doctest
import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

from dvae.errors import DvaeError
from dvae.learning import estimator
from dvae.learning.estimator import RuleClassifier, RuleRanker

SHIRTS = pd.DataFrame(
    {
        "<size>": pd.Categorical(["<9", "9-12", ">12"] * 2, ["<9", "9-12", ">12"], ordered=True),
        "code": pd.Categorical([1, 2, 3, 3, 2, 1]),
        "stock": pd.array([1, None, 1, 1, None, 1], "Int64"),
    },
    index=range(10, 16),
)
LARGER = pd.DataFrame(
    [(10 + a, 10 + b) for a, b in itertools.permutations(range(6), 2) if a % 3 > b % 3],
    columns=["winner", "loser"],
)


def test_the_ranker_reads_a_data_frame_as_it_declares_itself():
    ranker = pickle.loads(pickle.dumps(clone(RuleRanker(seed=1)).fit(SHIRTS, LARGER)))
    assert ranker.rules_.phrases() == ["prefer higher <size>"]
    assert ranker.result_.to_json()["columns"]["code"] == "nominal"
    assert ranker.predict(SHIRTS).tolist() == [3, 2, 1, 3, 2, 1]
    assert ranker.score(SHIRTS, LARGER) == 1
    assert ranker.score(SHIRTS, LARGER.to_numpy()[:, ::-1]) == 0
    assert "Prefer higher &lt;size&gt;" in ranker._repr_mimebundle_()["text/html"]


def test_the_classifier_works_inside_scikit_learn():
    X = np.random.default_rng(0).integers(5, size=(90, 3)).astype(float)
    y = np.where(X[:, 0] >= 3, 7, 2)
    X[::4, 1] = np.nan
    assert cross_val_score(RuleClassifier(max_literals=2), X, y, cv=3).tolist() == [1, 1, 1]


def test_misuse_is_named():
    with pytest.raises(NotFittedError):
        RuleRanker().predict(SHIRTS)
    with pytest.raises(DvaeError, match="winner and loser"):
        RuleRanker().fit(SHIRTS, LARGER.rename(columns={"winner": "left"}))
    with pytest.raises(DvaeError, match="6 rows"):
        RuleClassifier().fit(SHIRTS, [0, 1])


def test_the_docstring_example():
    assert tuple(doctest.testmod(estimator)) == (0, 3)

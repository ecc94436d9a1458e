import doctest
import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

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
    with pytest.raises(DvaeError, match="--winner and --loser"):
        RuleRanker().fit(SHIRTS, LARGER.rename(columns={"winner": "left"}))
    with pytest.raises(DvaeError, match="6 rows"):
        RuleClassifier().fit(SHIRTS, [0, 1])


def test_the_docstring_example():
    assert tuple(doctest.testmod(estimator)) == (0, 3)


def test_the_ranker_takes_ratings():
    stars = [1, 3, 5, 1, 3, None]
    table = pd.DataFrame({"id": range(10, 15), "rating": stars[:5]})
    for ratings in (stars, table):
        assert RuleRanker().fit(SHIRTS, ratings).rules_.phrases()[0] == "prefer higher <size>"


@pytest.mark.parametrize("columns", [1, 3])
def test_the_classifier_refuses_another_number_of_columns(columns):
    fitted = RuleClassifier().fit(np.eye(4)[:, :2], [0, 1, 0, 1])
    with pytest.raises(DvaeError, match=f"X has {columns} features"):
        fitted.predict(np.eye(4)[:, :columns])


_BY_NAME = "a table needs only the columns that the rules name, so their number may change"
_RELATIVE = "a rank is relative to the other rows"
_RANKER_EXCEPTIONS = {
    "check_fit_score_takes_y": "the second argument is called choices, as it was released",
    "check_n_features_in_after_fitting": _BY_NAME,
    "check_methods_subset_invariance": _RELATIVE,
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_scikit_learns_own_checks():
    check_estimator(RuleClassifier())
    found = check_estimator(RuleRanker(folds=0), expected_failed_checks=_RANKER_EXCEPTIONS)
    assert {c["check_name"] for c in found if c["status"] == "xfail"} == _RANKER_EXCEPTIONS.keys()

"""InfoMEC, DCI and MIG for a discrete code. Each runs from 0 to 1, and more is better.

`code` is [item, concept] and `factors` is [item, factor], with UNKNOWN for a missing label.
Constant concepts must be dropped first. A score that needs two factors is None with one.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.stats import entropy
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, mutual_info_score
from sklearn.preprocessing import OneHotEncoder

from dvae.tables.labels import UNKNOWN, Classes

Matrix = NDArray[np.float64]
Scores = dict[str, float | None]


def normalised_information(code: Classes, factors: Classes) -> Matrix:
    """I(factor; concept) / H(factor), as [factor, concept]."""
    rows = [
        [mutual_info_score(labels, column) / entropy(np.bincount(labels)) for column in known.T]
        for known, labels in _labelled(code, factors)
    ]
    return np.array(rows, np.float64)


def mig(information: Matrix) -> float:
    """The mean gap between a factor's best and second-best concept (Chen et al. 2018)."""
    ranked = np.sort(np.pad(information, [(0, 0), (2, 0)]), axis=1)
    return float(np.mean(ranked[:, -1] - ranked[:, -2]))


def infomec(code: Classes, factors: Classes, information: Matrix) -> Scores:
    """Modularity, explicitness and compactness (Hsu et al. 2023)."""
    explicitness = [_explicitness(known, labels) for known, labels in _labelled(code, factors)]
    return {
        "modularity": _peakedness(information.T),
        "explicitness": float(np.mean(explicitness)),
        "compactness": _peakedness(information),
    }


def dci(code: Classes, factors: Classes) -> Scores:
    """Disentanglement, completeness and informativeness (Eastwood and Williams 2018).

    Importances come from a random forest on the first 80% of the items. Informativeness is its
    accuracy on the rest.
    """
    importances, accuracies = [], []
    for known, labels in _labelled(code, factors):
        cut = len(labels) * 4 // 5
        forest = RandomForestClassifier(30, max_features=None, random_state=0)
        forest.fit(known[:cut], labels[:cut])
        importances.append(forest.feature_importances_)
        accuracies.append(np.mean(forest.predict(known[cut:]) == labels[cut:]))
    return {
        "disentanglement": concentration(np.array(importances).T),
        "completeness": concentration(np.array(importances)),
        "informativeness": float(np.mean(accuracies)),
    }


def concentration(importance: Matrix) -> float | None:
    """One minus each row's entropy, in a base of its length, weighted by the row's sum."""
    if importance.shape[1] < 2:
        return None
    rows = importance[importance.sum(1) > 0]
    if not len(rows):
        return 0.0
    return float(np.average(1 - entropy(rows, base=rows.shape[1], axis=1), weights=rows.sum(1)))


def _peakedness(information: Matrix) -> float | None:
    """The share of each row that its largest entry has, rescaled so that a flat row is 0."""
    flat = 1 / information.shape[1]
    if flat == 1:
        return None
    totals = information.sum(1)
    shares = np.where(totals > 1e-12, information.max(1) / np.maximum(totals, 1e-12), flat)
    return float((shares.mean() - flat) / (1 - flat))


def _explicitness(code: Classes, labels: Classes) -> float:
    """The share of a factor's entropy that a linear read-out of the code removes."""
    features = OneHotEncoder(sparse_output=False).fit_transform(code)
    # Next to no penalty; with none, a factor that separates perfectly never converges.
    model = LogisticRegression(C=1e4, max_iter=2000).fit(features, labels)
    left = log_loss(labels, model.predict_proba(features)) / entropy(np.bincount(labels))
    return float(max(1 - left, 0))


def _labelled(code: Classes, factors: Classes) -> Iterator[tuple[Classes, Classes]]:
    for labels in factors.T:
        yield code[labels != UNKNOWN], labels[labels != UNKNOWN]

"""Prediction: how well a linear read-out of the whole code tells a factor."""

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from dvae.evaluation.concept_accuracy import split
from dvae.tables.labels import Classes


def indicators(code: Classes) -> NDArray[np.float64]:
    """[item, concept] as one column for each class of each concept."""
    columns = [classes[:, None] == np.unique(classes) for classes in code.T]
    return np.concatenate([np.zeros((len(code), 0)), *columns], axis=1)


def probe_accuracy(code: Classes, labels: Classes) -> float:
    """Logistic regression, fitted and scored on the same items as concept accuracy."""
    fit, score = split(len(labels))
    if not code.shape[1] or len(np.unique(labels[fit])) < 2:
        return float(np.mean(labels[score] == np.bincount(labels[fit]).argmax()))
    features = indicators(code)
    model = LogisticRegression(C=10, max_iter=1000).fit(features[fit], labels[fit])
    return float(model.score(features[score], labels[score]))

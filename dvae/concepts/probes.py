"""Concepts from a few labels: a ridge regression from a model's features to each factor."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.metrics import homogeneity_score

from dvae.concepts.concept import Concept, measured_concept
from dvae.concepts.cuts import Space
from dvae.models.code import Code, features_of
from dvae.supervision.labels import Factor

_PENALTIES = np.logspace(-1, 4, 11)
_GAIN = 12.0
# A concept with more of its entropy in one factor is a worse copy of it, and would mislead rules.
_MOST_EXPLAINED = 0.2


def probe(factor: Factor, code: Code, space: Space) -> Concept:
    """The penalty is chosen by leaving one out, and the same predictions give the `fit`.

    Args:
        factor: The labels.
        code: Of all the run's images.
        space: Of those images or a sample. It gives the median at which a quantity is cut.
    """
    labelled, targets = space.standardise(features_of(code)[list(factor.rows)]), factor.targets()
    wanted = targets if factor.measured else targets - targets.min(0)
    ridge = RidgeCV(_PENALTIES, store_cv_results=True, scoring="neg_mean_squared_error")
    ridge.fit(labelled, wanted)
    weights = ridge.coef_.reshape(wanted.shape[1], -1)
    left_out = ridge.cv_results_.reshape(*wanted.shape, -1)[..., ridge.alpha_ == _PENALTIES][..., 0]
    if factor.measured:
        cut = space.thresholds(weights[0], [np.median(space.points @ weights[0])])
        guessed = left_out[:, 0] > np.median(left_out)
    else:
        cut, guessed = (
            space.classifier(_GAIN * weights.T, _GAIN * ridge.intercept_),
            left_out.argmax(1),
        )
    fit = round(float(np.mean(guessed == factor.classes())), 3)
    named = {"name": factor.name, "values": factor.values, "origin": "labels", "fit": fit}
    return replace(measured_concept(code, cut), **named)  # type: ignore[arg-type]


def saying_something_else(
    concepts: Sequence[Concept], named: Sequence[Concept], code: Code
) -> list[Concept]:
    """Those of `concepts` that are not copies of a named one."""
    known = [concept.read(code).classes for concept in named]
    return [
        concept
        for concept, own in ((c, c.read(code).classes) for c in concepts)
        if all(homogeneity_score(own, classes) <= _MOST_EXPLAINED for classes in known)
    ]

"""Concepts from a few labels: a ridge regression from a model's features to each factor."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.metrics import homogeneity_score

from dvae.concepts import tuning
from dvae.concepts.concept import Concept, measured_concept
from dvae.concepts.cuts import Space
from dvae.models.code import Code, features_of
from dvae.supervision.labels import Factor


def probe(factor: Factor, code: Code, space: Space) -> Concept:
    """A linear probe for one factor, by ridge regression.

    The ridge is chosen by leave-one-out error, and the same predictions give the concept's `fit`.

    Args:
        factor: The labels.
        code: Of all the run's images.
        space: Of those images or a sample. It gives the median at which a quantity is cut.
    """
    labelled = space.standardise(features_of(code)[list(factor.rows)])
    targets = factor.targets()
    if not factor.measured:
        targets = targets - targets.min(0)
    ridge = RidgeCV(tuning.PROBE_RIDGES, store_cv_results=True, scoring="neg_mean_squared_error")
    ridge.fit(labelled, targets)
    weights = ridge.coef_.reshape(targets.shape[1], -1)
    chosen = list(tuning.PROBE_RIDGES).index(ridge.alpha_)
    left_out = ridge.cv_results_.reshape(*targets.shape, -1)[..., chosen]
    if factor.measured:
        cut = space.thresholds(weights[0], [np.median(space.points @ weights[0])])
        guessed = left_out[:, 0] > np.median(left_out)
    else:
        gain = tuning.PROBE_LOGITS
        cut = space.classifier(gain * weights.T, gain * ridge.intercept_)
        guessed = left_out.argmax(1)
    fit = round(float(np.mean(guessed == factor.classes())), 3)
    concept = measured_concept(code, cut)
    return replace(concept, name=factor.name, values=factor.values, origin="labels", fit=fit)


def is_copy(concept: Concept, named: Sequence[Concept], code: Code) -> bool:
    """Whether a named concept explains much of this one's entropy, so that it would mislead."""
    classes = concept.read(code).classes
    return any(
        homogeneity_score(classes, other.read(code).classes) > tuning.MAX_HOMOGENEITY
        for other in named
    )

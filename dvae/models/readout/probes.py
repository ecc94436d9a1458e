"""Concepts named by a few labels: a ridge regression from a model's features to each factor."""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.metrics import homogeneity_score

from dvae.models.interface import Code
from dvae.models.readout.linear import Features, Scorer, Standardiser, cut_at, make_readout
from dvae.supervision.labels import Factor
from dvae.training.step import Params

_PENALTIES = np.logspace(-1, 4, 11)
_GAIN = 12.0
# A latent with more of its entropy in one factor is a worse copy of it, and would mislead rules.
_MOST_EXPLAINED = 0.2


def learn_probes(
    factors: Sequence[Factor], sample: Code, encode: Callable[[np.ndarray], Code]
) -> Params:
    """One concept for each factor, in their order."""
    standardise = Standardiser.fit(sample)
    rows = np.unique(np.concatenate([factor.rows for factor in factors]))
    labelled, features = standardise(encode(rows)), standardise(sample)
    scorers = [
        _probe(factor, labelled[np.searchsorted(rows, factor.rows)], features) for factor in factors
    ]
    return named_readout(scorers, standardise, sample)


def named_readout(scorers: Sequence[Scorer], standardise: Standardiser, sample: Code) -> Params:
    """These concepts, and those of the base model's that say something else."""
    features = standardise(sample)
    named = [scorer.classes(features) for scorer in scorers]
    kept = [
        all(homogeneity_score(latent, classes) <= _MOST_EXPLAINED for classes in named)
        for latent in sample.classes.T
    ]
    return make_readout(scorers, standardise, sample, np.array(kept, bool))


def _probe(factor: Factor, labelled: Features, features: Features) -> Scorer:
    """The penalty is chosen by leaving one out. The unlabelled images give the median."""
    targets = factor.targets()
    if factor.measured:
        direction = RidgeCV(_PENALTIES).fit(labelled, targets[:, 0]).coef_
        return cut_at(direction, float(np.median(features @ direction)), features)
    ridge = RidgeCV(_PENALTIES).fit(labelled, targets - targets.min(0))
    return Scorer(_GAIN * ridge.coef_.T, _GAIN * ridge.intercept_)

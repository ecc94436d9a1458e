"""Points out people whose answers may say nothing of the images. Nobody is left out for it."""

import math

import numpy as np
from scipy.special import bdtr

from dvae.learning import tuning
from dvae.learning.baselines import DenseInputs
from dvae.learning.dense import Width, fit_dense
from dvae.symbolic.language.columns import column_kinds
from dvae.tables.judgements import Judgements

ONE_SIDE, ONE_RATING, AT_RANDOM = "keeps to one side", "gives one rating", "may answer at random"

_FEWEST = 12  # Answers, below which nothing is said.
_BY_CHANCE = 0.002
_CONSISTENT = 0.85  # How often a careful person gives about the same answer again.
_ODDS_OF_RANDOM = math.log(5)


def careless_people(judgements: Judgements) -> dict[str, str]:
    """What is wrong with each such person's answers, by name.

    Answers look random if chance explains them better than a taste of the person's own, and than
    one near the crowd's, and their repeated answers do not make up for it.
    """
    items, found = judgements.items, {}
    inputs = DenseInputs(items, column_kinds(items)).everything
    crowd = fit_dense(inputs, judgements.likelihood).utilities
    for group, name in enumerate(judgements.group_names):
        own = judgements.take(np.flatnonzero(judgements.groups == group))
        if len(own) < _FEWEST:
            continue
        rarer = min(np.count_nonzero(own.sides == side) for side in (1, -1))
        if own.sides.any() and 2 * bdtr(rarer, np.count_nonzero(own.sides), 0.5) < _BY_CHANCE:
            found[str(name)] = ONE_SIDE
        elif not own.decisive:
            found[str(name)] = ONE_RATING
        elif _evidence_of_taste(own, inputs, crowd) + _evidence_of_repeats(own) < -_ODDS_OF_RANDOM:
            found[str(name)] = AT_RANDOM
    return found


def _evidence_of_taste(own: Judgements, inputs: np.ndarray, crowd: np.ndarray) -> float:
    """From first answers only, so that a repeat does not count twice."""
    first = own.take(np.sort(np.unique(np.sort(own.shown, axis=0), axis=1, return_index=True)[1]))
    width = Width(*tuning.AROUND_THE_CROWD_WIDTH)
    fits = (fit_dense(inputs, first.likelihood, offset=at, width=width) for at in (None, crowd))
    return float(np.logaddexp.reduce([fit.evidence for fit in fits])) - math.log(2)


def _evidence_of_repeats(own: Judgements) -> float:
    """The log likelihood ratio of care against chance. Ratings a point apart count as the same."""
    said = own.outcomes if len(own.shown) == 1 else 2.0 * (own.shown[0] < own.shown[1])
    chance = np.mean(np.abs(said[:, None] - said) <= 1) if len(own.shown) == 1 else 0.5
    if chance >= _CONSISTENT:
        return 0.0
    _, first, question = np.unique(
        np.sort(own.shown, axis=0), return_index=True, return_inverse=True, axis=1
    )
    earlier = first[question.ravel()]
    same = (np.abs(said - said[earlier]) <= 1)[earlier != np.arange(len(said))]
    ratios = np.where(same, _CONSISTENT / chance, (1 - _CONSISTENT) / (1 - chance))
    return float(np.log(ratios).sum())

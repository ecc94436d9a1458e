"""A latent-class model of taste: each person belongs to one of a few classes, fitted by EM.

Each class has its own ridge regression on the black box's inputs. A person follows their class more
or less strongly, so that those who only answer more noisily do not form a class of their own.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.special import softmax

from dvae.learning import tuning
from dvae.symbolic.deadline import Deadline
from dvae.tables.judgements import Judgements
from dvae.targets.folds import Fold, TooFewToSplit, pair_groups

_AXES = 96
_STARTS, _SHORT_RUN, _LONG_RUN = 6, 6, 40
_PULL_OF_ITEMS = 5.0  # The answers that an item's own appeal is shrunk by.


class Classes(NamedTuple):
    """A fitted model.

    Attributes:
        membership: [person, class], probabilities.
        utilities: [item, class].
        fit: The log likelihood, but for a constant.
    """

    membership: np.ndarray
    utilities: np.ndarray
    fit: float


def leading_axes(inputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """[item, axis]: the principal components of inputs [item, feature] among these rows."""
    centred = (inputs - inputs[rows].mean(axis=0)).astype(np.float64)
    if centred.shape[1] > _AXES:
        centred = centred @ np.linalg.eigh(centred[rows].T @ centred[rows])[1][:, -_AXES:]
    return centred / (math.sqrt(np.square(centred[rows]).sum(axis=1).mean()) + 1e-12)


class Mixture:
    """Prepared for some judgements, so that any number of classes can be fitted to them.

    Args:
        features: [item, axis], from `leading_axes`.
        judgements: Of people numbered below `people`.
        people: How many there are, with any who gave none of these judgements.
    """

    def __init__(self, features: np.ndarray, judgements: Judgements, people: int) -> None:
        self._features, paired = features, len(judgements.shown) == 2
        shown, person, weights = judgements.shown, judgements.people, 1.0 * judgements.weights
        values = answers(judgements)
        self._scale = math.sqrt(np.average(np.square(values), weights=weights)) + 1e-12
        values = values / self._scale
        # A unit is an item that was rated, or a pair with its lower row first.
        unit = pair_groups(judgements.orderings) if paired else shown[0]
        _, first, unit = np.unique(unit, return_index=True, return_inverse=True)
        turn = np.where(shown[0] <= shown[-1], 1.0, -1.0)
        self._units = _incidence(np.sort(shown[:, first], axis=0), len(features))
        self._counts = csr_array((weights, (person, unit)), (people, len(first)))
        gram = self._gram(self._counts.sum(axis=0))
        rows = _incidence(shown, len(features))
        self._crowd = np.linalg.solve(gram, features.T @ (rows.T @ (weights * values)))
        # People who were shown the same items would seem alike by those items' own appeal. So what
        # other people thought of an item, beyond the crowd's taste, is taken out.
        left = weights * (values - rows @ (features @ self._crowd))
        self._appeal = _Appeal(
            rows.T @ diags_array(left) @ _incidence(person[None], people),
            abs(rows.T) @ diags_array(weights) @ _incidence(person[None], people),
        )
        values = values - self._appeal.to_others(judgements)
        self._sums = csr_array((weights * turn * values, (person, unit)), self._counts.shape)
        residuals = values - rows @ (features @ self._crowd)
        self._noise = max(float(np.average(np.square(residuals), weights=weights)), 0.05)

    def fit(self, count: int) -> Classes:
        """The best of several short runs from random starts, run on to the end."""
        random, people = np.random.default_rng(count), self._counts.shape[0]
        starts = [
            np.eye(count)[random.permutation(people) % count]
            for _ in range(_STARTS if count > 1 else 1)
        ]
        best = max((self._run(start, _SHORT_RUN) for start in starts), key=lambda own: own.fit)
        return self._run(best.membership, _LONG_RUN)

    def agreement(self, classes: Classes, unseen: Judgements) -> np.ndarray:
        """[person]: the sum of their unseen answers times what is predicted, at unit variance.

        So nothing is gained by knowing only how strongly a person feels.
        """
        utilities, membership = classes.utilities, classes.membership
        covariance = np.atleast_2d(np.cov(utilities[unseen.judged].T, bias=True))
        spreads = np.sqrt(np.maximum(0, ((membership @ covariance) * membership).sum(axis=1)))
        by_class = np.subtract.reduce(utilities[unseen.shown]) / math.sqrt(len(unseen.shown))
        predicted = (by_class * membership[unseen.people]).sum(axis=1)
        values = answers(unseen) / self._scale - self._appeal.to_others(unseen)
        totals = np.bincount(unseen.people, unseen.weights * values * predicted, len(membership))
        return totals / (spreads + 1e-9)

    def _gram(self, counts: np.ndarray) -> np.ndarray:
        """Of units that count so much, with the ridge."""
        weighted = self._units.T @ (diags_array(counts) @ self._units) @ self._features
        ridge = np.eye(self._features.shape[1]) / tuning.CLASS_VARIANCE
        return self._features.T @ weighted + ridge

    def _run(self, membership: np.ndarray, steps: int) -> Classes:
        features, prior = self._features, 1 / tuning.STRENGTH_SPREAD**2
        strength, squared, fit = np.ones_like(membership), np.ones_like(membership), -math.inf
        for _ in range(steps):
            counts = self._counts.T @ (membership * squared) / self._noise
            moments = self._units.T @ (self._sums.T @ (membership * strength)) / self._noise
            weights = np.column_stack(
                [
                    np.linalg.solve(self._gram(own), moment + self._crowd / tuning.CLASS_VARIANCE)
                    for own, moment in zip(counts.T, moments.T @ features, strict=True)
                ]
            )
            utilities = features @ weights
            predicted = self._units @ utilities
            precision = self._counts @ np.square(predicted) / self._noise + prior
            strength = np.maximum(0, self._sums @ predicted / self._noise + prior) / precision
            squared = np.square(strength) + 1 / precision
            logs = (np.square(strength) * precision - np.log(precision)) / 2
            logs += np.log((membership.sum(axis=0) + 1) / (len(membership) + membership.shape[1]))
            membership, before = softmax(logs, axis=1), fit
            departures = np.square(weights - self._crowd[:, None]).sum() / tuning.CLASS_VARIANCE
            fit = float(np.logaddexp.reduce(logs, axis=1).sum() - departures / 2)
            if abs(fit - before) < 1e-3 * len(membership):
                break
        return Classes(membership, utilities, fit)


class _Appeal(NamedTuple):
    """Sparse [item, person]: the sums of the residuals, and the weights that they are of."""

    residuals: csr_array
    weights: csr_array

    def to_others(self, judgements: Judgements) -> np.ndarray:
        """[judgement]: the shrunken mean residual of its items, in all other people's answers."""
        sums, counts = (
            np.array(
                [own.sum(axis=1)[side] - own[side, judgements.people] for side in judgements.shown]
            )
            for own in self
        )
        return np.subtract.reduce(sums / (counts + _PULL_OF_ITEMS))


def number_of_classes(
    features: np.ndarray, judgements: Judgements, seed: int, deadline: Deadline
) -> int:
    """Takes more classes while they predict held-out answers clearly better, across people."""
    people = int(judgements.people.max()) + 1
    folds = [
        (Mixture(features, judgements.take(fold.train), people), judgements.take(fold.test))
        for fold in answer_folds(judgements, seed)
    ]

    def agreement(count: int) -> np.ndarray:
        return sum(
            (own.agreement(own.fit(count), unseen) for own, unseen in folds), np.zeros(people)
        )

    best, so_far = 1, agreement(1)
    for count in range(2, min(tuning.MOST_SEGMENTS, people // tuning.FEWEST_MEMBERS) + 1):
        if count > best + 2 or deadline.passed():
            break
        gains = (own := agreement(count)) - so_far
        by_chance = tuning.MORE_SEGMENTS_Z * gains.std(ddof=1) * math.sqrt(people)
        if gains.sum() > max(by_chance, tuning.LEAST_GAIN_OF_A_CLASS * judgements.weights.sum()):
            best, so_far = count, own
    return best


def answer_folds(judgements: Judgements, seed: int) -> list[Fold]:
    """Each holds out some of everybody's answers: those about some pairs, or some items."""
    hold_out = "pairs" if len(judgements.shown) == 2 and not judgements.ranked else "items"
    try:
        return judgements.target.folds(judgements, hold_out, tuning.FOLDS, seed)
    except TooFewToSplit:
        return []


def answers(judgements: Judgements) -> np.ndarray:
    """[judgement]: a choice as plus a half, or a rating less its person's offset."""
    if len(judgements.shown) == 2:
        return judgements.outcomes - 0.5
    return judgements.responses - np.average(judgements.responses, weights=judgements.weights)


def _incidence(sides: np.ndarray, columns: int) -> csr_array:
    """Sparse [row, column] from [side, row]: 1 for the first side, and -1 for a second."""
    count = sides.shape[1]
    signs = np.repeat([1.0, -1.0][: len(sides)], count)
    return csr_array(
        (signs, (np.tile(np.arange(count), len(sides)), sides.ravel())), (count, columns)
    )

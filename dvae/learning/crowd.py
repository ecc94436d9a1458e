"""What other people's judgements say of a new person's taste, as a prior (empirical Bayes)."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import softmax

from dvae.learning import tuning
from dvae.learning.dense import Dense, Width, fit_dense
from dvae.learning.latent_classes import Mixture, leading_axes, number_of_classes
from dvae.symbolic.deadline import Deadline
from dvae.tables.judgements import Judgements
from dvae.targets.likelihoods import Comparisons, Likelihood

_DEPARTURE = Width(*tuning.DEPARTURE_WIDTH)


@dataclass(frozen=True)
class CrowdPrior:
    """A normal prior on one person's utilities. It is over items, so any concepts can use it.

    Attributes:
        ids: The items that it knows. Any other starts at the mean.
        mean: [item], the crowd's utilities.
        directions: [item, direction], the main ways in which people differ, at their usual size.
        spread: The standard deviation of what is left, in any direction of the features.
        kinds: [item, kind], how each kind of taste departs from the mean, if there are several.
        shares: [kind], of the people.
    """

    ids: tuple[str, ...] = field(repr=False)
    mean: np.ndarray = field(repr=False)
    directions: np.ndarray = field(repr=False)
    spread: float
    kinds: np.ndarray | None = field(default=None, repr=False)
    shares: np.ndarray | None = None

    def given(self, ids: Sequence[str], likelihood: Likelihood) -> "CrowdPrior":
        """Starts from the kinds of taste that a person's own judgements so far make likely."""
        if self.kinds is None or self.shares is None:
            return self
        logs = np.log(self.shares)
        if len(likelihood):
            logits = likelihood.design(self._of(ids, self.mean[:, None] + self.kinds)).T
            if isinstance(likelihood, Comparisons):
                logs = logs + likelihood.gain(logits)
            else:
                left = np.square(likelihood.centred - logits) @ likelihood.counts
                logs = logs - len(likelihood) / 2 * np.log(left + 1e-9)
        chances = softmax(logs)
        expected = self.kinds @ chances
        others = (self.kinds - expected[:, None]) * np.sqrt(chances)
        directions = np.hstack([self.directions, others])
        return CrowdPrior(self.ids, self.mean + expected, directions, self.spread)

    def _of(self, ids: Sequence[str], values: np.ndarray) -> np.ndarray:
        """Values [item, column] in the order of other ids."""
        if ids is self.ids:
            return values
        rows = {item: row for row, item in enumerate(self.ids)}
        return np.pad(values, ((0, 1), (0, 0)))[[rows.get(item, -1) for item in ids]]

    def inputs(self, ids: Sequence[str], features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The features and the offset of the dense model that has this prior."""
        known = self._of(ids, np.column_stack([self.mean, self.directions]))
        parts = [tuning.CROWD_STRENGTH * known[:, :1], known[:, 1:], self.spread * features]
        return np.hstack(parts).astype(np.float32), known[:, 0].astype(np.float32)


def fit_black_box(
    ids: Sequence[str],
    features: np.ndarray,
    judgements: Judgements,
    prior: CrowdPrior | None,
    deadline: Deadline,
) -> Dense:
    """Fits the dense model on these items' features, around the crowd's taste if that is known."""
    inputs, likelihood = judgements.held_fixed(features), judgements.likelihood
    if prior is None:
        return fit_dense(inputs, likelihood, deadline=deadline)
    inputs, offset = map(judgements.held_fixed, prior.given(ids, likelihood).inputs(ids, inputs))
    width = Width(*tuning.AROUND_THE_CROWD_WIDTH)
    return fit_dense(inputs, likelihood, offset=offset, width=width, deadline=deadline)


def fit_crowd(
    features: np.ndarray, others: Judgements, deadline: Deadline, *, with_kinds: bool = False
) -> CrowdPrior:
    """Fits the crowd, then its kinds of taste if asked, and then how each person departs."""
    crowd = fit_dense(features, others.likelihood, deadline=deadline)
    others = replace(others, people=np.unique(others.people, return_inverse=True)[1])
    kind = _kinds(features, others, deadline) if with_kinds else 0 * np.unique(others.people)

    def departure(rows: np.ndarray, offset: np.ndarray) -> Dense | None:
        own = others.take(np.flatnonzero(rows))
        if len(kind) < 2 or not own.decisive or deadline.passed():
            return None
        return fit_dense(features, own.likelihood, offset=offset, width=_DEPARTURE)

    starts, kinds, shares = crowd.utilities[None], None, None
    if kind.any():
        fits = (departure(kind[others.people] == k, crowd.utilities) for k in range(kind.max() + 1))
        starts = np.array([(fit or crowd).utilities for fit in fits])
        kinds, shares = (starts - crowd.utilities).T, np.bincount(kind) / len(kind)
    people = np.random.default_rng(0).permutation(len(kind))[: tuning.CROWD_PEOPLE]
    found = [own for k in people if (own := departure(others.people == k, starts[kind[k]]))]
    ids = others.items.ids
    if not found:
        return CrowdPrior(ids, crowd.utilities, np.zeros((len(ids), 0)), _DEPARTURE.median**0.5)
    utilities = features @ np.transpose([own.weights for own in found]) / np.sqrt(len(found))
    axes = np.linalg.eigh(utilities.T @ utilities)[1][:, -tuning.CROWD_DIRECTIONS :]
    spread = float(np.mean([own.variance for own in found]) / 2) ** 0.5
    return CrowdPrior(ids, crowd.utilities, utilities @ axes, spread, kinds, shares)


def _kinds(features: np.ndarray, others: Judgements, deadline: Deadline) -> np.ndarray:
    """Each person's latent class, numbered from 0."""
    people = int(others.people.max()) + 1
    if people < tuning.FEWEST_TO_SEGMENT:
        return np.zeros(people, int)
    axes = leading_axes(features, others.judged)
    classes = Mixture(axes, others, people).fit(number_of_classes(axes, others, 0, deadline))
    return np.unique(classes.membership.argmax(axis=1), return_inverse=True)[1]

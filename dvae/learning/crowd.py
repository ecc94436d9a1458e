"""What other people's judgements say of a new person's taste, as a prior (empirical Bayes)."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from dvae.learning import tuning
from dvae.learning.dense import Width, fit_dense
from dvae.symbolic.deadline import Deadline
from dvae.tables.judgements import Judgements

_DEPARTURE = Width(*tuning.DEPARTURE_WIDTH)


@dataclass(frozen=True)
class CrowdPrior:
    """A normal prior on one person's utilities. It is over items, so any concepts can use it.

    Attributes:
        ids: The items that it knows. Any other starts at the mean.
        mean: [item], the crowd's utilities.
        directions: [item, direction], the main ways in which people differ, at their usual size.
        spread: The standard deviation of what is left, in any direction of the features.
    """

    ids: tuple[str, ...] = field(repr=False)
    mean: np.ndarray = field(repr=False)
    directions: np.ndarray = field(repr=False)
    spread: float

    def inputs(self, ids: Sequence[str], features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The features and the offset of the dense model that has this prior."""
        known = np.column_stack([self.mean, self.directions])
        if ids is not self.ids:
            rows = {item: row for row, item in enumerate(self.ids)}
            known = np.pad(known, ((0, 1), (0, 0)))[[rows.get(item, -1) for item in ids]]
        parts = [tuning.CROWD_STRENGTH * known[:, :1], known[:, 1:], self.spread * features]
        return np.hstack(parts).astype(np.float32), known[:, 0].astype(np.float32)


def fit_crowd(features: np.ndarray, others: Judgements, deadline: Deadline) -> CrowdPrior:
    """Fits the crowd, and then how each of its people departs from it."""
    crowd = fit_dense(features, others.likelihood, deadline=deadline)
    ids, departures, variances = others.items.ids, [], []
    people = np.unique(others.people)
    for person in np.random.default_rng(0).permutation(people)[: tuning.CROWD_PEOPLE]:
        own = others.take(np.flatnonzero(others.people == person))
        if len(people) > 1 and own.decisive and not deadline.passed():
            fit = fit_dense(features, own.likelihood, offset=crowd.utilities, width=_DEPARTURE)
            departures.append(fit.weights)
            variances.append(fit.variance)
    if not departures:
        return CrowdPrior(ids, crowd.utilities, np.zeros((len(ids), 0)), _DEPARTURE.median**0.5)
    utilities = features @ np.transpose(departures) / np.sqrt(len(departures))
    axes = np.linalg.eigh(utilities.T @ utilities)[1][:, -tuning.CROWD_DIRECTIONS :]
    return CrowdPrior(ids, crowd.utilities, utilities @ axes, float(np.mean(variances) / 2) ** 0.5)

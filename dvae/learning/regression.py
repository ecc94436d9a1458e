"""Least squares on judgements, with errors that allow for shared items and shared people.

The variances are two-way cluster-robust (Cameron, Gelbach and Miller, 2011), and dyadic for choices
(Aronow, Samii and Assenova, 2015). They hold whatever the noise is like, so the tests of a rule
rest on them, and not on the likelihood that found it.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri, stdtr

from dvae.symbolic.tuning import FOLLOWED
from dvae.tables.judgements import Judgements
from dvae.targets.folds import pair_groups
from dvae.targets.likelihoods import Comparisons, Scores, beta_binomial, cluster_means
from dvae.targets.orderings import first_verdict

_TINY = 1e-12
_MOST_Z = 30.0


class Test(NamedTuple):
    """Of one coefficient. The z values are signed, and have the tail probability of their t.

    Attributes:
        estimate: The coefficient.
        error: Its standard error over other items and other people.
        freedom: The degrees of freedom of that error.
        z: Against a coefficient of 0.
        z_people: The same, but that few people count as few. It says whether people agree.
        item_share: The part of the variance that more answers about these items would leave.
        people_share: The part that comes from people's differences.
    """

    estimate: float
    error: float
    freedom: float
    z: float
    z_people: float
    item_share: float = 0.0
    people_share: float = 0.0


class Regression:
    """One row a rated item, or a pair that was compared, as in the judgements' likelihood.

    Attributes:
        response: [row]: an item's mean response, or the first item's share of wins less a half.
        weights: [row].
        clusters: int [side, row]: each item's group of near duplicates, numbered from 0.
        units: int [row]: rows of the same clusters are numbered alike.
        side: [row], or None: how much more often the first item was shown before the second.
    """

    def __init__(self, judgements: Judgements) -> None:
        self.judgements, likelihood = judgements, judgements.likelihood
        self.weights, self.side = likelihood.counts.astype(np.float64), None
        self.paired = isinstance(likelihood, Comparisons)
        if isinstance(likelihood, Comparisons):
            self._row = pair_groups(judgements.orderings)
            turn = np.where(judgements.shown[0] < judgements.shown[1], 1, -1)
            own, self._shares = turn * (judgements.outcomes - 0.5), judgements.weights * 1.0
            self.response = self._row_means(own)
            items = np.array([likelihood.first, likelihood.second])
            if judgements.sides.any():
                self.side = self._row_means(turn * judgements.sides)
        else:
            self._row = np.searchsorted(likelihood.items, judgements.shown[0])
            totals = np.bincount(self._row, judgements.weights)
            self._shares = judgements.weights * (self.weights / totals)[self._row]
            self.response, own = likelihood.centred.astype(np.float64), judgements.responses
            items = likelihood.items[None]
        self._deviations = own - self._row_means(own)[self._row]
        self._items = items
        self.clusters = np.unique(judgements.cluster_of(items), return_inverse=True)[1]
        self.clusters = self.clusters.reshape(items.shape)
        self.count = int(self.clusters.max()) + 1
        ends = np.sort(self.clusters, axis=0)
        self.units = np.unique(ends[0] * self.count + ends[-1], return_inverse=True)[1]
        self._across = self.clusters[0] != self.clusters[-1]
        self._people = np.unique(judgements.raters, return_inverse=True)[1]
        self.people = int(self._people.max()) + 1

    def design(self, values: np.ndarray) -> np.ndarray:
        """From [item, ...] to [row, ...]."""
        return self.judgements.likelihood.design(values)

    def residual(self, column: np.ndarray, others: np.ndarray) -> np.ndarray:
        """What weighted least squares on `others` [row, column] leaves of a column [row]."""
        root = np.sqrt(self.weights)
        return column - others @ np.linalg.lstsq(others * root[:, None], column * root, 1e-6)[0]

    def test(self, column: np.ndarray, others: np.ndarray) -> Test:
        """The coefficient of a column [row], with `others` [row, column] held fixed."""
        own, before = self.residual(column, others), self.residual(self.response, others)
        lever = self.weights * own
        information, spare = float(lever @ own), self.count - others.shape[1] - 2
        if information <= 1e-8 * float(self.weights @ np.square(column)) + _TINY or spare < 1:
            return Test(0.0, math.inf, 1.0, 0.0, 0.0)
        score = float(lever @ before)
        after = before - own * score / information
        independent, clustered = self.item_variances((lever * after)[:, None])
        items = max(float(clustered[0]), self._pooled_variance(lever, after))
        items = max(items * self.count / spare, 1e-4 * information * self._mean_square(before))
        people = float(self.people_variances(own[:, None], after)[0])
        error, freedom = math.sqrt(items + people + _TINY), self._freedom(lever, spare)
        z = _as_z(score / error, freedom)
        if self.paired:
            # Wald's test overstates a near-perfect record of wins, and the score test does not.
            by_chance = self.item_variances((lever * before)[:, None])[0][0] + people
            z = math.copysign(min(abs(z), abs(score) / math.sqrt(by_chance + _TINY)), score)
        # Satterthwaite's degrees of freedom for the sum of the two variances.
        both = error**4 / (items**2 / freedom + people**2 / max(1, self.people - 1) + _TINY**2)
        beyond_noise = max(0.0, items - self._answer_variance(own, float(independent[0])))
        shares = beyond_noise / error**2, people / error**2
        z_people = _as_z(score / error, both)
        return Test(score / information, error / information, both, z, z_people, *shares)

    def sign_test(self, column: np.ndarray, others: np.ndarray) -> float:
        """The log Bayes factor that one person's choices follow a column where the `others` tie.

        Least squares is weak on a few choices that all go one way. This is exact there, and is
        tempered by the design effect that items would have if their own appeal decided all.
        """
        if not self.paired or self.people > 1:
            return -math.inf
        ways = np.sign(column) * ~others.any(axis=1) * (self.response != 0)
        if not (count := np.count_nonzero(ways)):
            return -math.inf
        right = np.count_nonzero(ways * self.response > 0)
        # How well the person follows the others says how well they would follow this one.
        followed = first_verdict(others.T) * self.response
        prior = FOLLOWED[0] + (followed > 0).sum(), FOLLOWED[1] + (followed < 0).sum()
        evidence = float(beta_binomial(right, count - right, prior)) + count * math.log(2)
        if evidence > 0:
            reached = ~others.any(axis=1)
            evidence += _evidence_of_ties(column[reached] != 0, self.response[reached] == 0)
        by_item = np.bincount(self._items.ravel(), np.append(ways, -ways))
        # Two choices that share an item then correlate at 1/3, and two of one unit fully.
        has_duplicates = self.count < len(np.unique(self._items))
        excess = (by_item @ by_item / count - 2) / 3
        if has_duplicates:
            excess = max(excess, np.square(self._signed(ways)).sum() / count / 2 - 1)
        return min(evidence, evidence / (1 + max(0.0, float(excess))))

    def one_row_a_cluster(self, values: np.ndarray) -> tuple[np.ndarray, Scores]:
        """Each cluster's mean of values [item, column], and its outcomes as if they were a rating.

        For choices that is its wins less its losses, standardised.
        """
        items, first = np.unique(self._items, return_index=True)
        means = cluster_means(values[items], self.clusters.ravel()[first])
        totals, counts = self._signed(self.weights * self.response), self._incidence @ self.weights
        scores = 4 * totals / np.sqrt(counts * counts.mean()) if self.paired else totals / counts
        return means, Scores(np.arange(self.count), scores, np.ones(self.count, np.float32))

    def by_cluster(self, scores: np.ndarray) -> np.ndarray:
        """Sums [cluster, column] of scores [row, column] over the rows that hold each cluster."""
        return self._incidence @ scores

    def by_person(self, design: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """Each person's score [person, column], from the rows' residuals."""
        return self._sums(self._people, residuals) @ design

    def item_variances(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of the scores' totals [column]: if units are independent, and if they share items."""
        units = self._membership @ scores
        twice = np.bincount(self.units, self._across) > 0
        independent = np.square(units).sum(axis=0)
        shared = np.square(self.by_cluster(scores)).sum(axis=0) - np.square(units[twice]).sum(
            axis=0
        )
        return independent, np.maximum(independent, shared)

    def people_variances(self, design: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """[column]: what answers of one person about different units add to a score's variance."""
        if self.people < 2:
            return np.zeros(design.shape[1])
        whole = np.square(self.by_person(design, residuals)).sum(axis=0)
        apart = np.square(self._sums(self._cells, residuals) @ design).sum(axis=0)
        return np.maximum(0, whole * self.people / (self.people - 1) - apart)

    @cached_property
    def _membership(self) -> csr_array:
        """[unit, row]."""
        rows = np.arange(len(self.units))
        return csr_array((np.ones(len(rows)), (self.units, rows)))

    @cached_property
    def _incidence(self) -> csr_array:
        rows = np.arange(len(self.units))
        clusters = np.concatenate([self.clusters[0], self.clusters[-1, self._across]])
        return csr_array((np.ones(len(clusters)), (clusters, np.append(rows, rows[self._across]))))

    @cached_property
    def _cells(self) -> np.ndarray:
        """Numbers alike the judgements of one person and one unit."""
        return np.unique(self.units[self._row] * self.people + self._people, return_inverse=True)[1]

    def _sums(self, groups: np.ndarray, residuals: np.ndarray) -> csr_array:
        """[group, row]: the weighted residuals of each group's judgements."""
        own = self._shares * (self._deviations + residuals[self._row])
        return csr_array((own, (groups, self._row)))

    def _row_means(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._row, self._shares * values) / np.bincount(self._row, self._shares)

    def _mean_square(self, values: np.ndarray) -> float:
        return float(np.square(self.weights * values).sum() / self.weights.sum())

    def _signed(self, values: np.ndarray) -> np.ndarray:
        """Sums [cluster] of values [row], which count against the second item of a pair."""
        first = np.bincount(self.clusters[0], values, self.count)
        return first - np.bincount(self.clusters[1], values, self.count) if self.paired else first

    def _pooled_variance(self, lever: np.ndarray, residuals: np.ndarray) -> float:
        """The score's variance if every cluster has an appeal of its own, of one common spread.

        With few clusters this is steadier than their own sums, which can be small by luck.
        """
        sides, weighted = len(self.clusters), self.weights * residuals
        squares = float(self.weights @ self.weights)
        shared = np.square(self._incidence @ self.weights).sum() - sides * squares
        excess = np.square(self._signed(weighted)).sum() - sides * weighted @ weighted
        appeal = max(0.0, excess / shared) if shared > 1e-6 * squares else 0.0
        noise = max(0.0, weighted @ weighted / squares - sides * appeal)
        return float(noise * lever @ lever + appeal * np.square(self._signed(lever)).sum())

    def _freedom(self, lever: np.ndarray, spare: int) -> float:
        """Fewer than the clusters, where a few of them carry the coefficient (Bell and McCaffrey).

        The count is doubled, because the variance is also pooled.
        """
        parts = np.square(self._signed(lever)) + self._incidence @ np.square(lever)
        return float(np.clip(2 * parts.sum() ** 2 / (parts @ parts) - 1, 1, spare))

    def _answer_variance(self, own: np.ndarray, independent: float) -> float:
        """The part of a score's variance that repeated answers would average out."""
        repeats = np.bincount(self._row)[self._row]
        if repeats.mean() < 1.5:
            return independent if self.paired else 0.0
        scores = self._shares * own[self._row] * self._deviations
        return float(np.square(scores) @ (repeats / np.maximum(1, repeats - 1)))


def _evidence_of_ties(differs: np.ndarray, tied: np.ndarray) -> float:
    """The log Bayes factor that "no preference" is said less often where a condition differs."""
    if differs.all() or tied[differs].mean() >= tied[~differs].mean():
        return 0.0
    inside, outside, whole = (
        beta_binomial(own.sum(), (~own).sum(), (0.5, 0.5))
        for own in (tied[differs], tied[~differs], tied)
    )
    return max(0.0, float(np.logaddexp(0, inside + outside - whole)) - math.log(2))


def _as_z(t: float, freedom: float) -> float:
    """The standard normal value that has the tail probability of Student's t."""
    return math.copysign(min(_MOST_Z, -float(ndtri(stdtr(freedom, -abs(t))))), t)

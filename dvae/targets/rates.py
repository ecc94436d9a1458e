"""Rates, such as clicks out of impressions, under a beta-binomial model.

Items differ by more than chance in ways that no rule explains, so even a million impressions say
no more than that one item has its rate. Each item's log odds are weighted by their reliability.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import betaln, digamma, expit, logit, polygamma

from dvae.targets.least_squares import Outcomes
from dvae.targets.likelihoods import Scores
from dvae.targets.orderings import Orderings
from dvae.targets.target import Nouns, Target

if TYPE_CHECKING:
    from dvae.tables.judgements import Judgements

_LOG_TRIALS = (0.0, 14.0)  # The range of the prior's worth in trials.
_RELIABLE = 0.5  # Accuracy is measured between items whose rates are so well known.


class ItemRates(NamedTuple):
    """Arrays [judged item].

    Attributes:
        log_odds: Deregressed (Garrick, Taylor and Fernando, 2009): the posterior mean, with its
            shrinkage undone. Unlike a plain ratio, it is finite and unbiased for few trials.
        reliability: The share of its variance that is the item's own, and not chance.
        variance: Of the items' true log odds.
    """

    log_odds: np.ndarray
    reliability: np.ndarray
    variance: float


class Rates(Target):
    """Each judgement's outcome is a share of hits, and its weight the trials that it is out of."""

    nouns = Nouns("rates", "Higher rate")
    undecided = "Every item has the same rate. Give items whose rates differ."

    def responses(self, judgements: "Judgements") -> np.ndarray:
        return item_rates(judgements).log_odds[_places(judgements)]

    def likelihood(self, judgements: "Judgements") -> Scores:
        reliability = item_rates(judgements).reliability
        relative = (reliability / reliability.mean()).astype(np.float32)
        return Scores(judgements.judged, self._item_scores(judgements), relative)

    def decides(self, judgements: "Judgements") -> bool:
        if not len(judgements):
            return False
        hits, trials = _totals(judgements)
        return bool(np.ptp(hits / trials) > 1e-12) and super().decides(judgements)

    def can_test(self, unseen: "Judgements") -> bool:
        return self.decides(unseen) and len(unseen.orderings) > 0

    def orderings(self, judgements: "Judgements") -> Orderings:
        """Only between reliable rates, since the order of the others is mostly chance."""
        reliability = np.zeros(len(judgements.items.ids))
        reliability[judgements.judged] = own = item_rates(judgements).reliability
        pairs, least = super().orderings(judgements), min(_RELIABLE, float(np.median(own)))
        return pairs.take(np.minimum(reliability[pairs.better], reliability[pairs.worse]) >= least)

    def in_own_units(self, judgements: "Judgements") -> list[Outcomes]:
        item, trials = _places(judgements), _totals(judgements)[1]
        weights = judgements.weights * (item_rates(judgements).reliability / trials)[item]
        return [Outcomes(100 * judgements.outcomes, weights, "percentage points of the rate")]


def item_rates(judgements: "Judgements") -> ItemRates:
    """By empirical Bayes: the Beta prior on the rates has the highest marginal likelihood."""
    hits, trials = _totals(judgements)

    def prior(parameters: np.ndarray) -> tuple[float, float]:
        mean, worth = expit(parameters[0]), np.exp(parameters[1])
        return mean * worth, (1 - mean) * worth

    def loss(parameters: np.ndarray) -> float:
        a, b = prior(parameters)
        return float(betaln(a, b) - betaln(hits + a, trials - hits + b).mean())

    pooled = float(logit((hits.sum() + 0.5) / (trials.sum() + 1)))
    bounds = [(pooled - 8, pooled + 8), _LOG_TRIALS]
    a, b = prior(minimize(loss, [pooled, 4.0], method="Nelder-Mead", bounds=bounds).x)
    mean, reliability = digamma(a) - digamma(b), trials / (trials + a + b)
    shrunk = digamma(hits + a) - digamma(trials - hits + b) - mean
    return ItemRates(mean + shrunk / reliability, reliability, float(polygamma(1, [a, b]).sum()))


def _places(judgements: "Judgements") -> np.ndarray:
    return np.searchsorted(judgements.judged, judgements.shown[0])


def _totals(judgements: "Judgements") -> tuple[np.ndarray, np.ndarray]:
    """The hits and the trials of each judged item."""
    item, trials = _places(judgements), judgements.weights
    return np.bincount(item, judgements.outcomes * trials), np.bincount(item, trials)

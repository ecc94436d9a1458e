"""Ratings, under a normal model of each item's mean standardised rating."""

import math
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from dvae.targets.least_squares import Outcomes
from dvae.targets.likelihoods import Scores
from dvae.targets.target import Nouns, Target, within_person_products
from dvae.targets.tuning import ITEM_SHARE, LOGITS_A_DEVIATION, MOST_KURTOSIS, MOST_SKEW

if TYPE_CHECKING:
    from dvae.tables.judgements import Judgements

_LONG_TAIL, _MOST_STARS = 2.0, 11  # A skew, and the most values of a scale with fixed ends.
_FEWEST_PAIRS = 10  # That both halves of the people must order, for agreement to be stated.


class Ratings(Target):
    """Each judgement gives one item a number, and higher is better."""

    nouns = Nouns("ratings", "Rated higher")
    undecided = "No rating puts one item above another. Give at least one that does."

    def responses(self, judgements: "Judgements") -> np.ndarray:
        """Tamed ratings, without each scope's offset and spread, which few ratings shrink."""
        scope, weights = np.unique(judgements.scopes, return_inverse=True)[1], judgements.weights
        items, (values, _) = judgements.shown[0], tamed(judgements.outcomes)
        values = values / (np.abs(values).max() or 1)
        values = values - np.average(values, weights=weights)
        counts = np.bincount(scope, weights)
        means = np.bincount(scope, weights * values) / counts
        squares = np.bincount(scope, weights * (values - means[scope]) ** 2)
        if squares.sum() < 1e-12:  # Nobody gave two different ratings.
            return LOGITS_A_DEVIATION * values / (values.std() or 1)
        within = squares.sum() / max(1, counts.sum() - len(counts))
        between = max(1e-3 * within, float(np.mean(means**2 - within / counts)))
        spreads = np.sqrt((squares + 5 * within) / (counts + 4))[scope]
        # Backfitting, so that a person who was shown better items does not seem more generous.
        others = np.bincount(items, weights)[items] - weights
        worth = np.zeros(len(values))
        for _ in range(4):
            totals = np.bincount(scope, weights * (values - spreads * worth))
            scores = (values - (totals / (counts + within / between))[scope]) / spreads
            worth = (np.bincount(items, weights * scores)[items] - weights * scores) / (others + 2)
        return LOGITS_A_DEVIATION * scores

    def in_own_units(self, judgements: "Judgements") -> list[Outcomes]:
        """Counts such as likes are taken as logarithms, since a few would decide any mean."""
        ratings, weights = judgements.outcomes, 1.0 * judgements.weights
        scaled = ratings / (np.abs(ratings).max() or 1)
        skew = np.mean(((scaled - scaled.mean()) / (scaled.std() or 1)) ** 3)
        if ratings.min() >= 0 and skew > _LONG_TAIL and len(np.unique(ratings)) > _MOST_STARS:
            return [Outcomes(np.log1p(ratings), weights, "units of log(1 + rating)")]
        return [Outcomes(ratings, weights, "rating points")]

    def likelihood(self, judgements: "Judgements") -> Scores:
        counts = np.bincount(judgements.shown[0], judgements.weights)[judgements.judged]
        precisions = 1 / (ITEM_SHARE + (1 - ITEM_SHARE) / counts)
        relative = (precisions / precisions.mean()).astype(np.float32)
        return Scores(judgements.judged, self._item_scores(judgements), relative)

    def dispersions(self, judgements: "Judgements", predicted: np.ndarray) -> tuple[float, float]:
        """An item is one row of the likelihood already, so only people add variance."""
        scores, weights = self.likelihood(judgements), judgements.weights
        item = np.searchsorted(judgements.judged, judgements.shown[0])
        shares = weights / np.bincount(item, weights)[item] * scores.counts[item]
        noise = shares @ (scores.centred[item] - predicted) ** 2 / len(scores)
        own = shares * predicted * (judgements.responses - scores.values[item])
        shared = within_person_products(judgements.people, own)
        return 0.0, max(0.0, shared / float(noise * shares @ predicted**2 + 1e-12))

    def agreement(self, judgements: "Judgements") -> dict[str, float | None]:
        """How often the mean ratings of two halves of the people order a pair alike."""
        items, pairs, signs = judgements.shown[0], judgements.orderings, []
        for half in (judgements.people % 2 == 0, judgements.people % 2 == 1):
            totals = np.bincount(items, half * judgements.responses)
            counts = np.bincount(items, half * 1.0)
            means = totals / np.where(counts > 0, counts, math.nan)
            signs.append(np.sign(means[pairs.better] - means[pairs.worse]))
        alike = signs[0] * signs[1]
        alike = alike[~np.isnan(alike)]
        return {"halves": float(alike.mean() + 1) / 2 if len(alike) >= _FEWEST_PAIRS else None}


def tamed(ratings: np.ndarray) -> tuple[np.ndarray, bool]:
    """Ratings on which no few values can decide a fit, and whether they became normal scores.

    The outermost hundredth is winsorised where it lies beyond Tukey's fences. If the ratings are
    still skewed or heavy-tailed, as likes are, only their ranks are kept (van der Waerden).
    """
    ordered, outer = np.sort(ratings), -(-len(ratings) // 100)
    low, high = np.quantile(ordered, [0.25, 0.75])
    clipped = ratings
    if len(ratings) > 4 * outer:
        reach = 1.5 * (high - low)
        clipped = ratings.clip(
            min(low - reach, ordered[outer]), max(high + reach, ordered[-outer - 1])
        )
    scaled = clipped / (np.abs(clipped).max() or 1)
    standard = (scaled - scaled.mean()) / (scaled.std() or 1)
    light = abs(np.mean(standard**3)) <= MOST_SKEW and np.mean(standard**4) <= MOST_KURTOSIS
    if light and standard.any():
        return clipped, False
    ranks = (ordered.searchsorted(ratings, "left") + ordered.searchsorted(ratings, "right") + 1) / 2
    return ndtri(ranks / (len(ratings) + 1)), True

"""Pairwise choices, under the Bradley–Terry model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from dvae.targets.folds import Fold, item_folds, pair_groups
from dvae.targets.least_squares import Outcomes
from dvae.targets.likelihoods import Comparisons
from dvae.targets.orderings import Orderings
from dvae.targets.target import Nouns, Scored, Target, within_person_products

if TYPE_CHECKING:
    from dvae.tables.judgements import Judgements

WIN, TIE = 1.0, 0.5
_FEWEST_REPEATS = 40  # Pairs of answers to one question, below which agreement is not stated.


class Choices(Target):
    """Each judgement shows two items, the winner first. Its outcome is `WIN`, or `TIE`."""

    nouns = Nouns("choices", "Chosen", of_items=False)
    undecided = "No choice prefers one item to another. Give at least one that does."
    hold_outs = ("pairs", "items", "groups")

    def likelihood(self, judgements: "Judgements") -> Comparisons:
        pair, ties = pair_groups(judgements.orderings), judgements.orderings.ties
        first, second = np.sort(judgements.shown[:, np.unique(pair, return_index=True)[1]], axis=0)
        forward = judgements.shown[0] < judgements.shown[1]
        answers = (forward & ~ties, ~forward & ~ties, ties)
        counts = (np.bincount(pair, judgements.weights * own, len(first)) for own in answers)
        return Comparisons(first, second, *counts)

    def in_own_units(self, judgements: "Judgements") -> list[Outcomes]:
        unit = "percentage points of the chance to be chosen"
        return [Outcomes(100 * (judgements.outcomes - TIE), 1.0 * judgements.weights, unit)]

    def design(self, judgements: "Judgements", values: np.ndarray) -> np.ndarray:
        return values[judgements.shown[0]] - values[judgements.shown[1]]

    def residuals(self, judgements: "Judgements", predicted: np.ndarray) -> np.ndarray:
        return judgements.outcomes - expit(predicted)

    def dispersions(self, judgements: "Judgements", predicted: np.ndarray) -> tuple[float, float]:
        residuals, chance = self.residuals(judgements, predicted), expit(predicted)
        variances = judgements.weights * (chance * (1 - chance) + 1e-3)
        weighted = judgements.weights * residuals
        ends = judgements.cluster_of(judgements.shown).ravel()
        by_item = np.bincount(ends, np.concatenate([weighted, -weighted]))
        items = (by_item @ by_item / 2 - weighted @ residuals) / variances.sum()
        shared = within_person_products(judgements.people, weighted * predicted)
        return max(0.0, float(items)), max(0.0, shared / (variances @ predicted**2 + 1e-12))

    def orderings(self, judgements: "Judgements") -> Orderings:
        better, worse = judgements.shown
        return Orderings(better, worse, judgements.weights, judgements.outcomes == TIE)

    def units(self, judgements: "Judgements", hold_out: str) -> np.ndarray:
        if hold_out == "groups":
            return super().units(judgements, hold_out)
        return pair_groups(_of_clusters(judgements))

    def folds(self, judgements: "Judgements", hold_out: str, count: int, seed: int) -> list[Fold]:
        if hold_out == "items":
            return item_folds(_of_clusters(judgements), count, seed)
        return super().folds(judgements, hold_out, count, seed)

    def score(
        self,
        unseen: "Judgements",
        predictions: Mapping[str | int, np.ndarray],
        units: np.ndarray,
        hold_out: str,
    ) -> Scored:
        scored = super().score(unseen, predictions, units, hold_out)
        strict = ~unseen.orderings.ties
        clusters = {"units": units[strict], "people": unseen.raters[strict]}
        if hold_out == "items":
            clusters |= scored.clusters
        return scored._replace(clusters=clusters)

    def penalty(self, judgements: "Judgements", ranks: np.ndarray) -> int:
        return judgements.orderings.penalty(judgements.orderings.outcomes(ranks[None]))

    def misses(self, judgements: "Judgements", outcomes: np.ndarray) -> list[int]:
        """Every choice that the rules do not respect."""
        return list(np.flatnonzero(outcomes != ~judgements.orderings.ties).tolist())

    def agreement(self, judgements: "Judgements") -> dict[str, float | None]:
        """How often two answers to one pair agree: one person's, and two people's."""
        pair, people = pair_groups(judgements.orderings), judgements.people
        own_pair = np.unique(pair * (people.max(initial=0) + 1) + people, return_inverse=True)[1]
        forward, strict = judgements.shown[0] < judgements.shown[1], ~judgements.orderings.ties

        def alike_and_possible(question: np.ndarray) -> np.ndarray:
            # A weight may be a count or an importance, so only rows count as repeats.
            sides = np.array([np.bincount(question, s & strict) for s in (forward, ~forward)])
            answers = sides.sum(axis=0)
            return np.array([(sides * (sides - 1)).sum(), (answers * (answers - 1)).sum()])

        repeats = alike_and_possible(own_pair)
        counts = {"repeats": repeats, "others": alike_and_possible(pair) - repeats}
        return {
            name: float(alike / possible) if possible >= _FEWEST_REPEATS else None
            for name, (alike, possible) in counts.items()
        }


def _of_clusters(judgements: "Judgements") -> Orderings:
    """The choices, as if near duplicates were one item."""
    better, worse = judgements.cluster_of(judgements.shown)
    return replace(judgements.orderings, better=better, worse=worse)

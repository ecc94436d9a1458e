"""Choices and ratings as arrays over the rows of an item table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from dvae.errors import DvaeError
from dvae.learning.folds import number_groups, pair_groups
from dvae.symbolic.ranking.likelihoods import Comparisons, Scores, sigmoid
from dvae.symbolic.ranking.task import Orderings
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable, take_items
from dvae.tables.judgements import Judgements, Rating

MAX_TOTAL_WEIGHT = 10**9  # clingo's costs wrap silently at 32 bits.
_LOGITS = 1.7  # One standard deviation of a person's ratings, on the scale of their choices.
_SHARED = 0.3  # The part of one rating's residual variance that more raters do not average out.
_PARTNERS = 20  # Each rated item is tested against so many others.


@dataclass(frozen=True)
class _Rows:
    """Arrays [judgement]. `people` and `groups` are numbered from 0, and are all 0 if unknown."""

    weights: np.ndarray
    people: np.ndarray
    groups: np.ndarray

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[..., rows] for f in fields(self)})


@dataclass(frozen=True)
class Chosen(_Rows):
    """Pairwise choices: `items` [side, judgement] holds the winner and then the loser."""

    items: np.ndarray
    ties: np.ndarray

    @cached_property
    def orderings(self) -> Orderings:
        """The pairs on which accuracy is measured."""
        return Orderings(self.items[0], self.items[1], self.weights, self.ties)

    @cached_property
    def likelihood(self) -> Comparisons:
        pair = pair_groups(self.orderings)
        first, second = np.sort(self.items[:, np.unique(pair, return_index=True)[1]], axis=0)
        forward = self.items[0] < self.items[1]
        answers = (forward & ~self.ties, ~forward & ~self.ties, self.ties)
        return Comparisons(
            first, second, *(np.bincount(pair, self.weights * a, len(first)) for a in answers)
        )

    def design(self, values: np.ndarray) -> np.ndarray:
        """From [item, ...] to [judgement, ...]."""
        return values[self.items[0]] - values[self.items[1]]

    def residuals(self, logits: np.ndarray) -> np.ndarray:
        """[judgement]: what the answers hold beyond the logits [judgement]."""
        return 1 - self.ties / 2 - sigmoid(logits)

    def dispersions(self, logits: np.ndarray, direction: np.ndarray) -> tuple[float, float]:
        """The excess variance of residuals that share an item, and of those that share a person.

        These are design effects less 1 (Kish). The second is measured along `direction`.
        """
        residuals, chance = self.residuals(logits), sigmoid(logits)
        variances = self.weights * (chance * (1 - chance) + 1e-3)
        weighted = self.weights * residuals
        by_item = np.bincount(self.items.ravel(), np.concatenate([weighted, -weighted]))
        items = (by_item @ by_item / 2 - weighted @ residuals) / variances.sum()
        people = _shared(self.people, weighted * direction) / (variances @ direction**2 + 1e-12)
        return max(0.0, float(items)), max(0.0, float(people))

    def agreement(self) -> dict[str, float | None]:
        """How often two answers to one pair agree: one person's, and two people's."""
        pair, forward = pair_groups(self.orderings), self.items[0] < self.items[1]
        own = np.unique(pair * (self.people.max() + 1) + self.people, return_inverse=True)[1]
        # A weight may be a count or an importance, so only rows count as repeats.
        counts = [
            np.array([np.bincount(g, side & ~self.ties) for side in (forward, ~forward)])
            for g in (own, pair)
        ]
        alike = [float((c * (c - 1)).sum()) for c in counts]
        possible = [float((c.sum(axis=0) * (c.sum(axis=0) - 1)).sum()) for c in counts]
        others = possible[1] - possible[0]
        return {
            "repeats": alike[0] / possible[0] if possible[0] >= 40 else None,
            "others": (alike[1] - alike[0]) / others if others >= 40 else None,
        }


@dataclass(frozen=True)
class Rated(_Rows):
    """Ratings, as arrays [judgement]. Those of one scope share a person's use of the scale."""

    items: np.ndarray
    values: np.ndarray
    scopes: np.ndarray

    @cached_property
    def standardised(self) -> np.ndarray:
        """[judgement], without each scope's own offset and spread, which few ratings shrink."""
        scope, weights = np.unique(self.scopes, return_inverse=True)[1], self.weights
        values = self.values / (np.abs(self.values).max() or 1)
        values = values - np.average(values, weights=weights)
        counts = np.bincount(scope, weights)
        means = np.bincount(scope, weights * values) / counts
        squares = np.bincount(scope, weights * (values - means[scope]) ** 2)
        if squares.sum() < 1e-12:  # Nobody gave two different ratings.
            return _LOGITS * values / (values.std() or 1)
        within = squares.sum() / max(1, counts.sum() - len(counts))
        between = max(1e-3 * within, float(np.mean(means**2 - within / counts)))
        spreads = np.sqrt((squares + 5 * within) / (counts + 4))[scope]
        worth = np.zeros(len(values))
        for _ in range(4):  # A person who was shown better items is not more generous.
            offsets = np.bincount(scope, weights * (values - spreads * worth)) / (
                counts + within / between
            )
            scores = (values - offsets[scope]) / spreads
            totals = np.bincount(self.items, weights * scores)[self.items]
            worth = (totals - weights * scores) / (
                np.bincount(self.items, weights)[self.items] - weights + 2
            )
        return _LOGITS * scores

    @cached_property
    def likelihood(self) -> Scores:
        items, item = np.unique(self.items, return_inverse=True)
        counts = np.bincount(item, self.weights)
        precisions = 1 / (_SHARED + (1 - _SHARED) / counts)
        means = np.bincount(item, self.weights * self.standardised) / counts
        return Scores(items, means, (precisions / precisions.mean()).astype(np.float32))

    @cached_property
    def orderings(self) -> Orderings:
        """The pairs on which accuracy is measured: random ones, won by the higher mean rating."""
        scores = self.likelihood
        order = np.random.default_rng(0).permutation(len(scores))
        shifts = range(1, min(_PARTNERS, len(order) // 2) + 1)
        ends = np.array(
            [np.tile(order, len(shifts)), np.ravel([np.roll(order, k) for k in shifts])], int
        )
        ends = np.unique(np.sort(ends, axis=0), axis=1)
        gaps = (scores.values[ends[0]] - scores.values[ends[1]]).round(9)
        better, worse = scores.items[np.where(gaps > 0, ends, ends[::-1])[:, gaps != 0]]
        return Orderings(better, worse, np.ones(len(better), np.int64), np.zeros(len(better), bool))

    def design(self, values: np.ndarray) -> np.ndarray:
        """From [item, ...] to [judgement, ...]."""
        return values[self.items] - values[self.likelihood.items].mean(axis=0)

    def residuals(self, means: np.ndarray) -> np.ndarray:
        """[judgement]: what the ratings hold beyond these means [judgement]."""
        return self.standardised - self.standardised.mean() - means

    def dispersions(self, means: np.ndarray, direction: np.ndarray) -> tuple[float, float]:
        """As for choices. An item is one row already, so only people add variance."""
        scores, item = self.likelihood, np.unique(self.items, return_inverse=True)[1]
        shares = self.weights / np.bincount(item, self.weights)[item] * scores.counts[item]
        noise = shares @ (scores.centred[item] - means) ** 2 / len(scores)
        own = shares * direction * (self.standardised - scores.values[item])
        return 0.0, max(
            0.0, _shared(self.people, own) / float(noise * shares @ direction**2 + 1e-12)
        )

    def agreement(self) -> dict[str, float | None]:
        """How often the mean ratings of two halves of the people order a pair alike."""
        means, pairs = [], self.orderings
        for half in (self.people % 2 == 0, self.people % 2 == 1):
            totals, counts = (np.bincount(self.items, half * w) for w in (self.standardised, 1.0))
            means.append(
                np.divide(totals, counts, out=np.full(len(counts), math.nan), where=counts > 0)
            )
        signs = np.prod([np.sign(m[pairs.better] - m[pairs.worse]) for m in means], axis=0)
        signs = signs[~np.isnan(signs)]
        return {"halves": float(signs.mean() + 1) / 2 if len(signs) >= 10 else None}

    def penalty(self, ranks: np.ndarray) -> int:
        """How many pairs that one scope's ratings order are not respected by ranks [item]."""
        order, missed = np.argsort(self.scopes, kind="stable"), 0
        for own in np.split(order, np.flatnonzero(np.diff(self.scopes[order])) + 1):
            values, places = self.values[own], ranks[self.items[own]]
            for start in range(0, len(own), 512):
                some = slice(start, start + 512)
                missed += int(
                    np.count_nonzero((values[some, None] > values) & (places[some, None] >= places))
                )
        return missed


Observations = Chosen | Rated


def _shared(people: np.ndarray, scores: np.ndarray) -> float:
    """The sum of the products of different judgements' scores within each person."""
    totals = np.bincount(people, scores)
    return float(totals @ totals - scores @ scores) if np.ptp(people) else 0.0


def observe(judgements: Judgements, penalty: int = 1) -> Observations:
    """Checks the judgements, and puts them over the rows of their item table."""
    items, given = judgements.items, judgements.choices or judgements.ratings
    groups = number_groups([judgement.group for judgement in given])
    named = judgements.people
    people = number_groups(named) if any(named) else groups
    if judgements.ratings:
        return _rated(items, judgements.ratings, people, groups)
    ends, weights, ties = _choice_arrays(items, judgements.choices, penalty)
    return Chosen(weights, people, groups, ends, ties)


def index_choices(
    items: ItemTable, choices: Sequence[Choice], penalty: int = 1
) -> tuple[ItemTable, Orderings]:
    """The items that the choices name, and the choices as orderings of those."""
    ends, weights, ties = _choice_arrays(items, choices, penalty)
    named, ends = np.unique(ends, return_inverse=True)
    better, worse = ends.reshape(2, -1)
    return take_items(items, named), Orderings(better, worse, weights, ties)


def _choice_arrays(
    items: ItemTable, choices: Sequence[Choice], penalty: int = 1
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows [side, choice] of winners and losers, the weights, and which choices are ties."""
    rows = {item: row for row, item in enumerate(items.ids)}
    for number, choice in enumerate(choices, 1):
        place = f"Choice {number}" if choice.row is None else f"The choice in row {choice.row}"
        for item in (choice.winner, choice.loser):
            if item not in rows:
                raise DvaeError(f"{place} names {item!r}, which is not an id in {items.source}.")
        if not (1 <= choice.weight <= MAX_TOTAL_WEIGHT and choice.weight % 1 == 0):
            raise DvaeError(f"{place} has weight {choice.weight}. Give a positive whole number.")
    if all(choice.tie for choice in choices):
        raise DvaeError("No choice prefers one item to another. Give at least one that does.")
    if sum(choice.weight for choice in choices) * penalty > MAX_TOTAL_WEIGHT:
        raise DvaeError(
            f"The choices' penalties add up to more than {MAX_TOTAL_WEIGHT:,}, which is as much "
            "as clingo can count. Scale the weights down."
        )
    return (
        np.array([(rows[choice.winner], rows[choice.loser]) for choice in choices]).T,
        np.array([choice.weight for choice in choices], np.int64),
        np.array([choice.tie for choice in choices], bool),
    )


def _rated(
    items: ItemTable, ratings: Sequence[Rating], people: np.ndarray, groups: np.ndarray
) -> Rated:
    rows = {item: row for row, item in enumerate(items.ids)}
    for number, rating in enumerate(ratings, 1):
        if rating.item not in rows or not math.isfinite(rating.value) or rating.weight < 1:
            place = f"Rating {number}" if rating.row is None else f"The rating in row {rating.row}"
            raise DvaeError(
                f"{place} gives {rating.item!r} the value {rating.value} with weight "
                f"{rating.weight}. Give an id of {items.source}, a number and a positive weight."
            )
    rated = Rated(
        np.array([rating.weight for rating in ratings], np.int64),
        people,
        groups,
        np.array([rows[rating.item] for rating in ratings]),
        np.array([rating.value for rating in ratings], float),
        number_groups([(rating.group, rating.scope) for rating in ratings]),
    )
    if not decides(rated):
        raise DvaeError("No rating puts one item above another. Give at least one that does.")
    return rated


def decides(observations: Observations) -> bool:
    """Whether any item is preferred to another."""
    return len(observations) > 0 and not observations.orderings.ties.all()

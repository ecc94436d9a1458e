"""What the learner, the folds and the report need to know about a kind of outcome."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from dvae.targets.folds import Fold, TooFewToSplit, group_folds
from dvae.targets.least_squares import Outcomes
from dvae.targets.likelihoods import Likelihood
from dvae.targets.orderings import Orderings

if TYPE_CHECKING:
    from dvae.tables.judgements import Judgements

_PARTNERS = 20  # Each item is tested against so many others.
_MOST_MISSES = 100


class Nouns(NamedTuple):
    """How a result speaks of its judgements.

    Attributes:
        judgements: In the plural, such as "ratings".
        higher: The caption of the item that came out ahead in a pair, such as "Rated higher".
        of_items: Whether each judgement is of one item, as in "188 ratings of 94 images".
    """

    judgements: str
    higher: str = "Higher"
    of_items: bool = True


class Scored(NamedTuple):
    """Held-out examples, as arrays [example].

    Attributes:
        credit: For each model, 1 where it is right, 0 where it is wrong, and 0.5 for a tie.
        weights: How much each example counts.
        clusters: Each way in which examples depend on each other, as `estimate` takes it.
    """

    credit: dict[str | int, np.ndarray]
    weights: np.ndarray
    clusters: dict[str, np.ndarray]


class Target(ABC):
    """The meaning of `Judgements.outcomes`.

    The defaults suit a number for each item, where more is better. Such a target needs only its
    `nouns` and its `likelihood`, which gives `Scores`.
    """

    nouns: ClassVar[Nouns]
    task: ClassVar[str] = "preferences"
    undecided: ClassVar[str] = "Nothing puts one item above another. Give outcomes that differ."
    """The error for judgements that tell no item from another."""
    hold_outs: ClassVar[tuple[str, ...]] = ("items", "groups")
    """What folds may hold out, the default first."""

    @abstractmethod
    def likelihood(self, judgements: "Judgements") -> Likelihood:
        """How probable the outcomes are, given each item's utility."""

    def responses(self, judgements: "Judgements") -> np.ndarray:
        """[judgement]: the outcomes on the scale that the likelihood works on."""
        return judgements.outcomes

    def in_own_units(self, judgements: "Judgements") -> list[Outcomes]:
        """The outcomes as effects are stated: once, or once for each class."""
        return [Outcomes(judgements.outcomes, 1.0 * judgements.weights, self.nouns.judgements)]

    def design(self, judgements: "Judgements", values: np.ndarray) -> np.ndarray:
        """From [item, ...] to [judgement, ...]."""
        return values[judgements.shown[0]] - values[judgements.judged].mean(axis=0)

    def residuals(self, judgements: "Judgements", predicted: np.ndarray) -> np.ndarray:
        """[judgement]: the responses, less what a linear predictor [judgement] expects."""
        return judgements.responses - judgements.responses.mean() - predicted

    def dispersions(self, judgements: "Judgements", predicted: np.ndarray) -> tuple[float, float]:
        """The excess variance of residuals that share an item, and of those that share a person.

        These are Kish's design effects, less 1.
        """
        return 0.0, 0.0

    def orderings(self, judgements: "Judgements") -> Orderings:
        """The pairs on which accuracy is measured: random ones, won by the higher score."""
        items, scores = judgements.judged, self._item_scores(judgements)
        order = np.random.default_rng(0).permutation(len(items))
        if judgements.contrasted:
            order = order[np.argsort(judgements.cluster_of(items[order]), kind="stable")]
        shifts = range(1, min(_PARTNERS, len(order) // 2) + 1)
        partners = np.ravel([np.roll(order, shift) for shift in shifts])
        ends = np.array([np.tile(order, len(shifts)), partners], int)
        ends = np.unique(np.sort(ends, axis=0), axis=1)
        if judgements.contrasted:  # Only pairs within a cluster ask the question.
            ends = ends[:, np.equal(*judgements.cluster_of(items[ends]))]
        gaps = (scores[ends[0]] - scores[ends[1]]).round(9)
        better, worse = items[np.where(gaps > 0, ends, ends[::-1])[:, gaps != 0]]
        return Orderings(better, worse, np.ones(len(better), np.int64), np.zeros(len(better), bool))

    def decides(self, judgements: "Judgements") -> bool:
        """Whether the outcomes tell any item from another."""
        if len(judgements) and len(judgements.shown) == 1 and not judgements.contrasted:
            return bool(np.ptp(self._item_scores(judgements)).round(9))  # It needs no pairs.
        return len(judgements) > 0 and not judgements.orderings.ties.all()

    def can_test(self, unseen: "Judgements") -> bool:
        """Whether held-out judgements can be scored."""
        return self.decides(unseen)

    def units(self, judgements: "Judgements", hold_out: str) -> np.ndarray:
        """Numbers from 0 the judgements that are held out, or resampled, together."""
        keys = (
            judgements.groups
            if hold_out == "groups"
            else judgements.cluster_of(judgements.shown[0])
        )
        return np.unique(keys, return_inverse=True)[1]

    def folds(self, judgements: "Judgements", hold_out: str, count: int, seed: int) -> list[Fold]:
        """Raises `TooFewToSplit` if the judgements cannot fill so many folds."""
        units = self.units(judgements, hold_out)
        if hold_out == "items" and units.max() + 1 < 2 * count:
            raise TooFewToSplit(
                f"Cannot put two of {units.max() + 1} judged items in each of {count} folds. "
                "Lower --folds, or add items."
            )
        return group_folds(units, count, seed, f"different {hold_out}")

    def score(
        self,
        unseen: "Judgements",
        predictions: Mapping[str | int, np.ndarray],
        units: np.ndarray,
        hold_out: str,
    ) -> Scored:
        """Scores each model's costs [level, item] on held-out judgements."""
        pairs = unseen.orderings
        strict = pairs.take(~pairs.ties)
        credit = {name: (strict.outcomes(costs) + 1) / 2 for name, costs in predictions.items()}
        ends = unseen.cluster_of(np.array([strict.better, strict.worse]))
        return Scored(credit, strict.weights, {"items": ends[0] if unseen.contrasted else ends})

    def penalty(self, judgements: "Judgements", ranks: np.ndarray) -> int:
        """How many pairs that one scope's outcomes order are not respected by ranks [item]."""
        order, missed = np.argsort(judgements.scopes, kind="stable"), 0
        for scope in np.split(order, np.flatnonzero(np.diff(judgements.scopes[order])) + 1):
            values, places = judgements.outcomes[scope], ranks[judgements.shown[0, scope]]
            for start in range(0, len(scope), 512):
                some = slice(start, start + 512)
                wrong = (values[some, None] > values) & (places[some, None] >= places)
                missed += int(np.count_nonzero(wrong))
        return missed

    def misses(self, judgements: "Judgements", outcomes: np.ndarray) -> list[int]:
        """The orderings that go most against the rules' `outcomes`, with no item twice."""
        pairs, scores = judgements.orderings, np.zeros(len(judgements.items.ids))
        scores[judgements.judged] = self._item_scores(judgements)
        missed = np.flatnonzero(outcomes < 1)
        gaps = scores[pairs.worse[missed]] - scores[pairs.better[missed]]
        found, shown = list[int](), set[int]()
        for k in missed[np.argsort(gaps, kind="stable")][: 20 * _MOST_MISSES].tolist():
            pair = int(pairs.better[k]), int(pairs.worse[k])
            if shown.isdisjoint(pair) and len(found) < _MOST_MISSES:
                shown.update(pair)
                found.append(k)
        return found

    def agreement(self, judgements: "Judgements") -> dict[str, float | None]:
        """How well people agree with themselves and with each other, where that can be told."""
        return {}

    def _item_scores(self, judgements: "Judgements") -> np.ndarray:
        """The mean response of each judged item."""
        item = np.searchsorted(judgements.judged, judgements.shown[0])
        weights = judgements.weights
        return np.bincount(item, weights * judgements.responses) / np.bincount(item, weights)


def within_person_products(people: np.ndarray, scores: np.ndarray) -> float:
    """The sum of the products of different judgements' scores within each person."""
    totals = np.bincount(people, scores)
    return float(totals @ totals - scores @ scores) if np.ptp(people) else 0.0

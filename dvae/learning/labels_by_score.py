"""Label rules of least score: their length, plus a penalty for each label that they miss."""

import logging
from collections.abc import Hashable, Sequence

import numpy as np

from dvae.learning.accuracy import clearly_best
from dvae.learning.baselines import predict_labels
from dvae.learning.crowd import CrowdPrior
from dvae.learning.decision_lists import ListSearch, Stages, rules_of
from dvae.learning.learner import Findings, Fit, Learner
from dvae.learning.settings import Settings
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.language.columns import Column, with_decimals
from dvae.symbolic.language.label_rules import LabelRules
from dvae.symbolic.language.vocabulary import Vocabulary
from dvae.tables.items import ItemTable, take_items
from dvae.tables.judgements import Judgements
from dvae.targets.classes import Classes
from dvae.targets.folds import validation_folds

logger = logging.getLogger(__name__)

_WIDTHS = (3, 2, 5)  # The first stands unless another is clearly better.


class LabelScoreLearner(Learner):
    """Fits label rules by their score."""

    has_probabilities = False

    def __init__(self, items: ItemTable, columns: Sequence[Column], settings: Settings) -> None:
        self.items, self.settings, self.notes = items, settings, []
        self.columns = [with_decimals(column, items) for column in columns]

    def fit(
        self,
        judgements: Judgements,
        deadline: Deadline,
        prior: CrowdPrior | None = None,
        *,
        final: bool = True,
    ) -> "LabelFit":
        return LabelFit(self, judgements, deadline, prove=final and self.settings.prove)


class LabelFit(Fit):
    """The rules of least score, whose width is chosen by cross-validation.

    With two classes either may be the default, and the result can be proved optimal. With more,
    classes are learnt one after another, the most cleanly separable first, each against the rest.
    """

    def __init__(
        self, learner: LabelScoreLearner, judgements: Judgements, deadline: Deadline, prove: bool
    ) -> None:
        target = judgements.target
        assert isinstance(target, Classes)
        settings, labels = learner.settings, target.labels(judgements)
        groups = target.units(judgements, settings.held_out(judgements))
        self._learner, self._deadline, self._subject = learner, deadline, target.subject
        self._items, self._labels = take_items(learner.items, judgements.shown[0]), labels
        self._vocabulary = vocabulary = Vocabulary(self._items, learner.columns)
        self._search = search = ListSearch(
            vocabulary.literals, vocabulary.atoms, labels, settings.max_rules
        )
        first_half = deadline.share(0.5)
        self._max_literals = width = settings.max_literals or self._choose_width(groups, first_half)

        weights = self._weights(np.ones(len(labels), int))
        self._optimal = two = len(search.classes) == 2
        options: list[Stages] = []
        for order in search.orders(weights, width, deadline):
            found, proved = search.solved(order, weights, width, deadline, two, prove)
            options += found
            self._optimal &= proved
        scores = [self._score(stages, weights) for stages in options]
        equals = [o for o, score in zip(options, scores, strict=True) if score == min(scores)]
        self._rules, *self._alternatives = dict.fromkeys(map(self._written, equals))
        self.stopped = deadline.reason or first_half.reason
        if prove and not (self._optimal or self.stopped):
            logger.warning("No proof was tried: it needs two classes, and fewer possible rules.")

    def findings(self) -> Findings:
        size = {"max_literals": self._max_literals, "max_rules": self._search.max_rules}
        return Findings(
            rules=self._rules,
            space=size | self._vocabulary.limits,
            alternatives=self._alternatives,
            optimal=self._optimal,
        )

    def predictions(self) -> dict[str | int, np.ndarray]:
        learner, items = self._learner, self._learner.items
        tree = predict_labels(
            "tree", self._items, self._labels, items, learner.columns, learner.settings.seed
        )
        return {
            "rules": np.array(self._rules.predict(items), object),
            "tree": np.array(tree, object),
        }

    def meanings(self) -> list[Hashable]:
        return list(self._rules.rules)

    def resampled(self, counts: np.ndarray) -> list[Hashable]:
        """By the greedy search alone, at the same width."""
        return list(self._written(self._quick(counts, self._max_literals, self._deadline)).rules)

    def _weights(self, counts: np.ndarray) -> np.ndarray:
        return self._search.totals(counts.astype(np.int64) * self._learner.settings.example_cost)

    def _quick(self, counts: np.ndarray, width: int, deadline: Deadline) -> Stages:
        search, weights = self._search, self._weights(counts)
        options = [
            search.greedy(order, weights, width, deadline)
            for order in search.orders(weights, width, deadline)
        ]
        return min(options, key=lambda stages: self._score(stages, weights))

    def _score(self, stages: Stages, weights: np.ndarray) -> int:
        right = weights[self._search.predict(stages), np.arange(weights.shape[1])].sum()
        length = sum(len(body) + 1 for _, body in rules_of(stages))
        return length + int(weights.sum() - right)

    def _choose_width(self, groups: np.ndarray, deadline: Deadline) -> int:
        search, credit = self._search, []
        for train, test in validation_folds(groups, self._learner.settings.seed, search.labels):
            counts = np.bincount(train, minlength=len(search.labels))
            fits = [self._quick(counts, width, deadline) for width in _WIDTHS]
            if deadline.passed():
                return _WIDTHS[0]
            credit.append(
                [search.predict(fit)[search.kinds[test]] == search.labels[test] for fit in fits]
            )
        return _WIDTHS[clearly_best(np.hstack(credit).astype(float)) if credit else 0]

    def _written(self, stages: Stages) -> LabelRules:
        return self._search.written(stages, self._learner.columns, self._subject)

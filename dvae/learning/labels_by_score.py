"""Label rules of least score: their length, plus a penalty for each label that they miss."""

import logging
from collections.abc import Hashable, Sequence

import numpy as np

from dvae.learning.accuracy import clearly_best
from dvae.learning.baselines import predict_labels
from dvae.learning.crowd import CrowdPrior
from dvae.learning.learner import Findings, Fit, Learner
from dvae.learning.settings import Settings
from dvae.symbolic.covering.search import Body, CoveringTask
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.language.columns import Column, with_decimals
from dvae.symbolic.language.label_rules import LabelRule, LabelRules
from dvae.symbolic.language.vocabulary import Vocabulary
from dvae.tables.items import ItemTable, take_items
from dvae.tables.judgements import Judgements
from dvae.targets.classes import Classes
from dvae.targets.folds import number_groups, validation_folds

logger = logging.getLogger(__name__)

MOST_RULES = 10
_WIDTHS = (3, 2, 5)  # The first stands unless another is clearly better.

_Stages = list[tuple[int, tuple[Body, ...]]]
"""Each class with its bodies, in the order tried. The last class is the default, and has none."""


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
        self._learner, self._deadline, self._prove = learner, deadline, prove
        self._columns, self._settings, self._subject = learner.columns, settings, target.subject
        self._items = take_items(learner.items, judgements.shown[0])
        self._vocabulary = Vocabulary(self._items, learner.columns)
        self._classes = sorted(set(labels))
        self._labels = np.searchsorted(np.array(self._classes, object), np.array(labels, object))
        # Items that satisfy the same atoms are one example.
        self._kinds = number_groups([column.tobytes() for column in self._vocabulary.atoms.T])
        self._atoms = self._vocabulary.atoms[:, np.unique(self._kinds, return_index=True)[1]]
        self._max_rules = settings.max_rules or MOST_RULES
        first_half = deadline.share(0.5)
        self._max_literals = settings.max_literals or self._choose_width(groups, first_half)

        weights = self._weights(np.ones(len(labels), int))
        self._optimal = len(self._classes) == 2
        options: list[_Stages] = []
        for order in self._orders(weights, self._max_literals, deadline):
            found, proved = self._learn(order, weights, self._max_literals, deadline, exact=True)
            options += found
            self._optimal &= proved
        scores = [self._score(stages, weights) for stages in options]
        equals = [o for o, score in zip(options, scores, strict=True) if score == min(scores)]
        self._rules, *self._alternatives = dict.fromkeys(map(self._read, equals))
        self.stopped = deadline.reason or first_half.reason
        if prove and not (self._optimal or self.stopped):
            logger.warning("No proof was tried: it needs two classes, and fewer possible rules.")

    def findings(self) -> Findings:
        size = {"max_literals": self._max_literals, "max_rules": self._max_rules}
        return Findings(
            rules=self._rules,
            space=size | self._vocabulary.limits,
            alternatives=self._alternatives,
            optimal=self._optimal,
        )

    def predictions(self) -> dict[str | int, np.ndarray]:
        items, labels = self._learner.items, [self._classes[label] for label in self._labels]
        seed = self._settings.seed
        tree = predict_labels("tree", self._items, labels, items, self._columns, seed)
        return {
            "rules": np.array(self._rules.predict(items), object),
            "tree": np.array(tree, object),
        }

    def meanings(self) -> list[Hashable]:
        return list(self._rules.rules)

    def resampled(self, counts: np.ndarray) -> list[Hashable]:
        """By the greedy search alone, at the same width."""
        return list(self._read(self._quick(counts, self._max_literals, self._deadline)).rules)

    def _weights(self, counts: np.ndarray) -> np.ndarray:
        """[class, kind of item]: the penalty for not giving that class."""
        weights = np.zeros((len(self._classes), self._atoms.shape[1]), np.int64)
        np.add.at(weights, (self._labels, self._kinds), counts * self._settings.example_cost)
        return weights

    def _task(self, weights: np.ndarray, label: int, width: int) -> CoveringTask:
        others = weights.sum(axis=0) - weights[label]
        return CoveringTask(self._atoms, weights[label], others, width, self._max_rules)

    def _orders(self, weights: np.ndarray, width: int, deadline: Deadline) -> list[list[int]]:
        sizes = weights.sum(axis=1)
        rarest = np.argsort(sizes, kind="stable").tolist()
        if len(rarest) <= 2:
            return [rarest, rarest[::-1]]

        def difficulty(label: int) -> float:
            task = self._task(weights, label, width)
            return float(task.score(task.greedy(deadline)[0]) / max(1, sizes[label]))

        return [[*sorted(rarest[:-1], key=difficulty), rarest[-1]]]

    def _learn(
        self, order: list[int], weights: np.ndarray, width: int, deadline: Deadline, exact: bool
    ) -> tuple[list[_Stages], bool]:
        """The stages found, then variants in one class; and whether each stage was proved."""
        left, proved = weights.copy(), True
        stages: _Stages = []
        variants = []
        for label in order[:-1]:
            task = self._task(left, label, width)
            if exact:
                cover = task.best(deadline, attempt_proof=len(order) == 2, prove=self._prove)
                bodies, proved = cover.bodies, proved and cover.optimal
                variants += [(len(stages), (label, other)) for other in cover.alternatives]
            else:
                bodies = task.greedy(deadline)[0]
            stages.append((label, bodies))
            left[label] = left[:, task.covered(bodies)] = 0
        stages.append((order[-1], ()))
        return [stages, *([*stages[:k], v, *stages[k + 1 :]] for k, v in variants)], proved

    def _quick(self, counts: np.ndarray, width: int, deadline: Deadline) -> _Stages:
        weights = self._weights(counts)
        options = [
            self._learn(order, weights, width, deadline, exact=False)[0][0]
            for order in self._orders(weights, width, deadline)
        ]
        return min(options, key=lambda stages: self._score(stages, weights))

    def _predict(self, stages: _Stages) -> np.ndarray:
        predicted = np.full(self._atoms.shape[1], stages[-1][0])
        for label, bodies in reversed(stages):
            for body in bodies:
                predicted[self._atoms[list(body)].all(axis=0)] = label
        return predicted

    def _score(self, stages: _Stages, weights: np.ndarray) -> int:
        right = weights[self._predict(stages), np.arange(weights.shape[1])].sum()
        length = sum(len(body) + 1 for _, bodies in stages for body in bodies)
        return length + int(weights.sum() - right)

    def _choose_width(self, groups: np.ndarray, deadline: Deadline) -> int:
        credit = []
        for train, test in validation_folds(groups, self._settings.seed, self._labels):
            counts = np.bincount(train, minlength=len(self._labels))
            fits = [self._quick(counts, width, deadline) for width in _WIDTHS]
            if deadline.passed():
                return _WIDTHS[0]
            credit.append([self._predict(f)[self._kinds[test]] == self._labels[test] for f in fits])
        return _WIDTHS[clearly_best(np.hstack(credit).astype(float)) if credit else 0]

    def _read(self, stages: _Stages) -> LabelRules:
        literals = self._vocabulary.literals
        rules = tuple(
            LabelRule(tuple(literals[atom] for atom in body), self._classes[label])
            for label, bodies in stages
            for body in bodies
        )
        default = self._classes[stages[-1][0]]
        return LabelRules.from_names(rules, self._columns, default=default, subject=self._subject)

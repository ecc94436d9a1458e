"""One fit of label rules, whose size is chosen on the same training examples."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dvae.learning.cross_validation import clearly_best
from dvae.learning.folds import number_groups, validation_folds
from dvae.learning.settings import Settings
from dvae.symbolic.covering.search import Body, CoveringTask
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.language.columns import Column
from dvae.symbolic.language.label_rules import LabelRule, LabelRules
from dvae.symbolic.language.rule_set import mentioned
from dvae.symbolic.language.vocabulary import Vocabulary
from dvae.tables.items import ItemTable

MOST_RULES = 10
_WIDTHS = (3, 2, 5)  # The first stands unless another is clearly better.

_Stages = list[tuple[int, tuple[Body, ...]]]
"""Each class with its bodies, in the order tried. The last class is the default, and has none."""


class LabelFit:
    """Fits label rules by their score, choosing their width by cross-validation.

    With two classes either may be the default, and the result can be proved optimal. With more,
    classes are learnt one after another, the most cleanly separable first, each against the rest.
    """

    def __init__(
        self,
        items: ItemTable,
        columns: Sequence[Column],
        labels: Sequence[str],
        groups: np.ndarray,
        settings: Settings,
        deadline: Deadline,
    ) -> None:
        self._columns, self._settings = columns, settings
        self._vocabulary = Vocabulary(items, columns)
        self._classes = sorted(set(labels))
        self._labels = np.searchsorted(np.array(self._classes, object), np.array(labels, object))
        # Items that satisfy the same atoms are one example.
        self._kinds = number_groups([column.tobytes() for column in self._vocabulary.atoms.T])
        self._atoms = self._vocabulary.atoms[:, np.unique(self._kinds, return_index=True)[1]]
        self._max_rules = settings.max_rules or MOST_RULES
        first_half = deadline.share(0.5)
        self._max_literals = settings.max_literals or self._choose_width(groups, first_half)

        weights = self._weights(np.ones(len(labels), int))
        self.optimal = len(self._classes) == 2
        options: list[_Stages] = []
        for order in self._orders(weights, self._max_literals, deadline):
            found, proved = self._learn(order, weights, self._max_literals, deadline, exact=True)
            options += found
            self.optimal &= proved
        scores = [self._score(stages, weights) for stages in options]
        equals = [o for o, score in zip(options, scores, strict=True) if score == min(scores)]
        self.rules, *self.alternatives = dict.fromkeys(map(self._read, equals))
        self.stopped = deadline.reason or first_half.reason

    def space(self) -> dict[str, Any]:
        size = {"max_literals": self._max_literals, "max_rules": self._max_rules}
        return size | self._vocabulary.limits

    def refit(self, counts: np.ndarray, deadline: Deadline) -> tuple[LabelRule, ...]:
        """The rules that the greedy search finds with each example so many times."""
        return self._read(self._quick(counts, self._max_literals, deadline)).rules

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
                cover = task.best(
                    deadline, attempt_proof=len(order) == 2, prove=self._settings.prove
                )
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
        columns = mentioned(self._columns, [rule.literals for rule in rules])
        return LabelRules(rules=rules, default=self._classes[stages[-1][0]], columns=columns)

"""Searches for decision lists: rules for one class after another, and a default class."""

from collections.abc import Sequence

import numpy as np

from dvae.symbolic.covering.search import Body, CoveringTask
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.language.columns import Column, Literal
from dvae.symbolic.language.label_rules import LabelRule, LabelRules
from dvae.targets.folds import number_groups

MOST_RULES = 10

Stages = list[tuple[int, tuple[Body, ...]]]
"""Each class with its bodies, in the order tried. The last class is the default, and has none."""


class ListSearch:
    """Labelled examples, of which those that satisfy the same literals are one kind.

    Args:
        literals: What a body is made of.
        atoms: bool [literal, example].
        labels: Each example's class.
        max_rules: For each class.
        costs: int [literal], if a literal costs other than 1.

    Attributes:
        classes: In alphabetical order.
        labels: int [example], places in `classes`.
        kinds: int [example].
    """

    def __init__(
        self,
        literals: Sequence[Literal],
        atoms: np.ndarray,
        labels: Sequence[str],
        max_rules: int | None,
        costs: np.ndarray | None = None,
    ) -> None:
        self._literals, self._costs, self.max_rules = literals, costs, max_rules or MOST_RULES
        self.classes = sorted(set(labels))
        self.labels = np.searchsorted(np.array(self.classes, object), np.array(labels, object))
        self.kinds = number_groups([column.tobytes() for column in atoms.T])
        self._atoms = atoms[:, np.unique(self.kinds, return_index=True)[1]]

    def totals(self, amounts: np.ndarray) -> np.ndarray:
        """From [example] to [class, kind]. As `weights`, they are what a wrong class costs."""
        totals = np.zeros((len(self.classes), self._atoms.shape[1]), amounts.dtype)
        np.add.at(totals, (self.labels, self.kinds), amounts)
        return totals

    def orders(self, weights: np.ndarray, width: int, deadline: Deadline) -> list[list[int]]:
        """Both orders of two classes; of more, the most cleanly separable first."""
        sizes = weights.sum(axis=1)
        rarest = np.argsort(sizes, kind="stable").tolist()
        if len(rarest) <= 2:
            return [rarest, rarest[::-1]]

        def difficulty(label: int) -> float:
            task = self._task(weights, label, width)
            return float(task.score(task.greedy(deadline)[0]) / max(1, sizes[label]))

        return [[*sorted(rarest[:-1], key=difficulty), rarest[-1]]]

    def greedy(
        self, order: list[int], weights: np.ndarray, width: int, deadline: Deadline
    ) -> Stages:
        """By sequential covering, with bodies of up to `width` literals."""
        left, stages = weights.copy(), Stages()
        for label in order[:-1]:
            task = self._task(left, label, width)
            stages.append((label, task.greedy(deadline)[0]))
            left[label] = left[:, task.covered(stages[-1][1])] = 0
        return [*stages, (order[-1], ())]

    def solved(
        self,
        order: list[int],
        weights: np.ndarray,
        width: int,
        deadline: Deadline,
        attempt_proof: bool = False,
        prove: bool = False,
    ) -> tuple[list[Stages], bool]:
        """The list that clingo chooses, then variants in one class; and whether it was proved."""
        left, proved, stages, variants = weights.copy(), True, Stages(), []
        for label in order[:-1]:
            task = self._task(left, label, width)
            cover = task.best(deadline, attempt_proof=attempt_proof, prove=prove)
            proved &= cover.optimal
            variants += [(len(stages), (label, other)) for other in cover.alternatives]
            stages.append((label, cover.bodies))
            left[label] = left[:, task.covered(cover.bodies)] = 0
        stages.append((order[-1], ()))
        return [stages, *([*stages[:k], v, *stages[k + 1 :]] for k, v in variants)], proved

    def deciding(self, stages: Stages) -> np.ndarray:
        """[kind]: the place of the first rule that holds. The default comes last."""
        holds = [self._atoms[list(body)].all(axis=0) for _, body in rules_of(stages)]
        return np.argmax([*holds, np.ones(self._atoms.shape[1], bool)], axis=0)

    def predict(self, stages: Stages) -> np.ndarray:
        """The class of each kind."""
        labels = [*(label for label, _ in rules_of(stages)), stages[-1][0]]
        return np.array(labels)[self.deciding(stages)]

    def written(self, stages: Stages, columns: Sequence[Column], subject: str) -> LabelRules:
        rules = tuple(
            LabelRule(tuple(self._literals[atom] for atom in body), self.classes[label])
            for label, body in rules_of(stages)
        )
        default = self.classes[stages[-1][0]]
        return LabelRules.from_names(rules, columns, default=default, subject=subject)

    def _task(self, weights: np.ndarray, label: int, width: int) -> CoveringTask:
        others = weights.sum(axis=0) - weights[label]
        return CoveringTask(self._atoms, weights[label], others, width, self.max_rules, self._costs)


def rules_of(stages: Stages) -> list[tuple[int, Body]]:
    """Each rule's class and body, in the order tried."""
    return [(label, body) for label, bodies in stages for body in bodies]

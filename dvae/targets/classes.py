"""Labels: each item belongs to one of a few classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from dvae.errors import DvaeError
from dvae.targets.folds import Fold, group_folds
from dvae.targets.least_squares import Outcomes
from dvae.targets.likelihoods import Likelihood
from dvae.targets.target import Nouns, Scored, Target

if TYPE_CHECKING:
    from dvae.tables.judgements import Judgements


@dataclass(frozen=True)
class Classes(Target):
    """Each judgement shows one item, and its outcome is a place in `names`.

    Attributes:
        names: The classes, in order of first appearance.
        subject: What the labels are of, which the English needs if they are only codes.
        commonest: Of all the labels, which a fold alone would often get wrong.
    """

    names: tuple[str, ...]
    subject: str = ""
    commonest: str = ""

    nouns = Nouns("labels", of_items=False)
    task = "labels"
    undecided = "The labels hold only one class, or none. Label items of another class."

    def labels(self, judgements: "Judgements") -> list[str]:
        return [self.names[code] for code in judgements.outcomes.astype(int).tolist()]

    def likelihood(self, judgements: "Judgements") -> Likelihood:
        raise DvaeError("Labels put no item above another. Learn them with `learn_labels`.")

    def in_own_units(self, judgements: "Judgements") -> list[Outcomes]:
        """Of two classes, the rarer says all."""
        weights, unit = 1.0 * judgements.weights, "percentage points of the class's share"
        return [
            Outcomes(100.0 * (judgements.outcomes == code), weights, unit, name)
            for code, name in enumerate(self.names)
            if len(self.names) > 2 or name != self.commonest
        ]

    def decides(self, judgements: "Judgements") -> bool:
        return len(np.unique(judgements.outcomes)) > 1

    def can_test(self, unseen: "Judgements") -> bool:
        return True

    def folds(self, judgements: "Judgements", hold_out: str, count: int, seed: int) -> list[Fold]:
        """Stratified by class."""
        units = self.units(judgements, hold_out)
        return group_folds(units, count, seed, hold_out, judgements.outcomes)

    def score(
        self,
        unseen: "Judgements",
        predictions: Mapping[str | int, np.ndarray],
        units: np.ndarray,
        hold_out: str,
    ) -> Scored:
        """Scores each model's class [item]."""
        truth = np.array(self.labels(unseen), object)
        credit = {name: 1.0 * (own[unseen.shown[0]] == truth) for name, own in predictions.items()}
        return Scored(credit, unseen.weights, {"units": units})

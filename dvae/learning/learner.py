"""What the driver asks of a way of learning rules."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from dvae.learning.crowd import CrowdPrior
from dvae.learning.dense import Dense
from dvae.learning.result import Rival, Rules, Variation
from dvae.learning.settings import Settings
from dvae.symbolic.deadline import Deadline
from dvae.tables.items import ItemTable
from dvae.tables.judgements import Judgements


class Findings(NamedTuple):
    """What one fit found. The fields are those of `Result`."""

    rules: Rules
    space: dict[str, Any]
    alternatives: Sequence[Rules] = ()
    rivals: Sequence[Rival] = ()
    optimal: bool = False
    evidence: Mapping[str, Any] | None = None
    variation: Variation | None = None


class Fit(ABC):
    """Rules that were fitted to some judgements.

    Attributes:
        stopped: Why one of its own stages was cut short, if it was.
    """

    stopped: str | None = None

    @abstractmethod
    def findings(self) -> Findings:
        """The rules, and what only the learner can say of them."""

    @abstractmethod
    def predictions(self) -> dict[str | int, np.ndarray]:
        """What the rules and the models beside them say of every item, for `Target.score`.

        The keys are those of `MODEL_NAMES`, or a number for the best sum of so many conditions.
        """

    @abstractmethod
    def meanings(self) -> list[Hashable]:
        """A key for each rule, by which it is recognised when it is learnt again."""

    @abstractmethod
    def resampled(self, counts: np.ndarray) -> list[Hashable]:
        """The `meanings` of the rules that are learnt with each judgement so many times."""


class Learner(ABC):
    """Prepared for one item table, so that any judgements of it can be fitted.

    Attributes:
        has_probabilities: Without them, folds are run only on request, and bring a bootstrap.
        tests_itself: Whether a fit checks without folds that its rules beat chance.
        notes: What the user should know of the table.
    """

    has_probabilities: ClassVar[bool] = True
    tests_itself: ClassVar[bool] = True
    items: ItemTable
    settings: Settings
    notes: list[str]

    @abstractmethod
    def fit(
        self,
        judgements: Judgements,
        deadline: Deadline,
        prior: CrowdPrior | None = None,
        *,
        final: bool = True,
    ) -> Fit:
        """A fit that is not `final` is for a fold, and attempts no proof."""

    def contrasts_tell_more(self, judgements: Judgements) -> bool:
        """Whether the judgements are about differences within groups of near duplicates."""
        return False


def preference_predictions(
    costs: np.ndarray, tie_breaker: Dense, black_box: Dense
) -> dict[str | int, np.ndarray]:
    """Costs [level, item] of the rules, without and with ties broken, and of the black box."""
    return {
        "rules": costs,
        "tie_broken": np.vstack([costs, -tie_breaker.utilities.round(5)]),
        "bradley_terry": -black_box.utilities.round(5)[None],
    }

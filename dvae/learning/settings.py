"""What a user may say about the rules to learn and how to test them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dvae.errors import DvaeError
from dvae.symbolic.deadline import check_time_limit
from dvae.symbolic.language.columns import Ordered


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of `learn_preferences` and `learn_labels`.

    Attributes:
        ordered: Columns whose values can be compared. By default, all columns of numbers.
        nominal: Columns whose values are only names, though they may look like numbers.
        max_literals: The most conditions in one rule. None chooses by validation.
        max_rules: The most rules (for labels, of one class). None chooses by validation.
        max_levels: The most priority levels. None allows one for each rule.
        penalty: Multiplies what an unexplained example costs, against 1 for a literal.
        prove: Keeps searching until the rules are proved optimal.
        time_limit: Seconds after which the best rules so far are returned.
        keep_on_interrupt: Makes Ctrl-C act as the time limit does, where it would raise.
        folds: Folds of cross-validation, or 0 for none.
        hold_out: What a fold holds out: "pairs" (for labels, single items), "items" or "groups".
        resamples: Bootstrap samples for each rule's stability. None is 20 with folds, else 0.
        seed: Seeds the folds and the samples.
    """

    ordered: Sequence[Ordered] = ()
    nominal: Sequence[str] = ()
    max_literals: int | None = None
    max_rules: int | None = None
    max_levels: int | None = None
    penalty: int = 1
    prove: bool = False
    time_limit: float | None = None
    keep_on_interrupt: bool = False
    folds: int = 0
    hold_out: str = "pairs"
    resamples: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        ranges = {
            "max_literals": (1, 8),
            "max_rules": (1, 100),
            "max_levels": (1, 100),
            "penalty": (1, 10**6),
            "folds": (0, 10**6),
            "resamples": (0, 10**6),
            "seed": (0, 2**32 - 1),
        }
        for name, (low, high) in ranges.items():
            value = getattr(self, name)
            if value is not None and not (
                isinstance(value, int | np.integer) and low <= value <= high
            ):
                raise DvaeError(f"{name} is {value!r}. Give a whole number from {low} to {high}.")
        if self.folds == 1:
            raise DvaeError("folds is 1, which leaves nothing to learn from. Give 2 or more, or 0.")
        check_time_limit(self.time_limit)
        if self.hold_out not in ("pairs", "items", "groups"):
            raise DvaeError(f"hold_out is {self.hold_out!r}. Use pairs, items or groups.")
        for name in ("ordered", "nominal"):
            if isinstance(getattr(self, name), str):
                raise DvaeError(f"{name} is one string. Give a list of column names.")

    @property
    def bootstrap_samples(self) -> int:
        return (20 if self.folds else 0) if self.resamples is None else self.resamples

"""The options of learning. Each is defined once, with its default, its help and its range."""

import contextlib
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dvae.errors import DvaeError
from dvae.learning.tuning import FOLDS, MOST_CONDITIONS
from dvae.options import Checked, declare
from dvae.symbolic.deadline import Deadline, check_time_limit

if TYPE_CHECKING:
    from dvae.symbolic.language.columns import Ordered
    from dvae.tables.judgements import Judgements


def _whole(default: int | None, low: int, high: int, help: str, short: str | None = None) -> Any:
    return declare(int, default, help, low=low, high=high, short=short)


@dataclass(frozen=True, kw_only=True)
class Settings(Checked):
    """The options of `learn_preferences` and `learn_labels`, and the flags of `learn`."""

    form: str = declare(
        str,
        "auto",
        "points add up, priorities decide in turn, and auto picks by the evidence.",
        choices=("auto", "points", "priorities"),
    )
    objective: str | None = declare(
        str,
        None,
        "evidence, the default, weighs rules against noise. score is the thesis's length plus "
        "penalty, which --prove, --penalty and --emit_task imply.",
        choices=("evidence", "score"),
    )
    ordered: Sequence["Ordered"] = declare(
        list, (), 'Columns whose values can be compared. For words, give the order: "size=S<M<L".'
    )
    nominal: Sequence[str] = declare(
        list, (), "Columns whose numbers are only codes. Otherwise they are ordered."
    )
    forbid: Sequence[str] = declare(
        list, (), "Columns that rules may not use, though the black box still sees them."
    )
    background: str | os.PathLike[str] | None = declare(
        str, None, "A file of ASP whose definitions become conditions, such as mine.lp."
    )
    require: str | os.PathLike[str] | None = declare(
        str, None, 'A file of ASP constraints on the rule, such as :- uses("a"), uses("b").'
    )
    test: Sequence[str] = declare(
        list, (), "Concepts or columns that each get an effect and an answer, in the rule or not."
    )
    control: Sequence[str] = declare(
        list, (), "Columns to hold fixed, in the effects and the rule. `folder` is each image's."
    )
    segments: int | None = _whole(
        None, 1, 20, "The number of kinds of taste. Default: what held-out answers favour."
    )
    max_conditions: int | None = _whole(
        None,
        1,
        100,
        f"The most conditions in all. Default: {MOST_CONDITIONS}, or as --max_rules needs.",
    )
    max_literals: int | None = _whole(
        None,
        1,
        8,
        "The most conditions in one rule. Also -ml. Default: up to 2; 3 with --task.",
        "ml",
    )
    max_rules: int | None = _whole(
        None, 1, 100, "The most rules. Default: 5; for labels, 10 a class."
    )
    max_levels: int | None = _whole(None, 1, 100, "The most priority levels. Default: one a rule.")
    penalty: int | None = _whole(
        None, 1, 10**6, "What an unexplained example costs, against 1 for a literal. Default: 1."
    )
    prove: bool = declare(bool, False, "Searches until the score is proved optimal.")
    time_limit: float | None = declare(
        float, None, "Seconds until the best rules so far are returned.", high=math.inf
    )
    folds: int | None = _whole(
        None,
        0,
        10**6,
        f"Folds of cross-validation, or 0. Default: {FOLDS}; 0 for the score.",
    )
    hold_out: str | None = declare(
        str,
        None,
        "What folds hold out. Default: pairs, or items for ratings and rankings.",
        choices=("pairs", "items", "groups"),
    )
    resamples: int | None = _whole(
        None,
        0,
        10**6,
        "Bootstrap samples for stability. Default: 0; 20 for the score with --folds.",
    )
    seed: int = _whole(0, 0, 2**32 - 1, "Seeds the folds and the samples.")
    keep_on_interrupt: bool = False
    """Makes Ctrl-C act as the time limit does, where it would raise. Commands turn it on."""

    def __post_init__(self) -> None:
        check_time_limit(self.time_limit)
        super().__post_init__()
        if self.folds == 1:
            raise DvaeError("folds is 1, which leaves nothing to learn from. Give 2 or more, or 0.")
        if self.objective == "evidence" and (self.prove or self.penalty):
            raise DvaeError(
                "prove and penalty belong to objective=score. Leave out one or the other."
            )
        if self.by_score and (
            self.form == "points" or self.max_conditions or self.background or self.require
        ):
            raise DvaeError(
                "form=points, max_conditions, background and require need objective=evidence, but "
                "the score was asked for, perhaps by prove, penalty or emit_task. Leave out one."
            )
        if self.by_score and self.control:
            raise DvaeError("control needs objective=evidence. Leave out the score.")
        if both := set(self.test) & set(self.control):
            raise DvaeError(f"{min(both)!r} is both tested and held fixed. Choose one.")

    @property
    def by_score(self) -> bool:
        """Whether the thesis's objective is asked for."""
        return self.objective == "score" or self.prove or self.penalty is not None

    @property
    def example_cost(self) -> int:
        return self.penalty or 1

    def held_out(self, judgements: "Judgements") -> str:
        """What the folds hold out: what was asked for, if it suits the judgements."""
        if self.hold_out in judgements.target.hold_outs:
            return str(self.hold_out)
        if judgements.ranked and not self.by_score:  # A ranking's pairs imply one another.
            return "items"
        return judgements.target.hold_outs[0]


@contextlib.contextmanager
def deadline_for(settings: Settings) -> Iterator[Deadline]:
    deadline = Deadline(settings.time_limit)
    with deadline.catching_interrupt() if settings.keep_on_interrupt else contextlib.nullcontext():
        yield deadline

"""Finds a hypothesis of least score, by the quickest search that fits the task."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from dvae.errors import DvaeError
from dvae.symbolic.las import reductions
from dvae.symbolic.las.conflict_driven import ConflictDrivenSearch
from dvae.symbolic.las.hypothesis_solver import LENGTH_BOUND
from dvae.symbolic.las.rules import Rule
from dvae.symbolic.las.scorer import Scorer, Solution
from dvae.symbolic.las.task import Task

_FEW = 200  # Candidates that are not worth splitting into stages.
_NAMED = 8


class Outcome(NamedTuple):
    """How a search ended.

    Attributes:
        best: The best solution, if there is one.
        proved: Whether no hypothesis of the space does better.
        search: Which search ended it: "conflict-driven", "ranking" or "classification".
        reason: Why there is no solution.
    """

    best: Solution | None
    proved: bool
    search: str
    reason: str | None = None


def search(task: Task, space: Sequence[Rule], report: Callable[[Solution], None]) -> Outcome:
    """Searches a space that is sorted by length, and reports each better solution on the way."""
    # Weak constraints serve only orderings, and constraints only goals that answer sets can break.
    breakable = not all(e.positive for e in task.examples) or not all(
        o.brave for o in task.orderings
    )
    useful = [r for r in space if (task.orderings if r.cost else r.head or breakable)]
    candidates = [rule for rule in useful if rule.length <= task.max_penalty]
    scorer = Scorer(task, useful, report)
    scorer.offer(())
    ranked = reductions.rank(scorer, candidates)
    if task.max_rules is not None and task.orderings:
        if ranked is None or scorer.best is None:
            raise DvaeError(
                f"{task.name}: its %!dvae line asks for the table learner's rule space, which "
                "this task does not fit: it was edited, or has too many rules and items. Remove "
                "that line to search ILASP's space, or write the task with fewer literals."
            )
        return Outcome(scorer.best, ranked, "ranking")
    if reductions.classify(scorer, candidates):
        return Outcome(scorer.best, True, "classification")
    if scorer.best is not None and not (candidates and candidates[0].length < scorer.best.score):
        return Outcome(scorer.best, True, "conflict-driven" if ranked is None else "ranking")
    last = _in_stages(scorer, candidates)
    if scorer.best is not None:
        return Outcome(scorer.best, True, "conflict-driven")
    reason = _explain(task, last.conflict(), excluded=len(candidates) < len(useful))
    return Outcome(None, True, "conflict-driven", reason)


def _in_stages(scorer: Scorer, candidates: Sequence[Rule]) -> ConflictDrivenSearch:
    """Tries the short rules first, since their best score excludes the longest from the proof."""
    sizes = [len(candidates)]
    for size in range(len(candidates) - 1, 0, -1):
        longer = candidates[size].length > candidates[size - 1].length
        if longer and sizes[-1] > max(_FEW, 2 * size):
            sizes.append(size)

    def promising() -> int:
        if scorer.best is None:
            return len(candidates)
        return bisect_left(candidates, scorer.best.score, key=lambda rule: rule.length)

    while True:
        size = min(sizes.pop(), promising())
        stage = ConflictDrivenSearch(scorer, candidates[:size])
        if stage.solve(patient=size == promising()) and size >= promising():
            return stage


def _explain(task: Task, conflict: list[int], *, excluded: bool) -> str:
    goals = task.goals
    *names, last = dict.fromkeys(goals[goal].name for goal in conflict if goal != LENGTH_BOUND)
    if len(names) > _NAMED:
        names, last = names[:_NAMED], f"{len(names) + 1 - _NAMED:,} more"
    named = f"{', '.join(names)} and {last} together" if names else last
    remedy = "the rule space (modes, -ml, #maxv), or give examples a penalty such as id@1"
    if LENGTH_BOUND in conflict or excluded:
        return (
            f"No hypothesis within the length bound #max_penalty({task.max_penalty}) covers "
            f"{named}. Raise that bound, widen {remedy}."
        )
    return f"No hypothesis of the rule space covers {named}. Widen {remedy}."

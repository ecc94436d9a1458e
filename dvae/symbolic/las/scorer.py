"""Scores hypotheses, and keeps the best solution."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from clingo.ast import ASTType

from dvae.errors import DvaeError
from dvae.symbolic.las.coverage import CoverageTest, Failure
from dvae.symbolic.las.rules import Rule, in_order, printed
from dvae.symbolic.las.table import MAX_CELLS, CostTable
from dvae.symbolic.las.task import Task


class Solution(NamedTuple):
    """Rules that plain clingo has checked, and the goals whose penalties they pay."""

    rules: list[str]
    english: list[str]
    length: int
    penalty: int
    uncovered: list[int]

    @property
    def score(self) -> int:
        return self.length + self.penalty


class Scorer:
    """Scores hypotheses by length plus penalty, and reports each new best solution.

    Attributes:
        best: The best solution so far.
        chosen: Its candidates.
        table: The costs, if only weak constraints are learnt and each side has one answer set.
        always_failing: With a table, the examples that no hypothesis covers.
    """

    def __init__(
        self, task: Task, space: Sequence[Rule], report: Callable[[Solution], None]
    ) -> None:
        self.task, self.goals, self._report = task, task.goals, report
        own = (s for program in (task.background, *task.contexts) for s in program)
        self._weak_given = bool(task.orderings) and any(s.ast_type == ASTType.Minimize for s in own)
        self._order = list(range(len(self.goals)))
        self.best: Solution | None = None
        self.chosen: Sequence[Rule] = ()
        self.always_failing: list[Failure] = []
        self.table = self._cost_table(space)

    def failures(self, rules: Sequence[Rule]) -> Iterator[Failure]:
        if self.table is None:
            lines = printed(rules, beside_others=self._weak_given)
            yield from CoverageTest(self.task, lines).failures(self._order)
        else:
            yield from self.always_failing
            yield from self.table.failures(rules, self._order)

    def try_first(self, goals: Sequence[int]) -> None:
        """Moves goals to the front of the tests, since those that just failed often fail again."""
        self._order = list(dict.fromkeys([*goals, *self._order]))

    def offer(self, rules: Sequence[Rule]) -> int | None:
        """Keeps a hypothesis if it is the best so far. Returns its score if it is a solution."""
        if sum(rule.length for rule in rules) > self.task.max_penalty:
            return None
        failed = []
        for failure in self.failures(rules):
            if self.goals[failure.goal].penalty is None:
                return None
            failed.append(failure.goal)
        return self.keep(rules, failed)

    def keep(self, rules: Sequence[Rule], failed: list[int]) -> int:
        """As `offer`, for a solution whose `failures` have all been read."""
        lines = printed(rules, beside_others=self._weak_given)
        penalty = sum(self.goals[goal].penalty or 0 for goal in failed)
        english, length = [r.english() for r in in_order(rules)], sum(r.length for r in rules)
        solution = Solution(lines, english, length, penalty, sorted(failed))
        if self.best is None or solution.score < self.best.score:
            if self.table is not None:
                plain = CoverageTest(self.task, lines).failures(range(len(self.goals)))
                if [failure.goal for failure in plain] != solution.uncovered:
                    raise DvaeError(
                        f"{self.task.name}: plain clingo does not confirm the rules {lines}. "
                        "This is a fault in dvae: please report it with the task."
                    )
            self.best, self.chosen = solution, rules
            self._report(solution)
        return solution.score

    def _cost_table(self, space: Sequence[Rule]) -> CostTable | None:
        task = self.task
        only_weak = all(rule.cost for rule in space)
        if task.single_answer and not only_weak:
            raise task.examples[task.single_answer[0]].place.error(
                "#order ranks with weak constraints alone, and this task has other candidates. "
                "Use #pos and #brave_ordering."
            )
        if not only_weak or not task.orderings:
            return None
        coverage, worlds, single = CoverageTest(task, []), {}, set(task.single_answer)
        sides = {side for ordering in task.orderings for side in (ordering.first, ordering.second)}
        for index in sorted(sides):
            found = coverage.answers(task.examples[index], 2)
            if len(found) == 1:
                worlds[index] = found[0]
            elif index in single:
                raise task.examples[index].place.error(
                    f"a side of this #order has {'several' if found else 'no'} answer sets, and "
                    "needs exactly one. Use #pos with #brave_ordering or #cautious_ordering."
                )
        features = {rule.cost.feature for rule in space if rule.cost}
        if len(worlds) < len(sides) or len(features) * len(worlds) > MAX_CELLS:
            return None
        others = (index for index in range(len(task.examples)) if index not in worlds)
        self.always_failing = list(coverage.failures(others))
        return CostTable(task, space, worlds)

"""The conflict-driven loop: propose a hypothesis, test it, and learn from how it fails."""

import math
from collections.abc import Sequence
from itertools import combinations

from dvae.symbolic.las.check import Failure
from dvae.symbolic.las.chooser import Chooser, Proposal
from dvae.symbolic.las.grounding import Grounder
from dvae.symbolic.las.judge import Judge
from dvae.symbolic.las.lessons import Teacher
from dvae.symbolic.las.rules import Rule

# Effort is counted in conflicts and proposals, never in seconds, so that a task has one answer.
_CONFLICTS = 2_000
_PROPOSALS = 300


class Stage:
    """The search over some candidates, which are sorted by length."""

    def __init__(self, judge: Judge, candidates: Sequence[Rule]) -> None:
        self._judge, self._candidates = judge, candidates
        self._grounder = Grounder(judge.task, candidates)
        self._chooser, self._teacher = self._pair(explaining=False)
        self._lessons: list[tuple[tuple[int, ...], list[Failure]]] = []
        self._taught = 0

    def solve(self, *, patient: bool) -> bool:
        """Whether it proved that these candidates do no better than the judge's best.

        Core-guided search raises the lower bound and is quickest when examples agree. Where it
        stalls, small changes to the best solution and then branch and bound lower the upper one.
        """
        effort = 1
        while not self._exhaust("usc", effort):
            self._improve(effort)
            if self._exhaust("bb", 2 * effort):
                break
            if not patient:
                return False
            effort *= 2
        return True

    def conflict(self) -> list[int]:
        """When there is no solution: few goals that cannot all be covered."""
        chooser, teacher = self._pair(explaining=True)
        for lesson in self._lessons:
            teacher.teach(*lesson)
        return chooser.conflict(_CONFLICTS)

    def _exhaust(self, strategy: str, effort: int, assumptions: Sequence[int] = ()) -> bool:
        for _ in range(effort * _PROPOSALS):
            best = self._judge.best
            below = None if best is None else best.score
            proposal, least = self._chooser.propose(
                below, strategy, effort * _CONFLICTS, assumptions
            )
            if proposal is None or (self._test(proposal) and (least or strategy == "usc")):
                return least
        return False

    def _improve(self, effort: int) -> None:
        """Adds to the best solution, or replaces one or two of its rules, while that helps."""
        judge, numbers = self._judge, {rule: k for k, rule in enumerate(self._candidates)}
        longest, before = max((rule.length for rule in self._candidates), default=0), None
        while judge.best is not before:
            before, chosen = judge.best, [numbers[r] for r in judge.chosen if r in numbers]
            for dropped in range(min(2, len(chosen)) + 1):
                for keep in combinations(chosen, len(chosen) - dropped):
                    if judge.best is before:
                        assumptions = self._chooser.near(keep, longest * max(1, dropped))
                        self._exhaust("bb", effort, assumptions)

    def _test(self, proposal: Proposal) -> bool:
        """Whether the proposal is as good as it claims. If not, the chooser learns why."""
        judge = self._judge
        rules = [self._candidates[k] for k in proposal.hypothesis]
        score: float = sum(rule.length for rule in rules)
        to_beat = math.inf if judge.best is None else judge.best.score
        batch = 1 + self._taught // 8  # Most tasks turn on a few examples, but noisy ones on all.
        failed: list[int] = []
        news: list[Failure] = []
        for failure in judge.failures(rules):
            score += judge.goals[failure.goal].penalty or math.inf
            failed.append(failure.goal)
            if failure.goal not in proposal.paid and len(news) < batch:
                news.append(failure)
            if score >= to_beat and len(news) == batch:
                break
        if score < to_beat:
            judge.keep(rules, failed)
        judge.try_first([failure.goal for failure in news])
        self._taught += len(news)
        self._lessons.append((proposal.hypothesis, news))
        self._teacher.teach(proposal.hypothesis, news)
        return not news

    def _pair(self, *, explaining: bool) -> tuple[Chooser, Teacher]:
        task, candidates = self._judge.task, self._candidates
        chooser = Chooser(task, candidates, explaining=explaining)
        return chooser, Teacher(task, candidates, self._grounder, self._judge.table, chooser)

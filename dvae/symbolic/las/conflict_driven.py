"""The conflict-driven loop: propose a hypothesis, test its coverage, and analyse its failures."""

import math
from collections.abc import Sequence
from itertools import combinations

from dvae.symbolic.las.conflict_analysis import ConflictAnalyser
from dvae.symbolic.las.coverage import Failure
from dvae.symbolic.las.grounding import Grounder
from dvae.symbolic.las.hypothesis_solver import HypothesisSolver, Proposal
from dvae.symbolic.las.rules import Rule
from dvae.symbolic.las.scorer import Scorer

# Effort is counted in conflicts and proposals, never in seconds, so that a task has one answer.
_CONFLICTS = 2_000
_PROPOSALS = 300


class ConflictDrivenSearch:
    """Conflict-driven ILP over a list of candidates that is sorted by length."""

    def __init__(self, scorer: Scorer, candidates: Sequence[Rule]) -> None:
        self._scorer, self._candidates = scorer, candidates
        self._grounder = Grounder(scorer.task, candidates)
        self._solver, self._analyser = self._new_solver(explaining=False)
        self._conflicts: list[tuple[tuple[int, ...], list[Failure]]] = []
        self._analysed = 0

    def solve(self, *, patient: bool) -> bool:
        """Whether it proved that these candidates do no better than the scorer's best.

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
        """For an unsatisfiable task, a small set of goals that cannot all be covered."""
        solver, analyser = self._new_solver(explaining=True)
        for hypothesis, failures in self._conflicts:
            analyser.add_constraints(hypothesis, failures)
        return solver.conflict(_CONFLICTS)

    def _exhaust(self, strategy: str, effort: int, assumptions: Sequence[int] = ()) -> bool:
        for _ in range(effort * _PROPOSALS):
            best = self._scorer.best
            below = None if best is None else best.score
            proposal, least = self._solver.propose(
                below, strategy, effort * _CONFLICTS, assumptions
            )
            if proposal is None or (self._test(proposal) and (least or strategy == "usc")):
                return least
        return False

    def _improve(self, effort: int) -> None:
        """Large neighbourhood search: replaces up to two rules of the best solution at a time."""
        scorer, numbers = self._scorer, {rule: k for k, rule in enumerate(self._candidates)}
        longest, before = max((rule.length for rule in self._candidates), default=0), None
        while scorer.best is not before:
            before, chosen = scorer.best, [numbers[r] for r in scorer.chosen if r in numbers]
            for dropped in range(min(2, len(chosen)) + 1):
                for keep in combinations(chosen, len(chosen) - dropped):
                    if scorer.best is before:
                        assumptions = self._solver.near(keep, longest * max(1, dropped))
                        self._exhaust("bb", effort, assumptions)

    def _test(self, proposal: Proposal) -> bool:
        """Whether the proposal's cost is its true score. If not, adds coverage constraints."""
        scorer = self._scorer
        rules = [self._candidates[k] for k in proposal.hypothesis]
        score: float = sum(rule.length for rule in rules)
        to_beat = math.inf if scorer.best is None else scorer.best.score
        batch = 1 + self._analysed // 8  # Most tasks turn on a few examples, but noisy ones on all.
        failed: list[int] = []
        conflicts: list[Failure] = []
        for failure in scorer.failures(rules):
            score += scorer.goals[failure.goal].penalty or math.inf
            failed.append(failure.goal)
            if failure.goal not in proposal.paid and len(conflicts) < batch:
                conflicts.append(failure)
            if score >= to_beat and len(conflicts) == batch:
                break
        if score < to_beat:
            scorer.keep(rules, failed)
        scorer.try_first([failure.goal for failure in conflicts])
        self._analysed += len(conflicts)
        self._conflicts.append((proposal.hypothesis, conflicts))
        self._analyser.add_constraints(proposal.hypothesis, conflicts)
        return not conflicts

    def _new_solver(self, *, explaining: bool) -> tuple[HypothesisSolver, ConflictAnalyser]:
        task, candidates = self._scorer.task, self._candidates
        solver = HypothesisSolver(task, candidates, explaining=explaining)
        return solver, ConflictAnalyser(
            task, candidates, self._grounder, self._scorer.table, solver
        )

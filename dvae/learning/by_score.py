"""The thesis's objective: priorities of least length plus penalty, with a proof where possible."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dvae.learning.cross_validation import clearly_best
from dvae.learning.folds import Fold, pair_groups, validation_folds
from dvae.learning.settings import Settings
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.language.columns import Column
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.symbolic.language.vocabulary import MAX_BODIES, Vocabulary
from dvae.symbolic.ranking import beam
from dvae.symbolic.ranking import search as ranking_search
from dvae.symbolic.ranking.task import Hypothesis, Limits, Orderings
from dvae.tables.items import ItemTable, take_items

MOST_RULES = 5


class ScoreFit:
    """Fits preference rules by their score, choosing their size by cross-validation.

    Items outside `orderings` play no part.
    """

    def __init__(
        self,
        items: ItemTable,
        columns: Sequence[Column],
        orderings: Orderings,
        settings: Settings,
        deadline: Deadline,
    ) -> None:
        seen, ends = np.unique([orderings.better, orderings.worse], return_inverse=True)
        better, worse = ends.reshape(2, -1)
        self._orderings = Orderings(
            better, worse, orderings.weights * settings.example_cost, orderings.ties
        )
        self._columns, self._settings = columns, settings
        self._vocabulary = Vocabulary(take_items(items, seen), columns)
        self._met: dict[tuple[int, int], list[Hypothesis]] = defaultdict(list)
        first_half = deadline.share(0.5)
        self._max_literals, self._limits = self._choose_size(first_half)
        self._candidates = self._vocabulary.candidates(self._max_literals)
        self.found = ranking_search.best(
            self._candidates,
            self._orderings,
            self._limits,
            prove=settings.prove,
            start=self._met[self._max_literals, self._limits.rules],
            deadline=deadline,
        )
        self.rules = self.read(self.found.hypothesis)
        self.stopped = deadline.reason or first_half.reason

    def read(self, hypothesis: Hypothesis) -> PreferenceRules:
        return PreferenceRules.from_hypothesis(
            hypothesis, self._vocabulary, self._candidates, self._columns
        )

    def space(self) -> dict[str, Any]:
        """The space that was searched, which is what `optimal` refers to."""
        return {
            "max_literals": self._max_literals,
            "max_rules": self._limits.rules,
            "max_levels": min(self._limits),
            **self._vocabulary.limits,
            "candidates": len(self._candidates.lengths),
        }

    def meanings(self, hypothesis: Hypothesis) -> list[bytes]:
        """A key for each rule, equal for two rules that order the items in the same way."""
        costs = self._candidates.costs(tuple((term,) for level in hypothesis for term in level))
        return [np.unique(row, return_inverse=True)[1].tobytes() for row in costs]

    def refit(self, counts: np.ndarray, deadline: Deadline) -> list[bytes]:
        """The meanings of the rules that the fast search finds with each choice so many times."""
        drawn = replace(self._orderings, weights=self._orderings.weights * counts)
        found = ranking_search.plausible(
            self._candidates, drawn.take(counts > 0), self._limits, width=8, deadline=deadline
        )
        return self.meanings(next(iter(found)))

    def _limits_for(self, rules: int) -> Limits:
        return Limits(rules, self._settings.max_levels or rules)

    def _choose_size(self, deadline: Deadline) -> tuple[int, Limits]:
        """Starts from one literal and the most rules, and departs only for a clear gain."""
        settings = self._settings
        most = settings.max_rules or max(MOST_RULES, settings.max_levels or 0)
        widths = [settings.max_literals or 1]
        if not settings.max_literals and self._vocabulary.count(2) <= MAX_BODIES:
            widths.append(2)
        counts = [most] if settings.max_rules else list(range(most, 0, -1))
        sizes = [(width, count) for width in widths for count in counts]
        chosen = sizes[0]
        folds = validation_folds(pair_groups(self._orderings), settings.seed)
        if len(sizes) > 1 and folds:
            credit = np.concatenate([self._validate(w, counts, folds, deadline) for w in widths])
            best = clearly_best(credit, allowance=float(self._orderings.weights.mean()))
            # Only a large task runs out of time here, and that can support the largest size.
            chosen = (widths[-1], most) if deadline.passed() else sizes[best]
        return chosen[0], self._limits_for(chosen[1])

    def _validate(
        self, width: int, counts: Sequence[int], folds: Sequence[Fold], deadline: Deadline
    ) -> np.ndarray:
        """The held-out credit [count, choice] of the best hypothesis of each size."""
        candidates = self._vocabulary.candidates(width)
        credit = np.zeros((len(counts), len(self._orderings)))
        for fold in folds:
            if deadline.passed():
                break
            train, test = self._orderings.take(fold.train), self._orderings.take(fold.test)
            limits = self._limits_for(counts[0])
            found = ranking_search.plausible(candidates, train, limits, width=4, deadline=deadline)
            for row, count in zip(credit, counts, strict=True):
                hypothesis = next(h for h in found if beam.size(h) <= count)
                self._met[width, count].append(hypothesis)
                outcomes = test.outcomes(candidates.costs(hypothesis))
                right = np.where(test.ties, outcomes == 0, (outcomes + 1) / 2)
                row[fold.test] = right * test.weights
        return credit[:, np.concatenate([fold.test for fold in folds])]

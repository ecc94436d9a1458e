"""The thesis's objective: priorities of least length plus penalty, with a proof where possible."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from dvae.learning.accuracy import clearly_best
from dvae.learning.baselines import DenseInputs
from dvae.learning.crowd import CrowdPrior
from dvae.learning.dense import fit_dense
from dvae.learning.learner import Findings, Fit, Learner, preference_predictions
from dvae.learning.settings import Settings
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.language.columns import Column, with_decimals
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.symbolic.language.vocabulary import MAX_BODIES, Vocabulary
from dvae.symbolic.ranking import beam
from dvae.symbolic.ranking import search as ranking_search
from dvae.symbolic.ranking.task import Hypothesis, Limits
from dvae.tables.items import ItemTable, take_items
from dvae.tables.judgements import Judgements
from dvae.targets.folds import Fold, pair_groups, validation_folds
from dvae.targets.orderings import Orderings

MOST_RULES = 5


class ScoreLearner(Learner):
    """Fits preference rules by their score. It takes choices alone."""

    has_probabilities = False

    def __init__(self, items: ItemTable, columns: Sequence[Column], settings: Settings) -> None:
        self.items, self.settings, self.notes = items, settings, []
        self.columns = [with_decimals(c, items) for c in columns if c.name not in settings.forbid]
        self.inputs = DenseInputs(items, columns)

    def fit(
        self,
        judgements: Judgements,
        deadline: Deadline,
        prior: CrowdPrior | None = None,
        *,
        final: bool = True,
    ) -> "ScoreFit":
        return ScoreFit(self, judgements, deadline, prove=final and self.settings.prove)


class ScoreFit(Fit):
    """The rules of least score, whose size is chosen by cross-validation.

    Items that were not judged play no part.
    """

    def __init__(
        self, learner: ScoreLearner, judgements: Judgements, deadline: Deadline, prove: bool
    ) -> None:
        self._learner, self._likelihood, self._deadline = learner, judgements.likelihood, deadline
        items, columns, settings = learner.items, learner.columns, learner.settings
        orderings = judgements.orderings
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
        self._found = ranking_search.best(
            self._candidates,
            self._orderings,
            self._limits,
            prove=prove,
            start=self._met[self._max_literals, self._limits.rules],
            deadline=deadline,
        )
        self.stopped = deadline.reason or first_half.reason

    def findings(self) -> Findings:
        inputs = self._learner.inputs
        second = inputs.tie_breaker(fit_dense(inputs.of_columns, self._likelihood).weights)
        space = {
            "max_literals": self._max_literals,
            "max_rules": self._limits.rules,
            "max_levels": min(self._limits),
            **self._vocabulary.limits,
            "candidates": len(self._candidates.lengths),
        }
        return Findings(
            rules=replace(self._read(self._found.hypothesis), tie_breaker=second.to_json()),
            space=space,
            alternatives=list(map(self._read, self._found.alternatives)),
            optimal=self._found.optimal,
        )

    def predictions(self) -> dict[str | int, np.ndarray]:
        inputs = self._learner.inputs
        return preference_predictions(
            self._read(self._found.hypothesis).costs(self._learner.items),
            fit_dense(inputs.of_columns, self._likelihood),
            fit_dense(inputs.everything, self._likelihood),
        )

    def meanings(self) -> list[Hashable]:
        return self._meanings(self._found.hypothesis)

    def resampled(self, counts: np.ndarray) -> list[Hashable]:
        """By the fast search alone, at the same size."""
        drawn = replace(self._orderings, weights=self._orderings.weights * counts).take(counts > 0)
        found = ranking_search.plausible(
            self._candidates, drawn, self._limits, width=8, deadline=self._deadline
        )
        return self._meanings(next(iter(found)))

    def _read(self, hypothesis: Hypothesis) -> PreferenceRules:
        return PreferenceRules.from_hypothesis(
            hypothesis, self._vocabulary, self._candidates, self._columns
        )

    def _meanings(self, hypothesis: Hypothesis) -> list[Hashable]:
        """A key for each rule, equal for two rules that order the items in the same way."""
        costs = self._candidates.costs(tuple((term,) for level in hypothesis for term in level))
        return [np.unique(row, return_inverse=True)[1].tobytes() for row in costs]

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

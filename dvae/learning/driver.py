"""From judgements to a result: one fit, its folds and its stability.

Preferences, labels, each person's rules and the choosing page all come through here.
"""

import copy
import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from dvae.errors import DvaeError
from dvae.learning import tuning
from dvae.learning.by_evidence import EvidenceFit, EvidenceLearner
from dvae.learning.by_score import ScoreLearner
from dvae.learning.crowd import CrowdPrior
from dvae.learning.differences import compare_groups
from dvae.learning.labels_by_score import LabelScoreLearner
from dvae.learning.learner import Fit, Learner
from dvae.learning.record import training_record
from dvae.learning.result import Counts, Result
from dvae.learning.settings import Settings
from dvae.learning.validation import bootstrap_stability, cross_validate
from dvae.learning.vetting import vetted
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.language.columns import column_kinds
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.tables.items import ItemTable, take_items
from dvae.tables.judgements import MAX_TOTAL_WEIGHT, Judgements
from dvae.targets.folds import Fold, TooFewToSplit

logger = logging.getLogger(__name__)

Priors = Callable[[int | None], CrowdPrior | None]
"""Gives the prior for the fold of this number, or for None the prior for all the judgements."""

_BOOTSTRAP_SAMPLES = 20


class Driver:
    """Prepared for one item table, so that any judgements of it can be learnt from.

    Args:
        items: Every item. Rules are fitted to suit a random sample of them.
        needed: The rows that may be judged.
        task: "preferences" or "labels".
        settings: How to learn.
        fingerprint: Of the concepts in `items`, if they were discovered in images.
        real: How many of the first items are real, if the rest were drawn by a model.

    Attributes:
        rows: The rows of `items` that the learner keeps, in ascending order.
    """

    def __init__(
        self,
        items: ItemTable,
        needed: np.ndarray,
        task: str,
        settings: Settings,
        fingerprint: str | None = None,
        real: int | None = None,
    ) -> None:
        self.settings, self._fingerprint = settings, fingerprint
        self._columns = column_kinds(items, settings.ordered, settings.nominal)
        usable, self._notes = vetted(items, self._columns)
        sample = np.random.default_rng(0).permutation(real or len(items.ids))[: tuning.POPULATION]
        by_evidence = task == "preferences" and not settings.by_score
        self.rows = np.union1d(needed, sample) if by_evidence else needed
        kept = items if len(self.rows) == len(items.ids) else take_items(items, self.rows)
        self.learner: Learner
        if by_evidence:
            population = np.searchsorted(self.rows, sample)
            self.learner = EvidenceLearner(kept, usable, settings, population)
        elif task == "labels":
            self.learner = LabelScoreLearner(kept, usable, settings)
        else:  # The thesis's space has every column.
            self.learner, self._notes = ScoreLearner(kept, self._columns, settings), []

    def forbidding(self, columns: Collection[str]) -> "Driver":
        """The same driver, whose rules may not use these columns either."""
        other = copy.copy(self)
        other.settings = replace(self.settings, forbid=(*self.settings.forbid, *columns))
        other.learner = copy.copy(self.learner)
        other.learner.settings = other.settings
        return other

    def folds(self, judgements: Judgements) -> list[Fold]:
        """Those that were asked for; by default, as many as the judgements can fill, up to five."""
        settings, target = self.settings, judgements.target
        hold_out = settings.held_out(judgements)
        if settings.folds:
            return target.folds(judgements, hold_out, settings.folds, settings.seed)
        if settings.folds is None and self.learner.has_probabilities:
            for count in range(tuning.FOLDS, 1, -1):
                try:
                    return target.folds(judgements, hold_out, count, settings.seed)
                except TooFewToSplit:
                    continue
        return []

    def learn(
        self,
        judgements: Judgements,
        deadline: Deadline,
        *,
        priors: Priors = lambda fold: None,
        folds: Sequence[Fold] | None = None,
        compare: str | None = None,
    ) -> Result:
        """Learns from judgements of the learner's items, and tests on `folds` or on its own."""
        folds = self.folds(judgements) if folds is None else folds
        settings, hold_out = self.settings, self.settings.held_out(judgements)
        fit = self.learner.fit(judgements, deadline, priors(None))
        result = self.describe(fit, judgements)
        if compare is not None and isinstance(fit, EvidenceFit):
            labels, conditions = judgements.column(compare, "--compare"), fit.learner.conditions
            comparison = compare_groups(fit.posterior, conditions, compare, labels, settings.seed)
            result = replace(result, comparison=comparison)

        def in_fold(seen: Judgements, number: int) -> Fit:
            return self.learner.fit(seen, deadline, priors(number), final=False)

        cv, fits = cross_validate(judgements, folds, hold_out, in_fold, deadline)
        stability = self._stability(fit, fits, judgements, deadline) or []
        figures = [r._replace(stability=s) for r, s in zip(result.figures, stability, strict=False)]
        rules = result.rules
        at_chance = cv is not None and cv.models["rules"].interval[0] <= 0.5
        if isinstance(rules, PreferenceRules) and rules.verdict == "clear" and at_chance:
            rules = replace(rules, verdict="weak")
        return replace(
            result,
            rules=rules,
            figures=[*figures, *result.figures[len(figures) :]],
            cv=cv,
            stopped=deadline.reason or fit.stopped,
        )

    def describe(self, fit: Fit, judgements: Judgements) -> Result:
        """The result of one fit, without folds."""
        found = fit.findings()
        rules, *alternatives = (
            replace(own, fingerprint=self._fingerprint)
            for own in (found.rules, *found.alternatives)
        )
        record = training_record(rules, judgements)
        people = len(np.unique(judgements.people))
        named = people > 1 or (judgements.reading and judgements.reading.people)
        return Result(
            **found._replace(rules=rules, alternatives=alternatives)._asdict(),
            **record._replace(penalty=record.penalty * self.settings.example_cost)._asdict(),
            length=rules.length,
            nouns=judgements.target.nouns,
            counts=Counts(len(judgements), len(judgements.judged), people if named else None),
            agreement=judgements.target.agreement(judgements),
            columns=self._columns,
            notes=[*self._notes, *self.learner.notes],
            reading=judgements.reading if judgements.sheet else None,
        )

    def _stability(
        self, fit: Fit, in_folds: Sequence[Fit], judgements: Judgements, deadline: Deadline
    ) -> list[float] | None:
        """The share of the folds, or of bootstrap samples, that learn each rule again."""
        settings, resamples = self.settings, self.settings.resamples
        if resamples is None and self.learner.has_probabilities:
            found = [own.meanings() for own in in_folds]
            hits = [sum(meaning in own for own in found) for meaning in fit.meanings()]
            return [count / len(found) for count in hits] if found else None
        if resamples is None:
            resamples = _BOOTSTRAP_SAMPLES if settings.folds else 0
        units = judgements.target.units(judgements, settings.held_out(judgements))
        return bootstrap_stability(fit, units, resamples, settings.seed, deadline)


def prepare(
    judgements: Judgements, settings: Settings, fingerprint: str | None = None
) -> tuple[Driver, Judgements]:
    """Checks the judgements, and gives a driver for them and the same over its learner's items."""
    target = judgements.target
    if settings.by_score and target.task == "preferences":
        judgements = judgements.as_choices()
    if not judgements.decisive:
        raise DvaeError(target.undecided)
    if judgements.weights.sum() * settings.example_cost > MAX_TOTAL_WEIGHT:
        raise DvaeError(
            f"The penalties add up to more than {MAX_TOTAL_WEIGHT:,}, which is as much as clingo "
            "can count. Scale the weights down, or lower --penalty."
        )
    hold_out, noun = settings.held_out(judgements), target.nouns.judgements
    if hold_out == "groups" and None in judgements.group_names:
        raise DvaeError(
            f"Holding out groups needs each {noun[:-1]}'s group. Name it with --groups."
        )
    if settings.hold_out not in (None, hold_out):
        logger.warning("%s are not pairs, so the folds hold out items.", noun.capitalize())
    driver = Driver(judgements.items, judgements.judged, target.task, settings, fingerprint)
    shown = np.searchsorted(driver.rows, judgements.shown)
    return driver, replace(judgements, items=driver.learner.items, shown=shown)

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
from dvae.learning.accuracy import CrossValidation
from dvae.learning.baselines import checked_features
from dvae.learning.by_evidence import EvidenceLearner
from dvae.learning.by_score import ScoreLearner
from dvae.learning.controls import control_matrix, with_controls
from dvae.learning.crowd import CrowdPrior
from dvae.learning.differences import compare_groups
from dvae.learning.duplicates import duplicate_distance, duplicate_groups, joined
from dvae.learning.effects import effects, tested_columns
from dvae.learning.fit import EvidenceFit
from dvae.learning.labels_by_points import LabelLearner
from dvae.learning.labels_by_score import LabelScoreLearner
from dvae.learning.learner import Fit, Learner
from dvae.learning.record import training_record
from dvae.learning.result import Counts, Result
from dvae.learning.settings import Settings
from dvae.learning.validation import bootstrap_stability, cross_validate
from dvae.learning.verdict import reconciled
from dvae.learning.vetting import vetted
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.language.columns import column_kinds
from dvae.tables.items import ItemTable, column_called, take_items
from dvae.tables.judgements import MAX_TOTAL_WEIGHT, Judgements
from dvae.targets.folds import Fold, TooFewToSplit
from dvae.targets.rates import Rates

logger = logging.getLogger(__name__)

Priors = Callable[[int | None], CrowdPrior | None]
"""Gives the prior for the fold of this number, or for None the prior for all the judgements."""

_BOOTSTRAP_SAMPLES = 20
_MANY_ITEMS = 20
_MOSTLY_ONCE = 0.75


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
        items = with_controls(items, settings.control)
        self._columns = column_kinds(items, settings.ordered, settings.nominal)
        self._controls = [column for column in self._columns if column.name in settings.control]
        self._tested = tested_columns(items, self._columns, settings.test)
        usable, self._notes = vetted(items, [c for c in self._columns if c not in self._controls])
        if settings.control and task == "preferences":
            if settings.form == "priorities":
                raise DvaeError("--control needs rules of points. Leave out --form=priorities.")
            settings = replace(settings, form="points")
        sample = np.random.default_rng(0).permutation(real or len(items.ids))[: tuning.POPULATION]
        by_evidence = task == "preferences" and not settings.by_score
        self.rows = np.union1d(needed, sample) if by_evidence else needed
        kept = items if len(self.rows) == len(items.ids) else take_items(items, self.rows)
        self._duplicate_distance = 0.0
        if items.features is not None and not settings.by_score:
            self._duplicate_distance = duplicate_distance(checked_features(items)[sample])
        self.learner: Learner
        if by_evidence:
            population = np.searchsorted(self.rows, sample)
            self.learner = EvidenceLearner(kept, usable, settings, population)
        elif task == "labels":
            kind = LabelScoreLearner if settings.by_score else LabelLearner
            self.learner = kind(kept, usable, settings)
        else:  # The thesis's space has every column.
            self.learner, self._notes = ScoreLearner(kept, self._columns, settings), []

    def forbidding(self, columns: Collection[str]) -> "Driver":
        """The same driver, whose rules may not use these columns either."""
        other = copy.copy(self)
        other.settings = replace(self.settings, forbid=(*self.settings.forbid, *columns))
        other.learner = copy.copy(self.learner)
        other.learner.settings = other.settings
        return other

    def clustered(self, judgements: Judgements) -> Judgements:
        """The judgements with their controls, near duplicates and any groups that are held out.

        Groups of whole items count as clusters do, and any other groups as people do.
        """
        items, rows = judgements.items, judgements.judged
        if not len(rows) or self.settings.by_score:
            return judgements
        if self._controls:
            judgements = replace(judgements, controls=control_matrix(items, self._controls, rows))
        own = np.arange(len(rows))
        if items.features is not None and self._duplicate_distance:
            own = duplicate_groups(items.features[rows], self._duplicate_distance)
        if self.settings.hold_out == "groups":
            places, groups = np.searchsorted(rows, judgements.shown), np.zeros(len(rows), int)
            groups[places] = judgements.groups
            if (groups[places] == judgements.groups).all():
                own = joined(own, groups)
                if judgements.reading and judgements.reading.people is None:
                    judgements = replace(judgements, people=np.zeros(len(judgements), int))
            else:
                judgements = replace(judgements, batches=True)
        if own.max() + 1 == len(rows):
            return judgements
        clusters = np.full(len(items.ids), -1)
        clusters[rows] = own
        judgements = replace(judgements, clusters=clusters)
        return replace(judgements, contrasted=self.learner.contrasts_tell_more(judgements))

    def folds(self, judgements: Judgements, hold_out: str | None = None) -> list[Fold]:
        """Those that were asked for; by default, as many as the judgements can fill, up to five."""
        settings, hold_out = self.settings, hold_out or self.settings.held_out(judgements)
        if settings.folds:
            return judgements.target.folds(judgements, hold_out, settings.folds, settings.seed)
        if settings.folds is None and self.learner.has_probabilities:
            return self._usual_folds(judgements, hold_out)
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

        def tested(
            folds: Sequence[Fold], hold_out: str
        ) -> tuple[CrossValidation | None, list[Fit]]:
            def in_fold(seen: Judgements, number: int) -> Fit:
                return self.learner.fit(seen, deadline, priors(number), final=False)

            inflation = tuning.SHARED_NOISE if result.verdict == "none" else tuning.SHARED_TRAINING
            return cross_validate(judgements, folds, hold_out, in_fold, deadline, inflation)

        cv, fits = tested(folds, hold_out)
        if cv and self._only_knows_items(result, cv, judgements):
            by_items = tested(self._usual_folds(judgements, "items"), "items")
            cv, fits = by_items if by_items[0] else (cv, fits)
        check = cv
        if cv is None and result.verdict == "clear" and not self.learner.tests_itself:
            check = tested(self._usual_folds(judgements, hold_out), hold_out)[0]
        rules = result.rules
        if check is not None:
            doubt = (result.evidence or {}).get("doubt")
            rules = reconciled(rules, check, _tests_new_items(check, judgements), doubt)
        stability = self._stability(fit, fits, judgements, deadline) or []
        figures = [r._replace(stability=s) for r, s in zip(result.figures, stability, strict=False)]
        return replace(
            result,
            rules=rules,
            figures=[*figures, *result.figures[len(figures) :]],
            cv=cv,
            effects=effects(judgements, self._tested, rules) if self._tested else (),
            stopped=deadline.reason or fit.stopped,
        )

    def describe_fit(self, judgements: Judgements, deadline: Deadline) -> Result:
        """The result of these judgements, without folds."""
        return self.describe(self.learner.fit(judgements, deadline), judgements)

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
        items = len(judgements.judged)
        clusters = len(np.unique(judgements.cluster_of(judgements.judged)))
        independent = clusters if clusters < items else None
        return Result(
            **found._replace(rules=rules, alternatives=alternatives)._asdict(),
            **record._replace(penalty=record.penalty * self.settings.example_cost)._asdict(),
            length=rules.length,
            nouns=judgements.target.nouns,
            counts=Counts(len(judgements), items, people if named else None, independent),
            contrasted=judgements.contrasted,
            controls=list(self.settings.control),
            agreement=judgements.target.agreement(judgements),
            columns=self._columns,
            notes=[*self._notes, *self.learner.notes],
            reading=judgements.reading if judgements.sheet else None,
        )

    def _usual_folds(self, judgements: Judgements, hold_out: str) -> list[Fold]:
        for count in range(tuning.FOLDS, 1, -1):
            try:
                return judgements.target.folds(judgements, hold_out, count, self.settings.seed)
            except TooFewToSplit:
                continue
        return []

    def _only_knows_items(
        self, result: Result, cv: CrossValidation, judgements: Judgements
    ) -> bool:
        """Whether a rule without evidence wins held-out pairs, perhaps by knowing their items.

        Folds of items then say whether it has learnt anything. A small table is left as it is,
        since its own items are what its rules are for.
        """
        many = judgements.items.features is not None or len(judgements.judged) >= _MANY_ITEMS
        if result.verdict != "none" or self.settings.hold_out or not many:
            return False
        return cv.beats_chance and not _tests_new_items(cv, judgements)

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


def _tests_new_items(cv: CrossValidation, judgements: Judgements) -> bool:
    """Held-out pairs are of new items too, where hardly any item is in two pairs."""
    if cv.hold_out == "items" or (cv.hold_out == "groups" and not judgements.batches):
        return True
    units = judgements.target.units(judgements, judgements.target.hold_outs[0])
    ends = judgements.cluster_of(judgements.shown[:, np.unique(units, return_index=True)[1]])
    return len(ends) == 2 and len(np.unique(ends)) > _MOSTLY_ONCE * ends.size


def prepare(
    judgements: Judgements, settings: Settings, fingerprint: str | None = None
) -> tuple[Driver, Judgements]:
    """Checks the judgements, and gives a driver for them and the same over its learner's items."""
    target = judgements.target
    if settings.by_score and isinstance(target, Rates):
        raise DvaeError("Rates need objective=evidence. Leave out the score.")
    if settings.by_score and target.task == "preferences":
        judgements = judgements.as_choices()
    if not judgements.decisive:
        raise DvaeError(target.undecided)
    are_penalties = not isinstance(judgements.target, Rates)  # Those are trials.
    if are_penalties and judgements.weights.sum() * settings.example_cost > MAX_TOTAL_WEIGHT:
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
    forbid, control = (
        tuple(column_called(judgements.items, name) for name in names)
        for names in (settings.forbid, settings.control)
    )
    settings = replace(settings, forbid=forbid, control=control)
    driver = Driver(judgements.items, judgements.judged, target.task, settings, fingerprint)
    shown = np.searchsorted(driver.rows, judgements.shown)
    return driver, driver.clustered(replace(judgements, items=driver.learner.items, shown=shown))

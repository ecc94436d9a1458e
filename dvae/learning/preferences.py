"""Learns preference rules from an item table and choices or ratings. Nothing here imports JAX."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dvae.errors import DvaeError
from dvae.learning import description
from dvae.learning.baselines import DenseInputs
from dvae.learning.by_score import ScoreFit
from dvae.learning.crowd import CrowdPrior, fit_crowd
from dvae.learning.dense import fit_dense
from dvae.learning.differences import compare_groups, variation
from dvae.learning.folds import Fold, TooFewToSplit
from dvae.learning.held_out import Predictions, check_groups, cross_validate, make_folds, units
from dvae.learning.learner import POPULATION, Fit, Learner
from dvae.learning.observations import Chosen, Observations, Rated, observe
from dvae.learning.results import Learnt
from dvae.learning.settings import FOLDS, Settings, deadline_for
from dvae.learning.stability import reappearance
from dvae.learning.vetting import vetted
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.language import user_programs
from dvae.symbolic.language.columns import Column, column_kinds, with_decimals
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.symbolic.ranking.task import dense_ranks
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable, take_items
from dvae.tables.judgements import Judgements

logger = logging.getLogger(__name__)

Given = Sequence[Choice] | Judgements
Priors = Callable[[int | None], CrowdPrior | None]
"""Gives the prior for the fold of this number, or for None the prior for all the judgements."""


def learn_preferences(
    items: ItemTable,
    choices: Given,
    *,
    fingerprint: str | None = None,
    prior: CrowdPrior | None = None,
    compare: str | None = None,
    **options: Any,
) -> Learnt[PreferenceRules]:
    """Finds a short rule that explains the choices or ratings, and says how far to trust it.

    Args:
        items: Every item that is judged. Others are welcome: the rule is fitted to suit them all.
        choices: Which item was preferred to which, or what `read_judgements` gave for `items`.
        fingerprint: Of the concepts in `items`, if they were discovered in images.
        prior: What `crowd_prior` made of other people's judgements, for one new person.
        compare: A column of the judgements' file that puts people in groups, to test.
        **options: The fields of `Settings`, such as `form`, `max_conditions` and `folds`.

    Example:
        >>> items = ItemTable(tuple("abcdefgh"), {"price": tuple("31415926")})
        >>> cheaper = [Choice(*pair) for pair in "ba bc ga ac ce eh hf dg df gh af".split()]
        >>> learn_preferences(items, cheaper).rules.phrases()
        ['prefer lower price']
    """
    settings = Settings(**options)
    if settings.by_score and (prior is not None or compare is not None):
        raise DvaeError("A prior and a comparison need objective=evidence. Leave out the score.")
    with deadline_for(settings) as deadline:
        task = PreferenceTask(items, choices, settings, fingerprint, deadline)
        return task.learn(np.arange(len(task.observations)), lambda _: prior, compare)


def assess(
    rules: PreferenceRules,
    items: ItemTable,
    choices: Given,
    prior: CrowdPrior | None = None,
    **options: Any,
) -> Learnt[PreferenceRules]:
    """The figures of rules that this learner has already found from these judgements."""
    settings = Settings(**options)
    with deadline_for(settings) as deadline:
        task = PreferenceTask(items, choices, settings, rules.fingerprint, deadline)
        rows = np.arange(len(task.observations))
        again = task.learn(rows, lambda _: prior)
        result = task._result(rules, rows, task.observations, [], optimal=False, space=again.space)
    return replace(result, cv=again.cv)


def crowd_prior(items: ItemTable, choices: Given, **options: Any) -> CrowdPrior:
    """What many people's choices or ratings lead one to expect of a new person.

    Give it to `learn_preferences` as `prior`. Each judgement's `group` is its person.
    """
    settings, judgements = Settings(**options), as_judgements(items, choices)
    items = judgements.items
    columns, _ = vetted(items, column_kinds(items, settings.ordered, settings.nominal))
    with deadline_for(settings) as deadline:
        features = DenseInputs(items, columns).everything
        return fit_crowd(items.ids, features, observe(judgements), deadline)


def as_judgements(items: ItemTable, given: Given) -> Judgements:
    """Judgements keep their own attributes if they took them from their file."""
    if not isinstance(given, Judgements):
        return Judgements(items, choices=list(given))
    answers = {name for names in given.reading.used.values() for name in names}
    if items is given.items or answers & (items.columns.keys() - given.items.columns.keys()):
        return given
    return replace(given, items=items)


class PreferenceTask:
    """Items and judgements, prepared once so that any part of the judgements can be learnt from.

    Attributes:
        judgements: As they were given; for the score, as pairs.
        observations: The same, over the rows of `items`.
        items: The judged items, and a sample of the others.
        learner: None for the score.
    """

    def __init__(
        self,
        items: ItemTable,
        given: Given,
        settings: Settings,
        fingerprint: str | None,
        deadline: Deadline,
    ) -> None:
        self.settings, self.deadline, self._fingerprint = settings, deadline, fingerprint
        judgements = as_judgements(items, given)
        by_items = (judgements.ratings or judgements.ranked) and not settings.by_score
        self.hold_out = settings.hold_out or ("items" if by_items else "pairs")
        if judgements.ratings and settings.by_score:
            judgements = replace(judgements, choices=judgements.pairs(), ratings=())
        elif judgements.ratings and self.hold_out == "pairs":
            logger.warning("Ratings are not pairs, so the folds hold out items instead.")
            self.hold_out = "items"
        self.judgements, items = judgements, judgements.items
        self.columns = column_kinds(items, settings.ordered, settings.nominal)
        observations = observe(judgements, settings.example_cost)
        check_groups(self.hold_out, [one.group for one in judgements.choices or judgements.ratings])
        sample = np.random.default_rng(0).permutation(len(items.ids))[:POPULATION]
        kept = np.union1d(observations.items, sample[: 0 if settings.by_score else None])
        self.items = items if len(kept) == len(items.ids) else take_items(items, kept)
        self.observations = replace(observations, items=np.searchsorted(kept, observations.items))
        self.learner, self.notes = None, list[str]()
        self._background, self._background_inputs = "", list[Column]()
        if settings.by_score:
            self._usable = [
                with_decimals(c, items) for c in self.columns if c.name not in settings.forbid
            ]
            self._inputs = DenseInputs(self.items, self.columns)
        else:
            usable, self.notes = vetted(self.items, self.columns)
            derived = self._define(os.fspath(settings.background)) if settings.background else []
            self.learner = Learner(
                self.items, usable + derived, settings, np.searchsorted(kept, sample)
            )

    def folds(self, observations: Observations) -> list[Fold]:
        """Those that were asked for; by default, five if the judgements can fill them."""
        count = self.settings.folds
        if count is not None or self.learner is None:
            return (
                make_folds(observations, self.hold_out, count, self.settings.seed) if count else []
            )
        for count in range(FOLDS, 1, -1):
            try:
                return make_folds(observations, self.hold_out, count, self.settings.seed)
            except TooFewToSplit:
                continue
        return []

    def learn(
        self,
        rows: np.ndarray,
        priors: Priors,
        compare: str | None = None,
        folds: list[Fold] | None = None,
    ) -> Learnt[PreferenceRules]:
        """Learns from these judgements, and tests on `folds` of them or on its own."""
        observations = self.observations.take(rows)
        folds = self.folds(observations) if folds is None else folds
        if self.learner is None:
            return self._by_score(rows, observations, folds)
        labels = None if compare is None else self.judgements.column(compare, "--compare")
        learner, deadline = self.learner, self.deadline
        fit = learner.fit(observations, prior=priors(None), deadline=deadline)
        comparison = None
        if compare is not None and labels is not None:
            comparison = compare_groups(fit, compare, labels, self.settings.seed)
        result = self._described(fit, rows)

        def in_fold(seen: Observations, fold: int) -> Predictions:
            own = learner.fit(seen, prior=priors(fold), deadline=deadline)
            second, box = (m.utilities.round(5) for m in (own.tie_breaker, own.posterior.dense))
            return Predictions(own.costs, second, box, own.by_size(), _meanings(own))

        def resampled(counts: np.ndarray) -> list[object]:
            drawn = replace(observations, weights=observations.weights * counts).take(counts > 0)
            return _meanings(learner.fit(drawn, prior=fit.prior, deadline=deadline))

        cv, fitted = cross_validate(observations, folds, self.hold_out, in_fold, deadline)
        stability = reappearance(
            _meanings(fit),
            resampled,
            units(observations, self.hold_out),
            resamples=0 if deadline.reason else self.settings.resamples or 0,
            seed=self.settings.seed,
            deadline=deadline,
        )
        if self.settings.resamples is None and fitted:
            stability = [
                sum(own in f.meanings for f in fitted) / len(fitted) for own in _meanings(fit)
            ]
        for detail, share in zip(result.details, stability or (), strict=False):
            detail["stability"] = share
        rules = result.rules
        if rules.verdict == "clear" and cv and cv.models["rules"].interval[0] <= 0.5:
            rules = replace(rules, verdict="weak")
        return replace(result, rules=rules, cv=cv, stopped=deadline.reason, comparison=comparison)

    def _define(self, path: str) -> list[Column]:
        """Adds the background's atoms to the items, and gives their columns."""
        program = user_programs.read_program(path)
        if program.weighs:
            raise DvaeError(
                f"{path}: background knowledge may not have weak constraints. Remove them."
            )
        inputs = user_programs.inputs(program.attributes, self.items, self.columns)
        self.items, derived = user_programs.with_definitions(path, program.text, self.items, inputs)
        self._background, self._background_inputs = program.text, inputs
        if not derived:
            self.notes.append(f"Nothing that {path} defines tells the items apart.")
        return derived

    def _completed(self, rules: PreferenceRules) -> PreferenceRules:
        """With the fingerprint, and the background and its columns if the rules need them."""
        rules = replace(rules, fingerprint=self._fingerprint)
        if not any(column.derived for column in rules.columns):
            return rules
        more = [column for column in self._background_inputs if column.name not in rules.by_name]
        return replace(rules, background=self._background, columns=(*rules.columns, *more))

    def _described(self, fit: Fit, rows: np.ndarray) -> Learnt[PreferenceRules]:
        learner, observations = fit.learner, fit.posterior.observations
        rules = replace(
            self._completed(fit.rules(new_items=self.hold_out == "items")),
            tie_breaker=learner.inputs.tie_breaker(fit.tie_breaker.weights).to_json(),
        )
        if isinstance(observations, Rated):
            rules = replace(rules, rating=description.rating_model(rules, self.items, observations))
        space = {
            "max_conditions": learner.size.conditions,
            "max_literals": learner.max_literals,
            "max_rules": learner.size.rules,
            "max_levels": learner.size.levels,
            "candidates": len(fit.posterior.terms),
        }
        evidence = {**fit.evidence._asdict(), "dispersion": fit.posterior.dispersion}
        return self._result(
            rules,
            rows,
            observations,
            [] if self.deadline.passed() else fit.alternatives(),
            optimal=False,
            space=space,
            evidence=evidence | {"accounts": fit.posterior.shares},
            variation=variation(fit),
        )

    def _by_score(
        self, rows: np.ndarray, observations: Observations, folds: list[Fold]
    ) -> Learnt[PreferenceRules]:
        settings, deadline, inputs = self.settings, self.deadline, self._inputs
        fit = ScoreFit(self.items, self._usable, observations.orderings, settings, deadline)
        second = inputs.tie_breaker(fit_dense(inputs.of_columns, observations.likelihood).weights)

        def in_fold(seen: Observations, _: int) -> Predictions:
            own = ScoreFit(
                self.items, self._usable, seen.orderings, replace(settings, prove=False), deadline
            )
            deadline.reason = own.stopped
            both = inputs.of_columns, inputs.everything
            second, box = (fit_dense(x, seen.likelihood).utilities.round(5) for x in both)
            return Predictions(own.rules.costs(self.items), second, box)

        cv, _ = cross_validate(observations, folds, self.hold_out, in_fold, deadline)
        stability = reappearance(
            fit.meanings(fit.found.hypothesis),
            lambda counts: fit.refit(counts, deadline),
            units(observations, self.hold_out),
            resamples=0 if deadline.reason else settings.bootstrap_samples,
            seed=settings.seed,
            deadline=deadline,
        )
        rules = replace(fit.rules, tie_breaker=second.to_json())
        others = [fit.read(other) for other in fit.found.alternatives]
        result = self._result(
            rules,
            rows,
            observations,
            others,
            stability,
            optimal=fit.found.optimal,
            space=fit.space(),
        )
        return replace(result, cv=cv, stopped=deadline.reason or fit.stopped)

    def _result(
        self,
        rules: PreferenceRules,
        rows: np.ndarray,
        observations: Observations,
        alternatives: Sequence[PreferenceRules],
        stability: Sequence[float] | None = None,
        **fields: Any,
    ) -> Learnt[PreferenceRules]:
        pairs, own = observations.orderings, rules.rule_costs(self.items)
        costs = rules.by_level(own)
        outcomes = pairs.outcomes(costs)
        if isinstance(observations, Chosen):
            penalty = pairs.penalty(outcomes) * self.settings.example_cost
            choices = [self.judgements.choices[row] for row in rows.tolist()]
            unexplained = description.unexplained_choices(choices, outcomes)
        else:
            penalty = observations.penalty(dense_ranks(costs))
            unexplained = description.unexplained_ratings(self.items, observations, outcomes)
        people = len(np.unique(observations.people))
        counts = {
            "choices" if isinstance(observations, Chosen) else "ratings": len(observations),
            "items": len(np.unique(observations.items)),
            "people": people if people > 1 or self.judgements.reading.people else None,
        }
        return Learnt(
            rules=self._completed(rules),
            length=rules.length,
            penalty=penalty,
            train_accuracy=pairs.accuracy(outcomes) or 0.0,
            train_ties=float(np.average(outcomes == 0, weights=pairs.weights * ~pairs.ties)),
            cv=None,
            stopped=None,
            examples=len(observations),
            columns=self.columns,
            details=description.details(rules, own, pairs, stability),
            alternatives=list(map(self._completed, alternatives)),
            unexplained=unexplained,
            counts=counts,
            agreement=observations.agreement(),
            notes=self.notes,
            reading=self.judgements.reading if self.judgements.sheet is not None else None,
            **fields,
        )


def _meanings(fit: Fit) -> list[object]:
    """For each rule, its columns and direction, wherever it cuts them."""
    terms = fit.posterior.terms
    return [
        (terms.columns[t], w > 0) for t, w in zip(fit.rule.terms, fit.rule.weights, strict=True)
    ]

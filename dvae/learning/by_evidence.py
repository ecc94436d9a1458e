"""The default learner: from judgements to a posterior, and from that to one short rule.

What depends only on the items is prepared once, so that folds, people and new answers cost only
a refit.
"""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from dvae.errors import DvaeError
from dvae.learning import tuning
from dvae.learning.baselines import DenseInputs
from dvae.learning.crowd import CrowdPrior, fit_black_box
from dvae.learning.dense import Dense
from dvae.learning.duplicates import contrasts_tell_more
from dvae.learning.fit import EvidenceFit
from dvae.learning.learner import Learner
from dvae.learning.posterior import Posterior
from dvae.learning.settings import Settings
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.language import user_programs
from dvae.symbolic.language.columns import Column, column_kinds
from dvae.symbolic.language.conditions import Conditions
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.symbolic.language.requirements import Requirements, read_requirements
from dvae.symbolic.ranking import points, priorities
from dvae.symbolic.ranking.projection import Projection
from dvae.symbolic.ranking.terms import Size, Terms
from dvae.tables.items import ItemTable, no_such_column
from dvae.tables.judgements import Judgements
from dvae.targets.likelihoods import Comparisons, Likelihood, Scores

_LEAST_LEFT = 0.01  # The share of its variance that controls must leave a term.
_CELLS = 4_000_000  # Terms times rows that a search takes. More terms are screened first.


class EvidenceLearner(Learner):
    """Fits preference rules by Bayesian variable selection.

    Args:
        items: Every item that may be judged.
        columns: Those that rules may use.
        settings: The form and the limits of the rules.
        population: The rows that the rules are meant for, if not all.
    """

    def __init__(
        self,
        items: ItemTable,
        columns: Sequence[Column],
        settings: Settings,
        population: np.ndarray | None = None,
    ) -> None:
        for name in settings.forbid:
            if name not in items.columns:
                raise DvaeError(no_such_column(items, name))
        self.items, self.settings, self.notes = items, settings, []
        self._background, self._background_inputs = "", list[Column]()
        if settings.background:
            columns = [*columns, *self._define(os.fspath(settings.background))]
            items = self.items
        random = np.random.default_rng(0)
        rows = np.arange(len(items.ids)) if population is None else population
        self.population = np.sort(random.permutation(rows)[: tuning.POPULATION])
        self.requirements = Requirements()
        if settings.require:
            nominal = (column.name for column in columns if not column.ordered)
            several = [name for name in nominal if len({*items.columns[name]} - {None}) > 2]
            self.requirements = read_requirements(os.fspath(settings.require), items, several)
        self.conditions = Conditions(items, columns, self.population)
        self.inputs = DenseInputs(items, columns, self.conditions.numbers, self.population)
        self.typical_pairs = random.choice(self.population, (2, 1000))
        self._spreads = self.conditions.terms.values[self.population].std(axis=0) + 0.02
        needed = (settings.max_rules or settings.max_levels or 0) * (settings.max_literals or 1)
        conditions = settings.max_conditions or max(tuning.MOST_CONDITIONS, needed)
        rules = min(conditions, settings.max_rules or conditions)
        self.size = Size(conditions, rules, min(rules, settings.max_levels or rules))
        self.max_literals = min(conditions, settings.max_literals or 2)

    def fit(
        self,
        judgements: Judgements,
        deadline: Deadline,
        prior: CrowdPrior | None = None,
        *,
        final: bool = True,
    ) -> EvidenceFit:
        """With no judgements, the rule is the prior's."""
        likelihood = judgements.likelihood
        dense = self.dense(judgements, prior, deadline)
        terms = self._terms(likelihood, self.settings.forbid)
        if judgements.controls is not None:
            terms = _held_fixed(terms, judgements)
        searched = self._screened(terms, len(likelihood), dense)
        some = terms if searched is None else terms.take(searched)
        models, form = {}, self.settings.form
        if len(some) and len(likelihood):
            design = likelihood.design(some.values)
            if form != "priorities":
                models["points"] = points.search(some, design, likelihood, self.size, deadline)
            if form != "points" and isinstance(likelihood, Comparisons):
                models["priorities"] = priorities.search(
                    some, design, likelihood, self.size, deadline
                )
            elif form == "priorities":
                pairs = _some_pairs(judgements)
                design = pairs.design(some.values)
                models["priorities"] = priorities.search(some, design, pairs, self.size, deadline)
        if searched is not None:
            models = {
                form: [m._replace(terms=tuple(searched[list(m.terms)].tolist())) for m in found]
                for form, found in models.items()
            }
        guided = prior is not None or self.items.features is not None
        models = {form: found for form, found in models.items() if found}
        dense_prior = tuning.DENSE_IF_GUIDED if guided else tuning.DENSE_IF_PLAIN
        posterior = Posterior(
            judgements,
            terms,
            np.arange(len(terms)) if searched is None else searched,
            models,
            dense,
            dense_prior,
        )
        return EvidenceFit(self, posterior, prior, deadline, final)

    def contrasts_tell_more(self, judgements: Judgements) -> bool:
        if judgements.clusters is None or not isinstance(judgements.likelihood, Scores):
            return False
        rows, terms = judgements.judged, self.conditions.terms
        clusters = np.unique(judgements.cluster_of(rows), return_inverse=True)[1]
        scores = judgements.likelihood.values
        return contrasts_tell_more(terms.values[rows], terms.prices, scores, clusters)

    def dense(self, judgements: Judgements, prior: CrowdPrior | None, deadline: Deadline) -> Dense:
        """The black box."""
        return fit_black_box(self.items.ids, self.inputs.everything, judgements, prior, deadline)

    def completed(self, rules: PreferenceRules) -> PreferenceRules:
        """With the background knowledge and its columns, if the rules need them."""
        if not any(column.derived for column in rules.columns):
            return rules
        more = [column for column in self._background_inputs if column.name not in rules.by_name]
        return replace(rules, background=self._background, columns=(*rules.columns, *more))

    def _define(self, path: str) -> list[Column]:
        """Adds the background's atoms to the items, and gives their columns."""
        program = user_programs.read_program(path)
        if program.weighs:
            raise DvaeError(
                f"{path}: background knowledge may not have weak constraints. Remove them."
            )
        columns = column_kinds(self.items, self.settings.ordered, self.settings.nominal)
        inputs = user_programs.inputs(program.attributes, self.items, columns)
        self.items, derived = user_programs.with_definitions(path, program.text, self.items, inputs)
        self._background, self._background_inputs = program.text, inputs
        if not derived:
            self.notes.append(f"Nothing that {path} defines tells the items apart.")
        return derived

    def _terms(self, likelihood: Likelihood, forbid: Collection[str]) -> Terms:
        """The allowed conditions, and conjunctions of those that do most alone."""
        terms, allowed = self.conditions.terms, self.conditions.allowed(forbid)
        kept = terms if allowed.all() else terms.take(np.flatnonzero(allowed))
        if self.max_literals == 1 or not len(kept):
            return kept
        slope, _ = likelihood.derivatives(np.zeros(len(likelihood), np.float32))
        count = len(terms.values)
        if isinstance(likelihood, Comparisons):
            lead = np.bincount(likelihood.first, slope, count) - np.bincount(
                likelihood.second, slope, count
            )
        else:
            lead = np.bincount(likelihood.items, slope, count)
        promise = np.abs(lead.astype(np.float32) @ terms.values) / self._spreads
        return kept + self.conditions.conjunctions(
            np.where(allowed, promise, -1), self.max_literals
        )

    def _screened(self, terms: Terms, rows: int, dense: Dense) -> np.ndarray | None:
        """If the terms are too many to search, those that do most at each step of a greedy fit."""
        room = max(100, _CELLS // max(1, rows))
        if len(terms) <= room or rows <= 500:
            return None
        projection = Projection(terms, self.population, dense.utilities, 0.0)
        return projection.screen(room, self.size.rules + 1)


def _held_fixed(terms: Terms, judgements: Judgements) -> Terms:
    """What the controls leave of each term (Frisch and Waugh, 1933), if they leave anything."""
    values, rows = judgements.held_fixed(terms.values), judgements.judged
    left = values[rows].var(axis=0) > _LEAST_LEFT * terms.values[rows].var(axis=0)
    return replace(terms, values=values).take(np.flatnonzero(left))


def _some_pairs(judgements: Judgements) -> Comparisons:
    """Ratings as pairs, weighted so that each item counts once."""
    pairs = judgements.orderings
    wins = np.full(len(pairs), len(judgements.likelihood) / max(1, len(pairs)))
    return Comparisons(pairs.better, pairs.worse, wins, 0 * wins, 0 * wins)

"""The default learner: from judgements to a posterior, and from that to one short rule.

What depends only on the items is prepared once, so that folds, people and new answers cost only
a refit.
"""

import math
import os
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dvae.errors import DvaeError
from dvae.learning import tuning
from dvae.learning.baselines import DenseInputs
from dvae.learning.crowd import CrowdPrior
from dvae.learning.dense import Dense, Width, fit_dense
from dvae.learning.differences import variation
from dvae.learning.learner import Findings, Fit, Learner, preference_predictions
from dvae.learning.posterior import Posterior
from dvae.learning.rank import rating_model
from dvae.learning.settings import Settings
from dvae.learning.verdict import Evidence, probabilities, verdict, weigh
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.language import user_programs
from dvae.symbolic.language.columns import Column, column_kinds
from dvae.symbolic.language.conditions import Conditions
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.symbolic.ranking import points, priorities
from dvae.symbolic.ranking.projection import Projected, Projection
from dvae.symbolic.ranking.terms import Rule, Size, Terms
from dvae.symbolic.tuning import FIRM
from dvae.tables.items import ItemTable, no_such_column
from dvae.tables.judgements import Judgements
from dvae.targets.likelihoods import Comparisons, Likelihood
from dvae.targets.orderings import first_verdict
from dvae.targets.ratings import Ratings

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
    ) -> "EvidenceFit":
        """With no judgements, the rule is the prior's."""
        likelihood = judgements.likelihood
        dense = self.dense(likelihood, prior, deadline)
        terms = self._terms(likelihood, self.settings.forbid)
        searched = self._screened(terms, len(likelihood), dense, deadline)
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
        posterior = Posterior(judgements, terms, models, dense, dense_prior)
        return EvidenceFit(self, posterior, prior, deadline)

    def dense(self, likelihood: Likelihood, prior: CrowdPrior | None, deadline: Deadline) -> Dense:
        """The black box."""
        if prior is None:
            return fit_dense(self.inputs.everything, likelihood, deadline=deadline)
        features, offset = prior.inputs(self.items.ids, self.inputs.everything)
        return fit_dense(
            features,
            likelihood,
            offset=offset,
            width=Width(*tuning.AROUND_THE_CROWD_WIDTH),
            deadline=deadline,
        )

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

    def _screened(
        self, terms: Terms, rows: int, dense: Dense, deadline: Deadline
    ) -> np.ndarray | None:
        """If the terms are too many to search, those that do most at each step of a greedy fit."""
        room = max(100, _CELLS // max(1, rows))
        if len(terms) <= room or rows <= 500:
            return None
        projection = Projection(terms, self.population, dense.utilities, 0.0)
        return projection.shortlist(room, self.size.rules + 1)


def _some_pairs(judgements: Judgements) -> Comparisons:
    """Ratings as pairs, weighted so that each item counts once."""
    pairs = judgements.orderings
    wins = np.full(len(pairs), len(judgements.likelihood) / max(1, len(pairs)))
    return Comparisons(pairs.better, pairs.worse, wins, 0 * wins, 0 * wins)


@dataclass(frozen=True)
class EvidenceFit(Fit):
    """A posterior, and the short rule that it expects to be most accurate."""

    learner: EvidenceLearner
    posterior: Posterior
    prior: CrowdPrior | None
    deadline: Deadline

    @property
    def judgements(self) -> Judgements:
        return self.posterior.judgements

    @cached_property
    def rule(self) -> Rule:
        learner, shares = self.learner, self.posterior.shares
        form = learner.settings.form
        in_turn = [member[1:] for member in self.posterior.members if member[0] == "priorities"]
        if not len(self.posterior.terms) or not (self.prior or self.judgements.decisive):
            return Rule("priorities")
        if in_turn and (form == "priorities" or max(shares.values()) == shares["priorities"]):
            models, weights = zip(*in_turn, strict=True)
            return priorities.choose(
                self.posterior.terms,
                models,
                np.array(weights) / sum(weights),
                learner.typical_pairs,
                learner.size,
                tuning.LEAST_GAIN_OF_PRIORITY,
            )
        if form == "priorities" or not self._path or self._path[0][0].explained < 1e-6:
            return Rule("priorities")
        prices = [self._price(options[0]) for options in self._path]
        worths = [own[0].accuracy - price for own, price in zip(self._path, prices, strict=True)]
        near = [k for k, worth in enumerate(worths) if worth > max(worths) - tuning.NEAR_ACCURACY]
        rule = self._projection.rounded(
            [option for k in near for option in self._path[k]],
            [prices[k] for k in near for _ in self._path[k]],
            shares["dense"],
        )
        return rule if form == "points" else self._in_turn(rule)

    @cached_property
    def costs(self) -> np.ndarray:
        """The rule's cost [level, item]."""
        return self.rule.costs(self.posterior.terms)

    @cached_property
    def tie_breaker(self) -> Dense:
        """The dense model over the columns alone, which can be saved with the rules."""
        if self.learner.items.features is None and self.prior is None:
            return self.posterior.dense
        inputs, likelihood = self.learner.inputs, self.judgements.likelihood
        return fit_dense(inputs.of_columns, likelihood, deadline=self.deadline)

    @cached_property
    def evidence(self) -> Evidence:
        return weigh(
            self.posterior, lambda tempered: self.learner.dense(tempered, self.prior, self.deadline)
        )

    @cached_property
    def rules(self) -> PreferenceRules:
        """The rule with its probabilities and verdict."""
        learner, posterior = self.learner, self.posterior
        chances = probabilities(posterior, self.rule, self.evidence, learner.population)
        new_items = learner.settings.held_out(self.judgements) == "items"
        rules = replace(
            learner.completed(learner.conditions.rules(posterior.terms, self.rule)),
            probabilities=tuple(round(chance, 3) for chance in chances.tolist()),
            verdict=verdict(self.evidence, chances, new_items),
            tie_breaker=learner.inputs.tie_breaker(self.tie_breaker.weights).to_json(),
        )
        if isinstance(self.judgements.target, Ratings):
            rules = replace(rules, rating=rating_model(rules, self.judgements))
        return rules

    def findings(self) -> Findings:
        size, posterior = self.learner.size, self.posterior
        space = {
            "max_conditions": size.conditions,
            "max_literals": self.learner.max_literals,
            "max_rules": size.rules,
            "max_levels": size.levels,
            "candidates": len(posterior.terms),
        }
        return Findings(
            rules=self.rules,
            space=space,
            alternatives=[] if self.deadline.passed() else self._alternatives(),
            evidence=self.evidence._asdict()
            | {"dispersion": posterior.dispersion, "accounts": posterior.shares},
            variation=variation(posterior, self.rule),
        )

    def predictions(self) -> dict[str | int, np.ndarray]:
        found = preference_predictions(self.costs, self.tie_breaker, self.posterior.dense)
        return found | {size: -sums[None] for size, sums in enumerate(self._sums(), 1)}

    def meanings(self) -> list[Hashable]:
        """For each rule, its columns and direction, wherever it cuts them."""
        signs = zip(self.rule.terms, self.rule.weights, strict=True)
        return [(self.posterior.terms.columns[term], weight > 0) for term, weight in signs]

    def resampled(self, counts: np.ndarray) -> list[Hashable]:
        drawn = self.judgements.resampled(counts)
        return self.learner.fit(drawn, self.deadline, self.prior).meanings()

    def _alternatives(self, count: int = 3) -> list[PreferenceRules]:
        """Rules that the judgements favour about as much, and that order the items otherwise."""
        posterior, rules = self.posterior, list[Rule]()
        if posterior.shares["dense"] < 0.5:
            for form, model, weight in posterior.members[: 2 * count]:
                if weight < posterior.members[0][2] / 3:
                    break
                if form == "points":
                    rules.append(self._projection.rounded([self._projection.fit(model.terms)]))
                else:
                    rules.append(
                        Rule(form, model.terms, tuple(np.sign(model.weights).astype(int).tolist()))
                    )
        distinct = {self._order(self.rule): self.rule}
        for rule in rules:
            distinct.setdefault(
                self._order(rule),
                rule if self.learner.settings.form == "points" else self._in_turn(rule),
            )
        others = list(distinct.values())[1 : count + 1]
        written = (self.learner.conditions.rules(posterior.terms, rule) for rule in others)
        return list(map(self.learner.completed, written))

    def _sums(self) -> list[np.ndarray]:
        """The utilities [item] of the best sum of 1, 2, ... conditions, to beyond the limit."""
        most = self.learner.size.conditions + tuning.FURTHER_CONDITIONS
        values = self.posterior.terms.values
        path = self._projection.greedy(most) if self.posterior.models else []
        return [(values[:, list(p.terms)].astype(np.float64) @ p.weights).round(9) for p in path]

    @cached_property
    def _projection(self) -> Projection:
        rows = self.learner.population
        return Projection(self.posterior.terms, rows, *self.posterior.reference(rows))

    @cached_property
    def _path(self) -> list[list[Projected]]:
        start = [model.terms for _, model, _ in self.posterior.members[:2]]
        return self._projection.path(self.learner.size, start, self.deadline)

    def _price(self, projected: Projected) -> float:
        """The accuracy that its conditions must add. Those that are firm need add none.

        The likelier it is that the taste is a few priorities, the more a guess must add.
        """
        posterior, signs = self.posterior, np.sign(projected.weights)
        doubtful = np.ones(len(signs), bool)
        if posterior.shares["dense"] < 1 - FIRM:
            doubtful = posterior.inclusion(projected.terms, signs, self.learner.population) < FIRM
        each = (
            tuning.LEAST_GAIN_OF_POINTS
            + tuning.LEAST_GAIN_OF_PRIORITY * posterior.shares["priorities"]
        )
        return each * float(posterior.terms.lengths[list(projected.terms)] @ doubtful)

    def _in_turn(self, rule: Rule) -> Rule:
        """Points of which each outweighs all later ones are priorities, and read better so."""
        if rule.form != "points" or len(rule.terms) > self.learner.size.levels:
            return rule
        ranges = np.ptp(rule.gains(self.posterior.terms), axis=1)
        order = np.argsort(-ranges, kind="stable")
        for place, k in enumerate(order[:-1]):
            if (
                self.posterior.terms.graded[rule.terms[k]]
                or ranges[k] <= ranges[order[place + 1 :]].sum()
            ):
                return rule
        signs = tuple(int(math.copysign(1, rule.weights[k])) for k in order)
        return Rule("priorities", tuple(rule.terms[k] for k in order), signs)

    def _order(self, rule: Rule) -> bytes:
        pairs, costs = self.learner.typical_pairs, rule.costs(self.posterior.terms)
        return first_verdict(costs[:, pairs[0]] - costs[:, pairs[1]]).tobytes()

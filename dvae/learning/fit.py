"""From the default learner's posterior to one short rule."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from dvae.errors import DvaeError
from dvae.learning import replication, tuning
from dvae.learning.crowd import CrowdPrior
from dvae.learning.dense import Dense, fit_dense
from dvae.learning.differences import variation
from dvae.learning.firmness import judge
from dvae.learning.learner import Findings, Fit, preference_predictions
from dvae.learning.posterior import Posterior
from dvae.learning.ranges import outcome_model
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.symbolic.ranking import priorities
from dvae.symbolic.ranking.projection import Projected, Projection
from dvae.symbolic.ranking.selection import Selection, Shortlist
from dvae.symbolic.ranking.terms import Rule
from dvae.tables.judgements import Judgements
from dvae.targets.likelihoods import cluster_means
from dvae.targets.orderings import first_verdict

if TYPE_CHECKING:
    from dvae.learning.by_evidence import EvidenceLearner

_ALTERNATIVES = 3


@dataclass(frozen=True)
class EvidenceFit(Fit):
    """A posterior, and the short rule that it expects to be most accurate."""

    learner: "EvidenceLearner"
    posterior: Posterior
    prior: CrowdPrior | None
    deadline: Deadline
    final: bool = True

    @property
    def judgements(self) -> Judgements:
        return self.posterior.judgements

    @cached_property
    def selection(self) -> Selection | None:
        """The task on which clingo chooses the rule, unless nothing could be learnt."""
        learner = self.learner
        if not len(self.posterior.terms) or not (self.prior or self.judgements.decisive):
            return None
        if (shortlist := self._priorities() or self._points()) is None:
            return None
        form, required = learner.settings.form, learner.requirements.text
        return learner.conditions.selection(
            self.posterior.terms, shortlist, learner.size, form, required
        )

    @cached_property
    def rule(self) -> Rule:
        if self.selection is None:
            return Rule("priorities")
        if (rule := self.selection.solve(prove=self.final)) is None:
            raise DvaeError(
                f"{self.learner.settings.require}: no short rule of likely conditions meets these "
                "constraints. Loosen them, or raise --max_conditions."
            )
        return rule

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
        columns = self.judgements.held_fixed(inputs.of_columns)
        return fit_dense(columns, likelihood, deadline=self.deadline)

    def findings(self) -> Findings:
        learner, posterior, size = self.learner, self.posterior, self.learner.size
        rules, evidence, rivals = judge(self)
        second = learner.inputs.tie_breaker(self.tie_breaker.weights)
        rules = replace(rules, tie_breaker=second.to_json())
        rules = replace(rules, rating=outcome_model(rules, posterior, learner.population))
        if self.selection is not None:
            signed = zip(
                self.selection.shortlist.terms, self.selection.shortlist.signs, strict=True
            )
            phrases = [learner.conditions.phrase(posterior.terms, *one) for one in signed]
            rules = replace(rules, selection=self.selection.program(phrases))
        space = {
            "max_conditions": size.conditions,
            "max_literals": learner.max_literals,
            "max_rules": size.rules,
            "max_levels": size.levels,
            "candidates": len(posterior.terms),
        }
        accounts = {"dispersion": posterior.dispersion, "accounts": posterior.shares}
        free = not learner.requirements.text  # Other rules have not been held to the constraints.
        return Findings(
            rules=rules,
            space=space,
            alternatives=self._alternatives() if free and not self.deadline.passed() else [],
            rivals=rivals if free else [],
            evidence=evidence._asdict() | accounts,
            variation=variation(posterior, self.rule, learner.conditions),
        )

    def predictions(self) -> dict[str | int, np.ndarray]:
        found = preference_predictions(self.costs, self.tie_breaker, self.posterior.dense)
        most = self.learner.size.conditions + tuning.FURTHER_CONDITIONS
        for size, sum_ in enumerate(
            self.projection.greedy(most) if self.posterior.models else (), 1
        ):
            values = self.posterior.terms.values[:, list(sum_.terms)].astype(np.float64)
            found[size] = -(values @ sum_.weights).round(9)[None]
        return found

    def meanings(self) -> list[Hashable]:
        """For each rule, its columns and their directions, wherever it cuts them."""
        return list(map(self.meaning, self.rule.terms, self.rule.weights))

    def resampled(self, counts: np.ndarray) -> list[Hashable]:
        drawn = self.judgements.resampled(counts)
        return self.learner.fit(drawn, self.deadline, self.prior, final=False).meanings()

    def _priorities(self) -> Shortlist | None:
        """If priorities were asked for, or are the likeliest account."""
        posterior, learner, form = self.posterior, self.learner, self.learner.settings.form
        members = [member[1:] for member in posterior.members if member[0] == "priorities"]
        likeliest = max(posterior.shares.values()) == posterior.shares["priorities"]
        if not members or not (form == "priorities" or likeliest):
            return None
        models, weights = zip(*members, strict=True)
        return priorities.shortlist(
            posterior.terms,
            [*models, *posterior.models["priorities"]],
            np.array(weights) / sum(weights),
            learner.typical_pairs,
            learner.size,
            tuning.LEAST_GAIN_OF_PRIORITY,
            self._required_terms(),
        )

    def _points(self) -> Shortlist | None:
        """Around the best sums of the sizes that are about the most accurate."""
        posterior, learner = self.posterior, self.learner
        if self.diffuse:
            path, margin = self._stable_path(), tuning.MARGIN_TO_REPLACE
        else:
            start = [model.terms for _, model, _ in posterior.members[:2]]
            path, margin = self.projection.path(learner.size, start, self.deadline), 0.0
        if learner.settings.form == "priorities" or not path or path[0][0].explained < 1e-6:
            return None
        gains = [self._least_gains(own[0].terms, np.sign(own[0].weights)).sum() for own in path]
        worths = [own[0].accuracy - gain for own, gain in zip(path, gains, strict=True)]
        near = [k for k, worth in enumerate(worths) if worth > max(worths) - tuning.NEAR_ACCURACY]
        rounded = {k: self.projection.rounded(path[k][0], posterior.shares["dense"]) for k in near}
        best = min(near, key=lambda k: rounded[k].loss + gains[k])
        leaders = len(path[best][0].terms)

        def least_gains(terms: Sequence[int], signs: Sequence[int]) -> np.ndarray:
            others = self._least_gain * posterior.terms.lengths[list(terms[leaders:])]
            return np.append(self._least_gains(terms[:leaders], np.array(signs[:leaders])), others)

        rivals: list[Projected] = path[best]
        return self.projection.shortlist(
            rounded[best], rivals, least_gains, self._required_terms(), margin
        )

    def _stable_path(self) -> list[list[Projected]]:
        """The conditions that are most often picked: the first, the first two, and so on."""
        terms, size, rows = self.posterior.terms, self.learner.size, self.learner.population
        if not (stepwise := self.projection.stepwise(size)) or self.judgements.contrasted:
            return stepwise
        design, most = self.projection.centred, min(size.rules, size.conditions)
        counts = replication.most_often_picked(
            self.posterior.dense,
            rows,
            replication.Candidates(design, terms.prices, most),
            stepwise[-1][0].terms,
        )
        votes, commonest = Counter[frozenset[int]](), dict[frozenset[int], int]()
        for term, count in counts.most_common():  # Every cut of a column votes for its commonest.
            votes[terms.columns[term]] += count
            commonest.setdefault(terms.columns[term], term)
        path, chosen, explained = [], tuple[int, ...](), 0.0
        for columns, _ in votes.most_common():
            longer = (*chosen, commonest[columns])
            if len(longer) > size.rules or terms.lengths[list(longer)].sum() > size.conditions:
                continue
            # With few judgements, the draws may favour a term that the mean has no use for.
            if (fitted := self.projection.fit(longer)).explained > explained + 1e-6:
                path.append([fitted])
                chosen, explained = longer, fitted.explained
        floor = stepwise[-1][0].accuracy - tuning.MOST_LOSS_FOR_STABILITY
        return path if path and path[-1][0].accuracy > floor else stepwise

    @property
    def diffuse(self) -> bool:
        """Whether the taste has many small parts, so that no short rule is the true one.

        Many rules then fit about equally. Stability selection picks among them as accurately as a
        full search does, and more often picks the same conditions in another sample.
        """
        return self.posterior.shares["dense"] > 0.5 and self.learner.items.features is not None

    @property
    def _least_gain(self) -> float:
        """The likelier it is that the taste is a few priorities, the more a guess must add."""
        share = self.posterior.shares["priorities"]
        return tuning.LEAST_GAIN_OF_POINTS + tuning.LEAST_GAIN_OF_PRIORITY * share

    def _least_gains(self, terms: Sequence[int], signs: np.ndarray) -> np.ndarray:
        """The accuracy that each term must add. One that the sparse models agree on needs none."""
        posterior, doubtful = self.posterior, np.ones(len(terms), bool)
        if posterior.shares["dense"] < 1 - tuning.AGREED:
            inclusion = posterior.inclusion(tuple(terms), signs, self.learner.population)
            doubtful = inclusion < tuning.AGREED
        return self._least_gain * posterior.terms.lengths[list(terms)] * doubtful

    def _required_terms(self) -> list[tuple[int, int]]:
        """For each column that the user's constraints name, its best term in both directions."""
        terms, columns, found = self.posterior.terms, self.learner.conditions.columns, []
        for place, column in enumerate(columns):
            if column.name in self.learner.requirements.columns:
                own = [k for k, used in enumerate(terms.columns) if used == {place}]
                best = max(own, key=lambda k: self.projection.fit((k,)).explained, default=None)
                found += [] if best is None else [(best, 1), (best, -1)]
        return found

    def meaning(self, term: int, weight: int) -> frozenset[Hashable]:
        """A term's columns and their directions, wherever it cuts them."""
        body, sign = self.posterior.terms.bodies[term], 1 if weight > 0 else -1
        pulls = self.learner.conditions.pulls(body, sign).items()
        if len(pulls) < len(body):
            return frozenset((column, "middle", sign) for column, _ in pulls)
        # One of several classes is known by its own test.
        return frozenset(
            (column, direction) if direction else (max(atom, ~atom), sign if atom >= 0 else -sign)
            for atom, (column, direction) in zip(body, pulls, strict=True)
        )

    def written(self, rule: Rule) -> PreferenceRules:
        """A rule over the posterior's terms, in the columns' names."""
        return self.learner.completed(self.learner.conditions.rules(self.posterior.terms, rule))

    def _alternatives(self) -> list[PreferenceRules]:
        """Sparse rules that the judgements favour about as much, and that order items otherwise."""
        if self.diffuse:
            return self._best_of_a_full_search()
        members, distinct = self.posterior.members, {self._order(self.rule): self.rule}
        for form, model, weight in members[: 2 * _ALTERNATIVES]:
            if self.posterior.shares["dense"] >= 0.5 or weight < members[0][2] / 3:
                break
            if form == "points" and len(model.terms) > 1:
                rule = self.projection.rounded(self.projection.fit(model.terms)).rule
            else:
                signs = tuple(np.sign(model.weights).astype(int).tolist())
                rule = Rule("priorities", model.terms, signs)
            if not self.learner.conditions.pulls_both_ways(self.posterior.terms, rule):
                distinct.setdefault(self._order(rule), rule)
        return list(map(self.written, list(distinct.values())[1 : _ALTERNATIVES + 1]))

    def _best_of_a_full_search(self) -> list[PreferenceRules]:
        """If it has other conditions than the rule, which stability selection picked."""
        rule, projection = self.rule, self.projection
        path = projection.path(self.learner.size, [], self.deadline)[: len(rule.terms)]
        if not path:
            return []
        other, own = projection.rounded(path[-1][0]).rule, projection.fit(rule.terms)
        as_good = path[-1][0].accuracy > own.accuracy - tuning.LEAST_GAIN_OF_POINTS
        is_new = not set(map(self.meaning, other.terms, other.weights)) <= set(self.meanings())
        well_formed = not self.learner.conditions.pulls_both_ways(self.posterior.terms, other)
        return [self.written(other)] if as_good and is_new and well_formed else []

    @cached_property
    def projection(self) -> Projection:
        """Least squares of the posterior's mean utilities on the terms."""
        terms, rows, clusters = (
            self.posterior.terms,
            self.learner.population,
            self.judgements.clusters,
        )
        utilities, uncertainty = self.posterior.reference(rows)
        if self.judgements.contrasted and clusters is not None:
            # The rule is to imitate only the differences within clusters.
            rows, own = np.flatnonzero(clusters >= 0), np.unique(clusters, return_inverse=True)[1]
            within = utilities - cluster_means(utilities, own)[own]
            uncertainty *= within[rows].var() / (utilities[rows].var() + 1e-12)
            values = terms.values - cluster_means(terms.values, own)[own]
            terms, utilities = replace(terms, values=values), within
        return Projection(terms, rows, utilities, uncertainty)

    def _order(self, rule: Rule) -> bytes:
        pairs, costs = self.learner.typical_pairs, rule.costs(self.posterior.terms)
        return first_verdict(costs[:, pairs[0]] - costs[:, pairs[1]]).tobytes()

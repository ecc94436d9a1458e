"""How each rule fares on the judgements that it was learnt from, and what the rules miss."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from dvae.learning.result import LabelMiss, PairMiss, RuleFigures, Rules
from dvae.symbolic.language.label_points import LabelPoints
from dvae.symbolic.language.label_rules import LabelRules
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.tables.choices import Choice
from dvae.tables.judgements import Judgements
from dvae.targets.choices import Choices
from dvae.targets.classes import Classes
from dvae.targets.orderings import Orderings, dense_ranks, first_verdict


class Record(NamedTuple):
    """The fields are those of `Result`, but that `penalty` counts each miss once."""

    figures: list[RuleFigures]
    unexplained: list[PairMiss] | list[LabelMiss]
    penalty: int
    train_accuracy: float
    train_ties: float | None


def training_record(rules: Rules, judgements: Judgements) -> Record:
    judgements = judgements.among(judgements.judged)
    if isinstance(rules, LabelRules):
        return _of_labels(rules, judgements)
    return _of_preferences(rules, judgements)


def _of_labels(rules: LabelRules, judgements: Judgements) -> Record:
    """A rule answers for the items that it decides. The default comes last."""
    assert isinstance(judgements.target, Classes)
    rows, truth = judgements.shown[0], judgements.target.labels(judgements)
    said = np.array(rules.predict(judgements.items), object)[rows]
    right = said == np.array(truth, object)
    if isinstance(rules, LabelPoints):  # Its conditions decide together.
        spreads = rules.rule_values(judgements.items)[:, rows].std(axis=1)
        figures = [RuleFigures(0, 0, effect=float(own / (spreads.sum() or 1))) for own in spreads]
        intercept, slope = rules.log_odds
        fitted = _at_the_ends(rules.points, judgements, np.full(len(figures), slope), intercept)
        figures = _with_differences(figures, 100 * expit(fitted))
        figures.append(RuleFigures(int(right.sum()), int((~right).sum())))
    else:
        deciding = rules.deciding_rules(judgements.items)[rows]
        figures = [
            RuleFigures(int(right[deciding == k].sum()), int((~right[deciding == k]).sum()))
            for k in range(len(rules.rules) + 1)
        ]
    misses = [
        LabelMiss(judgements.items.ids[rows[k]], truth[k], said[k])
        for k in np.flatnonzero(~right).tolist()
    ]
    return Record(figures, misses, len(misses), 1 - len(misses) / len(truth), None)


def _of_preferences(rules: PreferenceRules, judgements: Judgements) -> Record:
    target, pairs, ids = judgements.target, judgements.orderings, judgements.items.ids
    own = rules.rule_costs(judgements.items)
    costs = rules.by_level(own)
    outcomes = pairs.outcomes(costs)
    missed = np.array(target.misses(judgements, outcomes), int)
    if isinstance(target, Choices):
        choices = judgements.take(missed).pairs()
    else:
        choices = [Choice(ids[pairs.better[k]], ids[pairs.worse[k]]) for k in missed]
    misses = [
        PairMiss(choice, {1: choice.winner, 0: None, -1: choice.loser}[outcome])
        for choice, outcome in zip(choices, outcomes[missed].tolist(), strict=True)
    ]
    strict = pairs.weights * ~pairs.ties
    figures = _rule_figures(rules, own, pairs)
    if model := rules.rating:
        unit = 1 if model.outcome == "rating" else 100
        fitted = _at_the_ends(rules, judgements, np.array(model.slopes), model.intercept)
        figures = _with_differences(figures, unit * model.in_own_units(fitted))
    return Record(
        figures,
        misses,
        target.penalty(judgements, dense_ranks(costs)),
        pairs.accuracy(outcomes) or 0.0,
        float(np.average(outcomes == 0, weights=strict)) if strict.any() else 1.0,
    )


def _at_the_ends(
    rules: PreferenceRules, judgements: Judgements, slopes: np.ndarray, intercept: float
) -> np.ndarray:
    """[end, rule]: a regression on the costs, at each rule's better end and at its worse.

    A scale's ends are its outer tenths, as in the report's pictures.
    """
    costs, ends = rules.asp_costs(judgements.items), np.zeros((2, len(rules.rules)))
    for k, (own, rule) in enumerate(zip(np.sort(costs), rules.rules, strict=True)):
        count = max(1, len(own) // 10) if rule.literals[0].graded else 1
        ends[:, k] = own[:count].mean(), own[-count:].mean()
    means = costs.mean(axis=1)
    return intercept + slopes @ means + slopes * (ends - means)


def _with_differences(figures: list[RuleFigures], ends: np.ndarray) -> list[RuleFigures]:
    differences = (ends[0] - ends[1]).tolist()
    return [own._replace(difference=gap) for own, gap in zip(figures, differences, strict=True)]


def _rule_figures(rules: PreferenceRules, costs: np.ndarray, pairs: Orderings) -> list[RuleFigures]:
    """A rule answers for the pairs that higher levels leave tied. `costs` are [rule, item]."""
    levels = np.array([rule.level for rule in rules.rules], int)
    margins = costs[:, pairs.worse] - costs[:, pairs.better]

    def outcomes(count: int) -> np.ndarray:
        """Of the first so many rules."""
        return first_verdict((np.unique(levels)[::-1, None] == levels[:count]) @ margins[:count])

    accuracies = [pairs.accuracy(outcomes(count)) or 0.5 for count in range(len(levels) + 1)]
    reached = [(outcomes(int((levels > level).sum())) == 0) & ~pairs.ties for level in levels]
    sizes = [
        np.abs(row if rules.form == "points" else np.sign(row) * where).sum()
        for row, where in zip(margins, reached, strict=True)
    ]
    return [
        RuleFigures(
            right=int((margins[k, reached[k]] > 0).sum()),
            wrong=int((margins[k, reached[k]] < 0).sum()),
            effect=float(sizes[k] / (sum(sizes) or 1)),
            gain=accuracies[k + 1] - accuracies[k],
        )
        for k in range(len(levels))
    ]

"""Puts the default learner's rule to the three tests of a firm condition."""

import math
from typing import TYPE_CHECKING

import numpy as np

from dvae.learning import replication, tuning
from dvae.learning.dense import fit_dense
from dvae.learning.regression import Regression
from dvae.learning.result import Rival
from dvae.learning.verdict import Evidence, judged, weigh
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.symbolic.ranking.terms import Rule

if TYPE_CHECKING:
    from dvae.learning.fit import EvidenceFit


def judge(fit: "EvidenceFit") -> tuple[PreferenceRules, Evidence, list[Rival]]:
    """The fit's rule with its probabilities and verdict, its evidence, and rival conditions."""
    posterior, rule, terms = fit.posterior, fit.rule, fit.posterior.terms
    rules = fit.written(rule)
    diffuse = posterior.dense.evidence + math.log(posterior.dense_prior)
    over_chance = float(np.logaddexp(posterior.sparse_evidence(), diffuse))
    if not rule.terms or not len(fit.judgements):
        nothing = Evidence(over_chance, min(0.0, over_chance))
        odds = np.full(len(rule.terms), -np.inf)
        return judged(rules, nothing, odds, [0.0] * len(odds), False), nothing, []
    regression, count = Regression(fit.judgements), len(rule.terms)
    which = np.array([*rule.terms, *np.setdiff1d(posterior.searched, rule.terms)], int)
    # A conjunction takes the room of two conditions.
    room = fit.learner.size.conditions - terms.lengths[which[:count]].sum() + count
    candidates = replication.Candidates(
        regression.design(terms.values[:, which]),
        terms.prices[which],
        int(min(room, fit.learner.size.rules)),
    )
    own = candidates.design[:, :count].astype(np.float64) * np.sign(rule.weights)
    black_box = _black_box_evidence(fit, regression)
    evidence, odds = weigh(regression, own, candidates.prices[:count], over_chance, black_box)
    # Nothing could be firm, or there is no time left to find out.
    if evidence.over_items < 0 or fit.deadline.passed():
        return judged(rules, evidence, odds, [0.5] * count, False), evidence, []
    if fit.diffuse and not fit.judgements.contrasted:
        rows, centred = fit.learner.population, fit.projection.centred
        everywhere = candidates._replace(design=centred.take(which, axis=1))
        dense, dispersion = posterior.dense, posterior.dispersion
        samples = replication.reproject(dense, rows, dispersion, everywhere, range(count))
    else:
        samples = [replication.replicate(regression, candidates, range(count))]
    picks = set().union(*(own.picks for own in samples))
    meanings = {pick: fit.meaning(which[pick[0]], pick[1]) for pick in picks}
    wanted = list(map(fit.meaning, rule.terms, rule.weights))
    by_sample = zip(*(own.stability(wanted, meanings) for own in samples), strict=True)
    again = [min(own, key=lambda found: found[0]) for own in by_sample]
    strong = odds.max() >= tuning.FIRM_LOG_ODDS
    holds = strong and replication.beats_chance(regression, candidates)

    def stands_in(place: int, other: int, sign: int) -> bool:
        both = terms.values[fit.learner.population[:, None], which[[place, other]]]
        alike = np.corrcoef(both.T)[0, 1] if both.std(axis=0).all() else 0
        return bool(alike * sign * np.sign(rule.weights[place]) >= tuning.RIVAL_LIKENESS)

    rivals = [
        Rival(place, fit.written(Rule("priorities", (int(which[rival[0]]),), (rival[1],))))
        for place, (_, rival) in enumerate(again)
        if rival and odds[place] > 0 and stands_in(place, *rival)
    ]
    return judged(rules, evidence, odds, [share for share, _ in again], holds), evidence, rivals


def _black_box_evidence(fit: "EvidenceFit", regression: Regression) -> float:
    """Tempered by the design effect of people."""
    posterior, judgements = fit.posterior, fit.judgements
    evidence, dispersion = posterior.dense.evidence, 1 + posterior.dispersions[1]
    if judgements.contrasted:
        return -math.inf
    repeated = regression.paired or regression.count < len(regression.weights)
    if evidence > 0 and repeated:
        # A black box can learn the own appeal of what it sees often, but not from one mean.
        inputs, means = regression.one_row_a_cluster(
            judgements.held_fixed(fit.learner.inputs.everything)
        )
        evidence = min(evidence, fit_dense(inputs, means).evidence)
    if evidence > 0:
        evidence = evidence / dispersion - math.log(dispersion)
    # Where a few outcomes carry all the variance, they are all the evidence that there is.
    squares = regression.weights * np.square(regression.response)
    informative = squares.sum() ** 2 / (squares @ squares + 1e-30)
    return float(min(evidence + math.log(posterior.dense_prior), informative / 2))

"""Whether the judgements show any pattern, and how probable each condition of a rule is.

Evidence is a Bayes factor in which every condition has paid for being picked from many. Under
pure noise, a factor of 20 or more comes at most 1 time in 20 (Markov's inequality).
"""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from dvae.learning.dense import Dense, Width, fit_dense
from dvae.learning.posterior import Posterior
from dvae.learning.tuning import MISFIT, OWN_APPEAL_WIDTH, SOME_EVIDENCE, STRONG_EVIDENCE
from dvae.symbolic.ranking.points import EMPTY, Model, fit_models
from dvae.symbolic.ranking.terms import Rule
from dvae.symbolic.tuning import FIRM
from dvae.targets.likelihoods import Comparisons, Likelihood

_FEW_ITEMS = 300


class Evidence(NamedTuple):
    """Log Bayes factors for a taste that the attributes explain.

    Attributes:
        over_chance: Against answers given at random.
        over_items: Against items that are liked for reasons of their own.
    """

    over_chance: float
    over_items: float


def weigh(posterior: Posterior, refit: Callable[[Likelihood], Dense]) -> Evidence:
    """Counts the evidence by items and people. `refit` fits the black box to weakened choices."""
    judgements, likelihood = posterior.judgements, posterior.judgements.likelihood

    def evidence(dispersion: float) -> float:
        sparse, dense = posterior.sparse_evidence(dispersion), posterior.dense.evidence
        if sparse > 4 * STRONG_EVIDENCE or dense < 0:  # The black box could change no verdict.
            dense = min(dense, dense / dispersion)
        elif isinstance(likelihood, Comparisons) and dispersion > 1.05:
            dense = refit(likelihood.tempered(dispersion)).evidence
        else:
            dense = dense / dispersion - math.log(dispersion)
        return float(np.logaddexp(sparse, dense + math.log(posterior.dense_prior)))

    over_chance = evidence(posterior.dispersion)
    if not isinstance(likelihood, Comparisons) or over_chance < 0:
        return Evidence(over_chance, over_chance)
    # A score test, with the variance that items would have if no attribute mattered.
    nothing, people = np.zeros(len(judgements)), posterior.dispersions[1]
    over_items = evidence(1 + judgements.target.dispersions(judgements, nothing)[0] + people)
    items = judgements.judged
    if (
        over_items < STRONG_EVIDENCE
        and len(items) <= _FEW_ITEMS
        and len(items) < 2 * len(judgements)
    ):
        # That test has little power on few items, so give each a worth of its own and compare.
        first, second = np.searchsorted(items, [likelihood.first, likelihood.second])
        own = replace(likelihood, first=first, second=second).tempered(1 + people)
        rival = fit_dense(np.eye(len(items), dtype=np.float32), own, width=Width(*OWN_APPEAL_WIDTH))
        over_items = max(over_items, evidence(1 + people) - max(0.0, rival.evidence))
    return Evidence(over_chance, min(over_chance, over_items))


def probabilities(
    posterior: Posterior, rule: Rule, evidence: Evidence, rows: np.ndarray
) -> np.ndarray:
    """For each term, the probability that the taste has it, in this direction.

    Among the sparse models that is its inclusion probability. The black box gives every term
    some weight, so there a term must pay for its place, beside the terms before it or beside all.
    """
    if not rule.terms:
        return np.zeros(0)
    dense, signs = posterior.shares["dense"], np.sign(rule.weights)
    chances = (1 - dense) * posterior.inclusion(rule.terms, signs, rows)
    if dense > 1e-3:
        own, likelihood = (
            posterior.terms.take(np.array(rule.terms)),
            posterior.judgements.likelihood,
        )
        design, places = likelihood.design(own.values), tuple(range(len(signs)))

        @functools.cache
        def fitted(some: tuple[int, ...]) -> Model:
            return (
                fit_models(own, design, likelihood, [some], np.zeros((1, len(some))))[0]
                if some
                else EMPTY
            )

        def chance(k: int, some: tuple[int, ...]) -> float:
            both = fitted(some), fitted(tuple(j for j in some if j != k))
            with_it, without = (model.log_weight(MISFIT * posterior.dispersion) for model in both)
            return float(expit(with_it - without) * (both[0].weights[k] * signs[k] > 0))

        chances += [dense * max(chance(k, places[: k + 1]), chance(k, places)) for k in places]
    return np.minimum(1, chances * expit(evidence.over_chance))


def verdict(evidence: Evidence, chances: np.ndarray, new_items: bool) -> str:
    """ "clear", "weak" or "none". With `new_items`, consistent choices alone are not enough."""
    needed = SOME_EVIDENCE if new_items else 1.0
    if not len(chances) or evidence.over_chance < SOME_EVIDENCE or evidence.over_items < needed:
        return "none"
    return "clear" if evidence.over_items >= STRONG_EVIDENCE and chances.max() >= FIRM else "weak"

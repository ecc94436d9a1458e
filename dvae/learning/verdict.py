"""Whether the judgements show any pattern, and which conditions of a rule are firm.

A condition is firm if its evidence is strong, other samples give it again, and the rule beats
chance on what it did not see. A verdict is clear exactly if some condition is firm.

Evidence is a log Bayes factor from a cluster-robust test, in which each condition pays for being
picked from many.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.special import expit

from dvae.learning import tuning
from dvae.learning.accuracy import CrossValidation
from dvae.learning.regression import Regression
from dvae.symbolic.language.rule_set import RuleSet

R = TypeVar("R", bound=RuleSet)


class Evidence(NamedTuple):
    """For a taste that the attributes explain.

    Attributes:
        over_chance: The log Bayes factor against answers given at random.
        over_items: The same against items, or people, that have their own reasons.
        doubt: What else would explain a pattern: "people" who differ, or the "side" of the screen.
        needs: What would do most to settle it: more "items", "answers" or "people".
    """

    over_chance: float
    over_items: float
    doubt: str | None = None
    needs: str = "answers"


def weigh(
    regression: Regression,
    design: np.ndarray,
    prices: np.ndarray,
    over_chance: float,
    black_box: float = -math.inf,
) -> tuple[Evidence, np.ndarray]:
    """The evidence for a rule, and each condition's log odds.

    Args:
        regression: Of the judgements.
        design: [row, condition], each turned so that the rule expects it to be liked.
        prices: [condition], in nats.
        over_chance: The learner's own evidence, which takes all judgements to be independent.
        black_box: The evidence for a pattern of many small parts, which no condition may show.
    """
    nothing = design[:, :0]
    controls = nothing if regression.side is None else regression.side[:, None]
    odds, over_items = _log_odds(regression, design, prices, controls)
    fitted = regression.response - regression.residual(regression.response, design)
    whole, doubt = regression.test(fitted, controls), None
    if controls.size and abs(regression.test(controls[:, 0], nothing).z) > tuning.SIDE_BIAS_Z:
        unadjusted = max(black_box, _log_odds(regression, design, prices, nothing)[1])
        if over_items < tuning.SOME_EVIDENCE <= unadjusted:
            doubt = "side"
    else:
        over_items = float(np.logaddexp(over_items, black_box))
    if whole.people_share > 0.5 and whole.z_people < tuning.PEOPLE_AGREE_Z:
        over_items, doubt = min(over_items, 0.0), doubt or "people"
    needs = (
        "people" if whole.people_share > 0.5 else "items" if whole.item_share > 0.5 else "answers"
    )
    return Evidence(over_chance, min(over_chance, over_items), doubt, needs), odds


def _log_odds(
    regression: Regression, design: np.ndarray, prices: np.ndarray, controls: np.ndarray
) -> tuple[np.ndarray, float]:
    """Of each condition, and of the best few together.

    A condition is tested beside others only if those earn their own price, since conditions that
    were picked to fit the noise leave too little of it.
    """

    one_sided = (
        controls.size and abs(regression.test(controls[:, 0], design[:, :0]).z) > tuning.ONE_SIDED_Z
    )

    @functools.cache
    def log_odds(k: int, others: tuple[int, ...]) -> float:
        test = regression.test(design[:, k], np.hstack([controls, design[:, list(others)]]))
        odds = max(0.0, test.z) ** 2 / 2 - tuning.COEFFICIENT_PRICE - prices[k]
        if test.z_people <= tuning.PEOPLE_AGREE_Z:
            return min(odds, 0.0)
        if one_sided:
            return odds
        return max(odds, regression.sign_test(design[:, k], design[:, list(others)]) - prices[k])

    def together(places: tuple[int, ...]) -> np.ndarray:
        """Of the first 1, 2, ... of them, which could have been picked in any order."""
        in_turn = [log_odds(k, places[:n]) + math.log(n + 1) for n, k in enumerate(places)]
        return np.cumsum(in_turn)

    places = kept = tuple(range(design.shape[1]))
    odds, best = np.zeros(len(places)), float(together(places).max())
    for k in places:  # Forward selection.
        odds[k] = log_odds(k, tuple(np.flatnonzero(odds[:k] > 0).tolist()))
    while kept:  # Backward elimination.
        beside = {k: log_odds(k, tuple(j for j in kept if j != k)) for k in kept}
        joint, worst = float(together(kept)[-1]), min(kept, key=beside.__getitem__)
        best = max(best, joint)
        if beside[worst] > 0:
            odds[list(kept)] = [max(odds[k], min(beside[k], joint)) for k in kept]
            break
        odds[worst] = max(odds[worst], min(beside[worst], joint))
        kept = tuple(k for k in kept if k != worst)
    return odds, max(best, float(odds.max()))


def judged(
    rules: R, evidence: Evidence, odds: np.ndarray, stability: Sequence[float], holds: bool
) -> R:
    """The rules with their probabilities and their verdict.

    Args:
        rules: As they were learnt.
        evidence: For them as a whole.
        odds: The log odds that each is real.
        stability: The share of other samples that give each again.
        holds: Whether the rules beat chance on what they did not see.
    """
    chances = expit(odds) * np.array(stability) * expit(evidence.over_items)
    strong = (odds >= tuning.FIRM_LOG_ODDS) & (evidence.over_items >= tuning.STRONG_EVIDENCE)
    chances = np.where(strong & holds, chances, np.minimum(chances, tuning.MOST_IF_DOUBTED)).round(
        3
    )
    verdict = "weak" if len(odds) and evidence.over_items >= tuning.SOME_EVIDENCE else "none"
    verdict = "clear" if (chances >= rules.firm_from).any() else verdict
    return replace(rules, probabilities=tuple(chances.tolist()), verdict=verdict)


def reconciled(rules: R, cv: CrossValidation, unseen_items: bool, doubt: str | None) -> R:
    """The rules with a verdict and marks that their held-out accuracy does not contradict.

    Accuracy shows a pattern only if it is on `unseen_items`, and nothing else explains it.
    """
    if rules.verdict is None or not rules.rules:
        return rules
    if cv.beats_chance:
        found = rules.verdict == "none" and unseen_items and doubt is None
        return replace(rules, verdict="weak") if found else rules
    chances = tuple(min(chance, tuning.MOST_IF_DOUBTED) for chance in rules.probabilities)
    nothing = rules.verdict == "none" or cv.models["rules"].accuracy <= cv.chance
    return replace(rules, probabilities=chances, verdict="none" if nothing else "weak")

"""What a rule predicts of a new item in the user's own terms, with a 90% range."""

import math

import numpy as np
from scipy.special import expit

from dvae.learning.posterior import Posterior
from dvae.symbolic.language.preference_rules import PreferenceRules, RatingModel
from dvae.tables.judgements import Judgements
from dvae.targets.choices import Choices
from dvae.targets.rates import Rates, item_rates
from dvae.targets.ratings import Ratings, tamed

_KNOTS = 41
_LOGITS = np.linspace(-14, 14, 113)
_LOGISTIC = [_LOGITS.tolist(), [float(f"{share:.6g}") for share in expit(_LOGITS)]]


def outcome_model(
    rules: PreferenceRules, posterior: Posterior, rows: np.ndarray
) -> RatingModel | None:
    """For the target of the posterior's judgements. `rows` are a sample of the items."""
    judgements = posterior.judgements
    if isinstance(judgements.target, Ratings):
        return rating_model(rules, judgements)
    if isinstance(judgements.target, Rates):
        return _rate_model(rules, judgements)
    if isinstance(judgements.target, Choices) and rules.rules and rules.verdict != "none":
        return _choice_model(rules, posterior, rows)
    return None


def rating_model(rules: PreferenceRules, ratings: Judgements) -> RatingModel:
    """Regresses the items' mean ratings on the rules. The range is for a new item's mean."""
    ratings = ratings.among(ratings.judged)
    (item,), (values, ranked) = ratings.shown, tamed(ratings.outcomes)
    unit = np.abs(values).max() or 1.0
    means = np.bincount(item, ratings.weights * values / unit) / np.bincount(item, ratings.weights)
    intercept, slopes, variance = _regression(rules, rules.asp_costs(ratings.items), means)
    ends, knots = (float(ratings.outcomes.min()), float(ratings.outcomes.max())), []
    if ranked:
        given, first = np.unique(ratings.outcomes, return_index=True)
        some = np.unique(np.linspace(0, len(given) - 1, _KNOTS).round().astype(int))
        knots = [values[first[some]].tolist(), given[some].tolist()]
    scaled, spread = tuple((unit * slopes).tolist()), float(unit * math.sqrt(variance))
    return RatingModel(float(unit * intercept), scaled, spread, *ends, knots)


def _rate_model(rules: PreferenceRules, rates: Judgements) -> RatingModel:
    """The range is for the rate that a new item would reach with very many trials."""
    log_odds, reliability, whole = item_rates(rates)
    costs = rules.asp_costs(rates.items)[:, rates.judged]
    intercept, slopes, variance = _regression(rules, costs, log_odds, reliability)
    by_chance = whole * (1 - reliability.mean()) / reliability.mean()
    unexplained = whole - float(np.var(slopes @ costs))
    # The first difference is the steadier with many trials, and the second with few.
    own = variance - by_chance if reliability.mean() > 0.9 else unexplained
    own = max(own, 0) + variance * (1 + 3 * len(costs)) / len(log_odds)
    return RatingModel(intercept, tuple(slopes.tolist()), math.sqrt(own), 0, 1, _LOGISTIC, "rate")


def _choice_model(rules: PreferenceRules, posterior: Posterior, rows: np.ndarray) -> RatingModel:
    """The chance to be chosen over an average item, as far as the posterior knows it."""
    utilities, uncertainty = posterior.reference(rows)
    costs = rules.asp_costs(posterior.judgements.items)[:, rows]
    centred = utilities[rows] - utilities[rows].mean()
    intercept, slopes, variance = _regression(rules, costs, centred)
    spread = math.sqrt(variance + uncertainty)
    return RatingModel(intercept, tuple(slopes.tolist()), spread, 0, 1, _LOGISTIC, "chance")


def _regression(
    rules: PreferenceRules, costs: np.ndarray, values: np.ndarray, weights: np.ndarray | None = None
) -> tuple[float, np.ndarray, float]:
    """Of values [item] on costs [rule, item]: the intercept, slopes and variance of a new one."""
    count = len(values)
    root = np.ones(count) if weights is None else np.sqrt(weights / weights.mean())
    together = np.ones((1, len(costs))) if rules.form == "points" else np.eye(len(costs))
    design = np.vstack([np.ones(count), together @ costs]).T * root[:, None]
    fitted = np.linalg.lstsq(design, values * root)[0]
    # Each rule spent a degree of freedom on its weight, and about two on being picked.
    freedom = max(1, count - 1 - 3 * len(costs))
    variance = np.square(values * root - design @ fitted).sum() / freedom
    return float(fitted[0]), fitted[1:] @ together, float(variance * (1 + 2 * len(costs) / count))

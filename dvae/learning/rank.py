"""Applies learnt rules to items."""

import math
from typing import NamedTuple

import numpy as np

from dvae.errors import DvaeError
from dvae.learning.baselines import BradleyTerry
from dvae.symbolic.language.label_rules import LabelRules
from dvae.symbolic.language.preference_rules import PreferenceRules, RatingModel
from dvae.tables.items import ItemTable
from dvae.tables.judgements import Judgements
from dvae.targets.orderings import dense_ranks
from dvae.targets.ratings import tamed

_KNOTS = 41


class Verdicts(NamedTuple):
    """A table with one row an item, ready for `write_table`."""

    header: tuple[str, ...]
    rows: list[tuple[object, ...]]


def rank(
    rules: PreferenceRules | LabelRules, items: ItemTable, *, break_ties: bool = False
) -> Verdicts:
    """Gives `id, rank, reason`, best first; or for label rules, `id, label, reason`.

    Rules of points add `points`, and rules from ratings add a `rating` with its 90% range.
    With `break_ties`, Bradley–Terry orders the items that the rules tie. Two more columns then
    give the rank by the rules alone, and name the second model where it had a say.
    """
    items = rules.completed(items)
    rules.warn_of_idle_rules(items)
    reasons = rules.reasons(items)
    if isinstance(rules, LabelRules):
        if break_ties:
            raise DvaeError("These rules give labels, which never tie. Leave out --break_ties.")
        labelled = zip(items.ids, rules.predict(items), reasons, strict=True)
        return Verdicts(("id", "label", "reason"), list(labelled))
    ranks = rules.ranks(items)
    columns = {"id": items.ids, "rank": ranks.tolist(), "reason": reasons}
    if rules.form == "points":
        columns["points"] = (rules.points(items).sum(axis=0).round(2) + 0).tolist()
    if rules.rating:
        model = rules.rating
        # Heavy tails make the whole range no guide to how finely the ratings are told apart.
        reach = np.subtract(*np.quantile(model.knots[1], [0.75, 0.25])) if model.knots else 0
        digits = 2 - math.floor(math.log10(reach or model.highest - model.lowest))
        ratings = rules.ratings(items).round(digits).tolist()
        columns |= dict(zip(("rating", "rating_low", "rating_high"), ratings, strict=True))
    if break_ties:
        final = broken_ties(rules, items)
        split = np.bincount(np.unique([ranks, final], axis=1)[0]) > 1
        columns["rank"], columns["rank_by_rules"] = final.tolist(), ranks.tolist()
        columns["tie_broken_by"] = ["Bradley-Terry" if split[r] else None for r in ranks]
    rows = sorted(zip(*columns.values(), strict=True), key=lambda row: row[1])
    return Verdicts(tuple(columns), rows)


def broken_ties(rules: PreferenceRules, items: ItemTable) -> np.ndarray:
    """Ranks by the rules, and then by the Bradley–Terry model that was fitted beside them."""
    try:
        second = BradleyTerry.from_json(rules.tie_breaker or {})
    except (LookupError, TypeError) as error:
        raise DvaeError("These rules hold no model for breaking ties. Learn them again.") from error
    return dense_ranks(np.vstack([rules.costs(items), -second.utilities(items)]))


def rating_model(rules: PreferenceRules, ratings: Judgements) -> RatingModel:
    """Regresses the items' mean ratings on the rules. The range is for a new item's mean."""
    ratings = ratings.among(ratings.judged)
    (item,), count = ratings.shown, len(ratings.items.ids)
    values, ranked = tamed(ratings.outcomes)
    unit = np.abs(values).max() or 1.0
    means = np.bincount(item, ratings.weights * values / unit) / np.bincount(item, ratings.weights)
    costs = rules.asp_costs(ratings.items)
    together = np.ones((1, len(costs))) if rules.form == "points" else np.eye(len(costs))
    design = np.vstack([np.ones(count), together @ costs]).T
    weights = np.linalg.lstsq(design, means)[0]
    # Each rule spent a degree of freedom on its weight, and about two on being picked.
    freedom = max(1, count - 1 - 3 * len(costs))
    variance = np.square(means - design @ weights).sum() / freedom * (1 + 2 * len(costs) / count)
    slopes = tuple((unit * weights[1:] @ together).tolist())
    ends, knots = (float(ratings.outcomes.min()), float(ratings.outcomes.max())), []
    if ranked:
        given, first = np.unique(ratings.outcomes, return_index=True)
        some = np.unique(np.linspace(0, len(given) - 1, _KNOTS).round().astype(int))
        knots = [values[first[some]].tolist(), given[some].tolist()]
    return RatingModel(float(unit * weights[0]), slopes, float(unit * variance**0.5), *ends, knots)

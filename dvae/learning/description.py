"""How each preference rule fares on the judgements, and what the rules leave unexplained."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dvae.learning.observations import Rated
from dvae.symbolic.language.preference_rules import PreferenceRules, RatingModel
from dvae.symbolic.ranking.task import Orderings, first_verdict
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable

_MOST_MISSES = 100  # For ratings, whose pairs are too many to list.


def details(
    rules: PreferenceRules, costs: np.ndarray, pairs: Orderings, stability: Sequence[float] | None
) -> list[dict[str, Any]]:
    """Each rule's parts, and its record on the pairs that higher levels leave tied.

    `costs` [rule, item] are the rules' own.
    """
    levels = np.array([rule.level for rule in rules.rules], int)
    margins, strict = costs[:, pairs.worse] - costs[:, pairs.better], ~pairs.ties

    def outcomes(count: int) -> np.ndarray:
        """Of the first so many rules."""
        return first_verdict((np.unique(levels)[::-1, None] == levels[:count]) @ margins[:count])

    accuracies = [pairs.accuracy(outcomes(count)) or 0.5 for count in range(len(levels) + 1)]
    reached = [(outcomes(int((levels > level).sum())) == 0) & strict for level in levels]
    sizes = [
        np.abs(row if rules.form == "points" else np.sign(row) * where).sum()
        for row, where in zip(margins, reached, strict=True)
    ]
    said = zip(
        rules.rules, rules.asp(), rules.english(), rules.phrases(), rules.guesses, strict=False
    )
    return [
        {
            "asp": code,
            "english": sentence,
            "phrase": phrase,
            "level": rule.level,
            "weight": rule.weight,
            "literals": [literal._asdict() for literal in rule.literals],
            "right": int((margins[k, reached[k]] > 0).sum()),
            "wrong": int((margins[k, reached[k]] < 0).sum()),
            "stability": stability[k] if stability else None,
            "probability": rules.probabilities[k] if rules.probabilities else None,
            "guess": guess,
            "effect": float(sizes[k] / (sum(sizes) or 1)),
            "gain": accuracies[k + 1] - accuracies[k],
        }
        for k, (rule, code, sentence, phrase, guess) in enumerate(said)
    ]


def unexplained_choices(choices: Sequence[Choice], outcomes: np.ndarray) -> list[dict[str, Any]]:
    pairs = zip(choices, outcomes.tolist(), strict=True)
    return [_miss(choice, outcome) for choice, outcome in pairs if outcome != (not choice.tie)]


def unexplained_ratings(
    items: ItemTable, rated: Rated, outcomes: np.ndarray
) -> list[dict[str, Any]]:
    """The pairs whose mean ratings go most against the rules, with no item twice."""
    pairs, means = rated.orderings, np.zeros(len(items.ids))
    means[rated.likelihood.items] = rated.likelihood.values
    missed = np.flatnonzero(outcomes < 1)
    missed = missed[
        np.argsort(means[pairs.worse[missed]] - means[pairs.better[missed]], kind="stable")
    ]
    found, shown = list[dict[str, Any]](), set[str]()
    for k in missed[: 20 * _MOST_MISSES].tolist():
        pair = items.ids[pairs.better[k]], items.ids[pairs.worse[k]]
        if shown.isdisjoint(pair) and len(found) < _MOST_MISSES:
            shown.update(pair)
            found.append(_miss(Choice(*pair), int(outcomes[k])))
    return found


def rating_model(rules: PreferenceRules, items: ItemTable, rated: Rated) -> RatingModel:
    """Regresses the items' mean ratings on the rules. The range is for a new item's mean."""
    rows, item = np.unique(rated.items, return_inverse=True)
    unit = np.abs(rated.values).max() or 1.0
    means = np.bincount(item, rated.weights * rated.values / unit) / np.bincount(
        item, rated.weights
    )
    costs = rules.asp_costs(items)[:, rows]
    together = np.ones((1, len(costs))) if rules.form == "points" else np.eye(len(costs))
    design = np.vstack([np.ones(len(rows)), together @ costs]).T
    weights = np.linalg.lstsq(design, means)[0]
    # Each rule spent a degree of freedom on its weight, and about two on being picked.
    freedom = max(1, len(rows) - 1 - 3 * len(costs))
    variance = (
        np.square(means - design @ weights).sum() / freedom * (1 + 2 * len(costs) / len(rows))
    )
    slopes = tuple((unit * weights[1:] @ together).tolist())
    ends = float(rated.values.min()), float(rated.values.max())
    return RatingModel(float(unit * weights[0]), slopes, float(unit * variance**0.5), *ends)


def _miss(choice: Choice, outcome: int) -> dict[str, Any]:
    row = "" if choice.row is None else f"row {choice.row}: "
    said = f"{choice.winner} {'equal to' if choice.tie else 'over'} {choice.loser}"
    preferred = {1: choice.winner, 0: None, -1: choice.loser}[outcome]
    verdict = "the rules tie" if preferred is None else f"the rules prefer {preferred}"
    return {**choice._asdict(), "rules_prefer": preferred, "text": f"{row}{said}, but {verdict}"}

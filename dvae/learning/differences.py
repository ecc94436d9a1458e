"""How much people differ from their crowd, and whether known groups of people differ."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dvae.errors import DvaeError
from dvae.learning.folds import number_groups
from dvae.learning.learner import Fit
from dvae.learning.observations import Chosen, Observations
from dvae.symbolic.ranking.terms import Rule

_SHUFFLES = 999
_LEVEL = 0.05
_MOST_TESTED = 2000


def variation(fit: Fit) -> dict[str, Any] | None:
    """For the crowd's rule: how many people go each condition's way, and whether they differ."""
    observations, rule = fit.posterior.observations, fit.rule
    count = len(np.unique(observations.people))
    if count < 2 or not rule.terms:
        return None
    design = observations.design(rule.gains(fit.posterior.terms).T)
    alone = observations.residuals(np.zeros(len(observations)))
    leanings = _by_person(observations, design * alone[:, None])
    # Cochran's Q, on what each person's answers hold beyond the crowd's.
    scores = design * _residuals(fit)[:, None]
    variances = _by_person(observations, np.square(scores) * _repeats(observations)[:, None])
    informed = variances > 0
    squares = np.square(_by_person(observations, scores))[informed] / variances[informed]
    excess = (squares.mean() - 1) * math.sqrt(count / 2) if informed.any() else 0.0
    return {
        "people": count,
        "differ": bool(excess > 2),
        "agree": ((leanings > 0).sum(axis=0) / np.maximum(1, (leanings != 0).sum(axis=0))).tolist(),
    }


def compare_groups(fit: Fit, column: str, labels: Sequence[str], seed: int) -> dict[str, Any]:
    """A permutation test over people, with Westfall and Young's allowance for many conditions.

    `labels` gives each judgement's group, which was read from `column`.
    """
    observations, conditions = fit.posterior.observations, fit.learner.conditions
    names, codes = list(dict.fromkeys(labels)), number_groups(labels)
    _, first, person = np.unique(observations.people, return_index=True, return_inverse=True)
    group, sizes = codes[first], np.bincount(codes[first])
    if (group[person] != codes).any():
        raise DvaeError(
            f"--compare needs each person in one group, but some have several of {column!r}. "
            "Name the column of people with --person, or learn each part with --by."
        )
    if len(names) < 2 or len(first) <= len(names):
        raise DvaeError(
            f"--compare needs two or more groups, and more people than groups; {column!r} has "
            f"{len(names)} for {len(first)} people. Name the column of people with --person."
        )
    terms = conditions.terms
    scaled = np.isin(conditions.owners, conditions.owners[terms.graded])
    tested = np.flatnonzero(terms.graded | ~scaled)[:_MOST_TESTED]
    weighted = observations.weights * _residuals(fit)
    by_item = np.zeros((len(first), len(terms.values)), np.float32)
    for sign, items in zip((1, -1), np.atleast_2d(observations.items), strict=False):
        np.add.at(by_item, (person, items), sign * weighted)
    values = terms.values[:, tested]
    leanings = (
        by_item
        @ (values - values.mean(axis=0))
        / np.bincount(person, observations.weights)[:, None]
    )
    leanings -= leanings.mean(axis=0)
    leanings /= np.linalg.norm(leanings, axis=0) + 1e-12

    def means(groups: np.ndarray) -> np.ndarray:
        return (np.arange(len(names))[:, None] == groups) @ leanings / sizes[:, None]

    random = np.random.default_rng(seed)
    observed = sizes @ np.square(means(group))
    shuffled = [
        (sizes @ np.square(means(random.permutation(group)))).max(initial=0)
        for _ in range(_SHUFFLES)
    ]
    p_values = (1 + (np.array(shuffled)[:, None] >= observed - 1e-9).sum(axis=0)) / (1 + _SHUFFLES)
    found, told = [], list[int]()
    for k in np.argsort(-observed, kind="stable").tolist():
        if p_values[k] <= _LEVEL and all(abs(leanings[:, k] @ leanings[:, j]) < 0.8 for j in told):
            told.append(k)
            own, rule = means(group)[:, k], Rule("priorities", (int(tested[k]),), (1,))
            phrase = conditions.rules(terms, rule).phrases()[0]
            most, least = names[own.argmax()], names[own.argmin()]
            found.append(
                {"phrase": phrase, "most": most, "least": least, "p_value": float(p_values[k])}
            )
    return {
        "column": column,
        "groups": dict(zip(names, sizes.tolist(), strict=True)),
        "p_value": float(p_values.min(initial=1)),
        "differ": bool(found),
        "differences": found,
    }


def _residuals(fit: Fit) -> np.ndarray:
    observations = fit.posterior.observations
    return observations.residuals(observations.design(fit.posterior.dense.utilities))


def _repeats(observations: Observations) -> np.ndarray:
    """[judgement]: the total weight with which its person judged the same pair or item."""
    items = (
        np.sort(observations.items, axis=0)
        if isinstance(observations, Chosen)
        else observations.items
    )
    key = observations.people
    for side in np.atleast_2d(items):
        key = key * (side.max() + 1) + side
    same = np.unique(key, return_inverse=True)[1]
    return np.bincount(same, observations.weights)[same]


def _by_person(observations: Observations, rows: np.ndarray) -> np.ndarray:
    """Weighted sums [person, ...] of [judgement, ...]."""
    return np.array(
        [np.bincount(observations.people, observations.weights * own) for own in rows.T]
    ).T

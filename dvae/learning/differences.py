"""How much people differ from their crowd, and whether known groups of people differ."""

import math
from collections.abc import Sequence

import numpy as np

from dvae.errors import DvaeError
from dvae.learning.posterior import Posterior
from dvae.learning.result import Comparison, Difference, Variation
from dvae.symbolic.language.conditions import Conditions
from dvae.symbolic.ranking.terms import Rule
from dvae.tables.judgements import Judgements
from dvae.targets.folds import number_groups

_SHUFFLES = 999
_LEVEL = 0.05
_MOST_TESTED = 2000


def variation(posterior: Posterior, rule: Rule) -> Variation | None:
    """For the crowd's rule: how many people go each condition's way, and whether they differ."""
    judgements, target = posterior.judgements, posterior.judgements.target
    count = len(np.unique(judgements.people))
    if count < 2 or not rule.terms:
        return None
    design = target.design(judgements, rule.gains(posterior.terms).T)
    alone = target.residuals(judgements, np.zeros(len(judgements)))
    leanings = _by_person(judgements, design * alone[:, None])
    # Cochran's Q, on what each person's answers hold beyond the crowd's.
    scores = design * _residuals(posterior)[:, None]
    variances = _by_person(judgements, np.square(scores) * _repeats(judgements)[:, None])
    informed = variances > 0
    squares = np.square(_by_person(judgements, scores))[informed] / variances[informed]
    excess = (squares.mean() - 1) * math.sqrt(count / 2) if informed.any() else 0.0
    agree = (leanings > 0).sum(axis=0) / np.maximum(1, (leanings != 0).sum(axis=0))
    return Variation(count, bool(excess > 2), agree.tolist())


def compare_groups(
    posterior: Posterior, conditions: Conditions, column: str, labels: Sequence[str], seed: int
) -> Comparison:
    """A permutation test over people, with Westfall and Young's allowance for many conditions.

    `labels` gives each judgement's group, which was read from `column`.
    """
    judgements = posterior.judgements
    names, codes = list(dict.fromkeys(labels)), number_groups(labels)
    _, first, person = np.unique(judgements.people, return_index=True, return_inverse=True)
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
    weighted = judgements.weights * _residuals(posterior)
    by_item = np.zeros((len(first), len(terms.values)), np.float32)
    for sign, items in zip((1, -1), judgements.shown, strict=False):
        np.add.at(by_item, (person, items), sign * weighted)
    values = terms.values[:, tested]
    leanings = (
        by_item @ (values - values.mean(axis=0)) / np.bincount(person, judgements.weights)[:, None]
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
    found, reported = [], list[int]()
    for k in np.argsort(-observed, kind="stable").tolist():
        if p_values[k] <= _LEVEL and all(
            abs(leanings[:, k] @ leanings[:, j]) < 0.8 for j in reported
        ):
            reported.append(k)
            own, rule = means(group)[:, k], Rule("priorities", (int(tested[k]),), (1,))
            most, least = names[own.argmax()], names[own.argmin()]
            found.append(Difference(conditions.rules(terms, rule), most, least, float(p_values[k])))
    groups = dict(zip(names, sizes.tolist(), strict=True))
    return Comparison(column, groups, float(p_values.min(initial=1)), found)


def _residuals(posterior: Posterior) -> np.ndarray:
    """[judgement]: what the black box leaves unexplained."""
    judgements, target = posterior.judgements, posterior.judgements.target
    return target.residuals(judgements, target.design(judgements, posterior.dense.utilities))


def _repeats(judgements: Judgements) -> np.ndarray:
    """[judgement]: the total weight with which its person judged the same pair or item."""
    key = judgements.people
    for side in np.sort(judgements.shown, axis=0):
        key = key * (side.max() + 1) + side
    same = np.unique(key, return_inverse=True)[1]
    return np.bincount(same, judgements.weights)[same]


def _by_person(judgements: Judgements, rows: np.ndarray) -> np.ndarray:
    """Weighted sums [person, ...] of [judgement, ...]."""
    return np.array([np.bincount(judgements.people, judgements.weights * own) for own in rows.T]).T

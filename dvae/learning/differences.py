"""How much people differ from their crowd, and whether known groups of people differ."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtrc

from dvae.errors import DvaeError
from dvae.learning.posterior import Posterior
from dvae.learning.result import Comparison, Difference, Variation
from dvae.symbolic.language.conditions import Conditions
from dvae.symbolic.ranking.terms import Rule
from dvae.tables.judgements import Judgements
from dvae.targets.folds import number_groups

_SHUFFLES = 999
_LEVEL = 0.05
_MOST_DIFFERENCES = 5
_OWN_SHARE = 0.5  # Of a condition's effect, that must be left beside those listed before it.
_MOST_TESTED = 2000
_CELLS = 4_000_000


def variation(posterior: Posterior, rule: Rule, conditions: Conditions) -> Variation | None:
    """For the crowd's rule: how many people go each condition's way, and whether they differ."""
    judgements, target = posterior.judgements, posterior.judgements.target
    count = len(np.unique(judgements.people))
    if count < 2 or not rule.terms:
        return None
    gains = rule.gains(posterior.terms).T
    design = target.design(judgements, gains)
    if len(judgements.shown) == 1:  # Ratings say nothing of a condition that all of them share.
        sizes = np.maximum(_by_person(judgements, np.ones((len(judgements), 1))), 1)
        design = design - (_by_person(judgements, design) / sizes)[judgements.people]
    alone = target.residuals(judgements, np.zeros(len(judgements)))
    leanings = _by_person(judgements, design * alone[:, None])
    shown = _by_person(judgements, np.abs(design)) > 1e-6
    agree = ((leanings > 0) & shown).sum(axis=0) / np.maximum(1, shown.sum(axis=0))
    differ = _differ_on_rule(posterior, design, count) or _differ_on_any(posterior, conditions)
    return Variation(count, differ, agree.tolist(), shown.sum(axis=0).tolist())


def _differ_on_rule(posterior: Posterior, design: np.ndarray, people: int) -> bool:
    """Whether people differ in the rule's conditions, taken together."""
    squares, freedom = _cochrans_q(posterior, lambda some: design[some], design.shape[1])
    return bool((squares.sum() / freedom.sum() - 1) * math.sqrt(people / 2) > 2)


def _differ_on_any(posterior: Posterior, conditions: Conditions) -> bool:
    """The same for each column, with Bonferroni's allowance.

    Tastes that cancel out leave no trace in the crowd's rule.
    """
    judgements, values = posterior.judgements, conditions.terms.values[:, _tested(conditions)]
    values = values - values[judgements.judged].mean(axis=0)

    def design(some: slice) -> np.ndarray:
        return np.subtract.reduce(values[judgements.shown[:, some]])

    squares, freedom = _cochrans_q(posterior, design, values.shape[1])
    p_values = chdtrc(freedom, squares)
    return bool(p_values.min(initial=1) * len(p_values) < _LEVEL / 2)


def _cochrans_q(
    posterior: Posterior, design: Callable[[slice], np.ndarray], columns: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each column, Cochran's Q of the people's slopes, and its degrees of freedom.

    `design` gives the values [judgement, column] of some judgements. The slopes are of what the
    black box leaves unexplained, and what all the people share is taken out.
    """
    judgements, residuals = posterior.judgements, _residuals(posterior)
    person, weights = np.unique(judgements.people, return_inverse=True)[1], judgements.weights
    repeated = weights * _repeats(judgements)
    scores, sizes, expected, observed = np.zeros((4, person.max() + 1, columns))
    step = _CELLS // max(1, columns)
    for start in range(0, len(person), step):
        some = slice(start, start + step)
        values = design(some)
        places, shape = (person[some], np.arange(len(values))), (len(scores), len(values))
        scores += csr_array(((weights * residuals)[some], places), shape) @ values
        squares = np.square(values)
        sizes += csr_array((weights[some], places), shape) @ squares
        expected += csr_array((repeated[some], places), shape) @ squares
        observed += csr_array(((repeated * residuals**2)[some], places), shape) @ squares
    scores -= sizes * scores.sum(axis=0) / (sizes.sum(axis=0) + 1e-12)
    # A person who happens never to slip has tiny residuals, and would seem to be known precisely.
    pooled = expected * observed.sum(axis=0) / (expected.sum(axis=0) + 1e-12)
    variances = np.maximum(observed, pooled)
    informed = variances > 1e-12
    totals = (np.square(scores) / np.where(informed, variances, np.inf)).sum(axis=0)
    return totals, np.maximum(1, informed.sum(axis=0) - 1)


def _tested(conditions: Conditions) -> np.ndarray:
    """The scales, and the tests of columns that are not scales."""
    terms = conditions.terms
    scaled = np.isin(conditions.owners, conditions.owners[terms.graded])
    return np.flatnonzero(terms.graded | ~scaled)[:_MOST_TESTED]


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
    terms, tested = conditions.terms, _tested(conditions)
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
    shares = (np.arange(len(names))[:, None] == group) / np.bincount(person, judgements.weights)
    departures = shares @ by_item[:, judgements.judged] / sizes[:, None]
    departures = (departures - sizes @ departures / sizes.sum()) * np.sqrt(sizes)[:, None]
    found = []
    for k in _largest_effects(departures, values[judgements.judged], p_values <= _LEVEL):
        own, rule = means(group)[:, k], Rule("priorities", (int(tested[k]),), (1,))
        most, least = int(own.argmax()), int(own.argmin())
        outcomes = [_mean_outcome(judgements, codes == end, values[:, k]) for end in (most, least)]
        known = outcomes if np.isfinite(outcomes).all() else []
        written = conditions.rules(terms, rule)
        found.append(Difference(written, names[most], names[least], float(p_values[k]), known))
    groups = dict(zip(names, sizes.tolist(), strict=True))
    return Comparison(column, groups, float(p_values.min(initial=1)), found)


def _largest_effects(departures: np.ndarray, values: np.ndarray, allowed: np.ndarray) -> list[int]:
    """Forward selection among values [item, column], of the groups' departures [group, item]."""
    columns, found = values - values.mean(axis=0, dtype=np.float64), list[int]()
    whole, alone = np.square(columns).sum(axis=0), np.square(departures @ columns).sum(axis=0)
    while len(found) < _MOST_DIFFERENCES:
        fresh = np.square(columns).sum(axis=0)
        effects = np.square(departures @ columns).sum(axis=0) / np.maximum(fresh, 1e-12)
        candidates = allowed & (fresh > 0.05 * whole) & (effects * whole > _OWN_SHARE * alone)
        if not candidates.any():
            break
        found.append(k := int(np.where(candidates, effects, -1).argmax()))
        columns -= np.outer(columns[:, k], columns[:, k] @ columns / fresh[k])
    return found


def _mean_outcome(judgements: Judgements, theirs: np.ndarray, values: np.ndarray) -> float:
    """Of some judgements: the mean rating of the items high in `values`, or their share of wins."""
    own = values[judgements.shown]
    if len(own) == 2:
        outcomes = np.where(own[0] > own[1], judgements.outcomes, 1 - judgements.outcomes)
        kept = theirs & (own[0] != own[1])
    else:
        cut = np.quantile(values[judgements.judged], 2 / 3)
        outcomes, kept = judgements.outcomes, theirs & (own[0] >= cut) & (own[0] > own.min())
    weights = judgements.weights[kept]
    return float(np.average(outcomes[kept], weights=weights)) if kept.any() else math.nan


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

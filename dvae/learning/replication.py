"""Whether a rule's conditions would be found again, in other samples and on unseen items.

Refitting the whole learner hundreds of times would be too slow. Both checks use forward selection
on the least-squares form of the judgements, which picks nearly the same conditions.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dvae.learning import tuning
from dvae.learning.accuracy import estimate
from dvae.learning.dense import Dense
from dvae.learning.regression import Regression
from dvae.symbolic.tuning import PROJECTED_ITEMS

_REPLICATES, _BAGS = 400, 100
_BUCKETS = 512  # Clusters beyond so many share their random multipliers.
_RIVALS = 12  # The candidates that are kept for each place in the rule.


class Candidates(NamedTuple):
    """The terms that a rule may be made of.

    Attributes:
        design: [row, term].
        prices: [term], in nats.
        most: How many of them a rule may have.
    """

    design: np.ndarray
    prices: np.ndarray
    most: int


class Replicates(NamedTuple):
    """The terms [replicate, place] that each sample picks, with their signs, or 0 for no pick."""

    terms: np.ndarray
    signs: np.ndarray

    def stability(
        self, wanted: Sequence[frozenset[Hashable]], meanings: dict[tuple[int, int], frozenset]
    ) -> list[tuple[float, tuple[int, int] | None]]:
        """For each condition, the share of samples that have it, and what most often replaces it.

        `wanted` are the conditions' meanings, and `meanings` those of the `picks`. A sample has a
        condition if its picks have all of its meanings between them.
        """
        samples = Counter(
            frozenset(pick for pick in zip(terms, signs, strict=True) if pick[1])
            for terms, signs in zip(self.terms.tolist(), self.signs.tolist(), strict=True)
        )
        said = {picks: frozenset().union(*map(meanings.__getitem__, picks)) for picks in samples}
        everything, found = frozenset().union(*wanted), []
        others = {pick for pick, meaning in meanings.items() if meaning.isdisjoint(everything)}
        for own in wanted:
            lead, having = Counter[tuple[int, int]](), 0
            for picks, count in samples.items():
                there = own <= said[picks]
                having += count * there
                for pick in picks & others:
                    lead[pick] += -count if there else count
            rival, count = max(lead.items(), key=lambda item: item[::-1], default=(None, 0))
            often = count >= tuning.RIVAL_SHARE * samples.total()
            found.append((having / samples.total(), rival if often else None))
        return found

    @property
    def picks(self) -> set[tuple[int, int]]:
        used = self.signs != 0
        return set(zip(self.terms[used].tolist(), self.signs[used].tolist(), strict=True))


def replicate(regression: Regression, candidates: Candidates, rule: Sequence[int]) -> Replicates:
    """Selects terms again in samples of the items and the people, by the score bootstrap.

    That perturbs each cluster's and each person's score (Kline and Santos, 2012). The spread is
    scaled to the two-way robust variance of the `rule`'s terms.
    """
    count = min(len(regression.weights), regression.count)
    kept = _contenders(candidates, rule, regression.response, regression.weights, count)
    design, weights = candidates.design[:, kept].astype(np.float64), regression.weights
    own = design[:, : len(rule)]
    residuals = regression.residual(regression.response, own)
    scores = design * (weights * residuals)[:, None]
    variances = (
        regression.item_variances(scores[:, : len(rule)])[1].sum(),
        regression.people_variances(own, residuals).sum(),
    )
    random = np.random.default_rng(0)
    moments = np.tile((weights * regression.response) @ design, (_REPLICATES, 1))
    sums = regression.by_cluster(scores), regression.by_person(design, residuals)
    for parts, variance in zip(sums, variances, strict=True):
        places = np.arange(len(parts))
        parts = csr_array((np.ones(len(parts)), (places % _BUCKETS, places))) @ parts
        scale = np.sqrt(variance / (np.square(parts[:, : len(rule)]).sum() + 1e-30))
        moments += scale * random.standard_normal((_REPLICATES, len(parts))) @ parts
    gram = design.T @ (design * weights[:, None])
    noise = sum(variances) / gram[: len(rule), : len(rule)].trace()
    noise = max(noise, 1e-3 * np.average(np.square(regression.response), weights=weights))
    # The jitter shares out the picks among terms that the judgements cannot tell apart.
    prices = candidates.prices[kept] + 1e-3 * random.random(moments.shape)
    picked, signs = _select(gram / noise, moments / noise, prices, candidates.most)
    return Replicates(kept[picked], signs)


def reproject(
    dense: Dense, rows: np.ndarray, dispersion: float, candidates: Candidates, rule: Sequence[int]
) -> list[Replicates]:
    """Selects terms again to imitate draws from the black box's posterior, as the rule its mean.

    The `candidates` are centred on these `rows` of the items. The posterior's variance is
    multiplied by the `dispersion`. It selects stepwise, and again with each pick revised, so that
    a condition which is owed only to the order of the search does not seem stable.
    """
    kept, problem = _imitation(dense, rows, dispersion, candidates, rule, _REPLICATES)
    found = (_select(*problem, candidates.most, revise) for revise in (False, True))
    return [Replicates(kept[picked], signs) for picked, signs in found]


def most_often_picked(
    dense: Dense, rows: np.ndarray, candidates: Candidates, rule: Sequence[int]
) -> Counter[int]:
    """How often forward selection picks each term early, over wide draws from that posterior.

    This is stability selection (Meinshausen and Bühlmann, 2010). A last pick counts for little.
    """
    kept, problem = _imitation(dense, rows, tuning.BAGGING_WIDTH, candidates, rule, _BAGS)
    picked, signs = _select(*problem, candidates.most, revise=False)
    early = kept[picked[:, :-1][signs[:, :-1] != 0]]
    return Counter([*np.repeat(early, 10).tolist(), *kept[picked[signs != 0]].tolist()])


def _imitation(
    dense: Dense,
    rows: np.ndarray,
    dispersion: float,
    candidates: Candidates,
    rule: Sequence[int],
    replicates: int,
) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The contenders, and for `_select` their Gram matrix, each draw's moments, and prices."""
    mean, count = dense.utilities[rows] - dense.utilities[rows].mean(), len(rows)
    kept = _contenders(candidates, rule, mean, np.ones(count), min(count, PROJECTED_ITEMS))
    design, random = candidates.design[:, kept].astype(np.float64), np.random.default_rng(0)
    # Draws in opposite pairs halve the cost, and leave no chance tilt.
    draws = (dense.draws(rows, replicates // 2, random).T - dense.utilities[rows]) @ design
    moments = mean @ design + np.sqrt(dispersion) * np.vstack([draws, -draws])
    own = design[:, : len(rule)]
    left = np.var(mean - own @ np.linalg.lstsq(own, mean)[0]) + dense.uncertainty(rows)
    noise = (left + 1e-4 * mean.var() + 1e-12) * count / min(count, PROJECTED_ITEMS)
    prices = candidates.prices[kept] + 1e-3 * random.random(moments.shape)
    return kept, (design.T @ design / noise, moments / noise, prices)


def _contenders(
    candidates: Candidates,
    rule: Sequence[int],
    response: np.ndarray,
    weights: np.ndarray,
    count: int,
) -> np.ndarray:
    """The rule's terms, and then those that do most alone, beside it, or in place of one.

    The rows of the `response` count as so many.
    """
    design, weights = candidates.design, weights.astype(np.float32)
    own, squares = design[:, list(rule)], weights @ np.square(design)
    cross = (np.column_stack([own, response.astype(np.float32)]).T * weights) @ design
    places, found = list(range(len(rule))), list(rule)
    total = float(weights @ np.square(response))
    without_one = (places[:k] + places[k + 1 :] for k in places)
    for held in (*(places[:k] for k in places[:-1]), places, *without_one):
        inverse = np.linalg.pinv(cross[held][:, [rule[k] for k in held]].astype(float), 1e-6)
        shifts, moments = inverse @ cross[held], cross[-1, [rule[k] for k in held]]
        fresh = np.maximum(squares - (cross[held] * shifts).sum(axis=0), 1e-3 * squares + 1e-12)
        left = max(total - moments @ inverse @ moments, 1e-3 * total, 1e-12)
        nats = np.square(cross[-1] - moments @ shifts) / fresh / left
        nats *= count / 2
        found += np.argsort(candidates.prices - nats, kind="stable")[:_RIVALS].tolist()
    return np.array(list(dict.fromkeys(found)))


def _select(
    gram: np.ndarray, moments: np.ndarray, prices: np.ndarray, most: int, revise: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Forward selection for each row of moments, and to `revise`, a pass that picks anew.

    The Gram matrix and the moments are in units of the noise, so a gain in fit is in nats.
    """
    count, terms = moments.shape
    # A last term that explains nothing stands for an empty place.
    gram = np.pad(gram, (0, 1))
    moments, prices = np.pad(moments, ((0, 0), (0, 1))), np.pad(prices, ((0, 0), (0, 1)))
    picked, squares = np.full((count, most), terms), gram.diagonal()

    def solved(held: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own = gram[held[:, :, None], held[:, None]] + 1e-6 * np.eye(held.shape[1]) * (
            1 + squares.max()
        )
        inverse = np.linalg.inv(own)
        return inverse, (inverse @ np.take_along_axis(moments, held, axis=1)[..., None])[..., 0]

    for step in range(2 * most - 1 if revise else most):
        place = step % most
        held = np.delete(picked[:, : max(step, place + 1)], place, axis=1)
        (inverse, weights), cross = solved(held), gram[held]
        fresh = squares - (cross * (inverse @ cross)).sum(axis=1)
        nats = np.square(moments - (weights[:, None] @ cross)[:, 0]) / np.maximum(fresh, 1e-12) / 2
        usable = (fresh > 1e-3 * squares) & (nats > tuning.LEAST_NATS_TO_PICK)
        merits = np.where(usable, nats - prices, -np.inf)
        picked[:, place] = np.where(usable.any(axis=1), merits.argmax(axis=1), terms)
    signs = np.sign(solved(picked)[1]).astype(int) * (picked < terms)
    return np.minimum(picked, terms - 1), signs


def beats_chance(regression: Regression, candidates: Candidates) -> bool:
    """Whether forward selection beats chance on the units that each of five folds holds out."""
    fold = np.random.default_rng(0).permutation(regression.units.max() + 1)[regression.units]
    fold %= tuning.FOLDS
    predicted = _held_out_predictions(regression, candidates, fold)
    if regression.paired:
        credit, weights = 0.5 + np.sign(predicted) * regression.response, regression.weights
        clusters = regression.units[None]
    else:
        pairs, rows = regression.judgements.orderings, regression.judgements.judged
        ends = np.searchsorted(rows, [pairs.better, pairs.worse])
        credit, weights = (1 + np.sign(predicted[ends[0]] - predicted[ends[1]])) / 2, pairs.weights
        clusters = regression.clusters[0, ends[0] if regression.judgements.contrasted else ends]
    return estimate(credit, weights, clusters, inflation=tuning.SHARED_TRAINING).interval[0] > 0.5


def _held_out_predictions(
    regression: Regression, candidates: Candidates, fold: np.ndarray
) -> np.ndarray:
    """[row], each by orthogonal least squares on the other folds. All folds go at once."""
    design, folds = candidates.design, np.arange(tuning.FOLDS)
    weights = (regression.weights * (fold != folds[:, None])).astype(np.float32)
    residuals = np.tile(regression.response.astype(np.float32), (len(folds), 1))
    squares = weights @ np.square(design)
    fresh, basis = squares.copy(), list[np.ndarray]()
    rows = np.minimum((weights > 0).sum(axis=1, keepdims=True), regression.count)
    for step in range(candidates.most):
        left = (weights * np.square(residuals)).sum(axis=1, keepdims=True) + 1e-9
        nats = rows / 2 * np.square((weights * residuals) @ design) / np.maximum(fresh, 1e-9) / left
        merits = np.where(fresh > 1e-3 * squares, nats - candidates.prices, -np.inf)
        direction = design.T[merits.argmax(axis=1)]
        for earlier in basis:
            direction -= earlier * (weights * earlier * direction).sum(axis=1, keepdims=True)
        direction /= np.sqrt((weights * np.square(direction)).sum(axis=1, keepdims=True)) + 1e-9
        direction *= merits.max(axis=1, keepdims=True) > (0 if step else -np.inf)
        basis.append(direction)
        residuals -= direction * (weights * direction * residuals).sum(axis=1, keepdims=True)
        fresh -= np.square((weights * direction) @ design)
    return (regression.response - residuals[fold, np.arange(len(fold))]).round(5)

"""Cross-validation and the bootstrap, for any target and any learner."""

from collections.abc import Callable, Sequence

import numpy as np
from tqdm import tqdm

from dvae.learning.accuracy import CrossValidation, estimate
from dvae.learning.learner import Fit
from dvae.learning.tuning import MANY_PEOPLE
from dvae.symbolic.deadline import Deadline
from dvae.tables.judgements import Judgements
from dvae.targets.folds import Fold
from dvae.targets.target import Scored


def cross_validate(
    judgements: Judgements,
    folds: Sequence[Fold],
    hold_out: str,
    fit: Callable[[Judgements, int], Fit],
    deadline: Deadline,
    inflation: float,
) -> tuple[CrossValidation | None, list[Fit]]:
    """Repeats the whole fit in each fold. Gives no figures if the deadline cuts it short.

    `fit` gets the training judgements, and the fold's number. The intervals' variance is
    multiplied by `inflation`.
    """
    target, scores, fits = judgements.target, list[Scored](), []
    units = target.units(judgements, hold_out)
    for number, fold in enumerate(tqdm(folds, "folds", leave=False, disable=None, delay=2)):
        seen, unseen = judgements.take(fold.train), judgements.take(fold.test)
        if deadline.passed():
            return None, []
        if len(seen) and target.can_test(unseen):
            fits.append(fit(seen, number))
            deadline.reason = deadline.reason or fits[-1].stopped
            scores.append(target.score(unseen, fits[-1].predictions(), units[fold.test], hold_out))
    if deadline.passed() or not scores:
        return None, []

    weights = np.concatenate([scored.weights for scored in scores])
    many_people = len(np.unique(judgements.people)) >= MANY_PEOPLE
    clusterings = [
        np.hstack([scored.clusters[name] for scored in scores])
        for name in scores[0].clusters
        if name != "people" or many_people
    ]
    credit = {
        model: np.concatenate([scored.credit[model] for scored in scores])
        for model in scores[0].credit
        if isinstance(model, str)
    }
    ranking = target.task == "preferences"
    models = {
        model: estimate(own, weights, *clusterings, inflation=inflation)
        for model, own in credit.items()
    }
    ties = float(np.average(credit["rules"] == 0.5, weights=weights)) if ranking else None
    by_size = tuple(float(np.average(own, weights=weights)) for own in _credit_by_size(scores))
    return CrossValidation(len(folds), hold_out, len(weights), models, ties, by_size), fits


def _credit_by_size(scores: Sequence[Scored]) -> list[np.ndarray]:
    """Of sums of 1, 2, ... conditions. A fold whose sum could grow no further keeps its last."""
    sums = [
        [own for size, own in scored.credit.items() if isinstance(size, int)] for scored in scores
    ]
    longest = max(map(len, sums))
    sums = [own or [np.full(len(s.weights), 0.5)] for own, s in zip(sums, scores, strict=True)]
    return [np.concatenate([own[min(k, len(own) - 1)] for own in sums]) for k in range(longest)]


def bootstrap_stability(
    fit: Fit, units: np.ndarray, resamples: int, seed: int, deadline: Deadline
) -> list[float] | None:
    """The share of bootstrap samples in which each rule is learnt again.

    Whole units, numbered from 0, are drawn. The result is None if the deadline cuts it short.
    """
    if not resamples or deadline.reason:
        return None
    random, count, wanted = np.random.default_rng(seed), int(units.max()) + 1, fit.meanings()
    hits = np.zeros(len(wanted))
    for _ in range(resamples):
        found = fit.resampled(
            np.bincount(random.integers(count, size=count), minlength=count)[units]
        )
        if deadline.passed():
            return None
        hits += [meaning in found for meaning in wanted]
    return list((hits / resamples).tolist())

"""Cross-validation of preference rules, beside the black box, on the same folds."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from dvae.errors import DvaeError
from dvae.learning.cross_validation import estimate
from dvae.learning.folds import Fold, TooFewToSplit, group_folds, item_folds, pair_groups
from dvae.learning.observations import Chosen, Observations, Rated, decides
from dvae.learning.results import CrossValidation
from dvae.symbolic.deadline import Deadline

# Folds share most of their training data, so their errors vary together (Bates and others, 2023).
_SHARED_TRAINING = 1.9
_MANY_PEOPLE = 10


class Predictions(NamedTuple):
    """What was learnt in one fold, for all the items.

    Attributes:
        costs: The rules' cost [level, item].
        tie_breaker: Utilities [item] of the model that would be saved with them.
        black_box: Utilities [item].
        by_size: Utilities [item] of sums of 1, 2, ... conditions.
        meanings: What identifies each rule, to count how often it is learnt.
    """

    costs: np.ndarray
    tie_breaker: np.ndarray
    black_box: np.ndarray
    by_size: Sequence[np.ndarray] = ()
    meanings: Sequence[object] = ()


def units(observations: Observations, hold_out: str) -> np.ndarray:
    """Numbers from 0 the judgements that are held out, or drawn again, together."""
    if hold_out == "groups":
        return np.unique(observations.groups, return_inverse=True)[1]
    if isinstance(observations, Rated):
        return np.unique(observations.items, return_inverse=True)[1]
    return pair_groups(observations.orderings)


def make_folds(observations: Observations, hold_out: str, count: int, seed: int) -> list[Fold]:
    """Raises `TooFewToSplit` if the judgements cannot fill so many folds."""
    if hold_out == "items" and isinstance(observations, Chosen):
        return item_folds(observations.orderings, count, seed)
    numbers = units(observations, hold_out)
    if hold_out == "items" and numbers.max() + 1 < 2 * count:
        raise TooFewToSplit(
            f"Cannot put two of {numbers.max() + 1} rated items in each of {count} folds. Lower "
            "--folds, or add items."
        )
    return group_folds(numbers, count, seed, f"different {hold_out}")


def check_groups(hold_out: str, groups: Sequence[str | None]) -> None:
    if hold_out == "groups" and None in groups:
        raise DvaeError("Holding out groups needs each choice's group. Name it with --groups.")


def cross_validate(
    observations: Observations,
    folds: Sequence[Fold],
    hold_out: str,
    fit: Callable[[Observations, int], Predictions],
    deadline: Deadline,
) -> tuple[CrossValidation | None, list[Predictions]]:
    """Repeats the whole fit in each fold. Gives no figures if the deadline cuts it short.

    `fit` gets the training judgements, and the fold's number.
    """
    outcomes, weights, ends, groups, people, fitted = [], [], [], [], [], []
    numbers = units(observations, hold_out)
    for number, (train, test) in enumerate(
        tqdm(folds, "folds", leave=False, disable=None, delay=2)
    ):
        seen, unseen = observations.take(train), observations.take(test)
        if deadline.passed():
            return None, []
        if not len(seen) or not decides(unseen):
            continue
        fitted.append(said := fit(seen, number))
        pairs = unseen.orderings
        strict = ~pairs.ties
        models = [
            said.costs,
            *(-u[None] for u in (said.tie_breaker, said.black_box, *said.by_size)),
        ]
        outcomes.append([pairs.outcomes(costs)[strict] for costs in models])
        weights.append(pairs.weights[strict])
        ends.append(np.array([pairs.better, pairs.worse])[:, strict])
        if isinstance(unseen, Chosen):
            groups.append(numbers[test][strict])
            people.append(unseen.people[strict])
    if deadline.passed() or not outcomes:
        return None, []

    # A fold whose sum could grow no further keeps its last one.
    longest = max(map(len, outcomes))
    padded = [
        own + [own[-1] if len(own) > 3 else 0 * own[0]] * (longest - len(own)) for own in outcomes
    ]
    rules, second, black_box, *by_size = np.hstack([np.array(own) for own in padded])
    weight, clusterings = np.concatenate(weights), [np.concatenate(groups)] if groups else []
    if hold_out == "items" or not groups:
        clusterings.append(np.hstack(ends))
    if people and len(np.unique(observations.people)) >= _MANY_PEOPLE:
        clusterings.append(np.concatenate(people))
    verdicts = {
        "rules": rules,
        "tie_broken": np.where(rules, rules, second),
        "bradley_terry": black_box,
    }
    estimates = {
        name: estimate((said + 1) / 2, weight, *clusterings, inflation=_SHARED_TRAINING)
        for name, said in verdicts.items()
    }
    ties = float(np.average(rules == 0, weights=weight))
    sizes = tuple(float(np.average((said + 1) / 2, weights=weight)) for said in by_size)
    return CrossValidation(len(folds), hold_out, len(weight), estimates, ties, sizes), fitted

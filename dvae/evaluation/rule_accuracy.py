"""How well rules over an item table recover simulated preferences over the true factors."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from tqdm import trange

from dvae.evaluation.simulated import Pairs, agreement, choose, random_preference
from dvae.learning.calls import learn_preferences
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable
from dvae.tables.labels import Labels

TRAINING_PAIRS, TEST_PAIRS = 100, 2000


def as_choices(ids: Sequence[str], pairs: Pairs) -> list[Choice]:
    return [Choice(ids[winner], ids[loser]) for winner, loser in pairs]


def simulated_tasks(
    factors: Mapping[str, Labels], preferences: int, seed: int
) -> Iterator[tuple[Pairs, Pairs]]:
    """Each hidden preference's training and test pairs, from random halves of the items."""
    count = len(next(iter(factors.values())).classes)
    for number in trange(preferences, desc="Preferences", delay=2, leave=False, disable=None):
        random = np.random.default_rng([seed, number])
        utilities = random_preference(factors, random).utilities(factors)
        seen, unseen = np.array_split(random.permutation(count), 2)
        training = choose(utilities, seen, TRAINING_PAIRS, random)
        yield training, choose(utilities, unseen, TEST_PAIRS, random)


def rule_accuracy(
    items: ItemTable, factors: Mapping[str, Labels], preferences: int = 20, seed: int = 0
) -> dict[str, Any]:
    """Learns from 100 pairs of half the items, and scores on pairs of the other half."""
    scores = []
    for training, test in simulated_tasks(factors, preferences, seed):
        ranks = learn_preferences(items, as_choices(items.ids, training), folds=0).rules.ranks(
            items
        )
        scores.append(agreement(ranks, test))
    accuracies, ties = np.array(scores).T
    return {
        "median": float(np.median(accuracies)),
        "worst": float(accuracies.min()),
        "ties": float(ties.mean()),
        "preferences": preferences,
    }

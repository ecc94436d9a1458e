"""The catalogue protocol: how well rules over an item table predict a simulated shopper."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dvae.errors import DvaeError
from dvae.evaluation.rule_accuracy import as_choices
from dvae.evaluation.simulated import HiddenPreference, Pairs, agreement, choose
from dvae.learning.calls import learn_preferences
from dvae.learning.dense import fit_dense
from dvae.tables.items import ItemTable
from dvae.tables.labels import UNKNOWN, Labels
from dvae.targets.likelihoods import Comparisons

TASTES, CHOICES, NOISE, TEST_PAIRS = 20, 200, 0.1, 4000
COMMON_SHARE = 0.04


class Accuracy(NamedTuple):
    """Means over the tastes. The black box is Bradley–Terry on the table's features."""

    rule: float
    black_box: float


def common_classes(labels: Labels) -> list[int]:
    """The classes that at least 4% of the items have."""
    counts = np.bincount(labels.classes[labels.classes != UNKNOWN])
    return np.flatnonzero(counts >= COMMON_SHARE * len(labels.classes)).tolist()


def shoppers(factors: Mapping[str, Labels], seeds: Sequence[int]) -> Iterator[tuple[Pairs, Pairs]]:
    """For each seed, noisy choices among half the items, and true ones among the other half.

    The shopper likes one common class of each factor. An earlier factor outranks a later one.
    """
    common = {name: common_classes(labels) for name, labels in factors.items()}
    for name in (name for name, classes in common.items() if not classes):
        raise DvaeError(f"No value of {name!r} has {COMMON_SHARE:.0%} of the items. Use another.")
    for random in map(np.random.default_rng, seeds):
        likes = tuple((name, int(random.choice(classes))) for name, classes in common.items())
        utilities = HiddenPreference(likes).utilities(factors)
        seen, unseen = np.array_split(random.permutation(len(utilities)), 2)
        yield (
            choose(utilities, seen, CHOICES, random, NOISE),
            choose(utilities, unseen, TEST_PAIRS, random),
        )


def catalogue_accuracy(
    items: ItemTable, factors: Mapping[str, Labels], seeds: Sequence[int] = range(TASTES)
) -> Accuracy:
    """Learns a rule for each shopper, and scores it on items that gave no choice.

    Args:
        items: The concepts of the catalogue's images, with their features.
        factors: The true labels in the same order, such as the type and then the colour.
        seeds: One for each taste.
    """
    scores = []
    for training, test in shoppers(factors, seeds):
        rules = learn_preferences(items, as_choices(items.ids, training), folds=0).rules
        rankings = rules.ranks(items), _black_box_ranks(items, training)
        scores.append([agreement(ranks, test)[0] for ranks in rankings])
    return Accuracy(*np.mean(scores, axis=0).tolist())


def _black_box_ranks(items: ItemTable, pairs: Pairs) -> np.ndarray:
    assert items.features is not None
    centred = items.features - items.features.mean(0)
    features = (centred / np.sqrt(np.square(centred).sum(1).mean())).astype(np.float32)
    once, never = np.ones(len(pairs)), np.zeros(len(pairs))
    choices = Comparisons(pairs[:, 0], pairs[:, 1], wins=once, losses=never, ties=never)
    return -fit_dense(features, choices).utilities

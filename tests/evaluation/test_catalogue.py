import numpy as np
import pytest

from dvae.errors import DvaeError
from dvae.evaluation.catalogue import catalogue_accuracy, common_classes, shoppers
from dvae.tables.items import ItemTable
from dvae.tables.labels import column_labels

RANDOM = np.random.default_rng(0)
COLUMNS = {
    "type": tuple(RANDOM.choice(["boot", "clog", "mule", "rare"], 600, p=[0.4, 0.3, 0.29, 0.01])),
    "colour": tuple(RANDOM.choice(["red", "tan", "blue"], 600)),
}
FACTORS = {name: column_labels(cells) for name, cells in COLUMNS.items()}


def test_choices_are_noisy_and_the_test_shares_no_item_with_them():
    assert common_classes(FACTORS["type"]) == [0, 1, 2]
    for training, test in shoppers(FACTORS, range(3)):
        assert len(training) == 200
        assert not set(training.ravel()) & set(test.ravel())
        kinds = 3 * FACTORS["type"].classes + FACTORS["colour"].classes
        beats = set(map(tuple, kinds[test].tolist()))
        assert not any((loser, winner) in beats for winner, loser in beats)
        assert 8 <= sum((b, a) in beats for a, b in kinds[training].tolist()) <= 35


def test_the_true_labels_score_highly_and_shuffled_ones_at_chance():
    def accuracy(order):
        columns = {name: tuple(np.array(cells)[order].tolist()) for name, cells in COLUMNS.items()}
        features = np.hstack([np.eye(4)[own.classes[order]] for own in FACTORS.values()])
        items = ItemTable(tuple(map(str, range(600))), columns, features=features)
        return catalogue_accuracy(items, FACTORS, range(3))

    assert min(accuracy(np.arange(600))) > 0.9
    assert accuracy(RANDOM.permutation(600)) == pytest.approx((0.5, 0.5), abs=0.08)


def test_a_factor_without_a_common_class_is_refused():
    with pytest.raises(DvaeError, match="No value of 'name'"):
        next(shoppers({"name": column_labels([f"n{k}" for k in range(100)])}, [0]))

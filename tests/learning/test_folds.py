import numpy as np
import pytest

from dvae.errors import DvaeError
from dvae.targets.folds import group_folds, item_folds, pair_groups
from dvae.targets.orderings import Orderings


def orderings(ends):
    return Orderings(*ends.T, np.ones(len(ends), int), np.zeros(len(ends), bool))


def test_a_pair_stays_in_one_fold_whichever_way_round():
    ends = np.random.default_rng(0).integers(6, size=(80, 2))
    folds = group_folds(pair_groups(orderings(ends)), 4, 0, "pairs")
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(80))
    for train, test in folds:
        assert not set(map(frozenset, ends[train])) & set(map(frozenset, ends[test]))


def test_held_out_items_are_never_trained_on():
    ends = np.random.default_rng(0).integers(20, size=(200, 2))
    folds = item_folds(orderings(ends), 3, 0)
    assert len(folds) == 3
    for train, test in folds:
        assert not set(ends[train].ravel()) & set(ends[test].ravel())


def test_disjoint_pairs_are_all_tested_when_items_are_held_out():
    folds = item_folds(orderings(np.arange(200).reshape(100, 2)), 5, 0)
    assert sum(len(fold.test) for fold in folds) == 100


def test_strata_are_spread_evenly():
    strata = np.arange(40) < 4
    folds = group_folds(np.arange(40), 4, 0, "items", strata)
    assert [strata[fold.test].sum() for fold in folds] == [1, 1, 1, 1]


def test_too_many_folds_are_refused():
    with pytest.raises(DvaeError, match="5 folds from 3 pairs"):
        group_folds(np.arange(3), 5, 0, "pairs")

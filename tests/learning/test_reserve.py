"""Words in reserve enter a rule only where the judgements ask for them."""

import numpy as np
import pytest

import dvae
from dvae.symbolic.language.columns import column_kinds
from dvae.symbolic.language.conditions import Conditions
from dvae.tables.items import ItemTable, Wording
from dvae.tables.judgements import Judgements

COUNT = 150


def table(levels, origins):
    columns = {name: tuple(map(str, own)) for name, own in levels.items()}
    wordings = {
        name: Wording("levels", high=name, origin=origins[name], id=f"c{k:02}", levels=10)
        for k, name in enumerate(levels)
    }
    features = np.array(list(levels.values()), np.float32).T
    return ItemTable(tuple(map(str, range(COUNT))), columns, wordings=wordings, features=features)


def world(seed):
    random = np.random.default_rng(seed)
    origins = {f"usual {k}": "words" for k in range(4)}
    origins |= {f"rare {k}": "suggested" for k in range(20)}
    levels = {name: random.integers(10, size=COUNT) for name in origins}
    return table(levels, origins), levels, random


def learn(items, ratings, **options):
    return dvae.learn_preferences(
        items, Judgements.of_ratings(items, items.ids, ratings), **options
    )


def test_a_word_in_reserve_is_fifty_times_less_likely_beforehand():
    items = world(0)[0]
    conditions = Conditions(items, column_kinds(items))
    priors = np.bincount(conditions.owners, np.exp(-conditions.terms.prices))
    assert priors.sum() == pytest.approx(1)
    assert priors[0] / priors[-1] == pytest.approx(50)


def test_the_judgements_bring_forward_what_the_usual_words_miss():
    items, levels, random = world(0)
    learnt = learn(items, levels["usual 0"] + levels["rare 7"] + random.normal(size=COUNT))
    assert sorted(learnt.rules.phrases()) == ["prefer rare 7", "prefer usual 0"]
    assert not any(learnt.rules.guesses)
    assert [figures.stability for figures in learnt.figures] == [1, 1]  # Each fold found it anew.
    assert "prefer rare 7 [a word from the reserve, not checked by people]" in str(learnt)


def test_the_reserve_lends_no_firm_word_to_noise_nor_replaces_a_usual_one():
    for seed in range(8):
        items, levels, random = world(seed)
        assert learn(items, random.normal(size=COUNT), folds=0).verdict != "clear"
        twins = {"usual": levels["usual 0"], "rare": levels["usual 0"]}
        items = table(twins, {"usual": "words", "rare": "suggested"})
        learnt = learn(items, twins["rare"] + random.normal(size=COUNT), folds=0)
        assert learnt.rules.phrases() == ["prefer usual"]

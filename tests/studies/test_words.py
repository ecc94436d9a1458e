import numpy as np
import pytest

import dvae
from dvae.tables.items import Wording
from dvae.tables.judgements import Judgements
from experiments.studies.words.qualities import leading_phrase
from experiments.studies.words.synonyms import names_quality


@pytest.mark.parametrize(
    ("origin", "sign", "phrase"),
    [("words", 1, "a rough rock"), ("words", -1, "a smooth rock"), ("description", 1, "")],
)
def test_only_the_preferred_end_of_a_name_leads(origin, sign, phrase):
    levels, ids = np.arange(100) % 10, tuple(map(str, range(100)))
    wording = Wording("levels", {}, "a smooth rock", "a rough rock", origin, levels=10)
    items = dvae.ItemTable(ids, {"rough": tuple(map(str, levels))}, wordings={"rough": wording})
    ratings = sign * levels + np.random.default_rng(0).normal(size=100)
    learnt = dvae.learn_preferences(items, Judgements.of_ratings(items, ids, ratings), folds=0)
    assert learnt.rules.rules
    assert leading_phrase(learnt, items) == phrase


def test_a_synonym_must_be_a_whole_word():
    assert names_quality("an organised rock", "organised")
    assert not names_quality("a disorganised rock", "organised")

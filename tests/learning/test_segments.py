"""Kinds of taste, among simulated people."""

import json
import re

import numpy as np
import pytest

import dvae
from dvae.files import write_json
from dvae.learning.result import Result
from dvae.present.write import report_from_files
from dvae.tables.choices import Choice
from experiments.studies.planted_sums import as_table, noisy_pairs
from experiments.studies.questions.segments import Crowd, placed_rightly, simulate

ITEMS = as_table(np.random.default_rng(0).normal(size=(120, 8)))


@pytest.mark.parametrize("crowd", [Crowd(2, 16, 40, False), Crowd(3, 24, 30, True)], ids=str)
def test_planted_kinds_are_found_with_their_members_and_rules(crowd, tmp_path):
    result = dvae.learn_preferences(ITEMS, simulate(ITEMS, crowd, np.random.default_rng(1)))
    assert len(result.segments) == crowd.kinds
    assert placed_rightly(result, crowd) >= 0.9
    assert result.segmentation.accuracy > result.segmentation.one_rule + 0.05
    assert all(own.result.verdict == "clear" and own.apart for own in result.segments)
    assert f"There are {crowd.kinds} kinds of taste." in str(result)

    record = json.loads(json.dumps(result.to_json()))
    assert sorted(int(name) for own in record["segments"] for name in own["members"]) == [
        *range(crowd.people)
    ]
    assert Result.from_json(record).to_json() == result.to_json()
    write_json(tmp_path / "rules.json", record)
    page = report_from_files(tmp_path / "report.html", figures=tmp_path / "rules.json").read_text()
    assert page.count("<h3>Kind ") == crowd.kinds
    assert "latent-class regression" in page


def test_one_taste_is_left_whole_however_unequal_the_noise():
    for seed in range(3):
        judged = simulate(ITEMS, Crowd(1, 16, 60, False), np.random.default_rng(seed))
        result = dvae.learn_preferences(ITEMS, judged, folds=2)
        assert (result.segments, "There is one taste" in str(result)) == ((), True)
    forced = dvae.learn_preferences(ITEMS, judged, segments=2)
    assert (len(forced.segments), forced.segmentation.is_better) == (2, False)
    assert re.search("There is one taste.*: rules for 2 kinds", str(forced))


def test_people_who_only_saw_different_items_are_not_kinds():
    random, choices = np.random.default_rng(0), []
    liking = np.array(ITEMS.columns["x0"], float) + random.normal(0, 2, 120)
    for person in range(16):
        rows = np.arange(12) + 12 * (person % 2)
        pairs = rows[noisy_pairs(liking[rows], 60, random)]
        choices += [Choice(ITEMS.ids[a], ITEMS.ids[b], group=str(person)) for a, b in pairs]
    assert dvae.learn_preferences(ITEMS, choices).segments == ()


def test_a_newcomer_starts_from_the_kinds_and_soon_from_their_own():
    everyone = simulate(ITEMS, Crowd(2, 20, 60, False), np.random.default_rng(1))
    prior = dvae.crowd_prior(ITEMS, everyone.take(everyone.people < 12))
    assert prior.shares.tolist() == [0.5, 0.5]
    right = []
    for person in range(12, 20):
        first, rest = map(everyone.take, np.split(np.flatnonzero(everyone.people == person), [8]))
        started = prior.given(ITEMS.ids, first.likelihood).mean, prior.mean
        right.append(
            [rest.orderings.accuracy(rest.orderings.outcomes(-own[None])) for own in started]
        )
    own, pooled = np.mean(right, axis=0)
    assert own > pooled + 0.05

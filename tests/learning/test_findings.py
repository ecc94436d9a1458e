"""A firm finding is true: what misleads gives no pattern, and what is real is still found."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dvae
from dvae.errors import DvaeError
from dvae.evaluation.rule_accuracy import as_choices
from dvae.evaluation.simulated import choose
from dvae.learning.calls import learn_labels, learn_preferences
from dvae.learning.duplicates import duplicate_distance, duplicate_groups
from dvae.learning.result import Result
from dvae.tables.items import ItemTable, Wording
from dvae.tables.judgements import Judgements
from experiments.studies.planted_sums import noisy_pairs

seeds = pytest.mark.parametrize("seed", range(4))


def photographs(random, count, copies=1, columns=20):
    """Levels [image, scale] and their table. The features hold the scales, and much else."""
    features = np.repeat(random.normal(size=(count, 128)), copies, axis=0)
    features += 0.25 * (copies > 1) * random.normal(size=features.shape)
    return with_features(features, columns)


def with_features(features, columns=20):
    levels = 10 * features[:, :columns].argsort(axis=0).argsort(axis=0) // len(features)
    names = [f"x{k}" for k in range(columns)]
    return levels, ItemTable(
        tuple(f"i{k}" for k in range(len(features))),
        {name: tuple(map(str, own)) for name, own in zip(names, levels.T, strict=True)},
        wordings={name: Wording("levels", high=name, id=name, levels=10) for name in names},
        features=features,
    )


def rated(items, ratings, **options):
    """From ratings [person, item]."""
    ratings = np.atleast_2d(ratings)
    people = [f"p{k}" for k in range(len(ratings)) for _ in items.ids]
    judged = Judgements.of_ratings(items, items.ids * len(ratings), ratings.ravel(), groups=people)
    return learn_preferences(items, judged, **options)


def firm(result):
    rules = result.rules
    marked = zip(rules.shown, rules.guesses, strict=True)
    return {test.attribute for rule, guess in marked if not guess for test in rule.literals}


def caveats(result):
    return " ".join(result.to_json()["caveats"])


def assert_nothing(result):
    assert result.verdict == "none"
    assert max(result.rules.probabilities, default=0) <= 0.5


@seeds
@pytest.mark.parametrize("in_pairs", [False, True])
def test_near_duplicates_count_as_one(seed, in_pairs):
    random = np.random.default_rng(seed)
    _, items = photographs(random, 20, copies=4)
    appeal = np.repeat(random.normal(0, 1.5, 20), 4)
    if in_pairs:
        result = learn_preferences(items, as_choices(items.ids, noisy_pairs(appeal, 800, random)))
    else:
        result = rated(items, appeal + random.normal(size=(8, 80)))
    assert_nothing(result)
    assert "the 80 items count as 20" in caveats(result)


@seeds
@pytest.mark.parametrize("dimensions", [2, 10, 300])
def test_unrelated_images_are_not_duplicates(seed, dimensions):
    features = np.random.default_rng(seed).normal(size=(60, dimensions))
    assert duplicate_groups(features, duplicate_distance(features)).max() + 1 >= 58


@seeds
def test_a_taste_for_one_colourway_is_found_among_near_duplicates(seed):
    random = np.random.default_rng(seed)
    features, grey = photographs(random, 20, copies=4)[1].features, np.arange(80) % 4 == 1
    features[:, 0] = 3 * grey + random.normal(0, 0.3, 80)
    appeal = np.repeat(random.normal(0, 1.5, 20), 4) + grey
    result = rated(with_features(features)[1], appeal + random.normal(size=(8, 80)))
    assert result.contrasted
    assert result.cv.beats_chance
    assert result.rules.phrases()[0] == "prefer x0"
    assert result.verdict != "none"
    assert firm(result) <= {"x0"}


@seeds
def test_groups_count_as_one_and_keep_their_differences(seed):
    random = np.random.default_rng(seed)
    levels, items = photographs(random, 40, copies=4)
    items, products = replace(items, features=None), np.repeat(range(40), 4)

    def learnt(appeal):
        table = {"id": items.ids, "product": products, "rating": random.normal(appeal, 0.3)}
        judged = dvae.read_judgements(table, items, by="product")
        return learn_preferences(items, judged, hold_out="groups")

    noise = learnt(random.normal(size=40)[products])
    assert_nothing(noise)
    assert "the 160 items count as 40" in caveats(noise)
    assert firm(learnt(levels[:, 3] + random.normal(size=40)[products])) == {"x3"}


@seeds
def test_heavy_tails_neither_make_nor_hide_a_rule(seed):
    random = np.random.default_rng(seed)
    levels, items = photographs(random, 200)
    assert_nothing(rated(items, np.exp(4 + 2 * random.normal(size=200)).round()))
    likes = np.exp(4 + 0.55 * (levels[:, 0] - 4.5) + 2 * random.normal(size=200)).round()
    result = rated(items, likes)
    assert firm(result) == {"x0"}
    predicted = np.median(result.rules.predictions(items)[0])
    assert np.quantile(likes, 0.35) < predicted < np.quantile(likes, 0.65)


@seeds
def test_an_outlier_does_not_move_the_rule(seed):
    random = np.random.default_rng(seed)
    levels, items = photographs(random, 200)
    stars = random.normal(2 + 0.4 * levels[:, 0]).round().clip(1, 7)
    stars[np.argmin(levels[:, 0])] = 20
    assert firm(rated(items, stars)) == {"x0"}


def test_a_rating_far_off_the_scale_stops_and_has_its_remedies():
    _, items = photographs(np.random.default_rng(0), 70)
    table = {"id": items.ids, "rating": [99, *(1 + k % 7 for k in range(69))]}
    with pytest.raises(DvaeError, match=r"row 1.*99 is off the scale of 1 to 7.*--skip_code=99"):
        dvae.read_judgements(table, items)
    assert dvae.read_judgements(table, items, skip_code="99").outcomes.max() == 7
    assert dvae.read_judgements(table, items, scale=[1, 99]).outcomes.max() == 99
    with pytest.raises(DvaeError, match="off the scale of 1 to 5"):
        dvae.read_judgements(table, items, skip_code="99", scale=[1, 5])


@given(st.integers(0, 1000), st.sampled_from([20, 200]), st.sampled_from([1, 2, 3]))
def test_likes_are_not_taken_for_a_scale(seed, count, spread):
    items = ItemTable(tuple(map(str, range(count))), {"x": ("1",) * count})
    likes = np.exp(np.random.default_rng(seed).normal(4, spread, count)).round()
    assert len(dvae.read_judgements({"id": items.ids, "rating": likes}, items)) == count


@seeds
def test_nearly_equal_ratings_show_nothing(seed):
    random = np.random.default_rng(seed)
    _, items = photographs(random, 140)
    assert_nothing(rated(items, random.permutation([1] * 137 + [3, 5, 7])))


@seeds
def test_each_images_own_appeal_is_no_pattern(seed):
    random = np.random.default_rng(seed)
    _, items = photographs(random, 100)
    pairs = noisy_pairs(random.normal(0, 3, 100), 1500, random)
    result = learn_preferences(items, as_choices(items.ids, pairs))
    assert_nothing(result)
    assert "More items would help" in caveats(result)


def test_a_side_that_explains_the_choices_is_named():
    random = np.random.default_rng(0)
    levels, items = photographs(random, 200)
    ids, pairs = np.array(items.ids), noisy_pairs(levels[:, 0], 400, random, noise=0)
    clicks = np.where(random.random(400) < 0.95, "left", "right")
    table = {"left": ids[pairs[:, 0]], "right": ids[pairs[:, 1]], "choice": clicks}
    result = learn_preferences(items, dvae.read_judgements(table, items))
    assert_nothing(result)
    assert "side and taste cannot be told apart" in caveats(result)


def test_the_first_screen_says_what_the_rule_does_not_see_and_names_a_rival():
    random = np.random.default_rng(0)
    features = photographs(random, 400)[1].features
    features[:, 1] = features[:, 0] + 0.05 * random.normal(size=400)
    items = with_features(features)[1]
    result = rated(
        items, features[:, 0] + features[:, 2] + features[:, 50] + random.normal(size=400) / 2
    )
    assert "x2" in firm(result)
    assert "The black box sees much that the rule does not" in caveats(result)
    assert result.to_json()["caveats"] == Result.from_json(result.to_json()).to_json()["caveats"]
    twin = rated(items, features[:, 0] + random.normal(size=400))
    assert "fits about as well" in caveats(twin)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.floats(0, 0.3), st.sampled_from([0, None]), st.booleans())
def test_the_verdict_the_marks_and_the_accuracy_agree(seed, effect, folds, in_pairs):
    random = np.random.default_rng(seed)
    levels, items = photographs(random, 80, columns=8)
    if in_pairs:
        choices = as_choices(items.ids, noisy_pairs(2 * effect * levels[:, 0], 100, random))
        result = learn_preferences(items, choices, folds=folds)
    else:
        result = rated(items, random.normal(effect * levels[:, 0]), folds=folds)
    assert (result.verdict == "clear") == bool(firm(result))
    if result.verdict == "none":
        assert_nothing(result)
    if result.cv and result.verdict != "none":
        assert result.cv.beats_chance if firm(result) else result.cv_accuracy > 0.5


def test_agreement_counts_only_those_who_were_shown_a_condition():
    random = np.random.default_rng(0)
    grave = np.arange(120) < 30
    items = ItemTable(tuple(map(str, range(120))), {"grave": tuple(np.where(grave, "y", "n"))})
    rows = np.concatenate([range(120), range(120), range(30, 120)])
    people = ["a"] * 120 + ["b"] * 120 + ["c"] * 90
    ids, stars = [items.ids[row] for row in rows], random.normal(3 * grave[rows])
    result = learn_preferences(items, Judgements.of_ratings(items, ids, stars, groups=people))
    assert "2 of the 2 who were shown it" in str(result)


@seeds
def test_people_whose_tastes_cancel_out_are_noticed_to_differ(seed):
    random = np.random.default_rng(seed)
    levels, items = photographs(random, 60)
    ways = np.repeat([1, -1], 10)[:, None]
    assert rated(items, random.normal(0.3 * ways * levels[:, 4]), folds=0).variation.differ
    assert not rated(items, random.normal(size=(20, 60)), folds=0).variation.differ


def test_a_comparison_leads_with_the_largest_difference_and_gives_both_means():
    random = np.random.default_rng(0)
    animal, rest = np.arange(100) < 40, random.random(100)
    columns = {"cat": animal & (rest < 0.4), "fur": animal ^ (rest < 0.2), "animal": animal}
    cells = {name: tuple(np.where(own, "yes", "no")) for name, own in columns.items()}
    items, person = ItemTable(tuple(map(str, range(100))), cells), np.repeat(range(20), 100)
    means = np.where(np.tile(animal, 20), np.where(person < 10, 6.6, 2.0), 4)
    table = {"id": items.ids * 20, "person": person, "rating": random.normal(means, 0.3)}
    table["team"] = np.where(person < 10, "vets", "bankers")
    result = learn_preferences(items, dvae.read_judgements(table, items), compare="team", folds=0)
    (difference,) = result.comparison.differences
    assert (difference.rule.shown[0].literals[0].attribute, difference.most) == ("animal", "vets")
    assert difference.means == pytest.approx([6.6, 2.0], abs=0.05)


def labelled(items, labels, **options):
    return learn_labels(items, dict(zip(items.ids, map(str, labels), strict=True)), **options)


@seeds
@pytest.mark.parametrize(("count", "copies"), [(150, 1), (25, 6)])
def test_shuffled_labels_mean_nothing(seed, count, copies):
    random = np.random.default_rng(seed)
    _, items = photographs(random, count, copies)
    result = labelled(items, np.repeat(random.choice(["a", "b", "c"], count), copies))
    assert_nothing(result)
    assert all("(a guess)" in sentence for sentence in result.rules.english()[:-1])


def test_the_commonest_class_stands_beside_the_rules():
    _, items = photographs(np.random.default_rng(0), 40)
    result = labelled(items, ["office"] * 9 + ["other"] * 31)
    assert result.cv.models["commonest"].accuracy == pytest.approx(0.775)
    assert re.search(r"a black box .*\n.*\n +the commonest class +0\.775", str(result))


@seeds
@pytest.mark.parametrize("folds", [0, None])
def test_noisy_labels_give_the_true_rule_in_the_words_of_a_scale(seed, folds, tmp_path):
    random = np.random.default_rng(seed)
    levels, items = photographs(random, 300)
    truth = (levels[:, 0] >= 4) & (levels[:, 1] <= 5)
    result = labelled(items, np.where(truth ^ (random.random(300) < 0.08), "a", "b"), folds=folds)
    assert (result.verdict, firm(result)) == ("clear", {"x0", "x1"})
    assert np.mean((np.array(result.rules.predict(items)) == "a") == truth) > 0.97
    assert {t.operator for rule in result.rules.rules for t in rule.literals} <= {">=", "<="}
    result.rules.save(tmp_path / "rules.lp")
    assert dvae.load_rules(tmp_path / "rules.lp").probabilities == result.rules.probabilities


def test_a_taste_for_the_middle_of_a_scale_is_found():
    random = np.random.default_rng(0)
    levels, items = photographs(random, 300)
    result = rated(items, random.normal(-abs(levels[:, 0] - 4.5)))
    assert firm(result) == {"x0"}
    assert result.cv_accuracy > 0.7


@seeds
def test_raters_who_share_each_images_appeal_do_not_differ(seed):
    random = np.random.default_rng(seed)
    levels, items = photographs(random, 80)
    appeal = levels[:, 0] / 2 + random.normal(0, 2, 80)
    assert not rated(items, appeal + random.normal(size=(8, 80)) / 3, folds=0).variation.differ


def test_the_order_of_the_images_does_not_move_the_distance_of_duplicates():
    random = np.random.default_rng(0)
    features = random.normal(size=(100, 8)) @ random.normal(size=(8, 128))
    found = [duplicate_distance(random.permutation(features)) for _ in range(4)]
    assert found == pytest.approx([found[0]] * 4, rel=1e-3)


def test_a_concept_is_forbidden_or_tested_by_any_phrase_that_a_rule_shows():
    random = np.random.default_rng(0)
    levels, items = photographs(random, 100)
    items = replace(
        items, wordings=items.wordings | {"x0": items.wordings["x0"]._replace(low="dull")}
    )
    ratings = random.normal(-levels[:, 0])
    assert rated(items, ratings, folds=0).rules.phrases()[0] == "prefer dull"
    result = rated(items, ratings, folds=0, forbid=["dull"], test=["dull"])
    assert "dull" not in " ".join(result.rules.phrases())
    assert [effect.concept for effect in result.effects] == ["x0"]


def test_a_column_that_sorts_the_labels_as_well_is_named_as_a_rival():
    random = np.random.default_rng(0)
    features = random.normal(size=(100, 128))
    features[:50, :2] += 10
    result = labelled(with_features(features)[1], ["a"] * 50 + ["b"] * 50, folds=0)
    said = {t.attribute for r in (result.rules, *result.alternatives) for t in r.rules[0].literals}
    assert said == {"x0", "x1"}
    assert "fits about as well" in str(result)
    assert not firm(result)


@seeds
@pytest.mark.parametrize("slips", [0.03, 0.1])
def test_people_who_share_a_strong_taste_and_sometimes_slip_do_not_differ(seed, slips):
    random = np.random.default_rng(seed)
    levels, items = photographs(random, 100)
    pairs = choose(levels[:, 0] + random.normal(0, 0.5, 100), np.arange(100), 300, random, slips)
    choices = [c._replace(group=str(k % 12)) for k, c in enumerate(as_choices(items.ids, pairs))]
    assert not learn_preferences(items, choices, folds=0).variation.differ


def test_people_without_a_pattern_share_no_rule():
    random = np.random.default_rng(0)
    result = rated(photographs(random, 40)[1], random.normal(size=(4, 40)), by_group=True, folds=0)
    assert result.verdicts["none"] == 4
    assert not result.shared()


@seeds
@pytest.mark.parametrize("count", [4, 6, 8])
def test_a_few_shuffled_labels_mean_nothing(seed, count):
    random = np.random.default_rng(seed)
    assert_nothing(labelled(photographs(random, count)[1], random.permutation(count) % 2))


def test_a_guess_is_never_worse_than_the_commonest_class():
    result = labelled(photographs(np.random.default_rng(0), 120)[1], ["odd"] + ["usual"] * 119)
    assert result.train_accuracy >= 119 / 120


def test_many_classes_without_noise_are_all_learnt():
    random = np.random.default_rng(0)
    cells = {name: tuple(random.choice(list(name), 150)) for name in ("rgb", "SML", "yn")}
    items = ItemTable(tuple(map(str, range(150))), cells)
    result = labelled(items, map("".join, zip(*cells.values(), strict=True)), folds=0)
    assert result.train_accuracy == 1

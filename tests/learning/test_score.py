"""The thesis's objective: length plus penalty."""

import functools
import itertools
import json
import signal

import numpy as np
import pytest

from dvae.errors import DvaeError
from dvae.learning import calls
from dvae.learning.rank import rank
from dvae.learning.saving import save_parts
from dvae.symbolic.language.rules_file import load_rules
from dvae.symbolic.ranking import search as ranking_search
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable
from dvae.tables.read import read_items
from dvae.tables.read_judgements import read_choices
from experiments.studies.planted_rules import planted_task

learn_preferences = functools.partial(calls.learn_preferences, objective="score")
learn_for_each = functools.partial(learn_preferences, by_group=True)


def grid(**values):
    rows = list(itertools.product(*values.values()))
    columns = dict(zip(values, zip(*rows, strict=True), strict=True))
    return ItemTable(tuple(map(str, range(len(rows)))), columns)


def choices_by(items, utility, group=None):
    worth = [utility(*row) for row in zip(*items.columns.values(), strict=True)]
    pairs = itertools.permutations(range(len(worth)), 2)
    return [Choice(str(a), str(b), group=group) for a, b in pairs if worth[a] > worth[b]]


SHOP = grid(colour=["red", "blue", "green"], price=["5", "20", "100", "3000000000"])
RED_THEN_CHEAP = choices_by(SHOP, lambda colour, price: (colour == "red", -int(price)))


def test_priorities_and_less_is_better():
    result = learn_preferences(SHOP, RED_THEN_CHEAP, fingerprint="f00")
    assert result.rules.english() == [
        "First, prefer items where colour is red.",
        "If still tied, prefer lower price.",
    ]
    record = json.loads(json.dumps(result.to_json(), allow_nan=False))
    assert [record[k] for k in ("length", "penalty", "score", "optimal")] == [2, 0, 2, True]
    assert record["columns"] == {"colour": "nominal", "price": "ordered"}
    assert record["fingerprint"] == "f00"
    assert [(d["right"], d["wrong"]) for d in record["details"]] == [(32, 0), (30, 0)]


def test_nominal_codes_get_no_thresholds():
    result = learn_preferences(SHOP, RED_THEN_CHEAP, nominal=["price"])
    assert {test.operator for rule in result.rules.rules for test in rule.literals} <= {"=", "!="}


def test_validation_allows_a_conjunction_when_it_is_needed():
    items = grid(a="01", b="01", c="01", d="01")
    result = learn_preferences(items, choices_by(items, lambda a, b, c, d: (a + b == "11", c)))
    assert result.rules.english()[0] == "First, prefer items where a is 1 and b is 1."
    assert result.penalty == 0


def test_a_heavy_choice_outweighs_light_ones_which_are_then_listed():
    items = grid(size=["small", "big"])
    result = learn_preferences(items, [Choice("0", "1", row=2)] * 2 + [Choice("1", "0", weight=5)])
    assert result.rules.english() == ["Prefer items where size is big."]
    assert result.penalty == 2
    assert result.unexplained[0].text == "row 2: 0 over 1, but the rules prefer 1"


def test_no_preference_counts_against_a_rule():
    choices = [Choice("0", "1")] * 2 + [Choice("0", "1", tie=True)] * 3
    result = learn_preferences(grid(size=["small", "big"]), choices)
    assert (result.rules.asp(), result.penalty, result.train_accuracy) == ([], 2, 0.5)


def test_rules_that_the_choices_cannot_tell_apart_are_offered():
    items = ItemTable(tuple("abcd"), {"x": tuple("1100"), "y": tuple("1010")})
    result = learn_preferences(items, [Choice("a", "b"), Choice("a", "c"), Choice("a", "d")] * 3)
    orders = [tuple(rules.ranks(items)) for rules in [result.rules, *result.alternatives]]
    assert {(1, 2, 3, 4), (1, 3, 2, 4)} <= set(orders)
    assert len(set(orders)) == len(orders)


@pytest.mark.parametrize("size", [(4, 2, 100), (10, 3, 1000)])
def test_planted_rules_are_matched_in_the_same_way_every_time(size):
    task = planted_task(*size, seed=7)
    first, second = (
        learn_preferences(task.items, task.choices, max_literals=2, max_levels=3, max_rules=5)
        for _ in range(2)
    )
    assert first.score <= task.score
    assert first.optimal == (size[0] == 4)
    assert first.to_json() == second.to_json()


def test_repeated_pairs_of_random_choices_do_not_leak_into_the_estimate():
    random = np.random.default_rng(0)
    columns = {f"a{k}": tuple(map(str, random.integers(2, size=60))) for k in range(12)}
    items = ItemTable(tuple(map(str, range(60))), columns)
    choices = [Choice(str(k), str(k + 30)) for k in range(30)] * 8
    result = learn_preferences(items, choices, folds=5, max_literals=1, max_rules=4, resamples=5)
    low, high = result.cv.models["rules"].interval
    assert low < 0.5 < high
    assert result.train_accuracy > result.cv_accuracy + 0.15
    assert min(figures.stability for figures in result.figures) < 1


def test_true_rules_are_stable_and_hold_for_unseen_items():
    result = learn_preferences(SHOP, RED_THEN_CHEAP, folds=3, hold_out="items")
    assert [figures.stability for figures in result.figures] == [1, 1]
    assert result.cv.tested < len(RED_THEN_CHEAP)
    assert result.cv_accuracy > 0.9


def opposed_people():
    cheap = choices_by(SHOP, lambda _, price: -int(price), "../ann")
    return cheap + choices_by(SHOP, lambda _, price: int(price), "bo")


def test_holding_out_people_shows_that_their_tastes_do_not_carry_over():
    assert learn_preferences(SHOP, opposed_people(), folds=2, hold_out="groups").cv_accuracy == 0


def test_each_person_gets_their_own_rules(tmp_path):
    choices = [*opposed_people(), *[Choice("0", "3", group="cy")] * 2]
    result = learn_for_each(SHOP, choices, folds=2, resamples=0)
    assert result.to_json()["cv_accuracy"] == 1
    assert result.parts["cy"].cv is None
    assert ("prefer higher price", 1, 1) in result.shared()
    paths = save_parts(result, tmp_path)
    assert {path.parent for path in paths} == {tmp_path}
    assert load_rules(paths[0]).english() == ["Prefer lower price."]


def test_ties_are_broken_only_within_a_rank(tmp_path):
    learn_preferences(SHOP, RED_THEN_CHEAP, max_rules=1, max_literals=1).rules.save(tmp_path / "r")
    header, rows = rank(load_rules(tmp_path / "r"), SHOP, break_ties=True)
    table = dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))
    assert table["rank_by_rules"] == sorted(table["rank_by_rules"])
    assert max(table["rank"]) > max(table["rank_by_rules"])
    assert (table["id"][0], table["tie_broken_by"][0]) == ("0", "Bradley-Terry")


def test_a_spent_time_limit_still_gives_rules_but_no_claims():
    task = planted_task(4, 2, 100, seed=1)
    result = learn_preferences(task.items, task.choices, time_limit=1e-9, folds=3)
    assert result.train_accuracy > 0.7
    assert (result.optimal, result.stopped, result.cv) == (False, "time_limit", None)


def test_ctrl_c_keeps_the_best_so_far_only_when_asked_to(monkeypatch):
    real = ranking_search.branch_and_bound

    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        return real(*arguments)

    monkeypatch.setattr(ranking_search, "branch_and_bound", interrupted)
    task = planted_task(4, 2, 100, seed=1)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        result = learn_preferences(task.items, task.choices, keep_on_interrupt=True)
        assert (result.optimal, result.stopped) == (False, "interrupt")
        assert result.train_accuracy > 0.8
        with pytest.raises(KeyboardInterrupt):
            learn_preferences(task.items, task.choices)
    finally:
        signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("cells", [("1", "1"), (None, None)])
def test_items_that_cannot_be_told_apart_give_no_rule(cells):
    result = learn_preferences(ItemTable(("a", "b"), {"x": cells}), [Choice("a", "b")] * 3)
    assert (result.rules.asp(), result.score, result.optimal) == ([], 3, True)


@pytest.mark.parametrize(
    ("choices", "options", "message"),
    [
        ([], {}, "No choice prefers"),
        ([Choice("0", "99", row=4)], {}, "row 4 names '99'"),
        ([Choice("0", "1", weight=4294967297)], {}, "weight 4294967297"),
        ([Choice("0", "1", weight=10**9)] * 3, {}, "Scale the weights down"),
        (RED_THEN_CHEAP, {"folds": 1}, "2 or more"),
        (RED_THEN_CHEAP, {"time_limit": float("nan")}, "positive number of seconds"),
        (RED_THEN_CHEAP, {"ordered": ["prize"]}, "Did you mean 'price'"),
        (RED_THEN_CHEAP, {"ordered": ["colour"]}, "'red', which is not a number"),
        (RED_THEN_CHEAP, {"folds": 2, "hold_out": "groups"}, "each choice's group"),
    ],
)
def test_bad_input_is_refused(choices, options, message):
    with pytest.raises(DvaeError, match=message):
        learn_preferences(SHOP, choices, **options)


def test_real_peoples_choices_are_predicted(shared_data):
    folder = shared_data("car_preference")
    items = read_items(folder / "items1.csv", id_column="Item ID")
    where = ["Is Control=0", *(f"User ID={person}" for person in range(1, 7))]
    choices = read_choices(
        folder / "prefs1.csv", items, winner="Item1 ID", loser="Item2 ID", where=where, by="User ID"
    )
    result = learn_for_each(items, choices, folds=5, resamples=0)
    assert len(result.parts) == 6
    assert result.cv_accuracy > 0.78

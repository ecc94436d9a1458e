import itertools
import json

import pytest

from dvae.errors import DvaeError
from dvae.learning.calls import learn_labels
from dvae.tables.items import ItemTable

ROWS = list(itertools.product(range(1, 6), repeat=2))
BOXES = ItemTable(
    tuple(map(str, range(25))),
    {"height": tuple(str(h) for h, _ in ROWS), "width": tuple(str(w) for _, w in ROWS)},
)


def labelled(rule):
    return {str(k): rule(*row) for k, row in enumerate(ROWS)}


def test_one_rule_with_both_thresholds():
    labels = labelled(lambda h, w: "slim" if h >= 3 and w <= 2 else "stout")
    result = learn_labels(BOXES, labels, objective="score")
    assert result.rules.english() == [
        "An item is slim if height is at least 3 and width is at most 2.",
        "Anything else is stout.",
    ]
    assert result.rules.asp()[1] == 'label("stout") :- not label("slim").'
    assert (result.score, result.optimal) == (3, True)


@pytest.mark.parametrize("count", [150, 1000])
def test_every_threshold_is_tried_or_the_limit_is_stated(count):
    ids = tuple(map(str, range(count)))
    labels = {i: str(int(i) >= 37) for i in ids}
    result = learn_labels(ItemTable(ids, {"n": ids}), labels, objective="score")
    assert (result.penalty == 0) == (count == 150)
    assert ("max_thresholds=200" in str(result)) == (count == 1000)


def test_the_common_class_gets_the_rules_when_that_is_shorter():
    result = learn_labels(BOXES, labelled(lambda h, w: "in" if h > 1 and w > 1 else "out"))
    assert (result.rules.default, result.score) == ("out", 3)


def test_three_classes_are_learnt_but_never_called_optimal():
    labels = labelled(lambda h, w: "tall" if h >= 4 else "wide" if w >= 4 else "small")
    result = learn_labels(BOXES, labels, folds=3, resamples=3, objective="score")
    assert result.rules.predict(BOXES) == list(labels.values())
    assert not result.optimal
    assert set(json.loads(json.dumps(result.to_json()))["cv"]["models"]) == {"rules", "tree"}


def test_groups_stop_near_copies_from_leaking():
    films = [k // 10 for k in range(120)]
    items = ItemTable(tuple(map(str, range(120))), {"backdrop": tuple(f"f{n}" for n in films)})
    labels = {str(k): "ab"[film % 2] for k, film in enumerate(films)}
    groups = {str(k): str(film) for k, film in enumerate(films)}
    options = {"folds": 3, "resamples": 0, "max_literals": 1}
    assert learn_labels(items, labels, **options).cv_accuracy == 1
    assert learn_labels(items, labels, groups=groups, **options).cv_accuracy == 0.5


@pytest.mark.parametrize("problem", [1, 3])
def test_monks_problems_are_solved(shared_data, problem):
    def read(part):
        lines = (shared_data("monks") / f"monks-{problem}.{part}").read_text().splitlines()
        labels, *columns, ids = zip(*(line.split() for line in lines if line.strip()), strict=True)
        return ItemTable(ids, {f"a{k}": cells for k, cells in enumerate(columns, 1)}), labels

    (items, labels), (robots, truth) = read("train"), read("test")
    labels = dict(zip(items.ids, labels, strict=True))
    result = learn_labels(items, labels, nominal=list(items.columns), penalty=3, max_literals=3)
    assert result.rules.predict(robots) == list(truth)


@pytest.mark.parametrize(
    ("labels", "message"),
    [({"0": "a", "1": "a", "2": None}, "only one class"), ({"x": "a"}, "not an id")],
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(DvaeError, match=message):
        learn_labels(BOXES, labels)


def test_a_class_that_was_seen_in_one_group_gets_a_rule_that_is_a_guess():
    ids = tuple(map(str, range(240)))
    kinds = [min(k // 20, 6) for k in range(240)]  # Six groups of their own class, and six of one.
    items = ItemTable(ids, {"colour": tuple("abcdefg"[kind] for kind in kinds)})

    groups = dict(zip(ids, (str(k // 20) for k in range(240)), strict=True))
    rules = learn_labels(
        items, dict(zip(ids, map(str, kinds), strict=True)), groups=groups, folds=0
    ).rules
    assert list(rules.predict(items)) == list(map(str, kinds))
    assert all(rules.guesses[:6])

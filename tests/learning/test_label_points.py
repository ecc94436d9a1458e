"""Labels as points, and what is predicted of new items."""

import clingo
import numpy as np
import pytest
from scipy.special import expit

import dvae
from dvae.errors import DvaeError
from dvae.files import write_json
from dvae.learning.rank import rank
from dvae.present.write import report_from_files
from dvae.symbolic.language.columns import Column, Literal
from dvae.symbolic.language.preference_rules import Preference, PreferenceRules
from dvae.tables.items import ItemTable, Wording, take_items
from experiments.studies.planted_sums import as_table, noisy_choices

VALUES = np.random.default_rng(0).normal(size=(900, 6)).round(1)
ITEMS, SEEN = as_table(VALUES), 400
CHANCES = expit(VALUES[:, :3] @ [2, -1.5, 1.5] - 1)
SOLD = np.random.default_rng(1).random(900) < CHANCES


def labels(sold):
    return dict(zip(ITEMS.ids[:SEEN], np.where(sold, "sold", "unsold").tolist(), strict=False))


@pytest.fixture(scope="module")
def summed():
    return dvae.learn_labels(ITEMS, labels(SOLD), test=["x0", "x5"])


def test_the_evidence_picks_points_for_a_sum_and_definite_rules_for_a_conjunction(summed):
    assert (summed.rules.form, summed.verdict) == ("points", "clear")
    assert sorted(summed.rules.points.phrases()) == [
        "prefer higher x0",
        "prefer higher x2",
        "prefer lower x1",
    ]
    listed = dvae.learn_labels(ITEMS, labels(SOLD), form="priorities")
    assert summed.cv_accuracy > listed.cv_accuracy + 0.03
    assert [(e.label, e.answer) for e in summed.effects] == [
        ("sold", "matters"),
        ("sold", "no sign"),
    ]
    both = dvae.learn_labels(ITEMS, labels((VALUES[:, :2] > 0).all(axis=1)), folds=0)
    assert (both.rules.form, both.rules.length) == (None, 3)


def test_saved_points_give_the_same_labels_in_plain_clingo(summed, tmp_path):
    summed.rules.save(tmp_path / "rules.lp")
    rules, some = dvae.load_rules(tmp_path / "rules.lp"), take_items(ITEMS, range(60))
    assert rules == summed.rules
    control, found = clingo.Control(["0"]), {}
    control.add(rules.program() + rules.facts(some))
    control.ground()
    for model in control.solve(yield_=True):
        shown = sorted((atom.name, atom.arguments[0].string) for atom in model.symbols(shown=True))
        (_, item), (_, found[item]) = shown
    assert [found[item] for item in some.ids] == rules.predict(some)
    assert set(found.values()) == {"sold", "unsold"}
    write_json(tmp_path / "rules.json", summed.to_json())
    page = report_from_files(tmp_path / "report.html", figures=tmp_path / "rules.json").read_text()
    assert "What sets “sold” apart: having higher x0" in page
    assert "points or more. Otherwise, it is unsold." in page


@pytest.mark.parametrize("form", ["points", "priorities"])
def test_the_chance_that_a_label_is_right_holds_on_new_items(form):
    rules = dvae.learn_labels(ITEMS, labels(SOLD), form=form, folds=0).rules
    chance, low, high = rules.chances(ITEMS)[:, SEEN:]
    right = (np.array(rules.predict(ITEMS)) == "sold") == SOLD
    assert chance.mean() == pytest.approx(right[SEEN:].mean(), abs=0.05)
    assert ((low <= chance) & (chance <= high)).all()
    assert rank(rules, ITEMS).header[:6] == (
        "id",
        "label",
        "reason",
        "chance",
        "chance_low",
        "chance_high",
    )


def test_points_need_two_classes():
    with pytest.raises(DvaeError, match="two classes"):
        dvae.learn_labels(ITEMS, dict(zip(ITEMS.ids, "abc" * 20, strict=False)), form="points")


def test_the_range_for_choices_holds_the_true_chance():
    utilities, seen = VALUES @ [1, -0.6, 0.4, 0.2, 0.2, 0.2], take_items(ITEMS, range(SEEN))
    choices = noisy_choices(seen, utilities[:SEEN], 1500, np.random.default_rng(0))
    rules = dvae.learn_preferences(seen, choices, folds=0, max_conditions=2).rules
    _, low, high = rules.predictions(ITEMS)
    assert 0.82 < np.mean((low < expit(utilities)) & (expit(utilities) < high)) < 0.97


def test_the_best_change_is_the_firm_condition_with_most_room():
    columns = [
        Column("tidy", True, wording=Wording("levels", low="mess", high="order", levels=10)),
        Column("dog", False, wording=Wording("presence", {"yes": "a dog", "no": "no dog"})),
        Column("cat", False, wording=Wording("presence", {"yes": "a cat", "no": "no cat"})),
    ]
    conditions = [("tidy", "more", "5", -1), ("dog", "=", "yes", 4), ("cat", "=", "yes", -50)]
    rules = PreferenceRules.from_names(
        [Preference((Literal(*own[:3]),), own[3], 1) for own in conditions],
        columns,
        form="points",
        probabilities=(1, 1, 0.2),
    )
    cells = {"tidy": ("2", "8", "9"), "dog": ("yes", "yes", "no"), "cat": ("no",) * 3}
    changes = rules.best_changes(ItemTable(("a", "b", "c"), cells))
    assert changes == ["towards order (+7)", "away from a dog (+4)", ""]

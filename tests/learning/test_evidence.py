"""The default learner: points and priorities, weighed against noise."""

import doctest
import functools
import itertools
import json
import signal
from dataclasses import replace

import numpy as np
import pytest

from dvae.errors import DvaeError
from dvae.evaluation.rule_accuracy import as_choices
from dvae.evaluation.simulated import agreement, choose
from dvae.learning import calls
from dvae.learning.by_evidence import EvidenceLearner
from dvae.learning.calls import crowd_prior, learn_preferences
from dvae.learning.rank import rank
from dvae.learning.saving import save_parts
from dvae.learning.settings import Settings
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.language.columns import column_kinds
from dvae.symbolic.language.rules_file import load_rules
from dvae.symbolic.ranking import priorities
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable, Wording
from dvae.tables.judgements import Judgements
from dvae.tables.read_judgements import read_judgements
from experiments.studies.planted_sums import as_table, noisy_choices, noisy_pairs

learn_for_each = functools.partial(learn_preferences, by_group=True)


@pytest.fixture
def random():
    return np.random.default_rng(11)


def accuracy(rules, items, utilities):
    pairs = noisy_pairs(utilities, 3000, np.random.default_rng(0), noise=0)
    return agreement(rules.ranks(items), pairs)[0]


def binary(random, count=300, columns=6):
    values = random.integers(2, size=(count, columns))
    return values, as_table(values)


def decided(items, utilities, count, random, noise=0.0):
    rows = np.arange(len(utilities))
    return as_choices(items.ids, choose(utilities.astype(float), rows, count, random, noise))


def test_a_sum_comes_back_as_points(random):
    values = random.normal(size=(400, 12))
    items, utilities = as_table(values), values[:, :3] @ [3, -2, 1]
    learnt = learn_preferences(items, noisy_choices(items, utilities, 1500, random))
    assert learnt.rules.english() == [
        "+3 for each increase of 1 in x0.",
        "−2 for each increase of 1 in x1.",
        "+1 for each increase of 1 in x2.",
    ]
    record = json.loads(json.dumps(learnt.to_json(), allow_nan=False))
    assert (record["verdict"], record["form"], record["optimal"]) == ("clear", "points", False)
    assert [d["effect"] for d in record["details"]] == pytest.approx(
        [1 / 2, 1 / 3, 1 / 6], abs=0.03
    )
    assert 0.5 + sum(d["gain"] for d in record["details"]) == pytest.approx(learnt.train_accuracy)
    assert record["penalty"] == len(record["unexplained"])
    assert str(learnt).startswith("There is a clear pattern in 1,500 choices. On pairs that")
    assert len(repr(learnt)) < 100


def test_priorities_come_back_in_their_phrases_and_nothing_else_is_firm(random):
    kinds, colours = random.integers(8, size=600), random.integers(5, size=600)
    columns = {f"kind {k}": np.where(kinds == k, "yes", "no") for k in range(8)}
    wordings = {name: Wording("presence", {"yes": f"a {name}"}) for name in columns}
    columns["colour"] = np.array(["red", "blue", "green", "black", "white"])[colours]
    items = ItemTable(
        tuple(map(str, range(600))),
        {k: tuple(v.tolist()) for k, v in columns.items()},
        wordings=wordings,
    )
    choices = decided(items, 2 * (kinds == 3) + (colours == 1), 200, random, noise=0.1)
    assert learn_preferences(items, choices, folds=0).rules.english() == [
        "First, prefer a kind 3.",
        "If still tied, prefer items where colour is blue.",
    ]


def test_a_threshold_is_found_on_a_continuous_score(random):
    values = random.random((300, 4))
    items = as_table(values)
    choices = noisy_choices(items, 6.0 * (values[:, 2] > 0.7), 400, random)
    _, operator, cut = learn_preferences(items, choices, folds=0).rules.rules[0].literals[0]
    assert (operator, float(cut)) == (">=", pytest.approx(0.7, abs=0.06))


def test_no_preference_tells_a_conjunction_from_a_sum(random):
    values, items = binary(random)
    utilities, pairs = values[:, 0] * values[:, 2], random.integers(300, size=(80, 2))
    pairs = np.take_along_axis(pairs, np.argsort(-utilities[pairs], axis=1), axis=1)
    choices = [Choice(str(a), str(b), tie=utilities[a] == utilities[b]) for a, b in pairs if a != b]
    rules = learn_preferences(items, choices, folds=0).rules
    assert rules.english() == ["Prefer items where x0 is 1 and x2 is 1."]


@pytest.mark.parametrize("form", ["points", "priorities"])
def test_the_form_and_size_can_be_set_and_a_column_forbidden(random, form):
    values, items = binary(random)
    choices = noisy_choices(items, values @ [4, 3, 2, 2, 1, 0], 400, random)
    rules = learn_preferences(
        items, choices, form=form, max_conditions=2, forbid=["x0"], folds=0
    ).rules
    assert (rules.form, [column.name for column in rules.columns][:1], rules.length) == (
        form,
        ["x1"],
        2,
    )


def test_more_conditions_are_advised_when_they_would_do_better(random):
    values = random.normal(size=(300, 8))
    items, utilities = as_table(values), values @ np.full(8, 2.0)
    choices = noisy_choices(items, utilities, 600, random)
    assert "Try --max_conditions=8" in str(learn_preferences(items, choices))
    rules = learn_preferences(items, choices, max_conditions=8, folds=0).rules
    assert accuracy(rules, items, utilities) > 0.95


def test_coin_flips_give_only_a_marked_guess(random, tmp_path):
    items = as_table(random.normal(size=(40, 30)))
    learnt = learn_preferences(items, noisy_choices(items, np.zeros(40), 10, random))
    assert str(learnt).startswith("There is no clear pattern in 10 choices.")
    assert "optimal" not in str(learnt)
    learnt.rules.save(tmp_path / "r.lp")
    saved = load_rules(tmp_path / "r.lp")
    assert (saved.verdict, set(saved.guesses)) == ("none", {True})
    assert all(
        "a guess" in row[2] for row in rank(saved, items).rows if row[2] != "no rule applies"
    )


@pytest.mark.parametrize("seed", range(5))
def test_evidence_is_counted_by_items_however_many_pairs_they_make(seed):
    random = np.random.default_rng(seed)
    items, stars = as_table(random.normal(size=(20, 30))), random.integers(1, 6, 20).tolist()
    ratings = Judgements.of_ratings(items, items.ids, stars)
    learnt = learn_preferences(items, ratings, folds=5)
    low, high = learnt.cv.models["rules"].interval
    assert (learnt.verdict, learnt.cv.hold_out, low < 0.5 < high) == ("none", "items", True)
    assert learn_preferences(items, ratings.pairs(), folds=0).verdict == "none"


def test_evidence_is_counted_by_people_however_many_choices_they_make(random):
    values = random.normal(size=(200, 5))
    items, choices = as_table(values), []
    for person, taste in enumerate([3, 3, 3, 3, 3, -3, -3, -3]):
        own = noisy_choices(items, taste * values[:, 0], 150, random)
        choices += [choice._replace(group=str(person)) for choice in own]
    learnt = learn_preferences(items, choices, folds=0)
    assert (learnt.verdict, learnt.variation.differ) == ("none", True)
    assert (
        learn_preferences(items, [c._replace(group=None) for c in choices], folds=0).verdict
        != "none"
    )


def test_ratings_allow_for_each_raters_scale_and_are_predicted(random, tmp_path):
    values = random.normal(size=(240, 6))
    items, worth, ratings = as_table(values), values[:, 0], []
    for person in map(str, range(20)):
        # The generous raters see mostly items with a high x1, which is no reason to like those.
        generous = int(person) % 2
        for row in random.choice(
            np.flatnonzero(values[:200, 1] * (2 * generous - 1) > -0.5), 40, replace=False
        ):
            stars = 5 + 4 * generous + worth[row] + random.normal(0, 0.5)
            ratings.append((str(row), stars, person))
    ids, stars, people = zip(*ratings, strict=True)
    ratings = Judgements.of_ratings(items, ids, stars, groups=people)
    learnt = learn_preferences(items, ratings)
    assert (learnt.rules.english(), learnt.counts.people) == (["Prefer higher x0."], 20)
    assert learnt.agreement["halves"] > 0.7
    pairs, ranks = ratings.pairs(), learnt.rules.ranks(items)
    assert learnt.penalty == sum(ranks[int(c.winner)] >= ranks[int(c.loser)] for c in pairs)

    learnt.rules.save(tmp_path / "r.lp")
    header, rows = rank(load_rules(tmp_path / "r.lp"), items)
    assert header[-4:-1] == ("rating", "rating_low", "rating_high")
    truth = [(7 + worth[int(row[0])], *row[-4:-1]) for row in rows]
    assert np.mean([abs(true - rating) for true, rating, _, _ in truth]) < 0.5
    assert np.mean([low <= true <= high for true, _, low, high in truth]) > 0.9


def test_features_guide_a_rule_from_few_choices(random):
    """Many correlated columns each see a little of a taste that is simple in the features."""
    gains = []
    for _ in range(4):
        features = random.normal(size=(300, 4))
        items = as_table(features @ random.normal(size=(4, 60)) + random.normal(0, 2, (300, 60)))
        utilities = features @ random.normal(0, 3, 4)
        choices = noisy_choices(items, utilities, 30, random)
        tables = (replace(items, features=features), items)
        gains.append(
            [accuracy(learn_preferences(t, choices, folds=0).rules, t, utilities) for t in tables]
        )
    guided, alone = np.mean(gains, axis=0)
    assert guided > max(alone, 0.78)


@pytest.fixture
def crowd(random):
    values = random.normal(size=(150, 10))
    items, choices = as_table(values), []
    for person in range(12):
        taste = values[:, :3] @ [2, 2, 2 if person % 2 else -2]
        choices += [c._replace(group=f"p{person}") for c in noisy_choices(items, taste, 40, random)]
    return values, items, choices


def test_a_new_person_starts_from_the_crowd(crowd, random):
    values, items, choices = crowd
    prior, taste = crowd_prior(items, choices), values[:, :3] @ [2, 2, 2]
    few = [noisy_choices(items, taste, 6, random) for _ in range(5)]
    helped, alone = (
        np.mean(
            [
                accuracy(learn_preferences(items, own, prior=p, folds=0).rules, items, taste)
                for own in few
            ]
        )
        for p in (prior, None)
    )
    assert helped > max(alone + 0.1, 0.78)
    learner = EvidenceLearner(items, column_kinds(items), Settings())
    fit = learner.fit(Judgements.of_choices(items, []), Deadline(), prior)
    assert set(fit.findings().rules.phrases()[:2]) == {"prefer higher x0", "prefer higher x1"}


def test_each_person_borrows_from_the_others_and_leaves_no_stale_file(crowd, tmp_path):
    _, items, choices = crowd
    learnt = learn_for_each(items, choices, folds=0)
    assert "prefer lower x2" in learnt.parts["p0"].rules.phrases()
    assert "prefer higher x2" in learnt.parts["p1"].rules.phrases()
    assert set(learnt.rules.phrases()[:2]) == {"prefer higher x0", "prefer higher x1"}
    assert json.loads(json.dumps(learnt.to_json(), allow_nan=False))["verdict"] == "clear"
    save_parts(learnt, tmp_path)
    learnt.rules.save(tmp_path / "rules-mine.lp")
    save_parts(learn_for_each(items, choices[:80], folds=0), tmp_path)
    names = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.lp")}
    rules = {"crowd.lp", "rules-mine.lp", "rules-p0.lp", "rules-p1.lp"}
    tasks = {"crowd", "rules-mine", "tasks/rules-p0", "tasks/rules-p1"}
    assert names == rules | {f"{name}.task.lp" for name in tasks}


def test_a_persons_prior_never_holds_their_own_answers(crowd, monkeypatch):
    _, items, choices = crowd
    fit, priors = EvidenceLearner.fit, []

    def watched(self, judgements, deadline, prior, **others):
        if set(judgements.groups) == {0}:
            priors.append(prior)
        return fit(self, judgements, deadline, prior, **others)

    monkeypatch.setattr(EvidenceLearner, "fit", watched)
    turned = [c._replace(winner=c.loser, loser=c.winner) for c in choices[:40]]
    for own in (choices[:40], turned):
        learn_for_each(items, own + choices[40:160], folds=0)
    assert (priors[0].mean == priors[1].mean).all()
    assert (priors[0].directions == priors[1].directions).all()


def test_groups_are_compared_over_people(crowd, tmp_path):
    _, items, choices = crowd
    rows = [
        f"{c.winner},{c.loser},{c.group},{'ab'[k // 40 % 2]},{k // 240},{k % 2}"
        for k, c in enumerate(choices)
    ]
    (tmp_path / "p.csv").write_text("\n".join(["winner,loser,person,team,town,day", *rows]))
    judged = read_judgements(tmp_path / "p.csv", items)
    team, town = (learn_preferences(items, judged, compare=c, folds=0) for c in ("team", "town"))
    assert "b prefer higher x2, more than a do" in str(team)
    assert (team.comparison.groups, town.comparison.differ) == ({"a": 6, "b": 6}, False)
    with pytest.raises(DvaeError, match="each person in one group"):
        learn_preferences(items, judged, compare="day", folds=0)


def test_background_definitions_become_conditions(random, tmp_path):
    values, items = binary(random)
    (tmp_path / "mine.lp").write_text(
        'odd :- value("x0",A), value("x1",B), value("x2",C), (A+B+C)\\2 = 1.'
    )
    odd = values[:, :3].sum(axis=1) % 2
    learnt = learn_preferences(
        items, decided(items, odd, 60, random), background=tmp_path / "mine.lp"
    )
    assert (learnt.rules.english(), learnt.rules.asp()) == (["Prefer odd."], [":~ odd. [-1@1,1]"])
    learnt.rules.save(tmp_path / "r.lp")
    (tmp_path / "mine.lp").unlink()
    saved = load_rules(tmp_path / "r.lp")
    assert saved.ranks(items).tolist() == (2 - odd).tolist()
    assert 'value("x2",1)' in saved.facts(items)

    (tmp_path / "mine.lp").write_text('{ a } :- value("x0",1).')
    with pytest.raises(DvaeError, match="several answer sets"):
        learn_preferences(items, decided(items, odd, 60, random), background=tmp_path / "mine.lp")


def test_doubtful_columns_are_left_out_or_mentioned(random):
    values, items = binary(random, 40, 2)
    columns = {
        **items.columns,
        "title": tuple(f"film {k}" for k in range(40)),
        "copy": items.columns["x0"],
        "rare": tuple("a" if k < 12 else None for k in range(40)),
    }
    items = replace(items, columns=columns)
    learnt = learn_preferences(items, decided(items, values[:, 0], 60, random), folds=0)
    assert learnt.rules.english() == ["Prefer items where x0 is 1."]
    for note in ("value of its own: 'title'", "'copy' (as 'x0')", "'rare' (70% empty)"):
        assert note in str(learnt)


@pytest.mark.parametrize("cells", [("1", "1"), (None, None), ("a", "a")])
def test_items_that_cannot_be_told_apart_give_no_rule(cells):
    learnt = learn_preferences(ItemTable(("a", "b"), {"x": cells}), [Choice("a", "b")] * 3)
    assert (learnt.rules.asp(), learnt.verdict) == ([], "none")


@pytest.mark.parametrize("seed", range(40))
def test_any_small_odd_input_gives_rules_that_can_be_saved(seed, tmp_path):
    random = np.random.default_rng(seed)
    count = int(random.integers(2, 12))
    kinds = [
        ["1e300", "-1e300", "3"],
        ["1e-9", "2e-9", "7e-9"],
        ["a", "b", "c"],
        ["0", "1", "2.5", "1.0"],
        ["5"],
    ]
    columns = {
        f"c{k}": tuple(random.choice(np.array([*kinds[k], None], object), count))
        for k in random.choice(5, random.integers(1, 4), replace=False)
    }
    items, ends = (
        ItemTable(tuple(map(str, range(count))), columns),
        random.integers(count, size=(random.integers(30), 2)),
    )
    given = [Choice("0", "1", group="a")] + [
        Choice(
            str(a),
            str(b),
            int(random.choice([1, 1, 9, 10**6])),
            random.random() < 0.2,
            str(random.choice(["a", "b", "c"])),
        )
        for a, b in ends
    ]
    if seed % 3 == 0:
        more = [(str(a), float(b), "b") for a, b in dict(ends).items()]
        ids, stars, people = zip(("0", 1, "a"), ("1", 20, "a"), *more, strict=True)
        given = Judgements.of_ratings(items, ids, stars, groups=people)
    form = str(random.choice(["auto", "points", "priorities"]))
    learnt = (learn_for_each if seed % 4 == 0 else learn_preferences)(items, given, form=form)
    json.dumps(learnt.to_json(), allow_nan=False)
    assert "pattern" in str(learnt)
    rules = learnt.rules
    rules.save(tmp_path / "r.lp")
    assert rank(load_rules(tmp_path / "r.lp"), items, break_ties=True) == rank(
        rules, items, break_ties=True
    )


def test_a_time_limit_or_ctrl_c_keeps_the_best_so_far(crowd, monkeypatch):
    _, items, choices = crowd
    learnt = learn_preferences(items, choices, time_limit=1e-9)
    assert (learnt.stopped, learnt.cv, learnt.train_accuracy > 0.6) == ("time_limit", None, True)
    each = learn_for_each(items, choices, time_limit=1e-9)
    assert (each.stopped, len(each.parts), len(each.unfinished)) == ("time_limit", 1, 11)

    search = priorities.search
    monkeypatch.setattr(
        priorities, "search", lambda *a: signal.raise_signal(signal.SIGINT) or search(*a)
    )
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert learn_preferences(items, choices, keep_on_interrupt=True).stopped == "interrupt"
    finally:
        signal.signal(signal.SIGINT, previous)


def test_the_most_informative_pair_sets_rival_rules_against_each_other():
    values = np.array(list(itertools.product((0, 1), repeat=3)))
    items = as_table(values)
    choices = as_choices(items.ids, np.array([[6, 0], [7, 0], [6, 1], [7, 1]] * 3))
    learner = EvidenceLearner(items, column_kinds(items), Settings())  # x0 and x1 go together.
    posterior = learner.fit(Judgements.of_choices(items, choices), Deadline()).posterior
    rivals, settled, same = posterior.information_gain(np.array([[4, 2], [6, 0], [6, 6]]).T)
    assert rivals > 3 * settled
    assert same == pytest.approx(0, abs=1e-5)
    first, second, third = posterior.column_inclusion(3)
    assert first == pytest.approx(second, abs=0.05)
    assert first > third


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"form": "sum"}, "one of auto, points, priorities"),
        ({"form": "points", "prove": True}, "need objective=evidence"),
        ({"objective": "evidence", "penalty": 2}, "belong to objective=score"),
        ({"max_conditions": 0}, "from 1 to 100"),
        ({"forbid": ["x9"]}, "no column 'x9'"),
        ({"folds": 50}, "Cannot make 50 folds"),
    ],
)
def test_options_that_do_not_fit_are_refused(random, options, message):
    values, items = binary(random)
    with pytest.raises(DvaeError, match=message):
        learn_preferences(items, decided(items, values[:, 0], 20, random), **options)


def test_the_docstring_example():
    assert tuple(doctest.testmod(calls)) == (0, 4)

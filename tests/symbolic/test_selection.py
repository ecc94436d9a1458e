"""The task on which clingo chooses a rule, against plain clingo and against brute force."""

import itertools

import clingo
import numpy as np
import pytest

from dvae.errors import DvaeError
from dvae.learning.calls import learn_preferences
from dvae.learning.driver import prepare
from dvae.learning.settings import Settings
from dvae.symbolic.deadline import Deadline
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable, Wording
from dvae.tables.judgements import Judgements
from experiments.studies.planted_sums import as_table, noisy_choices

FORMS = ["points", "priorities"]


def planted(seed, form):
    random = np.random.default_rng(seed)
    values = random.integers(2, size=(200, 14))
    items, weights = as_table(values), [3, -2, 2] if form == "points" else [8, -4, 2]
    return items, noisy_choices(items, values[:, :3] @ weights, 150, random)


def plain_clingo(program):
    """The last answer with no options, as phrases with their points or places."""
    control, answers = clingo.Control(), []
    control.add(program)
    control.ground([("base", [])])
    assert control.solve(on_model=lambda m: answers.append(m.symbols(shown=True))).exhausted
    return {(s.name, s.arguments[0].string, s.arguments[1].number) for s in answers[-1]}


def as_shown(rules):
    if rules.form == "points":
        pairs = zip(rules.phrases(), rules.rules, strict=True)
        return {("points", phrase, abs(rule.weight)) for phrase, rule in pairs}
    return {("priority", phrase, k) for k, phrase in enumerate(rules.phrases(), 1)}


@pytest.mark.parametrize("form", [*FORMS, "auto"])
@pytest.mark.parametrize("seed", range(4))
def test_plain_clingo_on_the_saved_task_gives_the_saved_rule(seed, form, tmp_path):
    items, choices = planted(seed, FORMS[seed % 2])
    rules = learn_preferences(items, choices, form=form, folds=0).rules
    rules.save(tmp_path / "rules.lp")
    task = (tmp_path / "rules.task.lp").read_text()
    assert task.count("\ncondition(") >= 12
    assert plain_clingo(task) == as_shown(rules)


def brute_force(selection, allowed):
    """The least loss of any rule of up to three `allowed` conditions, and those conditions."""
    shortlist, found = selection.shortlist, []
    for size in (1, 2, 3):
        for used in itertools.combinations(allowed, size):
            if sum(selection.about[c].length for c in used) > 3:
                continue
            for options in itertools.product(*(shortlist.options[c] for c in used)):
                if shortlist.form == "points" or sorted(options) == list(range(1, size + 1)):
                    states = dict(zip(used, options, strict=True))
                    loss = shortlist.loss([states.get(c, 0) for c in range(len(shortlist.terms))])
                    found.append((loss, used))
    return min(found)[1]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(4))
def test_with_a_chosen_condition_forbidden_it_gives_the_next_best(seed, form):
    items, choices = planted(seed, form)
    settings = Settings(form=form, max_conditions=3)
    driver, judgements = prepare(Judgements.of_choices(items, choices), settings)
    fit = driver.learner.fit(judgements, Deadline())
    selection, rules = fit.selection, fit.findings().rules
    signed = zip(selection.shortlist.terms, selection.shortlist.signs, strict=True)
    phrases = [driver.learner.conditions.phrase(fit.posterior.terms, *one) for one in signed]
    first = rules.shown[0].literals[0].attribute
    others = [c for c, about in enumerate(selection.about) if first not in about.pulls]
    for allowed, more in ((range(len(phrases)), ""), (others, f':- uses("{first}").')):
        chosen = {phrase for _, phrase, _ in plain_clingo(rules.selection + more)}
        assert chosen == {phrases[c] for c in brute_force(selection, allowed)}


def directions(rules):
    pairs = ((rule.literals[0], rule.weight) for rule in rules.shown if len(rule.literals) == 1)
    return {(test.attribute, (test.value == "1") == (weight < 0)) for test, weight in pairs}


@pytest.mark.parametrize("form", FORMS)
def test_the_users_constraints_are_met(form, tmp_path):
    items, choices = planted(0, form)

    def learnt(text):
        (tmp_path / "mine.lp").write_text(text)
        rules = learn_preferences(items, choices, form=form, folds=0, require=tmp_path / "mine.lp")
        assert plain_clingo(rules.rules.selection) == as_shown(rules.rules)
        return directions(rules.rules)

    assert {("x0", True), ("x1", False)} <= learnt(':- uses("x9").')
    assert len({"x0", "x1"} & dict(learnt(':- uses("x0"), uses("x1").')).keys()) == 1
    assert ("x1", False) not in learnt(':- minus("x1").')
    assert ("x13", True) in learnt(':- not plus("x13").')


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (':- uses("x99").', "x99"),
        (":- uses(x0).", "Quote it"),
        ('uses("x0").', "Give only constraints"),
        (':- likes("x0").', "Give only constraints"),
        (":- uses(X), X = 1..1000000000.", "Give only constraints"),
        (':- uses("x0"). :- not uses("x0").', "Loosen them"),
        (':- uses("x0"', "mine.lp"),
    ],
)
def test_constraints_that_cannot_work_are_refused(text, message, tmp_path):
    (tmp_path / "mine.lp").write_text(text)
    with pytest.raises(DvaeError, match=message):
        learn_preferences(*planted(0, "points"), require=tmp_path / "mine.lp")


@pytest.mark.parametrize("seed", range(5))
def test_a_rule_does_not_pull_both_ways_on_one_concept(seed):
    """The middle of a scale is liked, and a second scale is nearly the first reversed."""
    random = np.random.default_rng(seed)
    depth = random.integers(10, size=400)
    pastel = (9 - depth + random.integers(-1, 2, 400)).clip(0, 9)
    items = ItemTable(
        tuple(map(str, range(400))),
        {"depth": tuple(map(str, depth)), "pastel": tuple(map(str, pastel))},
        wordings={
            name: Wording("levels", high=f"{name} colours", id=name, levels=10)
            for name in ("depth", "pastel")
        },
    )
    ratings = Judgements.of_ratings(items, items.ids, random.normal(-abs(depth - 4.0)))
    ways = set()
    for literals, weight, _ in learn_preferences(items, ratings, folds=0).rules.shown:
        if len(literals) == 1:
            name, operator, _ = literals[0]
            ways.add((operator in ("more", ">=")) ^ (weight > 0) ^ (name == "pastel"))
    assert len(ways) <= 1


def test_a_direction_is_refused_for_a_column_of_classes(tmp_path):
    items = ItemTable(tuple("abc"), {"colour": ("red", "blue", "green")})
    (tmp_path / "mine.lp").write_text(':- plus("colour").')
    with pytest.raises(DvaeError, match="have no order"):
        learn_preferences(items, [Choice("a", "b")], require=tmp_path / "mine.lp")

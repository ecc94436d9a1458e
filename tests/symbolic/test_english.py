"""The English of a condition says what its ASP says: a reader's items are clingo's items."""

import re

import clingo
from hypothesis import given, settings
from hypothesis import strategies as st

from dvae.symbolic.language import english
from dvae.symbolic.language.columns import Literal, read_columns
from dvae.symbolic.language.label_rules import LabelRule, LabelRules
from dvae.symbolic.language.preference_rules import Preference, PreferenceRules
from dvae.tables.items import ItemTable, Wording

LEVELS = tuple(map(str, range(10)))
CELLS = {
    "width": LEVELS,
    "juice": LEVELS,
    "price": LEVELS,
    "dog": ("no", "yes") * 5,
    "fruit": ("apple", "pear", "plum", "apple", "pear") * 2,
    "colour": ("red", "blue", "green", "red", "blue") * 2,
}
WORDINGS = {
    "width": Wording("levels", low="a narrow object", high="a wide object", levels=10),
    "juice": Wording("levels", high="juicy food", levels=10),
    "dog": Wording("presence", {"no": "no dog", "yes": "a dog"}),
    "fruit": Wording("classes", {"apple": "an apple", "pear": "a pear", "plum": "a plum"}),
}
ITEMS = ItemTable(LEVELS, CELLS, wordings=WORDINGS)
COLUMNS = read_columns(ITEMS)
ALL = set(range(10))
ENDS = {"a wide object": 1, "juicy food": 1, "a narrow object": -1, "the lack of juicy food": -1}


def having(name, value):
    return {k for k in ALL if CELLS[name][k] == value}


def understood(phrase):
    """The items that a reader takes a phrase to be true of. It knows nothing of the rule."""
    phrase = phrase.removeprefix("it shows ").removeprefix("items where ")
    if phrase.startswith("anything but "):
        return ALL - understood(phrase.removeprefix("anything but "))
    if match := re.fullmatch(r"(.+) \(top (\d) of 10 levels\)", phrase):
        assert int(match[2]) <= 5, "a phrase is true only of its own end of a scale"
        return set(sorted(ALL, reverse=ENDS[match[1]] > 0)[: int(match[2])])
    scale = "(?:of .+|on the scale from a narrow object to a wide object)"
    if match := re.fullmatch(rf"(?:exactly )?levels? (\d)(?: to (\d))? {scale}", phrase):
        return set(range(int(match[1]), int(match[2] or match[1]) + 1))
    if match := re.fullmatch(r"price is at (least|most) (\d)", phrase):
        return set(range(int(match[2]), 10) if match[1] == "least" else range(int(match[2]) + 1))
    if match := re.fullmatch(r"(price|colour) is (not )?(\w+)", phrase):
        return ALL - having(match[1], match[3]) if match[2] else having(match[1], match[3])
    (found,) = (
        having(name, value)
        for name, wording in WORDINGS.items()
        for value, own in wording.phrases.items()
        if own == phrase
    )
    return found


def in_clingo(rules, item):
    """The cost of an item, and its atoms."""
    control, found = clingo.Control(["--warn=none"]), []
    facts = (
        f'value("{name}",{cells[item] if cells is LEVELS else clingo.String(cells[item])}).'
        for name, cells in CELLS.items()
    )
    control.add(rules.program() + "".join(facts))
    control.ground([("base", [])])
    control.solve(on_model=lambda m: found.append((sum(m.cost), str(m))))
    return found[-1]


tests = st.one_of(
    *(
        st.builds(Literal, st.just(name), st.sampled_from(operators), st.sampled_from(values))
        for names, operators, values in [
            (("width", "juice", "price"), ["=", "!="], LEVELS),
            (("width", "juice", "price"), [">="], LEVELS[1:]),
            (("width", "juice", "price"), ["<="], LEVELS[:-1]),
            (("dog",), ["=", "!="], ["no", "yes"]),
            (("fruit",), ["=", "!="], ["apple", "pear", "plum"]),
            (("colour",), ["=", "!="], ["red", "blue", "green"]),
        ]
        for name in names
    )
)
ranges = st.builds(
    lambda name, ends: [Literal(name, ">=", min(ends)), Literal(name, "<=", max(ends))],
    st.sampled_from(["width", "juice"]),
    st.lists(st.sampled_from(LEVELS[1:-1]), min_size=2, max_size=2),
)
bodies = ranges | st.lists(tests, min_size=1, max_size=2, unique_by=lambda test: test.attribute)


def of_a_body(words):
    parts = re.split(r" together with |,? and ", words.removeprefix("items where "))
    return set.intersection(*map(understood, parts))


@settings(max_examples=200)
@given(bodies, st.sampled_from([-2, 3]), st.sampled_from(["points", "priorities"]))
def test_a_preference_favours_the_items_that_its_words_do(body, weight, form):
    rules = PreferenceRules.from_names([Preference(tuple(body), weight, 1)], COLUMNS, form=form)
    (statement,) = rules.statements()
    costs, sign = [in_clingo(rules, k)[0] for k in ALL], {"prefer": -1, "avoid": 1}[statement.verb]
    assert {k for k in ALL if costs[k]} == of_a_body(statement.thing)
    assert all(cost * sign >= 0 for cost in costs)
    if form == "points":
        points, words = re.fullmatch(r"(\S+) (?:for|if) (.+)\.", statement.english).groups()
        worth = int(points.replace("−", "-"))
        assert costs == [-worth * (k in of_a_body(words)) for k in ALL]


@given(st.sampled_from(["width", "juice", "price"]), st.sampled_from(["more", "less"]))
def test_a_scale_favours_the_end_that_its_words_do(name, operator):
    rules = PreferenceRules.from_names(
        [Preference((Literal(name, operator, "5"),), -1, 1)], COLUMNS
    )
    (statement,) = rules.statements()
    way = (ENDS | {"higher price": 1, "lower price": -1})[statement.thing]
    way *= 1 if statement.verb == "prefer" else -1
    assert sorted(ALL, key=lambda k: in_clingo(rules, k)[0]) == sorted(ALL, reverse=way > 0)


@settings(max_examples=100)
@given(bodies)
def test_a_label_goes_to_the_items_that_its_words_say(body):
    rules = LabelRules.from_names([LabelRule(tuple(body), "good")], COLUMNS, default="bad")
    words = rules.english()[0].removeprefix("An item is good if ").removesuffix(".")
    assert {k for k in ALL if 'label("good")' in in_clingo(rules, k)[1]} == of_a_body(words)


def test_a_range_of_a_scale_is_one_phrase_with_both_its_ends():
    literals = [Literal("width", ">=", "3"), Literal("width", "<=", "4")]
    said = english.thing(literals, {column.name: column for column in COLUMNS})
    assert said == "levels 3 to 4 on the scale from a narrow object to a wide object"


def test_a_denial_comes_last_so_that_it_covers_one_phrase():
    literals = [Literal("width", "<=", "7"), Literal("dog", "=", "yes")]
    columns = {column.name: column for column in COLUMNS}
    denial = "anything but a wide object (top 2 of 10 levels)"
    assert english.condition(literals, columns) == f"it shows a dog and {denial}"
    assert english.thing(literals, columns) == f"a dog together with {denial}"

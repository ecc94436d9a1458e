"""Saved rules must mean the same to dvae and to plain clingo, whatever the table holds."""

import math
from dataclasses import replace

import clingo
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dvae.errors import DvaeError
from dvae.learning.rank import rank
from dvae.symbolic.language.columns import Cells, Column, Literal, read_columns
from dvae.symbolic.language.label_rules import LabelRule, LabelRules
from dvae.symbolic.language.preference_rules import Preference, PreferenceRules
from dvae.symbolic.language.rules_file import load_rules
from dvae.tables.items import ItemTable, Wording

AWKWARD = ["cap-shape", "Not", "2nd", '"). #include "x', "a\nb :- c.", "%* open", "\\", "é\t☃", "*"]
text = st.sampled_from(AWKWARD) | st.text(
    st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1, max_size=6
)
numbers = st.sampled_from(
    [
        ["1", "2", "3", "1.0"],
        ["-2.5", "0", "0.125", "1e2"],
        ["3000000000", "5e9", "70", "-10"],
        ["0.3194142202523809", "-1.7320508075688772", "2.718281828459045"],
    ]
)


@st.composite
def tables(draw):
    ids = tuple(draw(st.lists(text, min_size=4, max_size=8, unique=True)))
    columns = {}
    for name in draw(st.lists(text, min_size=1, max_size=3, unique=True)):
        values = draw(
            numbers | st.lists(text, min_size=1, max_size=3).map(lambda v: [*v, "7", "x"])
        )
        rest = st.lists(st.sampled_from([*values, None]), min_size=len(ids), max_size=len(ids))
        columns[name] = (values[-1], *draw(rest)[1:])
    return ItemTable(ids, columns)


def bodies(items):
    literals = [test for c in read_columns(items) for test in Cells(c, items).literals()]
    return st.lists(st.sampled_from(literals), min_size=1, max_size=3).map(tuple)


def run_in_clingo(folder, rules, items):
    """Each item's costs and labels, from the saved files alone."""
    rules.save(folder / "rules.lp")
    (folder / "items.lp").write_bytes(rules.facts(items).encode())
    assert load_rules(folder / "rules.lp") == rules
    control = clingo.Control(["0", "--opt-mode=enum", "--warn=none"])
    for name in ("rules.lp", "items.lp"):
        control.load(str(folder / name))
    control.ground([("base", [])])
    answers = []
    with control.solve(yield_=True) as models:
        for model in models:
            shown = [(s.name, s.arguments[0].string) for s in model.symbols(shown=True)]
            labels = [value for name, value in shown if name == "label"]
            answers.append((dict(shown)["item"], (model.cost, labels)))
    assert len(answers) == len(items.ids)
    return [dict(answers)[item] for item in items.ids]


@given(tables(), st.data())
def test_plain_clingo_adds_up_the_same_points(tmp_path_factory, items, data):
    columns, rules = list(read_columns(items)), []
    for place, column in enumerate(columns):
        if column.ordered:
            largest = max(abs(float(cell)) for cell in items.columns[column.name] if cell)
            step = data.draw(st.sampled_from([1, 2, 5])) * 10.0 ** math.floor(
                math.log10(largest or 1) - 1
            )
            columns[place] = replace(column, step=f"{step:g}")
            scale = Literal(
                column.name,
                data.draw(st.sampled_from(["more", "less"])),
                Cells(column, items).median(),
            )
            rules.append(Preference((scale,), -data.draw(st.integers(1, 9)), 1))
    for body in data.draw(st.lists(bodies(items), min_size=1, max_size=3)):
        rules.append(Preference(body, data.draw(st.sampled_from([-7, -1, 2])), 1))
    points = PreferenceRules(rules=tuple(rules), columns=tuple(columns), form="points")
    found = run_in_clingo(tmp_path_factory.mktemp("points"), points, items)
    assert [sum(cost) for cost, _ in found] == points.costs(items)[0].tolist()


@given(tables(), st.data())
def test_plain_clingo_gives_the_same_order(tmp_path_factory, items, data):
    columns = read_columns(items)
    scales = [
        (Literal(c.name, operator, Cells(c, items).median()),)
        for c in columns
        for operator in ("more", "less")
        if c.ordered
    ]
    rules = []
    for level in (3, 2, 1):
        if scales and data.draw(st.booleans()):
            rules.append(Preference(data.draw(st.sampled_from(scales)), -1, level))
        else:
            shared = st.builds(Preference, bodies(items), st.sampled_from([1, -1]), st.just(level))
            rules += data.draw(st.lists(shared, min_size=1, max_size=3))
    rules = PreferenceRules(rules=tuple(rules), columns=columns, fingerprint="abc")
    costs = [tuple(cost) for cost, _ in run_in_clingo(tmp_path_factory.mktemp("lp"), rules, items)]
    assert rules.ranks(items).tolist() == [sorted(set(costs)).index(cost) + 1 for cost in costs]


@given(tables(), st.lists(text, min_size=1, max_size=4, unique=True), st.data())
def test_plain_clingo_gives_each_item_the_same_single_label(tmp_path_factory, items, names, data):
    rules = [
        LabelRule(body, label)
        for label in names[1:]
        for body in data.draw(st.lists(bodies(items), min_size=1, max_size=2))
    ]
    rules = LabelRules(rules=tuple(rules), default=names[0], columns=read_columns(items))
    answers = run_in_clingo(tmp_path_factory.mktemp("lp"), rules, items)
    assert [labels for _, labels in answers] == [[label] for label in rules.predict(items)]


SHOP = ItemTable(
    ("a", "b", "c", "d"),
    {"price": ("2.5", "10", None, "1"), "size": ("S", "L", "M", None), "<b>": ("x", "y", "x", "z")},
)
SHOP_RULES = PreferenceRules(
    rules=(
        Preference((Literal("size", ">=", "M"),), -1, 2),
        Preference((Literal("<b>", "!=", "x"), Literal("<b>", "!=", "z")), 1, 2),
        Preference((Literal("price", "less", "2.5"),), -1, 1),
    ),
    columns=read_columns(SHOP, ordered=["size=S<M<L"]),
)


def test_english_asp_and_reasons(tmp_path):
    assert SHOP_RULES.english() == [
        "First, prefer items where size is at least M.",
        "Just as much, avoid items where <b> is neither x nor z.",
        "If still tied, prefer lower price.",
    ]
    assert SHOP_RULES.asp()[0] == ':~ value("size",V1); V1 >= 2. [-1@2,1]'
    assert SHOP_RULES.ranks(SHOP).tolist() == [3, 4, 1, 2]
    costs = [cost for cost, _ in run_in_clingo(tmp_path, SHOP_RULES, SHOP)]
    assert costs == [[0, 0], [0, 75], [-1, 0], [0, -15]]
    assert SHOP_RULES.reasons(SHOP)[2] == (
        "size is at least M (preferred); price is unknown (lower is better)"
    )
    assert "<b>" not in SHOP_RULES._repr_html_()


def test_finer_values_rank_exactly_but_are_refused_as_facts():
    items = ItemTable(
        ("a", "b"), {"price": ("2.52", "2.51"), "size": ("S", "S"), "<b>": ("x", "x")}
    )
    assert SHOP_RULES.ranks(items).tolist() == [2, 1]
    with pytest.raises(DvaeError, match="too coarse"):
        SHOP_RULES.facts(items)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"Price": ("1",), "size": ("S",), "<b>": ("x",)}, "no column 'price'.*'Price'"),
        ({"price": ("cheap",), "size": ("S",), "<b>": ("x",)}, "item 'a' has 'cheap'"),
        ({"price": ("1",), "size": ("XL",), "<b>": ("x",)}, "not one of S, M, L"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(columns, message):
    with pytest.raises(DvaeError, match=f"new.csv: .*{message}"):
        SHOP_RULES.ranks(ItemTable(("a",), columns, "new.csv"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 3', '"format_version": 4', "Upgrade"),
        ('"rules": [', '"rules": [[', "damaged"),
        ("% First", "%* First", "line 3"),
        ("V1 >= 2", "V2 >= 2", "unsafe variable V2"),
        ("V1 >= 2", "V1 >= @f(2)", "would call code"),
        ("% First", "#script (python)\nprint(1)\n#end.\n%", "would run code"),
        ('value("size"', "value(size", "goes in quotes"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused(tmp_path, old, new, message):
    (tmp_path / "rules.lp").write_text(SHOP_RULES.program().replace(old, new))
    with pytest.raises(DvaeError, match=message):
        load_rules(tmp_path / "rules.lp")


def test_comments_and_line_endings_may_change(tmp_path):
    changed = "\ufeff% Mine.\n" + SHOP_RULES.program()
    (tmp_path / "rules.lp").write_bytes(changed.replace("\n", "\r\n").encode())
    assert load_rules(tmp_path / "rules.lp") == SHOP_RULES


def test_numbers_are_ordered_unless_declared_nominal():
    items = ItemTable(("a", "b"), {"n": ("1", "2.25"), "code": ("1", "2"), "w": ("1", "inf")})
    assert read_columns(items, nominal=["code"]) == (
        Column("n", True, 2),
        Column("code", False),
        Column("w", False),
    )
    with pytest.raises(DvaeError, match="both ordered and nominal"):
        read_columns(items, ordered=["n"], nominal=["n"])


def test_an_edited_file_is_run_in_clingo(tmp_path):
    items = ItemTable(tuple("abcd"), {"price": ("1.5", "2", "9.25", None), "size": tuple("SLSM")})
    rules = PreferenceRules(
        rules=(Preference((Literal("price", "less", "2"),), -1, 1),),
        columns=read_columns(items)[:1],
        fingerprint="f00",
    )
    added = ':~ value("size","L"). [-1@2]\n:- value("size","M").\n'
    (tmp_path / "r.lp").write_text(rules.program() + added)
    edited = load_rules(tmp_path / "r.lp")
    assert (edited.ranks(items).tolist(), edited.fingerprint) == ([2, 1, 3, 4], "f00")
    assert edited.reasons(items)[1::2] == ["costs -1 on level 2", "ruled out by a constraint"]

    (tmp_path / "r.lp").write_text(
        'label(big) :- value("size","L").\nlabel(not_big) :- not label(big).'
    )
    assert load_rules(tmp_path / "r.lp").predict(items) == ["not_big", "big", "not_big", "not_big"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (("Red", "Blue"), "never applies, because the table says 'Red' where the rule says 'red'"),
        ((None, None), "never applies, because the column is empty"),
        (("red", "blue"), None),
    ],
)
def test_a_rule_that_never_applies_is_pointed_out(caplog, cells, message):
    rule = Preference((Literal("colour", "=", "red"),), -1, 1)
    rules = PreferenceRules(rules=(rule,), columns=(Column("colour", False),))
    rank(rules, ItemTable(("a", "b"), {"colour": cells}))
    assert message in caplog.text if message else not caplog.text


def test_labels_that_are_codes_are_said_of_their_column():
    rule = LabelRule((Literal("mouth", "=", "shut"),), "-1")
    rules = LabelRules(
        rules=(rule,), columns=(Column("mouth", False),), default="1", subject="Smiling"
    )
    assert rules.english() == ["Smiling is -1 if mouth is shut.", "Otherwise, it is 1."]


def test_concepts_speak_in_their_phrases_after_saving_and_renaming(tmp_path):
    wordings = {
        "photo": Wording("levels", low="no photographs", high="a large photograph", levels=10),
        "clutter": Wording("levels", high="clutter", id="c01"),
        "dog": Wording("presence", {"no": "no dog", "yes": "a dog"}),
    }
    items = ItemTable(
        tuple("abc"),
        {"photo": tuple("071"), "clutter": tuple("250"), "dog": ("no", "no", "yes")},
        wordings=wordings,
    )
    tests = [("photo", ">=", "7"), ("clutter", "less", "2"), ("dog", "=", "yes")]
    rules = PreferenceRules.from_names(
        rules=tuple(
            Preference((Literal(*t),), w, 1) for t, w in zip(tests, (-3, -2, 1), strict=True)
        ),
        columns=read_columns(items),
        form="points",
        probabilities=(1.0, 0.97, 0.4),
    )
    rules.save(tmp_path / "r.lp")
    assert load_rules(tmp_path / "r.lp").english() == [
        "+3 for a large photograph (top 3 of 10 levels).",
        "−2 for each step of clutter.",
        "−1 for a dog (a guess).",
    ]
    assert '% A guess, of probability 0.40:\n:~ value("dog","yes"). [1@1,3]' in rules.program()
    assert rules.points(items).sum(axis=0).tolist() == [0, -3, 3]

    words = {str(k): f"level {k}" for k in range(8)}
    mess = Wording("levels", high="mess", id="c01", values=tuple(words.values()))
    other = rules.named({"mess": mess}, None)
    assert other.rules == rules.rules
    cells = {**items.columns, "mess": tuple(words[cell] for cell in items.columns["clutter"])}
    assert other.english()[1] == "−2 for each step of mess."
    assert (other.costs(ItemTable(items.ids, cells)) == rules.costs(items)).all()

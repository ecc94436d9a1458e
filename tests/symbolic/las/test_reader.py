import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dvae.errors import DvaeError
from dvae.symbolic.las import files

TASK = """% Comments hold anything: é #script ) "
#const n=2. num(1..n). 0{a,b}1. name("a % b. é"). %* a block %* nested *% . *%
:~ a. [1@1]
#modeh(1, p(var(t)), (positive)). #modeha(q(const(c))). #modeb(num(var(t))).
#modeb(1, var(t) > const(c)). #modeo(2, a). #constant(c, 1). #weight(-1). #maxv(2).
2 ~ p(X) :- num(X), not a. 1 ~ :~ b. [1@2, x]
#pos(e1@3, {p(1), p(n)}, % inside
  {a}, {x. y :- x.}).
#pos(e2, {}, {}). #neg({a, b}, {q(_)}).
#brave_ordering(e1, e2). #cautious_ordering(o@2, e2, e1, >=). #brave_ordering(e1, e2, !=).
#bias(":- body(naf(_)).").
"""


def test_every_part_is_read(las):
    task = las.read(TASK)
    first = task.examples[0]
    assert (first.name, first.penalty, first.place[1:]) == ("e1", 3, (7, 1))
    assert [str(atom) for atom in first.inclusions + first.exclusions] == ["p(1)", "p(2)", "a"]
    assert [str(rule) for rule in task.contexts[first.context]] == ["x.", "y :- x."]
    assert [(o.penalty, *o[3:]) for o in task.orderings] == [
        (None, True, 0, 1, "<"),
        (2, False, 1, 0, ">="),
        (None, True, 0, 1, "!="),
    ]
    assert [(m.kind, m.recall) for m in task.modes] == [
        ("h", 1),
        ("ha", 0),
        ("b", 0),
        ("b", 1),
        ("o", 2),
    ]
    assert [str(rule) for rule in task.background[2:4]] == [
        "0 <= { a; b } <= 1.",
        'name("a % b. é").',
    ]
    assert (task.weights, task.maxv, [e.length for e in task.explicit]) == ([-1], 2, [2, 1])


@pytest.mark.parametrize(
    "saved",
    [
        TASK.replace("\n", "\r\n").encode("utf-8-sig"),
        TASK.replace("\n", "\r").encode("utf-16"),
        TASK.replace(" ~ ", "\t~\xa0").encode(),
        TASK.encode("cp1252") + b"\x1a",
    ],
)
def test_as_other_systems_save_it(las, saved):
    task, plain = las.read(saved), las.read(TASK)
    assert (task.background, task.examples) == (plain.background, plain.examples)


def test_a_bias_may_span_lines(las):
    assert las.space('#modeh(p). #modeb(q). #bias("\n% No body.\n:- body(_).\n").') == ["1 ~ p."]
    with pytest.raises(DvaeError, match="line 2, column 6"):
        las.read('#bias("\n:- a b.").')


def test_only_a_number_begins_a_candidate(las):
    assert [str(rule) for rule in las.read("p1(~1).").background] == ["p1(~1)."]


def test_an_empty_file_is_refused(las):
    with pytest.raises(DvaeError, match="holds no task"):
        las.read("% Nothing.\n")


def test_commas_after_a_colon_stay(las):
    [rule] = las.read("{p(X) : q(X), r(X)} :- #count{X,1 : q(X)} > 0.").background
    assert str(rule) == "{ p(X): q(X), r(X) } :- 0 < #count { X,1: q(X) }."


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("#modebb(q).", 1, "unknown directive #modebb. Did you mean #modeb?"),
        ("#modeh(Stop).", 8, "Stop is a variable"),
        ("#pos({p(X)},{}).", 9, "X is a variable"),
        ("#pos({p(_,X)},{}).", 11, "X is a variable"),
        ("#pos({p(_,1..2)},{}).", 12, "cannot share an atom with _"),
        ("#pos({_ < 1},{}).", 7, "not an atom"),
        ("#pos({not p(_)},{}).", 7, "not an atom"),
        ("#pos({p(_*_)},{}).", 7, "unsafe variable _"),
        ("#pos({p q},{}).", 9, "clingo cannot read 'q'"),
        ("#pos({1},{}).", 7, "not an atom"),
        ("#pos({p(1/0)},{}).", 7, "has 0 values"),
        ("#pos({p(1..2000000000)},{}).", 7, "range"),
        ("#pos({p},{},{q}).", 14, "does not end"),
        ("#pos({p},{},{q(X).}).", 14, "unsafe variable X"),
        ('#pos({},{},{#include "x".}).', 13, "#include cannot stand here"),
        ("#pos(a@4294967297,{p},{}).", 8, "numbers end at"),
        ("#pos(a@0,{p},{}).", 8, "the penalty is 0"),
        ("#pos(a@999999999,{},{}). #pos(b@9,{},{}).", 26, "add up"),
        ("#pos({p},,{}).", 10, "comma"),
        ("#pos({p}).", 1, "write #pos"),
        ("#pos({p},{}) #pos({q},{}).", 1, "full stop"),
        ("#pos({p},{).", 11, "does not close the {"),
        ("#neg(a,{},{}). #brave_ordering(a,a).", 32, "no #pos has the id a"),
        ("#pos(a,{},{}). #pos(a,{},{}). #brave_ordering(a,a).", 47, "Rename one"),
        ("#brave_ordering(a,b,<<).", 21, "unknown operator"),
        ('p("é"). q :- r(, s).', 16, "clingo cannot read"),
        ("q. p(X) :- not r(X).", 4, "unsafe variable X"),
        ("1 ~ p(X).", 1, "unsafe variable X"),
        ("-1 ~ p.", 1, "a rule's length is -1"),
        ("1 ~ :~ p(X). [1@X]", 1, "level must be a number"),
        ("#const a=1. #const a=2.", 13, "redefinition"),
        ("café.", 4, "U+00E9"),
        ("p.\0q.", 3, "U+0000"),
        ('p("a).', 3, "string does not end"),
        ("%* p.", 1, "comment never ends"),
        ("p" + "(f" * 70 + ")" * 70 + ".", 130, "nest more than 64"),
        ("p(" + "1+" * 300 + "1).", 404, "more than 200 operators"),
        ("#script (python) import os #end.", 1, "would run code"),
        ("#ilasp_script x #end.", 1, "would run code"),
        ('#bias("#script (python) x #end.").', 8, "would run code"),
        ("p(@f(1)).", 3, "would call code"),
        ("#program other. p.", 1, "#program base"),
        ("&diff{a} :- b.", 1, "theory atoms"),
        ("#modec(p).", 1, "#modec is not supported"),
        ('#inject("a.").', 1, "#inject is not supported"),
        ("#modeb(p, (non_recursive)).", 12, "non_recursive is not supported"),
        ("#modeb(not r).", 8, "FastLAS"),
        ("#modeb(p(num_var(t))).", 10, "FastLAS"),
        ('#bias("penalty(1, head).").', 7, "FastLAS"),
        ('#final_bias("a.").', 1, "FastLAS"),
        ('#bias("cost(1,a).").', 7, "`cost` in a #bias is not supported"),
        ('#bias(":- bdy(p).").', 7, "uses bdy"),
        ('#bias("body(p).").', 7, "not derive it"),
        ('#bias(":- a b.").', 13, "clingo cannot read 'b'"),
        ("#maxv(-1).", 7, "whole number from 0"),
        ("#minhl(3). #maxhl(2).", 1, "above #maxhl"),
        ("%!dvae(2, max_rules(5)).", 1, "format version 2"),
        ('#include "../outside.las".', 10, "outside the task's folder"),
        ('#include "absent.las".', 10, "no file"),
        ("#include <incmode>.", 1, "write #include"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_refusals_give_the_place_and_the_cause(las, text, column, cause):
    with pytest.raises(DvaeError) as caught:
        las.read(f"% one\n{text}")
    assert str(caught.value).startswith(f"{las.path}, line 2, column {column}: ")
    assert cause in str(caught.value)


def test_includes_are_read_once_and_stay_inside(las, tmp_path):
    folder = las.path.parent / "parts"
    folder.mkdir()
    (folder / "a.las").write_text('a. #include "b.las". #include "../task.las".')
    (folder / "b.las").write_text("b.")
    task = las.read('#include "parts/a.las". #include "parts/b.las". c.')
    assert [str(rule) for rule in task.background] == ["a.", "b.", "c."]
    (folder / "b.las").write_text("\n #modeh(B).")
    with pytest.raises(DvaeError, match=r"b\.las, line 2, column 9"):
        las.read('#include "parts/a.las".')
    (tmp_path / "other.las").write_text("p.")
    (folder / "link.las").symlink_to(tmp_path / "other.las")
    with pytest.raises(DvaeError, match="outside the task's folder"):
        las.read('#include "parts/link.las".')


def test_a_file_past_the_limit_is_refused(las, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 100)
    with pytest.raises(DvaeError, match="a task may have"):
        las.read(TASK)


SCRAPS = [*'(){}[].,;:@~%"\\#-_|&<=0X\né\0', ":-", ":~", "..", "not ", "var(t)", "const(c)", "%*"]
SCRAPS += ["#pos", "#order", "#modeb", "#const", "#show", "#true", "()", "{}", "9" * 12, "%!dvae("]


def mutated(seed):
    rng, text = random.Random(seed), TASK
    for _ in range(rng.randint(1, 3)):
        start, other = rng.randrange(len(text)), rng.randrange(len(text))
        new = rng.choice([rng.choice(SCRAPS), rng.choice(SCRAPS), "", text[other : other + 6]])
        text = text[:start] + new + text[start + rng.choice([0, 1, 1, 2, 5]) :]
    return text


@settings(max_examples=400)
@given(st.integers(0, 10**9).map(mutated) | st.lists(st.sampled_from(SCRAPS)).map("".join))
def test_fuzzed_text_is_read_or_refused_with_its_place(las, text):
    message = f"{las.path}, line "
    try:
        las.space(text, max_literals=2)
    except DvaeError as error:
        message = str(error)
    assert message.startswith(f"{las.path}, line ") or "rule space" in message


@pytest.mark.parametrize(
    ("text", "warned"),
    [
        ("tile(1..n*n).", True),
        ("#pos({},{},{p(X+k) :- q(X).}).", True),
        ("1 ~ p(4/0).", True),
        ("tile(1..n*n). p(X+1,-a) :- tile(X). #const n=2.", False),
    ],
)
def test_an_undefined_operation_is_pointed_out(las, caplog, text, warned):
    las.read(f"#pos({{}},{{}}).\n{text}")
    assert ("undefined operation" in caplog.text) == warned
    assert ("line 2" in caplog.text or ":2:" in caplog.text) == warned

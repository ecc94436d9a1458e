from itertools import combinations, permutations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dvae.errors import DvaeError


@pytest.mark.parametrize(
    ("task", "limits", "expected"),
    [
        ("#modeh(p). #modeb(q).", {}, "1 p.|1 :- q.|1 :- not q.|2 p :- q.|2 p :- not q."),
        ("#modeh(p). #modeb(q, (negative)).", {"constraints": False}, "1 p.|2 p :- not q."),
        ("#modeh(p). #modeb(p, (positive)).", {}, "1 p.|1 :- p."),
        ("#modeh(p). #modeb(q, (positive)).", {"max_rule_length": 1}, "1 p.|1 :- q."),
        ("#modeh(p). #modeb(q).", {"max_literals": 0}, "1 p."),
        ("#modeha(p).", {}, "2 0 <= { p } <= 1.|1 1 <= { p } <= 1."),
        ("#modeha(p).", {"choice_rules": False}, ""),
        ("#modeb(q(var(t))).", {}, "1 :- q(V1)."),
        ("#modeb(1, e(var(t),var(t)), (anti_reflexive)).", {}, "1 :- e(V1,V2)."),
        ("#modeb(1, e(var(t),var(t))). #maxv(1).", {}, "1 :- e(V1,V1)."),
        ("#modeb(1, e(var(s),var(t))).", {}, "1 :- e(V1,V2)."),
        ("#modeb(1, e(var(t)+var(t))).", {}, ""),
        ("#modeh(p(const(t))). #constant(t, -1..0).", {}, "1 p(-1).|1 p(0)."),
        ('#modeh(p(const(t))). #constant(t, ("é",a)).', {}, '1 p(("é",a)).'),
        (
            "#modeo(1, q(var(t))). #weight(t). #weight(2). #maxp(1).",
            {},
            "1 :~ q(V1). [2@1,V1]|1 :~ q(V1). [V1@1,V1]|1 :~ q(V1). [-V1@1,V1]",
        ),
        (
            "#modeo(2, q(var(t)), (positive)). #modeo(var(t) != var(t)). #weight(1). #maxp(1).",
            {},
            "1 :~ q(V1). [1@1,V1]|2 :~ q(V1); q(V2). [1@1,V1,V2]|"
            "3 :~ q(V1); q(V2); V1 != V2. [1@1,V1,V2]",
        ),
        ("7 ~ 0{p,q}2 :- r.", {}, "7 0 <= { p; q } <= 2 :- r."),
        ('#modeh(p). #modeb(q). #bias(":- not head(_). :- body(naf(_)).").', {}, "1 p.|2 p :- q."),
        ('#modeha(p). #bias(":- lb(0), in_head(p), ub(1).").', {}, "1 1 <= { p } <= 1."),
        (
            '#modeo(q). #bias(":- weight(1). :- priority(2). :- weak_body(q).").',
            {},
            "1 :~ not q. [-1@1]",
        ),
        (
            '#modeb(1, e(var(t),var(t))). #bias(":- not body(e(var__(2),var__(1))).").',
            {},
            "1 :- e(V1,V2).",
        ),
    ],
)
def test_listing(las, task, limits, expected):
    wanted = [rule.replace(" ", " ~ ", 1) for rule in expected.split("|") if rule]
    assert sorted(las.space(task, **limits)) == sorted(wanted)


def test_lengths_of_choice_rules(las):
    space = las.space("#modeha(p). #modeha(q). #modeha(r). #maxhl(3).")
    for rule in (
        "4 ~ 1 <= { p; q } <= 1.",
        "8 ~ 0 <= { p; q } <= 2.",
        "18 ~ 1 <= { p; q; r } <= 2.",
    ):
        assert rule in space


def test_one_head_variable(las):
    task = "#modeha(p(var(t))). #modeb(1, e(var(t),var(t))). #minhl(2)."
    assert any("p(V1); p(V2)" in rule for rule in las.space(task))
    assert not any("p(" in r for r in las.space(task + "#disallow_multiple_head_variables."))


def renamings(head, body):
    for names in permutations("123"):

        def renamed(text, names=names):
            return text.translate(str.maketrans("123", "".join(names)))

        yield renamed(head), frozenset(map(renamed, body))


def subsumes(general, specific):
    head, body = general
    for names in product("123", repeat=3):
        table = str.maketrans("123", "".join(names))
        if (
            head.translate(table) == specific[0]
            and {b.translate(table) for b in body} <= specific[1]
        ):
            return True
    return False


@given(
    arity=st.integers(0, 2),
    modes=st.lists(st.tuples(st.integers(0, 2), st.integers(1, 3), st.booleans()), max_size=2),
    maxv=st.integers(1, 3),
)
def test_space_is_every_safe_rule_once(las, arity, modes, maxv):
    def atom(name, arguments):
        return f"{name}({','.join(arguments)})" if arguments else name

    def atoms(name, count):
        return [atom(name, own) for own in product(["V1", "V2", "V3"][:maxv], repeat=count)]

    def variables(texts):
        return set("".join(texts)) & set("123")

    task, literals = f"#maxv({maxv}). #modeh({atom('h', ['var(t)'] * arity)}).", []
    for name, (count, recall, negated) in zip("pq", modes, strict=False):
        task += (
            f"#modeb({recall}, {atom(name, ['var(t)'] * count)}{', (positive)' * (not negated)})."
        )
        literals += [sign + a for a in atoms(name, count) for sign in ["", "not "][: 1 + negated]]
    expected = set()
    for body in (b for size in range(3) for b in combinations(literals, size)):
        plain = [literal.removeprefix("not ") for literal in body]
        uses = [sum(a[0] == name for a in plain) for name in "pq"]
        if len(set(plain)) == len(body) and all(
            u <= m[1] for u, m in zip(uses, modes, strict=False)
        ):
            bound = variables(literal for literal in body if literal[0] != "n")
            heads = atoms("h", arity) + [""] * bool(body)
            expected |= {(h, frozenset(body)) for h in heads if variables([h, *body]) <= bound}
    listed = []
    for line in las.space(task, max_literals=2):
        head, _, body = line.partition("~ ")[2].rstrip(".").partition(":- ")
        listed.append((head.strip(), frozenset(body.split("; ")) - {""}))
    classes = [frozenset(renamings(*rule)) for rule in listed]
    assert len(set(classes)) == len(listed)
    assert set(listed) <= expected
    for head, body in expected - set().union(*classes):  # Left out only if a literal is idle.
        assert any(subsumes((head, body), (head, body - {literal})) for literal in body)


def test_a_mode_without_constants_warns(las, caplog):
    assert las.space("\n#modeb(c(const(t))).") == []
    assert "line 2, column 8: no constant has type t" in caplog.text


@pytest.mark.parametrize(
    ("task", "size"),
    [
        # 2 × (C(400,1) + C(400,2) + C(400,3)) + 1 is 21,334,001.
        ("#modeh(h). #modeb(p(const(t)), (positive)). #constant(t, 1..400).", "about 21,000,000"),
        ("#modeha(p(const(t))). #constant(t, 1..90). #maxhl(5).", "about 920,000,000 rules"),
        ("#modeb(p(" + "var(t)," * 11 + "var(t))). #maxv(12).", "forms of a single body"),
    ],
)
def test_a_large_space_is_refused_with_its_size(las, task, size):
    with pytest.raises(DvaeError, match=f"{size}.*limit is 1,000,000 rules. Lower -ml"):
        las.space(task)

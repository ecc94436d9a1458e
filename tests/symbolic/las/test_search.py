"""The learner against brute force: every hypothesis, and every answer set from plain clingo."""

import operator
import os
import random
from itertools import combinations, product

import clingo
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dvae.errors import DvaeError
from dvae.symbolic.las import conflict_driven, guarded, search

RELATIONS = {
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
ATOMS = ("a", "b", "c", "p(1)", "p(2)", "-a")
ROUNDS = int(os.environ.get("DVAE_TEST_ROUNDS", "40"))


def answer_sets(program):
    control = clingo.Control(["0", "--opt-mode=enum", "--warn=none"])
    control.add(program + " :~ . [0@1] :~ . [0@2] :~ . [0@3]")
    control.ground([("base", [])])
    with control.solve(yield_=True) as models:
        return [({str(s) for s in m.symbols(atoms=True)}, m.cost) for m in models]


class RandomTask:
    """A small task whose labels come from a planted hypothesis, with some flipped."""

    def __init__(self, seed, kind):
        self.rng = rng = random.Random(seed)
        self.kind = kind
        fixed = kind in ("ranking", "labels")
        self.background = "" if fixed else " ".join(self.rule() for _ in range(rng.randint(0, 3)))
        if kind == "definite":
            self.background = " ".join(self.definite_rule() for _ in range(2))
        if kind in ("weak", "mixed"):
            self.background += " {a;b}. {p(1..2)}."
        if kind in ("weak", "mixed", "ranking") and rng.random() < 0.3:
            self.background += f" :~ {self.body()}. [1@{rng.randint(1, 3)},1]"
        self.candidates = [(rng.randint(0, 3), self.candidate(k)) for k in range(6)]
        self.bound = rng.choice([3, 15, 15])
        planted = " ".join(rule for _, rule in rng.sample(self.candidates, 3))
        self.examples, self.orderings = [], []
        for _ in range(rng.randint(2, 5)):
            facts = rng.sample(ATOMS[:5], rng.randint(0, 4 if fixed else 1))
            context = " ".join(f"{fact}." for fact in facts)
            atoms = (
                rng.sample(ATOMS, rng.randint(0, 2)) if not fixed else ["h"] * (kind == "labels")
            )
            cut = rng.randint(0, len(atoms))
            example = (atoms[:cut], atoms[cut:], context)
            positive = bool(self.extending(planted, example, {})) != (rng.random() < 0.15)
            self.examples.append((positive or kind == "ranking", self.penalty(), example))
        positives = [k for k, (positive, *_) in enumerate(self.examples) if positive]
        for _ in range(
            rng.randint(1, 4) * (kind in ("weak", "mixed", "ranking") and bool(positives))
        ):
            relation = rng.choice([*RELATIONS, "<", "<", "<", "<"])
            sides = rng.choices(positives, k=2)
            self.orderings.append((rng.random() < 0.5, self.penalty(), *sides, relation))

    def penalty(self):
        return self.rng.choice([None, 1, 2, 4, 5])

    def body(self):
        rng = self.rng
        literals = [rng.choice(["", "", "not "]) + a for a in rng.sample(ATOMS, rng.randint(1, 2))]
        special = ["p(_)", "2 { a; b; p(X) }", "#sum { 1: a; -1: b; X: p(X) } != 1"]
        return ", ".join(literals + ([rng.choice(special)] if rng.random() < 0.2 else []))

    def rule(self):
        first, second = self.rng.sample(ATOMS, 2)
        heads = [first] * 4 + ["", f"{{{first}}}", f"1{{{first};{second}}}1", f"{first};{second}"]
        head = self.rng.choice([*heads, "1{p(1..2)}1"])
        return f"{head}." if head and self.rng.random() < 0.3 else f"{head} :- {self.body()}."

    def definite_rule(self):
        """No negation or choice, and variables that the head drops, so grounding cuts corners."""
        body = self.rng.choice(["p(X)", "p(_)", "p(X), p(Y), X <= Y", "p(X), a", "b"])
        return f"{self.rng.choice('abc')} :- {body}."

    def candidate(self, number):
        rng = self.rng
        if self.kind == "definite":
            return f"p({number % 3})." if number < 4 else self.definite_rule()
        if self.kind == "labels":
            return f"h :- {self.body()}."
        if self.kind == "normal" or (self.kind == "mixed" and number % 2):
            return self.rule()
        level = rng.randint(1, 2)
        if rng.random() < 0.3:
            return f":~ p(X). [{rng.choice(['X', '-X', '1'])}@{level},r{number},X]"
        return f":~ {self.body()}. [{rng.choice([1, 1, -1, 2])}@{level},r{number}]"

    def text(self):
        def named(name, penalty):
            return f"{name}@{penalty}" if penalty else name

        lines = [self.background, f"#max_penalty({self.bound})."]
        lines += [f"{length} ~ {rule}" for length, rule in self.candidates]
        for k, (positive, penalty, (inside, outside, context)) in enumerate(self.examples):
            sets = f"{{{','.join(inside)}}}, {{{','.join(outside)}}}, {{{context}}}"
            lines.append(f"#{'pos' if positive else 'neg'}({named(f'e{k}', penalty)}, {sets}).")
        for k, (brave, penalty, first, second, relation) in enumerate(self.orderings):
            name = "brave" if brave else "cautious"
            lines.append(
                f"#{name}_ordering({named(f'o{k}', penalty)}, e{first}, e{second}, {relation})."
            )
        return "\n".join(lines)

    def extending(self, rules, example, cache):
        inside, outside, context = example
        if context not in cache:
            cache[context] = answer_sets(f"{self.background} {context} {rules}")
        return [cost for s, cost in cache[context] if s >= set(inside) and not s & set(outside)]

    def paid(self, rules):
        cache = {}
        costs = [self.extending(rules, example, cache) for *_, example in self.examples]
        missed = [
            p for (pos, p, _), own in zip(self.examples, costs, strict=True) if pos != bool(own)
        ]
        for brave, penalty, first, second, relation in self.orderings:
            verdicts = [RELATIONS[relation](*pair) for pair in product(costs[first], costs[second])]
            missed += [penalty] * (not (any if brave else all)(verdicts))
        return None if None in missed else sum(missed)

    def least_score(self):
        best = None
        for size in range(len(self.candidates) + 1):
            for chosen in combinations(self.candidates, size):
                length = sum(length for length, _ in chosen)
                if length <= self.bound and (best is None or length < best):
                    paid = self.paid(" ".join(rule for _, rule in chosen))
                    if paid is not None and (best is None or length + paid < best):
                        best = length + paid
        return best


def agrees(las, task):
    outcome = las.solve(task.text())
    assert outcome.proved
    assert (outcome.best and outcome.best.score) == task.least_score(), task.text()
    if outcome.best:
        assert task.paid(" ".join(outcome.best.rules)) == outcome.best.penalty
    return outcome


@pytest.mark.parametrize("kind", ["normal", "definite", "weak", "mixed", "ranking", "labels"])
@settings(max_examples=ROUNDS)
@given(seed=st.integers(0, 10**6))
def test_score_is_the_least(las, kind, seed):
    agrees(las, RandomTask(seed, kind))


@pytest.mark.parametrize("kind", ["normal", "mixed"])
def test_score_is_the_least_with_stages_relays_and_little_effort(las, kind, monkeypatch):
    monkeypatch.setattr(search, "_FEW", 1)
    monkeypatch.setattr(guarded, "_SHARED", 1)
    monkeypatch.setattr(conflict_driven, "_CONFLICTS", 1)
    monkeypatch.setattr(conflict_driven, "_PROPOSALS", 1)
    for seed in range(ROUNDS):
        agrees(las, RandomTask(seed, kind))


def test_the_random_tasks_reach_every_search(las):
    outcomes = [las.solve(RandomTask(s, k).text()) for s in range(12) for k in ("labels", "mixed")]
    assert {outcome.search for outcome in outcomes} == {"classification", "conflict-driven"}
    assert {outcome.best is None for outcome in outcomes} == {True, False}


def test_recursion_through_the_background(las):
    best = las.solve(
        "hit(X) :- on(Y), e(Y,X). #modeh(on(var(n))). #modeb(1,n(var(n)),(positive)). "
        "#modeb(1,hit(var(n))). #pos({on(1)},{on(2)},{n(1..2). e(1,2).})."
    ).best
    assert (best.score, best.rules) == (3, ["on(V1) :- n(V1); not hit(V1)."])


@pytest.mark.parametrize(
    ("examples", "rules"),
    [
        ("#pos({p(_,a)},{}).", ["p(1,a)."]),
        ("#pos({p(_,a)},{p(1,_)}).", ["p(2,a)."]),
        ("#pos({p(_,_)},{p(_,a)}).", ["p(1,b)."]),
        ("#neg({},{p(2,_)}).", ["p(2,a)."]),
        ("#pos({p(_,a)},{},{p(3,a).}).", []),
        ("#pos({p(1,a)},{p(_,_)}).", None),
    ],
)
def test_an_underscore_in_an_example_matches_any_value(las, examples, rules):
    best = las.solve(f"1 ~ p(1,a). 2 ~ p(2,a). 3 ~ p(1,b). {examples}").best
    assert (best and best.rules) == rules


def test_an_underscore_sees_the_one_atom_that_is_learnt(las):
    task = "#modeh(p(1)). #modeb(q). #pos({p(1)},{},{q.}). #pos({},{p(_)})."
    assert las.solve(task).best.rules == ["p(1) :- q."]


@pytest.mark.parametrize("cheap", [1, 2, 3])
def test_a_variable_that_the_head_drops_keeps_every_instance(las, cheap):
    facts = " ".join(f"{1 if k == cheap else 2} ~ p({k})." for k in (1, 2, 3))
    assert las.solve(f"{facts} q :- p(X). #pos({{q}},{{}}).").best.rules == [f"p({cheap})."]
    others = ",".join(f"p({k})" for k in (1, 2, 3) if k != cheap)
    assert las.solve(f"{facts} q :- p(X). #pos({{q}},{{{others}}}).").best.score == 1


def test_no_solution_names_only_the_examples_that_clash(las):
    outcome = las.solve("#modeh(p). #pos(z,{},{}). #pos(a,{p},{},{x.}). #pos(b,{},{p},{x.}).")
    assert outcome.best is None
    assert "covers a and b together" in outcome.reason
    assert "max_penalty" not in outcome.reason


@pytest.mark.parametrize(("bound", "score"), [(2, None), (3, 3)])
def test_the_length_bound_is_inclusive_and_named(las, bound, score):
    outcome = las.solve(
        f"#modeh(p). #modeh(q). #modeh(r). #pos({{p,q,r}},{{}}). #max_penalty({bound})."
    )
    assert (outcome.best and outcome.best.score) == score
    assert score or "#max_penalty(2)" in outcome.reason


def test_atoms_that_a_negative_example_ignores_do_not_multiply_the_work(las):
    idle = " ".join(f"0 ~ q({n})." for n in range(40))  # 2**40 answer sets, at no length.
    assert las.solve(f"{idle} 1 ~ p :- 0 > 1. #neg({{}},{{p}}).").best is None


def test_each_kind_of_rule_in_english(las):
    best = las.solve(
        """n(1). 1 ~ :~ p(X). [-2@1,X] 1 ~ 0{p(X)}1 :- n(X). 1 ~ q :- p(1), n(1). 1 ~ :- r.
        #pos(a,{q},{}). #pos(b,{},{q}). #neg({},{},{r.}). #brave_ordering(a,b)."""
    ).best
    assert best.rules[-1] == ":~ p(X). [-2@1,1,X]"
    assert best.english == [
        "Choose 0 to 1 of p(X) if n(X).",
        "Conclude q if p(1) and n(1).",
        "It is never so that r.",
        "At level 1, gain 2 for each case of p(X).",
    ]


def test_two_rules_that_act_alike_may_both_be_needed(las):
    task = """1 ~ :~ a. [1@1] 1 ~ :~ b. [1@1] :~ c. [1@1,1]
    #order({c.}, {a. b.})."""
    assert las.solve(task).best.rules == [":~ a. [1@1,learnt(1)]", ":~ b. [1@1,learnt(2)]"]


def test_head_cycles(las):
    task = "a;b. a :- b. b :- a. 1 ~ c :- a. 2 ~ :- a, b. 1 ~ d. #neg({a},{})."
    assert las.solve(task).best.rules == [":- a; b."]


def test_costs_beyond_32_bits_do_not_wrap(las):
    task = """:~ p(X). [2000000000@1,X] 1 ~ :~ q. [1@2] 2 ~ :~ q. [-1@2]
    #pos(a,{},{},{p(1..2). q.}). #pos(b,{},{},{p(1).}). #brave_ordering(a,b)."""
    assert las.solve(task).best.score == 2


def test_constants_and_externals_hold_everywhere(las):
    task = """#const k=2. #external e. [true] #external f. #modeh(p(k)). #modeb(e). #modeb(f).
    #pos({p(k), e},{f}). #neg({},{p(2)})."""
    assert las.solve(task).best.score == 1


@pytest.mark.parametrize("side", ["{a}.", "a. :- a."])
def test_order_needs_one_answer_set(las, side):
    with pytest.raises(DvaeError, match=r"line 2, column 1: a side of this #order"):
        las.solve(f"#modeo(a). #weight(1).\n#order({{{side}}}, {{b.}}).")


def test_a_name_may_be_both_a_literal_and_a_term(las):
    examples = "#pos(a,{},{},{office.}). #pos(b,{},{},{}). #brave_ordering(a,b)."
    assert las.solve(examples + " 1 ~ :~ office. [-1@2,office]").best.score == 1

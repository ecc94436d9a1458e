import itertools

import numpy as np
import pytest

from dvae.elicit.belief import Belief
from dvae.elicit.climb import Merit, Terms, climb, margins
from dvae.elicit.language import Language
from dvae.symbolic.ranking.task import first_verdict


def believe(utility, count, categories=2, seed=0):
    random = np.random.default_rng(seed)
    pairs, typical = (random.integers(categories, size=(n, 2, 5)) for n in (count, 500))
    gaps = utility(pairs[:, 0].T) - utility(pairs[:, 1].T)
    pairs = np.where(gaps[:, None, None] < 0, pairs[:, ::-1], pairs)
    language = Language("abcde", dict.fromkeys("abcde", range(categories)), np.zeros((1, 5), int))
    return language, Belief(language, pairs, gaps == 0, typical)


@pytest.mark.parametrize(
    ("utility", "categories", "english"),
    [
        (lambda x: x[3], 2, "Prefer items where d is 1."),
        (lambda x: x[0] * x[2], 2, "Prefer items where a is 1 and c is 1."),
        (
            lambda x: x[0] - x[1],
            2,
            "Prefer items where a is 1. Just as much, prefer items where b is 0.",
        ),
        (
            lambda x: 4 * (x[1] >= 2) - x[4],
            4,
            "First, prefer items where b is at least 2. If still tied, prefer lower e.",
        ),
        (lambda x: 0 * x[0], 2, "No rule explains enough of the choices, so all items tie."),
    ],
)
def test_planted_rules_are_found_and_nothing_more(utility, categories, english):
    language, belief = believe(utility, 80, categories)
    assert " ".join(language.rules(belief.hypothesis).english()) == english


@pytest.mark.parametrize("seed", range(8))
def test_the_rule_shown_has_no_preference_where_the_person_has_none(seed):
    """A sum of the two conditions is as short, and is right on every pair that is decided."""
    language, belief = believe(lambda x: x[0] * x[2], 80, seed=seed)
    assert list(language.rules(belief.hypothesis).english()) == [
        "Prefer items where a is 1 and c is 1."
    ]


def test_rules_that_fit_equally_well_are_set_against_each_other():
    language = Language("abc", dict.fromkeys("abc", (0, 1)), np.zeros((1, 3), int))
    pairs = np.array([[[1, 1, c], [0, 0, d]] for c, d in itertools.product((0, 1), repeat=2)] * 3)
    belief = Belief(language, pairs, np.zeros(12, bool), pairs)
    asked = [[[1, 0, 0], [0, 1, 0]], [[1, 1, 0], [0, 0, 0]], [[1, 1, 0], [1, 1, 0]]]
    rivals, settled, same = belief.disagreement(np.array(asked))
    assert rivals > 10 * settled
    assert same == pytest.approx(0, abs=1e-5)
    assert belief.stakes["a"] == pytest.approx(belief.stakes["b"], abs=0.02)
    assert belief.stakes["a"] > 0.5 > belief.stakes["c"]


def test_margins_follow_priorities_and_the_search_reports_true_values():
    random = np.random.default_rng(1)
    effects, votes = random.integers(-1, 2, (7, 300)).astype(np.int8), random.normal(size=300)
    terms = Terms(effects, np.full(7, 0.5), np.arange(7) == 0)
    merit = Merit(lambda verdicts: verdicts[:, None] * votes, lambda sums: sums[:, 0])
    found = climb(terms, merit, [], width=8, keep=300, rounds=6)
    assert {sum(map(len, state)) for state in found} >= {3, 4, 5}
    for state, value in found.items():
        verdicts = first_verdict(np.array([effects[list(level)].sum(0) for level in state]))
        assert (np.sign(margins([state], effects)[0]) == verdicts).all()
        assert value == pytest.approx(verdicts @ votes - sum(map(len, state)) / 2)
        assert all(level == (0,) for level in state if 0 in level)

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dvae.errors import DvaeError
from dvae.supervision.constraints import ARITY
from dvae.supervision.labels import Factor
from dvae.supervision.sampling import sample_constraints, sample_labels

COUNT = 600
RANDOM = np.random.default_rng(0)
CELLS = np.stack([*RANDOM.random((2, COUNT)), RANDOM.integers(3, size=COUNT)], axis=1)
NAMES = ("size", "hue", "kind")
FACTORS = [
    Factor(
        name,
        tuple("abc" if name == "kind" else "ab"),
        tuple(range(COUNT)),
        tuple(cells),
        name != "kind",
    )
    for name, cells in zip(NAMES, CELLS.T, strict=True)
]


@pytest.mark.parametrize("form", ARITY)
@settings(max_examples=8)
@given(st.integers(0, 99), st.integers(6, 300))
def test_every_answer_is_true_and_the_budget_is_shared(form, seed, budget):
    told = sample_constraints(form, FACTORS, NAMES, budget, seed)
    assert told == sample_constraints(form, FACTORS, NAMES, budget, seed)
    assert told.rows.shape == (budget, ARITY[form])
    assert len({(f, *r) for f, r in zip(told.factors, told.rows, strict=True)}) == budget
    assert np.ptp(np.bincount(told.factors)) <= 1
    for rows, factor, amount in zip(told.rows, told.factors, told.amounts, strict=True):
        assert len(set(rows)) == len(rows)
        own, others = CELLS[rows, factor], np.delete(CELLS[rows], factor, axis=1)
        apart = (own != own[0]) if factor == 2 else np.abs(own - own[0])
        if form == "equality":
            classes = own if factor == 2 else own > 0.5
            assert amount == (classes[0] == classes[1])
        elif form == "distance":
            assert amount == pytest.approx(float(apart[1]), abs=1e-6)
        elif form == "inequality":
            assert apart[1] < apart[2]
        else:
            assert np.abs(others[1::2] - others[::2]).max() <= 0.1
            assert apart[1] >= 0.25
            again = own[3] - own[2] if form == "analogy" else amount
            unknown = form == "change" and factor == 2
            assert again == pytest.approx(0 if unknown else own[1] - own[0], abs=0.1)


def test_a_judge_speaks_only_of_labelled_images():
    few = Factor("kind", ("a", "b"), (5, 17, 40, 41), (0, 0, 1, 1), False)
    for form in ("equality", "distance", "inequality"):
        assert set(sample_constraints(form, [few], ["kind"], 50, 0).rows.flat) == set(few.rows)


def test_a_budget_is_never_filled_with_copies(caplog):
    few = Factor("kind", ("a", "b"), (0, 1, 2, 3), (0, 0, 1, 1), False)
    assert len(sample_constraints("equality", [few], ["kind"], 50, 0).rows) == 6
    assert "only 6 different" in caplog.text


def test_many_classes_give_triplets():
    many = Factor("who", (), tuple(range(COUNT)), tuple(np.arange(COUNT) % 60), False)
    assert len(sample_constraints("inequality", [many], ["who"], 5000, 0).rows) == 5000


@given(st.integers(0, 99))
def test_even_two_labels_show_two_classes(seed):
    for sampled, whole in zip(sample_labels(FACTORS, 6, seed), FACTORS, strict=True):
        assert len(set(sampled.classes())) == len(sampled.rows) == 2
        assert sampled.cells == tuple(whole.cells[row] for row in sampled.rows)


def test_factors_that_never_move_alone_give_no_changes():
    twin = Factor("twin", (), FACTORS[0].rows, FACTORS[0].cells, True)
    with pytest.raises(DvaeError, match="too few change constraints on 'size'"):
        sample_constraints("change", [FACTORS[0], twin], ["size"], 10, 0)

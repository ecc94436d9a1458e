import numpy as np
import pytest

import dvae

BITS = np.random.default_rng(0).integers(2, size=(3, 2200))
NOISE = np.random.default_rng(1).random(2200)


def table(**columns):
    ids = tuple(map(str, range(2200)))
    return dvae.ItemTable(ids, {name: tuple(map(str, c * 1)) for name, c in columns.items()})


def scores(items, baseline=None):
    result = dvae.evaluate(items, table(x=BITS[0], y=BITS[1]), baseline=baseline, preferences=0)
    return list(result.scores["factorisation"].values()), result


def test_the_three_signs_match_their_closed_forms():
    blurred = BITS[1] ^ (NOISE < 0.25)  # Right three times in four: halfway from chance.
    assert scores(table(p=BITS[0], q=blurred))[0] == pytest.approx([0.75, 1, None], abs=0.04)
    assert scores(table(x=2 * BITS[0] + BITS[1]))[0][:2] == [1, 0]
    found, _ = scores(table(x=BITS[0], q=BITS[1]), baseline=table(p=blurred))
    assert found == pytest.approx([1, 1, 0.5], abs=0.04)


def test_a_named_concept_answers_for_its_factor_though_another_would_do_better():
    found, result = scores(table(x=BITS[2], p=BITS[0]))
    assert found[0] < 0.05
    assert result.scores["factors"]["x"]["accuracy"] == 1
    assert "cross-over: it needs --baseline" in str(result)

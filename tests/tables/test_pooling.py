"""Things that are not alike are never pooled without a word."""

import numpy as np
import pytest

import dvae
from dvae.tables.items import ItemTable
from dvae.tables.write import write_table

IDS = tuple(f"m{k}" for k in range(30))
ITEMS = ItemTable(IDS, {"size": tuple(str(k % 10) for k in range(30))})


def ratings(path, means, seed=0):
    noisy = np.random.default_rng(seed).normal(means, 0.7, (6, 30)).round().clip(1, 7).astype(int)
    rows = [(f"P{p}", IDS[k], noisy[p, k]) for p, k in np.ndindex(noisy.shape)]
    write_table(path, ["person", "id", "rating"], rows)
    return path


def test_two_files_are_two_questions_only_if_the_answers_differ(tmp_path):
    means = np.linspace(1, 7, 30)
    like, again = (ratings(tmp_path / f"{name}.csv", means, k) for k, name in enumerate("ab"))
    cheap = ratings(tmp_path / "cheap.csv", means[::-1])
    assert len(dvae.read_judgements([like, again], ITEMS)) == 360
    with pytest.raises(dvae.DvaeError, match="--where=source_file=a"):
        dvae.read_judgements([like, cheap], ITEMS)
    assert len(dvae.read_judgements([like, cheap], ITEMS, where=["source_file=a"])) == 180


@pytest.mark.parametrize("code", ["9", "-1"])
def test_a_code_past_an_unused_point_is_no_rating(tmp_path, code):
    path = ratings(tmp_path / "r.csv", np.linspace(1, 7, 30))
    path.write_text(path.read_text() + "".join(f"P9,m{k},{code}\n" for k in range(4)))
    with pytest.raises(dvae.DvaeError, match=f"--skip_code={code}"):
        dvae.read_judgements(path, ITEMS)
    assert len(dvae.read_judgements(path, ITEMS, skip_code=[code])) == 180


def test_columns_beside_numbered_people_are_not_people(tmp_path):
    table = np.random.default_rng(0).integers(1, 8, (30, 7))
    header = ["id", *(f"P{k}" for k in range(6)), "kind", "n_raters"]
    write_table(tmp_path / "w.csv", header, [(IDS[k], *table[k], 6) for k in range(30)])
    with pytest.raises(dvae.DvaeError, match="--unused=kind"):
        dvae.read_judgements(tmp_path / "w.csv", ITEMS, wide="people")
    assert (
        len(dvae.read_judgements(tmp_path / "w.csv", ITEMS, wide="people", unused=["kind"])) == 180
    )


@pytest.mark.parametrize("side_rate", [0.01, 0.08])
def test_rates_are_added_up_only_across_rows_that_are_alike(tmp_path, side_rate):
    random, roles = np.random.default_rng(0), {"hits": "clicks", "out_of": "shown"}
    places = (("top", 0.08), ("side", side_rate))
    rows = [(i, at, random.binomial(2500, rate), "2,500") for i in IDS for at, rate in places]
    write_table(path := tmp_path / "c.csv", ["id", "where", "clicks", "shown"], rows)
    if side_rate < 0.08:
        with pytest.raises(dvae.DvaeError, match="where=top"):
            dvae.read_judgements(path, ITEMS, **roles)
        roles["where"] = ["where=top"]
    assert dvae.read_judgements(path, ITEMS, **roles).outcomes.mean() == pytest.approx(0.08, 0.05)

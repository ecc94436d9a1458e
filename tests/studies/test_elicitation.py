import shutil

import numpy as np
import pytest

import dvae
from dvae.answers.records import Item, Question
from dvae.api.train import train
from dvae.tables.write import write_table
from experiments.studies import elicitation, page_answers, page_speed


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study") / "run"
    train(folder, model="pca", data="chairs:count=300", image_size=32, latents=6)
    return str(folder)


def test_a_simulated_chooser_slips_once_in_ten():
    class Eyes:
        def row(self, item):
            return int(item.id)

    chooser = elicitation.Chooser(np.array([1, 0, 0]), Eyes(), np.random.default_rng(0))
    for pair, expected in (("01", "left"), ("20", "right"), ("12", "tie")):
        said = [chooser(Question(*map(Item, pair), "random")) for _ in range(2000)]
        assert said.count(expected) / 2000 == pytest.approx(0.9, abs=0.02)


def test_the_curves_rise_above_chance_and_are_drawn(run, tmp_path):
    steps = (5, 30)
    curves = elicitation.learning_curves([run], preferences=3, steps=steps)
    assert all(scores.shape == (1, 3, 2) for scores in curves.values())
    assert curves[elicitation.CHOSEN][..., -1].mean() > 0.6
    assert len(elicitation.summary(curves, steps)) == 8
    elicitation.draw_curves(tmp_path / "curve.png", curves, steps)
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_raters_are_replayed_on_a_run_whose_concepts_have_names(run, tmp_path, monkeypatch):
    monkeypatch.setattr("experiments.studies.words.taste.PEOPLE", 2)
    named = shutil.copytree(run, tmp_path / "named")
    dvae.name_concept(named, "c00", name="bulk")
    items, random = dvae.encode(named).items, np.random.default_rng(0)
    liked = np.array(items.columns["bulk"], float)
    rows = [
        (person, item, rating)
        for person in "ABCDEF"
        for item, rating in zip(items.ids, random.normal(liked, liked.std() / 4), strict=True)
    ]
    write_table(tmp_path / "ratings.csv", ["person", "id", "rating"], rows)
    *_, crowd, alone = page_answers.replay(str(named), str(tmp_path / "ratings.csv"), [0])
    before, after = (
        [float(row.split("|")[k].split()[0]) for row in (crowd, alone)] for k in (2, 3)
    )
    assert before[1] == 0.5
    assert min(before[0], *after) > 0.65


@pytest.mark.skipif(not shutil.which("chromium"), reason="no chromium on PATH")
def test_every_click_is_timed(run):
    assert page_speed.waits(run, before=2, timed=3).shape == (3, 2)

"""What earlier releases stored still opens, and means the same. record.py adds a version."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import dvae
from dvae.answers.roster import Roster
from dvae.api.from_study import study_answers
from dvae.api.learn import gather_items
from dvae.data.changes import read_listing
from dvae.present.write import report_from_files
from dvae.supervision.teacher import read_teacher

VERSIONS = sorted(Path(__file__).parent.glob("v[0-9]*"))


@pytest.fixture(params=VERSIONS, ids=lambda folder: folder.name)
def expected(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "stored"))
    return json.loads(Path("expected.json").read_text())


@pytest.fixture(
    params=[folder for folder in VERSIONS if (folder / "photographs.json").exists()],
    ids=lambda folder: folder.name,
)
def photographs(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "stored"))
    return json.loads(Path("photographs.json").read_text())


def check_code(run, fingerprint, probabilities, drawn):
    seen = dvae.encode(run, fingerprint=fingerprint, allow_empty=True)
    np.testing.assert_allclose(seen.code.probabilities[:6].ravel(), probabilities, atol=0.02)
    picture = seen.trained.decode(seen.code.values[:1])[0, 8:24:2, 8:24:2, 0]
    np.testing.assert_allclose(picture.ravel(), drawn, atol=3)


@pytest.mark.parametrize("run", ["gmm_full", "labelled", "constrained"])
def test_a_run_encodes_and_draws_as_it_did(expected, run):
    check_code(run, *expected[run])


def test_a_taught_run_opens_without_its_teacher(photographs):
    check_code("taught", *photographs["taught"])
    teacher = read_teacher(Path("taught"))
    assert [concept["name"] for concept in teacher.concepts] == photographs["teacher"]


def test_a_words_run_keeps_its_concepts_its_files_and_its_study(photographs):
    items, _ = gather_items(workdir="words")
    assert {name: list(cells) for name, cells in items.columns.items()} == photographs["words"]
    assert tuple(read_listing(Path("words")).hashes) == items.ids
    assert study_answers(Path("words")).table == photographs["study"]


def test_a_run_goes_on(expected):
    assert dvae.train("constrained", steps=4).concepts.step == 4


def test_choices_and_rules_mean_what_they_did(expected):
    items, rules = dvae.read_items("items.csv"), dvae.load_rules("rules.lp")
    assert dvae.encode("labelled", fingerprint=rules.fingerprint).items.columns == items.columns
    assert rules.ranks(items).tolist() == expected["ranks"]
    assert tuple(dvae.load_rules("labels.lp").predict(items)) == items.columns["base"]
    choices = dvae.read_choices("pairs.csv", items)
    assert dvae.learn_preferences(items, choices).rules.asp() == rules.asp()
    assert dvae.learn_task("task.las").score == json.loads(Path("rules.json").read_text())["score"]
    page = report_from_files(
        "report.html", workdir="labelled", rules="rules.lp", figures="rules.json"
    )
    assert "castors" in page.read_text()
    ada = Roster(Path("labelled")).find("Ada")
    assert [answer.ordered[0].id for answer in ada.answers] == [c.winner for c in choices[:2]]


@pytest.mark.parametrize("run", ["ssvae", "siamese", "isa", "nmf", "backbone"])
def test_each_kind_of_cut_in_an_old_checkpoint_gives_its_items_and_edits(run, tmp_path):
    """Release 0.1 made these runs on 24 chairs, and recorded what it said of them."""
    stored = Path(__file__).parent / "cuts-v1"
    fingerprint, columns, drawn = json.loads((stored / "expected.json").read_text())[run]
    seen = dvae.encode(shutil.copytree(stored / run, tmp_path / run))
    assert seen.fingerprint == fingerprint
    assert [(name, list(cells)) for name, cells in seen.items.columns.items()] == [*columns.items()]
    if drawn:
        name, cells = next(iter(columns.items()))
        picture = dvae.edit(seen, "0", {name: max(cells)})[8:24:2, 8:24:2, 0]
        np.testing.assert_allclose(picture.ravel(), drawn, atol=3)

"""A run goes on when its folder changes, and its outputs agree with each other."""

import base64
import json
import logging
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import dvae
from dvae.answers.records import Answer, Item, Question
from dvae.api.prepare import prepared_run
from dvae.elicit.catalogue import Catalogue
from dvae.elicit.desk import Desk
from dvae.errors import DvaeError
from dvae.models.trained import TrainedModel
from dvae.runs.lock import exclusive

COUNT = 40


@pytest.fixture
def explain(chairs, tiny_siglip, tmp_path, monkeypatch, caplog):
    """Calls `explain` on a folder `photos`, with ratings of one of the chairs' factors."""
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "dvae")
    for folder, rows in (("photos", range(COUNT)), ("new", range(COUNT, COUNT + 4))):
        Path(folder).mkdir()
        for row in rows:
            shutil.copy(chairs[0] / f"{row:03}.png", folder)
    for factor in ("back_height", "hue"):
        rows = [
            (f"{who}@example.org", f"{k:03}", round(1 + 6 * float(value)))
            for who in ("ann", "bo")
            for k, value in enumerate(chairs[1][factor][1:COUNT], 1)
        ]
        pd.DataFrame(rows, columns=["person", "id", "rating"]).to_csv(f"{factor}.csv", index=False)

    def explain(factor="back_height", **options):
        pairs = factor and tmp_path / f"{factor}.csv"
        options = {"encoder": str(tiny_siglip), "folds": 0} | options
        return dvae.explain("photos", pairs, **options)

    return explain


@pytest.fixture
def encoded_counts(monkeypatch):
    counts, real = [], TrainedModel.encode
    monkeypatch.setattr(
        TrainedModel, "encode", lambda own, images: counts.append(len(images)) or real(own, images)
    )
    return counts


@pytest.mark.parametrize("workdir", [None, "mine"])
def test_a_run_goes_on_when_photographs_come_and_go(
    explain, tiny_siglip, workdir, caplog, encoded_counts
):
    Path("words.txt").write_text("a hard seat | a padded seat\n")
    first = explain(workdir=workdir, words="words.txt")
    rules, run = dvae.load_rules(first.rules), first.workdir
    dvae.name_concept(run, "brightness", name="light")
    answer = Answer("key", Question(Item("001.png"), Item("002.png"), "random"), "left")
    Desk(Catalogue(dvae.encode(run)), run).answer("Ada", answer)

    shutil.copy("new/040.png", "photos/00.png")
    Path("photos/000.png").unlink()
    encoded_counts.clear()
    again = explain(workdir=workdir)
    assert (again.workdir, encoded_counts) == (run, [1])
    assert "1 added ('00.png'); 1 removed ('000.png')" in caplog.text
    assert "This run has these phrases of yours: 'a padded seat'" in caplog.text
    assert {"light", "a padded seat"} <= again.encoded.items.columns.keys()
    assert again.encoded.items == dvae.encode(run, shutil.copytree("photos", "copy")).items
    then = dvae.encode(run, fingerprint=rules.fingerprint).items
    assert (rules.costs(then)[1:] == rules.costs(first.encoded.items)[1:]).all()

    shutil.copy("new/041.png", "photos")
    encoded_counts.clear()
    served = prepared_run("photos", workdir, {"encoder": str(tiny_siglip)})
    assert (served.folder, len(served.items.ids), encoded_counts) == (run, COUNT + 1, [1])
    assert len(Desk(Catalogue(served), run).real_answers()["Ada"]) == 1


def test_other_pictures_under_the_same_names_are_another_collection(explain):
    first = explain(None).workdir
    for path in Path("photos").iterdir():
        Image.open(path).transpose(Image.Transpose.FLIP_TOP_BOTTOM).save(path)
    with pytest.raises(DvaeError, match="trained on other --data"):
        explain(None, workdir=first)
    (first / "images.npz").unlink()  # As release 0.2 left it.
    assert explain(None).workdir != first


def test_a_run_of_the_last_release_goes_on_too(explain, caplog):
    first = explain(None).workdir
    (first / "images.npz").unlink()
    shutil.copy("new/040.png", "photos")
    assert explain(None).workdir == first
    assert "1 added ('040.png')" in caplog.text


def test_a_trained_model_is_kept_by_explain_and_trained_anew_by_train(explain):
    first = explain(None, model="pca", encoder=None)
    shutil.copy("new/040.png", "photos")
    again = explain(None, model="pca", encoder=None)
    assert (again.workdir, again.encoded.fingerprint) == (first.workdir, first.encoded.fingerprint)
    assert dvae.train(model="pca", data="photos").workdir != first.workdir


def test_only_lasts_for_its_own_command(explain):
    first = explain()
    Path("only.txt").write_text("[only]\na hard seat | a padded seat\n")
    only = explain(words="only.txt")
    assert list(only.encoded.items.columns) == ["a padded seat"]
    again = explain()
    assert again.learnt.to_json() == first.learnt.to_json()
    assert (
        dvae.encode(first.workdir, fingerprint=only.encoded.fingerprint).items == only.encoded.items
    )


def test_a_folders_outputs_agree_and_no_result_is_lost(explain):
    def outputs(folder):
        names = ("predictions.csv", "report.html", "rules", "rules.json", "rules.lp")
        return [name for name in names if (folder / name).exists()]

    run = explain(predict="new").workdir
    ranked = (run / "predictions.csv").read_text()
    explain(predict="new")
    assert not (run / "earlier").exists()
    explain("hue")
    assert outputs(run) == ["report.html", "rules.json", "rules.lp"]
    assert (run / "earlier/1/predictions.csv").read_text() == ranked
    explain("hue", by="person")
    assert outputs(run) == ["report.html", "rules", "rules.json"]
    assert outputs(run / "earlier/2") == ["report.html", "rules.json", "rules.lp"]
    report = (run / "report.html").read_text()
    assert explain(None).report == run / "concepts.html"
    assert (run / "report.html").read_text() == report

    with exclusive(run, "explain"), pytest.raises(DvaeError, match="another process"):
        explain()
    assert (run / "report.html").read_text() == report


def test_a_report_can_be_mailed(explain, tmp_path, command):
    for path in list(Path("photos").iterdir()):
        Image.open(path).save(path.with_suffix(".jpg"), comment="taken at Ann's house")
        path.unlink()
    Path("photos/001.jpg").write_bytes(b"broken")
    found = explain(by="person")
    assert found.learnt.reading.counts["broken image"] == 2
    page = found.report.read_text()
    pictures = [base64.b64decode(data) for data in re.findall(r"jpeg;base64,([^\"]+)", page)]
    assert pictures
    assert not any(b"house" in picture for picture in pictures)
    assert (tmp_path.name in page, "example.org" in page, "Person 2" in page) == (
        False,
        False,
        True,
    )
    assert "ann@example.org" in json.dumps(found.learnt.to_json())
    flags = f"--workdir={found.workdir}", f"--json={found.workdir / 'rules.json'}"
    command("report", *flags, "--name_people", cwd=tmp_path)
    assert "ann@example.org" in Path("report.html").read_text()

import base64
import dataclasses
import io
import itertools
import json
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from dvae.errors import DvaeError
from dvae.learning.labels import learn_labels
from dvae.learning.people import learn_for_each
from dvae.learning.preferences import learn_preferences
from dvae.report.curves import curves
from dvae.report.write import report_from_files, write_report
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable
from dvae.tables.write import write_items

MARKUP = '<script src="x">&amp;'
IDS = tuple(f"{i}{MARKUP}" for i in range(12))
ITEMS = ItemTable(IDS, {MARKUP: ("<b>",) * 6 + ("plain",) * 6})
CHOICES = [Choice(a, b) for a, b in itertools.product(IDS[:6], IDS[6:])]
CHOICES.append(Choice(IDS[7], IDS[0], row=99))


class Page(HTMLParser):
    """A report's text, tags, and for each labelled row its chips and pictures."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.words, self.rows, self._in = set(), [], [], [], ""
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(" ".join(self.words).split())

    def handle_starttag(self, tag, attributes):
        found = dict(attributes)
        self.tags.add(tag)
        self.links += [found[name] for name in ("src", "href") if name in found]
        if found.get("class") == "label":
            self.rows.append([])
            self._in = "label"
        elif self._in == "row" and "title" in found:
            self.rows[-1].append(found)

    def handle_endtag(self, tag):
        self._in = "" if tag == "figure" else self._in

    def handle_data(self, data):
        self.words.append(data)
        if self._in == "label":
            self.rows[-1].append(data)
            self._in = "row"

    def tiles(self, label):
        return [row[1:] for row in self.rows if row[0] == label]


def brightness(tile):
    return np.mean(Image.open(io.BytesIO(base64.b64decode(tile["src"].partition(",")[2]))))


@pytest.fixture(scope="module")
def learnt():
    return learn_preferences(ITEMS, CHOICES, folds=3, resamples=3)


@pytest.fixture
def files(tmp_path, learnt):
    learnt.rules.save(tmp_path / "rules.lp")
    (tmp_path / "rules.json").write_text(json.dumps(learnt.to_json()))
    write_items(tmp_path / "items.csv", ITEMS)
    names = {"rules": "rules.lp", "figures": "rules.json", "table": "items.csv"}
    return {key: tmp_path / name for key, name in names.items()}


def test_the_page_shows_the_rule_its_items_and_its_evidence(tmp_path, learnt):
    page = Page(write_report(tmp_path / "r.html", learnt, items=ITEMS))
    for text in (*learnt.rules.english(), *learnt.rules.asp(), "Left unexplained: 1 of 37"):
        assert text in page.text
    assert f"{learnt.cv.models['bradley_terry'].accuracy:.3f} held out, Bradley–Terry" in page.text
    assert "Right on 36 of the 37" in page.text
    assert "Row 99. The rules prefer the right one." in page.text
    assert [tile["title"] for tile in page.tiles("Preferred")[0]] == [f"{i}\n<b>" for i in IDS[:6]]
    assert "script" not in page.tags
    assert all(link.startswith(("#", "data:")) for link in page.links)


def test_saved_files_give_the_same_page_without_jax(tmp_path, learnt, files):
    flags = [f"--rules={files['rules']}", f"--json={files['figures']}", f"--items={files['table']}"]
    script = "import sys; sys.modules['jax'] = None; from experiments.report import *; "
    command = [sys.executable, "-c", script + "command.run(main)", *flags, f"--out={tmp_path}/a"]
    subprocess.run(command, check=True)
    expected = write_report(tmp_path / "b", learnt, items=ITEMS)
    assert (tmp_path / "a").read_bytes() == expected.read_bytes()


@pytest.mark.parametrize("given", [["rules"], ["figures"], ["rules", "table"]])
def test_any_part_can_be_reported_alone(tmp_path, learnt, files, given):
    page = Page(report_from_files(tmp_path / "r.html", **{key: files[key] for key in given}))
    assert learnt.rules.english()[0] in page.text
    assert ("Held-out accuracy" in page.text) == ("figures" in given)


def test_files_that_do_not_belong_together_are_refused(tmp_path, learnt, files):
    with pytest.raises(DvaeError, match="replace its own input"):
        report_from_files(files["rules"], **files)
    for change, message in [({"rules": []}, "other rules"), ({"cv": {"a": 1}}, "not what `learn")]:
        files["figures"].write_text(json.dumps(learnt.to_json() | change))
        with pytest.raises(DvaeError, match=message):
            report_from_files(tmp_path / "r.html", **files)


def test_labels_people_and_no_rule(tmp_path):
    labels = dict(zip(IDS, ["<i>"] * 6 + ["other"] * 6, strict=True))
    page = Page(write_report(tmp_path / "r.html", learn_labels(ITEMS, labels), items=ITEMS))
    assert {tile["title"].split("\n")[0] for tile in page.tiles("<i>")[0]} == set(IDS[:6])

    choices = [choice._replace(group=name) for name in (MARKUP, "bob") for choice in CHOICES]
    page = Page(write_report(tmp_path / "r.html", learn_for_each(ITEMS, choices)))
    assert "by 2 people" in page.text
    assert "2 (2 first)" in page.text
    assert "script" not in page.tags

    nothing = learn_preferences(ITEMS, [Choice(IDS[0], IDS[1])])
    assert "all items tie" in Page(write_report(tmp_path / "r.html", nothing, items=ITEMS)).text


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Bright and dark pictures; the bright ones have odd numbers."""
    root, noise = tmp_path_factory.mktemp("pictures"), np.random.default_rng(0)
    for i in range(24):
        pixels = noise.integers(0, 20, (32, 32), np.uint8) + (200 if i % 2 else 30)
        Image.fromarray(pixels).save(root / f"{i}.png")
    return root


BRIGHT = [Choice(f"{i + 1}.png", f"{i}.png") for i in range(0, 24, 2)]


def test_a_table_can_borrow_pictures(tmp_path, folder):
    items = ItemTable(tuple(f"{i}.png" for i in range(24)), {"odd": ("no", "yes") * 12})
    learn_preferences(items, BRIGHT).rules.save(tmp_path / "rules.lp")
    write_items(tmp_path / "items.csv", items)
    files = {"table": tmp_path / "items.csv", "rules": tmp_path / "rules.lp", "data": folder}
    page = Page(report_from_files(tmp_path / "r.html", **files))
    assert [brightness(tile) > 128 for tile in page.tiles("Preferred")[0]] == [True] * 6


@pytest.fixture(scope="module")
def encoded(tmp_path_factory, folder, command):
    from dvae.concepts.encode import encode

    run = tmp_path_factory.mktemp("run")
    command("train", "--model=pca", "--latents=2", f"--data={folder}", f"--workdir={run}")
    return encode(run)


def test_pictures_agree_with_the_words(tmp_path, encoded):
    learnt = learn_preferences(encoded.items, BRIGHT, fingerprint=encoded.fingerprint)
    page = Page(write_report(tmp_path / "r.html", learnt, encoded=encoded))
    for label, bright in (("Preferred", True), ("Less liked", False)):
        redrawn, real = page.tiles(label)
        assert {brightness(tile) > 128 for tile in redrawn + real} == {bright}
    classes = dict(zip(encoded.items.ids, encoded.items.columns["c00"], strict=True))
    for value in "01":
        traversal, real = page.tiles(f"c00 is {value}")
        assert {classes[tile["title"]] for tile in real} == {value}
        boxed = ["class" in tile for tile in traversal]
        assert boxed == [classes[tile["title"].split(",")[0]] == value for tile in traversal]
        assert set(boxed) == {True, False}
    assert "Reconstructions" in page.text
    assert str(tmp_path.parent) not in page.text


def test_a_model_without_a_decoder_shows_examples_only(tmp_path, encoded):
    trained = dataclasses.replace(encoded.trained, model=None)
    blind = dataclasses.replace(encoded, _trained=lambda: trained)
    learnt = learn_preferences(encoded.items, BRIGHT)
    page = Page(write_report(tmp_path / "r.html", learnt, encoded=blind))
    assert len(page.tiles("c00 is 0")) == len(page.tiles("Preferred")) == 1
    assert "Reconstructions" not in page.text


def test_rules_about_other_concepts_are_refused(tmp_path, encoded):
    learnt = learn_preferences(encoded.items, BRIGHT, fingerprint="other")
    with pytest.raises(DvaeError, match="other concepts"):
        write_report(tmp_path / "r.html", learnt, encoded=encoded)


def test_curves():
    rows = [{"step": 10 * i, "loss": 4.0 - i, "beta": 10.0**i, "kl": 0.0} for i in range(3)]
    loss, beta = curves([*rows, {"step": 30, "loss": float("nan")}])
    assert (loss.points, loss.high, loss.last) == ("0.0,0.0 50.0,50.0 100.0,100.0", "4", "2")
    assert (beta.points, beta.logarithmic) == ("0.0,100.0 50.0,50.0 100.0,0.0", True)

import base64
import dataclasses
import io
import itertools
import json
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

import dvae
from dvae.api.name import name_concept
from dvae.concepts import pictures
from dvae.concepts.encode import encode
from dvae.errors import DvaeError
from dvae.learning.calls import learn_labels, learn_preferences
from dvae.present.curves import curves
from dvae.present.write import report_from_files, write_report
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable
from dvae.tables.judgements import Judgements
from dvae.tables.write import write_items

MARKUP = '<script src="x">&amp;'
IDS = tuple(f"{i}{MARKUP}" for i in range(12))
ITEMS = ItemTable(IDS, {MARKUP: ("<b>",) * 6 + ("plain",) * 6})
CHOICES = [Choice(a, b) for a, b in itertools.product(IDS[:6], IDS[6:])]
CHOICES.append(Choice(IDS[7], IDS[0], row=99))


class Page(HTMLParser):
    """A report's text and tags, and the chips and pictures under each caption."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.words, self.rows, self._in = [], [], [], [], ""
        self._ends = {}
        self.html = path.read_text(encoding="utf-8")
        self.feed(self.html)
        self.text = " ".join(" ".join(self.words).split())
        self.opening = self.text[: self.text.index("Details", self.text.index("Print"))]

    def handle_starttag(self, tag, attributes):
        found = dict(attributes)
        self.tags.append(tag)
        self.links += [found[name] for name in ("src", "href") if name in found]
        if found.get("class", "").startswith("row "):
            self.rows.append([])
            self._in = "label"
            self._ends.setdefault(found["class"][4:], []).append(self.rows[-1])
        elif tag == "template":
            self._in = ""
        elif self._in == "row" and "title" in found and tag != "button":
            self.rows[-1].append(found)

    def handle_endtag(self, tag):
        self._in = "" if tag == "figure" else self._in

    def handle_data(self, data):
        self.words.append(data)
        if self._in == "label" and data.strip():
            self.rows[-1].append(data)
            self._in = "row"

    def tiles(self, label):
        """By their caption, or "liked" and "unliked" for the two ends of each condition."""
        ends = [row for kind in ("liked", "unliked") for row in self._ends.get(kind, [])]
        captioned = [
            row for row in self.rows if row[0] == label and all(row is not e for e in ends)
        ]
        return [row[1:] for row in self._ends.get(label, captioned)]

    def ids(self, label):
        return [[tile["title"] for tile in row] for row in self.tiles(label)]


def picture(tile):
    return Image.open(io.BytesIO(base64.b64decode(tile["src"].partition(",")[2])))


def brightness(tile):
    return np.mean(picture(tile))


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
    own, box = (round(100 * learnt.cv.models[k].accuracy) for k in ("rules", "bradley_terry"))
    verdict = (
        f"picks the preferred one {own} times in 100. Guessing gets 50, and a black box {box}."
    )
    order = [verdict, "1 of 37 choices", "The rule's pick", *learnt.rules.asp()]
    places = [page.text.index(text) for text in [*order, "Right on 36 of the 37", "3 folds"]]
    assert places == sorted(places)
    assert set(page.ids("liked")[0]) < set(IDS[:6])
    assert page.tags.count("script") == 1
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
    other = learn_preferences(ITEMS, [Choice(c.loser, c.winner) for c in CHOICES])
    for change, message in [
        (other.to_json(), "other rules"),
        ({"cv": {"a": 1}}, "not what `learn"),
    ]:
        files["figures"].write_text(json.dumps(learnt.to_json() | change))
        with pytest.raises(DvaeError, match=message):
            report_from_files(tmp_path / "r.html", **files)


def test_labels_people_and_no_rule(tmp_path):
    labels = dict(zip(IDS, ["<i>"] * 6 + ["other"] * 6, strict=True))
    page = Page(write_report(tmp_path / "r.html", learn_labels(ITEMS, labels), items=ITEMS))
    assert set(page.ids("liked")[0]) < set(IDS[:6])

    choices = [choice._replace(group=name) for name in (MARKUP, "bob") for choice in CHOICES]
    page = Page(write_report(tmp_path / "r.html", learn_preferences(ITEMS, choices, by_group=True)))
    assert "by 2 people" in page.text
    assert "2 (2 first)" in page.text
    assert page.tags.count("script") == 1

    nothing = learn_preferences(ITEMS, [Choice(IDS[0], IDS[1])])
    assert "none is shown" in Page(write_report(tmp_path / "r.html", nothing, items=ITEMS)).text


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Bright and dark pictures; the bright ones have odd numbers."""
    root, noise = tmp_path_factory.mktemp("pictures"), np.random.default_rng(0)
    for i in range(24):
        pixels = noise.integers(0, 20, (32, 48), np.uint8) + (200 if i % 2 else 30)
        Image.fromarray(pixels).save(root / f"{i}.png")
    return root


BRIGHT = [Choice(f"{i + 1}.png", f"{i}.png") for i in range(0, 24, 2)]


def test_a_table_can_borrow_pictures(tmp_path, folder):
    items = ItemTable(tuple(f"{i}.png" for i in range(24)), {"odd": ("no", "yes") * 12})
    learn_preferences(items, BRIGHT).rules.save(tmp_path / "rules.lp")
    write_items(tmp_path / "items.csv", items)
    files = {"table": tmp_path / "items.csv", "rules": tmp_path / "rules.lp", "data": folder}
    page = Page(report_from_files(tmp_path / "r.html", **files))
    assert [brightness(tile) > 128 for tile in page.tiles("liked")[0]] == [True] * 5
    assert picture(page.tiles("liked")[0][0]).size == (48, 32)


@pytest.fixture(scope="module")
def encoded(tmp_path_factory, folder, command):
    run = tmp_path_factory.mktemp("run")
    command("train", "--model=pca", "--latents=2", f"--data={folder}", f"--workdir={run}")
    return encode(run)


@pytest.fixture
def own_run(encoded, tmp_path):
    return encode(shutil.copytree(encoded.folder, tmp_path / "run"))


def test_pictures_agree_with_the_words(tmp_path, encoded):
    learnt = learn_preferences(encoded.items, BRIGHT, fingerprint=encoded.fingerprint)
    page = Page(write_report(tmp_path / "r.html", learnt, encoded=encoded))
    for label, bright in (("liked", True), ("unliked", False)):
        assert {brightness(tile) > 128 for tile in page.tiles(label)[0]} == {bright}
    classes = dict(zip(encoded.items.ids, encoded.items.columns["c00"], strict=True))
    for value, label in enumerate(("less", "more")):
        real, redrawn = page.tiles(f"{label} of unnamed feature 0")
        assert {classes[tile["title"]] for tile in real} == {str(value)}
        assert {brightness(tile) > 128 for tile in redrawn} == {brightness(real[0]) > 128}
    assert "Reconstructions" in page.text
    assert str(tmp_path.parent) not in page.text


def test_a_redrawing_that_does_not_show_its_concept_is_left_out(tmp_path, encoded, monkeypatch):
    def unchanged(trained, code, items, changes):
        return trained.decode(code.values[items])

    monkeypatch.setattr(pictures, "redraw", unchanged)
    monkeypatch.setenv("DVAE_CACHE", str(tmp_path / "cache"))  # Without the earlier drawings.
    assert "Redrawn, changing" not in Page(write_report(tmp_path / "r.html", encoded=encoded)).text


def test_a_model_without_a_decoder_is_never_opened(tmp_path, encoded):
    config = dataclasses.replace(encoded.config, model="words")
    blind = dataclasses.replace(encoded, config=config, _trained=None)
    learnt = learn_preferences(encoded.items, BRIGHT)
    page = Page(write_report(tmp_path / "r.html", learnt, encoded=blind))
    assert len(page.tiles("more of unnamed feature 0")) == len(page.tiles("liked")) == 1
    assert "Reconstructions" not in page.text


@pytest.mark.parametrize("given", [["rules", "figures"], ["figures"]])
def test_new_names_appear_and_the_rule_means_the_same(tmp_path, own_run, given):
    learnt = learn_preferences(own_run.items, BRIGHT, fingerprint=own_run.fingerprint)
    saved = {"rules": tmp_path / "rules.lp", "figures": tmp_path / "rules.json"}
    learnt.rules.save(saved["rules"])
    saved["figures"].write_text(json.dumps(learnt.to_json()))
    files = {key: saved[key] for key in given} | {"workdir": own_run.folder}
    before = Page(report_from_files(tmp_path / "r.html", **files))
    liked = own_run.items.columns["c00"][own_run.items.ids.index("1.png")]
    # The worst case: each value takes the other's old spelling, and the concept is then hidden.
    name_concept(own_run.folder, "c00", name="glow", values=["1", "0"], hidden=True)
    after = Page(report_from_files(tmp_path / "r.html", **files))
    assert ("Prefer glow" if liked == "0" else "Avoid glow") in after.opening
    assert after.ids("liked") == before.ids("liked")
    assert "unnamed feature 0" not in after.opening
    assert (
        "glow"
        in Page(write_report(tmp_path / "r.html", learnt, encoded=encode(own_run.folder))).text
    )


def test_new_images_get_a_place_and_reasons(tmp_path, encoded, folder):
    (tmp_path / "new").mkdir()
    for number, name in enumerate(("dim.png", "lit.png")):
        shutil.copy(folder / f"{number}.png", tmp_path / "new" / name)
    learnt = learn_preferences(encoded.items, BRIGHT, fingerprint=encoded.fingerprint)
    learnt.rules.save(tmp_path / "rules.lp")
    files = {"workdir": encoded.folder, "rules": tmp_path / "rules.lp", "predict": tmp_path / "new"}
    page = Page(report_from_files(tmp_path / "r.html", **files))
    places = [
        page.html.index(text)
        for text in ("lit.png", "Better than 50%", "dim.png", "Worse than 50%")
    ]
    assert places == sorted(places)
    with pytest.raises(DvaeError, match="--predict needs"):
        report_from_files(tmp_path / "r.html", **files | {"rules": None})


GRID = list(itertools.product(("yes", "no"), repeat=6))
WIDE = ItemTable(
    tuple(map(str, range(64))), dict(zip("abcdef", zip(*GRID, strict=True), strict=True))
)


def test_ratings_are_counted_as_ratings_and_examples_differ_in_one_condition(tmp_path):
    worth = [3 * (row[0] == "yes") + (row[1] == "yes") for row in GRID]
    rated = Judgements.of_ratings(WIDE, WIDE.ids, worth)
    page = Page(write_report(tmp_path / "r.html", learn_preferences(WIDE, rated), items=WIDE))
    assert "Learnt from 64 ratings of 64 items" in page.opening
    assert "%" not in page.opening[page.opening.index("Print") :]
    for k, ends in enumerate(zip(page.ids("liked"), page.ids("unliked"), strict=True)):
        for good, bad in ((GRID[int(a)], GRID[int(b)]) for a, b in zip(*ends, strict=True)):
            assert (good[k], bad[k], good[1 - k]) == ("yes", "no", bad[1 - k])
    assert k == 1


def test_a_condition_that_rests_on_one_choice_is_a_guess(tmp_path):
    choices = [Choice(str(i), str(i + 32)) for i in range(32)] + [Choice("0", "16", 3)]
    learnt = learn_preferences(WIDE, choices, objective="score")
    page = Page(write_report(tmp_path / "r.html", learnt, items=WIDE))
    assert page.html.count('class="condition"') == page.html.count('class="condition guess"') == 1
    assert "a guess It decides only 1 choice." in page.opening
    assert " b is " not in page.html[page.html.index("<h1>") : page.html.index("</h1>")]


def test_the_misses_show_no_item_twice(tmp_path):
    choices = [Choice(str(i), str(j)) for i in range(32) for j in range(32, 62)]
    choices += [Choice("63", str(i)) for i in range(24)] + [Choice("62", "30")]
    page = Page(
        write_report(tmp_path / "r.html", learn_preferences(WIDE, choices, max_conditions=1))
    )
    assert page.html.count('title="63"') == page.html.count('title="62"') == 1
    assert "the right one" not in page.text


def test_rules_about_other_concepts_are_refused(tmp_path, encoded):
    learnt = learn_preferences(encoded.items, BRIGHT, fingerprint="other")
    with pytest.raises(DvaeError, match="other concepts"):
        write_report(tmp_path / "r.html", learnt, encoded=encoded)


def test_curves():
    rows = [{"step": 10 * i, "loss": 4.0 - i, "beta": 10.0**i, "kl": 0.0} for i in range(3)]
    loss, beta = curves([*rows, {"step": 30, "loss": float("nan")}])
    assert (loss.points, loss.high, loss.last) == ("0.0,0.0 50.0,50.0 100.0,100.0", "4", "2")
    assert (beta.points, beta.logarithmic) == ("0.0,100.0 50.0,50.0 100.0,0.0", True)


def test_a_name_alone_does_not_claim_which_class_has_the_quality(own_run):
    name_concept(own_run.folder, "c00", name="glow")
    (sentence,) = learn_preferences(encode(own_run.folder).items, BRIGHT).rules.english()
    assert "where glow is" in sentence


def test_a_second_report_of_a_run_draws_nothing_again(tmp_path, monkeypatch):
    dvae.train(tmp_path / "run", model="pca", data="chairs:count=200,seed=31", image_size=32)

    def page(name):
        path = dvae.write_report(tmp_path / name, encoded=dvae.encode(tmp_path / "run"))
        return path.read_text()

    first = page("first.html")
    assert "Redrawn, changing this" in first
    monkeypatch.delattr("dvae.models.trained.TrainedModel.decode")
    assert page("second.html") == first

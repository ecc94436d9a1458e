"""Takes the manual's pictures of the report and the page, with simulated choosers."""

import csv
import io
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import dvae
from dvae.answers.records import Answer
from dvae.concepts.stored import CUTS_FILE, FILE_NAME
from dvae.elicit.catalogue import Catalogue
from dvae.elicit.desk import Desk
from dvae.elicit.server import serving_desk
from dvae.evaluation.rule_accuracy import as_choices
from dvae.evaluation.simulated import HiddenPreference, choose
from dvae.files import atomic_writer
from dvae.serving import listening
from experiments.studies.elicitation import Chooser, Eyes, true_factors
from experiments.studies.page_speed import chromium

FRUITS, CHOICES, SLIPS, ANSWERS = 300, 400, 0.05, 40
# The chooser likes red varieties best, then orange ones, and dark ones least.
_POINTS = {
    2: ("Apple Red 1", "Apple Red 2", "Apple Red 3", "Braeburn", "Pomegranate", "Strawberry"),
    1: ("Apricot", "Grapefruit", "Kaki", "Kumquats", "Orange"),
    -1: ("Avocado ripe", "Grape", "Passion Fruit", "Plum"),
}


def take_pictures(demo: Path, fruits: Path, workdir: Path, out: Path) -> None:
    """`demo` is the demo's run, `fruits` holds Fruits-360, and `workdir` gets a run of it."""
    reports = {"report.png": demo / "report.html", "rule.png": _fruit_report(fruits, workdir)}
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        for name, report in reports.items():
            page.goto(report.resolve().as_uri())
            _save(page.locator(".slide").screenshot(), out / name)
        _save(_page(demo, page), out / "elicit.png")


def _fruit_report(fruits: Path, workdir: Path) -> Path:
    with (fruits / "factors.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    random, photos = np.random.default_rng(0), workdir / "fruits"
    varieties = {rows[k]["id"]: rows[k]["variety"] for k in random.permutation(len(rows))[:FRUITS]}
    with zipfile.ZipFile(fruits / "fruits360.zip") as archive:
        archive.extractall(photos, varieties)
    encoded = dvae.explain(photos, workdir=workdir / "run").encoded
    ids, points = encoded.items.ids, {name: k for k, own in _POINTS.items() for name in own}
    utilities = np.array([points.get(varieties[item], 0) for item in ids], float)
    choices = as_choices(ids, choose(utilities, np.arange(len(ids)), CHOICES, random, SLIPS))
    learnt = dvae.learn_preferences(encoded.items, choices, hold_out="items")
    return dvae.write_report(workdir / "report.html", learnt, encoded=encoded)


def _page(demo: Path, page: Any) -> bytes:
    catalogue = Catalogue(dvae.encode(demo))
    factors = true_factors(catalogue.encoded)
    likes = (("leg_style", "wheels"), ("back_height", "high"))
    taste = HiddenPreference(tuple((name, factors[name].names.index(v)) for name, v in likes))
    chooser = Chooser(taste.utilities(factors), Eyes(catalogue), np.random.default_rng(0))
    with tempfile.TemporaryDirectory() as folder, listening(0) as listener:
        for name in (FILE_NAME, CUTS_FILE):
            shutil.copy(demo / name, folder)
        desk = Desk(catalogue, Path(folder))
        for key in range(ANSWERS):
            if question := desk.interview("").question:
                desk.answer("", Answer(str(key), question, chooser(question)))
        with serving_desk(desk, listener) as address:
            page.goto(f"{address}?person=me")
            page.wait_for_selector("#best img")
            page.wait_for_function("() => [...document.images].slice(0, 12).every(i => i.complete)")
            page.wait_for_timeout(2000)
            return bytes(page.screenshot())


def _save(png: bytes, path: Path) -> None:
    with atomic_writer(path) as stream:
        image = Image.open(io.BytesIO(png)).convert("RGB")
        image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3).save(stream, "PNG", optimize=True)

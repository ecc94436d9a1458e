"""The report in real browsers: nothing on it may say more than the judgements do."""

import re
import shutil
import time

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import dvae
from dvae.present.write import report_from_files
from dvae.tables.write import write_table
from tests.browsers import sound
from tests.words.conftest import chairs  # noqa: F401

DESKS = "a desk for each child"


@pytest.fixture(scope="module")
def seen(tmp_path_factory, chairs):  # noqa: F811
    run = tmp_path_factory.mktemp("report") / "run"
    dvae.train(run, model="pca", data=str(chairs[0]), image_size=32, latents=6)
    dvae.name_concept(run, "c00", name=DESKS, values=["no", "yes"])
    dvae.name_concept(run, "c01", name="the sky", values=["no", "yes"])
    return dvae.encode(run)


@pytest.fixture(scope="module")
def holds(seen):
    return {name: np.array(seen.items.columns[name]) == "yes" for name in (DESKS, "the sky")}


@pytest.fixture(scope="module")
def explained(seen, holds, chairs, tmp_path_factory):  # noqa: F811
    """Twelve simulated raters add 2 points for the desks, and take off 1 for the sky."""

    def explain(strength=1, old_extra=0, **options):
        folder, random = tmp_path_factory.mktemp("explained"), np.random.default_rng(0)
        new = folder / "new"
        new.mkdir()
        for path in sorted(chairs[0].iterdir())[:20]:
            shutil.copy(path, new / f"new-{path.name}")
        (new / "broken.png").write_bytes(b"\x89PNG broken")
        rows = []
        for person in range(12):
            mean = 4 + strength * (2 * holds[DESKS] - holds["the sky"])
            ratings = (
                mean + old_extra * (person % 2) * holds["the sky"] + random.normal(0, 0.5, 120)
            )
            about = f"rater{person}", ("young", "old")[person % 2]
            rows += [(*row, *about) for row in zip(seen.items.ids, ratings.round(1), strict=True)]
        write_table(folder / "ratings.csv", ["id", "rating", "person", "age"], rows)
        run = shutil.copytree(seen.folder, folder / "run")
        options = options or {"predict": new, "unused": ["age"], "max_conditions": 2}
        dvae.explain(pairs=folder / "ratings.csv", workdir=run, segments=1, **options)
        return run / "report.html"

    return explain


@pytest.fixture(scope="module")
def report(explained):
    return explained()


def test_noise_shows_nothing_that_looks_like_a_finding(page, explained):
    page.goto(explained(strength=0).as_uri())
    expect(page.locator(".badge")).to_have_text("No clear pattern")
    for selector in (
        ".condition",
        ".score",
        "#order",
        "#misses",
        ".predictions",
        "#people .measure",
    ):
        expect(page.locator(selector)).to_have_count(0)
    assert "Better than" not in page.inner_text("body")
    sound(page)


def test_captions_name_the_ends_and_sizes_are_in_rating_points(page, report, seen, holds):
    page.goto(report.as_uri())
    conditions = page.locator(".condition")
    expect(conditions.locator("h2")).to_have_text([f"Prefer {DESKS}", "Avoid the sky"])
    expect(conditions.locator("figcaption b")).to_have_text(
        [DESKS, "no desk for each child", "no sky", "the sky"]
    )
    rows = zip(conditions.locator(".row").all(), (DESKS, DESKS, "the sky", "the sky"), strict=True)
    for (row, name), wanted in zip(rows, (True, False, False, True), strict=True):
        ids = row.locator(".tiles [title]").evaluate_all("all => all.map(one => one.title)")
        assert {holds[name][seen.items.ids.index(item)] for item in ids} == {wanted}
    said = re.findall(r"([\d.]+) rating points?", page.inner_text(".conditions"))
    assert list(map(float, said)) == pytest.approx([2, 1], abs=0.25)
    assert not re.search("a step|More liked|no the | is [01]\\b", page.inner_text(".slide"))
    expect(page.locator("#people .lede")).to_contain_text("Yes. Most of them go the rule's way")
    sound(page)


def test_every_new_image_is_named_and_ranked_and_a_broken_one_mentioned(page, report):
    page.goto(report.as_uri())
    names = page.locator(".predictions small").all_inner_texts()
    assert sorted(names) == [f"new-{number:03}.png" for number in range(20)]
    expect(page.locator("#new .lede")).to_contain_text("could not be read: broken.png")
    expect(page.locator(".predictions article").first).to_contain_text(DESKS)
    assert "level " not in page.inner_text("#new")


def test_an_example_can_be_swapped_and_a_phone_has_links(page, report):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(report.as_uri())
    row = page.locator(".condition .row").first
    unwanted = row.locator(".tiles [title]").first.get_attribute("title")
    row.locator(".others").click()
    expect(row.locator(f".tiles [title='{unwanted}']")).to_have_count(0)
    page.click("nav a[href='#people']")
    expect(page.locator("#people h2")).to_be_in_viewport()


def test_groups_have_pictures_sizes_members_and_current_names(page, explained):
    run = explained(old_extra=2, compare="age", by="person").parent
    dvae.name_concept(run, "c01", name="clouds")
    files = {"workdir": run, "figures": run / "rules.json"}
    page.goto(report_from_files(run / "again.html", **files).as_uri())
    difference = page.locator(".difference").first
    expect(difference.locator("h3")).to_contain_text("clouds")
    expect(difference.locator("img").first).to_be_visible()
    text = page.text_content("#people")
    assert (text.count("6 people"), text.count("(old)"), text.count("(young)")) == (2, 6, 6)
    assert "the sky" not in text
    sound(page)


def test_firefox_saves_and_prints_the_slide(firefox, report):
    firefox.open(report.as_uri())
    firefox.click("#save")
    deadline = time.monotonic() + 60
    while not (saved := [p for p in firefox.downloads.glob("*.png") if p.stat().st_size]):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    printed = firefox.pdf()
    picture = Image.open(saved[0])
    assert picture.width == 2560
    lower = np.asarray(picture.convert("HSV"))[picture.height // 2 :, :, 1]
    assert (lower > 100).mean() > 0.02  # The chairs are there, in colour.
    assert printed.startswith(b"%PDF")
    assert b"/Image" in printed

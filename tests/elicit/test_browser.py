"""The page and the report in real browsers. Keys and focus are tried in Firefox too."""

import contextlib
import io
import subprocess
import sys
import zipfile
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from dvae.answers.records import Item
from dvae.concepts.encode import encode
from dvae.elicit.desk import Desk
from dvae.elicit.export import export
from dvae.elicit.server import serving_desk
from dvae.present.write import report_from_files
from dvae.serving import listening
from tests.browsers import sound, until
from tests.elicit.conftest import answer_counts

KEYS = {"left": "ArrowLeft", "right": "ArrowRight", "tie": "n"}
NAME = "<img src=x onerror=alert(1)>"
LONG = "W" * 55


@pytest.fixture
def address(desk):
    with listening(0) as listener, serving_desk(desk, listener) as address:
        yield address


def settled(page, count):
    expect(page.locator("#count")).to_have_text(f"{count} answer{'s' * (count != 1)} saved")
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def shown(page):
    items = []
    for source in page.locator("#pair img").evaluate_all("all => all.map(image => image.src)"):
        query = dict(parse_qsl(urlsplit(source).query))
        value = int(query["value"]) if "value" in query else None
        items.append(Item(query["id"], query.get("concept"), value, query.get("fingerprint")))
    return items


def saved(user, count):
    text = "document.getElementById('count').textContent"
    until(user, f"{text}.startsWith('{count} ') && document.body.ariaBusy === 'false'")


def test_keys_after_the_people_menu_are_my_answers(user, address, desk, converse):
    converse(desk, 2, "Zoe")
    user.open(f"{address}?person=Ada")
    saved(user, 0)
    user.click("#person")
    user.press("ArrowRight")  # While it is open, a key answers nothing.
    user.press("Escape")
    until(user, "!document.getElementById('people').open")
    for count, key in enumerate(("ArrowRight", "ArrowRight", "ArrowLeft"), 1):
        user.press(key)
        saved(user, count)
    assert answer_counts(desk) == {"Ada": 3, "Zoe": 2}
    assert [answer.choice for answer in desk.interview("Ada").answers] == ["right", "right", "left"]


def test_the_down_key_scrolls_and_unseen_pairs_take_no_answer(user, address, desk, converse):
    converse(desk, 12)
    user.open(f"{address}?person=me")
    saved(user, 12)
    user.press("ArrowDown")
    until(user, "window.scrollY > 0")
    user.value("window.scrollTo(0, 10000)")
    until(user, "document.getElementById('pair').getBoundingClientRect().bottom < 0")
    for key in ("ArrowDown", "ArrowLeft", "n", "z"):
        user.press(key)
    saved(user, 12)
    assert answer_counts(desk) == {"me": 12}
    user.value("window.scrollTo(0, 0)")
    until(user, "window.scrollY === 0")
    user.press("n")
    saved(user, 13)
    assert desk.interview("").answers[-1].choice == "tie"


def test_thirty_answers_give_my_own_taste_and_a_fair_accuracy(page, address, taste):
    page.goto(address)
    for count in range(30):
        settled(page, count)
        no_pattern = "No clear pattern" in page.inner_text("#verdict")
        assert page.locator("#estimate").is_visible() == (count >= 10 and not no_pattern)
        assert page.locator("#pair .mark").count() == (2 if count in (13, 21, 29) else 0)
        page.keyboard.press(KEYS[taste(shown(page))])
    settled(page, 30)
    expect(page.locator("#rules h3:has(.firm) a")).to_have_text(
        ["Prefer more of unnamed feature 2", "Prefer less of unnamed feature 4"]
    )
    assert int(page.inner_text("#accuracy")) >= 90
    sizes = [int(text.split("%")[0]) for text in page.locator(".size small").all_inner_texts()]
    assert sizes[0] > sizes[1]
    assert abs(sum(sizes) - 100) <= 2
    sound(page)

    page.get_by_label("What do the upper pictures have in common?").last.fill(NAME)
    page.keyboard.press("Enter")
    expect(page.locator("#rules h3 a").nth(1)).to_have_text(f"Prefer {NAME}")
    page.get_by_label("Not this: unnamed feature 2").press("Enter")
    expect(page.locator("#asp")).not_to_contain_text("c02")
    expect(page.get_by_text("Allow “unnamed feature 2” again")).to_be_focused()
    page.reload()
    page.get_by_text("Allow “unnamed feature 2” again").click()
    expect(page.locator("#asp")).to_contain_text("c02")


def test_a_lost_reply_leaves_one_answer(page, address, desk):
    def lose(route):
        route.fetch()
        route.abort()

    page.goto(address)
    settled(page, 0)
    page.route("**/api/answer*", lose, times=1)
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#error")).to_contain_text("does not answer")
    settled(page, 0)
    page.keyboard.press("ArrowRight")
    settled(page, 1)
    expect(page.locator("#error")).to_contain_text("Your first answer")
    assert [answer.choice for answer in desk.interview("").answers] == ["left"]


def test_unclear_names_get_a_question_and_people_can_be_renamed_or_removed(
    page, address, desk, converse
):
    converse(desk, 2, "Bea")
    converse(desk, 1)
    for query in ("?person=%20", "?person=bea"):
        page.goto(address + query)
        expect(page.locator("#people")).to_be_visible()
        for key in ("Escape", "ArrowLeft"):
            page.keyboard.press(key)
        expect(page.locator("#people")).to_be_visible()
    page.goto(address)
    expect(page.locator("#people")).to_be_visible()
    for name, question in ((" ", "What is your name?"), ("bea", "Bea has already given 2 answers")):
        page.fill("#name", name)
        page.keyboard.press("Enter")
        expect(page.locator("#question")).to_contain_text(question)
    sound(page)
    page.get_by_text("Yes, I am Bea").click()
    settled(page, 2)
    assert answer_counts(desk) == {"Bea": 2, "me": 1}

    page.click("#person")
    page.get_by_label("Remove me").click()
    page.locator("#known").get_by_role("button", name="Remove", exact=True).click()
    expect(page.locator("#known li").last).to_contain_text("me (1), removed")
    page.get_by_label("Rename Bea").click()
    page.get_by_label("New name for Bea").fill(NAME)
    page.keyboard.press("Enter")
    expect(page.locator("#person")).to_have_text(NAME)
    settled(page, 2)
    assert answer_counts(desk) == {NAME: 2}


def test_names_can_be_swapped_and_sent_again(page, address, desk):
    page.goto(f"{address}#concepts/c02")
    card = page.locator("#concept-c02")
    for words in (("low", "tall"), ("tall", "low")):
        for value, word in enumerate(words):
            card.get_by_label(f"Name of value {value}").fill(word)
        page.keyboard.press("Enter")
        expect(card.locator(".status")).to_have_text("Saved.")
        assert desk.names["c02"].values == words

    page.route("**/api/concepts*", lambda route: route.abort(), times=1)
    card.get_by_label("Name of c02").fill(LONG)
    page.keyboard.press("Enter")
    expect(card.locator(".status")).to_contain_text("does not answer")
    page.get_by_label("Hide c04").check()
    settled(page, 0)
    expect(card.locator(".status")).to_contain_text("does not answer")
    card.get_by_label("Name of c02").press("Enter")
    expect(card.locator(".status")).to_have_text("Saved.")
    assert desk.names["c02"].name == LONG
    assert {concept for concept, naming in desk.names.items() if naming.hidden} == {"c04"}
    sound(page)


def test_a_stalled_export_shows_a_busy_sign_and_downloads_once(page, address, desk, converse):
    converse(desk, 3)
    held = []
    page.goto(f"{address}?person=me")
    settled(page, 3)
    page.route("**/export*", lambda route: held.append(route))
    page.dblclick("#export")
    page.click("#export")
    expect(page.locator("#busy")).to_have_text("Preparing the files…")
    with page.expect_download() as download:
        held[0].continue_()
    settled(page, 3)
    assert len(held) == 1
    assert "rules.json" in zipfile.ZipFile(download.value.path()).namelist()
    expect(page.locator("#busy")).to_be_empty()


def test_results_show_the_crowd_and_a_newcomer_starts_from_it(page, address, desk, converse):
    for person in ("Ada", LONG):
        converse(desk, 12, person)
    page.goto(f"{address}?person=Cy")
    settled(page, 0)
    expect(page.locator("#reading")).to_contain_text("starts from what other people like")
    expect(page.locator("#rules h3").first).to_contain_text("more of unnamed feature 2 a guess")
    page.click("#to-results")
    expect(page.locator("#crowd li").first).to_contain_text("100% of people")
    expect(page.locator("#each h3")).to_have_text(["Ada", LONG])
    sound(page)


def test_the_report_fits_a_screen_saves_as_an_image_and_prints(page, desk, converse, run, tmp_path):
    archive = export(converse(desk, 20), desk.concepts)
    zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path)
    desk.rename("c02", lambda old: old._replace(name=LONG))
    files = {"rules": tmp_path / "rules.lp", "figures": tmp_path / "rules.json"}
    page.goto(report_from_files(tmp_path / "r.html", workdir=run, **files).as_uri())
    for text in ("Learnt from 20 choices", "times in 100", "picked to be hard", LONG):
        expect(page.locator(".slide")).to_contain_text(text)
    assert page.locator(".slide .firm, .slide .tag").count() == len(desk.interview("").rules.rules)
    assert (
        page.evaluate("document.querySelector('.liked img').getBoundingClientRect().bottom") < 800
    )
    sound(page)
    page.set_viewport_size({"width": 360, "height": 700})
    with page.expect_download() as download:
        page.click("#save")
    picture = Image.open(download.value.path())
    assert picture.width == 2560
    lower = np.asarray(picture.convert("HSV"))[picture.height // 2 :, :, 1]
    assert (lower > 100).mean() > 0.02  # The chairs are there, in colour.
    assert page.pdf().startswith(b"%PDF")


@contextlib.contextmanager
def server(*flags):
    """The real command. It ends by being killed, with no chance to save anything."""
    command, root = [sys.executable, "-m", "experiments.elicit", *flags], Path(__file__).parents[2]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE) as process:
        try:
            yield process.stdout.readline().decode().removeprefix("Open ").strip()
        finally:
            process.kill()


def test_photographs_are_prepared_and_a_killed_server_loses_nothing(
    page, chairs, tiny_siglip, tmp_path
):
    run, other = f"--workdir={tmp_path / 'run'}", page.context.new_page()
    with server(run, f"--data={chairs[0]}", f"--encoder={tiny_siglip}", "--port=0") as address:
        page.goto(address)
        settled(page, 0)
        first = shown(page)
        assert page.locator("#left img").evaluate("i => [i.naturalWidth, i.naturalHeight]") == [
            112,
            128,
        ]
        page.dblclick("#left", delay=300)
        settled(page, 1)
        page.keyboard.press("z")
        settled(page, 0)
        assert shown(page) == first
        other.goto(address)
        settled(other, 0)
        other.click("#right")
        settled(page, 1)

        page.locator("#choose-view .phrase input").fill("a red chair | a wide chair")
        page.keyboard.press("Enter")
        expect(page.locator("#cards input").first).to_have_value("a wide chair")
        assert "a wide chair" in encode(tmp_path / "run").items.columns
        for phrase, message in (("A wide chair", "already a concept"), ("a picture", "apart")):
            page.locator("#concepts-view .phrase input").fill(phrase)
            page.keyboard.press("Enter")
            expect(page.locator("#concepts-view .phrase .status")).to_contain_text(message)
        page.click("#to-choose")
    page.click("#tie")
    expect(page.locator("#error")).to_contain_text("does not answer")
    with server(run, f"--port={urlsplit(address).port}"):
        page.click("#tie")
        settled(page, 2)
        expect(page.locator("#error")).to_be_hidden()


def test_a_name_is_checked_by_keyboard_and_a_closed_dialog_loses_no_rating(page, address, desk):
    desk.rename("c01", lambda old: old._replace(name=NAME))
    page.goto(f"{address}#concepts")
    card = page.locator("#concept-c01")
    expect(card).to_contain_text("Not checked by people.")
    card.get_by_text("Check this name").click()
    expect(page.locator("#check-question")).to_contain_text(NAME)
    sound(page)
    for count in range(1, 25):
        if count == 10:
            page.keyboard.press("Escape")
            card.get_by_text("Check this name").click()
        expect(page.locator("#check-count")).to_have_text(f"{count} of 24")
        expect(page.locator("#check-count")).to_be_visible()
        source = page.locator("#check-image img").get_attribute("src")
        row = desk.catalogue.ids.index(dict(parse_qsl(urlsplit(source).query))["id"])
        page.keyboard.press("5" if desk.catalogue.readings["c01"].classes[row] else "1")
    expect(page.locator("#check-result")).to_contain_text("follows the ratings of 24 images")
    page.keyboard.press("Escape")
    expect(card).to_contain_text("Checked by people.")
    assert answer_counts(desk) == {}


def test_another_browser_is_asked_who_it_is(page, browser, address, desk):
    page.goto(address)
    settled(page, 0)
    page.keyboard.press("ArrowLeft")
    settled(page, 1)
    with browser.new_context() as context:
        (visitor := context.new_page()).goto(address)
        expect(visitor.locator("#people")).to_be_visible()
        for key in ("Escape", "ArrowLeft", "z"):
            visitor.keyboard.press(key)
    page.reload()
    settled(page, 1)
    expect(page.locator("#people")).to_be_hidden()
    assert answer_counts(desk) == {"me": 1}


def test_a_page_follows_a_renaming_asks_after_a_removal_and_restores(
    page, address, desk, converse, catalogue, run
):
    converse(desk, 2, "Bea")
    page.goto(f"{address}?person=Bea")
    settled(page, 2)
    desk.roster.rename("Bea", "Cy")
    page.keyboard.press("ArrowLeft")
    settled(page, 3)
    expect(page.locator("#person")).to_have_text("Cy")
    desk.roster.remove("Cy")
    page.keyboard.press("ArrowLeft")
    page.get_by_label("Restore Cy").click()
    with page.expect_navigation():
        page.get_by_role("button", name="Cy (3)").click()
    settled(page, 3)
    page.keyboard.press("ArrowLeft")
    settled(page, 4)
    assert answer_counts(Desk(catalogue, run)) == {"Cy": 4}


def test_open_results_follow_a_renaming_and_a_removal(page, address, desk, converse):
    for person in ("Ada", "Bo", "Cy"):
        converse(desk, 3, person)
    page.goto(f"{address}?person=Ada#results")
    expect(page.locator("#each h3")).to_have_text(["Ada", "Bo", "Cy"])
    page.click("#person")
    page.get_by_label("Rename Bo").click()
    page.get_by_label("New name for Bo").fill("Di")
    page.keyboard.press("Enter")
    expect(page.locator("#each h3")).to_have_text(["Ada", "Cy", "Di"])
    page.get_by_label("Remove Cy").click()
    page.locator("#known").get_by_role("button", name="Remove", exact=True).click()
    expect(page.locator("#each h3")).to_have_text(["Ada", "Di"])


def test_a_restart_after_naming_shows_the_same(page, address, desk, converse, catalogue, run):
    def seen(address):
        page.goto(f"{address}?person=me")
        settled(page, 14)
        return shown(page), page.inner_text(".rule"), page.text_content("#asp")

    converse(desk, 14)
    desk.rename("c02", lambda old: old._replace(name="a tall back"))
    with listening(0) as listener, serving_desk(Desk(catalogue, run), listener) as again:
        assert seen(address) == seen(again)


def test_a_held_enter_is_one_answer_and_undo_takes_back_one_whose_reply_was_lost(
    page, address, desk
):
    page.goto(address)
    settled(page, 0)
    page.focus("#left")
    for _ in range(6):
        page.keyboard.down("Enter")
        settled(page, 1)
    page.keyboard.up("Enter")
    page.route("**/api/answer*", lambda route: (route.fetch(), route.abort()), times=1)
    page.keyboard.press("ArrowRight")
    expect(page.locator("#error")).to_contain_text("does not answer")
    page.keyboard.press("z")
    expect(page.locator("#error")).to_be_hidden()
    assert [answer.choice for answer in desk.interview("").answers] == ["left"]


def test_long_names_are_whole_on_a_narrow_phone(page, address, desk):
    names = {"c02": "a chair with a tall back facing left", "c04": LONG}
    for concept, name in names.items():
        desk.rename(concept, lambda old, name=name: old._replace(name=name))
    page.set_viewport_size({"width": 320, "height": 600})
    page.goto(f"{address}#concepts")
    for concept, name in names.items():
        expect(heading := page.locator(f"#concept-{concept} h2")).to_have_text(name)
        assert heading.evaluate("own => own.scrollWidth <= own.clientWidth")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320

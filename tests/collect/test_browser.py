"""The participants' page and the owner's view in real browsers."""

import subprocess
import sys
from urllib.parse import urlsplit

from playwright.sync_api import expect

from dvae.api.from_study import study_answers
from dvae.collect.server import collecting
from tests.browsers import sound, until

MARKUP = "<img src=x onerror=alert(1)>"


def at(page, text):
    expect(page.locator("#count")).to_have_text(text)
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def test_a_study_on_a_phone_resumes_ends_with_a_code_and_can_be_left(page, run, tmp_path):
    (tmp_path / "consent.txt").write_text(f"Café\r\n{MARKUP}", encoding="utf-16")
    design = {"consent": str(tmp_path / "consent.txt"), "return_url": "https://example.org/?cc=1"}
    with collecting(run, question=MARKUP, length=3, completion_code="C0DE", **design) as links:
        page.goto(f"{links.participants}?PROLIFIC_PID={MARKUP}")
        expect(page.locator(".consent")).to_have_text(f"Café {MARKUP}")
        sound(page)
        page.click("#join")
        at(page, "1 of 3")
        sound(page)
        page.set_viewport_size({"width": 320, "height": 568})
        assert page.evaluate("document.querySelector('.pair').getBoundingClientRect().bottom") < 568
        page.dblclick("[data-answer=left]", delay=200)
        at(page, "2 of 3")
        pair = page.inner_html(".pair")
        page.reload()
        at(page, "2 of 3")
        assert page.inner_html(".pair") == pair
        assert ".png" not in page.content()
        page.route("**/answer", lambda route: (route.fetch(), route.abort()), times=1)
        page.keyboard.press("ArrowRight")
        expect(page.locator("#error")).to_contain_text("does not answer")
        page.keyboard.press("ArrowRight")
        at(page, "3 of 3")
        page.keyboard.press("ArrowLeft")
        expect(page.locator("#code")).to_have_text("C0DE")
        expect(page.locator("#back")).to_have_attribute("href", design["return_url"])
        assert study_answers(run).table["choice"] == ["left", "right", "left"]

        (owner := page.context.new_page()).goto(links.owner)
        expect(owner.locator("td").nth(1)).to_have_text(MARKUP)
        sound(owner)
        page.click("#withdraw")
        page.click("#leave")
        expect(page.locator("#withdrawn")).to_be_visible()
        assert study_answers(run) is None


def test_ratings_by_keyboard(user, run):
    with collecting(run, ask="ratings", length=2, points=5) as links:
        user.open(links.participants)
        until(user, "!document.getElementById('new').hidden && document.body.ariaBusy === 'false'")
        user.click("#join")
        for number, key in enumerate("52", 1):
            count = "document.getElementById('count').textContent"
            until(user, f"{count} === '{number} of 2' && document.body.ariaBusy === 'false'")
            user.press(key)
        until(user, "!document.getElementById('done').hidden")
    assert study_answers(run).table["rating"] == [5, 2]


def test_the_scale_is_accessible_and_a_preview_takes_no_answer(page, run):
    with collecting(run, ask="ratings", points=11) as links:
        page.goto(f"{links.participants}?assignmentId=ASSIGNMENT_ID_NOT_AVAILABLE")
        expect(page.locator("#preview")).to_be_visible()
        expect(page.locator("#join")).to_be_hidden()
        page.goto(links.participants)
        page.click("#join")
        at(page, "1 of 40")
        sound(page)
        page.keyboard.type("10")
        at(page, "1 of 40")


def test_a_page_of_an_earlier_question_takes_no_answer_and_ids_keep_people_apart(page, run):
    with collecting(run, question="Which is uglier?") as links:
        page.goto(f"{links.participants}?PROLIFIC_PID=&pid=ann")
        page.click("#join")
        at(page, "1 of 40")
    with collecting(run, question="Which is prettier?", port=urlsplit(page.url).port):
        page.keyboard.press("ArrowLeft")
        expect(page.locator("#error")).to_contain_text("has changed")
        page.goto(f"{links.participants}?PROLIFIC_PID=&pid=ben")
        expect(page.locator("#join")).to_be_visible()
    assert study_answers(run) is None


def test_the_command_prepares_a_folder_and_serves_it(page, chairs, tiny_siglip, tmp_path):
    flags = f"--data={chairs[0]}", f"--encoder={tiny_siglip}", f"--workdir={tmp_path}/run"
    command = [sys.executable, "-m", "experiments.collect", *flags, "--port=0", "--length=3"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            page.goto(process.stdout.readline().split()[-1])
            page.click("#join")
            at(page, "1 of 3")
        finally:
            process.kill()

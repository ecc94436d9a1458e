"""The whole flow in real Chromium, against the real command."""

import contextlib
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from dvae.elicit.answers import Item
from experiments.studies.page_speed import chromium

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="no chromium on PATH")
expect.set_options(timeout=60_000)
KEYS = {"left": "ArrowLeft", "right": "ArrowRight", "tie": "ArrowDown"}
NAME = "<img src=x onerror=alert(1)>"


@contextlib.contextmanager
def server(run, port=0):
    """Ends by being killed, with no chance to save anything."""
    flags = ["-m", "experiments.elicit", f"--workdir={run}", f"--port={port}"]
    root = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, *flags], cwd=root, stdout=subprocess.PIPE) as process:
        try:
            yield process.stdout.readline().decode().removeprefix("Open ").strip()
        finally:
            process.kill()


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


def test_the_whole_flow(run, taste):
    faults, hosts = [], set()
    with chromium() as browser:
        context = browser.new_context(viewport={"width": 1280, "height": 800})
        context.set_default_timeout(60_000)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        page, other = context.new_page(), context.new_page()
        with server(run) as address:
            page.goto(address)
            settled(page, 0)
            first = shown(page)
            page.dblclick("#left", delay=300)
            settled(page, 1)
            assert shown(page) != first
            page.keyboard.press("z")
            settled(page, 0)
            assert shown(page) == first

            for count in range(16):
                assert page.locator("#pair .mark").count() == (2 if count == 13 else 0)
                page.keyboard.press(KEYS[taste(shown(page))])
                settled(page, count + 1)
            expect(page.locator("#rules h3").first).to_contain_text(
                "prefer more of unnamed feature 2"
            )
            expect(page.locator("#accuracy")).to_contain_text("%")
            expect(page.locator("#best img")).to_have_count(10)

            other.goto(address)
            settled(other, 16)
            assert shown(other) == shown(page)
            other.click(f"#{taste(shown(other))}")
            settled(page, 17)

        pending = shown(page)
        page.click("#tie")
        expect(page.locator("#error")).to_contain_text("does not answer")
        settled(page, 17)

        with server(run, urlsplit(address).port):
            other.reload()
            settled(other, 17)
            assert shown(other) == pending == shown(page)
            other.close()
            page.click(f"#{taste(pending)}")
            settled(page, 18)
            expect(page.locator("#error")).to_be_hidden()
            page.click("#right" if taste(shown(page)) == "left" else "#left")
            settled(page, 19)
            page.click(f"#{taste(shown(page))}")
            settled(page, 20)

            page.locator("#rules a").first.click()
            page.get_by_label("Name of c02", exact=True).fill(NAME)
            page.get_by_label("Name of value 1 of c02").fill("tall")
            page.get_by_label("Hide c04").check()
            expect(page.locator("#asp")).not_to_contain_text("c04")
            page.set_viewport_size({"width": 360, "height": 700})
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            page.click("#to-choose")
            expect(page.locator("#rules h3").first).to_contain_text(f"{NAME} is tall")
            expect(page.locator("#misses figure").first).to_be_visible()
            assert page.evaluate("document.documentElement.scrollWidth") <= 360

            with page.expect_download() as download:
                page.click("#export")
            with zipfile.ZipFile(download.value.path()) as archive:
                assert archive.read("pairs_with_generated.csv").count(b"\n") == 21

            page.select_option("#person", "")
            page.fill("#name", NAME)
            page.keyboard.press("Enter")
            settled(page, 0)
            expect(page.locator("#person option")).to_contain_text([f"{NAME} (0)", "me (20)"])
    assert faults == []
    assert hosts - {None} == {"127.0.0.1"}

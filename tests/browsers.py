"""Real browsers, for the tests of the pages and the report."""

import base64
import json
import shutil
import socket
import subprocess
import time
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from experiments.studies.page_speed import chromium

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("no chromium on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """Fails if a script throws, or anything is asked of another host."""
    faults, hosts = [], set()
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.set_default_timeout(60_000)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        yield context.new_page()
    assert faults == []
    assert hosts <= {None, "127.0.0.1"}


def sound(page):
    """Nothing is a serious barrier, and nothing spills over a phone's edge."""
    found = Axe().run(page).response["violations"]
    serious = [v for v in found if v["impact"] in ("serious", "critical")]
    assert [(v["id"], v["nodes"][0]["html"][:200]) for v in serious] == []
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.set_viewport_size({"width": 1280, "height": 800})


class InChromium:
    def __init__(self, page):
        self.open, self.click, self.value = page.goto, page.click, page.evaluate
        self.press = page.keyboard.press


class InFirefox:
    def __init__(self, driver, downloads):
        self._driver, self.open, self.downloads = driver, driver.navigate, downloads

    def pdf(self):
        options = {"background": True, "orientation": "landscape"}
        return base64.b64decode(self._driver._send_message("WebDriver:Print", options, key="value"))

    def click(self, selector):
        self._driver.find_element("css selector", selector).click()

    def value(self, expression):
        return self._driver.execute_script(f"return {expression}")

    def press(self, key):
        codes = {"ArrowLeft": "\ue012", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}
        code = (codes | {"Escape": "\ue00c"}).get(key, key)
        self._driver.actions.sequence("key", "keys").key_down(code).key_up(code).perform()


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    """Playwright cannot drive a distribution's Firefox, so its own Marionette does."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.skip("no firefox on PATH")
    from marionette_driver.marionette import Marionette

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder = tmp_path_factory.mktemp("firefox")
    settings = {
        "marionette.port": port,
        "browser.download.folderList": 2,
        "browser.download.dir": str(folder),
    }
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in settings.items())
    (folder / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            driver = Marionette("127.0.0.1", port)
            driver.start_session(timeout=120)
            driver.set_window_rect(width=700, height=500)
            yield InFirefox(driver, folder)
            driver.delete_session()
        finally:
            process.kill()


@pytest.fixture(params=["chromium", "firefox"])
def user(request):
    if request.param == "firefox":
        return request.getfixturevalue("firefox")
    page = request.getfixturevalue("page")
    page.set_viewport_size({"width": 700, "height": 420})
    return InChromium(page)


def until(user, expression):
    deadline = time.monotonic() + 60
    while not user.value(expression):
        assert time.monotonic() < deadline, expression
        time.sleep(0.02)

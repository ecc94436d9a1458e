"""How long a person waits for the next pair, timed in Chromium with a simulated chooser."""

import contextlib
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dvae.answers.records import Answer
from dvae.answers.roster import DEFAULT_PERSON
from dvae.concepts.encode import encode
from dvae.concepts.stored import CUTS_FILE, FILE_NAME
from dvae.elicit.catalogue import Catalogue
from dvae.elicit.desk import Desk
from dvae.elicit.server import serving_desk
from dvae.errors import DvaeError
from dvae.evaluation.simulated import random_preference
from dvae.serving import listening
from experiments.studies.elicitation import Chooser, Eyes, true_factors

_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
# From the click until a frame with the next pair, decoded, has been drawn.
_TIME_A_CLICK = """(side) => new Promise((done, fail) => {
    setTimeout(() => fail(new Error("The next pair did not come.")), 60000);
    const start = performance.now();
    new MutationObserver((_, observer) => {
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
    }).observe(document.getElementById("left"), { childList: true });
    document.getElementById(side).click();
})"""


@contextlib.contextmanager
def chromium() -> Iterator[Any]:
    """The browser that is on PATH, headless, as Playwright drives it."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        raise DvaeError("There is no chromium on PATH. Install it.")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError as error:
        raise DvaeError("Driving Chromium needs Playwright: pip install playwright.") from error
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_FLAGS)
        with contextlib.closing(browser):
            yield browser


def waits(workdir: str, *, before: int = 200, timed: int = 100, seed: int = 0) -> np.ndarray:
    """Milliseconds [click, 2] after so many answers: the wait, and the server's processor time."""
    encoded, random = encode(workdir), np.random.default_rng(seed)
    factors, catalogue = true_factors(encoded), Catalogue(encoded)
    utilities = random_preference(factors, random).utilities(factors)
    chooser, times = Chooser(utilities, Eyes(catalogue), random), []
    with tempfile.TemporaryDirectory() as folder, listening(0) as listener:
        for name in (FILE_NAME, CUTS_FILE):
            if (encoded.folder / name).exists():
                shutil.copy(encoded.folder / name, folder)
        desk = Desk(catalogue, Path(folder))

        def reply(key: int) -> Answer:
            question = desk.interview(DEFAULT_PERSON).question
            if question is None:
                raise DvaeError(f"{workdir}: too few images for {before + timed} different pairs.")
            return Answer(str(key), question, chooser(question))

        with serving_desk(desk, listener) as address, chromium() as browser:
            for key in range(before):
                desk.answer(DEFAULT_PERSON, reply(key))
            page = browser.new_page(viewport={"width": 1280, "height": 900})
            page.goto(f"{address}?person={DEFAULT_PERSON}", wait_until="networkidle")
            for key in range(timed):
                choice, start = reply(key).choice, time.process_time()
                wait = page.evaluate(_TIME_A_CLICK, choice)
                time.sleep(0.2)  # The quickest that a person could look and decide.
                times.append((wait, 1000 * (time.process_time() - start)))
    return np.array(times)

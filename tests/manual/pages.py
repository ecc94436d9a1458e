"""Runs the commands of a page of the manual in this process, and gives what they print."""

import base64
import contextlib
import io
import json
import re
import runpy
import shlex
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image

from dvae.collect.participants import OWN_RATE

ROOT = Path(__file__).resolve().parents[2]
WORKED = ("tutorial", "two-folders", "run-a-study", "catalogue", "add-a-model")
# A block of shell, and the output that is shown straight after it, if any is.
STEP = re.compile(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.DOTALL | re.MULTILINE)
PARTICIPANTS, SLIPS = 12, 0.1
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def commands(block):
    """Each dvae command in a block of shell, as its name and flags."""
    for line in block.replace("\\\n", " ").replace("$seed", "0").splitlines():
        if found := re.search(r"(?:dvae |python3? -m experiments\.)(?=\w)(.*)", line):
            name, *flags = shlex.split(found[1].split(";")[0].rstrip("'"), comments=True)
            yield name, flags


def write_files(block):
    for name, content in re.findall(r"cat > (\S+) <<'END'\n(.*?)END", block, re.DOTALL):
        Path(name).write_text(content)


def run(name, flags, ok=True):
    """What the command prints, without its progress bars. A server is visited, and stopped."""
    script, screen = runpy.run_path(str(ROOT / "experiments" / f"{name}.py")), Screen()
    with (
        contextlib.redirect_stdout(screen),
        contextlib.redirect_stderr(screen),
        mock.patch.object(sys, "argv", ["dvae"]),
    ):
        try:
            script["command"].run(script["main"], flags)
        except SystemExit as ended:
            status = ended.code
    assert (status == 0) == ok, screen.getvalue()
    assert screen.visited == (name in ("elicit", "collect"))
    text = re.sub(r"\r[^\r\n]*\] *|\r +\r", "", screen.getvalue())
    return text.replace(f"{Path.cwd()}/", "")


class Screen(io.StringIO):
    """Once a server has shown its address, this visits it and presses Ctrl-C."""

    visited = False

    def flush(self):
        found = re.search(r"(Open|Send participants to) (http\S+)", self.getvalue())
        if found and not self.visited:
            self.visited = True
            if found[1] == "Open":
                with _OPENER.open(found[2]) as reply:
                    assert b"<html" in reply.read()
            else:
                with ThreadPoolExecutor(PARTICIPANTS) as pool:
                    list(pool.map(take_part, [found[2]] * PARTICIPANTS, range(PARTICIPANTS)))
            raise KeyboardInterrupt


def take_part(link, person):
    """A simulated participant, who picks the darker picture and sometimes slips."""
    random = np.random.default_rng(person)
    headers = {"X-Participant": f"{person:032x}", "Content-Type": "application/json"}

    def send(route, **body):
        time.sleep(1 / OWN_RATE[0])
        request = urllib.request.Request(link + route, json.dumps(body).encode(), headers)
        with _OPENER.open(request) as reply:
            return json.load(reply)

    def brightness(image):
        return np.mean(Image.open(io.BytesIO(base64.b64decode(image))).convert("L"))

    state = send("join", consents=True)
    while state["stage"] == "asking":
        left, right = map(brightness, state["images"])
        side = "left" if (left < right) != (random.random() < SLIPS) else "right"
        state = send("answer", number=state["number"], answer=side, milliseconds=1500)

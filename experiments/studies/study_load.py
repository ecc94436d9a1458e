"""Simulated participants answer a real server, which is killed and restarted meanwhile."""

import contextlib
import http.client
import json
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from urllib.parse import SplitResult, urlsplit

import numpy as np

from dvae.answers.store import FOLDER, Store
from dvae.answers.study import read_participants
from dvae.errors import DvaeError

HEADER = ("participants", "acknowledged", "lost", "stored twice", "median", "95th percentile")


class Reply(NamedTuple):
    """To an answer, which `mark` tells from all others. One that was sent again has no wait."""

    mark: int
    seconds: float | None


def load_row(workdir: str, participants: int, seconds: int, seed: int) -> list[str]:
    """Each answers once a second, for so long before the kill and after the restart."""
    with tempfile.TemporaryDirectory() as temporary, ThreadPoolExecutor(participants) as pool:
        run = shutil.copytree(
            workdir, Path(temporary, "run"), ignore=shutil.ignore_patterns(FOLDER)
        )
        stop, delays = threading.Event(), np.random.default_rng(seed).random(participants)
        try:
            with _server(run, 0) as link:
                jobs = [pool.submit(_take_part, link, *own, stop) for own in enumerate(delays)]
                time.sleep(seconds)
            with _server(run, link.port or 0):
                time.sleep(seconds)
        finally:
            stop.set()
        replies = [reply for job in jobs for reply in job.result()]
        with contextlib.closing(Store(run)) as store:
            stored = Counter(t.milliseconds for own in read_participants(store) for t in own.trials)
    lost = sum(reply.mark not in stored for reply in replies)
    counts = participants, len(replies), lost, stored.total() - len(stored)
    waits = np.percentile([reply.seconds for reply in replies if reply.seconds], [50, 95])
    return [*(f"{count:,}" for count in counts), *(f"{1000 * wait:.0f} ms" for wait in waits)]


@contextlib.contextmanager
def _server(run: Path, port: int) -> Iterator[SplitResult]:
    """The real command. It ends by being killed, with no chance to save anything."""
    flags = f"--workdir={run}", f"--port={port}", "--length=1000", "--participants=20000"
    command = [sys.executable, "-m", "experiments.collect", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            if not (process.stdout and (words := process.stdout.readline().split())):
                raise DvaeError("The study's server did not start. Check --workdir.")
            yield urlsplit(words[-1])
        finally:
            process.kill()


def _take_part(link: SplitResult, person: int, delay: float, stop: threading.Event) -> list[Reply]:
    """An answer's response time serves as its mark."""
    headers = {"X-Participant": secrets.token_hex(16), "Content-Type": "application/json"}
    route, number, again, replies = "join", 0, False, []
    with contextlib.closing(http.client.HTTPConnection(link.netloc, timeout=20)) as connection:
        while not stop.wait(delay):
            start, mark = time.perf_counter(), 1000 * person + number
            body = json.dumps({"number": number, "answer": "left", "milliseconds": mark})
            try:
                connection.request("POST", link.path + route, body.encode(), headers)
                following = json.load(connection.getresponse())["number"]
            except (OSError, http.client.HTTPException):
                connection.close()
                again = True
            else:
                if route == "answer":
                    replies.append(Reply(mark, None if again else time.perf_counter() - start))
                route, number, again = "answer", following, False
            delay = max(0, start + 1 - time.perf_counter())
    return replies

"""Runs the worker, and ends it when the time is up, whatever it is doing."""

import json
import logging
import os
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Generator
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

from dvae.errors import DvaeError
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.las.task import SpaceLimits

logger = logging.getLogger(__name__)

_PATIENCE = 3  # Seconds.
_ROOT = str(Path(__file__).resolve().parents[3])


def messages(
    path: str, limits: SpaceLimits, deadline: Deadline, *, listing: bool = False
) -> Generator[tuple[str, Any], None, None]:
    """Yields "task", each "solution" and then "done", or stops early once the deadline passes.

    "waiting" comes between them whenever the worker has long been silent.
    """
    return exchange({"path": path, "limits": asdict(limits), "listing": listing}, deadline)


def exchange(request: dict[str, Any], deadline: Deadline) -> Generator[tuple[str, Any], None, None]:
    """Gives a new worker one request, about the file `request["path"]`, and yields its messages."""
    path = request["path"]
    search_path = os.pathsep.join([_ROOT, *filter(None, [os.environ.get("PYTHONPATH")])])
    with tempfile.TemporaryFile() as errors:
        # -P keeps the working directory, which may be a stranger's task folder, off the path.
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "dvae.symbolic.las.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONPATH": search_path},
            start_new_session=True,  # Ctrl-C is for the parent: it would crash the solver.
        )
        assert child.stdin is not None
        lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        reader = threading.Thread(target=_pump, args=(child.stdout, lines), daemon=True)
        with child:
            try:
                reader.start()
                child.stdin.write(json.dumps(request).encode() + b"\n")
                child.stdin.flush()
                while (line := _next(lines, deadline)) is not None or not deadline.passed():
                    if line is None:
                        yield "waiting", None
                        continue
                    if not line.endswith(b"\n"):
                        raise _died(path, child.wait(), errors)
                    kind, value = json.loads(line)
                    if kind == "error":
                        raise DvaeError(value)
                    if kind == "warning":
                        logger.warning("%s", value)
                        continue
                    yield kind, value
                    if kind == "done":
                        return
            finally:
                child.kill()
                reader.join()


def _pump(stream: IO[bytes], lines: queue.SimpleQueue[bytes]) -> None:
    for line in stream:
        lines.put(line)
    lines.put(b"")


def _next(lines: queue.SimpleQueue[bytes], deadline: Deadline) -> bytes | None:
    """The next line, or None after a long silence or the deadline."""
    patience = Deadline(_PATIENCE, deadline)
    while True:
        try:
            return lines.get(timeout=0.02)
        except queue.Empty:
            if patience.passed():
                return None


def _died(path: str, status: int, errors: IO[bytes]) -> DvaeError:
    errors.seek(0)
    last = errors.read().decode(errors="replace").strip().rpartition("\n")[2][:300]
    return DvaeError(
        f"{path}: clingo stopped abruptly ({last or f'status {status}'}). Look for a rule that "
        "grounds without end, an ever deeper term, or arithmetic beyond 32 bits."
    )

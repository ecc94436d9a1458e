"""The child process that reads and solves a task. It writes one JSON message a line.

clingo cannot be interrupted while it grounds, and some programs kill it, so all that touches a
user's ASP happens here, where the parent can end it.
"""

import contextlib
import gc
import json
import logging
import os
import sys
import threading
import time
from dataclasses import asdict
from typing import Any

from dvae.errors import DvaeError
from dvae.symbolic.las.evaluation import evaluate
from dvae.symbolic.las.reader import read_task
from dvae.symbolic.las.scorer import Solution
from dvae.symbolic.las.search import search
from dvae.symbolic.las.space import rule_space
from dvae.symbolic.las.task import SpaceLimits

_MEMORY_SHARE = 0.75


def main() -> None:
    request = json.loads(sys.stdin.readline())
    threading.Thread(target=_follow_parent, daemon=True).start()
    logging.getLogger("dvae").addHandler(_Forwarder())
    _limit_memory()
    gc.set_threshold(100_000)  # A rule space is a great many tuples, and holds no cycles.
    path = request["path"]
    try:
        if "items" in request:
            _send("done", evaluate(path, request["text"], request["items"]))
        else:
            _work(path, SpaceLimits(**request["limits"]), request["listing"])
    except DvaeError as error:
        _send("error", str(error))
    except MemoryError:
        _send(
            "error",
            f"{path}: the task ran out of memory. Bound any rule that makes new terms for ever, "
            "or shrink the rule space and the contexts.",
        )
    except RecursionError:
        _send("error", f"{path}: a term or a rule is too deep or too long. Split it.")
    os._exit(0)  # Freeing a large ground program would only keep the parent waiting.


def _work(path: str, limits: SpaceLimits, listing: bool) -> None:
    clock, cpu = time.perf_counter(), time.process_time()
    task = read_task(path)
    space = rule_space(task, limits)
    if listing:
        _send("done", [f"{rule.length} ~ {rule.text()}" for rule in space])
        return
    bounds = {name: getattr(task, name) for name in ("maxv", "maxp", "max_penalty", "max_rules")}
    bounds |= asdict(task.limits(limits))
    implied = set(task.single_answer)
    names = [goal.name for goal in task.goals]
    _send("task", {"examples": len(names) - len(implied), "candidates": len(space), **bounds})

    def report(solution: Solution) -> None:
        uncovered = [names[goal] for goal in solution.uncovered]
        seconds = time.perf_counter() - clock
        _send("solution", solution._asdict() | {"uncovered": uncovered, "found_after": seconds})

    outcome = search(task, space, report)
    times = {"seconds": time.perf_counter() - clock, "cpu_seconds": time.process_time() - cpu}
    _send(
        "done",
        {"proved": outcome.proved, "search": outcome.search, "reason": outcome.reason} | times,
    )


def _send(kind: str, value: Any) -> None:
    print(json.dumps([kind, value]), flush=True)


def _follow_parent() -> None:
    """The parent holds standard input open, so its end means that nobody is waiting."""
    while os.read(0, 1):
        pass
    os._exit(1)


def _limit_memory() -> None:
    """Makes a runaway grounding fail by itself, before the system has to kill something."""
    with contextlib.suppress(ImportError, ValueError, OSError):  # Not every system allows it.
        import resource

        most = int(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") * _MEMORY_SHARE)
        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if soft == resource.RLIM_INFINITY or soft > most:
            resource.setrlimit(resource.RLIMIT_DATA, (most, hard))


class _Forwarder(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _send("warning", record.getMessage())


if __name__ == "__main__":
    main()

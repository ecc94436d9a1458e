"""From lists of values to finished jobs."""

import dataclasses
import itertools
import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from dvae.data.load import canonical_source
from dvae.errors import DvaeError
from dvae.models.table import config_class, import_own
from dvae.runs.catalogue import FILES, OPTIONS
from dvae.runs.lock import exclusive
from dvae.sweeps.job import Job

MAX_RUNS = 10_000

Launcher = Callable[[Sequence[Job]], Iterator[Job]]

logger = logging.getLogger(__name__)


def expand(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Every combination, once. An option of only some of the models is left out for the others."""
    count = math.prod(map(len, grid.values()))
    if not 0 < count <= MAX_RUNS:
        raise DvaeError(f"This grid has {count:,} runs. Give it from 1 to {MAX_RUNS:,}.")
    every = [dict(zip(grid, row, strict=True)) for row in itertools.product(*grid.values())]
    known = [_option_names(options) for options in every]
    of_some, combinations = set().union(*known), {}
    for options, own in zip(every, known, strict=True):
        if "data" in options:
            options["data"] = canonical_source(options["data"])
        for name in options.keys() & FILES:
            options[name] = str(Path(options[name]).expanduser().resolve())
        options = {name: value for name, value in options.items() if name not in of_some - own}
        combinations[repr(options)] = options
    return list(combinations.values())


def _option_names(options: Mapping[str, Any]) -> set[str]:
    import_own(options)
    config = config_class(options.get("model", OPTIONS["model"].default), options)
    return {field.name for field in dataclasses.fields(config)}


def run_jobs(folder: Path, jobs: Sequence[Job], launcher: Launcher) -> None:
    """Runs those that have not yet succeeded. One that fails does not stop the others."""
    with exclusive(folder, "sweep"):
        pending = [job for job in jobs if not job.succeeded()]
        logger.info("%d of %d runs are left to do.", len(pending), len(jobs))
        for number, job in enumerate(launcher(pending) if pending else (), 1):
            verdict = "done" if job.succeeded() else f"FAILED: {failure(job)}"
            logger.info("[%d/%d] %s %s", number, len(pending), job.folder.name, verdict)


def run_all(folder: Path, jobs: Sequence[Job], launcher: Launcher) -> None:
    """As `run_jobs`, for a study that needs every run."""
    run_jobs(folder, jobs, launcher)
    if failed := [job for job in jobs if not job.succeeded()]:
        raise DvaeError(
            f"{len(failed)} runs failed, the first because: {failure(failed[0])} Mend that, and "
            "run the same command again."
        )


def failure(job: Job) -> str:
    """Why a job has not succeeded."""
    return (job.result() or {}).get("error") or f"it ended early; see {job.log}"

"""Runs jobs as a Slurm array, through submitit."""

import logging
import shlex
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dvae.errors import DvaeError
from dvae.files import write_text
from dvae.sweeps.job import Job

_DEFAULTS = {"time": 240, "cpus_per_task": 2, "job_name": "dvae"}  # submitit allows 5 minutes.
_POLL_SECONDS = 10
_LINES = ("setup", "teardown")
# The settings that submitit acts on itself. Any other is a flag of sbatch, which checks it.
_OF_SUBMITIT = {
    *_LINES,
    *("srun_args", "use_srun", "stderr_to_stdout", "signal_delay_s", "array_parallelism"),
    *("num_gpus", "nodes", "ntasks_per_node"),
}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Slurm:
    """A launcher.

    Attributes:
        folder: For submitit's scripts and logs, on a disk that the nodes share.
        settings: Flags of `sbatch`, such as `partition`, or submitit's own, such as `setup`.
        jobs: How many may run at once.
    """

    folder: Path
    settings: Mapping[str, Any] = field(default_factory=dict)
    jobs: int | None = None

    def __call__(self, jobs: Sequence[Job]) -> Iterator[Job]:
        """Yields each job as it leaves the queue. Jobs still queued from before are adopted."""
        if shutil.which("sbatch") is None:
            raise DvaeError("--launcher=slurm needs `sbatch`, which is not on the PATH here.")
        queued = _queued()
        self._submit([job for job in jobs if _slurm_id(job) not in queued])
        logger.info("Waiting for Slurm. The jobs go on if you stop this; run it again to rejoin.")
        waiting = list(jobs)
        while waiting:
            time.sleep(_POLL_SECONDS)
            try:
                queued = _queued()
            except DvaeError as error:  # A busy controller often times out once.
                logger.warning("%s", error)
                continue
            yield from [job for job in waiting if _slurm_id(job) not in queued]
            waiting = [job for job in waiting if _slurm_id(job) in queued]

    def _submit(self, jobs: Sequence[Job]) -> None:
        try:
            import submitit
        except ImportError:
            raise DvaeError('Slurm needs submitit. Install it: pip install ".[slurm]"') from None
        if not jobs:
            return
        # Not AutoExecutor, which quietly runs on this machine when it finds no cluster.
        executor = submitit.SlurmExecutor(self.folder)
        limit = {"array_parallelism": self.jobs} if self.jobs else {}
        try:
            executor.update_parameters(**_parameters(_DEFAULTS | limit | dict(self.settings)))
            commands = [submitit.helpers.CommandFunction(job.prepare()) for job in jobs]
            submitted = executor.submit_array(commands)
        except (ValueError, submitit.core.utils.FailedJobError) as error:
            cause = " ".join(str(error).split())[:300]
            raise DvaeError(f"Slurm did not take the jobs: {cause} Check --slurm.") from error
        for job, handle in zip(jobs, submitted, strict=True):
            write_text(job.folder / "slurm_id", handle.job_id)


def parse_settings(texts: Sequence[str]) -> dict[str, Any]:
    """Reads settings written as name=value. Each `setup` or `teardown` adds a line of shell."""
    settings: dict[str, Any] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise DvaeError(f"--slurm={text} has no value. Write it as --slurm=partition=gpu.")
        name = name.replace("-", "_")
        if name in _LINES:
            settings.setdefault(name, []).append(value)
        elif name == "srun_args":
            settings.setdefault(name, []).extend(_words(value))
        else:
            truths = {"true": True, "false": False}
            settings[name] = int(value) if value.isdecimal() else truths.get(value.lower(), value)
    return settings


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise DvaeError(f"--slurm=srun_args={text}: {error}. Write it as in a shell.") from error


def _parameters(settings: Mapping[str, Any]) -> dict[str, Any]:
    own = {name: value for name, value in settings.items() if name in _OF_SUBMITIT}
    flags = {k: v for k, v in settings.items() if k not in own and v is not False}
    return own | {"additional_parameters": flags.pop("additional_parameters", {}) | flags}


def _slurm_id(job: Job) -> str | None:
    path = job.folder / "slurm_id"
    return path.read_text() if path.exists() else None


def _queued() -> set[str]:
    """Asks `squeue`: submitit asks `sacct`, which needs accounting, and unpickles results."""
    command = ["squeue", "--me", "--array", "--noheader", "--format=%i"]
    answer = subprocess.run(command, capture_output=True, text=True)
    if answer.returncode:
        raise DvaeError(f"squeue failed ({answer.stderr.strip()}). Check that Slurm is up.")
    return set(answer.stdout.split())

"""Runs jobs on this machine, one for each device."""

import collections
import functools
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dvae.errors import DvaeError
from dvae.sweeps.job import Job
from dvae.training.signals import deferred_signals, obey

_MAX_CPU_JOBS = 8  # Each takes about 1 GB.
_ASK = "import jax; print(jax.default_backend(), jax.local_device_count())"


class Slot(NamedTuple):
    """Where one job runs: its environment, and the cores it may use (all if empty)."""

    environment: dict[str, str]
    cores: tuple[int, ...] = ()


def plan_slots(backend: str, devices: int, cores: Sequence[int], jobs: int | None) -> list[Slot]:
    """One slot for each GPU or each core. A TPU host belongs to one process, so it is one slot."""
    if backend == "gpu":
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        names = visible.split(",") if visible else [str(i) for i in range(devices)]
        count = jobs or len(names)
        shared = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"} if count > len(names) else {}
        return [
            Slot({"CUDA_VISIBLE_DEVICES": names[i % len(names)]} | shared) for i in range(count)
        ]
    if backend != "cpu":
        return [Slot({})]
    count = jobs or min(len(cores), _MAX_CPU_JOBS)
    return [Slot({}, tuple(cores[i % len(cores) :: count])) for i in range(count)]


@dataclass(frozen=True)
class Local:
    """A launcher. `jobs` is how many run at once; by default, one for each device."""

    jobs: int | None = None

    def __call__(self, jobs: Sequence[Job]) -> Iterator[Job]:
        """Yields each job as it ends. Ctrl-C or SIGTERM has the running ones save and stop."""
        waiting, free = collections.deque(jobs), self._slots()
        running: list[tuple[subprocess.Popen[bytes], Job, Slot]] = []
        with deferred_signals() as signals:
            try:
                while (waiting or running) and not signals:
                    while waiting and free:
                        job, slot = waiting.popleft(), free.pop()
                        running.append((_start(job, slot), job, slot))
                    time.sleep(0.2)
                    for entry in [entry for entry in running if entry[0].poll() is not None]:
                        running.remove(entry)
                        free.append(entry[2])
                        if not signals:
                            yield entry[1]
            finally:
                for process, _, _ in running:
                    process.terminate()
                for process, _, _ in running:
                    process.wait()
        if signals:
            obey(signals[0])

    def _slots(self) -> list[Slot]:
        # Asked in a child, so that this process never holds an accelerator's memory.
        answer = subprocess.run([sys.executable, "-c", _ASK], capture_output=True, text=True)
        if answer.returncode:
            cause = answer.stderr.strip().rpartition("\n")[2]
            raise DvaeError(f"JAX cannot start on this machine ({cause}). Check its installation.")
        backend, devices = answer.stdout.split()[-2:]
        pins = hasattr(os, "sched_getaffinity")
        cores = sorted(os.sched_getaffinity(0)) if pins else range(os.cpu_count() or 1)
        return plan_slots(backend, int(devices), cores, self.jobs)


def _start(job: Job, slot: Slot) -> subprocess.Popen[bytes]:
    command, own = job.prepare(), None
    if slot.cores and hasattr(os, "sched_setaffinity"):
        # A child inherits this thread's cores, and XLA sizes its thread pool by them.
        own = functools.partial(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, slot.cores)
    try:
        with job.log.open("ab") as log:
            environment = os.environ | slot.environment
            return subprocess.Popen(command, stdout=log, stderr=log, env=environment)
    finally:
        if own:
            own()

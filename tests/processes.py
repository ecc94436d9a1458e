"""Runs a command in a process of its own, without waiting seconds for its libraries to load."""

import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

# On Linux, each process is a copy of a server that has imported these, and none of dvae.
_CONTEXT = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
_CONTEXT.set_forkserver_preload(
    ["flax.linen", "optax", "orbax.checkpoint", "sklearn.ensemble", "tensorboardX"]
)


def run_module(module, arguments, cwd, timeout):
    """As `python -m MODULE ARGUMENTS` would, in today's environment."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        given = module, arguments, cwd or Path.cwd(), dict(os.environ), outputs
        process = _CONTEXT.Process(target=_main, args=given)
        process.start()
        process.join(timeout)
        if process.is_alive():
            process.kill()
            raise subprocess.TimeoutExpired(module, timeout)
        printed = (path.read_text(encoding="utf-8") for path in outputs)
        return subprocess.CompletedProcess([module, *arguments], process.exitcode, *printed)


def _main(module, arguments, cwd, environment, outputs):
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = arguments
    try:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    finally:  # joblib's idle workers would otherwise hold this process for five minutes.
        for child in multiprocessing.active_children():
            child.terminate()

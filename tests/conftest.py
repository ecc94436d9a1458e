import gc
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.processes import run_module

ROOT = Path(__file__).resolve().parent.parent
TIMEOUT = 600

# Set before JAX is imported, and inherited by every command that a test starts.
os.environ["JAX_NUMPY_RANK_PROMOTION"] = "raise"
# Most runs here are so short that optimising their programs would take longer than they do.
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
# These compile three times as fast, in one piece and with XLA's simpler code generator.
os.environ.setdefault(
    "XLA_FLAGS", "--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1"
)
for library in ("OPENBLAS", "OMP"):  # Two workers' idle threads spin.
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")

# These start clusters or browsers, lower every model for accelerators, or run the benchmarks.
# A test of ten seconds or more, such as that of the demo, may have the mark itself.
SLOW = re.compile(r"studies/|test_(devices|accelerators|browser)\.py")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The longest tests start first, so that no worker waits for them at the end."""
    items.sort(key=lambda item: item.path.name != "test_devices.py")
    for item in items:
        if SLOW.search(item.nodeid):
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    """The garbage collector would search JAX's modules and all the tests again and again."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps prepared images and compiled programs out of the user's own cache."""
    os.environ["DVAE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared_data():
    """Gives the path of a public data set kept beside the checkout, or skips the test."""

    def find(name):
        path = ROOT.parent / "shared" / "data" / name
        if not path.exists():
            pytest.skip(f"the public data set {name} is not beside this checkout")
        return path

    return find


@pytest.fixture(scope="session")
def command():
    """Runs `python -m experiments.NAME` as a user would; no run may end in a traceback."""

    def run(name, *flags, cwd=None, env=None, ok=True):
        module, arguments = f"experiments.{name}", list(map(str, flags))
        if env is None:
            result = run_module(module, arguments, cwd, TIMEOUT)
        else:  # Libraries read some variables as they load, so this needs a new interpreter.
            result = subprocess.run(
                [sys.executable, "-m", module, *arguments],
                cwd=cwd,
                env={**os.environ, "PYTHONPATH": str(ROOT), **env},
                capture_output=True,
                text=True,
                timeout=TIMEOUT,
            )
        assert "Traceback" not in result.stderr, result.stderr
        assert (result.returncode == 0) == ok, result.stderr
        return result

    return run

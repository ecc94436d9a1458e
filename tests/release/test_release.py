"""A program that follows the manual of release 0.2 keeps working."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent


@pytest.mark.slow
def test_a_program_written_from_the_released_manual_runs(tmp_path):
    result = subprocess.run(
        [sys.executable, HERE / "program.py"],
        cwd=tmp_path,
        # The released example of a model broadcasts across ranks, as JAX allows by default.
        env={**os.environ, "PYTHONPATH": str(HERE.parents[1]), "JAX_NUMPY_RANK_PROMOTION": "allow"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stderr[-3000:]

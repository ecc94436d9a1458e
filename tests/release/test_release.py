"""A program written against release 0.1 keeps working."""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def test_a_program_written_against_the_release_finds_all_that_it_used(tmp_path):
    result = subprocess.run(
        [sys.executable, HERE / "program.py", "found.txt"],
        cwd=tmp_path,
        # The released example of a model broadcasts across ranks, as JAX allows by default.
        env={**os.environ, "PYTHONPATH": str(HERE.parents[1]), "JAX_NUMPY_RANK_PROMOTION": "allow"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stderr[-3000:]
    released, found = (
        set(path.read_text().splitlines())
        for path in (HERE / "released.txt", tmp_path / "found.txt")
    )
    required = {fact for fact in released | found if fact.startswith("required")}
    assert sorted(released - found - required) == []
    newly_required = [fact for fact in required - released if f"name {fact.split()[1]}" in released]
    assert newly_required == []

"""Real processes: simulated devices, kills, and two hosts on loopback."""

import asyncio
import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pytest

from dvae.errors import DvaeError
from dvae.runs.metrics import read_metrics
from dvae.training.checkpoints import Checkpoint, Checkpoints, digest

ROOT = Path(__file__).resolve().parents[2]
# Ten images do not divide among four devices.
TINY = ["--data=chairs:count=100", "--image_size=32", "--latents=4", "--beta=5", "--batch_size=10"]
TINY += ["--products=float32"]  # In bfloat16, runs on different devices drift apart sooner.
KILLS = int(os.environ.get("DVAE_TEST_KILLS", 2))
STEPS = 200 + 60 * KILLS
# Saving takes most of such a run's time, so many kills land in a save.
LONG = [*TINY, f"--steps={STEPS}", "--save_every=0"]
LONG += ["--model=beta_vae"]  # Rounding can flip a sampled class, and two runs then part for good.


@contextlib.contextmanager
def training(folder, hosts=1):
    """Starts `train` once for each host. Only the first host is given the real folder."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        cluster = [f"--coordinator=127.0.0.1:{probe.getsockname()[1]}", f"--processes={hosts}"]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    if hosts > 1:
        environment["JAX_COMPILATION_CACHE_DIR"] = os.path.join(os.environ["DVAE_CACHE"], "shared")
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "experiments.train", *LONG, f"--workdir={folder}{'-' * i}"]
            + ([*cluster, f"--process_id={i}"] if hosts > 1 else []),
            env=environment,
            stdout=subprocess.DEVNULL,
        )
        for i in range(hosts)
    ]
    try:
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def wait_for_checkpoint(folder, processes, after=0):
    while max(Checkpoints(folder).steps(), default=0) <= after:
        assert all(process.poll() is None for process in processes)
        time.sleep(0.01)


def wait_for_step(folder, processes):
    """Returns once training is under way again: a row is logged that was not there before."""
    before = read_metrics(folder)
    while all(row in before for row in read_metrics(folder)):
        assert all(process.poll() is None for process in processes)
        time.sleep(0.01)


def losses(folder):
    return [row["loss"] for row in read_metrics(folder)]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, command):
    folder = tmp_path_factory.mktemp("unbroken")
    command("train", *LONG, f"--workdir={folder}")
    return folder


def test_a_step_on_four_devices_matches_one_and_the_run_moves(tmp_path, command):
    for count in ("1", "4"):
        flags = [*TINY, "--steps=1", "--clip=0", "--schedule=constant", f"--workdir={count}"]
        command("train", *flags, cwd=tmp_path, env={"JAX_NUM_CPU_DEVICES": count})
    one, four = (Checkpoints(tmp_path / count).newest() for count in "14")
    # Adam's moments hold the raw gradient, whose scale the weights would hide.
    for ours, theirs in zip(one.optimiser, four.optimiser, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4 * np.abs(ours).max())
    gaps = jax.tree.map(lambda a, b: np.abs(a - b).mean(), one.params, four.params)
    assert max(jax.tree.leaves(gaps)) < 1e-6
    assert losses(tmp_path / "4") == pytest.approx(losses(tmp_path / "1"), rel=1e-5)

    (tmp_path / "my runs").mkdir()
    shutil.move(tmp_path / "4", tmp_path / "my runs" / "é")
    resumed = command("train", "--workdir=~/my runs/é", "--steps=60", env={"HOME": str(tmp_path)})
    assert "Resuming from step 1." in resumed.stderr
    command("encode", "--workdir=../my runs/é", cwd=tmp_path / "1")
    assert len((tmp_path / "1" / "items.csv").read_text().splitlines()) == 101


def test_a_killed_run_ends_with_the_weights_of_an_unbroken_one(tmp_path, unbroken):
    random = np.random.default_rng(0)
    for _ in range(KILLS):
        with training(tmp_path) as processes:
            wait_for_step(tmp_path, processes)
            time.sleep(random.uniform(0, 0.3))
        assert processes[0].returncode == -signal.SIGKILL
    with training(tmp_path) as processes:
        assert processes[0].wait(600) == 0
    assert digest(Checkpoints(tmp_path).newest().params) == digest(
        Checkpoints(unbroken).newest().params
    )
    assert losses(tmp_path) == losses(unbroken)


def test_a_save_that_really_fails_ends_in_one_message(tmp_path, unbroken):
    folder = shutil.copytree(unbroken, tmp_path / "run")
    limited = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500_000,) * 2)"
    script = f"{limited}; from experiments.__main__ import main; main()"
    flags = [f"--workdir={folder}", f"--steps={STEPS + 20}"]
    result = subprocess.run(
        [sys.executable, "-c", script, "train", *flags], cwd=ROOT, capture_output=True, text=True
    )
    assert result.returncode == 1
    assert "cannot save the checkpoint" in result.stderr
    assert "Traceback" not in result.stderr
    assert Checkpoints(folder).newest().step == STEPS


def test_two_hosts_match_one_through_a_kill_and_a_sigterm(tmp_path, unbroken):
    folder = tmp_path / "run"
    with training(folder, hosts=2) as processes:
        wait_for_checkpoint(folder, processes)
        processes[1].kill()
    killed_at = Checkpoints(folder).newest().step
    with training(folder, hosts=2) as processes:
        wait_for_checkpoint(folder, processes, after=killed_at)
        processes[1].terminate()
        assert [process.wait(600) for process in processes] == [128 + signal.SIGTERM] * 2
    assert killed_at < Checkpoints(folder).newest().step < STEPS
    with training(folder, hosts=2) as processes:
        assert [process.wait(600) for process in processes] == [0, 0]
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    assert losses(folder)[0] == pytest.approx(losses(unbroken)[0], rel=1e-4)
    assert losses(folder) == pytest.approx(losses(unbroken), rel=0.02)


def test_other_transfers_that_fail_too_print_nothing(tmp_path, monkeypatch, caplog):
    def save(self, path, args):
        loop = asyncio.new_event_loop()
        orphans.append(loop.create_future())
        orphans[0].set_exception(ValueError(f"Failed writing {path}.orbax-checkpoint-tmp"))
        loop.close()
        raise ValueError("File too large")

    orphans = []
    monkeypatch.setattr("orbax.checkpoint.Checkpointer.save", save)
    monkeypatch.setattr(sys, "unraisablehook", sys.unraisablehook)
    with pytest.raises(DvaeError, match="File too large"):
        Checkpoints(tmp_path).save(Checkpoint(1, {"a": np.zeros(3)}))
    orphans.clear()
    assert "never retrieved" not in caplog.text

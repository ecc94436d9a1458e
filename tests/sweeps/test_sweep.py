import csv
import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import dvae
from dvae.errors import DvaeError
from dvae.files import write_json
from dvae.sweeps import local, slurm
from dvae.sweeps.grid import expand
from dvae.sweeps.job import Job, Scoring
from dvae.sweeps.local import plan_slots
from dvae.sweeps.summary import summarise


def test_a_grid_leaves_out_what_a_model_lacks():
    grid = expand({"model": ["pca", "beta_vae"], "beta": [1, 2], "seed": [0]})
    assert grid == [
        {"model": "pca", "seed": 0},
        {"model": "beta_vae", "beta": 1, "seed": 0},
        {"model": "beta_vae", "beta": 2, "seed": 0},
    ]
    with pytest.raises(DvaeError, match="1,000,000 runs"):
        expand({"seed": range(1000), "beta": range(1000)})


def test_each_job_gets_a_device_of_its_own(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,7")
    slots = plan_slots("gpu", 2, [0, 1], None)
    assert [slot.environment for slot in slots] == [{"CUDA_VISIBLE_DEVICES": n} for n in "47"]
    assert [slot.cores for slot in plan_slots("cpu", 1, [0, 1, 2, 5], 2)] == [(0, 2), (1, 5)]
    assert [slot.cores for slot in plan_slots("cpu", 1, [3], 2)] == [(3,), (3,)]
    assert len(plan_slots("tpu", 8, [0, 1], None)) == 1


@pytest.mark.slow
def test_a_sweep_outlives_a_failed_run_and_resumes(tmp_path, command):
    flags = ["--model=pca", "--data=chairs:count=100,seed=3", "--image_size=32", "--factors=width"]
    first = command("sweep", *flags, "--latents=0,4", "--seeds=0", cwd=tmp_path, ok=False)
    assert "--latents=0 cannot be used" in first.stdout
    folder = tmp_path / "runs" / "sweep"
    with (folder / "results.csv").open(encoding="utf-8-sig") as file:
        failed, done = csv.DictReader(file)
    assert (bool(failed["error"]), done["error"], done["concepts"]) == (True, "", "4")
    encoded = dvae.encode(folder / done["run"])
    scores = dvae.evaluate(encoded.items, encoded.images.factors, factors=["width"], preferences=0)
    assert float(done["concept_accuracy"]) == scores.scores["concept_accuracy"]
    assert Image.open(folder / "results.png").width > 500
    again = command("sweep", *flags, "--latents=4", "--seed=0", cwd=tmp_path)
    assert "0 of 1 runs are left" in again.stderr


def test_runs_are_ranked_by_what_their_seeds_agree_on(tmp_path):
    random = np.random.default_rng(0)
    steady, jobs = random.integers(2, size=(300, 3)), []
    for beta, seed in itertools.product((1, 2), (0, 1)):
        job = Job.under(tmp_path, {"beta": beta, "seed": seed}, Scoring())
        classes = steady if beta == 2 else random.integers(2, size=(300, 3))
        write_json(job.folder / "code.json", {"format_version": 1, "classes": classes.tolist()})
        write_json(job.folder / "result.json", {"format_version": 1, "job": job._record()})
        jobs.append(job)
    table, best = summarise(tmp_path, jobs)
    assert best.options["beta"] == 2
    assert [line.split()[::2] for line in table.splitlines()[1:]] == [
        ["beta=2", "3.0"],
        ["beta=1", "0.0"],
    ]
    assert summarise(tmp_path, jobs[::2])[1] is None


def test_slurm_is_never_quietly_replaced_by_this_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(DvaeError, match="needs `sbatch`"):
        list(slurm.Slurm(tmp_path)([Job.under(tmp_path, {}, Scoring())]))


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """Stands in for Slurm's commands. Job 5 stays queued for two looks; new jobs end at once."""
    pytest.importorskip("submitit", reason="needs dvae[slurm]")
    scripts = {
        "sbatch": f'cp "$1" "{tmp_path}/script"; echo job 7',
        "srun": "",
        "squeue": f'cd "{tmp_path}"; echo >> looks; [ $(wc -l < looks) -gt 2 ] || echo 5',
    }
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr("time.sleep", lambda seconds: None)


def test_jobs_still_in_slurms_queue_are_not_submitted_again(tmp_path, cluster):
    queued, lost = (Job.under(tmp_path, {"seed": seed}, Scoring()) for seed in (0, 1))
    for job, name in ((queued, "5"), (lost, "6")):
        job.prepare()
        (job.folder / "slurm_id").write_text(name)
    assert list(slurm.Slurm(tmp_path / "slurm")([queued, lost])) == [lost, queued]
    assert [(job.folder / "slurm_id").read_text() for job in (queued, lost)] == ["5", "7"]


def test_jobs_run_where_cores_cannot_be_pinned(tmp_path, monkeypatch):
    for name in ("sched_getaffinity", "sched_setaffinity"):
        monkeypatch.delattr(os, name, raising=False)
    monkeypatch.setattr(Job, "prepare", lambda job: [sys.executable, "-c", "print('done')"])
    jobs = [Job.under(tmp_path, {"seed": seed}, Scoring()) for seed in range(3)]
    for job in jobs:
        job.folder.mkdir()
    assert [job.log.read_text() for job in local.Local()(jobs)] == ["done\n"] * 3


def test_every_kind_of_setting_reaches_the_script_for_sbatch(tmp_path, cluster):
    def script(*texts):
        launcher = slurm.Slurm(tmp_path / "slurm", slurm.parse_settings(texts), jobs=1)
        list(launcher([Job.under(tmp_path, {"seed": seed}, Scoring()) for seed in (0, 1)]))
        return (tmp_path / "script").read_text()

    found = script("setup=module load cuda", "setup=ulimit -c 0", "srun_args=--cpu-bind=none -v")
    assert "\nmodule load cuda\nulimit -c 0\n" in found
    assert " --cpu-bind=none -v " in found
    found = script("reservation=lab", "gpus=1", "use_srun=false", "exclusive=true", "mem=2G")
    flags = ["reservation=lab", "gpus=1", "exclusive", "mem=2G", "time=240", "array=0-1%1"]
    assert {f"#SBATCH --{flag}" for flag in flags} <= set(found.splitlines())
    assert "\nsrun " not in found


def test_a_crash_is_in_the_jobs_own_log_wherever_its_output_goes(tmp_path):
    job = Job.under(tmp_path, {}, Scoring())
    start = job.prepare()
    write_json(job.folder / "job.json", {"format_version": 1})
    assert subprocess.run(start, capture_output=True).returncode == 1
    assert "KeyError: 'options'" in job.log.read_text()

import itertools
import os
import subprocess
import sys

import numpy as np

from dvae.models.table import MODELS
from experiments.studies.compare import models, triplets


def test_the_table_has_every_model_and_resumes(tmp_path, monkeypatch):
    assert {model for model, _ in models.settings()} == set(MODELS) - {"words", "backbone"}
    monkeypatch.setattr(models, "TRAINING", "chairs:count=200")
    monkeypatch.setattr(models, "SCORING", "chairs:count=200,seed=1")
    monkeypatch.setattr("dvae.evaluation.evaluate.rule_accuracy", lambda *_: {"median": 0.25})
    ran = []

    def launcher(jobs):
        ran.extend(jobs)
        return (job for job in jobs if job.run())

    tables = [models.compare_models(tmp_path, [("pca", "direct")], [0], launcher) for _ in range(2)]
    assert len(ran) == 1
    assert tables[0] == tables[1]
    accuracy = ran[0].result()["scores"]["concept_accuracy"]
    assert f"| `pca` | direct | {accuracy:.2f} | 0.25 |" in tables[0]


def test_no_held_out_triplet_or_shoe_is_told():
    points = np.random.default_rng(0).random((55, 2))
    every = np.array(list(itertools.combinations(range(55), 3)))
    distance = triplets.by_distance(points)
    true = np.where(
        (distance(every) < distance(every[:, [0, 2, 1]]))[:, None], every, every[:, [0, 2, 1]]
    )
    shoes, told, tests = triplets.split(
        np.concatenate([true, true[:, [1, 0, 2]], true[:, ::-1]]), 55, 0
    )
    assert np.isin(told, shoes).all()
    assert not np.isin(tests["new shoes"], shoes).any()
    assert len(tests["the same shoes"])
    assert not set(map(tuple, told)) & set(map(tuple, tests["the same shoes"]))
    assert triplets.accuracy(distance, true) == 1
    assert triplets.accuracy(triplets.by_distance(0 * points), true) == 0.5


def test_compare_leaves_the_accelerator_to_its_jobs():
    script = (
        "import os, jax; from experiments import compare; compare.command.flags(['', '--parts=']); "
        "compare.main(); print(jax.config.jax_platforms, os.environ.get('JAX_PLATFORMS'))"
    )
    environment = {name: value for name, value in os.environ.items() if name != "JAX_PLATFORMS"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert output.endswith("cpu None\n")

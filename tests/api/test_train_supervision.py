import functools
import json

import numpy as np
import pytest

import dvae
from dvae.concepts.cuts import Space
from dvae.concepts.views import constrained_concepts
from dvae.errors import DvaeError
from dvae.evaluation.concept_accuracy import best_match
from dvae.models.code import only_features
from dvae.runs.metrics import read_metrics
from dvae.supervision.constraints import ARITY, Constraints, read_constraints
from dvae.supervision.labels import Factor
from dvae.supervision.sampling import sample_constraints

PCA = {"model": "pca", "data": "houses:count=300", "image_size": 32}


@pytest.mark.parametrize(
    ("form", "named"), [*((form, True) for form in ARITY), ("inequality", False)]
)
def test_each_form_unmixes_the_factors_of_a_code(form, named):
    random = np.random.default_rng(0)
    causes = random.random((800, 3))
    features = causes @ np.array([[1, 1, 1], [1, -1, 0.5], [1, 0.5, -1]])
    known = [
        Factor(n, (), tuple(range(800)), tuple(c), True)
        for n, c in zip("xyz", causes.T, strict=True)
    ]
    told = sample_constraints(form, known, "xyz", 1500 if named else 9000, 0)
    if not named:
        told = Constraints(form, (), 3, told.rows, 0 * told.factors, told.amounts)

    code = only_features(features)
    concepts = constrained_concepts(told, code, Space(code), 2)
    classes = np.stack([concept.read(code).classes for concept in concepts], axis=1)
    matches = [best_match(classes, (cause > 0.5) * 1) for cause in causes.T]
    assert min(match.accuracy for match in matches) > 0.92  # No feature alone reaches 0.8.
    assert not named or [match.concept for match in matches] == [0, 1, 2]


@pytest.mark.slow
def test_triplets_steer_a_discrete_vae_and_stay_with_the_run(tmp_path):
    options = PCA | {"model": "gmm_full", "latents": 8, "batch_size": 16, "steer": 1e4}
    told = {"supervision": "inequality", "supervised": ["roof"], "budget": 60}
    dvae.train(tmp_path, steps=120, **options, **told)
    errors = [row["constraint_error"] for row in read_metrics(tmp_path)]
    assert errors[-1] < 0.5 * errors[0]
    kept = read_constraints(tmp_path)
    roofs = np.array(dvae.encode(tmp_path).items.columns["roof"])[kept.rows]
    assert np.mean((roofs[:, 0] == roofs[:, 1]) & (roofs[:, 0] != roofs[:, 2])) > 0.7
    with pytest.raises(DvaeError, match="other constraints"):
        dvae.train(tmp_path, budget=61)
    (tmp_path / "constraints.npz").write_bytes(b"PK")
    with pytest.raises(DvaeError, match=r"constraints\.npz: damaged"):
        dvae.train(tmp_path)
    (tmp_path / "constraints.npz").unlink()
    with pytest.raises(DvaeError, match="is missing"):
        dvae.encode(tmp_path, "houses:count=4")
    dvae.train(tmp_path)
    assert read_constraints(tmp_path) == kept


def test_a_users_table_outlives_its_file_and_cross_over_has_a_baseline(command, tmp_path):
    plain = dvae.train(tmp_path / "plain", **PCA)
    light = np.float32(dvae.encode(plain.workdir).images.factors.columns["daylight"])
    rows = [f"{i},{i + 1},{abs(light[i] - light[i + 1])},daylight" for i in range(100)]
    (tmp_path / "told.csv").write_text("\n".join(["a,b,distance,factor", *rows]))
    dvae.train(tmp_path / "run", constraints=tmp_path / "told.csv", **PCA)
    with pytest.raises(DvaeError, match="no constraints"):
        dvae.train(plain.workdir, constraints=tmp_path / "told.csv")
    (tmp_path / "told.csv").unlink()
    dvae.train(tmp_path / "run")
    flags = ["--workdir=run", "--baseline=plain", "--preferences=0", "--json=scores.json"]
    assert "supervised on these images" in command("evaluate", *flags, cwd=tmp_path).stderr
    signs = json.loads((tmp_path / "scores.json").read_text())["factorisation"]
    assert signs["distillation"] > 0.85
    assert abs(signs["cross_over"]) < 0.2  # Reading one factor off a fixed code helps no other.


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 10}, "--budget needs --supervision"),
        ({"supervision": "triplets"}, "not known. Use one of direct, equality"),
        ({"supervision": "equality", "supervised": "colour"}, "--supervised=colour is not known"),
        ({"supervision": "equality", "budget": 3}, "too small"),
        ({"supervision": "equality", "views": 3}, "--views is for"),
        ({"supervision": "equality", "constraints": "told.csv"}, "whole and alone"),
        ({"supervision": "equality", "model": "dc_ign"}, "learns from change constraints"),
    ],
)
def test_flags_that_cannot_work_are_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(DvaeError, match=message):
        dvae.train(tmp_path / "run", **PCA | options)
    assert not (tmp_path / "run").exists()


def test_a_supervised_model_asks_for_what_plain_images_lack(tmp_path):
    np.save(tmp_path / "images.npy", np.random.default_rng(0).integers(255, size=(9, 32, 32)))
    train = functools.partial(dvae.train, tmp_path / "run", data=tmp_path / "images.npy")
    with pytest.raises(DvaeError, match=r"Give --labels=factors\.csv or --constraints"):
        train(model="siamese")
    (tmp_path / "told.csv").write_text("before,after,factor\n0,1,pose")
    with pytest.raises(DvaeError, match="size of every change"):
        train(model="transforming_ae", constraints=tmp_path / "told.csv")

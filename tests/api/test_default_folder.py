"""Without --workdir, a command finds the run that it made before, whichever release made it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import dvae
from dvae.api.prepare import planned_run
from dvae.models.default_folder import default_folder
from dvae.models.request import make_request

FORMATS = Path(__file__).parents[1] / "formats"
# What made the stored runs (tests/formats/record.py).
STORED = {"data": "chairs:count=24", "image_size": 32, "colour": "grey", "latents": 3}
COMMANDS = {
    "gmm_full": {"model": "gmm_full", "steps": 2, "batch_size": 4},
    "labelled": {"model": "pca", "supervision": "direct", "supervised": "leg_style"},
    "constrained": {"model": "triplet_vae", "steps": 2, "budget": 12, "supervised": "width"},
}
PCA = {"model": "pca", "data": "images.npy", "image_size": 16, "latents": 2}


@pytest.fixture(autouse=True)
def images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_images(0)


def save_images(seed):
    np.save("images.npy", np.random.default_rng(seed).integers(256, size=(20, 16, 16, 3)))


def folder(**options):
    return default_folder(make_request(options))


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_the_runs_of_earlier_releases_are_found_by_their_commands(version):
    for run, options in COMMANDS.items():
        shutil.copytree(FORMATS / version / run, f"runs/{options['model']}-chairs-seed0-12ab34")
    for options in COMMANDS.values():
        stored = Path(f"runs/{options['model']}-chairs-seed0-12ab34")
        assert dvae.train(**STORED, **options).workdir == stored
        for other in ({"seed": 1}, {"colour": "auto"}, {"latents": 4}, {"fit": "pad"}):
            assert not folder(**STORED | options | other).exists()
    assert not folder(**STORED | COMMANDS["labelled"] | {"supervised": "width"}).exists()
    assert not folder(**STORED | COMMANDS["gmm_full"] | {"beta": 250}).exists()
    assert folder(**STORED | COMMANDS["gmm_full"] | {"steps": 9, "select": "variance"}).exists()
    assert len(list(Path("runs").iterdir())) == len(COMMANDS)


def test_other_images_or_colours_get_a_run_of_their_own():
    first, grey = dvae.train(**PCA).workdir, dvae.train(**PCA, colour="grey").workdir
    save_images(1)
    second = dvae.train(**PCA).workdir
    assert len({first, grey, second}) == 3
    assert folder(**PCA) == second
    save_images(0)
    assert (folder(**PCA), folder(**PCA, colour="grey")) == (first, grey)


def test_other_embeddings_get_a_run_of_their_own():
    options = {"model": "backbone", "data": "images.npy", "image_size": 16, "latents": 2}
    for seed in (0, 1):
        np.save(f"{seed}.npy", np.random.default_rng(seed).normal(size=(20, 4)))
    runs = [dvae.train(**options, embeddings=f"{seed}.npy").workdir for seed in (0, 1, 0)]
    assert runs[0] == runs[2] != runs[1]


def test_a_folder_that_the_user_named_or_that_is_damaged_is_left_alone():
    dvae.train("runs/mine", **PCA)
    shutil.copytree("runs/mine", "runs/pca-images-seed0-12ab34 copy")
    damaged = shutil.copytree("runs/mine", Path("runs/pca-images-seed0-12ab34"))
    (damaged / "config.json").write_text(json.dumps({"format_version": 1}))
    assert not folder(**PCA).exists()


def test_of_two_runs_that_match_the_one_with_answers_is_taken():
    """Release 0.2 kept one run for `train`, and one with a longer name for `explain`."""
    trained = dvae.train(**PCA).workdir
    asked = shutil.copytree(trained, trained.with_name(f"{trained.name}9f0c"))
    (asked / "answers").mkdir()
    (asked / "answers" / "ada.jsonl").touch()
    (trained / "config.json").touch()
    assert planned_run("images.npy", None, PCA)[0] == asked

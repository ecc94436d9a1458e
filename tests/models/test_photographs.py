"""The recipe for photographs: when it is taken, and what it makes."""

import json

import jax
import numpy as np
import pytest
from PIL import Image

import dvae
from dvae.data.image_set import Preparation
from dvae.data.load import load_images
from dvae.models.photographs import are_photographs
from dvae.models.request import make_request
from dvae.present.liked_change import best_change
from dvae.runs.config import read_config
from dvae.training.augmentation import random_shifts

SHORT = {"image_size": 16, "steps": 150, "batch_size": 16, "latents": 6}


@pytest.fixture(scope="module")
def photos(tmp_path_factory, private_cache):
    """Drawings with a camera's noise."""
    drawn = load_images("chairs:count=200", Preparation(16)).images
    noise = np.random.default_rng(0).integers(4, size=drawn.shape, dtype=np.uint8)
    path = tmp_path_factory.mktemp("photos") / "photos.npy"
    np.save(path, np.maximum(drawn, noise) - noise)
    return str(path)


@pytest.fixture(scope="module")
def run(photos, tmp_path_factory):
    return dvae.train(tmp_path_factory.mktemp("run"), data=photos, **SHORT).workdir


def test_drawings_and_real_photographs_are_told_apart(shared_data):
    for name in ("chairs:count=50", "houses:count=50"):
        assert not are_photographs(load_images(name, Preparation()).images)
    real = load_images(str(shared_data("coil20") / "coil-20-proc.zip"), Preparation(32))
    assert are_photographs(real.images)


def test_only_a_new_run_without_a_recipe_of_its_own_takes_it(photos, run):
    def network(stored=None, **given):
        return make_request({"data": photos, "image_size": 16} | given, stored).options["network"]

    assert network() == network(model="beta_vae") == network(teacher="words", beta=9) == "conv"
    own = {"beta": 250}, {"network": "light"}, {"preset": "cpu_faces"}, {"model": "qlae"}
    assert {network(**given) for given in (*own, {"data": "chairs"})} == {"light"}
    stored = read_config(run)
    assert (stored.options["steps"], stored.options["likelihood"]) == (150, "correlated")
    stored.options["network"] = "light"
    assert network(stored) == "light"
    assert make_request({"model": "qlae", "teacher": "words"}).options["beta"] == 100


def test_shifts_move_whole_images_by_their_own_keys():
    image = np.random.default_rng(0).integers(256, size=(6, 8, 3), dtype=np.uint8)
    keys = jax.random.split(jax.random.key(0), 100)
    moved = np.array(random_shifts(np.stack([image] * 100), keys, 1))
    padded = np.pad(image, [(1, 1), (1, 1), (0, 0)], mode="edge")
    possible = {padded[i : i + 6, j : j + 8].tobytes() for i in range(3) for j in range(3)}
    assert {one.tobytes() for one in moved} == possible
    np.testing.assert_array_equal(random_shifts(image[None], keys[7:8], 1)[0], moved[7])


def test_concepts_are_levels_that_rise_with_their_latents(run):
    encoded = dvae.encode(run)
    assert encoded.concepts.selection == "scales"
    assert len(encoded.concepts.shown) >= 3
    for concept in encoded.concepts.shown:
        assert concept.shares == pytest.approx([0.1] * 10, abs=0.02)
        order = np.argsort(encoded.described.code.features[:, concept.latent, 0])
        assert (np.diff(encoded.classes(concept)[order]) >= 0).all()


def test_traverse_draws_every_level(run, photos, command, tmp_path):
    vae, images = dvae.load(run), np.load(photos)[:2]
    drawn = vae.traverse(images)
    assert list(drawn) == list(dvae.encode(run).items.columns)
    name = next(iter(drawn))
    assert drawn[name].shape == (2, 10, 16, 16, 3)
    assert (drawn[name][:, 0] != drawn[name][:, -1]).any()
    with pytest.raises(dvae.DvaeError, match="no concept 'heel'"):
        vae.trained.traverse(images, "heel")

    command("traverse", f"--workdir={run}", f"--concept={name}", "--count=2", cwd=tmp_path)
    assert Image.open(tmp_path / "traversals.png").height == 2 * 16 + 24
    assert ".png" in command("traverse", f"--workdir={run}", "--out=a.txt", ok=False).stderr


def test_evaluate_gives_each_latents_kl(run, command, tmp_path):
    said = command("evaluate", f"--workdir={run}", "--samples=2", f"--json={tmp_path / 'e.json'}")
    score = json.loads((tmp_path / "e.json").read_text())["likelihood"]
    assert len(score["latent_kl"]) == 6
    assert sum(score["latent_kl"]) == pytest.approx(score["rate"], rel=0.15)
    assert f"Active units: {len(score['active_units'])} of 6." in said.stdout


def test_the_report_redraws_the_change_that_the_rule_values_most(run, tmp_path, monkeypatch):
    encoded = dvae.encode(run)
    concept, ids = encoded.concepts.concepts[0], encoded.items.ids
    order = np.argsort(encoded.read(concept).scores)
    lower = [dvae.Choice(ids[a], ids[b]) for a, b in zip(order[:140], order[60:], strict=True)]
    twins = set(encoded.items.columns) - {concept.column}
    learnt = dvae.learn_preferences(encoded.items, lower, folds=0, forbid=sorted(twins))
    best, value, gainers = best_change(learnt.rules, encoded.items, encoded.concepts.shown)
    assert (best, value) == (concept, 0)
    assert set(gainers) == set(np.flatnonzero(encoded.classes(concept) > 0))

    def report(read_back):  # So short a run need not read its own drawings back.
        found = np.full(16, read_back)
        monkeypatch.setattr("dvae.present.liked_change.reads_back", lambda *_: found)
        return dvae.write_report(tmp_path / "r.html", learnt, encoded=encoded).read_text("utf-8")

    page = report(True)
    assert f"values most: <b><bdi>less of {concept.title}" in page
    assert "are active units" in page
    assert "values most" not in report(False)

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import dvae
from dvae.data.image_set import Preparation
from dvae.data.load import load_images

CHAIRS = "chairs:count=40"


def chairs(seed):
    return np.array(load_images(f"{CHAIRS},seed={seed}", Preparation("32x16")).images)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    options = {"model": "beta_tcvae", "gamma": 2, "latents": 4, "beta": 3, "image_size": "32x16"}
    dvae.train(folder, data=chairs(0) / 255, steps=40, batch_size=16, **options)
    return folder


def test_a_model_encodes_decodes_and_samples_images_that_are_not_square(run):
    model = dvae.load(run)
    code = model.encode(chairs(1))
    np.testing.assert_array_equal(model.encode(chairs(1) / 255).values, code.values)
    assert model.encode([np.zeros((50, 70), np.uint8)]).values.shape == (1, 4, 1)
    assert model.decode(code.values[..., 0]).shape == (40, 16, 32, 3)
    np.testing.assert_array_equal(model.sample(3), model.sample(5)[:3])
    assert {"encoder", "decoder"} < model.params.keys()
    with pytest.raises(dvae.DvaeError, match=r"\(images, 4, 1\)"):
        model.decode(np.zeros((2, 5)))
    with pytest.raises(dvae.DvaeError, match="samples is 0"):
        model.elbo(chairs(1), samples=0)


def test_the_stored_variance_is_the_squared_error_and_no_score_depends_on_the_batch(run):
    model, images = dvae.load(run), chairs(0)
    assert model.variance in json.loads((run / "variance.json").read_text()).values()
    together = model.elbo(images)
    fitted = images[0].size / 2 * (1 + np.log(2 * np.pi * model.variance))
    assert together.distortion.mean() == pytest.approx(fitted, rel=0.01)
    alone = [model.elbo(images[i : i + 1]) for i in (0, 17, 39)]
    np.testing.assert_allclose(np.hstack(alone), np.array(together)[:, [0, 17, 39]], rtol=1e-5)


def test_a_score_leaves_out_the_training_images_and_says_that_the_loss_is_no_bound(run):
    model = dvae.load(run)
    assert model.score()["held_out"] is False
    mixed = model.score(np.concatenate([chairs(0), chairs(1)[:7]]))
    assert (mixed["held_out"], mixed["images"]) == (True, 7)
    assert mixed["log_likelihood"] == pytest.approx(model.log_likelihood(chairs(1)[:7]).mean())
    assert "β=3; it adds the term total_correlation" in mixed["notes"][0]


def test_evaluate_needs_no_labels(run, command, tmp_path):
    np.save(tmp_path / "new.npy", chairs(1))
    shown = command("evaluate", f"--workdir={run}", "--data=new.npy", "--json=s.json", cwd=tmp_path)
    assert "40 held-out images" in shown.stdout
    scores = json.loads((tmp_path / "s.json").read_text())["likelihood"]
    assert scores["elbo"] == pytest.approx(-scores["rate"] - scores["distortion"], abs=0.01)


def test_a_run_of_release_one_gets_its_variance_when_first_scored(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "formats/v1/gmm_full", tmp_path / "old")
    model, images = dvae.load(folder), load_images(CHAIRS, Preparation(32)).images
    scores = model.log_likelihood(images, samples=1)
    assert model.log_likelihood(images[5:6], samples=1) == pytest.approx(scores[5])
    assert (folder / "variance.json").exists()


def test_labels_may_be_a_data_frame_and_only_a_vae_has_a_likelihood(tmp_path):
    labels = load_images(CHAIRS, Preparation("32x16")).factors.to_pandas()[["leg_style"]]
    for frame in (labels, labels.reset_index(drop=True)):
        run = dvae.train(tmp_path, model="pca", data=chairs(0), image_size=32, labels=frame)
        assert run.concepts.concepts[0].name == "leg_style"
    with pytest.raises(dvae.DvaeError, match="only VAEs"):
        dvae.load(tmp_path).sample()

import json
import logging
import shutil

import numpy as np
import pytest
from PIL import Image

from dvae.api.train import train
from dvae.concepts.encode import encode
from dvae.concepts.pictures import traversal
from dvae.errors import DvaeError
from dvae.evaluation.evaluate import evaluate
from dvae.models.trained import open_model
from dvae.runs.lock import exclusive
from dvae.runs.metrics import read_metrics

SMALL = {"data": "chairs:count=600", "image_size": 32, "latents": 12, "steps": 240}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return train(tmp_path_factory.mktemp("my runs") / "é", **SMALL)


@pytest.fixture
def moved(finished, tmp_path):
    return shutil.copytree(finished.workdir, tmp_path / "moved")


def save_images(folder, images):
    folder.mkdir()
    for i, image in enumerate(images):
        Image.fromarray(image.astype(np.uint8)).save(folder / f"{i}.png")
    return folder


def test_a_short_run_chooses_its_beta_and_finds_real_concepts(finished):
    stored = json.loads((finished.workdir / "config.json").read_text())
    assert stored["chosen"] == ["beta", "products"]
    assert read_metrics(finished.workdir)[-1]["beta"] == pytest.approx(stored["options"]["beta"])
    fresh = encode(finished.workdir, "chairs:count=500,seed=9")
    factors = ["back_height", "width", "leg_style", "azimuth"]
    scores = evaluate(fresh.items, fresh.images.factors, factors=factors, preferences=0).scores
    assert scores["concept_accuracy"] > 0.75


def test_a_traversal_changes_the_concept_that_it_names(finished):
    encoded = encode(finished.workdir)
    concept = encoded.concepts.concepts[0]
    pictures = traversal(encoded.trained, encoded.code, concept, range(40))
    read_back = concept.read(encoded.trained.encode(pictures.reshape(80, 32, 32, 3))).classes
    assert np.mean(read_back == np.tile([0, 1], 40)) > 0.7


def test_the_same_request_again_changes_nothing(finished, moved):
    assert train(moved, **SMALL).concepts == finished.concepts


def test_more_steps_go_on_and_old_rules_keep_their_concepts(moved):
    before = encode(moved)
    train(moved, steps=300, save_every=0)
    assert len({row["beta"] for row in read_metrics(moved)[8:]}) == 1
    assert encode(moved).fingerprint != before.fingerprint
    assert encode(moved, fingerprint=before.fingerprint).items == before.items
    with pytest.raises(DvaeError, match="other concepts"):
        encode(moved, fingerprint="0123456789abcdef")


def test_a_rule_keeps_its_concepts_when_they_are_chosen_anew(moved):
    before = encode(moved)
    assert encode(moved, select="variance", allow_empty=True).concepts.selection == "variance"
    assert encode(moved, allow_empty=True).concepts.selection == "variance"
    assert encode(moved, fingerprint=before.fingerprint).items == before.items


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"latents": 8}, "--latents was 12 and is now 8"),
        ({"model": "beta_vae"}, "--model was gmm_full and is now beta_vae"),
        ({"image_size": 64}, "--image_size was 32 and is now 64"),
        ({"data": "chairs:count=600,seed=1"}, "trained on other --data"),
    ],
)
def test_a_changed_config_is_refused_by_name(moved, change, message):
    before = (moved / "config.json").read_text()
    with pytest.raises(DvaeError, match=message):
        train(moved, **SMALL | change)
    assert (moved / "config.json").read_text() == before


def test_two_runs_cannot_share_a_folder(moved):
    with exclusive(moved), pytest.raises(DvaeError, match="another process is using"):
        train(moved, steps=300)
    assert open_model(moved).step == 240


def test_a_wrong_or_damaged_folder_is_explained(moved):
    with pytest.raises(DvaeError, match="no such folder"):
        encode(moved / "typo")
    assert not (moved / "typo").exists()
    with pytest.raises(DvaeError, match=r"such as .*moved"):
        encode(moved.parent)
    for text, message in (("{", "not valid JSON"), ('{"format_version": 99}', "Upgrade dvae")):
        (moved / "config.json").write_text(text)
        with pytest.raises(DvaeError, match=message):
            encode(moved)


@pytest.mark.slow
def test_too_high_a_beta_warns_with_the_remedy(tmp_path, caplog):
    random = np.random.default_rng(0)
    faint = 128 + random.normal(0, 1, (200, 1, 1)) + random.normal(0, 2, (200, 32, 32))
    with caplog.at_level(logging.WARNING):
        train(
            tmp_path / "run",
            data=save_images(tmp_path / "in", faint),
            image_size=32,
            beta=250,
            steps=200,
        )
    assert "β=250 is too high" in caplog.text
    assert "lower --beta" in caplog.text
    with pytest.raises(DvaeError, match="no concept was found"):
        encode(tmp_path / "run")


@pytest.mark.slow
def test_five_images_train_with_a_batch_of_64(tmp_path):
    images = save_images(tmp_path / "in", np.random.default_rng(0).integers(0, 255, (5, 32, 32)))
    run = train(tmp_path / "run", data=images, image_size=32, steps=40, save_every=0)
    assert open_model(run.workdir, 20).weights != open_model(run.workdir, 40).weights
    first, last = (row["reconstruction"] for row in read_metrics(run.workdir))
    assert last < first


def test_pca_runs_the_same_flow_without_a_loop(tmp_path):
    run = train(tmp_path / "run", model="pca", data="chairs:count=600", image_size=32)
    encoded = encode(run.workdir)
    assert len(encoded.items.columns) == 10
    assert traversal(encoded.trained, encoded.code, run.concepts.concepts[0], [0]).shape == (
        1,
        2,
        32,
        32,
        3,
    )
    assert train(run.workdir).concepts == run.concepts

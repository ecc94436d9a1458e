"""`--teacher`. The made-up encoder knows no words, but its measures and features can be taught."""

import shutil

import numpy as np
import pytest

import dvae
from dvae.api import model_choice
from dvae.concepts import tuning
from dvae.concepts.concept import PRESENCE
from dvae.concepts.pictures import moved_among
from dvae.concepts.taught import run_fidelity, taught_concepts
from dvae.errors import DvaeError
from dvae.models.code import Code
from dvae.runs.config import read_config
from dvae.runs.metrics import read_metrics
from dvae.runs.presets import PHOTOGRAPHS, PRESETS
from dvae.supervision import distillation
from dvae.supervision.teacher import TeacherScores, read_teacher

SHORT = {"image_size": 16, "steps": 200, "batch_size": 16, "latents": 8}


@pytest.fixture(scope="module")
def run(chairs, tiny_siglip, tmp_path_factory):
    teacher = shutil.copytree(tiny_siglip, tmp_path_factory.mktemp("own") / "siglip")
    folder = tmp_path_factory.mktemp("taught")
    dvae.train(folder, data=chairs[0], teacher=str(teacher), **SHORT)
    shutil.rmtree(teacher)  # Nothing may need it any more.
    return folder


def planted():
    """600 images, of which the teacher saw 400: a scale and a thing in the code, and two not."""
    random = np.random.default_rng(0)
    values, rows = random.standard_normal((600, 4, 1), np.float32), np.arange(100, 500)
    held_out = np.arange(400) % 4 == 0
    scale, thing = values[rows, 0, 0], values[rows, 1, 0] > 1
    memorised = np.where(held_out, random.standard_normal(400), values[rows, 2, 0])
    targets = np.stack([scale, thing, random.standard_normal(400), memorised], axis=1)
    told = {
        "values": (),
        "phrases": ("a", "b"),
        "origin": "words",
        "fit": 0.9,
        "shares": [0.25] * 4,
    }
    concepts = [told | {"name": name} for name in ("scale", "thing", "noise", "memorised")]
    concepts[1] |= {"values": PRESENCE, "phrases": (), "shares": [0.84, 0.16]}
    classes = np.outer(thing, [0, 1, 0, 0])
    return Code(values), TeacherScores(rows, held_out, targets, classes, concepts, "item")


def test_only_names_that_hold_on_images_kept_aside_are_kept():
    code, teacher = planted()
    scale, thing = taught_concepts(code, teacher)
    assert (scale.name, scale.kind, thing.name, thing.kind) == (
        "scale",
        "levels",
        "thing",
        "presence",
    )
    assert scale.fit == pytest.approx(0.9, abs=0.01)
    assert np.mean(thing.read(code).classes == (code.values[:, 1, 0] > 1)) > 0.95
    assert thing.shares == pytest.approx((0.84, 0.16), abs=0.01)


def test_training_sees_every_image_but_no_score_that_is_kept_aside():
    teacher = planted()[1]
    examples = distillation.examples(np.arange(3000), teacher)
    image, targets, known = examples.read(np.arange(examples.size))
    assert set(image) == set(range(3000))
    assert set(image[known]) == set(teacher.rows[~teacher.held_out])
    np.testing.assert_array_equal(targets[known], teacher.targets[image[known] - 100])
    assert known.mean() == pytest.approx(1 / 3, abs=0.05)


def test_a_redrawn_code_has_the_wanted_class_and_stays_near():
    code, teacher = planted()
    thing = taught_concepts(code, teacher)[1]
    moved = moved_among(code, code, {thing: 1})
    assert thing.read(Code(moved)).classes.all()
    had = thing.read(code).classes == 1
    np.testing.assert_array_equal(moved[had], code.values[had])
    assert np.corrcoef(moved[:, 0, 0], code.values[:, 0, 0])[0, 1] > 0.7


def test_a_taught_run_has_named_concepts_and_stands_alone(run, chairs, tmp_path):
    encoded, errors = dvae.encode(run), [row["distillation"] for row in read_metrics(run)]
    assert errors[-1] < 0.8 * errors[0]
    assert all(concept.name for concept in encoded.concepts.concepts)
    hue = np.array(encoded.items.columns["hue"], int)
    assert np.corrcoef(hue, np.array(chairs[1]["hue"], float))[0, 1] < -0.7
    picture = dvae.edit(encoded, encoded.items.ids[hue.argmin()], {"hue": hue.max()}).astype(int)
    assert picture[..., 0].sum() > picture[..., 2].sum()
    page = dvae.write_report(tmp_path / "r.html", encoded=encoded).read_text("utf-8")
    assert "On 24 images kept aside" in page

    longer = shutil.copytree(run, tmp_path / "longer")
    assert dvae.train(longer, steps=220).concepts.selection == "taught"
    assert dvae.encode(longer, select="scales").concepts.shown[0].kind == "levels"
    (longer / "teacher.npz").write_bytes(b"cut")
    with pytest.raises(DvaeError, match=r"teacher\.npz: damaged"):
        dvae.load(longer)


def test_the_teacher_embeds_only_its_sample_and_other_models_learn_too(
    chairs, tiny_siglip, tmp_path, monkeypatch
):
    monkeypatch.setattr(tuning, "TEACHER_IMAGES", 60)
    options = SHORT | {"model": "gumbel", "steps": 20}
    dvae.train(tmp_path, data=chairs[0], teacher=str(tiny_siglip), **options)
    teacher = read_teacher(tmp_path)
    assert (len(teacher.rows), teacher.held_out.sum()) == (60, 12)
    assert read_metrics(tmp_path)[-1]["distillation"] > 0


@pytest.mark.slow
def test_several_devices_take_the_same_steps(chairs, tiny_siglip, command, tmp_path):
    flags = [f"--{k}={v}" for k, v in (SHORT | {"steps": 3, "batch_size": 10}).items()]
    flags += [f"--data={chairs[0]}", f"--teacher={tiny_siglip}", "--products=float32"]
    for count in "13":
        command(
            "train", *flags, f"--workdir={tmp_path / count}", env={"JAX_NUM_CPU_DEVICES": count}
        )
    one, three = (read_metrics(tmp_path / count)[-1] | {"seconds": 0} for count in "13")
    assert three == pytest.approx(one, rel=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"teacher": "word"}, "--teacher=word is not known"),
        ({"data": "chairs:count=30"}, "30 images are too few"),
        ({"model": "pca"}, "--teacher does not apply"),
        ({"supervision": "direct"}, "cannot both steer"),
        ({"teacher": "none", "select": "taught", "steps": 1, "beta": 1}, "has no teacher.npz"),
    ],
)
def test_what_cannot_be_taught_is_refused(options, message, tmp_path):
    with pytest.raises(DvaeError, match=message):
        dvae.train(
            tmp_path, **{"data": "chairs:count=120", "image_size": 16, "teacher": "words"} | options
        )


@pytest.mark.parametrize(("bar", "model"), [(-1, "gmm_full"), (1.1, "words")])
@pytest.mark.slow
def test_explain_keeps_a_vae_only_if_it_follows_its_teacher(
    bar, model, chairs, tiny_siglip, tmp_path, monkeypatch
):
    monkeypatch.setattr(model_choice, "_ENOUGH_FOR_A_VAE", 100)
    monkeypatch.setattr(tuning, "MIN_AGREEMENT", bar)
    quick = {"network": "light", "latents": 8, "steps": 2, "batch_size": 4}
    monkeypatch.setitem(PRESETS, PHOTOGRAPHS, PRESETS[PHOTOGRAPHS] | quick)
    found = dvae.explain(chairs[0], workdir=tmp_path, encoder=str(tiny_siglip))
    assert read_config(tmp_path).model == model
    assert all(concept.name for concept in found.encoded.concepts.concepts)
    assert not (tmp_path / "taught-on-trial").exists()
    assert (run_fidelity(tmp_path, found.encoded.concepts.weights) is None) == (model == "words")

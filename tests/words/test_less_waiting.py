"""Merged tokens, and reruns that load and decode nothing."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import dvae
from dvae.data import originals
from dvae.models.words import merging
from dvae.models.words.encoder import ALL, MERGED, Encoder
from tests.words.test_explain import ratings


def test_fidelity_ignores_what_all_the_images_share():
    own, other = np.random.default_rng(0).standard_normal((2, 16, 500))
    assert merging.fidelity(own + 100, 3 * own - 7) == pytest.approx(1)
    assert abs(merging.fidelity(own + 100, other + 100)) < 0.1


@pytest.mark.parametrize(
    ("count", "noise", "expected"), [(200, 0.1, MERGED), (200, 0.5, ALL), (199, 0.1, ALL)]
)
def test_tokens_are_merged_only_for_many_images_that_it_leaves_alike(count, noise, expected):
    own, error = np.random.default_rng(0).standard_normal((2, 16, 100))

    class Noisy:
        def images(self, images, tokens):
            return own + noise * error if tokens == MERGED else own

    assert merging.suitable_tokens(Noisy(), np.zeros((count, 2, 2, 3), np.uint8)) == expected


def test_a_run_keeps_its_tokens_and_one_from_before_the_choice_keeps_them_all(
    chairs, tiny_siglip, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    options = {"model": "words", "data": chairs[0], "encoder": str(tiny_siglip)}
    options["precision"] = "float32"
    old = dvae.train(**options).workdir
    config = json.loads((old / "config.json").read_text())
    assert (config["options"].pop("tokens"), config["chosen"].pop()) == (ALL, "tokens")
    (old / "config.json").write_text(json.dumps(config))
    monkeypatch.setattr("dvae.models.words.model.suitable_tokens", lambda *_: MERGED)
    assert dvae.train(**options).workdir == old
    new = dvae.train("new", **options).workdir
    asked = dvae.explain(chairs[0], encoder=str(tiny_siglip), tokens=ALL, workdir="asked")
    assert asked.encoded.config.options["tokens"] == ALL

    later = shutil.copytree(chairs[0], "later")
    images, encoder = dvae.encode(old).images.images, Encoder(str(tiny_siglip))
    exact, merged = encoder.images(images, ALL), encoder.images(images, MERGED)
    assert np.abs(exact - merged).max() > 1e-4
    for run, vectors in ((old, exact), (new, merged)):
        features = dvae.encode(run, later).items.features
        np.testing.assert_allclose(features[:, : vectors.shape[1]], vectors, atol=1e-6)


def test_a_rerun_loads_neither_jax_nor_the_encoder(chairs, tiny_siglip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    photos, factors = chairs
    dvae.explain(photos, encoder=str(tiny_siglip))
    ratings(tmp_path / "ratings.csv", factors["back_height"])
    program = (
        "import sys, dvae;"
        f"found = dvae.explain({str(photos)!r}, 'ratings.csv', encoder={str(tiny_siglip)!r});"
        "assert found.learnt.verdict == 'clear';"
        "print(*sorted({'jax', 'torch', 'sklearn', 'dvae.networks.siglip'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, ""), done.stderr
    assert len(list(tmp_path.glob("runs/*"))) == 1


def test_a_second_report_decodes_no_picture_unless_it_has_changed_or_is_damaged(
    chairs, tiny_siglip, tmp_path, monkeypatch
):
    photos, run = shutil.copytree(chairs[0], tmp_path / "photos"), tmp_path / "run"
    monkeypatch.setenv("DVAE_CACHE", str(tmp_path / "cache"))
    shown, as_shown = [], originals.as_shown
    monkeypatch.setattr(originals, "as_shown", lambda image: shown.append(1) or as_shown(image))
    first = dvae.explain(photos, workdir=run, encoder=str(tiny_siglip)).report.read_text()
    decoded = len(shown)
    assert dvae.explain(workdir=run).report.read_text() == first
    assert len(shown) == decoded > 0

    for path in (tmp_path / "cache").rglob("*.jpg"):
        content = path.read_bytes()
        path.write_bytes(content[:700] + bytes(50) + content[750:])
    assert dvae.explain(workdir=run).report.read_text() == first
    assert len(shown) == 2 * decoded

    before = dvae.encode(run).originals.one("000.png", 64)
    Image.new("RGB", (90, 90), "red").save(photos / "000.png")
    assert dvae.encode(run).originals.one("000.png", 64) != before


def test_a_run_whose_images_have_moved_asks_for_their_new_place(chairs, tiny_siglip, tmp_path):
    photos, run = shutil.copytree(chairs[0], tmp_path / "photos"), tmp_path / "run"
    before = dvae.explain(photos, workdir=run, encoder=str(tiny_siglip)).encoded
    moved = photos.rename(tmp_path / "moved")
    with pytest.raises(dvae.DvaeError, match="If they have moved, give --data"):
        dvae.explain(workdir=run)
    assert dvae.explain(moved, workdir=run).encoded.fingerprint == before.fingerprint

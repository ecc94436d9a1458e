import shutil

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import dvae
from dvae.concepts.matching import concordance
from dvae.tables.labels import table_labels


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    options = {"model": "pca", "data": "houses:count=300", "image_size": 32}
    return dvae.train(tmp_path_factory.mktemp("naming") / "run", **options).workdir


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "run")


def test_concordance_is_the_area_under_the_roc_curve():
    classes, scores = np.random.default_rng(0).integers([[2], [9]], size=(2, 200))
    assert concordance(classes, scores) == pytest.approx(roc_auc_score(classes, scores))


def test_measures_name_the_concepts_that_they_fit_and_no_others(run, command):
    before = dvae.encode(run)
    listed = command("name", f"--workdir={run}", "--auto", "--encoder=none").stdout
    assert "brightness" in listed
    seen = dvae.encode(run)
    light = np.array(seen.images.factors.columns["daylight"], float)
    bright = np.array(seen.items.columns["brightness"]) == "high"
    assert np.mean(bright == (light > np.median(light))) > 0.9
    assert seen.items.wordings["brightness"].phrases["high"] == "a bright picture"
    assert all(c.fit >= 0.9 and c.origin == "measure" for c in seen.concepts.concepts if c.name)
    assert "unnamed feature 9" in seen.items.wordings["c09"].phrases["1"]
    assert dvae.encode(run, fingerprint=before.fingerprint).items == before.items


def test_labels_name_a_concept_or_add_one_and_noise_names_nothing(run, tmp_path, caplog):
    before = dvae.encode(run)
    truth = table_labels(before.images.factors)
    coins = np.random.default_rng(0).integers(2, size=80)
    rows = [
        f"{k},{['dusk', 'noon'][truth['daylight'].classes[k]]},{'ab'[coins[k]]},"
        f"{'ab'[int(before.code.values[k, 1:].sum() > 0)]}"
        for k in range(80)
    ]
    (tmp_path / "labels.csv").write_text("\n".join(["id,light,coin,mixed", *rows]))
    named = {c.name: c for c in dvae.name_concepts(run, labels=tmp_path / "labels.csv").concepts}
    assert named.keys() == {"", "light", "mixed"}
    assert "Nothing is named 'coin'" in caplog.text
    assert (named["light"].id, named["mixed"].id) == ("c00", "c10")
    seen = dvae.encode(run)
    noon = np.array(seen.items.columns["light"]) == "noon"
    assert np.mean(noon[80:] == truth["daylight"].classes[80:]) > 0.9
    assert not np.array_equal(*(dvae.edit(seen, "0", {"mixed": value}) for value in "ab"))
    assert dvae.name_concepts(run, labels=tmp_path / "labels.csv") == seen.concepts

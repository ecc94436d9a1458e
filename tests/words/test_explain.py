import json
import shutil

import numpy as np
import pytest

import dvae
from dvae.api.model_choice import suitable_model
from dvae.data import decoding
from dvae.errors import DvaeError


def ratings(path, values):
    rows = [f"{k:03}.png,{value}" for k, value in enumerate(values)]
    path.write_text("\n".join(["id,rating", *rows]))
    return path


def test_one_command_goes_from_pictures_to_a_rule_in_words(chairs, tiny_siglip, command, tmp_path):
    photos, factors = chairs
    ratings(tmp_path / "ratings.csv", [round(1 + 6 * float(v)) for v in factors["back_height"]])
    flags = f"--data={photos}", "--pairs=ratings.csv", f"--encoder={tiny_siglip}"
    result = command("explain", *flags, f"--predict={photos}", "--json=found.json", cwd=tmp_path)
    assert "Using --model=words: 120 images are few enough" in result.stderr
    found = json.loads((tmp_path / "found.json").read_text())
    assert found["verdict"] == "clear"
    assert "a tall object" in found["english"][0]
    assert '"height"' in found["rules"][0]
    (run,) = (tmp_path / "runs").iterdir()
    assert "a tall object" in (run / "report.html").read_text()
    best = [row.split(",")[0] for row in (run / "predictions.csv").read_text().splitlines()[1:11]]
    assert min(float(factors["back_height"][int(item[:3])]) for item in best) > 0.6

    # Other ratings and a new phrase reuse the run, and the first rule still reads its own concepts.
    rules, made = dvae.load_rules(run / "rules.lp"), (run / "checkpoints/0").stat().st_mtime_ns
    (tmp_path / "words.txt").write_text("a hard seat | a padded seat\n")
    pairs = ratings(tmp_path / "other.csv", [round(7 - 6 * float(v)) for v in factors["hue"]])
    again = dvae.explain(photos, pairs, workdir=run, words=tmp_path / "words.txt", folds=0)
    assert "a padded seat" in again.encoded.items.columns
    assert "red hues" in " ".join(again.learnt.rules.english())
    assert (run / "checkpoints/0").stat().st_mtime_ns == made
    assert len(rules.ranks(dvae.encode(run, fingerprint=rules.fingerprint).items)) == 120


def test_a_checked_name_is_saved_and_earlier_rules_keep_their_concepts(
    chairs, tiny_siglip, command, tmp_path
):
    (photos, factors), run, words = chairs, tmp_path / "run", tmp_path / "words.txt"
    words.write_text("a low back | a tall back\n")
    dvae.train(run, model="words", data=photos, encoder=str(tiny_siglip), words=words)
    before = dvae.encode(run)
    few = ratings(tmp_path / "few.csv", factors["back_height"][:24])
    result = command("name", f"--workdir={run}", "--concept=a tall back", f"--check={few}")
    assert "the ratings of 24 images" in result.stdout
    checked = dvae.encode(run).items
    assert checked.wordings["a tall back"].origin == "checked"
    assert checked.columns["a tall back"] != before.items.columns["a tall back"]
    assert dvae.encode(run, fingerprint=before.fingerprint).items.columns == before.items.columns
    dvae.name_concepts(run, words=words)
    assert dvae.encode(run).items.columns == checked.columns
    (tmp_path / "pairs.csv").write_text("winner,loser\n001.png,002.png\n")
    for concept, message in (("a tall back", "not choices"), ("nothing", "no concept")):
        with pytest.raises(DvaeError, match=message):
            dvae.check_name(run, concept, tmp_path / "pairs.csv")


def test_without_judgements_it_prepares_the_run(chairs, tiny_siglip, command, tmp_path):
    flags = f"--data={chairs[0]}", f"--encoder={tiny_siglip}", "--workdir=run"
    assert "elicit --workdir=run" in command("explain", *flags, cwd=tmp_path).stderr
    assert (tmp_path / "run/report.html").exists()


def test_bad_input_is_refused_before_any_embedding(chairs, tiny_siglip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pairs = tmp_path / "pairs.csv"
    pairs.write_text("winner,loser\n001.png,nowhere.png\n")
    for options, message in (
        ({}, r"nowhere\.png"),
        ({"out": pairs}, r"pairs\.csv"),
        ({"predict": "no_such_folder"}, "no_such_folder"),
        ({"flods": 3}, "flods"),
    ):
        with pytest.raises(DvaeError, match=message):
            dvae.explain(chairs[0], pairs, encoder=str(tiny_siglip), **options)
    assert [path.name for path in tmp_path.iterdir()] == ["pairs.csv"]


def test_the_model_follows_the_images(chairs):
    assert suitable_model("chairs")[0] == "gmm_full"
    assert suitable_model(str(chairs[0]))[0] == "words"


def test_many_plain_images_get_a_vae_and_many_varied_ones_do_not(tmp_path):
    images = np.random.default_rng(0).integers(256, size=(10_000, 16, 16), dtype=np.uint8)
    np.save(tmp_path / "varied.npy", images)
    np.save(tmp_path / "plain.npy", np.pad(images[:, 4:12, 4:12], [(0, 0), (4, 4), (4, 4)]))
    assert "10,000 images are too varied" in suitable_model(str(tmp_path / "varied.npy"))[1]
    model, reason, options = suitable_model(str(tmp_path / "plain.npy"))
    assert (model, options) == ("gmm_full", {"teacher": "words"})
    assert "saves embedding the other 9,000" in reason


def test_each_file_is_decoded_once(chairs, tiny_siglip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    photos, new = (shutil.copytree(chairs[0], name) for name in ("photos", "new"))
    decoded, prepare = [], decoding.prepare
    monkeypatch.setattr(decoding, "prepare", lambda *given: decoded.append(1) or prepare(*given))
    pairs = ratings(tmp_path / "ratings.csv", range(120))
    for _ in range(2):
        dvae.explain(photos, pairs, encoder=str(tiny_siglip), predict=new, folds=0)
    assert len(decoded) == 2 * 120


@pytest.mark.encoder
def test_the_real_encoder_finds_wheels(chairs, tmp_path):
    photos, factors = chairs
    pairs = ratings(
        tmp_path / "r.csv", [1 + 4 * (base == "wheels") for base in factors["leg_style"]]
    )
    found = dvae.explain(photos, pairs, workdir=tmp_path / "run")
    assert found.encoded.concepts.subject == "chair"
    assert "a chair on wheels" in found.learnt.rules.english()[0]
    assert found.learnt.cv_accuracy > 0.95

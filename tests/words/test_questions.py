"""Hypotheses, folders and clicks, from a user's files to the report."""

import json
import shutil
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest

import dvae
from dvae.errors import DvaeError


@pytest.fixture(scope="module")
def shop(chairs, tiny_siglip, tmp_path_factory):
    """Chairs with tall backs are sold, and the run that has seen them."""
    folder, (photos, factors) = tmp_path_factory.mktemp("shop"), chairs
    heights = {}
    for k, height in enumerate(map(float, factors["back_height"])):
        item = f"{'sold' if height > 0.6 else 'unsold'}/{k:03}.png"
        (folder / "shop" / item).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(photos / f"{k:03}.png", folder / "shop" / item)
        heights[item] = height
    dvae.explain(folder / "shop", workdir=folder / "run", encoder=str(tiny_siglip))
    return folder / "shop", folder / "run", pd.Series(heights)


def test_subfolders_are_classes(shop, command, tmp_path):
    photos, run, _ = shop
    flags = f"--data={photos}", f"--labels={photos}", f"--workdir={run}", f"--predict={photos}"
    said = command("explain", *flags, cwd=tmp_path)
    assert "as classes: 'sold (" in said.stderr or "as classes: sold (" in said.stderr
    found = json.loads((run / "rules.json").read_text())
    assert (found["task"], found["verdict"]) == ("labels", "clear")
    assert '"height"' in found["rules"][0]
    predicted = pd.read_csv(run / "predictions.csv")
    assert (predicted.id.str.partition("/")[0] == predicted.label).mean() > 0.85
    (tmp_path / "flat" / "all").mkdir(parents=True)
    with pytest.raises(DvaeError, match="two or more subfolders"):
        dvae.explain(photos, labels=tmp_path / "flat", workdir=run)


def test_a_built_in_sets_factors_are_labels(tmp_path):
    name = "chairs:count=150"
    dvae.train(tmp_path, model="pca", data=name, image_size=32, latents=4)
    found = dvae.explain(name, labels=name, label="armrests", workdir=tmp_path, folds=0)
    assert found.learnt.counts.judgements == 150
    with pytest.raises(DvaeError, match=r"Name one of .*armrests"):
        dvae.explain(name, labels=name, workdir=tmp_path)


def test_every_phrase_gets_an_answer_with_a_users_column_held_fixed(shop, command, tmp_path):
    photos, run, heights = shop
    random = np.random.default_rng(0)
    prices = pd.DataFrame({"id": heights.index, "price": random.integers(10, 90, len(heights))})
    ratings = pd.DataFrame(
        {"id": heights.index, "rating": 4 * heights.to_numpy() - prices.price / 20}
    )
    (tmp_path / "words.txt").write_text("a hard seat | a padded seat\n[pet]\nqq; zz\n")
    options = {"words": tmp_path / "words.txt", "test": ["height"], "control": ["price"]}
    found = dvae.explain(photos, ratings, workdir=run, items=prices, **options)
    effects = {
        own["concept"]: own for own in json.loads((run / "rules.json").read_text())["effects"]
    }
    assert effects.keys() == {"a padded seat", "height", "qq", "zz"}
    assert (effects["height"]["answer"], effects["qq"]["interval"]) == ("matters", None)
    assert "price" not in " ".join(found.learnt.rules.english())
    assert "a padded seat" in ET.parse(run / "effects.svg").getroot().itertext()
    assert "with price held fixed" in found.report.read_text()
    dvae.explain(photos, ratings, workdir=run, folds=0)
    assert not (run / "effects.svg").exists()

    command("encode", f"--workdir={run}", "--scores", cwd=tmp_path)
    scores, levels = (
        pd.read_csv(tmp_path / "items.csv").height,
        found.encoded.items.to_pandas().height,
    )
    assert scores.nunique() > levels.nunique()
    assert levels.iloc[np.argsort(scores)].is_monotonic_increasing


def test_clicks_are_read_as_rates(shop):
    photos, run, heights = shop
    random = np.random.default_rng(0)
    shown = random.integers(0, 3000, (2, len(heights)))
    shown[0, 0] = 0
    clicks = random.binomial(shown, 0.02 + 0.06 * heights.to_numpy())
    table = pd.DataFrame(
        {"ad": [*heights.index] * 2, "views": shown.ravel(), "clicks": clicks.ravel()}
    )
    found = dvae.explain(photos, table, workdir=run, hits="clicks", out_of="views", predict=photos)
    assert found.learnt.verdict == "clear"
    assert "a tall object" in found.learnt.rules.english()[0]
    assert found.learnt.reading.counts["no trials"] == np.count_nonzero(shown == 0)
    assert "Predicted rate" in found.report.read_text()
    for roles, message in (
        ({"hits": "views", "out_of": "clicks"}, "hits out of only"),
        ({"hits": "clicks"}, "go together"),
    ):
        with pytest.raises(DvaeError, match=message):
            dvae.read_judgements(table, found.encoded.items, **roles)


def test_a_sheets_own_column_of_percentages_is_no_attribute():
    table = pd.DataFrame({"size": [1, 2, 3, 4], "clicks": [1, 5, 2, 9], "views": [50, 70, 90, 80]})
    table["CTR"] = [f"{rate:.2%}" for rate in table.clicks / table.views]
    assert list(dvae.read_judgements(table, hits="clicks", out_of="views").items.columns) == [
        "size"
    ]

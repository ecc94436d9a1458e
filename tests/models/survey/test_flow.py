import numpy as np
import pytest

import dvae
from dvae.models.table import SURVEY


@pytest.mark.parametrize("model", SURVEY)
def test_each_model_feeds_metrics_rules_and_the_report(case, model, tmp_path):
    run = case(model)
    items = run.seen.items
    high = run.causes[:, 0] > run.causes[:, 0].mean()
    labels = dvae.ItemTable(items.ids[:200], {"cause": tuple(map(str, high[:200]))})
    scores = dvae.evaluate(items, labels, preferences=0).scores
    assert scores["linear_probe"] > scores["factors"]["cause"]["majority"] + 0.05

    pairs = zip(np.flatnonzero(high)[:12], np.flatnonzero(~high), strict=False)
    learnt = dvae.learn_preferences(items, [dvae.Choice(*map(str, pair)) for pair in pairs])
    assert learnt.rules.rules
    page = dvae.write_report(tmp_path / "report.html", learnt, encoded=run.seen).read_text()
    assert f"{model}, trained on" in page
    assert ("Reconstructions" in page) == (model != "recursive_ica")


def test_a_run_that_goes_on_keeps_its_subspace_and_cuts_anew(case, train_on):
    world = {"pictures": case("sparse_ica").pictures, "causes": case("sparse_ica").causes}
    run = train_on("sparse_ica", world, latents=4, steps=1, batch_size=64, learning_rate=0.02)
    before, fingerprint = run.params, run.seen.fingerprint
    assert run.match()[1].min() < 0.9
    dvae.train(run.seen.trained.folder, steps=300)
    run.seen = dvae.encode(run.seen.trained.folder)
    assert run.match()[1].min() > 0.98
    assert np.array_equal(run.params["subspace"]["axes"], before["subspace"]["axes"])
    assert run.seen.fingerprint != fingerprint


@pytest.mark.parametrize("model", ["factor_analysis", "ica", "cvq", "nmf", "mcvq", "recursive_ica"])
def test_more_latents_than_images_do_no_harm(case, train_on, model):
    run = train_on(model, {"pictures": case("ica").pictures[[0, 1, 2, 3, 3]]}, categories=6)
    assert len(np.unique(run.seen.code.classes, axis=0)) == 4
    assert np.isfinite(run.seen.code.values).all()


@pytest.mark.parametrize("model", ["nmf", "sparse_ae"])
def test_images_that_are_all_alike_are_refused(train_on, model):
    with pytest.raises(dvae.DvaeError, match="all alike"):
        train_on(model, {"pictures": np.full((9, 1024), 0.5)})

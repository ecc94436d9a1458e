import jax
import jax.numpy as jnp
import numpy as np
import pytest

import dvae
from dvae.data.image_set import Preparation
from dvae.data.load import load_images
from dvae.errors import DvaeError
from dvae.models.table import build_model
from dvae.runs.metrics import read_metrics
from dvae.supervision import steering
from dvae.supervision.label_table import gather_factors
from dvae.supervision.stored import Supervision
from dvae.training.step import Context

DATA = "houses:count=300"
IDS = [str(i) for i in range(300)]


@pytest.fixture
def truth():
    return load_images(DATA, Preparation(32)).factors.columns


@pytest.fixture
def labels(truth, tmp_path):
    """Forty labels of each factor, on partly different images."""
    roof, light = truth["roof"], truth["daylight"]
    rows = [f"{i},{roof[i] * (i < 40)},{light[i] * (i >= 20)},note {i}" for i in range(60)]
    (tmp_path / "factors.csv").write_text("\n".join(["id,roof,daylight,notes", *rows]))
    return tmp_path / "factors.csv"


def test_columns_are_read_as_classes_or_quantities_or_left_out(labels, caplog):
    roof, light = gather_factors(labels, IDS)
    assert (roof.values, roof.measured, roof.rows) == (("flat", "gable"), False, tuple(range(40)))
    assert (light.values, light.measured, light.rows[0]) == (("low", "high"), True, 20)
    assert "'notes' cannot name a concept" in caplog.text
    labels.write_text("id,roof\n0,flat\n1,flat\n")
    with pytest.raises(DvaeError, match="two values or more"):
        gather_factors(labels, IDS)


@pytest.mark.slow
def test_labels_name_and_steer_a_vae_and_stay_with_the_run(labels, truth, tmp_path):
    run, options = tmp_path / "run", {"model": "gmm_sharp", "latents": 8, "batch_size": 16}
    dvae.train(run, data=DATA, image_size=32, labels=labels, steps=80, steer=1e4, **options)
    errors = [row["label_error"] for row in read_metrics(run)]
    assert errors[-1] < 0.9 * errors[0]
    kept = labels.read_text()
    labels.write_text(kept.replace("gable", "pointed"))
    with pytest.raises(DvaeError, match="other labels"):
        dvae.train(run, labels=labels)
    labels.unlink()
    dvae.train(run, steps=100)
    encoded = dvae.encode(run)
    columns, light = encoded.items.columns, np.array(truth["daylight"], float)
    # Unsteered, so small a model has no trace of the roof, and gets 0.58 of these.
    assert np.mean(np.array(columns["roof"][:40]) == truth["roof"][:40]) > 0.9
    assert np.mean((np.array(columns["daylight"]) == "high") == (light > np.median(light))) > 0.85
    dusk, noon = (dvae.edit(encoded, "0", {"daylight": value}) for value in ("low", "high"))
    assert noon[:4].mean() > dusk[:4].mean() + 20


def test_labels_name_a_model_without_a_gradient_loop(labels, tmp_path):
    options = {"data": DATA, "image_size": 32, "model": "pca"}
    concepts = dvae.train(tmp_path / "run", labels=labels, **options).concepts.concepts
    assert {concept.name for concept in concepts} == {"roof", "daylight", ""}
    page = dvae.write_report(tmp_path / "report.html", encoded=dvae.encode(tmp_path / "run"))
    assert "found with 60 labelled images by pca" in page.read_text()
    dvae.train(tmp_path / "plain", **options)
    with pytest.raises(DvaeError, match="no labels"):
        dvae.train(tmp_path / "plain", labels=labels)


def test_the_labels_error_reaches_the_encoder(labels):
    images, factors = load_images(DATA, Preparation(32)).images, gather_factors(labels, IDS)
    model = build_model("beta_vae", {"latents": 2, "beta": 1, "steer": 7}, (32, 32, 3))
    params = model.init(images) | {"steering": {"weights": jnp.ones((2, 3)), "bias": jnp.ones(3)}}
    batch = steering.examples(images, Supervision(factors)).read(np.arange(4))
    context = Context(jax.random.split(jax.random.key(0), 4), jnp.ones(()), jnp.mean)

    def extra(params):
        terms = model.steered(params, batch, context)
        return terms["label_error"].sum(), terms

    gradient, terms = jax.jit(jax.grad(extra, has_aux=True))(params)
    assert np.any(gradient["encoder"]["params"]["Dense_0"]["kernel"])
    unlabelled = terms["reconstruction"] + terms["kl"]
    np.testing.assert_allclose(terms["loss"] - unlabelled, 7 * terms["label_error"], atol=0.01)


def test_steering_does_not_reward_a_larger_code():
    random = np.random.default_rng(0)
    features, targets = random.normal(size=(2, 8, 3))
    head = {"weights": random.normal(size=(3, 3)), "bias": jnp.zeros(3)}
    context = Context(jax.random.key(0), 1, jnp.mean)

    def error(scale):
        return steering.label_error(head, scale * features, targets, 1, context).mean()

    assert abs(jax.grad(error)(1.0)) < 0.01


def test_a_missing_label_pulls_on_nothing(labels):
    images = np.arange(300)
    factors = gather_factors(labels, IDS)
    _, labelled, targets, known = steering.examples(images, Supervision(factors)).read(
        np.array([65, 50])
    )
    assert labelled.tolist() == [5, 50]
    assert known.tolist() == [[True, True, False], [False, False, True]]
    head = {"weights": jnp.zeros((2, 3)), "bias": jnp.ones(3)}
    context = Context(jax.random.key(0), 1, jnp.mean)
    error = steering.label_error(head, jnp.ones((2, 2)), targets, known, context)
    expected = [np.sum((1 - targets[0, :2]) ** 2), (1 - targets[1, 2]) ** 2]
    np.testing.assert_allclose(error, expected, rtol=1e-5)

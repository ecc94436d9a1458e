"""Each model's defining property, in a world of three sliders with mixed patterns."""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon
from scipy.stats import norm

import dvae
from dvae.elbo.distributions import Normal
from dvae.models.survey.subspace import project, to_pixels
from dvae.models.survey.supervised import cross_covariance, disbm, multi_map_tsne, triplet_vae
from dvae.models.table import SUPERVISED, build_model
from dvae.supervision.labels import Factor
from dvae.supervision.stored import Supervision
from dvae.tables.write import write_table
from dvae.training.step import Context

RANDOM = np.random.default_rng(0)
CAUSES = RANDOM.uniform(-1, 1, (1000, 3))
PATTERNS = np.linalg.qr(RANDOM.standard_normal((1024, 3)))[0].T
# No principal axis is a cause, so no model can find one without being told.
MIXING = np.array([[1, 0.6, 0.3], [0.6, 1, -0.5], [0.2, -0.4, 1]])
FRESH = RANDOM.uniform(-0.45, 0.45, (3, 200, 3))
SHORT = {"steps": 400, "batch_size": 64, "learning_rate": 0.02}
OPTIONS = {
    "ssvae": {"latents": 3, "beta": 0.05},
    "cross_covariance": {"latents": 3},
    "dc_ign": {"latents": 1, "beta": 0.02, "supervised": "x,y,z"},
    "siamese": {},
    "triplet_vae": {"latents": 2, "beta": 0.05},
    "analogy": {"latents": 1, "supervised": "x,y,z"},
    "transforming_ae": {"latents": 4},
    "disbm": {"latents": 4},
}


def pictures(causes):
    return 0.5 + causes @ MIXING @ PATTERNS


def images(causes):
    return np.rint(255 * pictures(causes)).astype(np.uint8).reshape(-1, 32, 32, 1)


def causes_in(drawn):
    return (drawn - 0.5) @ PATTERNS.T @ np.linalg.inv(MIXING)


def correlations(values, causes=CAUSES):
    return np.abs(np.corrcoef(values.T, causes.T)[: values.shape[1], values.shape[1] :])


@pytest.fixture(scope="session")
def told(train_on, tmp_path_factory):
    """A model that was told of x and y, and not of z."""
    labels = tmp_path_factory.mktemp("labels") / "factors.csv"
    write_table(labels, ["id", "x", "y", "z"], [[i, *row] for i, row in enumerate(CAUSES.tolist())])

    @functools.cache
    def trained(model, **options):
        options = SHORT | {"labels": labels, "supervised": "x,y"} | OPTIONS[model] | options
        return train_on(model, {"pictures": pictures(CAUSES), "causes": CAUSES}, **options)

    return trained


def latents(run, causes):
    code = run.seen.trained.encode(images(causes))
    return code.values[..., 0]


def test_every_model_is_tested():
    assert set(SUPERVISED) == {*OPTIONS, "multi_map_tsne"}


@pytest.mark.parametrize("model", OPTIONS)
def test_the_factors_become_named_concepts_in_the_table_and_the_report(told, model, tmp_path):
    run = told(model)
    for name, cause in zip("xy", CAUSES.T, strict=False):
        column = np.array(run.seen.items.columns[name])
        right = np.mean((column == column[cause.argmax()]) == (cause > 0))
        assert right > 0.88
    page = dvae.write_report(tmp_path / "report.html", encoded=run.seen).read_text()
    assert f"by {model}, trained on" in page
    assert "without labels" not in page
    assert ("Reconstructions" in page) == (model != "siamese")


def test_ssvae_draws_another_class_in_the_same_style(told):
    run = told("ssvae")
    low, high = (
        causes_in(
            np.array([dvae.edit(run.seen, str(i), {"x": v}) for i in range(12)]).reshape(12, -1)
            / 255
        )
        for v in ("low", "high")
    )
    assert np.mean(high[:, 0] - low[:, 0]) > 0.5
    assert np.abs(high[:, 2] - low[:, 2]).mean() < 0.15


def test_ssvae_marginalises_the_missing_classes_without_bias():
    model = build_model("ssvae", {"latents": 2}, (32, 32, 1))
    model.supervise(Supervision(tuple(Factor(k, tuple(k), (), (), False) for k in ("ab", "abc"))))
    x = np.float32([1, -1, 0.5])
    weights = jax.tree.map(jnp.asarray, model.init(np.random.default_rng(0), x[None]))
    q, noise = jnp.array([[0.3, 0.7, 0], [0.2, 0.5, 0.3]]), jnp.array([0.3, -0.2])

    def enumerated(q):
        pairs = np.array(list(itertools.product(range(2), range(3))))
        costs = model.cost(weights, x, jax.nn.one_hot(pairs, 3), noise)
        return (q[0, pairs[:, 0]] * q[1, pairs[:, 1]]) @ costs

    def estimated(q):
        keys = jax.random.split(jax.random.key(0), 20_000)
        return jax.vmap(lambda key: model.expected_cost(weights, x, q, noise, key))(keys).mean()

    (value, slope), (true, true_slope) = (
        jax.jit(jax.value_and_grad(f))(q) for f in (estimated, enumerated)
    )
    np.testing.assert_allclose(value, true, rtol=0.01)
    np.testing.assert_allclose(slope[q > 0], true_slope[q > 0], rtol=0.03)


def test_cross_covariance_keeps_the_classes_out_of_the_free_latents(told):
    def leak(run):
        return correlations(run.seen.code.values[:, 2:, 0], CAUSES[:, :2] > 0).max()

    assert leak(told("cross_covariance")) < 0.2 < 0.4 < leak(told("cross_covariance", penalty=0))
    y, z = np.random.default_rng(0).normal(size=(2, 50, 3))
    penalty = cross_covariance.cross_covariance(y, z, Context(None, 1, jnp.mean))
    np.testing.assert_allclose(penalty, np.sum(np.cov(y.T, z.T, ddof=0)[:3, 3:] ** 2) / 2, 1e-4)


def test_a_clamped_latent_of_dc_ign_carries_only_its_factor(told):
    sizes = correlations(latents(told("dc_ign"), CAUSES)[:, :3])
    assert sizes.diagonal().min() > 0.95
    assert sizes[~np.eye(3, dtype=bool)].max() < 0.15


def test_siamese_brings_new_equal_pairs_together_whatever_else_differs(told):
    run, (a, b, _) = told("siamese"), 2 * FRESH
    first, second = (run.encode(pictures(c)).values for c in (a, b))
    distances = np.linalg.norm(first - second, axis=-1)
    assert np.mean((distances < 0.5) == ((a > 0) == (b > 0))[:, :2]) > 0.8


def test_triplet_vae_answers_new_triplets_through_each_factors_mask(told):
    run, causes = told("triplet_vae"), 2 * FRESH.swapaxes(0, 1)
    x = project(run.params["subspace"], images(causes.reshape(-1, 3))).reshape(200, 3, -1)
    losses = run.seen.trained.model.triplet_losses(run.params["weights"], x)
    apart = np.abs(causes[:, 1:, :2] - causes[:, :1, :2])
    right = (losses < np.log(2))[:, :, None] == (apart[:, 0] < apart[:, 1])[:, None]
    own, other = right.mean(0)[[0, 1], [0, 1]], right.mean(0)[[0, 1], [1, 0]]
    assert own.min() > 0.85
    assert other.max() < 0.65


def test_its_divergence_is_jensen_shannon_for_near_gaussians():
    grid = np.linspace(-10, 10, 20_001)
    true = jensenshannon(norm.pdf(grid, 0, 1), norm.pdf(grid, 0.1, 1.05)) ** 2
    found = triplet_vae.divergence(Normal(0.0, 0.0), Normal(0.1, np.log(1.05)))
    np.testing.assert_allclose(found, true, rtol=0.02)


@pytest.mark.parametrize("options", [{}, {"transform": "multiplicative"}, {"transform": "deep"}])
def test_an_analogy_is_completed(told, options):
    run, (a, c, step) = told("analogy", **options), FRESH
    step = step * [1, 0, 0] + np.sign(step) * [0.2, 0, 0]
    model, weights = run.seen.trained.model, run.params["weights"]
    guess = model.complete(weights, *(latents(run, causes) for causes in (a, a + step, c)))
    drawn = to_pixels(
        run.params["subspace"], np.asarray(model.reconstruct(weights, guess[..., None]))
    )
    assert np.abs(causes_in(drawn) - (c + step)).mean(0).max() < 0.2 * np.abs(step[:, 0]).mean()


def test_the_swap_takes_one_factor_from_another_image(told):
    run, (a, b, _) = told("analogy"), 2 * FRESH
    values = run.encode(pictures(a)).values
    values[:, 0] = run.encode(pictures(b)).values[:, 0]
    assert np.abs(causes_in(run.decode(values)) - np.where([1, 0, 0], b, a)).mean(0).max() < 0.15


def test_transforming_ae_draws_the_change_that_it_is_told(told):
    run = told("transforming_ae")
    changes, moved = run.seen.trained.supervision.constraints, latents(run, FRESH[0])
    own = changes.factors == 0
    unit = np.mean(changes.unit_amounts()[own] / changes.amounts[own])
    moved[:, 0] += 0.25 * unit  # A quarter of the ranks is half a unit of the slider.
    points = run.seen.trained.model.reconstruct(run.params["weights"], moved[..., None])
    drawn = causes_in(to_pixels(run.params["subspace"], np.asarray(points)))
    np.testing.assert_allclose((drawn - FRESH[0]).mean(0), [0.5, 0, 0], atol=0.1)


def test_disbm_infers_a_fixed_point_of_its_energy_and_disentangles(told):
    run = told("disbm")
    weights, x = run.params["weights"], project(run.params["subspace"], images(FRESH[0]))
    m, h = disbm.mean_field(weights, x, rounds=30)
    slopes = jax.grad(lambda m, h: disbm.energy(weights, x, m, h).sum(), (0, 1))(m, h)
    for units, slope in zip((m, h), slopes, strict=True):
        np.testing.assert_allclose(units, jax.nn.sigmoid(-slope), atol=0.01)
    named = [run.seen.read(concept).scores for concept in run.seen.concepts.shown[:2]]
    sizes = correlations(np.stack(named, axis=1))
    assert sizes.diagonal().min() > 0.8
    assert sizes[~np.eye(2, 3, dtype=bool)].max() < 0.3


def test_multiple_maps_hold_intransitive_similarities_and_no_new_image(train_on, tmp_path):
    """Each of two hubs is near four spokes of its own, which are far from each other."""
    pairs = np.array(list(itertools.combinations(range(10), 2)))
    near = (pairs[:, 0] % 5 == 0) & (pairs[:, 0] // 5 == pairs[:, 1] // 5)
    rows = np.column_stack([pairs, 1 - near]).tolist()
    write_table(tmp_path / "far.csv", ["a", "b", "distance"], rows)
    world = {"pictures": pictures(CAUSES[:10])}
    options = SHORT | {"constraints": tmp_path / "far.csv", "learning_rate": 0.1, "batch_size": 256}

    def contrast(views):
        run = train_on("multi_map_tsne", world, views=views, **options)
        affinities = multi_map_tsne.affinity(run.params["weights"], pairs)
        return run, affinities[near].sum() / affinities.sum()

    (_, one), (run, four) = contrast(1), contrast(4)
    assert one < 0.7 < 0.8 < four
    assert np.array_equal(run.encode(world["pictures"][::-1]).values, run.seen.code.values[::-1])
    with pytest.raises(dvae.DvaeError, match="cannot encode images that it was not trained on"):
        run.encode(pictures(FRESH[0]))
    with pytest.raises(dvae.DvaeError, match="2 of the 12 have none"):
        train_on("multi_map_tsne", {"pictures": pictures(CAUSES[:12])}, **options)

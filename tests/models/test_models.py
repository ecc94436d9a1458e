import jax
import jax.numpy as jnp
import numpy as np
import pytest
from sklearn.decomposition import PCA

from dvae.data.generated import generated_images
from dvae.data.image_set import Preparation
from dvae.errors import DvaeError
from dvae.models.request import make_request
from dvae.models.spectrum import Spectrum, beta_that_keeps
from dvae.models.table import build_model, model_config
from dvae.runs.presets import PRESETS
from dvae.training.checkpoints import Checkpoints
from dvae.training.session import Session
from dvae.training.step import Context, make_optimiser

SHAPE = (32, 32, 3)
PENALTIES = {"gmm_stick": "breaks", "beta_tcvae": "total_correlation", "qlae": "quantisation"}
VARIANTS = [
    ("gmm_full", {"kl": "sampled", "likelihood": "bernoulli", "network": "thesis"}),
    ("gmm_mean_field", {"likelihood": "gaussian_heads"}),
    ("gmm_anchored", {"anchored": 2}),
    ("beta_vae", {"precision": "bfloat16", "network": "thesis"}),
    ("gumbel", {"prior": "gaussian_cdf", "kl": "relaxed"}),
    ("gmm_full", {"network": "conv", "likelihood": "correlated", "shift": 2}),
    ("gmm_stick", {}),
    ("beta_tcvae", {}),
    ("qlae", {}),
]


@pytest.fixture(scope="module")
def images():
    return np.array(generated_images("chairs:count=60", Preparation(32)).images)


@pytest.mark.parametrize(("name", "options"), VARIANTS)
def test_every_weight_gets_a_gradient_and_the_code_is_consistent(images, name, options):
    model = build_model(name, {"latents": 4, "categories": 5, "beta": 3} | options, SHAPE)
    params = model.init(images)
    context = Context(jax.random.split(jax.random.key(0), 8), jnp.ones(()), jnp.mean)

    def loss(params):
        terms = model.objective(params, images[:8], context)
        return terms["loss"].mean(), terms

    gradient, terms = jax.jit(jax.grad(loss, has_aux=True))(params)
    cost = terms["kl"] + (terms[PENALTIES[name]] if name in PENALTIES else 0)
    np.testing.assert_allclose(terms["loss"], terms["reconstruction"] + 3 * cost, rtol=1e-4)
    assert not any(leaf.any() for leaf in jax.tree.leaves(jax.device_get(gradient.pop("fixed"))))
    assert all(0 < np.abs(leaf).max() < np.inf for leaf in jax.tree.leaves(gradient))

    code = model.encode(params, images)
    assert code.classes.shape == (60, 4)
    assert np.shape(model.learnt_levels(params)) == (4, 5, code.values.shape[-1])
    np.testing.assert_allclose(code.probabilities.sum(-1), 1, atol=1e-5)
    assert np.mean(code.classes == code.probabilities.argmax(-1)) > 0.95
    assert model.decode(params, code.values).shape == images.shape

    kls, means = model.usage(params, images[:8])
    assert kls.shape == means.shape[:2] == (8, 4)
    if name in ("beta_vae", "qlae", "gmm_stick"):  # These train on that very KL.
        np.testing.assert_allclose(kls.sum(1), terms["kl"], rtol=1e-3)

    estimate = model.estimate(params, images[:8], context.keys, 200, 0.05)
    assert np.all(estimate.log_likelihood >= estimate.elbo - 0.01)
    if name in ("beta_vae", "qlae"):  # For the others, the two KLs are of different variables.
        np.testing.assert_allclose(estimate.rate, terms["kl"], atol=0.5)
    assert model.decode(params, model.sample(params, context.keys)).shape == images[:8].shape


def test_anchored_latents_are_binned_and_the_rest_take_the_nearest_component():
    space = build_model("gmm_anchored", {"latents": 2, "categories": 3, "anchored": 1}, SHAPE).space
    means = jnp.array([[-1.2, -1.2], [1.2, 1.2], [0.9, 1.6]])
    assert space.code({}, [means, jnp.zeros_like(means)])[1].tolist() == [[0, 1], [2, 1], [1, 2]]
    np.testing.assert_allclose(space.levels({})[..., 0], [[-2, 0, 2], [-3, 0, 3]], atol=1e-6)


def test_a_stick_latent_drops_its_rare_classes_and_numbers_the_rest_in_order(images):
    model = build_model("gmm_stick", {"latents": 3, "beta": 1}, SHAPE)
    # The components lie at -3, 3, 0, -1.5 and 1.5, and a large logit ends the stick there.
    params = model.init(images) | {"sticks": jnp.array([[0, 2, 0, 0], [0, 0, 2, 0], [0.0] * 4])}
    assert model.class_counts(params).tolist() == [2, 3, 5]
    levels = np.asarray(model.learnt_levels(params))[..., 0]
    np.testing.assert_allclose(levels[1, :3], [-3, 0, 3], atol=1e-6)
    code = model.encode(params, images)
    assert not np.any(code.probabilities[:, 0, 2:])
    own = levels[np.arange(3), code.classes]
    assert np.abs(code.values[..., 0] - own).mean() < 0.75


def test_weight_decay_shrinks_the_layers_and_nothing_else(images):
    model = build_model("qlae", {"latents": 3, "schedule": "constant", "weight_decay": 5}, SHAPE)
    params, optimiser = model.init(images), make_optimiser(model.config)
    still = jax.tree.map(jnp.zeros_like, params)
    updates, _ = jax.jit(optimiser.update)(still, optimiser.init(params), params)
    layer, change = (tree["encoder"]["params"]["Dense_0"] for tree in (params, updates))
    np.testing.assert_allclose(change["kernel"], -0.005 * layer["kernel"], rtol=1e-4)
    assert not any(np.any(leaf) for leaf in jax.tree.leaves([updates["fixed"], updates["codes"]]))
    code = model.encode(params, images)
    codes = np.asarray(model.learnt_levels(params))
    np.testing.assert_allclose(code.values, codes[np.arange(3), code.classes], atol=1e-6)


def test_pca_spans_scikit_learns_components(images, tmp_path):
    model = build_model("pca", {"latents": 3}, SHAPE)
    model.fit(images, Session(tmp_path, 0))
    params = Checkpoints(tmp_path).newest().params
    values = np.asarray(model.encode(params, images).values)
    expected = PCA(3, svd_solver="full").fit_transform(images.reshape(60, -1) / 255)
    np.testing.assert_allclose(
        np.abs(np.corrcoef(values[..., 0].T, expected.T)[:3, 3:]), np.eye(3), atol=0.01
    )
    error = np.mean((model.decode(params, values) - images / 255) ** 2)
    assert error * images[0].size == pytest.approx(
        (images / 255).var(0).sum() - expected.var(0).sum(), rel=0.01
    )


@pytest.mark.parametrize("count", [1, 3, 6])
def test_the_suggested_beta_is_where_a_linear_vae_drops_its_last_latent(count):
    variances, pixels = 50 / np.arange(1, 101) ** 1.5, 400
    beta = beta_that_keeps(
        Spectrum(np.zeros(pixels), None, variances, variances.sum()), count, False
    )

    def kept(beta):
        """Minimises the loss over the decoder's variance, each latent at its best distortion."""
        noise = np.geomspace(1e-3, 1, 20_000)[:, None]
        distortion = np.minimum(variances, beta * noise)
        loss = np.sum(distortion / noise + beta * np.log(variances / distortion), axis=1)
        return np.sum(distortion[np.argmin(loss + pixels * np.log(noise[:, 0]))] < variances)

    assert (kept(0.99 * beta), kept(1.01 * beta)) == (count, count - 1)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("vae", {}, "--model=vae is not known"),
        ("pca", {"beta": 5}, "--beta does not apply to --model=pca"),
        ("gmm_full", {"beta": float("nan")}, "--beta=nan cannot be used"),
        ("gmm_full", {"categories": 1}, "--categories=1 cannot be used"),
        ("gmm_full", {"kl": "relaxed"}, "Use one of exact, sampled"),
        ("gmm_anchored", {"latents": 4}, "--anchored=10 is more than --latents=4"),
    ],
)
def test_a_bad_option_is_named(name, options, message):
    with pytest.raises(DvaeError, match=message):
        model_config(name, options)


def test_presets_hold_the_thesiss_settings_and_yield_to_flags():
    requests = {name: make_request({"preset": name}) for name in PRESETS}
    names = ("steps", "batch_size", "learning_rate", "beta", "likelihood")
    chairs, faces = requests["thesis_chairs"], requests["thesis_faces"]
    assert [chairs.options[name] for name in names] == [500_000, 16, 1e-4, 5, "bernoulli"]
    assert [faces.options[name] for name in names] == [500_000, 16, 1e-4, 250, "gaussian_heads"]
    assert (chairs.preparation.colour, faces.preparation.colour) == ("grey", "rgb")
    assert make_request({"preset": "thesis_faces", "steps": 9}).options["steps"] == 9

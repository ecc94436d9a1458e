import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from dvae.networks.conv import build as conv_network
from dvae.networks.dense import Dense
from dvae.networks.light import light_network
from dvae.networks.thesis import build as thesis_network
from dvae.parts import VaeConfig


def kernel_shapes(module, *shapes):
    arrays = [jnp.zeros(shape) for shape in shapes]
    layers = jax.eval_shape(module.init, jax.random.key(0), *arrays)["params"]
    return [layer["kernel"].shape for layer in layers.values()]


def test_the_thesis_network_is_table_c1():
    network = thesis_network(VaeConfig(), (64, 64, 3), [(160, 160), (160,)], 2)
    convolutions = [(4, 4, 3, 32), (4, 4, 32, 32), (4, 4, 32, 64), (4, 4, 64, 64)]
    encoder = convolutions + [(1024, 256)] * 2 + [(256, 160)] * 3
    decoder = [(32, 256), (256, 1024), *convolutions, (4, 4, 3, 32)]
    assert sorted(kernel_shapes(network.encoder, (1, 12288))) == sorted(encoder)
    assert sorted(kernel_shapes(network.decoder, (1, 32), (8, 12288))) == sorted(decoder)


@pytest.mark.parametrize("build", [light_network, conv_network, thesis_network])
@pytest.mark.parametrize("shape", [(32, 32, 1), (16, 48, 3), (256, 80, 3)])
def test_every_size_flattens_and_decodes(build, shape):
    network = build(VaeConfig(precision="bfloat16"), shape, [(5,), (7,)], 2)
    images = np.arange(2 * np.prod(shape)).reshape(2, *shape)
    pixels = network.flatten(images)
    np.testing.assert_array_equal(network.unflatten(pixels), images)
    key, floats = jax.random.key(0), pixels.astype(np.float32)
    heads, _ = jax.eval_shape(network.encoder.init_with_output, key, floats)
    outputs, _ = jax.eval_shape(network.decoder.init_with_output, key, floats[:, :4], floats)
    assert [head.shape for head in heads] == [(2, 5), (2, 7)]
    assert [output.shape for output in outputs] == [pixels.shape] * 2
    assert {array.dtype for array in heads + outputs} == {np.dtype("float32")}


def test_the_light_network_keeps_nested_patches_contiguous():
    rows, columns = np.indices((64, 64))
    flatten = light_network(VaeConfig(), (64, 64, 1), [(1,)], 1).flatten
    for side in (4, 8, 16):
        patch = (rows // side * 64 + columns // side)[None, ..., None]
        assert not np.ptp(flatten(patch).reshape(-1, side**2), axis=1).any()


@pytest.mark.parametrize(("products", "tolerance"), [("float32", 1e-5), ("bfloat16", 0.02)])
def test_the_dense_layer_is_flaxs_and_rounds_only_in_training(products, tolerance):
    random = np.random.default_rng(0)
    x, kernel, g = (random.standard_normal(s, np.float32) for s in [(9, 5), (5, 7), (9, 7)])
    params = {"params": {"kernel": kernel, "bias": g[0]}}
    ours, theirs = Dense(7, products=products).apply, nn.Dense(7).apply
    np.testing.assert_array_equal(ours(params, x), theirs(params, x))

    def passes(layer):
        output, pull_back = jax.vjp(layer, params, x)
        return jax.tree.leaves((output, pull_back(g)))

    for found, expected in zip(*jax.jit(lambda: (passes(ours), passes(theirs)))(), strict=True):
        np.testing.assert_allclose(found, expected, atol=tolerance * np.abs(expected).max())

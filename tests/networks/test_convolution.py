import jax
import numpy as np
import pytest
from jax import lax

from dvae.networks import convolution

LAYOUT = ("NHWC", "HWIO", "NHWC")
SHAPES = [(2, 8, 3, 5), (1, 2, 4, 4), (3, 16, 1, 32), (2, 4, 32, 64), (2, 16, 32, 32)]


def reference_down(x, kernel):
    return lax.conv_general_dilated(x, kernel, (2, 2), [(1, 1)] * 2, dimension_numbers=LAYOUT)


def reference_up(x, kernel):
    count, side, _, _ = x.shape
    fine = np.zeros((count, 2 * side, 2 * side, kernel.shape[2]), np.float32)
    return jax.linear_transpose(lambda y: reference_down(y, kernel), fine)(x)[0]


def output_and_gradients(function, x, kernel, cotangent):
    output, pull_back = jax.vjp(function, x, kernel)
    return output, *pull_back(cotangent)


@pytest.mark.parametrize("upwards", [False, True])
@pytest.mark.parametrize(("count", "side", "fine", "coarse"), SHAPES)
def test_outputs_and_gradients_equal_lax(count, side, fine, coarse, upwards):
    random = np.random.default_rng(side)
    large = random.standard_normal((count, side, side, fine), np.float32)
    small = random.standard_normal((count, side // 2, side // 2, coarse), np.float32)
    kernel = random.standard_normal((4, 4, fine, coarse), np.float32)
    if upwards:
        arrays = (small, kernel, large)
        functions = (reference_up, convolution.up, convolution.native_up)
    else:
        arrays = (large, kernel, small)
        functions = (reference_down, convolution.down, convolution.native_down)
    run = jax.jit(output_and_gradients, static_argnums=0)
    expected, *others = (run(function, *arrays) for function in functions)
    for found in others:
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-5 * np.abs(theirs).max())


def test_accelerators_get_the_native_convolutions(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    x, kernel = np.zeros((1, 4, 4, 2), np.float32), np.zeros((4, 4, 2, 2), np.float32)
    for function in (convolution.down, convolution.up):
        steps = jax.make_jaxpr(lambda x, k, f=function: f(x, k))(x, kernel).eqns
        names = {step.primitive.name for step in steps}
        assert "conv_general_dilated" in names
        assert not any("custom" in name for name in names)

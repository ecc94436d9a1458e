"""A dense layer whose gradients are written as the products that a CPU is quick at."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array


class Dense(nn.Dense):
    """`nn.Dense` on rows. Under differentiation it multiplies in `products`, and adds in float32.

    So training may be quick, while a trained model reads images alike on every machine.
    """

    products: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, inputs: Array, add_bias: bool = True) -> Array:
        kernel = self.param("kernel", self.kernel_init, (inputs.shape[-1], self.features))
        bias = self.param("bias", self.bias_init, (self.features,))
        bias = bias if add_bias else jnp.zeros_like(bias)
        operands: list[Any] = self.promote_dtype(inputs, kernel, bias, dtype=self.dtype)
        if operands[0].dtype != jnp.float32:
            return _affine(*operands)
        return _quick_affine(*operands, self.products)


def _affine(x: Array, kernel: Array, bias: Array, _products: DTypeLike = jnp.float32) -> Array:
    return x @ kernel + bias[None]


def _product(left: Array, right: Array, axis: int = 0) -> Array:
    return lax.dot_general(left, right, (((1,), (axis,)), ((), ())), None, jnp.float32)


def _forward(x: Array, kernel: Array, bias: Array, products: DTypeLike) -> tuple[Array, tuple]:
    x, kernel = x.astype(products), kernel.astype(products)
    return _product(x, kernel) + bias[None], (x, kernel)


def _backward(products: DTypeLike, saved: tuple[Array, Array], g: Array) -> tuple[Array, ...]:
    (x, kernel), g = saved, g.astype(products)
    # A row of ones gives the bias's gradient. It also keeps XLA from folding the transpose into
    # the product, which would take a slower kernel.
    both = _product(jnp.concatenate([x.T, jnp.ones((1, len(x)), products)]), g)
    return _product(g, kernel, 1), both[:-1], both[-1]


_quick_affine = jax.custom_vjp(_affine, nondiff_argnums=(3,))
_quick_affine.defvjp(_forward, _backward)

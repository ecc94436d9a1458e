"""4×4 convolutions of stride 2, down and up, with a fast path for CPUs.

XLA's CPU backend is quick at forward convolutions and slow at those that its own gradients
make. So on a CPU each gradient is written as a forward convolution. Accelerators use their
native ones. The weights and the maths are the same on both.
"""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

Fine = Float[Array, "image 2*row 2*column fine"]
Coarse = Float[Array, "image row column coarse"]
Kernel = Float[Array, "4 4 fine coarse"]

_LAYOUT = ("NHWC", "HWIO", "NHWC")


def down(x: Fine, kernel: Kernel) -> Coarse:
    """Halves the image's side."""
    return _cpu_down(x, kernel) if jax.default_backend() == "cpu" else native_down(x, kernel)


def up(x: Coarse, kernel: Kernel) -> Fine:
    """Doubles the image's side: the transpose of `down`."""
    return _cpu_up(x, kernel) if jax.default_backend() == "cpu" else native_up(x, kernel)


def native_down(x: Fine, kernel: Kernel) -> Coarse:
    return lax.conv_general_dilated(x, kernel, (2, 2), "SAME", dimension_numbers=_LAYOUT)


def native_up(x: Coarse, kernel: Kernel) -> Fine:
    return lax.conv_transpose(
        x, kernel, (2, 2), "SAME", dimension_numbers=_LAYOUT, transpose_kernel=True
    )


def _upsample(x: Coarse, kernel: Kernel) -> Fine:
    count, rows, columns, _ = x.shape
    fine, coarse = kernel.shape[2:]
    taps = kernel.reshape(2, 2, 2, 2, fine, coarse)[::-1, :, ::-1]
    taps = taps.transpose(0, 2, 5, 1, 3, 4).reshape(2, 2, coarse, 4 * fine)
    y = lax.conv_general_dilated(x, taps, (1, 1), [(1, 1)] * 2, dimension_numbers=_LAYOUT)
    y = y.reshape(count, rows + 1, columns + 1, 2, 2, fine).transpose(0, 1, 3, 2, 4, 5)
    return y.reshape(count, 2 * rows + 2, 2 * columns + 2, fine)[:, 1:-1, 1:-1]


def _kernel_gradient(fine: Fine, coarse: Coarse) -> Kernel:
    gradient = lax.conv_general_dilated(
        jnp.swapaxes(fine, 0, 3),
        coarse.transpose(1, 2, 0, 3),
        (1, 1),
        [(1, 1)] * 2,
        rhs_dilation=(2, 2),
        dimension_numbers=_LAYOUT,
    )
    return gradient.transpose(1, 2, 0, 3)


_cpu_down = jax.custom_vjp(native_down)
_cpu_down.defvjp(
    lambda x, kernel: (native_down(x, kernel), (x, kernel)),
    lambda saved, g: (_upsample(g, saved[1]), _kernel_gradient(saved[0], g)),
)
_cpu_up = jax.custom_vjp(_upsample)
_cpu_up.defvjp(
    lambda x, kernel: (_upsample(x, kernel), (x, kernel)),
    lambda saved, g: (native_down(g, saved[1]), _kernel_gradient(g, saved[0])),
)

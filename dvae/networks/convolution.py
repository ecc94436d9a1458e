"""4×4 convolutions of stride 2, down and up, with a fast path for CPUs.

XLA's CPU backend is quick at forward convolutions and slow at those that its own gradients
make. So on a CPU each gradient is written as a forward convolution. Accelerators use their
native ones. The weights and the maths are the same on both.
"""

import functools
import itertools

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

Fine = Float[Array, "image 2*row 2*column fine"]
Coarse = Float[Array, "image row column coarse"]
Kernel = Float[Array, "4 4 fine coarse"]

_LAYOUT = ("NHWC", "HWIO", "NHWC")
_THIN = 3  # Channels. Pixels have so few that their layers need other forms.
# For an even and for an odd output: the kernel's taps, each with its offset in the padded input.
_TAPS = (((1, 1), (3, 0)), ((2, 1), (0, 2)))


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
    """Each of the four phases of the output is a 2×2 convolution of the input."""
    count, rows, columns, coarse = x.shape
    fine = kernel.shape[2]
    if fine <= _THIN:
        # Too few channels for a convolution to be fast: one product, then shifted sums.
        spread = x.reshape(-1, coarse) @ kernel.reshape(-1, coarse).T
        spread = _padded(spread.reshape(count, rows, columns, 4, 4, fine))

        def phase(a: int, b: int) -> Array:
            taps = itertools.product(_TAPS[a], _TAPS[b])
            parts = [spread[:, u : u + rows, v : v + columns, i, j] for (i, u), (j, v) in taps]
            return functools.reduce(jnp.add, parts)

        def interleave(even: Array, odd: Array, axis: int) -> Array:
            return jnp.stack([even, odd], axis)
    else:
        flipped = jnp.swapaxes(kernel[::-1, ::-1], 2, 3)

        def phase(a: int, b: int) -> Array:
            padding = [(1 - a, a), (1 - b, b)]
            return lax.conv_general_dilated(
                x, flipped[a::2, b::2], (1, 1), padding, dimension_numbers=_LAYOUT
            )

        def interleave(even: Array, odd: Array, axis: int) -> Array:
            # The same as stacking, but it stays vectorised when fused with the activation.
            first = (jnp.arange(2) == 0).reshape((1,) * axis + (2,) + (1,) * (even.ndim - axis))
            return jnp.where(first, jnp.expand_dims(even, axis), jnp.expand_dims(odd, axis))

    top, bottom = (interleave(phase(a, 0), phase(a, 1), 3) for a in (0, 1))
    return interleave(top, bottom, 2).reshape(count, 2 * rows, 2 * columns, fine)


def _kernel_gradient(fine: Fine, coarse: Coarse) -> Kernel:
    if fine.shape[-1] <= _THIN:
        return _kernel_gradient_by_patches(fine, coarse)
    # One dilated convolution, with the image and channel axes exchanged.
    gradient = lax.conv_general_dilated(
        jnp.swapaxes(fine, 0, 3),
        coarse.transpose(1, 2, 0, 3),
        (1, 1),
        [(1, 1)] * 2,
        rhs_dilation=(2, 2),
        dimension_numbers=_LAYOUT,
    )
    return gradient.transpose(1, 2, 0, 3)


def _kernel_gradient_by_patches(fine: Fine, coarse: Coarse) -> Kernel:
    count, rows, columns, channels = coarse.shape
    blocks = _padded(fine).reshape(count, rows + 1, 2, columns + 1, -1)
    shifts = itertools.product((0, 1), repeat=3)
    parts = [blocks[:, i : i + rows, a, j : j + columns] for i, a, j in shifts]
    patches = jnp.concatenate(parts, axis=-1).reshape(count * rows * columns, -1)
    # The barrier keeps the transpose out of the product, which would take a slower kernel.
    gradient = lax.optimization_barrier(patches.T) @ coarse.reshape(-1, channels)
    return gradient.reshape(4, 4, -1, channels)


def _padded(x: Array) -> Array:
    return jnp.pad(x, [(0, 0), (1, 1), (1, 1)] + [(0, 0)] * (x.ndim - 3))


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

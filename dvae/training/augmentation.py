"""Random changes to a batch of images, made from each example's own key."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Shaped

Images = Shaped[Array, "image row column channel"]

_STREAM = 1000  # Keeps these draws apart from the latents' noise, which splits the same keys.


def random_shifts(images: Images, keys: Array, most: int) -> Images:
    """Moves each image by up to `most` pixels along each axis. Its edge fills the gap."""
    _, rows, columns, channels = images.shape
    padded = jnp.pad(images, [(0, 0), (most, most), (most, most), (0, 0)], mode="edge")

    def shifted(lines: Array, key: Array) -> Array:
        top, left = jax.random.randint(jax.random.fold_in(key, _STREAM), (2,), 0, 2 * most + 1)
        return jax.lax.dynamic_slice(lines, (top, left * channels), (rows, columns * channels))

    return jax.vmap(shifted)(padded.reshape(*padded.shape[:2], -1), keys).reshape(images.shape)

"""Our training step, the same step on JAX's own convolutions, and the machine's limit."""

import functools
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from dvae.models import gmm_full
from dvae.models.code import Images
from dvae.models.vae import Vae
from dvae.networks import conv, light, thesis
from dvae.training.batches import batches, image_examples, steps_a_call
from dvae.training.loop import LOG_EVERY
from dvae.training.step import initial_state, make_step, replicate

BETA = 5.0


class JaxTrainer:
    """Steps as `train` takes them, with its input pipeline. `plain` uses `lax.conv`."""

    def __init__(
        self, network: str, images: Images, batch_size: int, products: str, plain: bool = False
    ) -> None:
        config = gmm_full.Config(
            products=products,
            network=network,
            likelihood="bernoulli",
            beta=BETA,
            batch_size=batch_size,
            learning_rate=1e-4,
            schedule="constant",
            clip=0,
            steps=10**9,
        )
        builders = {"light": light.build, "conv": conv.build}
        build = builders.get(network, functools.partial(thesis.build, plain=plain))
        model = Vae(config, images.shape[1:], gmm_full.Space(config), build)
        self._state = replicate(initial_state(model.init(images), config))
        self._step = make_step(model.objective, config, config.steps)
        self._examples = image_examples(images)
        self.steps_a_call = steps_a_call(self._examples, config, 0, LOG_EVERY)
        self._batches = functools.partial(batches, self._examples, config, 0, self.steps_a_call)
        self._stream = self._batches()

    def __call__(self, calls: int) -> None:
        for done in range(1, calls + 1):
            self._state, metrics = self._step(self._state, next(self._stream))
            if done * self.steps_a_call % LOG_EVERY == 0 or done == calls:
                jax.block_until_ready((self._state, metrics))

    def input_seconds(self, calls: int = 10) -> float:
        """What it costs to read one batch and put it on a device, with no step to hide behind."""
        stream, began = self._batches(), time.perf_counter()
        for _ in range(calls):
            jax.block_until_ready(jax.device_put(next(stream)))
        stream.close()
        return (time.perf_counter() - began) / (calls * self.steps_a_call)


def flops_an_image(network: str) -> int:
    """Two for each multiply-add, forwards and for both gradients, on a grey 64×64 image."""
    dense = 1024 * 256 * (3 if network == "thesis" else 2) + 256 * (3 * 64 + 32)
    # Output positions, values that each one reads, and output channels.
    layers = [(256, 16, 24), (64, 96, 48), (16, 192, 64)]
    if network == "conv":
        layers = [(256, 16, 24), (64, 384, 48), (16, 768, 64)]
    if network == "thesis":
        layers = [(1024, 16, 32), (256, 512, 32), (64, 512, 64), (16, 1024, 64)]
    products = [int(np.prod(layer)) for layer in layers]
    return 6 * (dense + 2 * sum(products)) - 2 * products[0]  # The pixels need no gradient.


def matrix_product(side: int = 1024) -> tuple[Callable[[int], None], int]:
    """A function that multiplies two large matrices that many times, and the flops of one."""
    matrix: Any = jnp.ones((side, side))
    multiply = jax.jit(jnp.matmul)

    def run(count: int) -> None:
        for _ in range(count):
            multiply(matrix, matrix).block_until_ready()

    return run, 2 * side**3

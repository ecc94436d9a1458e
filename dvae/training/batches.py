"""Batches as a function of the step, so that a resumed run sees what an unbroken one would."""

import collections
import functools
import math
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from dvae.training.step import AXIS, Batch, TrainingConfig, device_mesh

_AHEAD = 2
# Bytes. Up to here, a loop of steps was up to a fifth quicker on a CPU than a dispatch for each.
# With 64 colour images of 64×64 it was slower, since slicing them is not vectorised.
_SMALL_BATCH = 1 << 18
_RESIDENT_SHARE = 0.25  # Of a device's memory.


class Examples(NamedTuple):
    """`size` examples. `read` maps an array of indices to arrays with the same leading axes."""

    size: int
    read: Callable[[NDArray[np.int64]], Any]


def image_examples(images: NDArray[np.uint8]) -> Examples:
    """Keeps the images on one host's accelerators if they fit, so that only indices travel."""
    if jax.process_count() > 1 or images.nbytes > _RESIDENT_SHARE * _device_bytes():
        return Examples(len(images), images.__getitem__)
    whole, split = (jax.NamedSharding(device_mesh(), p) for p in (jax.P(), jax.P(AXIS)))
    # Flat, because a TPU pads a short last axis.
    resident = jax.device_put(np.asarray(images).reshape(len(images), -1), whole)
    take = jax.jit(
        lambda rows, indices: rows[indices].reshape(*indices.shape, *images.shape[1:]),
        out_shardings=split,
    )
    return Examples(len(images), functools.partial(take, resident))


def _device_bytes() -> int:
    """Zero for a CPU, which reads the images where they lie."""
    return (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", 0)


def batch_indices(count: int, config: TrainingConfig, step: int) -> NDArray[np.int64]:
    """The step's slice of an endless chain of shuffled epochs."""
    epochs, places = np.divmod(step * config.batch_size + np.arange(config.batch_size), count)
    parts = [_shuffled(count, config.seed, int(e))[places[epochs == e]] for e in np.unique(epochs)]
    return np.concatenate(parts)


@functools.lru_cache(maxsize=2)
def _shuffled(count: int, seed: int, epoch: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, epoch]).permutation(count)


def local_positions(batch_size: int) -> NDArray[np.int32]:
    """This host's places in the batch, as [device, example], padded to fill every device."""
    each = -(-batch_size // jax.device_count())
    positions = np.arange(each * jax.device_count(), dtype=np.int32).reshape(-1, each)
    return positions[[device.process_index == jax.process_index() for device in jax.devices()]]


def steps_a_call(examples: Examples, config: TrainingConfig, start: int, most: int) -> int:
    """How many steps to dispatch at once: one, or for small batches a divisor of `most`.

    It also divides the first and the last step's numbers, so that one compilation serves the run.
    """
    one = examples.read(np.zeros(local_positions(1).shape, np.int64))
    size = sum(x.nbytes // len(x) for x in jax.tree.leaves(one)) * config.batch_size
    return math.gcd(most, start, config.steps) if size <= _SMALL_BATCH else 1


def batches(
    examples: Examples, config: TrainingConfig, start: int, together: int = 1
) -> Generator[Batch, None, None]:
    """This host's share of each `together` batches from step `start` on, read ahead in a thread."""
    positions = local_positions(config.batch_size)

    def read(first: int) -> Batch:
        whole = (batch_indices(examples.size, config, first + k) for k in range(together))
        own = np.hstack([indices[positions % config.batch_size] for indices in whole])
        return Batch(examples.read(own), positions)

    with ThreadPoolExecutor(1) as reader:
        ahead: collections.deque[Future[Batch]] = collections.deque()
        for step in range(start, config.steps, together):
            ahead.append(reader.submit(read, step))
            if len(ahead) > _AHEAD:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()

"""Batches as a function of the step, so that a resumed run sees what an unbroken one would."""

import collections
import functools
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from dvae.training.step import Batch, TrainingConfig

_AHEAD = 2


class Examples(NamedTuple):
    """`size` examples. `read` maps an array of indices to arrays with the same leading axes."""

    size: int
    read: Callable[[NDArray[np.int64]], Any]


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


def batches(examples: Examples, config: TrainingConfig, start: int) -> Generator[Batch, None, None]:
    """This host's share of each batch from step `start` on, read ahead in a thread."""
    positions = local_positions(config.batch_size)

    def read(step: int) -> Batch:
        indices = batch_indices(examples.size, config, step)
        return Batch(examples.read(indices[positions % config.batch_size]), positions)

    with ThreadPoolExecutor(1) as reader:
        ahead: collections.deque[Future[Batch]] = collections.deque()
        for step in range(start, config.steps):
            ahead.append(reader.submit(read, step))
            if len(ahead) > _AHEAD:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()

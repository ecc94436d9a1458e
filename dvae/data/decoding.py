"""Decoding a source's entries on all cores, in order and in bounded memory."""

import errno
import functools
import itertools
import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dvae.data.image_set import Preparation
from dvae.data.pixels import NOT_AN_IMAGE, prepare
from dvae.data.source import Decoded, Entry, Source, UnusableImageError, file_kind
from dvae.errors import DvaeError

CHUNK_ENTRIES = 512
_CHUNK_BYTES = 1 << 27
_MAX_THREADS = 16
# Any other system error may pass, so it must not be cached as a fault of the image.
_LASTING = (None, errno.ENOENT, errno.EACCES, errno.EPERM, errno.ELOOP, errno.ENOTDIR)


class Outcome(NamedTuple):
    """What became of one entry. With nothing but a name, it was not an image."""

    name: str
    pixels: NDArray[np.uint8] | None = None
    labels: Mapping[str, str] = {}
    fault: str | None = None
    attributes: bytes | None = None


def decode_chunks(source: Source, start: int, preparation: Preparation) -> Iterator[list[Outcome]]:
    """The outcome of every entry from number `start` on.

    Pillow releases the interpreter's lock, so threads do as well as processes; and a process
    that has used JAX cannot safely fork.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    threads = min(cores or 1, _MAX_THREADS)
    with ThreadPoolExecutor(threads) as pool:

        def run(jobs: list[Callable[[], Outcome]]) -> list[Outcome]:
            step = -(
                -len(jobs) // (4 * threads)
            )  # A future an image costs more than a small image.
            shares = [jobs[first : first + step] for first in range(0, len(jobs), step)]
            done = pool.map(lambda share: [job() for job in share], shares)
            return list(itertools.chain.from_iterable(done))

        jobs, held = [], 0
        for entry in itertools.islice(source.entries(), start, None):
            job, size = _begin(entry, source.numbered, preparation)
            jobs.append(job)
            held += size
            if len(jobs) == CHUNK_ENTRIES or held > _CHUNK_BYTES:
                yield run(jobs)
                jobs, held = [], 0
        if jobs:
            yield run(jobs)


def _begin(
    entry: Entry, numbered: bool, preparation: Preparation
) -> tuple[Callable[[], Outcome], int]:
    kind = "picture" if numbered else file_kind(entry.name)
    if kind in ("other", "litter"):
        return functools.partial(Outcome, entry.name), 0
    try:
        work, size = entry.read()
    except UnusableImageError as error:
        return functools.partial(Outcome, entry.name, fault=str(error)), 0
    return functools.partial(_finish, entry.name, work, preparation, kind == "maybe"), size


def _finish(
    name: str, work: Callable[[], Decoded | bytes], preparation: Preparation, unsure: bool
) -> Outcome:
    try:
        result = work()
        if isinstance(result, bytes):
            return Outcome(name, attributes=result)
        pixels = prepare(result.image, preparation)
        return Outcome(name, pixels, result.labels)
    except UnusableImageError as error:
        return Outcome(name, fault=None if unsure and str(error) == NOT_AN_IMAGE else str(error))
    except MemoryError as error:  # No fault of the image, so it must not be cached as one.
        raise DvaeError(
            f"{name}: there is not enough memory to decode it. Save it at a smaller size, or "
            "allow more memory, and run the same command to go on."
        ) from error
    except Exception as error:  # Decoders raise almost any type for a damaged file.
        cause = getattr(error, "strerror", None) or str(error)[:200] or type(error).__name__
        if getattr(error, "errno", None) not in _LASTING:
            raise DvaeError(
                f"{name}: cannot read it just now ({cause}). Check the disk or the network, and "
                "run the same command to go on."
            ) from error
        return Outcome(name, fault=f"cannot be decoded ({cause})")

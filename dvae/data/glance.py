"""A look at a source that decodes few of its images, or none."""

import dataclasses
import itertools
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from dvae.data.decoding import decode_chunks
from dvae.data.image_set import Preparation
from dvae.data.load import open_source
from dvae.data.source import Entry, Source, file_kind


def count_pictures(source: str) -> int:
    """How many of its entries may be images. Some may yet turn out to be broken."""
    opened = open_source(source)[1]
    if opened.numbered and opened.count is not None:
        return opened.count
    return sum(1 for _ in _pictures(opened))


def sample_pictures(source: str, step: int, preparation: Preparation) -> list[NDArray[np.uint8]]:
    """One in every `step` of its images, each with 1 or 3 channels. They are not cached."""
    opened = open_source(source)[1]
    sample = dataclasses.replace(
        opened, entries=lambda: itertools.islice(_pictures(opened), 0, None, step)
    )
    outcomes = itertools.chain.from_iterable(decode_chunks(sample, 0, preparation))
    return [outcome.pixels for outcome in outcomes if outcome.pixels is not None]


def _pictures(source: Source) -> Iterator[Entry]:
    for entry in source.entries():
        if source.numbered or file_kind(entry.name) in ("picture", "maybe"):
            yield entry

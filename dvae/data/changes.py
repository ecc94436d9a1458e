"""A run's `images.npz`, which lists its images as last seen, and what has changed since."""

import contextlib
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dvae.data.cache import copy_rows
from dvae.data.image_set import ImageSet
from dvae.data.load import is_built_in
from dvae.data.store import begin_fingerprint
from dvae.errors import DvaeError
from dvae.runs.arrays import read_arrays, write_arrays
from dvae.runs.config import RunConfig
from dvae.tables.sheet import listed

FORMAT_VERSION = 1
FILE_NAME = "images.npz"


class Listing(NamedTuple):
    """Some images, with a hash of each one's prepared pixels. 0 stands for an unknown hash."""

    fingerprint: str
    hashes: dict[str, int]


class Changes(NamedTuple):
    """Ids, by what has become of them."""

    kept: list[str]
    added: list[str]
    removed: list[str]
    replaced: list[str]

    @property
    def is_same_collection(self) -> bool:
        """Whether half of the earlier images, or half of the present ones, are unchanged."""
        fewer = len(self.replaced) + min(len(self.added), len(self.removed))
        return len(self.kept) >= max(1, fewer)

    def __str__(self) -> str:
        kinds = {"added": self.added, "removed": self.removed, "replaced": self.replaced}
        return "; ".join(f"{len(i):,} {kind} ({listed(i, 3)})" for kind, i in kinds.items() if i)


def are_files(source: str, ids: Sequence[str]) -> bool:
    """Whether the images have names of their own, which last when others come and go."""
    numbered = all(item == str(row) for row, item in enumerate(ids))
    return not (is_built_in(source) or numbered)


def listing_of(images: ImageSet) -> Listing:
    each = (copy_rows(images.images, row).tobytes() for row in range(len(images.ids)))
    hashes = (int.from_bytes(hashlib.sha256(pixels).digest()[:7]) + 1 for pixels in each)
    return Listing(images.fingerprint, dict(zip(images.ids, hashes, strict=True)))


def changes(before: Listing, now: Listing) -> Changes:
    both = [item for item in now.hashes if item in before.hashes]
    same = {item for item in both if before.hashes[item] in (0, now.hashes[item])}
    return Changes(
        kept=[item for item in both if item in same],
        added=[item for item in now.hashes if item not in before.hashes],
        removed=[item for item in before.hashes if item not in now.hashes],
        replaced=[item for item in both if item not in same],
    )


def write_listing(folder: Path, listing: Listing) -> None:
    """A run on a disk that cannot be written only says again what has changed."""
    text = "\0".join([listing.fingerprint, *listing.hashes]).encode()
    hashes = np.array(list(listing.hashes.values()), np.int64)
    with contextlib.suppress(DvaeError):
        arrays = {"ids": np.frombuffer(text, np.uint8), "hashes": hashes}
        write_arrays(folder / FILE_NAME, FORMAT_VERSION, arrays)


def read_listing(folder: Path) -> Listing | None:
    """None if it cannot be read, or if release 0.2 made the run and it has not been used since."""
    try:
        arrays = read_arrays(folder / FILE_NAME, FORMAT_VERSION)
    except DvaeError:  # It can be made again.
        return None
    if arrays is None:
        return None
    fingerprint, *ids = arrays["ids"].tobytes().decode().split("\0")
    return Listing(fingerprint, dict(zip(ids, arrays["hashes"].tolist(), strict=True)))


def last_seen(folder: Path, config: RunConfig, images: ImageSet) -> Listing | None:
    """The run's listing. Without one, it is made from the ids among the run's features."""
    if listing := read_listing(folder):
        return listing
    for path in folder.glob(f"features/{'?' * 16}.npz"):
        with contextlib.suppress(DvaeError, KeyError):
            ids = (read_arrays(path, 1) or {})["ids"].tobytes().decode().split("\0")
            rows = {item: row for row, item in enumerate(images.ids)}
            if not rows.keys() >= set(ids):
                return Listing(config.data_fingerprint, dict.fromkeys(ids, 0))
            # All are still there, so the fingerprint tells whether they are the same pictures.
            digest = begin_fingerprint(ids, config.preparation["size"], images.images.shape[-1])
            for item in ids:
                digest.update(copy_rows(images.images, rows[item]).tobytes())
            if digest.hexdigest() == config.data_fingerprint:
                return Listing(config.data_fingerprint, dict.fromkeys(ids, 0))
    return None


def is_same_collection(folder: Path, config: RunConfig, source: str, images: ImageSet) -> bool:
    """Whether these are the run's images, though some were added, removed or replaced."""
    before = last_seen(folder, config, images) if are_files(source, images.ids) else None
    if before is None:
        return False
    unchanged = before.fingerprint == images.fingerprint
    return unchanged or changes(before, listing_of(images)).is_same_collection

"""What a folder, an archive, an array and a TFDS set have in common."""

import hashlib
import os
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from PIL import Image

ATTRIBUTE_FILES = ("list_attr_celeba.txt", "list_attr_celeba.csv")

_READ = ".jpg .jpeg .jpe .jfif .png .gif .bmp .tif .tiff .webp .avif .jp2 .pbm .pgm .ppm .pnm .tga"
_UNREAD = ".heic .heif .jxl .svg .eps .psd .exr .hdr .dcm .dng .cr2 .cr3 .nef .arw .raf .orf"
_PICTURES = frozenset(f"{_READ} {_UNREAD}".split())
_LITTER = frozenset({"__macosx", "thumbs.db", "desktop.ini", "@eadir"})
_RECYCLE = frozenset({"#recycle", "@recycle", "$recycle.bin"})


class UnusableImageError(Exception):
    """One image cannot be used; the rest of its set can."""


class Decoded(NamedTuple):
    """An image that has been opened, and the labels stored with it."""

    image: Image.Image
    labels: Mapping[str, str] = {}


class Entry(NamedTuple):
    """One file or record.

    Attributes:
        name: Its id.
        read: Called in order, and before the next entry is taken. It does what cannot be done
            in parallel, and returns the rest of the work and how many bytes that holds.
    """

    name: str
    read: Callable[[], tuple[Callable[[], Decoded | bytes], int]]


@dataclass(frozen=True)
class Source:
    """Entries that come in the same order for as long as `stamp` stays the same.

    Attributes:
        stamp: Changes when any of the files does.
        entries: Only called when the cache lacks the images.
        count: How many entries there are, if that is known beforehand.
        numbered: The entries are records, named by their index, and not files.
        index: Gives the entries by name, if they can be read in any order.
    """

    stamp: str
    entries: Callable[[], Iterator[Entry]]
    count: int | None = None
    numbered: bool = False
    index: Callable[[], Mapping[str, Entry]] | None = None


def file_kind(name: str) -> Literal["picture", "maybe", "attributes", "other", "litter"]:
    """What a file's path says of it. One with no extension may be a picture."""
    path = PurePosixPath(name.lower())
    if any(is_litter(part) for part in path.parts):
        return "litter"
    if path.name in ATTRIBUTE_FILES:
        return "attributes"
    return "picture" if path.suffix in _PICTURES else "other" if path.suffix else "maybe"


def is_litter(name: str) -> bool:
    """Whether an operating system, not the user, made this file or folder."""
    return (
        (name.startswith(".") and name != "..")
        or name.lower() in _LITTER
        or name.lower() in _RECYCLE
    )


def is_recycled(path: str) -> bool:
    """Whether it is, or is in, a folder where Windows or a file server keeps deleted files."""
    return not _RECYCLE.isdisjoint(path.lower().split("/"))


def as_id(name: str) -> str:
    """A path as valid Unicode with forward slashes, the same from every system."""
    text = name.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
    parts = unicodedata.normalize("NFC", text).split("/")
    return "/".join(part for part in parts if part not in ("", "."))


def stamp_of(files: Iterable[tuple[str, os.stat_result | None]]) -> str:
    """Hashes names, sizes and times. The change time betrays an edit that keeps the others."""
    digest = hashlib.sha256()
    for name, stat in files:
        state = stat and (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        digest.update(ascii((name, state)).encode())
    return digest.hexdigest()[:24]

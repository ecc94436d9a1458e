"""Images in a folder and the folders below it."""

import functools
import logging
import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from dvae.data import limits
from dvae.data.pixels import open_image
from dvae.data.source import (
    Decoded,
    Entry,
    Source,
    UnusableImageError,
    as_id,
    file_kind,
    is_litter,
    is_recycled,
    stamp_of,
)
from dvae.errors import DvaeError

logger = logging.getLogger(__name__)


def list_files(root: Path) -> list[str]:
    """The paths below `root`, in the order of their ids. Links are followed, but not in circles."""
    names: list[str] = []
    pending: list[tuple[str, tuple[Path, ...]]] = [("", ())]
    folders = 0
    while pending:
        prefix, above = pending.pop()
        folder = (root / prefix).resolve()
        if any(place.is_relative_to(folder) for place in above):
            continue
        if len(above) > limits.MAX_DEPTH:
            raise DvaeError(f"{root}: folders nested over {limits.MAX_DEPTH} deep. Flatten them.")
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if is_recycled(entry.name):
                        logger.info(f"{root / prefix / entry.name}: left out as a recycle folder.")
                    if is_litter(entry.name) or entry.name == "lost+found":
                        continue
                    if _is_folder(entry):
                        pending.append((f"{prefix}{entry.name}/", (*above, folder)))
                        folders += 1
                    else:
                        names.append(prefix + entry.name)
                    limits.check_count(root, len(names) + folders)
        except OSError as error:
            raise DvaeError(
                f"{root / prefix}: cannot list it ({error.strerror}). Mend its rights, or move it "
                "out of the folder."
            ) from error
    return sorted(names, key=as_id)


def folder_source(root: Path, names: list[str]) -> Source:
    """The files of `root` with these relative paths."""

    def entries() -> Iterator[Entry]:
        # Other files come last, so that a change in them cannot shift a resumed preparation.
        for name in sorted(names, key=lambda name: file_kind(name) == "other"):
            yield Entry(as_id(name), functools.partial(_read, root / name))

    # Other files may come and go, as when the results are saved beside the images.
    used = (name for name in names if file_kind(name) != "other")
    stamp = stamp_of((name, _stat(os.path.join(root, name))) for name in used)
    return Source(stamp, entries, len(names), index=lambda: {e.name: e for e in entries()})


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link that leads to itself.
        return False


def _stat(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except OSError:
        return None


def _read(path: Path) -> tuple[Callable[[], Decoded | bytes], int]:
    def work() -> Decoded | bytes:
        if not stat.S_ISREG(path.stat().st_mode):
            raise UnusableImageError("not an ordinary file")
        return path.read_bytes() if file_kind(path.name) == "attributes" else open_image(path)

    return work, 0

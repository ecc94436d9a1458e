"""One writer at a time in a folder. The system frees the lock when its holder dies."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from dvae.errors import DvaeError


@contextlib.contextmanager
def exclusive(folder: Path, purpose: str = "train", wait: float = 0) -> Iterator[None]:
    """Makes the folder if need be, and holds its lock for `purpose`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        held = filelock.FileLock(folder / f".{purpose}.lock").acquire(timeout=wait)
    except filelock.Timeout:
        raise DvaeError(
            f"{folder}: another process is using this folder. Nothing was changed. Wait for it "
            "to end, or choose another --workdir."
        ) from None
    except OSError as error:
        raise DvaeError(
            f"{folder}: cannot write here ({error.strerror}). Free some space, or choose "
            "another --workdir."
        ) from error
    with held:
        yield

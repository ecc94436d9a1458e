"""One writer at a time in a folder. The system frees the lock when its holder dies."""

import contextlib
import errno
from collections.abc import Iterator
from pathlib import Path

import filelock

from dvae.errors import DvaeError
from dvae.files import local_path

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


@contextlib.contextmanager
def exclusive(folder: Path, purpose: str = "train", wait: float = 0) -> Iterator[None]:
    """Makes the folder if need be, and holds its lock for `purpose`."""
    local_path(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        held = filelock.FileLock(folder / f".{purpose}.lock").acquire(timeout=wait)
    except filelock.Timeout:
        raise DvaeError(
            f"{folder}: another process is using this folder. Nothing was changed. Wait for it "
            "to end, or choose another --workdir."
        ) from None
    except (OSError, NotImplementedError) as error:
        if isinstance(error, NotImplementedError) or error.errno in _NO_LOCKS:
            raise DvaeError(
                f"{folder}: this disk cannot lock files, so two commands could damage each "
                "other's work. Use a folder on another disk, or mount this one with locks."
            ) from error
        raise DvaeError(
            f"{folder}: cannot write here ({error.strerror}). Free some space, or choose "
            "another --workdir."
        ) from error
    with held:
        yield

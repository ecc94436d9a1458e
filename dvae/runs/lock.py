"""One writer at a time in a folder. The system frees the lock when its holder dies."""

import contextlib
import errno
from collections.abc import Iterator
from pathlib import Path

import filelock

from dvae.errors import DvaeError
from dvae.files import local_path, write_remedy

NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


def file_lock(path: Path) -> filelock.BaseFileLock:
    """Never a marker file in place of the system's lock, since that would outlive a killed job."""
    return filelock.FileLock(path, fallback_to_soft=False)


@contextlib.contextmanager
def exclusive(folder: Path, purpose: str = "train", wait: float = 0) -> Iterator[None]:
    """Makes the folder if need be, and holds its lock for `purpose`."""
    local_path(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        held = file_lock(folder / f".{purpose}.lock").acquire(timeout=wait)
    except filelock.Timeout:
        raise DvaeError(
            f"{folder}: another process is using this folder. Nothing was changed. Wait for it "
            "to end, or choose another --workdir."
        ) from None
    except (OSError, NotImplementedError) as error:
        if isinstance(error, NotImplementedError) or error.errno in NO_LOCKS:
            raise DvaeError(
                f"{folder}: this disk cannot lock files, so two commands could damage each "
                "other's work. Use a folder on another disk, or mount this one with locks."
            ) from error
        raise DvaeError(
            f"{folder}: cannot write here ({error.strerror}). {write_remedy(error)}, or "
            "choose another --workdir."
        ) from error
    with held:
        yield

"""Atomic writes and versioned JSON: a reader sees the old file or the new one, never half."""

import contextlib
import errno
import glob
import io
import json
import os
import re
import secrets
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from dvae.errors import DvaeError

if TYPE_CHECKING:
    import numpy as np

PathLike = str | os.PathLike[str]

# The files and folders that dvae keeps in a run, whatever their suffix.
RUN_FILES = frozenset(
    {
        "embeddings.sqlite",
        "config",
        "concepts",
        "metrics",
        "labels.json",
        "constraints.npz",
        "cuts.npz",
        "images.npz",
        "variance.json",
        "features",
    }
    | {"checkpoints", "answers", "tensorboard"}
)
_OWN_SUFFIXES = ("", ".json", ".jsonl", ".npy", ".npz")
_ABANDONED_SECONDS = 3600


def local_path(path: PathLike) -> Path:
    """The path with ~ expanded. An address such as gs://bucket/run is refused."""
    if re.match(r"(gs|s3a?|az|abfss?|hdfs|https?|ftp|file):/|[a-z][a-z0-9]+://", str(path)):
        raise DvaeError(
            f"{path}: dvae reads and writes only local paths. Mount the bucket as a folder, or "
            "use a local folder and copy it afterwards."
        )
    return Path(path).expanduser()


def refuse_overwrites(
    inputs: Mapping[str, PathLike | list[str] | None], outputs: Mapping[str, PathLike | None]
) -> None:
    """Refuses an output that is an input, another output or a run's own file, through links too.

    Args:
        inputs: The paths that a command reads, by flag, such as {"pairs": "p.csv"}.
        outputs: The paths that it will write. In both, None stands for a flag not given.
    """
    taken = {
        identity(Path(re.sub(r"(?i)(\.(xls[xm]|npz|h5))#.+", r"\1", str(path))).expanduser()): flag
        for flag, paths in inputs.items()
        for path in (paths if isinstance(paths, list) else [paths])
        if isinstance(path, str | os.PathLike)
    }
    for flag, path in outputs.items():
        if not path:
            continue
        target = local_path(path)
        if target.exists() and not (target.is_file() or target.is_dir()):
            continue  # Writing to a pipe or a device destroys nothing.
        other = taken.setdefault(identity(target), flag)
        if other != flag and not target.is_dir():
            raise DvaeError(
                f"{path}: --{flag} would write over the file of --{other}. Nothing was written. "
                f"Give --{flag} another path."
            )
        if run := _owning_run(Path(os.path.realpath(target))):
            raise DvaeError(
                f"{path}: --{flag} would write over a file of the run {run}. Nothing was "
                f"written. Give --{flag} another path."
            )


def identity(path: Path) -> object:
    """Equal for all names of one file, whether or not it exists yet."""
    with contextlib.suppress(OSError):
        if (status := path.stat()).st_ino:  # Some drives on Windows give every file 0.
            return status.st_dev, status.st_ino
    return os.path.normcase(os.path.realpath(path))


def write_remedy(error: OSError) -> str:
    """What to do about a write that failed, as the start of a sentence."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "Free some space"
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return "It is read-only, so make it writable"
    return "Check the path and the disk"


def _owning_run(path: Path) -> Path | None:
    for part in (path, *path.parents):
        own = part.name in RUN_FILES or (part.stem in RUN_FILES and part.suffix in _OWN_SUFFIXES)
        if own and all((part.parent / name).exists() for name in ("config.json", "checkpoints")):
            return part.parent
    return None


def _remove_abandoned_drafts(target: Path) -> None:
    """Deletes what writers of this file left when they were killed."""
    for draft in target.parent.glob(f".{glob.escape(target.name[:64])}.{'[0-9a-f]' * 8}.tmp"):
        with contextlib.suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                draft.unlink()


@contextlib.contextmanager
def atomic_writer(path: PathLike) -> Iterator[BinaryIO]:
    """Yields a binary file that replaces `path` once the block has ended without an error."""
    target = local_path(path)
    try:
        if target.exists() and not target.is_file():  # A pipe or a device cannot be replaced.
            with target.open("wb") as stream:
                yield stream
            return
        target = target.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned_drafts(target)
        draft = target.with_name(f".{target.name[:64]}.{secrets.token_hex(4)}.tmp")
        try:
            with draft.open("wb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise DvaeError(
            f"{path}: cannot write it ({error.strerror or error}). Any earlier version is "
            f"untouched. {write_remedy(error)}, or choose another path."
        ) from error


def write_text(path: PathLike, text: str) -> None:
    """Writes UTF-8 text atomically."""
    with atomic_writer(path) as stream:
        stream.write(text.encode("utf-8", errors="backslashreplace"))


def save_array(path: PathLike, array: "np.ndarray") -> None:
    """Writes an .npy file atomically."""
    import numpy as np

    content = io.BytesIO()
    np.save(content, array)
    with atomic_writer(path) as stream:
        stream.write(content.getvalue())


def write_json(path: PathLike, value: Any) -> None:
    """Writes strict JSON (no NaN) atomically."""
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_versioned_json(path: PathLike, newest: int) -> dict[str, Any]:
    """Reads a JSON object of ours whose `format_version` is at most `newest`."""
    remedy = "Restore it from a copy, or run the command that made it again."
    try:
        value = json.loads(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise DvaeError(f"{path}: cannot read it ({error.strerror}). Check the path.") from error
    except (ValueError, RecursionError) as error:
        raise DvaeError(f"{path}: not valid JSON ({error}). {remedy}") from error
    version = value.get("format_version") if isinstance(value, dict) else None
    if not isinstance(version, int):
        raise DvaeError(f"{path}: no format_version, so dvae did not write it. {remedy}")
    if version > newest:
        raise DvaeError(
            f"{path}: format version {version}, and this dvae reads up to {newest}. Upgrade dvae."
        )
    return dict(value)


def kept_json(path: Path, version: int, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Computes and writes the file's fields, unless it is there already."""
    if not path.exists():
        write_json(path, {"format_version": version, **compute()})
    return read_versioned_json(path, version)

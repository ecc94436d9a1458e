"""Atomic writes and versioned JSON: a reader sees the old file or the new one, never half."""

import contextlib
import io
import json
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from dvae.errors import DvaeError

if TYPE_CHECKING:
    import numpy as np

PathLike = str | os.PathLike[str]


@contextlib.contextmanager
def atomic_writer(path: PathLike) -> Iterator[BinaryIO]:
    """Yields a binary file that replaces `path` once the block has ended without an error."""
    target = Path(path).expanduser()
    try:
        if target.exists() and not target.is_file():  # A pipe or a device cannot be replaced.
            with target.open("wb") as stream:
                yield stream
            return
        target = target.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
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
            "untouched. Free some space or choose another path."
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

"""A run's versioned `.npz` files. They never hold pickles, and the zip's checksums show damage."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dvae.errors import DvaeError
from dvae.files import atomic_writer


def write_arrays(path: Path, version: int, arrays: Mapping[str, Any]) -> None:
    content = io.BytesIO()
    np.savez(content, format_version=version, **arrays)
    with atomic_writer(path) as stream:
        stream.write(content.getbuffer())


def read_arrays(path: Path, newest: int) -> dict[str, np.ndarray] | None:
    """None if there is no such file."""
    if not path.exists():
        return None
    try:
        with np.load(path) as stored:
            arrays = dict(stored)
        version = int(arrays.pop("format_version"))
    except Exception as error:  # Damage surfaces as almost any type, from zipfile and NumPy.
        raise DvaeError(f"{path}: damaged ({error}). Restore the file from a copy.") from error
    if version > newest:
        raise DvaeError(f"{path}: written by a newer dvae. Upgrade dvae.")
    return arrays

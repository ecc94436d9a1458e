"""A run's `labels.json`: the few labels that name and steer its concepts."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dvae.errors import DvaeError
from dvae.files import read_versioned_json, write_json

FORMAT_VERSION = 1
FILE_NAME = "labels.json"
MAX_FACTORS = 256


@dataclass(frozen=True)
class Factor:
    """One column of labels.

    Attributes:
        values: What its classes are called.
        rows: The places of its labelled images in the run's image set.
        cells: For each of them a class number or, if `measured`, a rank from 0 to 1.
        measured: Whether it is a quantity, to be cut at its median.
    """

    name: str
    values: tuple[str, ...]
    rows: tuple[int, ...]
    cells: tuple[float, ...]
    measured: bool

    def classes(self) -> NDArray[np.int64]:
        cells = np.array(self.cells)
        return (cells > 0.5 if self.measured else cells).astype(np.int64)

    def targets(self) -> NDArray[np.float32]:
        """[labelled image, output], centred, with a total variance of 1."""
        cells = np.array(self.cells)[:, None]
        targets = (cells if self.measured else cells == np.arange(len(self.values))) * 1.0
        targets -= targets.mean(0)
        return (targets / np.sqrt(targets.var(0).sum())).astype(np.float32)


def write_factors(folder: Path, factors: tuple[Factor, ...]) -> None:
    """Without labels, the run has no such file."""
    if not factors:
        (folder / FILE_NAME).unlink(missing_ok=True)
        return
    entries = [dataclasses.asdict(factor) for factor in factors]
    write_json(folder / FILE_NAME, {"format_version": FORMAT_VERSION, "factors": entries})


def read_factors(folder: Path) -> tuple[Factor, ...]:
    path = folder / FILE_NAME
    if not path.exists():
        return ()
    stored = read_versioned_json(path, FORMAT_VERSION)
    try:
        return tuple(
            Factor(
                f["name"], tuple(f["values"]), tuple(f["rows"]), tuple(f["cells"]), f["measured"]
            )
            for f in stored["factors"]
        )
    except (KeyError, TypeError) as error:
        raise DvaeError(
            f"{path}: a field is missing or damaged ({error}). Restore the file from a copy."
        ) from error

"""A run's `constraints.npz`: what someone has said of pairs, triplets or analogies of images."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dvae.runs.arrays import read_arrays, write_arrays

FORMAT_VERSION = 1
FILE_NAME = "constraints.npz"
MAX_CONSTRAINTS = 2_000_000

# Each form, and how many images one of its constraints is about.
ARITY = {"equality": 2, "distance": 2, "inequality": 3, "analogy": 4, "change": 2}
UNNAMED = ("distance", "inequality", "analogy")  # These need not say which factor they are about.
_ARRAYS = ("rows", "factors", "amounts")


@dataclass(frozen=True, eq=False)
class Constraints:
    """Constraints of one form.

    Attributes:
        names: The factors' names. Empty if the constraints do not say which they are about.
        views: How many factors there are, named or not.
        rows: [constraint, member]: places in the run's image set. A triplet is its anchor, the
            nearer image and the farther one; an analogy is a : b :: c : d.
        factors: Each one's place in `names`, or 0 if there are none.
        amounts: 1 for equal and 0 for not; the distance; or the signed change, with 0 for unknown.
    """

    form: str
    names: tuple[str, ...]
    views: int
    rows: NDArray[np.int32]
    factors: NDArray[np.int32]
    amounts: NDArray[np.float32]

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Constraints)
            and (self.form, self.names, self.views) == (other.form, other.names, other.views)
            and all(np.array_equal(getattr(self, k), getattr(other, k)) for k in _ARRAYS)
        )

    def unit_amounts(self) -> NDArray[np.float32]:
        """Without their units: each factor's amounts other than 0 have a mean square of 1."""
        squares = np.bincount(self.factors, np.square(self.amounts, dtype=np.float64))
        sizes = np.sqrt(squares / np.maximum(np.bincount(self.factors, self.amounts != 0), 1))
        return (self.amounts / np.where(sizes > 0, sizes, 1)[self.factors]).astype(np.float32)


def write_constraints(folder: Path, constraints: Constraints | None) -> None:
    if constraints is None:
        (folder / FILE_NAME).unlink(missing_ok=True)
        return
    write_arrays(folder / FILE_NAME, FORMAT_VERSION, vars(constraints))


def read_constraints(folder: Path) -> Constraints | None:
    stored = read_arrays(folder / FILE_NAME, FORMAT_VERSION)
    if stored is None:
        return None
    head = str(stored["form"]), tuple(stored["names"].tolist()), int(stored["views"])
    return Constraints(*head, *(stored[name] for name in _ARRAYS))

"""The image sets of the comparison, each split into what a run may see and what scores it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dvae.data.image_set import Preparation
from dvae.data.load import load_images
from dvae.files import save_array
from dvae.tables.items import ItemTable, take_items
from dvae.tables.read import read_labels
from dvae.tables.write import write_items

_FRESH = 4400
_MOST_PHOTOGRAPHS = 624
_HELD_OUT = 0.3


class Photographs(NamedTuple):
    """A public set. Whole values of the column `group` are held out."""

    archive: str
    factors: tuple[str, ...]
    group: str


GENERATED = ("chairs", "houses")
PHOTOGRAPHS = {
    "cmu_faces": Photographs("faces.tar.gz", ("pose", "eyes"), "person"),
    "coil20": Photographs("coil-20-proc.zip", ("object", "angle"), "angle"),
    "fruits360": Photographs("fruits360.zip", ("fruit", "mount"), "variety"),
}


class Split(NamedTuple):
    """One seed's use of a set.

    Attributes:
        training: The images that runs are trained on.
        labels: A table of factors for a few of them.
        scored: The images that `truth` describes.
        seen: Its rows from which concepts are matched to factors and choices are drawn.
        unseen: Its rows that give the scores.
    """

    training: str
    labels: Path
    scored: str
    truth: ItemTable
    seen: np.ndarray
    unseen: np.ndarray


def generated_split(folder: Path, name: str, seed: int) -> Split:
    """Scores come from fresh images. 100 of the training images are labelled."""
    scored, random = f"{name}:count={_FRESH},seed=2", np.random.default_rng(seed)
    known, truth = (load_images(source, Preparation()).factors for source in (name, scored))
    assert known is not None
    assert truth is not None
    labels = folder / f"{name}-labels-{seed}.csv"
    write_items(labels, take_items(known, random.permutation(len(known.ids))[:100].tolist()))
    return Split(name, labels, scored, truth, *np.split(random.permutation(_FRESH), 2))


def photograph_split(folder: Path, root: Path, name: str, seed: int) -> Split:
    """Runs never see the held-out groups. 200 of the training images are labelled."""
    archive, factors, group = PHOTOGRAPHS[name]
    images = load_images(str(root / name / archive), Preparation(128))
    table = read_labels(root / name / "factors.csv", ItemTable(tuple(images.ids), {}))
    kept = np.sort(np.random.default_rng(0).permutation(len(table.ids))[:_MOST_PHOTOGRAPHS])
    table, row_of = take_items(table, kept.tolist()), {k: i for i, k in enumerate(images.ids)}
    pixels = images.images[[row_of[item] for item in table.ids]]

    random, groups = np.random.default_rng(seed), np.array(table.columns[group])
    names = random.permutation(np.unique(groups))
    held = np.isin(groups, names[: round(_HELD_OUT * len(names))])
    seen, unseen = (random.permutation(np.flatnonzero(side)) for side in (~held, held))

    def numbered(rows: Sequence[int] | np.ndarray) -> ItemTable:
        columns = {name: tuple(table.columns[name][row] for row in rows) for name in factors}
        return ItemTable(tuple(map(str, range(len(rows)))), columns)

    labels = folder / f"{name}-labels-{seed}.csv"
    write_items(labels, numbered(seen[:200]))
    training = _saved(folder / f"{name}-{seed}.npy", pixels[seen])
    scored = _saved(folder / f"{name}.npy", pixels)
    return Split(training, labels, scored, numbered(range(len(pixels))), seen, unseen)


def _saved(path: Path, pixels: np.ndarray) -> str:
    if not path.exists():
        save_array(path, pixels)
    return str(path.resolve())

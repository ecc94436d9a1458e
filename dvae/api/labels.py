"""Where labels come from: a table, the subfolders of a folder, or a built-in set's factors."""

import logging
import os
import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from dvae.data.image_set import Preparation
from dvae.data.load import is_built_in, load_images
from dvae.errors import DvaeError
from dvae.tables.items import ItemTable, no_such_column
from dvae.tables.judgements import Judgements
from dvae.tables.read import read_labels
from dvae.tables.sheet import listed

logger = logging.getLogger(__name__)

_SMALLEST = Preparation(16)  # Only a built-in set's factors are wanted.


def labelled(
    source: Any,
    items: ItemTable,
    label: str | None,
    groups: str | None,
    id_column: str | None,
    encoding: str | None,
) -> Judgements:
    """Reads one column of labels. Neither it nor the column of groups stays an attribute."""
    is_path = isinstance(source, str | os.PathLike)
    if is_path and Path(source).expanduser().is_dir():
        table = _by_subfolder(Path(source).expanduser(), items)
    elif isinstance(source, str) and is_built_in(source):
        table = _factors(source, items)
    else:
        table = read_labels(source, items, id_column=id_column, encoding=encoding)
    if label is None:
        names = [name for name in table.columns if name != groups]
        fitting = [name for name in names if name.lower() == "label" or len(names) == 1]
        if not fitting:
            raise DvaeError(
                f"{table.source}: no column 'label'. Name one of {', '.join(table.columns)} with "
                "--label."
            )
        label = fitting[0]
    named = [name for name in (label, groups) if name is not None]
    for name in named:
        if name not in table.columns:
            raise DvaeError(no_such_column(table, name))
        if name in items.columns:
            logger.info("Column %r is left out of the attributes.", name)
    labels, *grouping = (dict(zip(table.ids, table.columns[n], strict=True)) for n in named)
    kept = {name: cells for name, cells in items.columns.items() if name not in named}
    items = replace(items, columns=kept)
    return Judgements.of_labels(items, labels, grouping[0] if grouping else None, label)


def _by_subfolder(folder: Path, items: ItemTable) -> ItemTable:
    """Each item's class is the subfolder in which its file lies, however deep."""
    found = (path.relative_to(folder) for path in sorted(folder.glob("[!.]*/**/*")))
    files = [PurePosixPath(unicodedata.normalize("NFC", path.as_posix())) for path in found]
    ids = {unicodedata.normalize("NFC", item): item for item in items.ids}
    # The images may be those of this folder, of the one above it, or copies with the same names.
    spellings = (
        [str(file) for file in files],
        [f"{folder.resolve().name}/{file}" for file in files],
        [file.name for file in files],
    )
    classes: dict[str, str] = {}
    for file, spelt in zip(
        files, max(spellings, key=lambda own: len(ids.keys() & own)), strict=True
    ):
        if spelt in ids and classes.setdefault(ids[spelt], file.parts[0]) != file.parts[0]:
            raise DvaeError(
                f"{folder}: {spelt!r} is in both {classes[ids[spelt]]!r} and {file.parts[0]!r}. "
                "Keep it in one."
            )
    _check_classes(folder, classes, items)
    return ItemTable(tuple(classes), {"label": tuple(classes.values())}, str(folder))


def _check_classes(folder: Path, classes: Mapping[str, str], items: ItemTable) -> None:
    names = sorted(set(classes.values()))
    if len(names) < 2:
        found = f"only {names[0]!r} has" if names else "none has"
        raise DvaeError(
            f"{folder}: its subfolders are the classes, but {found} any of {items.source}. Put the "
            "images in two or more subfolders, such as sold/ and unsold/."
        )
    counts = (f"{name} ({list(classes.values()).count(name):,})" for name in names)
    without = len(items.ids) - len(classes)
    rest = f" {without:,} images have no label." if without else ""
    logger.info("Read the subfolders of %s as classes: %s.%s", folder, listed(counts, 12), rest)


def _factors(name: str, items: ItemTable) -> ItemTable:
    factors = load_images(name, _SMALLEST).factors
    if factors is None or set(factors.ids) != set(items.ids):
        raise DvaeError(
            f"--labels={name} has no factors for {items.source}. Give it as --data too."
        )
    return replace(factors, source=name)

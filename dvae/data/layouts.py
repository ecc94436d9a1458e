"""The factors of the thesis's two data sets, from their published layouts."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from dvae.data.source import ATTRIBUTE_FILES
from dvae.errors import DvaeError
from dvae.tables.items import ItemTable
from dvae.tables.read import read_items

logger = logging.getLogger(__name__)

CELEBA_ARCHIVE = "img_align_celeba.zip"

_CHAIR = re.compile(r"(?:.*/)?([^/]+)/renders/image_\d{3}_p(\d{3})_t(\d{3})_r\d{3}\.png")
_FACE = re.compile(r"(?:.*/)?(\d{6})\.(?:jpg|png)", re.IGNORECASE)


def published_factors(ids: Sequence[str], path: Path, attributes: Path | None) -> ItemTable | None:
    """Aubry's angles from the file names, or CelebA's attributes from in or beside `path`."""
    if any(_FACE.fullmatch(item) for item in ids[:100]):
        attributes = attributes or _attributes_beside(path)
        return _celeba(ids, attributes, path) if attributes else None
    views = [match for match in map(_CHAIR.fullmatch, ids) if match]
    if not views:
        return None
    columns = {
        "chair": tuple(view[1] for view in views),
        "elevation": tuple(str(int(view[2])) for view in views),
        "azimuth": tuple(str(int(view[3])) for view in views),
    }
    return ItemTable(tuple(view[0] for view in views), columns, f"the file names of {path}")


def _attributes_beside(path: Path) -> Path | None:
    """The authors keep the file in Anno/, Kaggle and torchvision beside the images."""
    places = (
        parent / folder / name
        for parent in (path, *path.parents[:2])
        for folder in ("", "Anno")
        for name in ATTRIBUTE_FILES
    )
    return next(filter(Path.is_file, places), None)


def _celeba(ids: Sequence[str], attributes: Path, path: Path) -> ItemTable | None:
    try:
        table = read_items(attributes)
    except DvaeError as error:  # Labels only serve for scoring, so training goes on.
        logger.warning(f"CelebA's attribute file for {path} is left out. {error}")
        return None
    # Either side may be a subset, and the PNG edition keeps .jpg in the attribute file.
    row = {m[1]: i for i, m in enumerate(map(_FACE.fullmatch, table.ids)) if m}
    found = {m[0]: row[m[1]] for m in map(_FACE.fullmatch, ids) if m and m[1] in row}
    if len(found) < len(ids):
        logger.warning(f"{path}: {len(ids) - len(found):,} images have no CelebA attributes.")
    columns = {n: tuple(map(c.__getitem__, found.values())) for n, c in table.columns.items()}
    return ItemTable(tuple(found), columns, f"the attributes of {path}") if found else None

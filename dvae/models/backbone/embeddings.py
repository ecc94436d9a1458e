"""Reads a user's own embeddings, and keeps them in the run folder."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dvae.data.image_set import ImageSet
from dvae.errors import DvaeError
from dvae.files import PathLike
from dvae.models.vectors import VectorStore, image_keys
from dvae.runs.config import RunConfig
from dvae.tables.ids import IdMatcher
from dvae.tables.items import ItemTable
from dvae.tables.labels import finite_numbers
from dvae.tables.read import read_items

OWN_EMBEDDINGS = "embeddings"  # The value of --encoder in a run made from --embeddings.
MAX_WIDTH = 8192
MAX_BYTES = 8 << 30
_FORMS = (
    "Give an .npy with one row an image, an .npz with that array and `ids`, or a table with `id` "
    "and columns of numbers."
)


def own_vectors(folder: Path) -> VectorStore:
    """Where a run keeps the embeddings that it was given."""
    return VectorStore(folder / "embeddings.sqlite")


def add_embeddings(folder: Path, config: RunConfig, path: PathLike, images: ImageSet) -> None:
    """Gives a finished run the vectors of new images."""
    if config.options.get("encoder") != OWN_EMBEDDINGS:
        raise DvaeError(f"{folder}: this run was made without --embeddings. Leave it out.")
    keep_embeddings(folder, path, images)


def keep_embeddings(folder: Path, path: PathLike, images: ImageSet) -> None:
    """Adds the file's vectors to the run's, unless they would change what it says of an image."""
    vectors = read_embeddings(Path(path).expanduser(), images.ids)
    if conflict := find_conflict(folder, vectors, images):
        raise DvaeError(f"{path}: {conflict}")
    own_vectors(folder).add(image_keys(images.images), vectors)


def find_conflict(folder: Path, vectors: np.ndarray, images: ImageSet) -> str | None:
    """How these vectors contradict those that the run has, if they do."""
    kept = own_vectors(folder)
    if kept.width() not in (None, vectors.shape[1]):
        return (
            f"its vectors have {vectors.shape[1]} numbers, and the run's have {kept.width()}. "
            "Make them with the same encoder."
        )
    keys = image_keys(images.images)
    known = kept.find(keys)
    for item, key, vector in zip(images.ids, keys, vectors, strict=True):
        old = known.pop(key, None)  # Of identical images, the run keeps the first one's vector.
        if old is not None and np.linalg.norm(vector - old) > 0.01 * np.linalg.norm(vector):
            return (
                f"the run has another vector for image {item!r}. Use the same encoder as before, "
                "or another --workdir."
            )
    return None


def read_embeddings(path: Path, ids: Sequence[str]) -> np.ndarray:
    """One vector for each id, in their order. Rows for other images are passed over."""
    named, vectors = _arrays(path) if path.suffix.lower() in (".npy", ".npz") else _table(path)
    if vectors.ndim != 2 or vectors.dtype.kind not in "fiu" or not vectors.size:
        raise DvaeError(f"{path}: holds {vectors.dtype} of shape {vectors.shape}. {_FORMS}")
    if vectors.shape[1] > MAX_WIDTH:
        raise DvaeError(f"{path}: its vectors have over {MAX_WIDTH:,} numbers. Reduce them first.")
    if len(vectors) != len(ids if named is None else named):
        what = f"{len(ids):,} images" if named is None else f"{len(named):,} ids"
        raise DvaeError(f"{path}: has {len(vectors):,} vectors for {what}. {_FORMS}")
    if named is not None:
        rows = {name: row for row, name in enumerate(named)}
        if twice := [name for row, name in enumerate(named) if rows[name] != row]:
            raise DvaeError(f"{path}: has the id {twice[0]!r} twice. Keep one vector an image.")
        matcher = IdMatcher(ItemTable(tuple(rows), {}, str(path)))
        vectors = vectors[[rows[matcher.match(item, lambda: "An image of --data")] for item in ids]]
    with np.errstate(over="ignore"):
        vectors = np.asarray(vectors, np.float32)
    if broken := np.flatnonzero(~np.isfinite(vectors).all(1)).tolist():
        raise DvaeError(f"{path}: the vector of {ids[broken[0]]!r} is not finite. Make it again.")
    return vectors


def _arrays(path: Path) -> tuple[list[str] | None, np.ndarray]:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return None, loaded
        with loaded:
            if sum(member.file_size for member in loaded.zip.infolist()) > MAX_BYTES:
                raise DvaeError(f"{path}: unpacks to over {MAX_BYTES >> 30} GB. Use an .npy file.")
            names = [name for name in loaded.files if name != "ids"]
            if len(names) != 1:
                raise DvaeError(f"{path}: holds {len(names)} arrays beside `ids`. {_FORMS}")
            ids = loaded["ids"].astype(str).ravel().tolist() if "ids" in loaded else None
            return ids, np.asarray(loaded[names[0]])
    except DvaeError:
        raise
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise DvaeError(
            f"{path}: is damaged, or holds Python objects, which are never read. Save plain "
            "arrays, with ids as np.array(ids, dtype=str)."
        ) from error


def _table(path: Path) -> tuple[list[str], np.ndarray]:
    """Columns go by name, v2 before v10, so that two tables agree whatever their order."""
    table, columns = read_items(path), []
    for name in sorted(table.columns, key=lambda n: re.sub(r"\d+", lambda m: m[0].zfill(9), n)):
        cells = table.columns[name]
        columns.append(finite_numbers([cell or "" for cell in cells]))
        if not columns[-1]:
            row = next(i for i, cell in enumerate(cells) if not finite_numbers([cell or ""]))
            raise DvaeError(
                f"{path}, id {table.ids[row]!r}: column {name!r} holds no number. Fill it in, or "
                "remove the column."
            )
    return list(table.ids), np.array(columns).T

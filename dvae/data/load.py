"""One call from whatever `--data` names to prepared images. docs/images.md lists the forms."""

import dataclasses
import logging
import os
import tarfile
from pathlib import Path, PurePosixPath

from dvae.data import generated, tfds
from dvae.data.archives import explain_damage, tar_source, zip_source
from dvae.data.arrays import HDF5, array_source
from dvae.data.folders import folder_source, list_files
from dvae.data.image_set import ImageSet, Preparation
from dvae.data.layouts import CELEBA_ARCHIVE, published_factors
from dvae.data.pixels import NEEDS_HEIC
from dvae.data.source import Source, file_kind
from dvae.data.store import Stored, stored_images
from dvae.data.toys.sets import is_toy, toy_images
from dvae.errors import DvaeError
from dvae.files import local_path

logger = logging.getLogger(__name__)

_NAMED_IN_LOG = 20
_CONTAINERS = (".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".npy", ".npz", ".h5", ".hdf5")
_FORMS = "a folder, a zip or tar archive, an .npy, .npz or .h5 file, tfds:NAME, or chairs"


def is_built_in(source: str) -> bool:
    """Whether `source` names a generated set or a toy, and so has no files."""
    return generated.is_generated(source) or is_toy(source)


def canonical_source(source: str) -> str:
    """Spells a source so that it means the same from any working directory."""
    source = os.fspath(source)
    if is_built_in(source) or source.startswith(tfds.PREFIX):
        return source
    path, part = _split(source)
    return f"{path}#{part}" if part else str(path)


def load_images(source: str, preparation: Preparation) -> ImageSet:
    """Prepares the images that `source` names, or finds them in the cache.

    Args:
        source: A generated set, a folder, an archive, an array or `tfds:NAME`. A final `#name`
            picks a TFDS split or an array of an .npz file.
        preparation: To encode new images, that of the training run.
    """
    name = canonical_source(source)
    if generated.is_generated(name):
        return generated.generated_images(name, preparation)
    if is_toy(name):
        return toy_images(name, preparation)
    path, opened = open_source(source)
    stored = stored_images(name, opened, preparation)
    images = _account_for(stored, str(source))
    if opened.numbered:
        return images
    factors = published_factors(images.ids, path, stored.attributes)
    return dataclasses.replace(images, factors=factors)


def open_source(source: str) -> tuple[Path, Source]:
    """Where a source that is not generated lies, and its entries."""
    name = canonical_source(source)
    if name.startswith(tfds.PREFIX):
        dataset, _, split = name.removeprefix(tfds.PREFIX).partition("#")
        path, part = tfds.find_by_name(dataset), split or None
    else:
        path, part = _split(name)
    try:
        return path, _open(path, part)
    except OSError as error:
        raise DvaeError(
            f"{source}: cannot read it ({error.strerror or error}). --data takes {_FORMS}."
        ) from error


def _split(source: str) -> tuple[Path, str | None]:
    if not source.strip() or "\0" in source:
        raise DvaeError(f"--data is empty or not a path. It takes {_FORMS}.")
    whole = os.path.expanduser(source)
    local_path(source)
    path, _, part = whole.rpartition("#")
    if path and not os.path.exists(whole) and os.path.exists(path):
        return Path(os.path.realpath(path)), part or None
    return Path(os.path.realpath(whole)), None


def _open(path: Path, part: str | None) -> Source:
    if path.is_dir():
        return _open_folder(path, part)
    if path.exists() and not path.is_file():
        raise DvaeError(f"{path}: a pipe or a device cannot be read twice. Save it to a file.")
    with path.open("rb") as stream:
        start = stream.read(6)
    if start in (b"\x93NUMPY", HDF5) or path.suffix.lower() in (".npy", ".npz"):
        return array_source(path, part)
    _refuse_part(path, part)
    if start.startswith(b"PK"):
        return zip_source(path)
    with explain_damage(path):
        if tarfile.is_tarfile(path):
            return tar_source(path)
    if file_kind(path.name) == "picture":
        return folder_source(path.parent, [path.name])
    raise DvaeError(f"{path}: damaged, or not a kind of file that --data takes: {_FORMS}.")


def _open_folder(path: Path, part: str | None) -> Source:
    names = list_files(path)
    described = [(path / name).parent for name in names if name.endswith(tfds.INFO)]
    if prepared := [folder for folder in described if (folder / "features.json").exists()]:
        return tfds.tfds_source(tfds.newest(prepared), part)
    _refuse_part(path, part)
    if not any(file_kind(name) == "picture" for name in names):
        packed = [name for name in names if name.lower().endswith(_CONTAINERS)]
        if faces := [name for name in packed if PurePosixPath(name).name == CELEBA_ARCHIVE]:
            return zip_source(path / faces[0])
        if packed:
            raise DvaeError(
                f"{path}: holds no images, only archives or arrays. Pass one of them, as in "
                f"--data='{path / packed[0]}'."
            )
    return folder_source(path, names)


def _refuse_part(path: Path, part: str | None) -> None:
    if part:
        raise DvaeError(f"{path}: #{part} can only pick a TFDS split or an .npz array. Remove it.")


def _account_for(stored: Stored, source: str) -> ImageSet:
    """Says what was left out, on every load and not only the first."""
    for name, reason in stored.skipped[:_NAMED_IN_LOG]:
        logger.warning(f"{source}: skipped {name!r}: {reason}.")
    if stored.skipped:
        more = f" All are named in {stored.record}." if stored.skipped[_NAMED_IN_LOG:] else ""
        total = len(stored.skipped) + (len(stored.images.ids) if stored.images else 0)
        logger.warning(f"{source}: skipped {len(stored.skipped):,} of {total:,} images.{more}")
    others = ", ".join(f"{count:,} {kind}" for kind, count in list(stored.others.items())[:6])
    if stored.images is None and any(reason == NEEDS_HEIC for _, reason in stored.skipped):
        raise DvaeError(f"{source}: holds no usable image. {NEEDS_HEIC}.")
    if stored.images is None:
        raise DvaeError(
            f"{source}: holds no usable image"
            + (f", and other files: {others}" if others else "")
            + ". dvae reads JPEG, PNG, TIFF, WebP, AVIF, GIF, BMP and PNM files, and does not "
            "open an archive inside another."
        )
    if others:
        logger.info(f"{source}: left out other files: {others}.")
    return stored.images

"""Users' images in the cache: decoded once, resumed after a kill, replaced when they change.

An entry is a folder named by the source's stamp. While it is being made, `draft.u8` grows a
chunk at a time, and `journal.jsonl` gets a line once each chunk is safely on disk. When it is
done, `pixels.u8` holds the images in the order of their ids, and `index.json` the rest.
"""

import hashlib
import itertools
import json
import math
import os
import shutil
import sys
import warnings
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from tqdm import tqdm

from dvae.data import cache
from dvae.data.decoding import Outcome, decode_chunks
from dvae.data.image_set import ImageSet, Preparation
from dvae.data.pixels import reads_heic
from dvae.data.source import Source, file_kind, is_recycled
from dvae.errors import DvaeError
from dvae.files import read_versioned_json, write_json
from dvae.tables.items import ItemTable


class Stored(NamedTuple):
    """A finished entry.

    Attributes:
        images: None if the source holds no usable image.
        skipped: Each unusable image, with the reason.
        others: How many files of each extension were not images.
        record: The file that lists these.
        attributes: A copy of the source's CelebA attribute file, if it has one.
    """

    images: ImageSet | None
    skipped: list[tuple[str, str]]
    others: dict[str, int]
    record: Path
    attributes: Path | None = None


class _Line(NamedTuple):
    """An entry in the journal. It has no channels if it gave no image."""

    name: str
    channels: int
    labels: dict[str, str]
    fault: str | None


def stored_images(name: str, source: Source, preparation: Preparation) -> Stored:
    """Finds or makes the entry for the source called `name`."""
    colours = "profiles" if preparation.colour_profiles else "plain"
    recipe = f"{preparation.size} {preparation.fit} {preparation.resample} {colours}"
    home = cache.entry_folder(f"{name} {recipe}")
    folder = home / (source.stamp + "-heic" * reads_heic())  # HEIC files are skipped without it.
    stored = _open(folder, name, preparation)
    if stored is None:
        with cache.building(home):
            stored = _open(folder, name, preparation)  # Another process may have made it.
            if stored is None:
                for stale in set(home.iterdir()) - {folder}:
                    shutil.rmtree(stale, ignore_errors=True)
                folder.mkdir(exist_ok=True)
                _finish(folder, name, _decode(folder, source, preparation), source, preparation)
                stored = _open(folder, name, preparation)
    if stored is None:
        raise DvaeError(f"{folder}: removed while it was being made. Run the command again.")
    if stored.images is None:
        return stored
    return stored._replace(images=_in_colour(stored.images, preparation.colour, folder))


def begin_fingerprint(ids: list[str], size: int | str, channels: int) -> "hashlib._Hash":
    """The hash to which each image's pixels are then added."""
    return hashlib.sha256(json.dumps([ids, size, channels]).encode())


def _open(folder: Path, name: str, preparation: Preparation) -> Stored | None:
    try:
        path = folder / "index.json"
        index = read_versioned_json(path, cache.FORMAT_VERSION)
        ids, skipped = tuple(index["ids"]), [(item, why) for item, why in index["skipped"]]
        if not ids:
            return Stored(None, skipped, index["others"], path)
        shape = (len(ids), *preparation.shape, index["channels"])
        pixels = cache.map_pixels(folder / "pixels.u8", shape)
        columns = {
            column: tuple(coded["values"][code] for code in coded["codes"])
            for column, coded in index["labels"].items()
        }
        if pixels is None:
            return None
        factors = ItemTable(ids, columns, f"the labels of {name}") if columns else None
        images = ImageSet(ids, pixels, index["fingerprint"], factors, skipped)
        attributes = folder / "attributes"
        return Stored(
            images, skipped, index["others"], path, attributes if attributes.exists() else None
        )
    except (ValueError, LookupError, TypeError):  # Absent or damaged: it is made again.
        return None


def _decode(folder: Path, source: Source, preparation: Preparation) -> list[_Line]:
    area = math.prod(preparation.shape)
    with (folder / "draft.u8").open("a+b") as draft, (folder / "journal.jsonl").open("a+b") as log:
        # Keep the chunks that both files hold in full.
        lines: list[_Line] = []
        on_disk, pixel_bytes, log_bytes = draft.seek(0, os.SEEK_END), 0, 0
        log.seek(0)
        for text in log:
            try:
                chunk = [_Line(*line) for line in json.loads(text)]
                size = area * sum(line.channels for line in chunk)
            except (ValueError, TypeError):
                break
            if not text.endswith(b"\n") or pixel_bytes + size > on_disk:
                break
            lines += chunk
            pixel_bytes, log_bytes = pixel_bytes + size, log_bytes + len(text)
        for stream, length in ((draft, pixel_bytes), (log, log_bytes)):
            stream.seek(length)
            stream.truncate()

        progress = tqdm(
            desc="Preparing images",
            total=source.count,
            initial=len(lines),
            unit=" files",
            delay=2,
            mininterval=0.2 if sys.stderr.isatty() else 10,
        )
        with progress, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"PIL\.")  # Real faults are raised.
            for outcomes in decode_chunks(source, len(lines), preparation):
                for outcome in outcomes:
                    if outcome.pixels is not None:
                        draft.write(outcome.pixels.tobytes())
                    elif outcome.attributes is not None:
                        (folder / "attributes").write_bytes(outcome.attributes)
                draft.flush()
                os.fsync(draft.fileno())
                chunk = list(map(_line, outcomes))
                log.write(json.dumps(chunk).encode() + b"\n")
                log.flush()
                lines += chunk
                progress.update(len(chunk))
    return lines


def _line(outcome: Outcome) -> _Line:
    channels = 0 if outcome.pixels is None else outcome.pixels.shape[-1]
    labels = {name: sys.intern(value) for name, value in outcome.labels.items()}
    return _Line(outcome.name, channels, labels, outcome.fault)


def _finish(
    folder: Path, name: str, lines: list[_Line], source: Source, preparation: Preparation
) -> None:
    """Puts the draft in the order of its ids, with one number of channels, and indexes it."""
    area = math.prod(preparation.shape)
    starts = list(itertools.accumulate((area * line.channels for line in lines), initial=0))
    usable = [i for i, line in enumerate(lines) if line.channels]
    latest = {lines[i].name: i for i in usable}  # In an archive, a later file replaces an earlier.
    ids = list(latest) if source.numbered else sorted(latest)
    order = [latest[item] for item in ids]
    channels = max((lines[i].channels for i in order), default=1)
    in_place = order == usable and all(lines[i].channels == channels for i in order)

    digest = begin_fingerprint(ids, preparation.size, channels)
    draft, arranged = folder / "draft.u8", folder / "arranged.u8"
    with draft.open("rb") as reader, arranged.open("wb") as writer:
        for i in order:
            reader.seek(starts[i])
            pixels = reader.read(starts[i + 1] - starts[i])
            if lines[i].channels != channels:
                pixels = np.frombuffer(pixels, np.uint8).repeat(3).tobytes()
            digest.update(pixels)
            if not in_place:
                writer.write(pixels)
        writer.flush()
        os.fsync(writer.fileno())

    skipped = [(line.name, line.fault) for line in lines if line.fault]
    replaced = sorted(set(usable) - set(order))
    skipped += [(lines[i].name, "a later file has the same name") for i in replaced]
    others = Counter(
        PurePosixPath(line.name).suffix.lower() or "no extension"
        for line in lines
        if not line.channels and not line.fault and file_kind(line.name) in ("other", "maybe")
    )
    others.update("in a recycle folder" for line in lines if is_recycled(line.name))
    index = {
        "format_version": cache.FORMAT_VERSION,
        "source": name,
        "fingerprint": digest.hexdigest(),
        "channels": channels,
        "ids": ids,
        "labels": _coded_labels([lines[i].labels for i in order]),
        "skipped": sorted(skipped),
        "others": dict(others.most_common()),
    }
    (folder / "pixels.u8").unlink(missing_ok=True)
    write_json(folder / "index.json", index)  # First, so that a full disk here loses no work.
    cache.publish(draft if in_place else arranged, folder / "pixels.u8")
    for leftover in (folder / "journal.jsonl", draft, arranged):
        leftover.unlink(missing_ok=True)


def _coded_labels(rows: list[dict[str, str]]) -> dict[str, Any]:
    coded = {}
    for name in rows[0] if rows else ():
        values: dict[str | None, int] = {}
        codes = [values.setdefault(row.get(name) or None, len(values)) for row in rows]
        coded[name] = {"values": list(values), "codes": codes}
    return coded


def _in_colour(found: ImageSet, colour: str, folder: Path) -> ImageSet:
    """Converts the prepared pixels, so that no choice of colour decodes the files again."""
    channels = 3 if colour == "rgb" else 1
    if colour == "auto" or channels == found.images.shape[-1]:
        return found

    def fill(converted: np.ndarray) -> None:
        for index, image in enumerate(found.images):
            grey = image[..., 0] if channels == 3 else Image.fromarray(image).convert("L")
            converted[index] = np.asarray(grey)[..., None]

    path, shape = folder / f"pixels-{colour}.u8", (*found.images.shape[:3], channels)
    pixels = cache.filled_once(path, shape, fill, folder.parent)
    fingerprint = hashlib.sha256(f"{found.fingerprint} {colour}".encode()).hexdigest()
    return ImageSet(found.ids, pixels, fingerprint, found.factors, found.skipped)

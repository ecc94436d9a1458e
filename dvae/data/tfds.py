"""Images in a prepared TensorFlow Datasets folder, read offline and without TensorFlow."""

import functools
import json
import logging
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dvae.data import limits
from dvae.data.benchmarks import is_factor
from dvae.data.pixels import from_array, to_8_bit
from dvae.data.source import Decoded, Entry, Source, UnusableImageError, stamp_of
from dvae.errors import DvaeError
from dvae.tables.sheet import listed

logger = logging.getLogger(__name__)

PREFIX = "tfds:"
INFO = "dataset_info.json"

_NAME = re.compile(r"(\w+(?:/\w[\w.=-]*)?)(?::([0-9]+\.[0-9]+\.[0-9]+))?")


def find_by_name(name: str) -> Path:
    """The folder of NAME[/config][:version] under $TFDS_DATA_DIR. Nothing is downloaded."""
    match = _NAME.fullmatch(name)
    if not match:
        raise DvaeError(f"--data={PREFIX}{name}: write tfds:NAME[/config][:version][#split].")
    root = Path(os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets").expanduser()
    version = match[2] or "*"
    found = [
        info.parent
        for pattern in (f"{version}/{INFO}", f"*/{version}/{INFO}")
        for info in (root / match[1]).glob(pattern)
    ]
    if not found:
        raise DvaeError(
            f"{root}: {name} is not prepared here, and dvae downloads nothing. Set TFDS_DATA_DIR "
            "to the folder that holds it, or prepare it where there is a network. That needs "
            "TensorFlow, so use another environment: `pip install tensorflow tensorflow-datasets "
            f"apache-beam`, then `tfds build {name}`."
        )
    return newest(found)


def newest(folders: list[Path]) -> Path:
    """The highest version among prepared folders of one data set."""
    sets = sorted({str(folder.parent) for folder in folders})
    if len(sets) > 1:
        raise DvaeError(f"Several TFDS sets match: {listed(sets, 4)}. Pass one of them as --data.")
    return max(
        folders,
        key=lambda f: ("incomplete" not in f.name, [int(n) for n in re.findall("[0-9]+", f.name)]),
    )


def tfds_source(folder: Path, split: str | None) -> Source:
    """One split: by default `train`, or else the only one whose files are all there."""
    split, shards = _choose_split(folder, split)
    count = sum(shards.values())
    limits.check_count(folder, count)

    def entries() -> Iterator[Entry]:
        decode = _decoder(folder)
        records = (record for shard in shards for record in _checked(shard, shards[shard]))
        for index, record in enumerate(records):
            yield Entry(str(index), functools.partial(_read, decode, record))

    files = [*folder.glob("*.json"), *shards]
    stamp = stamp_of((file.name, file.stat()) for file in sorted(files))
    return Source(stamp, entries, count, numbered=True)


def _read(decode: Callable[[bytes], Decoded], record: bytes) -> tuple[Callable[[], Decoded], int]:
    return functools.partial(decode, record), len(record)


def _choose_split(folder: Path, wanted: str | None) -> tuple[str, dict[Path, int]]:
    """Reads the JSON directly: importing TFDS takes seconds, and a cached set never needs it."""
    try:
        info = json.loads((folder / INFO).read_bytes())
        kind = info.get("fileFormat", "tfrecord")
        lengths = {s["name"]: [int(n) for n in s["shardLengths"]] for s in info["splits"]}
        splits = {
            name: {
                folder / f"{info['name']}-{name}.{kind}-{index:05}-of-{len(shards):05}": length
                for index, length in enumerate(shards)
            }
            for name, shards in lengths.items()
        }
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise DvaeError(f"{folder / INFO}: damaged ({error!r}). Prepare the set again.") from error
    if kind not in ("tfrecord", "array_record"):
        raise DvaeError(f"{folder}: stored as {kind}. Prepare it with --file_format=array_record.")
    whole = [name for name, shards in splits.items() if all(map(Path.is_file, shards))]
    split = wanted or (whole[0] if len(whole) == 1 else "train")
    if split not in whole:
        absent = [shard.name for shard in splits.get(split, ()) if not shard.is_file()]
        cause = f"the split {split!r} lacks {absent[0]}" if absent else f"no split {split!r}"
        other = (
            f", or use one of {listed(whole)}, as in --data='{folder}#{whole[0]}'" if whole else ""
        )
        raise DvaeError(f"{folder}: {cause}. Prepare or copy the set again{other}.")
    if not wanted and split != "train":
        logger.warning(f"{folder}: reading {split!r}, the only split whose files are all here.")
    return split, splits[split]


def _checked(shard: Path, length: int) -> Iterator[bytes]:
    count = 0
    try:
        for record in (_frames if ".tfrecord-" in shard.name else _array_records)(shard):
            count += 1
            yield record
    except (OSError, RuntimeError) as error:
        raise DvaeError(f"{shard}: cannot read it ({error}). Copy or prepare it again.") from error
    if count != length:
        raise DvaeError(
            f"{shard}: holds {count:,} whole records, not {length:,}. Copy or prepare it again."
        )


def _frames(shard: Path) -> Iterator[bytes]:
    """A TFRecord frame is an 8-byte length, a 4-byte checksum, the record and another checksum."""
    with shard.open("rb") as stream:
        while len(head := stream.read(12)) == 12:
            size = int.from_bytes(head[:8], "little")
            if size > limits.MAX_FILE_BYTES or len(frame := stream.read(size + 4)) < size + 4:
                return
            yield frame[:-4]


def _array_records(shard: Path) -> Iterator[bytes]:
    try:
        from array_record.python.array_record_module import ArrayRecordReader
    except ImportError as error:
        raise DvaeError(f"{shard}: needs a reader. Run `pip install array_record`.") from error
    reader = ArrayRecordReader(str(shard))
    try:
        for _ in range(reader.num_records()):
            yield reader.read()
    finally:
        reader.close()


def _decoder(folder: Path) -> Callable[[bytes], Decoded]:
    import tensorflow_datasets as tfds

    logging.getLogger("absl").addFilter(_not_advice)
    try:
        features = tfds.features.FeatureConnector.from_config(str(folder))
    except Exception as error:  # TFDS raises many types for a description it cannot use.
        raise DvaeError(
            f"{folder}: cannot use its features.json ({error}). Prepare the set again."
        ) from error
    leaves = dict(_flatten(features))
    pictures = [name for name, leaf in leaves.items() if isinstance(leaf, tfds.features.Image)]
    if "image" not in pictures and len(pictures) != 1:
        raise DvaeError(
            f"{folder}: cannot tell which of the features {listed(leaves)} is the image. Save "
            "the images to a folder, and pass that."
        )
    key = "image" if "image" in pictures else pictures[0]
    classes = {n: f.names for n, f in leaves.items() if isinstance(f, tfds.features.ClassLabel)}

    def decode(record: bytes) -> Decoded:
        example = dict(_flatten(features.deserialize_example_np(record)))
        pixels = np.asarray(example[key])
        if pixels.dtype != np.uint8 and pixels.dtype != np.uint16:
            raise UnusableImageError(f"its pixels are {pixels.dtype}, not uint8 or uint16")
        top = np.iinfo(pixels.dtype).max
        white = 1 if pixels.max() == 1 else top  # dSprites stores 0 and 1.
        labels = {}
        for name, value in example.items():
            if not is_factor(name, example):
                continue
            if name in classes and np.ndim(value) == 0:
                labels[name] = classes[name][value] if 0 <= value < len(classes[name]) else ""
            elif np.ndim(value) == 0 and np.asarray(value).dtype.kind in "buif":
                labels[name] = str(value)
        return Decoded(from_array(to_8_bit(pixels, 0, white)), labels)

    return decode


def _not_advice(record: logging.LogRecord) -> bool:
    return "OpenCV is not installed" not in str(record.msg)


def _flatten(tree: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of nested features or values, named like attributes/Smiling."""
    nested = isinstance(tree, Mapping) or type(tree).__name__ == "FeaturesDict"
    for name, branch in tree.items() if nested else ():
        yield from _flatten(branch, f"{prefix}/{name}" if prefix else name)
    if not nested:
        yield prefix, tree

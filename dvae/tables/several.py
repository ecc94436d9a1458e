"""Opens several tables as one: a list of files, a folder, a pattern or an archive."""

import glob
import itertools
import logging
import os
import tarfile
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from tqdm import tqdm

from dvae.errors import DvaeError
from dvae.files import local_path
from dvae.tables import limits
from dvae.tables.preflib import PrefLib
from dvae.tables.reshape import stack
from dvae.tables.sheet import NoRows, Sheet, listed
from dvae.tables.table_file import open_table, parse_table

logger = logging.getLogger(__name__)

FILE_COLUMN = "source_file"

_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".json", ".jsonl", ".parquet")
_RARER_SUFFIXES = (".txt", ".dat", ".tab")  # These count only where there is nothing else.


class _File(NamedTuple):
    """One of the tables. `data` gives its bytes if it is inside an archive."""

    path: str
    data: Callable[[], bytes] | None = None


def table_paths(given: Any) -> list[str]:
    """The files on disk that paths, folders and patterns stand for. A DataFrame has none."""
    paths: list[str] = []
    for one in given if isinstance(given, list | tuple) else [given]:
        if not isinstance(one, str | os.PathLike):
            continue
        path = local_path(one)
        if path.is_dir():
            found = _tables([str(p.relative_to(path)) for p in path.rglob("*") if p.is_file()])
            paths += [str(path / name) for name in found]
        elif not path.exists() and any(mark in str(path) for mark in "*?["):
            found = sorted(filter(os.path.isfile, glob.glob(str(path), recursive=True)))
            paths += (found := [name for name in found if not _is_litter(PurePath(name).name)])
        else:
            paths += (found := [str(one)])
        if not found:
            raise DvaeError(f"{one}: no table is there. Check the path, or save some as CSV.")
    return list({os.path.realpath(local_path(path)): path for path in paths}.values())


def open_tables(given: Any, expected: Collection[str], encoding: str | None) -> Sheet | PrefLib:
    """As `open_table`. Several tables are stacked, with the name of each in `FILE_COLUMN`."""
    each = list(given) if isinstance(given, list | tuple) else [given]
    if not (each and all(isinstance(one, str | os.PathLike) for one in each)):
        return open_table(each[0] if len(each) == 1 else given, expected, encoding)
    files = [file for path in table_paths(each) for file in _members(path)]

    def read(file: _File) -> Sheet | PrefLib:
        if file.data is None:
            return open_table(file.path, expected, encoding)
        return parse_table(file.data(), file.path, expected, encoding)

    if len(files) == 1:
        return read(files[0])
    sheets, cells = [], 0
    source = f"{each[0]} ({len(files):,} files)" if len(each) == 1 else f"{len(files):,} files"
    named = _by_name(files).items()
    for name, file in tqdm(named, "Reading", unit=" files", delay=2, leave=False, mininterval=1):
        try:
            sheet = read(file)
        except NoRows:  # A participant who left at once.
            logger.warning("%s: holds no rows, and is left out.", file.path)
            continue
        if isinstance(sheet, PrefLib):
            raise DvaeError(f"{file.path}: a PrefLib file cannot join others. Give it alone.")
        if FILE_COLUMN not in sheet.names:
            columns = [*sheet.columns, [name] * len(sheet.rows)]
            sheet = replace(sheet, names=[*sheet.names, FILE_COLUMN], columns=columns)
        if (cells := cells + len(sheet.rows) * len(sheet.names)) > limits.MAX_CELLS:
            raise DvaeError(f"{source}: more than {limits.MAX_CELLS:,} cells. Use fewer files.")
        sheets.append(sheet)
    if not sheets:
        raise DvaeError(f"{source}: none holds a row. Export them again.")
    return stack(sheets, source)


def _by_name(files: Sequence[_File]) -> dict[str, _File]:
    """By the part of its path that tells each from the others, without the extension."""
    paths = [PurePath(os.path.abspath(local_path(file.path))).parts for file in files]
    folders = zip(*(parts[:-1] for parts in paths), strict=False)
    shared = len(list(itertools.takewhile(lambda names: len(set(names)) == 1, folders)))
    found: dict[str, _File] = {}
    for file, parts in zip(files, paths, strict=True):
        whole, sheet = "/".join(parts[shared:]), parts[-1].partition("#")[2]
        name = os.path.splitext(whole.removesuffix(".gz"))[0] + (f"#{sheet}" if sheet else "")
        if (other := found.setdefault(name, file)) is not file:
            raise DvaeError(
                f"{other.path} and {file.path} may be one table in two formats, which would count "
                "twice. Name the files with a pattern such as '*.csv', or rename one."
            )
    return found


def _is_litter(name: str) -> bool:
    """Hidden files, those of macOS's archiver, and a spreadsheet's lock files."""
    return any(part.startswith((".", "__MACOSX", "~$")) for part in PurePath(name).parts)


def _tables(names: Sequence[str]) -> list[str]:
    for suffixes in (_SUFFIXES, _RARER_SUFFIXES):
        found = [name for name in names if name.lower().removesuffix(".gz").endswith(suffixes)]
        if found := [name for name in found if not _is_litter(name)]:
            return sorted(found)
    return []


def _members(path: str) -> Iterator[_File]:
    """The tables inside an archive, or else the file itself."""
    file = local_path(path)
    try:
        contents = _unpacked(file, path) if file.is_file() else {}
    except DvaeError:
        raise
    except Exception as error:  # Damage and passwords surface as several types.
        raise DvaeError(
            f"{path}: the workbook or archive cannot be read ({error}). Unpack it, or save it "
            "again."
        ) from error
    if not contents:
        yield _File(path)
    for name, data in contents.items():
        yield _File(f"{path}/{name}", data.__bytes__)


def _unpacked(file: Path, source: str) -> dict[str, bytes]:
    def chosen(sizes: dict[str, int]) -> list[str]:
        names = _tables(list(sizes))
        if sum(sizes[name] for name in names) > limits.MAX_BYTES:
            raise DvaeError(f"{source}: over {limits.MAX_BYTES >> 20} MB unpacked. Use a sample.")
        return names

    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
            if len(sizes) == 1 or "[Content_Types].xml" in sizes:  # One table, or a workbook.
                return {}
            return {name: archive.read(name) for name in chosen(sizes)}
    if ".tar" in file.suffixes or file.suffix == ".tgz":
        with tarfile.open(file) as tar:
            sizes = {member.name: member.size for member in tar if member.isfile()}
            streams = {name: tar.extractfile(name) for name in chosen(sizes)}
            if not streams:
                raise DvaeError(f"{source}: holds no table, only {listed(sizes, 3)}. Add some.")
            return {name: stream.read() for name, stream in streams.items() if stream}
    return {}

"""Opening a table: tells its format from its content, whatever the file is called."""

import contextlib
import dataclasses
import gc
import gzip
import io
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from dvae.errors import DvaeError
from dvae.files import PathLike, local_path
from dvae.tables import limits
from dvae.tables.delimited import split_rows
from dvae.tables.encodings import decode
from dvae.tables.preflib import PrefLib, is_preflib, parse_preflib
from dvae.tables.records import frame_sheet, json_sheet, parquet_sheet
from dvae.tables.sheet import Sheet, header_test, listed, make_sheet
from dvae.tables.workbook import read_worksheets

if TYPE_CHECKING:
    import pandas as pd

Table: TypeAlias = "PathLike | pd.DataFrame"

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password",
    b"$FL2": "an SPSS file",
    b"$FL3": "an SPSS file",
    b"<stata_dta>": "a Stata file",
    b"X\n\0\0\0": "a file of R",
    b"RDX3\n": "a file of R",
    b"MATLAB ": "a file of MATLAB",
    bytes(12) + b"\xc2\xea\x81\x60": "a SAS file",
    b"SQLite format": "a database",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"BZh9": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"%PDF-": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"\x93NUMPY": "a NumPy array",
    b"\x80\x04\x95": "a pickle",
    b"\x80\x05\x95": "a pickle",
    b"{\\rtf": "rich text",
}
_LITTER = re.compile(r"(^|/)(__MACOSX/|\.DS_Store)")
_JSON = re.compile(r'\s*(\[\s*([\[{]|]\s*\Z)|\{\s*["}])')
_MARKUP = re.compile(r"\s*(<\?xml|<!doctype|<html|<table)", re.IGNORECASE)


def open_table(
    path: Table, expected: Collection[str], encoding: str | None = None
) -> Sheet | PrefLib:
    """Reads a table whose header probably holds one of the `expected` name keys."""
    if not isinstance(path, str | os.PathLike):
        return frame_sheet(path)
    source, file, sheet_name = str(path), local_path(path), None
    if match := re.fullmatch(r"(.+\.xls[xm])#(.+)", str(file), re.IGNORECASE):
        file, sheet_name = (file, None) if file.exists() else (Path(match[1]), match[2])
    return parse_table(_read_bytes(file, source), source, expected, encoding, sheet_name)


def parse_table(
    data: bytes,
    source: str,
    expected: Collection[str],
    encoding: str | None,
    sheet_name: str | None = None,
) -> Sheet | PrefLib:
    """As `open_table`, from the bytes of the file called `source`."""
    data, file = _unzipped(_gunzipped(data, source), source), Path(source.removesuffix(".gz"))
    is_header = header_test(expected)
    if data.startswith(b"PK\x03\x04"):
        sheets = read_worksheets(data, source, sheet_name)
        likely = [
            name
            for name, rows in sheets.items()
            if any(is_header(row) for _, row in rows[: limits.HEADER_ROWS])
        ]
        # Notes stand in one column, and a table in several.
        wide = [name for name, rows in sheets.items() if len(rows[-1][1]) > 1]
        likely = likely or wide or list(sheets)
        if len(likely) > 1:
            raise DvaeError(
                f"{source}: the sheets {listed(likely)} could each be the table. Name one, as in "
                f"{source + '#' + likely[0]!r}."
            )
        return make_sheet(sheets[likely[0]] if likely else [], source, is_header)
    if data.startswith(b"PAR1\x15"):
        return parquet_sheet(data, source)
    kind = next((name for mark, name in _OTHER_FORMATS.items() if data.startswith(mark)), None)
    text = "" if kind else decode(data, source, encoding)
    if _JSON.match(text) or (file.suffix.lower() in (".json", ".jsonl") and text.strip()):
        return json_sheet(text, source)
    if kind or _MARKUP.match(text):
        raise DvaeError(
            f"{source}: this is {kind or 'XML or HTML'}, which dvae does not read as a "
            "table. Export it as CSV, or save it as .xlsx."
        )
    if is_preflib(file, text):
        return parse_preflib(text, source)
    with _no_collection():
        return _delimited_sheet(text, source, is_header)


def _delimited_sheet(text: str, source: str, is_header: Callable[[Sequence[str]], bool]) -> Sheet:
    rows, separator = split_rows(text, source, is_header)
    return dataclasses.replace(make_sheet(rows, source, is_header), separator=separator)


@contextlib.contextmanager
def _no_collection() -> Iterator[None]:
    """Rows hold no cycles, and looking for some among a million takes half of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _gunzipped(data: bytes, source: str) -> bytes:
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise DvaeError(
            f"{source}: compressed with gzip, but damaged ({error}). Copy or export it again."
        ) from error
    if len(data) > limits.MAX_BYTES:
        raise DvaeError(f"{source}: over {limits.MAX_BYTES >> 20} MB unpacked. Use a sample of it.")
    return data


def _unzipped(data: bytes, source: str) -> bytes:
    """The one file in a zip archive. Anything else is left as it is."""
    if not data.startswith(b"PK\x03\x04"):
        return data
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            files = [
                f for f in archive.infolist() if not (f.is_dir() or _LITTER.search(f.filename))
            ]
            if len(files) != 1 or files[0].filename.endswith(".xml"):
                return data
            if files[0].file_size <= limits.MAX_BYTES:
                return archive.read(files[0])
    except Exception as error:  # Damage and passwords surface as several types.
        raise DvaeError(
            f"{source}: the workbook is damaged, or a zip archive that cannot be read ({error}). "
            "Save it again as .xlsx or CSV."
        ) from error
    raise DvaeError(f"{source}: over {limits.MAX_BYTES >> 20} MB unpacked. Use a sample of it.")


def _read_bytes(file: Path, source: str) -> bytes:
    try:
        with file.open("rb") as stream:
            too_large = file.stat().st_size > limits.MAX_BYTES  # A pipe states no size.
            data = b"" if too_large else stream.read(limits.MAX_BYTES + 1)
    except OSError as error:
        raise DvaeError(f"{source}: cannot read it ({error.strerror}). Check the path.") from error
    if too_large or len(data) > limits.MAX_BYTES:
        raise DvaeError(f"{source}: larger than {limits.MAX_BYTES >> 20} MB. Use a sample of it.")
    return data

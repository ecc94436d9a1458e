"""An .xlsx workbook to rows of cells, as the spreadsheet shows them."""

import datetime
import io
import re
import warnings
import zipfile
from typing import Any

from dvae.errors import DvaeError
from dvae.tables import limits
from dvae.tables.delimited import Row

_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+[0-9]+:[A-Z]+[0-9]+)"')
_UNCOMPUTED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>|</c>)'
)


def read_worksheets(data: bytes, source: str, only: str | None) -> dict[str, list[Row]]:
    """The rows of the sheet called `only`, or of every visible sheet that is not empty."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About styles and extensions, which hold no data.
            _check_package(archive, source)
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            if only is None:
                chosen = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            else:
                chosen = [s for s in book.worksheets if s.title.casefold() == only.casefold()]
                if not chosen:
                    names = ", ".join(book.sheetnames)
                    raise DvaeError(f"{source}: no sheet is called {only!r}. Use one of {names}.")
            sheets = {s.title: _rows(s, archive.read(s._worksheet_path), source) for s in chosen}
    except DvaeError:
        raise
    except Exception as error:  # Damaged XML surfaces as almost any type.
        raise DvaeError(
            f"{source}: the workbook is damaged ({error}). Save it again as .xlsx or CSV."
        ) from error
    return {name: rows for name, rows in sheets.items() if rows}


def _check_package(archive: zipfile.ZipFile, source: str) -> None:
    if "xl/workbook.xml" not in archive.namelist():
        raise DvaeError(
            f"{source}: a zip archive, or a spreadsheet that is not .xlsx. Unpack it, or save "
            "the table as .xlsx or CSV."
        )
    if sum(member.file_size for member in archive.infolist()) > limits.MAX_BYTES:
        raise DvaeError(
            f"{source}: unpacks to more than {limits.MAX_BYTES >> 20} MB. Save the table as CSV."
        )


def _rows(sheet: Any, xml: bytes, source: str) -> list[Row]:
    from openpyxl.utils import range_boundaries

    if formula := _UNCOMPUTED.search(xml):
        raise DvaeError(
            f"{source}, cell {formula[1].decode()}: a formula with no saved result. Open the "
            "workbook in a spreadsheet and save it again."
        )
    sheet.reset_dimensions()  # Some programs state a wrong size.
    rows, count = {}, 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        count += len(cells)
        if number > limits.MAX_ROWS or count > limits.MAX_CELLS:
            raise DvaeError(
                f"{source}: more than {limits.MAX_ROWS:,} rows or {limits.MAX_CELLS:,} cells. "
                "Use a sample of them."
            )
        if any(texts := [_shown(cell) for cell in cells]):
            rows[number] = texts
    last = max(rows, default=0)
    for merged in _MERGED.findall(xml):  # A cell merged downwards belongs to each of its rows.
        column, top, _, bottom = range_boundaries(merged.decode())
        if len(rows.get(top, ())) >= column:
            for below in filter(None, map(rows.get, range(top + 1, min(bottom, last) + 1))):
                below += [""] * (column - len(below))
                below[column - 1] = rows[top][column - 1]
    width = max(map(len, rows.values()), default=0)
    if width * len(rows) > limits.MAX_CELLS:
        raise DvaeError(f"{source}: more than {limits.MAX_CELLS:,} cells. Use fewer columns.")
    return [(number, texts + [""] * (width - len(texts))) for number, texts in rows.items()]


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        text = str(value) if isinstance(value, int) else f"{value:.15g}"
        padded = re.fullmatch("0+", cell.number_format or "")  # 7 shown as 007.
        return text.zfill(len(padded[0])) if padded and text.isdigit() else text
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value)

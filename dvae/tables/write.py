"""Writing tables as CSV that a spreadsheet shows as text and dvae reads back unchanged."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from dvae.errors import DvaeError
from dvae.files import PathLike, atomic_writer
from dvae.tables.cells import protect
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable

# A spreadsheet may split on any of these, and would then find a formula inside the cell.
_NEEDS_QUOTES = re.compile(r'[",;|\t\r\n]|\A\s|\s\Z')


def write_table(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Writes UTF-8 CSV atomically, or TSV if the name ends in .tsv. None is an empty cell."""
    suffix = Path(path).suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods"):
        raise DvaeError(f"{path}: dvae writes CSV, which spreadsheets open. End the name in .csv.")
    separator = "\t" if suffix == ".tsv" else ","
    with atomic_writer(path) as stream:
        stream.writelines(_lines(header, rows, separator))


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """What `write_table` would write, for a download."""
    return b"".join(_lines(header, rows, ","))


def write_items(path: PathLike, table: ItemTable) -> None:
    """Writes `id` and then one column an attribute."""
    write_table(path, ["id", *table.columns], zip(table.ids, *table.columns.values(), strict=True))


def write_choices(path: PathLike, choices: Sequence[Choice]) -> None:
    """Writes `winner,loser`, and `weight`, `tie` and `group` where some choice needs them."""
    columns: dict[str, Sequence[object]] = {
        "winner": [choice.winner for choice in choices],
        "loser": [choice.loser for choice in choices],
    }
    if any(choice.weight != 1 for choice in choices):
        columns["weight"] = [choice.weight for choice in choices]
    if any(choice.tie for choice in choices):
        columns["tie"] = [int(choice.tie) for choice in choices]
    if any(choice.group is not None for choice in choices):
        columns["group"] = [choice.group for choice in choices]
    write_table(path, list(columns), zip(*columns.values(), strict=True))


def _lines(
    header: Sequence[str], rows: Iterable[Sequence[object]], separator: str
) -> Iterator[bytes]:
    names = separator.join(map(_cell, header))
    lines = (separator.join(map(_cell, row)) for row in rows)
    # Without the space, a row that equals the header would be read as its repeat.
    for line in itertools.chain([names], (line + " " * (line == names) for line in lines)):
        yield line.encode("utf-8", errors="backslashreplace") + b"\n"


def _cell(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    text = protect(str(value))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text

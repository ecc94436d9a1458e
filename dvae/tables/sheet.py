"""Rows to named columns: finds the header among titles, notes, blank rows and totals."""

import difflib
import functools
import logging
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from dvae.errors import DvaeError
from dvae.tables import cells, limits
from dvae.tables.delimited import Row

if TYPE_CHECKING:
    import numpy as np

logger = logging.getLogger(__name__)

_MOST_NOTES = 10


class NoRows(DvaeError):
    """A table is empty, or has only its header."""


@functools.lru_cache(4096)
def name_key(name: str) -> str:
    """What "Item ID", "item_id" and "ITEMID" have in common."""
    return re.sub(r"[\s_.\-]+", "", unicodedata.normalize("NFKC", cells.text_of(name)).casefold())


def listed(names: Iterable[object], most: int = 12) -> str:
    """The first few names, quoted, for a message."""
    return first_few([repr(name)[:80] for name in names], most)


def first_few(names: Sequence[str], most: int) -> str:
    """Such as "a, b and 7 more"."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


class Origins(NamedTuple):
    """Where the rows of a reshaped table stood. The arrays begin with its row 1.

    Attributes:
        files: What to call each file.
        file: Each row's place in `files`.
        row: Its number in that file.
        headings: For a column that was melted, the headings that its cells stood under by turns.
    """

    files: Sequence[str]
    file: "np.ndarray"
    row: "np.ndarray"
    headings: Mapping[str, Sequence[str]] = {}


@dataclass(frozen=True)
class Sheet:
    """A rectangular table whose cells are still as the user wrote them.

    Attributes:
        source: What to call it in messages.
        names: One name a column. Only the first can be empty.
        rows: A number for each row. Without `origins`, it is the row's number in the file.
        columns: The cells of each column.
        separator: What separated the cells, if the file was text.
        origins: Where the rows stood, if they have been stacked, melted or expanded.
    """

    source: str
    names: Sequence[str]
    rows: Sequence[int]
    columns: Sequence[Sequence[str]]
    separator: str | None = None
    origins: Origins | None = None

    def find(self, *keys: str) -> int | None:
        """The column with the first of these name keys that any column has."""
        for key in keys:
            found = [index for index, name in enumerate(self.names) if name_key(name) == key]
            if len(found) > 1:
                names = listed(self.names[index] for index in found)
                raise DvaeError(f"{self.source}: the columns {names} mean the same. Rename one.")
            if found:
                return found[0]
        return None

    def require(self, name: str, flag: str) -> int:
        """The column that the user named with `flag`."""
        index = self.names.index(name) if name in self.names else self.find(name_key(name))
        if index is None:
            near = difflib.get_close_matches(name, self.names, n=1)
            raise DvaeError(
                f"{self.source}: no column is called {name!r} ({flag}). "
                + (f"Did you mean {near[0]!r}? " if near else "")
                + f"The columns are {listed(self.names)}."
            )
        return index

    def place(self, position: int, column: int) -> str:
        """Names a cell for a message."""
        row, name = self.rows[position], self.names[column]
        if self.origins and (headings := self.origins.headings.get(name)):
            name = headings[(row - 1) % len(headings)]
        return f"{self.at(row)}, column {name!r}"

    def at(self, row: int) -> str:
        """Names the row with this number for a message."""
        if (own := self.origins) is None:
            return f"{self.source}, row {row}"
        return f"{own.files[own.file[row - 1]]}, row {own.row[row - 1]}"

    def unused_name(self, name: str) -> str:
        """A name for a new column."""
        keys = set(map(name_key, self.names))
        numbered = (f"{name} {number}" for number in range(2, len(keys) + 3))
        return next(own for own in (name, *numbered) if name_key(own) not in keys)

    def texts(self, column: int) -> list[str]:
        """A column as text, for ids and answers."""
        if column not in self._texts:
            spelt = {cell: cells.text_of(cell) for cell in set(self.columns[column])}
            self._texts[column] = list(map(spelt.__getitem__, self.columns[column]))
        return self._texts[column]

    def values(self, column: int) -> tuple[str | None, ...]:
        """A column with unknown cells as None and numbers spelt plainly."""
        return cells.read_column(self.columns[column], self._finder(column), self._decimal_mark)

    def groups(self, column: int) -> list[str]:
        """A column that says who chose, or when."""
        texts = {cell: cells.text_of(cell) for cell in dict.fromkeys(self.columns[column])}
        cells.warn_of_lookalikes(texts, self._finder(column))
        whole = {cell: _whole_number(text) for cell, text in texts.items()}
        return list(map(whole.__getitem__, self.columns[column]))

    def keep(self, positions: Sequence[int]) -> "Sheet":
        """Only the rows at these positions."""
        columns = [[column[i] for i in positions] for column in self.columns]
        return replace(self, rows=[self.rows[i] for i in positions], columns=columns)

    @functools.cached_property
    def _texts(self) -> dict[int, list[str]]:
        return {}

    def _finder(self, column: int) -> Callable[[str], str]:
        return lambda cell: self.place(self.columns[column].index(cell), column)

    def _decimal_mark(self, seen: str) -> str | None:
        """Settles 1,250 or 1.250, whose mark is `seen`, by the rest of the table."""
        if seen == "." and self.separator in (",", None):
            return "."
        if len(self._proven_marks) == 1:
            return min(self._proven_marks)
        # Semicolons separate cells in just those countries where 1.250 is over a thousand.
        return "." if seen == "." and self.separator != ";" else None

    @functools.cached_property
    def _proven_marks(self) -> set[str]:
        return cells.decimal_marks(cell for column in self.columns for cell in column[:1000])


def _whole_number(text: str) -> str:
    """One spelling for 7, 7.0 and full-width digits."""
    match = re.fullmatch(r"(\d+)(\.0)?", text)
    return unicodedata.normalize("NFKC", match[1]) if match else text


def header_test(keys: Collection[str]) -> Callable[[Sequence[str]], bool]:
    """Recognises a row that holds one of these name keys."""
    return lambda row: any(name_key(c) in keys for c in row[: limits.MAX_COLUMNS] if len(c) < 200)


def make_sheet(rows: list[Row], source: str, is_header: Callable[[Sequence[str]], bool]) -> Sheet:
    """Finds the table in `rows`, and says what it leaves out."""
    rows = [row for row in rows if any(map(str.strip, row[1]))]
    if not rows:
        raise NoRows(f"{source}: the file is empty. Save or export the table again.")
    rows = _without_labels(rows, source)
    start = _header_position(rows, is_header)
    (number, header), body = rows[start], rows[start + 1 :]
    if start:
        logger.info(f"{source}: the header is row {number}; the rows above it are left out.")
    width = max(len(row) for _, row in rows[start:])
    if width > limits.MAX_COLUMNS or width * len(body) > limits.MAX_CELLS:
        raise DvaeError(
            f"{source}: more than {limits.MAX_COLUMNS:,} columns or {limits.MAX_CELLS:,} cells. "
            "Keep only the columns that rules may use."
        )
    names = [cells.text_of(cell) for cell in header] + [""] * (width - len(header))
    body = _data_rows(body, header, source)
    if not body:
        raise NoRows(f"{source}: a header ({listed(filter(None, names))}) but no rows. Add some.")
    padded = [row if len(row) == width else row + [""] * (width - len(row)) for _, row in body]
    columns = [tuple([row[index] for row in padded]) for index in range(width)]
    used = [i for i in range(width) if names[i] or any(map(str.strip, columns[i]))]
    for index in used[1:]:
        if not names[index]:
            row, cell = next(
                (r[0], c) for r, c in zip(body, columns[index], strict=True) if c.strip()
            )
            raise DvaeError(
                f"{source}, row {row}: {cell[:40]!r} stands in column {index + 1}, which has no "
                f"name in the header (row {number}). Name the column, or put quotes around a "
                "cell that holds the separator."
            )
        if names[index] in names[:index]:
            raise DvaeError(
                f"{source}, row {number}: two columns are called {names[index]!r}. Rename one, "
                "or add a header if this row is data."
            )
    short = [row for row, found in body if len(found) <= used[-1]]
    if short:
        logger.warning(
            f"{source}, row {short[0]}: fewer cells than the header ({len(short)} such rows). "
            "The cells at the end are taken as empty."
        )
    return Sheet(source, [names[i] for i in used], [n for n, _ in body], [columns[i] for i in used])


def _filled(row: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def _without_labels(rows: list[Row], source: str) -> list[Row]:
    """Leaves out what Qualtrics puts under its header: the questions' texts, and their codes."""
    for k, (number, row) in enumerate(rows[: limits.HEADER_ROWS]):
        if k and all(cell.startswith('{"ImportId"') for cell in _filled(row)):
            logger.info(f"{source}, row {number} and the one above it: left out as headings.")
            return rows[: max(1, k - 1)] + rows[k + 1 :]
    if len(rows) > 2:  # Its workbooks have only the texts, which begin "Start Date", "End Date".
        pairs = zip(rows[0][1], rows[1][1], strict=False)
        if sum(one != two and name_key(one) == name_key(two) != "" for one, two in pairs) > 1:
            logger.info(f"{source}, row {rows[1][0]}: left out as headings.")
            return rows[:1] + rows[2:]
    return rows


def _header_position(rows: list[Row], is_header: Callable[[Sequence[str]], bool]) -> int:
    """The first row with an expected name, else the first that spans the table."""
    top = [row for _, row in rows[: limits.HEADER_ROWS]]
    counts = [len(_filled(row)) for row in top]
    usual = sorted(len(_filled(row)) for _, row in rows[-limits.HEADER_ROWS :])
    width = usual[len(usual) // 2]
    # The first cell of a header may be empty, above the row names of R or pandas.
    wide = [i for i, row in enumerate(top) if counts[i] + (not row[0].strip()) >= width]
    named = [i for i, row in enumerate(top) if is_header(row)]
    if named:
        start = next((i for i in named if i in wide), named[0])
        # A cell of data may say ID too, as Idaho's does.
        among_data = start - 1 in wide and rows[start - 1][0] + 1 == rows[start][0]
        if not (among_data and any(map(cells.plain_number, _filled(top[start])))):
            return start
    spanning = [i for i in wide if counts[i] == max(counts) or not top[i][0].strip()]
    return (spanning or wide or [0])[0]


def _data_rows(body: list[Row], header: list[str], source: str) -> list[Row]:
    """Leaves out units, totals, notes below the table, and the headers of joined files."""
    if len(header) > 1:
        again = ["\ufeff" + header[0], *header[1:]]
        if repeats := [number for number, row in body if row in (header, again)]:
            logger.warning(f"{source}, row {repeats[0]}: left out as a repeat of the header.")
            body = [row for row in body if row[1] not in (header, again)]
        for start in range(max(1, len(body) - _MOST_NOTES), len(body)):
            apart = body[start][0] > body[start - 1][0] + 1
            notes = [_filled(row) for _, row in body[start:]]
            if apart and all(len(note) == 1 and " " in note[0] for note in notes):
                logger.warning(f"{source}, row {body[start][0]} to the end: left out as notes.")
                body = body[:start]
                break
    if body[1:] and all(cells.UNITS.fullmatch(cell) for cell in _filled(body[0][1])):
        logger.warning(f"{source}, row {body[0][0]}: left out as a row of units.")
        body = body[1:]
    if body[1:]:
        words = [cell for cell in _filled(body[-1][1]) if cells.plain_number(cell) is None]
        if len(words) == 1 and words[0].casefold() in cells.TOTALS:
            above = {cell.casefold() for _, row in body[-200:-1] for cell in _filled(row)}
            if words[0].casefold() not in above:
                logger.warning(f"{source}, row {body[-1][0]}: left out as a row of totals.")
                body = body[:-1]
    return body

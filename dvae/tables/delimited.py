"""Text to rows of cells, whatever separates them."""

import csv
import io
import itertools
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from tqdm import tqdm

from dvae.errors import DvaeError
from dvae.tables import limits

Row = tuple[int, list[str]]  # The number that an editor shows, and the cells.

_SEPARATORS = "\t;|, "  # Rarest in ordinary text first, which settles a tie.
_FENCE = re.compile(r"\A\s*```\w*[ \t]*(?=[\r\n])|(?<=[\r\n])```\s*\Z")
_DECLARED = re.compile(r'\A"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_RULE = re.compile(r"\s*:?-{3,}:?\s*")  # Under the header of a Markdown table.


def split_rows(
    text: str, source: str, is_header: Callable[[Sequence[str]], bool]
) -> tuple[list[Row], str]:
    """Gives the rows and their separator. `is_header` recognises expected column names."""
    if max(text.count("\n"), text.count("\r")) > limits.MAX_ROWS + 1:
        raise DvaeError(f"{source}: more than {limits.MAX_ROWS:,} rows. Use a sample of them.")
    if "```" in text[:100]:
        text = _FENCE.sub("", text)
    if declared := _DECLARED.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = _choose_separator(text[: 1 << 20], is_header)
    if text.count(separator) > limits.MAX_CELLS:
        raise DvaeError(f"{source}: more than {limits.MAX_CELLS:,} cells. Use fewer columns.")
    try:
        rows = _parse(text, separator, source)
    except DvaeError:  # Hand-aligned files have spaces after a closing quote.
        rows = _parse(
            re.sub(rf'" +(?={re.escape(separator)}|\r|\n|\Z)', '"', text), separator, source
        )
    if separator == "|":
        rows = [row for row in rows if not all(_RULE.fullmatch(c) for c in row[1] if c.strip())]
    return (_name_first_column(rows) if separator in " \t" else rows), separator


def _reader(text: str, separator: str, strict: bool) -> Iterator[list[str]]:
    lines: Iterator[str] = io.StringIO(text, newline="")
    if separator == " ":
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _parse(text: str, separator: str, source: str) -> list[Row]:
    rows: list[Row] = []
    lines, count = _reader(text, separator, strict=True), text.count("\n")
    try:
        with tqdm(
            lines, "Reading", count, leave=False, unit=" rows", delay=1, mininterval=1
        ) as each:
            for number, cells in enumerate(each, 1):
                rows.append((number, list(map(sys.intern, cells))))  # Most cells repeat.
    except csv.Error as error:
        raise DvaeError(
            f"{source}, row {len(rows) + 1}: a quotation mark is not closed where its cell ends, "
            f"or a cell is over {csv.field_size_limit():,} characters ({error}). Close the "
            'quote, and write a quotation mark inside a quoted cell as "".'
        ) from error
    return rows


def _choose_separator(text: str, is_header: Callable[[Sequence[str]], bool]) -> str:
    def merit(separator: str) -> tuple[bool, bool, int]:
        rows = []
        try:
            for row in itertools.islice(filter(any, _reader(text, separator, False)), 200):
                rows.append(row)
        except csv.Error:
            pass  # Judged by the rows so far; the real parse explains the fault.
        widths = Counter(len(row) for row in rows if len(row) > 1)
        agreeing = max(widths.values(), default=0)
        named = any(len(row) > 1 and is_header(row) for row in rows[: limits.HEADER_ROWS])
        if separator == " ":  # Spaces are everywhere, so they separate only if nothing else does.
            alone = any(is_header([" ".join(row)]) for row in rows[:1])
            return False, False, -1 if alone or 2 * agreeing < len(rows) else min(agreeing, 1)
        usual = 2 * agreeing >= len(rows) > 0
        return named, usual, agreeing + 1 if usual else int(separator == ",") - 1

    return max(_SEPARATORS, key=merit)


def _name_first_column(rows: list[Row]) -> list[Row]:
    """R and CelebA leave the first column out of the header; give it an empty name."""
    filled = [cells for _, cells in rows if len(cells) > 1]
    width = len(filled[0]) + 1 if filled else 0
    body = filled[1:]
    if body and all(len(cells) == width for cells in body) and any(c[-1].strip() for c in body):
        filled[0].insert(0, "")
    return rows

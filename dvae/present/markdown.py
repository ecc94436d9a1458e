"""Markdown tables, and cells that give a figure's spread over seeds."""

import statistics
from collections.abc import Iterable, Iterator, Sequence


def markdown_lines(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """Each row is given as soon as it is ready."""
    yield f"| {' | '.join(header)} |"
    yield "|---" * len(header) + "|"
    for row in rows:
        yield f"| {' | '.join(row)} |"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(markdown_lines(header, rows))


def spread(values: Sequence[float], digits: int = 3) -> str:
    """The median, with the least and the most if they differ."""
    if not values:
        return "-"
    low, middle, high = (f"{f(values):.{digits}f}" for f in (min, statistics.median, max))
    return middle if low == high else f"{middle} ({low} to {high})"


def print_tables(tables: Iterable[tuple[Sequence[str], Iterable[Sequence[str]]]]) -> None:
    """Prints each header and its rows as they come, with a blank line after each table."""
    for header, rows in tables:
        for line in markdown_lines(header, rows):
            print(line, flush=True)
        print()

"""Writing tables as CSV that a spreadsheet shows as text and dvae reads back unchanged."""

import csv
import io
from collections.abc import Iterable, Sequence

from dvae.files import PathLike, write_text
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable


def write_table(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Writes a CSV file atomically. None becomes an empty cell."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    write_text(path, text.getvalue())


def write_items(path: PathLike, table: ItemTable) -> None:
    """Writes `id` and then one column an attribute."""
    write_table(path, ["id", *table.columns], zip(table.ids, *table.columns.values(), strict=True))


def write_choices(path: PathLike, choices: Sequence[Choice]) -> None:
    """Writes `winner,loser,weight`."""
    write_table(path, ["winner", "loser", "weight"], [c[:3] for c in choices])

"""How large a table may be. Anything larger is refused before it is parsed."""

from dvae.errors import DvaeError

MAX_BYTES = 256 * 2**20  # Of a text file, or of a workbook once unpacked.
MAX_ROWS = 2_000_000
MAX_COLUMNS = 4_096
MAX_CELLS = 50_000_000
MAX_CHOICES = 2_000_000  # Pairs made from ratings or rankings.
MAX_WEIGHT = 1_000_000
HEADER_ROWS = 50  # The header is looked for among this many rows.


def check_size(rows: int, columns: int, source: str) -> None:
    """Refuses a table of too many rows, columns or cells."""
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise DvaeError(
            f"{source}: more than {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or "
            f"{MAX_CELLS:,} cells. Use a sample of it."
        )

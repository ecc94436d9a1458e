"""Records to named columns: JSON, JSON Lines, Parquet and DataFrames."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from dvae.errors import DvaeError
from dvae.tables import cells, limits
from dvae.tables.nested import as_text, expand_records, fields
from dvae.tables.sheet import NoRows, Sheet

FRAME = "the DataFrame"

_RECORDS = 'Save a list of records, as pandas does with to_json(orient="records").'


class NamedTable(dict[str, list[Any]]):
    """Columns by their headings, with what messages should call the table."""

    def __init__(self, source: str, columns: Mapping[str, list[Any]]) -> None:
        super().__init__(columns)
        self.source = source


def json_sheet(text: str, source: str) -> Sheet:
    """Reads a list of records, or one record a line. Nested fields get names such as data.left."""
    try:
        records = [(row, dict(fields(one)) if one else {}) for row, one in _records(text, source)]
    except RecursionError as error:
        raise DvaeError(f"{source}: its JSON is nested too deeply. {_RECORDS}") from error
    names = list(dict.fromkeys(name for _, record in records for name in record))
    limits.check_size(len(records), len(names), source)
    columns = [[record.get(name) for _, record in records] for name in names]
    sheet = _sheet(source, names, columns, [row for row, _ in records])
    return expand_records(sheet, lambda name: False)


def parquet_sheet(data: bytes, source: str) -> Sheet:
    """Reads a Parquet file with pyarrow."""
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        about = file.metadata
        limits.check_size(about.num_rows, about.num_columns, source)
        size = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        if size > limits.MAX_BYTES:
            raise DvaeError(f"{source}: over {limits.MAX_BYTES >> 20} MB unpacked. Use a sample.")
        table = file.read(use_threads=False).flatten()
        values = list(map(_python_values, table.columns))
    except DvaeError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise DvaeError(
            f"{source}: the Parquet file is damaged or cut short ({error}). Save it again."
        ) from error
    columns = {
        "" if name == "__index_level_0__" else name: column
        for name, column in zip(table.column_names, values, strict=True)
    }
    names = sorted(columns, key=bool)  # pandas stores its index last.
    return _sheet(source, names, [columns[name] for name in names], range(1, len(table) + 1))


def frame_sheet(frame: Any) -> Sheet:
    """Reads a pandas DataFrame or Series, whose index is the first column, or named columns."""
    if isinstance(frame, Mapping):
        source = frame.source if isinstance(frame, NamedTable) else FRAME
        lengths = set(map(len, frame.values()))
        if len(lengths) != 1:
            raise DvaeError(f"{source}: give one or more columns, all of the same length.")
        limits.check_size(count := lengths.pop(), len(frame), source)
        return _sheet(source, list(map(str, frame)), list(frame.values()), range(1, count + 1))
    if not (hasattr(frame, "index") and hasattr(frame, "isna")):
        raise DvaeError(
            f"A table must be a path or a pandas DataFrame, and this is {type(frame).__name__}. "
            "Wrap it in pandas.DataFrame, or save it as CSV."
        )
    frame = frame.to_frame() if frame.ndim == 1 else frame
    limits.check_size(len(frame), len(frame.columns), FRAME)
    names = [str(name) for name in frame.columns]
    columns = [column.astype(object).where(column.notna(), None) for _, column in frame.items()]
    for level, name in reversed(list(enumerate(frame.index.names))):
        if name not in names and (name is not None or level == 0):
            names.insert(0, "" if name is None else str(name))
            columns.insert(0, frame.index.get_level_values(level))
    return _sheet(FRAME, names, columns, range(1, len(frame) + 1))


def _records(text: str, source: str) -> list[tuple[int, Any]]:
    """Each record with its line in JSON Lines, or its place in a list."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    first, _, rest = text.strip().partition("\n")
    by_line = first.startswith("{") and first.rstrip().endswith("}") and bool(rest)
    found = []
    for number, piece in enumerate(text.split("\n") if by_line else [text], 1):
        try:
            found += [(number, json.loads(piece, parse_int=str))] if piece.strip() else []
        except json.JSONDecodeError as error:
            raise DvaeError(
                f"{source}, line {number + error.lineno - 1}: not valid JSON ({error.msg}). "
                "Mend it, or export the file again."
            ) from error
    if not by_line:
        whole = found[0][1]
        if isinstance(whole, dict) and all(isinstance(v, dict | list) for v in whole.values()):
            lists = [value for value in whole.values() if _is_records(value)]
            whole = lists[0] if len(lists) == 1 else [None]  # jsPsych has {"trials": [...]}.
        found = list(enumerate(whole if isinstance(whole, list) else [whole], 1))
    for number, record in found:
        if not isinstance(record, dict):
            raise DvaeError(f"{source}, row {number}: this JSON is not a record. {_RECORDS}")
    return found


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def _python_values(column: Any) -> list[Any]:
    """Python's times have microseconds at the finest, and only pandas has nanoseconds."""
    import pyarrow as pa

    if getattr(column.type, "unit", None) == "ns":
        if pa.types.is_timestamp(column.type):
            coarser = pa.timestamp("us", column.type.tz)
        else:
            coarser = pa.duration("us") if pa.types.is_duration(column.type) else pa.time64("us")
        column = column.cast(coarser, safe=False)
    return column.to_pylist()


def _sheet(
    source: str, names: Sequence[str], columns: Sequence[Iterable[Any]], numbers: Sequence[int]
) -> Sheet:
    names = list(map(cells.text_of, names))
    if not (names and numbers):
        raise NoRows(f"{source}: holds no rows. Add some.")
    if twice := [name for index, name in enumerate(names) if name in names[:index]]:
        raise DvaeError(f"{source}: two columns are called {twice[0]!r}. Rename one.")
    return Sheet(source, names, numbers, [list(map(as_text, column)) for column in columns])

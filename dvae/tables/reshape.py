"""Stacks sheets and repeats their rows, on Arrow's tables. Each row remembers where it stood."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from dvae.errors import DvaeError
from dvae.tables import limits
from dvae.tables.sheet import Origins, Sheet, name_key

if TYPE_CHECKING:
    import pyarrow as pa


def stack(sheets: Sequence[Sheet], source: str) -> Sheet:
    """One sheet under another. Columns go by their names, and are empty where one lacks them."""
    import pyarrow as pa

    spelling: dict[str, str] = {}
    tables = []
    for sheet in sheets:
        names = [spelling.setdefault(name_key(name), name) for name in sheet.names]
        names = names if len(set(names)) == len(names) else list(sheet.names)
        tables.append(pa.table([_array(cells, sheet) for cells in sheet.columns], names))
    limits.check_size(sum(map(len, tables)), len(spelling), source)
    table = pa.concat_tables(tables, promote_options="default")
    each = [_origins(sheet) for sheet in sheets]
    origins = Origins(
        [sheet.source for sheet in sheets],
        np.repeat(np.arange(len(sheets)), [len(sheet.rows) for sheet in sheets]),
        np.concatenate([own.row for own in each]),
    )
    separators = {sheet.separator for sheet in sheets}
    # In doubt, the separator that settles no decimal mark.
    separator = ";" if ";" in separators else max(separators, key=lambda s: s not in (",", None))
    return _sheet(table, source, separator, origins)


def explode(sheet: Sheet, lists: Mapping[str, Sequence[Sequence[str]]], drop: list[int]) -> Sheet:
    """Gives each entry of some lists a row of its own, and repeats the other cells.

    Args:
        sheet: The rows.
        lists: For each new column, a list for each row. Within a row they are equally long.
        drop: The columns that the new ones replace.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    kept = [column for column in range(len(sheet.names)) if column not in drop]
    names = [*(sheet.names[column] for column in kept), *lists]
    if len(set(names)) < len(names):
        twice = next(name for name in lists if names.count(name) > 1)
        raise DvaeError(f"{sheet.source}: two columns would be called {twice!r}. Rename one.")
    limits.check_size(sum(map(len, next(iter(lists.values())))), len(names), sheet.source)
    nested = [_array(cells, sheet, pa.list_(pa.string())) for cells in lists.values()]
    parents = pc.list_parent_indices(nested[0])
    repeated = [_array(sheet.columns[c], sheet).dictionary_encode().take(parents) for c in kept]
    table = pa.table([*repeated, *map(pc.list_flatten, nested)], names)
    old, rows = _origins(sheet), parents.to_numpy()
    origins = Origins(old.files, old.file[rows], old.row[rows])
    return _sheet(table, sheet.source, sheet.separator, origins)


def _origins(sheet: Sheet) -> Origins:
    """With one entry for each row that the sheet still has."""
    rows = np.asarray(sheet.rows, int)
    if (own := sheet.origins) is None:
        return Origins([sheet.source], np.zeros(len(rows), int), rows)
    return Origins(own.files, own.file[rows - 1], own.row[rows - 1])


def _array(cells: Sequence[Any], sheet: Sheet, kind: Any = None) -> "pa.Array":
    import pyarrow as pa

    try:
        return pa.array(cells, kind or pa.string())
    except UnicodeError as error:
        raise DvaeError(
            f"{sheet.source}: a cell holds half of a character, so its text is damaged. Export "
            "the file again."
        ) from error


def _sheet(table: "pa.Table", source: str, separator: str | None, origins: Origins) -> Sheet:
    names = sorted(table.column_names, key=bool)  # Only the first column may have no name.
    columns = []
    for name in names:  # Equal cells share one string, which keeps a long table small.
        coded = table[name].combine_chunks().fill_null("").dictionary_encode()
        distinct = np.array(coded.dictionary.to_pylist(), object)
        columns.append(distinct[coded.indices.to_numpy()].tolist())
    return Sheet(source, names, range(1, len(table) + 1), columns, separator, origins)

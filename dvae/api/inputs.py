"""Gathers the items and labels that `learn` and `rank` are pointed at."""

import logging
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from dvae.errors import DvaeError
from dvae.files import PathLike
from dvae.tables.items import ItemTable, no_such_column
from dvae.tables.read import join_items, read_items, read_labels

logger = logging.getLogger(__name__)


class Gathered(NamedTuple):
    """An item table, and the fingerprint of its concepts if they came from a run."""

    items: ItemTable
    fingerprint: str | None


class Labelled(NamedTuple):
    """The arguments of `learn_labels`."""

    items: ItemTable
    labels: dict[str, str | None]
    groups: dict[str, str | None] | None
    subject: str


def gather_items(
    *,
    workdir: PathLike | None = None,
    data: str | None = None,
    table: PathLike | None = None,
    id_column: str | None = None,
    encoding: str | None = None,
    fingerprint: str | None = None,
) -> Gathered:
    """A run's concepts, a user's table, or the concepts joined with the table's columns."""
    if data is not None and workdir is None:
        raise DvaeError("--data names images, which need a trained model. Add --workdir.")
    items = None if table is None else read_items(table, id_column=id_column, encoding=encoding)
    if workdir is not None:
        from dvae.concepts.encode import encode  # Imports JAX.

        encoded = encode(workdir, data, fingerprint=fingerprint)
        items = encoded.items if items is None else join_items(encoded.items, items)
        fingerprint = encoded.fingerprint
    if items is None:
        raise DvaeError("No items. Give a table with --items, a run with --workdir, or both.")
    return Gathered(items, fingerprint)


def gather_labels(
    path: PathLike,
    items: ItemTable,
    *,
    id_column: str | None = None,
    label: str | None = None,
    groups: str | None = None,
    encoding: str | None = None,
) -> Labelled:
    """Reads one column of labels. Neither it nor the column of groups stays an attribute."""
    table = read_labels(path, items, id_column=id_column, encoding=encoding)
    if label is None:
        names = [name for name in table.columns if name != groups]
        fitting = [name for name in names if name.lower() == "label" or len(names) == 1]
        if not fitting:
            raise DvaeError(
                f"{path}: no column 'label'. Name one of {', '.join(table.columns)} with --label."
            )
        label = fitting[0]
    named = [name for name in (label, groups) if name is not None]
    for name in named:
        if name not in table.columns:
            raise DvaeError(no_such_column(table, name))
        if name in items.columns:
            logger.info("Column %r is left out of the attributes.", name)
    labels, *grouping = (dict(zip(table.ids, table.columns[n], strict=True)) for n in named)
    return Labelled(
        without_columns(items, items.columns.keys() & named),
        labels,
        grouping[0] if grouping else None,
        label,
    )


def without_columns(items: ItemTable, names: Collection[str]) -> ItemTable:
    for name in names:
        if name not in items.columns:
            raise DvaeError(no_such_column(items, name))
    kept = {name: cells for name, cells in items.columns.items() if name not in names}
    return replace(items, columns=kept)

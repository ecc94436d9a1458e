"""Keeps the images and tables that a notebook gives `train` or `sweep` as files."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dvae.data.in_memory import as_source, home_of_arrays
from dvae.errors import DvaeError
from dvae.files import PathLike, write_text
from dvae.runs.catalogue import FILES
from dvae.tables.items import ItemTable
from dvae.tables.read import read_items
from dvae.tables.write import write_items


def as_files(options: Mapping[str, Any], folder: PathLike | None) -> dict[str, Any]:
    """The options, with a path for each array or table. Without a folder, the cache keeps them."""
    given = {name: value for name, value in options.items() if value is not None}
    if "data" in given:
        given["data"] = as_source(given["data"], folder)
    home = home_of_arrays(folder)
    for name in given.keys() & FILES:
        value = given[name]
        given[name] = str(
            value if isinstance(value, str | os.PathLike) else _keep(name, value, home)
        )
    return given


def _keep(name: str, table: Any, home: Path) -> Path:
    def path(content: str) -> Path:
        return home / f"{name}-{hashlib.sha256(content.encode()).hexdigest()[:24]}.csv"

    if not (isinstance(table, ItemTable) or hasattr(table, "to_csv")):
        raise DvaeError(f"{name} is {type(table).__name__}. Give a path or a DataFrame.")
    if name == "constraints" and not isinstance(table, ItemTable):
        write_text(kept := path(text := table.to_csv(index=False)), text)
        return kept
    items = table if isinstance(table, ItemTable) else read_items(table)
    write_items(kept := path(repr((items.ids, dict(items.columns)))), items)
    return kept

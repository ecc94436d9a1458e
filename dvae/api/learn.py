"""The flow of `learn`: gather the items, read the judgements, learn rules, and save them."""

import logging
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from dvae.api.labels import labelled
from dvae.api.request import Request
from dvae.errors import DvaeError
from dvae.files import PathLike, write_json, write_text
from dvae.learning import calls
from dvae.learning.result import Result
from dvae.learning.saving import save_parts
from dvae.tables.items import ItemTable, no_such_column
from dvae.tables.judgements import Judgements
from dvae.tables.read import join_items, read_items
from dvae.tables.read_judgements import read_with_roles

_NO_ITEMS = "No items. Give a table with --items, a run with --workdir, or both."

logger = logging.getLogger(__name__)


class Gathered(NamedTuple):
    """An item table, and the fingerprint of its concepts if they came from a run."""

    items: ItemTable
    fingerprint: str | None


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
        raise DvaeError(_NO_ITEMS)
    return Gathered(items, fingerprint)


def read(items: ItemTable | None, request: Request) -> Judgements:
    """The judgements or labels. Without items, the file of judgements holds the attributes too."""
    if request.labels is None:
        by = request.by or request.groups
        judged = read_with_roles(request.pairs, items, request.roles, by, request.compare)
        return judged.over(_without_columns(judged.items, request.ignore))
    if items is None:
        raise DvaeError(_NO_ITEMS)
    items, encoding = _without_columns(items, request.ignore), request.roles.encoding
    return labelled(request.labels, items, request.label, request.groups, request.id, encoding)


def learn(judgements: Judgements, request: Request, fingerprint: str | None) -> Result:
    return calls.learn(
        judgements,
        request.settings,
        fingerprint=fingerprint,
        compare=request.compare,
        by_group=bool(request.by),
    )


def save(result: Result, judgements: Judgements, request: Request) -> Path | None:
    """Writes the files that were asked for, and gives the first file of rules, if any."""
    if request.json:
        write_json(request.json, result.to_json())
    if request.forest and result.effects:
        from dvae.present.forest import forest_plot

        write_text(request.forest, forest_plot(result))
        logger.info("The effects are drawn in %s.", request.forest)
    if result.parts:
        return save_parts(result, request.out)[0] if request.out else None
    if request.out:
        result.rules.save(request.out)
    if request.emit_task:
        from dvae.learning.write_task import write_task

        write_task(request.emit_task, judgements, result, request.settings.example_cost)
    return Path(request.out) if request.out else None


def _without_columns(items: ItemTable, names: Collection[str]) -> ItemTable:
    for name in names:
        if name not in items.columns:
            raise DvaeError(no_such_column(items, name))
    kept = {name: cells for name, cells in items.columns.items() if name not in names}
    return replace(items, columns=kept)

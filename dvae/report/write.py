"""From a run, rules and their figures to one HTML file. Without a run, JAX is not imported."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dvae.data.image_set import ImageSet, Preparation
from dvae.errors import DvaeError
from dvae.files import PathLike, read_versioned_json, write_text
from dvae.learning.people import LearntForEach
from dvae.learning.results import FORMAT_VERSION, Learnt
from dvae.report.evidence import read_evidence
from dvae.report.page import render
from dvae.report.tiles import Gallery
from dvae.symbolic.language.label_rules import LabelRules
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.symbolic.language.rules_file import load_rules
from dvae.tables.items import ItemTable
from dvae.tables.read import join_items, read_items

if TYPE_CHECKING:
    from dvae.concepts.encode import Encoded

logger = logging.getLogger(__name__)

Rules = PreferenceRules | LabelRules


def write_report(
    path: PathLike,
    learnt: Learnt[Any] | LearntForEach | Rules | None = None,
    *,
    encoded: "Encoded | None" = None,
    items: ItemTable | None = None,
    images: ImageSet | None = None,
) -> Path:
    """Writes the report of objects in memory, and gives its path.

    Args:
        path: The HTML file.
        learnt: The result of learning, or rules without figures.
        encoded: A run's view of some images, for concepts, reconstructions and curves.
        items: The table that the rules speak of. With `encoded`, its extra columns.
        images: Without `encoded`, pictures of the items, matched by id.
    """
    if isinstance(learnt, Learnt | LearntForEach):
        rules = learnt.rules if isinstance(learnt, Learnt) else None
        return _write(path, rules, learnt.to_json(), "The result", encoded, items, images)
    return _write(path, learnt, None, "", encoded, items, images)


def report_from_files(
    path: PathLike,
    *,
    workdir: PathLike | None = None,
    data: PathLike | None = None,
    table: PathLike | None = None,
    id_column: str | None = None,
    rules: PathLike | None = None,
    figures: PathLike | None = None,
) -> Path:
    """Writes the report of saved files, and gives its path.

    Args:
        path: The HTML file.
        workdir: A run folder.
        data: Images for the run to describe; without a run, pictures of the table's items.
        table: An item table.
        id_column: Its column of ids.
        rules: What `learn --out` saved.
        figures: What `learn --json` saved.
    """
    if workdir is None and rules is None and figures is None:
        raise DvaeError("Nothing to report. Give --workdir, or --rules and --json from `learn`.")
    for given in filter(None, (table, rules, figures)):
        if Path(given).expanduser().resolve() == Path(path).expanduser().resolve():
            raise DvaeError(f"{path}: the report would replace its own input. Change --out.")
    loaded = None if rules is None else load_rules(rules)
    result = None if figures is None else read_versioned_json(figures, FORMAT_VERSION)
    if loaded and result and result.get("rules") != loaded.asp():
        raise DvaeError(
            f"{figures}: describes other rules than {rules}. Give the two files of one `learn`; "
            "after --by, give --json alone, or one person's --rules alone."
        )
    if loaded and not result:
        logger.info("Add --json, as saved by `learn --json`, to show how far to trust the rules.")
    elif result and not loaded and "people" not in result:
        logger.info("Add --rules, as saved by `learn --out`, to show examples beside each rule.")
    items = None if table is None else read_items(table, id_column=id_column)
    encoded = images = None
    if workdir is not None:
        from dvae.concepts.encode import encode  # Imports JAX.

        fingerprint = _fingerprint(loaded, result)
        encoded = encode(workdir, data, fingerprint=fingerprint, allow_empty=True)
    elif data is not None:
        from dvae.data.load import load_images

        images = load_images(os.fspath(data), Preparation(size=128, fit="pad"))
    return _write(path, loaded, result, str(figures), encoded, items, images)


def _fingerprint(rules: Rules | None, result: Mapping[str, Any] | None) -> str | None:
    return rules.fingerprint if rules else (result or {}).get("fingerprint")


def _write(
    path: PathLike,
    rules: Rules | None,
    result: Mapping[str, Any] | None,
    result_name: str,
    encoded: "Encoded | None",
    items: ItemTable | None,
    images: ImageSet | None,
) -> Path:
    run = None
    if encoded is not None:
        from dvae.report.run_pictures import RunPictures  # Imports JAX.

        if _fingerprint(rules, result) not in (None, encoded.fingerprint):
            raise DvaeError(
                "The rules were learnt from other concepts than these. Encode with "
                "fingerprint=rules.fingerprint."
            )
        items = encoded.items if items is None else join_items(encoded.items, items)
        images = encoded.images
        run = RunPictures(encoded.trained, encoded.concepts, encoded.images, encoded.code)
    gallery = Gallery(images)
    try:
        evidence = None if result is None else read_evidence(result, gallery)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise DvaeError(
            f"{result_name}: not what `learn --json` saves ({error!r}). Save it again."
        ) from error
    write_text(path, render(rules=rules, evidence=evidence, items=items, gallery=gallery, run=run))
    return Path(path).expanduser()

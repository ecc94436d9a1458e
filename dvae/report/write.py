"""From a run, rules and their figures to one HTML file. Only drawing and encoding need JAX."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dvae.concepts.encode import Encoded, encode
from dvae.data.image_set import ImageSet, Preparation
from dvae.data.load import load_images
from dvae.data.originals import Originals
from dvae.errors import DvaeError
from dvae.files import PathLike, read_versioned_json, write_text
from dvae.learning.people import LearntForEach
from dvae.learning.results import FORMAT_VERSION, Learnt
from dvae.report.current_names import Names, rules_in
from dvae.report.evidence import read_evidence
from dvae.report.page import render
from dvae.report.tiles import Gallery
from dvae.symbolic.language.label_rules import LabelRules
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.symbolic.language.rules_file import load_rules
from dvae.tables.items import ItemTable
from dvae.tables.read import join_items, read_items

logger = logging.getLogger(__name__)

Rules = PreferenceRules | LabelRules


def write_report(
    path: PathLike,
    learnt: Learnt[Any] | LearntForEach | Rules | None = None,
    *,
    encoded: Encoded | None = None,
    items: ItemTable | None = None,
    images: ImageSet | None = None,
    new: Encoded | None = None,
) -> Path:
    """Writes the report of objects in memory, and gives its path.

    Args:
        path: The HTML file.
        learnt: The result of learning, or rules without figures.
        encoded: A run's view of some images, for concepts, reconstructions and curves.
        items: The table that the rules speak of. With `encoded`, its extra columns.
        images: Without `encoded`, pictures of the items, matched by id.
        new: The same run's view of new images, to show with predictions and reasons.
    """
    originals = None if images is None else Originals(None, images.ids, lambda: images)
    if not isinstance(learnt, Learnt | LearntForEach):
        return _write(path, learnt, None, "", encoded, items, originals, new)
    crowd = learnt.crowd if isinstance(learnt, LearntForEach) else learnt
    rules = crowd.rules if crowd else None
    return _write(path, rules, learnt.to_json(), "The result", encoded, items, originals, new)


def report_from_files(
    path: PathLike,
    *,
    workdir: PathLike | None = None,
    data: PathLike | None = None,
    table: PathLike | None = None,
    id_column: str | None = None,
    rules: PathLike | None = None,
    figures: PathLike | None = None,
    predict: PathLike | None = None,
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
        predict: New images, to show with predictions and reasons.
    """
    if workdir is None and rules is None and figures is None:
        raise DvaeError("Nothing to report. Give --workdir, or --rules and --json from `learn`.")
    if predict is not None and (workdir is None or rules is None or table is not None):
        raise DvaeError("--predict needs --workdir and --rules, and cannot take --items.")
    for given in filter(None, (table, rules, figures)):
        if Path(given).expanduser().resolve() == Path(path).expanduser().resolve():
            raise DvaeError(f"{path}: the report would replace its own input. Change --out.")
    loaded = None if rules is None else load_rules(rules)
    result = None if figures is None else read_versioned_json(figures, FORMAT_VERSION)
    if loaded and result and _crowds(result).get("rules") != loaded.asp():
        raise DvaeError(
            f"{figures}: describes other rules than {rules}. Give the two files of one `learn`; "
            "after --by, give --json with crowd.lp or alone, or one person's --rules alone."
        )
    if loaded and not result:
        logger.info("Add --json, as saved by `learn --json`, to show how far to trust the rules.")
    elif result and not loaded and "people" not in result and workdir is None:
        logger.info("Add --rules, as saved by `learn --out`, to show examples beside each rule.")
    items = None if table is None else read_items(table, id_column=id_column)
    encoded = originals = new = None
    if workdir is not None:
        fingerprint = _fingerprint(loaded, result)
        encoded = encode(workdir, data, fingerprint=fingerprint, allow_empty=True)
        new = None if predict is None else encode(workdir, predict, fingerprint=fingerprint)
    elif data is not None:
        images = load_images(os.fspath(data), Preparation(size=128, fit="pad"))
        originals = Originals(os.fspath(data), images.ids, lambda: images)
    return _write(path, loaded, result, str(figures), encoded, items, originals, new)


def _crowds(result: Mapping[str, Any]) -> Mapping[str, Any]:
    return result["crowd"] if isinstance(result.get("crowd"), Mapping) else result


def _fingerprint(rules: Rules | None, result: Mapping[str, Any] | None) -> str | None:
    return rules.fingerprint if rules else (result or {}).get("fingerprint")


def _write(
    path: PathLike,
    rules: Rules | None,
    result: Mapping[str, Any] | None,
    result_name: str,
    encoded: Encoded | None,
    items: ItemTable | None,
    originals: Originals | None,
    new: Encoded | None,
) -> Path:
    if new is not None and (encoded is None or new.concepts.weights != encoded.concepts.weights):
        raise DvaeError("`new` and `encoded` must come from one run. Encode both with it.")
    originals = encoded.originals if encoded else originals
    gallery, noun = Gallery(originals), "images" if originals else "items"
    names = encoded and Names(encoded, _fingerprint(rules, result), rules)

    def reword(record: Mapping[str, Any]) -> PreferenceRules | None:
        own = rules_in(record, names.then) if names else None
        return names.rename(own) if names and own else None

    try:
        evidence = None if result is None else read_evidence(result, gallery, noun, reword)
        if names and result and rules is None:
            rules = rules_in(_crowds(result), names.then)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise DvaeError(
            f"{result_name}: not what `learn --json` saves ({error!r}). Save it again."
        ) from error
    if encoded and names:
        names = Names(encoded, names.then.fingerprint, rules)
        rules, encoded = rules and names.rename(rules), encoded.described_by(names.now)
        new = new and new.described_by(names.now)
        items = encoded.items if items is None else join_items(encoded.items, items)
    page = render(
        rules=rules,
        evidence=evidence,
        items=items,
        gallery=gallery,
        noun=noun,
        encoded=encoded,
        new=new,
        renamed=bool(names and names.changed),
    )
    write_text(path, page)
    return Path(path).expanduser()

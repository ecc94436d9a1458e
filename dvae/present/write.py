"""From a run, rules and their figures to one HTML file. Only drawing and encoding need JAX."""

import logging
import os
from dataclasses import replace
from pathlib import Path

from dvae.concepts.concept import Concepts
from dvae.concepts.encode import Encoded, encode
from dvae.concepts.names import latest
from dvae.concepts.stored import read_concepts
from dvae.data.image_set import ImageSet, Preparation
from dvae.data.load import load_images
from dvae.data.originals import Originals
from dvae.errors import DvaeError
from dvae.files import PathLike, read_versioned_json, write_text
from dvae.learning.result import FORMAT_VERSION, Result, Rules
from dvae.present.privacy import for_sharing
from dvae.present.report import render
from dvae.present.tiles import Gallery
from dvae.present.view import View
from dvae.symbolic.language.rules_file import load_rules
from dvae.symbolic.language.written_rules import Written
from dvae.tables.items import ItemTable
from dvae.tables.read import join_items, read_items

logger = logging.getLogger(__name__)


def write_report(
    path: PathLike,
    learnt: Result | Rules | None = None,
    *,
    encoded: Encoded | None = None,
    items: ItemTable | None = None,
    images: ImageSet | None = None,
    new: Encoded | None = None,
    name_people: bool = False,
) -> Path:
    """Writes the report of objects in memory, and gives its path.

    Args:
        path: The HTML file.
        learnt: The result of learning, or rules without figures.
        encoded: A run's view of some images, for concepts, reconstructions and curves.
        items: The table that the rules speak of. With `encoded`, its extra columns.
        images: Without `encoded`, pictures of the items, matched by id.
        new: The same run's view of new images, to show with predictions and reasons.
        name_people: Whether people's own rules stand under their names, and not under numbers.
    """
    originals = None if images is None else Originals(None, images.ids, lambda: images)
    learnt = for_sharing(learnt, name_people) if isinstance(learnt, Result) else learnt
    return _write(path, learnt, encoded, items, originals, new)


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
    name_people: bool = False,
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
        name_people: Whether people's own rules stand under their names, and not under numbers.
    """
    if workdir is None and rules is None and figures is None:
        raise DvaeError("Nothing to report. Give --workdir, or --rules and --json from `learn`.")
    if predict is not None and (workdir is None or rules is None or table is not None):
        raise DvaeError("--predict needs --workdir and --rules, and cannot take --items.")
    for given in filter(None, (table, rules, figures)):
        if Path(given).expanduser().resolve() == Path(path).expanduser().resolve():
            raise DvaeError(f"{path}: the report would replace its own input. Change --out.")
    loaded = None if rules is None else load_rules(rules)
    record = None if figures is None else read_versioned_json(figures, FORMAT_VERSION)
    if loaded and not record:
        logger.info("Add --json, as saved by `learn --json`, to show how far to trust the rules.")
    items = None if table is None else read_items(table, id_column=id_column)
    encoded = originals = new = None
    if workdir is not None:
        fingerprint = loaded.fingerprint if loaded else (record or {}).get("fingerprint")
        encoded = encode(workdir, data, fingerprint=fingerprint, allow_empty=True)
        new = None if predict is None else encode(workdir, predict, fingerprint=fingerprint)
    elif data is not None:
        images = load_images(os.fspath(data), Preparation(size=128, fit="pad"))
        originals = Originals(os.fspath(data), images.ids, lambda: images)
    if record is None:
        return _write(path, loaded, encoded, items, originals, new)
    try:
        result = Result.from_json(record, encoded.concepts.wordings if encoded else {})
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise DvaeError(
            f"{figures}: not what `learn --json` saves ({error!r}). Save it again."
        ) from error
    if loaded and not (result.pooled and result.rules.asp() == loaded.asp()):
        raise DvaeError(
            f"{figures}: describes other rules than {rules}. Give the two files of one `learn`; "
            "after --by, give --json with crowd.lp or alone, or one person's --rules alone."
        )
    result = for_sharing(replace(result, rules=loaded or result.rules), name_people)
    return _write(path, result, encoded, items, originals, new)


def _write(
    path: PathLike,
    learnt: Result | Rules | None,
    encoded: Encoded | None,
    items: ItemTable | None,
    originals: Originals | None,
    new: Encoded | None,
) -> Path:
    if new is not None and (encoded is None or new.concepts.weights != encoded.concepts.weights):
        raise DvaeError("`new` and `encoded` must come from one run. Encode both with it.")
    renamed = False
    if encoded is not None:
        originals, rules = encoded.originals, learnt.rules if isinstance(learnt, Result) else learnt
        then, now = _concepts_then_and_now(encoded, rules)

        def shown_now(own: Rules) -> Rules:
            return own.with_ids(then.wordings).named(now.wordings, now.fingerprint)

        if rules is not None and not isinstance(rules, Written):
            renamed = shown_now(rules).asp() != rules.asp()
            learnt = (
                learnt.with_rules(shown_now) if isinstance(learnt, Result) else shown_now(rules)
            )
        encoded, new = encoded.described_by(now), new and new.described_by(now)
        items = encoded.items if items is None else join_items(encoded.items, items)
    noun = "images" if originals else "items"
    view = View.of(learnt, noun) if isinstance(learnt, Result) else View(learnt, None, noun)
    write_text(path, render(view, items, Gallery(originals), encoded, new, renamed))
    return Path(path).expanduser()


def _concepts_then_and_now(encoded: Encoded, rules: Rules | None) -> tuple[Concepts, Concepts]:
    """The concepts that the rules were learnt from, and the same under today's names.

    Those that the rules use are shown even if they have been hidden. The user's own ASP knows
    concepts by name, so for rules that hold any, nothing changes.
    """
    known, wanted = read_concepts(encoded.folder), rules and rules.fingerprint
    same = [c for c in (encoded.concepts, *known) if c.weights == encoded.concepts.weights]
    then = next((concepts for concepts in same if wanted in (None, concepts.fingerprint)), None)
    if then is None:
        raise DvaeError(
            "The rules were learnt from other concepts than these. Encode with "
            "fingerprint=rules.fingerprint."
        )
    if isinstance(rules, Written) or (rules and rules.background):
        return then, then
    now = latest(known, then)
    used = {column.id for column in rules.with_ids(then.wordings).columns} if rules else set()
    shown = tuple(replace(c, hidden=False) if c.id in used else c for c in now.concepts)
    return then, replace(now, concepts=shown)

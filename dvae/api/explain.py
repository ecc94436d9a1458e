"""From images and judgements to a rule in words and its report, in one call."""

import dataclasses
import itertools
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dvae.api import outputs
from dvae.api.from_study import study_answers
from dvae.api.learn import learn, read, save
from dvae.api.prepare import Plan, fallback, planned_run, ready_run
from dvae.api.request import Request
from dvae.concepts.encode import Encoded, encode
from dvae.concepts.words.lists import read_words
from dvae.data.generated import is_generated
from dvae.data.load import load_images
from dvae.errors import DvaeError
from dvae.files import PathLike, local_path, refuse_overwrites
from dvae.learning.figures import Effect
from dvae.learning.rank import Verdicts, rank
from dvae.learning.result import Result
from dvae.models.request import make_request
from dvae.present.write import write_report
from dvae.runs.config import FILE_NAME, read_config
from dvae.runs.lock import exclusive
from dvae.tables.items import ItemTable
from dvae.tables.judgements import Judgements
from dvae.tables.read import join_items, read_items
from dvae.tables.several import table_paths
from dvae.tables.write import write_table

logger = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Explanation:
    """What `explain` made. Without judgements there is only the run and a report of its concepts.

    Attributes:
        encoded: The run's view of its images.
        learnt: The rules, with their verdict and figures.
        report: The HTML file.
        rules: The saved rules.
        predictions: A rank and a reason for each new image.
    """

    encoded: Encoded
    report: Path
    learnt: Result | None = None
    rules: Path | None = None
    predictions: Verdicts | None = None

    @property
    def workdir(self) -> Path:
        return self.encoded.folder

    def __repr__(self) -> str:
        return f"Explanation(workdir={str(self.workdir)!r}, report={str(self.report)!r})"

    def __str__(self) -> str:
        learnt = f"{self.learnt}\n\n" if self.learnt else ""
        return f"{learnt}The report shows it in pictures: {self.report}"


def explain(
    data: Any = None,
    pairs: Any = None,
    *,
    workdir: PathLike | None = None,
    model: str | None = None,
    encoder: str | None = None,
    tokens: str | None = None,
    words: PathLike | None = None,
    items: Any = None,
    predict: Any = None,
    report: PathLike | None = None,
    name_people: bool = False,
    **options: Any,
) -> Explanation:
    """Finds what is liked in some images, as a short rule in words. Work is reused between calls.

    Args:
        data: The images: a folder, an archive, an array or a list of images.
        pairs: The choices or ratings, as a file or a DataFrame. Without them, it takes the
            answers of the run's study, or else only prepares the run.
        workdir: The run folder. By default it is under `runs/`, named for the images.
        model: By default, one that suits the images.
        encoder: For the words model, a SigLIP on Hugging Face's hub or in a folder.
        tokens: For the words model, "all" is exact, and "merged" is quicker.
        words: A file of further phrases and scales to look for. Each gets an effect and an answer.
        items: A table of the images' ids with columns of your own, for the rule or for `control`.
        predict: New images to rank. The ranking is also saved as `predictions.csv`.
        report: Where to save the report. By default it is `report.html` in the run folder.
        name_people: With `by`, whether the report gives people's names in place of numbers.
        **options: The flags of `learn`, such as `out`, `json`, `by`, `rating` and `form`.

    Example:
        >>> found = explain("photos/", "ratings.csv")  # doctest: +SKIP
        >>> found.learnt.verdict  # doctest: +SKIP
        'clear'
    """
    request = Request.of(pairs=pairs, **options)
    training = {"model": model, "encoder": encoder, "tokens": tokens, "words": words}
    return run_explain(data, request, workdir, training, predict, report, name_people, items)


def run_explain(
    data: Any,
    request: Request,
    workdir: PathLike | None,
    training: dict[str, Any],
    predict: Any = None,
    report: PathLike | None = None,
    name_people: bool = False,
    table: Any = None,
) -> Explanation:
    """`explain`, for what a command has parsed. Bad input is refused before any long work."""
    given, plan = request, planned_run(data, workdir, training)
    folder = plan.folder
    from_study = request.pairs is None and request.labels is None and study_answers(folder)
    if from_study:
        roles = dataclasses.replace(request.roles, skip_unknown=True)  # Images may have left.
        request = dataclasses.replace(request, pairs=from_study.table, roles=roles)
    judged = request.pairs is not None or request.labels is not None
    if not judged and (predict is not None or request.out or request.json):
        raise DvaeError("--predict, --out and --json need a rule. Add --pairs, to learn one from.")
    if predict is not None and request.by and request.settings.by_score:
        raise DvaeError("--predict needs one rule for everybody. Leave out --by, or use `rank`.")
    shown_in = local_path(report or folder / outputs.REPORT)
    ranking = None if predict is None else shown_in.with_name(outputs.PREDICTIONS)
    out = request.out or folder / (outputs.PEOPLE if request.by else outputs.RULES)
    figures, forest = (
        request.json or folder / outputs.FIGURES,
        request.forest or folder / outputs.EFFECTS,
    )
    request = dataclasses.replace(request, out=out, json=figures, forest=forest)
    tables = table_paths(request.pairs)
    inputs = {"pairs": tables, "labels": request.labels, "words": plan.words}
    written = {"out": request.out, "json": request.json, "report": shown_in, "predict": ranking}
    refuse_overwrites(inputs | {"items": table}, written | {"forest": forest})
    own = None
    if table is not None:
        own = read_items(table, id_column=request.id, encoding=request.roles.encoding)
    if judged:
        request.check()
        _check_inputs(plan, request, predict, own)

    if other := fallback(plan):
        return run_explain(
            data, given, workdir, training | other, predict, report, name_people, table
        )
    encoded = ready_run(plan)
    with exclusive(folder, "explain"):
        if not judged:
            if report is None and outputs.has_result(folder):
                logger.info("The result in %s is left as it is.", shown_in)
                shown_in = folder / outputs.CONCEPTS
            return Explanation(encoded, write_report(shown_in, encoded=encoded))
        items = encoded.items if own is None else join_items(encoded.items, own)
        judgements, asked = read(items, request), _phrases(plan.words, encoded)
        judgements = from_study.explained(judgements) if from_study else judgements
        learnt = _learn_with_phrases(judgements, request, encoded.fingerprint, asked)
        new = None if predict is None else encode(folder, predict, fingerprint=encoded.fingerprint)
        predictions = None if new is None else _predictions(learnt, new)
        kept = (*tables, request.settings.background, request.settings.require)
        with outputs.replacing_result(folder, written.values(), kept):
            saved = save(learnt, judgements, request)
            if ranking and predictions:
                write_table(ranking, *predictions)
                doubt = ", by a rule that may be pure chance" * (learnt.verdict == "none")
                logger.info("Ranked %d new images in %s%s.", len(predictions.rows), ranking, doubt)
            elif (stale := shown_in.with_name(outputs.PREDICTIONS)).exists():
                logger.warning("%s is not of this result. Delete it if it is out of date.", stale)
            write_report(
                shown_in, learnt, encoded=encoded, items=own, new=new, name_people=name_people
            )
    return Explanation(encoded, shown_in, learnt, saved, predictions)


def _phrases(file: PathLike | None, encoded: Encoded) -> list[str]:
    """What the concepts of `--words` are called."""
    if file is None or not encoded.capabilities.takes_phrases:
        return []
    words = read_words(file, encoded.concepts.subject or "picture")
    return [*(scale.high for scale in words.scales), *itertools.chain(*words.groups.values())]


def _learn_with_phrases(
    judgements: Judgements, request: Request, fingerprint: str, phrases: Sequence[str]
) -> Result:
    """Each phrase gets an answer, even one that too few images show to be a concept."""
    settings, known = request.settings, judgements.items.columns
    found = [name for name in phrases if name in known and name not in settings.control]
    settings = dataclasses.replace(settings, test=(*found, *settings.test))
    learnt = learn(judgements, dataclasses.replace(request, settings=settings), fingerprint)
    unit = judgements.target.in_own_units(judgements)[0].unit
    unseen = [Effect.untold(name, unit) for name in dict.fromkeys(phrases) if name not in known]
    return dataclasses.replace(learnt, effects=[*learnt.effects, *unseen]) if unseen else learnt


def _predictions(learnt: Result, new: Encoded) -> Verdicts:
    if lacking := [c.name for c in learnt.rules.columns if c.wording is None and not c.derived]:
        raise DvaeError(
            f"--predict: the rule uses {lacking[0]!r} from --items, which new images lack. Add "
            f"--forbid={lacking[0]}, or use `rank` with a table for the new images."
        )
    return rank(learnt.rules, new.items)


def _check_inputs(plan: Plan, request: Request, predict: Any, own: ItemTable | None) -> None:
    """A misspelt id or column should not cost the minutes that embedding takes.

    The images are prepared as the run needs them, so that no file is decoded twice.
    """
    stored = read_config(plan.folder) if (plan.folder / FILE_NAME).exists() else None
    source, preparation = plan.options.get("data"), make_request(plan.options, stored).preparation
    if isinstance(predict, str | os.PathLike):
        load_images(os.fspath(predict), preparation)
    if source is None or is_generated(source):
        return
    images = load_images(source, preparation)
    items = ItemTable(tuple(images.ids), {}, f"the images of {source}", skipped=images.skipped_ids)
    logging.disable(logging.WARNING)  # `learn` gives the same notes.
    try:
        items = items if own is None else join_items(items, own)
        read(items, dataclasses.replace(request, ignore=()))
    finally:
        logging.disable(logging.NOTSET)

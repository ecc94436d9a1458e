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
from dvae.api.model_choice import passes_trial, suitable_model
from dvae.api.request import Request
from dvae.concepts.encode import Encoded, encode
from dvae.concepts.stored import read_concepts
from dvae.concepts.words.lists import read_words
from dvae.data.generated import is_generated
from dvae.data.in_memory import as_source
from dvae.data.load import canonical_source, load_images
from dvae.errors import DvaeError
from dvae.files import PathLike, local_path, refuse_overwrites
from dvae.learning.figures import Effect
from dvae.learning.rank import Verdicts, rank
from dvae.learning.result import Result
from dvae.models.default_folder import default_folder
from dvae.models.request import make_request
from dvae.present.write import write_report
from dvae.runs.config import FILE_NAME, read_config
from dvae.runs.lock import exclusive
from dvae.tables.items import ItemTable
from dvae.tables.judgements import Judgements
from dvae.tables.read import join_items, read_items
from dvae.tables.several import table_paths
from dvae.tables.sheet import listed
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
    training = {"model": model, "encoder": encoder, "words": words}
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
    embedding_all = (data, request, workdir, training | {"model": "words"})
    folder, training = planned_run(data, workdir, training)
    from_study = request.pairs is None and request.labels is None and study_answers(folder)
    if from_study:
        logger.info("Learning from the answers of the run's study.")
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
    inputs = {"pairs": tables, "labels": request.labels, "words": training.get("words")}
    written = {"out": request.out, "json": request.json, "report": shown_in, "predict": ranking}
    refuse_overwrites(inputs | {"items": table}, written | {"forest": forest})
    own = None
    if table is not None:
        own = read_items(table, id_column=request.id, encoding=request.roles.encoding)
    if judged:
        request.check()
        _check_inputs(folder, training, request, predict, own)

    if not passes_trial(folder, training, named=bool(workdir)):
        return run_explain(*embedding_all, predict, report, name_people, table)
    encoded = ready_run(folder, training)
    with exclusive(folder, "explain"):
        if not judged:
            if report is None and outputs.has_result(folder):
                logger.info("The result in %s is left as it is.", shown_in)
                shown_in = folder / outputs.CONCEPTS
            return Explanation(encoded, write_report(shown_in, encoded=encoded))
        items = encoded.items if own is None else join_items(encoded.items, own)
        judgements, asked = read(items, request), _phrases(training, encoded)
        judgements = from_study.explained(judgements) if from_study else judgements
        learnt = _learn_with_phrases(judgements, request, encoded.fingerprint, asked)
        new = None if predict is None else encode(folder, predict, fingerprint=encoded.fingerprint)
        predictions = None if new is None else _predictions(learnt, new)
        kept = (*tables, request.settings.background, request.settings.require)
        with outputs.replacing_result(folder, written.values(), kept):
            saved = save(learnt, judgements, request)
            if ranking and predictions:
                write_table(ranking, *predictions)
                logger.info("Ranked %d new images in %s.", len(predictions.rows), ranking)
            elif (stale := shown_in.with_name(outputs.PREDICTIONS)).exists():
                logger.warning("%s is not of this result. Delete it if it is out of date.", stale)
            write_report(
                shown_in, learnt, encoded=encoded, items=own, new=new, name_people=name_people
            )
    return Explanation(encoded, shown_in, learnt, saved, predictions)


def _phrases(training: dict[str, Any], encoded: Encoded) -> list[str]:
    """What the concepts of `--words` are called."""
    if "words" not in training or not encoded.capabilities.takes_phrases:
        return []
    words = read_words(training["words"], encoded.concepts.subject or "picture")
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


def ready_run(folder: Path, training: dict[str, Any]) -> Encoded:
    """Makes the run or goes on with it. A file of words with `[only]` holds for this call alone."""
    from dvae.api.train import train  # Imports JAX.
    from dvae.concepts.naming import add_words

    only = None
    if "words" in training and read_words(training["words"]).alone:
        only, training = training["words"], {k: v for k, v in training.items() if k != "words"}
    encoded = encode(train(folder, follow_images=True, **training).workdir)
    if only:
        return encoded.described_by(add_words(encoded, only, passing=True))
    now = encoded.concepts
    sets = (own.concepts for own in read_concepts(folder) if own.weights == now.weights)
    found = {concept.id for concept in min(sets, key=len)}  # Before any phrase was added.
    if encoded.capabilities.takes_phrases and (
        added := [concept.name for concept in now.shown if concept.id not in found]
    ):
        logger.info("Phrases that were added to this run: %s.", listed(added))
    if hidden := len(now.concepts) - len(now.shown):
        logger.info(
            "%d of its %d concepts are hidden, as `dvae name` lists.", hidden, len(now.concepts)
        )
    return encoded


def prepared_run(data: str, workdir: PathLike | None, training: dict[str, Any]) -> Encoded:
    """Makes or reuses the run that `explain` would."""
    folder, planned = planned_run(data, workdir, training)
    if not passes_trial(folder, planned, named=bool(workdir)):
        folder, planned = planned_run(data, workdir, training | {"model": "words"})
    return ready_run(folder, planned)


def planned_run(
    data: Any, workdir: PathLike | None, training: dict[str, Any]
) -> tuple[Path, dict[str, Any]]:
    """The run folder for these images, and the options that `train` needs to make or reuse it."""
    training = {name: value for name, value in training.items() if value is not None}
    if data is not None:
        training["data"] = canonical_source(as_source(data, workdir))
    if workdir and (local_path(workdir) / FILE_NAME).exists():
        return local_path(workdir), training
    if data is None:
        raise DvaeError("No images. Give --data, such as a folder of photographs.")
    if "model" not in training:
        model, reason, options = suitable_model(
            training["data"], wants_words="words" in training, encoder=training.pop("encoder", None)
        )
        training |= {"model": model, **options}
        logger.info("Using --model=%s: %s.", model, reason)
    if workdir:
        return local_path(workdir), training
    request = make_request({k: v for k, v in training.items() if k != "words"})
    return default_folder(request, follow_images=True), training


def _check_inputs(
    folder: Path, training: dict[str, Any], request: Request, predict: Any, own: ItemTable | None
) -> None:
    """A misspelt id or column should not cost the minutes that embedding takes.

    The images are prepared as the run needs them, so that no file is decoded twice.
    """
    stored = read_config(folder) if (folder / FILE_NAME).exists() else None
    options = {name: value for name, value in training.items() if name != "words"}
    source, preparation = training.get("data"), make_request(options, stored).preparation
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

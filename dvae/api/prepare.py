"""Makes the run that `explain`, `elicit` and `collect` work on, or reuses it."""

import logging
from pathlib import Path
from typing import Any, NamedTuple

from dvae.api.model_choice import passes_trial, suitable_model
from dvae.concepts.encode import Encoded, encode
from dvae.concepts.stored import read_concepts
from dvae.concepts.words.lists import read_words
from dvae.data.in_memory import as_source
from dvae.data.load import canonical_source, load_images
from dvae.errors import DvaeError
from dvae.files import PathLike, local_path
from dvae.models.default_folder import can_follow, default_folder, is_finished
from dvae.models.request import make_request, refuse_changes
from dvae.runs.config import FILE_NAME, read_config
from dvae.tables.sheet import listed

logger = logging.getLogger(__name__)


class Plan(NamedTuple):
    """A run that may not exist yet.

    Attributes:
        options: What `train` needs to make or reuse it.
        words: A file of further phrases to look for.
        named: Whether the user chose the folder.
    """

    folder: Path
    options: dict[str, Any]
    words: PathLike | None
    named: bool


def planned_run(data: Any, workdir: PathLike | None, training: dict[str, Any]) -> Plan:
    """Chooses the folder and the model, where `workdir` and `training` leave them open."""
    options = {name: value for name, value in training.items() if value is not None}
    words = options.pop("words", None)
    if data is not None:
        options["data"] = canonical_source(as_source(data, workdir))
    if workdir and (local_path(workdir) / FILE_NAME).exists():
        return Plan(local_path(workdir), options, words, named=True)
    if data is None:
        raise DvaeError("No images. Give --data, such as a folder of photographs.")
    if "tokens" in options:
        options.setdefault("model", "words")
    if "model" not in options:
        model, reason, own = suitable_model(
            options["data"], wants_words=words is not None, encoder=options.pop("encoder", None)
        )
        options |= {"model": model, **own}
        logger.info("Using --model=%s: %s.", model, reason)
    folder = local_path(workdir) if workdir else default_folder(make_request(options), True)
    return Plan(folder, options, words, named=bool(workdir))


def fallback(plan: Plan) -> dict[str, Any] | None:
    """Tries a taught VAE, if that is the plan. If it is poor, gives the options to plan again."""
    return None if passes_trial(plan.folder, plan.options, named=plan.named) else {"model": "words"}


def ready_run(plan: Plan) -> Encoded:
    """Makes the run or goes on with it. A file of words with `[only]` holds for this call alone."""
    only = plan.words is not None and read_words(plan.words).alone
    finished = _is_ready(plan)
    if not finished:
        from dvae.api.train import train  # Imports JAX.

        train(plan.folder, follow_images=True, words=None if only else plan.words, **plan.options)
    encoded = encode(plan.folder)
    if plan.words is not None and (only or finished):
        from dvae.concepts.naming import add_words  # Slow to import.

        encoded = encoded.described_by(add_words(encoded, plan.words, passing=only))
    if not only:
        _say_what_differs(encoded)
    return encoded


def prepared_run(data: str, workdir: PathLike | None, training: dict[str, Any]) -> Encoded:
    """Makes or reuses the run that `explain` would."""
    plan = planned_run(data, workdir, training)
    if other := fallback(plan):
        plan = planned_run(data, workdir, training | other)
    return ready_run(plan)


def _is_ready(plan: Plan) -> bool:
    """Whether `train` would have nothing to do. For a words run, finding out needs no JAX."""
    folder = plan.folder
    if not (folder / FILE_NAME).exists():
        return False
    stored = read_config(folder)
    request = make_request(plan.options, stored)
    refuse_changes(folder, request, stored)
    if request.data != stored.data or not is_finished(request, folder, stored):
        return False
    try:
        images = load_images(request.data, request.preparation)
    except DvaeError as error:
        if "data" in plan.options:
            raise
        raise DvaeError(
            f"{folder}: its images cannot be read. If they have moved, give --data their new "
            f"place as well. {error}"
        ) from error
    same = images.fingerprint == stored.data_fingerprint
    return same or can_follow(request, folder, stored, images, asked=True)


def _say_what_differs(encoded: Encoded) -> None:
    """Names what earlier commands have changed in the run's concepts."""
    now = encoded.concepts
    sets = (own.concepts for own in read_concepts(encoded.folder) if own.weights == now.weights)
    found = {concept.id for concept in min(sets, key=len)}  # Before any phrase was added.
    if encoded.capabilities.takes_phrases and (
        added := [concept.name for concept in now.shown if concept.id not in found]
    ):
        logger.info("This run has these phrases of yours: %s.", listed(added))
    if hidden := len(now.concepts) - len(now.shown):
        logger.info(
            "%d of its %d concepts are hidden, as `dvae name` lists.", hidden, len(now.concepts)
        )

"""From images to a run folder with checkpoints and concepts."""

import contextlib
import dataclasses
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dvae.api.in_memory import as_files
from dvae.concepts.concept import Concepts
from dvae.concepts.encode import collapse_remedy, current, encode
from dvae.concepts.following import note_images
from dvae.concepts.naming import add_words
from dvae.concepts.stored import read_concepts
from dvae.concepts.teaching import with_teacher
from dvae.concepts.words.lists import read_words
from dvae.data.changes import are_files
from dvae.data.image_set import ImageSet
from dvae.data.load import load_images
from dvae.errors import DvaeError
from dvae.files import PathLike
from dvae.models import density
from dvae.models.backbone.embeddings import keep_embeddings
from dvae.models.default_folder import can_follow, default_folder
from dvae.models.interface import Supervised, Variational
from dvae.models.request import Request, make_request, refuse_changes
from dvae.models.table import build_model, capabilities, model_config
from dvae.models.trained import open_model, run_model
from dvae.runs.config import FILE_NAME, RunConfig, read_config, write_config
from dvae.runs.lock import exclusive
from dvae.supervision.gather import SupervisionRequest, run_supervision
from dvae.supervision.stored import Supervision, write_supervision
from dvae.training import hosts
from dvae.training.allocator import keep_freed_memory
from dvae.training.compilation import compilation_cache
from dvae.training.session import Session

_FEW_CONCEPTS = 3

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    """A finished run. `concepts` is None on every host but the leader."""

    workdir: Path
    config: RunConfig
    concepts: Concepts | None


def train(
    workdir: PathLike | None = None,
    *,
    save_every: float = 20.0,
    follow_images: bool = False,
    **options: Any,
) -> Run:
    """Trains a model on images, or goes on with the run in `workdir`.

    Args:
        workdir: The run folder. By default it is under `runs/`: the one that the same options
            made before, or else a new one.
        save_every: Seconds between checkpoints.
        follow_images: Keeps a finished run, untrained, if some of its images have come or gone.
            A pretrained model's run always does.
        **options: The flags of the `train` command, such as `data`, `model`, `beta`, `labels`
            and `steps`. In an existing run, those left out keep their values. `data` may be
            an array or a list of images, and `labels` and `constraints` DataFrames. The options
            of an own model or network go here too.
    """
    keep_freed_memory()
    options = as_files(options, workdir)
    if words := options.pop("words", None):
        read_words(words)  # A fault in the file is reported before the long work.
    if not workdir:
        workdir = hosts.from_leader(
            lambda: str(default_folder(make_request(options), follow_images))
        )
    folder = Path(workdir).expanduser()
    with compilation_cache(), contextlib.ExitStack() as held:
        before = hosts.from_leader(lambda: _stored(folder))
        stored = RunConfig(**before) if before else None
        request = make_request(options, stored)
        if words and not capabilities(request.model).takes_phrases:
            raise DvaeError("--words goes with --model=words. Add that, or leave it out.")
        if stored:
            refuse_changes(folder, request, stored)
        images = load_images(request.data, request.preparation)
        changed = stored and images.fingerprint != stored.data_fingerprint
        if stored and changed and can_follow(request, folder, stored, images, follow_images):
            return _follow(folder, stored, request, words)
        supervision = run_supervision(folder, _wanted(request), stored, images)
        supervision = with_teacher(supervision, folder if stored else None, request, images)

        def claim() -> dict[str, Any]:
            config = (
                _continued(folder, stored, request, images)
                if stored
                else _new(request, images, supervision)
            )
            held.enter_context(exclusive(folder))
            if _stored(folder) != before:
                raise DvaeError(f"{folder}: another process has just used this folder. Try again.")
            if not stored and (folder / "checkpoints").exists():
                raise DvaeError(
                    f"{folder}: it has checkpoints but no {FILE_NAME}. Restore that file, or "
                    "choose another --workdir."
                )
            if request.embeddings:
                keep_embeddings(folder, request.embeddings, images)
            write_supervision(folder, supervision)
            write_config(folder, config)
            return dataclasses.asdict(config)

        config = RunConfig(**hosts.from_leader(claim))
        if hosts.largest(images.fingerprint != config.data_fingerprint) != [0]:
            raise DvaeError(f"{request.data}: the hosts hold different images. Give each a copy.")
        logger.info("Running %s on %d images in %s", config.model, len(images.ids), folder)
        session = Session(
            folder,
            config.horizon,
            save_every,
            pinned=lambda: [concepts.step for concepts in read_concepts(folder)],
        )
        model = run_model(folder, config, supervision)
        model.fit(images.images, session)
        concepts = None
        if hosts.is_leader():
            concepts = current(folder, request.select, images)
            if are_files(config.data, images.ids):
                note_images(folder, config, images)
            if words:
                concepts = add_words(encode(folder), words)
            if isinstance(model, Variational):
                density.pixel_variance(open_model(folder), images.images)
            _warn_of_collapse(config, len(concepts.concepts), bool(supervision))
        return Run(folder, config, concepts)


def _follow(folder: Path, stored: RunConfig, request: Request, words: PathLike | None) -> Run:
    """Takes in the images as they are now. The config goes on naming those that it learnt from."""
    config = dataclasses.replace(stored, data=request.data)
    if not hosts.is_leader():
        return Run(folder, config, None)
    with exclusive(folder):
        if config != stored:
            write_config(folder, config)
        encoded = encode(folder, select=request.select, allow_empty=True)
        return Run(folder, config, add_words(encoded, words) if words else encoded.concepts)


def _wanted(request: Request) -> SupervisionRequest:
    config = model_config(request.model, request.options)
    return SupervisionRequest(
        request.model, config, request.data, request.labels, request.supervision
    )


def _stored(folder: Path) -> dict[str, Any] | None:
    return dataclasses.asdict(read_config(folder)) if (folder / FILE_NAME).exists() else None


def _new(request: Request, images: ImageSet, supervision: Supervision) -> RunConfig:
    shape = images.images.shape[1:]
    model = build_model(request.model, request.options, shape)
    if isinstance(model, Supervised):
        model.supervise(supervision)
    chosen = model.resolve(images.images)
    for name, value in chosen.items():
        logger.info("Chose --%s=%s.", name, value if isinstance(value, str) else f"{value:g}")
    preparation = dataclasses.replace(
        request.preparation, colour="grey" if shape[2] == 1 else "rgb"
    )
    return RunConfig(
        model=request.model,
        options=request.options | chosen,
        chosen=list(chosen),
        data=request.data,
        data_fingerprint=images.fingerprint,
        image_count=len(images.ids),
        image_shape=list(shape),
        preparation=dataclasses.asdict(preparation),
        horizon=request.options.get("steps", 0),
        labels=request.labels,
        told=request.supervision,
    )


def _continued(folder: Path, stored: RunConfig, request: Request, images: ImageSet) -> RunConfig:
    """The same images may have moved, and the steps may have changed."""
    if images.fingerprint != stored.data_fingerprint:
        raise DvaeError(
            f"{folder}: this run was trained on other --data: {stored.image_count} images of "
            f"{stored.data}, which differ from the {len(images.ids)} now in {request.data}. "
            "Give it those images to go on, or another --workdir for a new run."
        )
    return dataclasses.replace(stored, data=request.data, options=request.options)


def _warn_of_collapse(config: RunConfig, count: int, supervised: bool) -> None:
    options = config.options
    few = count < min(_FEW_CONCEPTS, options.get("latents", 0) / 2)
    if not count:
        logger.warning("No concept was found. %s", collapse_remedy(config))
    elif few and options.get("beta") and not supervised:
        logger.warning(
            "Few concepts were found (%d), so β=%g may be too high for these images. "
            "Try a lower --beta, or none to have one chosen.",
            count,
            options["beta"],
        )

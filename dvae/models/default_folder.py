"""The run folder of a command that names none: its earlier run's, or else a new one."""

import dataclasses
import hashlib
import json
import re
from pathlib import Path
from typing import Literal

from dvae.data.changes import is_same_collection
from dvae.data.image_set import ImageSet, Preparation
from dvae.data.load import load_images
from dvae.errors import DvaeError
from dvae.models.backbone.embeddings import OWN_EMBEDDINGS, find_conflict, read_embeddings
from dvae.models.request import Request
from dvae.models.table import capabilities, model_config
from dvae.runs.config import FILE_NAME, RunConfig, read_config
from dvae.runs.steps import saved_steps

RUNS = Path("runs")
# A folder that the user has named, or has copied to another name, is never taken over.
_NAMED_BY_DVAE = re.compile(r".+-seed[0-9]+-[0-9a-f]{6,}")


def default_folder(request: Request, follow_images: bool = False) -> Path:
    """The folder under `runs/` whose config has this request's images and options, or a new one.

    Only the steps and `--select` may differ, since a run can go on with others. So may some of
    the images, where `can_follow` allows it.
    """
    matches = {folder: _match(request, folder, follow_images) for folder in RUNS.glob("*")}
    earlier = [folder for folder, match in matches.items() if match]
    if not earlier:
        return _unused_folder(request)
    return max(earlier, key=lambda folder: _priority(folder, matches[folder] == "same"))


def can_follow(
    request: Request, folder: Path, config: RunConfig, images: ImageSet, asked: bool
) -> bool:
    """Whether the run can go on with these images, which are not just those that it was made from.

    Nothing may be left to train. A model that is trained follows them only if `asked`.
    """
    return (
        (asked or capabilities(config.model).pretrained)
        and config.options.get("encoder") != OWN_EMBEDDINGS
        and is_finished(request, folder, config)
        and is_same_collection(folder, config, request.data, images)
    )


def is_finished(request: Request, folder: Path, config: RunConfig) -> bool:
    """Whether the run has taken the request's steps, with its supervision, and has concepts."""
    return (
        max(saved_steps(folder), default=-1) >= request.options.get("steps", 0)
        and config.told | request.supervision == config.told
        and request.labels in ("", config.labels)
        and (folder / "concepts.json").exists()
    )


def _match(request: Request, folder: Path, follow_images: bool) -> Literal["same", "changed", None]:
    """How the request's images relate to those of a run with its options."""
    if not _NAMED_BY_DVAE.fullmatch(folder.name):
        return None
    try:
        config = read_config(folder)
        if not _has_same_options(request, config):
            return None
    except DvaeError:  # It is not a run, or not one that this release can go on with.
        return None
    # The fingerprint also tells whether `--colour=auto` meant what the run has.
    stored = Preparation(**config.preparation)
    images = load_images(
        request.data, dataclasses.replace(stored, colour=request.preparation.colour)
    )
    if images.fingerprint != config.data_fingerprint:
        return "changed" if can_follow(request, folder, config, images, follow_images) else None
    if not request.embeddings:
        return "same"
    vectors = read_embeddings(Path(request.embeddings), images.ids)
    return "same" if find_conflict(folder, vectors, images) is None else None


def _has_same_options(request: Request, config: RunConfig) -> bool:
    asked = (request.model, request.data, request.labels, request.supervision)
    if asked != (config.model, config.data, config.labels, config.told):
        return False
    shape = (request.preparation.size, request.preparation.fit)
    if shape != (config.preparation["size"], config.preparation["fit"]):
        return False
    # Options that dvae chose, or that did not exist yet, were left at their defaults.
    given = {name: value for name, value in config.options.items() if name not in config.chosen}
    options = dataclasses.asdict(model_config(config.model, given))
    return options | {"steps": None} == request.options | {"steps": None}


def _priority(folder: Path, same_images: bool) -> tuple[bool, bool, float]:
    """Of several runs that match, one with people's answers comes first, then the same images."""
    return any(folder.glob("answers/*")), same_images, (folder / FILE_NAME).stat().st_mtime


def _unused_folder(request: Request) -> Path:
    """The name ends in a hash, so that different commands that start together do not collide."""
    data = re.sub(r"\W+", "_", Path(request.data).name.partition(".")[0]).strip("_")[:24]
    name = f"{request.model}-{data}"
    if request.options.get("beta") is not None:
        name += f"-beta{request.options['beta']:g}"
    attempt = 0
    while True:
        text = json.dumps([dataclasses.asdict(request), attempt], sort_keys=True)
        code = hashlib.sha256(text.encode()).hexdigest()[:6]
        folder = RUNS / f"{name}-seed{request.options['seed']}-{code}"
        if not (folder / FILE_NAME).exists():
            return folder
        attempt += 1

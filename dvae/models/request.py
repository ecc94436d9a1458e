"""Turns what the user asked of `train` into a full request, new or to go on with a run."""

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dvae.data.image_set import Preparation
from dvae.data.load import canonical_source, is_built_in, load_images
from dvae.errors import DvaeError
from dvae.models.backbone.embeddings import OWN_EMBEDDINGS
from dvae.models.photographs import are_photographs
from dvae.models.table import capabilities, import_own, model_config
from dvae.models.words.encoder import Encoder
from dvae.options import check_choice
from dvae.runs.catalogue import FILES, OPTIONS, SUPERVISION
from dvae.runs.config import RunConfig
from dvae.runs.presets import PHOTOGRAPHS, PRESETS
from dvae.supervision.teacher import NO_TEACHER, WORDS

SELECTIONS = OPTIONS["select"].choices
_PREPARATION = {"image_size": "size", "colour": "colour", "fit": "fit"}


@dataclass(frozen=True)
class Request:
    """A checked request with every default filled in."""

    model: str
    data: str
    preparation: Preparation
    options: dict[str, Any]
    labels: str = ""
    embeddings: str = ""
    supervision: dict[str, Any] = dataclasses.field(default_factory=dict)
    select: str | None = None


def make_request(given: Mapping[str, Any], stored: RunConfig | None = None) -> Request:
    """What is not given comes from the preset, then from the stored run, then the defaults."""
    values = {name: value for name, value in given.items() if value is not None}
    import_own(values)
    if preset := values.pop("preset", None):
        check_choice("--preset", preset, list(PRESETS))
        values = PRESETS[preset] | values
    model = values.pop("model", stored.model if stored else OPTIONS["model"].default)
    data = canonical_source(values.pop("data", stored.data if stored else OPTIONS["data"].default))
    files = {k: str(Path(values.pop(k)).expanduser().resolve()) for k in FILES if k in values}
    if (select := values.pop("select", None)) is not None:
        check_choice("--select", select, SELECTIONS)
    supervision = {name: values.pop(name) for name in SUPERVISION if name in values}
    if not isinstance(supervision.get("supervised", ""), str):
        supervision["supervised"] = ",".join(supervision["supervised"])
    if "constraints" in files:
        supervision["constraints"] = files.pop("constraints")
    if "embeddings" in files:
        encoder = values.setdefault("encoder", OWN_EMBEDDINGS)
        if not capabilities(model).takes_embeddings or encoder != OWN_EMBEDDINGS:
            raise DvaeError("--embeddings goes with --model=backbone, and without --encoder.")
    elif "encoder" in values and os.path.isdir(encoder := os.path.expanduser(values["encoder"])):
        values["encoder"] = os.path.realpath(encoder)
    if os.path.isdir(teacher := os.path.expanduser(values.get("teacher", ""))):
        # A folder that happens to be called "words" is not meant.
        values["teacher"] = teacher if teacher in (WORDS, NO_TEACHER) else os.path.realpath(teacher)
    flags = {flag: values.pop(flag) for flag in _PREPARATION if flag in values}
    if stored and model == stored.model:
        values = stored.options | values
    options = dataclasses.asdict(model_config(model, values))
    preparation = _preparation(flags, model, options, stored)
    supervised = bool(files or supervision)
    if not (stored or preset) and _suits_photographs(model, values, supervised, data, preparation):
        # A model that has a β of its own means something else by it.
        own = {} if options["beta"] is None else {"beta": options["beta"]}
        options = dataclasses.asdict(model_config(model, PRESETS[PHOTOGRAPHS] | own | values))
    return Request(
        model, data, preparation, options, supervision=supervision, select=select, **files
    )


def _suits_photographs(
    model: str, given: Mapping[str, Any], supervised: bool, data: str, preparation: Preparation
) -> bool:
    """Whether a new run takes that preset. One with a recipe of the user's own does not."""
    if given.keys() & {"network", "likelihood"}:
        return False
    if given.get("teacher", NO_TEACHER) != NO_TEACHER:
        return True
    own = supervised or given.keys() & {"beta", "categories"}
    if own or not capabilities(model).adapts or is_built_in(data):
        return False
    return are_photographs(load_images(data, preparation).images)


def _preparation(
    flags: dict[str, Any], model: str, options: dict[str, Any], stored: RunConfig | None
) -> Preparation:
    if not stored:
        flags = {**capabilities(model).preparation, **flags}
    fields = {_PREPARATION[flag]: value for flag, value in flags.items()}
    if stored:
        if fields.get("colour") == "auto":  # The run has already settled it.
            del fields["colour"]
        return Preparation(**stored.preparation | fields)
    if capabilities(model).takes_phrases:
        return _encoders_preparation(fields, options["encoder"])
    preparation = Preparation(**fields)
    preparation.check_trainable()
    return preparation


def _encoders_preparation(fields: dict[str, Any], encoder: str) -> Preparation:
    """Only the encoder's small files are fetched, so one that cannot be used is refused early."""
    own = Encoder(encoder).preparation
    preparation = dataclasses.replace(own, **fields)
    if preparation.size != own.size or preparation.colour == "grey":
        raise DvaeError(
            f"{encoder} sees colour images at {own.size} pixels. Leave out --image_size and "
            "--colour."
        )
    return dataclasses.replace(preparation, colour="rgb")


def refuse_changes(folder: Path, request: Request, stored: RunConfig) -> None:
    """Only the number of steps may differ from the stored run's."""
    preparation = dataclasses.asdict(request.preparation)
    pairs: dict[str, tuple[Any, Any]] = {"model": (stored.model, request.model)}
    if request.model == stored.model:
        known = dataclasses.asdict(model_config(stored.model, stored.options))
        pairs |= {name: (known.get(name), value) for name, value in request.options.items()}
    pairs |= {flag: (stored.preparation[k], preparation[k]) for flag, k in _PREPARATION.items()}
    changes = [
        f"--{name} was {old} and is now {new}"
        for name, (old, new) in pairs.items()
        if old != new and name != "steps"
    ]
    if changes:
        raise DvaeError(
            f"{folder}: this run has another config: {'; '.join(changes)}. Use the old values "
            "to go on with it, or another --workdir for a new run."
        )

"""Turns what the user asked of `train` into a full request, new or to go on with a run."""

import dataclasses
import hashlib
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dvae.data.image_set import Preparation
from dvae.data.load import canonical_source
from dvae.errors import DvaeError
from dvae.models.backbone.store import OWN_EMBEDDINGS
from dvae.models.table import import_own, model_config
from dvae.options import check_choice
from dvae.runs.catalogue import FILES, OPTIONS, SUPERVISION
from dvae.runs.config import RunConfig
from dvae.runs.presets import PRESETS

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
    asked = {name: values.pop(name) for name in SUPERVISION if name in values}
    if not isinstance(asked.get("supervised", ""), str):
        asked["supervised"] = ",".join(asked["supervised"])
    if "constraints" in files:
        asked["constraints"] = files.pop("constraints")
    if model == "backbone" and not stored:
        values.setdefault("image_size", 128)
    if model == "words" and not stored:
        values = {"image_size": 224, "colour": "rgb", "fit": "stretch"} | values
    if "embeddings" in files:
        if model != "backbone" or values.setdefault("encoder", OWN_EMBEDDINGS) != OWN_EMBEDDINGS:
            raise DvaeError("--embeddings goes with --model=backbone, and without --encoder.")
    elif "encoder" in values and os.path.isdir(encoder := os.path.expanduser(values["encoder"])):
        values["encoder"] = os.path.realpath(encoder)
    fields = {field: values.pop(flag) for flag, field in _PREPARATION.items() if flag in values}
    if stored:
        if fields.get("colour") == "auto":
            del fields["colour"]
        fields = stored.preparation | fields
        values = stored.options | values if model == stored.model else values
    options = dataclasses.asdict(model_config(model, values))
    return Request(
        model, data, Preparation(**fields), options, supervision=asked, select=select, **files
    )


def default_folder(request: Request) -> Path:
    """Named from everything but the steps, so that the same command finds its run again."""
    options = {name: value for name, value in request.options.items() if name != "steps"}
    if options.get("products") is None:  # 0.1 had no such option.
        options.pop("products", None)
    whole = dataclasses.asdict(dataclasses.replace(request, options=options))
    del whole["select"]  # It changes the concepts, and not the training.
    whole["told"] = whole.pop("supervision")  # Its name in 0.1, whose folders must be found again.
    code = hashlib.sha256(json.dumps(whole, sort_keys=True).encode()).hexdigest()[:6]
    data = re.sub(r"\W+", "_", Path(request.data).name.partition(".")[0]).strip("_")[:24]
    beta = [f"beta{options['beta']:g}"] if options.get("beta") is not None else []
    return Path("runs", "-".join([request.model, data, *beta, f"seed{options['seed']}", code]))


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

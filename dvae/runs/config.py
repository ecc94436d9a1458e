"""A run's `config.json`: everything needed to rebuild, resume or repeat it."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dvae.errors import DvaeError
from dvae.files import read_versioned_json, write_json

FORMAT_VERSION = 3
FILE_NAME = "config.json"


@dataclass(frozen=True)
class RunConfig:
    """The resolved config of a run.

    Attributes:
        options: Every option of the model, defaults included.
        chosen: The options whose values were found from the images, such as β.
        preparation: How the images were prepared, with the colour resolved.
        horizon: The steps first asked for. β and the temperature follow it, so that
            extending a run does not turn them back.
        labels: Where the labels came from, if there are any. The run keeps its own copy.
        told: The flags that asked for constraints or for sampled labels.
    """

    model: str
    options: dict[str, Any]
    chosen: list[str]
    data: str
    data_fingerprint: str
    image_count: int
    image_shape: list[int]
    preparation: dict[str, Any]
    horizon: int
    labels: str = ""
    told: dict[str, Any] = dataclasses.field(default_factory=dict)


def write_config(folder: Path, config: RunConfig) -> None:
    write_json(folder / FILE_NAME, {"format_version": FORMAT_VERSION, **dataclasses.asdict(config)})


def read_config(folder: Path) -> RunConfig:
    path = folder / FILE_NAME
    if not path.is_file():
        cause = f"it has no {FILE_NAME}" if folder.is_dir() else "there is no such folder"
        runs = sorted(str(found.parent) for found in folder.glob(f"*/{FILE_NAME}"))
        hint = f", such as {runs[0]}" if runs else ""
        raise DvaeError(
            f"{folder}: not a run, as {cause}. Give --workdir a folder that `train` made{hint}."
        )
    stored = read_versioned_json(path, FORMAT_VERSION)
    stored = {"labels": "", "told": {}} | stored
    for field in dataclasses.fields(RunConfig):
        kind: Any = getattr(field.type, "__origin__", field.type)
        if not isinstance(stored.get(field.name), kind):
            raise DvaeError(
                f"{path}: the field {field.name!r} is missing or damaged. Restore the file from "
                "a copy, or train again in a new folder."
            )
    if stored["format_version"] < 3:
        stored["preparation"] |= {"resample": "bicubic", "colour_profiles": False}
    if stored["model"] == "words" and "tokens" not in stored["options"]:
        stored["options"]["tokens"] = "all"  # Nothing was merged before there was a choice.
        stored["chosen"].append("tokens")
    return RunConfig(**{field.name: stored[field.name] for field in dataclasses.fields(RunConfig)})

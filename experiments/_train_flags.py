"""The flags that describe a training run, made from the catalogue of options."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from absl import flags

from dvae.errors import DvaeError
from dvae.models.table import MODELS
from dvae.runs.catalogue import FILES, OPTIONS
from experiments._command import Command, describe

_MAY_HOLD_COMMAS = ("data", "words", "supervised", *FILES)
_SET = "An option without a flag, as of your own model or network: --set=gamma=5. Repeat it."


def define_train_flags(command: Command) -> Callable[[], dict[str, Any]]:
    """Defines the flags, and returns a function that gives those the user set.

    All default to None: a model may have its own defaults, and a resumed run keeps its values.
    """
    holders = {
        name: command.define_option(name, option, _help(name)) for name, option in OPTIONS.items()
    }
    own = command.define(flags.DEFINE_multi_string, "set", [], _SET)

    def given() -> dict[str, Any]:
        values = {name: flag.value for name, flag in holders.items() if flag.value is not None}
        return values | {name: _parsed(text) for name, text in _pairs(command, own.value)}

    return given


def define_grid_flags(command: Command) -> Callable[[], dict[str, list[Any]]]:
    """The same flags, each with a list of values: separated by commas, or given again.

    A sweep's --labels only scores, so the labels that train are --train_labels.
    """
    holders = {
        name: command.define(
            flags.DEFINE_multi_string,
            "train_labels" if name == "labels" else name,
            None,
            _help(name),
        )
        for name in OPTIONS
    }
    flags.DEFINE_alias("seeds", "seed", command.flags)
    own = command.define(flags.DEFINE_multi_string, "set", [], _SET)

    def given() -> dict[str, list[Any]]:
        grid = {
            flag.name: _values(name, flag.value) for name, flag in holders.items() if flag.value
        }
        for name, text in _pairs(command, own.value):
            grid.setdefault(name, []).extend(_parsed(part.strip()) for part in text.split(","))
        return grid

    return given


def _help(name: str) -> str:
    option = OPTIONS[name]
    return describe(option._replace(choices=tuple(MODELS)) if name == "model" else option)


def _pairs(command: Command, settings: Sequence[str]) -> list[tuple[str, str]]:
    pairs = [setting.partition("=")[::2] for setting in settings]
    for setting, (name, text) in zip(settings, pairs, strict=True):
        if not (name.isidentifier() and text):
            raise DvaeError(f"--set={setting} cannot be read. Write it as --set=gamma=5.")
        if name in command.flags:
            raise DvaeError(f"--set={setting}: that option has a flag. Write --{setting}.")
    return pairs


def _parsed(text: str) -> Any:
    """A number, true, false or null, and otherwise the text itself."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def _values(name: str, given: list[str]) -> list[Any]:
    if name in _MAY_HOLD_COMMAS:
        return given
    parts = [part.strip() for text in given for part in text.split(",")]
    if name == "image_size":  # A square's side is a number in the names of the runs' folders.
        return list(map(_parsed, parts))
    try:
        return list(map(OPTIONS[name].kind, parts))
    except ValueError:
        raise DvaeError(f"--{name}={','.join(given)}: give numbers separated by commas.") from None

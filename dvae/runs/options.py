"""The base of every model's config, and the fields that it is made of."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

from dvae.errors import DvaeError
from dvae.options import Checked, Option
from dvae.runs.catalogue import OPTIONS


def number(default: Any, low: float, high: float, *, whole: bool = False) -> Any:
    """A numeric field between `low` and `high`. A default of None makes it optional."""
    return Option(int if whole else float, default, low=low, high=high).field()


def one_of(*choices: str) -> Any:
    """A field that holds one of `choices`, the first by default."""
    return Option(str, choices[0], choices=choices).field()


def option(name: str, default: Any = ..., **narrower: Any) -> Any:
    """A field for an option of the catalogue. A model may give its own default and limits."""
    own = OPTIONS[name]._replace(**narrower)
    return (own if default is ... else own._replace(default=default)).field()


@dataclasses.dataclass(frozen=True)
class Options(Checked):
    """The base of every model's config, and of an own network's."""

    seed: int = option("seed")

    @classmethod
    def flag(cls, name: str) -> str:
        return f"--{name}" if name in OPTIONS else f"--set={name}"

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any], model: str) -> Self:
        """Refuses options that `model` does not have."""
        for name in values:
            if name not in cls.names():
                raise DvaeError(
                    f"{cls.flag(name)} does not apply to --model={model}. Leave it out. "
                    f"This model's options are {', '.join(cls.names())}."
                )
        return cls(**values)

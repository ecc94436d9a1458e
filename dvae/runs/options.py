"""Frozen configs that check their own fields and name the flag that is wrong."""

import dataclasses
import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, Self

from dvae.errors import DvaeError
from dvae.runs.catalogue import OPTIONS


def number(default: Any, low: float, high: float, *, whole: bool = False) -> Any:
    """A numeric field between `low` and `high`. A default of None makes it optional."""
    metadata = {"range": (low, high), "whole": whole}
    return dataclasses.field(default=default, metadata=metadata)


def one_of(*choices: str) -> Any:
    """A field that holds one of `choices`, the first by default."""
    return dataclasses.field(default=choices[0], metadata={"choices": choices})


def option(name: str, default: Any = ..., **narrower: Any) -> Any:
    """A field for an option of the catalogue. A model may give its own default and limits."""
    known = OPTIONS[name]._replace(**narrower)
    default = known.default if default is ... else default
    if known.kind is not str:
        return number(default, known.low, known.high, whole=known.kind is int)
    metadata = {"choices": known.choices} if known.choices else {}
    return dataclasses.field(default=default, metadata=metadata)


@dataclasses.dataclass(frozen=True)
class Options:
    """The base of every model's config, and of an own network's."""

    seed: int = option("seed")

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is None and field.default is None:
                continue
            if "choices" in field.metadata:
                check_choice(_flag(field.name)[2:], value, field.metadata["choices"])
            elif "range" in field.metadata:
                checked = _checked_number(field.name, value, field.metadata)
                object.__setattr__(self, field.name, checked)

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any], model: str) -> Self:
        """Refuses options that `model` does not have."""
        names = [field.name for field in dataclasses.fields(cls)]
        for name in values:
            if name not in names:
                raise DvaeError(
                    f"{_flag(name)} does not apply to --model={model}. Leave it out. "
                    f"This model's options are {', '.join(names)}."
                )
        return cls(**values)


def check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise DvaeError(f"--{name}={value} is not known. Use one of {', '.join(choices)}.")


def _flag(name: str) -> str:
    return f"--{name}" if name in OPTIONS else f"--set={name}"


def _checked_number(name: str, value: Any, metadata: Mapping[str, Any]) -> float:
    """Also makes 250 and 250.0 the same config."""
    (low, high), whole = metadata["range"], metadata["whole"]
    real = isinstance(value, numbers.Real) and math.isfinite(value)
    if not real or not low <= value <= high or (whole and value != int(value)):
        kind = "a whole number" if whole else "a number"
        raise DvaeError(
            f"{_flag(name)}={value} cannot be used. Give {kind} from {low} to {high:,}."
        )
    return int(value) if whole else float(value)

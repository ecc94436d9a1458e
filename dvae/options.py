"""Options, each defined once with its type, default, limits and help.

Training, learning and reading tables all declare theirs here. The commands make their flags from
the same definitions. This module imports nothing heavy, so that `--help` is quick.
"""

import dataclasses
import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from dvae.errors import DvaeError


class Option(NamedTuple):
    """One option.

    Attributes:
        kind: `int`, `float`, `bool`, `str`, or `list` for several values.
        default: None makes the option optional.
        help: What `--help` says.
        low: The least that a number may be.
        high: The most.
        choices: The texts that are allowed, if not all.
        short: A second, shorter name for the flag.
        repeated: Whether a list is given by repeating the flag, because values may hold commas.
    """

    kind: type
    default: Any
    help: str = ""
    low: float = 0
    high: float = 10**9
    choices: tuple[str, ...] = ()
    short: str | None = None
    repeated: bool = False

    def field(self) -> Any:
        """A field of a `Checked` dataclass."""
        return dataclasses.field(default=self.default, metadata={"option": self})

    def checked(self, flag: str, value: Any) -> Any:
        """The value in its plain form, so that 250 and 250.0 make the same config."""
        if self.kind is list:
            alone = isinstance(value, str | int)
            return (value,) if alone else tuple(() if value is None else value)
        if value is None and self.default is None:
            return None
        if self.choices:
            check_choice(flag, value, self.choices)
        if self.kind not in (int, float):
            return value
        real = isinstance(value, numbers.Real) and not math.isnan(value)
        if not real or not self.low <= value <= self.high or (self.kind is int and value % 1):
            kind = "a whole number" if self.kind is int else "a number"
            raise DvaeError(
                f"{flag}={value} cannot be used. Give {kind} from {self.low} to {self.high:,}."
            )
        return self.kind(value)


def declare(kind: type, default: Any, help: str, **limits: Any) -> Any:
    """A field of a `Checked` dataclass. The arguments are those of `Option`."""
    return Option(kind, default, help, **limits).field()


@dataclasses.dataclass(frozen=True)
class Checked:
    """A frozen group of options that checks its fields, and names the flag that is wrong."""

    def __post_init__(self) -> None:
        for name, option in self.declared().items():
            value = option.checked(self.flag(name), getattr(self, name))
            object.__setattr__(self, name, value)

    @classmethod
    def declared(cls) -> dict[str, Option]:
        """By name. Other fields have no flag, and are not checked."""
        fields = dataclasses.fields(cls)
        return {f.name: f.metadata["option"] for f in fields if "option" in f.metadata}

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]

    @classmethod
    def flag(cls, name: str) -> str:
        return f"--{name}"

    @classmethod
    def from_keywords(cls, given: Mapping[str, Any]) -> Self:
        """Refuses a name that is no option. None stands for the default."""
        for name in given:
            if name not in cls.names():
                raise DvaeError(f"There is no option {name!r}. Use {', '.join(cls.names())}.")
        return cls(**{name: value for name, value in given.items() if value is not None})


def check_choice(flag: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise DvaeError(f"{flag}={value} is not known. Use one of {', '.join(choices)}.")

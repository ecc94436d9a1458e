"""The roles that columns play in a file of choices. Each is defined once, with its flag's help."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from dvae.errors import DvaeError


def _one(help: str) -> Any:
    return field(default=None, metadata={"help": help})


def _many(help: str) -> Any:
    return field(default=(), metadata={"help": help})


@dataclass(frozen=True)
class Roles:
    """What the user says of a file of choices. Whatever is left unsaid is read from its header."""

    winner: str | None = _one("The column of preferred items.")
    loser: str | None = _one("The column of the other items.")
    left: str | None = _one("The column of the items on one side.")
    right: str | None = _one("The column of the items on the other side.")
    options: Sequence[str] = _many("The columns of the items shown together, or one list of them.")
    answer: str | None = _one("The column that says which side or item was picked.")
    left_code: Sequence[str] = _many("The answers that mean the left item, such as f or 1.")
    right_code: Sequence[str] = _many("The answers that mean the right item.")
    option_codes: Sequence[str] = _many("The answer that means each of --options, such as 0,1,2.")
    tie_code: Sequence[str] = _many("The answers that mean no preference.")
    skip_code: Sequence[str] = _many("The answers that mean that none was given.")
    worst: str | None = _one("For best–worst scaling, the column of the worst item.")
    won: Sequence[str] = _many("For one-hot winners, a column of 1 and 0 for each side, in order.")
    chosen: str | None = _one("With one row an alternative, the column that marks the chosen row.")
    trial: Sequence[str] = _many("The columns that together say which rows were shown together.")
    item_column: str | None = _one("With one row an item, the column of its id.")
    rating: str | None = _one("The column of ratings, where higher is better.")
    rank: str | None = _one("The column of ranks, where 1 is best.")
    weight: str | None = _one("The column that says how many times a row counts.")
    tie: str | None = _one("The column that marks a row as a tie.")
    person: str | None = _one("The column that says who judged.")
    unused: Sequence[str] = _many("Columns of the choices that have no role, whatever their name.")
    where: Sequence[str] = _many('Keeps the choices where "Column=value". Repeatable.')
    encoding: str | None = _one("The encoding of tables that are not Unicode, such as cp1252.")


def make_roles(given: dict[str, Any]) -> Roles:
    """Checks the names of keyword arguments, and takes one value where several may stand."""
    defaults = {role.name: role.default for role in fields(Roles)}
    values: dict[str, Any] = {}
    for name, value in given.items():
        if name not in defaults:
            raise DvaeError(f"A column cannot be {name!r}. Use one of {', '.join(defaults)}.")
        if value is None:
            continue
        if defaults[name] is None:
            values[name] = str(value)
        else:
            values[name] = tuple(map(str, [value] if isinstance(value, str | int) else value))
    return Roles(**values)

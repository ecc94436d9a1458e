"""The roles that columns play in a file of choices. Each is defined once, with its flag's help."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dvae.options import Checked, declare


def _one(help: str) -> Any:
    return declare(str, None, help)


def _many(help: str, repeated: bool = False) -> Any:
    return declare(list, (), help, repeated=repeated)


@dataclass(frozen=True)
class Roles(Checked):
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
    scale: Sequence[str] = _many("The lowest and the highest rating that are real, such as 1,7.")
    lower_is_better: bool = declare(bool, False, "Reverses ratings, such as of distortion.")
    hits: str | None = _one("For rates, the column of counts such as clicks.")
    out_of: str | None = _one("The column of the trials that --hits are out of.")
    rank: str | None = _one("The column of ranks, where 1 is best.")
    weight: str | None = _one("The column that says how many times a row counts.")
    tie: str | None = _one("The column that marks a row as a tie.")
    person: str | None = _one("The column that says who judged.")
    wide: str | None = declare(
        str,
        None,
        "What the columns of a wide table stand for.",
        choices=("items", "people", "alternatives"),
    )
    skip_unknown: bool = declare(bool, False, "Leaves out the rows whose id has no item.")
    unused: Sequence[str] = _many("Columns of the choices that have no role, whatever their name.")
    where: Sequence[str] = _many('Keeps the choices where "Column=value". Repeatable.', True)
    encoding: str | None = _one("The encoding of tables that are not Unicode, such as cp1252.")

    def __post_init__(self) -> None:
        """Python may give a column's name, or a code, as a number."""
        super().__post_init__()
        for name, value in vars(self).items():
            if value is not None and self.declared()[name].kind is not bool:
                text = tuple(map(str, value)) if isinstance(value, tuple) else str(value)
                object.__setattr__(self, name, text)

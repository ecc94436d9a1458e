"""Gives each column of a file of choices its role, and leaves out the rows that do not count."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict

from dvae.errors import DvaeError
from dvae.tables import limits
from dvae.tables.cells import BLANKS, plain_number
from dvae.tables.roles import Roles
from dvae.tables.sheet import Sheet, name_key

PEOPLE = (
    *("person", "user", "rater", "participant", "subject"),
    *("voter", "judge", "respondent", "annotator", "worker"),
)
OCCASIONS = ("group", "question", "query", "trial", "round", "list")
YES_NO = {
    **dict.fromkeys(("1", "true", "yes", "y", "t", "x"), True),
    **dict.fromkeys(("0", "false", "no", "n", "f", *BLANKS), False),
}
TIE_MARKS = YES_NO | {"tie": True, "draw": True}

WINNERS = ("winner", "winnerid", "preferred", "chosen", "better")

_NOT_COLUMNS = re.compile(r".*_codes?|where|encoding|scale|wide|lower_is_better|skip_unknown")

logger = logging.getLogger(__name__)


def with_id(nouns: Sequence[str]) -> list[str]:
    """The name keys of columns such as user and user_id."""
    return [noun + ending for noun in nouns for ending in ("", "id")]


def code(text: str) -> str:
    """One spelling for 1 and 1.0, and for TRUE and true."""
    return plain_number(text) or text.casefold()


class Columns:
    """A sheet whose columns are given roles, first by the user's flags and then by their names.

    Attributes:
        used: For each role given so far, its columns.
        left_out: How many rows have been dropped for each reason.
    """

    def __init__(self, sheet: Sheet, roles: Roles) -> None:
        self.sheet, self.roles = sheet, roles
        self.used: dict[str, list[int]] = {}
        self.left_out: Counter[str] = Counter()
        self._named: dict[str, list[int]] = {}
        for role, names in asdict(roles).items():
            if names and not _NOT_COLUMNS.fullmatch(role):
                names = [names] if isinstance(names, str) else names
                self._named[role] = [sheet.require(name, f"--{role}") for name in names]
        owners: dict[int, str] = {}
        for role, columns in self._named.items():
            for column in columns:
                if owners.setdefault(column, role) != role and role != "person":
                    raise DvaeError(
                        f"{sheet.source}: --{owners[column]} and --{role} name one column. "
                        "Name two."
                    )
        self.keys = {i: name_key(name) for i, name in enumerate(sheet.names) if i not in owners}

    def named(self, role: str) -> list[int]:
        """The columns that the user named for a role."""
        return self._named.get(role, [])

    def find(self, role: str, *keys: str) -> int | None:
        """The column that the user named for a role, or else the first with one of these keys."""
        if named := self.named(role):
            return named[0]
        free = set(self.keys.values())
        return self.sheet.find(*(key for key in keys if key in free))

    def use(self, role: str, *columns: int | None) -> None:
        """Notes that these columns play a role."""
        if found := [column for column in columns if column is not None]:
            self.used[role] = list(dict.fromkeys([*self.used.get(role, ()), *found]))

    def ignored(self) -> list[int]:
        """The named columns that have no role so far."""
        used = {column for columns in self.used.values() for column in columns}
        return [i for i, name in enumerate(self.sheet.names) if name and i not in used]

    def codes(self, column: int) -> list[str]:
        """A column with one spelling for each code."""
        texts = self.sheet.texts(column)
        spelt = {text: code(text) for text in set(texts)}
        return list(map(spelt.__getitem__, texts))

    def is_yes_no(self, column: int) -> bool:
        """Whether a column holds only marks such as 1 and 0, and marks some row."""
        found = {YES_NO.get(text) for text in self.codes(column)}
        return None not in found and True in found

    def is_mostly_yes_no(self, column: int) -> bool:
        """Whether it holds marks, if perhaps with a slip, and not ratings from 1 to 7."""
        marks = [YES_NO[text] for text in self.codes(column) if text in YES_NO and text]
        return 2 * len(marks) > sum(map(bool, self.sheet.texts(column)))

    def marks(self, column: int, meanings: dict[str, bool], remedy: str) -> list[bool]:
        """A column of yes and no."""
        codes = self.codes(column)
        for position, text in enumerate(codes):
            if text not in meanings:
                place = self.sheet.place(position, column)
                raise DvaeError(f"{place}: {text[:80]!r} is not yes or no. {remedy}")
        return [meanings[text] for text in codes]

    def place(self, position: int, column: int) -> Callable[[], str]:
        """Names a cell when a message needs it."""
        return lambda: self.sheet.place(position, column)

    def weights(self, *keys: str) -> list[int]:
        """Each row's weight, from the column that the user named or one with these keys."""
        column = self.find("weight", *keys)
        self.use("weight", column)
        return [1] * len(self.sheet.rows) if column is None else self.counts(column, blank="1")

    def counts(self, column: int, blank: str) -> list[int]:
        """A column of whole numbers, in which yes counts 1 and no counts 0."""
        sheet, counts = self.sheet, dict[str, int]()
        cells = dict(zip(sheet.columns[column], sheet.values(column), strict=True))
        for written, cell in cells.items():
            number = plain_number(cell or "") or "" if written.strip() else blank
            number = {"true": "1", "false": "0"}.get(written.strip().casefold(), number)
            if not number.isdigit() or int(number) > limits.MAX_WEIGHT:
                raise DvaeError(
                    f"{sheet.place(sheet.columns[column].index(written), column)}: {written!r} is "
                    f"not a whole number from 0 to {limits.MAX_WEIGHT:,}. Scale and round the "
                    "weights; a weight of 1 costs as much as one literal of a rule."
                )
            counts[written] = int(number)
        return list(map(counts.__getitem__, sheet.columns[column]))

    def is_plain_winner(self, column: int) -> bool:
        """Whether a column's name says that it holds the preferred items."""
        return name_key(self.sheet.names[column]) in WINNERS

    def leave_out(self, wrong: Sequence[bool], reason: str) -> None:
        """Drops the rows that are marked, and counts them under this reason."""
        if not (count := sum(wrong)):
            return
        first = self.sheet.at(self.sheet.rows[list(wrong).index(True)])
        if count == len(wrong):
            raise DvaeError(
                f"{self.sheet.source}: no row puts one item above another, since all {count:,} "
                f"are left out ({reason}). Check the columns and their flags."
            )
        if not (self.sheet.origins and self.sheet.origins.headings and reason == "no answer"):
            logger.warning(f"{first}: {reason}; left out ({count:,} in all).")
        self.left_out[reason] += count
        self.sheet = self.sheet.keep([position for position, out in enumerate(wrong) if not out])

    def flag(self, column: int) -> str:
        """A column's name as it would be typed in a shell."""
        name = self.sheet.names[column]
        return name if re.fullmatch(r"[\w.-]+", name) else f'"{name}"'

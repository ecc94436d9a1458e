"""Gives each column of a file of choices its role, and stops where a file could mean two things.

Names of columns settle a file's form only where they are plain. An ignored column that looks like a
count, a tie or a pick stops the command; do not add aliases instead.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict

from dvae.errors import DvaeError
from dvae.tables import limits
from dvae.tables.cells import plain_number
from dvae.tables.roles import Roles
from dvae.tables.sheet import Sheet, listed, name_key

PEOPLE = (
    *("person", "user", "rater", "participant", "subject"),
    *("voter", "judge", "respondent", "annotator", "worker"),
)
OCCASIONS = ("group", "question", "query", "trial", "round", "list")
BLANKS = frozenset({"", "na", "n/a", "nan", "null", "<na>"})
YES_NO = {
    **dict.fromkeys(("1", "true", "yes", "y", "t", "x"), True),
    **dict.fromkeys(("0", "false", "no", "n", "f", *BLANKS), False),
}
TIE_MARKS = YES_NO | {"tie": True, "draw": True}

_NOT_COLUMNS = re.compile(r".*_codes?|where|encoding|scale")
_COUNT = re.compile(r"freq\w*|counts?|votes|wins|times|tally|weights?|wt")
_TIE = re.compile(r"draws?|drawn|ties?|tied|equal|indifferen\w+|nopref\w*")
_PICK = re.compile(r"select\w*|cho(se|ice)\w*|pick\w*|prefer\w*|answer|response|won|wins?|winner")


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
    """

    def __init__(self, sheet: Sheet, roles: Roles) -> None:
        self.sheet, self.roles = sheet, roles
        self.used: dict[str, list[int]] = {}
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
        return [spelt[text] for text in texts]

    def is_yes_no(self, column: int) -> bool:
        """Whether a column holds only marks such as 1 and 0, and marks some row."""
        found = {YES_NO.get(text) for text in self.codes(column)}
        return None not in found and True in found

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
        sheet, counts = self.sheet, []
        for position, cell in enumerate(sheet.values(column)):
            written = sheet.columns[column][position]
            number = plain_number(cell or "") or "" if written.strip() else blank
            number = {"true": "1", "false": "0"}.get(written.strip().casefold(), number)
            if not number.isdigit() or int(number) > limits.MAX_WEIGHT:
                raise DvaeError(
                    f"{sheet.place(position, column)}: {written!r} is not a whole number from 0 "
                    f"to {limits.MAX_WEIGHT:,}. Scale and round the weights; a weight of 1 costs "
                    "as much as one literal of a rule."
                )
            counts.append(int(number))
        return counts

    def refuse_count_or_tie(self) -> None:
        """Stops at an ignored column that may count the rows, or mark some as ties."""
        for column, words, codes in self._doubtful():
            numbers = all(text.isdigit() for text in codes - BLANKS) and codes - {"1", *BLANKS}
            named = words[0] in ("n", "num") or any(map(_COUNT.fullmatch, words))
            if "weight" not in self.used and numbers and named:
                # A table of counts has each combination once.
                rows = list(zip(*map(self.sheet.texts, self._others(column)), strict=True))
                if len(set(rows)) == len(rows) and not self._counts_rows(column):
                    raise self._doubt(column, "say how many times a row counts", "--weight={}")
            if "tie" in self.used:
                continue
            if any(map(_TIE.fullmatch, words)) and self.is_yes_no(column):
                raise self._doubt(column, "mark ties", "--tie={}")
            if len(codes) <= 4 and (said := codes & {"tie", "draw"}) and "answer" not in self.used:
                raise self._doubt(column, "mark ties", f"--tie={{}} --tie_code={min(said)}")

    def refuse_pick(self, remedy: str, also: Callable[[int], bool], *, coded: bool = True) -> None:
        """Stops at an ignored column that may say what was picked, by its name or by `also`.

        Unless the pick may be `coded` as a side or a place, the name counts only for yes and no.
        """
        for column, words, codes in self._doubtful():
            few = 1 < len(codes - BLANKS) <= 4 and (coded or self.is_yes_no(column))
            if (few and any(map(_PICK.fullmatch, words))) or also(column):
                raise self._doubt(column, "say which item was picked", remedy)

    def flag(self, column: int) -> str:
        """A column's name as it would be typed in a shell."""
        name = self.sheet.names[column]
        return name if re.fullmatch(r"[\w.-]+", name) else f'"{name}"'

    def _others(self, column: int) -> list[int]:
        return [i for i, name in enumerate(self.sheet.names) if name and i != column]

    def _counts_rows(self, column: int) -> bool:
        """Whether it runs 1, 2, 3 and so on, or is named like trial_num."""
        numbers = [int(text) for text in self.codes(column) if text.isdigit()]
        running = len(numbers) > 2 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
        return running or self.keys[column].startswith((*OCCASIONS, *PEOPLE, "block"))

    def _doubtful(self) -> Iterator[tuple[int, list[str], set[str]]]:
        for column in self.ignored():
            if column in self.keys:
                words = re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", self.sheet.names[column])
                words = [word.lower() for word in (*words, self.keys[column])]
                texts = set(self.sheet.texts(column))
                yield column, words, set(map(code, texts)) if len(texts) < 1000 else texts

    def _doubt(self, column: int, meaning: str, remedy: str) -> DvaeError:
        name, values = self.flag(column), listed(dict.fromkeys(self.sheet.texts(column)), 4)
        return DvaeError(
            f"{self.sheet.source}: the column {self.sheet.names[column]!r} ({values}) may "
            f"{meaning}, which would change the result. If it does, give "
            f"{remedy.replace('{}', name)}. If not, add --unused={name}."
        )

"""The item table: one row an item, one column an attribute."""

import difflib
import operator
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple, SupportsIndex

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?")  # 007 is a code.

# The origins of names that rules and views treat apart from the others.
CHECKED = "checked"  # People's ratings of the quality have tested it.
DESCRIPTION = "description"  # It only says what lies at the two ends.
SUGGESTED = "suggested"  # It is in reserve, and only judgements can bring it into a rule.
# The least fit of a description that is not loose, and of a name that ratings have borne out.
_CLOSE_DESCRIPTION, _BORNE_OUT = 0.65, 0.5


class Wording(NamedTuple):
    """How to speak of a column that holds a concept. Each phrase fits after the word "prefer".

    Attributes:
        kind: "classes" have no order; "presence" has the cells "no" and "yes"; "levels" has
            whole numbers from 0 up, which rules may cut anywhere or use as a scale.
        phrases: For classes and presence, a phrase for each cell, such as "a tall back".
        low: For levels, a phrase for the low end. Empty if it is only the lack of `high`.
        high: For levels, a phrase for the high end, such as "a large photograph".
        origin: Where the name came from: "words", "measure", "labels", "user" or one of those
            above. Empty for a concept without a name, which only its pictures can explain.
        fit: How well the name fits the images, from 0 to 1, if that was measured.
        id: The concept's id, by which rules know it whatever it is called.
        values: What its classes are called, in their order. Empty if they go by their numbers.
        levels: For levels, how many there are, or 0 if that is not known.
    """

    kind: str
    phrases: Mapping[str, str] = {}
    low: str = ""
    high: str = ""
    origin: str = ""
    fit: float | None = None
    id: str = ""
    values: tuple[str, ...] = ()
    levels: int = 0

    @property
    def is_loose(self) -> bool:
        """Whether it is a description that tells only a small part of what the concept follows."""
        return self.origin == DESCRIPTION and self.fit is not None and self.fit < _CLOSE_DESCRIPTION

    @property
    def is_borne_out(self) -> bool:
        """Whether people's ratings have checked the name, and the concept follows them."""
        return self.origin == CHECKED and (self.fit or 0) >= _BORNE_OUT

    @property
    def standing(self) -> str:
        """What there is to say for a concept's name, and above all whether people checked it."""
        if self.origin == CHECKED:
            return "checked by people" if self.is_borne_out else "not borne out by people's ratings"
        if not self.id or not self.origin:
            return ""
        source = {
            "labels": "named from labels",
            "measure": "measured from the pixels",
            DESCRIPTION: "a loose description" if self.is_loose else "a description",
            SUGGESTED: "a word from the reserve",
        }.get(self.origin)
        return f"{source}, not checked by people" if source else "not checked by people"


@dataclass(frozen=True)
class ItemTable:
    """Items and their attributes. Labels and factors are item tables too.

    Attributes:
        ids: Distinct item ids.
        columns: For each attribute, one cell an item. Cells are text, numbers are spelt as
            `float` reads them, and None means unknown.
        source: What to call the table in messages.
        rows: Each item's row in the user's file, if there is one, for messages.
        wordings: How to speak of the columns that hold concepts.
        features: [item, feature], if the items are images: what the concepts were read from.
            Rules never see them. The dense model beside the rules does.
        skipped: The ids of images that could not be used, and so are not items.
    """

    ids: tuple[str, ...]
    columns: Mapping[str, tuple[str | None, ...]]
    source: str = field(default="the item table", compare=False)
    rows: tuple[int, ...] = field(default=(), compare=False, repr=False)
    wordings: Mapping[str, Wording] = field(default_factory=dict, compare=False, repr=False)
    features: "np.ndarray | None" = field(default=None, compare=False, repr=False)
    skipped: tuple[str, ...] = field(default=(), compare=False, repr=False)

    def __repr__(self) -> str:
        names = ", ".join(list(self.columns)[:8]) + ", ..." * (len(self.columns) > 8)
        return f"<ItemTable of {len(self.ids):,} items and {len(self.columns):,} columns: {names}>"

    def to_pandas(self) -> "pd.DataFrame":
        """The table, indexed by id. Columns of numbers are numeric, and unknown cells missing."""
        import pandas as pd

        frame = pd.DataFrame(dict(self.columns), pd.Index(self.ids, name="id"))
        for name, cells in self.columns.items():
            if all(cell is None or _NUMBER.fullmatch(cell) for cell in set(cells)):
                frame[name] = pd.to_numeric(frame[name])
        return frame


def take_items(items: ItemTable, positions: Iterable[SupportsIndex]) -> ItemTable:
    """The items at these positions."""
    picked = list(map(operator.index, positions))
    columns = {name: tuple([cells[i] for i in picked]) for name, cells in items.columns.items()}
    rows = tuple(items.rows[i] for i in picked) if items.rows else ()
    ids = tuple(items.ids[i] for i in picked)
    features = None if items.features is None else items.features[picked]
    return replace(items, ids=ids, columns=columns, rows=rows, features=features)


def column_called(items: ItemTable, name: str) -> str:
    """The name of the column that has this name, id or phrase, such as a scale's low end."""
    if name in items.columns:
        return name
    for column, wording in items.wordings.items():
        if name and name in (wording.id, wording.high, wording.low, *wording.phrases.values()):
            return column
    return name


def no_such_column(items: ItemTable, name: str) -> str:
    names = list(items.columns)
    close = difflib.get_close_matches(name, names, 1)
    hint = f"Did you mean {close[0]!r}?" if close else f"It has {', '.join(names[:12])}."
    return f"{items.source}: no column {name!r}. {hint}"

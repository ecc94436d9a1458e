"""What people said of items, as choices or as ratings, and how their file was read."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from dvae.errors import DvaeError
from dvae.tables import limits
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable
from dvae.tables.sheet import Sheet, listed


class Rating(NamedTuple):
    """One item's rating. Higher is better.

    Attributes:
        item: An id exactly as the item table spells it.
        value: The rating.
        group: Who rated, unless the ratings were grouped by another column.
        row: The row of the user's file, for messages.
        scope: The person and the question. Ratings are comparable only within one scope.
        weight: How many times the rating counts.
    """

    item: str
    value: float
    group: str | None = None
    row: int | None = None
    scope: tuple[str, ...] = ()
    weight: int = 1


class Ranking(NamedTuple):
    """Tiers of level items, best first. Each item has its row in the user's file."""

    tiers: Sequence[Sequence[tuple[str, int | None]]]
    group: str | None = None
    weight: int = 1


@dataclass(frozen=True)
class Reading:
    """How a file was read.

    Attributes:
        source: What to call the file.
        form: Its layout, such as "winner and loser".
        used: For each role, the columns that play it.
        ignored: The other columns.
        counts: How many rows were wins for each side, ties, unanswered and so on.
        people: How many people judged, if a column says who.
    """

    source: str = "the choices"
    form: str = "winner and loser"
    used: Mapping[str, Sequence[str]] = field(default_factory=dict)
    ignored: Sequence[str] = ()
    counts: Mapping[str, int] = field(default_factory=dict)
    people: int | None = None

    def lines(self) -> list[str]:
        """Two sentences for the user."""
        used = "; ".join(f"{role} {listed(names, 6)}" for role, names in self.used.items())
        ignored = f" Ignored: {listed(self.ignored, 8)}." if self.ignored else ""
        counts = [f"{name} {count:,}" for name, count in self.counts.items()]
        counts.append("no column of people" if self.people is None else f"people {self.people:,}")
        return [
            f"Read {self.source} as {self.form}{f' ({used})' if used else ''}.{ignored}",
            f"Counted: {', '.join(counts)}.",
        ]

    def to_json(self) -> dict[str, Any]:
        """The same facts, for a result's JSON."""
        return {
            "source": self.source,
            "form": self.form,
            "used": {role: list(names) for role, names in self.used.items()},
            "ignored": list(self.ignored),
            "counts": dict(self.counts),
            "people": self.people,
        }


@dataclass(frozen=True)
class Judgements:
    """Either pairwise choices or ratings, never both.

    Attributes:
        items: The items that the ids refer to. Learn from these: they come from the file itself
            if it holds the attributes, and never include a column that holds the answer.
        choices: Pairwise choices. Each one's `group` is its person, if the file says who.
        ratings: Ratings, which are kept as they were given.
        ranked: True if the choices come from rankings, so that they imply one another.
        reading: How the file was read.
        sheet: The rows that were read, for `column`.
    """

    items: ItemTable
    choices: Sequence[Choice] = ()
    ratings: Sequence[Rating] = ()
    ranked: bool = False
    reading: Reading = Reading()
    sheet: Sheet | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        return f"<Judgements: {' '.join(self.lines())}>"

    def __len__(self) -> int:
        return len(self.choices or self.ratings)

    @property
    def people(self) -> list[str | None]:
        """Who made each judgement, however they are grouped."""
        if names := self.reading.used.get("person"):
            return [text or None for text in self._cells(names[0], "--person")]
        return [None] * len(self)

    def column(self, name: str, flag: str = "--by") -> list[str]:
        """Each judgement's cell in a column of the file, which the user named with `flag`."""
        texts = self._cells(name, flag)
        if "" in texts:
            row = (self.choices or self.ratings)[texts.index("")].row
            raise DvaeError(
                f"{self.reading.source}, row {row}, column {name!r}: empty, so the row is in no "
                "group. Fill it in, or delete the row."
            )
        return texts

    def grouped(self, name: str, flag: str = "--by") -> "Judgements":
        """The same judgements, with each one's `group` taken from a column."""
        groups = self.column(name, flag)
        return replace(
            self,
            choices=[c._replace(group=g) for c, g in zip(self.choices, groups, strict=False)],
            ratings=[r._replace(group=g) for r, g in zip(self.ratings, groups, strict=False)],
        )

    def pairs(self) -> list[Choice]:
        """The choices, or every pair that the ratings order within one scope and group."""
        source = self.reading.source
        return list(self.choices) or ranked_pairs(rankings_of(self.ratings, source), source)

    def lines(self) -> list[str]:
        """Says how the file was read."""
        return self.reading.lines()

    def to_json(self) -> dict[str, Any]:
        """How the file was read, for a result's JSON."""
        return self.reading.to_json()

    def _cells(self, name: str, flag: str) -> list[str]:
        if self.sheet is None:
            raise DvaeError(f"{self.reading.source}: has no columns for {flag}. Leave it out.")
        cells = self.sheet.groups(self.sheet.require(name, flag))
        by_row: dict[int | None, str] = dict(zip(self.sheet.rows, cells, strict=True))
        return [by_row[judgement.row] for judgement in self.choices or self.ratings]


def rankings_of(ratings: Iterable[Rating], source: str) -> list[Ranking]:
    """One ranking for each scope and group."""
    lists: dict[tuple[str | None, ...], dict[str, Rating]] = {}
    for rating in ratings:
        earlier = lists.setdefault((rating.group, *rating.scope), {}).setdefault(
            rating.item, rating
        )
        if earlier.value != rating.value:
            raise DvaeError(
                f"{source}, row {rating.row}: {rating.item!r} has another value in row "
                f"{earlier.row}. Keep one, or name the column that tells them apart with "
                "--person or --trial."
            )
    rankings = []
    for (group, *_), rated in lists.items():
        ordered = sorted(rated.values(), key=lambda rating: -rating.value)
        tiers = itertools.groupby(ordered, key=lambda rating: rating.value)
        found = [[(rating.item, rating.row) for rating in tier] for _, tier in tiers]
        rankings.append(Ranking(found, group, min(rating.weight for rating in ordered)))
    return rankings


def ranked_pairs(rankings: Sequence[Ranking], source: str) -> list[Choice]:
    """Every pair that the rankings order. Level items yield no pair."""
    sizes = [list(map(len, ranking.tiers)) for ranking in rankings]
    count = sum(sum(tiers) ** 2 - sum(size**2 for size in tiers) for tiers in sizes) // 2
    if count > limits.MAX_CHOICES:
        raise DvaeError(
            f"{source}: its rankings make {count:,} pairs, and the limit is "
            f"{limits.MAX_CHOICES:,}. Keep fewer rows, or split lists with a `question` column."
        )
    return [
        Choice(winner, loser, weight, False, group, row)
        for tiers, group, weight in rankings
        if weight
        for better, worse in itertools.combinations(tiers, 2)
        for (winner, row), (loser, _) in itertools.product(better, worse)
    ]

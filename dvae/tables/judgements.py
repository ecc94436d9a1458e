"""What people said of items, as arrays, and how their file was read."""

import itertools
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from dvae.errors import DvaeError
from dvae.tables.choices import Choice, Ranking, ranked_pairs
from dvae.tables.items import ItemTable, take_items
from dvae.tables.sheet import Sheet, listed, name_key
from dvae.targets.choices import TIE, WIN, Choices
from dvae.targets.classes import Classes
from dvae.targets.folds import number_groups
from dvae.targets.least_squares import held_fixed
from dvae.targets.likelihoods import Likelihood, Scores
from dvae.targets.orderings import Orderings
from dvae.targets.ratings import Ratings
from dvae.targets.target import Target

MAX_TOTAL_WEIGHT = 10**9  # clingo's costs wrap silently at 32 bits.
_ARRAYS = ("shown", "outcomes", "weights", "people", "groups", "scopes", "sides", "rows")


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
        scale: The lowest rating and the highest, as they stand in the file.
        about: For a study, what was asked and what was left out, as sentences.
    """

    source: str = "the choices"
    form: str = "winner and loser"
    used: Mapping[str, Sequence[str]] = field(default_factory=dict)
    ignored: Sequence[str] = ()
    counts: Mapping[str, int] = field(default_factory=dict)
    people: int | None = None
    scale: Sequence[float] = ()
    about: str = ""

    def with_role(self, role: str, name: str) -> "Reading":
        """With an ignored column that has since been given a role."""
        found = [own for own in self.ignored if name_key(own) == name_key(name)]
        ignored = [own for own in self.ignored if own not in found]
        return replace(self, used={**self.used, role: found}, ignored=ignored) if found else self

    def lines(self) -> list[str]:
        """Two lines for the user."""
        roles = "; ".join(
            f"{listed(names, 6)} as {role.removesuffix('_column')}"
            for role, names in self.used.items()
        )
        used = f" Columns: {roles}." if roles else ""
        ignored = f" Ignored: {listed(self.ignored, 8)}." if self.ignored else ""
        counts = [f"{name} {count:,}" for name, count in self.counts.items()]
        counts.append("no column of people" if self.people is None else f"people {self.people:,}")
        scale = " Ratings run from {:g} to {:g}.".format(*self.scale) if self.scale else ""
        return [
            f"Read {self.source} as {self.form}.{used}{ignored}",
            f"Counted: {', '.join(counts)}.{scale}",
        ]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Judgements:
    """Choices, ratings or labels. The arrays have one entry a judgement.

    Attributes:
        items: What was judged. They come from the file itself if it holds the attributes, and
            never include a column that holds the answer.
        target: What an outcome means.
        shown: int [side, judgement], rows of `items`. A choice has two sides, the winner first.
        outcomes: What was said, such as a rating.
        weights: How many times each judgement counts.
        people: Who judged, numbered from 0.
        groups: Places in `group_names`. A group is a person, unless another column was named.
        group_names: None stands for no group.
        scopes: Numbered from 0. Outcomes are comparable only within one person and question.
        sides: 1 where the winner was shown before the loser, -1 after it, and 0 if unknown.
        rows: Each judgement's row in `sheet`, or 0.
        ranked: Whether the choices come from rankings, so that they imply one another.
        clusters: int [item], or None. Near duplicates are numbered alike, and count as one.
        contrasted: Whether the question is about differences within those clusters.
        controls: [item, control], or None: what is held fixed.
        batches: Whether `groups` of whole people are what is sampled, and not the people.
        reading: How the file was read, if there was one.
        sheet: The rows that were read, for `column`.
    """

    items: ItemTable
    target: Target
    shown: np.ndarray
    outcomes: np.ndarray
    weights: np.ndarray
    people: np.ndarray
    groups: np.ndarray
    group_names: tuple[str | None, ...]
    scopes: np.ndarray
    sides: np.ndarray
    rows: np.ndarray
    ranked: bool = False
    clusters: np.ndarray | None = None
    contrasted: bool = False
    controls: np.ndarray | None = None
    batches: bool = False
    reading: Reading | None = None
    sheet: Sheet | None = None

    @classmethod
    def of(
        cls,
        items: ItemTable,
        target: Target,
        sides: Sequence[Sequence[str]],
        outcomes: Any,
        *,
        weights: Any = None,
        groups: Sequence[str | None] | None = None,
        scopes: Sequence[Hashable] | None = None,
        rows: Sequence[int | None] | None = None,
    ) -> Self:
        """Checks judgements of the ids `sides` [side, judgement]. Each group is one person."""
        count, noun = len(outcomes), target.nouns.judgements.removesuffix("s")
        file_rows = np.array([row or 0 for row in rows] if rows else np.zeros(count), int)

        def refuse(wrong: np.ndarray, given: Sequence[Any], fault: str) -> None:
            if wrong.any():
                k = int(wrong.argmax())
                place = f"The {noun} in row {file_rows[k]}"
                place = place if file_rows[k] else f"{noun.capitalize()} {k + 1}"
                raise DvaeError(f"{place} {fault.replace('{}', str(given[k]), 1)}")

        places = {item: row for row, item in enumerate(items.ids)}
        shown = np.array([[places.get(item, -1) for item in side] for side in sides], int)
        for found, side in zip(shown, sides, strict=True):
            refuse(found < 0, side, f"names '{{}}', which is not an id in {items.source}.")
        values = np.asarray(outcomes, float)
        refuse(~np.isfinite(values), outcomes, "is {}. Give a number.")
        counts = np.ones(count) if weights is None else np.asarray(weights, float)
        whole = (counts >= 1) & (counts <= MAX_TOTAL_WEIGHT) & (counts == counts.round())
        refuse(~whole, weights, "has weight {}. Give a positive whole number.")
        groups = groups or [None] * count
        numbers = number_groups(groups)
        return cls(
            items=items,
            target=target,
            shown=shown,
            outcomes=values,
            weights=counts.astype(np.int64),
            people=numbers,
            groups=numbers,
            group_names=tuple(dict.fromkeys(groups)),
            scopes=number_groups(zip(groups, scopes, strict=True)) if scopes else numbers,
            sides=np.zeros(count, int),
            rows=file_rows,
        )

    @classmethod
    def of_choices(cls, items: ItemTable, choices: Sequence[Choice]) -> Self:
        winners, losers, weights, ties, groups, rows = list(zip(*choices, strict=True)) or [()] * 6
        outcomes = np.where(np.array(ties, bool), TIE, WIN)
        sides = [winners, losers]
        return cls.of(items, Choices(), sides, outcomes, weights=weights, groups=groups, rows=rows)

    @classmethod
    def of_ratings(cls, items: ItemTable, ids: Sequence[str], ratings: Any, **more: Any) -> Self:
        """`more` are the keywords of `of`."""
        return cls.of(items, Ratings(), [ids], ratings, **more)

    @classmethod
    def of_labels(
        cls,
        items: ItemTable,
        labels: Mapping[str, str | None],
        groups: Mapping[str, str | None] | None = None,
        subject: str = "",
    ) -> Self:
        """From the class, and perhaps the group, of each id. None means unlabelled."""
        if absent := sorted(labels.keys() - set(items.ids), key=str):
            raise DvaeError(f"{absent[0]!r} has a label, but is not an id in {items.source}.")
        known = {item: label for item in items.ids if (label := labels.get(item)) is not None}
        if any("\0" in label for label in known.values()):
            raise DvaeError("A label holds a NUL character, which ASP cannot quote. Remove it.")
        own = None if groups is None else [groups.get(item) for item in known]
        if own and None in own:
            lacking = list(known)[own.index(None)]
            raise DvaeError(f"{lacking!r} has a label but no group. Fill in its group.")
        counts = Counter(known.values())
        target = Classes(tuple(counts), subject, max(counts, key=counts.__getitem__, default=""))
        found = cls.of(items, target, [list(known)], number_groups(known.values()), groups=own)
        return replace(found, people=np.zeros(len(found), int))

    def __len__(self) -> int:
        return len(self.outcomes)

    def __repr__(self) -> str:
        return f"<Judgements: {len(self):,} {self.target.nouns.judgements}>"

    @property
    def source(self) -> str:
        return self.reading.source if self.reading else f"the {self.target.nouns.judgements}"

    @cached_property
    def judged(self) -> np.ndarray:
        """The rows of the items that were judged, in ascending order."""
        return np.unique(self.shown)

    @cached_property
    def responses(self) -> np.ndarray:
        responses = self.target.responses(self)
        if self.controls is None or len(self.shown) == 2 or not len(self):
            return responses
        return held_fixed(responses, self.controls[self.shown[0]], weights=self.likelihood_weights)

    @property
    def likelihood_weights(self) -> np.ndarray:
        """[judgement]: how much each counts in a least-squares fit."""
        return self.target.in_own_units(self)[0].weights

    def held_fixed(self, values: np.ndarray) -> np.ndarray:
        """Values [item, ...], without what the controls explain of them."""
        if self.controls is None:
            return values
        weights = np.zeros(len(values))
        for side in self.shown:
            weights += np.bincount(side, self.likelihood_weights, len(values))
        return held_fixed(values, self.controls, weights)

    @cached_property
    def likelihood(self) -> Likelihood:
        likelihood = self.target.likelihood(self)
        if self.clusters is None or not isinstance(likelihood, Scores):
            return likelihood
        return likelihood.clustered(self.clusters[likelihood.items], self.contrasted)

    @cached_property
    def orderings(self) -> Orderings:
        return self.target.orderings(self)

    @property
    def decisive(self) -> bool:
        return self.target.decides(self)

    @property
    def raters(self) -> np.ndarray:
        """[judgement]: who gave it, as far as the evidence counts them apart."""
        return self.groups if self.batches else self.people

    def cluster_of(self, rows: np.ndarray) -> np.ndarray:
        """The clusters of the items in these rows."""
        return rows if self.clusters is None else self.clusters[rows]

    def take(self, which: np.ndarray) -> Self:
        """Some of the judgements, over the same items."""
        return replace(self, **{name: getattr(self, name)[..., which] for name in _ARRAYS})

    def resampled(self, counts: np.ndarray) -> Self:
        """With each judgement so many times."""
        return replace(self, weights=self.weights * counts).take(counts > 0)

    def among(self, rows: np.ndarray) -> Self:
        """Over only these ascending rows of the items, which must hold all that were judged."""
        if len(rows) == len(self.items.ids):
            return self
        shown = np.searchsorted(rows, self.shown)
        clusters = None if self.clusters is None else self.clusters[rows]
        controls = None if self.controls is None else self.controls[rows]
        items = take_items(self.items, rows)
        return replace(self, items=items, shown=shown, clusters=clusters, controls=controls)

    def over(self, items: ItemTable) -> Self:
        """The same judgements, of the items with the same ids in another table."""
        if items.ids == self.items.ids:
            return replace(self, items=items)
        places = {item: row for row, item in enumerate(items.ids)}
        shown = np.array([places.get(item, -1) for item in self.items.ids])[self.shown]
        if (shown < 0).any():
            item = self.items.ids[self.shown[shown < 0][0]]
            raise DvaeError(f"{self.source}: {item!r} is not an id in {items.source}. Add it.")
        return replace(self, items=items, shown=shown, clusters=None, controls=None)

    def column(self, name: str, flag: str) -> list[str]:
        """Each judgement's cell in a column of the file, which the user named with `flag`."""
        if self.sheet is None:
            raise DvaeError(f"{self.source}: has no columns for {flag}. Leave it out.")
        cells = self.sheet.groups(self.sheet.require(name, flag))
        by_row = dict(zip(self.sheet.rows, cells, strict=True))
        texts = [by_row[row] for row in self.rows.tolist()]
        if "" in texts:
            raise DvaeError(
                f"{self.sheet.at(self.rows[texts.index('')])}, column {name!r}: empty, so the "
                "row is in no group. Fill it in, or delete the row."
            )
        return texts

    def pairs(self) -> list[Choice]:
        """The choices, or every pair that the outcomes order within one scope."""
        choices, origins = self.sheet_pairs(), self.sheet.origins if self.sheet else None
        if origins is None:
            return choices
        rows = [None, *origins.row.tolist()]
        return [choice._replace(row=rows[choice.row or 0]) for choice in choices]

    def sheet_pairs(self) -> list[Choice]:
        """As `pairs`, with their rows in `sheet`, which may have been reshaped."""
        if not isinstance(self.target, Choices):
            return ranked_pairs(self._rankings(), self.source)
        winners, losers = np.array(self.items.ids, object)[self.shown].tolist()
        groups = [self.group_names[group] for group in self.groups.tolist()]
        rows = [row or None for row in self.rows.tolist()]
        ties = (self.outcomes == TIE).tolist()
        return list(map(Choice, winners, losers, self.weights.tolist(), ties, groups, rows))

    def as_choices(self) -> Self:
        """The same as `pairs`, with each pair's person and how the file was read."""
        if isinstance(self.target, Choices):
            return self
        choices = self.of_choices(self.items, self.sheet_pairs())
        if self.sheet is not None:
            people = np.zeros(self.rows.max() + 1, int)
            people[self.rows] = self.people
            choices = replace(choices, people=people[choices.rows])
        return replace(choices, reading=self.reading, sheet=self.sheet)

    def _at(self, k: int) -> str:
        return self.sheet.at(self.rows[k]) if self.sheet else f"{self.source}, row {self.rows[k]}"

    def _rankings(self) -> list[Ranking]:
        """One ranking for each scope."""
        outcomes, rows = self.outcomes.tolist(), [row or None for row in self.rows.tolist()]
        ids = [self.items.ids[row] for row in self.shown[0].tolist()]
        scopes: dict[int, dict[str, int]] = {}
        for k, scope in enumerate(self.scopes.tolist()):
            earlier = scopes.setdefault(scope, {}).setdefault(ids[k], k)
            if outcomes[earlier] != outcomes[k]:
                raise DvaeError(
                    f"{self._at(k)}: {ids[k]!r} has another value in "
                    f"{self._at(earlier).removeprefix(self.source + ', ')}. Keep one, or name "
                    "the column that tells them apart with --person or --trial."
                )
        rankings = []
        for scope in scopes.values():
            order = sorted(scope.values(), key=lambda k: -outcomes[k])
            tiers = itertools.groupby(order, key=outcomes.__getitem__)
            found = [[(ids[k], rows[k]) for k in tier] for _, tier in tiers]
            group = self.group_names[self.groups[order[0]]]
            rankings.append(Ranking(found, group, int(self.weights[order].min())))
        return rankings


class Pairs(list[Choice]):
    """What `read_choices` gives: a list of choices that remembers the judgements behind it."""

    def __init__(self, choices: Sequence[Choice], judgements: Judgements) -> None:
        super().__init__(choices)
        self.judgements, self.as_read = judgements, list(choices)


Given = Sequence[Choice] | Judgements


def as_judgements(items: ItemTable, given: Given) -> Judgements:
    """What a Python call was given, over `items`. An edited list is only the choices in it."""
    if isinstance(given, Pairs) and given == given.as_read:
        given = given.judgements
    if not isinstance(given, Judgements):
        return Judgements.of_choices(items, list(given))
    used = given.reading.used.values() if given.reading else ()
    answers = {name for names in used for name in names} - given.items.columns.keys()
    if answers & items.columns.keys():  # The table is the very sheet that holds the answers.
        return given
    return given.over(items)

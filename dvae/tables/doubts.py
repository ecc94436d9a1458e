"""Stops at a column without a role that could change the result, and names the flag for it.

A column is judged by what it holds. A known name, such as that of a response time, may clear it;
an unknown name never does. Do not add aliases for roles instead.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dvae.errors import DvaeError
from dvae.tables.answers import SIDES
from dvae.tables.columns import TIE_MARKS, Columns
from dvae.tables.ids import IdMatcher
from dvae.tables.profile import Profile, combined, count_of, known_kind, mostly_repeated, words_of
from dvae.tables.rankings import RATINGS
from dvae.tables.several import FILE_COLUMN
from dvae.tables.sheet import listed, name_key

_MOST_QUESTIONS = 20
_BY_CHANCE = 0.001
_LEAST_MILLISECONDS = 100
_MOST_POINTS = 10  # Of a scale that nobody would take for a count of clicks.
_CODE = re.compile(r"id|uuid|num|number|no|nr|by|task")
_HINTS = {  # A name only puts the likeliest advice first.
    "tie": re.compile(r"draws?|drawn|ties?|tied|equal|indifferen\w+"),
    "pick": re.compile(r"select\w*|cho(se|ice)|chosen|pick\w*|prefer\w*|answer|response|won"),
    "count": re.compile(r"n|freq\w*|counts?|votes|wins|times|tally|weights?"),
}


class Rows(NamedTuple):
    """The rows that give a judgement, as they were read.

    Attributes:
        form: "ratings", "ranks", "winners", "picks", "alternatives" or "rankings".
        positions: Each one's place in the sheet.
        shown: int [row, place], the items by their number, with -1 for an empty place.
        outcomes: [row, place]. Higher is better.
        scopes: Numbers each person, and each occasion that outcomes are comparable within.
        has_people: Whether a column is known to say who judged.
    """

    form: str
    positions: np.ndarray
    shown: np.ndarray
    outcomes: np.ndarray
    scopes: np.ndarray
    has_people: bool


class _Doubt(NamedTuple):
    """What a column may do, and the flags for it. `{}` stands for the column."""

    kind: str
    meaning: str
    remedy: str


def refuse_doubts(
    columns: Columns, rows: Rows, candidates: Sequence[int], matcher: IdMatcher
) -> None:
    """Raises at the first of these columns that the data does not show to be harmless."""
    if not len(rows.positions):
        return
    study = _Study(columns, rows, candidates, matcher)
    found = {column: _Column(study, column).doubts() for column in candidates}
    found = {column: doubts for column, doubts in found.items() if doubts}
    if not found:
        return
    column, *others = sorted(found, key=lambda c: found[c][0].kind == "outcome")
    name, (first, *rest) = columns.flag(column), found[column]
    message = (
        f"{columns.sheet.source}: the column {columns.sheet.names[column]!r} "
        f"({listed(study.profile(column).values, 4)}) may {first.meaning}, which would change the "
        f"result. If it does, give {first.remedy.replace('{}', name)}."
    )
    for doubt in rest:
        message += f" If it is there to {doubt.meaning}, give {doubt.remedy.replace('{}', name)}."
    message += f" If not, add --unused={name}."
    if others:
        message += f" Also in doubt: {listed(columns.sheet.names[c] for c in others)}."
    raise DvaeError(message)


class _Study:
    """What all the columns are judged against."""

    def __init__(
        self, columns: Columns, rows: Rows, candidates: Sequence[int], matcher: IdMatcher
    ) -> None:
        self.columns, self.rows, self.candidates, self.matcher = columns, rows, candidates, matcher
        self.is_scored = rows.form in ("ratings", "ranks")
        self._profiles: dict[int, Profile] = {}

    def profile(self, column: int) -> Profile:
        if column not in self._profiles:
            texts = self.columns.sheet.texts(column)
            self._profiles[column] = Profile([texts[k] for k in self.rows.positions.tolist()])
        return self._profiles[column]

    @cached_property
    def things(self) -> np.ndarray:
        """Numbers what each row judged: an item, or a set of them."""
        return combined(*np.sort(self.rows.shown, axis=1).T)

    @cached_property
    def repeats(self) -> np.ndarray:
        """Numbers alike the judgements of one thing within one scope."""
        return combined(self.things, self.rows.scopes)

    @cached_property
    def answers(self) -> np.ndarray:
        """Numbers alike the rows that say the same of the same items."""
        ranks = np.unique(self.rows.outcomes, return_inverse=True)[1]
        return combined(*self.rows.shown.T, *ranks.reshape(self.rows.shown.shape).T)

    def places(self, column: int) -> np.ndarray | None:
        """Which of its row's items each cell names, or -1 if blank. None if some name none."""
        own, numbers = self.profile(column), []
        for value in own.values:
            if (number := self.matcher.number(value) if value else -2) is None:
                return None
            numbers.append(number)
        named = self.rows.shown == np.array(numbers)[own.codes, None]
        if not own.count or (named.any(1) != own.filled).any():
            return None
        return np.where(own.filled, named.argmax(1), -1)


class _Column:
    """The doubts about one column."""

    def __init__(self, study: _Study, column: int) -> None:
        self.study, self.rows, self.columns, self.column = study, study.rows, study.columns, column
        self.name = self.columns.sheet.names[column]
        self.kind, self.words = known_kind(self.name), words_of(self.name)

    @cached_property
    def own(self) -> Profile:
        return self.study.profile(self.column)

    def doubts(self) -> list[_Doubt]:
        if self.kind in ("time", "note"):
            return []
        if self.name == FILE_COLUMN:  # A second sitting is harmless, and a second question is not.
            apart = count_of(self.study.repeats, self.own.codes) > count_of(self.study.repeats)
            return list(self._where()) if apart and self._changes_the_answers() else []
        if not self.study.is_scored and (places := self.study.places(self.column)) is not None:
            return list(self._repeated_item(places))
        if len(self.own.values) == 1 or not self.study.answers.any() or self._is_cleared():
            return []
        if self.study.is_scored:
            found = [*self._trial(), *self._rater(), *self._question(), *self._outcome()]
            found += [*self._histogram(), *self._exposure()]
        else:
            marks = [*self._coded_pick(), *self._tie(), *self._count()]
            groups = [*self._rater(), *self._question()]
            found = marks + groups if self._has_each_row_once or self._is_mark else groups + marks
        hinted = [kind for kind, hint in _HINTS.items() if any(map(hint.fullmatch, self.words))]
        hinted += ["tie"] * (not self.own.words.isdisjoint(("tie", "draw")))
        hinted += ["question"] * (self.kind in ("question", "of the item"))
        found = sorted(found, key=lambda doubt: doubt.kind not in hinted)
        return sorted(found, key=lambda doubt: doubt.kind != "exposure")

    def _is_cleared(self) -> bool:
        own, rows = self.own, self.rows
        if self.kind in ("bookkeeping", "trait") or own.is_time or self._is_in_the_item_table():
            return True
        numbered = self.kind == "question" and (own.count > 8 or own.counts_up(rows.scopes))
        if (self.kind == "order" or numbered) and own.numbers is not None:
            return not (self.words[-1] == "draw" and self._is_mark) and not list(self._trial())
        if (self.kind == "session" and rows.has_people) or self._describes_one_side():
            return True
        if self.kind == "of the item" and self._follows_the_item:
            return not list(self._trial())
        # It is the same throughout each person's rows, or each trial's.
        settled = mostly_repeated(rows.scopes) and own.follows(rows.scopes)
        return settled and self.kind != "question" and bool(rows.has_people or rows.scopes.any())

    def _is_in_the_item_table(self) -> bool:
        return self.name in self.study.matcher.attributes and self._follows_the_item

    @cached_property
    def _follows_the_item(self) -> bool:
        there = self.rows.shown >= 0
        items, codes = self.rows.shown[there], self.own.codes[np.nonzero(there)[0]]
        return count_of(items, codes) == count_of(items)

    @cached_property
    def _describes_the_items(self) -> bool:
        """Whether items are judged again and again, and it stays the same for each."""
        if self.study.is_scored:
            return self._follows_the_item and mostly_repeated(self.study.things)
        return self.own.follows(self.study.things) and (
            self.own.count > self.study.things.max() > 0 and mostly_repeated(self.study.things)
        )

    @cached_property
    def _is_mark(self) -> bool:
        return {word.removesuffix(".0") for word in self.own.words} <= TIE_MARKS.keys()

    @cached_property
    def _has_each_row_once(self) -> bool:
        """As a table of counts has."""
        return count_of(self.study.answers, self.rows.scopes) == len(self.rows.scopes)

    @property
    def _is_a_code(self) -> bool:
        """Such as task_id, which may name people, but neither counts nor rates."""
        return any(map(_CODE.fullmatch, self.words[-1:]))

    def _could_cross(self) -> bool:
        """Whether the same things come up once under each of its values, as with people."""
        repeats = self.study.repeats
        return mostly_repeated(repeats) and count_of(repeats, self.own.codes) == len(repeats)

    def _separates_repeats(self) -> bool:
        """Whether it tells apart one person's judgements of one thing."""
        own, repeats = self.own, self.study.repeats
        if not own.is_grouping and not all(word.isalpha() for word in own.words):
            return False
        apart, most = count_of(repeats, own.codes) - repeats.max() - 1, np.bincount(repeats).max()
        if own.numbers is None:
            return apart > 0 and (own.is_grouping or own.count <= most)
        # Any other measurement would tell them apart too, but would have more values.
        return apart >= 0.9 * (len(repeats) - repeats.max() - 1) > 0 and own.count <= 2 * most

    def _changes_the_answers(self) -> bool:
        """The F-test of whether an item fares differently under the column's values."""
        from scipy.special import fdtrc

        there = self.rows.shown >= 0
        items, outcomes = combined(self.rows.shown[there]), self.rows.outcomes[there]
        cells = combined(items, self.own.codes[np.nonzero(there)[0]])

        def squares(groups: np.ndarray) -> float:
            means = np.bincount(groups, outcomes) / np.bincount(groups)
            return float(np.sum((outcomes - means[groups]) ** 2))

        extra, left = cells.max() - items.max(), len(cells) - cells.max() - 1
        if not extra or not left:
            return False
        ratio = (squares(items) - squares(cells)) / extra / (squares(cells) / left + 1e-12)
        return bool(fdtrc(extra, left, max(ratio, 0)) < _BY_CHANCE)

    def _rater(self) -> Iterator[_Doubt]:
        own = self.own
        if self.rows.has_people or self._describes_the_items or self._is_side():
            return
        if self.rows.scopes.any() and own.numbers is not None and not self._separates_repeats():
            return  # Files or groups stand for the people, and it does not speak against that.
        if own.is_grouping or self._separates_repeats():
            yield _Doubt("rater", "say who judged", "--person={}")
            if self.study.is_scored and self._follows_the_item:
                yield _Doubt("trial", "say which items were shown together", "--trial={}")

    def _question(self) -> Iterator[_Doubt]:
        own = self.own
        if not 1 < own.count <= _MOST_QUESTIONS or self._is_side():
            if self.rows.has_people and own.is_grouping and self._separates_repeats():
                yield from self._where()
            return
        named = self.kind == "question" and not self._describes_the_items
        worded = own.numbers is None and own.is_grouping
        if named or self._separates_repeats() or (worded and self._changes_the_answers()):
            yield from self._where()

    def _where(self) -> Iterator[_Doubt]:
        test = f"{self.name}={next(filter(None, self.own.values))}"
        test = test if re.fullmatch(r"[\w.=-]+", test) else f'"{test}"'
        yield _Doubt("question", "tell different questions apart", f"--where={test}")
        if self.study.is_scored:
            yield _Doubt("trial", "tell rounds of one question apart", "--trial={}")

    def _trial(self) -> Iterator[_Doubt]:
        if self.rows.form == "ranks" and ranks_start_again(self.rows, self.own.codes):
            if not self.rows.has_people and self._could_cross():
                return  # Whole lists that start again are more likely to be people's.
            yield _Doubt("trial", "say which items were ranked together", "--trial={}")

    def _outcome(self) -> Iterator[_Doubt]:
        own, roles, outcomes = self.own, self.columns.roles, self.rows.outcomes[:, 0]
        if own.numbers is None or roles.rating or roles.rank or own.count < 2:
            return
        role = "rating" if self.rows.form == "ratings" else "rank"
        values = own.numbers[own.filled]
        if name_key(self.name) not in RATINGS:
            if self._is_a_code or (role == "rating" and self._describes_the_items):
                return
            if own.counts_up(self.rows.scopes) or (role == "rating" and own.is_permutation):
                return
            if role == "rank" and self.rows.has_people:  # A listing's order is nobody's own.
                return
            reach = np.ptp(outcomes) / 2
            alike = outcomes.min() - reach <= values.min() < values.max() <= outcomes.max() + reach
            if role == "rating" and not (alike and own.is_whole == (not (outcomes % 1).any())):
                return
        order = np.lexsort((values, outcomes[own.filled], self.rows.scopes[own.filled]))
        within = np.diff(self.rows.scopes[own.filled][order]) == 0
        if (np.diff(values[order])[within] < 0).any():  # Else both order the items alike.
            used = self.columns.flag(self.columns.used[role][0])
            yield _Doubt("outcome", f"hold the judgements in place of {used}", "--rating={}")

    def _histogram(self) -> Iterator[_Doubt]:
        """One row for each item and rating, with how many gave it."""
        if (
            self._has_each_row_once
            and mostly_repeated(self.study.repeats)
            and not self._describes_the_items
        ):
            yield from self._count()

    def _exposure(self) -> Iterator[_Doubt]:
        own, hits = self.own, self.rows.outcomes[:, 0]
        if self.rows.form != "ratings" or self.rows.has_people or not own.filled.all():
            return
        if own.numbers is None or hits.max() <= _MOST_POINTS or not is_out_of(hits, own.numbers):
            return
        if np.corrcoef(hits, own.numbers)[0, 1] > 0.3:
            rated = self.columns.used["rating"][0]
            meaning = f"say how many chances each item had of {self.columns.flag(rated)}"
            yield _Doubt("exposure", meaning, rate_advice(self.columns, rated, self.column))

    def _count(self) -> Iterator[_Doubt]:
        own = self.own
        if "weight" in self.columns.used or own.numbers is None or not own.is_whole:
            return
        if own.words <= {"", "1"} or self._is_a_code:
            return
        if own.counts_up(self.rows.scopes) or own.is_permutation:
            return
        no_table = self.rows.has_people or not self._has_each_row_once
        if no_table and np.nanmin(own.numbers) >= _LEAST_MILLISECONDS:
            return  # Only a table of everybody's counts runs to hundreds in every row.
        yield _Doubt("count", "say how many times a row counts", "--weight={}")

    def _describes_one_side(self) -> bool:
        """Such as price_left, which gives each item the value that price_right gives it."""
        shown, study = self.rows.shown, self.study
        if self.rows.form != "picks" or self.own.numbers is None or not self.own.filled.all():
            return False
        sides = range(shown.shape[1])
        for side in (side for side in sides if self.own.follows(shown[:, side])):
            values = dict(zip(shown[:, side].tolist(), self.own.floats.tolist(), strict=True))
            for column in set(study.candidates) - {self.column}:
                for other in set(sides) - {side}:
                    pairs = zip(shown[:, other].tolist(), study.profile(column).floats, strict=True)
                    both = [(values[item], value) for item, value in pairs if item in values]
                    if len(set(both)) > 1 and all(one == two for one, two in both):
                        return True
        return False

    def _tie(self) -> Iterator[_Doubt]:
        if "tie" in self.columns.used or self.rows.form not in ("winners", "picks"):
            return
        said = self.own.words & {"tie", "draw"}
        if self._is_mark:
            yield _Doubt("tie", "mark ties", "--tie={}")
        elif said and self.own.count <= 4 and "answer" not in self.columns.used:
            yield _Doubt("tie", "mark ties", f"--tie={{}} --tie_code={min(said)}")

    @cached_property
    def _order_is_assumed(self) -> bool:
        """Whether the first item is taken to have won only because it stands first."""
        used = self.columns.used
        named = self.rows.form == "winners" and self.columns.is_plain_winner(used["winner"][0])
        return self.rows.form in ("winners", "rankings") and not named

    def _is_side(self) -> bool:
        return self.own.words <= {"", "left", "right"}

    def _coded_pick(self) -> Iterator[_Doubt]:
        width, words = self.rows.shown.shape[1], self.own.words - {""}
        if not self._order_is_assumed or not 1 < len(words) <= width + 1:
            return
        places = {*SIDES, *TIE_MARKS, *(str(k) for k in range(width + 1))}
        places |= {self.columns.sheet.names[c].casefold() for c in self._item_columns}
        if all(word in places or len(word) == 1 for word in words):
            yield from self._pick()

    @property
    def _item_columns(self) -> list[int]:
        roles = ("winner", "loser", "ranking")
        return [column for role in roles for column in self.columns.used.get(role, ())]

    def _pick(self) -> Iterator[_Doubt]:
        names = list(map(self.columns.flag, self._item_columns))
        if self.rows.form == "winners":
            remedy = f"--left={names[0]} --right={names[1]} --answer={{}}"
            remedy += " in place of --winner and --loser" * bool(self.columns.roles.winner)
        elif self.rows.form == "rankings":
            remedy = f"--options={','.join(names)} --answer={{}}"
        else:
            remedy = "--answer={}"
        yield _Doubt("pick", "say which item was picked", remedy)

    def _repeated_item(self, places: np.ndarray) -> Iterator[_Doubt]:
        rows, filled = self.rows, np.flatnonzero(places >= 0)
        outcomes, best = rows.outcomes[filled, places[filled]], rows.outcomes[filled].max(1)
        if (outcomes == best).all() or rows.form == "alternatives":
            return
        if rows.form == "picks":
            several = rows.shown.shape[1] > 2 and "worst" not in self.columns.used
            if np.ptp(places[filled]) and several and (outcomes < best).all():
                yield _Doubt("pick", "say which item was worst", "--worst={}")
            elif (
                np.ptp(places[filled])
                and (outcomes == best).any()
                and not self.columns.roles.answer
            ):
                yield from self._pick()
            return
        if not self._order_is_assumed:
            others = (self.study.places(c) for c in self.study.candidates if c != self.column)
            if (places[filled] == 1).all() or any(
                other is not None and (other != places).all() for other in others
            ):
                return  # A copy of the loser, or the two sides as they were shown.
        yield from self._pick()


def ranks_start_again(rows: Rows, codes: np.ndarray) -> bool:
    """Whether these codes part the rows into lists that each have a first place."""
    lists, first = combined(rows.scopes, codes), rows.outcomes[:, 0] == rows.outcomes.max()
    count = lists.max() + 1
    with_first = len(np.unique(lists[first]))
    return (
        with_first > count_of(rows.scopes) and with_first > 0.75 * count and mostly_repeated(lists)
    )


def is_out_of(hits: np.ndarray, chances: np.ndarray) -> bool:
    """Whether two columns could be counts such as clicks, and the impressions that they came of."""
    whole = not (hits % 1).any() and not (chances % 1).any() and hits.min() >= 0
    return bool(
        whole and (hits <= chances).all() and np.ptp(hits) and chances.max() > 2 * chances.min()
    )


def rate_advice(columns: Columns, hits: int, chances: int) -> str:
    """Ends the sentence "Give …"."""
    return f"--hits={columns.flag(hits)} --out_of={columns.flag(chances)}"

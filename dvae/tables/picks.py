"""Forms in which someone picks among the items shown. Each gives the pairs that a pick implies."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from dvae.errors import DvaeError
from dvae.tables import limits
from dvae.tables.answers import SKIP, TIE, read_answers
from dvae.tables.cells import BLANKS
from dvae.tables.choices import Choice
from dvae.tables.columns import TIE_MARKS, WINNERS, YES_NO, Columns, code
from dvae.tables.ids import IdMatcher
from dvae.tables.left_out import as_list, keep_known
from dvae.tables.sheet import listed, name_key

logger = logging.getLogger(__name__)

LOSERS = ("loser", "loserid", "rejected", "worse")
ANSWERS = ("choice", "answer", "response", "selected", "preference", *WINNERS, "best", "bestitem")

_WEIGHTS = ("weight", "count", "freq")
_SIDES = (("left", "right"), ("leftid", "rightid"), ("a", "b"), ("first", "second"))
_STEMS = ("item", "image", "option", "model", "choice")
_LEFT_OUT = ("no items", "no answer", "weight 0", "only one item")


class Trial(NamedTuple):
    """Items that were shown together, and what came of it.

    Attributes:
        position: Of its row in the sheet.
        shown: The items, with "" for a place that is empty.
        answer: The place of the item picked, or TIE or SKIP.
        weight: How many times it counts.
        worst: The place of the worst item, or a negative number.
    """

    position: int
    shown: Sequence[str]
    answer: int
    weight: int = 1
    worst: int = SKIP


class Picks(NamedTuple):
    """The trials of a file, the name of its form, and what to call each place when counting."""

    form: str
    trials: list[Trial]
    places: Sequence[str] = ()


def from_winners(columns: Columns, winner: int, loser: int, matcher: IdMatcher) -> Picks:
    """Reads `winner,loser`."""
    columns.use("winner", winner)
    columns.use("loser", loser)
    keep_known(columns, [winner, loser], matcher)
    shown, weights = _shown(columns, [winner, loser], matcher), columns.weights(*_WEIGHTS)
    rows = enumerate(zip(shown, _ties(columns), weights, strict=True))
    trials = [Trial(i, row, TIE if tie else 0, weight) for i, (row, tie, weight) in rows]
    return Picks("winner and loser", trials)


def option_columns(columns: Columns) -> list[int]:
    """The columns of the items shown together, such as left and right, or item1 to item4."""
    roles = columns.roles
    if roles.options:
        return columns.named("options")
    found = [[columns.find("left", left), columns.find("right", right)] for left, right in _SIDES]
    if not (roles.left or roles.right):
        present = set(columns.keys.values())
        runs = []
        for stem in _STEMS:
            for endings in (
                "abcdefghijklmnopqrstuvwxyz",
                *(map(str, range(k, 100)) for k in (0, 1)),
            ):
                keys = [stem + ending for ending in endings]
                count = next((i for i, key in enumerate(keys) if key not in present), len(keys))
                runs.append([columns.find("options", key) for key in keys[:count]])
        found += [run for run in runs if len(run) > 1]
    return next(([c for c in run if c is not None] for run in found if None not in run), [])


def from_options(columns: Columns, options: Sequence[int], matcher: IdMatcher) -> Picks | None:
    """Reads the items shown with an answer, or with a column of wins for each. None if neither."""
    names = [columns.sheet.names[column] for column in options]
    hot: Sequence[int | None] = columns.named("won")
    hot = hot or [columns.find("won", "winner" + name_key(name)) for name in names]
    if None in hot and all(name[-1:].isdigit() for name in names):  # image_0 and label_0.
        hot = [columns.find("won", "label" + name[-1]) for name in names]
        marks = {text for c in hot if c is not None for text in columns.codes(c)}
        hot = hot if marks <= {"0", "0.5", "1", *BLANKS} else [None]
    won = [] if None in hot or columns.roles.answer else [c for c in hot if c is not None]
    answer = columns.find("answer" if columns.roles.answer else "winner", *ANSWERS)
    if answer is None and not won:
        return None
    if len(options) == 2:
        columns.use("left", options[0])
        columns.use("right", options[1])
    else:
        columns.use("options", *options)
    keep_known(columns, options, matcher, as_list if len(options) == 1 else None)
    sheet, shown = columns.sheet, _shown(columns, options, matcher)
    if len(options) == 1:
        names = [f"place {place}" for place in range(len(shown[0]))]
    weights, ties = columns.weights(*_WEIGHTS), _ties(columns)
    if won:
        return Picks("one-hot winners", _wins(columns, won, shown, ties, weights), names)
    assert answer is not None
    columns.use("answer", answer)
    answers = read_answers(columns, answer, names, shown, matcher)
    worst = columns.find("worst", "worst", "worstitem")
    columns.use("worst", worst)
    worsts = [SKIP] * len(shown)
    if worst is not None:
        worsts = read_answers(columns, worst, names, shown, matcher)
    trials = []
    for i, row in enumerate(shown):
        if answers[i] == worsts[i] >= 0:
            raise DvaeError(
                f"{sheet.at(sheet.rows[i])}: one item is both best and worst. Mend the "
                "row, or delete it."
            )
        trials.append(Trial(i, row, TIE if ties[i] else answers[i], weights[i], worsts[i]))
    form = "two sides and an answer" if len(names) == 2 else "one pick among several"
    return Picks(form if worst is None else "best–worst scaling", trials, names)


def from_alternatives(
    columns: Columns, chosen: int, ids: Sequence[str], scopes: Sequence[int]
) -> Picks:
    """Reads one row an alternative. The rows of one scope were shown together."""
    sheet = columns.sheet
    remedy = (
        "Mark the chosen row with 1, and the others with 0. If these are ratings, give "
        f"--rating={columns.flag(chosen)}. If they name one of a row's alternatives, give "
        "--wide=alternatives."
    )
    marks = columns.marks(chosen, YES_NO, remedy)
    weights = columns.weights()
    together: dict[int, list[int]] = {}
    for position, scope in enumerate(scopes):
        together.setdefault(scope, []).append(position)
    trials = []
    for positions in together.values():
        picked = [position for position in positions if marks[position]]
        if len(picked) > 1 or len(together) == len(scopes):
            fault = "is a second chosen row in" if picked[1:] else "is the only row of"
            raise DvaeError(
                f"{sheet.place((picked[1:] or positions)[0], chosen)}: this {fault} its trial. "
                "Name all the columns that together identify a trial, as in --trial=block,task, "
                "and the person with --person. If a row holds all of a trial's alternatives, give "
                f"--wide=alternatives. The columns are {listed(sheet.names)}."
            )
        answer = positions.index(picked[0]) if picked else SKIP
        first = (picked or positions)[0]
        trials.append(Trial(first, [ids[i] for i in positions], answer, weights[first]))
    return Picks("one row an alternative", trials)


def as_choices(
    picks: Picks, columns: Columns, groups: Sequence[str | None]
) -> tuple[list[Choice], list[int], dict[str, int]]:
    """The pairs that the trials imply, their `Judgements.sides`, and how the trials ended."""
    sheet = columns.sheet
    outcomes = [f"wins for {name!r}" for name in picks.places] or ["wins"]
    counts = Counter(dict.fromkeys([*outcomes, "ties", "no answer"], 0))
    choices: list[Choice] = []
    sides: list[int] = []
    first_rows: dict[str, int] = {}
    for position, shown, answer, weight, worst in picks.trials:
        items, row = list(dict.fromkeys(filter(None, shown))), sheet.rows[position]
        faults = (not items, answer == SKIP and worst < 0, not weight, len(items) == 1)
        if any(faults):
            fault = _LEFT_OUT[faults.index(True)]
            counts[fault] += 1
            first_rows.setdefault(fault, row)
            continue
        if answer == TIE:
            counts["ties"] += 1
            pairs = [(one, other) for i, one in enumerate(items) for other in items[i + 1 :]]
        else:
            counts[outcomes[answer if picks.places else 0] if answer >= 0 else "worst only"] += 1
            best, last = (shown[place] if place >= 0 else "" for place in (answer, worst))
            pairs = [(best, item) for item in items if best and item != best]
            pairs += [(item, last) for item in items if last and item not in (best, last)]
        choices += [Choice(*pair, weight, answer == TIE, groups[position], row) for pair in pairs]
        if picks.places:
            sides += [1 if shown.index(one) < shown.index(other) else -1 for one, other in pairs]
        if len(choices) > limits.MAX_CHOICES:
            raise DvaeError(
                f"{sheet.source}: makes more than {limits.MAX_CHOICES:,} pairs. Keep fewer rows."
            )
    for fault, row in first_rows.items():
        logger.warning(f"{sheet.at(row)}: {fault}; left out ({counts[fault]} in all).")
    return choices, sides or [0] * len(choices), dict(counts)


def _shown(columns: Columns, options: Sequence[int], matcher: IdMatcher) -> list[list[str]]:
    """Each row's items, with "" for a place that is empty."""
    rows: list[Sequence[str]] = list(zip(*map(columns.sheet.texts, options), strict=True))
    if len(options) == 1:
        rows = [as_list(row[0]) for row in rows]
    width, shown = max(2, *map(len, rows)), []
    known: dict[str, str] = {}
    for position, row in enumerate(rows):
        if len(row) == width and all(map(known.__contains__, row)):
            shown.append([known[text] for text in row])
            continue
        absent = [text.casefold() in BLANKS and not matcher.lookup(text) for text in row]
        allowed = all(absent) or absent.count(False) > 1
        found = [
            ""
            if gone and allowed
            else matcher.match(text, columns.place(position, options[place % len(options)]))
            for place, (text, gone) in enumerate(zip(row, absent, strict=True))
        ]
        known |= {text: item for text, item in zip(row, found, strict=True) if item}
        shown.append(found + [""] * (width - len(found)))
    return shown


def _ties(columns: Columns) -> list[bool]:
    column = columns.find("tie", "tie", "winnertie")
    draw = columns.find("tie", "draw")
    if column is None and draw is not None and set(columns.codes(draw)) <= set(TIE_MARKS):
        column = draw
    if column is None:
        return [False] * len(columns.sheet.rows)
    columns.use("tie", column)
    if columns.roles.tie and (codes := set(map(code, columns.roles.tie_code))):
        return [text in codes for text in columns.codes(column)]
    remedy = f"Use 1 or 0, or give --tie={columns.flag(column)} and its --tie_code."
    return columns.marks(column, TIE_MARKS, remedy)


def _wins(
    columns: Columns,
    won: Sequence[int],
    shown: Sequence[Sequence[str]],
    ties: Sequence[bool],
    weights: Sequence[int],
) -> list[Trial]:
    """Each column of `won` says how often its side won. A half for each is a tie."""
    if len(won) != len(shown[0]):
        raise DvaeError(
            f"{columns.sheet.source}: a row has {len(shown[0])} items. Name as many columns with "
            "--won, in the same order."
        )
    columns.use("won", *won)
    halves = [set(row) == {"0.5"} for row in zip(*map(columns.codes, won), strict=True)]
    whole = Columns(
        columns.sheet.keep([i for i, half in enumerate(halves) if not half]), columns.roles
    )
    counted = zip(*(whole.counts(c, blank="0") for c in won), strict=True)
    trials = []
    for i, half in enumerate(halves):
        wins = () if half else next(counted)
        found = [(place, count) for place, count in enumerate(wins) if count and shown[i][place]]
        found += [(TIE, 1)] * (ties[i] or half)
        for answer, count in found or [(SKIP, 1)]:
            trials.append(Trial(i, shown[i], answer, min(count * weights[i], limits.MAX_WEIGHT)))
    return trials

"""Choices written one a row: winner and loser, or left, right and which was chosen."""

import logging
from collections.abc import Sequence

from dvae.errors import DvaeError
from dvae.tables import limits
from dvae.tables.cells import plain_number
from dvae.tables.choices import Choice
from dvae.tables.ids import IdMatcher
from dvae.tables.sheet import Sheet, name_key

logger = logging.getLogger(__name__)

WINNERS = ("winner", "winnerid", "preferred", "chosen", "better")
LOSERS = ("loser", "loserid", "rejected", "worse")
SIDES = (
    ("left", "right"),
    ("leftid", "rightid"),
    ("a", "b"),
    ("first", "second"),
    *(
        (noun + one, noun + other)
        for noun in ("item", "image", "option", "model")
        for one, other in ("ab", "12")
    ),
)
ANSWERS = ("choice", "answer", "response", "selected", "preference", *WINNERS)

_LEFT, _RIGHT, _TIE, _SKIP = range(4)
_WORDS = {
    **dict.fromkeys(("left", "l", "a", "first", ">"), _LEFT),
    **dict.fromkeys(("right", "r", "b", "second", "<"), _RIGHT),
    **dict.fromkeys(("tie", "tied", "draw", "equal", "same", "both", "neither", "="), _TIE),
    **dict.fromkeys(("none", "nopreference", "indifferent", "tie(bothbad)"), _TIE),
    **dict.fromkeys(("", "skip", "skipped", "na", "n/a"), _SKIP),
}
_YES_NO: dict[str, bool] = {
    **dict.fromkeys(("1", "true", "yes", "y", "tie"), True),
    **dict.fromkeys(("0", "false", "no", "n", ""), False),
}


def from_winners(
    sheet: Sheet, winner: int, loser: int, matcher: IdMatcher, groups: Sequence[str | None]
) -> list[Choice]:
    """Reads `winner,loser`, with `weight` and `tie` if the sheet has them."""
    answers = [_LEFT] * len(sheet.rows)
    if (column := sheet.find("tie")) is not None:
        for position, cell in enumerate(sheet.values(column)):
            tie = _YES_NO.get((cell or "").casefold())
            if tie is None:
                raise DvaeError(
                    f"{sheet.place(position, column)}: {cell!r} is not yes or no. Use 1 or 0."
                )
            answers[position] = _TIE if tie else _LEFT
    sides = item_ids(sheet, winner, matcher), item_ids(sheet, loser, matcher)
    return _choices(sheet, *sides, answers, groups)


def from_sides(
    sheet: Sheet, columns: tuple[int, int, int], matcher: IdMatcher, groups: Sequence[str | None]
) -> list[Choice]:
    """Reads `left,right,choice`, where the choice is a side, an id or a tie."""
    left, right, answer = columns
    lefts, rights = item_ids(sheet, left, matcher), item_ids(sheet, right, matcher)
    texts = sheet.texts(answer)
    keys = [plain_number(text) or name_key(text) for text in texts]
    words = _WORDS | {name_key(sheet.names[left]): _LEFT, name_key(sheet.names[right]): _RIGHT}
    if "0" not in keys and ("2" in keys or sheet.names[left].endswith("1")):
        words |= {"1": _LEFT, "2": _RIGHT}
    as_words = [words.get(key) for key in keys]
    items = {text: matcher.lookup(text) for text in set(texts)}
    as_ids = [
        {other: _RIGHT, one: _LEFT}.get(items[text] or "", word if word in (_TIE, _SKIP) else None)
        for one, other, text, word in zip(lefts, rights, texts, as_words, strict=True)
    ]
    readings = [reading for reading in (as_words, as_ids) if None not in reading]
    if not readings:
        position = min(as_words, as_ids, key=lambda reading: reading.count(None)).index(None)
        cause = (
            "is a code that programs use for either side"
            if keys[position] in ("0", "1", "2", "-1", "true", "false")
            else "is neither a side nor one of this row's items, as the other rows have it"
        )
        raise DvaeError(
            f"{sheet.place(position, answer)}: {texts[position]!r} {cause}. Write left, right or "
            "tie in every row, or the chosen id in every row."
        )
    if readings[0] != readings[-1]:
        position = next(i for i, word in enumerate(as_words) if word != as_ids[i])
        raise DvaeError(
            f"{sheet.place(position, answer)}: {texts[position]!r} may mean a side or the item "
            "with that id. Write left, right or tie."
        )
    return _choices(sheet, lefts, rights, readings[0], groups)


def item_ids(sheet: Sheet, column: int, matcher: IdMatcher) -> list[str]:
    """A column of ids, spelt as in the item table."""
    return [
        matcher.match(text, lambda position=position: sheet.place(position, column))  # type: ignore[misc]
        for position, text in enumerate(sheet.texts(column))
    ]


def _choices(
    sheet: Sheet,
    lefts: Sequence[str],
    rights: Sequence[str],
    answers: Sequence[int | None],
    groups: Sequence[str | None],
) -> list[Choice]:
    choices, left_out = [], dict[str, list[int]]()
    for row, left, right, answer, weight, group in zip(
        sheet.rows, lefts, rights, answers, _weights(sheet), groups, strict=True
    ):
        faults = {
            "no answer": answer == _SKIP,
            "weight 0": not weight,
            "one item twice": left == right,
        }
        if fault := next((name for name, found in faults.items() if found), None):
            left_out.setdefault(fault, []).append(row)
            continue
        winner, loser = (right, left) if answer == _RIGHT else (left, right)
        choices.append(Choice(winner, loser, weight, answer == _TIE, group, row))
    for fault, rows in left_out.items():
        logger.warning(f"{sheet.source}, row {rows[0]}: {fault}; left out ({len(rows)} such rows).")
    return choices


def _weights(sheet: Sheet) -> list[int]:
    column = sheet.find("weight", "count")
    if column is None:
        return [1] * len(sheet.rows)
    weights = []
    for position, cell in enumerate(sheet.values(column)):
        blank = not sheet.columns[column][position].strip()
        number = "1" if blank else plain_number(cell or "") or ""
        if not number.isdigit() or int(number) > limits.MAX_WEIGHT:
            raise DvaeError(
                f"{sheet.place(position, column)}: {sheet.columns[column][position]!r} is not a "
                f"whole number from 0 to {limits.MAX_WEIGHT:,}. Scale and round the weights; a "
                "weight of 1 costs as much as one literal of a rule."
            )
        weights.append(int(number))
    return weights

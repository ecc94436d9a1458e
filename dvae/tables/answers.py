"""What each cell of a column of answers means: one of the row's items, a tie, or no answer."""

import functools
from collections.abc import Sequence

from dvae.errors import DvaeError
from dvae.tables.cells import BLANKS, plain_number
from dvae.tables.columns import Columns, code
from dvae.tables.ids import IdMatcher
from dvae.tables.nested import unwrap
from dvae.tables.sheet import listed, name_key

TIE, SKIP = -1, -2  # Any other answer is the place of an item in its row.

_NO_PICK = {
    **dict.fromkeys(("tie", "tied", "draw", "equal", "same", "both", "neither", "="), TIE),
    **dict.fromkeys(("none", "nopreference", "indifferent", "tie(bothbad)", "bothbad"), TIE),
    **dict.fromkeys(("skip", "skipped", "[]", *BLANKS), SKIP),
}
SIDES = {
    **dict.fromkeys(("left", "l", "a", "first", ">", "arrowleft"), 0),
    **dict.fromkeys(("right", "r", "b", "second", "<", "arrowright"), 1),
}


def read_answers(
    columns: Columns,
    column: int,
    names: Sequence[str],
    shown: Sequence[Sequence[str]],
    matcher: IdMatcher,
) -> list[int]:
    """Reads the answers as codes for places or as ids, whichever fits every row.

    Args:
        columns: The sheet.
        column: The answers.
        names: The name of each place's column.
        shown: Each row's items, with "" for a place that is empty.
        matcher: Knows the ids.
    """
    sheet, roles = columns.sheet, columns.roles
    texts = list(map(functools.cache(unwrap), sheet.texts(column)))
    distinct = list(dict.fromkeys(text for text, row in zip(texts, shown, strict=True) if any(row)))
    no_pick = {text: _no_pick(text, columns) for text in distinct}
    picks = [text for text in distinct if no_pick[text] is None]
    stated = bool(roles.left_code or roles.right_code or roles.option_codes)
    places = _stated_places(distinct, picks, names, columns) if stated else _places(picks, names)
    items = {text: matcher.lookup(text) for text in distinct}

    as_codes: list[int | None] = []
    as_ids: list[int | None] = []
    for text, row in zip(texts, shown, strict=True):
        other = no_pick[text] if any(row) else SKIP
        place = places.get(text, other) if any(row) else SKIP
        as_codes.append(None if place is not None and place >= 0 and not row[place] else place)
        item = items.get(text)
        as_ids.append(row.index(item) if item is not None and item in row else other)

    candidates = [as_codes] if stated else [as_codes, as_ids]
    readings = [reading for reading in candidates if None not in reading]
    ask = (
        f"Say what the codes mean with --left_code (for {names[0]!r}) and --right_code"
        if len(names) == 2
        else "Give the code of each option, in order, with --option_codes"
    ) + ", and any others with --tie_code or --skip_code."
    if not readings:
        position = min(candidates, key=lambda reading: reading.count(None)).index(None)
        cause = (
            "is a code that programs use for either side"
            if code(texts[position]) in ("0", "1", "2", "-1", "true", "false") and not stated
            else "is neither a side nor one of this row's items, as the other rows have it"
        )
        raise DvaeError(
            f"{sheet.place(position, column)}: {texts[position][:80]!r} {cause}. The answers are "
            f"{listed(distinct, 6)}. {ask}"
        )
    if readings[0] != readings[-1]:
        position = next(i for i, place in enumerate(as_codes) if place != as_ids[i])
        raise DvaeError(
            f"{sheet.place(position, column)}: {texts[position]!r} may mean a side or the item "
            f"with that id. {ask}"
        )
    if as_ids not in readings and not stated and (clash := _two_codes_for_one_place(places)):
        raise DvaeError(
            f"{sheet.source}, column {sheet.names[column]!r}: {clash[0]!r} and {clash[1]!r} would "
            f"both mean {names[places[clash[0]]]!r}, so they may be keys. {ask}"
        )
    return [answer for answer in readings[0] if answer is not None]


def _key(text: str) -> str:
    return plain_number(text) or name_key(text)


def _no_pick(text: str, columns: Columns) -> int | None:
    for meaning, codes in ((TIE, columns.roles.tie_code), (SKIP, columns.roles.skip_code)):
        if code(text) in map(code, codes):
            return meaning
    return SKIP if text == "None" else _NO_PICK.get(_key(text))  # Python's word for no value.


def _places(picks: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """The codes that mean one place in any program."""
    keys = {text: _key(text) for text in picks}
    words = dict(SIDES) if len(names) == 2 else {}
    # Numbers count from 1 only if the highest one occurs, or if the columns are numbered so.
    if "0" not in keys.values() and (str(len(names)) in keys.values() or names[0].endswith("1")):
        words |= {str(place + 1): place for place in range(len(names))}
    endings = [name_key(name)[-1:] for name in names]
    if endings == list("abcdefghijklmnopqrstuvwxyz"[: len(names)]):
        words |= {ending: place for place, ending in enumerate(endings)}
    words |= {name_key(name): place for place, name in enumerate(names)}
    return {text: words[key] for text, key in keys.items() if key in words}


def _stated_places(
    answers: Sequence[str], picks: Sequence[str], names: Sequence[str], columns: Columns
) -> dict[str, int]:
    roles, source = columns.roles, columns.sheet.source
    stated: list[Sequence[str]] = [[one] for one in roles.option_codes]
    stated = stated or [roles.left_code, roles.right_code]
    if len(stated) != len(names):
        raise DvaeError(
            f"{source}: a row has {len(names)} items. Give as many codes with --option_codes."
        )
    meanings: dict[str, int] = {}
    for place, codes in enumerate([*stated, roles.tie_code, roles.skip_code]):
        for one in codes:
            if meanings.setdefault(code(one), place) != place:
                raise DvaeError(f"{source}: the code {one!r} is given two meanings. Keep one.")
    places = {t: meanings[code(t)] for t in answers if meanings.get(code(t), 99999) < len(names)}
    rest = [text for text in picks if text not in places]
    if places and not all(stated) and len(set(map(code, rest))) == 1:
        places |= dict.fromkeys(rest, list(map(bool, stated)).index(False))
    return places


def _two_codes_for_one_place(places: dict[str, int]) -> tuple[str, str] | None:
    """Two such codes, unless one is short for the other, as L is for left."""
    longest: dict[int, str] = {}
    for text in sorted(places, key=lambda text: -len(_key(text))):
        other = longest.setdefault(places[text], text)
        if not (_key(other).startswith(_key(text)) or _key(other).endswith(_key(text))):
            return other, text
    return None

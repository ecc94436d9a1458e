"""Melts a wide table into one row a rating, or one row an alternative."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dvae.errors import DvaeError
from dvae.tables.cells import BLANKS, plain_number
from dvae.tables.columns import PEOPLE, Columns, code, with_id
from dvae.tables.id_column import id_column, share_of_ids
from dvae.tables.ids import IdMatcher, has_extension
from dvae.tables.picks import ANSWERS
from dvae.tables.profile import Profile, known_kind
from dvae.tables.reshape import explode
from dvae.tables.roles import Roles
from dvae.tables.several import FILE_COLUMN
from dvae.tables.sheet import Sheet, listed, name_key

Lists = dict[str, Sequence[Sequence[str]]]

_SUMMARY = re.compile(
    r"mean|average|avg|median|mos|sd|std|stdev|sem?|var|variance|sum|total|n|count|min|max"
)
# Ways to part a heading into an attribute and the label of its alternative.
_HEADINGS = (
    re.compile(r"(?P<stem>.*?[^\d\W_])[\W_]*(?P<label>\d+)"),
    re.compile(r"(?P<stem>.+)[._ -](?P<label>[^._ -]+)"),
    re.compile(r"(?P<stem>.*[a-z])(?P<label>[A-Z])"),
    re.compile(r"(?P<label>[^._ -]+)[._ -](?P<stem>.+)"),
)


class Melted(NamedTuple):
    """A long table, with the roles of its new columns.

    Attributes:
        note: What was melted, for the line that says how the file was read.
        attributes: If not all the columns without a role may describe the items, those that may.
    """

    sheet: Sheet
    roles: Roles
    note: str = ""
    attributes: Sequence[str] | None = None


def has_ids_for_headings(sheet: Sheet, matcher: IdMatcher) -> bool:
    """Whether the table plainly has one column an item. Bare numbers could be anything."""
    found = [c for c, name in enumerate(sheet.names) if name and matcher.knows(name)]
    if len(found) < 2 or not any(Profile(sheet.texts(c)).mostly_numbers for c in found):
        return False
    if all(plain_number(sheet.names[c]) for c in found):
        return sheet.find(*with_id(PEOPLE)) is not None
    return not any(_holds_named_ids(sheet, c, matcher) for c in found)


def melt(sheet: Sheet, roles: Roles, matcher: IdMatcher | None, spare: Sequence[str]) -> Melted:
    """Melts as `roles.wide` says. The `spare` columns have a role that `roles` does not give."""
    columns = Columns(sheet, roles)
    taken = {sheet.find(name_key(name)) for name in (*spare, FILE_COLUMN)}
    taken.add(columns.find("person", *with_id(PEOPLE)) if roles.wide != "people" else None)
    free = [column for column in columns.keys if column not in taken]
    if roles.wide == "alternatives":
        return _alternatives(columns, free)
    for role in ("rating", "rank", "person" if roles.wide == "people" else "item_column"):
        if getattr(roles, role):
            raise DvaeError(f"With --wide={roles.wide}, --{role} has no meaning. Leave it out.")
    if roles.wide == "people":
        return _people(columns, free, matcher)
    if matcher is None:
        raise DvaeError(f"{sheet.source}: --wide=items needs the items. Give --items or --workdir.")
    return _items(columns, free, matcher)


def _holds_named_ids(sheet: Sheet, column: int, matcher: IdMatcher) -> bool:
    texts = sheet.texts(column)
    return share_of_ids(texts, matcher) > 0.5 and not Profile(texts).mostly_numbers


def _shape(name: str) -> str:
    """What m1 and m27 have in common."""
    return re.sub(r"\d+", "#", name.casefold())


def _items(columns: Columns, free: Sequence[int], matcher: IdMatcher) -> Melted:
    sheet, roles = columns.sheet, columns.roles
    ids = {c: sheet.names[c] for c in free if sheet.names[c] and matcher.knows(sheet.names[c])}
    questions: dict[int, str] = {}
    for column in () if ids else free:  # Headings such as beauty_m1, or Beauty [m1].
        name = sheet.names[column].removesuffix("]")
        parts = [(name[: m.start()], name[m.end() :]) for m in re.finditer(r"[._ \[-]+", name)]
        for question, item in (*parts, *(part[::-1] for part in parts)):
            if column not in ids and matcher.knows(item):
                ids[column], questions[column] = item, question
    if not ids:
        raise DvaeError(
            f"{sheet.source}: none of the headings {listed(sheet.names)} is an id in "
            f"{matcher.source}. Name each column of ratings after its image."
        )
    # A heading that is written like the ids is one, even if no item has it.
    shapes = {_shape(name) for name in ids.values()}
    alike = [c for c in free if _shape(sheet.names[c]) in shapes or has_extension(sheet.names[c])]
    ids = dict(sorted(({c: sheet.names[c] for c in alike} | ids).items()))
    item, rating = sheet.unused_name("item"), sheet.unused_name("rating")
    lists: Lists = {item: [list(ids.values())] * len(sheet.rows), rating: _rows(sheet, list(ids))}
    if len(set(questions.values())) > 1:
        asked = [questions.get(column, "") for column in ids]
        lists[sheet.unused_name("attribute")] = [asked] * len(sheet.rows)
    person = _row_names(columns, [column for column in free if column not in ids])
    if person is None:
        person = sheet.unused_name("person")
        lists[person] = [[f"row {row}"] * len(ids) for row in sheet.rows]
    long = _with_headings(
        explode(sheet, lists, list(ids)), sheet, {rating: list(ids), item: list(ids)}
    )
    roles = replace(roles, item_column=item, rating=rating, person=person or roles.person)
    return Melted(long, roles, f"one column for each of {len(ids):,} items")


def _row_names(columns: Columns, others: Sequence[int]) -> str | None:
    """The column that names each row's person: "" if one has that role, None if there is none."""
    sheet = columns.sheet
    if (person := columns.find("person", *with_id(PEOPLE))) is not None:
        return "" if any(sheet.texts(person)) else None
    profiles = {c: Profile(sheet.texts(c)) for c in others if not known_kind(sheet.names[c])}
    for column, own in profiles.items():
        if own.is_unique and not own.is_time and own.numbers is None:
            return sheet.names[column] or None
    groupings = [own for own in profiles.values() if own.is_grouping]
    if any(one.is_crossed_with(other) for one, other in itertools.combinations(groupings, 2)):
        return ""  # A row for each person and question. The reader asks which column is which.
    return None


def _people(columns: Columns, free: Sequence[int], matcher: IdMatcher | None) -> Melted:
    sheet, roles = columns.sheet, columns.roles
    key = id_column(columns, matcher, np.arange(len(sheet.rows)), among=free[:1])
    if key is None:
        raise DvaeError(
            f"{sheet.source}: none of the columns {listed(sheet.names)} holds the ids. Name it "
            "with --item_column."
        )
    attributes = matcher.attributes if matcher else ()
    free = [c for c in free if c != key and sheet.names[c] and sheet.names[c] not in attributes]
    profiles = {c: Profile(sheet.texts(c)) for c in free if not _SUMMARY.fullmatch(columns.keys[c])}
    # Beside numbered people, a constant such as the number of raters is nobody.
    if shape := _peoples_shape([sheet.names[column] for column in profiles]):
        profiles = {
            c: p for c, p in profiles.items() if p.count > 1 or _shape(sheet.names[c]) == shape
        }
    people = [column for column, own in profiles.items() if own.mostly_numbers]
    if not people:
        raise DvaeError(f"{sheet.source}: no column holds numbers. Give each person a column.")
    _refuse_odd_column(columns, people)
    person, rating = sheet.unused_name("person"), sheet.unused_name("rating")
    names = [sheet.names[column] for column in people]
    lists: Lists = {person: [names] * len(sheet.rows), rating: _rows(sheet, people)}
    summaries = [sheet.names[column] for column in free if column not in profiles]
    if not sheet.names[key]:
        sheet = replace(sheet, names=[sheet.unused_name("item"), *sheet.names[1:]])
    long = _with_headings(explode(sheet, lists, people), sheet, {rating: people})
    roles = replace(roles, item_column=sheet.names[key], rating=rating, person=person)
    roles = replace(roles, unused=(*roles.unused, *summaries))
    return Melted(long, roles, f"one column for each of {len(people):,} people")


def _peoples_shape(names: Sequence[str]) -> str | None:
    """What most of these headings share, if they are numbered alike."""
    for shape, count in Counter(map(_shape, names)).most_common(1):
        if "#" in shape and count >= max(2, len(names) * 2 / 3):
            return shape
    return None


def _refuse_odd_column(columns: Columns, people: Sequence[int]) -> None:
    """A price, or a mean of the others, would otherwise be read as one more person."""
    sheet = columns.sheet
    table = np.array([Profile(sheet.texts(column)).floats for column in people])
    whole = [not np.any(np.nan_to_num(own) % 1) for own in table]
    shape = _peoples_shape([sheet.names[column] for column in people])
    middles = [np.nanmedian(own) for own in table]
    low, high = np.median([(np.nanmin(own), np.nanmax(own)) for own in table], axis=0)
    for k, column in enumerate(people if len(people) > 2 else ()):
        named_apart = shape not in (None, _shape(sheet.names[column]))
        reach = 2 * max(high - low, 3)
        off_scale = not low - reach <= middles[k] <= high + reach
        fractions = not whole[k] and sum(whole) == len(people) - 1
        if off_scale or (named_apart and (fractions or "#" not in _shape(sheet.names[column]))):
            raise DvaeError(
                f"{sheet.source}: the column {sheet.names[column]!r} is unlike those of the other "
                f"people. If it is no person, add --unused={columns.flag(column)}. If it is one, "
                "give it a heading and a scale like theirs."
            )


def _alternatives(columns: Columns, free: Sequence[int]) -> Melted:
    sheet, roles = columns.sheet, columns.roles
    answer = columns.find("chosen" if roles.chosen else "answer", *ANSWERS)
    if answer is None:
        raise DvaeError(
            f"{sheet.source}: cannot tell which of the columns {listed(sheet.names)} says what "
            "was chosen. Name it with --answer."
        )
    free = [column for column in free if column != answer]

    def merit(labels: Sequence[str], stems: Collection[str]) -> tuple[bool, bool, int]:
        numbered = bool(labels) and all(len(own) == 1 or own[-1].isdigit() for own in labels)
        return _answered(columns, answer, labels), numbered, len(labels) * len(stems)

    ways = [_attributes(sheet, free, heading.fullmatch) for heading in _HEADINGS]
    labels, stems = max(ways, key=lambda way: merit(*way))
    if not any(merit(labels, stems)[:2]):  # In car_price, either word could be the alternative.
        labels = []
    if len(labels) < 2:
        raise DvaeError(
            f"{sheet.source}: the columns {listed(sheet.names)} do not repeat for each "
            "alternative that the answers name. Name them as in price1, time1, price2, time2."
        )
    places = _chosen_places(columns, answer, labels)
    chosen, trial = sheet.unused_name("chosen"), sheet.unused_name("trial")
    lists = {stem: _rows(sheet, own) for stem, own in stems.items()}
    lists[chosen] = [[str(int(k == place)) for k in range(len(labels))] for place in places]
    lists[trial] = [[str(row)] * len(labels) for row in sheet.rows]
    melted = [column for own in stems.values() for column in own if column is not None]
    long = _with_headings(explode(sheet, lists, [answer, *melted]), sheet, stems)
    shown = zip(places, *(lists[stem] for stem in stems), strict=True)
    offered = [
        k == place or any(own[k].strip() for own in cells)
        for place, *cells in shown
        for k in range(len(labels))
    ]
    roles = replace(
        roles, answer=None, chosen=chosen, trial=(trial,), option_codes=(), skip_code=()
    )
    note = f"one set of columns for each of {len(labels)} alternatives"
    return Melted(long.keep(np.flatnonzero(offered).tolist()), roles, note, list(stems))


def _attributes(
    sheet: Sheet, free: Sequence[int], part: Callable[[str], re.Match[str] | None]
) -> tuple[list[str], dict[str, list[int | None]]]:
    """The alternatives' labels, and each attribute's column for each of them."""
    found: dict[str, dict[str, int]] = {}
    for column in free:
        if parts := part(sheet.names[column]):
            found.setdefault(parts["stem"], {})[parts["label"]] = column
    found = {stem: own for stem, own in found.items() if len(own) > 1}
    labels = list(dict.fromkeys(label for own in found.values() for label in own))
    labels = sorted(labels, key=int) if all(map(str.isdecimal, labels)) else labels
    return labels, {stem: [own.get(label) for label in labels] for stem, own in found.items()}


def _place_of(text: str, labels: Sequence[str]) -> int | None:
    """Where 2, B or choice2 points."""
    keys = [code(label) for label in labels]
    last = re.search(r"(\d+|(?<=[._ -])[^._ -]+)\Z", text)
    for key in (code(text), code(last[0]) if last and not plain_number(text) else None):
        if key in keys:
            return keys.index(key)
    return None


def _answered(columns: Columns, answer: int, labels: Sequence[str]) -> bool:
    return any(_place_of(text, labels) is not None for text in set(columns.sheet.texts(answer)))


def _chosen_places(columns: Columns, answer: int, labels: Sequence[str]) -> list[int | None]:
    sheet, roles = columns.sheet, columns.roles
    stated = [code(one) for one in roles.option_codes]
    if stated and len(stated) != len(labels):
        raise DvaeError(
            f"{sheet.source}: give --option_codes one code for each of {listed(labels)}."
        )
    texts, places = sheet.texts(answer), dict[str, int | None]()
    for text in dict.fromkeys(texts):
        if code(text) in (*BLANKS, *map(code, roles.skip_code)):
            places[text] = None
        elif (place := _place_of(text, stated or labels)) is not None:
            places[text] = place
        else:
            raise DvaeError(
                f"{sheet.place(texts.index(text), answer)}: {text[:80]!r} is none of the "
                f"alternatives {listed(labels)}. Give the code of each, in order, with "
                "--option_codes, and those for no choice with --skip_code."
            )
    return [places[text] for text in texts]


def _rows(sheet: Sheet, columns: Sequence[int | None]) -> list[Sequence[str]]:
    empty = [""] * len(sheet.rows)
    return list(zip(*(empty if c is None else sheet.columns[c] for c in columns), strict=True))


def _with_headings(long: Sheet, wide: Sheet, melted: Mapping[str, Sequence[int | None]]) -> Sheet:
    """So that a message about a cell names the column that the user sees."""
    assert long.origins is not None
    headings = {
        name: [name if column is None else wide.names[column] for column in columns]
        for name, columns in melted.items()
    }
    return replace(long, origins=long.origins._replace(headings=headings))

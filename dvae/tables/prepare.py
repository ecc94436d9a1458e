"""The reshapings that come before the reader: filtering, expanding nested cells, and melting."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from dvae.errors import DvaeError
from dvae.tables import nested, picks, rankings
from dvae.tables.columns import Columns, code
from dvae.tables.id_column import share_of_ids
from dvae.tables.ids import IdMatcher
from dvae.tables.left_out import as_list
from dvae.tables.profile import Profile
from dvae.tables.roles import Roles
from dvae.tables.sheet import Sheet, listed, name_key
from dvae.tables.wide import Melted, has_ids_for_headings, melt

logger = logging.getLogger(__name__)

_OUTCOMES = (*rankings.SCORES, *picks.ANSWERS)


def prepared(sheet: Sheet, roles: Roles, matcher: IdMatcher | None, spare: Sequence[str]) -> Melted:
    """The sheet with one row a judgement or a trial. `spare` are columns that other flags name."""
    tested = [_test(test)[0] for test in roles.where]
    sheet = _expanded(sheet, roles, matcher, [*spare, *tested])
    if roles.hits or roles.out_of:
        return Melted(sheet, roles)
    outcomes = roles.rating or roles.rank or roles.chosen or roles.answer or roles.winner
    if matcher and not (roles.wide or outcomes or roles.item_column or roles.options):
        is_wide = has_ids_for_headings(sheet, matcher) and not _has_ids_in_rows(sheet, matcher)
        roles = replace(roles, wide="items") if is_wide else roles
    if roles.wide:
        return melt(sheet, roles, matcher, [*spare, *tested])
    columns = Columns(sheet, roles)
    role = next((role for role in ("rating", "chosen") if columns.named(role)), "rank")
    if roles.options or (outcome := columns.find(role, *rankings.SCORES)) is None:
        return Melted(sheet, roles)
    trial = sheet.unused_name("list")
    long = nested.expand_lists(sheet, outcome, trial, columns.named("unused"))
    if long is sheet:
        return Melted(sheet, roles)
    # One person's ratings share a scale from list to list, whereas ranks start again.
    if role == "rating" or columns.keys.get(outcome) in rankings.RATINGS:
        return Melted(long, replace(roles, unused=(*roles.unused, trial)), "lists in cells")
    return Melted(long, replace(roles, trial=(*roles.trial, trial)), "lists in cells")


def _has_ids_in_rows(sheet: Sheet, matcher: IdMatcher) -> bool:
    texts = map(sheet.texts, range(len(sheet.names)))
    return any(share_of_ids(own, matcher) == 1 and not Profile(own).mostly_numbers for own in texts)


def _expanded(sheet: Sheet, roles: Roles, matcher: IdMatcher | None, spare: Sequence[str]) -> Sheet:
    outcomes = [name for name in (roles.rating, roles.rank, roles.answer, roles.chosen) if name]
    sides = (roles.winner, roles.loser, roles.left, roles.right, roles.item_column, roles.person)
    named = [*outcomes, *spare, *roles.options, *roles.won, *roles.trial, *filter(None, sides)]
    keys = set(map(name_key, named))

    def is_needed(name: str) -> bool:
        known = name_key(name.rpartition(".")[2]) in _OUTCOMES and "predictions" not in name
        return name_key(name) in keys or (known and not outcomes)

    sheet = nested.expand_records(sheet, is_needed)

    def rows_with_items() -> list[int]:
        if matcher is None:
            return list(range(len(sheet.rows)))
        found: set[int] = set()
        for texts in map(sheet.texts, range(len(sheet.names))):
            if not Profile(texts).mostly_numbers:
                ids = {
                    t for t in set(texts) if matcher.knows(t) or matcher.knows(as_list(t or "-")[0])
                }
                found.update(k for k, text in enumerate(texts) if text in ids)
        return sorted(found) or list(range(len(sheet.rows)))

    if not outcomes and sheet.find(*_OUTCOMES) is None:
        fields = [
            n
            for n in sheet.names
            if "." in n and name_key(n.rpartition(".")[2]) in rankings.RATINGS
        ]
        if len(fields := [name for name in fields if is_needed(name)]) == 1:
            names = ["rating" if name == fields[0] else name for name in sheet.names]
            return replace(sheet, names=names)
    parents = {name.partition(".")[0] for name in sheet.names if "." in name}
    for name in outcomes or [name for name in sorted(parents) if name_key(name) in _OUTCOMES]:
        sheet = nested.settle_field(sheet, name, rows_with_items)
    return sheet


def _test(test: str) -> tuple[str, bool, str]:
    """The column, whether it must equal the value, and the value."""
    name, equals, value = test.partition("=")
    if not equals or name.endswith(("<", ">")):
        raise DvaeError(f"--where={test!r} is not a test. Write Column=value or Column!=value.")
    return name.removesuffix("!").strip(), not name.endswith("!"), value.removeprefix("=").strip()


def filtered(sheet: Sheet, where: Sequence[str]) -> tuple[Sheet, list[int]]:
    """The rows that pass the tests, and the columns tested."""
    tests: dict[tuple[int, bool], list[str]] = {}
    for name, wanted, value in map(_test, where):
        tests.setdefault((sheet.require(name, "--where"), wanted), []).append(value)
    for (column, wanted), values in tests.items():
        texts, keys = sheet.texts(column), set(map(code, values))
        passes = {text: (code(text) in keys) == wanted for text in dict.fromkeys(texts)}
        if not any(passes.values()):
            raise DvaeError(
                f"{sheet.source}: no row passes --where on {sheet.names[column]!r}. Its values "
                f"are {listed(passes)}."
            )
        present = set(map(code, passes))
        for value in (own for own in values if code(own) not in present):
            if "," in value and all(code(part.strip()) in present for part in value.split(",")):
                raise DvaeError(
                    f"{sheet.source}: no {sheet.names[column]!r} is {value!r}. Repeat --where "
                    "for each value."
                )
            logger.warning("--where: no row has %r for %r.", value, sheet.names[column])
        sheet = sheet.keep([position for position, text in enumerate(texts) if passes[text]])
    return sheet, [column for column, _ in tests]

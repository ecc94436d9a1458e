"""Reading users' choices and ratings. docs/tables.md lists the forms."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from dvae.errors import DvaeError
from dvae.tables import picks, rankings
from dvae.tables.choices import Choice, ranked_pairs
from dvae.tables.columns import OCCASIONS, PEOPLE, YES_NO, Columns, code, with_id
from dvae.tables.ids import IdMatcher, row_ids
from dvae.tables.items import ItemTable
from dvae.tables.judgements import Judgements, Pairs, Reading
from dvae.tables.preflib import PrefLib
from dvae.tables.read import IDS, LIKELY_IDS, merge_repeats, preflib_items
from dvae.tables.roles import Roles
from dvae.tables.scale import check_scale
from dvae.tables.sheet import Sheet, listed, name_key
from dvae.tables.table_file import Table, open_table
from dvae.targets.folds import number_groups

logger = logging.getLogger(__name__)

_ALSO_FOR = {"skip_code": ("rating", "rank"), "scale": ("rating",)}
_EXPECTED = {*picks.ANSWERS, *rankings.RANKS, *rankings.RATINGS, *rankings.ORDERS, "1st", "rank1"}
_CHOICE_SETS = ("task", "set", "choiceset", "situation", "obs", "chid")
_ALTERNATIVES = ("alt", "alternative", "altid", "option", "profile", "concept", "position")


def read_choices(
    path: Table,
    items: ItemTable,
    *,
    winner: str | None = None,
    loser: str | None = None,
    where: Sequence[str] = (),
    by: str | None = None,
    **roles: Any,
) -> list[Choice]:
    """Reads pairs, picks, ratings or rankings as choices between `items`.

    Learning from the list uses the judgements as they were given, just as the command does.

    Args:
        path: A table or a DataFrame. Its header says which form the choices have.
        items: The choices' ids are spelt as in this table.
        winner: The column of preferred items, if it is not `winner`.
        loser: The column of the other items, if it is not `loser`.
        where: Tests such as "Is Control=0" or "User!=7" that a row must pass. Several `=`
            tests of one column allow any of their values.
        by: The column that fills `Choice.group`. For PrefLib, "voter".
        **roles: The other fields of `Roles`, such as `left`, `right` and `answer`.
    """
    found = read_judgements(path, items, winner=winner, loser=loser, where=where, by=by, **roles)
    if not (choices := found.pairs()):
        raise _nothing_ordered(found.source)
    return Pairs(choices if by else [choice._replace(group=None) for choice in choices], found)


def read_judgements(
    path: Table, items: ItemTable | None = None, *, by: str | None = None, **roles: Any
) -> Judgements:
    """Reads choices or ratings, with who made them and how the file was read.

    Args:
        path: A table or a DataFrame.
        items: The ids are spelt as in this table. Without it, a file with one row an item or an
            alternative gives the attributes too, in the columns that have no role.
        by: The column that fills each judgement's `group`, if it is not the person's.
        **roles: The fields of `Roles`, such as `rating="liking"` or `left_code="f"`.

    Example:
        >>> judged = read_judgements("ratings.csv", items, rating="liking")  # doctest: +SKIP
        >>> learn_preferences(items, judged).verdict  # doctest: +SKIP
        'clear'
    """
    return read_with_roles(path, items, Roles.from_keywords(roles), by)


def read_with_roles(
    path: Table, items: ItemTable | None, roles: Roles, by: str | None
) -> Judgements:
    """As `read_judgements`. It logs how the file was read."""
    if items is not None and not isinstance(items, ItemTable):
        raise DvaeError(f"The items are {type(items).__name__}. Pass what read_items gives.")
    header = [roles.winner, roles.loser, roles.left, roles.answer, roles.chosen, *roles.options]
    expected = _EXPECTED | {name_key(name) for name in (*header, roles.rating, roles.rank) if name}
    table = open_table(path, expected, roles.encoding)
    if isinstance(table, PrefLib):
        found = _read_preflib(table, items or preflib_items(table), roles, by)
    else:
        found = _Reader(table, items, roles, by).read()
    if not len(found) or (len(found.shown) == 1 and not np.ptp(found.outcomes)):
        raise _nothing_ordered(table.source)
    for line in found.reading.lines() if found.reading else ():
        logger.info("%s", line)
    return found


def _nothing_ordered(source: str) -> DvaeError:
    return DvaeError(f"{source}: no row puts one item above another. Add answers that differ.")


def _read_preflib(file: PrefLib, items: ItemTable, roles: Roles, by: str | None) -> Judgements:
    given = [f"--{role}" for role, value in asdict(roles).items() if value and role != "encoding"]
    if given or name_key(by or "voter") != "voter":
        raise DvaeError(
            f"{file.source}: a PrefLib file has no columns for {', '.join(given) or '--by'}. "
            "Leave that out; --by=voter learns a rule for each order."
        )
    choices = rankings.from_preflib(file, IdMatcher(items), by_order=bool(by))
    counts = {"rankings": len(file.orders), "pairs": len(choices)}
    people = sum(order.voters for order in file.orders)
    reading = Reading(file.source, "PrefLib orders", counts=counts, people=people)
    return replace(Judgements.of_choices(items, choices), ranked=True, reading=reading)


class _Reader:
    """Tells which form a sheet has, and reads it."""

    def __init__(self, sheet: Sheet, items: ItemTable | None, roles: Roles, by: str | None) -> None:
        self.sheet, tested = _filter(sheet, roles.where)
        self.items, self.roles, self.columns = items, roles, Columns(self.sheet, roles)
        person = self.columns.find("person", *with_id(PEOPLE))
        self.columns.use("person", person)
        self.columns.use("where", *tested)
        self.people = [] if person is None else self.sheet.groups(person)
        self.groups = [name or None for name in self.people] or [None] * len(self.sheet.rows)
        if by:
            column = self.sheet.require(by, "--by or --groups")
            self.columns.use("group", None if column == person else column)
            self.groups = list(self.sheet.groups(column))
            if "" in self.groups:
                raise DvaeError(
                    f"{self.sheet.place(self.groups.index(''), column)}: empty, so the row is in "
                    "no group. Fill it in, or delete the row."
                )

    def read(self) -> Judgements:
        roles = self.roles
        by_row = roles.chosen or roles.rating or roles.rank or roles.item_column
        wide = roles.winner or roles.loser or roles.left or roles.right or roles.options
        found = None if by_row else self._one_row_a_trial()
        if found is None and not wide:
            found = self._one_row_an_item()
        if found is None and not (wide or by_row):
            found = self._one_row_a_ranking()
        if found is None:
            raise DvaeError(
                f"{self.sheet.source}: cannot tell which item was preferred from the columns "
                f"{listed(self.sheet.names)}. If a row shows two items and says which was picked, "
                "name those columns with --left, --right and --answer (--options for more items). "
                "If one column always holds the preferred item, use --winner and --loser. With "
                "one row an item, use --rating, --rank or --chosen, and --item_column."
            )
        for role, value in asdict(roles).items():
            needs = {"answer" if role.endswith(("_code", "_codes")) else role}
            needs |= {role.removesuffix("_code"), *_ALSO_FOR.get(role, ())}
            exempt = role in ("unused", "encoding", "winner", "options", "answer")
            if value and not exempt and needs.isdisjoint(self.columns.used):
                raise DvaeError(
                    f"{self.sheet.source}: was read as {self._form}, where --{role} has no "
                    "meaning. Leave it out, or name the other columns too."
                )
        return found

    def _one_row_a_trial(self) -> Judgements | None:
        columns, roles = self.columns, self.roles
        winner, loser = columns.find("winner", *picks.WINNERS), columns.find("loser", *picks.LOSERS)
        sided = roles.left or roles.right or roles.options or roles.answer or roles.won
        if winner is not None and loser is not None and not sided:
            return self._picked(picks.from_winners(columns, winner, loser, self._matcher()))
        options = picks.option_columns(columns)
        if not options or (self.items is None and columns.find("", *rankings.RATINGS) is not None):
            return None
        found = picks.from_options(columns, options, self._matcher())
        return None if found is None else self._picked(found)

    def _one_row_an_item(self) -> Judgements | None:
        columns, roles = self.columns, self.roles
        score = columns.find("rating" if roles.rating else "rank", *rankings.SCORES)
        chosen = columns.find("chosen" if roles.chosen else "answer", *picks.ANSWERS)
        if chosen is not None and not (roles.rating or roles.rank):
            placed = score is None or columns.keys.get(score) in ("position", "place")
            marked = not {"0", "1", "true", "false", "yes", "no", "x"}.isdisjoint(
                columns.codes(chosen)
            )
            if roles.chosen or roles.answer or (placed and marked):
                return self._alternatives(chosen)
        return None if score is None else self._scores(score)

    def _alternatives(self, chosen: int) -> Judgements | None:
        columns = self.columns
        columns.use("chosen", chosen)
        scopes = self._scopes((*OCCASIONS, *_CHOICE_SETS))
        for column, key in columns.keys.items():  # Alternatives called car and bus are attributes.
            if key in _ALTERNATIVES and all(
                len(c) < 2 or c.isdigit() for c in columns.codes(column)
            ):
                columns.use("place", column)
        columns.use("weight", *columns.named("weight"))
        if (ids := self._ids()) is None:
            return None
        return self._picked(picks.from_alternatives(columns, chosen, ids, scopes))

    def _scores(self, score: int) -> Judgements | None:
        columns, roles, source = self.columns, self.roles, self.sheet.source
        rated = bool(roles.rating) or columns.keys.get(score) in rankings.RATINGS
        if not rated and any(">" in cell for cell in self.sheet.columns[score]):
            return None
        role = "rating" if rated else "rank"
        columns.use(role, score)
        scopes, weights = self._scopes(OCCASIONS, lone_rows=False), columns.weights()
        if not (roles.rating or roles.rank):
            placed = columns.keys[score] in ("position", "place")
            columns.refuse_pick(
                "--chosen={}",
                lambda column: placed and self._marks_one_row_each(column, scopes),
                coded=False,
            )
        if (ids := self._ids()) is None:
            return None
        scores = rankings.read_scores(self.sheet, score, weights, roles.skip_code)
        if rated:
            check_scale(self.sheet, score, scores, roles.scale)
        self._drop_answer(score, ids)
        assert self.items is not None

        def kept(cells: Sequence[Any]) -> list[Any]:
            return [cells[position] for position in scores]

        ratings = Judgements.of_ratings(
            self.items,
            kept(ids),
            np.array(list(scores.values())) * (1 if rated else -1),
            weights=kept(weights),
            groups=kept(self.groups),
            scopes=kept(scopes),
            rows=kept(self.sheet.rows),
        )
        counts = {f"{role}s": len(ratings), "no answer": len(ids) - len(ratings)}
        if rated and self._groups_are_of_items(ids):
            scopes = self._scopes(OCCASIONS, lone_rows=False, grouped=False)
            ratings = replace(ratings, scopes=number_groups(kept(scopes)))
        if rated:
            return self._result("ratings, higher is better", counts, ratings)
        choices = replace(ratings, reading=Reading(source)).pairs()
        counts["pairs"] = len(choices)
        return self._result("ranks, lower is better", counts, choices, ranked=True)

    def _one_row_a_ranking(self) -> Judgements | None:
        columns, order = self.columns, self.columns.find("ranking", *rankings.ORDERS)
        if order is not None and any(">" in cell for cell in self.sheet.columns[order]):
            places = [order]
        elif not (places := rankings.place_columns(columns)):
            return None
        columns.use("ranking", *places)
        matcher = self._matcher()
        found = rankings.from_orders(self.sheet, places, matcher, self.groups, columns.weights())
        shown = [[item for tier in ranking.tiers for item, _ in tier] for ranking in found]
        options = ",".join(map(columns.flag, places))
        if len(places) > 1 and all(columns.keys[c].startswith("choice") for c in places):
            columns.refuse_pick(
                f"--options={options} --answer={{}}",
                lambda column: picks.holds_picks(columns, column, shown, matcher),
            )
        columns.refuse_count_or_tie()
        choices = ranked_pairs(found, self.sheet.source)
        counts = {"rankings": len(found), "pairs": len(choices)}
        return self._result("rankings, best first", counts, choices, ranked=True)

    def _picked(self, found: picks.Picks) -> Judgements:
        self.columns.refuse_count_or_tie()
        choices, sides, counts = picks.as_choices(found, self.columns, self.groups)
        ranked = "worst" in self.columns.used
        return replace(
            self._result(found.form, counts, choices, ranked), sides=np.array(sides, int)
        )

    def _result(
        self,
        form: str,
        counts: dict[str, int],
        found: Judgements | list[Choice],
        ranked: bool = False,
    ) -> Judgements:
        assert self.items is not None
        self._form = form
        if not isinstance(found, Judgements):
            found = Judgements.of_choices(self.items, found)
        if any(self.people):
            person = dict(zip(self.sheet.rows, self.people, strict=True))
            found = replace(found, people=number_groups(map(person.get, found.rows.tolist())))
        names = self.sheet.names
        used = {role: [names[c] for c in columns] for role, columns in self.columns.used.items()}
        ignored = [names[column] for column in self.columns.ignored()]
        people = len(set(self.people) - {""}) if self.people else None
        reading = Reading(self.sheet.source, form, used, ignored, counts, people)
        return replace(found, ranked=ranked, reading=reading, sheet=self.sheet)

    def _matcher(self) -> IdMatcher:
        if self.items is None:
            raise DvaeError(
                f"{self.sheet.source}: names items, but does not describe them. Give a table with "
                "--items, a run with --workdir, or both."
            )
        return IdMatcher(self.items)

    def _groups_are_of_items(self, ids: Sequence[str]) -> bool:
        """Such as products. Their ratings share one scale, as those of two people do not."""
        nested = len(set(zip(ids, self.groups, strict=True))) == len(set(ids))
        return bool(self.columns.used.get("group")) and nested

    def _scopes(
        self, nouns: Sequence[str], *, lone_rows: bool = True, grouped: bool = True
    ) -> list[tuple[str, ...]]:
        """For each row, its person, its occasion and, if `grouped`, its group."""
        columns = self.columns
        people = [c for c, key in columns.keys.items() if key in with_id(PEOPLE)]
        people = [*columns.used.get("person", ()), *columns.used.get("group", ()), *people]
        occasions = [c for c, key in columns.keys.items() if key in with_id(nouns)]
        occasions = columns.named("trial") or occasions
        if not grouped:
            people, occasions = (
                [c for c in own if c not in columns.used["group"]] for own in (people, occasions)
            )

        def scopes(chosen: list[int]) -> list[tuple[str, ...]]:
            cells = map(self.sheet.groups, dict.fromkeys(chosen))
            return list(zip(*cells, strict=True)) or [()] * len(self.sheet.rows)

        found = scopes(people + occasions)
        if occasions and not (lone_rows or self.roles.trial) and len(set(found)) == len(found):
            columns.use("row number", *occasions)
            occasions, found = [], scopes(people)
        known = {*columns.used.get("person", ()), *columns.used.get("group", ())}
        columns.use("trial", *(c for c in people if c not in known), *occasions)
        return found

    def _marks_one_row_each(self, column: int, scopes: Sequence[tuple[str, ...]]) -> bool:
        marks = zip(scopes, map(YES_NO.get, self.columns.codes(column)), strict=True)
        marked = Counter(scope for scope, mark in marks if mark)
        return self.columns.is_yes_no(column) and marked == Counter(set(scopes))

    def _ids(self) -> list[str] | None:
        """Each row's item. Without a table of items, this makes one from the other columns."""
        columns, sheet, items = self.columns, self.sheet, self.items
        column = columns.find("item_column", *IDS[1:], *LIKELY_IDS[:-1], "id", "name")
        if column is None and not sheet.names[0]:  # The index of pandas or R.
            others = {sheet.names[c] for c in columns.ignored()} - {
                *(items.columns if items else ())
            }
            if not (items and others and all(text.isdigit() for text in sheet.texts(0))):
                column = 0
        columns.use("item_column", column)
        if items is not None:
            if column is not None:
                return IdMatcher(items).match_column(sheet, column)
            ids = row_ids(sheet.rows)
            return list(ids) if set(ids) <= set(items.ids) else None
        described = [c for c in columns.ignored() if c not in columns.named("unused")]
        if not described:
            self._matcher()
        columns.use("attributes", *described)
        cells = {sheet.names[c]: sheet.values(c) for c in described}
        self.items = ItemTable(row_ids(sheet.rows), cells, sheet.source, tuple(sheet.rows))
        if column is not None and "" not in (texts := sheet.texts(column)):
            rows = set(zip(texts, *cells.values(), strict=True))
            if len(rows) == len(set(texts)):  # Else the ids do not determine the attributes.
                self.items = merge_repeats(replace(self.items, ids=tuple(texts)), fill_gaps=False)
                return texts
        return list(self.items.ids)

    def _drop_answer(self, score: int, ids: Sequence[str]) -> None:
        """A table of items may be the very sheet that holds the ratings, or a copy of it."""
        items, name = self.items, self.sheet.names[score]
        if items is not None and name in items.columns:
            own = dict(zip(items.ids, items.columns[name], strict=True))
            if [own[item] for item in ids] == list(self.sheet.values(score)):
                kept = {other: cells for other, cells in items.columns.items() if other != name}
                self.items = replace(items, columns=kept)


def _filter(sheet: Sheet, where: Sequence[str]) -> tuple[Sheet, list[int]]:
    """The rows that pass the tests, and the columns tested."""
    tests: dict[tuple[int, bool], list[str]] = {}
    for test in where:
        name, equals, value = test.partition("=")
        if not equals or name.endswith(("<", ">")):
            raise DvaeError(f"--where={test!r} is not a test. Write Column=value or Column!=value.")
        column = sheet.require(name.removesuffix("!").strip(), "--where")
        values = tests.setdefault((column, not name.endswith("!")), [])
        values.append(value.removeprefix("=").strip())
    for (column, wanted), values in tests.items():
        texts, keys = sheet.texts(column), set(map(code, values))
        passes = {text: (code(text) in keys) == wanted for text in texts}
        if not any(passes.values()):
            raise DvaeError(
                f"{sheet.source}: no row passes --where on {sheet.names[column]!r}. Its values "
                f"are {listed(passes)}."
            )
        sheet = sheet.keep([position for position, text in enumerate(texts) if passes[text]])
    return sheet, [column for column, _ in tests]

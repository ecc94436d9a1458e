"""Tells which form a sheet of judgements has, and reads it."""

import itertools
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

import numpy as np

from dvae.errors import DvaeError
from dvae.tables import picks, rankings
from dvae.tables.answers import SKIP, TIE
from dvae.tables.choices import Choice, ranked_pairs
from dvae.tables.columns import OCCASIONS, PEOPLE, WINNERS, YES_NO, Columns, with_id
from dvae.tables.doubts import Rows, ranks_start_again, refuse_doubts
from dvae.tables.id_column import id_column, share_of_ids
from dvae.tables.ids import IdMatcher, row_ids
from dvae.tables.items import ItemTable
from dvae.tables.judgements import Judgements, Reading
from dvae.tables.left_out import drop_rejected, drop_without_items, keep_known
from dvae.tables.no_form import no_form
from dvae.tables.prepare import filtered, prepared
from dvae.tables.profile import Profile, combined, count_of
from dvae.tables.read import merge_repeats
from dvae.tables.roles import Roles
from dvae.tables.scale import check_scale
from dvae.tables.several import FILE_COLUMN
from dvae.tables.sheet import Sheet
from dvae.tables.trials import hits_and_trials, refuse_unlike_rows, restates
from dvae.targets.folds import number_groups
from dvae.targets.rates import Rates

logger = logging.getLogger(__name__)

_ALSO_FOR = {
    "skip_code": ("rating", "rank", "hits"),
    "scale": ("rating",),
    "lower_is_better": ("rating",),
}
_FOR_ANY_FORM = ("unused", "encoding", "winner", "options", "answer", "wide", "skip_unknown")
_CHOICE_SETS = ("task", "set", "choiceset", "situation", "obs", "chid")
_ALTERNATIVES = ("alt", "alternative", "altid", "option", "profile", "concept", "position")
_OR_CATEGORIES = ("subject", "group")  # These are also what a picture shows.


class Reader:
    """Reads one sheet once.

    Args:
        sheet: The rows.
        items: What they judge, unless the sheet describes that too.
        roles: What the user says of the columns.
        by: The column of groups, if it is not the person's.
        compare: A column that the caller will use.
    """

    def __init__(
        self,
        sheet: Sheet,
        items: ItemTable | None,
        roles: Roles,
        by: str | None,
        compare: str | None,
    ) -> None:
        self.items, self._matcher = items, None if items is None else IdMatcher(items)
        self._melted = prepared(sheet, roles, self._matcher, list(filter(None, (by, compare))))
        self._whole, self.roles = self._melted.sheet, self._melted.roles
        sheet, tested = filtered(self._whole, self.roles.where)
        self.columns = columns = Columns(sheet, self.roles)
        self._file = sheet.names.index(FILE_COLUMN) if FILE_COLUMN in sheet.names else None
        self._person = columns.find("person", *with_id(PEOPLE))
        columns.use("person", self._file if self._person is None else self._person)
        columns.use("where", *tested)
        if by and not (by == "person" and "person" in columns.used and sheet.find(by) is None):
            column = sheet.require(by, "--by or --groups")
            self._by: int | None = column
            columns.use("group", None if column in columns.used.get("person", ()) else column)
        else:
            self._by = None
        if compare:
            columns.use("compare", sheet.require(compare, "--compare"))
        self._not_attributes: list[int] = []

    @property
    def sheet(self) -> Sheet:
        return self.columns.sheet

    @property
    def matcher(self) -> IdMatcher:
        if self._matcher is None:
            raise self._no_items()
        return self._matcher

    def _no_items(self) -> DvaeError:
        return DvaeError(
            f"{self.sheet.source}: names items, but does not describe them. Give a table with "
            "--items, a run with --workdir, or both."
        )

    @cached_property
    def people(self) -> list[str]:
        """Each row's person, once no more rows will be left out. Empty if nothing says who."""
        each = [self.sheet.groups(c) for c in (self._person, self._file) if c is not None]
        if len(each) == 2:  # A file whose column of people is empty stands for its person.
            return [person or file for person, file in zip(*each, strict=True)]
        return each[0] if each else []

    @cached_property
    def groups(self) -> list[str | None]:
        if self._by is None or self._by in self.columns.used.get("person", ()):
            groups = self.people or [""] * len(self.sheet.rows)
        else:
            groups = self.sheet.groups(self._by)
        if self._by is not None and "" in groups:
            raise DvaeError(
                f"{self.sheet.place(groups.index(''), self._by)}: empty, so the row is in "
                "no group. Fill it in, or delete the row."
            )
        return [name or None for name in groups]

    def read(self) -> Judgements:
        roles = self.roles
        drop_rejected(self.columns)
        by_row = roles.chosen or roles.rating or roles.rank or roles.item_column
        wide = roles.winner or roles.loser or roles.left or roles.right or roles.options
        if roles.hits or roles.out_of:
            found = self._rates()
        else:
            found = None if by_row else self._one_row_a_trial()
            if found is None and not wide:
                found = self._one_row_an_item()
            if found is None and not (wide or by_row):
                found = self._one_row_a_ranking()
        if found is None:
            raise no_form(self.columns, self._matcher)
        for role, value in asdict(roles).items():
            needs = {"answer" if role.endswith(("_code", "_codes")) else role}
            needs |= {role.removesuffix("_code"), *_ALSO_FOR.get(role, ())}
            if value and role not in _FOR_ANY_FORM and needs.isdisjoint(self.columns.used):
                raise DvaeError(
                    f"{self.sheet.source}: was read as {self._form}, where --{role} has no "
                    "meaning. Leave it out, or name the other columns too."
                )
        self._account_for_files(found)
        return found

    def _rates(self) -> Judgements | None:
        """Flags name the outcome, and rows of one item add up."""
        columns = self.columns
        columns.leave_out((~(hits_and_trials(columns)[1] > 0)).tolist(), "no trials")
        columns.leave_out(np.isnan(hits_and_trials(columns)[0]).tolist(), "no answer")
        if not self._find_ids(np.arange(len(self.sheet.rows))):
            return None
        if self._key is not None and self._matcher:
            keep_known(columns, [self._key], self._matcher)
        hits, trials = hits_and_trials(columns)
        if not len(hits):
            raise nothing_ordered(self.sheet.source)
        self._not_attributes += [c for c in self._free() if restates(columns, c, hits / trials)]
        ids = self._ids()
        assert self.items is not None
        for column in self._free():
            if column not in self._not_attributes:
                refuse_unlike_rows(columns, column, number_groups(ids), hits, trials)
        outcomes = {
            self.sheet.names[c]
            for c in (*self._not_attributes, *columns.used["hits"], *columns.used["out_of"])
        }
        kept = {name: cells for name, cells in self.items.columns.items() if name not in outcomes}
        self.items = replace(self.items, columns=kept)
        more: dict[str, Any] = {"weights": trials, "groups": self.groups, "rows": self.sheet.rows}
        found = Judgements.of(self.items, Rates(), [ids], hits / trials, **more)
        counts = {"rates": len(hits), "hits": int(hits.sum()), "trials": int(trials.sum())}
        return self._result("rates", counts, replace(found, scopes=0 * found.scopes))

    def _one_row_a_trial(self) -> Judgements | None:
        columns, roles = self.columns, self.roles
        winner, loser = columns.find("winner", *WINNERS), columns.find("loser", *picks.LOSERS)
        sided = roles.left or roles.right or roles.options or roles.answer or roles.won
        if winner is not None and loser is not None and not sided:
            return self._picked("winners", picks.from_winners(columns, winner, loser, self.matcher))
        options = picks.option_columns(columns)
        if not options or (self.items is None and columns.find("", *rankings.RATINGS) is not None):
            return None
        found = picks.from_options(columns, options, self.matcher)
        return None if found is None else self._picked("picks", found)

    def _one_row_an_item(self) -> Judgements | None:
        columns, roles = self.columns, self.roles
        score = columns.find("rating" if roles.rating else "rank", *rankings.SCORES)
        chosen = columns.find("chosen" if roles.chosen else "answer", *picks.ANSWERS)
        if chosen is not None and not (roles.rating or roles.rank):
            placed = score is None or columns.keys.get(score) in ("position", "place")
            if roles.chosen or roles.answer or (placed and columns.is_mostly_yes_no(chosen)):
                return self._alternatives(chosen)
        return None if score is None else self._scores(score)

    def _alternatives(self, chosen: int) -> Judgements | None:
        columns = self.columns
        columns.use("chosen", chosen)
        occasions = self._occasions((*OCCASIONS, *_CHOICE_SETS))
        columns.use("trial", *occasions)
        for column, key in columns.keys.items():  # Alternatives called car and bus are attributes.
            if key in _ALTERNATIVES and all(
                len(c) < 2 or c.isdigit() for c in columns.codes(column)
            ):
                columns.use("place", column)
        columns.use("weight", *columns.named("weight"))
        if not self._find_ids(np.arange(len(self.sheet.rows))):
            return None
        if self._key is not None and self._matcher:
            keep_known(columns, [self._key], self._matcher)
        scopes = self._scopes(occasions)
        if not self.roles.trial and (found := self._trial_column(chosen, scopes)) is not None:
            columns.use("trial", found)
            scopes = self._scopes([*occasions, found])
        # What is the same for all of a trial's alternatives is about the trial, or its person.
        shared = [c for c in self._free() if Profile(self.sheet.texts(c)).follows(scopes)]
        if self.items is None and "person" not in columns.used:
            doubtful = [c for c in shared if Profile(self.sheet.texts(c)).count <= scopes.max()]
        else:
            doubtful = [c for c in shared if self.items or not self._may_describe(c)]
        found_picks = picks.from_alternatives(columns, chosen, self._ids(), scopes.tolist())
        return self._picked("alternatives", found_picks, doubtful)

    def _trial_column(self, chosen: int, scopes: np.ndarray) -> int | None:
        """The column that parts the rows into runs with one chosen row each, if that is needed."""
        marks = np.array([YES_NO.get(text, False) for text in self.columns.codes(chosen)])
        if np.bincount(scopes, marks).max() <= 1:
            return None
        for column in self._free():
            trials = combined(scopes, Profile(self.sheet.texts(column)).codes)
            together = np.count_nonzero(np.diff(trials)) == trials.max()
            chosen_rows = np.bincount(trials, marks)
            once = chosen_rows.max() == 1 and chosen_rows.mean() > 0.5
            if together and once and np.bincount(trials).min() > 1:
                return column
        return None

    def _scores(self, score: int) -> Judgements | None:
        columns, roles = self.columns, self.roles
        rated = bool(roles.rating) or columns.keys.get(score) in rankings.RATINGS
        if not rated and any(map(rankings.is_order, set(self.sheet.columns[score]))):
            return None
        role = "rating" if rated else "rank"
        columns.use(role, score)
        columns.use("weight", *columns.named("weight"))
        skipped = rankings.unanswered(self.sheet, score, roles.skip_code)
        if not self._find_ids(np.flatnonzero(np.logical_not(skipped))):
            return None
        if self._key is not None and self._matcher:
            drop_without_items(columns, [self._key], self._matcher)
            columns.leave_out(rankings.unanswered(self.sheet, score, roles.skip_code), "no answer")
            keep_known(columns, [self._key], self._matcher)
        weights, scores = (
            columns.weights(),
            rankings.read_scores(self.sheet, score, roles.skip_code),
        )
        scores[np.array(weights) == 0] = np.nan
        positions = np.flatnonzero(~np.isnan(scores))
        values = scores[positions]
        if not len(values):
            raise nothing_ordered(self.sheet.source)
        outcomes = values if rated else -values
        if rated and roles.lower_is_better:
            outcomes = values.min() + values.max() - values
        occasions = self._occasions_of_scores(positions, outcomes, rated)
        scopes, doubtful = self._scopes(occasions), self._free()
        if not (roles.rating or roles.rank) and columns.keys[score] in ("position", "place"):
            self._refuse_a_mark_of_the_chosen(scopes)
        elif self.items is None:  # The other columns are attributes, unless they cannot be.
            ranked = not rated and not roles.rank
            doubtful = [c for c in doubtful if ranked and columns.keys[c] in rankings.RATINGS]
            doubtful += self._not_attributes
        ids = self._ids()
        assert self.items is not None

        def kept(cells: Sequence[Any]) -> Sequence[Any]:
            return cells if len(positions) == len(cells) else [cells[k] for k in positions.tolist()]

        if rated and self._groups_are_of_items(ids):
            scopes = self._scopes(occasions, grouped=False)
        found = Judgements.of_ratings(
            self.items,
            kept(ids),
            outcomes,
            weights=kept(weights),
            groups=kept(self.groups),
            rows=kept(self.sheet.rows),
        )
        found = replace(found, scopes=number_groups(scopes[positions].tolist()))
        rows = Rows(
            f"{role}s",
            positions,
            found.shown.T,
            outcomes[:, None],
            found.scopes,
            self._person is not None,
        )
        refuse_doubts(
            columns,
            rows,
            doubtful + self._free_file(),
            self._matcher or IdMatcher(replace(self.items, columns={})),
        )
        found = replace(found, items=self._without_answer(score, ids))
        self.items = found.items
        columns.left_out["no answer"] += len(ids) - len(found)
        counts = {f"{role}s": len(found), "no answer": 0}
        if rated:
            check_scale(self.sheet, score, scores, roles.scale)
            form = f"ratings, {'lower' if roles.lower_is_better else 'higher'} is better"
            return self._result(
                form, counts, found, scale=(float(values.min()), float(values.max()))
            )
        choices = replace(found, reading=Reading(self.sheet.source), sheet=self.sheet).sheet_pairs()
        counts["pairs"] = len(choices)
        return self._result("ranks, lower is better", counts, choices, ranked=True)

    def _occasions_of_scores(
        self, positions: np.ndarray, outcomes: np.ndarray, rated: bool
    ) -> list[int]:
        """Those that are named so, unless the cells show that they are something else."""
        columns, occasions = self.columns, self._occasions(OCCASIONS)
        if self._key is not None:
            items = Profile(self.sheet.texts(self._key)).codes
            taken = {*columns.used.get("group", ()), *columns.used.get("where", ())}
            for column in [c for c in columns.keys if c not in taken and self._is_unsure(c)]:
                own = Profile(self.sheet.texts(column))
                if own.count < 2:
                    continue
                if columns.keys[column] in _OR_CATEGORIES and own.follows(items):
                    no_scopes = np.zeros(len(positions), int)
                    rows = Rows(
                        "ranks",
                        positions,
                        items[positions, None],
                        outcomes[:, None],
                        no_scopes,
                        False,
                    )
                    if rated or not ranks_start_again(rows, own.codes[positions]):
                        self._unassign(column)
                elif columns.keys[column] == "question" and own.numbers is None:
                    people = [
                        Profile(self.sheet.texts(c)).codes for c in columns.used.get("person", ())
                    ]
                    if len(items) >= 0.9 * own.count * count_of(items, *people):
                        self._unassign(column)  # Everything was asked each question.
            occasions = [column for column in occasions if column not in self._not_attributes]
        if (
            occasions
            and not self.roles.trial
            and self._scopes(occasions).max() + 1 == len(self.sheet.rows)
        ):
            columns.use("row number", *occasions)
            return []
        columns.use("trial", *occasions)
        return occasions

    def _is_unsure(self, column: int) -> bool:
        return self.columns.keys[column] in (*_OR_CATEGORIES, "question")

    def _unassign(self, column: int) -> None:
        """Takes back the role that a column's name gave it."""
        self._not_attributes.append(column)
        if column == self._person and column != self._by:
            others = [key for key in with_id(PEOPLE) if key != self.columns.keys[column]]
            self._person = self.columns.find("person", *others)
            del self.columns.used["person"]
            self.columns.use("person", self._file if self._person is None else self._person)

    def _refuse_a_mark_of_the_chosen(self, scopes: np.ndarray) -> None:
        """Beside such a column, `position` says where an alternative stood, and is no rank."""
        for column in self._free():
            if self.columns.is_yes_no(column):
                marks = [YES_NO[text] for text in self.columns.codes(column)]
                if (np.bincount(scopes, marks) == 1).all():
                    name = self.columns.flag(column)
                    raise DvaeError(
                        f"{self.sheet.source}: the column {self.sheet.names[column]!r} may say "
                        "which item was picked, which would change the result. If it does, give "
                        f"--chosen={name}. If not, add --unused={name}."
                    )

    def _one_row_a_ranking(self) -> Judgements | None:
        columns, order = self.columns, self.columns.find("ranking", *rankings.ORDERS)
        if order is not None and any(map(rankings.is_order, set(self.sheet.columns[order]))):
            places = [order]
        elif not (places := rankings.place_columns(columns)):
            return None
        columns.use("ranking", *places)
        found = rankings.from_orders(columns, places, self.matcher)
        found = [own._replace(group=group) for own, group in zip(found, self.groups, strict=True)]
        shown = [[item for tier in own.tiers for item, _ in tier] for own in found]
        outcomes = [[-k for k, tier in enumerate(own.tiers) for _ in tier] for own in found]
        self._refuse_doubts("rankings", range(len(found)), shown, outcomes, self._free())
        choices = ranked_pairs(found, self.sheet.source)
        counts = {"rankings": len(found), "pairs": len(choices)}
        return self._result("rankings, best first", counts, choices, ranked=True)

    def _picked(
        self, form: str, found: picks.Picks, doubtful: list[int] | None = None
    ) -> Judgements:
        trials = {t.position: t for t in found.trials if t.answer != SKIP or t.worst >= 0}.values()
        outcomes = [
            [0.5 if t.answer == TIE else float(k == t.answer) for k in range(len(t.shown))]
            for t in trials
        ]
        positions, shown = [t.position for t in trials], [t.shown for t in trials]
        self._refuse_doubts(
            form, positions, shown, outcomes, self._free() if doubtful is None else doubtful
        )
        choices, sides, counts = picks.as_choices(found, self.columns, self.groups)
        ranked = "worst" in self.columns.used
        return replace(
            self._result(found.form, counts, choices, ranked), sides=np.array(sides, int)
        )

    def _refuse_doubts(
        self,
        form: str,
        positions: Sequence[int],
        shown: Sequence[Sequence[str]],
        outcomes: Sequence[Sequence[float]],
        doubtful: Sequence[int],
    ) -> None:
        assert self.items is not None
        if not ((doubtful := [*doubtful, *self._free_file()]) and any(shown)):
            return
        numbers = {item: row for row, item in enumerate(self.items.ids)}
        places = itertools.zip_longest(*shown, fillvalue="")
        items = np.array([[numbers.get(item, -1) for item in place] for place in places]).T
        said = np.array(list(itertools.zip_longest(*outcomes, fillvalue=-np.inf))).T
        kept, people = np.array(positions), self._scopes([])
        said = np.where(items < 0, -len(said.T), said)
        rows = Rows(form, kept, items, said, combined(people[kept]), self._person is not None)
        refuse_doubts(
            self.columns,
            rows,
            doubtful,
            self._matcher or IdMatcher(replace(self.items, columns={})),
        )

    def _result(
        self,
        form: str,
        counts: dict[str, int],
        found: Judgements | list[Choice],
        ranked: bool = False,
        scale: Sequence[float] = (),
    ) -> Judgements:
        assert self.items is not None
        self._form, sheet = form, self.sheet
        if not isinstance(found, Judgements):
            found = Judgements.of_choices(self.items, found)
        if any(self.people):
            own = number_groups(self.people)[np.searchsorted(sheet.rows, found.rows)]
            found = replace(found, people=number_groups(own.tolist()))
        used = {role: [sheet.names[c] for c in own] for role, own in self.columns.used.items()}
        ignored = [sheet.names[c] for c in self.columns.ignored() if c != self._file]
        people = len(set(self.people) - {""}) if self.people else None
        total = Counter(counts)
        total.update(+self.columns.left_out)
        if self._matcher and self._matcher.loose:
            total["ids matched loosely"] = len(self._matcher.loose)
        form += f", from {self._melted.note}" if self._melted.note else ""
        reading = Reading(sheet.source, form, used, ignored, dict(total), people, scale)
        return replace(found, ranked=ranked, reading=reading, sheet=sheet)

    def _account_for_files(self, found: Judgements) -> None:
        """A file with other headings than the rest would otherwise lose its rows unseen."""
        whole, origins = self._whole, self._whole.origins
        if origins is None or len(origins.files) == 1 or self._matcher is None:
            return
        files = origins.file[np.array(whole.rows) - 1]
        outcomes = ("rating", "rank", "answer", "won", "chosen", "winner", "ranking")
        needed = [
            own
            for role, own in self.columns.used.items()
            if role in (*outcomes, "item_column", "left", "options")
        ]
        for file in np.setdiff1d(files, origins.file[found.rows - 1]):
            own = whole.keep(np.flatnonzero(files == file).tolist())
            lacking = [own.names[c[0]] for c in needed if not any(own.columns[c[0]])]
            free = [own.texts(c) for c in self.columns.ignored() if c != self._file]
            words = [texts for texts in free if not Profile(texts).mostly_numbers]
            has_ids = any(share_of_ids(texts, self._matcher) > 0.5 for texts in words)
            new = [
                c
                for c in self.columns.ignored()
                if any(own.columns[c]) and not any(self.sheet.columns[c])
            ]
            if lacking and (has_ids or (new and len(lacking) < len(needed))):
                raise DvaeError(
                    f"{origins.files[file]}: has nothing under {lacking[0]!r}, where the other "
                    "files have their answers. Give it their headings, or leave the file out."
                )
            logger.warning("%s: gives no judgement.", origins.files[file])

    def _free(self) -> list[int]:
        """The columns that have no role so far, and that the user has not ruled out."""
        return [c for c in self.columns.ignored() if c in self.columns.keys and c != self._file]

    def _free_file(self) -> list[int]:
        """The column of the files' names, if it has no role."""
        return [c for c in self.columns.ignored() if c in self.columns.keys and c == self._file]

    def _may_describe(self, column: int) -> bool:
        own = self._melted.attributes
        return column not in self._not_attributes and (
            own is None or self.sheet.names[column] in own
        )

    def _groups_are_of_items(self, ids: Sequence[str]) -> bool:
        """Such as products. Their ratings share one scale, as those of two people do not."""
        if not self.columns.used.get("group"):
            return False
        return len(set(zip(ids, self.groups, strict=True))) == len(set(ids))

    def _occasions(self, nouns: Sequence[str]) -> list[int]:
        known = [c for c, key in self.columns.keys.items() if key in with_id(nouns)]
        return self.columns.named("trial") or known

    def _scopes(self, occasions: Sequence[int], *, grouped: bool = True) -> np.ndarray:
        """Numbers each row's person, its occasion and, if `grouped`, its group."""
        columns, groups = self.columns, self.columns.used.get("group", [])
        others = [c for c, key in columns.keys.items() if key in with_id(PEOPLE)]
        others = [c for c in others if c not in (*self._not_attributes, *groups, self._person)]
        chosen = [c for c in (*others, *occasions) if c not in groups] + groups * grouped
        columns.use("trial", *others)
        each = [self.people] if self.people else []
        each += map(self.sheet.groups, chosen)
        return combined(np.zeros(len(self.sheet.rows), int), *map(number_groups, each))

    def _find_ids(self, answered: np.ndarray) -> bool:
        """Sets `_key`, the column of ids. False if the rows cannot be matched to the items."""
        columns, sheet, items = self.columns, self.sheet, self.items
        self._key = id_column(columns, self._matcher, answered)
        if self._key is not None and items is None and not self._may_describe(self._key):
            self._key = None
        if self._key is None and not sheet.names[0] and items is not None:  # pandas's or R's index.
            others = {sheet.names[c] for c in columns.ignored()} - set(items.columns)
            if not (others and all(text.isdigit() for text in sheet.texts(0))):
                self._key = 0
        columns.use("item_column", self._key)
        return items is None or self._key is not None or set(row_ids(sheet.rows)) <= set(items.ids)

    def _ids(self) -> list[str]:
        """Each row's item. Without a table of items, this makes one from the other columns."""
        sheet, key = self.sheet, self._key
        if self._matcher is not None:
            return (
                list(row_ids(sheet.rows)) if key is None else self._matcher.match_column(sheet, key)
            )
        described = [column for column in self._free() if self._may_describe(column)]
        if not described:
            raise self._no_items()
        self.columns.use("attributes", *described)
        cells = {sheet.names[c]: sheet.values(c) for c in described}
        self.items = ItemTable(row_ids(sheet.rows), cells, sheet.source, tuple(sheet.rows))
        if key is not None and "" not in (texts := sheet.texts(key)):
            rows = set(zip(texts, *cells.values(), strict=True))
            if len(rows) == len(set(texts)):  # Else the ids do not determine the attributes.
                self.items = merge_repeats(replace(self.items, ids=tuple(texts)), fill_gaps=False)
                return texts
        return list(self.items.ids)

    def _without_answer(self, score: int, ids: Sequence[str]) -> ItemTable:
        """A table of items may be the very sheet that holds the ratings, or a copy of it."""
        items, name = self.items, self.sheet.names[score]
        assert items is not None
        if name in items.columns:
            own = dict(zip(items.ids, items.columns[name], strict=True))
            if [own[item] for item in ids] == list(self.sheet.values(score)):
                kept = {other: cells for other, cells in items.columns.items() if other != name}
                return replace(items, columns=kept)
        return items


def nothing_ordered(source: str) -> DvaeError:
    return DvaeError(f"{source}: no row puts one item above another. Add answers that differ.")

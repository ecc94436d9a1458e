"""The conditions that a preference rule may use, as numbers on a table's items, with a prior."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dvae.symbolic import tuning
from dvae.symbolic.language.columns import Column, Literal, numbers, with_decimals
from dvae.symbolic.language.preference_rules import Preference, PreferenceRules
from dvae.symbolic.ranking.selection import About, Selection, Shortlist, pull_both_ways
from dvae.symbolic.ranking.terms import Body, Rule, Size, Terms
from dvae.tables.items import DESCRIPTION, SUGGESTED, ItemTable, Wording

_THRESHOLDS = 9  # For each ordered column, or fewer if the table is very large.
_CELLS = 12_000_000  # Conditions times items, beyond which thresholds are thinned.
_FEWEST_ITEMS = 1500  # Each condition has a cost of its own, like that of so many items.
_FEW_VALUES = 16  # A column with at most so many is cut everywhere, and tested for each value.
_MOST_VALUES = 200  # A nominal column is tested for so many of its commonest values.
_CONJUNCTIONS, _BANDS = 300, 2
_OPPOSITE = 0.98  # Conditions that correlate so far against each other only cancel out.
_ALL = slice(None)
_ORIGIN_PRICES = {
    "": tuning.UNNAMED_PRICE,
    DESCRIPTION: tuning.DESCRIPTION_PRICE,
    "measure": tuning.MEASURE_PRICE,
    SUGGESTED: tuning.SUGGESTED_PRICE,
}


class _Atom(NamedTuple):
    literal: Literal
    opposite: Literal | None  # Holds for the other items whose value is known.
    values: np.ndarray
    share: float  # Of its column's prior probability.


class Conditions:
    """Tests and scales of single columns, from which bodies are made.

    A body is a tuple of atoms that must all hold, where `~atom` stands for an atom's opposite.

    Attributes:
        columns: With the step of each scale.
        numbers: The values of each ordered column, by name.
        owners: int [atom], the place of each atom's column.
        terms: Every atom as a body of its own.
    """

    def __init__(
        self, items: ItemTable, columns: Sequence[Column], sample: np.ndarray | slice = _ALL
    ) -> None:
        """Scales and thresholds are set on the `sample` of rows, whatever else the table holds."""
        self._items, self._sample, self.numbers = items, sample, dict[str, np.ndarray]()
        room = _CELLS // max(
            1, max(_FEWEST_ITEMS, len(items.ids)) * sum(c.ordered for c in columns)
        )
        thresholds = max(1, min(_THRESHOLDS, room))
        self.columns, atoms, owners, known = list(columns), list[_Atom](), list[int](), []
        named, favours = any(c.wording and c.wording.origin for c in columns), 0.0
        for place, column in enumerate(columns):
            cells = items.columns[column.name]
            if column.ordered:
                values = self.numbers[column.name] = numbers(column, items)
                self.columns[place] = column = replace(column, step=_step(column, values[sample]))
                own = list(_ordered_atoms(column, cells, values, sample, thresholds))
            else:
                own = list(_nominal_atoms(column, cells))
            total = sum(atom.share for atom in own)
            weight = favour(column) if named else 1
            if named and column.wording and column.wording.kind == "levels":
                weight *= math.exp(-tuning.SCALE_PRICE)
            atoms += [atom._replace(share=weight * atom.share / total) for atom in own]
            favours += weight * bool(own)
            owners += [place] * len(own)
            known.append(np.not_equal(cells, None) if None in cells else None)  # type: ignore[call-overload]
        self._known, self.owners = known, np.array(owners, int)
        self._literals = [(atom.literal, atom.opposite) for atom in atoms]
        matrix = np.array([atom.values for atom in atoms], np.float32)
        matrix = matrix.reshape(len(atoms), len(items.ids))
        graded = np.array([atom.literal.graded for atom in atoms], bool)
        # A scale's prior is that of a test with the same spread (Gelman and others, 2008).
        units = np.ones(len(atoms), np.float32)
        spreads = matrix[graded][:, sample].std(axis=1)
        units[graded] = 2 * np.where(spreads > 0, spreads, 1)
        self.terms = Terms(
            bodies=[(k,) for k in range(len(atoms))],
            columns=[frozenset([owner]) for owner in owners],
            values=np.ascontiguousarray(matrix.T) / units,
            units=units,
            graded=graded,
            prices=np.log(favours / np.array([atom.share for atom in atoms])),
            lengths=np.ones(len(atoms), int),
        )

    def allowed(self, forbidden: Collection[str]) -> np.ndarray:
        """bool [atom]: whether an atom is of none of these columns."""
        return np.array([column.name not in forbidden for column in self.columns])[self.owners]

    def conjunctions(self, promise: np.ndarray, most_literals: int) -> Terms:
        """Conjunctions of the most promising tests [atom] and of their opposites.

        The middles of concepts' scales come too, since a rule may not pull both ways on one.
        """
        taken, per_column = [], np.zeros(len(self.columns), int)
        room = max(2, -(-12 // max(1, len(self.columns))))
        for atom in np.argsort(-promise, kind="stable")[:500].tolist():
            owner = self.owners[atom]
            if promise[atom] >= 0 and not self.terms.graded[atom] and per_column[owner] < room:
                per_column[owner] += 1
                taken += [atom, ~atom]
        bodies: list[Body] = []
        for size in range(2, most_literals + 1):
            count = len(taken)
            while math.comb(count, size) > _CONJUNCTIONS:
                count -= 1
            owner_of = {atom: self.owners[max(atom, ~atom)] for atom in taken[:count]}
            bodies += [
                body
                for body in itertools.combinations(sorted(owner_of, key=owner_of.__getitem__), size)
                if len({owner_of[atom] for atom in body}) == size
            ]
        bands = [band for band in self._bands if promise[band[0]] >= 0]
        bodies += bands
        holds = {atom: self._holds(atom) for atom in {atom for body in bodies for atom in body}}
        values = np.ones((len(bodies), len(self._items.ids)), bool)
        for row, body in zip(values, bodies, strict=True):
            for atom in body:
                row &= holds[atom]
        prices, owners = self.terms.prices.tolist(), self.owners.tolist()
        return Terms(
            bodies=bodies,
            columns=[frozenset(owners[max(a, ~a)] for a in body) for body in bodies],
            values=values.T.astype(np.float32),
            units=np.ones(len(bodies), np.float32),
            graded=np.zeros(len(bodies), bool),
            prices=np.array(
                [
                    prices[b[0]]
                    if b in self._bands
                    else tuning.CONJUNCTION_PRICE + sum(prices[max(a, ~a)] for a in b)
                    for b in bodies
                ]
            ),
            lengths=np.array([len(body) for body in bodies], int),
        )

    @cached_property
    def _bands(self) -> dict[Body, None]:
        """For each scale of a concept: above its lowest few levels, and below as many highest."""
        found: dict[Body, None] = {}
        for place, column in enumerate(self.columns):
            own = np.flatnonzero((self.owners == place) & ~self.terms.graded).tolist()
            if (
                column.wording
                and column.wording.id
                and column.ordered
                and self._known[place] is None
            ):
                ends = range(1, min(_BANDS + 1, len(own) // 2))
                found |= dict.fromkeys((own[k], ~own[-1 - k]) for k in ends)
        return found

    def pulls(self, body: Body, sign: int) -> dict[str, int]:
        """For each column of a body: 1 if this sign prefers more of it, -1 if less, and else 0."""
        found = {}
        for atom in body:
            literal, opposite = self._literals[max(atom, ~atom)]
            if opposite is not None and opposite.operator == "!=":
                direction = 0
            elif literal.operator == "=" and opposite is not None:
                direction = 1 if self._is_higher(literal, opposite) else -1
            else:
                direction = -1 if literal.operator == "<=" else 1
            twice = literal.attribute in found  # The middle of a scale pulls neither way.
            found[literal.attribute] = (
                0 if twice else sign * (direction if atom >= 0 else -direction)
            )
        return found

    def selection(
        self, terms: Terms, shortlist: Shortlist, size: Size, form: str, required: str
    ) -> Selection:
        """The task of choosing a rule of this `form`, or of either, from the shortlist."""
        values = terms.values[:, shortlist.terms][self._sample] * shortlist.signs
        spans = np.ptp(values, axis=0) * terms.units[shortlist.terms]
        about = [
            About(
                int(terms.lengths[term]),
                self.pulls(terms.bodies[term], sign),
                int(min(max(1, round(100 * span)), 10**6)),
                bool(terms.graded[term]),
            )
            for term, sign, span in zip(shortlist.terms, shortlist.signs, spans, strict=True)
        ]
        wordings = {c.name: c.wording for c in self.columns if c.wording and c.wording.id}
        for k, own in enumerate(about):  # Wherever it is cut, a scale pulls one way.
            name, direction = next(iter(own.pulls.items()))
            if own.length == 1 and direction and name in wordings.keys() & self.numbers.keys():
                values[:, k] = direction * np.nan_to_num(self.numbers[name][self._sample])
        values = values - values.mean(axis=0)
        values /= np.linalg.norm(values, axis=0) + 1e-12
        correlations, opposed = values.T @ values, []
        for c, d in itertools.combinations(range(len(about)), 2):
            if about[c].pulls.keys() | about[d].pulls.keys() <= wordings.keys():
                ends = [_ends(about[k].pulls, wordings) for k in (c, d)]
                contradict = any((phrase, -way) in ends[1] for phrase, way in ends[0])
                if contradict or correlations[c, d] < -tuning.NEARLY_THE_SAME:
                    opposed.append((c, d))
            elif correlations[c, d] < -_OPPOSITE:
                opposed.append((c, d))
        concepts = sorted({name for own in about for name in own.pulls} & wordings.keys())
        return Selection(shortlist, about, concepts, opposed, size, form != "points", required)

    def pulls_both_ways(self, terms: Terms, rule: Rule) -> bool:
        """Whether it prefers both more and less of one concept."""
        signed = zip(rule.terms, np.sign(rule.weights).tolist(), strict=True)
        pulls = [self.pulls(terms.bodies[term], sign) for term, sign in signed]
        concepts = (c.name for c in self.columns if c.wording and c.wording.id)
        return pull_both_ways(pulls, concepts)

    def phrase(self, terms: Terms, term: int, sign: int) -> str:
        """One condition in words, such as "avoid mud"."""
        rule = Rule("priorities", (term,), (sign,))
        alone = PreferenceRules.from_names(self._preferences(terms, rule), self.columns)
        return " ".join(alone.verb_and_thing(alone.shown[0]))

    def rules(self, terms: Terms, rule: Rule) -> PreferenceRules:
        """A rule over `terms`, with each condition put in its most natural way."""
        preferences = self._preferences(terms, rule)
        used = sorted({place for term in rule.terms for place in terms.columns[term]})
        scales = {p.literals[0].attribute for p in preferences if p.literals[0].graded}
        columns = []
        for place in used:
            column = self.columns[place]
            counted = rule.form == "points" and column.name in scales
            columns.append(
                with_decimals(column if counted else replace(column, step="1"), self._items)
            )
        return PreferenceRules.from_names(preferences, columns, form=rule.form)

    def _preferences(self, terms: Terms, rule: Rule) -> list[Preference]:
        preferences = []
        for place, (term, weight) in enumerate(zip(rule.terms, rule.weights, strict=True)):
            body = terms.bodies[term]
            if len(body) == 1 and self._reads_better_reversed(body[0], weight):
                body, weight = (~body[0],), -weight
            literals = tuple(self._literals[max(atom, ~atom)][atom < 0] for atom in body)
            if terms.graded[term]:
                literals = (literals[0]._replace(operator="more" if weight > 0 else "less"),)  # type: ignore[union-attr]
                weight = abs(weight)
            level = 1 if rule.form == "points" else len(rule.terms) - place
            preferences.append(Preference(literals, -weight, level))  # type: ignore[arg-type]
        return preferences

    def _is_higher(self, literal: Literal, other: Literal) -> bool:
        """Of a column's two values, whether the first is the larger, or "yes"."""
        column = next(column for column in self.columns if column.name == literal.attribute)
        if column.order:
            return column.order.index(literal.value) > column.order.index(other.value)
        if column.ordered:
            return float(literal.value) > float(other.value)
        return literal.value > other.value

    def _holds(self, atom: int) -> np.ndarray:
        holds = self.terms.values[:, max(atom, ~atom)] > 0
        if atom >= 0:
            return holds
        known = self._known[self.owners[~atom]]
        return ~holds if known is None else ~holds & known

    def _reads_better_reversed(self, atom: int, weight: int) -> bool:
        literal, opposite = self._literals[atom]
        column = self.columns[self.owners[atom]]
        if opposite is None or opposite.operator == "!=":
            return False
        if self._known[self.owners[atom]] is not None:  # Unknown values meet neither.
            return False
        if column.wording and column.wording.kind == "presence":
            return literal.value == "no"
        if column.wording and column.wording.kind == "levels":
            return bool(
                self.terms.values[self._sample, atom].mean() > 0.55
            )  # A phrase is true of its end.
        return weight < 0


def favour(column: Column) -> float:
    """A column's prior weight among named concepts: people think in words more than in measures."""
    if (wording := column.wording) is None:
        return 1.0
    return math.exp(-_ORIGIN_PRICES.get("" if wording.is_loose else wording.origin, 0))


def _ends(pulls: Mapping[str, int], wordings: Mapping[str, Wording]) -> set[tuple[str, int]]:
    """The phrases that a condition prefers (1) or avoids (-1), at either end of its concepts."""
    found = set()
    for name, direction in pulls.items():
        wording = wordings[name]
        found.add((wording.high or wording.phrases.get("yes", ""), direction))
        found.add((wording.low, -direction))
    return {(phrase, way) for phrase, way in found if phrase and way}


def _nominal_atoms(column: Column, cells: Sequence[str | None]) -> Iterator[_Atom]:
    name, values = column.name, sorted({cell for cell in cells if cell is not None})
    if column.wording and set(values) <= set(column.wording.values):
        values.sort(key=column.wording.values.index)  # So that no renaming changes a rule.
    places = {value: k for k, value in enumerate(values)}
    codes = np.array([places.get(cell, -1) for cell in cells])  # type: ignore[arg-type]
    counts = np.bincount(codes + 1)[1:]
    if len(values) == 2:
        yield from _two_values(name, values, codes)
    elif len(values) > 2 or None in cells:
        for k in np.sort(np.argsort(-counts, kind="stable")[:_MOST_VALUES]).tolist():
            yield _Atom(
                Literal(name, "=", values[k]), Literal(name, "!=", values[k]), codes == k, 1
            )


def _two_values(name: str, values: Sequence[str], codes: np.ndarray) -> Iterator[_Atom]:
    """One test is enough, unless some values are unknown and so meet neither."""
    low, high = (Literal(name, "=", value) for value in values)
    yield _Atom(high, low, codes == 1, 1)
    if (codes < 0).any():
        yield _Atom(low, high, codes == 0, 1)


def _ordered_atoms(
    column: Column,
    cells: Sequence[str | None],
    values: np.ndarray,
    sample: np.ndarray | slice,
    thresholds: int,
) -> Iterator[_Atom]:
    name, known = column.name, np.flatnonzero(~np.isnan(values))
    distinct, first, inverse = np.unique(values[known], return_index=True, return_inverse=True)
    codes = np.full(len(values), -1)
    codes[known], rows = inverse, known[first]

    def cell(code: int) -> str:
        return cells[rows[code]] or ""

    if len(distinct) <= (1 if column.wording else 2):  # A concept's levels keep their order.
        spelt = [cell(code) for code in range(len(distinct))]
        if len(distinct) == 2:
            yield from _two_values(name, spelt, codes)
        elif spelt and len(known) < len(values):
            yield _Atom(Literal(name, "=", spelt[0]), Literal(name, "!=", spelt[0]), codes == 0, 1)
        return
    sampled = codes[sample][codes[sample] >= 0]
    ranked = np.sort(sampled if len(sampled) else inverse)
    median = ranked[len(ranked) // 2]
    step = float(column.step)
    steps = np.nan_to_num(values / step - distinct[median] / step)
    yield _Atom(Literal(name, "more", cell(median)), None, steps, 1)
    cuts = list(range(1, len(distinct)))
    few = len(distinct) <= _FEW_VALUES and thresholds == _THRESHOLDS
    if len(cuts) > thresholds and not few:
        places = np.arange(1, thresholds + 1) * len(ranked) // (thresholds + 1)
        cuts = sorted(set(np.maximum(ranked[places], 1).tolist()))
    sides = 1 if len(known) == len(values) else 2
    for cut in cuts:
        above, below = Literal(name, ">=", cell(cut)), Literal(name, "<=", cell(cut - 1))
        yield _Atom(above, below, codes >= cut, tuning.THRESHOLDS_WEIGHT / len(cuts) / sides)
        if sides == 2:
            yield _Atom(
                below,
                above,
                (codes >= 0) & (codes < cut),
                tuning.THRESHOLDS_WEIGHT / len(cuts) / sides,
            )
    for code in range(1, len(distinct) - 1) if few and not column.wording else ():
        equal, other = (Literal(name, operator, cell(code)) for operator in ("=", "!="))
        yield _Atom(equal, other, codes == code, tuning.VALUES_WEIGHT / len(cuts))


def _step(column: Column, values: np.ndarray) -> str:
    """1, 2 or 5 times a power of ten: the nearest to the column's spread, or to its least gap."""
    known = values[~np.isnan(values)]
    distinct = np.unique(known)
    if column.order or column.wording or len(distinct) <= 2:
        return "1"
    largest = np.abs(distinct).max()  # Squares of large numbers would overflow.
    size = max(np.std(known / largest), np.diff(distinct / largest).min()) * largest
    power = math.floor(math.log10(size))
    digit = min((1, 2, 5, 10), key=lambda d: abs(math.log10(d) + power - math.log10(size)))
    return f"{Decimal(digit).scaleb(power).normalize():f}"

"""How each column of an item table is read, and the literals that can be said about it."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dvae.errors import DvaeError
from dvae.tables.items import ItemTable, Wording, no_such_column

_FEW_VALUES = 16  # An ordered column of more values is tested by thresholds only.
_DIGITS = 9  # clingo's integers have 32 bits, and a weight is the difference of two values.


Ordered = str | tuple[str, Sequence[str]]
"""A column's name; or with the order of its words, as "size=S<M<L" or ("size", ["S", "M", "L"])."""


class Literal(NamedTuple):
    """A condition on one attribute. It is false for an item whose value is unknown.

    Attributes:
        attribute: The column's name, or within `RuleSet.rules` its id.
        operator: "=", "!=", "<=" or ">="; or "more" or "less", which grade items by the value.
        value: A cell of the column. For "more" and "less", what an unknown value counts as.
    """

    attribute: str
    operator: str
    value: str

    @property
    def graded(self) -> bool:
        return self.operator in ("more", "less")


@dataclass(frozen=True)
class Column:
    """The reading of a column.

    Attributes:
        name: As in the table.
        ordered: Whether its values can be compared. They are then numbers, so "1" is "1.0".
        decimals: In ASP, an ordered value is written times 10 to this power.
        order: For an ordered column of words instead, its values from low to high.
        step: The increase for which a scale earns its points, as the table would spell it.
        derived: Whether the column is an atom of the background knowledge, "yes" where it holds.
        wording: How to speak of the column, if it holds a concept.
    """

    name: str
    ordered: bool
    decimals: int = 0
    order: tuple[str, ...] = ()
    step: str = "1"
    derived: bool = False
    wording: Wording | None = field(default=None, compare=False)

    @property
    def id(self) -> str:
        """That of its concept, and else its name."""
        return self.wording.id if self.wording and self.wording.id else self.name

    def to_ids(self, literal: Literal) -> Literal:
        """A literal of this column over its id and class numbers, which no renaming changes."""
        values = self.wording.values if self.wording else ()
        value = str(values.index(literal.value)) if values else literal.value
        return Literal(self.id, literal.operator, value)

    def to_names(self, literal: Literal) -> Literal:
        """The inverse of `to_ids`."""
        values = self.wording.values if self.wording else ()
        value = values[int(literal.value)] if values else literal.value
        return Literal(self.name, literal.operator, value)

    def describe(self) -> str:
        return "ordered" if self.ordered else "nominal"


class Cells:
    """One column of one table, ready for testing literals."""

    def __init__(self, column: Column, items: ItemTable) -> None:
        self.column = column
        cells = items.columns[column.name]
        spellings = [cell for cell in dict.fromkeys(cells) if cell is not None]
        keys: dict[str, Any] = {cell: self._key(cell) for cell in spellings}
        for cell, key in keys.items():
            if key is None:
                wanted = f"one of {', '.join(column.order)}" if column.order else "a number"
                raise DvaeError(
                    f"{items.source}: column {column.name!r} is ordered, but item "
                    f"{items.ids[cells.index(cell)]!r} has {cell!r}, which is not {wanted}. Mend "
                    f"or empty the cell, or learn with --ordered='{column.name}=low<mid<high'."
                )
        first = {keys[cell]: cell for cell in reversed(spellings)}
        self._codes = {key: code for code, key in enumerate(sorted(first))}
        self.values: list[str] = [first[key] for key in self._codes]
        """The distinct values in ascending order."""
        lookup = {cell: self._codes[key] for cell, key in keys.items()}
        self.codes = np.array([-1 if cell is None else lookup[cell] for cell in cells], np.int64)
        """Each item's place in `values`, or -1 if unknown."""

    def _key(self, cell: str) -> Any:
        if self.column.order:
            return self.column.order.index(cell) if cell in self.column.order else None
        return number(cell) if self.column.ordered else cell

    @cached_property
    def _sorted(self) -> np.ndarray:
        return np.array(list(self._codes), object)

    def holds(self, literal: Literal) -> np.ndarray:
        """bool [item]."""
        key, known = self._key(literal.value), self.codes >= 0
        if literal.operator == "<=":
            return known & (self.codes < np.searchsorted(self._sorted, key, "right"))
        if literal.operator == ">=":
            return known & (self.codes >= np.searchsorted(self._sorted, key, "left"))
        return known & ((self.codes == self._codes.get(key, -2)) == (literal.operator == "="))

    def amounts(self, unknown: str) -> np.ndarray:
        """[item]: numbers in the same order as the values, with `unknown` for empty cells."""
        key = self._key(unknown)
        place = np.searchsorted(self._sorted, key) - (0 if key in self._codes else 0.5)
        return np.where(self.codes >= 0, self.codes, place).astype(np.float64)

    def literals(self, thresholds: int = 15) -> list[Literal]:
        """The conditions worth testing on these items, plainest first.

        Where there are more than so many possible thresholds, quantiles stand in for them.
        """
        name, values = self.column.name, self.values
        if len(values) <= 2:
            return [Literal(name, "=", value) for value in values]
        tests: list[tuple[str, str]] = []
        if self.column.ordered:
            cuts = np.arange(1, len(values))
            if len(cuts) > thresholds:
                known = np.sort(self.codes[self.codes >= 0])
                places = np.arange(1, thresholds + 1) * len(known) // (thresholds + 1)
                cuts = np.unique(np.maximum(known[places], 1))
            tests += [(">=", values[cut]) for cut in cuts]
            tests += [("<=", values[cut - 1]) for cut in cuts]
            values = values[1:-1] if len(values) <= _FEW_VALUES else []
        tests += [(operator, value) for operator in ("=", "!=") for value in values]
        return [Literal(name, operator, value) for operator, value in tests]

    def median(self) -> str:
        known = np.sort(self.codes[self.codes >= 0])
        return self.values[known[len(known) // 2]]


def number(cell: str) -> Decimal | None:
    """The exact value of a cell, or None if it is not a finite number."""
    try:
        return Decimal(cell) if "_" not in cell and math.isfinite(float(cell)) else None
    except (ValueError, InvalidOperation):
        return None


def numbers(column: Column, items: ItemTable) -> np.ndarray:
    """An ordered column's values [item], with NaN where unknown. Words count from 1."""
    cells = items.columns[column.name]
    if column.order:
        places = {word: k for k, word in enumerate(column.order, 1)}
        fitting = all(cell is None or cell in places for cell in cells)
        values = np.array([places.get(cell or "") for cell in cells], float) if fitting else None
    else:
        values = _floats(cells)
    if values is None:
        Cells(column, items)  # Raises the error that names the cell.
    assert values is not None
    return values


def _floats(cells: Sequence[str | None]) -> np.ndarray | None:
    try:
        known = [cell for cell in cells if cell is not None]
        values = np.fromiter(map(float, known), float, len(known))
    except ValueError:
        return None
    if not np.isfinite(values).all() or "_" in "".join(known):
        return None
    return values if len(known) == len(cells) else np.array(cells, float)


def read_columns(
    items: ItemTable, ordered: Collection[Ordered] = (), nominal: Collection[str] = ()
) -> tuple[Column, ...]:
    """Reads each column's kind, and the decimals that its numbers need in ASP."""
    return tuple(with_decimals(column, items) for column in column_kinds(items, ordered, nominal))


def column_kinds(
    items: ItemTable, ordered: Collection[Ordered] = (), nominal: Collection[str] = ()
) -> tuple[Column, ...]:
    """Reads columns of numbers as ordered and all others as nominal, unless told otherwise."""
    orders: dict[str, tuple[str, ...]] = {}
    for entry in ordered:
        if not isinstance(entry, str):
            orders[entry[0]] = tuple(entry[1])
            continue
        named = [name for name in items.columns if entry.startswith(f"{name}=")]
        if entry in items.columns or not named:
            orders[entry] = ()
        else:
            name = max(named, key=len)
            orders[name] = tuple(word.strip() for word in entry[len(name) + 1 :].split("<"))
    for name in (*orders, *nominal):
        if name not in items.columns:
            raise DvaeError(no_such_column(items, name))
        if name in orders and name in nominal:
            raise DvaeError(f"Column {name!r} is listed as both ordered and nominal. Choose one.")
    if not items.columns:
        raise DvaeError(f"{items.source}: it has ids but no attributes. Add a column.")
    columns = []
    for name, cells in items.columns.items():
        text = "".join(filter(None, cells))
        if "\0" in name or "\0" in text:
            raise DvaeError(
                f"{items.source}: column {name!r} holds a NUL character, which ASP cannot "
                "quote. Remove it."
            )
        wording = items.wordings.get(name)
        unordered = name in nominal or (wording is not None and wording.kind != "levels")
        numeric = name in orders or (not unordered and text != "" and _floats(cells) is not None)
        columns.append(Column(name, numeric, order=orders.get(name, ()), wording=wording))
        if name in orders:
            numbers(columns[-1], items)  # Refuses a cell that has no place in the order.
    return tuple(columns)


def with_decimals(column: Column, items: ItemTable) -> Column:
    """Gives enough decimals to make every value whole, or as many as fit in clingo's integers."""
    if not column.ordered or column.order:
        return column
    cells = {*filter(None, items.columns[column.name])} | ({column.step} - {"1"})
    nonzero = [value.normalize() for value in map(Decimal, cells) if value]
    needed = max([0, *(-int(value.as_tuple().exponent) for value in nonzero)])
    room = _DIGITS - 1 - max((value.adjusted() for value in nonzero), default=0)
    return replace(column, decimals=min(needed, room))

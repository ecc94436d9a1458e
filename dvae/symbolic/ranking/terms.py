"""Candidate conditions as arrays, and a rule made of some of them."""

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

Body = tuple[int, ...]


class Size(NamedTuple):
    """The most conditions in all, rules, and priority levels."""

    conditions: int
    rules: int
    levels: int


@dataclass(frozen=True)
class Terms:
    """The bodies that a weak constraint may have, evaluated on items.

    Attributes:
        bodies: What each term is made of.
        columns: The places of the columns that each speaks of.
        values: float32 [item, term]: 0 or 1 for a test, and for a scale a spread of one half.
        units: [term], how many steps of a scale make 1 in `values`.
        graded: bool [term], whether it is a scale.
        prices: [term], minus the log of its prior probability: what it pays for being picked.
        lengths: int [term], its number of conditions.
    """

    bodies: list[Body]
    columns: list[frozenset[int]]
    values: np.ndarray
    units: np.ndarray
    graded: np.ndarray
    prices: np.ndarray
    lengths: np.ndarray

    def __len__(self) -> int:
        return len(self.bodies)

    def take(self, which: np.ndarray) -> "Terms":
        places = which.tolist()
        arrays = (getattr(self, field.name).take(which, axis=-1) for field in fields(self)[2:])
        return Terms([self.bodies[k] for k in places], [self.columns[k] for k in places], *arrays)

    def __add__(self, other: "Terms") -> "Terms":
        names = [field.name for field in fields(self)[2:]]
        arrays = (np.concatenate([getattr(self, n), getattr(other, n)], axis=-1) for n in names)
        return Terms(self.bodies + other.bodies, self.columns + other.columns, *arrays)


class Rule(NamedTuple):
    """Terms with whole weights, where more is better: "points" add up, "priorities" go in turn."""

    form: str
    terms: tuple[int, ...] = ()
    weights: tuple[int, ...] = ()

    def gains(self, terms: Terms) -> np.ndarray:
        """[place, item]: what each term gives each item."""
        which = list(self.terms)
        steps = (terms.values[:, which] * terms.units[which]).astype(np.float64)
        if self.form == "points":  # Whole steps must tie exactly.
            steps = steps.round(4)
        return (steps * self.weights).T

    def costs(self, terms: Terms) -> np.ndarray:
        """The cost [level, item], the highest level first."""
        gains = self.gains(terms)
        return -gains.sum(axis=0, keepdims=True) if self.form == "points" else -gains

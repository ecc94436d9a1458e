"""From an item table to candidate bodies: every conjunction of a few literals."""

import math
from collections.abc import Sequence

import numpy as np

from dvae.errors import DvaeError
from dvae.symbolic.language.columns import Cells, Column, Literal
from dvae.symbolic.ranking.task import Candidates
from dvae.tables.items import ItemTable

MAX_BODIES = 2_000_000
_THRESHOLDS = 200  # Shared among the ordered columns of many values,
_THRESHOLDS_EACH = 15  # though each gets at least so many.
_MAX_CELLS = 400_000_000
_OPERATOR_TIERS = {"=": 0, ">=": 0, "<=": 0, "!=": 1}


class Vocabulary:
    """The literals of a table, evaluated on its items.

    Attributes:
        literals: The conditions.
        atoms: bool [literal, item].
        limits: `max_thresholds` a column, if some column has more than that.
        scales: A "less" literal for each ordered column of more than two values.
    """

    def __init__(self, items: ItemTable, columns: Sequence[Column]) -> None:
        self.source = items.source
        cells = {column.name: Cells(column, items) for column in columns}
        cuts = [len(c.values) - 1 for c in cells.values() if c.column.ordered]
        thresholds = max(
            _THRESHOLDS_EACH, _THRESHOLDS // max(1, sum(n > _THRESHOLDS_EACH for n in cuts))
        )
        self.limits = {"max_thresholds": thresholds} if max(cuts, default=0) > thresholds else {}
        self.literals = [literal for c in cells.values() for literal in c.literals(thresholds)]
        if len(self.literals) * len(items.ids) > _MAX_CELLS:
            widest = max(cells.values(), key=lambda c: 0 if c.column.ordered else len(c.values))
            raise DvaeError(
                f"{items.source}: {len(self.literals):,} conditions on {len(items.ids):,} items "
                f"are too many. Column {widest.column.name!r} alone has {len(widest.values):,} "
                "values. Leave out columns of names or free text with --ignore."
            )
        self.atoms = np.zeros((len(self.literals), len(items.ids)), bool)
        for row, literal in zip(self.atoms, self.literals, strict=True):
            row[:] = cells[literal.attribute].holds(literal)
        graded = [c for c in cells.values() if c.column.ordered and len(c.values) > 2]
        self.scales = [Literal(c.column.name, "less", c.median()) for c in graded]
        amounts = [c.amounts(c.median()) for c in graded]
        self._amounts = np.array(amounts).reshape(len(graded), len(items.ids))

    def count(self, max_literals: int) -> int:
        """The number of bodies of up to so many literals."""
        return sum(math.comb(len(self.literals), k) for k in range(1, max_literals + 1))

    def candidates(self, max_literals: int) -> Candidates:
        if self.count(max_literals) > MAX_BODIES:
            raise DvaeError(
                f"{self.source}: {len(self.literals):,} conditions make "
                f"{self.count(max_literals):,} bodies of up to {max_literals} literals, and the "
                f"limit is {MAX_BODIES:,}. Lower --max_literals, or --ignore some columns."
            )
        count = len(self.literals)
        width = max(1, min(max_literals, count))
        layers = [np.arange(count)[:, None]]
        for _ in range(width - 1):
            parents, added = np.nonzero(layers[-1][:, -1:] < np.arange(count))
            layers.append(np.column_stack([layers[-1][parents], added]))
        tiers = np.array([_OPERATOR_TIERS[literal.operator] for literal in self.literals], int)
        padded = [np.pad(layer, ((0, 0), (0, width - layer.shape[1])), "edge") for layer in layers]
        lengths = [np.full(len(layer), layer.shape[1]) for layer in layers]
        ones = np.ones(len(self.scales), int)
        return Candidates(
            atoms=self.atoms,
            bodies=np.concatenate(padded),
            amounts=self._amounts,
            lengths=np.concatenate([*lengths, ones]),
            tiers=np.concatenate([*(tiers[layer].sum(axis=1) for layer in layers), 0 * ones]),
        )

    def body(self, candidates: Candidates, index: int) -> tuple[Literal, ...]:
        if index >= len(candidates.bodies):
            return (self.scales[index - len(candidates.bodies)],)
        return tuple(self.literals[atom] for atom in dict.fromkeys(candidates.bodies[index]))

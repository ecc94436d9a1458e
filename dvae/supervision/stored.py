"""A run's supervision: labels, or constraints, or nothing."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dvae.supervision.constraints import Constraints, read_constraints, write_constraints
from dvae.supervision.labels import Factor, read_factors, write_factors
from dvae.supervision.teacher import TeacherScores, read_teacher, write_teacher


class Named(NamedTuple):
    """A factor's name, and those of its classes if it has any."""

    name: str
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class Supervision:
    """It is true if it has labels or constraints. A teacher's scores are no person's answers."""

    factors: tuple[Factor, ...] = ()
    constraints: Constraints | None = None
    teacher: TeacherScores | None = None

    def __bool__(self) -> bool:
        return bool(self.factors) or self.constraints is not None

    @property
    def named(self) -> tuple[Named, ...]:
        """Latent i of the run's model is the concept of the i-th of these."""
        if self.constraints:
            return tuple(map(Named, self.constraints.names))
        return tuple(Named(factor.name, factor.values) for factor in self.factors)

    def describe(self) -> str:
        """Such as "with 60 labelled images"."""
        if self.constraints:
            return f"with {len(self.constraints.rows):,} {self.constraints.form} constraints"
        if self.teacher and not self.factors:
            return f"with a teacher's words for {len(self.teacher.rows):,} images"
        labelled = len({row for factor in self.factors for row in factor.rows})
        return f"with {labelled:,} labelled images" if labelled else "without labels"


def write_supervision(folder: Path, supervision: Supervision) -> None:
    write_factors(folder, supervision.factors)
    write_constraints(folder, supervision.constraints)
    if supervision.teacher:
        write_teacher(folder, supervision.teacher)


def read_supervision(folder: Path) -> Supervision:
    return Supervision(read_factors(folder), read_constraints(folder), read_teacher(folder))

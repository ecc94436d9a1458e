"""Runs one of the package's encodings in clingo, with effort counted in conflicts."""

from collections.abc import Iterable
from importlib import resources
from typing import NamedTuple

import clingo

from dvae.symbolic.deadline import Deadline

Fact = tuple[str, *tuple[int, ...]]
Answer = tuple[tuple[int, ...], ...]


class Solved(NamedTuple):
    """The cheapest answers found (their shown atoms' arguments), and whether none is cheaper."""

    answers: list[Answer]
    proved: bool


def minimise(
    encoding: str,
    facts: Iterable[Fact],
    *,
    bound: int | None = None,
    conflicts: int | None,
    deadline: Deadline,
    answers: int = 1,
) -> Solved:
    """Looks for up to `answers` optimal answer sets that cost at most `bound`.

    A limit on conflicts, unlike one on seconds, gives the same result on every run.
    """
    options = [f"--opt-mode=optN,{bound}", "--opt-strategy=usc", f"--models={answers}"]
    if bound is None:  # Plain branch and bound, which always has an answer to give.
        options = []
    if conflicts is not None:
        options.append(f"--solve-limit={conflicts}")
    control = clingo.Control([*options, "--warn=none"])
    # Facts hold only whole numbers, and as text they load ten times as fast as through symbols.
    control.add("".join(f"{name}({','.join(map(str, numbers))})." for name, *numbers in facts))
    control.add(resources.files(__package__).joinpath(encoding).read_text(encoding="utf-8"))
    if deadline.passed():
        return Solved([], False)
    control.ground([("base", [])])

    found: dict[Answer, int] = {}
    proved = False

    def keep(model: clingo.Model) -> None:
        nonlocal proved
        atoms = sorted(tuple(a.number for a in s.arguments) for s in model.symbols(shown=True))
        found[tuple(atoms)] = sum(model.cost)
        proved = proved or model.optimality_proven

    # A blocking solve would take the whole process down on Ctrl-C.
    with control.solve(on_model=keep, async_=True) as handle:
        while not handle.wait(0.02):
            if deadline.passed():
                handle.cancel()
        result = handle.get()
    least = min(found.values(), default=0)
    exhausted = result.exhausted and not result.interrupted
    return Solved([a for a, cost in found.items() if cost == least], proved or exhausted)

"""Runs one of the package's encodings in clingo, with effort counted in conflicts."""

import functools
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
    name: str,
    facts: Iterable[Fact],
    *,
    bound: int,
    conflicts: int | None,
    deadline: Deadline,
    answers: int = 1,
) -> Solved:
    """Looks for up to `answers` optimal answer sets that cost at most `bound`.

    A limit on conflicts, unlike one on seconds, gives the same result on every run.
    """
    options = [f"--opt-mode=optN,{bound}", "--opt-strategy=usc", f"--models={answers}"]
    if conflicts is not None:
        options.append(f"--solve-limit={conflicts}")
    # Facts hold only whole numbers, and as text they load ten times as fast as through symbols.
    text = "".join(f"{fact}({','.join(map(str, numbers))})." for fact, *numbers in facts)
    return _solve(f"{text}\n{encoding(name)}", options, deadline)


def optimum(program: str, conflicts: int) -> Solved:
    """The best answer set that branch and bound finds, guided by the program's own heuristics."""
    return _solve(program, ["--heuristic=Domain", f"--solve-limit={conflicts}"], Deadline())


@functools.cache
def encoding(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def _solve(program: str, options: list[str], deadline: Deadline) -> Solved:
    control = clingo.Control([*options, "--warn=none"])
    control.add(program)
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

"""The learning tasks of Twelker's thesis (2017), rebuilt as `.las` text."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dvae.errors import DvaeError

HOME = """
#modeh(1, workFromHome(var(person))). #modeb(1, sick(var(person))).
sick(bob; marga).
#pos({workFromHome(bob), sick(bob)}, {}). #pos({workFromHome(marga), sick(marga)}, {}).
"""
"""Example 2.1.15."""

BICYCLES = (("soft", "thin"), ("soft", "thick"), ("hard", "thin"), ("hard", "thick"))
"""Example 2.1.16: saddle and tire, from the best to the worst."""

CHAIRS = (
    "2122>2111 2121>1211 2221>1212 2221>1112 2121>1111 2122>1111 1122>2212 1121>2111 "
    "2221>1211 2222>1212 2221>1111 2222>2211 1122>1212 1121>1212 1121>1212 1221>2112"
)
"""Appendix D.1: each chair's class in four latents, of which the third is leg style."""

_TRUTH = ("yes", "no")
_SHAPES = ("round", "square", "octagon")
_ATTRIBUTES: tuple[tuple[str, str, tuple[str, ...]], ...] = (
    ("head_shape", "shape", _SHAPES),
    ("body_shape", "shape", _SHAPES),
    ("is_smiling", "truth", _TRUTH),
    ("holding", "item", ("sword", "balloon", "flag")),
    ("jacket_color", "color", ("red", "yellow", "green", "blue")),
    ("has_tie", "truth", _TRUTH),
)
_TYPES = {kind: values for _, kind, values in _ATTRIBUTES}


class Robot(NamedTuple):
    monk: bool
    values: tuple[int, ...]


def bicycle() -> str:
    lines = ["#modeo(1, saddle(const(s))). #modeo(1, tire(const(t))). #weight(1)."]
    lines += ["#constant(s, (soft; hard)). #constant(t, (thin; thick))."]
    facts = [f"{{saddle({saddle}). tire({tire}).}}" for saddle, tire in BICYCLES]
    return "\n".join(lines + [f"#order({facts[k]}, {facts[k + 1]})." for k in range(3)])


def leg_style() -> str:
    lines = [f"#modeo(1, attr({latent}, const(val)))." for latent in range(1, 5)]
    lines += ["#modeo(attr(const(att), var(v))). #constant(att, 1..4). #constant(val, 1..2)."]
    lines += ["#weight(1). #weight(v)."]
    for number, pair in enumerate(CHAIRS.split(), 1):
        sides = (" ".join(f"attr({k},{c})." for k, c in enumerate(s, 1)) for s in pair.split(">"))
        lines.append("#order(p{}@5, {{{}}}, {{{}}}).".format(number, *sides))
    return "\n".join(lines)


def read_robots(path: Path) -> list[Robot]:
    """A file of the UCI's MONK's problems: the class, six attributes and an id on each line."""
    robots = []
    for number, line in enumerate(path.read_text(errors="replace").splitlines(), 1):
        cells = line.split()[:7]
        allowed = ["01", *("1234"[: len(values)] for *_, values in _ATTRIBUTES)]
        if len(cells) == 7 and all(c in tuple(ok) for c, ok in zip(cells, allowed, strict=True)):
            robots.append(Robot(cells[0] == "1", tuple(map(int, cells[1:]))))
        elif cells:
            raise DvaeError(f"{path}, line {number}: not a robot. Use the UCI's file unchanged.")
    return robots


def monks(robots: Sequence[Robot], *, constants: bool, penalty: int | None) -> str:
    """With the bias of appendix D.3 if `constants`, and else with that of D.2."""
    lines = ["#modeh(monk)."]
    for name, kind, _ in _ATTRIBUTES:
        if not constants:
            lines.append(f"#modeb(1, {name}(var({kind})), (positive)).")
        elif kind == "truth":
            lines.append(f"#modeb(1, {name}).")
        else:
            lines.append(f"#modeb(1, {name}(var({kind}))). #modeb(1, {name}(const({kind}))).")
    for kind, values in _TYPES.items():
        recall = 2 if kind in ("shape", "truth") else 1
        for code, value in enumerate(values, 1):
            if not constants:
                lines.append(f"#modeb({recall}, {value}(var({kind}))). {value}({code}).")
            elif kind != "truth":
                lines.append(f"#constant({kind}, {value}).")
    for number, robot in enumerate(robots, 1):
        facts = []
        for (name, kind, values), code in zip(_ATTRIBUTES, robot.values, strict=True):
            if constants and kind == "truth":
                facts += [f"{name}."] * (code == 1)
            else:
                facts.append(f"{name}({values[code - 1] if constants else code}).")
        sets = "{monk}, {}" if robot.monk else "{}, {monk}"
        paid = f"@{penalty}" if penalty else ""
        lines.append(f"#pos(robot{number}{paid}, {sets}, {{{' '.join(facts)}}}).")
    return "\n".join(lines)

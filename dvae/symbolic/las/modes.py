"""From mode declarations to literals, and from literals to bodies with their variables."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby, permutations, product
from typing import NamedTuple

from clingo import Symbol, ast
from clingo.ast import AST, ASTType

from dvae.symbolic.language.asp import HERE, term
from dvae.symbolic.las.programs import walk
from dvae.symbolic.las.rules import Part, Parts
from dvae.symbolic.las.task import Mode

logger = logging.getLogger(__name__)

MAX_LITERALS = 100_000  # That the constants of one mode may yield.
MAX_STEPS = 100_000  # In giving variables to one body.
_INVERTIBLE = (ast.BinaryOperator.Plus, ast.BinaryOperator.Minus, ast.BinaryOperator.Multiplication)
_UNORDERED = (ast.ComparisonOperator.Equal, ast.ComparisonOperator.NotEqual)


class TooManyVariables(Exception):
    """One body has too many ways to share its variables."""


class Shape(NamedTuple):
    """All that decides how a literal's variables may be chosen."""

    types: tuple[str, ...]
    binding: tuple[int, ...]  # The places that make their variable safe.
    distinct: bool
    symmetric: bool


class Template:
    """A mode with its constants and its sign chosen."""

    def __init__(
        self, mode: Mode, shape: Shape, constants: Sequence[Symbol], negated: bool, parts: Parts
    ) -> None:
        self.mode, self.shape, self.negated = mode, shape, negated
        self._constants, self._parts = constants, parts
        self._made: dict[tuple[int, ...], tuple[Part, Part]] = {}

    def make(self, variables: tuple[int, ...]) -> tuple[Part, Part]:
        """The literal with these variables, and its atom."""
        if variables not in self._made:
            names = (ast.Variable(HERE, f"V{number + 1}") for number in variables)
            plain = _Filler(names, map(term, self._constants))(self.mode.literal)
            signed = plain.update(sign=ast.Sign.Negation) if self.negated else plain
            self._made[variables] = self._parts(signed), self._parts(plain)
        return self._made[variables]


class Assignment(NamedTuple):
    """Variables for a body.

    Attributes:
        arguments: For each literal, its variables, numbered from 0 as they first occur.
        types: Of each variable.
        renamings: Those that map the body onto itself, the identity apart.
        idle: Sets of variables. Unless the head uses one of each, some literal says nothing new.
    """

    arguments: tuple[tuple[int, ...], ...]
    types: tuple[str, ...]
    renamings: tuple[tuple[int, ...], ...]
    idle: tuple[frozenset[int], ...]


def templates(mode: Mode, constants: Mapping[str, list[Symbol]], parts: Parts) -> list[Template]:
    holes = list(_holes(mode.literal, True))
    kinds = [str(node.arguments[0]) for node, _ in holes if node.name == "const"]
    for kind in dict.fromkeys(kinds):
        if kind not in constants:
            logger.warning(
                "%s: no constant has type %s, so this mode yields no rule. Add #constant(%s, ...). "
                "Types are not predicates, as they are in FastLAS.",
                *(mode.place, kind, kind),
            )
    values = [list(dict.fromkeys(constants.get(kind, []))) for kind in kinds]
    if (count := math.prod(map(len, values))) > MAX_LITERALS:
        raise mode.place.error(
            f"this mode yields {count:,} literals, and the limit is {MAX_LITERALS:,}. Declare "
            "fewer constants, or use var(type) for one of them."
        )
    slots = [(str(node.arguments[0]), binds) for node, binds in holes if node.name == "var"]
    types = tuple(kind for kind, _ in slots)
    inner = mode.literal.atom
    compares = inner.ast_type == ASTType.Comparison
    alike = len(types) == 2 and types[0] == types[1]
    # V1 < V1 is never of use, and V2 != V1 is V1 != V2.
    mirrored = compares and alike and not kinds and inner.term == inner.guards[0].term
    distinct = mirrored or (len(types) == 2 and "anti_reflexive" in mode.options)
    symmetric = alike and "symmetric" in mode.options
    symmetric |= mirrored and inner.guards[0].comparison in _UNORDERED
    signs = [False]
    if mode.kind in ("b", "o") and not compares:
        signs = [False] * ("negative" not in mode.options) + [True] * (
            "positive" not in mode.options
        )
    found = []
    for negated in signs:
        binding = tuple(k for k, (_, b) in enumerate(slots) if b and not (negated or compares))
        shape = Shape(types, binding, distinct, symmetric)
        found += [Template(mode, shape, chosen, negated, parts) for chosen in product(*values)]
    return found


def fits(shape: Shape, variables: Sequence[int]) -> bool:
    return not (shape.distinct and variables[0] == variables[1]) and not (
        shape.symmetric and variables[0] > variables[1]
    )


@lru_cache(maxsize=4096)
def assignments(shapes: tuple[Shape, ...], twins: tuple[int, ...], maxv: int) -> list[Assignment]:
    """Every safe way to give variables to a body, up to their names.

    Neighbouring literals with equal `twins` come from one template, and may be exchanged.
    """
    if not any(shape.types for shape in shapes):
        return [Assignment(((),) * len(shapes), (), (), ())]
    if {t for s in shapes for t in s.types} - {s.types[k] for s in shapes for k in s.binding}:
        return []
    runs = [list(run) for _, run in groupby(range(len(shapes)), twins.__getitem__)]
    exchanges = math.prod(math.factorial(len(run)) for run in runs)
    found, seen, steps = [], set(), 0
    for arguments, types in _numberings(shapes, (), maxv):
        steps += 1
        if steps > MAX_STEPS:
            raise TooManyVariables
        bound = {
            own[k] for shape, own in zip(shapes, arguments, strict=True) for k in shape.binding
        }
        repeats = len(set(zip(twins, arguments, strict=True))) < len(shapes)
        if len(bound) < len(types) or repeats or arguments in seen:
            continue
        steps += exchanges
        if steps > MAX_STEPS:
            raise TooManyVariables
        renamings = set()
        for orders in product(*map(permutations, runs)):
            names: dict[int, int] = {}
            image = tuple(
                tuple(names.setdefault(v, len(names)) for v in arguments[k])
                for order in orders
                for k in order
            )
            seen.add(image)
            if image == arguments and list(names) != sorted(names):
                renamings.add(tuple(names[v] for v in range(len(types))))
        found.append(Assignment(arguments, types, tuple(renamings), _idle(arguments, runs)))
    return found


def _numberings(
    shapes: Sequence[Shape], types: tuple[str, ...], maxv: int
) -> Iterator[tuple[tuple[tuple[int, ...], ...], tuple[str, ...]]]:
    def own(
        wanted: Sequence[str], known: tuple[str, ...]
    ) -> Iterator[tuple[tuple[int, ...], tuple[str, ...]]]:
        if not wanted:
            yield (), known
            return
        options = [(v, known) for v, kind in enumerate(known) if kind == wanted[0]]
        for variable, now in options + [(len(known), (*known, wanted[0]))] * (len(known) < maxv):
            for rest, last in own(wanted[1:], now):
                yield (variable, *rest), last

    if not shapes:
        yield (), types
        return
    for first, known in own(shapes[0].types, types):
        if fits(shapes[0], first):
            for rest, last in _numberings(shapes[1:], known, maxv):
                yield (first, *rest), last


def _idle(
    arguments: Sequence[tuple[int, ...]], runs: list[list[int]]
) -> tuple[frozenset[int], ...]:
    """Finds literals that become a twin when the variables that only they use are renamed."""
    idle = []
    for run in runs:
        for k, twin in permutations(run, 2):
            elsewhere = {v for j, own in enumerate(arguments) if j != k for v in own}
            renamed = {(v, w) for v, w in zip(arguments[k], arguments[twin], strict=True)}
            moved = frozenset(v for v, w in renamed if v != w)
            if len(renamed) == len(set(arguments[k])) and not moved & elsewhere:
                idle.append(moved)
    return tuple(idle)


def _is_hole(node: AST) -> bool:
    function = node.ast_type == ASTType.Function
    return function and node.name in ("var", "const") and len(node.arguments) == 1


def _holes(node: AST, binds: bool) -> Iterator[tuple[AST, bool]]:
    """The placeholders from left to right, and whether matching an atom gives each a value."""
    if _is_hole(node):
        yield node, binds
        return
    if node.ast_type == ASTType.BinaryOperation:
        inner = [part for part in walk(node) if _is_hole(part)]
        times = node.operator_type == ast.BinaryOperator.Multiplication
        plain = len(inner) == 1 and "0" not in (str(node.left), str(node.right))
        binds &= node.operator_type in _INVERTIBLE and (plain or not times)
        binds &= sum(part.name == "var" for part in inner) == 1
    elif node.ast_type == ASTType.UnaryOperation:
        binds &= node.operator_type == ast.UnaryOperator.Minus
    for key in node.child_keys:
        child = getattr(node, key)
        for item in [child] if isinstance(child, AST) else child or ():
            yield from _holes(item, binds)


class _Filler(ast.Transformer):
    def __init__(self, variables: Iterator[AST], constants: Iterator[AST]) -> None:
        self._values = {"var": variables, "const": constants}

    def visit_Function(self, node: AST) -> AST:
        if _is_hole(node):
            return next(self._values[node.name])
        return node.update(**self.visit_children(node))

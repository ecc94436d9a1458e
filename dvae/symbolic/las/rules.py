"""Candidate rules. A space has many, so they share their parts and become ASP only on demand."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import clingo
from clingo import ast
from clingo.ast import AST, ASTType

from dvae.symbolic.las.programs import HERE, predicates, term, walk

FALSE = ast.Literal(HERE, ast.Sign.NoSign, ast.BooleanConstant(False))


class Part:
    """A head, a literal or a term. `Parts` makes equal ones identical, so comparing is cheap."""

    def __init__(self, node: AST) -> None:
        self.node = node

    @cached_property
    def variables(self) -> frozenset[str]:
        found = (node.name for node in walk(self.node) if node.ast_type == ASTType.Variable)
        return frozenset(found) - {"_"}

    @cached_property
    def predicates(self) -> set[str]:
        return predicates(self.node)

    @cached_property
    def is_choice(self) -> bool:
        return self.node.ast_type == ASTType.Aggregate


class Parts(dict[str, Part]):
    def __call__(self, node: AST) -> Part:
        return self.setdefault(str(node), Part(node))


class Feature(NamedTuple):
    """A sum over an answer set: of `weight` (or 1), once for each value of `terms` in the body.

    When `terms` is None, they are all the body's variables.
    """

    body: tuple[Part, ...]
    weight: Part | None = None
    terms: tuple[Part, ...] | None = None

    def tuple_terms(self) -> list[AST]:
        if self.terms is not None:
            return [part.node for part in self.terms]
        names = sorted({name for part in self.body for name in part.variables})
        return [ast.Variable(HERE, name) for name in names]

    def weight_term(self) -> AST:
        return term(1) if self.weight is None else self.weight.node


class Cost(NamedTuple):
    """What a weak constraint adds to its level: `factor` times the feature."""

    feature: Feature
    factor: int
    level: int


class Rule(NamedTuple):
    """A weak constraint if it has a cost; otherwise a constraint if it has no head."""

    length: int
    head: Part | None
    body: tuple[Part, ...]
    cost: Cost | None = None

    def text(self, name: clingo.Symbol | None = None) -> str:
        """As plain ASP. A name keeps a weak constraint's tuples apart from all others."""
        body = [part.node for part in self.body]
        if self.cost is None:
            rule = str(ast.Rule(HERE, self.head.node if self.head else FALSE, body))
            return rule.removeprefix("#false ")
        feature, factor, level = self.cost
        weight = feature.weight_term() if feature.weight else term(factor)
        if feature.weight and factor < 0:
            weight = ast.UnaryOperation(HERE, ast.UnaryOperator.Minus, weight)
        terms = ([] if name is None else [term(name)]) + feature.tuple_terms()
        return str(ast.Minimize(HERE, weight, term(level), terms, body))

    def guarded(self, guard: AST) -> Iterator[AST]:
        """Statements that act as this rule where `guard` holds, and do nothing elsewhere."""
        body = [*(part.node for part in self.body), guard]
        if self.head is None or not self.head.is_choice:
            yield ast.Rule(HERE, self.head.node if self.head else FALSE, body)
            return
        # With the bounds apart, no auxiliary atom of the grounder depends on the guard. That lets
        # one answer set speak against every hypothesis that keeps it.
        head = self.head.node
        yield ast.Rule(HERE, ast.Aggregate(HERE, None, head.elements, None), body)
        if head.left_guard or head.right_guard:
            yield ast.Rule(HERE, FALSE, [*body, ast.Literal(HERE, ast.Sign.Negation, head)])


def from_statement(length: int, statement: AST, parts: Parts) -> Rule:
    body = tuple(map(parts, statement.body))
    if statement.ast_type == ASTType.Rule:
        head = statement.head
        return Rule(length, None if head == FALSE else parts(head), body)
    weight, terms = str(statement.weight), tuple(map(parts, statement.terms))
    if weight.removeprefix("-").isdigit():
        feature, factor = Feature(body, None, terms), int(weight)
    else:
        feature, factor = Feature(body, parts(statement.weight), terms), 1
    return Rule(length, None, body, Cost(feature, factor, int(str(statement.priority))))


def printed(rules: Sequence[Rule], *, beside_others: bool) -> list[str]:
    """A hypothesis, one rule a line: weak constraints come last, the most important first.

    They are numbered as ILASP 3 does; or, `beside_others` that may use numbers, named learnt(N).
    """
    weak = sorted((r for r in rules if r.cost), key=lambda r: -r.cost.level if r.cost else 0)
    names = [clingo.Number(n) for n in range(1, len(weak) + 1)]
    if beside_others:
        names = [clingo.Function("learnt", [name]) for name in names]
    lines = [rule.text() for rule in rules if not rule.cost]
    return lines + [rule.text(name) for rule, name in zip(weak, names, strict=True)]

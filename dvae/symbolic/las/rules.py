"""Candidate rules. A space has many, so they share their parts and become ASP only on demand."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import clingo
from clingo import ast
from clingo.ast import AST, ASTType

from dvae.symbolic.language.asp import HERE, term
from dvae.symbolic.language.english import listed
from dvae.symbolic.las.programs import predicates, walk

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


class Parts(dict[tuple[ASTType, str], Part]):
    """Interns parts. The literal `a` and the term `a` print alike, but are different parts."""

    def __call__(self, node: AST) -> Part:
        return self.setdefault((node.ast_type, str(node)), Part(node))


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

    def english(self) -> str:
        condition = listed([str(part.node) for part in self.body])
        if self.cost is not None:
            feature, factor, level = self.cost
            amount = feature.weight.node if feature.weight else abs(factor)
            cases = "for each case of" if any(part.variables for part in self.body) else "if"
            verb = "gain" if factor < 0 else "pay"
            return f"At level {level}, {verb} {amount}{f' {cases} {condition}' * bool(self.body)}."
        if self.head is None:
            return f"It is never so that {condition or 'anything holds'}."
        head = self.head.node
        said = f"Conclude {head}"
        guards = [head.left_guard, head.right_guard] if self.head.is_choice else [None]
        if all(g and g.comparison == ast.ComparisonOperator.LessEqual for g in guards):
            count = " to ".join(dict.fromkeys(str(guard.term) for guard in guards if guard))
            said = f"Choose {count} of {listed([str(element) for element in head.elements])}"
        elif self.head.is_choice:
            said = f"Choose {head}"
        return f"{said} if {condition}." if self.body else f"{said}."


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


def in_order(rules: Sequence[Rule]) -> list[Rule]:
    """Weak constraints come last, the most important first."""
    return sorted(rules, key=lambda rule: (1, -rule.cost.level) if rule.cost else (0, 0))


def printed(rules: Sequence[Rule], *, beside_others: bool) -> list[str]:
    """A hypothesis, one rule a line.

    Weak constraints are numbered as ILASP 3 does; or, `beside_others` that may use numbers, are
    named learnt(N).
    """
    lines = []
    for number, rule in enumerate(in_order(rules), 1 - sum(not rule.cost for rule in rules)):
        name = clingo.Number(number)
        lines.append(rule.text(clingo.Function("learnt", [name]) if beside_others else name))
    return lines

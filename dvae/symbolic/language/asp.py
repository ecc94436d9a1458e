"""Literals, rules and items as ASP, built on clingo's syntax tree so that text stays text."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction

import clingo
from clingo import ast

from dvae.symbolic.language.columns import Column, Literal, number
from dvae.tables.items import ItemTable

LARGEST = 10**9
HERE = ast.Location(ast.Position("<dvae>", 1, 1), ast.Position("<dvae>", 1, 1))
_COMPARISONS = {
    "!=": ast.ComparisonOperator.NotEqual,
    "<=": ast.ComparisonOperator.LessEqual,
    ">=": ast.ComparisonOperator.GreaterEqual,
}


def scaled(column: Column, cell: str) -> int:
    """The integer that stands for an ordered value, held within clingo's range."""
    if column.order:
        return column.order.index(cell) + 1
    return max(-LARGEST, min(LARGEST, round(Decimal(cell).scaleb(column.decimals))))


def symbol(column: Column, cell: str) -> clingo.Symbol:
    if column.ordered:
        return clingo.Number(scaled(column, cell))
    value = number(cell)
    if value is not None and abs(value) <= LARGEST and str(int(value)) == cell:
        return clingo.Number(int(value))
    return clingo.String(cell)


def weak_constraint(
    literals: Sequence[Literal],
    weight: int,
    level: int,
    name: int,
    columns: Mapping[str, Column],
    rate: Fraction = Fraction(1),
) -> str:
    """One weak constraint. `name` tells rules apart, since clingo pays for equal tuples once.

    The cost is the weight times `rate`; for a scale, that much for each unit of its value.
    """
    cost = _cost(literals, weight, columns, rate)
    return str(ast.Minimize(HERE, cost, term(level), [term(name)], _body(literals, columns)))


def cost_rule(
    literals: Sequence[Literal],
    weight: int,
    name: int,
    columns: Mapping[str, Column],
    rate: Fraction,
) -> str:
    """The same cost as an atom, `cost(name,Cost)`."""
    head = atom("cost", term(name), _cost(literals, weight, columns, rate))
    return str(ast.Rule(HERE, head, _body(literals, columns)))


def threshold_rule(label: str, most_cost: int) -> str:
    """Gives the label where the `cost/2` atoms add up to no more than this."""
    name, cost = ast.Variable(HERE, "R"), ast.Variable(HERE, "C")
    element = ast.BodyAggregateElement([cost, name], [atom("cost", name, cost)])
    limit = ast.Guard(ast.ComparisonOperator.GreaterEqual, term(most_cost))
    total = ast.BodyAggregate(HERE, limit, ast.AggregateFunction.Sum, [element], None)
    body = [ast.Literal(HERE, ast.Sign.NoSign, total)]
    return str(ast.Rule(HERE, atom("label", term(label)), body))


def _cost(
    literals: Sequence[Literal], weight: int, columns: Mapping[str, Column], rate: Fraction
) -> ast.AST:
    cost = term(weight * rate.numerator)
    if literals[0].graded:
        # An unknown value has no fact and so costs 0, which the offset makes the median's cost.
        middle = scaled(columns[literals[0].attribute], literals[0].value)
        sides = [ast.Variable(HERE, "V1"), term(middle)]
        left, right = sides if literals[0].operator == "less" else reversed(sides)
        cost = ast.BinaryOperation(HERE, ast.BinaryOperator.Minus, left, right)
        if rate.denominator > 1:
            divisor = term(rate.denominator)
            cost = ast.BinaryOperation(HERE, ast.BinaryOperator.Division, cost, divisor)
        if (factor := -weight * rate.numerator) != 1:
            cost = ast.BinaryOperation(HERE, ast.BinaryOperator.Multiplication, term(factor), cost)
    return cost


def normal_rule(
    head: tuple[str, *tuple[str | int | clingo.Symbol, ...]],
    literals: Sequence[Literal] = (),
    columns: Mapping[str, Column] | None = None,
    unless: tuple[str, str] | None = None,
) -> str:
    name, *arguments = head
    body = _body(literals, columns or {})
    if unless is not None:
        body.append(atom(unless[0], term(unless[1])).update(sign=ast.Sign.Negation))
    return str(ast.Rule(HERE, atom(name, *map(term, arguments)), body))


def item_program(
    items: ItemTable, columns: Sequence[Column], shown: Sequence[str]
) -> Iterator[str]:
    """A program with one answer set for each item, holding `item/1` and that item's values."""
    chosen = [atom("item", term(item)) for item in items.ids]
    one = ast.Guard(ast.ComparisonOperator.Equal, term(1))
    options = [ast.ConditionalLiteral(HERE, option, []) for option in chosen]
    yield str(ast.Rule(HERE, ast.Aggregate(HERE, one, options, None), []))
    for column in columns:
        for option, cell in zip(chosen, items.columns[column.name], strict=True):
            if cell is not None:
                value = atom("value", term(column.name), term(symbol(column, cell)))
                yield str(ast.Rule(HERE, value, [option]))
    yield from (str(ast.ShowSignature(HERE, name, 1, True)) for name in shown)


def _body(literals: Sequence[Literal], columns: Mapping[str, Column]) -> list[ast.AST]:
    body = []
    variables: dict[str, ast.AST] = {}
    for literal in literals:
        if columns[literal.attribute].derived:
            defined = ast.SymbolicAtom(term(clingo.parse_term(literal.attribute)))
            sign = ast.Sign.NoSign if literal.value == "yes" else ast.Sign.Negation
            body.append(ast.Literal(HERE, sign, defined))
            continue
        attribute = term(literal.attribute)
        value = term(symbol(columns[literal.attribute], literal.value))
        if literal.operator == "=":
            body.append(atom("value", attribute, value))
            continue
        if literal.attribute not in variables:
            variables[literal.attribute] = ast.Variable(HERE, f"V{len(variables) + 1}")
            body.append(atom("value", attribute, variables[literal.attribute]))
        if not literal.graded:
            guard = ast.Guard(_COMPARISONS[literal.operator], value)
            test = ast.Comparison(variables[literal.attribute], [guard])
            body.append(ast.Literal(HERE, ast.Sign.NoSign, test))
    return body


def atom(name: str, *arguments: ast.AST) -> ast.AST:
    function = ast.Function(HERE, name, list(arguments), False)
    return ast.Literal(HERE, ast.Sign.NoSign, ast.SymbolicAtom(function))


def term(value: str | int | clingo.Symbol) -> ast.AST:
    if isinstance(value, str):
        value = clingo.String(value)
    elif isinstance(value, int):
        value = clingo.Number(value)
    return ast.SymbolicTerm(HERE, value)

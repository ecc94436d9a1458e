"""Applies `#bias`: a rule stays if the bias has an answer set beside the facts that describe it."""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib import resources
from itertools import permutations

import clingo
from clingo import Function, Number, Symbol, ast
from clingo.ast import AST, ASTType

from dvae.symbolic.las import programs
from dvae.symbolic.las.rules import Part, Rule
from dvae.symbolic.las.task import Task

_CHUNK = 400
_RELATIONS = (">", "<", "<=", ">=", "!=", "=")
_OPERATIONS = ("^", "?", "&", "+", "-", "*", "/", "\\", "**")


def allowed(rules: list[Rule], task: Task) -> list[Rule]:
    """The rules that pass under some numbering of their variables."""
    if not task.bias:
        return rules
    # Only a bias that names a variable, or orders two, can tell numberings apart.
    nodes = [node for statement in task.bias for node in programs.walk(statement)]
    renumber = any(
        (node.ast_type == ASTType.Function and node.name == "var__")
        or (node.ast_type == ASTType.Guard and _RELATIONS[node.comparison][0] in "<>")
        for node in nodes
    )
    describer, kept = _Describer(), []
    for start in range(0, len(rules), _CHUNK):
        chunk = rules[start : start + _CHUNK]
        variants = []
        for index, rule in enumerate(chunk):
            numbers = range(1, len({v for part in rule.body for v in part.variables}) + 1)
            for numbering in permutations(numbers) if renumber else [tuple(numbers)]:
                variants.append((index, list(describer.facts(rule, numbering))))
        kept += [chunk[index] for index in sorted(_passing(variants, task))]
    return kept


def _passing(variants: Sequence[tuple[int, list[Symbol]]], task: Task) -> set[int]:
    control = clingo.Control(["--warn=none", "--models=0", "--project", "--opt-mode=ignore"])
    with control.backend() as backend:
        for number, (index, facts) in enumerate(variants):
            for fact in facts:
                says = Function("_dvae_says", [Number(index), Number(number), fact])
                backend.add_rule([backend.add_atom(says)])
    control.add(resources.files(__package__).joinpath("bias.lp").read_text(encoding="utf-8"))
    own = (s for s in task.bias if s.ast_type in (ASTType.Rule, ASTType.Definition))
    programs.load(control, task.definitions, own).ground([("base", [])])
    with control.solve(yield_=True) as models:
        return {model.symbols(shown=True)[0].arguments[0].number for model in models}


class _Describer:
    def __init__(self) -> None:
        self._symbol = cache(lambda part, numbering: _symbol(part.node, numbering))

    def facts(self, rule: Rule, numbering: tuple[int, ...]) -> Iterator[Symbol]:
        def fact(name: str, part: Part) -> Symbol:
            return Function(name, [self._symbol(part, numbering)])

        yield from (fact("weak_body" if rule.cost else "body", part) for part in rule.body)
        if rule.cost:
            feature, factor, level = rule.cost
            weight = self._symbol(feature.weight, numbering) if feature.weight else Number(factor)
            if feature.weight and factor < 0:
                weight = Function(weight.name, weight.arguments, False)
            yield from (Function("weight", [weight]), Function("priority", [Number(level)]))
        elif rule.head and rule.head.is_choice:
            head = rule.head.node
            yield from (Function("in_head", [_symbol(e.literal, numbering)]) for e in head.elements)
            yield Function("lb", [head.left_guard.term.symbol])
            yield Function("ub", [head.right_guard.term.symbol])
        elif rule.head:
            yield fact("head", rule.head)


def _symbol(node: AST, numbering: tuple[int, ...]) -> Symbol:
    def inner(*nodes: AST) -> list[Symbol]:
        return [_symbol(child, numbering) for child in nodes]

    match node.ast_type:
        case ASTType.Literal:
            [atom] = inner(node.atom)
            return Function("naf", [atom]) if node.sign == ast.Sign.Negation else atom
        case ASTType.SymbolicAtom:
            return inner(node.symbol)[0]
        case ASTType.Comparison:
            relation = clingo.String(_RELATIONS[node.guards[0].comparison])
            return Function("op__", [relation, *inner(node.term, *(g.term for g in node.guards))])
        case ASTType.BinaryOperation:
            operation = clingo.String(_OPERATIONS[node.operator_type])
            return Function("op__", [operation, *inner(node.left, node.right)])
        case ASTType.UnaryOperation:
            [value] = inner(node.argument)
            if node.operator_type != ast.UnaryOperator.Minus:
                return Function("op__", [clingo.String("-~|"[node.operator_type]), value])
            if value.type == clingo.SymbolType.Number:
                return Number(-value.number)
            if value.type == clingo.SymbolType.Function:
                return Function(value.name, value.arguments, not value.positive)
            return value
        case ASTType.Variable:
            number = 0 if node.name == "_" else numbering[int(node.name[1:]) - 1]
            return Function("var__", [Number(number)])
        case ASTType.Function:
            return Function(node.name, inner(*node.arguments))
    return node.symbol

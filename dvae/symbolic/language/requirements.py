"""Reads a user's own constraints on a rule, which join the task that clingo solves."""

from collections.abc import Collection
from typing import NamedTuple

import clingo
from clingo import ast

from dvae.errors import DvaeError
from dvae.symbolic.language.user_programs import checked_text
from dvae.symbolic.las.programs import walk
from dvae.tables.items import ItemTable, no_such_column

_PREDICATES = ("uses", "plus", "minus")
_MOST_VARIABLES, _MOST_CONSTRAINTS, _MOST_COLUMNS = 2, 200, 24
# With nothing else, a constraint grounds over the shortlist's columns alone, and cannot fail.
_UNBOUNDED = (
    ast.ASTType.Interval,
    ast.ASTType.BinaryOperation,
    ast.ASTType.UnaryOperation,
    ast.ASTType.Pool,
)


class Requirements(NamedTuple):
    """Checked constraints, and the columns that they name."""

    text: str = ""
    columns: tuple[str, ...] = ()


def read_requirements(path: str, items: ItemTable, unordered: Collection[str]) -> Requirements:
    """The `unordered` columns have several classes, so that no rule prefers more of them."""
    text, statements = checked_text(path), list[ast.AST]()
    ast.parse_string(text, statements.append)
    statements = [one for one in statements if one.ast_type != ast.ASTType.Program]
    columns: dict[str, None] = {}
    meaningless = {
        f"{way}({clingo.String(name)})" for way in ("plus", "minus") for name in unordered
    }
    for statement in statements:
        if not _is_constraint(statement):
            raise DvaeError(
                f"{path}: cannot use `{str(statement)[:100]}`. Give only constraints over uses/1, "
                f"plus/1 and minus/1, with no arithmetic and at most {_MOST_VARIABLES} variables, "
                'such as :- uses("price"), minus("size").'
            )
        for node in walk(statement):
            if str(node) in meaningless:
                raise DvaeError(
                    f"{path}: {node} has no meaning, because that column's values have no order. "
                    "Use uses/1, or give the order with --ordered."
                )
            if (
                node.ast_type == ast.ASTType.SymbolicTerm
                and node.symbol.type != clingo.SymbolType.Number
            ):
                if node.symbol.type != clingo.SymbolType.String:
                    raise DvaeError(f'{path}: {node} is not a column. Quote it, as in "{node}".')
                if node.symbol.string not in items.columns:
                    raise DvaeError(f"{path}: {no_such_column(items, node.symbol.string)}")
                columns[node.symbol.string] = None
    if len(statements) > _MOST_CONSTRAINTS or len(columns) > _MOST_COLUMNS:
        raise DvaeError(
            f"{path}: it may have {_MOST_CONSTRAINTS} constraints on {_MOST_COLUMNS} columns. Keep "
            "fewer, and give columns that rules may never use to --forbid."
        )
    return Requirements(text, tuple(columns))


def _is_constraint(statement: ast.AST) -> bool:
    if statement.ast_type != ast.ASTType.Rule or str(statement.head) != "#false":
        return False
    nodes = list(walk(statement))
    atoms = [node.symbol for node in nodes if node.ast_type == ast.ASTType.SymbolicAtom]
    variables = {node.name for node in nodes if node.ast_type == ast.ASTType.Variable} - {"_"}
    return (
        not any(node.ast_type in _UNBOUNDED for node in nodes)
        and all(atom.ast_type == ast.ASTType.Function for atom in atoms)
        and all(atom.name in _PREDICATES and len(atom.arguments) == 1 for atom in atoms)
        and len(variables) <= _MOST_VARIABLES
    )

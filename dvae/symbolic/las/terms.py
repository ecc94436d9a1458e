"""Reads the numbers and ground terms inside a task's declarations."""

from collections.abc import Sequence

import clingo
from clingo import ast
from clingo.ast import AST, ASTType

from dvae.symbolic.language import asp
from dvae.symbolic.las import programs
from dvae.symbolic.las.tokens import Tokens, number, text

MAX_TERMS = 100_000  # That one range may stand for.


def whole_number(tokens: Tokens, what: str, low: int, high: int) -> int:
    value = number(tokens[0]) if len(tokens) == 1 else None
    if value is None or not low <= value <= high:
        raise tokens[0].error(
            f"{what} is {text(tokens)[:40]}. Give a whole number from {low} to {high:,}."
        )
    return value


def ground_terms(tokens: Tokens, definitions: Sequence[AST]) -> list[clingo.Symbol]:
    """The values of a term without variables. A range has several."""
    first, last = tokens[0], tokens[-1]
    require_term(tokens)
    around = [first._replace(text=t) for t in ("t", "(")], [last._replace(text=t) for t in ")."]
    fact = programs.parse([*around[0], *tokens, *around[1]])
    if not definitions and all(t.kind != "sign" or t.text in "(,)" for t in tokens):
        try:
            return [clingo.parse_term(text(tokens), logger=lambda *_: None)]
        except RuntimeError:
            pass
    programs.require_safe([(first.place, fact)])
    if _spread(fact[0], definitions) > MAX_TERMS:
        raise first.error(f"the ranges here have more than {MAX_TERMS:,} values. Narrow them.")
    atoms = programs.derived(definitions, fact)
    if not 0 < len(atoms) <= MAX_TERMS or any(len(a.arguments) != 1 for a in atoms):
        raise first.error(
            f"{text(tokens)[:40]} has {len(atoms):,} values. Write a term with 1 to {MAX_TERMS:,}."
        )
    return [found.arguments[0] for found in atoms]


def require_term(tokens: Tokens) -> None:
    for token in tokens:
        if token.kind == "word" and not token.text.lstrip("#_'")[:1].islower():
            raise token.error(
                f"{token.text} is a variable, and only ground terms can stand here. Write its "
                "values out, or begin the name with a small letter."
            )
        if token.text in (".", ":-", ":", "{"):
            raise token.error(f"`{token.text}` cannot stand in a term. Put commas between atoms.")


def _spread(fact: AST, definitions: Sequence[AST]) -> int:
    """A bound on the values of a term, found from the ends of its ranges alone."""
    spread = 1
    for node in reversed(list(programs.walk(fact))):
        if node.ast_type == ASTType.Interval and spread <= MAX_TERMS:
            ends = ast.Rule(asp.HERE, asp.atom("t", node.left, node.right), [])
            pairs = (a.arguments for a in programs.derived(definitions, [ends]))
            numeric = (p for p in pairs if p[0].type == p[1].type == clingo.SymbolType.Number)
            spread *= max([1, *(high.number - low.number + 1 for low, high in numeric)])
    return spread

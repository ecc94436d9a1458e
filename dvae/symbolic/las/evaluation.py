"""Runs a user's ASP on the facts of single items. It can kill clingo, so it runs in the worker."""

from collections.abc import Sequence
from typing import Any

import clingo
from clingo.ast import AST, ASTType

from dvae.errors import DvaeError
from dvae.symbolic.las import programs
from dvae.symbolic.las.emit import TESTS
from dvae.symbolic.las.files import TaskFiles
from dvae.symbolic.las.task import Place
from dvae.symbolic.las.tokens import Source, statements, tokenize


def evaluate(path: str, text: str | None, items: Sequence[str]) -> dict[str, Any]:
    """Checks a program as a task's ASP is checked, and solves it with each item's facts.

    Args:
        path: The program's file; or with `text`, only what to call it.
        text: The program, if it is in hand.
        items: Each item's facts.
    """
    found = (
        TaskFiles(path).statements() if text is None else statements(tokenize(Source(path, text)))
    )
    fragments: list[tuple[Place, list[AST]]] = [(s[0].place, programs.parse(s)) for s in found]
    programs.require_safe(fragments)
    parsed = [statement for _, own in fragments for statement in own]
    if not parsed:
        raise DvaeError(f"{path}: it holds no rules. Check that it was saved.")
    defined = {
        name for s in parsed if s.ast_type == ASTType.Rule for name in programs.predicates(s.head)
    }
    if "holds" not in defined and (tests := _emitted_tests(parsed)):
        fragments.append((fragments[0][0], tests))
        parsed, defined = parsed + tests, defined | {"holds"}
    mentioned = set().union(*map(programs.predicates, parsed))
    program = "\n".join(map(str, parsed))
    return {
        "program": program,
        "attributes": _attributes(fragments),
        "predicates": sorted(mentioned),
        "undefined": sorted(mentioned - defined - {"value"}),
        "weighs": any(statement.ast_type == ASTType.Minimize for statement in parsed),
        "answers": [_solve(program, facts) for facts in items],
    }


def _emitted_tests(parsed: Sequence[AST]) -> list[AST]:
    """Defines the `holds/1` atoms that the solution of a task from `--emit_task` mentions."""
    operators, lines = {name: operator for operator, name in TESTS.items()}, []
    for node in (node for statement in parsed for node in programs.walk(statement)):
        if node.ast_type == ASTType.Function and node.name == "holds" and len(node.arguments) == 1:
            test = node.arguments[0]
            known = test.ast_type == ASTType.Function and test.name in operators
            ground = all(part.ast_type != ASTType.Variable for part in programs.walk(test))
            if known and ground and len(test.arguments) == 2:
                column, value = test.arguments
                lines.append(f"{node} :- value({column},V), V {operators[test.name]} {value}.")
    return programs.parse_text("\n".join(dict.fromkeys(lines)))


def _attributes(fragments: Sequence[tuple[Place, Sequence[AST]]]) -> list[str] | None:
    """The columns that `value/2` is asked about, or None if it may be any."""
    names = []
    for place, node in ((p, n) for p, own in fragments for s in own for n in programs.walk(s)):
        if node.ast_type == ASTType.Function and node.name == "value" and len(node.arguments) == 2:
            first = node.arguments[0]
            if first.ast_type != ASTType.SymbolicTerm:
                return None
            if first.symbol.type != clingo.SymbolType.String:
                raise place.error(f'a column goes in quotes. Write value("{first}",...).')
            names.append(first.symbol.string)
    return list(dict.fromkeys(names))


def _solve(program: str, facts: str) -> dict[str, Any] | None:
    """The best answer set's shown atoms and costs by level, and whether it is the only one."""
    control = clingo.Control(["--warn=none", "--opt-mode=optN", "--models=2"])
    control.add(f"{program}\n{facts}")
    control.ground([("base", [])])
    best = []
    with control.solve(yield_=True) as models:
        for model in models:
            if model.optimality_proven or not model.cost:
                shown = [str(s) for s in model.symbols(shown=True) if not s.match("value", 2)]
                labels = [s.arguments[0] for s in model.symbols(atoms=True) if s.match("label", 1)]
                best.append(
                    {
                        "atoms": sorted(shown),
                        "labels": sorted(
                            s.string if s.type == clingo.SymbolType.String else str(s)
                            for s in labels
                        ),
                        "costs": list(zip(model.priority, model.cost, strict=True)),
                    }
                )
    return {**best[0], "only": len(best) == 1} if best else None

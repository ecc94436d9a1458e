"""The ASP inside a task: parsed and checked by clingo, with errors placed in the user's file."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate

import clingo
from clingo import ast
from clingo.ast import AST, ASTType

from dvae.symbolic.las.task import Place
from dvae.symbolic.las.tokens import Token, Tokens, pieces

MAX_OPERATORS = 200  # In one term. clingo recurses once for each, and dies of a deep term.

_ARITHMETIC = frozenset(("+", "-", "*", "/", "\\", "^", "?", "&", "~", "|", ".."))
_MAY_COMPUTE = re.compile(r"[+*/\\^?&~|]|\.\.|(?<!:)-")
CLINGO_WORDS = frozenset(
    f"#{word}"
    for word in (
        *("const", "count", "defined", "external", "false", "heuristic", "inf", "infimum", "max"),
        *("maximise", "maximize", "min", "minimise", "minimize", "program", "project", "show"),
        *("sum", "sup", "supremum", "true"),
    )
)


def parse(tokens: Tokens) -> list[AST]:
    """The statements of a piece of ASP, which may use the older commas between choice atoms."""
    _refuse_hazards(tokens)
    parts = pieces(_modernised(tokens))
    found: list[AST] = []
    messages: list[str] = []
    try:
        ast.parse_string("".join(parts), found.append, logger=lambda _, m: messages.append(m))
    except RuntimeError as error:
        # A message begins "<string>:1:COLUMN-END: error: ", and its columns count bytes.
        where, _, cause = (messages[0] if messages else "").partition(": error: ")
        column = where.rpartition("<string>:1:")[2].partition("-")[0]
        ends = list(accumulate(len(part.encode()) for part in parts))
        index = bisect_left(ends, int(column)) if column.isdigit() else 0
        token = tokens[min(index, len(tokens) - 1)]
        cause = " ".join(cause.partition(", expecting")[0].split()) or "syntax error"
        raise token.error(
            f"clingo cannot read {token.text[:40]!r} here ({cause}). Mend the ASP, and check "
            "that the statement before it ends with a full stop."
        ) from error
    return [statement for statement in found if statement.ast_type != ASTType.Program]


def parse_text(program: str) -> list[AST]:
    """For ASP that dvae printed itself."""
    found: list[AST] = []
    ast.parse_string(program, found.append)
    return found[1:]


def load(control: clingo.Control, *programs: Iterable[AST]) -> clingo.Control:
    with ast.ProgramBuilder(control) as builder:
        for program in programs:
            for statement in program:
                builder.add(statement)
    return control


def derived(*programs: Iterable[AST]) -> list[clingo.Symbol]:
    """The atoms that some facts stand for."""
    control = load(clingo.Control(["--warn=none"]), *programs)
    control.ground([("base", [])])
    return sorted(found.symbol for found in control.symbolic_atoms)


def require_safe(fragments: Sequence[tuple[Place, Sequence[AST]]]) -> None:
    """Refuses the first fragment that clingo would not ground, without grounding any."""

    def complaint(count: int) -> str | None:
        messages: list[str] = []
        control = clingo.Control(["--warn=none"], logger=lambda _, m: messages.append(m))
        try:
            load(control, *(program for _, program in fragments[:count])).ground([])
        except RuntimeError as error:
            return messages[0] if messages else str(error)
        return None

    if complaint(len(fragments)) is None:
        return
    count = bisect_left(range(len(fragments)), True, key=lambda n: complaint(n) is not None)
    lines = (complaint(count) or "").splitlines()
    names = [line.split("'")[1] for line in lines if line.endswith("' is unsafe")]
    cause = lines[0].rpartition("error: ")[2].rstrip(":")
    if names:
        shown = ", ".join(name for name in names if not name.startswith("#")) or "_"
        cause = f"unsafe variable {shown}. Let it occur in a positive literal of the body"
    else:
        cause += ". Mend this statement"
    raise fragments[count - 1][0].error(f"{cause}.")


def undefined_operation(statements: Iterable[AST], constants: Collection[str]) -> AST | None:
    """The first sum, range or the like that no instance can compute, so that clingo drops it."""

    def is_no_number(term: AST) -> bool:
        if term.ast_type == ASTType.SymbolicTerm:
            return term.symbol.type != clingo.SymbolType.Number and str(term) not in constants
        return term.ast_type == ASTType.Function and str(term) not in constants

    dividing = (ast.BinaryOperator.Division, ast.BinaryOperator.Modulo)
    for node in (n for s in statements if _MAY_COMPUTE.search(str(s)) for n in walk(s)):
        if node.ast_type in (ASTType.BinaryOperation, ASTType.Interval):
            by_zero = getattr(node, "operator_type", None) in dividing and str(node.right) == "0"
            if by_zero or is_no_number(node.left) or is_no_number(node.right):
                return node
    return None


def walk(node: AST) -> Iterator[AST]:
    """The node and all below it."""
    yield node
    for key in node.child_keys:
        child = getattr(node, key)
        for item in [child] if isinstance(child, AST) else child or ():
            yield from walk(item)


def predicates(node: AST) -> set[str]:
    """The names of the predicates that a piece of ASP mentions, whatever their sign and arity."""

    def names(term: AST) -> Iterator[str]:
        if term.ast_type == ASTType.Function:
            yield term.name
        elif term.ast_type == ASTType.SymbolicTerm:
            yield term.symbol.name
        else:
            for part in term.arguments if term.ast_type == ASTType.Pool else [term.argument]:
                yield from names(part)

    atoms = (part for part in walk(node) if part.ast_type == ASTType.SymbolicAtom)
    return {name for found in atoms for name in names(found.symbol)}


def _refuse_hazards(tokens: Tokens) -> None:
    operators = [0]
    for index, token in enumerate(tokens):
        before = tokens[index - 1] if index else token
        after = tokens[min(index + 1, len(tokens) - 1)]
        ends_term = before.kind != "sign" or before.text in (")", "|")
        if token.text == "#program" and [t.text for t in tokens[index + 1 :][:2]] != ["base", "."]:
            raise token.error("only `#program base.` is grounded. Move these rules into it.")
        if token.kind == "pragma" or (token.text[0] == "#" and token.text not in CLINGO_WORDS):
            raise token.error(f"{token.text} cannot stand here. Is a full stop missing before it?")
        if token.text == "@" and not ends_term:
            raise token.error("@ would call code, which a task file may not do. Remove it.")
        if token.text == "&" and after.kind == "word" and (not ends_term or before.text == "not"):
            raise token.error("theory atoms are not supported. Remove this one.")
        if token.text == "(":
            operators.append(operators[-1])
        elif token.text == ")":
            operators.pop()
        elif token.text in (",", ";", "."):
            operators[-1] = operators[-2] if len(operators) > 1 else 0
        elif token.text in _ARITHMETIC:
            operators[-1] += 1
            if operators[-1] > MAX_OPERATORS:
                raise token.error(f"a term has more than {MAX_OPERATORS} operators. Split it.")


def _modernised(tokens: Tokens) -> list[Token]:
    """Reads `0{p,q}2` as `0{p;q}2`. A comma after a colon joins conditions, and stays."""
    result = list(tokens)
    separating = [False]
    for index, token in enumerate(tokens):
        if token.kind != "sign":
            continue
        if token.text in "({[":
            named = index > 0 and tokens[index - 1].text[0] in "#+"
            separating.append(token.text == "{" and not named)
        elif token.text in ")}]":
            separating.pop()
        elif token.text == ":":
            separating[-1] = False
        elif token.text == "," and separating[-1]:
            result[index] = token._replace(text=";")
    return result

"""Reads the directives of a task file. Nothing is skipped: what is not understood is refused."""

import difflib
import logging
from collections.abc import Callable

import clingo
from clingo.ast import AST, ASTType, Sign

from dvae.symbolic.las import programs
from dvae.symbolic.las.example_reader import ExampleReader
from dvae.symbolic.las.files import TaskFiles
from dvae.symbolic.las.task import FORMAT_VERSION, MAX_TOTAL, Explicit, Mode, Place, Task
from dvae.symbolic.las.terms import ground_terms, whole_number
from dvae.symbolic.las.tokens import PRAGMA, Source, Token, Tokens, inside, split, text, tokenize

logger = logging.getLogger(__name__)

_BOUNDS = {
    "#maxv": (0, 32),
    "#maxp": (1, 100),
    "#minhl": (0, 16),
    "#maxhl": (0, 16),
    "#max_penalty": (0, MAX_TOTAL),
}
_OPTIONS = ("positive", "negative", "symmetric", "anti_reflexive")
_FLAG = "#disallow_multiple_head_variables"
_FASTLAS = "is FastLAS's dialect, and dvae reads ILASP's."
_DESCRIBING = frozenset(("head", "body", "in_head", "lb", "ub", "weak_body", "weight", "priority"))
_NOT_IN_BIAS = {
    "penalty": f"{_FASTLAS} Remove the #bias: a rule costs its length.",
    "in_body": f"{_FASTLAS} Write body(...) and constrain the space instead.",
    "cost": "in a #bias is not supported. List rules with their own costs as `cost ~ rule.`",
    "allow_disjunction": "is not supported. List disjunctive rules as `length ~ rule.`",
}


def read_task(path: str) -> Task:
    """Reads a task and what it includes. Its ASP can kill clingo, so call this in a child."""
    return _Reader(path).read()


class _Reader:
    def __init__(self, path: str) -> None:
        self.task = Task(path)
        self._fragments: list[tuple[Place, list[AST]]] = []
        self._bias: list[tuple[Place, list[AST]]] = []
        self._given: dict[str, Token] = {}
        self._examples = ExampleReader(self.task, self._fragments)
        self._directives: dict[str, Callable[[Token, list[Tokens]], None]] = {
            **dict.fromkeys(("#modeh", "#modeha", "#modeb", "#modeo"), self._mode),
            **dict.fromkeys(_BOUNDS, self._bound),
            **dict.fromkeys(("#pos", "#neg"), self._examples.example),
            **dict.fromkeys(("#brave_ordering", "#cautious_ordering"), self._examples.ordering),
            "#order": self._examples.order,
            "#constant": self._constant,
            "#weight": self._weight,
            "#bias": self._add_bias,
            PRAGMA: self._pragma,
        }

    def read(self) -> Task:
        task = self.task
        directives = []
        for statement in TaskFiles(task.name).statements():
            first = statement[0]
            if first.text in self._directives or first.text == _FLAG:
                directives.append(statement)
            elif first.text[0] == "#" and first.text not in programs.CLINGO_WORDS:
                known = [*self._directives, _FLAG, *programs.CLINGO_WORDS]
                close = difflib.get_close_matches(first.text, known, 1)
                hint = f"Did you mean {close[0]}?" if close else "Remove it."
                raise first.error(f"unknown directive {first.text[:40]}. {hint}")
            elif _has_length(statement):
                self._explicit(statement)
            else:
                self._background(statement)
        if not (directives or self._fragments):
            raise Place(task.name, 1, 1).error("the file holds no task. Check that it was saved.")
        # Directives come second, since a #const anywhere in the file holds in all of them.
        programs.require_safe([f for f in self._fragments if f[1] and _defines(f[1][0])])
        for statement in directives:
            self._directive(statement)
        self._examples.finish()
        programs.require_safe(self._fragments)
        self._warn_of_undefined_operations()
        self._check_bias()
        if not task.examples:
            logger.warning("%s: the task has no example, so there is nothing to learn.", task.name)
        if task.minhl > task.maxhl and "#maxhl" not in self._given:
            task.maxhl = task.minhl
        if task.minhl > task.maxhl and "#minhl" in self._given:
            raise self._given["#minhl"].error("#minhl is above #maxhl. Lower it.")
        return task

    def _directive(self, statement: Tokens) -> None:
        name = statement[0]
        if [token.text for token in statement] == [_FLAG, "."]:
            self.task.one_head_variable = True
            return
        arguments = inside(statement[1:-1], "(")
        if name.text == _FLAG or not arguments or statement[-1].text != ".":
            form = f"{_FLAG}." if name.text == _FLAG else f"{name.text}(...)."
            raise name.error(f"write `{form}` and end it with a full stop.")
        self._directives[name.text](name, split(arguments))

    def _background(self, statement: Tokens) -> None:
        parsed = programs.parse(statement)
        self._fragments.append((statement[0].place, parsed))
        self.task.background += parsed
        self.task.definitions += filter(_defines, parsed)
        if statement[0].text == "#heuristic":
            logger.warning(
                "%s: #heuristic changes no answer set, nor the score.", statement[0].place
            )

    def _explicit(self, statement: Tokens) -> None:
        first = statement[0]
        tilde = [token.text for token in statement].index("~")
        length = whole_number(statement[:tilde], "a rule's length", 0, 10**6)
        parsed = programs.parse(statement[tilde + 1 :])
        if len(parsed) != 1 or parsed[0].ast_type not in (ASTType.Rule, ASTType.Minimize):
            raise first.error("a candidate is one rule or one weak constraint. Rewrite it as such.")
        if (
            parsed[0].ast_type == ASTType.Minimize
            and not str(parsed[0].priority).lstrip("-").isdigit()
        ):
            raise first.error("a candidate's level must be a number. List one rule for each level.")
        self._fragments.append((first.place, parsed))
        self.task.explicit.append(Explicit(length, parsed[0], first.place))

    def _mode(self, name: Token, arguments: list[Tokens]) -> None:
        recall = 0
        if len(arguments) > 1 and arguments[0][-1].kind == "number" and len(arguments[0]) <= 2:
            recall = whole_number(arguments.pop(0), "the recall", 0, MAX_TOTAL)
        written, *rest = arguments
        listed = inside(rest[0], "(") if rest else []
        if len(rest) > 1 or listed is None:
            raise rest[0][0].error(f"write {name.text}(recall, atom, (options)). with one atom.")
        options = frozenset(self._option(option) for option in split(listed))
        for token in written:
            if token.text in ("not", "num_var"):
                remedy = "Remove it: a body mode yields both signs."
                remedy = remedy if token.text == "not" else "Use a comparison with const(type)."
                raise token.error(f"`{token.text}` in a mode {_FASTLAS} {remedy}")
            if token.kind == "word" and token.text.lstrip("_'")[:1].isupper():
                raise token.error(
                    f"{token.text} is a variable, which a mode cannot name. Write var(type), or "
                    "begin the name with a small letter."
                )
            if token.text in (";", "..") or (token.text == "_" and "h" in name.text):
                raise token.error(f"`{token.text}` cannot stand in this mode. Use const or var.")
        start, end = written[0]._replace(text=":-", offset=-9), name._replace(text=".")
        rule, *more = programs.parse([start, *written, end._replace(offset=written[-1].offset)])
        literal = rule.body[0] if not more and len(rule.body) == 1 else None
        kinds = [ASTType.SymbolicAtom] + [ASTType.Comparison] * ("h" not in name.text)
        if not (
            literal is not None
            and literal.ast_type == ASTType.Literal
            and literal.sign == Sign.NoSign
            and literal.atom.ast_type in kinds
        ):
            raise written[0].error("a mode is one atom, or in a body one comparison. Rewrite it.")
        kind = name.text.removeprefix("#mode")
        self.task.modes.append(Mode(kind, recall, literal, options, written[0].place))

    def _option(self, option: Tokens) -> str:
        if text(option) not in _OPTIONS:
            raise option[0].error(
                f"the option {text(option)[:40]} is not supported. Use {', '.join(_OPTIONS)}."
            )
        return text(option)

    def _bound(self, name: Token, arguments: list[Tokens]) -> None:
        value = whole_number(_only(name, arguments), name.text, *_BOUNDS[name.text])
        if name.text in self._given and getattr(self.task, name.text[1:]) != value:
            logger.warning("%s: this %s replaces an earlier one.", name.place, name.text)
        self._given[name.text] = name
        setattr(self.task, name.text[1:], value)

    def _constant(self, name: Token, arguments: list[Tokens]) -> None:
        if len(arguments) != 2:
            raise name.error("write #constant(type, value). with one value.")
        values = ground_terms(arguments[1], self.task.definitions)
        self.task.constants.setdefault(_type(arguments[0]), []).extend(values)

    def _weight(self, name: Token, arguments: list[Tokens]) -> None:
        for value in ground_terms(_only(name, arguments), self.task.definitions):
            numeric = value.type == clingo.SymbolType.Number
            self.task.weights.append(value.number if numeric else str(value))

    def _pragma(self, name: Token, arguments: list[Tokens]) -> None:
        version = whole_number(arguments[0], "the format version", 1, MAX_TOTAL)
        if version > FORMAT_VERSION:
            raise name.error(
                f"format version {version}, and this dvae reads up to {FORMAT_VERSION}. Upgrade it."
            )
        limits = {given[0].text: inside(given[1:], "(") for given in arguments[1:]}
        if limits.keys() != {"max_rules", "max_literals"} or not all(limits.values()):
            form = f"{PRAGMA}({FORMAT_VERSION}, max_rules(N), max_literals(N))."
            raise name.error(f"write {form} or remove the line.")
        self.task.max_rules = whole_number(limits["max_rules"] or (), "max_rules", 1, 100)
        self.task.max_literals = whole_number(limits["max_literals"] or (), "max_literals", 1, 8)

    def _add_bias(self, name: Token, arguments: list[Tokens]) -> None:
        string, *more = _only(name, arguments)
        if more or string.kind != "string":
            raise name.error('write #bias("ASP"). with the program in double quotes.')
        # The program is read as a file of its own, padded so that its places are the user's.
        line, column = string.place[1:]
        program = string.text[1:-1].replace("\\\\", "\0").replace('\\"', '"').replace("\\n", "  ")
        padded = "\n" * (line - 1) + " " * column + program.replace("\0", "\\")
        tokens = tokenize(Source(string.source.name, padded))
        parsed = programs.parse(tokens) if tokens else []
        for statement in parsed:
            for found in sorted(programs.predicates(statement) & _NOT_IN_BIAS.keys(), reverse=True):
                raise string.error(f"`{found}` {_NOT_IN_BIAS[found]}")
        self._bias.append((string.place, parsed))
        self.task.bias += parsed

    def _warn_of_undefined_operations(self) -> None:
        constants = {s.name for _, parsed in self._fragments for s in parsed if _defines(s)}
        seen = set()
        for place, parsed in self._fragments:
            node = programs.undefined_operation(parsed, constants)
            if node is not None and str(node) not in seen:
                seen.add(str(node))
                logger.warning(
                    f"{place}: {node} is an undefined operation, so clingo leaves out what holds "
                    "it. Use numbers, or define the name with #const."
                )

    def _check_bias(self) -> None:
        programs.require_safe([(Place("", 0, 0), self.task.definitions), *self._bias])
        rules = [(p, s) for p, parsed in self._bias for s in parsed if s.ast_type == ASTType.Rule]
        defined = {name for _, rule in rules for name in programs.predicates(rule.head)}
        for place, rule in rules:
            for name in sorted(programs.predicates(rule.head) & _DESCRIBING):
                raise place.error(f"a #bias may test {name}, but not derive it. Use a mode.")
            for name in sorted(programs.predicates(rule) - defined - _DESCRIBING):
                raise place.error(
                    f"this #bias uses {name}, which no #bias defines. Define it, or use "
                    f"{', '.join(sorted(_DESCRIBING))}."
                )


def _has_length(statement: Tokens) -> bool:
    start = statement[statement[0].text == "-" :]
    return start[0].kind == "number" and start[1].text == "~"


def _only(name: Token, arguments: list[Tokens]) -> Tokens:
    if len(arguments) != 1:
        raise name.error(f"{name.text} takes one argument. Write it once for each.")
    return arguments[0]


def _type(tokens: Tokens) -> str:
    return str(ground_terms(tokens, [])[0])


def _defines(statement: AST) -> bool:
    return statement.ast_type == ASTType.Definition

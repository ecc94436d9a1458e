"""Reads `#pos`, `#neg` and the orderings between them."""

import clingo
from clingo import ast
from clingo.ast import AST, ASTType

from dvae.symbolic.language import asp
from dvae.symbolic.las import programs
from dvae.symbolic.las.task import MAX_TOTAL, OPERATORS, Example, Ordering, Place, Task
from dvae.symbolic.las.terms import ground_terms, require_term, whole_number
from dvae.symbolic.las.tokens import Token, Tokens, inside, split, statements, text

_SOME = "dvae some"  # No task can spell this name.


class ExampleReader:
    """Adds examples to a task, and their contexts to the fragments that clingo will check."""

    def __init__(self, task: Task, fragments: list[tuple[Place, list[AST]]]) -> None:
        self._task, self._fragments = task, fragments
        self._contexts = {"": 0}
        self._statements: dict[str, list[AST]] = {}
        self._atoms: dict[str, list[clingo.Symbol]] = {}
        self._ids: dict[str, list[int]] = {}
        self._links: list[tuple[int, Tokens, Tokens]] = []

    def example(self, name: Token, arguments: list[Tokens]) -> None:
        label, penalty, sets = self._labelled(name, arguments)
        if len(sets) not in (2, 3):
            raise name.error(f"write {name.text}(id, {{inclusions}}, {{exclusions}}, {{context}}).")
        self._ids.setdefault(label, []).append(len(self._task.examples))
        inclusions, exclusions = (self._ground_atoms(tokens) for tokens in sets[:2])
        context = self._context(sets[2]) if len(sets) == 3 else 0
        self._task.examples.append(
            Example(
                label, penalty, name.place, name.text == "#pos", inclusions, exclusions, context
            )
        )

    def order(self, name: Token, arguments: list[Tokens]) -> None:
        label, penalty, sets = self._labelled(name, arguments)
        if len(sets) != 2:
            raise name.error("write #order(id, {preferred facts}, {other facts}).")
        task, first = self._task, len(self._task.examples)
        for tokens in sets:
            task.single_answer.append(len(task.examples))
            context = self._context(tokens)
            task.examples.append(Example(label, None, name.place, True, (), (), context))
        task.orderings.append(Ordering(label, penalty, name.place, True, first, first + 1, "<"))

    def ordering(self, name: Token, arguments: list[Tokens]) -> None:
        relation = "<"
        if all(token.kind == "sign" for token in arguments[-1]):
            last = arguments.pop()
            relation = {"==": "="}.get(text(last), text(last))
            if relation not in OPERATORS:
                raise last[0].error(f"unknown operator. Use one of {' '.join(OPERATORS)}.")
        if len(arguments) not in (2, 3):
            raise name.error(f"write {name.text}(id, better, worse, <). The id and < are optional.")
        label, penalty = _label(name, arguments[0] if len(arguments) == 3 else None)
        self._links.append((len(self._task.orderings), arguments[-2], arguments[-1]))
        brave = name.text == "#brave_ordering"
        self._task.orderings.append(Ordering(label, penalty, name.place, brave, -1, -1, relation))

    def finish(self) -> None:
        """Joins the orderings to their examples, which may come later in the file."""
        orderings = self._task.orderings
        for index, first, second in self._links:
            orderings[index] = orderings[index]._replace(
                first=self._named(first), second=self._named(second)
            )
        total = 0
        for goal in self._task.goals:
            total += goal.penalty or 0
            if total > MAX_TOTAL:
                raise goal.place.error(
                    f"the penalties now add up to more than {MAX_TOTAL:,}. Scale them down."
                )

    def _named(self, tokens: Tokens) -> int:
        label = _name(tokens)
        found = self._ids.get(label, [])
        if len(found) > 1:
            lines = " and ".join(str(self._task.examples[k].place.line) for k in found[:2])
            raise tokens[0].error(f"{label} is the id of lines {lines}. Rename one of them.")
        if not found or not self._task.examples[found[0]].positive:
            raise tokens[0].error(f"no #pos has the id {label}. An ordering names two that do.")
        return found[0]

    def _labelled(
        self, name: Token, arguments: list[Tokens]
    ) -> tuple[str, int | None, list[Tokens]]:
        label = None if arguments[0][0].text == "{" else arguments.pop(0)
        sets = []
        for argument in arguments:
            if (content := inside(argument, "{")) is None:
                raise argument[0].error("expected one {set} here. Check the braces and commas.")
            sets.append(content)
        return *_label(name, label), sets

    def _ground_atoms(self, tokens: Tokens) -> tuple[clingo.Symbol, ...]:
        atoms = []
        for written in split(tokens):
            if (key := text(written)) not in self._atoms:
                if any(token.text == "_" for token in written):
                    found = [self._any_match(written)]
                else:
                    found = ground_terms(written, self._task.definitions)
                self._atoms[key] = found
                if not all(s.type == clingo.SymbolType.Function and s.name for s in found):
                    raise written[0].error(f"{key[:40]} is not an atom. Write one, such as p(1).")
            atoms += self._atoms[key]
        return tuple(atoms)

    def _any_match(self, pattern: Tokens) -> clingo.Symbol:
        """For `p(_)`: a new atom, which the background derives from any atom of that form."""
        first = pattern[0]
        require_term([token for token in pattern if token.text != "_"])
        for token in pattern:
            if token.text in (";", ".."):
                raise token.error(f"`{token.text}` cannot share an atom with _. List each value.")
        start, end = first._replace(text=":-", offset=-9), pattern[-1]._replace(text=".")
        [rule] = programs.parse([start, *pattern, end])
        [literal] = rule.body
        if literal.sign != ast.Sign.NoSign or literal.atom.ast_type != ASTType.SymbolicAtom:
            raise first.error(f"{text(pattern)[:40]} is not an atom. Write one, such as p(_).")
        index = clingo.Number(len(self._atoms))
        derivation = rule.update(head=asp.atom(_SOME, asp.term(index)))
        self._fragments.append((first.place, [derivation]))
        self._task.background.append(derivation)
        return clingo.Function(_SOME, [index])

    def _context(self, tokens: Tokens) -> int:
        key = text(tokens)
        if key not in self._contexts:
            self._contexts[key] = len(self._task.contexts)
            self._task.contexts.append(
                [s for part in statements(tokens) for s in self._parsed(part)]
            )
        return self._contexts[key]

    def _parsed(self, statement: Tokens) -> list[AST]:
        if (key := text(statement)) not in self._statements:
            if statement[0].text == "#const":
                raise statement[0].error("#const cannot stand in a context. Move it out.")
            self._statements[key] = programs.parse(statement)
            self._fragments.append((statement[0].place, self._statements[key]))
        return self._statements[key]


def _label(name: Token, tokens: Tokens | None) -> tuple[str, int | None]:
    if tokens is None:
        return f"the {name.text} of line {name.place.line}", None
    texts = [token.text for token in tokens]
    if "@" not in texts:
        return _name(tokens), None
    at = texts.index("@")
    if at in (0, len(tokens) - 1):
        raise tokens[at].error("write the id, then @, then the penalty, such as e1@5.")
    return _name(tokens[:at]), whole_number(tokens[at + 1 :], "the penalty", 1, MAX_TOTAL)


def _name(tokens: Tokens) -> str:
    return "".join(token.text for token in tokens)

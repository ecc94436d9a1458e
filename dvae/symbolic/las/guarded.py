"""Writes all candidates as one program, in which a guard atom switches each one on."""

from collections import Counter
from collections.abc import Iterator, Sequence

from clingo import ast
from clingo.ast import AST, ASTType

from dvae.symbolic.language.asp import HERE, atom, term
from dvae.symbolic.las.rules import FALSE, Part, Rule

GUARD, RELAY, _NEVER = "dvae use", "dvae relay", "dvae never"  # No task can spell these names.
_SHARED = 8  # Rules of one head from which a relay pays.


def guarded_program(candidates: Sequence[Rule]) -> Iterator[AST]:
    """Candidate k is guarded by `GUARD(k)`. Weak constraints are left out.

    The grounder links every body literal to every rule that could derive it, which is quadratic.
    So the rules of one head derive a relay atom, and a single rule derives the head from that.
    """
    # The guards come through the backend, so the grounder would take all that follows from them
    # for facts, and keep one instance of `q :- p(X).` This choice never fires, but tells it better.
    anything = ast.Variable(HERE, "X")
    guards = ast.ConditionalLiteral(HERE, atom(GUARD, anything), [])
    yield ast.Rule(HERE, ast.Aggregate(HERE, None, [guards], None), [atom(_NEVER, anything)])
    relays: dict[Part, AST] = {}
    for head, count in Counter(rule.head for rule in candidates).items():
        if head is not None and count >= _SHARED and _unconditional(head):
            variables = [ast.Variable(HERE, name) for name in sorted(head.variables)]
            relays[head] = atom(f"{RELAY} {len(relays)}", *variables)
            yield ast.Rule(HERE, _unbounded(head), [relays[head]])
    for index, rule in enumerate(candidates):
        if rule.cost is not None:
            continue
        head, body = rule.head, [*(part.node for part in rule.body), atom(GUARD, term(index))]
        if head is None:
            yield ast.Rule(HERE, FALSE, body)
            continue
        yield ast.Rule(HERE, relays[head] if head in relays else _unbounded(head), body)
        # With the bounds apart, no auxiliary atom of the grounder depends on the guard. That lets
        # one answer set speak against every hypothesis that keeps it.
        if head.is_choice and (head.node.left_guard or head.node.right_guard):
            yield ast.Rule(HERE, FALSE, [*body, ast.Literal(HERE, ast.Sign.Negation, head.node)])


def _unbounded(head: Part) -> AST:
    return ast.Aggregate(HERE, None, head.node.elements, None) if head.is_choice else head.node


def _unconditional(head: Part) -> bool:
    if head.is_choice:
        return not any(element.condition for element in head.node.elements)
    return head.node.ast_type == ASTType.Literal and head.node.sign == ast.Sign.NoSign

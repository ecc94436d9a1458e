"""Literals in plain English, with the table's own names and values."""

from collections.abc import Sequence

from dvae.symbolic.language.columns import Literal

_VERBS = {"=": "is", "!=": "is not", "<=": "is at most", ">=": "is at least"}


def condition(literals: Sequence[Literal]) -> str:
    """For example "height is between 2 and 4, and legs is not wheels"."""
    about: dict[str, list[Literal]] = {}
    for literal in literals:
        about.setdefault(literal.attribute, []).append(literal)
    clauses = [f"{name} {_predicate(tests)}" for name, tests in about.items()]
    return listed(clauses)


def listed(parts: Sequence[str]) -> str:
    if len(parts) < 2:
        return "".join(parts)
    comma = "," if any(" and " in part for part in parts) else ""
    return f"{', '.join(parts[:-1])}{comma} and {parts[-1]}"


def _predicate(tests: Sequence[Literal]) -> str:
    operators = [test.operator for test in tests]
    if operators == [">=", "<="]:
        return f"is between {tests[0].value} and {tests[1].value}"
    if operators == ["!=", "!="]:
        return f"is neither {tests[0].value} nor {tests[1].value}"
    return " and ".join(f"{_VERBS[test.operator]} {test.value}" for test in tests)

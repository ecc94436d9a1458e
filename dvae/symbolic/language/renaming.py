"""Puts rules under other names, without changing what they say of any item."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from dvae.errors import DvaeError
from dvae.symbolic.language.columns import Column, Literal
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.symbolic.language.rule_set import RuleSet
from dvae.symbolic.language.written_rules import Written
from dvae.tables.items import Wording

Rules = TypeVar("Rules", bound=RuleSet)


def renamed(
    rules: Rules,
    names: Mapping[str, str],
    cells: Mapping[str, Mapping[str, str]] | None = None,
    wordings: Mapping[str, Wording] | None = None,
    fingerprint: str | None = None,
) -> Rules:
    """The same rules over a table whose columns and cells are called otherwise.

    What a mapping leaves out stays as it is. The model that breaks ties is not carried over.

    Args:
        rules: Preference rules or label rules.
        names: Each column's new name, by its old name.
        cells: By a column's old name, the new spelling of every one of its cells, low to high.
        wordings: By a column's new name, how to speak of it.
        fingerprint: Of the renamed concepts.
    """
    if isinstance(rules, Written) or rules.background:
        raise DvaeError("Rules with ASP of your own cannot be renamed. Edit their file instead.")
    respelt = {
        name: spellings
        for name, spellings in (cells or {}).items()
        if any(old != new for old, new in spellings.items())
    }
    compared = {t.attribute for rule in rules.rules for t in rule.literals if t.operator != "="}

    def literal(old: Literal) -> Literal:
        value = respelt.get(old.attribute, {}).get(old.value, old.value)
        return Literal(names.get(old.attribute, old.attribute), old.operator, value)

    def column(old: Column) -> Column:
        name = names.get(old.name, old.name)
        new = replace(old, name=name, wording=(wordings or {}).get(name, old.wording))
        if old.name not in respelt:
            return new
        ordered = old.ordered and old.name in compared
        return replace(new, ordered=ordered, order=tuple(respelt[old.name].values()) * ordered)

    new = replace(
        rules,
        rules=tuple(r._replace(literals=tuple(map(literal, r.literals))) for r in rules.rules),
        columns=tuple(map(column, rules.columns)),
        fingerprint=fingerprint or rules.fingerprint,
    )
    return replace(new, tie_breaker=None) if isinstance(new, PreferenceRules) else new

"""Puts rules and their run under the names that the concepts have today."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

from dvae.concepts.concept import Concepts
from dvae.concepts.encode import Encoded
from dvae.concepts.names import latest
from dvae.concepts.stored import read_concepts
from dvae.errors import DvaeError
from dvae.symbolic.language.columns import Column, Literal
from dvae.symbolic.language.preference_rules import Preference, PreferenceRules
from dvae.symbolic.language.renaming import renamed
from dvae.symbolic.language.rule_set import RuleSet, mentioned
from dvae.symbolic.language.written_rules import Written

Rules = TypeVar("Rules", bound=RuleSet)


class Names:
    """The concepts that `rules` or their figures were learnt from (`then`), and the same `now`.

    Rules that hold the user's own ASP cannot be renamed, so for them nothing changes.
    """

    def __init__(self, encoded: Encoded, fingerprint: str | None, rules: RuleSet | None) -> None:
        known = read_concepts(encoded.folder)
        same = [c for c in (encoded.concepts, *known) if c.weights == encoded.concepts.weights]
        fitting = [concepts for concepts in same if fingerprint in (None, concepts.fingerprint)]
        if not fitting:
            raise DvaeError(
                "The rules were learnt from other concepts than these. Encode with "
                "fingerprint=rules.fingerprint."
            )
        self.then: Concepts = fitting[0]
        fixed = isinstance(rules, Written) or (rules and rules.background)
        now = self.then if fixed else latest(known, self.then)
        used = {column.name for column in rules.columns} if rules else set()
        needed = {c.id for c in self.then.shown if c.column in used}
        shown = tuple(replace(c, hidden=False) if c.id in needed else c for c in now.concepts)
        self.now = replace(now, concepts=shown)
        by_id = {concept.id: concept for concept in shown}
        self._changes = [
            (old, by_id[old.id])
            for old in self.then.shown
            if (old.column, old.cells) != (by_id[old.id].column, by_id[old.id].cells)
        ]

    @property
    def changed(self) -> bool:
        return bool(self._changes)

    def rename(self, rules: Rules) -> Rules:
        if not self.changed:
            return rules
        return renamed(
            rules,
            {old.column: new.column for old, new in self._changes},
            {o.column: dict(zip(o.cells, n.cells, strict=True)) for o, n in self._changes},
            {new.column: new.wording for _, new in self._changes},
            self.now.fingerprint,
        )


def rules_in(record: Mapping[str, Any], concepts: Concepts) -> PreferenceRules | None:
    """The rules that a record of `learn --json` describes, if they speak only of `concepts`."""
    details = record.get("details") or []
    if record["task"] != "preferences" or not details or "literals" not in details[0]:
        return None
    found = tuple(
        Preference(tuple(Literal(**one) for one in d["literals"]), d["weight"], d["level"])
        for d in details
    )
    columns = [Column(c.column, c.kind == "levels", wording=c.wording) for c in concepts.shown]
    if {one.attribute for rule in found for one in rule.literals} - {c.name for c in columns}:
        return None
    rules = PreferenceRules(
        rules=found,
        columns=mentioned(columns, [rule.literals for rule in found]),
        form=record.get("form") or "priorities",
        probabilities=tuple(d["probability"] for d in details if d.get("probability") is not None),
        verdict=record.get("verdict"),
    )
    return rules if rules.asp() == record["rules"] else None

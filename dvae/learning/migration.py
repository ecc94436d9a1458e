"""Opens results of format versions 1 and 2, which held rules only as they were shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dvae.symbolic.language.columns import Column, Literal
from dvae.symbolic.language.preference_rules import Preference, PreferenceRules
from dvae.symbolic.language.rule_set import Statement
from dvae.symbolic.language.rules_file import FIRM_BEFORE_VERSION_3
from dvae.tables.items import Wording
from dvae.targets.choices import Choices
from dvae.targets.classes import Classes
from dvae.targets.ratings import Ratings

_ADDED: dict[str, Any] = {
    "train_ties": None,
    "notes": (),
    "agreement": {},
    "evidence": None,
    "variation": None,
    "reading": None,
    "hard_pairs": False,
    "contrasted": False,
    "rivals": (),
}


@dataclass(frozen=True, kw_only=True)
class QuotedRules(PreferenceRules):
    """Rules of which only the words are known. They can be shown, and not applied."""

    applicable = False
    quoted: Sequence[Statement]
    sentences: Sequence[str]

    def statements(self) -> list[Statement]:
        return list(self.quoted)

    def asp(self) -> list[str]:
        return [statement.asp for statement in self.quoted]

    def english(self) -> list[str]:
        return list(self.sentences)

    @property
    def leading(self) -> int:
        return 1


class QuotedLabelRules(QuotedRules):
    task = "labels"


def upgraded(record: Mapping[str, Any], wordings: Mapping[str, Wording]) -> dict[str, Any]:
    """The record in today's form, but with the rules themselves under each `record`."""
    counts, test = record.get("counts") or {}, record.get("comparison")
    target = Classes if record["task"] == "labels" else Ratings if "ratings" in counts else Choices
    differences = [
        own | {"record": _quoted({"rules": [""], "english": [""], "details": [own]})}
        for own in (test["differences"] if test else ())
    ]
    return {
        **_ADDED,
        **record,
        "record": _rebuilt(record, wordings) or _quoted(record),
        "alternatives": [{"record": _quoted(other)} for other in record["alternatives"]],
        "comparison": test and test | {"differences": differences},
        "nouns": target.nouns._asdict(),
        "counts": {"items": 0, "people": None, "independent": None, **counts},
    }


def _judged(record: Mapping[str, Any]) -> dict[str, Any]:
    probabilities = [detail.get("probability") for detail in record.get("details", ())]
    return {
        "form": record.get("form") or "priorities",
        "probabilities": tuple(p for p in probabilities if p is not None),
        "firm_from": FIRM_BEFORE_VERSION_3,
        "verdict": record.get("verdict"),
        "fingerprint": record.get("fingerprint"),
    }


def _quoted(record: Mapping[str, Any]) -> QuotedRules:
    details = record.get("details") or [{}] * len(record["rules"])
    quoted = [
        Statement(english, code, *detail.get("phrase", "").partition(" ")[::2])
        for english, code, detail in zip(record["english"], record["rules"], details, strict=False)
    ]
    kind = QuotedLabelRules if record.get("task") == "labels" else QuotedRules
    return kind(rules=(), columns=(), quoted=quoted, sentences=record["english"], **_judged(record))


def _rebuilt(record: Mapping[str, Any], wordings: Mapping[str, Wording]) -> PreferenceRules | None:
    """The rules themselves, if they speak only of these concepts."""
    if record["task"] != "preferences":
        return None
    found = [
        Preference(tuple(Literal(**one) for one in d["literals"]), d["weight"], d["level"])
        for d in record["details"]
    ]
    if not {literal.attribute for rule in found for literal in rule.literals} <= wordings.keys():
        return None
    columns = [Column(name, own.kind == "levels", wording=own) for name, own in wordings.items()]
    rules = PreferenceRules.from_names(found, columns, **_judged(record))
    return rules if rules.asp() == record["rules"] else None

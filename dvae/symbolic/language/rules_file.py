"""Reads back a saved rules file.

The file's last comment records the rules as JSON, so a user's text is never given to clingo. The
ASP above it must still be what that record says, or dvae and clingo would disagree.
"""

import json
from pathlib import Path
from typing import Any

from dvae.errors import DvaeError
from dvae.files import PathLike
from dvae.symbolic.language.columns import Column, Literal
from dvae.symbolic.language.label_rules import LabelRule, LabelRules
from dvae.symbolic.language.preference_rules import Preference, PreferenceRules
from dvae.symbolic.language.rule_set import FORMAT_VERSION, RECORD_PREFIX


def load_rules(path: PathLike) -> PreferenceRules | LabelRules:
    """Reads the rules that `save` wrote."""
    remedy = "Learn the rules again with --out, or run this file in clingo itself."
    try:
        text = Path(path).expanduser().read_bytes().decode("utf-8-sig", errors="replace")
    except OSError as error:
        raise DvaeError(f"{path}: cannot read it ({error.strerror}). Check the path.") from error
    records = [line for line in text.split("\n") if line.startswith(RECORD_PREFIX)]
    if not records:
        raise DvaeError(f"{path}: no {RECORD_PREFIX.strip()!r} line, which dvae writes. {remedy}")
    try:
        record = json.loads(records[-1].removeprefix(RECORD_PREFIX))
        newer = record["format_version"] > FORMAT_VERSION
        rules = None if newer else _from_record(record)
        expected = _statements(rules.program()) if rules else []
    except (ValueError, LookupError, TypeError, ArithmeticError, AttributeError) as error:
        raise DvaeError(f"{path}: its last comment is damaged ({error!r}). {remedy}") from error
    if rules is None:
        raise DvaeError(
            f"{path}: format version {record['format_version']}, and this dvae reads up to "
            f"{FORMAT_VERSION}. Upgrade dvae."
        )
    found = _statements(text)
    if [line for _, line in found] != [line for _, line in expected]:
        known = {line for _, line in expected}
        place = next((f", line {n}" for n, line in found if line not in known), "")
        raise DvaeError(f"{path}{place}: the rules were edited after they were saved. {remedy}")
    return rules


def _statements(text: str) -> list[tuple[int, str]]:
    """The numbered lines that clingo does not skip. A block comment counts as an edit."""
    lines = enumerate((line.strip() for line in text.split("\n")), 1)
    return [(n, line) for n, line in lines if line and (line[0] != "%" or line[:2] == "%*")]


def _from_record(record: dict[str, Any]) -> PreferenceRules | LabelRules:
    columns = tuple(Column(**{**c, "order": tuple(c["order"])}) for c in record["columns"])
    rules = [(tuple(Literal(*test) for test in body), *rest) for body, *rest in record["rules"]]
    if record["task"] == LabelRules.task:
        return LabelRules(
            columns=columns,
            fingerprint=record["fingerprint"],
            rules=tuple(LabelRule._make(rule) for rule in rules),
            default=record["default"],
        )
    return PreferenceRules(
        columns=columns,
        fingerprint=record["fingerprint"],
        rules=tuple(Preference._make(rule) for rule in rules),
        tie_breaker=record["tie_breaker"],
    )

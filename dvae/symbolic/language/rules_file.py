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
from dvae.symbolic.language.preference_rules import Preference, PreferenceRules, RatingModel
from dvae.symbolic.language.rule_set import FORMAT_VERSION, RECORD_PREFIX
from dvae.tables.items import Wording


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


def is_unedited(path: PathLike) -> bool:
    """Whether the file holds rules just as dvae saved them."""
    try:
        load_rules(path)
    except DvaeError:
        return False
    return True


def _statements(text: str) -> list[tuple[int, str]]:
    """The numbered lines that clingo does not skip. A block comment counts as an edit."""
    lines = enumerate((line.strip() for line in text.split("\n")), 1)
    return [(n, line) for n, line in lines if line and (line[0] != "%" or line[:2] == "%*")]


def _from_record(record: dict[str, Any]) -> PreferenceRules | LabelRules:
    """Version 1 lacks the fields that have defaults."""
    fields = {k: v for k, v in record.items() if k not in ("format_version", "task")}
    fields["columns"] = tuple(map(_column, record["columns"]))
    rules = [(tuple(Literal(*test) for test in body), *rest) for body, *rest in record["rules"]]
    if record["task"] == LabelRules.task:
        return LabelRules(**fields | {"rules": tuple(map(LabelRule._make, rules))})
    fields["rules"] = tuple(map(Preference._make, rules))
    fields["probabilities"] = tuple(record.get("probabilities", ()))
    if rating := record.get("rating"):
        fields["rating"] = RatingModel(**rating | {"slopes": tuple(rating["slopes"])})
    return PreferenceRules(**fields)


def _column(record: dict[str, Any]) -> Column:
    wording = Wording(**record["wording"]) if record.get("wording") else None
    return Column(**record | {"order": tuple(record["order"]), "wording": wording})

"""Reads a file of rules.

In a file that dvae saved, the last comment records the rules as JSON, and nothing is run. If the
ASP above it is no longer what that record says, or there is no record, the ASP itself is used.
"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from dvae.errors import DvaeError
from dvae.files import PathLike
from dvae.symbolic.language.columns import Column, Literal
from dvae.symbolic.language.label_points import LabelPoint, LabelPoints
from dvae.symbolic.language.label_rules import LabelRule, LabelRules
from dvae.symbolic.language.preference_rules import Preference, PreferenceRules, RatingModel
from dvae.symbolic.language.rule_set import FORMAT_VERSION, RECORD_PREFIX
from dvae.symbolic.language.user_programs import read_program
from dvae.symbolic.language.written_rules import WrittenLabels, WrittenPreferences
from dvae.tables.items import Wording

FIRM_BEFORE_VERSION_3 = 0.95


def load_rules(path: PathLike) -> PreferenceRules | LabelRules:
    """Reads the rules that `save` wrote, perhaps edited since, or any ASP over `value/2`."""
    text, saved = _read(path)
    if saved is not None and _statements(text) == _statements(saved.program()):
        return saved
    checked = read_program(str(path))
    fields: dict[str, Any] = {
        "source": str(path),
        "checked": checked,
        "original": text,
        "rules": (),
    }
    fields["columns"] = tuple(c for c in saved.columns if not c.derived) if saved else ()
    fields["fingerprint"] = saved and saved.fingerprint
    if checked.weighs:
        return WrittenPreferences(**fields, tie_breaker=getattr(saved, "tie_breaker", None))
    if "label" in checked.predicates:
        return WrittenLabels(**fields, default="")
    raise DvaeError(
        f"{path}: it neither orders nor labels items. Add weak constraints, or label/1."
    )


def unedited_rules(path: PathLike) -> PreferenceRules | LabelRules | None:
    """The rules, if the file holds them just as dvae saved them. Nothing is run."""
    try:
        text, saved = _read(path)
    except DvaeError:
        return None
    return saved if saved and _statements(text) == _statements(saved.program()) else None


def _read(path: PathLike) -> tuple[str, PreferenceRules | LabelRules | None]:
    """The text, and the rules of its record if it has one."""
    try:
        text = Path(path).expanduser().read_bytes().decode("utf-8-sig", errors="replace")
    except OSError as error:
        raise DvaeError(f"{path}: cannot read it ({error.strerror}). Check the path.") from error
    records = [line for line in text.split("\n") if line.startswith(RECORD_PREFIX)]
    if not records:
        return text, None
    try:
        record = json.loads(records[-1].removeprefix(RECORD_PREFIX))
        if record["format_version"] <= FORMAT_VERSION:
            rules = from_record(record)
            rules.program()  # Fails here if the record contradicts itself.
            return text, rules
    except (ValueError, LookupError, TypeError, ArithmeticError, AttributeError) as error:
        raise DvaeError(
            f"{path}: its last comment is damaged ({error!r}). Learn the rules again, or delete "
            "that line to use the ASP as it stands."
        ) from error
    raise DvaeError(
        f"{path}: format version {record['format_version']}, and this dvae reads up to "
        f"{FORMAT_VERSION}. Upgrade dvae."
    )


def _statements(text: str) -> list[str]:
    """The lines that clingo does not skip. A block comment counts as an edit."""
    lines = (line.strip() for line in text.split("\n"))
    return [line for line in lines if line and (line[0] != "%" or line[:2] == "%*")]


def from_record(record: dict[str, Any]) -> PreferenceRules | LabelRules:
    """Earlier versions lack fields that have defaults. Without ids, a name is a column's id."""
    fields = {k: v for k, v in record.items() if k not in ("format_version", "task")}
    fields["columns"] = tuple(map(_column, record["columns"]))
    fields["probabilities"] = tuple(record.get("probabilities", ()))
    fields.setdefault("firm_from", FIRM_BEFORE_VERSION_3)
    rules = [(tuple(Literal(*test) for test in body), *rest) for body, *rest in record["rules"]]
    if record["task"] == LabelRules.task:
        fields["records"] = tuple(map(tuple, record.get("records", ())))
        if "most_cost" in record:
            fields["rules"] = tuple(map(LabelPoint._make, rules))
            return LabelPoints(**fields)
        fields["rules"] = tuple(map(LabelRule._make, rules))
        return LabelRules(**fields)
    fields["rules"] = tuple(map(Preference._make, rules))
    if rating := record.get("rating"):
        fields["rating"] = RatingModel(**rating | {"slopes": tuple(rating["slopes"])})
    return PreferenceRules(**fields)


def _column(record: dict[str, Any]) -> Column:
    wording = None
    if fields := record.get("wording"):
        wording = Wording(**fields | {"values": tuple(fields.get("values", ()))})
    return replace(Column(**record), order=tuple(record["order"]), wording=wording)

"""The words at the top of the report: what is liked, and how sure that is."""

from collections.abc import Sequence
from typing import NamedTuple

from dvae.report.conditions import Condition
from dvae.report.evidence import Evidence
from dvae.symbolic.language.english import listed

_LONGEST = 105
_NAMED = 3
_BADGES = {"clear": "Clear pattern", "weak": "Weak pattern", "none": "No clear pattern"}


class Opening(NamedTuple):
    """`bars` are right answers in 100, each with its name."""

    headline: str
    badge: str
    verdict: str
    bars: list[tuple[str, int]]


def opening(
    conditions: Sequence[Condition], evidence: Evidence | None, verdict: str | None, noun: str
) -> Opening:
    headline = _headline(conditions, evidence, verdict)
    badge = _BADGES.get(verdict or "", "")
    if evidence is None:
        said = "The rule comes without its figures, so this page cannot say how often it is right."
        return Opening(headline, badge, said * bool(conditions), [])
    warning = "Chance could explain these answers, so the rule below is only the best guess. "
    warning *= verdict == "none" and any(condition.asp for condition in conditions)
    if evidence.held_out is None:
        said = "The rule has not been tested on answers that it had not seen."
        return Opening(headline, badge, warning + said, [])
    test = evidence.held_out
    own, rival = (round(100 * model.value) for model in (test.models[0], test.models[-1]))
    unseen = {"groups": "For groups", "items": f"On {noun}"}.get(test.unit, "On pairs")
    if evidence.kind == "labels":
        unseen = "For groups" if test.unit == "groups" else f"On {noun}"
        said = (
            f"{unseen} that they had not seen, these rules give the right label {own} times in "
            f"100. A decision tree gets {rival}."
        )
        return Opening(headline, badge, said, [("These rules", own), ("Decision tree", rival)])
    whose = "this rule" if conditions else "each person's rule"
    said = (
        f"{unseen} that it had not seen, {whose} picks the preferred one {own} times in 100. "
        f"Guessing gets 50, and a black box {rival}."
    )
    said += " Most of these pairs were picked to be hard." * evidence.hard_pairs
    bars = [("Guessing", 50), (whose.capitalize(), own), ("Black box", rival)]
    return Opening(headline, badge, warning + said, bars)


def _headline(
    conditions: Sequence[Condition], evidence: Evidence | None, verdict: str | None
) -> str:
    kind = evidence.kind if evidence else "choices"
    if verdict == "none" and evidence and (evidence.people or evidence.differ):
        return "These people have no clear taste in common"
    if verdict == "none":
        return f"No clear pattern in these {kind}"
    phrased = [condition for condition in conditions if condition.phrase]
    if not phrased:
        if evidence and evidence.people:
            return "What each person prefers"
        if kind == "labels":
            return "What these labels mean"
        return "What the rules say" if conditions else "What the model found"
    firm = [condition for condition in phrased if not condition.guess]
    crowd = bool(evidence and evidence.judges > 1)
    subject = ("People" if crowd else f"These {kind}") + " may" * (not firm)
    in_turn = any(condition.worth == "If still tied" for condition in phrased)
    if not firm and not in_turn:
        phrased.sort(key=lambda one: -((one.record and one.record.probability) or 0))
    for count in range(_NAMED if firm else 2, 0, -1):
        shown = (firm or phrased)[:count]
        words = f"{subject} {_joined([one.phrase for one in shown], in_turn)}"
        words = words if crowd else words.replace(" prefer ", " favour ", 1)
        if len(words) <= _LONGEST:
            return words
    return f"What these {kind} favour"


def _joined(phrases: list[str], in_turn: bool) -> str:
    """Such as "prefer wheels, then a tall back", or "prefer nature and dogs, and avoid mud"."""
    parts = [phrase.partition(" ")[::2] for phrase in phrases]
    if in_turn:
        before = ["", *(verb for verb, _ in parts)]
        steps = zip(parts, before, strict=False)
        return ", then ".join(
            what if verb == last else f"{verb} {what}" for (verb, what), last in steps
        )
    things: dict[str, list[str]] = {}
    for verb, what in sorted(parts, key=lambda part: part[0] != "prefer"):
        things.setdefault(verb, []).append(what)
    clauses = [
        f"{verb} {', and '.join(own) if any(' where ' in one for one in own) else listed(own)}"
        for verb, own in things.items()
    ]
    return ", and ".join(clauses)

"""How far to trust the rules: the figures of `learn --json`, checked and ready to show."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from dvae.learning.results import AGREEMENTS
from dvae.report.tiles import Gallery, Tile, counted
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.tables.judgements import Reading

_MOST_MISSES = 8
_MOST_ALTERNATIVES = 8
_MOST_PEOPLE = 500
_MOST_SHARED = 12

Reword = Callable[[Mapping[str, Any]], PreferenceRules | None]
"""Gives a record's rules under today's names, if it can."""


class Accuracy(NamedTuple):
    name: str
    value: float
    low: float
    high: float


class HeldOut(NamedTuple):
    """Cross-validation. `models` runs from the rules to the baseline; the axis from `floor`."""

    models: list[Accuracy]
    folds: int
    unit: str
    tested: int
    ties: float | None
    floor: float
    by_size: list[float]


class Record(NamedTuple):
    """One rule's words and how it fared. `agree` is the share of people who go its way."""

    english: str
    phrase: str
    asp: str
    right: int
    wrong: int
    stability: float | None
    probability: float | None
    guess: bool
    effect: float | None
    agree: float | None


class Miss(NamedTuple):
    """An example that the rules do not explain, with a caption under each of its tiles."""

    tiles: list[tuple[Tile, str]]
    row: int | None


class Person(NamedTuple):
    name: str
    english: list[str]
    verdict: str | None
    examples: int
    cv_accuracy: float | None


class People(NamedTuple):
    """Rules learnt a person at a time. `shared` counts who has a rule, and who puts it first."""

    total: int
    summary: str | None
    each: list[Person]
    shared: list[tuple[str, int, int]]
    held_out: HeldOut | None


@dataclass(frozen=True)
class Evidence:
    """Of the crowd's rule; or where each person has rules and the crowd none, means and sums.

    Attributes:
        kind: "choices", "ratings" or "labels".
        basis: What was judged, such as "188 ratings of 188 images".
        judges: How many people judged, if that is known.
        hard_pairs: Whether the choosing page picked the pairs.
        differ: Whether they differ more than chance explains, if that was tested.
    """

    task: str
    verdict: str | None
    form: str | None
    kind: str
    basis: str
    examples: int
    judges: int
    train_accuracy: float
    length: int
    penalty: int
    optimal: bool
    stopped: bool
    hard_pairs: bool
    english: list[str]
    records: list[Record]
    held_out: HeldOut | None
    columns: dict[str, str]
    notes: list[str]
    agreement: list[str]
    differ: bool | None
    groups: list[str]
    alternatives: list[tuple[list[str], list[str]]]
    misses: list[Miss]
    miss_count: int
    people: People | None


def read_evidence(
    whole: Mapping[str, Any], gallery: Gallery, noun: str, reword: Reword
) -> Evidence:
    """Raises LookupError, TypeError, ValueError or AttributeError if the record is damaged."""
    result = whole.get("crowd") or whole
    people = _people(whole, reword) if whole.get("people") else None
    counts, variation = result.get("counts") or {}, result.get("variation") or {}
    kind = (
        "labels" if result["task"] == "labels" else "ratings" if "ratings" in counts else "choices"
    )
    reading = Reading(**result["reading"]) if result.get("reading") else None
    judges = people.total if people else int(counts.get("people") or 0)
    basis = counted(int(result["examples"]), kind)
    if kind == "ratings":
        basis += f" of {counted(int(counts['items']), noun)}"
    elif reading and reading.counts.get("ratings"):
        basis = f"{counted(reading.counts['ratings'], 'ratings')}, as {result['examples']:,} pairs"
    details, misses = result.get("details", []), result.get("unexplained", [])
    agree = variation.get("agree") or [None] * len(details)
    return Evidence(
        task=str(result["task"]),
        verdict=result.get("verdict"),
        form=result.get("form"),
        kind=kind,
        basis=basis + f" by {judges:,} people" * (judges > 1),
        examples=int(result["examples"]),
        judges=judges,
        train_accuracy=float(result["train_accuracy"]),
        length=int(result["length"]),
        penalty=int(result["penalty"]),
        optimal=bool(result["optimal"]),
        stopped=bool(whole["stopped"]),
        hard_pairs=bool(whole.get("hard_pairs")),
        english=[] if "people" in result else list(result["english"]),
        records=[_record(*pair) for pair in zip(details, agree, strict=True)],
        held_out=_held_out(result["cv"]),
        columns=dict(result["columns"]),
        notes=[*(reading.lines() if reading else ()), *map(str, result.get("notes", ()))],
        agreement=[
            AGREEMENTS[key].format(share)
            for key, share in (result.get("agreement") or {}).items()
            if share is not None
        ],
        differ=variation.get("differ"),
        groups=_groups(result["comparison"]) if result.get("comparison") else [],
        alternatives=[
            (list(other["english"]), list(other["rules"]))
            for other in result.get("alternatives", [])[:_MOST_ALTERNATIVES]
        ],
        misses=[_miss(example, kind, gallery) for example in _telling(misses)],
        miss_count=len(misses),
        people=people,
    )


def _share(value: Any) -> float | None:
    return None if value is None else float(value)


def _record(detail: Mapping[str, Any], agree: Any) -> Record:
    words = str(detail["english"]), str(detail.get("phrase", "")), str(detail["asp"])
    return Record(
        *words,
        right=int(detail["right"]),
        wrong=int(detail["wrong"]),
        stability=_share(detail["stability"]),
        probability=_share(detail.get("probability")),
        guess=bool(detail.get("guess")),
        effect=_share(detail.get("effect")),
        agree=_share(agree),
    )


def _held_out(cv: Mapping[str, Any] | None) -> HeldOut | None:
    if not cv:
        return None
    keys = ["rules", *(key for key in cv["models"] if key != "rules")]
    models = [
        Accuracy(m["name"], float(m["accuracy"]), float(m["interval"][0]), float(m["interval"][1]))
        for m in (cv["models"][key] for key in keys)
    ]
    floor = min(0.5, math.floor(10 * min(model.low for model in models)) / 10)
    ties, sizes = _share(cv["ties"]), list(map(float, cv.get("by_size", ())))
    return HeldOut(models, int(cv["folds"]), cv["hold_out"], int(cv["tested"]), ties, floor, sizes)


def _groups(test: Mapping[str, Any]) -> list[str]:
    sizes = ", ".join(f"{name} ({size:,})" for name, size in list(test["groups"].items())[:12])
    finding = "differ in taste" if test["differ"] else "do not clearly differ in taste"
    lines = [f"The groups of {test['column']} {finding} (p = {test['p_value']:.3f}): {sizes}."]
    line = "{most} {phrase}, more than {least} do (p = {p_value:.3f})."
    return lines + [line.format(**difference) for difference in test["differences"][:5]]


def _people(result: Mapping[str, Any], reword: Reword) -> People:
    each, today = [], dict[str, str]()
    for name, own in list(result["people"].items())[:_MOST_PEOPLE]:
        english = list(own["english"])
        if rules := reword(own):
            english = rules.english()
            today |= {d["phrase"]: p for d, p in zip(own["details"], rules.phrases(), strict=True)}
        accuracy = _share(own["cv_accuracy"])
        each.append(Person(name, english, own.get("verdict"), int(own["examples"]), accuracy))
    shared = [
        (today.get(rule["english"], rule["english"]), int(rule["people"]), int(rule["first"]))
        for rule in result["shared"][:_MOST_SHARED]
    ]
    count = len(result["people"])
    return People(count, result.get("summary"), each, shared, _held_out(result["cv"]))


def _telling(misses: list[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """Those whose items the rules misjudge most often, with no item twice."""
    if not misses or "label" in misses[0]:
        return misses[:_MOST_MISSES]
    upsets: Counter[str] = Counter()
    for miss in misses:
        upsets.update({miss["winner"]: 1, miss["loser"]: -1})

    def order(miss: Mapping[str, Any]) -> tuple[bool, int]:
        return miss["rules_prefer"] is None, upsets[miss["loser"]] - upsets[miss["winner"]]

    found, shown = list[Mapping[str, Any]](), set[str]()
    for miss in sorted(misses, key=order):
        if len(found) < _MOST_MISSES and shown.isdisjoint(pair := (miss["winner"], miss["loser"])):
            shown.update(pair)
            found.append(miss)
    return found


def _miss(example: Mapping[str, Any], kind: str, gallery: Gallery) -> Miss:
    if "label" in example:
        said = f"Labelled {example['label']}; the rules say {example['rules_say']}"
        return Miss([(gallery.tile(example["id"]), said)], None)
    pair, picked = (example["winner"], example["loser"]), example["rules_prefer"]
    captions = ["Rated higher" if kind == "ratings" else "Chosen", "The rule ties them"]
    if example["tie"]:
        captions = ["The rule's pick" if item == picked else "Liked as much" for item in pair]
    elif picked is not None:
        captions[1] = "The rule's pick"
    return Miss(list(zip(map(gallery.tile, pair), captions, strict=True)), example["row"])

"""How far to trust the rules: the figures of `learn --json`, checked and ready to show."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from dvae.report.tiles import Gallery, Tile
from dvae.tables.judgements import Reading

MOST_MISSES = 24
_MOST_ALTERNATIVES = 8
_MOST_PEOPLE = 500
_MOST_SHARED = 12


class Accuracy(NamedTuple):
    name: str
    value: float
    low: float
    high: float


class HeldOut(NamedTuple):
    """Cross-validation. The rules come first among `models`; `floor` is where the axis starts."""

    models: list[Accuracy]
    folds: int
    unit: str
    tested: int
    ties: float | None
    floor: float


class Record(NamedTuple):
    """One rule's words and how it fared."""

    english: str
    asp: str
    right: int
    wrong: int
    stability: float | None


class Miss(NamedTuple):
    """An example that the rules do not explain. `link` stands between its two tiles."""

    tiles: list[Tile]
    link: str
    verdict: str
    row: int | None


class Person(NamedTuple):
    name: str
    english: list[str]
    asp: list[str]
    train_accuracy: float
    cv_accuracy: float | None


@dataclass(frozen=True)
class Evidence:
    """For rules learnt a person at a time, the figures are means or sums over `people`."""

    task: str
    summary: str | None
    examples: int
    train_accuracy: float
    length: int
    penalty: int
    optimal: bool
    stopped: bool
    english: list[str]
    records: list[Record]
    held_out: HeldOut | None
    columns: dict[str, str]
    reading: list[str]
    alternatives: list[tuple[list[str], list[str]]]
    alternative_count: int
    misses: list[Miss]
    miss_count: int
    people: list[Person]
    people_count: int
    shared: list[tuple[str, int, int]]


def read_evidence(result: Mapping[str, Any], gallery: Gallery) -> Evidence:
    """Raises LookupError, TypeError, ValueError or AttributeError if `result` is damaged."""
    people = result.get("people", {})
    alternatives, misses = result.get("alternatives", []), result.get("unexplained", [])
    return Evidence(
        task=str(result["task"]),
        summary=result.get("summary"),
        examples=int(result["examples"]),
        train_accuracy=float(result["train_accuracy"]),
        length=int(result["length"]),
        penalty=int(result["penalty"]),
        optimal=bool(result["optimal"]),
        stopped=bool(result["stopped"]),
        english=[] if people else list(result["english"]),
        records=[
            Record(d["english"], d["asp"], int(d["right"]), int(d["wrong"]), _share(d["stability"]))
            for d in result.get("details", [])
        ],
        held_out=_held_out(result["cv"]) if result["cv"] else None,
        columns=dict(result["columns"]),
        reading=Reading(**result["reading"]).lines() if result.get("reading") else [],
        alternatives=[
            (list(other["english"]), list(other["rules"]))
            for other in alternatives[:_MOST_ALTERNATIVES]
        ],
        alternative_count=len(alternatives),
        misses=[_miss(example, gallery) for example in misses[:MOST_MISSES]],
        miss_count=len(misses),
        people=[_person(name, own) for name, own in list(people.items())[:_MOST_PEOPLE]],
        people_count=len(people),
        shared=[
            (rule["english"], int(rule["people"]), int(rule["first"]))
            for rule in (result["shared"][:_MOST_SHARED] if people else [])
        ],
    )


def _share(value: Any) -> float | None:
    return None if value is None else float(value)


def _held_out(cv: Mapping[str, Any]) -> HeldOut:
    keys = ["rules", *(key for key in cv["models"] if key != "rules")]
    models = [
        Accuracy(m["name"], float(m["accuracy"]), float(m["interval"][0]), float(m["interval"][1]))
        for m in (cv["models"][key] for key in keys)
    ]
    floor = min(0.5, math.floor(10 * min(model.low for model in models)) / 10)
    ties = _share(cv["ties"])
    return HeldOut(models, int(cv["folds"]), cv["hold_out"], int(cv["tested"]), ties, floor)


def _person(name: str, own: Mapping[str, Any]) -> Person:
    accuracies = float(own["train_accuracy"]), _share(own["cv_accuracy"])
    return Person(name, list(own["english"]), list(own["rules"]), *accuracies)


def _miss(example: Mapping[str, Any], gallery: Gallery) -> Miss:
    if "label" in example:
        verdict = f"Labelled {example['label']}; the rules say {example['rules_say']}."
        return Miss([gallery.tile(example["id"])], "", verdict, None)
    pair = [example["winner"], example["loser"]]
    side = {None: "The rules tie.", pair[0]: "The rules prefer the left one."}
    verdict = side.get(example["rules_prefer"], "The rules prefer the right one.")
    return Miss(
        gallery.tiles(pair), "equal to" if example["tie"] else "over", verdict, example["row"]
    )

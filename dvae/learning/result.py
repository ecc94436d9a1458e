"""What `learn` finds, and how far to trust it. Only `Result` writes and reads its JSON."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from dvae.learning.accuracy import CrossValidation, mean_over_people
from dvae.learning.figures import Effect, Segmentation
from dvae.learning.migration import upgraded
from dvae.learning.tuning import WORTH_MORE
from dvae.symbolic.language.columns import Column
from dvae.symbolic.language.label_rules import LabelRules
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.symbolic.language.rules_file import from_record
from dvae.tables.choices import Choice
from dvae.tables.items import Wording
from dvae.tables.judgements import Reading
from dvae.targets.target import Nouns

FORMAT_VERSION = 3
BY_PERSON = "preferences_by_person"
VERDICTS = ("clear", "weak", "none")

Rules = PreferenceRules | LabelRules
R = TypeVar("R", bound=Rules)


class Counts(NamedTuple):
    """`people` is None if nothing says who judged, and `independent` if no items count as one."""

    judgements: int
    items: int
    people: int | None = None
    independent: int | None = None


class RuleFigures(NamedTuple):
    """How one rule fared on the judgements that it was learnt from.

    Attributes:
        right: The pairs or labels that it decides rightly.
        wrong: Those that it decides wrongly.
        stability: The share of folds or bootstrap samples that learn it again.
        effect: Its share of all the rules' effect.
        gain: The training accuracy that it adds to the rules before it.
        difference: What the rules predict at its better end, less that at its worse, with the
            others at their means: in rating points, or in percentage points of a rate or chance.
    """

    right: int
    wrong: int
    stability: float | None = None
    effect: float | None = None
    gain: float | None = None
    difference: float | None = None


class PairMiss(NamedTuple):
    """A choice that the rules do not respect. `rules_prefer` is None where they tie."""

    choice: Choice
    rules_prefer: str | None

    @property
    def text(self) -> str:
        winner, loser, _, tie, _, row = self.choice
        said = f"{winner} {'equal to' if tie else 'over'} {loser}"
        verdict = "tie" if self.rules_prefer is None else f"prefer {self.rules_prefer}"
        return f"{'' if row is None else f'row {row}: '}{said}, but the rules {verdict}"

    def to_json(self) -> dict[str, Any]:
        return {**self.choice._asdict(), "rules_prefer": self.rules_prefer, "text": self.text}


class LabelMiss(NamedTuple):
    """An item that the rules give another class than its label."""

    id: str
    label: str
    rules_say: str

    @property
    def text(self) -> str:
        return f"{self.id} is {self.label}, but the rules say {self.rules_say}"

    def to_json(self) -> dict[str, Any]:
        return {**self._asdict(), "text": self.text}


class Variation(NamedTuple):
    """Whether people differ more than chance explains, and the share who go each rule's way.

    That share is of the `shown`: those who judged items that the rule tells apart.
    """

    people: int
    differ: bool
    agree: list[float]
    shown: Sequence[int] = ()


class Difference(NamedTuple):
    """A single rule, and the groups that follow it most and least.

    `means` are those two groups' mean outcomes where it holds, or for a scale at its top third.
    """

    rule: PreferenceRules
    most: str
    least: str
    p_value: float
    means: Sequence[float] = ()


class Comparison(NamedTuple):
    """A test of whether the groups of people in a column differ. `groups` gives their sizes.

    With a rule for each person, `people` gives each one's group.
    """

    column: str
    groups: dict[str, int]
    p_value: float
    differences: list[Difference]
    people: Mapping[str, str] = {}

    @property
    def differ(self) -> bool:
        return bool(self.differences)


class Rival(NamedTuple):
    """A single rule that other samples often give in place of the one at this place."""

    place: int
    rule: PreferenceRules


class Shared(NamedTuple):
    """A rule's phrase, how many people have it, and how many put it first."""

    english: str
    people: int
    first: int


class Segment(NamedTuple):
    """People with one kind of taste.

    `apart` are the places in their rule of the conditions that other people follow far less.
    """

    members: list[str]
    result: "Result[PreferenceRules]"
    apart: list[int]

    @property
    def sets_apart(self) -> list[str]:
        return [self.result.rules.phrases()[place] for place in self.apart]


@dataclass(frozen=True, kw_only=True, repr=False)
class Result(Generic[R]):
    """Rules with their figures. `to_json` gives the fields that docs/rules.md lists.

    Attributes:
        rules: Where there are `parts`, the crowd's.
        figures: One for each line of the rules' ASP.
        nouns: How to speak of the judgements.
        length: Of the rules, as ILASP counts it.
        penalty: For the examples that they do not explain.
        space: The limits of the search, which `optimal` refers to.
        cv: Held-out accuracy, if there were folds.
        stopped: "time_limit" or "interrupt", if the work was cut short.
        columns: How the item table was read.
        evidence: The log Bayes factors behind the verdict.
        parts: Each person's own result, in order of their first judgement.
        pooled: False if there are only parts. The figures are then their sums and means.
        unfinished: The people who were not reached in time.
        hard_pairs: Whether the choosing page picked the pairs.
        contrasted: Whether accuracy is on pairs within groups of near duplicates.
        controls: The columns that were held fixed.
        effects: Of the concepts that the user asked about.
        segments: The kinds of taste, the largest first. It is empty if there is one taste.
        segmentation: How they were tested, if they were looked for.
    """

    rules: R
    figures: Sequence[RuleFigures] = ()
    nouns: Nouns
    counts: Counts
    length: int
    penalty: int
    optimal: bool
    space: Mapping[str, Any]
    train_accuracy: float
    train_ties: float | None = None
    cv: CrossValidation | None = None
    stopped: str | None = None
    columns: Sequence[Column]
    alternatives: Sequence[R] = ()
    rivals: Sequence[Rival] = ()
    unexplained: Sequence[PairMiss] | Sequence[LabelMiss] = ()
    notes: Sequence[str] = ()
    agreement: Mapping[str, float | None] = field(default_factory=dict)
    evidence: Mapping[str, Any] | None = None
    variation: Variation | None = None
    comparison: Comparison | None = None
    reading: Reading | None = None
    parts: Mapping[str, "Result[PreferenceRules]"] = field(default_factory=dict)
    pooled: bool = True
    unfinished: Sequence[str] = ()
    hard_pairs: bool = False
    contrasted: bool = False
    controls: Sequence[str] = ()
    effects: Sequence[Effect] = ()
    segments: Sequence[Segment] = ()
    segmentation: Segmentation | None = None

    @staticmethod
    def of_parts(parts: Mapping[str, "Result"], crowd: "Result | None") -> "Result":
        """The crowd's result with these parts; or, without one, their sums and means."""
        if crowd is not None:
            return replace(crowd, parts=parts)
        each = list(parts.values())
        judgements = sum(part.counts.judgements for part in each)
        return Result(
            rules=PreferenceRules(rules=(), columns=(), fingerprint=each[0].rules.fingerprint),
            nouns=each[0].nouns,
            counts=Counts(judgements, max(part.counts.items for part in each), len(each)),
            length=sum(part.length for part in each),
            penalty=sum(part.penalty for part in each),
            optimal=all(part.optimal for part in each),
            space={},
            train_accuracy=float(np.mean([part.train_accuracy for part in each])),
            cv=mean_over_people([part.cv for part in each if part.cv]),
            columns=each[0].columns,
            notes=each[0].notes,
            reading=each[0].reading,
            parts=parts,
            pooled=False,
        )

    @property
    def verdict(self) -> str | None:
        """One of `VERDICTS`, or None for the score."""
        return self.rules.verdict

    @property
    def score(self) -> int:
        return self.length + self.penalty

    @property
    def cv_accuracy(self) -> float | None:
        return self.cv.models["rules"].accuracy if self.cv else None

    @property
    def verdicts(self) -> dict[str, int]:
        """How many parts have each verdict. It is empty for the score."""
        found = Counter(part.verdict for part in self.parts.values())
        return {verdict: found[verdict] for verdict in VERDICTS if self.pooled}

    @property
    def advice(self) -> list[str]:
        """What would do better, where the held-out figures show it."""
        if self.cv is None or not self.cv.by_size or self.verdict == "none":
            return []
        own, (low, high) = self.cv.models["rules"]
        most = self.space["max_conditions"]
        margin = max(WORTH_MORE, (high - low) / 4)
        own = max([own, *self.cv.by_size[:most]])
        larger = [(accuracy, k) for k, accuracy in enumerate(self.cv.by_size, 1) if k > most]
        best, size = max(larger, default=(0, 0))
        if best > own + margin:
            return [
                f"More conditions would do better: {size} reach {best:.2f}. "
                f"Try --max_conditions={size}."
            ]
        return []

    def shared(self) -> list[Shared]:
        """The rules of the parts that show a pattern, the commonest first."""
        anywhere, first = Counter[str](), Counter[str]()
        for rules in (part.rules for part in self.parts.values() if part.verdict != "none"):
            phrases = rules.phrases()
            anywhere.update(dict.fromkeys(phrases, 1))
            first.update(set(phrases[: rules.leading]))
        return [Shared(phrase, count, first[phrase]) for phrase, count in anywhere.most_common()]

    def with_rules(self, change: Callable[[Any], Any]) -> Self:
        """With `change` applied to every set of rules in it, such as to give them new names."""
        comparison = self.comparison and self.comparison._replace(
            differences=[d._replace(rule=change(d.rule)) for d in self.comparison.differences]
        )
        return replace(
            self,
            rules=change(self.rules),
            alternatives=list(map(change, self.alternatives)),
            rivals=[rival._replace(rule=change(rival.rule)) for rival in self.rivals],
            comparison=comparison,
            segments=[s._replace(result=s.result.with_rules(change)) for s in self.segments],
            parts={name: part.with_rules(change) for name, part in self.parts.items()},
        )

    def __repr__(self) -> str:
        figures = [f"rules {len(self.rules.rules)}", f"{self.nouns.judgements} {self.counts[0]:,}"]
        if self.verdict:
            figures.append(f"verdict {self.verdict}")
        if self.cv:
            figures.append(f"held-out accuracy {self.cv_accuracy:.3f}")
        if self.parts:
            figures.append(f"people {len(self.parts):,}")
        return f"<Result: {', '.join(figures)}>"

    def __str__(self) -> str:
        from dvae.present import text

        return text.as_text(self)

    def _repr_html_(self) -> str:
        from dvae.present import text

        return text.as_html(self)

    def to_json(self) -> dict[str, Any]:
        """`record`, `nouns` and each `record` within are for `from_json`."""
        from dvae.present import text

        if self.parts:
            return self._people_to_json() | {"summary": text.summary(self)}
        comparison = self.comparison and {
            **self.comparison._asdict(),
            "differ": self.comparison.differ,
            "differences": list(map(_difference_to_json, self.comparison.differences)),
        }
        counts = self.counts._asdict()
        return {
            "format_version": FORMAT_VERSION,
            "task": self.rules.task,
            "verdict": self.verdict,
            "summary": text.summary(self),
            "caveats": text.caveats(self),
            "form": self.rules.form,
            **_rules_to_json(self.rules),
            **self._figures_to_json(),
            "space": dict(self.space),
            "train_ties": self.train_ties,
            "details": self._details_to_json(),
            "alternatives": list(map(_rules_to_json, self.alternatives)),
            "unexplained": [miss.to_json() for miss in self.unexplained],
            "notes": [*self.notes, *self.advice],
            "nouns": self.nouns._asdict(),
            "counts": {self.nouns.judgements: counts.pop("judgements"), **counts},
            "agreement": dict(self.agreement),
            "evidence": self.evidence,
            "variation": self.variation and self.variation._asdict(),
            "comparison": comparison,
            "hard_pairs": self.hard_pairs,
            "contrasted": self.contrasted,
            "controls": list(self.controls),
            "effects": [effect._asdict() for effect in self.effects],
            "segments": list(map(_segment_to_json, self.segments)),
            "segmentation": self.segmentation and self.segmentation._asdict(),
            "rivals": [
                {"place": k, "phrase": rule.phrases()[0], "record": _record(rule)}
                for k, rule in self.rivals
            ],
        }

    @staticmethod
    def from_json(record: Mapping[str, Any], wordings: Mapping[str, Wording] = {}) -> "Result":
        """Raises LookupError, TypeError, ValueError or AttributeError if the record is damaged.

        Args:
            record: What `to_json` gave, in this release or an earlier one.
            wordings: Of the concepts that it was learnt from. Only earlier records need them.
        """
        if record["task"] == BY_PERSON:
            parts = {
                name: Result.from_json(own, wordings) for name, own in record["people"].items()
            }
            crowd = record.get("crowd") and Result.from_json(record["crowd"], wordings)
            stops = {"stopped": record["stopped"], "unfinished": record.get("unfinished", ())}
            return replace(Result.of_parts(parts, crowd), **stops)
        rules_of: Callable[[Any], Any] = from_record
        if record["format_version"] < FORMAT_VERSION:
            record, rules_of = upgraded(record, wordings), lambda rules: rules
        nouns, counts, test = Nouns(**record["nouns"]), record["counts"], record["comparison"]
        differences = [
            Difference(
                rules_of(own["record"]),
                own["most"],
                own["least"],
                float(own["p_value"]),
                own.get("means", ()),
            )
            for own in (test["differences"] if test else ())
        ]
        result = Result(
            rules=rules_of(record["record"]),
            figures=list(map(_rule_figures_from_json, record["details"])),
            nouns=nouns,
            counts=Counts(
                int(record["examples"]),
                int(counts["items"]),
                counts["people"],
                counts["independent"],
            ),
            length=int(record["length"]),
            penalty=int(record["penalty"]),
            train_accuracy=float(record["train_accuracy"]),
            cv=record["cv"] and CrossValidation.from_json(record["cv"]),
            columns=[Column(name, kind == "ordered") for name, kind in record["columns"].items()],
            alternatives=[rules_of(other["record"]) for other in record["alternatives"]],
            rivals=[Rival(int(own["place"]), rules_of(own["record"])) for own in record["rivals"]],
            unexplained=list(map(_miss_from_json, record["unexplained"])),
            variation=record["variation"] and Variation(**record["variation"]),
            comparison=test
            and Comparison(
                test["column"], test["groups"], test["p_value"], differences, test.get("people", {})
            ),
            reading=record["reading"] and Reading(**record["reading"]),
            controls=record.get("controls", ()),
            effects=list(map(Effect.from_json, record.get("effects", ()))),
            segments=[
                Segment(own["members"], Result.from_json(own["result"], wordings), own["apart"])
                for own in record.get("segments", ())
            ],
            segmentation=(tested := record.get("segmentation")) and Segmentation.from_json(tested),
            **{name: record[name] for name in _PLAIN_FIELDS},
        )
        return replace(result, notes=[n for n in record["notes"] if n not in result.advice])

    def _figures_to_json(self) -> dict[str, Any]:
        reading = self.reading and asdict(self.reading)
        return {
            "length": self.length,
            "penalty": self.penalty,
            "score": self.score,
            "optimal": self.optimal,
            "stopped": self.stopped,
            "examples": self.counts.judgements,
            "train_accuracy": self.train_accuracy,
            "cv_accuracy": self.cv_accuracy,
            "cv": self.cv and self.cv.to_json(),
            "fingerprint": self.rules.fingerprint,
            "columns": {column.name: column.describe() for column in self.columns},
            "reading": reading,
        }

    def _details_to_json(self) -> list[dict[str, Any]]:
        details = zip(self.rules.details(), self.figures, strict=True)
        return [words | figures._asdict() for words, figures in details]

    def _people_to_json(self) -> dict[str, Any]:
        """At the top, scores are sums, accuracies are means, and the verdict is the median's."""
        people = {name: part.to_json() for name, part in self.parts.items()}
        ranked = [verdict for verdict, count in self.verdicts.items() for _ in range(count)]
        together = replace(Result.of_parts(self.parts, None), stopped=self.stopped)
        return {
            "format_version": FORMAT_VERSION,
            "task": BY_PERSON,
            "verdict": ranked[len(ranked) // 2] if ranked else None,
            "verdicts": self.verdicts,
            "rules": {name: own["rules"] for name, own in people.items()},
            "english": {name: own["english"] for name, own in people.items()},
            **together._figures_to_json(),
            "shared": [shared._asdict() for shared in self.shared()],
            "people": people,
            "effects": [effect._asdict() for effect in self.effects],
            "crowd": replace(self, parts={}).to_json() if self.pooled else None,
            "unfinished": list(self.unfinished),
        }


_PLAIN_FIELDS = (
    "optimal",
    "space",
    "train_ties",
    "stopped",
    "agreement",
    "evidence",
    "hard_pairs",
    "contrasted",
)


def _record(rules: Rules) -> dict[str, Any]:
    record = rules.to_record()
    record.pop("tie_breaker", None)  # It is large, and only `rank` needs it.
    return record


def _rules_to_json(rules: Rules) -> dict[str, Any]:
    return {"rules": rules.asp(), "english": rules.english(), "record": _record(rules)}


def _segment_to_json(segment: Segment) -> dict[str, Any]:
    about = {"size": len(segment.members), "sets_apart": segment.sets_apart}
    return {**segment._asdict(), **about, "result": segment.result.to_json()}


def _difference_to_json(difference: Difference) -> dict[str, Any]:
    rule, *_ = difference
    figures = {name: value for name, value in difference._asdict().items() if name != "rule"}
    return {"phrase": rule.phrases()[0], **figures, "record": _record(rule)}


def _rule_figures_from_json(detail: Mapping[str, Any]) -> RuleFigures:
    shares = [detail.get(name) for name in ("stability", "effect", "gain", "difference")]
    known = (None if share is None else float(share) for share in shares)
    return RuleFigures(int(detail["right"]), int(detail["wrong"]), *known)


def _miss_from_json(miss: Mapping[str, Any]) -> Any:
    if "label" in miss:
        return LabelMiss(*(miss[name] for name in LabelMiss._fields))
    return PairMiss(Choice(*(miss[name] for name in Choice._fields)), miss["rules_prefer"])

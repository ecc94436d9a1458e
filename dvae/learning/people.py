"""Learns preference rules for each person, and sums up what they share."""

import functools
import html
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from tqdm import tqdm

from dvae.errors import DvaeError
from dvae.files import PathLike
from dvae.learning.cross_validation import mean_over_people
from dvae.learning.crowd import CrowdPrior, fit_crowd
from dvae.learning.folds import Fold, TooFewToSplit
from dvae.learning.observations import decides
from dvae.learning.preferences import Given, PreferenceTask, Priors
from dvae.learning.results import (
    FORMAT_VERSION,
    CrossValidation,
    Learnt,
    column_lines,
    paragraphs,
    stop_lines,
)
from dvae.learning.settings import Settings, deadline_for
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.symbolic.language.rules_file import unedited_rules
from dvae.tables.items import ItemTable

logger = logging.getLogger(__name__)

_SHOWN = 10
_TEAMS = 5
CROWD_FILE = "crowd.lp"


@dataclass(frozen=True, repr=False)
class LearntForEach:
    """The result of each person, in order of their first choice, and of them all together.

    Attributes:
        people: By name.
        crowd: One rule for everybody. It is None for the score.
        stopped: "time_limit" or "interrupt", if the work was cut short.
        unfinished: The people who were not reached by then.
    """

    people: dict[str, Learnt[PreferenceRules]]
    crowd: Learnt[PreferenceRules] | None = None
    stopped: str | None = None
    unfinished: Sequence[str] = ()

    @property
    def verdicts(self) -> dict[str, int]:
        """How many people have each verdict. It is empty for the score."""
        found = [result.verdict for result in self.people.values()]
        return {name: found.count(name) for name in ("clear", "weak", "none") if self.crowd}

    @property
    def verdict(self) -> str | None:
        """That of the median person."""
        ranked = [name for name, count in self.verdicts.items() for _ in range(count)]
        return ranked[len(ranked) // 2] if ranked else None

    @property
    def summary(self) -> str | None:
        sentence = (
            "There is a clear pattern for {clear:,} people, a weak one for {weak:,}, "
            "and none for {none:,}."
        )
        return sentence.format(**self.verdicts) if self.crowd else None

    @property
    def cv(self) -> CrossValidation | None:
        """Means over the people who were cross-validated."""
        tested = [result.cv for result in self.people.values() if result.cv]
        if not tested:
            return None
        models = {
            name: mean_over_people([cv.models[name].accuracy for cv in tested])
            for name in tested[0].models
        }
        ties = float(np.mean([cv.ties or 0 for cv in tested]))
        total = sum(cv.tested for cv in tested)
        return CrossValidation(tested[0].folds, tested[0].hold_out, total, models, ties)

    @property
    def cv_accuracy(self) -> float | None:
        return cv.models["rules"].accuracy if (cv := self.cv) else None

    def shared(self) -> list[dict[str, Any]]:
        """Each rule with how many people have it, and how many put it first."""
        anywhere: Counter[str] = Counter()
        first: Counter[str] = Counter()
        for result in self.people.values():
            rules = result.rules
            top = [
                r.level == rules.rules[0].level and (k == 0 or rules.form != "points")
                for k, r in enumerate(rules.rules)
            ]
            anywhere.update(list(dict.fromkeys(rules.phrases())))
            first.update(
                {phrase for phrase, leads in zip(rules.phrases(), top, strict=True) if leads}
            )
        return [{"english": p, "people": n, "first": first[p]} for p, n in anywhere.most_common()]

    def save(self, folder: PathLike) -> list[Path]:
        """Writes one rules file for each person, named after them, and the crowd's.

        What an earlier call left there for other people is removed, unless it was edited.
        """
        paths, taken = [], set()
        for number, (person, result) in enumerate(self.people.items(), 1):
            name = quote(person, safe="")[:100]
            if name.lower() in taken:  # Some file systems ignore case.
                name += f"+{number}"
            taken.add(name.lower())
            paths.append(Path(folder) / f"rules-{name}.lp")
            replace(result.rules, person=person).save(paths[-1])
        folder = Path(folder).expanduser()
        if self.crowd:
            replace(self.crowd.rules, person="").save(folder / CROWD_FILE)
        earlier = [*folder.glob("rules-*.lp"), *([] if self.crowd else folder.glob(CROWD_FILE))]
        fresh = {path.expanduser().stat().st_ino for path in paths}
        for path in (p for p in earlier if p.is_file() and p.stat().st_ino not in fresh):
            if getattr(unedited_rules(path), "person", None) is not None:
                path.unlink()
            else:
                logger.warning("%s is not of this result. Delete it if it is out of date.", path)
        return paths

    def to_json(self) -> dict[str, Any]:
        people = {person: result.to_json() for person, result in self.people.items()}
        results, cv = list(people.values()), self.cv
        return {
            "format_version": FORMAT_VERSION,
            "task": "preferences_by_person",
            "verdict": self.verdict,
            "verdicts": self.verdicts,
            "summary": self.summary,
            **{k: {p: r[k] for p, r in people.items()} for k in ("rules", "english")},
            **{k: sum(r[k] for r in results) for k in ("length", "penalty", "score", "examples")},
            "optimal": all(result["optimal"] for result in results),
            "stopped": self.stopped,
            "train_accuracy": float(np.mean([result["train_accuracy"] for result in results])),
            "cv_accuracy": self.cv_accuracy,
            "cv": cv.to_json() if cv else None,
            **{key: results[0][key] for key in ("fingerprint", "columns", "reading")},
            "shared": self.shared(),
            "people": people,
            "crowd": self.crowd and self.crowd.to_json(),
            "unfinished": list(self.unfinished),
        }

    def __repr__(self) -> str:
        held_out = f", held-out accuracy {self.cv_accuracy:.3f}" if self.cv else ""
        return f"<LearntForEach: {len(self.people):,} people{held_out}>"

    def __str__(self) -> str:
        results, cv = list(self.people.values()), self.cv
        tested = sum(result.cv is not None for result in results)
        crowd, proved = (
            self.crowd,
            f"Proved optimal for {sum(r.optimal for r in results)} of {len(results)}. ",
        )
        blocks = [
            [self.summary] if self.summary else [],
            [f"{person}: {' '.join(r.rules.english())}" for person, r in self.people.items()],
            [
                f"What the {len(results)} people share:",
                "  people  first  rule",
                *("  {people:6}  {first:5}  {english}".format(**s) for s in self.shared()[:_SHOWN]),
            ],
            [
                f"One rule for everybody. {crowd.summary}",
                *crowd.rules.english(),
                *crowd.people_lines(),
            ]
            if crowd
            else [],
            [
                f"{'' if crowd else proved}Mean training accuracy "
                f"{np.mean([r.train_accuracy for r in results]):.3f}.",
                *stop_lines(self.stopped),
                *[f"{len(self.unfinished):,} people were not reached."] * bool(self.unfinished),
                *results[0].notes,
                *column_lines(results[0].columns, results[0].rules.fingerprint),
            ],
            cv.lines(f", mean over {tested} people") if cv else [],
        ]
        return paragraphs(blocks)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


def learn_for_each(
    items: ItemTable,
    choices: Given,
    *,
    fingerprint: str | None = None,
    compare: str | None = None,
    **options: Any,
) -> LearntForEach:
    """As `learn_preferences`, for the crowd and once for each judgement's `group`.

    Each person's prior comes from other people, never from their own answers. The time limit is
    for them all: whoever is not reached by then is left out, and named in `unfinished`.
    """
    settings = Settings(**options)
    if settings.hold_out == "groups":
        raise DvaeError("One person's rules cannot hold out people. Use --by or --groups.")
    if settings.by_score and compare is not None:
        raise DvaeError("A comparison needs objective=evidence. Leave out the score.")
    with deadline_for(settings) as deadline:
        task = PreferenceTask(items, choices, settings, fingerprint, deadline)
        people, everyone = _people(task), np.arange(len(task.observations))
        crowd = None
        if task.learner is not None:
            crowd = task.learn(everyone, lambda _: None, compare, folds=[])
        teams = _Teams(task)
        results: dict[str, Learnt[PreferenceRules]] = {}
        if settings.time_limit is not None and task.learner is not None:
            # Everybody's rule comes before anybody's held-out accuracy.
            for person, rows in people.items():
                if not (results and deadline.passed()):
                    results[person] = task.learn(rows, teams.priors(rows), folds=[])
        for person, rows in tqdm(people.items(), "people", leave=False, disable=None, delay=2):
            if not (results and deadline.passed()):
                result = task.learn(rows, teams.priors(rows), folds=teams.folds(person, rows))
                results[person] = results.get(person, result) if result.stopped else result
        if crowd is not None and not deadline.passed():
            tested = task.learn(
                everyone, lambda _: None, compare, teams.folds("The crowd", everyone)
            )
            crowd = crowd if tested.stopped else tested
    unfinished = [person for person in people if person not in results]
    stopped = deadline.reason or next((r.stopped for r in results.values() if r.stopped), None)
    return LearntForEach(results, crowd, stopped, unfinished)


def _people(task: PreferenceTask) -> dict[str, np.ndarray]:
    """The rows of each person who preferred anything."""
    rows: dict[str, list[int]] = {}
    for row, group in enumerate(
        one.group for one in task.judgements.choices or task.judgements.ratings
    ):
        if group is None:
            raise DvaeError(f"Judgement {row + 1}: who gave it is not said. Give each its group.")
        rows.setdefault(group, []).append(row)
    people = {}
    for person, own in rows.items():
        if decides(task.observations.take(np.array(own))):
            people[person] = np.array(own)
        else:
            logger.warning("%s never preferred one item to another, and is left out.", person)
    if not people:
        raise DvaeError("Nobody prefers one item to another. Give at least one choice that does.")
    return people


class _Teams:
    """Deals people into teams, and gives each person the prior of the other teams.

    Where items are held out, everybody holds out the same ones, and so does the prior.
    """

    def __init__(self, task: PreferenceTask) -> None:
        self._task, groups = task, task.observations.groups
        self._team = groups % (groups.max() + 1 if groups.max() < 2 * _TEAMS else _TEAMS)
        self._priors: dict[tuple[int, int | None], CrowdPrior | None] = {}
        self._item_folds: list[Fold] = []
        if task.hold_out == "items" and task.learner is not None:
            self._item_folds = task.folds(task.observations)

    def folds(self, person: str, rows: np.ndarray) -> list[Fold]:
        if self._item_folds:
            return [
                Fold(*(np.flatnonzero(np.isin(rows, side)) for side in f)) for f in self._item_folds
            ]
        try:
            return self._task.folds(self._task.observations.take(rows))
        except TooFewToSplit as error:
            logger.warning("%s is not cross-validated. %s", person, error)
            return []

    def priors(self, rows: np.ndarray) -> Priors:
        return functools.partial(self._prior, int(self._team[rows[0]]))

    def _prior(self, team: int, fold: int | None) -> CrowdPrior | None:
        task, fold = self._task, fold if self._item_folds else None
        if (team, fold) not in self._priors:
            rows = np.arange(len(self._team)) if fold is None else self._item_folds[fold].train
            others = task.observations.take(rows[self._team[rows] != team])
            self._priors[team, fold] = None
            if task.learner is not None and len(np.unique(others.groups)) > 1 and decides(others):
                features, others = (
                    task.learner.inputs.everything,
                    replace(others, people=others.groups),
                )
                self._priors[team, fold] = fit_crowd(
                    task.items.ids, features, others, task.deadline
                )
        return self._priors[team, fold]

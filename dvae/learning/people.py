"""Learns preference rules for each person, and sums up what they share."""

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
from dvae.learning.folds import TooFewToSplit
from dvae.learning.preferences import deadline_for, learn_until
from dvae.learning.results import FORMAT_VERSION, CrossValidation, Learnt, column_lines, stop_lines
from dvae.learning.settings import Settings
from dvae.symbolic.language.columns import read_columns
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable

logger = logging.getLogger(__name__)

_SHOWN = 10


@dataclass(frozen=True)
class LearntForEach:
    """The result of each person, in order of their first choice."""

    people: dict[str, Learnt[PreferenceRules]]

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

    @property
    def stopped(self) -> str | None:
        return next((result.stopped for result in self.people.values() if result.stopped), None)

    def shared(self) -> list[dict[str, Any]]:
        """Each rule with how many people have it, and how many put it on their top level."""
        anywhere: Counter[str] = Counter()
        first: Counter[str] = Counter()
        for result in self.people.values():
            rules = result.rules.rules
            anywhere.update(list(dict.fromkeys(rule.phrase() for rule in rules)))
            first.update(rule.phrase() for rule in rules if rule.level == rules[0].level)
        return [{"english": p, "people": n, "first": first[p]} for p, n in anywhere.most_common()]

    def save(self, folder: PathLike) -> list[Path]:
        """Writes one rules file for each person, named after them."""
        paths, taken = [], set()
        for number, (person, result) in enumerate(self.people.items(), 1):
            name = quote(person, safe="")[:100]
            if name.lower() in taken:  # Some file systems ignore case.
                name += f"+{number}"
            taken.add(name.lower())
            paths.append(Path(folder) / f"rules-{name}.lp")
            result.rules.save(paths[-1])
        return paths

    def to_json(self) -> dict[str, Any]:
        people = {person: result.to_json() for person, result in self.people.items()}
        results, cv = list(people.values()), self.cv
        return {
            "format_version": FORMAT_VERSION,
            "task": "preferences_by_person",
            **{k: {p: r[k] for p, r in people.items()} for k in ("rules", "english")},
            **{k: sum(r[k] for r in results) for k in ("length", "penalty", "score", "examples")},
            "optimal": all(result["optimal"] for result in results),
            "stopped": self.stopped,
            "train_accuracy": float(np.mean([result["train_accuracy"] for result in results])),
            "cv_accuracy": self.cv_accuracy,
            "cv": cv.to_json() if cv else None,
            **{key: results[0][key] for key in ("fingerprint", "columns")},
            "shared": self.shared(),
            "people": people,
        }

    def __str__(self) -> str:
        results, cv = list(self.people.values()), self.cv
        tested = sum(result.cv is not None for result in results)
        blocks = [
            [f"{person}: {' '.join(r.rules.english())}" for person, r in self.people.items()],
            [
                f"What the {len(results)} people share:",
                "  people  first  rule",
                *("  {people:6}  {first:5}  {english}".format(**s) for s in self.shared()[:_SHOWN]),
            ],
            [
                f"Proved optimal for {sum(r.optimal for r in results)} of {len(results)}. Mean "
                f"training accuracy {np.mean([r.train_accuracy for r in results]):.3f}.",
                *stop_lines(self.stopped),
                *column_lines(results[0].columns, results[0].rules.fingerprint),
            ],
            cv.lines(f", mean over {tested} people") if cv else [],
        ]
        return "\n\n".join("\n".join(block) for block in blocks if block)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


def learn_for_each(
    items: ItemTable, choices: Sequence[Choice], *, fingerprint: str | None = None, **options: Any
) -> LearntForEach:
    """As `learn_preferences`, once for each `Choice.group`. The time limit is for them all."""
    settings = Settings(**options)
    if settings.hold_out == "groups":
        raise DvaeError("One person's rules cannot hold out people. Use --by or --groups.")
    columns = read_columns(items, settings.ordered, settings.nominal)
    people: dict[str, list[Choice]] = {}
    for choice in choices:
        if choice.group is None:
            raise DvaeError(f"{choice.winner} over {choice.loser}: who chose is not given. Add it.")
        people.setdefault(choice.group, []).append(choice)
    for person in [p for p, own in people.items() if all(choice.tie for choice in own)]:
        logger.warning("%s never preferred one item to another, and is left out.", person)
        del people[person]
    if not people:
        raise DvaeError("No choice prefers one item to another. Give at least one that does.")
    results = {}
    with deadline_for(settings) as deadline:
        for person, own in tqdm(people.items(), "people", leave=False, disable=None, delay=2):
            try:
                results[person] = learn_until(deadline, items, columns, own, settings, fingerprint)
            except TooFewToSplit as error:
                logger.warning("%s is not cross-validated. %s", person, error)
                untested = replace(settings, folds=0)
                results[person] = learn_until(deadline, items, columns, own, untested, fingerprint)
    return LearntForEach(results)

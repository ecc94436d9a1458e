"""The flow of `learn`: read the judgements or labels, learn rules, and save what was asked for."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from dvae.api.inputs import Gathered, Labelled, gather_labels, without_columns
from dvae.errors import DvaeError
from dvae.files import PathLike, refuse_overwrites, write_json
from dvae.learning.labels import learn_labels
from dvae.learning.people import LearntForEach, learn_for_each
from dvae.learning.preferences import learn_preferences
from dvae.learning.results import Learnt
from dvae.learning.settings import Settings
from dvae.tables.judgements import Judgements
from dvae.tables.read_choices import read_judgements

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Request:
    """All that `learn` is told, but for where the items come from. The fields are its flags.

    Attributes:
        roles: What the columns of `pairs` mean: the fields of `Roles`.
        options: The fields of `Settings`.
    """

    pairs: Any = None
    labels: Any = None
    label: str | None = None
    id: str | None = None
    by: str | None = None
    groups: str | None = None
    compare: str | None = None
    ignore: Sequence[str] = ()
    out: PathLike | None = None
    json: PathLike | None = None
    emit_task: PathLike | None = None
    roles: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)

    def check(self, **inputs: PathLike | None) -> None:
        """Refuses what cannot work, before any long work. `inputs` are further files to spare."""
        if (self.pairs is None) == (self.labels is None):
            raise DvaeError(
                "Give either --pairs, to learn preferences, or --labels, to classify; or a --task."
            )
        if self.emit_task and self.by:
            raise DvaeError(
                "--by makes many tasks, and --emit_task writes one. Use --where instead."
            )
        if self.pairs is not None and self.label:
            raise DvaeError("--label needs --labels.")
        for_pairs = {**self.roles, "by": self.by, "compare": self.compare, "encoding": None}
        for name, value in (for_pairs | {"max_levels": self.options.get("max_levels")}).items():
            if value and self.labels is not None:
                raise DvaeError(f"--{name} needs --pairs.")
        if self.groups and self.options.get("hold_out") not in (None, "groups"):
            raise DvaeError("--groups and --hold_out both say what to hold out. Give one of them.")
        if self.emit_task and self.options.get("objective") == "evidence":
            raise DvaeError(
                "--emit_task writes the task of --objective=score. Leave out one of them."
            )
        background = Settings(**self.settings).background
        refuse_overwrites(
            {**inputs, "pairs": self.pairs, "labels": self.labels, "background": background},
            {"out": self.out, "json": self.json, "emit_task": self.emit_task},
        )

    @property
    def settings(self) -> dict[str, Any]:
        """The options, with what the other fields imply."""
        implied = {"hold_out": "groups"} if self.groups else {}
        return {**self.options, **implied, **({"objective": "score"} if self.emit_task else {})}


class Outcome(NamedTuple):
    """What was learnt, and what from."""

    result: Learnt[Any] | LearntForEach
    examples: Judgements | Labelled


def learn(gathered: Gathered | None, request: Request) -> Outcome:
    """Learns over items in hand. With None, the file of judgements holds the attributes too."""
    items, fingerprint = gathered or (None, None)
    options = {**request.settings, "fingerprint": fingerprint}
    if request.labels is not None:
        if items is None:
            raise DvaeError("No items. Give a table with --items, a run with --workdir, or both.")
        labelled = gather_labels(
            request.labels,
            without_columns(items, request.ignore),
            id_column=request.id,
            label=request.label,
            groups=request.groups,
            encoding=request.roles.get("encoding"),
        )
        return Outcome(learn_labels(**labelled._asdict(), **options), labelled)
    judged = read_judgements(request.pairs, items, by=request.by or request.groups, **request.roles)
    for line in judged.lines():
        logger.info("%s", line)
    judged = replace(judged, items=without_columns(judged.items, request.ignore))
    learner = learn_for_each if request.by else learn_preferences
    return Outcome(learner(judged.items, judged, compare=request.compare, **options), judged)


def save(outcome: Outcome, request: Request) -> Path | None:
    """Writes the files that were asked for, and gives the first file of rules, if any."""
    result, examples = outcome
    if request.json:
        write_json(request.json, result.to_json())
    if isinstance(result, LearntForEach):
        return result.save(request.out)[0] if request.out else None
    if request.out:
        result.rules.save(request.out)
    if request.emit_task:
        from dvae.learning.write_task import write_label_task, write_task

        if isinstance(examples, Labelled):
            cost = Settings(**request.settings).example_cost
            write_label_task(request.emit_task, examples.items, examples.labels, result, cost)
        else:
            size = {name: result.space[name] for name in ("max_literals", "max_rules")}
            write_task(
                request.emit_task, examples.items, examples.pairs(), **request.settings | size
            )
    return Path(request.out) if request.out else None

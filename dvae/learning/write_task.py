"""Writes what the table learners solve as tasks in ILASP's language."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from dvae.files import PathLike, write_text
from dvae.learning.by_score import ScoreFit
from dvae.learning.observations import index_choices
from dvae.learning.results import Learnt
from dvae.learning.settings import Settings, deadline_for
from dvae.symbolic.language.columns import read_columns
from dvae.symbolic.language.label_rules import LabelRules
from dvae.symbolic.las.emit import label_task, ranking_task
from dvae.symbolic.ranking.task import Limits
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable, take_items


def write_task(
    path: PathLike, items: ItemTable, choices: Sequence[Choice], **settings: Any
) -> None:
    """Writes the task that `learn_preferences` solves by the score, as a `.las` file.

    Unless `max_literals` and `max_rules` are both given, they are first chosen by validation.
    """
    given = Settings(**settings)
    columns = read_columns(items, given.ordered, given.nominal)
    items, orderings = index_choices(items, choices, given.example_cost)
    literals, rules = given.max_literals, given.max_rules
    if literals is None or rules is None:
        with deadline_for(given) as deadline:
            fit = ScoreFit(items, columns, orderings, replace(given, prove=False), deadline)
        literals, rules = fit.space()["max_literals"], fit.space()["max_rules"]
    weighted = replace(orderings, weights=orderings.weights * given.example_cost)
    limits = Limits(rules, given.max_levels or rules)
    _write(path, ranking_task(items, columns, weighted, literals, limits))


def write_label_task(
    path: PathLike,
    items: ItemTable,
    labels: Mapping[str, str | None],
    learnt: Learnt[LabelRules],
    penalty: int = 1,
) -> None:
    """Writes the task that `learn_labels` solved with the result `learnt`, as a `.las` file."""
    known = {row: label for row, i in enumerate(items.ids) if (label := labels.get(i)) is not None}
    classes, default = list(known.values()), learnt.rules.default
    tried = dict.fromkeys([*(rule.label for rule in learnt.rules.rules), *sorted(classes)])
    order = [*(label for label in tried if label != default), default]
    size = {name: learnt.space[name] for name in ("max_literals", "max_rules")}
    labelled = take_items(items, list(known))
    _write(path, label_task(labelled, learnt.columns, classes, order, penalty=penalty, **size))


def _write(path: PathLike, lines: Iterable[str]) -> None:
    write_text(path, "".join(f"{line}\n" for line in lines))

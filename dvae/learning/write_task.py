"""Writes what the score's learners solved as a task in ILASP's language."""

from dataclasses import replace

from dvae.files import PathLike, write_text
from dvae.learning.result import Result
from dvae.symbolic.language.columns import with_decimals
from dvae.symbolic.las.emit import label_task, ranking_task
from dvae.symbolic.ranking.task import Limits
from dvae.tables.judgements import Judgements
from dvae.targets.classes import Classes


def write_task(path: PathLike, judgements: Judgements, result: Result, penalty: int = 1) -> None:
    """Writes the `.las` file of the task that gave `result`, by the score at this penalty."""
    columns = [with_decimals(column, judgements.items) for column in result.columns]
    literals, rules = result.space["max_literals"], result.space["max_rules"]
    if isinstance(judgements.target, Classes):
        items, labels = (
            judgements.among(judgements.judged).items,
            judgements.target.labels(judgements),
        )
        default = result.rules.default
        tried = dict.fromkeys([*(rule.label for rule in result.rules.rules), *sorted(labels)])
        order = [*(label for label in tried if label != default), default]
        size = {"max_literals": literals, "max_rules": rules}
        lines = label_task(items, columns, labels, order, penalty=penalty, **size)
    else:
        choices = judgements.as_choices()
        choices = choices.among(choices.judged)
        weighted = replace(choices.orderings, weights=choices.weights * penalty)
        limits = Limits(rules, result.space["max_levels"])
        lines = ranking_task(choices.items, columns, weighted, literals, limits)
    write_text(path, "".join(f"{line}\n" for line in lines))

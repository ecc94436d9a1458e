"""Learns preference rules from an item table and choices. Nothing here imports JAX."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from tqdm import tqdm

from dvae.errors import DvaeError
from dvae.learning.baselines import BradleyTerry
from dvae.learning.cross_validation import estimate
from dvae.learning.folds import group_folds, item_folds, number_groups, pair_groups
from dvae.learning.preference_fit import PreferenceFit
from dvae.learning.results import CrossValidation, Learnt
from dvae.learning.settings import Settings
from dvae.learning.stability import reappearance
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.language.columns import Column, read_columns
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.symbolic.ranking.task import Orderings
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable, take_items

MAX_TOTAL_WEIGHT = 10**9  # clingo's costs wrap silently at 32 bits.


def learn_preferences(
    items: ItemTable, choices: Sequence[Choice], *, fingerprint: str | None = None, **options: Any
) -> Learnt[PreferenceRules]:
    """Finds short weak constraints that explain the choices.

    Args:
        items: The attributes of every item that the choices name.
        choices: Which item was preferred to which.
        fingerprint: Of the concepts in `items`, if they were discovered in images.
        **options: The fields of `Settings`, such as `folds`, `time_limit` and `seed`.
    """
    settings = Settings(**options)
    with deadline_for(settings) as deadline:
        columns = read_columns(items, settings.ordered, settings.nominal)
        return learn_until(deadline, items, columns, choices, settings, fingerprint)


@contextlib.contextmanager
def deadline_for(settings: Settings) -> Iterator[Deadline]:
    deadline = Deadline(settings.time_limit)
    with deadline.catching_interrupt() if settings.keep_on_interrupt else contextlib.nullcontext():
        yield deadline


def learn_until(
    deadline: Deadline,
    items: ItemTable,
    columns: tuple[Column, ...],
    choices: Sequence[Choice],
    settings: Settings,
    fingerprint: str | None,
) -> Learnt[PreferenceRules]:
    items, orderings = index_choices(items, choices, settings.penalty)
    groups = _groups(choices, orderings, settings)
    if settings.hold_out == "items" and settings.folds:
        folds = item_folds(orderings, settings.folds, settings.seed)
    elif settings.folds:
        what = f"different {settings.hold_out}"
        folds = group_folds(groups, settings.folds, settings.seed, what)

    fit = PreferenceFit(items, columns, orderings, settings, deadline)
    second = BradleyTerry.fit(items, columns, orderings)
    rules = replace(fit.rules, fingerprint=fingerprint, tie_breaker=second.to_json())
    cv = None
    if settings.folds:
        cv = _cross_validate(items, columns, orderings, folds, groups, settings, deadline)
    stability = reappearance(
        fit.meanings(fit.found.hypothesis),
        lambda counts: fit.refit(counts, deadline),
        groups,
        resamples=0 if deadline.reason else settings.bootstrap_samples,
        seed=settings.seed,
        deadline=deadline,
    )
    outcomes = orderings.outcomes(rules.costs(items))
    strict = orderings.weights * ~orderings.ties
    return Learnt(
        rules=rules,
        length=rules.length,
        penalty=orderings.penalty(outcomes) * settings.penalty,
        optimal=fit.found.optimal,
        train_accuracy=orderings.accuracy(outcomes) or 0.0,
        train_ties=float(np.average(outcomes == 0, weights=strict)),
        cv=cv,
        stopped=deadline.reason or fit.stopped,
        examples=len(choices),
        space=fit.space(),
        columns=columns,
        details=_details(rules, items, orderings, stability),
        alternatives=[
            replace(fit.read(other), fingerprint=fingerprint) for other in fit.found.alternatives
        ],
        unexplained=[
            _unexplained(choices[k], int(outcomes[k]))
            for k in np.flatnonzero(outcomes != ~orderings.ties).tolist()
        ],
    )


def index_choices(
    items: ItemTable, choices: Sequence[Choice], penalty: int = 1
) -> tuple[ItemTable, Orderings]:
    """The items that the choices name, and the choices as orderings of those."""
    rows = {item: row for row, item in enumerate(items.ids)}
    for number, choice in enumerate(choices, 1):
        place = f"Choice {number}" if choice.row is None else f"The choice in row {choice.row}"
        for item in (choice.winner, choice.loser):
            if item not in rows:
                raise DvaeError(f"{place} names {item!r}, which is not an id in {items.source}.")
        if not (1 <= choice.weight <= MAX_TOTAL_WEIGHT and choice.weight % 1 == 0):
            raise DvaeError(f"{place} has weight {choice.weight}. Give a positive whole number.")
    if all(choice.tie for choice in choices):
        raise DvaeError("No choice prefers one item to another. Give at least one that does.")
    if sum(choice.weight for choice in choices) * penalty > MAX_TOTAL_WEIGHT:
        raise DvaeError(
            f"The choices' penalties add up to more than {MAX_TOTAL_WEIGHT:,}, which is as much "
            "as clingo can count. Scale the weights down."
        )
    ends = np.array([(rows[choice.winner], rows[choice.loser]) for choice in choices])
    named, ends = np.unique(ends, return_inverse=True)
    better, worse = ends.reshape(-1, 2).T
    weights = np.array([choice.weight for choice in choices], np.int64)
    ties = np.array([choice.tie for choice in choices], bool)
    return take_items(items, named), Orderings(better, worse, weights, ties)


def _groups(choices: Sequence[Choice], orderings: Orderings, settings: Settings) -> np.ndarray:
    if settings.hold_out != "groups":
        return pair_groups(orderings)
    if any(choice.group is None for choice in choices):
        raise DvaeError("Holding out groups needs each choice's group. Name it with --groups.")
    return number_groups([choice.group for choice in choices])


def _cross_validate(
    items: ItemTable,
    columns: Sequence[Column],
    orderings: Orderings,
    folds: Sequence[tuple[np.ndarray, np.ndarray]],
    groups: np.ndarray,
    settings: Settings,
    deadline: Deadline,
) -> CrossValidation | None:
    """Repeats the whole fit, with its choice of size, in each fold. None if cut short."""
    outcomes = np.zeros((2, len(orderings)), np.int8)
    weights, clusters = np.zeros(len(orderings)), groups.copy()
    unproved = replace(settings, prove=False)
    for number, (train, test) in enumerate(
        tqdm(folds, "folds", leave=False, disable=None, delay=2)
    ):
        if deadline.passed():
            return None
        seen, unseen = orderings.take(train), orderings.take(test)
        fit = PreferenceFit(items, columns, seen, unproved, deadline)
        if fit.stopped:
            deadline.reason = fit.stopped
            return None
        utilities = BradleyTerry.fit(items, columns, seen).utilities(items)
        outcomes[:, test] = [unseen.outcomes(c) for c in (fit.rules.costs(items), -utilities[None])]
        weights[test] = unseen.weights * ~unseen.ties
        if settings.hold_out == "items":
            clusters[test] = number
    tested = weights > 0
    if not tested.any():
        return None
    (rules, second), weights, clusters = outcomes[:, tested], weights[tested], clusters[tested]
    verdicts = {
        "rules": rules,
        "tie_broken": np.where(rules, rules, second),
        "bradley_terry": second,
    }
    models = {name: estimate((v + 1) / 2, weights, clusters) for name, v in verdicts.items()}
    ties = float(np.average(rules == 0, weights=weights))
    return CrossValidation(len(folds), settings.hold_out, int(tested.sum()), models, ties)


def _details(
    rules: PreferenceRules, items: ItemTable, orderings: Orderings, stability: list[float] | None
) -> list[dict[str, Any]]:
    """Each rule's parts, and its record on the choices that higher levels leave tied."""
    costs, details = rules.costs(items), []
    for k, row in enumerate(rules.rule_costs(items)):
        rule = rules.rules[k]
        reached = (orderings.outcomes(costs[: len(costs) - rule.level]) == 0) & ~orderings.ties
        verdicts = orderings.outcomes(row[None])[reached]
        details.append(
            {
                "asp": rules.asp()[k],
                "english": rules.english()[k],
                "level": rule.level,
                "weight": rule.weight,
                "literals": [literal._asdict() for literal in rule.literals],
                "right": int((verdicts > 0).sum()),
                "wrong": int((verdicts < 0).sum()),
                "stability": stability[k] if stability else None,
            }
        )
    return details


def _unexplained(choice: Choice, outcome: int) -> dict[str, Any]:
    row = "" if choice.row is None else f"row {choice.row}: "
    said = f"{choice.winner} {'equal to' if choice.tie else 'over'} {choice.loser}"
    preferred = {1: choice.winner, 0: None, -1: choice.loser}[outcome]
    verdict = "the rules tie" if preferred is None else f"the rules prefer {preferred}"
    return {**choice._asdict(), "rules_prefer": preferred, "text": f"{row}{said}, but {verdict}"}

"""Learns rules that classify the items of a table."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from tqdm import tqdm

from dvae.errors import DvaeError
from dvae.learning.baselines import predict_labels
from dvae.learning.cross_validation import estimate
from dvae.learning.folds import Fold, group_folds, number_groups
from dvae.learning.label_fit import LabelFit
from dvae.learning.observations import MAX_TOTAL_WEIGHT
from dvae.learning.results import CrossValidation, Learnt
from dvae.learning.settings import Settings, deadline_for
from dvae.learning.stability import reappearance
from dvae.learning.vetting import vetted
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.language.columns import Column, read_columns
from dvae.symbolic.language.label_rules import LabelRules
from dvae.tables.items import ItemTable, take_items

logger = logging.getLogger(__name__)


def learn_labels(
    items: ItemTable,
    labels: Mapping[str, str | None],
    *,
    groups: Mapping[str, str | None] | None = None,
    fingerprint: str | None = None,
    subject: str = "",
    **options: Any,
) -> Learnt[LabelRules]:
    """Finds short normal rules that give the labelled items their classes.

    Args:
        items: The attributes of every labelled item.
        labels: The class of each id. None means unlabelled.
        groups: The group of each id. Items of one group are always held out together.
        fingerprint: Of the concepts in `items`, if they were discovered in images.
        subject: What the labels are of, which the English needs if they are only codes.
        **options: The fields of `Settings`, such as `folds`, `time_limit` and `seed`.
    """
    settings = Settings(**options)
    columns = read_columns(items, settings.ordered, settings.nominal)
    if settings.form != "auto" or settings.max_conditions or settings.background or settings.forbid:
        raise DvaeError(
            "form, max_conditions, background and forbid are for preferences, not labels."
        )
    usable, notes = vetted(items, columns)
    items, classes = _labelled(items, labels, settings)
    clusters = _clusters(items, groups, settings)
    settings = replace(settings, hold_out="groups" if groups else "items")
    folds = []
    if settings.folds:
        strata = number_groups(classes)
        folds = group_folds(clusters, settings.folds, settings.seed, str(settings.hold_out), strata)
    with deadline_for(settings) as deadline:
        fit = LabelFit(items, usable, classes, clusters, settings, deadline)
        cv = _cross_validate(items, usable, classes, folds, clusters, settings, deadline)
        stability = reappearance(
            fit.rules.rules,
            lambda counts: fit.refit(counts, deadline),
            clusters,
            resamples=0 if deadline.reason else settings.bootstrap_samples,
            seed=settings.seed,
            deadline=deadline,
        )
    if settings.prove and not (fit.optimal or fit.stopped):
        logger.warning("No proof was tried: it needs two classes, and fewer possible rules.")
    rules = replace(fit.rules, fingerprint=fingerprint, subject=subject)
    unexplained = [
        {"id": i, "label": c, "rules_say": p, "text": f"{i} is {c}, but the rules say {p}"}
        for i, c, p in zip(items.ids, classes, rules.predict(items), strict=True)
        if c != p
    ]
    return Learnt(
        rules=rules,
        length=rules.length,
        penalty=len(unexplained) * settings.example_cost,
        optimal=fit.optimal,
        train_accuracy=1 - len(unexplained) / len(classes),
        train_ties=None,
        cv=cv,
        stopped=deadline.reason or fit.stopped,
        examples=len(classes),
        space=fit.space(),
        columns=columns,
        details=_details(rules, items, classes, stability),
        alternatives=[
            replace(other, fingerprint=fingerprint, subject=subject) for other in fit.alternatives
        ],
        unexplained=unexplained,
        notes=notes,
    )


def _labelled(
    items: ItemTable, labels: Mapping[str, str | None], settings: Settings
) -> tuple[ItemTable, list[str]]:
    if absent := sorted(labels.keys() - set(items.ids), key=str):
        raise DvaeError(f"{absent[0]!r} has a label, but is not an id in {items.source}.")
    known = {row: label for row, i in enumerate(items.ids) if (label := labels.get(i)) is not None}
    if len(set(known.values())) < 2:
        raise DvaeError("The labels hold only one class, or none. Label items of another class.")
    if any("\0" in label for label in known.values()):
        raise DvaeError("A label holds a NUL character, which ASP cannot quote. Remove it.")
    if len(known) * settings.example_cost > MAX_TOTAL_WEIGHT:
        raise DvaeError(f"The penalties add up to more than {MAX_TOTAL_WEIGHT:,}. Lower --penalty.")
    return take_items(items, list(known)), list(known.values())


def _clusters(
    items: ItemTable, groups: Mapping[str, str | None] | None, settings: Settings
) -> np.ndarray:
    if groups is None:
        if settings.hold_out == "groups":
            raise DvaeError("Holding out groups needs each item's group. Name it with --groups.")
        return np.arange(len(items.ids))
    if lacking := [item for item in items.ids if groups.get(item) is None]:
        raise DvaeError(f"{lacking[0]!r} has a label but no group. Fill in its group.")
    return number_groups([groups[item] for item in items.ids])


def _cross_validate(
    items: ItemTable,
    columns: Sequence[Column],
    classes: Sequence[str],
    folds: Sequence[Fold],
    clusters: np.ndarray,
    settings: Settings,
    deadline: Deadline,
) -> CrossValidation | None:
    """Repeats the whole fit, with its choice of size, in each fold. None if cut short."""
    if not folds:
        return None
    truth = np.array(classes, object)
    predicted = {name: np.empty_like(truth) for name in ("rules", "tree")}
    unproved = replace(settings, prove=False)
    for train, test in tqdm(folds, "folds", leave=False, disable=None, delay=2):
        if deadline.passed():
            return None
        seen, unseen, labels = take_items(items, train), take_items(items, test), list(truth[train])
        fit = LabelFit(seen, columns, labels, clusters[train], unproved, deadline)
        if fit.stopped:
            deadline.reason = fit.stopped
            return None
        predicted["rules"][test] = fit.rules.predict(unseen)
        predicted["tree"][test] = predict_labels(
            "tree", seen, labels, unseen, columns, settings.seed
        )
    ones = np.ones(len(truth))
    models = {name: estimate(said == truth, ones, clusters) for name, said in predicted.items()}
    return CrossValidation(len(folds), str(settings.hold_out), len(truth), models)


def _details(
    rules: LabelRules, items: ItemTable, classes: Sequence[str], stability: list[float] | None
) -> list[dict[str, Any]]:
    """Each rule's parts, and its record on the items that it decides. The default comes last."""
    deciding, truth = rules.deciding_rules(items), np.array(classes, object)
    described = zip((*rules.rules, ((), rules.default)), rules.asp(), rules.english(), strict=True)
    return [
        {
            "asp": code,
            "english": words,
            "label": label,
            "literals": [literal._asdict() for literal in literals],
            "right": int((truth[deciding == k] == label).sum()),
            "wrong": int((truth[deciding == k] != label).sum()),
            "stability": stability[k] if stability and literals else None,
        }
        for k, ((literals, label), code, words) in enumerate(described)
    ]

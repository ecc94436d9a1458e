"""Applies learnt rules to items."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dvae.errors import DvaeError
from dvae.learning.baselines import BradleyTerry
from dvae.symbolic.language.label_rules import LabelRules
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.tables.items import ItemTable
from dvae.targets.orderings import dense_ranks


class Verdicts(NamedTuple):
    """A table with one row an item, ready for `write_table`."""

    header: tuple[str, ...]
    rows: list[tuple[object, ...]]


def rank(
    rules: PreferenceRules | LabelRules, items: ItemTable, *, break_ties: bool = False
) -> Verdicts:
    """Gives `id, rank, reason`, best first; or for label rules, `id, label, reason`.

    Rules of points add `points`. Then come the predicted `rating`, `rate` or `chance` with its 90%
    range, and the `best_change`. With `break_ties`, Bradley–Terry orders the items that the rules
    tie. Two more columns then give the rank by the rules alone, and name the second model where it
    had a say.
    """
    items = rules.completed(items)
    rules.warn_of_idle_rules(items)
    reasons = rules.reasons(items)
    if isinstance(rules, LabelRules):
        if break_ties:
            raise DvaeError("These rules give labels, which never tie. Leave out --break_ties.")
        columns: dict[str, Sequence[object]] = {"id": items.ids, "label": rules.predict(items)}
        columns |= {"reason": reasons, **_with_range("chance", rules.chances(items), 2)}
        if rules.form == "points":
            columns["best_change"] = rules.best_changes(items)
        return Verdicts(tuple(columns), list(zip(*columns.values(), strict=True)))
    ranks = rules.ranks(items)
    columns = {"id": items.ids, "rank": ranks.tolist(), "reason": reasons}
    if rules.form == "points":
        columns["points"] = (rules.points(items).sum(axis=0).round(2) + 0).tolist()
    if model := rules.rating:
        columns |= _with_range(model.outcome, rules.predictions(items), model.digits)
    if break_ties:
        final = broken_ties(rules, items)
        split = np.bincount(np.unique([ranks, final], axis=1)[0]) > 1
        columns["rank"], columns["rank_by_rules"] = final.tolist(), ranks.tolist()
        columns["tie_broken_by"] = ["Bradley-Terry" if split[r] else None for r in ranks]
    if rules.verdict in ("clear", "weak"):
        columns["best_change"] = rules.best_changes(items)
    rows = sorted(zip(*columns.values(), strict=True), key=lambda row: row[1])
    return Verdicts(tuple(columns), rows)


def _with_range(name: str, figures: np.ndarray | None, digits: int) -> dict[str, Sequence[object]]:
    if figures is None:
        return {}
    names = name, f"{name}_low", f"{name}_high"
    return dict(zip(names, figures.round(digits).tolist(), strict=True))


def broken_ties(rules: PreferenceRules, items: ItemTable) -> np.ndarray:
    """Ranks by the rules, and then by the Bradley–Terry model that was fitted beside them."""
    try:
        second = BradleyTerry.from_json(rules.tie_breaker or {})
    except (LookupError, TypeError) as error:
        raise DvaeError("These rules hold no model for breaking ties. Learn them again.") from error
    return dense_ranks(np.vstack([rules.costs(items), -second.utilities(items)]))

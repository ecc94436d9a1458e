"""Answers a user's own hypotheses: does this concept matter, alone and beside the rule?"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtrit

from dvae.errors import DvaeError
from dvae.learning.clustered import ClusteredLeastSquares, Slope
from dvae.learning.figures import COVERED, MATTERS, NO_SIGN, Effect, excludes_zero
from dvae.learning.result import Rules
from dvae.symbolic.language.columns import Column, numbers
from dvae.symbolic.language.label_rules import LabelRules
from dvae.tables.items import ItemTable, column_called, no_such_column
from dvae.tables.judgements import Judgements

LEVEL = 0.05  # The chance that any of the intervals misses.
MOST_TESTED = 2000
_MOST_VALUES = 12
_DRAWS = 20_000


class Contrast(NamedTuple):
    """What is tested of a column: its scale, or one of its values against the rest.

    Attributes:
        values: [item], in which a difference of 1 is what the effect is for.
        per: That difference in words.
        step: That difference in the column's own numbers.
    """

    column: Column
    name: str
    values: np.ndarray
    per: str
    step: float = 1.0


def tested_columns(
    items: ItemTable, columns: Sequence[Column], names: Sequence[str]
) -> list[Column]:
    """The columns of these names, concept ids or phrases."""
    known = {column.name: column for column in columns}
    names = [column_called(items, name) for name in names]
    if len(names) > MOST_TESTED:
        raise DvaeError(f"--test has {len(names):,} concepts. Give at most {MOST_TESTED:,}.")
    for name in names:
        if name not in known:
            raise DvaeError(f"--test: {no_such_column(items, name)}")
    return list(dict.fromkeys(known[name] for name in names))


def effects(judgements: Judgements, columns: Sequence[Column], rules: Rules) -> list[Effect]:
    """The effect of each column, with intervals that all hold together 95 times in 100."""
    items, found = judgements.items, []
    controls = np.zeros((len(items.ids), 0)) if judgements.controls is None else judgements.controls
    contrasts = [one for column in columns for one in _contrasts(column, judgements)]
    conditions = _conditions(rules, items)
    for outcomes in judgements.target.in_own_units(judgements):
        fit = ClusteredLeastSquares(judgements, outcomes)
        for contrast in contrasts:
            others = [own for names, own in conditions if contrast.column.name not in names]
            alone = adjusted = fit.slope(contrast.values, controls)
            if others:
                adjusted = fit.slope(contrast.values, np.column_stack([controls, *others]))
            found.append((contrast, outcomes, alone, adjusted, len(others) < len(conditions)))
    tail = _tail([slope for _, _, *slopes, _ in found for slope in slopes if slope])
    judged = zip(rules.shown, rules.guesses, strict=False) if rules.verdict else ()
    firm = {test.attribute for rule, guess in judged if not guess for test in rule.literals}
    answers = []
    for contrast, outcomes, alone, adjusted, in_rule in found:
        intervals = _interval(alone, tail), _interval(adjusted, tail)
        by_itself, beside = map(excludes_zero, intervals)
        answer = MATTERS if beside or (by_itself and in_rule) else COVERED if by_itself else NO_SIGN
        if contrast.column.ordered and contrast.column.name in firm:  # Perhaps not in a line.
            answer = MATTERS
        wording = contrast.column.wording
        answers.append(
            Effect(
                concept=contrast.name,
                answer=answer,
                estimate=alone.estimate if alone else None,
                interval=intervals[0],
                adjusted_estimate=adjusted.estimate if adjusted else None,
                adjusted_interval=intervals[1],
                error=alone.error if alone else None,
                adjusted_error=adjusted.error if adjusted else None,
                unit=outcomes.unit,
                per=contrast.per,
                step=contrast.step,
                label=outcomes.label,
                in_rule=in_rule,
                within_people=bool(alone and alone.within_people),
                standing=wording.standing if wording else "",
            )
        )
    return answers


def _contrasts(column: Column, judgements: Judgements) -> Iterator[Contrast]:
    """An unknown number counts as the mean, and an unknown value as none of the others."""
    items, judged = judgements.items, judgements.judged
    cells = np.array([cell or "" for cell in items.columns[column.name]])
    seen, counts = np.unique(cells[judged][cells[judged] != ""], return_counts=True)
    if column.ordered and len(seen) > 1:
        own = numbers(column, items)
        known = own[judged][~np.isnan(own[judged])]
        step, per = float(known.std()) or 1.0, "one standard deviation more"
        if len(np.unique(known)) == 2:
            step, per = float(np.ptp(known)), "the higher value"
        yield Contrast(column, column.name, np.nan_to_num((own - known.mean()) / step), per, step)
    elif (column.wording and column.wording.kind == "presence") or set(seen) == {"no", "yes"}:
        yield Contrast(column, column.name, 1.0 * (cells == "yes"), "having it")
    elif len(seen) <= 2:
        value = seen[-1] if len(seen) else ""
        per = f"{value} in place of {seen[0]}" if len(seen) == 2 else "having it"
        yield Contrast(column, column.name, 1.0 * (cells == value), per)
    else:
        for value in np.sort(seen[np.argsort(-counts, kind="stable")[:_MOST_VALUES]]):
            name = f"{column.name} is {value}"
            yield Contrast(column, name, 1.0 * (cells == value), f"{value} in place of the others")


def _conditions(rules: Rules, items: ItemTable) -> list[tuple[set[str], np.ndarray]]:
    """Each condition's columns, and its values [item]. A rule that is only noise has none."""
    if rules.verdict == "none" or not rules.rules:
        return []
    values = rules.rule_values(items) if isinstance(rules, LabelRules) else rules.asp_costs(items)
    values = values / (values.std(axis=1, keepdims=True) + 1e-12)
    names = [{test.attribute for test in rule.literals} for rule in rules.shown]
    return list(zip(names, values, strict=True))


def _tail(slopes: Sequence[Slope]) -> float:
    """The probability to leave beyond each end of each interval, for them all to hold together.

    It comes from the largest of normal variables that correlate as the estimates do (Hothorn, Bretz
    and Westfall, 2008), so concepts that say the same thing count as one test.
    """
    if not slopes:
        return LEVEL / 2
    influences = np.array([slope.influence for slope in slopes])
    variances, axes = np.linalg.eigh(influences @ influences.T)
    factors = (axes * np.sqrt(np.maximum(variances, 0)))[:, variances > 1e-9].astype(np.float32)
    if factors.shape[1] <= 1:
        return LEVEL / 2
    draws = np.random.default_rng(0).standard_normal((factors.shape[1], _DRAWS), np.float32)
    largest = [np.abs(factors @ some).max(axis=0) for some in np.split(draws, 10, axis=1)]
    return min(LEVEL / 2, float(ndtr(-np.quantile(largest, 1 - LEVEL))))


def _interval(slope: Slope | None, tail: float) -> tuple[float, float] | None:
    if slope is None:
        return None
    reach = slope.error * float(stdtrit(slope.freedom, 1 - tail))
    return (slope.estimate - reach, slope.estimate + reach) if math.isfinite(reach) else None

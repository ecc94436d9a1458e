"""Kinds of taste: how many there are, who has each, and whether their rules beat one for all.

Everything that is tested is found again inside each fold: the classes, their members and their
rules. The number of classes is chosen on other folds than those.
"""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import stdtrit
from tqdm import tqdm

from dvae.errors import DvaeError
from dvae.learning import tuning
from dvae.learning.accuracy import CrossValidation, estimate
from dvae.learning.by_evidence import EvidenceLearner
from dvae.learning.figures import Segmentation
from dvae.learning.latent_classes import (
    Mixture,
    answer_folds,
    answers,
    leading_axes,
    number_of_classes,
)
from dvae.learning.result import Result, Segment
from dvae.learning.verdict import reconciled
from dvae.symbolic.deadline import Deadline
from dvae.tables.judgements import Judgements
from dvae.targets.folds import Fold
from dvae.targets.orderings import Orderings

if TYPE_CHECKING:
    from dvae.learning.driver import Driver

logger = logging.getLogger(__name__)

_PARTNERS = 3  # A held-out rating is compared with so many of the same person's.


class Tested(NamedTuple):
    """Held-out pairs, as arrays [pair]: whose each is, and each model's credit for it."""

    people: np.ndarray
    weights: np.ndarray
    rules: np.ndarray
    black_box: np.ndarray
    one_rule: np.ndarray


def with_segments(
    result: Result, driver: "Driver", judgements: Judgements, deadline: Deadline
) -> Result:
    """Adds kinds of taste, if they were asked for, or if people differ and there are folds."""
    learner, asked, seed = driver.learner, driver.settings.segments, driver.settings.seed
    names, person = _people(judgements)
    if asked and asked > 1:
        _check(asked, len(names), isinstance(learner, EvidenceLearner))
    elif asked or result.cv is None or len(names) < tuning.FEWEST_TO_SEGMENT:
        return result
    if not isinstance(learner, EvidenceLearner) or deadline.passed():
        return result
    if not asked and result.variation and not result.variation.differ:
        return replace(result, segmentation=Segmentation(1))
    judgements = replace(judgements, people=person)
    features = leading_axes(judgements.held_fixed(learner.inputs.everything), judgements.judged)
    count = asked or number_of_classes(features, judgements, seed + 1, deadline)
    if count == 1:
        return result if deadline.passed() else replace(result, segmentation=Segmentation(1))
    folds = answer_folds(judgements, seed) if driver.settings.folds != 0 else []
    steps = _tested_folds(learner, features, judgements, folds, count, deadline)
    parts = list(tqdm(steps, "kinds of taste", len(folds), leave=False, disable=None, delay=2))
    if deadline.passed():
        return replace(result, stopped=deadline.reason)
    tested = Tested(*map(np.concatenate, zip(*parts, strict=True))) if parts else None
    if tested is not None and len(np.unique(tested.people)) < 2:
        tested = None
    segmentation = _segmentation(count, tested)
    if not asked and not segmentation.is_better:
        return replace(result, segmentation=segmentation)
    kinds = Mixture(features, judgements, len(names)).fit(count).membership.argmax(axis=1)
    segments = []
    for kind in np.argsort(-np.bincount(kinds), kind="stable"):
        theirs = kinds[person] == kind
        if judgements.take(theirs).decisive:
            own = driver.describe_fit(judgements.take(theirs), deadline)
            own = _with_held_out(own, tested, kinds == kind, len(folds))
            members = [names[k] for k in np.flatnonzero(kinds == kind)]
            segments.append(Segment(members, own, _set_apart(own, judgements, theirs)))
    if len(segments) < count:
        logger.warning("Only %d of the %d segments have members.", len(segments), count)
    return replace(result, segments=segments, segmentation=segmentation)


def _check(asked: int, people: int, by_evidence: bool) -> None:
    if not by_evidence:
        raise DvaeError("--segments needs people's choices or ratings, and objective=evidence.")
    if people < 2 * asked:
        raise DvaeError(
            f"--segments={asked} needs at least {2 * asked} people, and there "
            f"{'is 1' if people == 1 else f'are {people}'}. Lower it, or name the column of "
            "people with --person."
        )


def _people(judgements: Judgements) -> tuple[list[str], np.ndarray]:
    """Their names, and each judgement's place among those."""
    _, first, person = np.unique(judgements.people, return_index=True, return_inverse=True)
    groups = judgements.groups[first]
    names = [judgements.group_names[group] for group in groups.tolist()]
    if len(set(names) - {None}) == len(first):
        return list(map(str, names)), person
    if judgements.reading and judgements.sheet and judgements.reading.used.get("person"):
        cells = judgements.take(first).column(judgements.reading.used["person"][0], "--person")
        return cells, person
    return [f"person {k + 1}" for k in range(len(first))], person


def _tested_folds(
    learner: EvidenceLearner,
    features: np.ndarray,
    judgements: Judgements,
    folds: Sequence[Fold],
    count: int,
    deadline: Deadline,
) -> Iterator[Tested]:
    for fold in folds:
        seen, (pairs, people) = judgements.take(fold.train), _own_pairs(judgements.take(fold.test))
        if deadline.passed() or not seen.decisive:
            continue
        mixture = Mixture(features, seen, int(judgements.people.max()) + 1)
        kinds = mixture.fit(count).membership.argmax(axis=1)
        crowd = learner.fit(seen, deadline, final=False)
        one_rule = (pairs.outcomes(crowd.costs) + 1) / 2
        rules, black_box = one_rule.copy(), one_rule.copy()
        for kind in range(count):
            own, theirs = seen.take(kinds[seen.people] == kind), kinds[people] == kind
            if own.decisive:
                fit, some = learner.fit(own, deadline, final=False), pairs.take(theirs)
                rules[theirs] = (some.outcomes(fit.costs) + 1) / 2
                black_box[theirs] = (some.outcomes(-fit.posterior.dense.utilities[None]) + 1) / 2
        yield Tested(people, pairs.weights, rules, black_box, one_rule)


def _own_pairs(unseen: Judgements) -> tuple[Orderings, np.ndarray]:
    """The pairs that one person ordered, and that person: choices, or two of their ratings."""
    if len(unseen.shown) == 2:
        strict = ~unseen.orderings.ties
        return unseen.orderings.take(strict), unseen.people[strict]
    order = np.random.default_rng(0).permutation(len(unseen))
    order = order[np.argsort(unseen.scopes[order], kind="stable")]
    ends = np.hstack([[order[:-k], order[k:]] for k in range(1, _PARTNERS + 1)])
    gaps = np.subtract(*unseen.outcomes[ends]) * np.equal(*unseen.scopes[ends])
    ends = np.where(gaps > 0, ends, ends[::-1])[:, gaps != 0]
    better, worse = unseen.shown[0, ends]
    pairs = Orderings(better, worse, np.ones(len(better), int), np.zeros(len(better), bool))
    return pairs, unseen.people[ends[0]]


def _segmentation(count: int, tested: Tested | None) -> Segmentation:
    """The gain's error is clustered by person."""
    if tested is None:
        return Segmentation(count)
    share, person = (
        tested.weights / tested.weights.sum(),
        np.unique(tested.people, return_inverse=True)[1],
    )
    gains, freedom = tested.rules - tested.one_rule, int(person.max())
    gain = float(share @ gains)
    totals = np.bincount(person, share * (gains - gain))
    error = math.sqrt(totals @ totals * (freedom + 1) / freedom)
    reach, one_sided = (error * float(stdtrit(freedom, level)) for level in (0.975, 0.95))
    is_better = gain > max(one_sided, tuning.LEAST_GAIN_OF_SEGMENTS)
    accuracies = float(share @ tested.rules), float(share @ tested.one_rule)
    return Segmentation(count, *accuracies, (gain - reach, gain + reach), is_better)


def _with_held_out(own: Result, tested: Tested | None, members: np.ndarray, folds: int) -> Result:
    """A segment's own folds would flatter it, since all its answers helped to pick its members."""
    if tested is None or not (theirs := members[tested.people]).any():
        return own
    people, weights, rules, black_box, _ = (part[theirs] for part in tested)
    clusters = [people] if members.sum() >= tuning.MANY_PEOPLE else []
    models = {
        name: estimate(credit, weights, *clusters, inflation=tuning.SHARED_TRAINING)
        for name, credit in (("rules", rules), ("bradley_terry", black_box))
    }
    ties = float(np.average(rules == 0.5, weights=weights))
    cv = CrossValidation(folds, "pairs", len(people), models, ties)
    return replace(own, cv=cv, rules=reconciled(own.rules, cv, False, None))


def _set_apart(own: Result, judgements: Judgements, theirs: np.ndarray) -> list[int]:
    """The places of the firm conditions that the other people follow far less, or not at all."""
    if own.verdict == "none" or theirs.all():
        return []
    design = judgements.target.design(judgements, -own.rules.rule_costs(judgements.items).T)
    weighted = design * judgements.weights[:, None]
    products, squares = weighted * answers(judgements)[:, None], weighted * design
    inside, outside = (
        products[rows].sum(axis=0) / (squares[rows].sum(axis=0) + 1e-12)
        for rows in (theirs, ~theirs)
    )
    is_apart = (inside > 0) & (outside < tuning.SET_APART * inside)
    return np.flatnonzero(is_apart & np.logical_not(own.rules.guesses)).tolist()

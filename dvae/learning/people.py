"""Learns rules for each person, and sums up what they share."""

import functools
import logging
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from dvae.errors import DvaeError
from dvae.learning.by_evidence import EvidenceLearner
from dvae.learning.crowd import CrowdPrior, fit_crowd
from dvae.learning.driver import Driver, Priors
from dvae.learning.result import Result
from dvae.learning.tuning import TEAMS
from dvae.symbolic.deadline import Deadline
from dvae.tables.judgements import Judgements
from dvae.targets.folds import Fold, TooFewToSplit

logger = logging.getLogger(__name__)


def learn_for_each(
    driver: Driver, judgements: Judgements, deadline: Deadline, compare: str | None
) -> Result:
    """The crowd's result, with a part for each group of the judgements.

    Each person's prior comes from other people, never from their own answers. The time limit is
    for them all: whoever is not reached by then is left out, and named in `unfinished`.
    """
    people, teams = _people(judgements), _Teams(driver, judgements, deadline)
    pooled = driver.learner.has_probabilities
    crowd = driver.learn(judgements, deadline, folds=[], compare=compare) if pooled else None
    parts: dict[str, Result] = {}

    def learn(rows: np.ndarray, folds: list[Fold]) -> Result:
        return driver.learn(judgements.take(rows), deadline, priors=teams.priors(rows), folds=folds)

    if driver.settings.time_limit is not None and pooled:
        # Everybody's rule comes before anybody's held-out accuracy.
        for person, rows in people.items():
            if not (parts and deadline.passed()):
                parts[person] = learn(rows, [])
    for person, rows in tqdm(people.items(), "people", leave=False, disable=None, delay=2):
        if not (parts and deadline.passed()):
            result = learn(rows, teams.folds(person, rows))
            parts[person] = parts.get(person, result) if result.stopped else result
    if crowd is not None and not deadline.passed():
        folds = teams.folds("The crowd", np.arange(len(judgements)))
        tested = driver.learn(judgements, deadline, folds=folds, compare=compare)
        crowd = crowd if tested.stopped else tested
    if crowd is not None and crowd.comparison and compare:
        labels = judgements.column(compare, "--compare")
        own = {person: {labels[row] for row in people[person]} for person in parts}
        groups = {person: min(found) for person, found in own.items() if len(found) == 1}
        crowd = replace(crowd, comparison=crowd.comparison._replace(people=groups))
    return replace(
        Result.of_parts(parts, crowd),
        stopped=deadline.reason or next((p.stopped for p in parts.values() if p.stopped), None),
        unfinished=[person for person in people if person not in parts],
    )


def _people(judgements: Judgements) -> dict[str, np.ndarray]:
    """The rows of each person who preferred anything."""
    people = {}
    for group, person in enumerate(judgements.group_names):
        rows = np.flatnonzero(judgements.groups == group)
        if person is None:
            raise DvaeError(
                f"Judgement {rows[0] + 1}: who gave it is not said. Give each its group."
            )
        if judgements.take(rows).decisive:
            people[person] = rows
        else:
            logger.warning("%s never preferred one item to another, and is left out.", person)
    if not people:
        raise DvaeError("Nobody prefers one item to another. Give at least one choice that does.")
    return people


class _Teams:
    """Deals people into teams, and gives each person the prior of the other teams.

    Where items are held out, everybody holds out the same ones, and so does the prior.
    """

    def __init__(self, driver: Driver, judgements: Judgements, deadline: Deadline) -> None:
        self._driver, self._judgements, self._deadline = driver, judgements, deadline
        groups = judgements.groups
        self._team = groups if groups.max() < 2 * TEAMS else groups % TEAMS
        self._prior = functools.cache(self._fit_prior)
        self._item_folds: list[Fold] = []
        if driver.settings.held_out(judgements) == "items" and driver.learner.has_probabilities:
            self._item_folds = driver.folds(judgements)

    def folds(self, person: str, rows: np.ndarray) -> list[Fold]:
        if self._item_folds:
            return [
                Fold(*(np.flatnonzero(np.isin(rows, side)) for side in f)) for f in self._item_folds
            ]
        try:
            return self._driver.folds(self._judgements.take(rows))
        except TooFewToSplit as error:
            logger.warning("%s is not cross-validated. %s", person, error)
            return []

    def priors(self, rows: np.ndarray) -> Priors:
        team = int(self._team[rows[0]])
        return lambda fold: self._prior(team, fold if self._item_folds else None)

    def _fit_prior(self, team: int, fold: int | None) -> CrowdPrior | None:
        rows = np.arange(len(self._team)) if fold is None else self._item_folds[fold].train
        others, learner = (
            self._judgements.take(rows[self._team[rows] != team]),
            self._driver.learner,
        )
        if not isinstance(learner, EvidenceLearner) or len(np.unique(others.groups)) < 2:
            return None
        if not others.decisive:
            return None
        others = replace(others, people=others.groups)
        return fit_crowd(learner.inputs.everything, others, self._deadline)

"""What many people's answers on the page say together: one rule, and a prior for the next."""

import zlib
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from dvae.elicit.answers import Answer
from dvae.elicit.catalogue import Catalogue
from dvae.learning.crowd import CrowdPrior, fit_crowd
from dvae.learning.learner import Fit, Learner
from dvae.learning.observations import Chosen, decides
from dvae.symbolic.deadline import Deadline

Answers = Mapping[str, Sequence[Answer]]

_BATCH = 10  # Answers join a prior so many at a time, or each would refit everybody's.
_TEAMS = 5


def advisers(person: str, answers: Answers) -> Answers:
    """The other people's answers that make this person's prior.

    Many people are dealt into teams, each with the prior of the rest, so that few are fitted.
    """
    others = {
        other: tuple(own[: len(own) // _BATCH * _BATCH])
        for other, own in sorted(answers.items())
        if other != person and len(own) >= _BATCH
    }
    if len(others) <= 2 * _TEAMS:
        return others
    return {other: own for other, own in others.items() if _team(other) != _team(person)}


def prior_from(catalogue: Catalogue, answers: Answers) -> CrowdPrior | None:
    """None unless two or more people have answered, since one person's taste is no crowd's."""
    if len(answers) < 2:
        return None
    learner, chosen = _observed(catalogue, answers)
    features = learner.inputs.everything
    return fit_crowd(learner.items.ids, features, chosen, Deadline()) if decides(chosen) else None


def crowd_fit(catalogue: Catalogue, answers: Answers, forbid: Collection[str]) -> Fit:
    learner, chosen = _observed(catalogue, answers)
    return learner.fit(chosen, forbid=forbid)


def _observed(catalogue: Catalogue, answers: Answers) -> tuple[Learner, Chosen]:
    every = [answer for own in answers.values() for answer in own]
    learner, rows = catalogue.prepared([item for answer in every for item in answer.ordered])
    pairs = np.array([[rows[item] for item in answer.ordered] for answer in every], int).T
    people = np.repeat(np.arange(len(answers)), [len(own) for own in answers.values()])
    ties = np.array([answer.choice == "tie" for answer in every], bool)
    return learner, Chosen(np.ones(len(every), np.int64), people, people, pairs, ties)


def _team(person: str) -> int:
    return zlib.crc32(person.encode()) % _TEAMS

"""What other people's answers on the page lead one to expect of a person."""

import zlib
from collections.abc import Mapping, Sequence

from dvae.answers.records import Answer
from dvae.elicit.catalogue import Prepared
from dvae.learning.by_evidence import EvidenceLearner
from dvae.learning.crowd import CrowdPrior, fit_crowd
from dvae.learning.tuning import TEAMS
from dvae.symbolic.deadline import Deadline

Answers = Mapping[str, Sequence[Answer]]

_BATCH = 10  # Answers join a prior so many at a time, or each would refit everybody's.


def advisers(person: str, answers: Answers) -> Answers:
    """The other people's answers that make this person's prior.

    Many people are dealt into teams, each with the prior of the rest, so that few are fitted.
    """
    others = {
        other: tuple(own[: len(own) // _BATCH * _BATCH])
        for other, own in sorted(answers.items())
        if other != person and len(own) >= _BATCH
    }
    if len(others) <= 2 * TEAMS:
        return others
    return {other: own for other, own in others.items() if _team(other) != _team(person)}


def prior_from(prepared: Prepared, answers: Answers) -> CrowdPrior | None:
    """None unless two or more people have answered, since one person's taste is no crowd's."""
    judgements, learner = prepared.judgements(answers), prepared.driver.learner
    if len(answers) < 2 or not judgements.decisive:
        return None
    assert isinstance(learner, EvidenceLearner)
    return fit_crowd(learner.inputs.everything, judgements, Deadline(), with_kinds=True)


def _team(person: str) -> int:
    return zlib.crc32(person.encode()) % TEAMS

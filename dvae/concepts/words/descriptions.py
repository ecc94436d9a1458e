"""Describes features that no one name fits, by the things that lie at their two ends."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dvae.concepts.concept import Concept
from dvae.concepts.words.grounding import Grounding, end_rows
from dvae.concepts.words.read_back import ReadBack
from dvae.concepts.words.subject import Subject
from dvae.tables.items import DESCRIPTION
from dvae.tables.names import MAX_LENGTH


def described(
    direction: np.ndarray, grounding: Grounding, reader: ReadBack, subject: Subject
) -> Concept:
    """A scale such as "more like coal, less like granite". Its fit is the words' specificity."""
    things = (thing for kind, own in subject.things().items() for thing in (kind, *own))
    allowed = [thing for thing in things if thing != subject.phrase]
    scores = grounding.centred @ direction
    ends = end_rows(scores)
    low, high = (reader.likenesses(*own, allowed)[:2] for own in (ends, ends[::-1]))
    contrast = grounding.captions(high).mean(0) - grounding.captions(low).mean(0)
    wordings = _likenesses(high, low)
    return replace(
        grounding.levels(direction),
        name=next(wording for wording in wordings if len(wording) <= MAX_LENGTH),
        phrases=(f"something {_likenesses(low, high)[0]}", f"something {wordings[0]}"),
        origin=DESCRIPTION,
        fit=round(max(0.0, reader.specificity(contrast, scores)), 3),
    )


def _likenesses(more: Sequence[str], less: Sequence[str]) -> list[str]:
    """The full wording, and then shorter ones, since a column's name has little room."""
    return [
        f"more like {more[0]} and {more[1]}, less like {less[0]}",
        f"more like {more[0]}, less like {less[0]}",
        f"more like {more[0]}",
    ]

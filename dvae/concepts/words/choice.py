"""Chooses a set's named concepts from the dictionary, and from the file for its subject.

Every candidate is grounded and then read back. Of several that order the images alike, the one with
the broadest word is a usual concept. The other true names form a reserve, from which a rule takes
one only if the judgements ask for it.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from dvae.concepts.concept import Concept
from dvae.concepts.words import tuning
from dvae.concepts.words.grounding import Grounding
from dvae.concepts.words.lists import shipped_words
from dvae.concepts.words.read_back import ReadBack, centred, unit
from dvae.concepts.words.scales import Passed, true_scales
from dvae.concepts.words.subject import MIXED, Subject
from dvae.tables.items import SUGGESTED


def named_concepts(grounding: Grounding, reader: ReadBack, subject: Subject) -> list[Concept]:
    """The scales and the things whose names are true of these images, with the reserve last."""
    groups = _groups(grounding, subject)
    things = [thing for rivals in groups for thing in _true_things(grounding, reader, rivals)]
    limited = [Passed(thing, tuning.SAME_THING) for thing in things if thing.name != subject.phrase]
    things = _distinct(grounding, limited)[: tuning.MOST_THINGS]
    names = {thing.name for thing in things}
    scales = [one for one in true_scales(grounding, reader, subject) if one[0].name not in names]
    usual = [*_distinct(grounding, scales)[: tuning.MOST_SCALES], *things]
    names = {concept.name for concept in usual}
    reserve = [replace(c, origin=SUGGESTED) for c, _ in (*scales, *limited) if c.name not in names]
    return list(_with_own_low_ends([*usual, *beside(grounding, usual, reserve)]))


def beside(
    grounding: Grounding, kept: Sequence[Concept], further: Iterable[Concept]
) -> list[Concept]:
    """Those of the `further` concepts that add something to the ones before them."""
    limited = [
        *(Passed(c, math.inf) for c in kept),
        *(Passed(c, tuning.SAME_BESIDE) for c in further),
    ]
    return _distinct(grounding, limited)[len(kept) :]


def _with_own_low_ends(concepts: Sequence[Concept]) -> Iterator[Concept]:
    """A phrase means one thing. So "plain" is the low end of "patterned" or "striped", not both."""
    taken = {concept.name for concept in concepts}
    for concept in concepts:
        low = concept.phrases[0] if concept.phrases else ""
        yield replace(concept, phrases=("", concept.name)) if low in taken else concept
        taken |= {low} - {""}


def _groups(grounding: Grounding, subject: Subject) -> Iterator[list[str]]:
    """Groups of rivals, the broad before the narrow."""
    yield from subject.words().groups.values()
    if not subject.is_people:
        if subject != MIXED:  # A scene has no one colour. The measures have its hue.
            yield shipped_words("colours", subject.noun).groups["colour"]
        yield list(subject.things())
    narrow = [thing for own in subject.things().values() for thing in own]
    winners = (grounding.evened @ grounding.captions(narrow).T).argmax(1)
    wins = np.bincount(winners, minlength=len(narrow))
    yield [narrow[k] for k in np.argsort(-wins, kind="stable")[: tuning.NARROW_RIVALS]]


def _true_things(grounding: Grounding, reader: ReadBack, rivals: Sequence[str]) -> list[Concept]:
    """Those that are nearly the best account of the images that show them, the commonest first."""
    captions, found, bar = grounding.captions(rivals), [], tuning.THING
    words = centred(captions)
    for concept in grounding.things(rivals):
        k, rows = rivals.index(concept.name), concept.read(grounding.code).classes == 1
        if (
            reader.share_of_best(words[k], rows) >= bar.share_of_best
            and reader.share_nearer(captions[k], reader.captions, rows) <= bar.share_nearer
        ):
            found.append(concept)
    return sorted(found, key=lambda concept: -concept.shares[1])


def _distinct(grounding: Grounding, concepts: Sequence[Passed]) -> list[Concept]:
    """Drops each that has an earlier one's name, or correlates with it beyond its own limit."""
    kept: dict[str, Concept] = {}
    columns: list[np.ndarray] = []
    for concept, same in concepts:
        classes = concept.read(grounding.code).classes
        column = unit(classes - classes.mean())
        likeness = max((abs(column @ other) for other in columns), default=0)
        if concept.name not in kept and likeness <= same:
            kept[concept.name] = concept
            columns.append(column)
    return list(kept.values())

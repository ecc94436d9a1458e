"""The scales that are true of a set of images, from the dictionary and its subject's file."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dvae.concepts.concept import Concept
from dvae.concepts.words import tuning
from dvae.concepts.words.dictionary import Embed
from dvae.concepts.words.grounding import LEAST_FIT, Grounding, end_rows
from dvae.concepts.words.lists import ANY, Scale, fill
from dvae.concepts.words.read_back import ReadBack, centred, unit
from dvae.concepts.words.subject import MIXED, Subject


class Form(NamedTuple):
    """One wording of a scale, such as "something striped" or "a striped shirt".

    Attributes:
        ends: [end, width], the vectors of its two phrases.
        words: The same, centred on their peers.
        peers: [phrase, width], the vectors of all the phrases that have this form.
    """

    scale: Scale
    ends: np.ndarray
    words: np.ndarray
    peers: np.ndarray

    @property
    def direction(self) -> np.ndarray:
        return unit(self.ends[1] - self.ends[0])


class Candidate(NamedTuple):
    """One of the dictionary's scales.

    Attributes:
        forms: The wordings that its ends must bear out. The first would name it.
        narrowness: From 0 for a broad word, to 1.
        usual: Whether its topic is one that is usually spoken of for this subject.
    """

    forms: tuple[Form, ...]
    narrowness: float
    usual: bool

    @property
    def form(self) -> Form:
        return self.forms[0]

    def bar(self, broad_and_narrow: tuple[float, float]) -> float:
        """Among hundreds of words some fit by chance, so a narrow one has higher bars to clear."""
        return float(np.interp(self.narrowness, (0, 1), broad_and_narrow))


class Reading(NamedTuple):
    """A grounded scale, read back.

    Attributes:
        ends: The rows of the images at its low end, and at its high end.
        account: The cosine of its direction with the gap between the means of those images.
        share_of_best: That, over the best account that any scale gives of the gap.
    """

    concept: Concept
    ends: tuple[np.ndarray, np.ndarray]
    account: float
    share_of_best: float


class Passed(NamedTuple):
    """A concept whose name is true. It is a usual one unless it follows another beyond `same`."""

    concept: Concept
    same: float


def true_scales(grounding: Grounding, reader: ReadBack, subject: Subject) -> Iterator[Passed]:
    """Each scale that passes its reading, the broad first."""
    own = _forms(grounding.embed, subject.words().scales, subject.noun)
    candidates = sorted(_candidates(grounding, subject), key=lambda one: one.narrowness)
    directions = np.array([form.direction for form in (*own, *(c.form for c in candidates))])

    def read(form: Form) -> Reading | None:
        concept = grounding.scale(form.scale, form.direction)
        if concept is None or (concept.fit or 0) < LEAST_FIT:
            return None
        ends = end_rows(concept.read(grounding.code).scores)
        gap = unit(grounding.centred[ends[1]].mean(0) - grounding.centred[ends[0]].mean(0))
        account = float(form.direction @ gap)
        return Reading(concept, ends, account, account / np.abs(directions @ gap).max())

    for form in own:  # These were written for the subject, so they have less to prove.
        if (found := read(form)) and found.share_of_best >= tuning.NEARLY_BEST_OWN_SCALE:
            shares = map(reader.share_of_best, form.words, found.ends)
            specific = reader.specificity(form.direction, found.concept.read(grounding.code).scores)
            if max(shares) >= tuning.END.share_of_best and specific >= tuning.LEAST_OWN_SPECIFICITY:
                yield Passed(found.concept, tuning.SAME_SCALE[0])
    for candidate in candidates:
        spread = (grounding.centred @ candidate.form.direction).std() / reader.usual_spread
        found = read(candidate.form) if spread >= candidate.bar(tuning.LEAST_SPREAD) else None
        if found is None or _support(grounding, reader, candidate, found) < tuning.LEAST_SUPPORT:
            continue
        if concept := _named(reader, candidate, found):
            yield Passed(concept, candidate.bar(tuning.SAME_SCALE) if candidate.usual else -1)


def _support(grounding: Grounding, reader: ReadBack, candidate: Candidate, found: Reading) -> float:
    """A word must be specific to its scores, and the more so if it is seen in few of the images."""
    scores, plain = found.concept.read(grounding.code).scores, candidate.forms[-1]
    seen = reader.share_seen(plain.ends[1], plain.peers, found.ends[1])
    return reader.specificity(candidate.form.direction, scores) + tuning.SEEN_WEIGHT * seen


def _named(reader: ReadBack, candidate: Candidate, found: Reading) -> Concept | None:
    """If only the low end's phrase fails, that end is called the lack of the other."""

    def is_true(end: int, bar: tuning.Bar) -> bool:
        forms, rows = candidate.forms, found.ends[end]
        word = unit(np.sum([form.words[end] for form in forms], axis=0))
        nearer = max(reader.share_nearer(form.ends[end], form.peers, rows) for form in forms)
        return reader.share_of_best(word, rows) >= bar.share_of_best and nearer <= bar.share_nearer

    concept, good = found.concept, candidate.bar(tuning.GOOD_ACCOUNT)
    if found.account < good or found.share_of_best < tuning.NEARLY_BEST_SCALE:
        return None
    if is_true(1, tuning.END):
        return concept if is_true(0, tuning.END) else replace(concept, phrases=("", concept.name))
    # Where a broad word is true of most images, only its opposite stands out from them.
    is_broad = candidate.narrowness <= tuning.BROAD
    stands = is_broad and is_true(0, tuning.END) and is_true(1, tuning.USUAL_END)
    return concept if stands else None


def _candidates(grounding: Grounding, subject: Subject) -> Iterator[Candidate]:
    """Only the most promising of the dictionary's scales are embedded with the subject's noun."""
    templates, rewordable = subject.scales(), {}
    for template, form in zip(templates, _forms(grounding.embed, [*templates], ANY), strict=True):
        candidate = Candidate((form,), *templates[template])
        if "{}" in template.high and subject != MIXED:
            rewordable[template] = candidate
        else:
            yield candidate

    def shortfall(template: Scale) -> float:
        candidate = rewordable[template]
        return candidate.bar(tuning.GOOD_ACCOUNT) - grounding.promise(candidate.form.direction)

    chosen = sorted(rewordable, key=shortfall)[: tuning.REWORDED_SCALES]
    for template, form in zip(chosen, _forms(grounding.embed, chosen, subject.noun), strict=True):
        yield Candidate((form, rewordable[template].form), *templates[template])


def _forms(embed: Embed, templates: Sequence[Scale], noun: str) -> list[Form]:
    if not templates:
        return []
    scales = [Scale(fill(low, noun), fill(high, noun)) for low, high in templates]
    phrases = list(dict.fromkeys(end for scale in scales for end in scale))
    vectors = embed(phrases)
    words, places = centred(vectors), [[phrases.index(end) for end in scale] for scale in scales]
    return [Form(s, vectors[at], words[at], vectors) for s, at in zip(scales, places, strict=True)]

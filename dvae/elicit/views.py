"""What the page shows, as JSON. The page sets every string as text, never as markup."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dvae.answers.records import Answer, Item
from dvae.concepts.checking import images_to_rate, obstacle_to_check
from dvae.concepts.concept import Concept, Concepts
from dvae.concepts.pictures import examples
from dvae.concepts.words.grounding import LEAST_FIT
from dvae.elicit.catalogue import Catalogue
from dvae.elicit.desk import Desk, Who
from dvae.elicit.interview import Interview
from dvae.errors import DvaeError
from dvae.learning.accuracy import Estimate
from dvae.learning.fit import EvidenceFit
from dvae.learning.result import Result
from dvae.present.view import Condition, View
from dvae.symbolic.deadline import Deadline

_BEST, _BESIDE_A_RULE, _UNEXPLAINED, _EXAMPLES, _TRAVERSED, _PEOPLE = 10, 5, 12, 4, 3, 50


def state_view(desk: Desk, who: Who) -> dict[str, Any]:
    """The next pair, and all that stands beside it."""
    person, interview = desk.roster.find(who), desk.interview(who)
    rules, question, answers = interview.rules, interview.question, interview.answers
    accuracy, misses = _accuracy(interview), interview.unexplained()
    titles = {concept.id: concept.title for concept in desk.concepts.concepts}
    return {
        "person": interview.person,
        "id": person.id,
        "namesake": None if person.id else desk.roster.namesake(person.name),
        "count": len(answers),
        "set_aside": max(0, len(person.answers) - len(answers)),
        "last": answers[-1].key if answers else None,
        "last_choice": answers[-1].choice if answers else None,
        "question": question
        and {
            "left": question.left.to_json(),
            "right": question.right.to_json(),
            "kind": question.kind,
        },
        "verdict": rules.verdict,
        "form": rules.form,
        "from_crowd": interview.prior is not None,
        "rules": _conditions(
            desk.catalogue, desk.concepts, interview.fit, interview.result, interview.sample_rows
        ),
        "left_out": [[concept, titles[concept]] for concept in desk.left_out(who)],
        "takes_phrases": desk.takes_phrases,
        "asp": rules.asp(),
        "accuracy": accuracy and accuracy._asdict(),
        "credits": {kind: interview.credits(kind) for kind in ("random", "chosen")},
        "best": _best(interview) if rules.rules else None,
        "unexplained_count": len(misses),
        "unexplained": [_miss(*miss) for miss in misses[::-1][:_UNEXPLAINED]],
    }


def concepts_view(desk: Desk) -> list[dict[str, Any]]:
    """Each concept with examples of its values, or of a scale's ends, and faithful redrawings."""
    catalogue, cards, names = desk.catalogue, [], desk.names
    for concept in desk.concepts.concepts:
        key, wording, last = concept.id, concept.wording, len(concept.shares) - 1
        differences = catalogue.contrasts[key].differences if catalogue.contrasts else []
        rows = list(dict.fromkeys(difference.row for difference in differences))[:_TRAVERSED]
        ends = {0: wording.low or "less of it", last: wording.high}
        scale = concept.kind == "levels" and last > 4
        pictures = [
            {
                "value": value,
                "end": ends[value] if scale else None,
                "share": concept.shares[value],
                "redrawn": _listed([catalogue.redrawn(row, key, value) for row in rows]),
                "examples": _real(catalogue, examples(catalogue.readings[key], value, _EXAMPLES)),
            }
            for value in (ends if scale else range(last + 1))
        ]
        worded = concept.origin in ("words", "user") and concept.fit is not None
        doubtful = scale and worded and (concept.fit or 0) < LEAST_FIT
        about = {"title": concept.title, "doubtful": doubtful, "pictures": pictures}
        standing = {"standing": wording.standing, "checkable": not obstacle_to_check(concept)}
        cards.append({"id": key, **names[key]._asdict(), **about, **standing})
    return cards


def check_view(desk: Desk, key: str) -> dict[str, Any]:
    """Fresh images to rate for a concept's quality, and words for the two ends of the rating."""
    concept = desk.concept(key)
    if obstacle := obstacle_to_check(concept):
        raise DvaeError(obstacle)
    rows = images_to_rate(desk.catalogue.readings[key], np.random.default_rng())
    wording = concept.wording
    low, high = wording.low, wording.high
    if concept.kind != "levels":
        cells = sorted(concept.cells) if concept.kind == "presence" else concept.cells
        cells = ("low", "high") if set(cells) == {"low", "high"} else cells
        low, high = (wording.phrases.get(cell) or f"{concept.name}: {cell}" for cell in cells)
    return {"low": low or "not at all", "high": high, "items": _real(desk.catalogue, rows)}


def results_view(desk: Desk) -> dict[str, Any]:
    """The crowd's rule and each person's."""
    answers, concepts, catalogue = desk.real_answers(), desk.concepts, desk.catalogue
    crowd, people = None, []
    if len(answers) > 1:
        prepared = desk.prepared(answers, concepts)
        judgements = prepared.judgements(answers)
        fit = prepared.driver.learner.fit(judgements, Deadline())
        assert isinstance(fit, EvidenceFit)
        result = prepared.driver.describe(fit, judgements)
        found = _conditions(catalogue, concepts, fit, result, prepared.sample)
        crowd = {"verdict": result.verdict, "count": len(judgements), "rules": found}
    for person in list(answers)[:_PEOPLE]:
        interview = desk.interview(person)
        accuracy, conditions = _accuracy(interview), View.of(interview.result).conditions
        people.append(
            {
                "person": person,
                "count": len(interview.answers),
                "accuracy": accuracy and accuracy.accuracy,
                "rules": list(map(_words, conditions)),
                "best": _best(interview)["items"][:_BESIDE_A_RULE] if conditions else [],
            }
        )
    return {"crowd": crowd, "people": people, "people_count": len(answers)}


def people_view(desk: Desk) -> list[dict[str, Any]]:
    """Everybody who has answered, with those who were removed last."""
    everyone = [*desk.roster.people(), *desk.roster.people(removed=True)]
    return [
        {"id": own.id, "name": own.name, "count": len(own.answers), "removed": own.removed}
        for own in everyone
        if own.answers
    ]


def _accuracy(interview: Interview) -> Estimate | None:
    """None while there is no pattern, since a figure would then contradict the verdict."""
    return None if interview.rules.verdict == "none" else interview.accuracy()


def _listed(items: Sequence[Item]) -> list[dict[str, Any]]:
    return [item.to_json() for item in items]


def _real(catalogue: Catalogue, rows: np.ndarray) -> list[dict[str, Any]]:
    return _listed([catalogue.real(row) for row in rows])


def _clear(
    catalogue: Catalogue, rows: np.ndarray, concepts: Sequence[str], count: int
) -> np.ndarray:
    """The first rows of the surer half: the very surest would be near copies of each other."""
    doubt = catalogue.doubt[rows[:, None], catalogue.places(concepts)].sum(axis=1)
    return rows[np.argsort(doubt > np.median(doubt), kind="stable")[:count]]


def _words(condition: Condition) -> dict[str, Any]:
    words = condition.words
    return {
        "english": words.english,
        "phrase": words.phrase,
        "tentative": condition.guess,
        "standing": condition.standing,
    }


def _conditions(
    catalogue: Catalogue, concepts: Concepts, fit: EvidenceFit, result: Result, rows: np.ndarray
) -> list[dict[str, Any]]:
    """Each rule in words, with the items that it likes most and least of the learner's `rows`."""
    by_id, found = {concept.id: concept for concept in concepts.concepts}, []
    gains = fit.rule.gains(fit.posterior.terms)[:, rows]
    conditions = View.of(result).conditions
    for condition, rule, own in zip(conditions, result.rules.rules, gains, strict=True):
        used = list(dict.fromkeys(test.attribute for test in rule.literals))
        liked, disliked = (
            _clear(catalogue, catalogue.sample[own == end], used, _BESIDE_A_RULE)
            for end in (own.max(), own.min())
        )
        ends = catalogue.classes[[liked[0], disliked[0]], catalogue.places(used)[0]].tolist()
        found.append(
            {
                **_words(condition),
                "effect": condition.figures and condition.figures.effect,
                "agreeing": condition.agreeing,
                "concepts": used,
                "titles": [by_id[concept].title for concept in used],
                "checkable": [c for c in used if not obstacle_to_check(by_id[c])],
                "liked": _real(catalogue, liked),
                "disliked": _real(catalogue, disliked),
                "invitation": _invitation(by_id[used[0]], *ends) if len(used) == 1 else None,
            }
        )
    return found


def _invitation(concept: Concept, liked: int, disliked: int) -> dict[str, Any] | None:
    """For an unnamed concept, the row of pictures to describe, and the values that then fit."""
    if concept.name or concept.values:
        return None
    if concept.kind == "levels":
        return {"row": "upper" if liked > disliked else "lower", "values": {}}
    return {"row": "upper", "values": {liked: "yes", 1 - liked: "no"}}


def _best(interview: Interview) -> dict[str, Any]:
    catalogue = interview.catalogue
    ranks, rows = interview.ranks(), list[int]()
    concepts = [column.id for column in interview.rules.columns]
    for rank in range(1, int(ranks.max()) + 1):
        if len(rows) < _BEST:
            tier = catalogue.sample[ranks == rank]
            rows += _clear(catalogue, tier, concepts, _BEST - len(rows)).tolist()
    items = _real(catalogue, np.array(rows))
    return {"items": items, "of": len(ranks)}


def _miss(answer: Answer, verdict: int) -> dict[str, Any]:
    items = _listed(answer.ordered)
    return {"items": items, "tie": answer.choice == "tie", "verdict": verdict}

"""What the page shows, as JSON. The page sets every string as text, never as markup."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dvae.concepts.names import named_rules
from dvae.concepts.pictures import examples
from dvae.elicit.answers import Answer, Item
from dvae.elicit.catalogue import Catalogue
from dvae.elicit.desk import Desk
from dvae.elicit.interview import Interview
from dvae.symbolic.language.preference_rules import Preference

_BEST, _BESIDE_A_RULE, _UNEXPLAINED, _EXAMPLES, _TRAVERSED = 10, 5, 60, 4, 3


def state_view(desk: Desk, person: str) -> dict[str, Any]:
    """The next pair, and all that stands beside it."""
    interview, catalogue = desk.interview(person), desk.catalogue
    rules, question, answers = interview.rules, interview.question, interview.answers
    people, accuracy, misses = desk.people(), interview.accuracy(), interview.unexplained()
    costs = interview.rule_costs()
    named = named_rules(rules, desk.concepts)
    return {
        "person": interview.person,
        "people": list(({interview.person: 0} | people).items()),
        "count": len(answers),
        "set_aside": people.get(interview.person, 0) - len(answers),
        "last": answers[-1].key if answers else None,
        "question": question
        and {
            "left": question.left.to_json(),
            "right": question.right.to_json(),
            "kind": question.kind,
        },
        "rules": [
            {
                "english": sentence,
                "tentative": guess,
                **_rule_pictures(catalogue, rule, own),
            }
            for sentence, rule, own, guess in zip(
                named.english(marked=False), rules.rules, costs, rules.guesses, strict=False
            )
        ],
        "asp": named.asp(),
        "accuracy": accuracy and accuracy._asdict(),
        "credits": {kind: interview.credits(kind) for kind in ("random", "chosen")},
        "best": _best(interview) if rules.rules else None,
        "unexplained_count": len(misses),
        "unexplained": [_miss(*miss) for miss in misses[::-1][:_UNEXPLAINED]],
    }


def concepts_view(desk: Desk) -> list[dict[str, Any]]:
    """Each concept with its traversals and examples, the most informative first."""
    catalogue, cards = desk.catalogue, []
    for key, concept in catalogue.concepts.items():
        rows = catalogue.contrasts[key].rows[:_TRAVERSED] if catalogue.contrasts else []
        pictures = [
            {
                "share": share,
                "redrawn": _listed([catalogue.redrawn(row, key, value) for row in rows]),
                "examples": _real(catalogue, examples(catalogue.readings[key], value, _EXAMPLES)),
            }
            for value, share in enumerate(concept.shares)
        ]
        cards.append({"id": key, **desk.names[key]._asdict(), "pictures": pictures})
    return cards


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


def _rule_pictures(catalogue: Catalogue, rule: Preference, costs: np.ndarray) -> dict[str, Any]:
    """Items that the rule likes most and least, led by one item redrawn both ways."""
    concepts = list(dict.fromkeys(test.attribute for test in rule.literals))
    pictures: dict[str, Any] = {"concepts": concepts}
    for side, cost in (("liked", costs.min()), ("disliked", costs.max())):
        rows = _clear(catalogue, catalogue.sample[costs == cost], concepts, _BESIDE_A_RULE)
        items = [catalogue.real(row) for row in rows]
        if catalogue.contrasts and len(concepts) == 1:
            value = int(catalogue.classes[rows[0], catalogue.places(concepts)[0]])
            base = catalogue.contrasts[concepts[0]].rows[0]
            items = [catalogue.redrawn(base, concepts[0], value), *items[: _BESIDE_A_RULE - 1]]
        pictures[side] = _listed(items)
    return pictures


def _best(interview: Interview) -> dict[str, Any]:
    catalogue = interview.catalogue
    ranks, rows = interview.ranks(), list[int]()
    concepts = [column.name for column in interview.rules.columns]
    for rank in range(1, int(ranks.max()) + 1):
        if len(rows) < _BEST:
            tier = catalogue.sample[ranks == rank]
            rows += _clear(catalogue, tier, concepts, _BEST - len(rows)).tolist()
    items = _real(catalogue, np.array(rows))
    return {"items": items, "first": int((ranks == 1).sum()), "of": len(ranks)}


def _miss(answer: Answer, verdict: int) -> dict[str, Any]:
    items = _listed(answer.ordered)
    return {"items": items, "tie": answer.choice == "tie", "verdict": verdict}

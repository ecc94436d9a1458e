"""The rule at work: the items that it likes most and least, its misses and its predictions."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dvae.learning.result import LabelMiss, PairMiss, Result
from dvae.present.tiles import Gallery, Row, Tile, share_text
from dvae.symbolic.language.label_rules import LabelRules
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.tables.items import ItemTable, take_items
from dvae.targets.orderings import dense_ranks

_EXTREMES = 6
_MOST_PREDICTED = 60
_OUTCOMES = {
    "rating": ("Predicted rating", "{:.3g}"),
    "rate": ("Predicted rate", "{:.2%}"),
    "chance": ("Chosen over an average one", "{:.0%}"),
}
_MOST_MISSES = 8


class Prediction(NamedTuple):
    tile: Tile
    verdict: str
    rating: str
    reasons: list[str]
    change: str


class Miss(NamedTuple):
    """An example that the rules do not explain, with a caption under each of its tiles."""

    tiles: list[tuple[Tile, str]]
    row: int | None = None


def misses(result: Result, gallery: Gallery) -> list[Miss]:
    found = []
    for miss in _telling(result.unexplained):
        if isinstance(miss, LabelMiss):
            said = f"Labelled {miss.label}; the rules say {miss.rules_say}"
            found.append(Miss([(gallery.tile(miss.id), said)]))
            continue
        pair, picked = miss.choice[:2], miss.rules_prefer
        captions = [result.nouns.higher, "The rule's pick" if picked else "The rule ties them"]
        if miss.choice.tie:
            captions = ["The rule's pick" if item == picked else "Liked as much" for item in pair]
        found.append(
            Miss(list(zip(map(gallery.tile, pair), captions, strict=True)), miss.choice.row)
        )
    return found


def _telling(every: Sequence[PairMiss | LabelMiss]) -> Sequence[PairMiss | LabelMiss]:
    """Of pairs, those whose items the rules misjudge most often, with no item twice."""
    pairs = [miss for miss in every if isinstance(miss, PairMiss)]
    upsets: Counter[str] = Counter()
    for miss in pairs:
        upsets.update({miss.choice.winner: 1, miss.choice.loser: -1})

    def order(miss: PairMiss) -> tuple[bool, int]:
        return miss.rules_prefer is None, upsets[miss.choice.loser] - upsets[miss.choice.winner]

    found, shown = list[PairMiss](), set[str]()
    for miss in sorted(pairs, key=order):
        if len(found) < _MOST_MISSES and shown.isdisjoint(miss.choice[:2]):
            shown.update(miss.choice[:2])
            found.append(miss)
    return found or every[:_MOST_MISSES]


def extremes(rules: PreferenceRules, items: ItemTable, gallery: Gallery) -> list[Row]:
    """The top and the bottom of the order. Items that tie are drawn at random."""
    ranks = rules.ranks(items)
    shuffled = np.random.default_rng(0).permutation(len(ranks))
    order = shuffled[np.argsort(ranks[shuffled], kind="stable")]
    count = min(_EXTREMES, len(order) // 2)
    ends = {"Highest": order[:count], "Lowest": order[::-1][:count]}
    return [
        Row(label, "", [gallery.tile(items.ids[i]) for i in rows])
        for label, rows in ends.items()
        if ranks.max() > 1
    ]


def predictions(
    rules: PreferenceRules | LabelRules, new: ItemTable, known: ItemTable, gallery: Gallery
) -> list[Prediction]:
    """The best of the new items first, each placed among the `known`; or each with its label."""
    count = min(_MOST_PREDICTED, len(new.ids))
    if isinstance(rules, LabelRules):
        shown = take_items(new, np.arange(count))
        verdicts = list(rules.predict(shown))
        ranges = _ranges("Right with a chance of", rules.chances(shown), "{:.0%}", count)
    else:
        shown = take_items(new, np.argsort(rules.ranks(new), kind="stable")[:count])
        names = new.columns.keys() & known.columns.keys()
        both = {name: (*shown.columns[name], *known.columns[name]) for name in sorted(names)}
        ids = tuple(map(str, range(count + len(known.ids))))
        ranks = dense_ranks(rules.costs(ItemTable(ids, both)))
        verdicts = [_place(rank, ranks[count:]) for rank in ranks[:count]]
        opening, form = _OUTCOMES[rules.rating.outcome] if rules.rating else ("", "")
        ranges = _ranges(opening, rules.predictions(shown) if rules.rating else None, form, count)
    changes = rules.best_changes(shown) if rules.verdict in ("clear", "weak") else [""] * count
    rows = zip(shown.ids, verdicts, ranges, rules.reasons(shown), changes, strict=True)
    return [
        Prediction(gallery.tile(item), verdict, figures, reason.split("; "), change)
        for item, verdict, figures, reason, change in rows
    ]


def _ranges(opening: str, figures: np.ndarray | None, form: str, count: int) -> list[str]:
    if figures is None:
        return [""] * count
    return [f"{opening} {form} ({form} to {form})".format(*own) for own in figures.T]


def _place(rank: int, known: np.ndarray) -> str:
    above, below = float(np.mean(known > rank)), float(np.mean(known < rank))
    if above == below == 0:
        return "Level with the rest"
    return (
        f"Better than {share_text(above)}" if above >= below else f"Worse than {share_text(below)}"
    )

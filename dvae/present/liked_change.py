"""Images redrawn with the one change that a preference rule values most."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dvae.concepts.concept import Concept
from dvae.concepts.encode import Encoded
from dvae.concepts.pictures import reads_back, redraw
from dvae.present.tiles import Tile, drawn_tile
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.tables.items import ItemTable, take_items

_WEIGHED, _DRAWN, _SHOWN = 256, 16, 5


class LikedChange(NamedTuple):
    """`triples` hold an image, the model's drawing of it, and that drawing with the change."""

    words: str
    triples: list[tuple[Tile, Tile, Tile]]


def liked_change(rules: PreferenceRules, items: ItemTable, encoded: Encoded) -> LikedChange | None:
    """None if no concept of the rule can be drawn so that the model reads it back."""
    if not rules.rules or not encoded.can_draw:
        return None
    sample = take_items(items, np.random.default_rng(0).permutation(len(items.ids))[:_WEIGHED])
    best = best_change(rules, sample, encoded.concepts.shown)
    if best is None:
        return None
    concept, value, gainers = best
    places = {item: row for row, item in enumerate(encoded.described.ids)}
    rows = np.array([places[sample.ids[k]] for k in gainers[:_DRAWN]])
    trained, code = encoded.trained, encoded.described.code
    changed = redraw(trained, code, rows.tolist(), {concept: value})
    kept = np.flatnonzero(reads_back(trained, concept, changed, value))[:_SHOWN]
    if not len(kept):
        return None
    triples = []
    plain = trained.decode(code.values[rows[kept]])
    for row, before, after in zip(rows[kept], plain, changed[kept], strict=True):
        item, real = encoded.described.ids[row], encoded.images.images[row]
        captions = item, f"{item}, reconstructed", f"{item}, redrawn"
        first, second, third = map(drawn_tile, (real, before, after), captions)
        triples.append((first, second, third))
    return LikedChange(_words(concept, value), triples)


def best_change(
    rules: PreferenceRules, items: ItemTable, concepts: list[Concept]
) -> tuple[Concept, int, np.ndarray] | None:
    """The concept and class that lower the mean cost most, and the items that gain by it.

    A higher priority outweighs all lower ones. Of levels that gain alike, the last is taken.
    """

    def costs(table: ItemTable) -> np.ndarray:
        """[level, item]. Unlike `rules.costs`, these can be compared between tables."""
        return rules.by_level(rules.asp_costs(table))

    used = {literal.attribute for rule in rules.shown for literal in rule.literals}
    before = costs(items)
    best, most = None, (0.0,) * len(before)
    for concept in (c for c in concepts if c.column in used and c.column in items.columns):
        for value in np.flatnonzero(concept.shares).tolist():
            column = {concept.column: (concept.cells[value],) * len(items.ids)}
            gains = before - costs(replace(items, columns={**items.columns, **column}))
            gainers = [k for k, own in enumerate(gains.T) if tuple(own) > (0,) * len(own)]
            if gainers and tuple(gains.mean(1)) >= most:
                best, most = (concept, value, np.array(gainers)), tuple(gains.mean(1))
    return best


def _words(concept: Concept, value: int) -> str:
    wording, cell, last = concept.wording, concept.cells[value], len(concept.shares) - 1
    if concept.kind != "levels":
        return wording.phrases.get(cell) or f"{concept.title}: {cell}"
    if value == last:
        return wording.high if concept.phrases else f"more of {concept.title}"
    if value == 0:
        return wording.low or f"less of {concept.title}"
    return f"{concept.title} at level {value}, from 0 to {last}"

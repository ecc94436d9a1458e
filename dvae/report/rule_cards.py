"""Each rule beside the items that it speaks of, and the order that the rules give."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dvae.report.evidence import Evidence, Record
from dvae.report.tiles import Block, Gallery, Row, Tile, share_text
from dvae.symbolic.language.label_rules import LabelRules
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.symbolic.language.written_rules import Written
from dvae.tables.items import ItemTable

if TYPE_CHECKING:
    from dvae.report.run_pictures import RunPictures

_EXAMPLES = 6
_TIER_EXAMPLES = 10
_MOST_TIERS = 8


class Card(NamedTuple):
    """One rule. `attributes` are the columns that it mentions."""

    english: str
    asp: str
    record: Record | None
    attributes: Sequence[str] = ()
    blocks: Sequence[Block] = ()


class Tier(NamedTuple):
    """The items of one rank. `after_gap` means that ranks above it are left out."""

    rank: int
    size: int
    reason: str
    tiles: list[Tile]
    after_gap: bool


def cards(
    rules: PreferenceRules | LabelRules | None,
    evidence: Evidence | None,
    items: ItemTable | None,
    gallery: Gallery,
    run: "RunPictures | None",
) -> list[Card]:
    """Words alone, unless there are both rules and items to apply them to."""
    records = {record.asp: record for record in evidence.records} if evidence else {}
    if rules is None:
        plain = [Card(record.english, record.asp, record) for record in records.values()]
        return plain or [Card(words, "", None) for words in (evidence.english if evidence else ())]
    if isinstance(rules, Written):
        return [Card(rules.english()[0], rules.asp()[0], None)]
    if not rules.asp():
        return [Card(words, "", None) for words in rules.english()]
    items = items and rules.completed(items)
    groups = _groups(rules, items) if items else [[] for _ in rules.asp()]
    bodies = [rule.literals for rule in rules.rules] + [()]  # Label rules end with a default.
    found = []
    for words, code, body, sides in zip(rules.english(), rules.asp(), bodies, groups, strict=False):
        names = list(dict.fromkeys(literal.attribute for literal in body))
        blocks = _blocks(sides, names, items, gallery, run) if items else []
        found.append(Card(words, code, records.get(code), names, blocks))
    return found


def tiers(rules: PreferenceRules, items: ItemTable, gallery: Gallery) -> list[Tier]:
    """The best and the worst ranks."""
    ranks, reasons = rules.ranks(items), rules.reasons(items)
    every = np.unique(ranks).tolist()
    shown = every if len(every) <= _MOST_TIERS else [*every[: _MOST_TIERS - 3], *every[-3:]]
    found = []
    for rank, above in zip(shown, [0, *shown], strict=False):
        members = np.flatnonzero(ranks == rank)
        tiles = gallery.tiles(items.ids[i] for i in _sample(members, _TIER_EXAMPLES))
        (reason, _), *others = Counter(reasons[i] for i in members).most_common(2)
        reason = f"For example: {reason}" if others else reason
        found.append(Tier(rank, len(members), reason, tiles, rank > above + 1))
    return found if len(found) > 1 else []


def _groups(
    rules: PreferenceRules | LabelRules, items: ItemTable
) -> list[list[tuple[str, np.ndarray]]]:
    """For each rule, the items on each of its sides."""
    if isinstance(rules, LabelRules):
        deciding = rules.deciding_rules(items)
        labels = [*(rule.label for rule in rules.rules), rules.default]
        return [[(label, np.flatnonzero(deciding == k))] for k, label in enumerate(labels)]
    groups = []
    for rule, costs in zip(rules.rules, rules.rule_costs(items), strict=True):
        if rule.literals[0].graded:
            best, worst = np.quantile(costs, [0.15, 0.85])
            good, bad = (costs <= best) & (costs < costs.max()), (costs >= worst) & (costs > best)
            labels = ["Most liked", "Least liked"]
        else:
            good, labels = (
                (costs < 0) if rule.weight < 0 else (costs == 0),
                ["Preferred", "Less liked"],
            )
            bad = ~good
        groups.append([(labels[0], np.flatnonzero(good)), (labels[1], np.flatnonzero(bad))])
    return groups


def _blocks(
    sides: list[tuple[str, np.ndarray]],
    names: list[str],
    items: ItemTable,
    gallery: Gallery,
    run: "RunPictures | None",
) -> list[Block]:
    rows, shown = [], []
    for label, members in sides:
        chosen = _sample(run.surer_half(members, names) if run else members, _EXAMPLES)
        tiles = [_with_values(gallery.tile(items.ids[i]), items, i, names, run) for i in chosen]
        rows.append(Row(label, share_text(len(members) / len(items.ids)), tiles))
        shown.append(chosen)
    pictured = not names or any(tile.picture for row in rows for tile in row.tiles)
    title = "Real examples" if len(sides) == 2 else "Items that this rule decides, labelled or not"
    title = title if pictured else f"Items, each above its {', '.join(names)}"
    blocks = [Block(title, rows)]
    if run and len(sides) == 2 and (redrawn := run.contrast(names, shown)):
        rows = [row._replace(tiles=tiles) for row, tiles in zip(rows, redrawn, strict=True)]
        blocks.insert(0, Block("Redrawn, changing only this", rows))
    return blocks


def _with_values(
    tile: Tile, items: ItemTable, position: int, names: list[str], run: "RunPictures | None"
) -> Tile:
    """Adds the values that the rule looks at, as the second line of the caption."""
    values = ", ".join(items.columns[name][position] or "unknown" for name in names)
    return tile if run or not values else tile._replace(caption=f"{tile.caption}\n{values}")


def _sample(members: np.ndarray, count: int) -> list[int]:
    """Seeded, and at random because neighbouring ids are often near copies."""
    return sorted(np.random.default_rng(len(members)).permutation(members)[:count].tolist())

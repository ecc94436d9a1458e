"""Examples of both ends of each condition, which are otherwise alike."""

import numpy as np

from dvae.concepts.encode import Encoded
from dvae.present.tiles import LARGE, MEDIUM, Gallery, Row, Tile
from dvae.symbolic.language import english
from dvae.symbolic.language.label_points import LabelPoints
from dvae.symbolic.language.label_rules import LabelRules
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.tables.items import ItemTable

_END = 0.08  # The share of a scale that counts as one of its ends.
_POOL = 200
_LOOKS = 2.0  # What unlike features cost a pair, beside a standard deviation of another condition.


def condition_examples(
    rules: PreferenceRules | LabelRules, items: ItemTable, gallery: Gallery, encoded: Encoded | None
) -> list[list[Row]]:
    """For each rule, items from its better and its worse end; for a label, those it decides."""
    if not rules.rules:
        return []
    names = [list(dict.fromkeys(one.attribute for one in rule.literals)) for rule in rules.shown]
    examples = _Examples(rules.completed(items), gallery, encoded)
    captions = "preferred", ""
    if isinstance(rules, LabelPoints):
        captions, rules = (f"towards {rules.label}", f"towards {rules.default}"), rules.points
    if isinstance(rules, LabelRules):
        return examples.of_labels(rules, [*names, []])
    return examples.of_preferences(rules, names, captions)


class _Examples:
    """Picks the items for one condition after another, and avoids showing one twice."""

    def __init__(self, items: ItemTable, gallery: Gallery, encoded: Encoded | None) -> None:
        self._items, self._gallery, self._encoded = items, gallery, encoded
        self._used = np.zeros(len(items.ids))
        self._random = np.random.default_rng(0)
        # A table that was joined to the run may hold only some of its images.
        rows = {item: row for row, item in enumerate(encoded.described.ids)} if encoded else {}
        self._rows = [rows[item] for item in items.ids] if encoded else []

    def of_labels(self, rules: LabelRules, names: list[list[str]]) -> list[list[Row]]:
        deciding = rules.deciding_rules(self._items)
        labels = [*(rule.label for rule in rules.rules), rules.default]
        found = []
        for k, label in enumerate(labels):
            members = np.flatnonzero(deciding == k)
            shown = self._random.permutation(members)[:3].tolist()
            found.append([Row(label, f"{len(members):,} in all", self._tiles(shown, names[k]))])
        return found

    def of_preferences(
        self, rules: PreferenceRules, names: list[list[str]], captions: tuple[str, str]
    ) -> list[list[Row]]:
        costs, count = rules.rule_costs(self._items), 5 if len(rules.rules) == 1 else 3
        standard = costs / (costs.std(axis=1, keepdims=True) + 1e-9)
        # A scale can only be matched roughly, and an exact match would cost the clearest examples.
        strictness = np.array([0.7 if rule.literals[0].graded else 4 for rule in rules.rules])
        found = []
        for k, rule in enumerate(rules.rules):
            graded = rule.literals[0].graded
            liking = self._liking(costs[k], names[k])
            sides = costs[k] < costs[k].max(), costs[k] > costs[k].min()
            good, bad = (
                self._end(side, sign * liking, graded, count)
                for side, sign in zip(sides, (1, -1), strict=True)
            )
            others = np.delete(standard, k, axis=0) * np.delete(strictness, k)[:, None]
            shown = self._matched(good, bad, others, liking, count)
            spare = [
                [row for row in end.tolist() if row not in own][:count]
                for end, own in zip((good, bad), shown, strict=True)
            ]
            found.append(
                [
                    Row(label, note, self._tiles(own, names[k]), self._spare(more))
                    for label, note, own, more in zip(
                        _ends(rules, k), captions, shown, spare, strict=True
                    )
                ]
            )
        return found

    def _liking(self, costs: np.ndarray, names: list[str]) -> np.ndarray:
        """How plainly each item is on the liked side, by its concepts' scores where it has any."""
        liking = -costs / (costs.std() + 1e-9)
        for concept in self._encoded.concepts.shown if self._encoded else ():
            if concept.column in names and self._encoded and concept.kind != "classes":
                scores = self._encoded.read(concept).scores[self._rows]
                scores = (scores - scores.mean()) / (scores.std() + 1e-9)
                liking = liking + scores * np.sign(scores @ -costs)
            elif concept.column in names and self._encoded:
                sureness = self._encoded.read(concept).sureness[self._rows]
                liking = liking + sureness * np.sign(costs.mean() - costs)
        return liking

    def _end(self, side: np.ndarray, liking: np.ndarray, graded: bool, count: int) -> np.ndarray:
        members = self._random.permutation(np.flatnonzero(side))
        members = members[np.argsort(-liking[members], kind="stable")]
        size = int(_END * len(side)) if graded else len(members) // 2
        if not graded and self._encoded is None:
            size = len(members)
        return self._random.permutation(members[: max(size, count)])[:_POOL]

    def _matched(
        self, good: np.ndarray, bad: np.ndarray, others: np.ndarray, liking: np.ndarray, count: int
    ) -> tuple[list[int], list[int]]:
        """Pairs that differ most in this condition, and least in the others and in their looks."""
        if not len(good) or not len(bad):
            return [], []
        costs = np.abs(others[:, good, None] - others[:, None, bad]).sum(axis=0)
        costs += (10 * self._used - liking)[good, None] + (10 * self._used + liking)[bad]
        looks = None
        if (features := self._items.features) is not None:
            looks = [features[rows] - features[:2000].mean(axis=0) for rows in (good, bad)]
            looks = [own / (np.linalg.norm(own, axis=1, keepdims=True) + 1e-9) for own in looks]
            costs -= _LOOKS * looks[0] @ looks[1].T
        pairs = []
        for _ in range(min(count, len(good), len(bad))):
            i, j = np.unravel_index(costs.argmin(), costs.shape)
            pairs.append((int(good[i]), int(bad[j])))
            self._used[[good[i], bad[j]]] = 1
            costs[good == good[i]] = costs[:, bad == bad[j]] = np.inf
            if looks:  # Near copies of those already shown would tell nothing new.
                near = looks[0] @ looks[0][i], looks[1] @ looks[1][j]
                costs += 3 * _LOOKS * (near[0].clip(0)[:, None] ** 2 + near[1].clip(0) ** 2)
        return [pair[0] for pair in pairs], [pair[1] for pair in pairs]

    def _spare(self, rows: list[int]) -> list[Tile]:
        """Only pictures are worth swapping."""
        return [self._gallery.tile(self._items.ids[row]) for row in rows if self._encoded]

    def _tiles(self, rows: list[int], names: list[str]) -> list[Tile]:
        ids, columns = self._items.ids, self._items.columns
        return [
            self._gallery.tile(
                ids[row],
                MEDIUM if place else LARGE,
                ", ".join(columns[name][row] or "unknown" for name in names),
            )
            for place, row in enumerate(rows)
        ]


def _ends(rules: PreferenceRules, place: int) -> tuple[str, str]:
    """What the items at a rule's better end are like, and those at its worse."""
    literals, weight, _ = rules.shown[place]
    first, wording = literals[0], rules.by_name[literals[0].attribute].wording
    if first.graded:
        ends = f"higher {first.attribute}", f"lower {first.attribute}"
        if wording and wording.high:
            ends = wording.high, wording.low or f"least like {wording.high}"
        return ends if first.operator == "more" else ends[::-1]
    holds = english.thing(literals, rules.by_name) or english.condition(literals, rules.by_name)
    others = (
        [own for cell, own in wording.phrases.items() if cell != first.value] if wording else []
    )
    has_opposite = len(literals) == len(others) == 1 and first.operator == "="
    ends = holds, others[0] if has_opposite else "the others"
    return ends if weight < 0 else ends[::-1]

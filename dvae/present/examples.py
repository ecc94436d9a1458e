"""Examples of both ends of each condition, which are otherwise alike."""

import numpy as np

from dvae.concepts.encode import Encoded
from dvae.present.tiles import LARGE, MEDIUM, Gallery, Row, Tile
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
    """For each rule, the more and the less liked items; for a label, the items that it decides."""
    if not rules.rules:
        return []
    names = [list(dict.fromkeys(one.attribute for one in rule.literals)) for rule in rules.shown]
    examples = _Examples(rules.completed(items), gallery, encoded)
    captions = "More liked", "Less liked"
    if isinstance(rules, LabelPoints):
        captions, rules = (f"Towards {rules.label}", f"Towards {rules.default}"), rules.points
    if isinstance(rules, LabelRules):
        return examples.of_labels(rules, [*names, []])
    ends = zip(examples.of_preferences(rules, names, captions), rules.statements(), strict=True)
    # A caption that only repeats the heading is left out.
    return [[r._replace(note="") if r.note == own.thing else r for r in rows] for rows, own in ends]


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
            found.append(
                [
                    Row(label, self._said(names[k], own, other), self._tiles(own, names[k]))
                    for label, own, other in zip(captions, shown, shown[::-1], strict=True)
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

    def _said(self, names: list[str], own: list[int], other: list[int]) -> str:
        """What the items of one end have in common, if their concepts have words for it."""
        said = []
        for name in names if own else ():
            wording, cells = self._items.wordings.get(name), self._items.columns[name]
            if wording and wording.kind == "levels":
                low = sum(int(cells[i] or 0) for i in own) < sum(int(cells[i] or 0) for i in other)
                said.append((wording.low or "less of it") if low else wording.high)
            elif wording and len({cells[i] for i in own}) == 1:
                cell = cells[own[0]] or ""
                said.append(wording.phrases.get(cell) or f"{name} is {cell}")
        return ", ".join(said)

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

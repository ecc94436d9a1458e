"""Random item tables with a planted preference and a simulated, noisy chooser."""

from typing import NamedTuple

import numpy as np

from dvae.symbolic.language.columns import Literal, read_columns
from dvae.symbolic.language.preference_rules import Preference, PreferenceRules
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable


class Planted(NamedTuple):
    """A task, the rules behind it, and their score on its choices."""

    items: ItemTable
    choices: list[Choice]
    rules: PreferenceRules
    score: int


def planted_task(
    attributes: int, values: int, pairs: int, seed: int, noise: float = 0.1
) -> Planted:
    """Three rules on three levels, each of one or two literals, a third of them negated.

    Every pair is of two fresh items that the rules tell apart, and is reversed with chance `noise`.
    """
    random = np.random.default_rng(seed)
    names = [f"a{k}" for k in range(attributes)]

    def body() -> tuple[Literal, ...]:
        return tuple(
            Literal(
                names[k], "!=" if random.random() < 1 / 3 else "=", str(random.integers(values))
            )
            for k in random.choice(attributes, random.integers(1, 3), replace=False)
        )

    def table(codes: np.ndarray) -> ItemTable:
        spelt = np.array([str(value) for value in range(values)], object)[codes.T]
        columns = dict(zip(names, map(tuple, spelt), strict=True))
        return ItemTable(tuple(map(str, range(len(codes)))), columns)

    columns = read_columns(table(np.zeros((1, attributes), int)))
    rules = PreferenceRules(
        rules=tuple(Preference(body(), 1, level) for level in (3, 2, 1)), columns=columns
    )
    decided = np.zeros((0, 2, attributes), int)
    while len(decided) < pairs:
        drawn = random.integers(values, size=(pairs, 2, attributes))
        ranks = rules.ranks(table(drawn.reshape(-1, attributes))).reshape(-1, 2)
        drawn = np.where((ranks[:, 0] > ranks[:, 1])[:, None, None], drawn[:, ::-1], drawn)
        decided = np.concatenate([decided, drawn[ranks[:, 0] != ranks[:, 1]]])
    flips = (random.random(pairs) < noise).tolist()
    choices = [Choice(str(2 * k + flip), str(2 * k + 1 - flip)) for k, flip in enumerate(flips)]
    items = table(decided[:pairs].reshape(-1, attributes))
    return Planted(items, choices, rules, rules.length + sum(flips))

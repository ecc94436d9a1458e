"""Rules beside the usual models on two public data sets: Car Preference and Fruits-360."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from dvae.errors import DvaeError
from dvae.learning.accuracy import estimate, mean_over_people
from dvae.learning.baselines import predict_labels
from dvae.learning.calls import learn_labels, learn_preferences
from dvae.symbolic.language.columns import read_columns
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable, no_such_column, take_items
from dvae.tables.read import read_items, read_labels
from dvae.tables.read_judgements import read_choices
from dvae.targets.folds import Fold, group_folds, number_groups

CAR_HEADER = ("learnt for", "seed", "rules alone", "ties broken", "Bradley–Terry", "rules tie")
FRUIT_HEADER = ("task", "classes", "rules", "tree", "MLP", "commonest class", "rules a fit")


def read_cars(folder: Path) -> tuple[ItemTable, list[Choice]]:
    """Without the control questions."""
    items = read_items(folder / "items1.csv", id_column="Item ID")
    choices = read_choices(
        folder / "prefs1.csv",
        items,
        winner="Item1 ID",
        loser="Item2 ID",
        where=["Is Control=0"],
        by="User ID",
    )
    return items, choices


def car_table(folder: Path, seeds: Sequence[int]) -> Iterator[tuple[str, ...]]:
    """Ten folds of pairs: for each person, for each without the others' help, and for everyone."""
    items, choices = read_cars(folder)
    others = [("each person, by the score", seeds[0]), ("everyone", seeds[0])]
    for name, seed in [*(("each person", seed) for seed in seeds), *others]:
        objective, each = "score" if name.endswith("score") else "evidence", name != "everyone"
        learnt = learn_preferences(
            items, choices, by_group=each, folds=10, resamples=0, seed=seed, objective=objective
        )
        cv = mean_over_people([p.cv for p in learnt.parts.values() if p.cv]) or learnt.cv
        assert cv is not None
        cells = [_cell(e.accuracy, e.interval) for e in cv.models.values()]
        yield name, str(seed), *cells, f"{cv.ties:.1%}"


def fruit_table(items: ItemTable, factors: Path, seed: int) -> Iterator[tuple[str, ...]]:
    """Neighbouring frames of a film are nearly alike, so no film is on both sides of a split.

    The last row shows what splitting the frames at random would claim.
    """
    known = read_labels(factors, items)
    for name in ("fruit", "variety", "mount"):
        if name not in known.columns:
            raise DvaeError(no_such_column(known, name))
    rows = {item: row for row, item in enumerate(items.ids)}
    items = take_items(items, [rows[item] for item in known.ids])
    fruit, variety, mount = (np.array(known.columns[n]) for n in ("fruit", "variety", "mount"))
    varieties, films = (
        number_groups(variety.tolist()),
        number_groups([*zip(variety, mount, strict=True)]),
    )

    twice = np.array([len(set(mount[fruit == name])) > 1 for name in np.unique(fruit)])
    both = np.isin(fruit, np.unique(fruit)[twice])
    sides = [np.flatnonzero(both & (mount == side)) for side in np.unique(mount)]
    folds = [Fold(*sides), Fold(*sides[::-1])]
    yield "which fruit, in a held-out film", *_compare(items, fruit, folds, films, seed)

    apple = np.where(fruit == "Apple", "an apple", "another fruit")
    folds = group_folds(varieties, 5, seed, "varieties", number_groups(apple.tolist()))
    yield "apple or not, of a held-out variety", *_compare(items, apple, folds, varieties, seed)

    frames = np.arange(len(fruit))
    folds = [
        Fold(*(side[both[side]] for side in f)) for f in group_folds(frames, 2, seed, "frames")
    ]
    yield "which fruit, in random frames (leaks)", *_compare(items, fruit, folds, frames, seed)


def _compare(
    items: ItemTable, truth: np.ndarray, folds: Sequence[Fold], groups: np.ndarray, seed: int
) -> list[str]:
    columns, sizes = read_columns(items), []
    predicted: dict[str, list[str]] = {"rules": [], "tree": [], "mlp": [], "commonest": []}
    for train, test in folds:
        seen, unseen, labels = (
            take_items(items, train),
            take_items(items, test),
            truth[train].tolist(),
        )
        grouping = dict(zip(seen.ids, map(str, groups[train]), strict=True))
        labelled = dict(zip(seen.ids, labels, strict=True))
        rules = learn_labels(seen, labelled, groups=grouping, seed=seed).rules
        sizes.append(len(rules.rules))
        predicted["rules"] += rules.predict(unseen)
        for model in ("tree", "mlp"):
            predicted[model] += predict_labels(model, seen, labels, unseen, columns, seed)
        predicted["commonest"] += [Counter(labels).most_common(1)[0][0]] * len(test)
    tested = np.concatenate([fold.test for fold in folds])
    cells = [
        _cell(*estimate(truth[tested] == np.array(said), np.ones(len(tested)), groups[tested]))
        for said in predicted.values()
    ]
    return [str(len(set(truth[tested]))), *cells, f"{np.mean(sizes):.0f}"]


def _cell(accuracy: float, interval: tuple[float, float]) -> str:
    return f"{accuracy:.3f} ({interval[0]:.2f}–{interval[1]:.2f})"

"""Whether firm findings are true: on noise they must not appear, and on real data they must return.

Every judge of the noise is simulated. The concepts are those of real photographs.
"""

import functools
import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image, ImageEnhance
from tqdm import tqdm

import dvae
from dvae.evaluation.rule_accuracy import as_choices
from dvae.learning.result import Result
from dvae.tables.items import ItemTable, take_items
from dvae.tables.judgements import Judgements
from experiments.studies.planted_sums import noisy_pairs
from experiments.studies.words.taste import Row, Sets, mean_ratings

PHOTOGRAPHS = "oasis_beauty"
_CROPPED, _RECOLOURED, _COPIES = 30, 20, 4
Random = np.random.Generator
Condition = tuple[str, bool]


def near_duplicates(sets: Sets) -> tuple[ItemTable, ItemTable]:
    """Four crops each of some photographs, and four colourways each of others, the grey second.

    The crops have the concepts of all the photographs, and the colourways a run of their own.
    """
    run, random = sets.run(PHOTOGRAPHS), np.random.default_rng(900)
    ids = random.permutation(run.items.ids)[: _CROPPED + _RECOLOURED].tolist()
    photographs = [Image.open(io.BytesIO(run.originals.one(i, 480) or b"")) for i in ids]
    copies = []
    for photograph in photographs[:_CROPPED]:
        for share in random.uniform(0.7, 0.92, _COPIES):
            corner = random.uniform(0, 1 - share, 2) * photograph.size
            far = corner + share * np.array(photograph.size)
            copies.append(photograph.crop((corner[0], corner[1], far[0], far[1])))
    for photograph in photographs[_CROPPED:]:
        turned = np.array(photograph.convert("HSV"))
        turned[..., 0] += 85
        grey = ImageEnhance.Color(photograph).enhance(0.1)
        dim = ImageEnhance.Brightness(photograph).enhance(0.6)
        copies += [photograph, grey, dim, Image.fromarray(turned, "HSV").convert("RGB")]
    crops, colourways = copies[: _CROPPED * _COPIES], copies[_CROPPED * _COPIES :]
    if not (folder := sets.folder / "colourway_images").exists():
        folder.mkdir()
        for number, image in enumerate(colourways):
            image.save(folder / f"{number:03}.png")
    sets.train("colourways", folder)
    return dvae.encode(run.folder, crops).items, dvae.encode(sets.folder / "colourways").items


class Noise:
    """Judgements that the concepts do not explain. Each method gives one trial's result."""

    def __init__(self, items: ItemTable, crops: ItemTable) -> None:
        self._items, self._crops = items, crops

    def kinds(self) -> dict[str, Callable[[Random], Result]]:
        return {
            "normal": functools.partial(self._rated, lambda r, n: r.normal(size=n)),
            "heavy-tailed": functools.partial(self._rated, _likes),
            "one outlier": functools.partial(self._rated, _stars_with_an_outlier),
            "near duplicates": self._duplicates,
            "8 to 30 images": self._few,
            "each image's own appeal": self._own_appeal,
            "shuffled labels": self._labels,
            "a bias for one side": self._one_side,
        }

    def _some(self, random: Random, low: int, high: int) -> np.ndarray:
        return random.permutation(len(self._items.ids))[: random.integers(low, high + 1)]

    def _rated(self, draw: Callable[[Random, int], np.ndarray], random: Random) -> Result:
        ids = [self._items.ids[row] for row in self._some(random, 60, 300)]
        ratings = Judgements.of_ratings(self._items, ids, draw(random, len(ids)))
        return dvae.learn_preferences(self._items, ratings)

    def _duplicates(self, random: Random) -> Result:
        """Twenty photographs of four crops each, rated by eight people or compared in pairs."""
        photographs = random.permutation(_CROPPED)[:20]
        items = take_items(self._crops, (_COPIES * photographs[:, None] + range(_COPIES)).ravel())
        appeal = np.repeat(random.normal(0, 1.5, 20), _COPIES)
        return _judged(items, appeal, random, rated=random.random() < 0.7)

    def _few(self, random: Random) -> Result:
        items = take_items(self._items, self._some(random, 8, 30))
        appeal = random.normal(0, random.choice([0, 1, 3]), len(items.ids))
        return _judged(items, appeal, random, rated=random.random() < 0.5)

    def _own_appeal(self, random: Random) -> Result:
        items = take_items(self._items, self._some(random, 15, 200))
        appeal = random.normal(0, random.uniform(1, 4), len(items.ids))
        return _judged(items, appeal, random, rated=False)

    def _labels(self, random: Random) -> Result:
        rows, shares = self._some(random, 40, 300), random.dirichlet([3] * random.integers(2, 5))
        labels = random.choice(len(shares), len(rows), p=shares)
        labels[:2] = 0, 1
        given = {self._items.ids[row]: f"class {k}" for row, k in zip(rows, labels, strict=True)}
        return dvae.learn_labels(self._items, given)

    def _one_side(self, random: Random) -> Result:
        """In half the trials, the image with more of some scale is always on the left."""
        ids, count = self._items.ids, int(random.integers(100, 600))
        pairs = noisy_pairs(np.zeros(len(ids)), count, random)
        if random.random() < 0.5:
            scales = [name for name, own in self._items.wordings.items() if own.kind == "levels"]
            levels = np.array(self._items.columns[random.choice(scales)], float)
            pairs = np.take_along_axis(pairs, np.argsort(-levels[pairs], axis=1), axis=1)
        left = random.random(count) < random.uniform(0.65, 0.95)
        table = {
            "left": [ids[row] for row in pairs[:, 0]],
            "right": [ids[row] for row in pairs[:, 1]],
            "choice": np.where(left, "left", "right").tolist(),
        }
        return dvae.learn_preferences(self._items, dvae.read_judgements(table, self._items))


def _levels(items: ItemTable, column: str) -> np.ndarray:
    return np.unique(np.array(items.columns[column]), return_inverse=True)[1]


def _likes(random: Random, count: int) -> np.ndarray:
    return np.exp(4 + 2 * random.normal(size=count)).round()


def _stars_with_an_outlier(random: Random, count: int) -> np.ndarray:
    return np.append(random.integers(1, 8, count - 1), random.choice([12, 20, 99]))


def _judged(items: ItemTable, appeal: np.ndarray, random: Random, rated: bool) -> Result:
    """By eight raters, or in 5 to 20 choices an item."""
    if not rated:
        pairs = noisy_pairs(appeal, len(appeal) * int(random.integers(5, 21)), random)
        return dvae.learn_preferences(items, as_choices(items.ids, pairs))
    felt = 4 + appeal + random.normal(size=(8, 1)) / 2 + random.normal(size=(8, len(appeal)))
    raters = [str(person) for person in range(8) for _ in appeal]
    stars = felt.round().clip(1, 7).ravel()
    ratings = Judgements.of_ratings(items, items.ids * 8, stars, groups=raters)
    return dvae.learn_preferences(items, ratings)


def noise_rows(sets: Sets, trials: int, seed: int) -> Iterator[Row]:
    noise = Noise(sets.run(PHOTOGRAPHS).items, near_duplicates(sets)[0])
    for number, (kind, trial) in enumerate(noise.kinds().items()):
        seeds = tqdm(range(trials), kind, leave=False, disable=None)
        results = [trial(np.random.default_rng([seed, number, own])) for own in seeds]
        verdicts = sum(result.verdict != "none" for result in results)
        yield [kind, str(trials), str(verdicts), str(sum(bool(firm(r)) for r in results))]


def power_rows(sets: Sets, trials: int, seed: int) -> Iterator[Row]:
    """Simulated tastes that must be found, although they hide behind what misleads on noise."""
    items, colourways = sets.run(PHOTOGRAPHS).items, near_duplicates(sets)[1]
    scales = [name for name, own in items.wordings.items() if own.kind == "levels" and own.origin]

    def planted(table: ItemTable, random: Random) -> tuple[np.ndarray, Callable[[str], bool]]:
        """A random scale's standardised levels, and whether a column is nearly that scale."""
        name = random.choice(scales)

        def near(column: str) -> bool:
            return abs(np.corrcoef(_levels(items, name), _levels(items, column))[0, 1]) > 0.8

        return (np.array(table.columns[name], float) - 4.5) / 2.9, near

    def colourway(random: Random) -> tuple[Result, Callable[[str], bool]]:
        appeal = np.repeat(random.normal(0, 1.2, _RECOLOURED), _COPIES)
        grey = np.arange(len(appeal)) % _COPIES == 1

        def follows(column: str) -> bool:
            return abs(np.corrcoef(_levels(colourways, column), grey)[0, 1]) > 0.3

        return _judged(colourways, appeal + 1.0 * grey, random, rated=True), follows

    def likes(random: Random) -> tuple[Result, Callable[[str], bool]]:
        table = take_items(items, random.permutation(len(items.ids))[:200])
        worth, near = planted(table, random)
        counts = np.exp(4 + 2.5 * (0.6 * worth + 0.8 * random.normal(size=200))).round()
        return dvae.learn_preferences(table, Judgements.of_ratings(table, table.ids, counts)), near

    def few(random: Random) -> tuple[Result, Callable[[str], bool]]:
        table = take_items(items, random.permutation(len(items.ids))[:15])
        worth, near = planted(table, random)
        appeal = 2 * worth + random.normal(size=15)
        return _judged(table, appeal, random, random.random() < 0.5), near

    def outcome(result: Result, is_true: Callable[[str], bool]) -> list[bool]:
        leads = any(is_true(column) for own in conditions(result)[:1] for column, _ in own)
        found = [is_true(column) for column, _ in firm(result)]
        return [leads and result.verdict != "none", any(found), not all(found)]

    tastes = {
        "the grey colourway of 20 photographs": colourway,
        "a scale, in likes with a log spread of 2.5": likes,
        "a scale and each image's own appeal, on 15 images": few,
    }
    for number, (name, trial) in enumerate(tastes.items()):
        randoms = (np.random.default_rng([seed, number, k]) for k in range(trials))
        found = np.sum([outcome(*trial(random)) for random in randoms], axis=0)
        yield [name, str(trials), *map(str, found)]


def conditions(result: Result) -> list[set[Condition]]:
    """For each rule, its columns, and whether it prefers more of each."""
    found = []
    for rule in result.rules.shown:
        less = [t.operator in ("less", "<=", "!=") or t.value == "no" for t in rule.literals]
        liked = getattr(rule, "weight", -1) < 0
        found.append(
            {(t.attribute, liked != own) for t, own in zip(rule.literals, less, strict=True)}
        )
    return found


def firm(result: Result) -> set[Condition]:
    marked = zip(conditions(result), result.rules.guesses, strict=True)
    return {condition for own, guess in marked if not guess for condition in own}


def coming_back(sets: Sets, name: str, seeds: Sequence[int]) -> Row:
    """Learns from the ratings of two halves of the images, and compares the rules."""
    items = sets.run(name).items
    ratings, counts, again = sets.judged(name, items), [], []
    for seed in tqdm(seeds, name, leave=False, disable=None):
        first = np.random.default_rng(seed).permutation(len(items.ids))[: len(items.ids) // 2]
        half = np.isin(ratings.shown[0], first)
        halves = [
            dvae.learn_preferences(items, ratings.take(own), segments=1) for own in (half, ~half)
        ]
        for own, other in (halves, halves[::-1]):
            counts.append(len(firm(own)))
            again += [one in set().union(*conditions(other)) for one in firm(own)]
    share = f"{np.mean(again):.2f}" if again else "-"
    return [f"`{name}`", f"{np.mean(counts):.2f}", share, *_invariance(sets, name, ratings, seeds)]


def _invariance(sets: Sets, name: str, ratings: Judgements, seeds: Sequence[int]) -> list[str]:
    """Whether the firm conditions of all the ratings survive an unused column, and their means."""
    items, unchanged = ratings.items, 0
    whole = firm(dvae.learn_preferences(items, ratings, segments=1))
    for seed in seeds[:10]:
        unused = tuple(map(str, np.random.default_rng(seed).integers(10, size=len(items.ids))))
        wider = replace(items, columns={**items.columns, "unused": unused})
        unchanged += firm(dvae.learn_preferences(wider, ratings, segments=1)) == whole
    means = Judgements.of_ratings(items, items.ids, mean_ratings(sets, name, items))
    kept = whole & set().union(*conditions(dvae.learn_preferences(items, means)))
    return [f"{unchanged} of {len(seeds[:10])}", f"{len(kept)} of {len(whole)}"]

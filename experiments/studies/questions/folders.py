"""Do rules for labels say what sets a folder apart, in the right words?"""

import itertools
import zipfile
from collections.abc import Iterator, Sequence

import numpy as np

import dvae
from dvae.tables.items import take_items
from dvae.tables.write import write_items
from experiments.studies.rule_accuracy import fruit_table
from experiments.studies.words.fashion import NAME, has_words
from experiments.studies.words.taste import Row, Sets

FASHION_HEADER = ("one folder has", "splits", "both words", "nothing else firm", "as points")
MISFILED, _EVERY = 0.1, 16


def fashion_rows(sets: Sets, seeds: Sequence[int]) -> Iterator[Row]:
    """A random type and colour decide each image's folder, and then a tenth are misfiled."""
    items = sets.run(NAME).items
    table = dvae.read_labels(sets.root / NAME / "factors.csv", items)
    factors = [np.array(table.columns[name]) for name in ("type", "colour")]
    for label, join in (("the type and the colour", np.all), ("the type or the colour", np.any)):
        outcomes = []
        for random in map(np.random.default_rng, seeds):
            words = [
                str(own[row]) for row in random.integers(len(table.ids), size=1) for own in factors
            ]
            inside = join([own == word for own, word in zip(factors, words, strict=True)], axis=0)
            folders = np.where(inside ^ (random.random(len(inside)) < MISFILED), "sold", "unsold")
            learnt = dvae.learn_labels(
                items, dict(zip(table.ids, folders.tolist(), strict=True)), folds=0
            )
            outcomes.append([*has_words(learnt, words, "sold"), learnt.rules.form == "points"])
        yield [label, str(len(outcomes)), *map(str, np.sum(outcomes, axis=0))]


def fruit_rows(sets: Sets, seed: int) -> Iterator[Sequence[str]]:
    """On every sixteenth frame of each film, since neighbouring frames are nearly alike."""
    source, photographs = sets.root / "fruits360", sets.folder / "fruit_images"
    known = dvae.read_items(source / "factors.csv")
    rows = [k for k, frame in enumerate(known.columns["frame"]) if int(frame or 0) % _EVERY == 0]
    known = take_items(known, rows)
    if not photographs.exists():
        with zipfile.ZipFile(source / "fruits360.zip") as archive:
            archive.extractall(photographs, known.ids)
    write_items(factors := sets.folder / "fruit_factors.csv", known)
    sets.train("fruits360", photographs)
    tasks = fruit_table(dvae.encode(sets.folder / "fruits360").items, factors, seed)
    yield from itertools.islice(tasks, 2)  # The third shows only what a leak would claim.

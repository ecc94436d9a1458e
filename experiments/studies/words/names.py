"""Do the firm conditions have words, and can a labeller tell those words from the pictures?"""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

import dvae
from dvae.concepts.concept import Concept
from dvae.concepts.encode import Encoded
from dvae.learning.result import Result
from dvae.tables.write import write_table
from experiments.studies.words import qualities
from experiments.studies.words.taste import Row, Sets, row

JUDGED = ("oasis_beauty", "paintings_abstract", "ads", "websites_pairs", "food_choices")
LEAST_TRIALS, OPTIONS = 100, 4
_EACH_END, _SIDE, _TEXT, _GAP, _A_SHEET = 6, 100, 20, 40, 6


class Trial(NamedTuple):
    """Images from the two ends of `options[answer]`, whose high end is on the side `high`."""

    name: str
    options: list[Concept]
    answer: int
    high: str
    rows: np.ndarray

    @property
    def key(self) -> str:
        return f"{self.answer + 1}{self.high}"


def held_out(sets: Sets, name: str, seeds: Sequence[int]) -> Iterator[Row]:
    """What `explain` prints from a set's own file: its cross-validated accuracy, and its rule."""
    items = sets.run(name).items
    results = [dvae.learn_preferences(items, sets.judged(name, items), seed=k) for k in seeds]
    accuracies = row(f"`{name}`", [[result.cv_accuracy] for result in results])
    yield [*accuracies, " ".join(results[0].rules.english())]


def firm_concepts(sets: Sets) -> dict[str, list[Concept]]:
    """For each set, the concept of each firm condition in the rules from all its judgements."""
    found = {}
    for name in (*JUDGED, qualities.NAME):
        encoded = sets.run(name)
        items, results = encoded.items, list[Result]()
        if name == qualities.NAME:
            results += qualities.quality_rules(sets, items).values()
        else:
            results.append(dvae.learn_preferences(items, sets.judged(name, items), folds=0))
        concepts = {concept.column: concept for concept in encoded.concepts.concepts}
        found[name] = [
            concepts[test.attribute]
            for result in results
            for rule, guess in zip(result.rules.shown, result.rules.guesses, strict=True)
            for test in rule.literals
            if not guess
        ]
    return found


def worded(sets: Sets) -> Iterator[Row]:
    firm = {f"`{name}`": own for name, own in firm_concepts(sets).items()}
    for label, concepts in (firm | {"all": list(itertools.chain(*firm.values()))}).items():
        described = sum(concept.origin == "description" for concept in concepts)
        named = sum(bool(concept.name) for concept in concepts) - described
        yield [label, str(len(concepts)), str(named), str(described)]


def trials(sets: Sets, seed: int) -> list[Trial]:
    """Equally many for each firm concept, in a random order."""
    random, found = np.random.default_rng(seed), []
    firm = {name: list(dict.fromkeys(own)) for name, own in firm_concepts(sets).items()}
    repeats = -(-LEAST_TRIALS // sum(map(len, firm.values())))
    for name, concepts in firm.items():
        encoded = sets.run(name)
        for concept in concepts * repeats:
            others = [other for other in encoded.concepts.shown if other != concept]
            options = [others[k] for k in random.permutation(len(others))[: OPTIONS - 1]]
            options.insert(answer := int(random.integers(OPTIONS)), concept)
            classes, high = encoded.classes(concept), str(random.choice(["L", "R"]))
            ends = sorted({classes.min(), classes.max()}, reverse=high == "L")
            rows = [random.permutation(np.flatnonzero(classes == end)) for end in ends]
            shown = np.concatenate([np.resize(own, _EACH_END) for own in rows])
            found.append(Trial(name, options, answer, high, shown))
    return [found[k] for k in random.permutation(len(found))]


def blind_test(sets: Sets, seed: int) -> Iterator[Row]:
    """Draws the trials and an empty `answers.csv`. Once that has been filled in, it scores it.

    An answer is the number of a name and the side that shows more of it, such as "3L".
    """
    folder, asked = sets.folder / f"blind-{seed}", trials(sets, seed)
    file = folder / "answers.csv"
    if not file.exists():
        write_table(file, ["id", "answer"], [[str(k), ""] for k in range(len(asked))])
        runs = {name: sets.run(name) for name in {trial.name for trial in asked}}
        for start in range(0, len(asked), _A_SHEET):
            _draw(folder / f"{start:03}.png", start, asked[start:][:_A_SHEET], runs)
    answers = [line.partition(",")[2].strip() for line in file.read_text().splitlines()[1:]]
    if not all(answers):
        yield [f"Look at the sheets in {folder}, fill in {file.name}, and run this again.", "", ""]
        return
    marks: dict[str, list[bool]] = {}
    for trial, answer in zip(asked, answers, strict=True):
        marks.setdefault(f"`{trial.name}`: {trial.options[trial.answer].name}", []).append(
            answer.upper() == trial.key
        )
    for label, own in (*sorted(marks.items()), ("all", list(itertools.chain(*marks.values())))):
        yield [label, str(len(own)), str(sum(own))]


def _draw(path: Path, first: int, asked: Sequence[Trial], runs: dict[str, Encoded]) -> None:
    width, height = 2 * _EACH_END * _SIDE + _GAP, _SIDE + (OPTIONS + 1) * _TEXT
    sheet = Image.new("RGB", (width, height * len(asked)), "white")
    for place, trial in enumerate(asked):
        top = place * height
        for k, concept in enumerate(trial.options):
            low, high = concept.phrases or ("", concept.name)
            against = f"  [against: {low}]" if low else ""
            text = f"trial {first + place}, name {k + 1}: {high}{against}"
            ImageDraw.Draw(sheet).text((0, top + k * _TEXT), text, "black", font_size=_TEXT - 3)
        for k, item in enumerate(trial.rows):
            picture = Image.fromarray(runs[trial.name].images.images[item]).resize((_SIDE, _SIDE))
            sheet.paste(picture, (k * _SIDE + _GAP * (k >= _EACH_END), top + OPTIONS * _TEXT))
    sheet.save(path)

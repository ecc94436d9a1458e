"""Do the firm conditions have words, and can a labeller tell those words from the pictures?"""

import io
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageOps

import dvae
from dvae.concepts.concept import Concept
from dvae.concepts.encode import Encoded
from dvae.concepts.words.grounding import end_rows
from dvae.learning.result import Result
from dvae.tables.write import write_table
from experiments.studies.words import qualities
from experiments.studies.words.taste import Row, Sets, row

JUDGED = ("oasis_beauty", "paintings_abstract", "ads", "websites_pairs", "food_choices")
_FEWEST_NAMES = 8  # That are tested in each set.
LEAST_TRIALS, OPTIONS = 100, 4
_EACH_END, _SIDE, _TEXT, _GAP, _A_SHEET = 6, 120, 18, 40, 4


class Trial(NamedTuple):
    """Images from the two ends of `options[answer]`, whose high end is on the side `high`."""

    name: str
    options: list[Concept]
    answer: int
    high: str
    rows: np.ndarray
    is_firm: bool

    @property
    def key(self) -> str:
        return f"{self.answer + 1}{self.high}"


def held_out(sets: Sets, names: Sequence[str], seeds: Sequence[int]) -> Iterator[Row]:
    """What `explain` prints from a set's own file: cross-validated accuracies, and the rule."""
    for name in names:
        items = sets.run(name).items
        results = [
            dvae.learn_preferences(items, sets.judged(name, items), seed=k, segments=1)
            for k in seeds
        ]
        models = [result.cv.models for result in results if result.cv]
        scores = [[own[key].accuracy for key in ("rules", "bradley_terry")] for own in models]
        yield [*row(f"`{name}`", scores), " ".join(results[0].rules.english())]


def firm_concepts(sets: Sets) -> dict[str, list[Concept]]:
    """For each set, the concept of each firm condition in the rules from all its judgements."""
    found = {}
    for name in (*JUDGED, qualities.NAME, *sets.further):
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
    """Equally many for each tested name, in a random order.

    Random names of the set are tested beside the firm ones, and the wrong options come from both.
    So a name's recurrence says nothing about whether it is the answer.
    """
    random, found = np.random.default_rng(seed), []
    firm = {name: list(dict.fromkeys(own)) for name, own in firm_concepts(sets).items() if own}
    repeats = -(-LEAST_TRIALS // sum(map(len, firm.values())))
    for name, concepts in firm.items():
        encoded = sets.run(name)
        rest = [other for other in encoded.concepts.shown if other not in concepts]
        more = random.permutation(len(rest))[: max(0, _FEWEST_NAMES - len(concepts))]
        tested = [*concepts, *(rest[k] for k in more)]
        for concept in tested * repeats:
            others = [other for other in tested if other != concept]
            options = [others[k] for k in random.permutation(len(others))[: OPTIONS - 1]]
            options.insert(answer := int(random.integers(OPTIONS)), concept)
            reading, high = encoded.read(concept), str(random.choice(["L", "R"]))
            ends = end_rows(reading.scores)
            if concept.kind == "presence":
                ends = np.flatnonzero(reading.classes == 0), np.flatnonzero(reading.classes == 1)
            rows = map(random.permutation, ends[::-1] if high == "L" else ends)
            shown = np.concatenate([np.resize(own, _EACH_END) for own in rows])
            found.append(Trial(name, options, answer, high, shown, concept in concepts))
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
    totals: dict[str, list[bool]] = {"all firm names": [], "the other names": []}
    for trial, answer in zip(asked, answers, strict=True):
        right = answer.upper() == trial.key
        totals["all firm names" if trial.is_firm else "the other names"].append(right)
        if trial.is_firm:
            marks.setdefault(f"`{trial.name}`: {trial.options[trial.answer].name}", []).append(
                right
            )
    for label, own in (*sorted(marks.items()), *totals.items()):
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
            run = runs[trial.name]
            original = Image.open(
                io.BytesIO(run.originals.one(run.items.ids[item], 2 * _SIDE) or b"")
            )
            picture = ImageOps.pad(original, (_SIDE - 2, _SIDE), color="white")
            sheet.paste(picture, (k * _SIDE + _GAP * (k >= _EACH_END), top + OPTIONS * _TEXT))
    sheet.save(path)

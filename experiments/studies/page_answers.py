"""What the page tells a chooser, and how it does when real raters are replayed."""

import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from dvae.answers.records import Answer, Question
from dvae.concepts.encode import encode
from dvae.elicit.catalogue import Catalogue
from dvae.elicit.interview import Interview
from dvae.evaluation.rule_accuracy import TEST_PAIRS
from dvae.evaluation.simulated import agreement, choose, random_preference
from dvae.present.markdown import markdown_lines
from dvae.tables.read_judgements import read_judgements
from experiments.studies.elicitation import NOISE, UNSEEN, Chooser, Eyes, true_factors
from experiments.studies.words.taste import decided_pairs, new_people, split

CLAIMED_AFTER, REPLAYED = 30, 20
_RELATED = 0.3  # A concept that correlates less than this with the taste's factors is false.


def converse(
    start: Callable[[Sequence[Answer]], Interview], choice: Callable[[Question], str], count: int
) -> Interview:
    answers: list[Answer] = []
    while len(answers) < count and (question := start(answers).question):
        answers.append(Answer(str(len(answers)), question, choice(question)))
    return start(answers)


def claims(workdirs: Sequence[str], preferences: int, seed: int) -> Iterator[str]:
    """False firm conditions, and the accuracy that is shown beside the true one, on the chairs."""
    found: dict[float, list[tuple[bool, float, float]]] = {0.0: [], NOISE: []}
    for place, workdir in enumerate(workdirs):
        catalogue, unseen = Catalogue(encode(workdir)), encode(workdir, UNSEEN)
        unseen = unseen.described_by(unseen.concepts.unnamed())
        eyes, factors = Eyes(catalogue), true_factors(catalogue.encoded)
        for noise, number in ((noise, n) for noise in found for n in range(preferences)):
            random = np.random.default_rng((seed, place, number))
            hidden = random_preference(factors, random)
            fresh = hidden.utilities(true_factors(unseen))
            chooser = Chooser(hidden.utilities(factors), eyes, random, noise=noise)
            start = functools.partial(Interview, catalogue, str((seed, place, number)))
            interview = converse(start, chooser.__call__, CLAIMED_AFTER)
            rules, shown = interview.rules, interview.accuracy()
            firm = [r for r, guess in zip(rules.rules, rules.guesses, strict=True) if not guess]
            likeness = [
                max(
                    abs(np.corrcoef(scores, factors[name].classes)[0, 1])
                    for name, _ in hidden.likes
                )
                for scores in (
                    catalogue.readings[t.attribute].scores for r in firm for t in r.literals
                )
            ]
            test = choose(fresh, np.arange(len(fresh)), TEST_PAIRS, random, noise)
            true = agreement(rules.ranks(unseen.items), test)[0]
            false = min(likeness, default=1) < _RELATED
            found[noise].append((false, shown.accuracy if shown else np.nan, true))
    header = (
        "slips",
        "tastes with a false firm condition",
        "shown",
        "true",
        "mean gap",
        "least shown",
    )
    rows = []
    for noise, own in found.items():
        false, shown, true = np.array(own).T
        figures = np.nanmean(shown), true.mean(), np.nanmean(abs(shown - true)), np.nanmin(shown)
        rows.append(
            [f"{noise:.0%}", f"{false.sum():.0f} of {len(own)}", *map("{:.3f}".format, figures)]
        )
    return markdown_lines(header, rows)


def replay(workdir: str, path: str, seeds: Sequence[int]) -> Iterator[str]:
    """Raters answer about the training images that they rated, and equal ratings are a tie.

    The prior comes from other people's ratings of those images. Rules are scored on the rest.
    """
    encoded = encode(workdir)
    catalogue, items = Catalogue(encoded), encoded.items
    ratings = read_judgements(path, items)
    scores: dict[str, list[np.ndarray]] = {"the crowd's": [], "none": []}
    for random in map(np.random.default_rng, seeds):
        seen, unseen = split(len(items.ids), random)
        own, crowds = new_people(ratings, seen, random)
        for prior, found in zip((crowds, None), scores.values(), strict=True):
            each = []
            for name, values in own.items():
                rated = np.isin(catalogue.sample, seen[np.isfinite(values[seen])])
                if len(test := decided_pairs(values, unseen)) and rated.sum() > 1:
                    start = functools.partial(
                        Interview, catalogue, name, prior=prior, among=np.flatnonzero(rated)
                    )
                    interview = converse(
                        start, functools.partial(_by_rating, catalogue, values), REPLAYED
                    )
                    shown = interview.accuracy()
                    true = agreement(interview.rules.ranks(items), test)[0]
                    first = agreement(start([]).rules.ranks(items), test)[0]
                    each.append((first, true, shown.accuracy if shown else np.nan))
            found.append(np.nanmean(each, axis=0))
    cells = (
        [name, *(f"{s.mean():.3f} ({s.min():.3f} to {s.max():.3f})" for s in np.transpose(found))]
        for name, found in scores.items()
    )
    return markdown_lines(("prior", "before any answer", f"after {REPLAYED}", "shown"), cells)


def _by_rating(catalogue: Catalogue, values: np.ndarray, question: Question) -> str:
    left, right = (values[catalogue.row(item)] for item in question[:2])
    return "left" if left > right else "right" if right > left else "tie"

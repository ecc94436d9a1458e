"""Names against people: do the words for `rocks` follow what people rated in them?"""

import contextlib
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.stats import spearmanr

import dvae
from dvae.concepts.checking import check
from dvae.concepts.words.grounding import Grounding
from dvae.concepts.words.lists import parse_words
from dvae.errors import DvaeError
from dvae.learning.result import Result
from dvae.models.words.encoder import run_encoder
from dvae.tables.items import ItemTable
from dvae.tables.judgements import Judgements
from experiments.studies.words.synonyms import SCALES, SYNONYMS, names_quality
from experiments.studies.words.taste import Row, Sets, row

NAME, RATED = "rocks", 24


def rated_qualities(sets: Sets, items: ItemTable) -> dict[str, np.ndarray]:
    """People's mean rating of each scored quality, in the order of the items."""
    table = dvae.read_items(sets.root / NAME / "attributes.csv")
    rows = [table.ids.index(item) for item in items.ids]
    return {quality: np.array(table.columns[quality], float)[rows] for quality in SYNONYMS}


def leading_phrase(learnt: Result, items: ItemTable) -> str:
    """The name of the end that the first condition prefers. A description does not count."""
    if not learnt.rules.rules or len((rule := learnt.rules.shown[0]).literals) > 1:
        return ""
    (test,) = rule.literals
    wording = items.wordings[test.attribute]
    less = test.operator in ("less", "<=") or test.value == "no"
    if wording.origin == "description":
        return ""
    if (rule.weight < 0) == less:
        return wording.low
    return wording.high or wording.phrases["yes"]


def quality_rules(sets: Sets, items: ItemTable) -> dict[str, Result]:
    """The rule that is learnt from each quality's ratings of all the images."""
    return {
        quality: dvae.learn_preferences(
            items, Judgements.of_ratings(items, items.ids, own), folds=0
        )
        for quality, own in rated_qualities(sets, items).items()
    }


def leads(sets: Sets) -> Iterator[Row]:
    items, right = sets.run(NAME).items, 0
    for quality, learnt in quality_rules(sets, items).items():
        right += (named := names_quality(leading_phrase(learnt, items), quality))
        yield [f"`{quality}`", "".join(learnt.rules.phrases()[:1]), "yes" if named else "no"]
    yield ["all", "", f"{right} of {len(SYNONYMS)}"]


def phrases_against_people(sets: Sets, seeds: Sequence[int]) -> Iterator[Row]:
    """A user's scale for each quality, on the images that were not among its few rated ones."""
    encoded, table = sets.run(NAME), []
    code = encoded.described.code
    grounding = Grounding(code, run_encoder(encoded.config).phrases)
    for quality, ratings in rated_qualities(sets, encoded.items).items():
        (concept,), scores = grounding.concepts(parse_words([SCALES[quality]], "", "rock")), []
        for random in map(np.random.default_rng, seeds):
            rated, rest = np.split(random.permutation(len(ratings)), [RATED])
            checked = concept
            with contextlib.suppress(DvaeError):  # Ratings that are refused leave it as it was.
                checked = check(concept, code, rated, ratings[rated]).concept
            readings = (own.read(code).scores[rest] for own in (concept, checked))
            scores.append([spearmanr(own, ratings[rest]).statistic for own in readings])
        table.append(scores)
        yield row(f"`{quality}`", scores)
    yield row("mean", np.mean(table, axis=0).tolist())

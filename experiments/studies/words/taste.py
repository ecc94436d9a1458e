"""How well rules of at most five conditions predict taste on images that gave no judgement."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import dvae
from dvae.concepts.encode import Encoded
from dvae.evaluation.rule_accuracy import as_choices
from dvae.evaluation.simulated import Pairs, agreement, choose
from dvae.learning.baselines import DenseInputs
from dvae.learning.crowd import CrowdPrior, fit_black_box
from dvae.models.words.features import vectors_and_measures
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.language.columns import read_columns
from dvae.tables.judgements import Judgements
from dvae.tables.read_judgements import read_judgements

PEOPLE, OWN_CHOICES = 20, 20
ONE_RATER_HEADER = ("rule", "black box", "rule, with the crowd", "black box, with the crowd")
_TRAINING_SHARE = 0.7
Row = list[str]


@dataclass
class Sets:
    """The words runs of the public sets, and the names of any `further` sets laid out as they."""

    root: Path
    folder: Path
    encoder: str | None = None
    further: Sequence[str] = ()
    tokens: str | None = None

    def train(self, name: str, data: Path) -> None:
        options: dict[str, Any] = {"encoder": self.encoder, "tokens": self.tokens}
        dvae.train(self.folder / name, model="words", data=data, **options)

    def run(self, name: str) -> Encoded:
        if not (self.folder / name / "concepts.json").exists():
            self.train(name, self.root / name / "images.zip")
        return dvae.encode(self.folder / name)

    def judged(self, name: str, items: dvae.ItemTable) -> Judgements:
        (file,) = (p for p in self.root.glob(f"{name}/*.csv") if p.stem in ("ratings", "pairs"))
        return read_judgements(file, items)


def split(count: int, random: np.random.Generator) -> list[np.ndarray]:
    return np.split(random.permutation(count), [round(_TRAINING_SHARE * count)])


def decided_pairs(utilities: np.ndarray, rows: np.ndarray) -> Pairs:
    """Every pair of these rows that has a winner."""
    return rows[np.argwhere(utilities[rows, None] > utilities[rows])]


def black_box(items: dvae.ItemTable, pairs: Pairs) -> np.ndarray:
    """Ranks by Bradley–Terry on the encoder's whole vector, with its ridge chosen on the pairs."""
    assert items.features is not None
    vectors = vectors_and_measures(items.features)[0]
    left, singular, _ = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
    points, signs = left * singular, np.resize([1, -1], len(pairs))
    plain = LogisticRegression(fit_intercept=False, max_iter=300)
    model = GridSearchCV(plain, {"C": [1, 3, 10, 30]}, scoring="neg_log_loss", cv=3)
    model.fit((points[pairs[:, 0]] - points[pairs[:, 1]]) * signs[:, None], signs)
    return -points @ model.best_estimator_.coef_[0]


def mean_ratings(sets: Sets, name: str, items: dvae.ItemTable) -> np.ndarray:
    ratings = sets.judged(name, items)
    return np.bincount(ratings.shown[0], ratings.outcomes) / np.bincount(ratings.shown[0])


def new_people(
    ratings: Judgements, seen: np.ndarray, random: np.random.Generator
) -> tuple[dict[str, np.ndarray], CrowdPrior]:
    """Some people's ratings [item], and the prior from the others' ratings of the `seen` items."""
    own, others = {}, np.isin(ratings.shown[0], seen)
    for person in random.permutation(sorted(map(str, ratings.group_names)))[:PEOPLE].tolist():
        theirs = ratings.groups == ratings.group_names.index(person)
        own[person] = np.full(len(ratings.items.ids), np.nan)
        own[person][ratings.shown[0, theirs]] = ratings.outcomes[theirs]
        others &= ~theirs
    return own, dvae.crowd_prior(ratings.items, ratings.take(np.flatnonzero(others)))


def crowd(sets: Sets, name: str, seeds: Sequence[int]) -> Iterator[Row]:
    """Pairs of training images are won by the higher mean rating."""
    items = sets.run(name).items
    means = mean_ratings(sets, name, items)
    for count in (2000, 200, 40):
        scores = []
        for random in map(np.random.default_rng, seeds):
            seen, unseen = split(len(means), random)
            pairs, test = choose(means, seen, count, random), decided_pairs(means, unseen)
            learnt = dvae.learn_preferences(items, as_choices(items.ids, pairs), folds=0)
            rankings = learnt.rules.ranks(items), black_box(items, pairs)
            scores.append([agreement(ranks, test)[0] for ranks in rankings])
        yield row(f"`{name}`, the crowd, {count:,} pairs", scores)


def one_rater(sets: Sets, name: str, seeds: Sequence[int]) -> Iterator[Row]:
    """Both learners go without a prior, and then get the same one.

    That prior comes from the other people's ratings of the training images. The black box here is
    the learner's own, since it can take a prior.
    """
    items = sets.run(name).items
    ratings, scores = sets.judged(name, items), []
    inputs = DenseInputs(items, read_columns(items)).everything
    for random in map(np.random.default_rng, seeds):
        seen, unseen = split(len(items.ids), random)
        (own, prior), each = new_people(ratings, seen, random), []
        for utilities in own.values():
            if len(test := decided_pairs(utilities, unseen)) and len(
                decided_pairs(utilities, seen)
            ):
                choices = as_choices(items.ids, choose(utilities, seen, OWN_CHOICES, random))
                judgements, rankings = Judgements.of_choices(items, choices), []
                for given in (None, prior):
                    learnt = dvae.learn_preferences(items, choices, folds=0, prior=given)
                    dense = fit_black_box(items.ids, inputs, judgements, given, Deadline())
                    rankings += [learnt.rules.ranks(items), -dense.utilities]
                each.append([agreement(ranks, test)[0] for ranks in rankings])
        scores.append(np.mean(each, axis=0))
    yield row(f"`{name}`, one person, {OWN_CHOICES} choices", scores)


def real_pairs(sets: Sets, name: str, seeds: Sequence[int], *, each: bool) -> Iterator[Row]:
    """Where every image is in one pair, whole pairs are held out. Otherwise images are."""
    items = sets.run(name).items
    rows, choices = (
        {item: row for row, item in enumerate(items.ids)},
        sets.judged(name, items).pairs(),
    )
    pairs = np.array([(rows[choice.winner], rows[choice.loser]) for choice in choices])
    people, couples = (
        np.array([choice.group for choice in choices]),
        np.unique(np.sort(pairs), axis=0),
    )
    units = couples if couples.size == len(np.unique(couples)) else np.arange(len(rows))
    together, alone = [], []
    for random in map(np.random.default_rng, seeds):
        seen, unseen = (np.isin(pairs, units[part]).all(1) for part in split(len(units), random))
        told = [choices[k] for k in np.flatnonzero(seen).tolist()]
        learnt = dvae.learn_preferences(items, told, by_group=each, folds=0)
        rankings = learnt.rules.ranks(items), black_box(items, pairs[seen])
        together.append([agreement(ranks, pairs[unseen])[0] for ranks in rankings])
        scores = []
        for person, own in learnt.parts.items():
            theirs = people == person
            rankings = own.rules.ranks(items), black_box(items, pairs[seen & theirs])
            scores.append([agreement(ranks, pairs[unseen & theirs])[0] for ranks in rankings])
        alone += [np.mean(scores, axis=0)] if each else []
    yield row(f"`{name}`, one rule for all", together)
    yield from [row(f"`{name}`, each person", alone)] if each else []


def row(label: str, scores: Sequence[Any]) -> Row:
    """The mean of each column over the splits, with the least and the most."""
    return [
        label,
        *(f"{s.mean():.3f} ({s.min():.3f} to {s.max():.3f})" for s in np.transpose(scores)),
    ]

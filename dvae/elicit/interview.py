"""Where one person's answers stand: their rule, and the pair to ask next.

The page's state is a function of the answers, so a reload or an undo brings back the same pair.
Other people's answers join a prior ten at a time, or every click would refit it.

The page's accuracy leans on the posterior. The record of predictions on random pairs is unbiased
only for the earlier rules, and rests on 7 pairs after 30 answers. Cross-validation would score the
hard pairs.
"""

import zlib
from collections.abc import Collection, Sequence
from functools import cache

import numpy as np

from dvae.answers.records import VERDICTS, Answer, Item, Question
from dvae.concepts.concept import Concepts
from dvae.elicit.catalogue import Catalogue
from dvae.learning.accuracy import Estimate
from dvae.learning.crowd import CrowdPrior
from dvae.learning.fit import EvidenceFit
from dvae.learning.result import Result
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.language.preference_rules import Z90, PreferenceRules
from dvae.targets.orderings import dense_ranks, first_verdict

# What is asked, in turn. Only the random pairs can say how good the rule is on the data set.
_ROUND = ("chosen", "chosen", "chosen", "random", "chosen", "generated", "chosen", "random")
_TRIED_PAIRS = 1000
_RECENT = 30
_ENOUGH = 10  # The answers that an accuracy needs.
_JUDGED_PAIRS = 400
_WORTH = 10  # The random pairs that the posterior's expectation of the accuracy counts as.


def random_pairs(size: int, count: int, random: np.random.Generator) -> np.ndarray:
    """Places [pair, side] among so many items, never one item twice."""
    first = random.integers(size, size=count)
    return np.stack([first, (first + random.integers(1, size, count)) % size], 1)


class Interview:
    """A function of the answers alone, so that a reload or an undo brings back the same pair.

    Args:
        catalogue: The items.
        person: Seeds the choice of pairs.
        answers: Those about items that the catalogue does not know are set aside.
        concepts: Under their current names. By default, those that the catalogue began with.
        forbid: The ids of the concepts that the rule may not use.
        prior: What other people's answers lead one to expect.
        generate: Whether generated pairs may be asked.
        among: The places in the catalogue's sample to ask about, if not all.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        person: str,
        answers: Sequence[Answer],
        *,
        concepts: Concepts | None = None,
        forbid: Collection[str] = (),
        prior: CrowdPrior | None = None,
        generate: bool = True,
        among: np.ndarray | None = None,
    ) -> None:
        self.catalogue, self.person = catalogue, person
        self.answers = [a for a in answers if all(map(catalogue.knows, a.ordered))]
        self.forbid, self.prior, self._generate = forbid, prior, generate
        self._among = np.arange(len(catalogue.sample)) if among is None else among
        self._asked = {frozenset(answer.ordered) for answer in self.answers}
        prepared = catalogue.prepared(concepts, [i for a in self.answers for i in a.ordered])
        self._rows, self.sample_rows = prepared.rows, prepared.sample
        self.judgements = prepared.judgements({person: self.answers})
        wordings = prepared.driver.learner.items.wordings
        self.driver = prepared.driver.forbidding([k for k, w in wordings.items() if w.id in forbid])
        # Python 3.11's cached_property has one lock for all objects, so people would take turns.
        self._once = cache(lambda work: work(self))

    @property
    def fit(self) -> EvidenceFit:
        return self._once(Interview._fit)

    def _fit(self) -> EvidenceFit:
        fit = self.driver.learner.fit(self.judgements, Deadline(), self.prior)
        assert isinstance(fit, EvidenceFit)
        return fit

    @property
    def result(self) -> Result[PreferenceRules]:
        """What `learn --folds=0` makes of these answers."""
        return self._once(Interview._result)

    def _result(self) -> Result[PreferenceRules]:
        return self.driver.describe(self.fit, self.judgements)

    @property
    def rules(self) -> PreferenceRules:
        return self.result.rules

    def ranks(self) -> np.ndarray:
        """Of the catalogue's sample."""
        return dense_ranks(self.fit.costs[:, self.sample_rows])

    def predict(self, question: Question) -> str | None:
        """The rule's verdict, unless it has learnt from this pair or could not have asked it."""
        if frozenset(question[:2]) in self._asked:
            return None
        if not all(item in self._rows for item in question[:2]):
            return None
        verdict = self._verdicts(self._pair_rows([question[:2]]))[0]
        return next(name for name, value in VERDICTS.items() if value == verdict)

    def unexplained(self) -> list[tuple[Answer, int]]:
        """Answers that the rule does not respect, with its verdict on their ordered items."""
        verdicts = self._verdicts(self.judgements.shown)
        return [
            (self.answers[k], int(verdicts[k]))
            for k in np.flatnonzero(verdicts != ~self.judgements.orderings.ties)
        ]

    def credits(self, kind: str) -> list[float]:
        """How the latest such answers were predicted: 1 if rightly, and a half by a tie."""
        return [
            (1 + VERDICTS[answer.choice] * VERDICTS[answer.predicted]) / 2
            for answer in self.answers
            if answer.question.kind == kind and answer.predicted and answer.choice != "tie"
        ][-_RECENT:]

    def accuracy(self) -> Estimate | None:
        """How often today's rule should pick this person's side of a random pair.

        The posterior's expectation runs low, having learnt from hard pairs. The rule's record on
        the random pairs is noisy and runs high, since it has learnt from them. This pools the two.
        """
        if len(self.answers) < _ENOUGH or not self.fit.rule.terms:
            return None
        pairs = self.fit.learner.typical_pairs[:, :_JUDGED_PAIRS]
        (first, second, _), weights = self.fit.posterior.answers(pairs)
        credit = (1 + self._verdicts(pairs)) / 2
        each = (first @ credit + second @ (1 - credit)) / (first + second).sum(axis=1)
        ends = np.quantile(each, [0.05, 0.95], weights=weights, method="inverted_cdf")
        fair = np.array([answer.question.kind == "random" for answer in self.answers])
        record = (
            1 + self._verdicts(self.judgements.shown[:, fair & ~self.judgements.orderings.ties])
        ) / 2
        expected = _WORTH * np.average(each, weights=weights)
        mean = float((expected + record.sum()) / (_WORTH + len(record)))
        # Models that agree on the rule still leave the rate of slips in doubt.
        reach = Z90 * np.sqrt(mean * (1 - mean) / len(self.answers))
        low, high = min(ends[0], mean - reach), max(ends[1], mean + reach)
        return Estimate(mean, (max(0.0, float(low)), min(1.0, float(high))))

    @property
    def question(self) -> Question | None:
        """None once no new pair can be found."""
        return self._once(Interview._question)

    def _question(self) -> Question | None:
        count = len(self.answers)
        random = np.random.default_rng([zlib.crc32(self.person.encode()), count])
        kind = _ROUND[count % len(_ROUND)]
        if kind == "generated":
            if self._generate and count > len(_ROUND) and (pair := self._generated()):
                return Question(*(pair if random.random() < 0.5 else pair[::-1]), kind)
            kind = "chosen"
        rows = self._among[random_pairs(len(self._among), _TRIED_PAIRS, random)]
        if kind == "chosen":
            rows = rows[np.argsort(-self._worth(rows), kind="stable")]
        for left, right in self.catalogue.sample[rows]:
            pair = self.catalogue.real(left), self.catalogue.real(right)
            if frozenset(pair) not in self._asked:
                return Question(*pair, kind)
        return None

    def _worth(self, places: np.ndarray) -> np.ndarray:
        """Expected information gain, less where the model is unsure of the concepts in question."""
        posterior, catalogue = self.fit.posterior, self.catalogue
        concepts = [column.id for column in self.fit.learner.conditions.columns]
        doubt = catalogue.doubt[catalogue.sample[places]].sum(axis=1)[:, catalogue.places(concepts)]
        clear = np.exp(-doubt @ posterior.column_inclusion(len(concepts)))
        return clear * posterior.information_gain(self.sample_rows[places].T)

    def _generated(self) -> tuple[Item, Item] | None:
        """The most informative generated pair, counted by how plain its difference is to see."""
        usable = {column.id for column in self.fit.learner.conditions.columns} - {*self.forbid}
        sizes = {
            pair: size
            for pair, size in self.catalogue.generated_pairs().items()
            if frozenset(pair) not in self._asked and pair[0].concept in usable
        }
        if not sizes:
            return None
        pairs = list(sizes)
        worth = self.fit.posterior.information_gain(self._pair_rows(pairs)) * list(sizes.values())
        return pairs[int(worth.argmax())]

    def _pair_rows(self, pairs: Sequence[Sequence[Item]]) -> np.ndarray:
        """The learner's rows [side, pair]."""
        return np.array([self._rows[item] for pair in pairs for item in pair], int).reshape(-1, 2).T

    def _verdicts(self, pairs: np.ndarray) -> np.ndarray:
        return first_verdict(self.fit.costs[:, pairs[1]] - self.fit.costs[:, pairs[0]])

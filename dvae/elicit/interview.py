"""Where one person's answers stand: their rule, and the pair to ask next."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from dvae.elicit.answers import VERDICTS, Answer, Item, Question
from dvae.elicit.belief import Belief
from dvae.elicit.catalogue import Catalogue
from dvae.elicit.language import Language
from dvae.learning.cross_validation import Estimate, estimate
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.symbolic.ranking.task import dense_ranks, first_verdict

# What is asked, in turn. Only the random pairs can say how good the rule is on the data set.
_ROUND = ("chosen", "chosen", "chosen", "random", "chosen", "generated", "chosen", "random")
_TRIED_PAIRS = 1000
_RECENT = 30


class Interview:
    """A function of the answers alone, so that a reload or an undo brings back the same pair.

    Attributes:
        answers: Those whose items the catalogue knows.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        language: Language,
        person: str,
        answers: Sequence[Answer],
        *,
        generate: bool = True,
    ) -> None:
        self.catalogue, self.language, self.person = catalogue, language, person
        self.answers = [a for a in answers if all(map(catalogue.knows, a.ordered))]
        self._generate = generate
        self._asked = {frozenset(answer.ordered) for answer in self.answers}
        self._pairs = catalogue.pair_classes([answer.ordered for answer in self.answers])
        self._ties = np.array([answer.choice == "tie" for answer in self.answers], bool)

    @cached_property
    def _belief(self) -> Belief:
        return Belief(self.language, self._pairs, self._ties, self.catalogue.typical)

    @cached_property
    def rules(self) -> PreferenceRules:
        rules = self.language.rules(self._belief.hypothesis)
        return replace(rules, fingerprint=self.catalogue.encoded.fingerprint)

    def rule_costs(self) -> np.ndarray:
        """The cost [rule, item] of the catalogue's sample, as in `PreferenceRules.rule_costs`."""
        apart = tuple((term,) for level in self._belief.hypothesis for term in level)
        return self.language.on_sample.costs(apart)

    def support(self) -> list[float]:
        """For each rule, how probable it is that the person's own rule uses its concepts."""
        stakes = self._belief.stakes
        return [min(stakes[test.attribute] for test in r.literals) for r in self.rules.rules]

    def ranks(self) -> np.ndarray:
        """Of the catalogue's sample."""
        return dense_ranks(self.language.on_sample.costs(self._belief.hypothesis))

    def predict(self, question: Question) -> str | None:
        """The rule's verdict, unless it has already learnt from this pair."""
        if frozenset(question[:2]) in self._asked:
            return None
        verdict = self._verdicts(self.catalogue.pair_classes([question[:2]]))[0]
        return next(name for name, value in VERDICTS.items() if value == verdict)

    def unexplained(self) -> list[tuple[Answer, int]]:
        """Answers that the rule does not respect, with its verdict on their ordered items."""
        verdicts = self._verdicts(self._pairs)
        return [
            (self.answers[k], int(verdicts[k])) for k in np.flatnonzero(verdicts != ~self._ties)
        ]

    def credits(self, kind: str) -> list[float]:
        """How the latest such answers were predicted: 1 if rightly, and a half by a tie."""
        return [
            (1 + VERDICTS[answer.choice] * VERDICTS[answer.predicted]) / 2
            for answer in self.answers
            if answer.question.kind == kind and answer.predicted and answer.choice != "tie"
        ][-_RECENT:]

    def accuracy(self) -> Estimate | None:
        credits = np.array(self.credits("random"))
        count = len(credits)
        return estimate(credits, np.ones(count), np.arange(count)) if count else None

    @cached_property
    def question(self) -> Question | None:
        """None once no new pair can be found."""
        count = len(self.answers)
        random = np.random.default_rng([zlib.crc32(self.person.encode()), count])
        kind = _ROUND[count % len(_ROUND)]
        if kind == "generated":
            if self._generate and count > len(_ROUND) and (pair := self._generated()):
                return Question(*(pair if random.random() < 0.5 else pair[::-1]), kind)
            kind = "chosen"
        rows = self.catalogue.random_pairs(_TRIED_PAIRS, random)
        if kind == "chosen":
            rows = rows[np.argsort(-self._worth(rows), kind="stable")]
        for left, right in rows:
            pair = self.catalogue.real(left), self.catalogue.real(right)
            if frozenset(pair) not in self._asked:
                return Question(*pair, kind)
        return None

    def _worth(self, rows: np.ndarray) -> np.ndarray:
        """Disagreement, discounted where the model is unsure of the concepts at stake."""
        stakes = self._belief.stakes
        doubt = self.catalogue.doubt[rows][..., self.catalogue.places(stakes)].sum(axis=1)
        clear = np.exp(-doubt @ np.array(list(stakes.values())))
        return clear * self._belief.disagreement(self.catalogue.classes[rows])

    def _generated(self) -> tuple[Item, Item] | None:
        """The most disputed generated pair, counted by how plain its difference is to see."""
        catalogue, sizes = self.catalogue, dict[tuple[Item, Item], float]()
        for column in self.language.columns if catalogue.contrasts else ():
            for row, values, size in catalogue.contrasts[column.name].differences:
                first, second = (catalogue.redrawn(row, column.name, value) for value in values)
                if frozenset((first, second)) not in self._asked:
                    sizes[first, second] = size
        if not sizes:
            return None
        pairs = list(sizes)
        worth = self._belief.disagreement(catalogue.pair_classes(pairs)) * list(sizes.values())
        return pairs[int(worth.argmax())]

    def _costs(self, classes: np.ndarray) -> np.ndarray:
        return self.language.candidates(classes).costs(self._belief.hypothesis)

    def _verdicts(self, pairs: np.ndarray) -> np.ndarray:
        return first_verdict(self._costs(pairs[:, 1]) - self._costs(pairs[:, 0]))

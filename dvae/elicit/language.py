"""What a rule can say about concepts, for any item whose classes are known, real or generated."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from dvae.symbolic.language.columns import read_columns
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.symbolic.language.vocabulary import Vocabulary
from dvae.symbolic.ranking.task import Candidates, Hypothesis, Term
from dvae.tables.items import ItemTable

_MOST_BODIES = 2500  # Past this, conjunctions would make a person wait.


class Language:
    """The candidates of `learn`, as look-ups from an item's classes.

    Attributes:
        columns: How each concept is read.
        on_sample: The candidates on the items that the page shows.
        plain: The terms of one condition. With their negations among them, none needs weight 1.
    """

    def __init__(
        self, concepts: Sequence[str], values: Mapping[str, Sequence[int]], sample: np.ndarray
    ) -> None:
        """Classes will be given in the order of `concepts`; rules may speak only of `values`."""
        rows = range(1 + max(max(taken) for taken in values.values()))
        cells = {
            c: tuple(str(v) if v in taken else None for v in rows) for c, taken in values.items()
        }
        table = ItemTable(tuple(map(str, rows)), cells, "the concepts")
        self.columns = read_columns(table)
        self._vocabulary = words = Vocabulary(table, self.columns)
        self._by_class = words.candidates(2 if words.count(2) <= _MOST_BODIES else 1)
        place = {concept: k for k, concept in enumerate(concepts)}
        self._tested = np.array([place[test.attribute] for test in words.literals], int)
        self._graded = np.array([place[scale.attribute] for scale in words.scales], int)
        first = len(self._by_class.bodies)
        self.plain = [Term(k, -1) for k in range(len(words.literals))]
        self.plain += [Term(first + k, w) for k in range(len(words.scales)) for w in (-1, 1)]
        self.on_sample = self.candidates(sample)

    def candidates(self, classes: np.ndarray) -> Candidates:
        """The candidates on items of these classes [item, concept]."""
        return replace(
            self._by_class,
            atoms=np.take_along_axis(self._by_class.atoms, classes.T[self._tested], axis=1),
            amounts=np.take_along_axis(self._by_class.amounts, classes.T[self._graded], axis=1),
        )

    def effects(self, terms: Sequence[Term], pairs: np.ndarray) -> np.ndarray:
        """int8 [term, pair] for classes [pair, side, concept]: 1 favours the first side."""
        which, weights = np.array(terms, int).reshape(-1, 2).T
        first, second = (self.candidates(pairs[:, side]).values(which) for side in (0, 1))
        return np.sign(weights[:, None] * (second - first)).astype(np.int8)

    def concepts(self, term: Term) -> list[str]:
        return [test.attribute for test in self._vocabulary.body(self._by_class, term.candidate)]

    def length(self, term: Term) -> int:
        return int(self._by_class.lengths[term.candidate])

    def alone(self, term: Term) -> bool:
        """Whether the term grades items, and so needs a level to itself."""
        return term.candidate >= len(self._by_class.bodies)

    def rules(self, hypothesis: Hypothesis) -> PreferenceRules:
        return PreferenceRules.from_hypothesis(
            hypothesis, self._vocabulary, self._by_class, self.columns
        )

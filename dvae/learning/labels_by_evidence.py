"""The default learner of labels: the most probable decision list, under a model of label noise.

An item has the list's label, or else one drawn at random with the classes' overall shares. The rate
of such labels is integrated out, and each condition pays for being picked from many.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from dvae.learning import tuning
from dvae.learning.baselines import DenseInputs, logistic_labels, predict_labels
from dvae.learning.crowd import CrowdPrior
from dvae.learning.decision_lists import ListSearch, Stages, rules_of
from dvae.learning.learner import Findings, Fit, Learner
from dvae.learning.settings import Settings
from dvae.learning.verdict import Evidence, judged
from dvae.symbolic.covering.search import Body
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.language.columns import Column, Literal, with_decimals
from dvae.symbolic.language.conditions import favour
from dvae.symbolic.language.label_rules import LabelRules
from dvae.symbolic.language.vocabulary import Vocabulary
from dvae.symbolic.tuning import VALUES_WEIGHT
from dvae.tables.items import ItemTable, take_items
from dvae.tables.judgements import Judgements
from dvae.targets.classes import Classes

_PARTS = 10  # Of a nat, in clingo's whole numbers.
_RESAMPLES, _ALTERNATIVES = 20, 3
_NEARLY_ALL = 0.95  # Of a rule's items, that a rival must share with it. No study set this.
# Rates of random labels, which are equally probable under Jeffreys's prior.
_NOISE_RATES = np.square(np.sin((np.arange(256) + 0.5) * math.pi / 512))[:, None]


class LabelEvidenceLearner(Learner):
    """Fits the most probable list of label rules.

    Attributes:
        literals: The conditions, which on a scale are "at least" and "at most".
        atoms: bool [literal, item].
        prices: [literal], minus the log of its prior probability.
    """

    tests_itself = False

    def __init__(self, items: ItemTable, columns: Sequence[Column], settings: Settings) -> None:
        self.items, self.settings, self.notes = items, settings, []
        self.columns = [with_decimals(column, items) for column in columns]
        vocabulary, by_name = Vocabulary(items, self.columns), {c.name: c for c in self.columns}
        cut = {test.attribute for test in vocabulary.literals if test.operator == ">="}

        def weight(test: Literal) -> float:
            if test.attribute not in cut or test.operator in (">=", "<="):
                return 1.0
            # A table's few numbers may be codes, so one of them may be singled out.
            is_code = test.operator == "=" and by_name[test.attribute].wording is None
            return VALUES_WEIGHT if is_code else 0.0

        kept = [k for k, test in enumerate(vocabulary.literals) if weight(test)]
        self.literals, self.atoms = [vocabulary.literals[k] for k in kept], vocabulary.atoms[kept]
        self.limits, totals = vocabulary.limits, dict.fromkeys(by_name, 0.0)
        for test in self.literals:
            totals[test.attribute] += weight(test)
        shares = np.array(
            [weight(t) / totals[t.attribute] * favour(by_name[t.attribute]) for t in self.literals]
        )
        # The factor 2 is a geometric prior on the number of conditions.
        self.prices = np.log(2 * shares.sum() / shares)
        self.inputs = DenseInputs(items, self.columns).everything

    def fit(
        self,
        judgements: Judgements,
        deadline: Deadline,
        prior: CrowdPrior | None = None,
        *,
        final: bool = True,
    ) -> "RuleListFit":
        return RuleListFit(self, judgements, deadline)


class RuleListFit(Fit):
    """A covering search proposes lists for several rates of wrong labels, and clingo refines one.

    If no rule at all is most probable, the best that explains some labels is given as a guess.
    """

    def __init__(
        self, learner: LabelEvidenceLearner, judgements: Judgements, deadline: Deadline
    ) -> None:
        target, settings = judgements.target, learner.settings
        assert isinstance(target, Classes)
        self._learner, self._deadline, self._subject = learner, deadline, target.subject
        self._commonest = target.commonest
        self._rows, self._labels = judgements.shown[0], target.labels(judgements)
        costs = np.rint(_PARTS * learner.prices).astype(np.int64)
        self._search = search = ListSearch(
            learner.literals, learner.atoms[:, self._rows], self._labels, settings.max_rules, costs
        )
        self._clusters = np.unique(judgements.cluster_of(self._rows), return_inverse=True)[1]
        self._worth = 1 / design_effects(search.labels, self._clusters)
        self._totals = search.totals(self._worth)
        self._width = settings.max_literals or tuning.MOST_LABEL_LITERALS

        self._price, self._lists = self._most_probable(self._worth)
        self._stages = self._supported = self._lists[0]
        named = len({label for label, _ in rules_of(self._stages)}) + 1
        if named < len(search.classes) > 2 and self._worth.min() < 1 and not deadline.passed():
            # A class that was seen in only one or two clusters cannot pay for a rule, and would
            # never be predicted. Its rule is found as if all labels counted, and judged as they do.
            guessed = self._most_probable(np.ones(len(self._worth)))[1][0]
            if len({label for label, _ in rules_of(guessed)}) + 1 > named:
                self._stages, self._lists = guessed, []
        self.stopped = deadline.reason

    def _most_probable(self, worth: np.ndarray) -> tuple[float, list[Stages]]:
        """If each label counts so much: the best price of a wrong one, and lists from the best."""
        search, width, deadline = self._search, self._width, self._deadline
        totals, proposals = search.totals(worth), []
        orders = search.orders(self._weights(tuning.MISS_PRICES[0], worth), width, deadline)
        for price in tuning.MISS_PRICES:
            for order in orders:
                stages = search.greedy(order, self._weights(price, worth), width, deadline)
                proposals.append((price, order, self._pruned(stages, totals)))
        proposals.sort(key=lambda own: self._merit(own[2], totals), reverse=True)
        price, order, _ = proposals[0]
        solved, _ = search.solved(order, self._weights(price, worth), width, deadline)
        lists = [self._pruned(stages, totals) for stages in solved]
        lists += [stages for _, _, stages in proposals]
        lists.append([(int(totals.sum(axis=1).argmax()), ())])
        return price, sorted(lists, key=lambda own: self._merit(own, totals), reverse=True)

    @property
    def log_posterior(self) -> float:
        """Of the list, over that of random labels."""
        return self._log_posterior(self._stages, self._totals)

    def findings(self) -> Findings:
        stages, totals = self._stages, self._totals
        own = self._log_posterior(stages, totals)
        over_chance = self._log_posterior(self._supported, totals)
        over_chance = over_chance if rules_of(self._supported) else min(over_chance, 0.0)
        evidence = Evidence(over_chance, over_chance, needs="items")
        # A rule is as doubtful as its most doubtful condition.
        odds = np.array(
            [
                own - max(self._log_posterior(other, totals) for other in _shorter(stages, *rule))
                for rule in rules_of(stages)
            ]
        )
        again = self._stability() if over_chance > 0 else np.full(len(odds), 0.5)
        rivals = [list(self._swapped(*rule)) for rule in rules_of(stages)]
        # No resample can tell a rule from one that takes the very same items by another column.
        again = again / [1 + sum(overlap == 1 for overlap, _ in own) for own in rivals]
        near = [other for own in rivals for overlap, other in own if overlap >= _NEARLY_ALL]
        size = {"max_literals": self._width, "max_rules": self._search.max_rules}
        return Findings(
            rules=judged(
                self._with_records(self._written(stages)),
                evidence,
                odds,
                again.tolist(),
                holds=True,
            ),
            space=size | self._learner.limits,
            alternatives=[*map(self._written, near), *self._alternatives(near)][:_ALTERNATIVES],
            evidence=evidence._asdict(),
        )

    def predictions(self) -> dict[str | int, np.ndarray]:
        learner, labels = self._learner, self._labels
        items, seen = learner.items, take_items(learner.items, self._rows)
        found = {
            "rules": self._written(self._stages).predict(items),
            "black_box": logistic_labels(learner.inputs, self._rows, labels),
            "tree": predict_labels(
                "tree", seen, labels, items, learner.columns, learner.settings.seed
            ),
            "commonest": [self._commonest] * len(items.ids),
        }
        return {name: np.array(own, object) for name, own in found.items()}

    def meanings(self) -> list[Hashable]:
        return [self._meaning(*rule) for rule in rules_of(self._stages)]

    def resampled(self, counts: np.ndarray) -> list[Hashable]:
        return list(self._refitted(counts))

    def _refitted(self, counts: np.ndarray) -> list[frozenset[Hashable]]:
        """By the covering search alone, with the classes in the same order."""
        weights, totals = self._weights(self._price, self._worth, counts), self._worth * counts
        order = [label for label, _ in self._stages]
        stages = self._search.greedy(order, weights, self._width, self._deadline)
        stages = self._pruned(stages, self._search.totals(totals))
        return [self._meaning(*rule) for rule in rules_of(stages)]

    def _stability(self) -> np.ndarray:
        """For each rule, the share of bootstrap samples with a rule that has its conditions."""
        wanted = [self._meaning(*rule) for rule in rules_of(self._stages)]
        random, count = np.random.default_rng(0), int(self._clusters.max()) + 1
        hits = np.zeros(len(wanted))
        for _ in range(_RESAMPLES):
            if self._deadline.passed():
                break
            drawn = np.bincount(random.integers(count, size=count), minlength=count)
            found = self._refitted(drawn[self._clusters])
            hits += [any(meaning <= other for other in found) for meaning in wanted]
        return hits / _RESAMPLES

    def _meaning(self, label: int, body: Body) -> frozenset[Hashable]:
        """A rule's class and tests, wherever it cuts a scale."""
        tests = (self._learner.literals[atom] for atom in body)
        own = (test[:2] if test.operator in (">=", "<=") else test for test in tests)
        return frozenset([self._search.classes[label], *own])

    def _weights(self, price: float, worth: np.ndarray, counts: np.ndarray | int = 1) -> np.ndarray:
        """If a wrong label costs so many nats."""
        own = np.maximum(1, np.rint(_PARTS * price * worth)).astype(np.int64)
        return self._search.totals(own * counts)

    def _log_posterior(self, stages: Stages, totals: np.ndarray) -> float:
        """Over that of random labels. `totals` are the labels [class, kind]."""
        right, sizes = self._right(stages, totals), totals.sum(axis=1)
        lifts = _NOISE_RATES + (1 - _NOISE_RATES) * sizes.sum() / np.maximum(sizes, 1e-9)
        fits = np.log(lifts) @ right + np.log(_NOISE_RATES[:, 0]) * (sizes - right).sum()
        fit = np.logaddexp.reduce(fits) - math.log(len(fits))
        # A set of conditions could have been picked in any order.
        prices = (
            self._learner.prices[list(body)].sum() - math.lgamma(len(body) + 1)
            for _, body in rules_of(stages)
        )
        return float(fit - sum(prices))

    def _right(self, stages: Stages, totals: np.ndarray) -> np.ndarray:
        """[class]: the labels that the list gives rightly."""
        predicted = self._search.predict(stages)
        return np.bincount(predicted, totals[predicted, np.arange(len(predicted))], len(totals))

    def _explains(self, stages: Stages, totals: np.ndarray) -> bool:
        """Whether it is right more often than the commonest class."""
        return bool(self._right(stages, totals).sum() > totals.sum(axis=1).max() + 1e-9)

    def _merit(self, stages: Stages, totals: np.ndarray) -> tuple[bool, bool, float]:
        explains = self._explains(stages, totals)
        commonest = not rules_of(stages) and stages[-1][0] == totals.sum(axis=1).argmax()
        return explains, commonest, round(self._log_posterior(stages, totals), 6)

    def _pruned(self, stages: Stages, totals: np.ndarray) -> Stages:
        """Drops the rules and conditions that do not earn their price, but for one last rule."""
        best, changed = self._log_posterior(stages, totals), True
        while changed and not self._deadline.passed():
            changed = False
            for rule in rules_of(stages)[::-1]:
                for other in _shorter(stages, *rule):
                    own = self._log_posterior(other, totals)
                    if own > best and self._explains(other, totals):
                        stages, best, changed = other, own, True
                        break
        return stages

    def _swapped(self, label: int, body: Body) -> Iterator[tuple[float, Stages]]:
        """For each condition, the list with the most similar test of another column in its place.

        Each comes with the overlap of the two rules' items (Jaccard's index).
        """
        literals, atoms = self._learner.literals, self._learner.atoms[:, self._rows]
        used = {literals[atom].attribute for atom in body}
        others = np.flatnonzero([test.attribute not in used for test in literals])
        taken = atoms[list(body)].all(axis=0)
        for place in range(len(body) if len(others) else 0):
            rest = body[:place] + body[place + 1 :]
            theirs = atoms[others] & atoms[list(rest)].all(axis=0)
            overlaps = (theirs & taken).sum(axis=1) / np.maximum(1, (theirs | taken).sum(axis=1))
            new = tuple(sorted((*rest, int(others[overlaps.argmax()]))))
            yield float(overlaps.max()), _replaced(self._stages, label, body, new)

    def _alternatives(self, known: Sequence[Stages]) -> list[LabelRules]:
        """Further lists that are at least a third as probable, and that speak of other things."""
        least, distinct = (
            self._merit(self._stages, self._totals)[-1] - math.log(3),
            dict[Hashable, Stages](),
        )
        for stages in self._lists:
            meaning = frozenset(self._meaning(*rule) for rule in rules_of(stages))
            same_default = stages[-1] == self._stages[-1]
            if meaning and same_default and self._merit(stages, self._totals)[-1] >= least:
                distinct.setdefault(meaning, stages)
        # Two lists that label the same items alike only word one rule differently.
        others = {self._search.predict(own).tobytes(): own for own in distinct.values()}
        for stages in (self._stages, *known):
            others.pop(self._search.predict(stages).tobytes(), None)
        return list(map(self._written, list(others.values())[:_ALTERNATIVES]))

    def _with_records(self, rules: LabelRules) -> LabelRules:
        """Each condition was picked to fit, so it costs its rule two right labels."""
        items, count = self._learner.items, len(rules.rules) + 1
        deciding = rules.deciding_rules(items)[self._rows]
        is_right = np.array(rules.predict(items), object)[self._rows] == np.array(
            self._labels, object
        )
        right, wrong = (
            np.bincount(deciding, self._worth * own, count) for own in (is_right, ~is_right)
        )
        picked = np.minimum(right, [*(2 * len(rule.literals) for rule in rules.rules), 0])
        records = np.column_stack([right - picked, wrong + picked]).round(2)
        return replace(rules, records=tuple(map(tuple, records.tolist())))

    def _written(self, stages: Stages) -> LabelRules:
        return self._search.written(stages, self._learner.columns, self._subject)


def design_effects(labels: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """[example]: how many of its cluster count as one, by how far clusters share a label (Kish).

    The intraclass correlation is Fleiss's kappa, so labels that differ within clusters all count.
    """
    sizes = np.bincount(clusters)
    cells = np.unique(clusters * (labels.max() + 1) + labels, return_counts=True)[1]
    pairs, by_chance = sizes @ (sizes - 1), np.square(np.bincount(labels) / len(labels)).sum()
    if not pairs or by_chance == 1:
        return np.ones(len(labels))
    kappa = (cells @ (cells - 1) / pairs - by_chance) / (1 - by_chance)
    return 1 + (sizes[clusters] - 1) * max(0.0, float(kappa))


def _shorter(stages: Stages, label: int, body: Body) -> Iterator[Stages]:
    """The list without this rule, and then without each of its conditions."""
    parts = [body[:k] + body[k + 1 :] for k in range(len(body))] if len(body) > 1 else []
    for part in (None, *parts):
        yield _replaced(stages, label, body, part)


def _replaced(stages: Stages, label: int, body: Body, new: Body | None) -> Stages:
    """The list with another body for this rule, or without the rule."""
    return [
        (own, tuple(filter(None, (new if (own, b) == (label, body) else b for b in bodies))))
        for own, bodies in stages
    ]

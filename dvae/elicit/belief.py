"""The rules that a person's answers leave plausible, and the one that stands for them all."""

from functools import cached_property

import numpy as np
from scipy.special import entr, gammaln, softmax

from dvae.elicit.climb import MOST_RULES, Merit, Terms, climb, margins
from dvae.elicit.language import Language
from dvae.symbolic.ranking.pool import State
from dvae.symbolic.ranking.search import plausible
from dvae.symbolic.ranking.task import Hypothesis, Limits, Orderings

# Dirichlet priors on a person's habits, which are integrated out. Where their rule decides, they
# follow it, go against it or have no preference; where it ties, they have none or pick a side.
_DECIDED = np.array([16.0, 2.0, 2.0])
_TIED = np.array([2.0, 2.0])
_NATS_A_CONDITION = 3.0
_GAIN_A_CONDITION = 0.02  # Of expected agreement, that a condition must add to be shown.
# Lost on a pair that a rule decides and the plausible ones tie. Without it "a and b" agrees with
# them exactly as well as "a, and just as much b", and rounding picks one.
_COST_OF_OVERREACH = 0.01
_COMMITTEE = 256
_WIDTH, _ROUNDS = 8, 3


class Belief:
    """A posterior over rules, held as its most probable members.

    Args:
        language: What rules can say.
        pairs: Classes [answer, side, concept], the preferred side first.
        ties: bool [answer], for "no preference".
        typical: Classes [pair, side, concept] of random pairs of the data set.
    """

    def __init__(
        self, language: Language, pairs: np.ndarray, ties: np.ndarray, typical: np.ndarray
    ) -> None:
        self._language, self._ties, self._typical = language, ties, typical
        seeds = _seeds(language, pairs, ties)
        met = (term for hypothesis in seeds for level in hypothesis for term in level)
        self._terms = list(dict.fromkeys([*language.plain, *met]))
        self._lengths = np.array([language.length(term) for term in self._terms])
        self._alone = np.array([language.alone(term) for term in self._terms])
        rows = {term: row for row, term in enumerate(self._terms)}
        start = [tuple(tuple(sorted(rows[t] for t in level)) for level in h) for h in seeds]
        effects = language.effects(self._terms, pairs)
        terms = Terms(effects, _NATS_A_CONDITION * self._lengths, self._alone)
        merit = Merit(self._tally, self._evidence)
        found = climb(terms, merit, start, width=_WIDTH, keep=_COMMITTEE, rounds=_ROUNDS)
        self._states: list[State] = list(found)
        self._weights = softmax(list(found.values())).astype(np.float32)
        decided, tied = self._counts(self._tally(np.sign(margins(self._states, effects))).sum(-1))
        self._habits = (_DECIDED + self._weights @ decided, _TIED + self._weights @ tied)

    @cached_property
    def hypothesis(self) -> Hypothesis:
        """The short rule that the plausible ones agree with most, on random pairs."""
        if self._ties.all():
            return ()
        effects = self._language.effects(self._terms, self._typical)
        theirs, shares = np.sign(margins(self._states, effects)), self._weights / len(self._typical)
        votes, overreach = shares @ theirs, _COST_OF_OVERREACH * shares @ (theirs == 0)
        terms = Terms(effects, _GAIN_A_CONDITION * self._lengths, self._alone)
        merit = Merit(lambda v: (v * votes - abs(v) * overreach)[:, None], lambda sums: sums[:, 0])
        found = climb(terms, merit, self._states[:32], width=1, keep=4, rounds=3)
        return tuple(tuple(self._terms[row] for row in level) for level in next(iter(found)))

    def disagreement(self, pairs: np.ndarray) -> np.ndarray:
        """For classes [pair, side, concept], the nats that each answer would tell about the rule.

        Rules that all tie leave the answer in doubt too, but learn nothing from it.
        """
        verdicts = np.sign(margins(self._states, self._language.effects(self._terms, pairs)))
        shares = np.stack([self._weights @ (verdicts == v) for v in (1, -1, 0)], axis=1)
        (right, wrong, neither), (none, either) = (h / h.sum() for h in self._habits)
        replies = np.array(
            [[right, wrong, neither], [wrong, right, neither], [either / 2, either / 2, none]]
        )
        return entr(shares @ replies).sum(axis=1) - shares @ entr(replies).sum(axis=1)

    @cached_property
    def stakes(self) -> dict[str, float]:
        """For each concept, the probability that the rule speaks of it."""
        about = [self._language.concepts(term) for term in self._terms]
        stakes = {column.name: 0.0 for column in self._language.columns}
        for weight, state in zip(self._weights.tolist(), self._states, strict=True):
            for concept in {c for level in state for row in level for c in about[row]}:
                stakes[concept] += weight
        return stakes

    def _tally(self, verdicts: np.ndarray) -> np.ndarray:
        """[hypothesis, habit, answer]: which habit each answer shows where the rule decides."""
        picked = verdicts * ~self._ties
        habits = [picked > 0, picked < 0, (verdicts != 0) & self._ties]
        return np.stack(habits, axis=1).astype(np.float32)

    def _counts(self, decided: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How often each habit was seen [hypothesis, habit], were that hypothesis true."""
        right, wrong, neither = decided.T
        ties = int(self._ties.sum())
        return decided, np.stack([ties - neither, len(self._ties) - ties - right - wrong], axis=1)

    def _evidence(self, sums: np.ndarray) -> np.ndarray:
        """ln p(answers | rule), up to a constant."""
        decided, tied = self._counts(sums)
        return _log_beta(_DECIDED + decided) + _log_beta(_TIED + tied) - np.log(2) * tied[:, 1]


def _log_beta(counts: np.ndarray) -> np.ndarray:
    return gammaln(counts).sum(axis=1) - gammaln(counts.sum(axis=1))


def _seeds(language: Language, pairs: np.ndarray, ties: np.ndarray) -> list[Hypothesis]:
    """Where the search starts: the best of `learn`'s fast search, which also tries conjunctions."""
    if ties.all():
        return []
    first = 2 * np.arange(len(pairs))
    orderings = Orderings(first, first + 1, np.ones_like(first), ties)
    candidates = language.candidates(pairs.reshape(-1, pairs.shape[-1]))
    return list(plausible(candidates, orderings, Limits(MOST_RULES, MOST_RULES), width=4))[:24]

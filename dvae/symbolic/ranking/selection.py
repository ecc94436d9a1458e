"""The task on which clingo chooses the rule: conditions from a shortlist, with their weights.

A rule's loss is its squared distance from what the posterior expects, in units of accuracy, plus
the prices of its conditions. That is quadratic, so it is a sum over single conditions and pairs.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import clingo
import numpy as np

from dvae.symbolic.ranking.terms import Rule, Size
from dvae.symbolic.solver import encoding, optimum

SHORTLIST = 12
_PARTS = 10**6  # Of an accuracy of 1, in clingo's whole numbers.
_MOST_LOSS = 2.0  # No rule that loses so much is ever chosen, and clingo's sums must not wrap.
_CONFLICTS, _QUICK_CONFLICTS = 200_000, 400
_SWEEPS = 6


class Shortlist(NamedTuple):
    """Conditions and the loss of every way to weigh them.

    With amounts x for the conditions, the loss is x·Gx - 2 x·m, plus the prices of those in use.

    Attributes:
        form: "points" or "priorities".
        terms: Each condition's term.
        signs: 1 where it prefers the items that have the term, and -1 where it avoids them.
        options: For each condition, the amount of each whole weight or place that it may get.
        gram: G, [condition, condition].
        moments: m, [condition].
        prices: [condition].
        shortfalls: What a rule loses by having fewer than 1, 2, ... conditions.
        start: The option of each condition in the best rule that is known already, or 0.
    """

    form: str
    terms: list[int]
    signs: list[int]
    options: list[dict[int, float]]
    gram: np.ndarray
    moments: np.ndarray
    prices: np.ndarray
    shortfalls: Sequence[float]
    start: list[int]

    def loss(self, states: Sequence[int]) -> float:
        """Of the rule that gives each condition this option, or 0 to leave it out."""
        amounts = np.array([own.get(s, 0.0) for own, s in zip(self.options, states, strict=True)])
        used = amounts > 0
        fit = amounts @ self.gram @ amounts - 2 * amounts @ self.moments
        return float(fit + self.prices @ used + sum(self.shortfalls[used.sum() :]))


class About(NamedTuple):
    """What the rules of good form need to know of one condition.

    Attributes:
        length: Its number of literals.
        pulls: For each column, 1 if it prefers more, -1 if less, and 0 if one of several classes.
        span: How far apart a weight of 1 can put two items.
        graded: Whether it is a scale.
    """

    length: int
    pulls: dict[str, int]
    span: int
    graded: bool


@dataclass(frozen=True)
class Selection:
    """A shortlist, with the constraints on a rule.

    Attributes:
        about: Each of its conditions.
        concepts: The columns on which a rule may not pull both ways.
        opposed: Pairs of conditions that may not stand together.
        size: The limits.
        may_be_priorities: Whether points that outweigh each other are given as priorities.
        required: The user's own constraints, as checked ASP.
    """

    shortlist: Shortlist
    about: Sequence[About]
    concepts: Sequence[str]
    opposed: Sequence[tuple[int, int]]
    size: Size
    may_be_priorities: bool
    required: str = ""

    def solve(self, prove: bool = True) -> Rule | None:
        """The rule of least loss, or None if no rule meets the constraints.

        Most of the search is the proof that no rule is better. Without `prove` it is cut short.
        """
        conflicts = _CONFLICTS if prove or self.required else _QUICK_CONFLICTS
        found = optimum(f"{self._task}\n#show use/2.", conflicts)
        chosen = {atom[0]: atom[1] for atom in found.answers[0]} if found.answers else {}
        states = [chosen.get(c, 0) for c in self._numbers] if chosen else []
        start = self.shortlist.start
        unfinished = not found.proved and not self.required and self._well_formed(start)
        if unfinished and (not states or self.shortlist.loss(start) < self.shortlist.loss(states)):
            states = start
        return self._rule(states) if states else None

    def program(self, phrases: Sequence[str]) -> str:
        """The whole task for plain clingo, which shows its answer in these phrases."""
        facts = [f"levels({self.size.levels})."]
        for number, phrase, about in zip(self._numbers, phrases, self.about, strict=True):
            facts.append(f"phrase({number},{clingo.String(phrase)}). span({number},{about.span}).")
            if about.graded:
                facts.append(f"scale({number}).")
        return "\n".join([self._task, encoding("ranking/wording.lp"), *facts, ""])

    @property
    def _numbers(self) -> range:
        return range(1, len(self.about) + 1)

    @cached_property
    def _task(self) -> str:
        own = ["% The user's own constraints.", self.required] if self.required else []
        return "\n".join([encoding("ranking/selection.lp"), *own, *self._facts(), ""])

    def _facts(self) -> Iterator[str]:
        shortlist, size = self.shortlist, self.size
        auto = shortlist.form == "points" and self.may_be_priorities
        yield f"form({'auto' if auto else shortlist.form}). limits({size.rules},{size.conditions})."
        yield from (f"concept({clingo.String(column)})." for column in self.concepts)
        yield from (f"opposed({c + 1},{d + 1})." for c, d in self.opposed)
        for count, loss in enumerate(shortlist.shortfalls, 1):
            yield f"shortfall({count},{round(loss * _PARTS)})."
        states = [[0, *own] for own in shortlist.options]
        single, joint = (own.tolist() for own in _loss_tables(shortlist))
        for c, about in enumerate(self.about):
            facts = [f"condition({c + 1},{about.length})."]
            facts += [f"pulls({c + 1},{clingo.String(n)},{e})." for n, e in about.pulls.items()]
            facts += [f"option({c + 1},{w})." for w in states[c][1:]]
            facts += [f"loss({c + 1},{w},{single[c][s]})." for s, w in enumerate(states[c])]
            yield " ".join(facts)
        for c, d in itertools.combinations(range(len(states)), 2):
            yield " ".join(
                f"loss({c + 1},{v},{d + 1},{w},{loss})."
                for v, row in zip(states[c], joint[c][d], strict=False)
                for w, loss in zip(states[d], row, strict=False)
                if loss
            )

    def _well_formed(self, states: Sequence[int]) -> bool:
        used = {c for c, state in enumerate(states) if state}
        both_ways = pull_both_ways([self.about[c].pulls for c in used], self.concepts)
        return not both_ways and not any({c, d} <= used for c, d in self.opposed)

    def _rule(self, states: Sequence[int]) -> Rule:
        """As wording.lp shows it."""
        terms, signs = self.shortlist.terms, self.shortlist.signs
        used = [c for c, state in enumerate(states) if state]
        if self.shortlist.form == "priorities":
            used.sort(key=states.__getitem__)
        else:
            reach = {c: states[c] * self.about[c].span for c in used}
            by_reach = sorted(used, key=lambda c: -reach[c])
            in_turn = all(
                not self.about[c].graded and reach[c] > sum(map(reach.__getitem__, by_reach[k:]))
                for k, c in enumerate(by_reach[:-1], 1)
            )
            if not (in_turn and self.may_be_priorities and len(used) <= self.size.levels):
                amounts, spreads = self.shortlist.options, np.sqrt(self.shortlist.gram.diagonal())
                used.sort(key=lambda c: -amounts[c][states[c]] * spreads[c])
                divisor = int(np.gcd.reduce(states))
                weights = tuple(signs[c] * states[c] // divisor for c in used)
                return Rule("points", tuple(terms[c] for c in used), weights)
            used = by_reach
        return Rule("priorities", tuple(terms[c] for c in used), tuple(signs[c] for c in used))


def pull_both_ways(conditions: Iterable[Mapping[str, int]], concepts: Iterable[str]) -> bool:
    """Whether conditions, each given by its `pulls`, prefer both more and less of one concept."""
    pulls = {pull for own in conditions for pull in own.items()}
    return any({(name, 1), (name, -1)} <= pulls for name in concepts)


def _loss_tables(shortlist: Shortlist) -> tuple[np.ndarray, np.ndarray]:
    """Whole losses [condition, state] and [condition, condition, state, state], none negative.

    They add up to the shortlist's loss, but for a constant. Min-sum diffusion (Werner, 2007) moves
    loss between them until each is a good lower bound, which is what lets clingo prune.
    """
    count, width = len(shortlist.options), 1 + max(map(len, shortlist.options))
    # A condition with fewer options repeats its last.
    amounts = np.array(
        [
            [0, *own.values()] + [[*own.values()][-1]] * (width - 1 - len(own))
            for own in shortlist.options
        ]
    )
    gram, apart = shortlist.gram, ~np.eye(count, dtype=bool)
    single = amounts * (amounts * gram.diagonal()[:, None] - 2 * shortlist.moments[:, None])
    single[:, 1:] += shortlist.prices[:, None]
    joint = 2 * (gram * apart)[..., None, None] * amounts[:, None, :, None] * amounts[:, None]
    for c in list(range(count)) * _SWEEPS:
        least = joint[c].min(axis=2)
        single[c] = (single[c] + least.sum(axis=0)) / count
        moved = (single[c] - least) * apart[c, :, None]
        joint[c] += moved[:, :, None]
        joint[:, c] += moved[:, None, :]
    single -= single.min(axis=1, keepdims=True)
    joint -= joint.min(axis=(2, 3), keepdims=True)
    single, joint = (np.rint(np.minimum(own, _MOST_LOSS) * _PARTS) for own in (single, joint))
    single[:, 1:] += np.arange(1, count + 1)[:, None]  # Of equal rules, the shortest and earliest.
    return single.astype(int), joint.astype(int)

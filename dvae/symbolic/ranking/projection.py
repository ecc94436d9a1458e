"""From a reference model's utilities to the short rule of whole points that imitates them best.

This is projection predictive selection (Piironen, Paasiniemi and Vehtari, 2020). The rule is
fitted on all the items, judged or not, so a few choices go as far as the reference takes them.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dvae.symbolic.deadline import Deadline
from dvae.symbolic.ranking.points import best_places
from dvae.symbolic.ranking.selection import SHORTLIST, Shortlist
from dvae.symbolic.ranking.terms import Rule, Size, Terms
from dvae.symbolic.tuning import POINT_PRICE, PROJECTED_ITEMS

_WIDTH = 3
_LARGEST = np.arange(1, 20.1, 0.25)  # What the largest weight may come to before rounding.
_PAIRS = 400
_OPTIONS = 3  # The weights that clingo may give a condition.
_FINE = 12  # Conditions that may replace a leader get weights in about such parts of the largest.


class Projected(NamedTuple):
    """Terms, their least-squares weights, and the share of the variance that they explain."""

    terms: tuple[int, ...]
    weights: np.ndarray
    explained: float

    @property
    def accuracy(self) -> float:
        """On random pairs, if utilities are normal (Sheppard's formula)."""
        return 0.5 + math.asin(math.sqrt(min(max(self.explained, 0), 1))) / math.pi


class Rounded(NamedTuple):
    """Whole points, the accuracy that they lose, and one point in the reference's units."""

    rule: Rule
    loss: float
    point: float


class Projection:
    """Least squares of the reference on any few terms.

    Args:
        terms: What rules are made of.
        rows: The items to imitate the reference on.
        utilities: Its posterior mean [item].
        uncertainty: Its mean posterior variance, which no rule can explain.
    """

    def __init__(
        self, terms: Terms, rows: np.ndarray, utilities: np.ndarray, uncertainty: float
    ) -> None:
        self._terms, self._values = terms, terms.values[rows]
        self._values -= self._values.mean(axis=0)
        self._values /= math.sqrt(len(rows))
        target = utilities[rows] - utilities[rows].mean()
        target /= math.sqrt(len(rows) * (target.var() + uncertainty) + 1e-30)
        self._moments = (target.astype(np.float32) @ self._values).astype(np.float64)
        self._variances = np.einsum("ij,ij->j", self._values, self._values).astype(np.float64)
        self._covariances: dict[int, np.ndarray] = {}
        self._items = min(len(rows), PROJECTED_ITEMS)
        self._pairs = np.random.default_rng(0).choice(rows, (2, _PAIRS))
        gaps = np.abs(np.diff(utilities[self._pairs], axis=0)[0])
        # What deciding a pair gains over a coin: nearly a normal CDF, less a half.
        self._tie_losses = np.tanh(0.85 * gaps / math.sqrt(2 * uncertainty + 1e-12)) / 2 / _PAIRS

    @property
    def centred(self) -> np.ndarray:
        """The terms' values [row, term], less their means."""
        return self._values * np.float32(math.sqrt(len(self._values)))

    def path(
        self, size: Size, start: Sequence[tuple[int, ...]], deadline: Deadline
    ) -> list[list[Projected]]:
        """For each number of rules, the best few sets of terms, with those in `start` as rivals."""
        path: list[list[Projected]] = []
        beam: list[tuple[int, ...]] = [()]
        for count in range(1, min(size.rules, size.conditions) + 1):
            found = self._grow(beam, size) + [self.fit(own) for own in start if len(own) == count]
            if not found:
                break
            found.sort(key=self._loss)
            for _ in range(3 if count > 2 and not deadline.passed() else 0):
                leader = found[0]
                found += self._grow(list(itertools.combinations(leader.terms, count - 1)), size)
                found.sort(key=self._loss)
                if set(found[0].terms) == set(leader.terms):
                    break
            distinct = {frozenset(p.terms): p for p in reversed(found)}
            best = sorted(distinct.values(), key=self._loss)[:_WIDTH]
            path.append([p for p in best if self._loss(p) <= self._loss(best[0]) + 1])
            beam = [projected.terms for projected in best]
        return path

    def stepwise(self, size: Size, single: bool = False) -> list[list[Projected]]:
        """The same by forward selection, in which no choice is taken back.

        With `single`, each step adds one condition, and never a conjunction.
        """
        path: list[list[Projected]] = []
        while len(path) < min(size.rules, size.conditions):
            room = size._replace(conditions=len(path) + 1) if single else size
            if not (found := self._grow([path[-1][0].terms if path else ()], room, _WIDTH)):
                break
            path.append(found)
        return path

    def greedy(self, most: int) -> list[Projected]:
        """Forward selection of single conditions: the best, the best to add to it, and so on."""
        return [found[0] for found in self.stepwise(Size(most, most, most), single=True)]

    def screen(self, count: int, steps: int) -> np.ndarray:
        """About so many terms: the best at each step of forward selection, and in place of each."""
        chosen = (self.greedy(steps) or [Projected((), np.zeros(0), 0)])[-1].terms
        sets = [chosen[:k] for k in range(len(chosen) + 1)]
        sets += [(*chosen[:k], *chosen[k + 1 :]) for k in range(len(chosen) - 1)]
        found = [self._grow([own], Size(1000, 1000, 1000), count // len(sets) + 1) for own in sets]
        return np.unique([*chosen, *(p.terms[-1] for some in found for p in some)]).astype(int)

    def fit(self, terms: tuple[int, ...]) -> Projected:
        moments = self._moments[list(terms)]
        weights = np.linalg.solve(self._gram(terms), moments)
        return Projected(terms, weights, float(weights @ moments))

    def rounded(self, option: Projected, untied: float = 0.0) -> Rounded:
        """The whole weights that lose the least accuracy, where smaller ones are preferred.

        `untied` is the probability that the taste has no true ties, so that every pair which the
        points tie is a loss.
        """
        units = self._terms.units[list(option.terms)].astype(np.float64)
        gram, exact = self._gram(option.terms) * np.outer(units, units), option.weights / units
        scales = _LARGEST / (np.abs(exact).max() + 1e-30)
        whole = np.where(exact < 0, -1, 1) * np.maximum(1, np.abs(np.outer(scales, exact)).round())
        # Each rounding is judged at the scaling that suits it.
        along, norms = whole @ gram @ exact, np.einsum("si,ij,sj->s", whole, gram, whole)
        explained = np.clip(np.square(along) / norms, 0, 1)
        losses = np.abs(whole).max(axis=1) * POINT_PRICE - np.arcsin(np.sqrt(explained)) / math.pi
        # Among few kinds of item, coarse points tie far more pairs than that formula allows.
        steps = np.diff(self._terms.values[self._pairs[..., None], option.terms], axis=0)[0]
        losses += untied * (np.abs(whole @ (steps * units).T) < 1e-3) @ self._tie_losses
        best = int(losses.round(9).argmin())
        rule = Rule("points", option.terms, tuple(whole[best].astype(int).tolist()))
        return Rounded(rule, float(losses[best]), max(along[best], 1e-30) / norms[best])

    def shortlist(
        self,
        best: Rounded,
        rivals: Sequence[Projected],
        least_gains: Callable[[Sequence[int], Sequence[int]], np.ndarray],
        wanted: Sequence[tuple[int, int]] = (),
        margin: float = 0.0,
    ) -> Shortlist:
        """The conditions of the best rule so far, and those that might replace or join them.

        Args:
            best: It sets the scale of the weights.
            rivals: Other good sets of terms.
            least_gains: Gives the accuracy that each term must add, from the terms and their signs.
            wanted: Terms and signs that must be on the list.
            margin: The accuracy that another condition must gain to replace one of the best rule.
        """
        leaders, units = best.rule.terms, self._terms.units
        finer = max(1, _FINE // max(map(abs, best.rule.weights)))
        point = best.point / finer
        options: dict[tuple[int, int], list[int]] = {}

        def offer(term: int, weight: float, multiple: int = 1) -> None:
            own = options.setdefault((term, 1 if weight > 0 else -1), [])
            whole = multiple * min(max(1, round(abs(weight) / multiple)), int(_LARGEST[-1]))
            if whole not in own and len(own) < _OPTIONS:
                own.append(whole)

        for term, weight in zip(leaders, best.rule.weights, strict=True):
            offer(term, finer * weight, finer)
        room = max(SHORTLIST, len(leaders) + 2)
        for other in self._neighbours(leaders, rivals, room):
            for term, weight in zip(other.terms, other.weights.tolist(), strict=True):
                if len(options) < room or (term, 1 if weight > 0 else -1) in options:
                    offer(term, weight / units[term] / point, finer if term in leaders else 1)
        for term, sign in wanted:
            fitted = self.fit((*(other for other in leaders if other != term), term))
            offer(term, sign * max(1, sign * fitted.weights[-1] / units[term] / point))

        terms, signs = (list(own) for own in zip(*options, strict=True))
        explained = self.fit(leaders).explained
        share = min(max(explained, 0.02), 0.98)
        slope = 1 / (2 * math.pi * math.sqrt(share * (1 - share)))  # Of accuracy, by variance.
        nat = slope * max(1 - explained, 1e-4) / (self._items / 2)
        prices = nat * (self._terms.prices[terms] - self._terms.prices[terms].min())
        steps = np.array(signs) * units[terms] * point
        return Shortlist(
            form="points",
            terms=terms,
            signs=signs,
            options=[{whole: float(whole) for whole in sorted(own)} for own in options.values()],
            gram=slope * self._gram(terms) * np.outer(steps, steps),
            moments=slope * self._moments[terms] * steps,
            prices=prices
            + least_gains(terms, signs)
            + margin * np.isin(terms, leaders, invert=True),
            # Prices choose among rules of one size. They do not make a rule shorter.
            shortfalls=(np.sort(prices[: len(leaders)]) + margin).tolist(),
            start=[own[0] if k < len(leaders) else 0 for k, own in enumerate(options.values())],
        )

    def _neighbours(
        self, leaders: tuple[int, ...], rivals: Sequence[Projected], count: int
    ) -> list[Projected]:
        """The rivals, and then sets with one term replaced or added, each leader in turn."""
        anything = Size(1000, 1000, 1000)
        sets = [leaders[:k] + leaders[k + 1 :] for k in range(len(leaders))]
        grown = [self._grow([own], anything, count + 1) for own in (*sets, leaders)]
        in_turn = itertools.chain.from_iterable(itertools.zip_longest(*grown))
        return [*rivals, *(other for other in in_turn if other is not None)]

    def _loss(self, projected: Projected) -> float:
        """The residuals' Gaussian negative log-likelihood, plus each term's negative log prior."""
        prices = self._terms.prices[list(projected.terms)].sum()
        return self._items / 2 * math.log(max(1 - projected.explained, 0) + 1e-4) + prices

    def _rows(self, terms: Sequence[int]) -> np.ndarray:
        if new := [term for term in dict.fromkeys(terms) if term not in self._covariances]:
            self._covariances.update(zip(new, self._values.T[new] @ self._values, strict=True))
        return np.array([self._covariances[term] for term in terms]).reshape(
            len(terms), len(self._terms)
        )

    def _gram(self, terms: Sequence[int]) -> np.ndarray:
        own = self._values.T[list(terms)].astype(np.float64)
        return own @ own.T + 1e-7 * np.eye(len(terms))

    def _grow(
        self, sets: Sequence[tuple[int, ...]], size: Size, count: int = 2 * _WIDTH
    ) -> list[Projected]:
        terms, which = self._terms, np.array(sets, int)
        cross = (
            self._rows(which.ravel().tolist()).reshape(*which.shape, len(terms)).astype(np.float64)
        )
        gram = np.take_along_axis(cross, which[:, None], axis=2) + 1e-7 * np.eye(which.shape[1])
        shifts, moments = np.linalg.inv(gram) @ cross, self._moments[which]
        weights = np.linalg.solve(gram, moments[..., None])[..., 0]
        fresh = self._variances - (cross * shifts).sum(axis=1)
        left = self._moments - (moments[:, None] @ shifts)[:, 0]
        added = left / np.maximum(fresh, 1e-7)
        explained = (weights * moments).sum(axis=1, keepdims=True) + added * left
        losses = self._items / 2 * np.log(np.maximum(1 - explained, 0) + 1e-4)
        losses += terms.prices + terms.prices[which].sum(axis=1, keepdims=True)
        room = size.conditions - terms.lengths[which].sum(axis=1, keepdims=True)
        losses[(terms.lengths > room) | (fresh <= 1e-3 * self._variances + 1e-6)] = np.inf
        found = []
        for flat in best_places(-losses.ravel(), count):
            row, term = divmod(flat, len(terms))
            own = np.append(
                weights[row] - added[row, term] * shifts[row, :, term], added[row, term]
            )
            found.append(Projected((*sets[row], term), own, float(explained[row, term])))
        return found

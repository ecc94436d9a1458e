"""From a reference model's utilities to the short rule of whole points that imitates them best.

This is projection predictive selection (Piironen, Paasiniemi and Vehtari, 2020). The rule is
fitted on all the items, judged or not, so a few choices go as far as the reference takes them.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dvae.symbolic.deadline import Deadline
from dvae.symbolic.ranking.points import best_places
from dvae.symbolic.ranking.terms import Rule, Size, Terms
from dvae.symbolic.solver import Fact, minimise
from dvae.symbolic.tuning import POINT_PRICE, PROJECTED_ITEMS

_WIDTH = 3
_LARGEST = np.arange(1, 20.1, 0.25)  # What the largest weight may come to before rounding.
_RAYS, _PAIRS = 3, 400
_PARTS = 10**6  # Of an accuracy of 1, in clingo's whole numbers.


class Projected(NamedTuple):
    """Terms, their least-squares weights, and the share of the variance that they explain."""

    terms: tuple[int, ...]
    weights: np.ndarray
    explained: float

    @property
    def accuracy(self) -> float:
        """On random pairs, if utilities are normal (Sheppard's formula)."""
        return 0.5 + math.asin(math.sqrt(min(max(self.explained, 0), 1))) / math.pi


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
        self._stakes = np.tanh(0.85 * gaps / math.sqrt(2 * uncertainty + 1e-12)) / 2 / _PAIRS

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

    def greedy(self, most: int) -> list[Projected]:
        """Forward selection of single conditions: the best, the best to add to it, and so on."""
        path: list[Projected] = []
        while len(path) < most:
            found = self._grow([path[-1].terms if path else ()], Size(len(path) + 1, most, most))
            if not found:
                break
            path.append(found[0])
        return path

    def shortlist(self, count: int, steps: int) -> np.ndarray:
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

    def rounded(
        self, options: Sequence[Projected], prices: Sequence[float] = (), untied: float = 0.0
    ) -> Rule:
        """Has clingo choose among sets of terms, their scalings, and rounding up or down.

        `prices` is the accuracy that each option must make up for. `untied` is the probability
        that the taste has no true ties, so that every pair which the points tie is a loss.
        """
        rays = []
        for option, price in zip(options, prices or [0.0] * len(options), strict=True):
            units = self._terms.units[list(option.terms)].astype(np.float64)
            gram, exact = self._gram(option.terms) * np.outer(units, units), option.weights / units
            scales = _LARGEST / (np.abs(exact).max() + 1e-30)
            whole = np.where(exact < 0, -1, 1) * np.maximum(
                1, np.abs(np.outer(scales, exact)).round()
            )
            # Each rounding is judged at the scaling that suits it.
            along, norms = whole @ gram @ exact, np.einsum("si,ij,sj->s", whole, gram, whole)
            explained = np.clip(np.square(along) / norms, 0, 1)
            losses = (
                np.abs(whole).max(axis=1) * POINT_PRICE - np.arcsin(np.sqrt(explained)) / math.pi
            )
            # Among few kinds of item, coarse points tie far more pairs than that formula allows.
            steps = np.diff(self._terms.values[self._pairs[..., None], option.terms], axis=0)[0]
            losses += price + untied * (np.abs(whole @ (steps * units).T) < 1e-3) @ self._stakes
            for k in np.unique(losses.round(9), return_index=True)[1][:_RAYS]:
                scale = norms[k] / max(along[k], 1e-30)
                rays.append(
                    _Ray(losses[k], option, gram / scale**2, exact * scale, whole[k], explained[k])
                )
        rays = sorted(rays, key=lambda ray: ray.loss)[:_RAYS]
        facts = [
            fact for number, ray in enumerate(rays) for fact in ray.facts(number, rays[0].loss)
        ]
        answer = minimise("ranking/points.lp", facts, conflicts=2000, deadline=Deadline()).answers[
            0
        ]
        option, weights = rays[answer[0][0]].option, np.array([w for _, _, w in answer])
        spread = (
            np.sqrt(self._variances[list(option.terms)]) * self._terms.units[list(option.terms)]
        )
        order = np.argsort(-np.abs(weights) * spread, kind="stable")
        weights //= np.gcd.reduce(weights)
        return Rule("points", tuple(option.terms[k] for k in order), tuple(weights[order].tolist()))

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


class _Ray(NamedTuple):
    """One scaling of some terms' weights. `gram` turns their errors into variance unexplained."""

    loss: float
    option: Projected
    gram: np.ndarray
    exact: np.ndarray
    nearest: np.ndarray
    explained: float

    def facts(self, number: int, least: float) -> Iterator[Fact]:
        """The loss of accuracy, which is quadratic in the rounding errors near `nearest`."""
        share = min(max(self.explained, 0.02), 0.98)
        gram = self.gram * _PARTS / (2 * math.pi * math.sqrt(share * (1 - share)))
        error = self.nearest - self.exact
        yield "scaling", number, round((self.loss - least) * _PARTS - error @ gram @ error)
        choices = [
            {
                int(near),
                *(
                    w
                    for w in (math.floor(exact), math.ceil(exact))
                    if 0 < w / near <= 2 and abs(w) <= abs(self.nearest).max()
                ),
            }
            for exact, near in zip(self.exact.tolist(), self.nearest.tolist(), strict=True)
        ]
        for i, j in itertools.combinations_with_replacement(range(len(choices)), 2):
            for v, w in itertools.product(sorted(choices[i]), sorted(choices[j])):
                cost = round((v - self.exact[i]) * gram[i, j] * (w - self.exact[j]))
                if i != j:
                    yield "joint", number, i, v, j, w, 2 * cost
                elif v == w:
                    yield "option", number, i, v, cost

"""Bayesian variable selection for rules whose conditions add up.

A beam search adds one term at a time. Rao's score test screens every term, and Laplace's
approximation gives the evidence of the best. The models met on the way stand for the posterior.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dvae.symbolic.deadline import Deadline
from dvae.symbolic.ranking.terms import Size, Terms
from dvae.symbolic.tuning import HOPELESS
from dvae.targets.likelihoods import Likelihood


class Model(NamedTuple):
    """A sparse model of the utilities, of either form.

    Attributes:
        terms: For priorities, the most important first.
        weights: In logits; for priorities, each level's sign times the log odds of following it.
        fit: The gain in log likelihood over judgements that ignore the items.
        occam: What its continuous parameters cost, in nats.
        price: Minus the log of its prior probability.
        precision: For points, the curvature of the weights' posterior.
    """

    terms: tuple[int, ...]
    weights: np.ndarray
    fit: float
    occam: float
    price: float
    precision: np.ndarray | None = None

    def log_weight(self, dispersion: float = 1.0) -> float:
        """The log of prior times evidence, where `dispersion` judgements count as one."""
        if dispersion == 1:
            return self.fit - self.occam - self.price
        occam = max(0.0, self.occam - len(self.terms) / 2 * math.log(dispersion))
        return self.fit / dispersion - occam - self.price


EMPTY = Model((), np.zeros(0, np.float32), 0.0, 0.0, 0.0, np.zeros((0, 0)))


def price(prices: np.ndarray) -> np.ndarray:
    """Of sets with these terms' prices [..., term]. Every size up to five is equally probable."""
    size = prices.shape[-1]
    return prices.sum(axis=-1) + math.log(5) - math.lgamma(size + 1)


def search(
    terms: Terms, design: np.ndarray, likelihood: Likelihood, size: Size, deadline: Deadline
) -> list[Model]:
    """The models met, the most probable first. `design` [row, term] is the likelihood's."""
    width, tried = (6, 36) if len(likelihood) <= 500 else (3, 12)
    state = _Search(terms, design, likelihood, size, tried)
    beam = [EMPTY]
    for _ in range(min(size.rules, size.conditions)):
        beam = state.grow(beam)[:width]
        if not beam or deadline.passed():
            break
        if beam[0].log_weight() < state.best().log_weight() - HOPELESS:
            break
    swapped: set[tuple[int, ...]] = set()
    while state.found and not deadline.passed() and len(swapped) < 8:
        leader = state.best()
        if leader.terms in swapped or len(leader.terms) == 1:
            break
        swapped.add(leader.terms)
        others = ~np.eye(len(leader.terms), dtype=bool)
        rest = [tuple(np.array(leader.terms)[kept].tolist()) for kept in others]
        state.grow(state.meet(rest, np.array([leader.weights[kept] for kept in others])))
        state.grow([leader])
    return sorted(state.found.values(), key=Model.log_weight, reverse=True)


def fit_models(
    terms: Terms,
    design: np.ndarray,
    likelihood: Likelihood,
    sets: Sequence[tuple[int, ...]],
    start: np.ndarray,
) -> list[Model]:
    """Fits sets of equally many terms, from the weights `start` [set, term]."""
    which = np.array(sets)
    fitted = likelihood.fit(np.ascontiguousarray(design.T[which]), start)
    figures = (fitted.fit.tolist(), fitted.occam.tolist(), price(terms.prices[which]).tolist())
    return list(map(Model, sets, fitted.weights, *figures, fitted.precisions))


class _Search:
    def __init__(
        self, terms: Terms, design: np.ndarray, likelihood: Likelihood, size: Size, tried: int
    ) -> None:
        self._terms, self._design, self._likelihood = terms, design, likelihood
        self._size, self._tried, self._squares = size, tried, np.square(design)
        self._useless = ~design.any(axis=0)
        self.found: dict[frozenset[int], Model] = {}
        self._best = EMPTY._replace(price=math.inf)

    def best(self) -> Model:
        return self._best

    def meet(self, sets: Sequence[tuple[int, ...]], start: np.ndarray) -> list[Model]:
        new = [k for k, own in enumerate(sets) if frozenset(own) not in self.found]
        if new:
            fresh = [sets[k] for k in new]
            for model in fit_models(self._terms, self._design, self._likelihood, fresh, start[new]):
                self.found[frozenset(model.terms)] = model
                self._best = max(self._best, model, key=Model.log_weight)
        return [self.found[frozenset(own)] for own in sets]

    def grow(self, models: Sequence[Model]) -> list[Model]:
        """The most promising models with one term more than one of these, the best first."""
        terms, count = self._terms, len(models[0].terms)
        if count >= self._size.rules:
            return []
        which = np.array([model.terms for model in models], int)
        weights = np.array([model.weights for model in models])
        own = self._design.T[which]
        slope, curvature = self._likelihood.derivatives((weights[:, None] @ own)[:, 0])
        rows = np.concatenate([slope[:, None], own * curvature[:, None]], axis=1)
        products = (rows.reshape(-1, rows.shape[-1]) @ self._design).reshape(
            len(models), count + 1, -1
        )
        gradient, cross = products[:, 0], products[:, 1:]
        precisions = np.array([model.precision for model in models])
        shifts = np.linalg.inv(precisions).astype(np.float32) @ cross
        information = np.maximum(curvature @ self._squares - (cross * shifts).sum(axis=1), 0) + 0.3
        steps = gradient / information
        promise = (gradient * steps - np.log(information)) / 2 - terms.prices
        promise += np.array([model.log_weight() for model in models])[:, None]
        room = self._size.conditions - terms.lengths[which].sum(axis=1, keepdims=True)
        promise[(terms.lengths > room) | self._useless] = -np.inf
        np.put_along_axis(promise, which, -np.inf, axis=1)
        chosen: dict[frozenset[int], tuple[int, int]] = {}
        for flat in best_places(promise.ravel(), 2 * self._tried):
            parent, term = divmod(flat, len(terms))
            if len(chosen) < self._tried:
                chosen.setdefault(frozenset((*models[parent].terms, term)), (parent, term))
        if not chosen:
            return []
        parents, added = np.array(list(chosen.values())).T
        step = np.clip(steps[parents, added], -4, 4)[:, None]
        start = np.hstack([weights[parents] - step * shifts[parents, :, added], step])
        sets = [(*models[parent].terms, term) for parent, term in chosen.values()]
        return sorted(self.meet(sets, start), key=Model.log_weight, reverse=True)


def best_places(values: np.ndarray, count: int) -> list[int]:
    """The places of the largest finite values, the largest first; of equals, the earliest."""
    least = np.partition(values, -count)[-count] if len(values) > count else -np.inf
    places = np.flatnonzero((values >= least) & (values > -np.inf))
    return list(places[np.argsort(-values[places], kind="stable")[:count]].tolist())

"""The posterior over three accounts of the judgements: points, priorities and the black box."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import entr, expit

from dvae.learning.dense import Dense
from dvae.learning.tuning import COMMITTEE
from dvae.symbolic.ranking import priorities
from dvae.symbolic.ranking.points import Model
from dvae.symbolic.ranking.terms import Terms
from dvae.tables.judgements import Judgements


@dataclass(frozen=True)
class Posterior:
    """The sparse models that the searches met, and the dense one.

    Attributes:
        judgements: What they were fitted to.
        terms: What the sparse models are made of.
        searched: The places of the terms that the searches were given.
        models: For "points" and "priorities", the most probable first.
        dense: The black box.
        dense_prior: Its prior probability. The sparse forms share the rest.
    """

    judgements: Judgements
    terms: Terms
    searched: np.ndarray
    models: dict[str, list[Model]]
    dense: Dense
    dense_prior: float

    def sparse_evidence(self) -> float:
        """The log Bayes factor of the sparse models together, times their prior probability."""
        weights = [m.log_weight() for models in self.models.values() for m in models]
        prior = (1 - self.dense_prior) / max(1, len(self.models))
        return float(np.logaddexp.reduce([-np.inf, *weights])) + math.log(prior)

    @cached_property
    def dispersions(self) -> tuple[float, float]:
        """The variance that shared items and shared people add, beyond the best sparse model."""
        if not self.models:
            return 0.0, 0.0
        form = max(self.models, key=lambda form: self.models[form][0].log_weight())
        best = self.models[form][0]
        judgements = self.judgements
        design = judgements.target.design(judgements, self.terms.values[:, list(best.terms)])
        logits = _logits(form, best._replace(terms=tuple(range(len(best.terms)))), design)
        return judgements.target.dispersions(judgements, logits)

    @property
    def dispersion(self) -> float:
        """How many judgements count as one, because they share items or people."""
        return 1 + sum(self.dispersions)

    @cached_property
    def members(self) -> list[tuple[str, Model, float]]:
        """The sparse models that matter, with their form and their probability among themselves."""
        found = [(form, model) for form, models in self.models.items() for model in models]
        if not found:
            return []
        dispersion = self.dispersion
        logs = np.array([model.log_weight(dispersion) for _, model in found])
        kept = np.argsort(-logs, kind="stable")[:COMMITTEE]
        kept = kept[logs[kept] > logs.max() - 7]
        weights = np.exp(logs[kept] - np.logaddexp.reduce(logs[kept]))
        return [(*found[k], w) for k, w in zip(kept.tolist(), weights.tolist(), strict=True)]

    @cached_property
    def shares(self) -> dict[str, float]:
        """The probability of "points", "priorities" and "dense", if there is any pattern."""
        lead = self.dense.evidence + math.log(self.dense_prior) - self.sparse_evidence()
        shares = {"points": 0.0, "priorities": 0.0, "dense": float(expit(lead))}
        for form, _, weight in self.members:
            shares[form] += weight * (1 - shares["dense"])
        return shares

    def reference(self, rows: np.ndarray) -> tuple[np.ndarray, float]:
        """The posterior mean of the utilities [item], and their mean variance on `rows`."""
        used, weights = self._weights
        values, dense = self.terms.values[:, used], self.shares["dense"]
        chances = (1 - dense) * np.array([weight for _, _, weight in self.members])
        mean = values @ (chances @ weights) + dense * self.dense.utilities
        centred = values[rows] - values[rows].mean(axis=0)
        covariance = centred.T @ centred / len(rows)
        squares = chances @ ((weights @ covariance) * weights).sum(axis=1)
        for chance, (_, model, _) in zip(chances, self.members, strict=True):
            if model.precision is not None and chance > 0.02:
                own = np.searchsorted(used, model.terms)
                squares += (
                    chance * np.linalg.solve(model.precision, covariance[own][:, own]).trace()
                )
        if dense > 1e-3:
            squares += dense * (self.dense.utilities[rows].var() + self.dense.uncertainty(rows))
        return mean, max(0.0, float(squares - mean[rows].var()))

    def inclusion(self, terms: tuple[int, ...], signs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For each term, the share of the sparse models that have it or one much like it.

        Another cut of the same column counts, and so does a column that is nearly a copy.
        """
        used, weights = self._weights
        if not used or not terms:
            return np.zeros(len(terms))
        values = self.terms.values[rows[:, None], [*terms, *used]].astype(np.float64)
        values -= values.mean(axis=0)
        values /= np.linalg.norm(values, axis=0) + 1e-12
        likeness = (values[:, : len(terms)] * signs).T @ values[:, len(terms) :]
        own, theirs = ([self.terms.columns[t] for t in which] for which in (terms, used))
        parts = np.array([[a < b for b in theirs] for a in own])
        needed = np.where(parts, 0.2, [[0.5 if a == b else 0.9 for b in theirs] for a in own])
        matches = likeness[None] * np.sign(weights)[:, None]  # [model, term, used]
        matches = np.where(matches >= needed, matches, 0)
        # Match each model term to the one rule term that it correlates with most. A conjunction
        # also matches its literals.
        best = matches == matches.max(axis=1, keepdims=True)
        matched = ((matches > 0) & (best | parts)).any(axis=2)
        return np.array([weight for _, _, weight in self.members]) @ matched

    def column_inclusion(self, count: int) -> np.ndarray:
        """For each of so many columns, the share of the sparse models that speak of it."""
        shares = np.zeros(count)
        for _, model, weight in self.members:
            shares[list(frozenset().union(*(self.terms.columns[t] for t in model.terms)))] += weight
        return shares

    def answers(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What a committee of models expects for items [side, pair], and each model's weight.

        The chances [answer, model, pair] are of the first item, the second, and no preference.
        """
        used, _ = self._weights
        place, values = {term: k for k, term in enumerate(used)}, self.terms.values[:, used]
        design, dense = values[pairs[0]] - values[pairs[1]], self.shares["dense"]
        draws = self.dense.draws(pairs.ravel(), 24, np.random.default_rng(0)).reshape(2, -1, 24)
        logits = [*(draws[0] - draws[1]).T]
        chances = [dense / 24] * 24
        for form, model, weight in self.members:
            logits.append(
                _logits(form, model._replace(terms=tuple(place[t] for t in model.terms)), design)
            )
            chances.append((1 - dense) * weight)
        leaning, weights = np.array(logits, np.float32), np.array(chances, np.float32)
        undecided = np.zeros_like(leaning)
        if self.judgements.orderings.ties.any():
            undecided += np.where(leaning == 0, np.float32(0.8), np.float32(0.05))
        first = expit(leaning)
        answers = np.array([first * (1 - undecided), (1 - first) * (1 - undecided), undecided])
        return answers, weights

    def information_gain(self, pairs: np.ndarray) -> np.ndarray:
        """For items [side, pair], the nats that each answer is expected to tell (BALD)."""
        answers, weights = self.answers(pairs)
        return _entropy(weights @ answers) - weights @ _entropy(answers)

    @cached_property
    def _weights(self) -> tuple[list[int], np.ndarray]:
        """The terms in use, and each member's weights [member, term]. Each priority halves."""
        used = sorted({term for _, model, _ in self.members for term in model.terms})
        place, weights = (
            {t: k for k, t in enumerate(used)},
            np.zeros((len(self.members), len(used))),
        )
        for row, (form, model, _) in zip(weights, self.members, strict=True):
            decay = 1.5 * 0.5 ** np.arange(len(model.terms)) if form == "priorities" else 1
            row[[place[term] for term in model.terms]] = model.weights * decay
        return used, weights


def _logits(form: str, model: Model, design: np.ndarray) -> np.ndarray:
    if form == "priorities":
        return priorities.verdicts(model, design) * abs(model.weights[0])
    return design[:, list(model.terms)] @ model.weights


def _entropy(answers: np.ndarray) -> np.ndarray:
    return entr(answers).sum(axis=0)

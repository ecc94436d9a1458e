"""Labels of two classes as points, where those are more probable than a list of definite rules."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, log_expit

from dvae.errors import DvaeError
from dvae.learning import tuning
from dvae.learning.by_evidence import EvidenceLearner
from dvae.learning.crowd import CrowdPrior
from dvae.learning.labels_by_evidence import LabelEvidenceLearner, RuleListFit, design_effects
from dvae.learning.learner import Findings, Fit, Learner
from dvae.learning.settings import Settings
from dvae.symbolic.deadline import Deadline
from dvae.symbolic.language.columns import Column
from dvae.symbolic.language.label_points import LabelPoints, most_cost
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.tables.items import ItemTable
from dvae.tables.judgements import Judgements
from dvae.targets.classes import Classes
from dvae.targets.ratings import Ratings

_RIDGE = 0.05  # On the standardised points, which keeps a perfect split finite.


class LabelLearner(Learner):
    """Fits both forms, unless the settings name one, and keeps the more probable."""

    tests_itself = False

    def __init__(self, items: ItemTable, columns: Sequence[Column], settings: Settings) -> None:
        self.items, self.settings, self.notes = items, settings, []
        allowed = [column for column in columns if column.name not in settings.forbid]
        self.points = EvidenceLearner(items, columns, replace(settings, form="points"))
        self.lists = LabelEvidenceLearner(items, allowed or columns, settings)

    def fit(
        self,
        judgements: Judgements,
        deadline: Deadline,
        prior: CrowdPrior | None = None,
        *,
        final: bool = True,
    ) -> Fit:
        target, form = judgements.target, self.settings.form
        assert isinstance(target, Classes)
        needs_points = form == "points" or judgements.controls is not None
        if needs_points and (len(target.names) > 2 or form == "priorities"):
            raise DvaeError(
                "--form=points and --control need labels of two classes, and rules of points. "
                "Learn one class against the rest, or leave them out."
            )
        listed = self.lists.fit(judgements, deadline, final=final)
        if len(target.names) > 2 or form == "priorities" or not judgements.decisive:
            return listed
        summed = PointsFit(self.points, judgements, listed, deadline, final)
        if not summed.size and judgements.controls is not None:
            raise DvaeError(
                "--control: with that held fixed, no concept says anything more of the labels. "
                "Leave it out, if it only restates them."
            )
        if not summed.size:
            return listed
        # One threshold says the same more plainly as a definite rule.
        ahead = summed.log_posterior > listed.log_posterior + tuning.LEAD_OF_POINTS
        return summed if needs_points or (ahead and summed.size > 1) else listed


class PointsFit(Fit):
    """Learns points as for ratings of 0 and 1, and then a threshold by logistic regression.

    The points are for the rarer class, which is usually the one of interest.
    """

    def __init__(
        self,
        learner: EvidenceLearner,
        judgements: Judgements,
        listed: RuleListFit,
        deadline: Deadline,
        final: bool,
    ) -> None:
        target = judgements.target
        assert isinstance(target, Classes)
        self._target, self._listed, self._items = target, listed, learner.items
        self._label = next(name for name in target.names if name != target.commonest)
        is_label = judgements.outcomes == target.names.index(self._label)
        ratings = replace(
            judgements, target=Ratings(), outcomes=1.0 * is_label, scopes=0 * judgements.scopes
        )
        self._fit, rows = learner.fit(ratings, deadline, final=final), judgements.shown[0]
        self.size, self.stopped = len(self._fit.rule.terms), deadline.reason
        clusters = np.unique(judgements.cluster_of(rows), return_inverse=True)[1]
        self._seen = rows, is_label, 1 / design_effects(is_label.astype(int), clusters)

    @property
    def log_posterior(self) -> float:
        """Over that of random labels, as for a list. Each weight pays as in Schwarz's criterion."""
        rows, is_label, worth = self._seen
        costs = self._fit.costs[0, rows]
        intercept, slope = _logistic(costs, is_label, worth)[0]
        share, signs = np.average(is_label, weights=worth), np.where(is_label, 1, -1)
        by_chance = np.log(np.where(is_label, share, 1 - share))
        fit = worth @ (log_expit(signs * (intercept + slope * costs)) - by_chance)
        prices = self._fit.posterior.terms.prices[list(self._fit.rule.terms)] + math.log(2)
        weights = self.size * math.log(worth.sum()) / 2
        return float(fit - prices.sum() + math.lgamma(self.size + 1) - weights)

    def findings(self) -> Findings:
        found = self._fit.findings()
        assert isinstance(found.rules, PreferenceRules)
        rules = self._written(found.rules)
        return Findings(rules, found.space, rivals=(), evidence=found.evidence)

    def predictions(self) -> dict[str | int, np.ndarray]:
        """With controls, what they would predict is no credit to the rule."""
        rows, is_label, worth = self._seen
        costs = self._fit.costs[0]
        intercept, slope = _logistic(costs[rows], is_label, worth)[0]
        own = np.where(intercept + slope * costs >= 0, self._label, self._target.commonest)
        return self._listed.predictions() | {"rules": own.astype(object)}

    def meanings(self) -> list[Hashable]:
        return self._fit.meanings()

    def resampled(self, counts: np.ndarray) -> list[Hashable]:
        return self._fit.resampled(counts)

    def _written(self, points: PreferenceRules) -> LabelPoints:
        rows, is_label, worth = self._seen
        points = replace(points, form="points")
        costs = points.asp_costs(self._items).sum(axis=0)[rows]
        weights, covariance = _logistic(costs, is_label, worth)
        return LabelPoints.of(
            points,
            self._label,
            default=self._target.commonest,
            subject=self._target.subject,
            most_cost=most_cost(*weights),
            log_odds=tuple(weights.tolist()),
            covariance=tuple(map(tuple, (tuning.SHARED_TRAINING * covariance).tolist())),
        )


def _logistic(
    costs: np.ndarray, is_label: np.ndarray, worth: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The intercept and the slope on the costs, and their covariance, by Newton's method."""
    spread = costs.std() or 1.0
    back = np.array([[1, -costs.mean() / spread], [0, 1 / spread]])
    design, weights = np.column_stack([np.ones(len(costs)), costs]) @ back, np.zeros(2)
    for _ in range(30):
        chances = expit(design @ weights)
        curvature = (design.T * worth * chances * (1 - chances)) @ design + _RIDGE * np.eye(2)
        step = np.linalg.solve(
            curvature, (worth * (is_label - chances)) @ design - _RIDGE * weights
        )
        weights += step / max(1, np.abs(step).max() / 2)
    return back @ weights, back @ np.linalg.inv(curvature) @ back.T

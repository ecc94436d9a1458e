"""The models that rules are shown beside: Bradley–Terry, logistic regression, a tree, an MLP."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dvae.errors import DvaeError
from dvae.learning.dense import principal_axes
from dvae.learning.tuning import COLUMNS_SHARE, LOGISTIC_C
from dvae.symbolic.language.columns import Cells, Column, Literal, numbers
from dvae.symbolic.language.conditions import favour
from dvae.tables.items import ItemTable, no_such_column

_ALL = slice(None)
_MOST_VALUES = 32  # A column gets an indicator for each of its commonest values, up to so many.


class Feature(NamedTuple):
    """An indicator of `value`, or, where that is None, the standardised number itself."""

    attribute: str
    ordered: bool
    value: str | None
    mean: float = 0.0
    spread: float = 1.0


Parsed = Mapping[str, np.ndarray]
"""Columns whose numbers have been read already, which on a wide table is most of the work."""


def choose_features(
    items: ItemTable,
    columns: Sequence[Column],
    parsed: Parsed | None = None,
    sample: np.ndarray | slice = _ALL,
) -> tuple[Feature, ...]:
    """A linear term for each ordered column of more than two values, and else indicators."""
    features = []
    for column in columns:
        ordered = column.ordered and not column.order  # Words have no distances.
        known = _numbers(column.name, items, parsed)[sample] if ordered else np.zeros(0)
        known = known[~np.isnan(known)]
        if len(np.unique(known)) > 2:
            unit = np.abs(known).max()  # Squares of large numbers would overflow.
            mean, spread = (float(f(known / unit) * unit) for f in (np.mean, np.std))
            features.append(Feature(column.name, True, None, mean, spread or 1.0))
        else:
            cells = Cells(Column(column.name, ordered), items)
            counts = np.bincount(cells.codes + 1)[1:]
            common = np.sort(np.argsort(-counts, kind="stable")[:_MOST_VALUES])
            features += [Feature(column.name, ordered, cells.values[code]) for code in common]
    return tuple(features)


def feature_matrix(
    items: ItemTable, features: Sequence[Feature], parsed: Parsed | None = None
) -> np.ndarray:
    """[item, feature]. An unknown value is 0 in all of its column's features."""
    matrix = np.zeros((len(features), len(items.ids)))
    cells: dict[str, Cells] = {}
    for row, (name, ordered, value, mean, spread) in zip(matrix, features, strict=True):
        if name not in items.columns:
            raise DvaeError(f"{no_such_column(items, name)} The second model needs that column.")
        if value is None:
            row[:] = np.nan_to_num(_numbers(name, items, parsed) / spread - mean / spread)
            continue
        if name not in cells:
            cells[name] = Cells(Column(name, ordered), items)
        row[:] = cells[name].holds(Literal(name, "=", value))
    return matrix.T


def _numbers(name: str, items: ItemTable, parsed: Parsed | None) -> np.ndarray:
    return parsed[name] if parsed else numbers(Column(name, True), items)


@dataclass(frozen=True)
class BradleyTerry:
    """P(a beats b) = sigmoid(w·f(a) - w·f(b)), over a table's columns. It breaks rules' ties."""

    features: tuple[Feature, ...]
    weights: tuple[float, ...]

    def utilities(self, items: ItemTable) -> np.ndarray:
        """Higher is better. Rounded, so that items of equal worth tie exactly."""
        return (feature_matrix(items, self.features) @ np.array(self.weights)).round(9)

    def to_json(self) -> dict[str, Any]:
        return {"model": "bradley_terry", "features": self.features, "weights": self.weights}

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "BradleyTerry":
        return cls(tuple(Feature(*f) for f in record["features"]), tuple(record["weights"]))


class DenseInputs:
    """What the dense models see of each item, scaled so that unit weights give unit variance.

    Attributes:
        of_columns: float32 [item, axis], from the table's columns alone.
        everything: Likewise, with the table's `features` too if it has any.
    """

    def __init__(
        self,
        items: ItemTable,
        columns: Sequence[Column],
        parsed: Parsed | None = None,
        sample: np.ndarray | slice = _ALL,
    ) -> None:
        """Means, scales and axes are set on the `sample` of rows, whatever else the table holds."""
        self._features = choose_features(
            items, [c for c in columns if not c.derived], parsed, sample
        )
        matrix, self._scale = _normalised(feature_matrix(items, self._features, parsed), sample)
        self._axes = principal_axes(matrix[sample])
        self.everything = self.of_columns = matrix if self._axes is None else matrix @ self._axes
        if items.features is not None:
            given = checked_features(items)
            shares = (1 - COLUMNS_SHARE) ** 0.5, COLUMNS_SHARE**0.5
            favours = {column.name: favour(column) ** 0.5 for column in columns}
            likely = matrix * np.array([favours[f.attribute] for f in self._features], np.float32)
            both = np.hstack(
                [
                    s * _normalised(m, sample)[0]
                    for s, m in zip(shares, (given, likely), strict=True)
                ]
            )
            axes = principal_axes(both[sample])
            self.everything = both if axes is None else both @ axes

    def tie_breaker(self, weights: np.ndarray) -> BradleyTerry:
        """The model with these weights of `of_columns`, in a form that reads other tables."""
        weights = (weights if self._axes is None else self._axes @ weights) / self._scale
        rounded = weights[: len(self._features)].astype(np.float64).round(6)
        return BradleyTerry(self._features, tuple(rounded.tolist()))


def checked_features(items: ItemTable) -> np.ndarray:
    given = np.asarray(items.features)
    if given.ndim != 2 or len(given) != len(items.ids) or not np.isfinite(given).all():
        raise DvaeError(f"{items.source}: its features must be finite numbers, one row an item.")
    return given


def _normalised(matrix: np.ndarray, sample: np.ndarray | slice) -> tuple[np.ndarray, float]:
    if not matrix.shape[1]:
        return np.zeros((len(matrix), 1), np.float32), 1.0
    centred = np.ascontiguousarray(matrix - matrix[sample].mean(axis=0), np.float32)
    scale = float(np.sqrt(np.square(centred[sample]).sum(axis=1).mean())) or 1.0
    return centred / np.float32(scale), scale


def logistic_labels(inputs: np.ndarray, rows: np.ndarray, labels: Sequence[str]) -> list[str]:
    """Fits a multinomial logistic regression to these rows of inputs, and labels every row."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    if len(set(labels)) == 1:
        return [labels[0]] * len(inputs)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        model = LogisticRegression(C=LOGISTIC_C).fit(inputs[rows], np.array(labels))
    return list(model.predict(inputs).tolist())


def predict_labels(
    model: str,
    train: ItemTable,
    labels: Sequence[str],
    test: ItemTable,
    columns: Sequence[Column],
    seed: int,
) -> list[str]:
    """Fits scikit-learn's unpruned "tree", or its "mlp" of 100 hidden units, and applies it."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier
    from sklearn.tree import DecisionTreeClassifier

    features = choose_features(train, columns)
    if not features:
        return [Counter(labels).most_common(1)[0][0]] * len(test.ids)
    classifier = {
        "tree": DecisionTreeClassifier(random_state=seed),
        "mlp": MLPClassifier(random_state=seed, learning_rate_init=0.01, max_iter=300),
    }[model]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        classifier.fit(feature_matrix(train, features), np.array(labels))
    return list(classifier.predict(feature_matrix(test, features)).tolist())

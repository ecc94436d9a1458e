"""The models that rules are shown beside: Bradley–Terry, a decision tree and an MLP."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from dvae.errors import DvaeError
from dvae.symbolic.language.columns import Cells, Column, Literal
from dvae.symbolic.ranking.task import Orderings
from dvae.tables.items import ItemTable, no_such_column, take_items

_PRECISIONS = (10.0, 3.0, 1.0, 0.3, 0.1, 0.03)
_MOST_VALUES = 32  # A column gets an indicator for each of its commonest values, up to so many.


class Feature(NamedTuple):
    """An indicator of `value`, or, where that is None, the standardised number itself."""

    attribute: str
    ordered: bool
    value: str | None
    mean: float = 0.0
    spread: float = 1.0


def choose_features(items: ItemTable, columns: Sequence[Column]) -> tuple[Feature, ...]:
    """A linear term for each ordered column of more than two values, and else indicators."""
    features = []
    for column in columns:
        if column.order:  # Words have no distances.
            column = Column(column.name, ordered=False)
        cells = Cells(column, items)
        known = cells.codes[cells.codes >= 0]
        if column.ordered and len(cells.values) > 2:
            numbers = np.array([float(value) for value in cells.values])[known]
            unit = np.abs(numbers).max() or 1.0  # Squares of large numbers would overflow.
            mean, spread = (float(f(numbers / unit) * unit) for f in (np.mean, np.std))
            features.append(Feature(column.name, True, None, mean, spread or 1.0))
        else:
            common = sorted(code for code, _ in Counter(known.tolist()).most_common(_MOST_VALUES))
            features += [Feature(column.name, column.ordered, cells.values[c]) for c in common]
    return tuple(features)


def feature_matrix(items: ItemTable, features: Sequence[Feature]) -> np.ndarray:
    """[item, feature]. An unknown value is 0 in all of its column's features."""
    matrix = np.zeros((len(items.ids), len(features)))
    cells: dict[str, Cells] = {}
    for k, (name, ordered, value, mean, spread) in enumerate(features):
        if name not in items.columns:
            raise DvaeError(f"{no_such_column(items, name)} The second model needs that column.")
        if name not in cells:
            cells[name] = Cells(Column(name, ordered), items)
        if value is None:
            numbers = np.array([*map(float, cells[name].values), mean])
            matrix[:, k] = (numbers[cells[name].codes] - mean) / spread
        else:
            matrix[:, k] = cells[name].holds(Literal(name, "=", value))
    return matrix


@dataclass(frozen=True)
class BradleyTerry:
    """P(a beats b) = sigmoid(w·f(a) - w·f(b)), with a normal prior on the weights."""

    features: tuple[Feature, ...]
    weights: tuple[float, ...]

    @classmethod
    def fit(cls, items: ItemTable, columns: Sequence[Column], pairs: Orderings) -> "BradleyTerry":
        """The prior's width is the one of greatest evidence. "No preference" is half a win each."""
        features = choose_features(
            take_items(items, np.union1d(pairs.better, pairs.worse)), columns
        )
        matrix = feature_matrix(items, features)
        gaps, wins = matrix[pairs.better] - matrix[pairs.worse], 1 - pairs.ties / 2
        fits, weights = [], np.zeros(len(features))
        for precision in _PRECISIONS:
            evidence, weights = _logistic(gaps, wins, pairs.weights, precision, weights)
            fits.append((evidence, weights))
        weights = max(fits, key=lambda fit: fit[0])[1]
        return cls(features, tuple(weights.round(6).tolist()))

    def utilities(self, items: ItemTable) -> np.ndarray:
        """Higher is better. Rounded, so that items of equal worth tie exactly."""
        return (feature_matrix(items, self.features) @ np.array(self.weights)).round(9)

    def to_json(self) -> dict[str, Any]:
        return {"model": "bradley_terry", **asdict(self)}

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "BradleyTerry":
        return cls(tuple(Feature(*f) for f in record["features"]), tuple(record["weights"]))


def _logistic(
    gaps: np.ndarray, wins: np.ndarray, counts: np.ndarray, precision: float, weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """Newton's method from `weights`: Laplace's estimate of the log evidence, and the mode."""

    def loss(w: np.ndarray) -> float:
        logits = gaps @ w
        return float(counts @ (np.logaddexp(0, logits) - wins * logits) + precision * w @ w / 2)

    for _ in range(50):
        chance = (1 + np.tanh(gaps @ weights / 2)) / 2
        gradient = gaps.T @ (counts * (chance - wins)) + precision * weights
        scaled = gaps * np.sqrt(counts * chance * (1 - chance))[:, None]
        curvature = scaled.T @ scaled + precision * np.eye(len(weights))
        step = np.linalg.solve(curvature, gradient)
        if gradient @ step < 1e-9 * (before := loss(weights)):
            break
        while loss(weights - step) > before:
            step /= 2
        weights = weights - step
    return -loss(weights) - np.linalg.slogdet(curvature / precision)[1] / 2, weights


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

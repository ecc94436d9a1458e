"""Rule learning in scikit-learn's manner, on DataFrames, mappings of columns or arrays."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from dvae.errors import DvaeError
from dvae.learning.calls import learn_labels, learn_preferences
from dvae.learning.rank import broken_ties
from dvae.symbolic.language.columns import Ordered
from dvae.tables.choices import Choice
from dvae.tables.items import ItemTable
from dvae.tables.judgements import Judgements, as_judgements
from dvae.tables.read_judgements import read_judgements


class _RuleEstimator(BaseEstimator):
    """The parameters are those of `Settings`. Fitting sets `rules_` and `result_`."""

    result_: Any

    def __init__(
        self,
        *,
        form: str = "auto",
        objective: str | None = None,
        ordered: Sequence[Ordered] = (),
        nominal: Sequence[str] = (),
        forbid: Sequence[str] = (),
        background: Any = None,
        require: Any = None,
        max_conditions: int | None = None,
        max_literals: int | None = None,
        max_rules: int | None = None,
        max_levels: int | None = None,
        penalty: int | None = None,
        prove: bool = False,
        time_limit: float | None = None,
        folds: int | None = None,
        hold_out: str | None = None,
        resamples: int | None = None,
        seed: int = 0,
    ) -> None:
        self.form = form
        self.objective = objective
        self.forbid = forbid
        self.background = background
        self.require = require
        self.max_conditions = max_conditions
        self.ordered = ordered
        self.nominal = nominal
        self.max_literals = max_literals
        self.max_rules = max_rules
        self.max_levels = max_levels
        self.penalty = penalty
        self.prove = prove
        self.time_limit = time_limit
        self.folds = folds
        self.hold_out = hold_out
        self.resamples = resamples
        self.seed = seed

    def _options(self, frame: Any) -> dict[str, Any]:
        """The parameters, with pandas's categorical columns read as they declare."""
        options = self.get_params()
        told = [e if isinstance(e, str) else e[0] for e in (*self.ordered, *self.nominal)]
        for key, dtype in getattr(getattr(frame, "dtypes", None), "items", tuple)():
            name = str(key)
            decided = name == "id" or any(f"{entry}=".startswith(f"{name}=") for entry in told)
            if decided or not hasattr(dtype, "categories"):
                continue
            if dtype.ordered:
                words = [str(_cell(value)) for value in dtype.categories]
                options["ordered"] = [*options["ordered"], (name, words)]
            else:
                options["nominal"] = [*options["nominal"], name]
        return options

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.target_tags.required = True
        return tags

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        if not hasattr(self, "result_"):
            return {"text/plain": repr(self)}
        return {"text/plain": str(self.result_), "text/html": self.result_._repr_html_()}

    def _repr_html_(self) -> str | None:
        return self._repr_mimebundle_().get("text/html")


class RuleRanker(_RuleEstimator):
    """Learns preference rules from items and pairwise choices.

    Item ids are the column `id` if there is one, and else the index. Judgements are a table, which
    is read as the command reads it; or plain pairs, the winner first; or one rating for each row
    of the items.

    >>> items = {"id": list("abcd"), "price": [5, 9, 7, 3]}
    >>> ranker = RuleRanker().fit(items, [("a", "b"), ("c", "b"), ("d", "a")])
    >>> print(ranker.rules_)
    Prefer lower price (a guess).
    """

    def fit(self, items: Any, choices: Any) -> Self:
        table = _item_table(items, with_ids=True)
        self.result_ = learn_preferences(
            table, self._judgements(table, choices), **self._options(items)
        )
        self.n_features_in_ = len(table.columns)
        self.rules_ = self.result_.rules
        return self

    def predict(self, items: Any, *, break_ties: bool = False) -> np.ndarray:
        """Each row's rank: 1 is best, and ties are equal unless Bradley–Terry breaks them."""
        check_is_fitted(self)
        table = _item_table(items, with_ids=False)
        return broken_ties(self.rules_, table) if break_ties else self.rules_.ranks(table)

    def score(self, items: Any, choices: Any) -> float:
        """The share of choices that the rules respect, where a tie counts as half."""
        check_is_fitted(self)
        table = _item_table(items, with_ids=True)
        orderings = self._judgements(table, choices).orderings
        return orderings.accuracy(orderings.outcomes(self.rules_.costs(table))) or 0.0

    def _judgements(self, items: ItemTable, given: Any) -> Judgements:
        if given is None:
            raise DvaeError(
                "RuleRanker requires y to be passed, but the target y is None. Give choices."
            )
        if isinstance(given, Mapping) or hasattr(given, "columns"):
            # Beside a winner and a loser, `group` says who chose.
            grouped = "group" in given and (self.hold_out == "groups" or "winner" in given)
            return read_judgements(given, items, by="group" if grouped else None)
        if isinstance(given, Judgements) or _are_choices(given):
            return as_judgements(items, given)
        array = np.asarray(given, object)
        if array.ndim == 2 and array.shape[1] == 2:
            pairs = [Choice(str(_cell(winner)), str(_cell(loser))) for winner, loser in array]
            return Judgements.of_choices(items, pairs)
        return _ratings(items, array)


class RuleClassifier(ClassifierMixin, _RuleEstimator):
    """Learns normal rules for two or more classes. It works in pipelines and grid searches."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        table = self._table(X, reset=True)
        if y is None:
            raise DvaeError("RuleClassifier requires y to be passed, but the target y is None.")
        subject = getattr(y, "name", None)
        y = column_or_1d(y, warn=True)
        known = y[[_cell(label) is not None for label in y]]
        if known.dtype.kind in "fc" and (not np.isfinite(known).all() or (known.real % 1).any()):
            raise DvaeError("Unknown label type: y is continuous. Give classes, or use RuleRanker.")

        def by_id(values: Any, name: str) -> dict[str, str | None]:
            if np.shape(values) != (len(table.ids),):
                raise DvaeError(f"X has {len(table.ids)} rows, but {name} has {np.shape(values)}.")
            return dict(zip(table.ids, map(_cell, values), strict=True))

        labels = by_id(y, "y")
        grouping = None if groups is None else by_id(groups, "groups")
        self.result_ = learn_labels(
            table, labels, groups=grouping, subject=str(subject or ""), **self._options(X)
        )
        self.rules_ = self.result_.rules
        self.classes_ = np.unique(known)
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        places = {_cell(label): k for k, label in enumerate(self.classes_)}
        predicted = self.rules_.predict(self._table(X, reset=False))
        return self.classes_[[places[label] for label in predicted]]

    def _table(self, X: Any, *, reset: bool) -> ItemTable:
        """The columns must be as many as in `fit`. The rules then find theirs by name."""
        table = _item_table(X, with_ids=False)
        if reset:
            self.n_features_in_ = len(table.columns)
            self.__dict__.pop("feature_names_in_", None)
            if hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns):
                self.feature_names_in_ = np.array(list(table.columns), object)
        elif len(table.columns) != self.n_features_in_:
            raise DvaeError(
                f"X has {len(table.columns)} features, but RuleClassifier is expecting "
                f"{self.n_features_in_} features as input. Give the columns that it was fitted on."
            )
        return table


def _cell(value: Any) -> str | None:
    """A value as a table spells it. pandas widens whole numbers to floats, which is undone."""
    if isinstance(value, str):
        return value or None
    if value is None or str(value) in ("nan", "NaN", "<NA>", "NaT"):
        return None
    if isinstance(value, float | np.floating) and abs(float(value)) < 1e15 and value.is_integer():
        return str(int(value))
    return str(value)


def _columns(frame: Any) -> dict[str, tuple[str | None, ...]]:
    if (isinstance(frame, Mapping) or hasattr(frame, "columns")) and not issparse(frame):
        names = list(getattr(frame, "columns", frame))
        if len(set(map(str, names))) < len(names):
            raise DvaeError("Two columns have the same name. Rename one.")
        columns = {str(name): tuple(map(_cell, frame[name])) for name in names}
    else:
        try:
            array = (
                frame
                if isinstance(frame, np.ndarray) or issparse(frame)
                else np.asarray(frame, object)
            )
            array = check_array(array, dtype=None, ensure_all_finite=False)
        except (TypeError, ValueError) as error:
            raise DvaeError(
                f"Give a DataFrame, a mapping of columns or a 2-D array. {error}"
            ) from error
        columns = {f"x{k}": tuple(map(_cell, cells)) for k, cells in enumerate(array.T)}
    if len(set(map(len, columns.values()))) != 1:
        raise DvaeError("Expected one or more columns, all of the same length.")
    return columns


def _item_table(frame: Any, *, with_ids: bool) -> ItemTable:
    if isinstance(frame, ItemTable):
        return frame
    columns = _columns(frame)
    rows = range(len(next(iter(columns.values()))))
    index = frame.index if hasattr(frame, "iloc") else rows
    given = columns.pop("id", None) or tuple(map(_cell, index))
    ids = tuple(map(str, given if with_ids else rows))
    if len(set(ids)) < len(ids):
        raise DvaeError("Two items have the same id. Give each its own, in the index or in `id`.")
    return ItemTable(ids, columns)


def _are_choices(given: Any) -> bool:
    return isinstance(given, Sequence) and all(isinstance(row, Choice) for row in given)


def _ratings(items: ItemTable, array: np.ndarray) -> Judgements:
    if array.shape != (len(items.ids),) or len(array) == 1:
        raise DvaeError(
            f"Got {array.size} sample(s) in y for {len(items.ids)} items. Give pairs of a winner "
            "and a loser, or one rating for each of two or more items."
        )
    cells = zip(items.ids, map(_cell, array), strict=True)
    try:
        rated = {item: float(cell) for item, cell in cells if cell is not None}
    except ValueError as error:
        raise DvaeError(f"Unknown label type: ratings must be numbers ({error}).") from error
    return Judgements.of_ratings(items, list(rated), list(rated.values()))

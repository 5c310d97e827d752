"""Steps of a model that must learn from a fold's training rows only."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

_MOST_LEVELS = 30


class OneHotAndScale(TransformerMixin, BaseEstimator):
    """A 0/1 column for each common level of a text column, then the numbers, standardised.

    A ColumnTransformer does the same, but takes longer than boosting fifty stumps.
    """

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.numbers_ = [name for name, dtype in X.dtypes.items() if dtype.kind in "iufMm"]
        self.levels_ = {
            name: X[name].value_counts(dropna=False).index[:_MOST_LEVELS].sort_values()
            for name in X.columns.drop(self.numbers_)
        }
        self.means_, self.spreads_ = 0.0, 1.0
        if self.numbers_:
            scaler = StandardScaler().fit(self._numbers(X))
            self.means_, self.spreads_ = scaler.mean_, scaler.scale_
        return self

    def transform(self, X: pd.DataFrame) -> NDArray:
        parts = []
        for name, levels in self.levels_.items():
            codes, found = pd.factorize(X[name], use_na_sentinel=False)
            parts.append(levels.get_indexer(found)[codes, None] == np.arange(len(levels)))
        return np.hstack([*parts, (self._numbers(X) - self.means_) / self.spreads_])

    def _numbers(self, X: pd.DataFrame) -> NDArray:
        return np.reshape([_as_floats(X[name]) for name in self.numbers_], (-1, len(X))).T


def _as_floats(column: pd.Series) -> NDArray:
    if column.dtype.kind == "M":
        column = column - pd.Timestamp(0, tz=column.dt.tz)
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    return column.to_numpy(float, na_value=np.nan)


class FillWithMode(TransformerMixin, BaseEstimator):
    """Fill each column's empty cells with its commonest value, for columns of any type."""

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.modes_ = {name: column.mode()[0] for name, column in X.items() if column.count()}
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.fillna(self.modes_)


class ClassWeighted(ClassifierMixin, BaseEstimator):
    """Fit `estimator` with row weights that give every class the same total."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any) -> Self:
        weights = compute_sample_weight("balanced", pd.factorize(np.asarray(y))[0])
        self.estimator_ = clone(self.estimator).fit(X, y, sample_weight=weights)
        self.classes_ = self.estimator_.classes_
        return self

    def predict_proba(self, X: Any) -> NDArray:
        return self.estimator_.predict_proba(X)

    def predict(self, X: Any) -> NDArray:
        return self.estimator_.predict(X)

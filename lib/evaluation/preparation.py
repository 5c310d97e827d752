"""Pipeline steps, which learn from a fold's training rows only."""

from typing import Any, Self

import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler


def one_hot_and_scale(X: pd.DataFrame) -> ColumnTransformer:
    """Text becomes 0/1 columns and numbers are standardised. Only X's column types are read."""
    numbers, dates = (X.select_dtypes(kind).columns.tolist() for kind in ("number", "datetime"))
    text = X.columns.drop(numbers + dates).tolist()
    one_hot = OneHotEncoder(sparse_output=False, handle_unknown="ignore", max_categories=30)
    steps = [("text", one_hot, text), ("numbers", StandardScaler(), numbers)]
    return ColumnTransformer([*steps, ("dates", FunctionTransformer(_days), dates)])


def _days(dates: pd.DataFrame) -> pd.DataFrame:
    return (dates - pd.Timestamp(0)) / pd.Timedelta(days=1)


class FillWithMode(TransformerMixin, BaseEstimator):
    """Fill each column's empty cells with its commonest value, for columns of any type."""

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.modes_ = {name: column.mode()[0] for name, column in X.items() if column.count()}
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.fillna(self.modes_)

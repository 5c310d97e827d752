"""Columns made from others that would mislead a model as they stand.

New rows come after every date in training, so a raw date would hand them all the class rate of the
last few weeks. What does recur is the time between two dates, and the place in a day, week or year.
Text that is mostly one-offs would be left out whole, with the few values that matter.
"""

from itertools import combinations
from typing import Any

import pandas as pd

from lib.core.encoding import is_identifier, kind_of

Recipes = dict[str, dict[str, Any]]  # by the new column's name: "how", and the columns it is "of"
_MOST_PAIRED = 5  # of more dates, each is paired only with the main one
_COMMON_ROWS, _COMMON_SHARE, _RARE = 20, 0.1, "(a rare value)"


def main_date(X: pd.DataFrame) -> Any:
    """Of the columns of dates that are nearly full, the latest: when the row came about."""
    dates = [name for name in _dates(X) if X[name].count() >= 0.9 * len(X)]
    return dates[-1] if dates else None


def _dates(X: pd.DataFrame) -> list:
    """The earliest first."""
    dates = [name for name in X if X[name].dtype.kind == "M" and X[name].nunique() > 1]
    return sorted(dates, key=lambda name: X[name].median().value)


def recipes_for(X: pd.DataFrame) -> Recipes:
    recipes = {} if (main := main_date(X)) is None else _from_dates(X, main)
    for name in [name for name in X if kind_of(X[name]) == "text"]:
        counts = X[name].value_counts()
        common = counts[counts >= _COMMON_ROWS]
        if is_identifier(len(counts), counts.sum()) and common.sum() >= _COMMON_SHARE * len(X):
            levels = sorted(common.index.tolist(), key=str)
            recipes[f"{name} (common values)"] = {"how": "common", "of": [name], "levels": levels}
    return {name: recipe for name, recipe in recipes.items() if name not in X}


def _from_dates(X: pd.DataFrame, main: Any) -> Recipes:
    dates, when = _dates(X), X[main].dt
    n_years = (X[main].max() - X[main].min()).days / 365
    has_part = {
        "hour": when.hour.nunique() > 2,
        "weekday": when.day.nunique() >= 20,  # monthly dates have none to speak of
        "month": n_years > 2.9,  # over a shorter span, a season cannot be told from a trend
        "year": n_years >= 10,  # as for a date of birth
    }
    recipes = {
        f"{part} of {main}": {"how": part, "of": [main]} for part in has_part if has_part[part]
    }
    for pair in combinations(dates, 2):
        if len(dates) <= _MOST_PAIRED or main in pair:
            recipes["days from {} to {}".format(*pair)] = {"how": "days", "of": list(pair)}
    return recipes


def replaced_dates(X: pd.DataFrame) -> list:
    """The dates that no model should see as they are."""
    return [] if main_date(X) is None else _dates(X)


def with_derived(X: pd.DataFrame, recipes: Recipes) -> pd.DataFrame:
    absent = {name: _derive(X, **recipes[name]) for name in recipes if name not in X}
    return X.assign(**absent) if absent else X


def _derive(X: pd.DataFrame, how: str, of: list, levels: Any = None) -> pd.Series:
    if how == "common":
        return X[of[0]].where(X[of[0]].isin(levels) | X[of[0]].isna(), _RARE)
    dates = [pd.to_datetime(X[name], utc=True) for name in of]  # an empty column has no type
    if how == "days":
        return (dates[1] - dates[0]) / pd.Timedelta(days=1)
    return getattr(dates[0].dt, "day_of_week" if how == "weekday" else how).astype(float)

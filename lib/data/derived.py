"""Columns made from others that would mislead a model as they stand.

New rows come after every date in training, so a raw date would hand them all the class rate of the
last few weeks. What does recur is the time between two dates, and the place in a day, week or year.
Text that is mostly one-offs would be left out whole, with the few values that matter.
"""

import re
from itertools import combinations
from typing import Any

import pandas as pd

from lib.core.encoding import is_identifier, kind_of

Recipes = dict[str, dict[str, Any]]  # by the new column's name: "how", and the columns it is "of"
_BIRTH = re.compile(r"(?i)birth|(^|[\W_])(dob|born)($|[\W_])")
_MOST_PAIRED = 5  # of more dates, each is paired only with the main one
_COMMON_ROWS, _COMMON_SHARE, _RARE = 20, 0.1, "(a rare value)"


def _years(X: pd.DataFrame) -> pd.DataFrame:
    """Each column of dates as fractional years, the earliest column first."""
    dates = {name: X[name].dt for name in X if X[name].dtype.kind == "M" and X[name].count()}
    years = pd.DataFrame({name: at.year + at.day_of_year / 366 for name, at in dates.items()})
    return years[years.median().sort_values(kind="stable").index]


def _span(years: pd.Series) -> float:
    """Without the few cells that are mistyped, or stand for "never"."""
    return years.quantile(0.98) - years.quantile(0.02)


def replaced_dates(X: pd.DataFrame) -> list:
    """Those that no model should see as they are. New rows' dates of birth are like the old."""
    return [name for name in _years(X) if X[name].nunique() > 1 and not _BIRTH.search(str(name))]


def main_date(X: pd.DataFrame) -> Any:
    """The column that best says when a row came about, or None.

    Dates of what came before or may come after, such as a sign-up or an expiry, spread wider than
    it does. Of the nearly full columns that spread least, it is the earliest.
    """
    years, full = _years(X), [n for n in replaced_dates(X) if X[n].count() >= 0.9 * len(X)]
    spans = {name: _span(years[name]) or float("inf") for name in full}
    return next((name for name in full if spans[name] <= 1.25 * min(spans.values())), None)


def recipes_for(X: pd.DataFrame) -> Recipes:
    recipes, years, main = Recipes(), _years(X), main_date(X)
    for name in replaced_dates(X):
        has_part = {
            "hour": X[name].dt.hour.nunique() > 2,
            "weekday": X[name].dt.day.nunique() >= 20 or X[name].hasnans,  # it shows the gaps too
            "month": _span(years[name]) > 2.8,  # over less, a season cannot be told from a trend
        }
        for part in filter(has_part.get, has_part):
            recipes[f"{part} of {name}"] = {"how": part, "of": [name]}
    for pair in combinations(years, 2):
        if years.shape[1] <= _MOST_PAIRED or main in pair:
            recipes["days from {} to {}".format(*pair)] = {"how": "days", "of": list(pair)}
    for name in [name for name in X if kind_of(X[name]) == "text"]:
        counts = X[name].value_counts()
        common = counts[counts >= _COMMON_ROWS]
        if is_identifier(len(counts), counts.sum()) and common.sum() >= _COMMON_SHARE * len(X):
            levels = sorted(common.index.tolist(), key=str)
            recipes[f"{name} (common values)"] = {"how": "common", "of": [name], "levels": levels}
    return {name: recipe for name, recipe in recipes.items() if name not in X}


def with_derived(X: pd.DataFrame, recipes: Recipes) -> pd.DataFrame:
    absent = {name: _derive(X, **recipes[name]) for name in recipes if name not in X}
    return X.assign(**absent) if absent else X


def _derive(X: pd.DataFrame, how: str, of: list, levels: Any = None) -> pd.Series:
    if how == "common":
        return X[of[0]].where(X[of[0]].isin(levels) | X[of[0]].isna(), _RARE)
    first, *other = (pd.to_datetime(X[name], utc=True) for name in of)  # even if it is empty
    if how == "days":
        return (other[0] - first) / pd.Timedelta(days=1)
    if how == "hour":  # a date without a time of day has none
        return first.dt.hour.astype(float).mask(first == first.dt.normalize())
    return (first.dt.month if how == "month" else first.dt.day_of_week).astype(float)

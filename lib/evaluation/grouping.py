"""Which rows belong together as the records of one person or thing.

Tables here hold floats, with text numbered and NaN for an empty cell. No rule reads the row order.
"""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtrc

from lib.core.twins import LARGEST_GROUP
from lib.ensemble.bagging import Bagging
from lib.evaluation.metrics import areas, threshold_counts
from lib.evaluation.splits import repeated_kfold

ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|index|rownames)$)|[a-z](Id|ID)$")
_PERSON_NAME = re.compile(
    r"(?i)name|(subject|patient|person|participant|customer|client|user|account)[\W_]?"
    r"(id|no|nr|nbr|num|number|code|name)?"
)
_LARGEST_TEXT = 0.5  # one pollster may well hold a third of all polls
_FEWEST_GROUPS, _MANY_GROUPS = 20, 50
_FOLDS, _MOST_VALUES_TRIED, _MOST_ROWS_TRIED, _MUCH_BETTER = 5, 1_000, 6_000, 0.1


def joined(groups: NDArray, column: pd.Series) -> NDArray:
    """Groups that also keep together the rows with one value of `column`; empty is no value."""
    values = pd.factorize(column)[0]
    known, n_groups = values >= 0, groups.max() + 1
    size = n_groups + values.max() + 1
    links = coo_array((np.ones(known.sum()), (groups[known], n_groups + values[known])), [size] * 2)
    return connected_components(links, directed=False)[1][groups]


def _is_named(name: Any) -> bool:
    return bool(ID_NAME.search(str(name)) or _PERSON_NAME.fullmatch(str(name)))


def named_entities(table: pd.DataFrame) -> list:
    """The columns that are called an ID or the like, and have many repeated values."""
    named = filter(_is_named, table)
    return [name for name in named if (table[name].value_counts() > 1).sum() >= _FEWEST_GROUPS]


def find_entity(table: pd.DataFrame, kinds: dict, is_positive: NDArray) -> Any:
    """The column that most plainly names a person or thing with several rows, or None.

    It is called so, or it behaves so. One sign is that its rows share their label; another, that
    they are more alike in label than rows with neighbouring values, unlike a measurement's. Where
    it has many values, attributes that its rows share, as a patient keeps a sex, count too,
    and so does a column that they nearly share.
    A date or timestamp stands for an event, but only where its rows show a sign in their labels.
    If no column is plainly one, those with a sign are put to a model.
    """
    ranks, doubtful = {}, {}
    for name in [name for name in table if kinds[name] in ("number", "text", "date")]:
        by_value = pd.Series(is_positive).groupby(table[name].to_numpy()).agg(["size", "sum"])
        repeated = by_value[by_value["size"] > 1]
        if len(repeated) < _FEWEST_GROUPS:
            continue
        signs = _label_signs(*repeated.to_numpy(float).T)
        is_code, is_date = bool((by_value.index % 1 == 0).all()), kinds[name] == "date"
        n_rows, largest = repeated["size"].sum(), repeated["size"].max() / len(table)
        gathers = signs > 0 and is_code and n_rows >= 0.9 * by_value["size"].sum()
        if gathers and largest <= (_LARGEST_TEXT if kinds[name] == "text" else LARGEST_GROUP):
            doubtful[name] = len(repeated)
        is_named, is_widespread = _is_named(name), signs > 0 and 2 * n_rows >= len(table)
        could_name = (is_named or is_code or is_widespread) and (signs or not is_date)
        if not could_name or largest > LARGEST_GROUP:
            continue
        behaves = signs == 2
        if not behaves and len(repeated) >= _MANY_GROUPS:
            behaves = _n_attributes(table, name) >= (1 if signs else 3)
            behaves = behaves or (gathers and _stays_put(table, name))
        if is_named or behaves:
            ranks[name] = (signs > 0, not is_date, is_named, behaves, is_code, n_rows)
    if ranks:
        return max(ranks, key=ranks.__getitem__)
    finest_first = sorted(doubtful, key=doubtful.__getitem__, reverse=True)
    return next((name for name in finest_first if _is_recognised(table, name, is_positive)), None)


def _label_signs(sizes: NDArray, positives: NDArray) -> int:
    """From each value's rows and positive rows, in the order of the values."""
    rates = positives / sizes
    # The chances that two rows differ in label: with one value, neighbouring ones, or any.
    within = np.mean(2 * positives * (sizes - positives) / (sizes * (sizes - 1)))
    next_door = np.mean(rates[1:] + rates[:-1] - 2 * rates[1:] * rates[:-1])
    anywhere = 2 * rates.mean() * (1 - rates.mean())
    # A chi-square test of each value against the next.
    pair_sizes, pair_positives = sizes[1:] + sizes[:-1], positives[1:] + positives[:-1]
    spread = pair_positives * (pair_sizes - pair_positives) / (pair_sizes - 1)
    mixed = spread > 0
    statistics = (np.diff(rates) ** 2 * sizes[1:] * sizes[:-1])[mixed] / spread[mixed]
    # For a rare class it is enough that the values' rates vary by as much as their mean.
    is_marked = next_door - within > min(0.1 * next_door, 2 * rates.mean() ** 2)
    clusters = is_marked and chdtrc(mixed.sum() / 2, statistics.sum() / 2) < 1e-3
    is_fixed = within < 0.1 * anywhere and min(positives.sum(), np.sum(sizes - positives)) >= 20
    return int(clusters) + int(is_fixed)


def _stays_put(table: pd.DataFrame, name: Any) -> bool:
    """Whether some column varies less within a value than to the next, like a storm's month."""
    by_value = table.drop(columns=name).rank().groupby(table[name])
    within, means = by_value.var().mean(), by_value.mean()[by_value.size() > 1]
    return bool((within < (means.diff() ** 2).mean() / 2).any())


def _is_recognised(table: pd.DataFrame, name: Any, is_positive: NDArray) -> bool:
    """Whether a model without this column still does much better on values that it has met.

    The other columns then tell its values apart, as a population does a state.
    """
    rng, column = np.random.default_rng(0), table[name].to_numpy()
    some_values = rng.permutation(np.unique(column[~np.isnan(column)]))[:_MOST_VALUES_TRIED]
    rows = np.lexsort((is_positive, pd.util.hash_pandas_object(table, index=False)))
    rows = rng.permutation(rows[np.isin(column[rows], some_values)])[:_MOST_ROWS_TRIED]
    X, y, values = table.drop(columns=name).to_numpy()[rows], is_positive[rows], column[rows]
    if not X.size or min(len(set(values[y])), len(set(values[~y]))) < _FOLDS:
        return False

    def ranking(groups: NDArray | None) -> NDArray:
        """(AUC, AUPR) over all folds."""
        scores, model = np.empty(len(y)), Bagging(n_estimators=15, random_state=0)
        for train, test in repeated_kfold(y, _FOLDS, 1, groups=groups):
            scores[test] = model.fit(X[train], y[train]).predict_proba(X[test])[:, 1]
        return np.array(areas(*threshold_counts(y, scores)[1:]))

    on_new_values = np.maximum(ranking(values), [0.5, y.mean()])  # less than guessing is bad luck
    return bool(max(ranking(None) - on_new_values) >= _MUCH_BETTER)


def _n_attributes(table: pd.DataFrame, name: Any) -> int:
    """How many coarser columns are constant within each value, and jump from value to value."""
    column = table[name].dropna()
    repeated = column[column.duplicated(keep=False)]
    first, last = (
        table.loc[repeated.drop_duplicates(keep=end).sort_values().index[:500]]
        for end in ("first", "last")
    )
    is_fixed = np.mean(first.to_numpy() == last.to_numpy(), axis=0) >= 0.95
    fixed = first.loc[:, is_fixed]
    jumps = (fixed.diff().abs() > 0).sum()
    return int(np.sum(jumps >= np.maximum(0.1 * len(fixed), 2 * fixed.nunique())))

"""Rows that agree in every column."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def twin_groups(X: Any) -> NDArray:
    """A number for each row, shared by identical rows."""
    table = pd.DataFrame(X)
    if not table.shape[1]:
        return np.zeros(len(table), np.int64)
    return table.groupby(list(table), dropna=False, sort=False).ngroup().to_numpy()


def true_copies(X: NDArray, labels: NDArray) -> NDArray:
    """`twin_groups` if twins share their label far beyond chance; else a group for each row."""
    twins = twin_groups(X)
    by_group = pd.Series(labels).groupby(twins)
    n_repeated, n_mixed = np.sum(by_group.size() > 1), np.sum(by_group.min() < by_group.max())
    two_rows_differ = 1 - np.sum((np.bincount(labels) / len(labels)) ** 2)
    return twins if n_mixed < 0.1 * two_rows_differ * n_repeated else np.arange(len(twins))


def without_common(twins: NDArray, most_rows: float) -> NDArray:
    """The same groups, but each row of a larger one on its own: such rows will come again."""
    is_common = np.bincount(twins)[twins] > most_rows
    return pd.factorize(np.where(is_common, -1 - np.arange(len(twins)), twins))[0]

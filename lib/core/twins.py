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


def without_common(twins: NDArray, most_rows: float) -> NDArray:
    """The same groups, but each row of a larger one on its own: such rows will come again."""
    is_common = np.bincount(twins)[twins] > most_rows
    return pd.factorize(np.where(is_common, -1 - np.arange(len(twins)), twins))[0]

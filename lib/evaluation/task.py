"""Turning a user's table into a two-class problem that can be cross-validated."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from lib.data.datasets import Dataset
from lib.errors import InputError
from lib.evaluation.audit import CONSTANT, IDENTIFIER, Audit, audit

_FEWEST_ROWS = 10


@dataclass
class Task:
    data: Dataset  # the positive class against the rest, without constant and ID-like columns
    positive: Any
    audit: Audit
    twins: NDArray
    too_small: list  # classes with too few distinct rows to be tested
    k_neighbors: int  # what SMOTE can afford in a fold within a fold


def rare_class_task(table: Dataset, positive: Any, n_splits: int) -> Task:
    """The task of finding `positive`, by default the rarest class that is large enough to test."""
    needed = max(_FEWEST_ROWS, n_splits)
    candidates = table.counts.index[table.counts >= needed].tolist()[:-1]
    wanted = candidates[0] if positive is None and candidates else table.label(positive)
    found = audit(
        table.X, table.y, None if positive is None and wanted == table.minority else wanted
    )
    data = table.without(found.columns(IDENTIFIER, CONSTANT)).against_rest(wanted)
    label = wanted if len(table.counts) == 2 else str(wanted)
    for name, count in _distinct_rows(data.y, found.groups).items():
        if count < needed:
            raise InputError(
                f"Class {name!r} has {count} distinct rows, and cross-validation needs {needed}. "
                "Identical rows count once, since they share a fold."
            )
    sizes = _distinct_rows(table.y, found.groups)
    k_neighbors = min(5, _distinct_rows(data.y, found.groups).min() // 3 - 1)
    return Task(
        data, label, found, found.groups, sizes.index[sizes < needed].tolist(), int(k_neighbors)
    )


def _distinct_rows(y: pd.Series, twins: NDArray) -> pd.Series:
    return pd.Series(twins).groupby(y.to_numpy(), sort=False).nunique()

"""What in a table could make a model look better than it is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import fisher_exact

from lib.evaluation.metrics import class_number
from lib.tree.columns import FEW_VALUES
from lib.tree.estimator import DecisionTree
from lib.tree.training import TrainingSet

LEAK, REPEATS, MISSINGNESS = "leak", "repeated rows", "telling missingness"
CONSTANT, IDENTIFIER = "constant", "ID-like"
_LEAK_ERRORS = 0.1  # of those made by never, or always, predicting the class
_SMALLEST_CLASS = 10  # fewer rows can be told apart by chance
_MISSING_GAP, _SIGNIFICANCE = 0.2, 0.01
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|index)$)|[a-z](Id|ID)$")


@dataclass(frozen=True)
class Finding:
    kind: str
    column: Any  # None if it concerns whole rows
    detail: str
    label: Any = None  # the class that a leak gives away


@dataclass(repr=False)
class Audit:
    """A sequence of findings; empty, and so false, for a clean table."""

    findings: list[Finding]
    groups: NDArray  # equal for rows that agree in every column that is not ID-like

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.findings)

    def __len__(self) -> int:
        return len(self.findings)

    def __repr__(self) -> str:
        return self.to_frame().to_string(index=False) if self else "The audit found nothing."

    def columns(self, *kinds: str) -> list:
        """The columns with a finding of one of these kinds."""
        return [found.column for found in self if found.kind in kinds and found.column is not None]

    def to_frame(self) -> pd.DataFrame:
        rows = [(f.kind, "" if f.column is None else f.column, f.detail) for f in self]
        return pd.DataFrame(rows, columns=["Finding", "Column", "Detail"])


def audit(X: Any, y: Any, positive: Any = None) -> Audit:
    """Find leaking columns, repeated rows, telling missingness, and constant and ID-like columns.

    A leak is a column that alone removes 90% of the errors about a class, on rows held out. A
    measurement that isolates just one of several classes counts only if that class is `positive`
    (by default the smallest), since honest measurements often do so.
    """
    data = TrainingSet.of(X, y)
    matrix, encoder = data.rows.matrix, data.rows.encoder
    sizes, focus = data.class_weights(), class_number(data.classes, positive)
    if positive is None and sizes[0] == sizes[-1]:
        focus = -1
    findings, useful = [], []
    for position, name in enumerate(encoder.names):
        values, is_number = matrix[:, position], encoder.kinds[position] == "number"
        if position in encoder.ignored or (is_number and _is_serial(name, values)):
            findings.append(Finding(IDENTIFIER, name, "It has fewer than two rows per value."))
        elif len(pd.unique(values)) == 1:
            detail = "It is empty." if np.isnan(values[0]) else "Every row has the same value."
            findings.append(Finding(CONSTANT, name, detail))
        else:
            useful.append(position)
    groups = twin_groups(matrix[:, useful])
    distinct = np.flatnonzero(~pd.Series(groups * len(sizes) + data.labels).duplicated())
    leaks = [_leak(data, position, distinct, focus) for position in useful]
    gaps = [_telling_missingness(data, position, len(useful)) for position in useful]
    found = [*leaks, _repeats(groups, distinct), *gaps, *findings]
    return Audit([finding for finding in found if finding], groups)


def twin_groups(X: Any) -> NDArray:
    """A number for each row, shared by identical rows."""
    table = pd.DataFrame(X)
    if not table.shape[1]:
        return np.zeros(len(table), np.int64)
    return table.groupby(list(table), dropna=False, sort=False).ngroup().to_numpy()


def _is_serial(name: Any, values: NDArray) -> bool:
    """Whole numbers that count the rows, or that rarely repeat and are called an ID."""
    if len(values) < 20 or not (values == np.round(values)).all():
        return False
    n_distinct = len(pd.unique(values))
    counts_rows = np.ptp(values) < 1.1 * len(values) or (np.diff(values) > 0).all()
    if n_distinct == len(values) and counts_rows:
        return True
    return 2 * n_distinct > len(values) and bool(_ID_NAME.search(str(name)))


def _leak(data: TrainingSet, position: int, distinct: NDArray, focus: int) -> Finding | None:
    values, encoder = data.rows.matrix[:, [position]], data.rows.encoder
    levels = pd.unique(values[:, 0])
    is_few = len(levels) <= FEW_VALUES
    is_coded = encoder.multiway[position] or (is_few and not (levels % 1 > 0).any())
    # A many-valued column would otherwise be credited for remembering repeated rows.
    rows = np.arange(len(values)) if is_few else distinct
    rows = np.random.default_rng(0).permutation(rows)
    rows = rows[np.argsort(data.labels[rows], kind="stable")]  # alternate rows are then stratified
    values, truth = values[rows], data.labels[rows]
    sizes = np.bincount(truth, minlength=len(data.classes))
    at_stake = np.minimum(sizes, len(truth) - sizes)
    if at_stake.max() < _SMALLEST_CLASS:
        return None
    tree = DecisionTree("entropy", 12, categorical="all" if encoder.multiway[position] else "auto")
    predicted = np.empty_like(truth)
    for half in (0, 1):
        tree.fit(values[half::2], truth[half::2])
        predicted[1 - half :: 2] = tree.predict(values[1 - half :: 2])
    wrong = predicted != truth
    errors = np.bincount(np.append(truth[wrong], predicted[wrong]), minlength=len(sizes))
    judged = at_stake >= _SMALLEST_CLASS
    given = np.flatnonzero(judged & (errors <= _LEAK_ERRORS * at_stake))
    if not len(given) or not (is_coded or focus in given or len(given) == judged.sum()):
        return None
    label = focus if focus in given else given[0]
    return Finding(
        LEAK,
        encoder.names[position],
        f"Alone it tells class {data.classes.by_rarity[label]} from the rest, with "
        f"{errors[label]:,} errors in two-fold cross-validation.",
        data.classes.by_rarity.tolist()[label],
    )


def _repeats(groups: NDArray, distinct: NDArray) -> Finding | None:
    n_groups = groups.max() + 1
    if n_groups == len(groups):
        return None
    conflicts = np.count_nonzero(np.bincount(groups[distinct]) > 1)
    detail = f"Of {len(groups):,} rows, {n_groups:,} are distinct"
    ending = f"; {conflicts:,} of those came with more than one label." if conflicts else "."
    return Finding(REPEATS, None, detail + ending)


def _telling_missingness(data: TrainingSet, position: int, n_columns: int) -> Finding | None:
    missing = np.isnan(data.rows.matrix[:, position])
    sizes = np.bincount(data.labels)
    inside = np.bincount(data.labels[missing], minlength=len(sizes))
    outside, others = missing.sum() - inside, len(missing) - sizes
    for label in np.flatnonzero(abs(inside / sizes - outside / others) >= _MISSING_GAP):
        empty, totals = np.array([inside[label], outside[label]]), [sizes[label], others[label]]
        if fisher_exact([empty, totals - empty]).pvalue * n_columns * len(sizes) < _SIGNIFICANCE:
            here, there = empty / totals
            name = data.classes.by_rarity[label]
            detail = f"Empty in {here:.0%} of class {name} and {there:.0%} of the other rows."
            return Finding(MISSINGNESS, data.rows.encoder.names[position], detail)
    return None

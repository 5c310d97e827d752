"""Plainer columns for models of many trees, in which no single split needs to be exact."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lib.core.training import Rows, TrainingSet
from lib.tree.columns import MOST_LEVELS, most_levels

_QUANTILES = np.linspace(0, 1, MOST_LEVELS - 1)  # one level is left for gaps


def round_numbers(data: TrainingSet) -> TrainingSet:
    """The same rows with few enough values in each column to count them, if the table is large.

    A number moves to the nearest quantile. The classes weigh equally in these, so the steps are
    finest where a rare class lies, however narrow its range.
    """
    old = data.rows
    if most_levels(len(old.matrix)) < MOST_LEVELS:
        return data
    matrix, weights = old.matrix.copy("F"), 1 / np.bincount(data.labels)[data.labels]
    for at in np.flatnonzero(~old.encoder.multiway):
        present = ~np.isnan(matrix[:, at])
        values = matrix[present, at]
        if len(np.unique(values)) >= MOST_LEVELS:
            matrix[present, at] = _to_nearest_quantile(values, weights[present])
    return replace(data, rows=Rows(matrix, old.encoder, old.table))


def _to_nearest_quantile(values: NDArray, weights: NDArray) -> NDArray:
    distinct, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    # Repeats are damped, so that a common value, such as 0, cannot use up the quantiles.
    ranks = np.cumsum(np.bincount(which, weights) / np.sqrt(counts))
    kept = np.unique(distinct[ranks.searchsorted(_QUANTILES * ranks[-1])])
    return kept[np.searchsorted(kept[:-1] / 2 + kept[1:] / 2, distinct, "right")][which]


def order_levels(data: TrainingSet, categorical: Any = "auto") -> TrainingSet:
    """The same rows, with text of few levels also read as the rarest class's rate at each level.

    A branch per level leaves few rows for the splits below it; a cut in that order leaves more.
    """
    old = data.rows.encoder
    texts = {at for at in old.levels if old.kinds[at] == "text" and old.multiway[at]}
    texts -= set(old._positions(categorical))
    if not texts:
        return data
    encoder = replace(old, multiway=old.multiway.copy(), rates=dict(old.rates))
    matrix, present = data.rows.matrix.copy("F"), data.weights > 0
    hits, overall = present & (data.labels == 0), np.mean(data.labels[present] == 0)
    for at in sorted(texts):
        n_codes = len(old.levels[at]) + 2  # the last two are "missing" and "never seen"
        codes = np.nan_to_num(matrix[:, at], nan=-2).astype(int) % n_codes
        rates = (np.bincount(codes, hits, n_codes) + overall) / (
            np.bincount(codes, present, n_codes) + 1
        )
        rates += 1e-9 * np.arange(n_codes)  # levels of equal rate can still be told apart
        encoder.multiway[at], encoder.rates[at], matrix[:, at] = False, (0, rates), rates[codes]
    return replace(data, rows=Rows(matrix, encoder, data.rows.table))

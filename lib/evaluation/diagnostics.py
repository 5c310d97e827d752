"""Further questions about a model: its threshold, calibration, stability and use of columns."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from lib.ensemble.bagging import UnderBagging
from lib.evaluation.experiment import evaluate, seeded_for_run
from lib.evaluation.metrics import score, threshold_counts
from lib.evaluation.splits import Split, repeated_kfold
from lib.evaluation.workers import run_all
from lib.tree.estimator import DecisionTree


def best_threshold(is_positive: NDArray, scores: NDArray, metric: str) -> float:
    """The threshold that maximises "F-measure" or "G-mean", midway between two scores."""
    levels, true, false = threshold_counts(is_positive, scores)
    values = {
        "F-measure": 2 * true / (true + false + true[-1]),
        "G-mean": true * (false[-1] - false),
    }[metric]
    return float(levels[values.argmax() :][:2].mean())


def tuned_thresholds(
    model: Any,
    X: pd.DataFrame,
    y: pd.Series,
    training_sets: list[NDArray],
    metric: str,
    positive: Any,
    groups: NDArray | None = None,
    seed: int = 0,
) -> list[float]:
    """For each training set, the best threshold in a three-fold cross-validation inside it."""
    thresholds = []
    for rows in training_sets:
        folds = repeated_kfold(y.iloc[rows], 3, 1, seed, None if groups is None else groups[rows])
        inner = evaluate({"inner": model}, X.iloc[rows], y.iloc[rows], folds, positive=positive)
        thresholds.append(best_threshold(*inner.pooled("inner"), metric))
    return thresholds


def calibration(is_positive: NDArray, scores: NDArray, min_rows: int = 20) -> pd.DataFrame:
    """Mean probability against the observed share, in bins that are finer near 0."""
    rows = pd.DataFrame({"Predicted": scores, "Observed": is_positive})
    bins = np.minimum(np.sqrt(scores) * 10, 9).astype(int)
    for high in range(9, 0, -1):  # a bin with too few rows joins the one below
        if np.sum(bins == high) < min_rows:
            bins[bins == high] -= 1
    return rows.groupby(bins).mean()


def column_strengths(X: pd.DataFrame, y: pd.Series) -> pd.Series:
    """The Hellinger distance of each column's best single split."""
    stump = DecisionTree("hellinger", max_depth=1)
    return pd.Series({name: stump.fit(X[[name]], y).nodes(0)[0].gain for name in X})


def instability(model: Any, X: pd.DataFrame, y: pd.Series, splits: list[Split], seed: int) -> list:
    """Per split, the share of test rows on which two fits disagree, each on a balanced bag."""
    return run_all(
        _disagreement, [(model, X, y, *split, [seed, i]) for i, split in enumerate(splits)]
    )


def _disagreement(
    model: Any, X: pd.DataFrame, y: pd.Series, train: NDArray, test: NDArray, seed: list[int]
) -> float:
    bagging = UnderBagging(model, n_estimators=2, random_state=seed)
    first, second = bagging.fit(X.iloc[train], y.iloc[train]).estimators_
    return float(np.mean(first.predict(X.iloc[test]) != second.predict(X.iloc[test])))


def permutation_importances(
    model: Any,
    X: pd.DataFrame,
    y: pd.Series,
    splits: list[Split],
    columns: list,
    positive: Any,
    seed: int = 0,
) -> pd.DataFrame:
    """The test AUPR lost when one column is shuffled: a row per split, a column per column."""
    tasks = [
        (seeded_for_run(model, run), X, y, *split, columns, positive, seed)
        for run, split in enumerate(splits)
    ]
    return pd.DataFrame(run_all(_shuffle_losses, tasks), columns=columns)


def _shuffle_losses(
    model: Any,
    X: pd.DataFrame,
    y: pd.Series,
    train: NDArray,
    test: NDArray,
    columns: list,
    positive: Any,
    seed: int,
) -> list[float]:
    model = clone(model).fit(X.iloc[train], y.iloc[train])
    rows, truth = X.iloc[test], (y.iloc[test] == positive).to_numpy()
    position, rng = model.classes_.tolist().index(positive), np.random.default_rng(seed)

    def aupr(shuffled: list) -> float:
        table = rows.copy(deep=False)
        for name in shuffled:
            table[name] = rows[name].array.take(rng.permutation(len(rows)))
        return score(truth, truth, model.predict_proba(table)[:, position], positive=True)["AUPR"]

    whole = aupr([])
    return [whole - aupr([name]) for name in columns]

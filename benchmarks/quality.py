"""Our models beside other libraries', all at their default settings, on public tables."""

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from imblearn import ensemble as imblearn
from joblib import cpu_count
from lightgbm import LGBMClassifier
from numpy.typing import NDArray
from scipy.stats import wilcoxon
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, log_loss
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

import lib
from benchmarks import public_sets
from benchmarks.tables import markdown, publish, record
from benchmarks.workloads import generated

FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
LARGE = ["DAAG/nassCDS", "carData/MplsStops", "generated"]  # the reporting half's largest, whole


def text_columns(X: pd.DataFrame) -> list[str]:
    return X.select_dtypes(exclude="number").columns.tolist()


def catboost(X: pd.DataFrame) -> Any:
    """It reads text itself, but refuses a gap in it."""
    text = text_columns(X)
    name_gaps = FunctionTransformer(lambda rows: rows.fillna(dict.fromkeys(text, "missing")))
    quiet = {"verbose": False, "allow_writing_files": False}
    return make_pipeline(name_gaps, CatBoostClassifier(cat_features=text, thread_count=1, **quiet))


def on_categories(model: Any, X: pd.DataFrame) -> Any:
    """For a library that splits pandas' categories itself."""
    types = {name: X[name].astype("category").dtype for name in text_columns(X)}
    return make_pipeline(FunctionTransformer(lambda rows: rows.astype(types)), model)


def on_numbers(*steps: Any) -> Any:
    """For a library that needs numbers: text is one-hot encoded, gaps are filled and flagged."""
    one_hot = OneHotEncoder(handle_unknown="ignore", max_categories=50, sparse_output=False)
    text = make_column_selector(dtype_exclude="number")
    fill = SimpleImputer(strategy="median", add_indicator=True)
    return make_pipeline(make_column_transformer((one_hot, text), remainder=fill), *steps)


SEED = {"random_state": 0}
MODELS: dict[str, Callable[[pd.DataFrame], Any]] = {
    "lib.Blend": lambda X: lib.Blend(**SEED),
    "lib.GradientBoosting": lambda X: lib.GradientBoosting(**SEED),
    "lib.Bagging": lambda X: lib.Bagging(**SEED),
    "lib.UnderBagging": lambda X: lib.UnderBagging(n_estimators=100, **SEED),
    "CatBoost": catboost,
    "LightGBM": lambda X: on_categories(LGBMClassifier(n_jobs=1, verbose=-1), X),
    "XGBoost": lambda X: on_categories(XGBClassifier(n_jobs=1, enable_categorical=True), X),
    "RandomForest": lambda X: on_numbers(RandomForestClassifier(**SEED)),
    "BalancedRandomForest": lambda X: on_numbers(imblearn.BalancedRandomForestClassifier(**SEED)),
    "BalancedBagging": lambda X: on_numbers(imblearn.BalancedBaggingClassifier(None, 100, **SEED)),
    "EasyEnsemble": lambda X: on_numbers(imblearn.EasyEnsembleClassifier(**SEED)),
    "LogisticRegression": lambda X: on_numbers(StandardScaler(), LogisticRegression(max_iter=1000)),
}


def calibration_error(is_member: NDArray, proba: NDArray) -> float:
    """The mean gap between promised and observed rate, over tenths of the rows by probability."""
    tenths = np.array_split(np.argsort(proba, kind="stable"), 10)
    return np.mean([abs(proba[rows].mean() - is_member[rows].mean()) for rows in tenths])


def scores(y: NDArray, proba: NDArray) -> dict[str, float]:
    """From out-of-fold probabilities. Every class but the commonest counts equally."""
    minorities = range(1, proba.shape[1])
    tests = [test for _, test in FOLDS.split(y, y)]
    aupr = [average_precision_score(y[t] == k, proba[t, k]) for t in tests for k in minorities]
    return {
        "AUPR": np.mean(aupr),
        "Log loss": log_loss(y, proba.clip(1e-4) / proba.clip(1e-4).sum(axis=1, keepdims=True)),
        "Calibration error": np.mean([calibration_error(y == k, proba[:, k]) for k in minorities]),
    }


def measure(model: str, X: pd.DataFrame, y: NDArray) -> dict[str, float]:
    proba = np.zeros((len(y), y.max() + 1))
    start = time.process_time()
    for train, test in FOLDS.split(X, y):
        fitted = MODELS[model](X).fit(X.iloc[train], y[train])
        proba[test] = fitted.predict_proba(X.iloc[test])
    seconds = time.process_time() - start
    return scores(y, proba) | {"CPU seconds": seconds}


def summarise(results: pd.DataFrame) -> str:
    aupr = results.pivot(index="Set", columns="Model", values="AUPR")
    is_numeric = aupr.index.isin(public_sets.NUMERIC)
    by_model = results.groupby("Model")
    table = pd.DataFrame(
        {
            "Mean AUPR": aupr.mean().map("{:.3f}".format),
            f"{is_numeric.sum()} numeric tables": aupr[is_numeric].mean().map("{:.3f}".format),
            f"{(~is_numeric).sum()} raw tables": aupr[~is_numeric].mean().map("{:.3f}".format),
            "Mean rank": aupr.rank(axis=1, ascending=False).mean().round(1),
            "Log loss": by_model["Log loss"].mean().map("{:.3f}".format),
            "Calibration error": by_model["Calibration error"].mean().map("{:.3f}".format),
            "CPU seconds": by_model["CPU seconds"].sum().map("{:.0f}".format),
        }
    )
    text = markdown(table.sort_values("Mean rank").reset_index())
    if {"lib.Blend", "CatBoost"} <= set(aupr):
        gains = (aupr["lib.Blend"] - aupr["CatBoost"]).sort_values()
        gains.index = gains.index.str.replace(r".*/|\..*", "", regex=True)  # no folder or suffix
        worst = ", ".join(f"{name} ({gain:+.3f})" for name, gain in gains.head(3).items())
        text += (
            f"\n\nBlend's AUPR minus CatBoost's is {gains.mean():+.3f} on average (standard error "
            f"{gains.sem():.3f}). Blend is ahead on {(gains > 0).sum()} of {len(gains)} tables "
            f"(Wilcoxon p = {wilcoxon(gains).pvalue:.2g}), and does worst on {worst}."
        )
    return text


def measure_table(name: str, models: list[str]) -> list[dict]:
    print(name, file=sys.stderr)
    X, y = public_sets.load(name)
    return [{"Set": name, "Model": model, **measure(model, X, y.to_numpy())} for model in models]


def measure_large(name: str) -> dict[str, str]:
    """One fit of each model, scored on the rows held back."""
    X, y = generated(125_000) if name == "generated" else public_sets.load(name, max_rows=None)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, random_state=0, stratify=y)
    row = {"Table": name.split("/")[-1], "Training rows": f"{len(y):,}"}
    for model in ("lib.Blend", "lib.GradientBoosting", "CatBoost", "LightGBM"):
        start = time.process_time()
        fitted = MODELS[model](X).fit(X, y)
        seconds = time.process_time() - start
        aupr = average_precision_score(y_test, fitted.predict_proba(X_test)[:, 1])
        row[model] = f"{aupr:.3f} in {seconds:.1f} s"
    return row


def warm_up() -> None:
    """Set a worker to one thread, and see that no model is charged for compiling or importing."""
    warnings.simplefilter("ignore")
    X, y = generated(500)
    for make in MODELS.values():
        make(X).fit(X, y).predict_proba(X)
    threadpool_limits(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=public_sets.HALVES, default="reporting")
    parser.add_argument(
        "--models", nargs="+", choices=MODELS, default=MODELS, help="the others keep their results"
    )
    given = parser.parse_args()
    with ProcessPoolExecutor(cpu_count(), initializer=warm_up) as pool:
        each_table = partial(measure_table, models=list(given.models))
        for rows in pool.map(each_table, public_sets.names(given.half)):
            results = record(f"quality-{given.half}", rows, keys=["Set", "Model"])
        publish(f"quality-{given.half}", summarise(results))
        if given.half == "reporting":
            publish("large", markdown(pd.DataFrame(pool.map(measure_large, LARGE))))


if __name__ == "__main__":
    main()

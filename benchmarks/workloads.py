"""The tables that the speed benchmark times. Every library gets the same numeric columns."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from lib import audit
from lib.data.course import STAND_INS
from lib.data.datasets import load

SIZES = (1_000, 100_000, 1_000_000)
COLUMNS = {"continuous": 20, "few-valued": 20, "wide": 100}
Workload = tuple[str, pd.DataFrame, np.ndarray]


def generated(kind: str, n_rows: int, seed: int = 0) -> Workload:
    """A 10% minority with 1% label noise; few-valued columns are cut into eight levels."""
    X, y = make_classification(
        n_rows, COLUMNS[kind], n_informative=10, weights=[0.9], random_state=seed
    )
    if kind == "few-valued":
        X = np.clip(np.floor(2 * X / X.std(axis=0)), -4, 3)
    return f"{kind} {n_rows:,}", pd.DataFrame(X).add_prefix("x"), y


def _as_numbers(X: pd.DataFrame) -> pd.DataFrame:
    """Peers refuse NaN, so -9 marks an empty cell."""
    return pd.DataFrame(pd.get_dummies(X).fillna(-9).to_numpy(float)).add_prefix("x")


def course_sets() -> Iterator[Workload]:
    """Minority against the rest, without leaks."""
    for name in (*STAND_INS, "abalone"):
        data = load(name)
        leaks = audit(data.X, data.y).columns("leak")
        X = data.without(leaks + ["age"] * (data.name == "Covid19HDDT.csv")).X
        yield data.name, _as_numbers(X), (data.y == data.minority).to_numpy(int)


def further_sets() -> Iterator[Workload]:
    """Two other kinds of table: mostly one-hot columns, and six classes."""
    for name in ("hypothyroid", "satimage"):
        data = load(name)
        yield name, _as_numbers(data.X), pd.factorize(data.y)[0]


def workloads(max_rows: int, ending: str = "") -> Iterator[Workload]:
    yield from (each for each in (*course_sets(), *further_sets()) if each[0].endswith(ending))
    for n_rows in (size for size in SIZES if size <= max_rows):
        for kind in COLUMNS:
            if f"{kind} {n_rows:,}".endswith(ending):
                yield generated(kind, n_rows)

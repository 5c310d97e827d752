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


def course_sets() -> Iterator[Workload]:
    """Minority against the rest, without leaks. Peers refuse NaN, so -9 marks an empty cell."""
    for name in (*STAND_INS, "abalone"):
        data = load(name)
        leaks = audit(data.X, data.y).columns("leak")
        X = data.without(leaks + ["age"] * (data.name == "Covid19HDDT.csv")).X
        X = pd.DataFrame(pd.get_dummies(X).fillna(-9).to_numpy(float)).add_prefix("x")
        yield data.name, X, (data.y == data.minority).to_numpy(int)


def workloads(max_rows: int) -> Iterator[Workload]:
    yield from course_sets()
    for n_rows in (size for size in SIZES if size <= max_rows):
        for kind, n_columns in COLUMNS.items():
            if n_rows * n_columns <= 20_000_000:
                yield generated(kind, n_rows)

"""Ours beside each peer: same data and settings, one thread, median CPU time after warm-up."""

import argparse
import subprocess
import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import lib
from benchmarks.tables import RESULTS, markdown, publish
from benchmarks.workloads import SIZES, generated, workloads

GOALS = {
    "Tree fit": 5, "Tree fit, height 5": 5, "Tree predict": 1,
    "Bagging fit": 10, "Bagging predict": 5, "Bagging predict_proba": 0,
    "AdaBoost fit": 25, "AdaBoost predict": 10,
    "EasyEnsemble fit": 10, "RUSBoost fit": 10, "RUSBoost fit, peer stalled": 0,
    "SMOTEBoost fit": 8, "SMOTE": 2,
}  # fmt: skip
SLOW = 2.0  # seconds; a slower peer is timed once, on the array alone


def pairs(smoteboost_only: bool, shorten: bool = False) -> dict[str, tuple[Any, Any]]:
    """With `shorten` both sides get about a tenth of the members, where the peer is slowest."""
    n_trees, n_rounds, n_subsets = (11, 5, 1) if shorten else (101, 50, 10)
    if smoteboost_only:
        from imbens.ensemble import SMOTEBoostClassifier

        peer = SMOTEBoostClassifier(n_estimators=n_rounds, random_state=0)
        return {"SMOTEBoost fit": (lib.SMOTEBoost(None, n_rounds, random_state=0), peer)}

    from imblearn import ensemble, over_sampling

    class Persistent(ensemble.RUSBoostClassifier):
        """Goes on after a round that is no better than chance, so that both sides run 50."""

        def _boost(self, number: int, X: Any, y: Any, weights: Any, random_state: Any) -> tuple:
            result = super()._boost(number, X, y, weights, random_state)
            return (weights, 0.0, 0.5) if result[0] is None else result

    return {
        "Tree fit": (lib.DecisionTree(), DecisionTreeClassifier(random_state=0)),
        "Tree fit, height 5": (lib.DecisionTree(max_depth=5), DecisionTreeClassifier(max_depth=5)),
        "Bagging fit": (  # every column at every node, as the peer does
            lib.UnderBagging(lib.DecisionTree(), n_trees, random_state=0),
            ensemble.BalancedBaggingClassifier(n_estimators=n_trees, random_state=0),
        ),
        "AdaBoost fit": (lib.AdaBoostM1(), AdaBoostClassifier(random_state=0)),
        "EasyEnsemble fit": (
            lib.EasyEnsemble(n_subsets=n_subsets, random_state=0),
            ensemble.EasyEnsembleClassifier(n_subsets, random_state=0),
        ),
        "RUSBoost fit": (lib.RUSBoost(random_state=0), Persistent(random_state=0)),
        "RUSBoost fit, peer stalled": (
            lib.RUSBoost(random_state=0),
            ensemble.RUSBoostClassifier(random_state=0),
        ),
        "SMOTE": (lib.SMOTE(random_state=0), over_sampling.SMOTE(random_state=0)),
    }


def race(*contenders: Callable, budget: float = 1.0) -> list[float]:
    """Median seconds of each, taking turns so that all meet the same machine."""
    times: list[list[float]] = []
    while len(times) < 25 and np.sum(times) < (budget if len(times) >= 3 else 2 * SLOW):
        times.append([])
        for contender in contenders:
            start = time.process_time()
            contender()
            times[-1].append(time.process_time() - start)
    return np.median(times, axis=0).tolist()


def measure(max_rows: int, only: str, only_data: str) -> Iterator[dict]:
    for data, frame, y in workloads(max_rows, only_data):
        inputs = {"array": np.ascontiguousarray(frame), "DataFrame": frame}
        shorten = data == f"wide {SIZES[-1]:,}"
        for work, (ours, peer) in pairs(only == "SMOTEBoost", shorten).items():
            if not work.startswith(only):
                continue
            steps = {work: ("fit_resample" if work == "SMOTE" else "fit", y)}
            for method in ("predict", "predict_proba"):
                if (predicting := work.replace("fit", method)) in GOALS.keys() - {work}:
                    steps[predicting] = (method,)
            for step, (method, *labels) in steps.items():
                theirs = 0.0
                for interface, X in inputs.items():
                    calls = [partial(getattr(each, method), X, *labels) for each in (ours, peer)]
                    if theirs > SLOW:
                        (mine,) = race(calls[0])
                    else:
                        mine, theirs = race(*calls)
                    row = {"Data": data, "Work": step, "Input": interface}
                    rounds = [len(getattr(each, "estimators_", [1])) for each in (ours, peer)]
                    row |= {
                        "Ours": mine,
                        "Peer": theirs,
                        "Our members": rounds[0],
                        "Peer's members": rounds[1],
                    }
                    print(*row.values(), sep="\t", file=sys.stderr)
                    yield row


def ratio_table(times: pd.DataFrame) -> str:
    """The lower of the array's and the DataFrame's ratio; bold where it misses the goal."""
    times = times.assign(Ratio=times["Peer"] / times["Ours"])
    ratios = times.groupby(["Data", "Work"], sort=False)["Ratio"].min()
    rows: dict[str, dict] = {"Goal": {work: goal or "–" for work, goal in GOALS.items()}}
    for (data, work), ratio in ratios.items():
        goal = GOALS[work]
        if data == "Covid19HDDT.csv" and work.startswith("Tree fit"):
            goal = 3
        elif work == "SMOTE" and data.endswith(("100,000", "1,000,000")):
            goal = 1
        text = f"{np.floor(ratio * 10) / 10:.1f}" if ratio < 30 else f"{int(ratio)}"
        rows.setdefault(data, {})[work] = text if ratio >= goal else f"**{text}**"
    table = pd.DataFrame.from_dict(rows, "index").loc[list(rows), list(GOALS)]
    return markdown(table.fillna("–").rename_axis("Data").reset_index())


def growth(max_rows: int) -> str:
    """Time at a fixed height as the rows grow tenfold, and the peak memory of an unpruned fit."""
    rows = []
    for kind in ("continuous", "few-valued"):
        data = [generated(kind, max_rows // share)[1:] for share in (100, 10, 1)]
        data = [(np.ascontiguousarray(X), y) for X, y in data]
        fits = [partial(lib.DecisionTree(max_depth=5).fit, *each) for each in data]
        seconds = race(*fits, budget=15)  # a quotient of two noisy times needs more calls
        tracemalloc.start()
        lib.DecisionTree().fit(*data[-1])
        peak = tracemalloc.get_traced_memory()[1] / data[-1][0].nbytes
        tracemalloc.stop()
        steps = [
            f"{seconds[i] * 1000:,.0f} ms ({seconds[i] / seconds[i - 1]:.1f}×)" for i in (1, 2)
        ]
        rows.append([kind, f"{seconds[0] * 1000:.1f} ms", *steps, f"{peak:.1f}× the input"])
    sizes = [f"{len(y):,} rows" for _, y in data]
    return markdown(pd.DataFrame(rows, columns=["20 columns", *sizes, "Peak memory, unpruned"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--max-rows", type=int, choices=SIZES, default=SIZES[-1])
    parser.add_argument(
        "--peer-python", default=".venv-peer/bin/python", help="has imbalanced-ensemble"
    )
    parser.add_argument("--only", default="", help="measure again just the work that starts so")
    parser.add_argument("--data", default="", help="and just the tables whose name ends so")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    X, y = generated("continuous", 300)[1:]
    for pair in pairs(given.only == "SMOTEBoost").values():
        for model in pair:
            warm_up = getattr(model, "fit_resample", None) or model.fit
            warm_up(X, y)
    with threadpool_limits(1):
        times = pd.DataFrame(measure(given.max_rows, given.only, given.data))
        if given.only or given.data:
            times = pd.concat([pd.read_csv(RESULTS / "speed.csv"), times])
            times = times.groupby(["Data", "Work", "Input"], sort=False).last().reset_index()
        else:
            publish("growth", growth(max(given.max_rows, 100_000)))
    times.round(6).to_csv(RESULTS / "speed.csv", index=False)
    publish("speed", ratio_table(times))
    if not given.only:
        options = ["--only", "SMOTEBoost", "--max-rows", str(given.max_rows), "--data", given.data]
        subprocess.run([given.peer_python, "-m", "benchmarks.speed", *options], check=True)


if __name__ == "__main__":
    main()

import html
import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lib.report import catalog

COMMAND = [Path(sys.executable).with_name("imbalance-report"), "run"]
QUICK = ["05", "--set", "n_runs=2"]


def run(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=900, **options
    )


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    done = run(*QUICK, "--out", folder, "--jobs", 1)
    assert done.returncode == 0, done.stderr
    return folder


def test_a_second_run_with_more_workers_gives_the_same_bytes(earlier, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/__init__.py").write_text("raise ImportError('the wrong lib')")
    assert run(*QUICK, "--out", "again", "--jobs", 3, cwd=tmp_path).returncode == 0
    assert contents(tmp_path / "again") == contents(earlier)
    assert pd.read_csv(earlier / "result/pruning_runs.csv")["Run"].max() == 2


def test_a_dask_cluster_gives_the_same_bytes(earlier, tmp_path):
    from distributed import LocalCluster

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as cluster:
        done = run(*QUICK, "--out", tmp_path, "--scheduler", cluster.scheduler_address)
        assert done.returncode == 0, done.stderr
        assert cluster.scheduler.n_tasks > 0
    assert contents(tmp_path) == contents(earlier)


def test_a_scheduler_that_does_not_answer(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = run(*QUICK, "--out", tmp_path, "--scheduler", f"127.0.0.1:{closed.getsockname()[1]}")
    assert done.returncode == 1 and "No Dask scheduler answers" in done.stderr


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("01 --set max_height=[2]", "Did you mean 'max_heights'"),
        ("01 --set max_heights=[2,0]", "max_heights must be a list"),
        ("01 --set max_heights=[2", "not valid YAML"),
        ("bagging --set n_runs=ten", "n_runs must be a whole number"),
        ("03 --set n_estimators=[11]", "n_estimators must be a whole number"),
        ("03 --set seed", "NAME=VALUE"),
        ("boosting", "does not name one notebook"),
        ("02 --data-dir nowhere", "has no Covid.csv"),
        ("your-data --set data_path=absent.csv --set target=y", "06_your_data failed: Cannot read"),
        ("03 05 --set target=Ring", "Did you mean 'Rings'"),
    ],
)
def test_a_mistake_gets_a_short_error_and_loses_nothing(earlier, arguments, message):
    before = contents(earlier)
    done = run(*arguments.split(), "--out", earlier)
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr
    assert contents(earlier) == before


def test_an_interrupted_run_loses_nothing(earlier):
    before = contents(earlier)
    command = [*COMMAND, "03", "05", "--out", earlier, "--jobs", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if " took " in line)
        process.send_signal(signal.SIGTERM)
        assert "Interrupted" in process.stderr.read()
    assert process.returncode == 130 and contents(earlier) == before


@pytest.mark.parametrize(
    "option, message",
    [
        (["-y", "max_hieghts: [2]"], "Did you mean 'max_heights'"),
        (["-p", "max_heights", "[2]"], "-y"),
    ],
)
def test_plain_papermill_refuses_what_it_would_run_wrongly(tmp_path, option, message):
    notebook = catalog.notebooks()["01_part_a_hddt"]
    command = [sys.executable, "-m", "papermill", notebook, tmp_path / "out.ipynb", *option]
    environment = os.environ | {"IMBALANCE_OUT": str(tmp_path), "JUPYTER_PREFER_ENV_PATH": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode and message in done.stderr.strip().splitlines()[-1]
    assert not (tmp_path / "result").exists()


def test_a_users_awkward_table_in_every_notebook_that_takes_one(tmp_path):
    rng, n = np.random.default_rng(0), 300
    label = rng.choice(["=1+1", "<b>ok</b>", "$a$ | #b"], n, p=[0.12, 0.58, 0.3])
    table = pd.DataFrame(
        {
            "$ in $": (rng.normal(size=n) + 2 * (label == "=1+1")).round(2),
            "=cmd|x": rng.choice(["_a_", "*b*", "", "[c](d)"], n),
            "<b>day</b>": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 9, n), "D"),
            "#paid": (label == "=1+1") * 1,
            "ref": [f"r{i}" for i in range(n)],
            "kind": label,
        }
    )
    pd.concat([table, table[:40]]).to_csv(
        tmp_path / "my table.csv", sep=";", decimal=",", index=False
    )
    settings = [
        "data_path=my table.csv",
        "target=Kind",
        "n_runs=2",
        "n_repeats=1",
        "n_estimators=5",
    ]
    done = run("01", "02", "03", "06", "--out", "out", "--set", *settings, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    page = (tmp_path / "out/report.html").read_text("utf-8")
    text = html.unescape(re.sub("<[^>]+>", "", page))
    assert "<b>" not in page
    for name in ("$ in $", "=cmd|x", "<b>day</b>", "$a$ | #b", "Suspected leak: “#paid”"):
        assert name in text
    assert "'=cmd|x" in (tmp_path / "out/result/own_columns.csv").read_text()
    assert not any(b'"stderr"' in data for data in contents(tmp_path / "out/notebooks").values())


def test_help_loads_nothing_heavy():
    code = "import sys, lib.report.cli; print({'numpy', 'numba', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"

"""Keeping measurements in benchmarks/results, and their tables in the docs."""

import re
from pathlib import Path

import pandas as pd

RESULTS = Path(__file__).with_name("results")
DOCS = Path(__file__).parents[1] / "docs"


def record(name: str, rows: list[dict], keys: list[str]) -> pd.DataFrame:
    """All the measurements on file, once these have replaced any with the same keys."""
    path = RESULTS / f"{name}.csv"
    results = pd.DataFrame(rows)
    if path.exists():
        results = pd.concat([pd.read_csv(path), results])
    results = results.groupby(keys, sort=False).last().reset_index()
    results.to_csv(path, index=False, float_format="%.5g")
    return results


def markdown(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.astype(object).to_numpy()]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def publish(name: str, text: str, page: str = "benchmarks.md") -> None:
    print(text)
    block = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    old = (DOCS / page).read_text("utf-8")
    (DOCS / page).write_text(block.sub(lambda at: f"{at[1]}{text}\n{at[2]}", old, 1), "utf-8")

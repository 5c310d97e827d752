"""Writing a benchmark's tables into docs/benchmarks.md, their one home."""

import re
from pathlib import Path

import pandas as pd

RESULTS = Path(__file__).with_name("results")
PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"


def markdown(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.astype(object).to_numpy()]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def publish(name: str, text: str) -> None:
    print(text)
    block = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    page = block.sub(lambda match: f"{match[1]}{text}\n{match[2]}", PAGE.read_text("utf-8"), 1)
    PAGE.write_text(page, "utf-8")

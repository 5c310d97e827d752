"""What a notebook reports through: checked parameters in, numbered exhibits and files out."""

import json
import os
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import Image
from IPython.display import display as show
from matplotlib.figure import Figure

from lib.data.datasets import Dataset, load
from lib.data.locations import home
from lib.errors import InputError
from lib.evaluation.runs import Runs
from lib.plots.style import to_png
from lib.report import catalog, display, prose
from lib.report.session import Session
from lib.report.store import Bundle, to_json

DPI = 140
_LIBRARIES = ["imbalance-report", "numpy", "numba", "pandas", "scipy", "scikit-learn", "matplotlib"]


class Report:
    """Checks the parameters in `namespace`, and holds every file back until `finish`."""

    def __init__(self, notebook: str, namespace: dict[str, Any], chapter: str = "") -> None:
        self.name, self.chapter = catalog.resolve(notebook), chapter and f"{chapter}."
        names = catalog.parameters(self.name)
        for cell in namespace.get("In", []):
            if cell.startswith("# Parameters\n"):  # papermill's, which only warns of a misspelling
                catalog.refuse_unknown(catalog.assigned(cell), names, self.name)
        if unset := [name for name in names if name not in namespace]:
            raise InputError(f"{unset[0]} is not set. Run the parameters cell, or use Run All.")
        self.parameters = {key: catalog.checked(key, namespace[key], self.name) for key in names}
        namespace.update(self.parameters)
        self.session = Session(self.name, namespace)
        self.data: dict[str, str] = {}
        self.files: dict[str, bytes] = {}
        self.notices: list[str] = []
        self.exhibits: dict[str, list] = {"Table": [], "Figure": []}
        self.headline: Any = None

    def load(self, name: str, data_path: Any = None, target: Any = None, **reading: Any) -> Dataset:
        """Load a data set, record its checksum, and say so if it stands in for another."""
        data = load(name, None if data_path is None else str(data_path), target, **reading)
        self.data[data.name] = data.fingerprint
        if data.notice:
            self.notices.append(data.notice)
            display.say(f"> **Open data.** {data.notice}")
        return data

    def reserve_findings(self) -> None:
        """Keep this place for the findings, which `finish` fills in."""
        self.headline = display.say("*The last cell puts the findings here.*", display_id=True)

    def _numbered(self, kind: str, identity: Any, caption: str) -> str:
        seen = self.exhibits[kind]
        if identity not in seen:  # running a cell again keeps its number
            seen.append(identity)
        return f"**{kind} {self.chapter}{seen.index(identity) + 1}.** {caption}"

    def table(
        self,
        table: Runs | pd.DataFrame,
        caption: str,
        metrics: list[str] | None = None,
        most_rows: int = 40,
        appendix: bool = False,
    ) -> None:
        """Show runs as mean ± standard deviation, or a frame as it is."""
        table = prose.score_table(table, metrics) if isinstance(table, Runs) else table
        if len(table) > most_rows:
            caption += f" These are the first {most_rows} of {len(table):,} rows."
        text = prose.markdown_table(table.head(most_rows))
        caption = self._numbered("Table", self.session.next_place(), caption)
        display.say(caption, text, metadata={"role": "table", "appendix": appendix})

    def figure(self, figure: Figure, name: str, alt: str, finding: str) -> None:
        """Show a figure; its caption is the finding, then `alt`, which says what is drawn."""
        png = self.files[f"figures/{name}.png"] = to_png(figure, DPI)
        show(Image(png, width=int(figure.get_figwidth() * DPI) * 100 // DPI, alt=alt))
        caption = self._numbered("Figure", name, f"{finding} {alt}")
        display.say(caption, metadata={"role": "figure caption"})

    def save(self, table: Runs | pd.DataFrame, name: str) -> None:
        """Keep result/<name>.csv, or for runs <name>_results.csv and <name>_runs.csv."""
        if isinstance(table, Runs):
            self.save(table.summary(), f"{name}_results")
            self.save(table.table, f"{name}_runs")
        else:
            text = table.map(_cell).to_csv(index=False, lineterminator="\n")
            self.files[f"result/{name}.csv"] = text.encode()

    def keep(self, files: dict[str, bytes]) -> None:
        """Keep other files, each by its path within the report's folder."""
        self.files |= files

    def finish(self, *findings: str) -> None:
        """Put the findings at the top and write all files, if the run was whole and consistent."""
        edits = self.session.check()
        summary = {"notices": self.notices, "findings": list(filter(None, findings))}
        if self.headline:
            bullets = "\n".join(f"- {finding}" for finding in summary["findings"])
            self.headline.update(display.markdown("**Findings**", bullets), raw=True)
        self.files[f"result/{self.name}.json"] = to_json(summary)
        entry = {
            "parameters": json.loads(to_json(catalog.public(self.parameters))),
            "data": self.data,
            "versions": {library: version(library) for library in _LIBRARIES},
            "files": sorted(self.files),
        }
        bundle, chosen = Bundle({self.name: entry}, self.files), os.environ.get("IMBALANCE_OUT")
        folder = Path(chosen) if chosen else bundle.destination(edits)
        bundle.save(folder)
        if not chosen and folder != home():
            display.say(f"This run's tables and figures are in `runs/{folder.name}/`.")


def _cell(value: Any) -> Any:
    """Rounded, so that machines agree; and never a formula to a spreadsheet."""
    if isinstance(value, float):
        return round(value, 6) + 0.0
    is_formula = isinstance(value, str) and re.match(r"\s*[=+\-@](?![\d.]+$)", value)
    return f"'{value}" if is_formula else value

"""Reading finished parts back from result/, for the overview notebook."""

import json
import os
from pathlib import Path

import pandas as pd

from lib.data.locations import home
from lib.report import catalog, display, prose
from lib.report.store import MANIFEST, read_manifest


class Overview:
    """The report beside the notebook or in the working directory, or else the committed one."""

    def __init__(self) -> None:
        places = [Path(os.environ.get("IMBALANCE_OUT", ".")), Path(".."), home()]
        self.folder = next((place for place in places if (place / MANIFEST).exists()), home())
        self.manifest = read_manifest(self.folder)
        self.manifest.pop(catalog.OVERVIEW, None)
        self.parts = {
            name: json.loads((self.folder / "result" / f"{name}.json").read_text(encoding="utf-8"))
            for name in self.manifest
        }

    def findings(self, titles: dict[str, str]) -> None:
        """Any notices, then each part's leading finding."""
        notices = dict.fromkeys(note for part in self.parts.values() for note in part["notices"])
        bullets = [
            f"- **[{title}]({name}.ipynb).** {self.parts[name]['findings'][0]}"
            for number, title in titles.items()
            if (name := catalog.resolve(number)) in self.parts
        ]
        display.say(*(f"> **Open data.** {notice}" for notice in notices), "\n".join(bullets))

    def exhibits(self, number: str) -> None:
        """A part's headline table and figure."""
        if (part := self.parts.get(catalog.resolve(number))) is None:
            display.say("*This part was not run.*")
            return
        display.show_table(**part["table"])
        figure = part["figure"]
        png = (self.folder / figure["path"]).read_bytes()
        display.show_figure(png, figure["caption"], figure["alt"])

    def inputs(self) -> None:
        rows = [
            (
                name[:2],
                ", ".join(entry["data"]),
                ", ".join(
                    f"{k} = {v}" for k, v in entry["parameters"].items() if v not in (None, [])
                ),
            )
            for name, entry in self.manifest.items()
        ]
        table = pd.DataFrame(rows, columns=["Notebook", "Data", "Parameters"])
        display.show_table(prose.markdown_table(table), "The inputs of this report.")

"""From settings to a finished report, which replaces the last one only if every step succeeds."""

import sys
import tempfile
from pathlib import Path
from typing import Any

from lib.report.catalog import OVERVIEW
from lib.report.execution import Executor
from lib.report.render import render
from lib.report.store import Bundle, read_manifest


def run(settings: dict[str, dict[str, Any]], out: Path | None, n_jobs: int) -> Path:
    """Run each named notebook with its parameters; return the folder that holds the report."""
    import lib.ensemble.bagging  # noqa: F401  Compiles it all once here, not in every notebook.

    with tempfile.TemporaryDirectory(prefix="imbalance-") as name:
        scratch = Path(name)
        executor = Executor(scratch, n_jobs)
        fresh = executor.run({name: given for name, given in settings.items() if name != OVERVIEW})
        folder = out or fresh.destination()
        names = sorted({*settings, *read_manifest(folder)})
        if OVERVIEW in names:
            (Bundle.load(folder, without=settings) | fresh).save(scratch / OVERVIEW)
            fresh |= executor.run({OVERVIEW: {}})
        paths = [f"notebooks/{name}.ipynb" for name in names]
        notebooks = {
            Path(path).stem: fresh.files.get(path) or (folder / path).read_bytes()
            for path in paths
            if path in fresh.files or (folder / path).exists()
        }
        print("Rendering HTML and PDF", file=sys.stderr)
        fresh.files |= render(notebooks, scratch)
        fresh.save(folder)
    return folder

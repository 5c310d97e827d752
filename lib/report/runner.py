"""Run notebooks with papermill, aside, and publish their results only if all succeed."""

import logging
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import nbformat
import papermill
from tqdm import tqdm

from lib.errors import InputError
from lib.report import catalog, render
from lib.report.store import Bundle, read_manifest

# The kernel must be this environment's, and must not import a `lib` from its working directory.
_KERNEL_ENVIRONMENT = {"JUPYTER_PREFER_ENV_PATH": "1", "PYTHONSAFEPATH": "1"}


def run(settings: dict[str, dict[str, Any]], out: Path | None) -> Path:
    """Run each named notebook with its parameters; return the folder that holds the report."""
    os.environ.update(_KERNEL_ENVIRONMENT)
    parts = {name: given for name, given in settings.items() if name != catalog.OVERVIEW}
    with tempfile.TemporaryDirectory(prefix="imbalance-") as scratch:
        fresh = _run_parts(parts, Path(scratch))
        folder = out or fresh.destination()
        whole = Bundle.load(folder, without=settings) | fresh
        if catalog.OVERVIEW in {*settings, *read_manifest(folder)}:
            whole.save(Path(scratch, catalog.OVERVIEW))
            fresh |= _execute(catalog.OVERVIEW, {}, Path(scratch))
        shown = {
            name: fresh.files.get(path := f"notebooks/{name}.ipynb") or (folder / path).read_bytes()
            for name in catalog.notebooks()
            if name in fresh.entries or (name in whole.entries and (folder / f"notebooks/{name}.ipynb").exists())
        }
        fresh.files |= render.render(shown, Path(scratch))
        fresh.save(folder)
    return folder

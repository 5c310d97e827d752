"""A report's files and manifest: where they go, and writing them all or not at all."""

import hashlib
import json
import os
import tempfile
from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path

from lib.data.locations import IN_CHECKOUT, home
from lib.errors import InputError

MANIFEST = "result/manifest.json"


def read_manifest(folder: Path) -> dict[str, dict]:
    path = folder / MANIFEST
    try:
        return json.loads(path.read_text(encoding="utf-8"))["notebooks"] if path.exists() else {}
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is not a report's manifest; choose another folder.") from None


def to_json(value: object) -> bytes:
    return (json.dumps(value, indent=1, ensure_ascii=False) + "\n").encode()


@dataclass
class Bundle:
    """Each notebook's manifest entry, and the contents of the files that the entries list."""

    entries: dict[str, dict] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path, without: Container[str] = ()) -> "Bundle":
        entries = {k: v for k, v in read_manifest(folder).items() if k not in without}
        names = [name for entry in entries.values() for name in entry["files"]]
        return cls(entries, {n: (folder / n).read_bytes() for n in names if (folder / n).exists()})

    def __or__(self, other: "Bundle") -> "Bundle":
        return Bundle(self.entries | other.entries, self.files | other.files)

    def destination(self) -> Path:
        """The checkout if parameters and data are the committed ones, else a folder under runs/."""
        inputs = {name: _inputs(entry) for name, entry in sorted(self.entries.items())}
        committed = read_manifest(home()) if IN_CHECKOUT else {}
        if IN_CHECKOUT and all(_inputs(committed.get(k, {})) == v for k, v in inputs.items()):
            return home()
        stem = next(iter(inputs)) if len(inputs) == 1 else "report"
        return home() / "runs" / f"{stem}-{hashlib.sha256(to_json(inputs)).hexdigest()[:8]}"

    def save(self, folder: Path) -> None:
        """Write everything aside first, so that a failure leaves earlier results whole."""
        earlier = read_manifest(folder)
        manifest = {"notebooks": dict(sorted((earlier | self.entries).items()))}
        files = self.files | {MANIFEST: to_json(manifest)}
        for name in files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".staging-", dir=folder) as staging:
            aside = {name: Path(staging, str(number)) for number, name in enumerate(files)}
            for name, path in aside.items():
                path.write_bytes(files[name])
            for name, path in aside.items():
                os.replace(path, folder / name)
        replaced = {name for key in self.entries for name in earlier.get(key, {}).get("files", [])}
        for part in ("result", "figures"):  # what an earlier run made and this one did not
            for path in (folder / part).iterdir() if (folder / part).is_dir() else []:
                if f"{part}/{path.name}" in replaced - set(files):
                    path.unlink()


def _inputs(entry: dict) -> tuple:
    return entry.get("parameters"), entry.get("data")

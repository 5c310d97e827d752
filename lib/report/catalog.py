"""The notebooks and their parameters. Light to import, so that a bad setting fails at once."""

import ast
import json
from collections.abc import Callable
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from lib.data.locations import SOURCES
from lib.errors import InputError, near_matches

OVERVIEW = "00_overview"
COURSE_FILES = {
    "01_part_a_hddt": "Covid19HDDT.csv",
    "02_part_b1_bagging": "Covid.csv",
    "04_bonus": "Covid.csv",
}
TEXT_PARAMETERS = {"data_path", "target", "positive"}
Rule = tuple[Callable[[Any], bool], str]


def _whole(low: int, high: int) -> Rule:
    def holds(value: Any) -> bool:
        return (
            isinstance(value, Integral)
            and not isinstance(value, bool)
            and low <= int(value) <= high
        )

    return holds, f"a whole number from {low:,} to {high:,}"


_NAME: Rule = (lambda value: isinstance(value, str | Real | Path), "a name")
_RULES: dict[str, Rule] = {
    **dict.fromkeys([*TEXT_PARAMETERS, "drop_columns"], _NAME),
    **dict.fromkeys(["max_heights", "max_height", "n_estimators", "n_rounds"], _whole(1, 10_000)),
    **dict.fromkeys(["n_runs", "n_repeats", "n_subsets", "k_neighbors"], _whole(1, 1000)),
    "cut_offs": _whole(2, 10**9),
    "n_splits": _whole(2, 100),
    "seed": _whole(0, 2**32 - 1),
    "noise": (
        lambda value: isinstance(value, Real) and 0 < float(value) < 0.5,
        "between 0 and 0.5",
    ),
}


def notebooks() -> dict[str, Path]:
    return {path.stem: path for path in sorted((SOURCES / "notebooks").glob("[0-9][0-9]_*.ipynb"))}


def resolve(wanted: str) -> str:
    """A notebook's name from its number or from whole words of its name."""
    words = Path(wanted).stem.casefold().replace("-", "_").zfill(2)
    matches = [name for name in notebooks() if f"_{words}_" in f"_{name}_"]
    if len(matches) != 1:
        choices = ", ".join(matches or notebooks())
        raise InputError(f"{wanted!r} does not name one notebook. The choices are {choices}.")
    return matches[0]


def assigned(source: str) -> dict[str, ast.expr]:
    statements = [line for line in ast.parse(source).body if isinstance(line, ast.Assign)]
    return {ast.unparse(line.targets[0]): line.value for line in statements}


def defaults(notebook: str) -> dict[str, Any]:
    cells = json.loads(notebooks()[notebook].read_text(encoding="utf-8"))["cells"]
    sources = ["".join(c["source"]) for c in cells if "parameters" in c["metadata"].get("tags", [])]
    # The cell is the notebook's own code, and may hold an expression such as range(2, 6).
    return {name: eval(ast.unparse(value)) for name, value in assigned("\n".join(sources)).items()}


def refuse_unknown(names: Any, known: Any, where: str) -> None:
    for name in names:
        if name not in known:
            hint = near_matches(name, known) if known else "It has none."
            raise InputError(f"{name!r} is not a parameter of {where}. {hint}")


def checked(name: str, value: Any, default: Any, notebook: str) -> Any:
    """The value as the notebook expects it; a list is sorted and a lone value becomes one."""
    if name not in _RULES or (value is None and default is None):
        return value
    holds, wanted = _RULES[name]
    is_list = isinstance(default, list | tuple | range)
    is_several = is_list and hasattr(value, "__iter__") and not isinstance(value, str | dict)
    items = list(value) if is_several else [value]
    if not all(map(holds, items)) or (not items and default):
        wanted = f"a list, each item {wanted}" if is_list else wanted
        hint = f" With papermill, pass a list as -y '{name}: [2, 3]'." * (
            is_list and isinstance(value, str)
        )
        raise InputError(f"In {notebook}, {name} must be {wanted}; got {value!r}.{hint}")
    items = [_plain(item) for item in items]
    if not is_list:
        return items[0]
    return items if holds is _NAME[0] else sorted(set(items))


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        return str(value)
    return value.item() if hasattr(value, "item") else value  # a NumPy number

"""Dates and times of day in their usual spellings."""

import re
from contextlib import suppress
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lib.data.column import Column, matches

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
TIME = r"(?P<h>\d{1,4}):(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d(?:\.\d+)?))?(?P<half> ?(?i:[ap]m))?"
DATE = (
    r"(?i:(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    # A two-digit year is taken only where it cannot be a version or a code such as 1.2.10.
    r"(?P<day>\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|(?:\d\d\.){2}\d\d"
    rf"|{_DAY}[-/. ]+{_MONTH}[-/, ]+(?:\d\d){{1,2}}|{_MONTH}[- ]{_DAY}[-, ]+\d{{4}})"
    rf"(?:(?:T|,? +){TIME} ?(?:Z|UTC|GMT|(?P<sign>[-+])(?P<zone_h>\d\d):?(?P<zone_m>\d\d)?)?)?)"
)


def as_times(column: Column) -> NDArray:
    return column.spread(_clock(pc.extract_regex(column.values, f"^{TIME}$")))


def as_dates(column: Column) -> NDArray:
    parts, reading = pc.extract_regex(column.values, f"^{DATE}$"), column.reading
    written = parts.field("day").dictionary_encode()
    fields = [_fields(text) for text in written.dictionary.to_pylist()]
    first_year = 0
    if short := {int(year) for year, *_ in fields if len(year) == 2}:
        first_year = column.like.get("first_year") or _first_year(sorted(short))
        column.note(f"Read the two-digit years in {{}} as {first_year} to {first_year + 99}.")
    days = {
        order: np.array([_day(f, order, first_year) for f in fields], "M8[us]")[written.indices]
        for order in (True, False)
    }
    day_first = np.isnat(days[True]).sum() <= np.isnat(days[False]).sum()
    if (differ := days[True].view(int) != days[False].view(int)).any():
        if not (np.isnat(days[True]) | np.isnat(days[False])).any():
            told = reading.day_first
            day_first = reading.like.get("day_first") if told is None else told
        if day_first is None:
            advice = "Set `day_first` to true or false."
            raise column.error(differ, f"which is ambiguous: day or month first? {advice}")
        column.note(f"Read the dates in {{}} with the {'day' if day_first else 'month'} first.")
        reading.found["day_first"] = bool(day_first)
    if (wrong := np.isnat(days[day_first]) | (_amounts(parts, "h") > 24)).any():
        advice = "Write YYYY-MM-DD, or name the column in `text_columns` or `drop_columns`."
        raise column.error(wrong, f"which is no date in the column's order. {advice}")
    zones = 60 * _amounts(parts, "zone_h") + _amounts(parts, "zone_m")
    if zones.any():
        column.note("Converted the times in {} to UTC.")
    if matches(column.values, r".*:\d\d(\.\d+)? ?(?i:([ap]m ?)?(Z|UTC|GMT|[-+][\d:]+))").any():
        reading.found.setdefault("zoned", {})[column.name] = bool(zones.any())
    zones = np.where(matches(parts.field("sign"), "-"), -zones, zones).astype("m8[m]")
    return column.spread(days[day_first] + _clock(parts) - zones)


def _amounts(parts: pa.StructArray, name: str) -> NDArray:
    return pc.utf8_lpad(parts.field(name), 1, "0").cast("float64").to_numpy()


def _clock(parts: pa.StructArray) -> NDArray:
    hours, half = _amounts(parts, "h"), parts.field("half")
    hours = np.where(matches(half, ""), hours, hours % 12 + 12 * matches(half, "(?i) ?pm"))
    seconds = 3600 * hours + 60 * _amounts(parts, "m") + _amounts(parts, "s")
    return np.round(seconds * 1e6).astype("m8[us]")


def _fields(text: str) -> tuple[str, int, int, bool]:
    """The year, the month and day if the day comes first, and whether those two could swap."""
    numbers = re.findall(r"\d+", text)
    if name := re.search(_MONTH, text.lower()):
        return numbers[1], _MONTHS.index(name[0][:3]) + 1, int(numbers[0]), False
    year, month, day = numbers if len(numbers[0]) == 4 else numbers[::-1]
    return year, int(month), int(day), len(numbers[0]) < 4


def _day(fields: tuple[str, int, int, bool], day_first: bool, first_year: int) -> date | None:
    year, month, day, may_swap = fields
    month, day = (day, month) if may_swap and not day_first else (month, day)
    full_year = int(year) if len(year) == 4 else first_year + (int(year) - first_year) % 100
    with suppress(ValueError):
        return date(full_year, month, day)
    return None


def _first_year(years: list[int]) -> int:
    """The century starts amid the longest run of unused years, so the column stays in order."""
    ends = [1950 + (year - 50) % 100 for year in years]
    runs = dict(zip(ends, np.diff(years, append=years[0] + 100).tolist(), strict=True))
    # Most dates are past, so the run around the present counts double.
    last = max(ends, key=lambda end: runs[end] * (2 if end <= 2030 < end + runs[end] else 1))
    return last - 99 + (runs[last] - 1) // 2

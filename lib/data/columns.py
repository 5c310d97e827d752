"""Decide whether a column of text cells holds numbers, dates or categories."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from lib.errors import InputError

# Case matters, and "None" is absent: "Na", "Nan" and "None" are real values.
MISSING = {"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"}
LARGEST_EXACT_INTEGER = 2**53

_CURRENCY = r"(?:US|[RAC])?\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF"
NUMBER = re.compile(
    rf"(?P<bracket>\()?(?P<sign>[-+−])?(?P<before>{_CURRENCY})?\s*(?P<inner_sign>[-−])?"
    r"(?P<digits>\d+(?:[.,'’\s]\d+)*\.?|[.,]\d+|(?i:inf(?:inity)?))(?P<exponent>[eE][-+]?\d{1,3})?"
    rf"\s*(?P<after>%|{_CURRENCY})?(?P<last_sign>-)?(?(bracket)\))"
)
_DIGITS_BY_DECIMAL_MARK = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}((,\d\d)*[,'’\s]\d{3})+)(\.\d*)?|(?i:inf.*)"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.'’\s]\d{3})+)(,\d+)?|(?i:inf.*)"),
}
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    # A two-digit year is taken only where it cannot be a version or a code such as 1.2.10.
    r"(?P<date>\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|(?:\d\d\.){2}\d\d"
    rf"|{_DAY}[-/. ]+{_MONTH}[-/, ]+(?:\d\d){{1,2}}|{_MONTH}[- ]{_DAY}[-, ]+\d{{4}})"
    r"(?:(?:T|,? +)(?P<time>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?)"
    r" ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?",
    re.IGNORECASE,
)


class TextColumn:
    """A column as its distinct cells, so that each spelling is examined once."""

    def __init__(self, name: str, cells: pd.Series, lines: Sequence[int], notes: list[str]) -> None:
        self.name, self.lines, self.notes = name, lines, notes
        self.codes, spellings = pd.factorize(cells.fillna(""))
        self.spellings: list[str] = spellings.tolist()
        self.values = [spelling.strip() for spelling in self.spellings]
        self.spelling_counts: list[int] = np.bincount(self.codes).tolist()
        self.counts: Counter[str] = Counter()
        for value, count in zip(self.values, self.spelling_counts, strict=True):
            if value not in MISSING:
                self.counts[value] += count
        self.numbers = {value: m for value in self.counts if (m := NUMBER.fullmatch(value))}
        self.readable_by_mark = {
            mark: {value for value, m in self.numbers.items() if digits.fullmatch(m["digits"])}
            for mark, digits in _DIGITS_BY_DECIMAL_MARK.items()
        }

    def proven_decimal_marks(self) -> set[str]:
        """The marks without which some value, such as 0.5 or 1,25, is no number."""
        point, comma = self.readable_by_mark.values()
        if len(point | comma) < len(self.counts):
            return set()
        return {mark for mark, only in ((".", point - comma), (",", comma - point)) if only}

    def typed(self, file_marks: set[str], comma_separated: bool) -> pd.Series:
        """The column as int64, float64, datetime64 or str."""
        numbers = set().union(*self.readable_by_mark.values())
        if self._holds_only(numbers, "numbers") and not self._holds_codes():
            return self._as_numbers(self._decimal_mark(file_marks, comma_separated))
        dates = {value: m for value in self.counts if (m := DATE.fullmatch(value))}
        if dates and self._holds_only(set(dates), "dates"):
            return self._as_dates(dates)
        return self._as_text()

    def _cell(self, value: str) -> str:
        first_row = int(np.argmax(self.codes == self.values.index(value)))
        return f"{value!r} on line {self.lines[first_row]}"

    def _error(self, value: str, problem: str) -> InputError:
        return InputError(f"column {self.name!r} has {self._cell(value)}, {problem}")

    def _spread(self, meanings: dict[str, Any], dtype: str) -> pd.Series:
        distinct = pd.Series([meanings.get(value) for value in self.values], dtype=dtype)
        return distinct.take(self.codes).reset_index(drop=True)

    def _holds_only(self, fitting: set[str], kind: str) -> bool:
        """Whether every value fits; a stray word is refused, but 2, 4, "more" are categories."""
        others = [value for value in self.counts if value not in fitting]
        other_cells, cells = sum(self.counts[value] for value in others), self.counts.total()
        if others and other_cells < cells / 2 and not self._holds_codes():
            if other_cells <= max(1, cells / 20) or (len(others) <= 3 and len(fitting) > 10):
                raise self._error(others[0], f"among {kind}. Correct that cell or leave it empty.")
            self.notes.append(f"Read {self.name!r} as text: it mixes {kind} and words.")
        return not others

    def _holds_codes(self) -> bool:
        """Whether reading whole numbers would lose a leading zero or the last digits."""
        return all(value.isdecimal() for value in self.numbers) and any(
            (value[0] == "0" and len(value) > 1) or Decimal(value) > LARGEST_EXACT_INTEGER
            for value in self.numbers
        )

    def _decimal_mark(self, file_marks: set[str], comma_separated: bool) -> str:
        marks = self.proven_decimal_marks()
        if len(marks) == 2:
            point, comma = self.readable_by_mark.values()
            with_point = next(value for value in self.counts if value not in comma)
            raise self._error(
                next(value for value in self.counts if value not in point),
                f"but also {self._cell(with_point)}. Use one decimal mark throughout.",
            )
        unclear = next((value for value in self.counts if "." in value or "," in value), "")
        if marks or not unclear or (comma_separated and "." in unclear):
            return marks.pop() if marks else "."
        if len(file_marks) != 1:
            raise self._error(
                unclear,
                "which is ambiguous: the mark may set off decimals or thousands. Remove the "
                "thousands separators, or write a fourth decimal place.",
            )
        (mark,) = file_marks
        role = "decimals" if mark in unclear else "thousands"
        self.notes.append(f"Read {unclear!r} in {self.name!r} as {role}, as other columns imply.")
        return mark

    def _as_numbers(self, mark: str) -> pd.Series:
        units = {value: m["before"] or m["after"] or "" for value, m in self.numbers.items()}
        example_of = {unit: value for value, unit in reversed(units.items())}
        if "%" not in example_of:  # A bare 5 beside $5 is clear; beside 5% it is not.
            example_of.pop("", None)
        if len(example_of) > 1:
            one, other, *_ = example_of.values()
            raise self._error(one, f"but also {self._cell(other)}. Use one unit throughout.")
        to_plain = str.maketrans(mark, ".", " \u00a0\u2009\u202f'’" + ".,".replace(mark, ""))
        plain = {}
        for value, m in self.numbers.items():
            negative = m["bracket"] or m["inner_sign"] or m["last_sign"] or m["sign"] in ("-", "−")
            text = "-" * bool(negative) + m["digits"].translate(to_plain) + (m["exponent"] or "")
            plain[value] = str(float(Decimal(text) / 100)) if units[value] == "%" else text
        changed = (v for v, text in plain.items() if text != v.lstrip("+").replace(mark, "."))
        if example := next(changed, None):
            self.notes.append(f"Read {self.name!r} as numbers: {example!r} is {plain[example]}.")
        column = self._spread({value: float(text) for value, text in plain.items()}, "float64")
        whole = all(text.lstrip("-").isdecimal() for text in plain.values())
        exact = (column.abs() <= LARGEST_EXACT_INTEGER).all()  # False too if a cell is missing.
        return column.astype("int64") if whole and exact else column

    def _as_dates(self, matches: dict[str, re.Match[str]]) -> pd.Series:
        day_first, month_first = (
            {value: _iso_date(m["date"], order) for value, m in matches.items()}
            for order in (True, False)
        )
        days = max(day_first, month_first, key=lambda reading: sum(map(bool, reading.values())))
        if all(day_first.values()) and all(month_first.values()) and day_first != month_first:
            raise self._error(
                next(value for value in days if day_first[value] != month_first[value]),
                "which is ambiguous: the day or the month may come first. Write YYYY-MM-DD.",
            )
        texts = [f"{days[v]} {m['time'] or '00:00'}{m['zone'] or ''}" for v, m in matches.items()]
        stamps = pd.to_datetime(texts, format="mixed", utc=True, errors="coerce").tz_localize(None)
        for value, failed in zip(matches, stamps.isna(), strict=True):
            if failed or not days[value]:
                raise self._error(
                    value, "which is no date in the column's day and month order. Write YYYY-MM-DD."
                )
        if day_first != month_first:
            first = "day" if days is day_first else "month"
            self.notes.append(f"Read the dates in {self.name!r} with the {first} first.")
        if any(m["zone"] for m in matches.values()):
            self.notes.append(f"Converted the times in {self.name!r} to UTC.")
        return self._spread(dict(zip(matches, stamps.to_numpy(), strict=True)), "datetime64[us]")

    def _as_text(self) -> pd.Series:
        commonest: dict[str, str] = {}
        for value, _ in self.counts.most_common():
            commonest.setdefault(value.lower(), value)
        meanings = {value: commonest[value.lower()] for value in self.counts}
        ways_to_spell = Counter(meanings.get(value) for value in self.values)
        folded = [
            f"{spelling!r} into {meanings[value]!r}"
            for spelling, value in zip(self.spellings, self.values, strict=True)
            if value in meanings and spelling != meanings[value]
            if ways_to_spell[meanings[value]] > 1
        ]
        if folded:
            more = f" and {len(folded) - 3} more" if len(folded) > 3 else ""
            self.notes.append(f"Folded spellings in {self.name!r}: {', '.join(folded[:3])}{more}.")
        # Among categories, "NA" may be North America.
        for marker in sorted(MISSING.intersection(self.values) - {"", "?"}):
            self.notes.append(f"Read {marker!r} in {self.name!r} as missing.")
        return self._spread(meanings, "str")


def _iso_date(text: str, day_first: bool) -> str:
    """The date as YYYY-MM-DD, or "" if there is no such day."""
    parts = re.findall(r"\d+", text)
    if len(parts) == 2:
        (day, year), name = parts, re.findall(_MONTH, text.lower())[0]
        month = _MONTHS.index(name[:3]) + 1
    elif len(parts[0]) == 4:
        year, month, day = parts
    else:
        day, month, year = parts if day_first else (parts[1], parts[0], parts[2])
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    with suppress(ValueError):
        return date(century + int(year), int(month), int(day)).isoformat()
    return ""

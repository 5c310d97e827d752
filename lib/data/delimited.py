"""Cut lines of text into cells: CSV and its relatives, ARFF and KEEL."""

import csv
import re
from collections import Counter
from typing import Any

from lib.data.cells import CUT, SAMPLE_ROWS, Reading
from lib.data.numbers import NUMBER
from lib.errors import InputError

# In order of preference: the comma comes late because it also stands inside numbers.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "whitespace"}
_ATTRIBUTE = re.compile(r"""\s*@attribute\s*('[^']*'|"[^"]*"|[^\s{]+)\s*(\{|string)?""", re.I)


def text_rows(lines: list[str], reading: Reading) -> list[str]:
    if any(line.lstrip().lower().startswith("@relation") for line in lines[: 10 * SAMPLE_ROWS]):
        return _arff_rows(lines, reading)
    if declared := re.match(r'"?sep=([\t -~])', lines[0], re.IGNORECASE):
        separator, lines[0] = declared[1], ""
    else:
        sample = [line for line in lines[:SAMPLE_ROWS] if line.strip()]
        separator = _find_separator([line for line in sample if line[:2] != "# "] or sample)
    if separator != ",":
        reading.notes.append(f"Columns are separated by {SEPARATORS.get(separator, separator)}.")
    reading.separator = separator
    return _cut(lines, separator)


def _arff_rows(lines: list[str], reading: Reading) -> list[str]:
    """The attributes' names become a header on the line of @data."""
    start = next((at for at, line in enumerate(lines) if line.strip().lower() == "@data"), 0)
    attributes = [match for line in lines[:start] if (match := _ATTRIBUTE.match(line))]
    body = ["" if line.lstrip().startswith("%") else line for line in lines[start + 1 :]]
    if not attributes or any(line.startswith("{") for line in body[:SAMPLE_ROWS]):
        raise InputError("it is sparse ARFF, or lacks @attribute or @data. Save it as CSV.")
    names = {" ".join(match[1].strip("'\"").split()): match[2] for match in attributes}
    reading.text_columns = [*reading.text_columns, *(name for name in names if names[name])]
    reading.header = start + 1
    quote = next((match[0] for line in body if (match := re.search("['\"]", line))), "'")
    return _cut([""] * start + [CUT.join(names), *body], ",", quote, escapechar="\\")


def _find_separator(lines: list[str]) -> str:
    """The separator that cuts the most lines into the same number of cells."""

    def width(line: str, separator: str) -> int:
        text = " ".join(line.split()) if separator == " " else line
        try:
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            raise InputError("it has a cell too long for a table. Save it as xlsx.") from None
        if separator != " " or '"' in line:
            return len(cells)
        # Spaces also stand inside cells, so they count only where nothing else separates.
        alone = all(re.fullmatch(NUMBER, cell) or not set(cell) & set(",;|") for cell in cells)
        return len(cells) if alone else 0

    def agreeing_lines(separator: str) -> int:
        widths = Counter(width(line, separator) for line in lines)
        agreeing = max((count for cells, count in widths.items() if cells > 1), default=0)
        return 0 if separator == " " and agreeing <= len(lines) / 2 else agreeing

    best = max(SEPARATORS, key=agreeing_lines)
    return best if agreeing_lines(best) else ","


def _cut(lines: list[str], separator: str, quote: str = '"', **dialect: Any) -> list[str]:
    """In place, so that the file is never held twice. A row's further lines are left blank."""
    is_spaced, padding = separator == " ", " " if separator == "\t" else " \t"
    after_quote = re.compile(rf"{quote}[{padding}]+(?={re.escape(separator)}|$)")
    if is_spaced:
        lines[:] = [line.replace("\t", " ").strip() for line in lines]
    dialect |= {"delimiter": separator, "quotechar": quote, "skipinitialspace": True}
    for start, line in enumerate(lines):
        if quote not in line:
            lines[start] = CUT.join(line.split()) if is_spaced else line.replace(separator, CUT)
            continue
        # A quoted cell may hold separators and run over several lines.
        rest = (after_quote.sub(quote, lines[at]) + "\n" for at in range(start, len(lines)))
        reader = csv.reader(rest, strict=True, **dialect)
        try:
            lines[start] = CUT.join(next(reader))
        except csv.Error:
            raise InputError(
                f"line {start + 1} opens a quote that does not close at the end of its cell. "
                "Correct the quotes, or save the file again if it was cut off."
            ) from None
        lines[start + 1 : start + reader.line_num] = [""] * (reader.line_num - 1)
    return lines

"""The rows of a workbook's sheet, as the spreadsheet shows them."""

import io
import re
from datetime import timedelta
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from lib.data.cells import CUT, SAMPLE_ROWS, UNCALCULATED, Reading
from lib.data.spelling import match_name
from lib.errors import InputError

# openpyxl streams neither of these, and needs 50 times the file's size unless it streams.
_MERGED = re.compile(rb'mergeCell ref="(\w+:\w+)"')
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


def sheet_rows(data: bytes, reading: Reading) -> list[str]:
    try:
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        titles = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
        if reading.sheet is not None:
            titles = [match_name(reading.sheet, book.sheetnames, "a sheet")]
        sheets = {title: _shown_rows(book[title], reading) for title in titles}
        title = _choose(sheets, reading)
        xml = book[title]._get_source().read()
    except InputError:
        raise
    except Exception as error:  # The zip, XML and workbook layers each raise their own kinds.
        raise InputError(f"it is not a readable workbook ({error}). Save it again.") from None
    if len(book.worksheets) > 1:
        reading.notes.append(f"Read the sheet {title!r}, one of {len(book.worksheets)} (`sheet`).")
    width = max(map(len, sheets[title]), default=0)
    rows = [row + [""] * (width - len(row)) for row in sheets[title]]
    for address in _UNCALCULATED.findall(xml):
        column, line, *_ = range_boundaries(address.decode())
        rows[line - 1][column - 1] = UNCALCULATED
    for area in _MERGED.findall(xml):
        left, top, _, bottom = range_boundaries(area.decode())
        for row in rows[top:bottom] if left <= width else []:
            row[left - 1] = rows[top - 1][left - 1]
    return [CUT.join(row) for row in rows]


def _choose(sheets: dict[str, list[list[str]]], reading: Reading) -> str:
    """The first sheet that has the known columns and is not small beside the others that do."""
    known = {t: max(map(reading.names_in, r[:SAMPLE_ROWS]), default=0) for t, r in sheets.items()}
    titles = [title for title in sheets if known[title] == max(known.values())]
    sizes = {title: sum(len(row) - row.count("") for row in sheets[title]) for title in titles}
    return next(title for title in titles if 4 * sizes[title] >= max(sizes.values()))


def _shown_rows(sheet: Any, reading: Reading) -> list[list[str]]:
    sheet.reset_dimensions()  # Some programs store a wrong size, which would hide rows.
    return [[_shown(cell, reading) for cell in row] for row in sheet.rows]


def _shown(cell: Any, reading: Reading) -> str:
    if isinstance(cell.value, str) and "." in cell.value:
        reading.stored_as_text.add(cell.value.strip())
    if isinstance(cell.value, timedelta):
        minutes, seconds = divmod(round(cell.value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if type(cell.value) is int and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    return "" if cell.value is None else str(cell.value)

"""What the reader's steps share.

A file becomes rows (for each line, its cells joined by CUT), then cells (a frame of the text as
written, indexed by line), then a table of typed columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from lib.errors import InputError, check_whole_number

CUT = "\0"  # Between the cells of a row, whatever the file used. No text file holds it.
SAMPLE_ROWS = 200  # The layout is judged from these; types and row lengths from all rows.
UNCALCULATED = "#UNCALCULATED!"  # Stands for a formula that was saved without its value.


@dataclass
class Reading:
    """The settings of `read_table`, and what is found out on the way."""

    sheet: str | None = None
    header: bool | int | None = None
    decimal: str | None = None
    day_first: bool | None = None
    target: str | None = None
    like: dict[str, Any] = field(default_factory=lambda: {"columns": {}})
    text_columns: Sequence[str] = ()
    separator: str = ""  # Empty for a file that stores numbers as numbers.
    stored_as_text: set[str] = field(default_factory=set)  # a workbook's text cells with a point
    notes: list[str] = field(default_factory=list)  # They reach reports, so they quote no cell.
    found: dict[str, Any] = field(init=False)  # header, decimal, day_first, and zoned columns

    def __post_init__(self) -> None:
        if not isinstance(self.header, bool):
            check_whole_number("header, unless true or false,", self.header, 1, or_none=True)
        if self.decimal not in (None, ".", ",") or self.day_first not in (None, True, False):
            raise InputError('decimal must be "." or ",", and day_first true or false.')
        self.found = {"decimal": self.decimal, "day_first": self.day_first}

    def names_in(self, row: list[str]) -> int:
        """How many of the column names that are known in advance stand in a row."""
        names = [*self.like["columns"], *([] if self.target is None else [self.target])]
        return len({str(name).casefold() for name in names} & {cell.casefold() for cell in row})

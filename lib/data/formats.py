"""Open a file by its kind: packed or not, a workbook, Parquet or text."""

import gzip
import io
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from charset_normalizer import from_bytes
from pandas.arrays import ArrowExtensionArray

from lib.data.cells import Reading
from lib.data.delimited import text_rows
from lib.data.layout import find_table
from lib.errors import InputError

MAX_BYTES = 1_000_000_000  # unpacked
MAX_XLSX_BYTES = 100_000_000
_DAMAGED = (EOFError, RuntimeError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, UnicodeError)


def read_cells(path: Path, reading: Reading) -> pd.DataFrame:
    if path.is_dir():
        raise InputError("it is a folder. Name a file in it.")
    try:
        suffix, data = _unpack(path)
        if suffix in (".xls", ".xlsb", ".ods", ".numbers"):
            raise InputError(f"{suffix} files are not read. Save it as xlsx or CSV.")
        if suffix in (".xlsx", ".xlsm"):
            from lib.data.workbook import sheet_rows  # openpyxl is slow to import.

            _check_size(len(data), MAX_XLSX_BYTES)
            _check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).filelist))
            return find_table(sheet_rows(data, reading), reading)
        if reading.sheet is not None:
            raise InputError("only a workbook has sheets. Leave out `sheet`.")
        if suffix in (".parquet", ".pq"):
            return _parquet_cells(data, reading)
        return find_table(text_rows(_as_lines(data, reading), reading), reading)
    except (*_DAMAGED, pa.ArrowException) as error:
        raise InputError(f"it is not a readable {path.suffix} file ({error}).") from None


def _check_size(size: int, limit: int | None = None) -> None:
    if size > (limit := limit or MAX_BYTES):
        raise InputError(f"it is over the limit of {limit // 10**6:,} MB. Save a sample of it.")


def _unpack(path: Path) -> tuple[str, bytes]:
    """The suffix and the bytes of the file, or of the one that is packed in it."""
    _check_size(path.stat().st_size)
    if path.suffix.lower() == ".gz":
        with gzip.open(path) as file:
            name, data = path.stem, file.read(MAX_BYTES + 1)
    elif path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            files = [f for f in archive.filelist if not Path(f.filename).name.startswith(".")]
            if len(files := [file for file in files if not file.is_dir()]) != 1:
                raise InputError(f"it holds {len(files)} files. Unpack it and name the table.")
            _check_size(files[0].file_size)
            name, data = files[0].filename, archive.read(files[0])
    else:
        name, data = path.name, path.read_bytes()
    _check_size(len(data))
    return Path(name).suffix.lower(), data


def _as_lines(data: bytes, reading: Reading) -> list[str]:
    # No threshold: a table of symbols is not a mess, and valid UTF-8 is never taken for cp1252.
    matches = from_bytes(data, threshold=np.inf, cp_isolation=["utf_8", "utf_16", "cp1252"])
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None or "\0" in (text := str(match)):
        raise InputError("it is binary, not text. Save it as UTF-8 CSV or as xlsx.")
    if match.encoding == "cp1252" and not data.isascii():
        reading.notes.append("Read the text as Windows-1252.")
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _parquet_cells(data: bytes, reading: Reading) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(data))
    _check_size(sum(file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups)))
    table, columns = file.read(), {}
    if not table.num_rows:
        raise InputError("it has a header but no data rows.")
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name.startswith("__index_level_"):  # pandas' row labels
            continue
        if pa.types.is_dictionary(column.type):
            reading.text_columns = [*reading.text_columns, name]
        if pa.types.is_nested(column.type):
            column = pa.chunked_array([map(str, column.to_pylist())])
        cells = column.cast(pa.large_string()).fill_null("").combine_chunks()
        columns[name] = ArrowExtensionArray(cells)
    return pd.DataFrame(columns, np.arange(1, table.num_rows + 1))

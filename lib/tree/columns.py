"""Preparing columns once for any number of trees: few values are coded, many are sorted."""

from typing import Any, NamedTuple

import numpy as np
from numba.core.types import boolean, float64, int64, uint8, uint32
from numpy.typing import NDArray

from lib.tree.compiling import TABLE, given, helper, inlined, kernel, rows_at_once

FEW_VALUES = 32  # a column with no more distinct values is counted instead of sorted
_LAST_KEY = 2**63 - 1
_BLOCK = 512  # rows handled together, so that they stay in the cache


class Coded(NamedTuple):
    """Each column's values, numbered as they first appear. Void where n_levels > FEW_VALUES."""

    codes: NDArray  # (n, d)
    levels: NDArray  # (FEW_VALUES, d), the value of each code; NaN where unused
    ascending: NDArray  # (d, the most levels of a counted column), the codes in order, missing last
    n_levels: NDArray  # (d,)


def code(X: NDArray) -> Coded:
    codes, n_levels = np.empty(X.shape, np.uint8), np.ones(X.shape[1], np.int64)
    levels = np.full((X.shape[1], FEW_VALUES), np.nan)
    levels[:, 0] = X[0]
    _code_columns(X, min(rows_at_once(X), 1024), codes, levels, n_levels)
    width = n_levels.max(where=n_levels <= FEW_VALUES, initial=0)
    ascending = levels[:, :width].argsort(kind="stable").astype(np.uint8)
    return Coded(codes, levels.T, ascending, n_levels)


class Sparse(NamedTuple):
    """The cells of counted columns that differ from their column's usual level.

    Row i has places[starts[i] : starts[i + 1]], each as column * width + code, with the width
    of `Coded.ascending`. The usual levels follow the last row.
    """

    starts: NDArray
    places: NDArray


DENSE = Sparse(np.empty(0, np.int64), np.empty(0, np.uint32))


def sparse(coded: Coded) -> Sparse:
    """DENSE unless most cells are at their usual level, as in one-hot and yes-or-no columns."""
    codes, counted = coded.codes, coded.n_levels <= FEW_VALUES
    (n_rows, n_columns), width = codes.shape, coded.ascending.shape[1]
    glimpse = codes[:: n_rows // 32 + 1]
    usual = np.sort(glimpse, axis=0)[len(glimpse) // 2]  # a majority's level is the median
    if 3 * np.count_nonzero((glimpse != usual) & counted) >= len(glimpse) * counted.sum():
        return DENSE
    cells = np.flatnonzero((codes != usual) & counted)
    rows = cells // n_columns
    places = (cells - rows * n_columns) * width + codes.take(cells)
    usual_places = (np.arange(n_columns) * width + usual)[counted]
    starts = np.bincount(rows + 1, minlength=n_rows + 1).cumsum()
    return Sparse(starts, np.concatenate([places, usual_places]).astype(np.uint32))


class Head(NamedTuple):
    """The sorted keys of a table's first rows."""

    keys: NDArray
    row_mask: int


def sorted_head(X: NDArray, columns: NDArray, n_most: int) -> Head:
    """A start for `sort` on any table of up to `n_most` rows that begins with X."""
    return Head(_sorted_keys(X, columns, _row_mask(n_most), 0), _row_mask(n_most))


def sort(X: NDArray, columns: NDArray, head: Head | None = None) -> NDArray:
    """For each of the columns, the rows in order of value, missing last."""
    order, unsorted = np.empty((len(columns), len(X)), np.uint32), np.empty(len(columns), bool)
    n_done, row_mask = (head.keys.shape[1], head.row_mask) if head else (0, _row_mask(len(X)))
    # Few keys at once stay in the cache, but a table laid out by row is read whole each time.
    step = max((2**16 if X.flags.f_contiguous else 2**23) // len(X), 1)
    for start in range(0, len(columns), step):
        part = slice(start, start + step)
        keys = _sorted_keys(X, columns[part], row_mask, n_done)
        if head:
            rest, keys = keys, np.empty((len(keys), len(X)), np.int64)
            _merge_keys(head.keys[part], rest, keys)
        _unpack_keys(X, columns[part], row_mask, keys, order[part], unsorted[part])
        del keys
    for slot in unsorted.nonzero()[0]:
        order[slot] = np.argsort(X[:, columns[slot]], kind="stable")
    return order


def _row_mask(n_rows: int) -> int:
    return 2 ** n_rows.bit_length() - 1


def _sorted_keys(X: NDArray, columns: NDArray, row_mask: int, first_row: int) -> NDArray:
    keys = np.empty((len(columns), len(X) - first_row), np.int64)
    _pack_keys(X[first_row:], columns, row_mask, first_row, keys)
    keys.sort()
    return keys


@inlined
def _ordered_bits(value: float) -> Any:
    """An integer that sorts as the value does, missing last."""
    bits = np.float64(value).view(np.int64)
    sign = bits >> 63
    return ((bits & _LAST_KEY) ^ sign) - sign if value == value else 0x7FF8000000000000


@inlined
def _same(value: float, other: float) -> bool:
    return value == other or (value != value and other != other)


@helper
def _code_values(
    values: NDArray, codes: NDArray, levels: NDArray, n_levels: int, memo: NDArray
) -> int:
    """Write each value's place in `levels`, adding new ones; `memo` is a hash table of codes."""
    for row in range(len(values)):
        value = values[row]
        bits = np.float64(value).view(np.uint64)
        place = bits * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(56)
        code = memo[place]
        if np.float64(levels[code]).view(np.uint64) != bits:
            code = np.uint8(0)
            while code < n_levels and not _same(levels[code], value):
                code = np.uint8(code + 1)
            if code == FEW_VALUES:
                return FEW_VALUES + 1
            levels[code], memo[place], n_levels = value, code, max(n_levels, int(code) + 1)
        codes[row] = code
    return n_levels


@kernel(TABLE, int64, uint8[:, ::1], float64[:, ::1], int64[::1])
def _code_columns(
    X: NDArray, step: int, codes: NDArray, levels: NDArray, n_levels: NDArray
) -> None:
    memos = np.zeros((X.shape[1], 256), np.uint8)
    for start in range(0, len(X), step):
        block, block_codes = X[start : start + step], codes[start : start + step]
        for at in range(X.shape[1]):
            if n_levels[at] <= FEW_VALUES:
                n_levels[at] = _code_values(
                    block[:, at], block_codes[:, at], levels[at], n_levels[at], memos[at]
                )


@kernel(TABLE, given(int64), int64, int64, int64[:, ::1])
def _pack_keys(X: NDArray, columns: NDArray, row_mask: int, first: int, keys: NDArray) -> None:
    """Put the row number in each value's lowest bits: sorting these beats argsort threefold.

    The bit above the row number says that the value lost bits to make room.
    """
    lossy, low_bits = row_mask + 1, 2 * row_mask + 1
    for start in range(0, len(X), _BLOCK):
        block, number = X[start : start + _BLOCK], first + start
        for slot in range(len(columns)):
            values, block_keys = block[:, columns[slot]], keys[slot, start:]
            for row in range(len(block)):
                block_keys[row] = np.float64(values[row]).view(np.int64)
            for row in range(
                len(block)
            ):  # apart from the scattered reads, so that it is vectorised
                bits = _ordered_bits(np.int64(block_keys[row]).view(np.float64))
                lost = ((bits & low_bits) + low_bits) >> 1 & lossy  # the carry of any low bit
                block_keys[row] = bits & ~low_bits | lost | number + row


@kernel(given(int64, 2), given(int64, 2), int64[:, ::1])
def _merge_keys(head: NDArray, rest: NDArray, keys: NDArray) -> None:
    """From both ends at once and without unpredictable jumps, so that the steps overlap."""
    one, n_head, n_rest = np.uint64(1), np.uint64(head.shape[1]), np.uint64(rest.shape[1])
    for slot in range(len(keys)):
        low = other_low = np.uint64(0)
        high, other_high = n_head - one, n_rest - one  # unsigned: below 0 is past the end too
        for _ in range((keys.shape[1] + 1) // 2):
            key = head[slot, low] if low < n_head else _LAST_KEY
            other = rest[slot, other_low] if other_low < n_rest else _LAST_KEY
            keys[slot, low + other_low], own = min(key, other), np.uint64(key < other)
            low, other_low = low + own, other_low + one - own
            key = head[slot, high] if high < n_head else -_LAST_KEY
            other = rest[slot, other_high] if other_high < n_rest else -_LAST_KEY
            keys[slot, high + other_high + one], own = max(key, other), np.uint64(key > other)
            high, other_high = high - own, other_high + own - one


@inlined
def _in_doubt(key: int, next_key: int, row_mask: int) -> bool:
    return ((key ^ next_key) & ~row_mask == 0) & (key & (row_mask + 1) != 0)


@kernel(TABLE, given(int64), int64, given(int64, 2), uint32[:, ::1], boolean[::1])
def _unpack_keys(
    X: NDArray, columns: NDArray, row_mask: int, keys: NDArray, order: NDArray, unsorted: NDArray
) -> None:
    """Read the rows back, ordering values that differ only in the bits given up.

    A column with too many of those is marked `unsorted`.
    """
    for slot in range(len(columns)):
        values, rows, own_keys = X[:, columns[slot]], order[slot], keys[slot]
        moves_left, rows[0] = 4 * len(X), own_keys[0] & row_mask
        for start in range(1, len(X), _BLOCK):
            block, earlier = own_keys[start : start + _BLOCK], own_keys[start - 1 :]
            block_rows, n_doubtful = rows[start:], 0
            for i in range(len(block)):
                block_rows[i] = block[i] & row_mask
                n_doubtful += _in_doubt(earlier[i], block[i], row_mask)
            for i in range(len(block) if n_doubtful else 0):
                place = (start + i) * _in_doubt(earlier[i], block[i], row_mask)
                while moves_left and place and values[rows[place - 1]] > values[rows[place]]:
                    rows[place - 1], rows[place] = rows[place], rows[place - 1]
                    place, moves_left = place - 1, moves_left - 1
        unsorted[slot] = moves_left == 0

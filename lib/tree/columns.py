"""Coding few-valued columns once for any number of trees, which then count instead of sorting."""

import math
from typing import NamedTuple

import numpy as np
from numba.core.types import float64, int64, uint8, uint32
from numpy.typing import NDArray

from lib.tree.compiling import TABLE, given, helper, inlined, kernel, prefetch, rows_at_once

FEW_VALUES = 32  # a column with no more distinct values is always counted
_MOST_CODES = 255
_LONGEST = 1024  # rows coded at once, so that their codes stay in the cache


class Coded(NamedTuple):
    """Each column's values as small numbers. Void in columns that are not `counted`."""

    codes: NDArray  # (n, d)
    levels: NDArray  # (the limit on levels, d), the value of each code; NaN where unused
    ascending: NDArray  # (d, the most levels of a counted column), the codes in order, missing last
    n_levels: NDArray  # (d,)

    @classmethod
    def of(cls, codes: NDArray, by_column: NDArray, n_levels: NDArray) -> "Coded":
        width = n_levels.max(where=n_levels <= by_column.shape[1], initial=0)
        ascending = by_column[:, :width].argsort(kind="stable").astype(np.uint8)
        return cls(codes, by_column.T, ascending, n_levels)

    @property
    def counted(self) -> NDArray:
        return self.n_levels <= len(self.levels)


def code(X: NDArray) -> Coded:
    codes, n_levels = np.empty(X.shape, np.uint8), np.ones(X.shape[1], np.int64)
    levels = np.full((X.shape[1], FEW_VALUES), np.nan)
    levels[:, 0] = X[0]
    _code_columns(X, min(rows_at_once(X), _LONGEST), codes, levels, n_levels)
    return Coded.of(codes, levels, n_levels)


def code_sorted(X: NDArray, coded: Coded, order: NDArray, n_classes: int) -> Coded | None:
    """Also code the other columns, sorted in `order`, where a stump counts them more quickly."""
    limit = min(len(X) // (4 * n_classes), _MOST_CODES)
    if limit <= FEW_VALUES or not len(order):
        return None
    levels, n_levels = np.full((X.shape[1], limit), np.nan), coded.n_levels.copy()
    levels[:, :FEW_VALUES] = coded.levels.T
    (others,) = (~coded.counted).nonzero()
    _code_in_order(X, others, order, coded.codes, levels, n_levels)  # it fills only void codes
    gained = n_levels[others][n_levels[others] <= limit]
    n_counts = n_classes * X.shape[1] * gained.max(initial=0)  # every column gets the widest's room
    return Coded.of(coded.codes, levels, n_levels) if n_counts < len(X) * len(gained) else None


def row_keys(coded: Coded, chosen: NDArray, spacing: int = 1) -> NDArray | None:
    """A multiple of `spacing` for each set of chosen values; None if there are too many."""
    sizes = np.where(chosen, coded.n_levels, 1)
    if sizes.max() > FEW_VALUES or math.prod(sizes.tolist()) * spacing >= 2**63:
        return None
    keys = np.empty(len(coded.codes), np.int64)
    _weigh_codes(coded.codes, sizes.cumprod() // sizes * chosen * spacing, keys)
    return keys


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
    codes, counted, width = coded.codes, coded.counted, coded.ascending.shape[1]
    glimpse = codes[:: len(codes) // 32 + 1]
    usual = np.sort(glimpse, axis=0)[len(glimpse) // 2]  # a majority's level is the median
    if 3 * np.count_nonzero((glimpse != usual) & counted) >= len(glimpse) * counted.sum():
        return DENSE
    (columns,) = counted.nonzero()
    n_cells = np.count_nonzero((codes != usual) & counted)
    starts, places = np.empty(len(codes) + 1, np.int64), np.empty(n_cells + len(columns), np.uint32)
    _list_unusual(codes, columns, usual, width, starts, places)
    places[n_cells:] = columns * width + usual[columns]
    return Sparse(starts, places)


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
            is_new = code == 0 and abs(value) > 0  # zero and NaN have several spellings
            code = np.uint8(n_levels if is_new else 0)
            while code < n_levels and not _same(levels[code], value):
                code = np.uint8(code + 1)
            if code == FEW_VALUES:
                return FEW_VALUES + 1
            levels[code], n_levels = value, max(n_levels, int(code) + 1)
            memo[place] = code or memo[place]  # so 0 means that only level 0 has been here
        codes[row] = code
    return n_levels


@kernel(TABLE, int64, uint8[:, ::1], float64[:, ::1], int64[::1])
def _code_columns(
    X: NDArray, step: int, codes: NDArray, levels: NDArray, n_levels: NDArray
) -> None:
    memos = np.zeros((X.shape[1], 256), np.uint8)
    for start in range(0, len(X), step):
        block, block_codes = X[start : start + step], codes[start : start + step]
        following, asked = X[start + step : start + 2 * step], -8
        for at in range(X.shape[1]):
            if n_levels[at] <= FEW_VALUES:
                if at >= asked + 8 and step < _LONGEST:  # the processor cannot foresee this order
                    asked = at
                    for row in range(len(following)):
                        prefetch(following[row, at:])
                n_levels[at] = _code_values(
                    block[:, at], block_codes[:, at], levels[at], n_levels[at], memos[at]
                )


@kernel(TABLE, given(int64), given(uint32, 2), uint8[:, ::1], float64[:, ::1], int64[::1])
def _code_in_order(
    X: NDArray, columns: NDArray, order: NDArray, codes: NDArray, levels: NDArray, n_levels: NDArray
) -> None:
    for slot in range(len(columns)):
        column, n_found = columns[slot], 0
        for row in order[slot]:
            if not (n_found and _same(X[row, column], levels[column, n_found - 1])):
                n_found += 1
                if n_found > levels.shape[1]:
                    break
                levels[column, n_found - 1] = X[row, column]
            codes[row, column] = n_found - 1
        n_levels[column] = n_found


@kernel(given(uint8, 2), given(int64), int64[::1])
def _weigh_codes(codes: NDArray, factors: NDArray, sums: NDArray) -> None:
    for row in range(len(codes)):
        total = 0
        for column in range(len(factors)):
            total += np.int64(codes[row, column]) * factors[column]
        sums[row] = total


@kernel(given(uint8, 2), given(int64), given(uint8), int64, int64[::1], uint32[::1])
def _list_unusual(
    codes: NDArray, columns: NDArray, usual: NDArray, width: int, starts: NDArray, places: NDArray
) -> None:
    """Every cell is written and the unusual ones are kept, for no unpredictable jump."""
    n_kept = starts[0] = np.uint64(0)
    for row in range(len(codes)):
        for at in range(len(columns)):
            column = np.uint32(columns[at])
            code = codes[row, column]
            places[n_kept] = column * width + code
            n_kept += np.uint64(code != usual[column])
        starts[row + 1] = n_kept

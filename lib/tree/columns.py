"""Each column put in order once, for any number of trees: sorted, or if few-valued, numbered."""

from typing import NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from lib.tree.compiling import kernel

MOST_LEVELS = 128
_ROWS_PER_LEVEL = 16  # with fewer, a node has more levels to pass than rows
_HASH_BITS, _GOLDEN_RATIO = 10, np.uint64(0x9E3779B97F4A7C15)  # for Fibonacci hashing


class Columns(NamedTuple):
    """n rows and d columns. The levels of all few-valued columns share one numbering."""

    values: NDArray  # (d, n)
    candidates: NDArray  # the columns that are worth trying
    multiway: NDArray  # (d,) whether the column gets a branch per level
    places: NDArray  # (d,) the column's index in `order`, or in `codes`
    # The m columns that are sorted
    order: NDArray  # (m + 1, n) the rows in order of each such column; last, in their own order
    # The others
    starts: NDArray  # (d + 1,) a column's levels have the numbers from its start to the next one
    levels: NDArray  # the value of each level
    ranked: NDArray  # each column's level numbers, in order of value
    codes: NDArray  # (d - m, n) the number of each row's level
    codes_by_row: NDArray  # (n, d - m) the same, for counting all columns at once


def most_levels(n_rows: int) -> int:
    """The most values that a few-valued column has."""
    return min(max(n_rows // _ROWS_PER_LEVEL, 16), MOST_LEVELS)


def prepare(X: NDArray, candidates: NDArray, multiway: NDArray) -> Columns:
    values = np.ascontiguousarray(X.T)
    starts, levels, codes = _number(values)
    n_levels = np.diff(starts)
    is_few = n_levels > 0
    ranked = np.lexsort((levels, np.arange(len(values)).repeat(n_levels))).astype(np.uint32)
    codes = codes[is_few]

    (many_valued,) = (~is_few).nonzero()
    order = np.empty((len(many_valued) + 1, len(X)), np.uint32)
    for place, column in enumerate(many_valued):
        order[place] = np.fmin(values[column], np.inf).argsort()  # NaN would slow the sort
    order[-1] = np.arange(len(X))
    places = np.where(is_few, is_few.cumsum(), (~is_few).cumsum()) - 1
    return Columns(
        _frozen(values), candidates, multiway.copy(), places, order,
        starts, _frozen(levels), ranked, codes, np.ascontiguousarray(codes.T),
    )  # fmt: skip


def _frozen(array: NDArray) -> NDArray:
    """A user's array may be read-only, and numba would compile once for each kind."""
    view = array.view()
    view.flags.writeable = False
    return view


def _number(values: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    n_columns, most = len(values), most_levels(values.shape[1])
    starts, codes = np.zeros(n_columns + 1, np.int64), np.empty(values.shape, np.uint16)
    levels, slots = np.empty(min(most * n_columns, 2**16)), np.empty(2**_HASH_BITS, np.int32)
    _number_levels(_frozen(values), most, slots, starts, levels, codes)
    return starts, levels[: starts[-1]], codes


@kernel
def _number_levels(
    values: NDArray, most: int, slots: NDArray, starts: NDArray, levels: NDArray, codes: NDArray
) -> None:
    """Number each column's values as they appear, and give up on one that has too many."""
    for column in range(len(values)):
        start = end = starts[column]
        for i in range(len(slots)):  # a hash table from a value to its number
            slots[i] = -1
        for row in range(values.shape[1]):
            value = values[column, row] + 0.0  # −0 becomes 0
            value = np.float64(value if value < np.inf else np.inf)
            slot = value.view(np.uint64) * _GOLDEN_RATIO >> uint64(64 - _HASH_BITS)
            while slots[slot] >= 0 and levels[uint64(slots[slot])] != value:
                slot = (slot + uint64(1)) % uint64(len(slots))
            if slots[slot] < 0:
                if end - start == most or end == len(levels):
                    end = start
                    break
                slots[slot], levels[end], end = end, value, end + 1
            codes[column, row] = slots[slot]
        starts[column + 1] = end


def order_of(columns: Columns, present: NDArray) -> NDArray:
    """A copy of `order` with only the rows that are present."""
    n_places = np.count_nonzero(present) + 1  # an absent row is written too, and then overwritten
    order = np.empty((len(columns.order), n_places), np.uint32)
    _copy_present(columns.order, present, order)
    return order


@kernel
def _copy_present(order: NDArray, present: NDArray, kept: NDArray) -> None:
    for place in range(len(order)):
        n_kept = uint64(0)
        for i in range(order.shape[1]):  # all are written and some kept: no jump to mispredict
            kept[place, n_kept] = row = order[place, i]
            n_kept += uint64(present[row])

"""Sorting many-valued columns once for any number of trees."""

from typing import Any, NamedTuple

import numpy as np
from numba.core.types import boolean, int64, uint32
from numpy.typing import NDArray

from lib.tree.compiling import TABLE, given, inlined, kernel

_LAST_KEY = 2**63 - 1
_BLOCK = 512  # rows handled together, so that they stay in the cache
_RUN = 8  # this many equal values mid-column suggest that it has few


class Head(NamedTuple):
    """The sorted keys of a table's first rows."""

    keys: NDArray
    row_mask: int


def sorted_head(X: NDArray, columns: NDArray, n_most: int) -> Head:
    """A start for `sort` on any table of up to `n_most` rows that begins with X."""
    room = np.empty((len(columns), len(X)), np.int64)
    return Head(_sorted_keys(X, columns, _row_mask(n_most), 0, room), _row_mask(n_most))


def sort(X: NDArray, columns: NDArray, head: Head | None = None) -> NDArray:
    """For each of the columns, the rows in order of value, missing last."""
    order, unsorted = np.empty((len(columns), len(X)), np.uint32), np.empty(len(columns), bool)
    n_done, row_mask = (head.keys.shape[1], head.row_mask) if head else (0, _row_mask(len(X)))
    # Few keys at once stay in the cache, but a table laid out by row is read whole each time.
    step = max((2**16 if X.strides[0] == X.itemsize else 2**23) // len(X), 1)
    room = np.empty((min(step, len(columns)), len(X) - n_done), np.int64)
    for start in range(0, len(columns), step):
        part = slice(start, start + step)
        keys = _sorted_keys(X, columns[part], row_mask, n_done, room)
        if head:
            rest, keys = keys, np.empty((len(keys), len(X)), np.int64)
            _merge_keys(head.keys[part], rest, row_mask, keys)
        _unpack_keys(X, columns[part], row_mask, keys, order[part], unsorted[part])
    for slot in unsorted.nonzero()[0]:
        order[slot] = np.argsort(X[:, columns[slot]], kind="stable")
    return order


def _row_mask(n_rows: int) -> int:
    return 2 ** n_rows.bit_length() - 1


def _sorted_keys(
    X: NDArray, columns: NDArray, row_mask: int, first_row: int, room: NDArray
) -> NDArray:
    keys = room[: len(columns)]
    _pack_keys(X[first_row:], columns, row_mask, first_row, keys)
    keys.sort()
    return keys


@inlined
def _ordered_bits(value: float) -> Any:
    """An integer that sorts as the value does, missing last."""
    bits = np.float64(value).view(np.int64)
    sign = bits >> 63
    return ((bits & _LAST_KEY) ^ sign) - sign if value == value else 0x7FF8000000000000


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
            for row in range(len(block)):  # a loop of its own, so that it is vectorised
                bits = _ordered_bits(np.int64(block_keys[row]).view(np.float64))
                lost = ((bits & low_bits) + low_bits) >> 1 & lossy  # the carry of any low bit
                block_keys[row] = bits & ~low_bits | lost | number + row


@inlined
def _merge_runs(head: NDArray, rest: NDArray, keys: NDArray) -> None:
    one = np.uint64(1)
    low = other = np.uint64(0)
    while low + other < len(keys):
        limit = rest[other] if other < len(rest) else _LAST_KEY
        while low < len(head) and head[low] < limit:
            keys[low + other], low = head[low], low + one
        limit = head[low] if low < len(head) else _LAST_KEY
        while other < len(rest) and rest[other] < limit:
            keys[low + other], other = rest[other], other + one


@inlined
def _merge_mixed(head: NDArray, rest: NDArray, keys: NDArray) -> None:
    """From both ends at once and without unpredictable jumps, so that the steps overlap."""
    one, n_head, n_rest = np.uint64(1), np.uint64(len(head)), np.uint64(len(rest))
    low = other_low = np.uint64(0)
    high, other_high = n_head - one, n_rest - one  # unsigned: below 0 is past the end too
    for _ in range((len(keys) + 1) // 2):
        key = head[low] if low < n_head else _LAST_KEY
        other = rest[other_low] if other_low < n_rest else _LAST_KEY
        keys[low + other_low], own = min(key, other), np.uint64(key < other)
        low, other_low = low + own, other_low + one - own
        key = head[high] if high < n_head else -_LAST_KEY
        other = rest[other_high] if other_high < n_rest else -_LAST_KEY
        keys[high + other_high + one], own = max(key, other), np.uint64(key > other)
        high, other_high = high - own, other_high + own - one


@kernel(given(int64, 2), given(int64, 2), int64, int64[:, ::1])
def _merge_keys(head: NDArray, rest: NDArray, row_mask: int, keys: NDArray) -> None:
    """Equal values in the head stay together, and a long run of them is simply copied."""
    middle = head.shape[1] // 2
    for slot in range(len(keys)):
        if (head[slot, middle] ^ head[slot, max(middle - _RUN, 0)]) & ~row_mask:
            _merge_mixed(head[slot], rest[slot], keys[slot])
        else:
            _merge_runs(head[slot], rest[slot], keys[slot])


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

"""How far apart rows are, and each one's nearest others, without a full distance matrix."""

import numpy as np
import pandas as pd
from numba.core.types import float32, float64, int64
from numpy.typing import NDArray
from scipy.spatial import KDTree

from lib.tree.compiling import TABLE, given, helper, inlined, kernel, rows_at_once

_LEVELS_IN_DISTANCE = 32  # rarer levels of a column count as one, to bound the memory
_TILE = 512  # a tile of pairs stays in the cache
_RUN = 64  # pairs that are ruled out together


def moments(X: NDArray, wanted: NDArray) -> tuple[NDArray, NDArray]:
    """The mean and standard deviation of the values present in each wanted column; else NaN.

    Unlike NumPy's, they are the same to the last bit in any layout; that bit decides ties.
    """
    sums = np.zeros((4, X.shape[1]))
    sums[0] = np.nan
    _sum_columns(X, rows_at_once(X), wanted, sums)
    origins, counts, totals, squares = sums
    with np.errstate(all="ignore"):
        means = totals / counts
        return origins + means, np.sqrt(squares / counts - means**2)


@kernel(TABLE, int64, given(int64), float64[:, ::1])
def _sum_columns(X: NDArray, step: int, wanted: NDArray, sums: NDArray) -> None:
    """The first value, and the count, sum and sum of squares of the differences from it."""
    for start in range(0, len(X), step):
        for column in wanted:
            values, origin, count = X[start : start + step, column], sums[0, column], 0
            total, squares, first = sums[2, column], sums[3, column], 0
            while origin != origin and first < len(values):
                origin, first = values[first], first + 1
            for row in range(len(values) * (origin == origin)):
                value = values[row]
                gap = (value if value == value else origin) - origin
                count, total, squares = count + (value == value), total + gap, squares + gap * gap
            sums[0, column], sums[1, column] = origin, sums[1, column] + count
            sums[2, column], sums[3, column] = total, squares


def coordinates(values: NDArray, units: NDArray, multiway: NDArray) -> NDArray:
    """Numbers in their `units`; another level, or missing against present, is 1 away.

    A column whose unit is 0 or beyond floating point has no say.
    """
    with np.errstate(all="ignore"):
        scaled = (values - moments(values, np.flatnonzero(~multiway))[0]) / units
    scaled[~np.isfinite(scaled)] = 0.0
    missing = np.isnan(values)
    if not (multiway.any() or missing.any()):
        return scaled
    parts = [scaled[:, ~multiway], missing[:, ~multiway & missing.any(axis=0)]]
    for column in np.flatnonzero(multiway):
        codes = pd.factorize(values[:, column], use_na_sentinel=False)[0]
        common = np.argsort(-np.bincount(codes), kind="stable")[:_LEVELS_IN_DISTANCE]
        parts.append((codes[:, None] == common) * np.sqrt(0.5))
    return np.hstack(parts)


def nearest(points: NDArray, k: int) -> NDArray:
    """Each point's k nearest others (m, k), the nearest first."""
    if len(points) <= 1000 or points.shape[1] > 12:  # there a k-d tree rules out too little
        return _by_tiles(np.ascontiguousarray(points), k)
    found = KDTree(points, balanced_tree=False).query(points, k + 1)[1]
    is_self = found == np.arange(len(points))[:, None]
    is_self[:, -1] |= ~is_self.any(axis=1)  # crowded out by its own copies
    return found[~is_self].reshape(-1, k)


def _by_tiles(points: NDArray, k: int) -> NDArray:
    """Bound squared distances from below by a float32 product; measure the few that may count.

    |a − b|² is (−2a, |a|², 1) · (b, 1, |b|²). Shrinking the norms covers the rounding.
    """
    shrink = 1 - 4 * (points.shape[1] + 4) * float(np.finfo(np.float32).eps)
    norms, ones = shrink * np.einsum("md,md->m", points, points) - 1e-30, np.ones(len(points))
    left = np.column_stack([-2 * points, norms, ones]).astype(np.float32)
    right = np.column_stack([points, ones, norms]).astype(np.float32)
    found, distances = np.zeros((len(points), k), np.int64), np.full((len(points), k), np.inf)
    reach = np.full(len(points), np.inf, np.float32)
    for first in range(0, len(points), _TILE):
        for other in range(first, len(points), _TILE):  # each pair serves both of its points
            bounds = left[first : first + _TILE] @ right[other : other + _TILE].T
            _sift(points, first, other, bounds, reach, found, distances)
    return found


@inlined
def _squared_distance(point: NDArray, other: NDArray) -> float:
    """Four sums side by side, in an order that is the same on every processor."""
    a = b = c = d = 0.0
    for quad in range(len(point) // 4):
        x, y = point[4 * quad :], other[4 * quad :]
        a, b = a + (x[0] - y[0]) ** 2, b + (x[1] - y[1]) ** 2
        c, d = c + (x[2] - y[2]) ** 2, d + (x[3] - y[3]) ** 2
    for column in range(len(point) // 4 * 4, len(point)):
        a += (point[column] - other[column]) ** 2
    return (a + b) + (c + d)


@helper
def _offer(
    row: int, other: int, distance: float, reach: NDArray, found: NDArray, distances: NDArray
) -> None:
    """Rank `other` among the neighbours of `row`, after those that are as near."""
    place = found.shape[1] - 1
    if distance < distances[row, place]:
        while place and distance < distances[row, place - 1]:
            distances[row, place], found[row, place] = (
                distances[row, place - 1],
                found[row, place - 1],
            )
            place -= 1
        distances[row, place], found[row, place] = distance, other
        reach[row] = distances[row, -1] if distances[row, -1] else -np.inf  # none beats a copy


@kernel(
    given(float64, 2), int64, int64, given(float32, 2),
    float32[::1], int64[:, ::1], float64[:, ::1],
)  # fmt: skip
def _sift(
    points: NDArray,
    first: int,
    first_other: int,
    bounds: NDArray,
    reach: NDArray,
    found: NDArray,
    distances: NDArray,
) -> None:
    """Measure each pair of a tile whose bound is within the `reach` of either point's k-th."""
    for row in range(first, first + len(bounds)):
        own_bounds, others_reach = bounds[row - first], reach[first_other:]
        for start in range(max(row + 1 - first_other, 0), len(own_bounds), _RUN):
            run, run_reach = own_bounds[start : start + _RUN], others_reach[start:]
            own_reach, any_near = reach[row], False
            for i in range(len(run)):
                any_near |= (run[i] <= own_reach) | (run[i] <= run_reach[i])
            for i in range(len(run) * any_near):
                if run[i] > max(reach[row], run_reach[i]):
                    continue
                other = first_other + start + i
                distance = _squared_distance(points[row], points[other])
                _offer(row, other, distance, reach, found, distances)
                _offer(other, row, distance, reach, found, distances)

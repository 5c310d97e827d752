"""The compiled loops that take rows down grown trees. Shapes: n rows, K classes."""

from typing import Any

import numba
import numpy as np
from numba.core.types import boolean, float64, int64, uint8
from numpy.typing import NDArray

from lib.tree.compiling import TABLE, given, helper, inlined, kernel
from lib.tree.kernels import NODE

_NODES = given(numba.from_dtype(NODE))
# A block of rows stays in the first cache while it meets a group of trees that fits the second;
# a span of rows stays in the third for all groups.
_BLOCK_CELLS, _GROUP_NODES, _SPAN = 3_000, 2**15, 2**16
_ROWS = 2048  # a single tree reads a row once, so more rows overlap more waits


@inlined
def _branch_of(nodes: NDArray, at: int, value: float) -> int:
    """The branch of node `at` that a value takes, or -1 if training never saw its like there."""
    node = nodes[at]
    if value != value:
        return node.missing_branch
    if node.threshold == node.threshold:
        return int(value >= node.threshold)
    low, span = node.first_child, node.n_children
    while span > 1:
        half = span // 2
        low += half * (nodes[low + half].level <= value)
        span -= half
    return low - node.first_child if nodes[low].level == value else -1


@inlined
def _plain_child(nodes: NDArray, at: Any, values: NDArray) -> Any:
    node = nodes[at]
    return np.uint32(node.first_child + (values[np.uint32(node.column)] >= node.threshold))


@helper
def _descend(
    X: NDArray, plain: bool, nodes: NDArray, depth: int, reached: NDArray, moving: NDArray
) -> None:
    """Move a block of rows down side by side, so that their memory reads overlap.

    `plain` promises that there is no missing value and no multiway split.
    """
    rows, places, n_moving, level = moving[0], moving[1], len(X), 0
    if plain and depth:  # at the root every row asks the same question
        values, threshold, level = X[:, nodes[0].column], nodes[0].threshold, 1
        for row in range(len(X)):
            reached[row] = 1 + (values[row] >= threshold)
        if depth == 1:
            return
    else:
        for row in range(len(X)):
            reached[row] = 0
    for row in range(len(X)):
        rows[row], places[row] = row, reached[row]
    while n_moving and level < depth:
        if plain:
            for i in range(n_moving):
                values = X[rows[i]]
                places[i] = _plain_child(nodes, _plain_child(nodes, places[i], values), values)
        else:
            for i in range(n_moving):
                at = places[i]
                branch = _branch_of(nodes, at, X[rows[i], np.uint32(nodes[at].column)])
                places[i] = nodes[at].first_child + branch if branch >= 0 else at
        level += 1 + plain
        if level % 4 == 3 or level >= depth:  # dropping finished rows costs about one level
            n_kept = np.uint64(0)
            for i in range(n_moving):
                row, at = rows[i], places[i]
                reached[row], rows[n_kept], places[n_kept] = at, row, at
                n_kept += np.uint64(nodes[at].n_children > 0)
            n_moving = np.int64(n_kept)  # type: ignore[assignment]


@kernel(TABLE, boolean, _NODES, int64, int64[::1])
def find_nodes(X: NDArray, plain: bool, nodes: NDArray, depth: int, reached: NDArray) -> None:
    """The node at which each row stops."""
    moving = np.empty((2, _ROWS), np.uint32)
    for start in range(0, len(X), _ROWS):
        _descend(X[start : start + _ROWS], plain, nodes, depth, reached[start:], moving)


@inlined
def _heaviest(weights: NDArray) -> int:
    best = 0
    for label in range(1, len(weights)):
        best = label if weights[label] > weights[best] else best
    return best


@kernel(TABLE, boolean, _NODES, int64, given(float64, 2), uint8[::1])
def find_classes(
    X: NDArray, plain: bool, nodes: NDArray, depth: int, weights: NDArray, found: NDArray
) -> None:
    """The first of the heaviest classes in `weights` (n_nodes, K) where each row stops."""
    moving, reached = np.empty((2, _ROWS), np.uint32), np.empty(_ROWS, np.int64)
    verdicts = np.empty(len(nodes) if len(nodes) < len(X) else 0, np.uint8)  # whichever are fewer
    for at in range(len(verdicts)):
        verdicts[at] = _heaviest(weights[at])
    for start in range(0, len(X), _ROWS):
        block, block_found = X[start : start + _ROWS], found[start:]
        _descend(block, plain, nodes, depth, reached, moving)
        for row in range(len(block)):
            node = np.uint64(reached[row])
            block_found[row] = verdicts[node] if len(verdicts) else _heaviest(weights[node])


@kernel(TABLE, boolean, _NODES, given(int64, 2), given(float64, 2), float64[:, ::1])
def add_outputs(
    X: NDArray, plain: bool, nodes: NDArray, trees: NDArray, outputs: NDArray, sums: NDArray
) -> None:
    """Add to `sums` (K, n) the output of the node at which each row stops in each (root, depth)."""
    size = 128 * max(_BLOCK_CELLS // 128 // X.shape[1], 1)
    moving, reached = np.empty((2, size), np.uint32), np.empty(size, np.int64)
    group = _GROUP_NODES * (len(trees) - 1) // (trees[-1, 0] - trees[0, 0] + 1) + 1
    for span in range(0, len(X), _SPAN):
        for first in range(0, len(trees), group):
            for start in range(span, min(span + _SPAN, len(X)), size):
                block = X[start : min(start + size, span + _SPAN)]
                for tree in range(first, min(first + group, len(trees))):
                    root = trees[tree, 0]
                    _descend(block, plain, nodes[root:], trees[tree, 1], reached, moving)
                    for label in range(len(sums)):
                        by_node, block_sums = outputs[label, root:], sums[label, start:]
                        for row in range(len(block)):
                            block_sums[row] += by_node[np.uint64(reached[row])]

"""The compiled loops that take rows down grown trees. Shapes: n rows, K classes."""

import numba
import numpy as np
from numba.core.types import boolean, float64, int64
from numpy.typing import NDArray

from lib.tree.compiling import BLOCK, TABLE, given, helper, inlined, kernel
from lib.tree.kernels import NODE

_NODES = given(numba.from_dtype(NODE))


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


@helper
def _descend(
    X: NDArray, plain: bool, nodes: NDArray, depth: int, reached: NDArray, moving: NDArray
) -> None:
    """Move a block of rows down a level at a time, so that their memory reads overlap.

    `plain` promises that there is no missing value and no multiway split.
    """
    rows, places, n_moving = moving[0], moving[1], len(X)
    first_level = 1
    if plain and depth:  # at the root every row asks the same question
        values, threshold = X[:, nodes[0].column], nodes[0].threshold
        for row in range(len(X)):
            reached[row] = 1 + (values[row] >= threshold)
        if depth == 1:
            return
        first_level = 2
    for row in range(len(X)):
        rows[row] = row
        places[row] = reached[row] = reached[row] if first_level == 2 else 0
    for level in range(first_level, depth + 1):
        if plain:
            for i in range(n_moving):
                node = nodes[places[i]]
                places[i] = node.first_child + (
                    X[rows[i], np.uint32(node.column)] >= node.threshold
                )
        else:
            for i in range(n_moving):
                at = places[i]
                branch = _branch_of(nodes, at, X[rows[i], np.uint32(nodes[at].column)])
                places[i] = nodes[at].first_child + branch if branch >= 0 else at
        if level % 4 == 0 or level == depth:  # dropping finished rows costs about one level
            n_kept = np.uint64(0)
            for i in range(n_moving):
                row, at = rows[i], places[i]
                reached[row], rows[n_kept], places[n_kept] = at, row, at
                n_kept += np.uint64(nodes[at].n_children > 0)
            n_moving = np.int64(n_kept)  # type: ignore[assignment]
            if not n_moving:
                return


@kernel(TABLE, boolean, _NODES, int64, int64[::1])
def find_nodes(X: NDArray, plain: bool, nodes: NDArray, depth: int, reached: NDArray) -> None:
    """The node at which each row stops."""
    moving = np.empty((2, BLOCK), np.uint32)
    for start in range(0, len(X), BLOCK):
        end = start + BLOCK
        _descend(X[start:end], plain, nodes, depth, reached[start:end], moving)


@kernel(TABLE, boolean, _NODES, given(int64, 2), given(float64, 2), float64[:, ::1])
def add_outputs(
    X: NDArray, plain: bool, nodes: NDArray, trees: NDArray, outputs: NDArray, sums: NDArray
) -> None:
    """Add to `sums` (K, n) the output of the node at which each row stops in each (root, depth)."""
    moving, reached = np.empty((2, BLOCK), np.uint32), np.empty(BLOCK, np.int64)
    # A large tree must meet many rows while it is in the cache; small ones can share a few.
    span = BLOCK * min(1 + len(nodes) // len(trees) // 128, 256)
    for first in range(0, len(X), span):
        for tree in range(len(trees)):
            root = trees[tree, 0]
            for start in range(first, min(first + span, len(X)), BLOCK):
                block = X[start : start + BLOCK]
                _descend(block, plain, nodes[root:], trees[tree, 1], reached, moving)
                for label in range(len(sums)):
                    by_node, block_sums = outputs[label, root:], sums[label, start : start + BLOCK]
                    for row in range(len(block)):
                        block_sums[row] += by_node[reached[row]]

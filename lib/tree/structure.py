"""A grown tree as flat arrays, so that no depth can exhaust the stack."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lib.core.training import Rows, TrainingSet
from lib.tree import columns, kernels


@dataclass
class Tree:
    """Node 0 is the root, and children come after their parent."""

    nodes: NDArray  # of kernels.NODE
    class_weights: NDArray  # (n_nodes, K), rarest class first
    gains: NDArray  # each split's value under the criterion
    depth: int

    @classmethod
    def grow(cls, data: TrainingSet, rules: kernels.Rules, seed: int) -> "Tree":
        sample, n_rows, step = _sample(data, rules.max_depth)
        most_nodes = 2 * n_rows
        if rules.max_depth < 30 and not np.count_nonzero(sample.columns.multiway):
            most_nodes = min(most_nodes, 2 ** (rules.max_depth + 1))
        tree = kernels.Growing(
            nodes=np.empty(most_nodes, kernels.NODE),
            class_weights=np.empty((most_nodes, len(data.classes)), np.int64),
            gains=np.empty(most_nodes),
        )
        scratch = _scratch(sample, len(data.classes), n_rows, seed)
        n, depth = kernels.grow(sample, rules, scratch, tree, n_rows)
        return cls(
            tree.nodes[:n].copy(), tree.class_weights[:n] * step, tree.gains[:n].copy(), depth
        )

    def frequencies(self, pseudo_count: float) -> NDArray:
        """Each node's smoothed class shares (n_nodes, K)."""
        counts = self.class_weights + pseudo_count
        return counts / np.einsum("nk->n", counts)[:, None]

    def children(self, at: int) -> range:
        first = int(self.nodes["first_child"][at])
        return range(first, first + int(self.nodes["n_children"][at]))

    def find_nodes(self, X: NDArray) -> NDArray:
        """The node at which each row of an encoded matrix stops."""
        reached = np.zeros(len(X), np.uint32)
        kernels.descend(X, self.nodes, reached)
        return reached

    def totals(self, reached: NDArray, amounts: NDArray) -> NDArray:
        """For each node, the sum of the amounts of the rows that stop at it or below it."""
        totals = np.bincount(reached, amounts, len(self.nodes))
        kernels.add_up(self.nodes, totals)
        return totals

    def is_sound(self, n_columns: int) -> bool:
        """Whether descent stays inside the arrays and ends, which compiled code does not check."""
        nodes, numbers = self.nodes, np.arange(len(self.nodes))
        if nodes.dtype != kernels.NODE or not 0 < len(nodes) == len(self.class_weights):
            return False
        first, n_children = nodes["first_child"].astype(int), nodes["n_children"]
        is_leaf = (n_children == 0) & (first == numbers) & (nodes["threshold"] == np.inf)
        is_split = (n_children > 1) & (first > numbers) & (first + n_children <= len(nodes))
        is_known = (nodes["column"] >= 0) & (nodes["column"] < n_columns)
        return bool(
            ((is_leaf | is_split) & is_known & (nodes["missing_branch"] < n_children)).all()
        )


def sorted_columns(rows: Rows) -> columns.Columns:
    if rows.sorted is None:
        encoder = rows.encoder
        rows.sorted = columns.prepare(rows.matrix, encoder.telling_columns(), encoder.multiway)
    return rows.sorted


def _sample(data: TrainingSet, max_depth: int) -> tuple[kernels.Sample, int, float]:
    """The rows as the kernels take them, their number, and the unit of their weights."""
    if data.weights_are_copies:
        copies, weights, step = data.weights.astype(np.uint8), np.empty(0, np.int64), 1.0
    else:  # whole numbers that add up to about 2⁵², the most that a float holds exactly
        step = 2.0 ** (math.frexp(data.weights.sum())[1] - 52)
        weights = np.ceil(data.weights / step).astype(np.int64)
        copies = (weights > 0).view(np.uint8)
    prepared, present = sorted_columns(data.rows), copies > 0
    n_rows = int(np.count_nonzero(present))
    reorders = max_depth > 1 or n_rows < len(present)  # so it needs an order of its own
    order = columns.order_of(prepared, present) if reorders else prepared.order
    return kernels.Sample(prepared, order, data.labels, copies, weights), n_rows, step


def _scratch(sample: kernels.Sample, n_classes: int, n_rows: int, seed: int) -> kernels.Scratch:
    n_columns, n_levels = len(sample.columns.values), len(sample.columns.levels)
    totals = np.empty((n_classes + 1, n_rows + 1), np.int64)
    totals[:, 0] = 0  # before the first item
    return kernels.Scratch(
        waiting=np.empty(n_rows // 2 + 1, kernels.WAITING),
        classes=np.empty(n_classes, np.uint8),
        candidates=sample.columns.candidates.copy(),
        seed=np.array([seed], np.int64),
        counted=np.empty(n_columns, np.uint32),
        counts=np.empty((n_classes + 1, n_levels), np.int64),
        items=np.empty(n_levels, np.uint32),
        sums=totals[:-1],
        sizes=totals[-1],
        branches=np.empty(len(sample.labels), np.uint16),
        spare=np.empty(n_rows, np.uint32),
    )

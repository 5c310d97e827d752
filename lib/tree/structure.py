"""A grown tree as flat arrays, so that no depth can exhaust the stack."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lib.tree import descent, kernels
from lib.tree.training import Rows, TrainingSet


@dataclass
class Tree:
    """Node 0 is the root, and children come after their parent."""

    nodes: NDArray  # of kernels.NODE
    class_weights: NDArray  # (n_nodes, K), rarest class first
    gains: NDArray  # each split's value under the criterion
    depth: int

    @classmethod
    def grow(
        cls,
        data: TrainingSet,
        criterion: int,
        max_depth: int | None,
        min_size: int,
        max_features: int,
        seed: int,
    ) -> tuple["Tree", float]:
        """The tree, and the mean weight of the rows that it was grown on."""
        rows, n_rows, n_classes = data.rows, len(data.labels), len(data.classes)
        height = n_rows if max_depth is None else min(max_depth, n_rows)
        prepared = rows.for_growing(data.weights, n_classes, is_stump=height == 1)
        coded, presorted, slots, sparse, widest = prepared
        room = 2 * min(n_rows, widest ** min(height, 32)) - 1
        nodes, gains = np.empty(room, kernels.NODE), np.empty(room)
        class_weights = np.empty((room, n_classes))
        n_copied = 0 if rows.for_one_tree else len(presorted)
        order = np.empty(n_copied * (n_rows + 1), np.uint32)  # unlike numba, NumPy uses huge pages
        size, depth, mean_weight = kernels.grow(
            rows.matrix, rows.encoder.multiway, *coded, presorted, slots, *sparse,
            data.labels, data.weights, criterion, height, min(min_size, 2**62), data.copies,
            max_features, seed, order, nodes, class_weights, gains,
        )  # fmt: skip
        if size == room:
            return cls(nodes, class_weights, gains, depth), mean_weight
        tree = cls(nodes[:size].copy(), class_weights[:size].copy(), gains[:size].copy(), depth)
        return tree, mean_weight

    def frequencies(self, pseudo_count: float) -> NDArray:
        """Each node's smoothed class shares (n_nodes, K)."""
        counts = self.class_weights + pseudo_count
        return counts / np.einsum("nk->n", counts)[:, None]

    def children(self, at: int) -> range:
        first = int(self.nodes["first_child"][at])
        return range(first, first + int(self.nodes["n_children"][at]))

    def find_nodes(self, rows: Rows) -> NDArray:
        reached = np.empty(len(rows.matrix), np.int64)
        descent.find_nodes(rows.matrix, rows.plain, self.nodes, self.depth, reached)
        return reached

    def find_classes(self, rows: Rows) -> NDArray:
        """The heaviest class, or the rarest of those, at the node where each row stops."""
        found = np.empty(len(rows.matrix), np.uint8)
        descent.find_classes(
            rows.matrix, rows.plain, self.nodes, self.depth, self.class_weights, found
        )
        return found

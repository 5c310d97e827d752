"""Adding up what the members of an ensemble say."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lib.tree import descent, kernels
from lib.tree.base import member_predictions, member_probabilities, most_probable
from lib.tree.estimator import DecisionTree
from lib.tree.training import Classes, Rows

_STAGES = (0.55, 0.62, 0.72, 0.85, 1.0)  # shares of the members; no row is decided before half
_WORTH_STAGES = 50_000  # rows times members
_SURE = 8.0  # a lead in votes at which the probability is within 1e-6 of 1


class Committee:
    """Sums the members' probabilities or, given `votes`, each one's vote for its predicted class.

    Our trees are joined into one array, which a block of rows passes through in one call.
    """

    def __init__(self, members: list[Any], classes: Classes, votes: NDArray | None = None) -> None:
        self.members, self.classes, self.votes = members, classes, votes

    @cached_property
    def forest(self) -> tuple[NDArray, NDArray, NDArray] | None:
        """(nodes, each tree's root and depth, outputs), made when first needed."""
        if not self.members or not all(isinstance(m, DecisionTree) for m in self.members):
            return None
        trees = [member.tree_ for member in self.members]
        sizes = np.array([len(tree.nodes) for tree in trees])
        if self.votes is None:
            outputs = np.concatenate([member._node_proba() for member in self.members])
        else:
            verdicts = most_probable(np.concatenate([tree.class_weights for tree in trees]))
            outputs = np.eye(len(self.classes))[verdicts] * np.repeat(self.votes, sizes)[:, None]
        # As bytes, because NumPy joins records field by field.
        nodes = np.frombuffer(b"".join([tree.nodes.tobytes() for tree in trees]), kernels.NODE)
        starts = np.column_stack([np.cumsum(sizes) - sizes, [tree.depth for tree in trees]])
        return nodes, starts, np.ascontiguousarray(outputs.T)

    def total(self, rows: Rows) -> NDArray:
        sums = np.zeros((len(rows.matrix), len(self.classes)), order="F")
        if self.forest:
            descent.add_outputs(rows.matrix, rows.plain, *self.forest, sums.T)
        else:
            for position in range(len(self.members)):
                sums += self.output(position, rows)
        return sums

    def decisive_total(self, rows: Rows) -> NDArray:
        """Sums of probabilities with the same arg-max as `total`'s, for about half the work.

        A row leaves off once its lead is more than the remaining members could make up.
        """
        n_members, n_rows = len(self.members), len(rows.matrix)
        if not self.forest or n_rows * n_members < _WORTH_STAGES:
            return self.total(rows)
        (nodes, trees, outputs), X = self.forest, rows.matrix
        sums = own_sums = np.zeros((len(self.classes), n_rows))
        undecided, done = np.arange(n_rows), 0
        for end in sorted({math.ceil(share * n_members) for share in _STAGES}):
            if done:
                close = own_sums >= own_sums.max(axis=0) - (n_members - done + 1e-6)
                (kept,) = (close.sum(axis=0) > 1).nonzero()
                undecided, X, own_sums = undecided[kept], X[kept], own_sums.take(kept, axis=1)
            descent.add_outputs(X, rows.plain, nodes, trees[done:end], outputs, own_sums)
            sums[:, undecided], done = own_sums, end
        return sums.T

    def output(self, position: int, rows: Rows) -> NDArray:
        member = self.members[position]
        if self.votes is None:
            return member_probabilities(member, rows, self.classes)
        verdicts = member_predictions(member, rows, self.classes)
        return np.eye(len(self.classes))[verdicts] * self.votes[position]


def vote_probabilities(votes: NDArray) -> NDArray:
    """Boosting's votes estimate half the log-odds (Friedman, Hastie and Tibshirani, 2000)."""
    by_class = np.ascontiguousarray(votes.T)  # NumPy reduces short rows slowly
    behind = by_class.max(axis=0) - by_class
    if behind.max() > _SURE:  # grow slowly from here, or sure rows would all tie at exactly 1
        behind = np.minimum(behind, _SURE) + np.log1p(np.maximum(behind - _SURE, 0))
    odds = np.exp(-2 * behind)
    return (odds / odds.sum(axis=0)).T

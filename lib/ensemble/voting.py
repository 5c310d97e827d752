"""Adding up what the members of an ensemble say."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lib.tree import descent, kernels
from lib.tree.base import member_predictions, member_probabilities, most_probable
from lib.tree.estimator import DecisionTree
from lib.tree.training import Classes, Rows

_SURE = 8.0  # a lead in votes at which the probability is within 1e-6 of 1


class Committee:
    """Sums the members' probabilities or, given `votes`, each one's vote for its predicted class.

    Our trees are joined into one array, which a block of rows passes through in one call.
    """

    def __init__(self, members: list[Any], classes: Classes, votes: NDArray | None = None) -> None:
        self.members, self.classes, self.votes = members, classes, votes
        self.forest: tuple | None = None
        if members and all(isinstance(member, DecisionTree) for member in members):
            self.forest = self._join()

    def _join(self) -> tuple[NDArray, NDArray, NDArray]:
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

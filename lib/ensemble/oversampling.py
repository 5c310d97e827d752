"""The table that a round of SMOTEBoost learns from, built with little repeated work."""

import numpy as np
from numpy.typing import NDArray

from lib.resampling import Synthesiser, nearer_parents
from lib.tree.training import TrainingSet


class Oversampler:
    """Appends fresh synthetic rows to real ones that are coded and sorted only once.

    With `merges`, a row that repeats another only adds to its weight.
    """

    def __init__(self, data: TrainingSet, synthesiser: Synthesiser, merges: bool) -> None:
        self.synthesiser = synthesiser
        self.real, self.twins = data.merged() if merges else (data, None)
        rows = self.real.rows
        self.keys = rows.keys(synthesiser.blended) if merges else None
        self.by_column = rows.derived(np.asfortranarray(rows.matrix), rows.table)
        n_most = len(rows.matrix) + sum(amount for *_, amount in synthesiser.groups)
        self.lend = rows.lender(synthesiser.blended, n_most)

    def draw(self, weights: NDArray, rng: np.random.Generator) -> TrainingSet:
        """Each row shares its weight equally with the rows seeded from it."""
        seeds, neighbours, steps = self.synthesiser.draw(rng)
        shares = weights / (1 + np.bincount(seeds, minlength=len(weights)))
        new_shares, n_rows = shares.take(seeds), len(shares) + len(seeds)
        if self.twins is not None:
            shares = np.bincount(self.twins, shares)
            seeds, neighbours = self.twins.take(seeds), self.twins.take(neighbours)
        nearer = nearer_parents(seeds, neighbours, steps)
        if self.keys is not None:  # parents that agree on all blended columns give the nearer one
            repeats = self.keys.take(seeds) == self.keys.take(neighbours)
            shares += np.bincount(nearer, new_shares * repeats, len(shares))
            (new,) = (~repeats).nonzero()
            seeds, neighbours, nearer, steps, new_shares = (
                each.take(new) for each in (seeds, neighbours, nearer, steps, new_shares)
            )
        rows = self.synthesiser.enlarged(self.by_column, seeds, neighbours, nearer, steps)
        self.lend(rows, nearer)
        labels = np.concatenate([self.real.labels, self.real.labels.take(seeds)])
        weights = np.concatenate([shares, new_shares])
        return TrainingSet(rows, labels, self.real.classes, weights, False, n_rows / len(labels))

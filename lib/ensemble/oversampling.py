"""The table that a round of SMOTEBoost learns from, built with little repeated work."""

import numpy as np
from numpy.typing import NDArray

from lib.resampling import Synthesiser, nearer_parents, with_room
from lib.tree.columns import row_keys
from lib.tree.training import TrainingSet


class Oversampler:
    """Appends fresh synthetic rows to real ones that are coded and sorted only once.

    `merges` is for our trees: a row that repeats another only adds to its weight, and each round
    writes over the last one's rows, which another learner might have kept.
    """

    def __init__(self, data: TrainingSet, synthesiser: Synthesiser, merges: bool) -> None:
        self.synthesiser = synthesiser
        self.real, self.twins = data.merged() if merges else (data, None)
        rows = self.real.rows
        self.keys = row_keys(rows.coded, synthesiser.blended) if merges else None
        n_new = sum(amount for *_, amount in synthesiser.groups)
        self.room, self.reuses = with_room(rows.matrix, n_new, "F"), merges
        self.lend = rows.lender(synthesiser.blended, len(self.room))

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
        room = self.room if self.reuses else self.room.copy("F")
        rows = self.synthesiser.enlarged(self.real.rows, room, seeds, neighbours, nearer, steps)
        self.lend(rows, nearer)
        labels = np.concatenate([self.real.labels, self.real.labels.take(seeds)])
        weights = np.concatenate([shares, new_shares])
        return TrainingSet(rows, labels, self.real.classes, weights, False, n_rows / len(labels))

"""SMOTE, under-sampling, and a classifier that resamples inside `fit`."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree
from sklearn.base import BaseEstimator, clone
from sklearn.neighbors import NearestNeighbors

from lib.errors import InputError, check_whole_number
from lib.tree.base import Wrapper, member_fitter, member_probabilities, random_generator
from lib.tree.encoding import Table, as_table, take_rows
from lib.tree.training import Rows, TrainingSet

_LEVELS_IN_DISTANCE = 32  # rarer levels of a column count as one, to bound the memory
_CELLS_AT_ONCE = 2**16


def smote_points(seeds: NDArray, neighbours: NDArray, steps: NDArray) -> NDArray:
    """x + λ(x_nn − x) for each seed row x (m, d), with one λ from `steps` (m,) per row."""
    return seeds + steps[:, None] * (neighbours - seeds)


def under_sample(
    rows_by_class: list[NDArray],
    rng: np.random.Generator,
    replace: bool,
    chances: NDArray | None = None,
) -> NDArray:
    """From each class, draw as many rows as the smallest class has."""
    size = min(len(rows) for rows in rows_by_class)
    drawn = []
    for rows in rows_by_class:
        if chances is not None:
            drawn.append(rng.choice(rows, size, replace, chances[rows] / chances[rows].sum()))
        elif replace:
            drawn.append(rows[rng.integers(len(rows), size=size)])
        else:
            drawn.append(rows if len(rows) == size else rng.choice(rows, size, replace=False))
    return np.concatenate(drawn)


class Synthesiser:
    """Finds each small class's neighbours once, then draws synthetic rows any number of times."""

    def __init__(self, data: TrainingSet, n_synthetic: int | None, k_neighbors: int) -> None:
        self.data = data
        self.two_valued = _indicator_columns(data.rows)
        is_number = np.array(data.rows.encoder.kinds) == "number"
        self.blended = is_number & ~data.rows.encoder.multiway & ~self.two_valued
        self.groups: list[tuple[NDArray, NDArray, int]] = []
        by_class = data.rows_by_class()
        amounts = _amounts(np.array([len(rows) for rows in by_class]), n_synthetic)
        spreads = self._spreads()
        for rows, amount in zip(by_class, amounts, strict=True):
            if amount and len(rows) <= k_neighbors:
                label = data.classes.by_rarity.tolist()[data.labels[rows[0]]]
                raise InputError(
                    f"Class {label!r} has {len(rows)} rows, but SMOTE with "
                    f"k_neighbors={k_neighbors} needs at least {k_neighbors + 1}."
                )
            if amount:
                nearest = _nearest(self._coordinates(rows, spreads), k_neighbors)
                self.groups.append((rows, rows[nearest], amount))

    def _spreads(self) -> NDArray:
        matrix = self.data.rows.matrix
        if self.data.rows.has_missing:
            spreads = pd.DataFrame(matrix, copy=False).std(ddof=0).to_numpy()
        else:
            spreads = matrix.std(axis=0)
        return np.where(spreads > 0, spreads, 1.0)

    def _coordinates(self, rows: NDArray, spreads: NDArray) -> NDArray:
        """Numbers in standard deviations; another level, or missing against present, is 1 away."""
        values, multiway = self.data.rows.matrix[rows], self.data.rows.encoder.multiway
        missing = np.isnan(values)
        centres = np.nansum(values, axis=0) / np.maximum((~missing).sum(axis=0), 1)
        centred = np.where(missing, 0.0, values - centres)
        units = np.where(self.two_valued, np.ptp(centred, axis=0), spreads)
        parts = [(centred / np.where(units > 0, units, 1.0))[:, ~multiway]]
        parts.append(missing[:, ~multiway & missing.any(axis=0)])
        for column in np.flatnonzero(multiway):
            codes = pd.factorize(values[:, column], use_na_sentinel=False)[0]
            common = np.argsort(-np.bincount(codes), kind="stable")[:_LEVELS_IN_DISTANCE]
            parts.append((codes[:, None] == common) * np.sqrt(0.5))
        return np.hstack(parts)

    def draw(self, rng: np.random.Generator) -> tuple[NDArray, NDArray, NDArray]:
        """(seed row, neighbour row, λ) of each new row. Seeds are used evenly."""
        seeds, neighbours = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for rows, nearest, amount in self.groups:
            rounds, rest = divmod(amount, len(rows))
            everyone = np.tile(np.arange(len(rows)), rounds)
            picks = np.append(everyone, rng.choice(len(rows), rest, replace=False))
            seeds.append(rows[picks])
            neighbours.append(nearest[picks, rng.integers(nearest.shape[1], size=amount)])
        all_seeds = np.concatenate(seeds)
        return all_seeds, np.concatenate(neighbours), rng.random(len(all_seeds))

    def enlarged(self, seeds: NDArray, neighbours: NDArray, steps: NDArray) -> Rows:
        """The rows, then the new ones. What cannot be blended comes from the nearer parent."""
        rows = self.data.rows
        old, nearer = rows.matrix, np.where(steps < 0.5, seeds, neighbours)
        matrix = np.empty((len(old) + len(seeds), old.shape[1]))
        matrix[: len(old)] = old
        new, block = matrix[len(old) :], max(_CELLS_AT_ONCE // old.shape[1], 1)
        source = matrix[: len(old)]  # laid out by row, whatever the layout of the input
        for start in range(0, len(new), block):  # blocks keep the temporaries in the cache
            part = slice(start, start + block)
            parents = source.take(seeds[part], axis=0), source.take(neighbours[part], axis=0)
            new[part] = smote_points(*parents, steps[part])
            if rows.has_missing or not self.blended.all():
                copied = ~self.blended | np.isnan(new[part])
                np.copyto(new[part], source.take(nearer[part], axis=0), where=copied)
        return rows.derived(matrix, lambda: self._as_given(matrix, nearer))

    def _as_given(self, matrix: NDArray, nearer: NDArray) -> Table:
        given = self.data.rows.table()
        if isinstance(given, np.ndarray) and given.dtype != object:
            return matrix
        sources = np.append(np.arange(len(given)), nearer)
        if isinstance(given, np.ndarray):
            objects = take_rows(given, sources)
            objects[len(given) :, self.blended] = matrix[len(given) :, self.blended]
            return objects
        table = pd.DataFrame(matrix, columns=given.columns, copy=False)
        for position in np.flatnonzero(~self.blended & (given.dtypes != np.float64)):
            table.isetitem(position, given.iloc[:, position].array.take(sources))
        return table


def _indicator_columns(rows: Rows) -> NDArray:
    """Columns of two values that are 0 and 1, or lie either side of 0 as they do once scaled."""
    _, levels, n_levels = rows.coded
    low, high = np.fmin.reduce(levels), np.fmax.reduce(levels)
    has_two = (n_levels <= 3) & (np.isfinite(levels).sum(axis=0) == 2)
    return has_two & (((low == 0) & (high == 1)) | ((low < 0) & (high > 0)))


def _amounts(sizes: NDArray, n_synthetic: int | None) -> NDArray:
    """New rows per class: up to the largest class, or `n_synthetic` shared by shortfall."""
    shortfalls = sizes.max() - sizes
    if n_synthetic is None:
        return shortfalls
    shares = np.cumsum(shortfalls if shortfalls.any() else sizes)
    return np.diff(shares * n_synthetic // shares[-1], prepend=0)


def _nearest(points: NDArray, k: int) -> NDArray:
    """Each point's k nearest others (m, k), without a full distance matrix."""
    if len(points) <= 1000 or points.shape[1] <= 12:
        found = KDTree(points, balanced_tree=False).query(points, k + 1)[1]
    else:  # in many dimensions a k-d tree loses to comparing block by block
        search = NearestNeighbors(n_neighbors=k + 1, algorithm="brute").fit(points)
        found = search.kneighbors(points, return_distance=False)
    is_self = found == np.arange(len(points))[:, None]
    is_self[:, -1] |= ~is_self.any(axis=1)  # crowded out by its own copies
    return found[~is_self].reshape(-1, k)


def check_smote_parameters(n_synthetic: Any, k_neighbors: Any) -> None:
    check_whole_number("n_synthetic", n_synthetic, 0, or_none=True)
    check_whole_number("k_neighbors", k_neighbors, 1)


class SMOTE(BaseEstimator):
    """Synthetic rows between a row of a small class and one of its k nearest of that class.

    Parameters
    ----------
    n_synthetic : new rows in all, shared among the smaller classes; None balances the classes.
    k_neighbors : how many neighbours a row may be blended with.

    Attributes
    ----------
    parents_ : (n_synthetic, 2), each new row's seed and neighbour.
    sample_indices_ : the row that each returned row is, or was seeded from.
    """

    def __init__(
        self, n_synthetic: int | None = None, k_neighbors: int = 5, random_state: Any = None
    ) -> None:
        self.n_synthetic = n_synthetic
        self.k_neighbors = k_neighbors
        self.random_state = random_state

    def fit_resample(self, X: Any, y: Any) -> tuple[Table, Any]:
        """The given rows and labels, unchanged, followed by the synthetic ones."""
        rows = self._resample(TrainingSet.of(X, y))
        if isinstance(y, pd.Series):
            return rows.table(), y.take(self.sample_indices_).reset_index(drop=True)
        return rows.table(), np.ravel(y)[self.sample_indices_]

    def _resample(self, data: TrainingSet) -> Rows:
        check_smote_parameters(self.n_synthetic, self.k_neighbors)
        synthesiser = Synthesiser(data, self.n_synthetic, self.k_neighbors)
        seeds, neighbours, steps = synthesiser.draw(random_generator(self.random_state))
        self.parents_ = np.column_stack([seeds, neighbours])
        self.sample_indices_ = np.append(np.arange(len(data.labels)), seeds)
        return synthesiser.enlarged(seeds, neighbours, steps)


class Resampled(Wrapper):
    """Fit `estimator` on what `sampler.fit_resample` returns; predict on rows as they are."""

    def __init__(self, sampler: Any, estimator: Any) -> None:
        self.sampler = sampler
        self.estimator = estimator

    def _check_parameters(self) -> None:
        if isinstance(self.sampler, type) or not hasattr(self.sampler, "fit_resample"):
            raise InputError(f"sampler must be an object with fit_resample; got {self.sampler!r}.")
        super()._check_parameters()

    def _fit(self, data: TrainingSet) -> None:
        data, sampler = data.present(), clone(self.sampler, safe=False)
        if type(sampler) is SMOTE:  # it then knows which numbers the learner takes as categories
            rows, labels = sampler._resample(data), data.labels[sampler.sample_indices_]
        else:
            X, y = sampler.fit_resample(data.rows.table(), data.classes.by_rarity[data.labels])
            encoder, numbers = data.rows.encoder, data.classes.numbers(y)
            rows = Rows.of(encoder.align(as_table(X), "Resampled"), encoder)
            if len(numbers) != len(rows.matrix) or numbers.min() < 0:
                raise InputError("sampler must return one of the given labels for each row.")
            labels = numbers.astype(np.uint8)
        if (data.weights == data.weights[0]).all():
            weights = np.full(len(labels), data.weights[0])
        elif len(getattr(sampler, "sample_indices_", [])) == len(labels):
            weights = data.weights[sampler.sample_indices_]
        else:
            raise InputError("sample_weight needs a sampler that gives sample_indices_.")
        self.sampler_ = sampler
        resampled = TrainingSet(rows, labels, data.classes, weights)
        self.estimator_ = member_fitter(self.estimator)(resampled)

    def _proba(self, rows: Rows) -> NDArray:
        return member_probabilities(self.estimator_, rows, self._classes)

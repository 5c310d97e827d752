"""The compiled search against a naive one written from the definitions."""

import os
import pickle
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lib import AdaBoostM1, DecisionTree, InputError, SMOTEBoost, UnderBagging
from lib.core.training import TrainingSet
from lib.tree import columns


def naive_gain(criterion, branches):
    """`branches` is (n_branches, n_classes) of weights."""
    totals = branches.sum(axis=0)
    if criterion == "hellinger":
        distances = []
        for label in np.flatnonzero(totals):
            own, rest = branches[:, label], np.delete(branches, label, axis=1).sum(axis=1)
            distances.append(np.linalg.norm(np.sqrt(own / own.sum()) - np.sqrt(rest / rest.sum())))
        return max(distances)

    def impurity(weights):
        p = weights[weights > 0] / weights.sum()
        return {"entropy": -p @ np.log2(p), "gini": 1 - p @ p, "error": 1 - p.max()}[criterion]

    return impurity(totals) - sum(b.sum() * impurity(b) for b in branches) / totals.sum()


def naive_partitions(values, multiway):
    missing, levels = np.isnan(values), np.unique(values[~np.isnan(values)])
    if multiway:
        yield [values == level for level in levels] + [missing]
        return
    yield [~missing, missing]
    for level in levels[1:]:
        yield [values < level, (values >= level) | missing]
        yield [(values < level) | missing, values >= level]


def naive_best_gain(criterion, X, y, weights, multiway, min_leaf):
    gains = [
        naive_gain(
            criterion, np.array([np.bincount(y[s], weights[s], 4) for s in sides if s.any()])
        )
        for column in range(X.shape[1])
        for sides in naive_partitions(X[:, column], column in multiway)
        if sum(side.any() for side in sides) > 1
        and not any(0 < side.sum() < min_leaf for side in sides)
    ]
    return max(gains, default=None)


def route(entry, X, rows):
    """(child entry, its rows), read from `to_dict` alone."""
    values = X[rows, entry["attribute"]]
    if "branches" in entry:
        for level, child in entry["branches"].items():
            yield child, rows[np.isnan(values) if level is None else values == level]
    else:
        left = np.where(np.isnan(values), entry.get("missing") == "left", values < entry["value"])
        yield from [(entry["left"], rows[left]), (entry["right"], rows[~left])]


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows, n_columns = draw(st.sampled_from([2, 3, 9, 40, 90])), draw(st.integers(1, 3))
    n_values = draw(st.lists(st.sampled_from([1, 2, 5, 50, 999]), min_size=3, max_size=3))
    X = rng.integers(0, n_values[:n_columns], (n_rows, n_columns)) - 2.0
    X[rng.random(X.shape) < draw(st.sampled_from([0, 0, 0.2, 0.9]))] = np.nan
    y = rng.integers(0, draw(st.integers(2, 4)), n_rows)
    y[:2] = 0, 1
    weights = draw(
        st.sampled_from([np.ones(n_rows), rng.random(n_rows), rng.integers(0, 3, n_rows)])
    )
    weights[0] = 1
    multiway = draw(st.lists(st.integers(0, n_columns - 1), max_size=1))
    return draw(st.sampled_from([X, np.asfortranarray(X)])), y, weights * 1.0, multiway


@settings(max_examples=100)
@pytest.mark.parametrize("criterion", ["hellinger", "entropy", "gini", "error"])
@given(table=tables(), min_leaf=st.sampled_from([1, 1, 2, 7]))
def test_every_node_holds_the_best_split_that_a_naive_search_finds(criterion, table, min_leaf):
    X, y, weights, multiway = table
    tree = DecisionTree(criterion, categorical=multiway, smoothing=0, min_samples_leaf=min_leaf)
    tree.fit(X, y, weights)
    proba, pending = tree.predict_proba(X), [(tree.to_dict(), np.flatnonzero(weights))]
    while pending:
        entry, rows = pending.pop()
        is_pure = len(set(y[rows])) == 1
        best = (
            None
            if is_pure
            else naive_best_gain(criterion, X[rows], y[rows], weights[rows], multiway, min_leaf)
        )
        assert ("label" in entry) == (best is None)
        if best is None:
            shares = np.bincount(y[rows], weights[rows], 4)[tree.classes_] / weights[rows].sum()
            assert np.allclose(proba[rows], shares)
            continue
        children = list(route(entry, X, rows))
        branches = np.array([np.bincount(y[part], weights[part], 4) for _, part in children])
        assert naive_gain(criterion, branches) == pytest.approx(best, abs=2e-6)
        pending += children


@settings(max_examples=60)
@pytest.mark.parametrize("criterion", ["hellinger", "entropy", "gini", "error"])
@given(table=tables(), depth=st.sampled_from([None, 1, 2, 3]), extreme=st.booleans())
def test_awkward_tables_give_valid_probabilities(criterion, table, depth, extreme):
    X, y, weights, multiway = table
    if extreme:
        X, weights = X * 1e305, weights * 10.0 ** -(np.arange(len(y)) * 40 % 330)
    tree = DecisionTree(criterion, depth, categorical=multiway, max_features=1, random_state=0)
    unseen = np.vstack([X, X[::-1] / 3, np.full_like(X, np.nan)])
    models = [UnderBagging(tree, 3, 0), AdaBoostM1(tree, 3), tree]
    if np.bincount(y[weights > 0]).tolist().count(1) == 0:
        models.append(SMOTEBoost(tree, 3, None, 1, 0))
    fitted = [pickle.loads(pickle.dumps(model.fit(X, y, weights))) for model in models]
    for model in [*fitted, tree.prune(X[::2], y[::2])]:
        proba = model.predict_proba(unseen)
        assert (proba >= 0).all() and np.allclose(proba.sum(axis=1), 1)
        assert (model.classes_[proba.argmax(axis=1)] == model.predict(unseen)).all()


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("max_features", [None, 3])
def test_trees_that_share_a_mostly_constant_table_equal_trees_grown_alone(n_classes, max_features):
    rng = np.random.default_rng(n_classes)
    X = rng.choice([1, 0, 2, np.nan], (400, 9), p=[0.85, 0.05, 0.05, 0.05])
    X[:, 4], y = rng.random(400), rng.integers(n_classes, size=400)
    tree = DecisionTree(categorical=[0], max_features=max_features)
    model = UnderBagging(tree, 6, random_state=0).fit(X, y)
    for member, bag in zip(model.estimators_, model.estimators_samples_, strict=True):
        alone = DecisionTree(**member.get_params()).fit(X[bag], y[bag])
        assert np.allclose(member.predict_proba(X), alone.predict_proba(X))


@pytest.mark.parametrize("criterion", ["hellinger", "gini", "error"])
def test_a_tree_does_not_depend_on_those_grown_before_it(criterion):
    rng = np.random.default_rng(0)
    X = rng.integers(100, size=(2000, 2))
    y = X.sum(axis=1) + rng.normal(0, 10, 2000) > 120
    shared = TrainingSet.of(X, y)
    for _ in range(30):
        data = shared.reweighted(np.exp(rng.normal(0, 20, 2000)))
        fresh = TrainingSet.of(X, y).reweighted(data.weights)
        trees = [DecisionTree(criterion, 1)._learn(each).to_dict() for each in (data, fresh)]
        assert trees[0] == trees[1]


@pytest.mark.parametrize("n_levels", [256, 257, 700])
def test_rows_follow_their_own_branch_among_hundreds(n_levels):
    level, side = np.divmod(np.random.default_rng(0).permutation(6 * n_levels), 6)
    y = side < 1 + level % 5 * (level % 2)  # each level needs its own second split
    X = np.column_stack([level, side + 6.0 * (level * 7919 % n_levels)])
    tree = DecisionTree("gini", categorical=[0]).fit(X, y)
    assert len(tree.to_dict()["branches"]) == n_levels
    assert tree.depth_ == 2 and (tree.predict(X) == y).all()


@given(seed=st.integers(0, 2**32), n_values=st.integers(1, 140), order=st.sampled_from("CF"))
def test_columns_are_numbered_as_pandas_numbers_them_or_else_sorted(seed, n_values, order):
    rng = np.random.default_rng(seed)
    pool = rng.choice([0.0, -0.0, np.nan, -np.nan, *rng.normal(size=140)], n_values, replace=False)
    X = np.array(rng.choice(pool, (rng.choice([200, 3000]), 3)), order=order)
    prepared = columns.prepare(X, np.arange(3), np.zeros(3, bool))
    for column, (start, end) in enumerate(pairwise(prepared.starts)):
        values = np.fmin(X[:, column], np.inf)
        codes, levels = pd.factorize(values)
        assert (start < end) == (len(levels) <= (16 if len(X) == 200 else 128))
        if start < end:
            assert (prepared.codes[prepared.places[column]] - start == codes).all()
            assert (prepared.levels[prepared.ranked[start:end]] == np.sort(levels)).all()
        else:
            assert (values[prepared.order[prepared.places[column]]] == np.sort(values)).all()


def test_columns_past_the_last_level_number_are_sorted_instead():
    X = np.tile(np.arange(2048) % 128.0, (514, 1)).T
    X[:, -1] = np.random.default_rng(0).permutation(X[:, -1])
    tree = DecisionTree().fit(X, X[:, -1] > 99)
    assert (tree.to_dict()["attribute"], tree.to_dict()["value"], tree.depth_) == (513, 99.5, 1)


@pytest.mark.parametrize("n_close", [50, 5000])
def test_values_that_differ_only_in_their_last_bits_are_sorted(n_close):
    steps = np.random.default_rng(0).permutation(n_close)
    X, y = 1 + steps[:, None] * 2.0**-52, steps >= 17
    tree = DecisionTree().fit(X, y)
    assert tree.depth_ == 1 and (tree.predict(X) == y).all()


def test_a_row_too_light_to_count_beside_the_others_is_absent():
    X = np.column_stack([np.arange(90) % 3, np.arange(90.0)])
    y, is_light = (X[:, 0] == 1) == (X[:, 1] < 70), X[:, 0] == 0
    trees = [
        DecisionTree(categorical=[0]).fit(X, y, np.where(is_light, weight, 1e50)).to_dict()
        for weight in (1e-300, 0)
    ]
    assert trees[0] == trees[1]


def test_the_last_cell_of_a_large_view_is_checked():
    X, y = np.zeros((9000, 5))[:, 1:], np.arange(9000) == 8999
    X[-1, -1] = np.nan
    assert (DecisionTree().fit(X, y).predict(X) == y).all()
    X[-1, -1] = -np.inf
    with pytest.raises(InputError, match="Column 3 holds infinity"):
        DecisionTree().fit(X, y)


@pytest.mark.skipif("NUMBA_BOUNDSCHECK" in os.environ, reason="this is the checked run")
def test_no_kernel_reads_or_writes_out_of_bounds(tmp_path):
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", __file__]
    command += ["-k", "awkward or hundreds or (naive and hellinger)"]
    done = subprocess.run(command, env=checked, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:]
    assert list(tmp_path.rglob("*.nbc")), "the kernels were not compiled afresh"

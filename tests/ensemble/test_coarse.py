import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from lib import GradientBoosting
from lib.core.training import TrainingSet
from lib.ensemble.coarse import round_numbers


def rounded(X, categorical="auto"):
    data = TrainingSet.of(X, np.arange(len(X)) % 2, categorical=categorical)
    return round_numbers(data).rows.matrix


@pytest.mark.parametrize("scale", [1, 1e-300, 1e307])
def test_each_number_moves_to_the_nearest_of_a_few_and_gaps_stay(scale):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((3000, 1)) < 0.1, np.nan, rng.normal(size=(3000, 1)) * scale)
    before, after = X.copy(), rounded(X)
    present = ~np.isnan(X)
    kept = np.unique(after[present])
    assert 100 < len(kept) < 128 and np.isnan(after[~present]).all()
    assert (after[present] == kept[abs(X[present][:, None] - kept).argmin(axis=1)]).all()
    assert np.array_equal(X, before, equal_nan=True)


def test_a_common_value_leaves_the_others_most_quantiles():
    X = np.append(np.zeros(9700), np.arange(1.0, 301))[:, None]
    assert len(np.unique(rounded(X))) > 80


def test_small_tables_few_values_empty_columns_and_categories_stay_as_they_are():
    X = np.column_stack([np.arange(3000) % 500, np.arange(3000) % 127, np.full(3000, np.nan)])
    assert np.array_equal(rounded(X, [0]), X, equal_nan=True)
    assert np.array_equal(rounded(X[:2000]), X[:2000], equal_nan=True)


def test_each_rare_class_is_still_found_in_its_narrow_range():
    X = np.random.default_rng(0).lognormal(size=(40_000, 1))
    y = np.array([0, 1, 0, 2, 0, 3])[
        np.quantile(X, [0.2, 0.204, 0.5, 0.503, 0.995]).searchsorted(X[:, 0])
    ]
    scores = GradientBoosting(10, random_state=0).fit(X[::2], y[::2]).predict_proba(X[1::2])
    assert min(average_precision_score(y[1::2] == k, scores[:, k]) for k in (1, 2, 3)) > 0.85

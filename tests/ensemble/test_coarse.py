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
    assert 60 < len(kept) < 128 and np.isnan(after[~present]).all()
    assert (after[present] == kept[abs(X[present][:, None] - kept).argmin(axis=1)]).all()
    assert np.array_equal(X, before, equal_nan=True)


def test_a_common_value_leaves_the_others_most_quantiles():
    X = np.append(np.zeros(9700), np.arange(1.0, 301))[:, None]
    assert len(np.unique(rounded(X))) > 40


def test_small_tables_few_values_empty_columns_and_categories_stay_as_they_are():
    X = np.column_stack([np.arange(3000) % 500, np.arange(3000) % 127, np.full(3000, np.nan)])
    assert np.array_equal(rounded(X, [0]), X, equal_nan=True)
    assert np.array_equal(rounded(X[:2000]), X[:2000], equal_nan=True)


@pytest.mark.parametrize("band", [(0.997, 1), (0.5, 0.503)])
def test_a_rare_class_in_a_narrow_range_is_still_found(band):
    X = np.random.default_rng(0).lognormal(size=(40_000, 1))
    y = np.searchsorted(np.quantile(X, band), X[:, 0]) == 1
    scores = GradientBoosting(10, random_state=0).fit(X[::2], y[::2]).predict_proba(X[1::2])
    assert average_precision_score(y[1::2], scores[:, 1]) > 0.9


def test_a_column_that_the_rarest_class_leaves_empty_is_rounded_too():
    X = np.where(np.arange(3000) % 2, np.arange(3000.0), np.nan)[:, None]
    assert len(np.unique(rounded(X))) <= 64

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lib import (
    SMOTE,
    DecisionTree,
    InputError,
    Resampled,
    UnderBagging,
    evaluate,
    repeated_holdout,
    repeated_kfold,
)
from lib.evaluation.diagnostics import (
    best_threshold,
    calibration,
    instability,
    permutation_importances,
    tuned_thresholds,
)
from lib.evaluation.experiment import GRID
from lib.evaluation.runs import corrected_interval

RARE_TENTH = np.arange(1000) < 100


@pytest.mark.parametrize("groups", [None, np.arange(1000) // 2])
@pytest.mark.parametrize(
    "protocol, n_splits, size", [(repeated_holdout, 10, 300), (repeated_kfold, 25, 200)]
)
def test_splits_are_stratified_different_and_seeded(protocol, n_splits, size, groups):
    splits = protocol(RARE_TENTH, groups=groups)
    assert len({tuple(test) for _, test in splits}) == n_splits
    for train, test in splits:
        assert sorted([*train, *test]) == list(range(1000))
        assert (len(test), RARE_TENTH[test].sum()) == (size, size // 10)
    assert (protocol(np.where(RARE_TENTH, "a", "b"), groups=groups)[1][1] == splits[1][1]).all()
    assert (protocol(RARE_TENTH, seed=1, groups=groups)[1][1] != splits[1][1]).any()


@pytest.mark.parametrize("protocol", [repeated_holdout, repeated_kfold])
def test_groups_never_straddle_a_split(protocol):
    groups = np.random.default_rng(0).zipf(1.4, 1000)
    for train, test in protocol(RARE_TENTH, groups=groups):
        assert not set(groups[train]) & set(groups[test])
        assert RARE_TENTH[train].any() and RARE_TENTH[test].any()


def test_a_class_too_small_to_split_is_named():
    with pytest.raises(InputError, match="Class 'a' has 3 rows"):
        repeated_kfold(["a"] * 3 + ["b"] * 30)


def test_no_test_row_reaches_any_fit(skewed):
    X, y = pd.DataFrame(skewed[0]), pd.Series(skewed[1])
    seen = []

    class SpyScaler(StandardScaler):
        def fit(self, X, y=None):
            seen.append(set(X.index))
            return super().fit(X)

    class SpySmote(SMOTE):
        def fit_resample(self, X, y):
            seen.append(set(X.index))
            return super().fit_resample(X, y)

    scaler = SpyScaler().set_output(transform="pandas")
    model = make_pipeline(scaler, Resampled(SpySmote(), DecisionTree()))
    for train, test in repeated_kfold(y, 3, 1):
        seen.clear()
        evaluate({"spy": model}, X, y, [(train, test)])
        assert seen == [set(train)] * 2
        tuned_thresholds(model, X, y, [train], "G-mean", 1)
        assert len(seen) == 8 and not set.union(*seen) & set(test)


def test_runs_equal_scikit_learns_cross_validation(skewed):
    X, y = skewed
    splits, tree = repeated_kfold(y, 3, 2), DecisionTree(max_depth=3)
    experiment = evaluate({"tree": tree}, X, y, splits, on_training=True)
    theirs = cross_validate(
        tree, X, y, cv=splits, scoring=["f1", "roc_auc"], return_train_score=True
    )
    runs = experiment.scores()
    assert np.allclose(runs.table["F-measure"], theirs["test_f1"])
    assert np.allclose(experiment.on_training.scores().table["AUC"], theirs["train_roc_auc"])
    assert runs.summary()["AUC STD"][0] == pytest.approx(theirs["test_roc_auc"].std(ddof=1))
    roc, _ = experiment.curves("tree")
    assert np.allclose(np.trapezoid(roc, GRID), theirs["test_roc_auc"], atol=0.005)
    assert np.allclose(experiment.confusion("tree").sum(axis=1), np.bincount(y)[::-1] / 3)


def test_the_positive_class_is_fixed_from_the_whole_table():
    y = np.array([1, 1, 1, 0, 1, 0, 0, 0, 0, 0])  # in the first four, 0 is the rarer
    split = np.arange(4, 10), np.arange(4)
    runs = evaluate({"tree": DecisionTree()}, np.zeros((10, 1)), y, [split]).scores()
    assert runs.mean("tree", "Recall") == 0


def test_results_do_not_depend_on_the_workers(skewed):
    models, splits = {"bag": UnderBagging(random_state=0)}, repeated_holdout(skewed[1], 4)
    one, two = (evaluate(models, *skewed, splits, n_jobs=n).scores().table for n in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)


def test_the_corrected_interval():
    values = [0.02, 0.05, 0.01, 0.04]
    usual = stats.ttest_1samp(values, 0).confidence_interval()
    assert corrected_interval(values, 0).low == pytest.approx(usual.low)
    corrected = corrected_interval(values, 0.75)  # 1/4 + 3/4 is four times the usual variance
    assert corrected.high - 0.03 == pytest.approx(2 * (usual.high - 0.03))
    assert (corrected_interval(values, 0).sign, corrected.sign) == (1, 0)
    assert corrected_interval([0.5], 0.4).sign == 0


def test_the_best_threshold_is_the_best_of_all():
    rng = np.random.default_rng(0)
    scores = rng.random(200).round(2)
    truth = rng.random(200) < scores**3
    best = max(metrics.f1_score(truth, scores >= limit) for limit in scores)
    assert metrics.f1_score(truth, scores >= best_threshold(truth, scores, "F-measure")) == best


def test_diagnostics_on_a_table_with_one_useful_column():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 2)), columns=["useful", "noise"])
    y = X["useful"] > 1
    splits, stump = repeated_kfold(y, 3, 1), DecisionTree(max_depth=1)
    losses = permutation_importances(stump, X, y, splits, ["useful", "noise"], True).mean()
    assert losses["useful"] > 0.6 and losses["noise"] == 0
    assert max(instability(stump, X, y, splits, 0)) < 0.1
    assert min(instability(DecisionTree(), X[["noise"]], y, splits, 0)) > 0.2
    table = calibration(np.arange(100) < 30, np.repeat([0.85, 0.15], [40, 60]))
    assert np.allclose(table, [[0.15, 0], [0.85, 0.75]])

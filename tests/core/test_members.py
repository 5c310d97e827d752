"""Learners from other libraries, and subclasses of ours, inside our ensembles."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from lib import (
    SMOTE,
    AdaBoostM1,
    Blend,
    DecisionTree,
    EasyEnsemble,
    GradientBoosting,
    InputError,
    Logistic,
    OneVsAll,
    Resampled,
    UnderBagging,
)


def test_a_learner_without_probabilities_is_asked_for_its_scores():
    X, y = (part[:500] for part in load_digits(return_X_y=True))
    ours, theirs = (
        kind(LinearSVC(C=0.01)).fit(X[:300], y[:300]).predict(X[300:])
        for kind in (OneVsAll, OneVsRestClassifier)
    )
    assert (ours == theirs).all()


def test_a_pipeline_can_be_boosted(skewed):
    stump = DecisionTree("gini", 1)
    piped = AdaBoostM1(make_pipeline(StandardScaler(), make_pipeline(stump)), 8).fit(*skewed)
    assert np.allclose(piped.estimator_errors_, AdaBoostM1(stump, 8).fit(*skewed).estimator_errors_)


def test_a_seeded_learner_draws_anew_in_every_round(skewed):
    stump = DecisionTree("gini", 1, max_features=1, random_state=0)
    first, second = (AdaBoostM1(stump, 30).fit(*skewed) for _ in range(2))
    assert len({tree.nodes(0)[0].column for tree in first.estimators_}) > 2
    assert (first.estimator_errors_ == second.estimator_errors_).all()


def test_a_member_that_was_fitted_apart_is_read_by_its_own_classes():
    X = np.arange(200.0)[:, None]
    y, costs = X[:, 0] >= 160, np.where(X[:, 0] >= 160, 10, 1)  # the rare class weighs more
    easy, blend = EasyEnsemble(n_subsets=1).fit(X, y), Blend(0).fit(X, y)
    easy.estimators_ = [AdaBoostM1().fit(X, y, costs)]
    blend.estimators_ = [Logistic().fit(X, y, costs)] * 2 + [GaussianNB().fit(X, y)]
    for model in (easy, blend):
        assert model.predict([[0], [199]]).tolist() == [False, True]


@pytest.mark.parametrize("model", [AdaBoostM1(), GradientBoosting(5), Blend()])
def test_a_member_dropped_without_its_weight_is_refused(skewed, model):
    model.fit(*skewed).estimators_.pop()
    with pytest.raises(InputError, match="Drop a member from both"):
        model.predict(skewed[0])


def test_boosting_steps_are_not_applied_to_a_pruned_tree(skewed):
    X, y = skewed
    model = GradientBoosting(5, random_state=0).fit(X, y)
    model.estimators_[1].prune(X[:9], [0] * 9)
    with pytest.raises(InputError, match="Tree 1 was changed"):
        model.predict(X)


@pytest.mark.parametrize("model", [GradientBoosting(5), Blend()])
def test_an_interrupted_fit_leaves_the_earlier_model(skewed, model, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    X, y = skewed
    before = model.fit(X, y).predict_proba(X)
    monkeypatch.setattr(DecisionTree, "_fit", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, np.arange(len(X)) % 2)
    assert (model.predict_proba(X) == before).all()


class FirstColumnOnly(DecisionTree):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X * (np.arange(X.shape[1]) == 0), y, sample_weight)


class Undecided(DecisionTree):
    def predict_proba(self, X):
        return np.full((len(X), 2), 0.5)


@pytest.mark.parametrize(
    "wrap", [UnderBagging, AdaBoostM1, OneVsAll, lambda tree: Resampled(SMOTE(), tree)]
)
def test_a_subclasss_own_methods_are_called(skewed, wrap):
    X, y = skewed
    assert wrap(FirstColumnOnly(max_depth=2)).fit(X, y).feature_importances_[0] == 1
    if wrap is not AdaBoostM1:  # which asks only for verdicts
        assert np.allclose(wrap(Undecided()).fit(X, y).predict_proba(X), 0.5)

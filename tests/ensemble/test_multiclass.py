import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB

from lib import DecisionTree, OneVsAll, OneVsOne


@pytest.mark.parametrize("learner", [DecisionTree(max_depth=3), LogisticRegression()])
def test_one_vs_all_equals_scikit_learns(three_classes, learner):
    X, y = three_classes
    theirs = OneVsRestClassifier(learner).fit(X, y).predict_proba(X)
    assert np.allclose(OneVsAll(learner).fit(X, y).predict_proba(X), theirs, atol=1e-6)


@pytest.mark.parametrize("learner", [GaussianNB(var_smoothing=0), DummyClassifier()])
def test_one_vs_one_recovers_the_joint_probabilities_from_pairs_that_agree(three_classes, learner):
    X, y = three_classes
    joint = learner.fit(X, y).predict_proba(X)
    assert np.allclose(OneVsOne(learner).fit(X, y).predict_proba(X), joint, atol=1e-6)


def test_each_pair_sees_only_its_own_rows(three_classes):
    X, y = three_classes
    sizes = [
        tree.nodes()[0].class_weights.sum()
        for tree in OneVsOne(DecisionTree()).fit(X, y).estimators_
    ]
    assert sorted(sizes) == sorted(len(y) - np.bincount(y))


@pytest.mark.parametrize("wrapper", [OneVsOne, OneVsAll])
def test_a_tied_vote_still_predicts_the_arg_max(wrapper):
    X = np.zeros((3, 1))
    model = wrapper(DecisionTree()).fit(X, ["c", "a", "b"])
    assert np.allclose(model.predict_proba(X), 1 / 3)
    assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == model.predict(X)).all()

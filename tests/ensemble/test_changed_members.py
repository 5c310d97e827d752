import numpy as np
import pytest

from lib import (
    AdaBoostM1,
    DecisionTree,
    EasyEnsemble,
    GradientBoosting,
    InputError,
    OneVsAll,
    OneVsOne,
)

X = np.random.default_rng(0).normal(size=(150, 2))
THREE, TWO = np.digitize(X[:, 0], [0, 1]), X[:, 0] + X[:, 1] > 1


def test_gradient_boosting_loses_whole_rounds_only():
    model = GradientBoosting(3, random_state=0).fit(X, THREE)
    _, after_two, _ = model.staged_predict_proba(X)
    del model.estimators_[-1], model.steps_[-1]
    with pytest.raises(InputError, match="whole rounds"):
        model.predict(X)
    del model.estimators_[-2:], model.steps_[-2:]
    assert np.allclose(model.predict_proba(X), after_two)


@pytest.mark.parametrize("kind", [OneVsAll, OneVsOne])
def test_no_class_or_pair_can_do_without_its_member(kind):
    model = kind(DecisionTree()).fit(X, THREE)
    model.estimators_.pop()
    with pytest.raises(InputError, match="All 3 members"):
        model.predict(X)


def test_easy_ensemble_takes_any_classifier_as_a_member():
    model, tree = EasyEnsemble(None, 1, 2, 0).fit(X, TWO), DecisionTree(max_depth=2).fit(X, TWO)
    model.estimators_[0] = tree
    assert np.allclose(model.predict_proba(X), tree.predict_proba(X))


def test_boosting_heeds_a_subclass_that_has_only_its_own_probabilities():
    class Slanted(DecisionTree):
        def predict_proba(self, X):
            return np.eye(2)[(X.sum(axis=1) > 0.9) * 1]

    model = AdaBoostM1(Slanted(max_depth=1), 1).fit(X, TWO)
    (member,) = model.estimators_
    assert (model.predict(X) == member.predict_proba(X).argmax(axis=1)).all()
    assert (model.predict(X) != member.predict(X)).any()


def test_a_booster_without_a_round_has_no_nodes():
    model = AdaBoostM1().fit(np.ones((10, 1)), [0, 1] * 5)
    assert model.apply(np.ones((2, 1))).shape == (2, 0)

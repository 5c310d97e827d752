import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from lib import Blend, InputError, Logistic
from lib.core.training import TrainingSet


def test_a_linear_truth_is_left_to_logistic_regression_and_comes_out_calibrated():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 8))
    truth = expit(X.sum(axis=1) - 3)
    model = Blend(0).fit(X[:1500], rng.random(1500) < truth[:1500])
    assert model.estimator_weights_.argmax() == 2
    assert np.abs(model.predict_proba(X[1500:])[:, 1] - truth[1500:]).mean() < 0.03


def test_an_interaction_is_left_to_the_trees():
    X = np.random.default_rng(0).normal(size=(900, 2))
    y = X[:, 0] * X[:, 1] > 0.3
    model = Blend(0).fit(X[:600], y[:600])
    assert model.estimator_weights_[:2].sum() > 2 * model.estimator_weights_[2]
    assert (model.apply(X)[:, 200:] == model.estimators_[1].apply(X)).all()
    assert model.score(X[600:], y[600:]) > 0.93


def test_on_noise_it_stays_near_the_class_share_though_its_trees_do_not():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 10))
    model = Blend(0).fit(X[:800], rng.random(800) < 0.2)
    spreads = [each.predict_proba(X[800:])[:, 1].std() for each in (model, model.estimators_[0])]
    assert spreads[0] < spreads[1] / 2


@pytest.mark.parametrize("n_copies", [2, 12])
def test_copies_of_rows_do_not_make_it_trust_a_memory_of_noise(n_copies):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(900, 5)), rng.random(500) < 0.2
    model = Blend(0).fit(np.tile(X[:500], (n_copies, 1)), np.tile(y, n_copies))
    assert model.predict_proba(X[500:])[:, 1].std() < 0.05


def test_the_shift_puts_back_what_timid_members_take_from_a_class():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-3, 1.5, 20_000)
    y = rng.random(20_000) < expit(log_odds)
    model, data = Blend(), TrainingSet.of(log_odds[:, None], y)
    model._priors = np.array([0.5, 0.5])
    evidence = np.column_stack([(log_odds - 1) / 2, 0 * log_odds])[:, :, None]
    (weight,), shifts = model._calibrate(evidence, data)
    assert (weight, shifts[0] - shifts[1]) == pytest.approx((2, 1), abs=0.2)


def test_it_follows_a_dropped_member_and_needs_a_row_to_hold_out(skewed):
    X, y = skewed
    model = Blend(0).fit(X, y)
    del model.estimators_[0]
    model.estimator_weights_ = model.estimator_weights_[1:]
    assert np.allclose(model.feature_importances_, model.estimators_[0].feature_importances_)
    assert (model.apply(X) == model.estimators_[0].apply(X)).all()
    with pytest.raises(InputError, match="two rows"):
        model.fit(X, y, np.arange(len(y)) == 0)


def test_counts_as_weights_give_the_rates_that_they_hold():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 2))
    rates = expit(X[:, 0] - 2)
    counts = rng.binomial(100, rates)
    model = Blend(0).fit(np.tile(X, (2, 1)), [1] * 150 + [0] * 150, np.append(counts, 100 - counts))
    assert np.abs(model.predict_proba(X)[:, 1] - rates).mean() < 0.02


@pytest.mark.parametrize("y", [[0, 0, 1], [0] * 9 + [1], [0] * 5 + [1] * 4 + [2]])
def test_a_class_of_one_row_is_enough(y):
    X = np.arange(len(y))[:, None]
    proba = Blend(0).fit(X, y).predict_proba(X)
    assert np.allclose(proba.sum(axis=1), 1) and proba[-1, -1] > proba[0, -1]


def test_its_logistic_regression_still_has_a_coefficient_for_each_level():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": rng.choice(["a", "b", "c", None], 300), "size": rng.random(300)})
    y = rng.random(300) < np.where(X["shop"] == "b", 0.6, 0.2)
    inside = Blend(0).fit(X, y).estimators_[2]
    assert np.allclose(inside.predict_proba(X), Logistic().fit(X, y).predict_proba(X), atol=1e-4)

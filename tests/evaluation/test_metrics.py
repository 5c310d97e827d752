import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn.metrics import geometric_mean_score
from sklearn import metrics

from lib import InputError, score


@pytest.mark.parametrize("macro", [False, True])
def test_the_hand_worked_g_mean(macro):
    result = score([0, 0, 1, 0, 1, 1], [0, 0, 0, 0, 0, 1], macro=macro)
    assert result["G-mean"] == pytest.approx(0.577, abs=5e-4)


def test_precision_is_zero_when_nothing_is_called_positive():
    result = score(["ok", "ok", "bad"], ["ok"] * 3)
    assert result == {"Accuracy": 2 / 3, "Precision": 0, "Recall": 0, "F-measure": 0, "G-mean": 0}


@given(seed=st.integers(0, 999), n_classes=st.integers(2, 4), macro=st.booleans())
def test_scores_equal_scikit_learns(seed, n_classes, macro):
    rng = np.random.default_rng(seed)
    truth = np.append(rng.integers(n_classes, size=30), np.arange(n_classes))
    predicted, proba = rng.permutation(truth), rng.random((len(truth), n_classes)).round(1)
    labels = list(range(n_classes)) if macro else [1]
    precision, recall, f, _ = metrics.precision_recall_fscore_support(
        truth, predicted, labels=labels, average="macro"
    )
    assert score(truth, predicted, proba, positive=1, macro=macro) == pytest.approx(
        {
            "Accuracy": metrics.accuracy_score(truth, predicted),
            "Precision": precision,
            "Recall": recall,
            "F-measure": f,
            "G-mean": geometric_mean_score(truth, predicted),
            "AUC": np.mean([metrics.roc_auc_score(truth == k, proba[:, k]) for k in labels]),
            "AUPR": np.mean(
                [metrics.average_precision_score(truth == k, proba[:, k]) for k in labels]
            ),
        }
    )


def test_the_positive_class_defaults_to_the_rarest():
    truth, predicted, rare = (
        ["b", "b", "b", "a"],
        ["b", "b", "a", "a"],
        np.array([0.1, 0.2, 0.9, 0.8]),
    )
    result = score(truth, predicted, rare)
    assert (result["Precision"], result["Recall"], result["AUC"]) == (0.5, 1, 2 / 3)
    assert score(truth, predicted, np.column_stack([rare, 1 - rare])) == result


@pytest.mark.parametrize(
    "arguments, message",
    [
        (([0, 1], [0]), "y_pred has 1"),
        (([1, 1], [1, 1]), "only one class"),
        (([0, 1], ["0", "1"]), "none of the labels"),
        (([0, 1], [0, 1], [0.5, np.nan]), "y_score"),
        (([0, 1], [0, 1], np.ones((2, 3))), "3 columns for 2 classes"),
        ((["fraud", "ok"], ["ok", "ok"], None, "frod"), "Did you mean 'fraud'"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        score(*arguments)

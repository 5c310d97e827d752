"""Figures in one style. Each draws what it is given and fits nothing."""

from lib.plots.data import class_balance, correlations, empty_cells, histograms
from lib.plots.planes import boundaries, isometrics, synthetic_points
from lib.plots.results import (
    boosting_rounds,
    calibration,
    confusions,
    importances,
    intervals,
    roc_and_pr,
    rocs,
    trends,
)
from lib.plots.trees import tree_diagram

__all__ = [
    "boosting_rounds",
    "boundaries",
    "calibration",
    "class_balance",
    "confusions",
    "correlations",
    "empty_cells",
    "histograms",
    "importances",
    "intervals",
    "isometrics",
    "roc_and_pr",
    "rocs",
    "synthetic_points",
    "tree_diagram",
    "trends",
]

import numpy as np
import pandas as pd
import pytest

from lib import DecisionTree, plots
from lib.report.display import to_png


def test_a_wide_tree_is_folded_without_losing_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 30, (5000, 3)), columns=["$a", "b$", "_c"])
    y = pd.Series(np.where(rng.random(5000) < 0.1, "$\\rare$", "_common"))
    figure = plots.tree_diagram(DecisionTree(categorical="all").fit(X, y), y)
    for ax in figure.axes[3:]:
        assert len(ax.patches) <= 22
        assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(1)
    assert to_png(figure).startswith(b"\x89PNG")


def test_the_minority_looks_the_same_whatever_it_is_called(mixed):
    X, y = mixed
    colours = []
    for labels in (y, y.map({"fraud": "_z", "ok": "a"}), y == "ok"):
        figure = plots.empty_cells(X, labels)
        colours.append([(line.get_color(), line.get_marker()) for line in figure.axes[0].lines])
        assert len(plots.histograms(X, labels).legends[0].texts) == 2
    assert colours[0] == colours[1] == colours[2]

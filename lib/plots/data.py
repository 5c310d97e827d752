"""Pictures of a table."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from lib.plots.style import GREY, class_looks, legend_above, panels, percent, short

MOST_ROWS = 24  # a figure shows no more classes or columns than this


def class_balance(y: pd.Series) -> Figure:
    looks = dict(list(class_looks(y).items())[:MOST_ROWS])
    counts = y.value_counts(ascending=True).iloc[:MOST_ROWS]
    figure, (ax,) = panels(1, 0.65 + 0.28 * len(looks), width=6.5)
    bars = ax.barh(range(len(looks)), counts, color=[look["color"] for look in looks.values()])
    ax.bar_label(bars, [f"{count:,} ({percent(count / len(y))})" for count in counts], padding=4)
    ax.set_yticks(range(len(looks)), [short(label) for label in looks])
    ax.set(xlabel=f"Rows, by “{short(y.name, 50)}”", xlim=(0, 1.3 * counts.max()))
    return figure


def histograms(X: pd.DataFrame, y: pd.Series) -> Figure:
    """Each column as shares within each class so that the minority is visible."""
    looks = class_looks(y)
    figure, axes = panels(X.shape[1], 2.0)
    for ax, (name, column) in zip(axes, X.items(), strict=True):
        if column.dtype.kind == "M":
            column = column.dt.year + (column.dt.day_of_year - 1) / 366
        if column.dtype.kind in "fiu" and column.nunique() > 6:
            low, high = column.quantile([0.001, 0.999])  # outliers join the end bins
            values, edges = column.clip(low, high), np.histogram_bin_edges([low, high], 24)
        else:
            levels = column.value_counts().index[:6].sort_values()
            values, edges = (
                pd.Series(levels.get_indexer(column), X.index),
                np.arange(-0.5, len(levels)),
            )
            names = [
                f"{level:g}" if isinstance(level, float) else short(level, 10) for level in levels
            ]
            ax.set_xticks(range(len(levels)), names, rotation=45 * (len("".join(names)) > 12))
        handles = []
        for label, look in looks.items():
            shares = np.histogram(values[y == label].dropna(), edges)[0] / (y == label).sum()
            ax.stairs(shares, edges, color=look["color"], linewidth=1.2)
            handles.append(ax.stairs(shares, edges, color=look["color"], fill=True, alpha=0.3))
        ax.set_xlabel(short(name, 22))
        ax.yaxis.set_major_formatter(PercentFormatter(1, 0))
    figure.supylabel("Share of the class", size=9.5)
    legend_above(figure, handles, list(looks))
    return figure


def correlations(matrix: pd.DataFrame) -> Figure:
    """The lower triangle of a correlation matrix."""
    values = matrix.to_numpy()[1:, :-1]
    values = np.where(np.tri(len(values), dtype=bool), values, np.nan)
    figure, (ax,) = panels(1, 4.0, width=6.5)
    image = ax.imshow(values, cmap="PuOr_r", vmin=-1, vmax=1, aspect="auto")
    for row, column in np.argwhere(~np.isnan(values)):
        value = values[row, column]
        colour = "white" if abs(value) > 0.5 else "black"
        ax.text(
            column,
            row,
            f"{value:.2f}".replace("-", "−"),
            ha="center",
            va="center",
            c=colour,
            size=8.5,
        )
    names = [short(name, 22) for name in matrix]
    ax.set_xticks(range(len(values)), names[:-1], rotation=35, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(len(values)), names[1:])
    ax.spines[:].set_visible(False)
    figure.colorbar(image, label="Pearson correlation")
    return figure


def empty_cells(X: pd.DataFrame, y: pd.Series) -> Figure:
    """The share of empty cells by class, for the columns where the classes differ most."""
    looks = class_looks(y)
    shares = pd.DataFrame({label: X[y == label].isna().mean() for label in looks})
    gaps = (shares.max(axis=1) - shares.min(axis=1))[shares.any(axis=1)]
    shares = shares.loc[gaps.sort_values(kind="stable").index[-MOST_ROWS:]]
    figure, (ax,) = panels(1, 1.1 + 0.18 * len(shares), width=6.5)
    rows = range(len(shares))
    ax.hlines(rows, shares.min(axis=1), shares.max(axis=1), color=GREY, linewidth=0.8)
    handles = [
        ax.plot(shares[label], rows, ls="", ms=6, **look)[0] for label, look in looks.items()
    ]
    ax.set_yticks(rows, [short(name, 32) for name in shares.index], size=8.5)
    ax.set(xlabel="Rows of the class in which the cell is empty", ylim=(-0.7, len(shares) - 0.3))
    ax.xaxis.set_major_formatter(PercentFormatter(1, 0))
    ax.grid(axis="x")
    legend_above(figure, handles, [f"{short(y.name)} = {label}" for label in looks])
    return figure

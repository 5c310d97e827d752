"""Pictures of scores, curves and errors."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from lib.evaluation.experiment import GRID, Experiment
from lib.evaluation.runs import Runs
from lib.plots.style import GREY, legend_above, model_look, panels, short


def trends(runs: Runs, metrics: list[str], xlabel: str, to_scale: bool = False) -> Figure:
    """Mean ± standard deviation along the last key, with a line for each value of the first."""
    summary, along = runs.summary(), runs.keys[-1]
    steps, lines = summary[along].unique().tolist(), summary.groupby(runs.keys[0], sort=False)
    figure, axes = panels(len(metrics), 2.9, per_row=3)
    for ax, metric in zip(axes, metrics, strict=True):
        handles = []
        for position, (_, line) in enumerate(lines):
            x = line[along] if to_scale else np.array([steps.index(s) for s in line[along]], float)
            spacing = np.ptp(x) / len(x) if to_scale else 1
            x = x + 0.09 * spacing * (position - (len(lines) - 1) / 2)  # keeps equal lines apart
            means, spreads = line[f"{metric} Mean"], line[f"{metric} STD"].fillna(0)
            handles.append(ax.errorbar(x, means, spreads, elinewidth=0.8, **model_look(position)))
        if not to_scale:
            ax.set_xticks(
                range(len(steps)), [str(step).replace("unpruned", "none") for step in steps]
            )
        ax.set(title=metric, xlabel=xlabel)
        ax.grid(axis="y")
    legend_above(figure, handles, [name for name, _ in lines])
    return figure


def intervals(runs: Runs, metrics: list[str]) -> Figure:
    """Each model's mean and 95% interval, in the order of the runs."""
    names = runs.means(metrics[0]).index.tolist()
    figure, axes = panels(len(metrics), 0.8 + 0.26 * len(names), sharey=True)
    for ax, metric in zip(axes, metrics, strict=True):
        found = [runs.interval(name, metric) for name in names]
        ends = np.clip([[each.low, each.high] for each in found], 0, 1)
        ax.hlines(range(len(names)), *ends.T, color=GREY)
        ax.plot([each.mean for each in found], range(len(names)), "o", color="#222222")
        ax.set_title(metric)
        ax.grid()
    axes[0].set_yticks(range(len(names)), names)
    axes[0].set_ylim(len(names) - 0.5, -0.5)
    return figure


def roc_and_pr(experiment: Experiment, names: dict[Any, str]) -> Figure:
    """Mean curves over the splits, each in a band of one standard deviation."""
    figure, axes = panels(2, 3.7)
    handles = []
    for position, key in enumerate(names):
        look: dict = model_look(position) | {"marker": ""}
        for ax, curves in zip(axes, experiment.curves(key), strict=True):
            mean, spread = curves.mean(axis=0), curves.std(axis=0)
            band = np.clip([mean - spread, mean + spread], 0, 1)
            ax.fill_between(GRID, *band, color=look["color"], alpha=0.14, linewidth=0)
            (line,) = ax.plot(GRID, mean, **look)
        handles.append(line)
    share = experiment.pooled(key)[0].mean()
    for ax, chance in zip(axes, ([0, 1], [share, share]), strict=True):
        (line,) = ax.plot([0, 1], chance, color=GREY, linestyle=":", linewidth=1)
        ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        ax.grid()
    axes[0].set(title="ROC", xlabel="False-positive rate", ylabel="Recall (true-positive rate)")
    axes[1].set(title="Precision and recall", xlabel="Recall", ylabel="Precision")
    legend_above(figure, [*handles, line], [*names.values(), "Chance"])
    return figure


def rocs(experiment: Experiment) -> Figure:
    """Mean ROC curves: a panel for each value of the first key, a line for each of the second."""
    titles, lines = (
        list(dict.fromkeys(part)) for part in zip(*experiment.predictions, strict=True)
    )
    figure, axes = panels(len(titles), 2.9, sharey=True)
    for ax, title in zip(axes, titles, strict=True):
        means = [experiment.curves((title, line))[0].mean(axis=0) for line in lines]
        handles = [
            ax.plot(GRID, mean, markevery=0.3, **model_look(i))[0] for i, mean in enumerate(means)
        ]
        ax.set(title=title, xlabel="False-positive rate")
        ax.grid()
    axes[0].set_ylabel("Recall (true-positive rate)")
    legend_above(figure, handles, [f"{experiment.keys[1]} = {line}" for line in lines])
    return figure


def confusions(matrices: dict[str, pd.DataFrame]) -> Figure:
    """Mean test rows per split, shaded by their share of the true class."""
    size = len(next(iter(matrices.values())))
    height, width = min(2.0 + 0.28 * size, 7), min(2.6 * len(matrices) + 0.4 * size + 0.6, 8)
    figure, axes = panels(len(matrices), height, width=width, sharey=True)
    for ax, (title, matrix) in zip(axes, matrices.items(), strict=True):
        counts = matrix.to_numpy()
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
        image = ax.imshow(shares, cmap="Greys", vmin=0, vmax=1, aspect="auto")
        for row, column in np.argwhere(counts > 0) if size <= 14 else []:
            count, colour = counts[row, column], "white" if shares[row, column] > 0.55 else "black"
            text = f"{count:,.{int(count < 100)}f}"
            ax.text(
                column, row, text, ha="center", va="center", c=colour, size=8.5 - 1.5 * (size > 7)
            )
        shown = range(0, size, 1 + size // 30)
        names = [short(matrix.index[i], 18) for i in shown]
        is_crowded = max(map(len, names)) * len(names) * len(matrices) > 8 * width
        slant: dict = (
            {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        )
        ax.set_xticks(shown, names, **slant)
        ax.set_yticks(shown, names)
        ax.set(title=title, xlabel="Predicted class")
        ax.spines[:].set_visible(True)
    axes[0].set_ylabel("True class")
    figure.colorbar(image, ax=axes, label="Share of the true class")
    return figure


def boosting_rounds(series: dict[str, dict[str, NDArray]]) -> Figure:
    """A panel for each quantity, and in it a line by round for each booster."""
    figure, axes = panels(len(series), 2.9)
    for ax, (title, lines) in zip(axes, series.items(), strict=True):
        handles = [
            ax.plot(np.arange(len(values)) + 1, values, markevery=7, **model_look(position))[0]
            for position, values in enumerate(lines.values())
        ]
        ax.set(title=title, xlabel="Round")
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        ax.grid(axis="y")
    legend_above(figure, handles, list(lines))
    return figure


def calibration(curves: dict[str, pd.DataFrame]) -> Figure:
    figure, (ax,) = panels(1, 3.6, width=6.5)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1, label="Calibrated")
    for position, (name, curve) in enumerate(curves.items()):
        ax.plot(
            curve["Predicted"], curve["Observed"], label=name, clip_on=False, **model_look(position)
        )
    ax.set(xlabel="Predicted probability", ylabel="Share of rows that are positive")
    ticks, roots = [0, 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 1], (np.sqrt, np.square)
    for axis, set_scale in ((ax.xaxis, ax.set_xscale), (ax.yaxis, ax.set_yscale)):
        set_scale("function", functions=roots)  # a rare class lives near 0
        axis.set_ticks(ticks, [f"{tick:.0%}" for tick in ticks], size=8)
    ax.grid()
    ax.legend(loc="center left", bbox_to_anchor=(1.02, 0.5))
    return figure


def importances(losses: pd.DataFrame, xlabel: str) -> Figure:
    """Mean ± standard deviation of each column of `losses`, largest on top."""
    losses = losses[losses.mean().sort_values(kind="stable").index]
    figure, (ax,) = panels(1, 0.8 + 0.22 * losses.shape[1], width=6.5)
    rows = range(losses.shape[1])
    ax.barh(rows, losses.mean(), xerr=losses.std(), color="#a8a8a8", error_kw={"linewidth": 0.8})
    ax.set_yticks(rows, [short(name, 32) for name in losses])
    ax.set_xlabel(xlabel)
    ax.grid(axis="x")
    return figure

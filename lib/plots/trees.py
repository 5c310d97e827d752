"""A tree drawn from left to right, with each class's share of every branch."""

import re
import textwrap
from dataclasses import dataclass, field
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from lib.plots.style import GREY, canvas, class_looks, percent, short

_MOST_CLASSES = 5
_RATE = re.compile(r"has a rate of (?P<label>.*) (?P<test>[<≥] .*)", re.DOTALL)


@dataclass
class _Branch:
    column: str
    condition: str
    weights: NDArray
    verdict: str
    children: list["_Branch"] = field(default_factory=list)

    def tips(self) -> list["_Branch"]:
        return [tip for child in self.children for tip in child.tips()] or [self]


def _branches(nodes: list, widest: int) -> _Branch:
    """The tree, with all but each node's `widest` weightiest branches folded into one."""
    by_number = {node.number: node for node in nodes}
    branches = {
        node.number: _Branch("", node.condition, node.class_weights, str(node.label))
        for node in nodes
    }
    for node in nodes[1:]:
        branch = branches[node.number]
        branch.column = str(by_number[node.parent].column)
        if rate := _RATE.fullmatch(node.condition):  # shortened whole, it would lose its sign
            branch.column += f" ({rate['label']})" if len(node.class_weights) > 2 else ""
            branch.condition = f"rate {rate['test']}"
        branches[node.parent].children.append(branch)
    for branch in branches.values():
        if len(branch.children) > widest + 1:
            ranked = sorted(branch.children, key=lambda b: -max(b.weights / nodes[0].class_weights))
            rest, kept = ranked[widest:], {id(child) for child in ranked[:widest]}
            verdicts = {tip.verdict for child in rest for tip in child.tips()}
            verdict = verdicts.pop() if len(verdicts) == 1 else "varies"
            weights: Any = sum(child.weights for child in rest)
            folded = _Branch(rest[0].column, f"({len(rest)} other levels)", weights, verdict)
            branch.children = [child for child in branch.children if id(child) in kept] + [folded]
    return branches[0]


def _draw(ax: Axes, branch: _Branch, depth: int, height: int, rows: dict[int, int]) -> float:
    """Draw a branch and all below it; return its row."""
    below = [_draw(ax, child, depth + 1, height, rows) for child in branch.children]
    row = (below[0] + below[-1]) / 2 if below else rows[id(branch)]
    if below:
        ax.plot([depth, depth], [below[0], below[-1]], color=GREY, linewidth=0.9)
    start = depth - 1 if depth else -0.06
    ax.plot([start, depth if below else height], [row, row], color=GREY, linewidth=0.9)
    room = 62 // height * (1 if below else height - depth + 1)
    parts = [short(branch.column, room), short(branch.condition, room)]
    text = (" " if len(" ".join(parts)) <= room else "\n").join(parts) if depth else "all rows"
    if depth or not below:
        ax.text(start + 0.03, row - 0.06, text, size=8, va="bottom", linespacing=1.0)
    return row


def tree_diagram(tree: Any, y: Any, max_depth: int = 3, most_tips: int = 22) -> Figure:
    """The top of a fitted tree. Bars give the share of each rarer class that takes a path."""
    nodes = tree.nodes(max_depth, digits=4)
    for widest in range(8, 0, -1):
        root = _branches(nodes, widest)
        if len(tips := root.tips()) <= most_tips:
            break
    height, looks = max(nodes, key=lambda node: node.depth).depth or 1, class_looks(y)
    figure, shown = canvas(0.6 + 0.27 * len(tips)), list(looks)[:_MOST_CLASSES]
    widths = [4.7, 0.85, 0.85, *[0.9] * len(shown)]
    paths, verdicts, rates, *bars = figure.subplots(
        1, len(widths), sharey=True, width_ratios=widths
    )
    _draw(paths, root, 0, height, {id(tip): row for row, tip in enumerate(tips)})
    paths.set(xlim=(-0.06, height), ylim=(len(tips) - 0.5, -1))
    colours = {str(label): look["color"] for label, look in looks.items()}
    rarest = shown[0]
    for row, tip in enumerate(tips):
        rate = tip.weights[tree.classes_.tolist().index(rarest)] / tip.weights.sum()
        rates.text(0, row, percent(rate), size=8, va="center")
        colour = colours.get(tip.verdict, GREY)
        verdicts.text(0, row, short(tip.verdict, 13), size=8, va="center", c=colour)
    room = 14 if len(shown) == 2 else 10  # characters in a line of a column's title
    names = {label: textwrap.fill(f"“{short(label, 12)}”", room) for label in shown}
    rates.set_title(f"Rate of\n{names[rarest]}", size=7.5, loc="left")
    verdicts.set_title("Predicts", size=7.5, loc="left")
    for ax, label in zip(bars, shown, strict=True):
        position = tree.classes_.tolist().index(label)
        shares = [tip.weights[position] / root.weights[position] for tip in tips]
        drawn = ax.barh(range(len(tips)), shares, 0.55, color=looks[label]["color"])
        texts = [percent(share) if share else "none" for share in shares]
        ax.bar_label(drawn, texts, padding=2, size=7.5)
        ax.set_title(f"Share of\n{names[label]}", size=7.5, loc="left")
        ax.set_xlim(0, 1.7)
    for ax in figure.axes:
        ax.set_axis_off()
    return figure

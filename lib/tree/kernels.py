"""The tree engine: the criteria, the search of a column, the choice of a split, descent, growth.

numba compiles all of it. Shapes: n rows, d columns, K classes. Weights are whole numbers here, so
that every sum is exact and a tie is a tie on any machine.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import uint32
from numpy.typing import NDArray

from lib.tree.columns import Columns
from lib.tree.compiling import compiled, kernel, kernel_for, read_only

HELLINGER, ENTROPY, GINI, ERROR = range(4)
TIE = 1e-12  # costs closer than this share of the node's own cost are equal
NODE = np.dtype(
    [
        ("column", np.int32),
        ("first_child", np.int32),  # children are consecutive; a leaf leads to itself
        ("n_children", np.int32),  # 0 in a leaf
        ("missing_branch", np.int32),  # -1 where training saw no missing value
        ("threshold", np.float64),  # NaN: a branch per level; infinity: present or missing
        ("level", np.float64),  # the value that leads here from a parent with a branch per level
    ]
)
# A node that may yet be split. Its rows stand at start:end in each of the sample's orders.
WAITING = np.dtype([(name, np.int32) for name in ("number", "depth", "start", "end")])


class Sample(NamedTuple):
    columns: Columns
    order: NDArray  # as in `columns`, for the rows that this tree is grown on
    labels: NDArray
    copies: NDArray  # how often each row occurs, as in a bootstrap
    weights: NDArray  # empty if a row just weighs its copies


class Rules(NamedTuple):
    criterion: int
    max_depth: int
    min_split: int
    min_leaf: int
    max_features: int


class Growing(NamedTuple):
    """A tree's arrays, with room for as many nodes as it could get."""

    nodes: NDArray  # of NODE
    class_weights: NDArray  # (nodes, K)
    gains: NDArray


class Node(NamedTuple):
    """The node that is being split."""

    number: int
    depth: int
    start: int
    end: int
    classes: NDArray  # the labels that occur in it


class Line(NamedTuple):
    """A node's rows in order of one column. Rows of one value may stand in it as one item."""

    values: NDArray  # of every row, or of every level
    items: NDArray  # row numbers, or level numbers
    sums: NDArray  # sums[k, i] is the weight of the node's k-th class in items[:i]
    sizes: NDArray  # sizes[i] is the number of rows in items[:i]; kept only if min_leaf > 1


class Split(NamedTuple):
    cost: float  # the impurity of the branches, as a share of `own`
    own: float  # the impurity of the node
    column: int
    threshold: float
    missing_branch: int
    cut: int  # in the column's line, items cut:end go right
    end: int


NO_SPLIT = Split(cost=np.inf, own=0.0, column=0, threshold=np.inf, missing_branch=-1, cut=0, end=0)


class Scratch(NamedTuple):
    """Memory that the nodes use in turn."""

    waiting: NDArray
    classes: NDArray
    candidates: NDArray  # the columns, in the order in which they are tried
    seed: NDArray
    counted: NDArray  # the places of those being tried that are few-valued
    counts: NDArray  # (K + 1, levels) each class's weight at each level; last, the rows
    items: NDArray
    sums: NDArray
    sizes: NDArray
    branches: NDArray  # (n,) the branch that each row takes
    spare: NDArray


# The criteria


@compiled
def weight_in(sums: NDArray, k: int, start: int, end: int) -> float:
    """Class k's weight in items start:end. Unsigned indices spare the check for negative ones."""
    return float(sums[uint32(k), uint32(end)] - sums[uint32(k), uint32(start)])


@compiled
def impurity(criterion: int, sums: NDArray, start: int, end: int, positive: int) -> float:
    """How mixed a branch is, times its size. It holds items start:end of the running `sums`."""
    size = squares = largest = 0.0
    for k in range(len(sums)):
        weight = weight_in(sums, k, start, end)
        size, squares, largest = size + weight, squares + weight * weight, max(largest, weight)
    if criterion == HELLINGER:  # the overlap sqrt(P * N) of one class and the rest
        weight = weight_in(sums, positive, start, end)
        return math.sqrt(weight * (size - weight))
    if criterion == ERROR or size == largest:
        return size - largest
    if criterion == GINI:
        return size - squares / size
    bits = 0.0
    for k in range(len(sums)):
        weight = weight_in(sums, k, start, end)
        if weight > 0:
            bits -= weight * math.log2(weight / size)
    return bits


@compiled
def hellinger_distance(cost: float) -> float:
    """Each class's shares sum to 1, so the sum of (sqrt(p) - sqrt(n))^2 is 2 - 2 * cost."""
    return math.sqrt(max(2.0 - 2.0 * cost, 0.0))


# Lining up a node's rows


@compiled
def weight_of(sample: Sample, row: int) -> int:
    return sample.weights[row] if len(sample.weights) else sample.copies[row]


@compiled
def accumulate(amounts: NDArray, items: NDArray, sums: NDArray) -> None:
    total = 0
    for i in range(len(items)):
        total += amounts[items[i]]
        sums[i + 1] = total


@compiled
def sum_rows(sample: Sample, rules: Rules, scratch: Scratch, node: Node, rows: NDArray) -> None:
    """Running totals along sorted rows. Fetching a row is slow, so each pass serves two classes."""
    for k in range(0, len(node.classes), 2):
        partner = (k + 1) % len(node.classes)  # an odd class out is paired with the first again
        first, second, first_sum, second_sum = node.classes[k], node.classes[partner], 0, 0
        for i in range(len(rows)):
            weight, label = weight_of(sample, rows[i]), sample.labels[rows[i]]
            first_sum += weight * (label == first)
            second_sum += weight * (label == second)
            scratch.sums[k, i + 1], scratch.sums[partner, i + 1] = first_sum, second_sum
    if rules.min_leaf > 1:
        accumulate(sample.copies, rows, scratch.sizes)


@compiled
def clear_counts(columns: Columns, scratch: Scratch, tried: NDArray) -> int:
    """Zero the counts of the few-valued columns tried, and list them. Returns their number."""
    n_counted = 0
    for column in tried:
        start, end = columns.starts[column], columns.starts[column + 1]
        scratch.counted[n_counted] = columns.places[column]
        n_counted += start < end
        for label in range(len(scratch.counts)):
            for level in range(uint32(start), uint32(end)):
                scratch.counts[label, level] = 0
    return n_counted


@compiled
def count_levels(
    sample: Sample, rules: Rules, scratch: Scratch, node: Node, tried: NDArray
) -> None:
    """Fill in `counts` for the few-valued columns among those tried, in one pass over the rows."""
    counted = scratch.counted[: clear_counts(sample.columns, scratch, tried)]
    if not len(counted):
        return
    codes, codes_by_row = sample.columns.codes, sample.columns.codes_by_row
    for row in sample.order[-1, node.start : node.end]:
        counts, weight = scratch.counts[sample.labels[row]], weight_of(sample, row)
        if len(counted) == len(codes) and rules.min_leaf == 1:  # twice as quick
            for i in range(len(counted)):
                counts[codes_by_row[row, i]] += weight
        else:
            sizes, copies = scratch.counts[-1], sample.copies[row]
            for i in range(len(counted)):
                level = codes[counted[i], row]
                counts[level], sizes[level] = counts[level] + weight, sizes[level] + copies


@compiled
def sum_levels(rules: Rules, scratch: Scratch, node: Node, ranked: NDArray) -> int:
    """Running totals along the levels that occur in the node. Returns their number."""
    counts, n_items = scratch.counts, np.uint64(0)
    first, second = counts[node.classes[0]], counts[node.classes[1]]  # there are seldom more
    for level in ranked:
        weight = first[level] + second[level]
        for label in node.classes[2:]:
            weight += counts[label, level]
        scratch.items[n_items] = level
        n_items += np.uint64(weight > 0)  # or else the next level takes its place
    items = scratch.items[:n_items]
    for k in range(len(node.classes)):
        accumulate(counts[node.classes[k]], items, scratch.sums[k])
    if rules.min_leaf > 1:
        accumulate(counts[-1], items, scratch.sizes)
    return len(items)


@compiled
def line_up(sample: Sample, rules: Rules, scratch: Scratch, node: Node, column: int) -> Line:
    columns, sums = sample.columns, scratch.sums[: len(node.classes)]
    ranked = columns.ranked[columns.starts[column] : columns.starts[column + 1]]
    if len(ranked):  # few values, which have been counted: an item is a level
        levels = scratch.items[: sum_levels(rules, scratch, node, ranked)]
        return Line(columns.levels, levels, sums, scratch.sizes)
    rows = sample.order[columns.places[column], node.start : node.end]  # an item is a row
    sum_rows(sample, rules, scratch, node, rows)
    return Line(columns.values[column], rows, sums, scratch.sizes)


@compiled
def value_at(line: Line, position: int) -> float:
    """A missing value counts as infinity, and so comes last."""
    value = line.values[line.items[uint32(position)]]
    return value if value < np.inf else np.inf


@compiled
def end_of_level(line: Line, start: int) -> int:
    """The first position after `start` that has another value."""
    end = start + 1
    while end < len(line.items) and value_at(line, end) == value_at(line, start):
        end += 1
    return end


# The search of one column


@compiled
def is_large_enough(rules: Rules, line: Line, start: int, end: int) -> bool:
    return rules.min_leaf == 1 or line.sizes[end] - line.sizes[start] >= rules.min_leaf


@compiled
def best_cut(rules: Rules, line: Line, end: int, positive: int, least: float, tie: float) -> Any:
    """The best cut of items[:end], as (impurity, position); position 0 if none beats `least`.

    Impurity times size never falls when rows join a branch. So no cut from `cut` to `far` has less
    than the left side of `cut` plus the right side of `far`, and most are passed in long strides.
    """
    best, cut, stride = 0, 1, 1
    while cut < end:
        far = min(cut + stride, end) - 1
        left = impurity(rules.criterion, line.sums, 0, cut, positive)
        right = impurity(rules.criterion, line.sums, far, end, positive)
        cannot_win = left + right >= least - tie
        if cannot_win or value_at(line, cut - 1) == value_at(line, far):  # or all one value
            cut, stride = far + 1, stride * 2
        elif far > cut:
            stride //= 2  # look closer
        else:
            if is_large_enough(rules, line, 0, cut) and is_large_enough(rules, line, cut, end):
                least, best = left + right, cut
            cut += 1
    return least, best


@compiled
def impurity_by_level(rules: Rules, line: Line, positive: int) -> float:
    """That of all branches together, if each value gets one."""
    total, start = 0.0, 0
    while start < len(line.items):
        end = end_of_level(line, start)
        if not is_large_enough(rules, line, start, end):
            return np.inf
        total += impurity(rules.criterion, line.sums, start, end, positive)
        start = end
    return total


@compiled
def count_first(line: Line, start: int) -> None:
    """Count the items from `start` on as if they stood first, by starting the totals below zero."""
    end = len(line.items)
    for k in range(len(line.sums)):
        line.sums[k, 0] = line.sums[k, start] - line.sums[k, end]
    line.sizes[0] = line.sizes[start] - line.sizes[end]


@compiled
def threshold_at(line: Line, cut: int) -> float:
    """Midway between the neighbouring values, unless no float lies between them."""
    below, above = value_at(line, cut - 1), value_at(line, cut)
    midway = below / 2 + above / 2
    return midway if midway > below else above


@compiled
def search_column(
    rules: Rules, line: Line, column: int, multiway: bool, positive: int, best: Split
) -> Split:
    """The best split on this column if it beats `best`, and otherwise `best`."""
    n_items = n_present = len(line.items)
    own = impurity(rules.criterion, line.sums, 0, n_items, positive)
    if multiway:
        cost = impurity_by_level(rules, line, positive) / own
        by_level = Split(cost, own, column, threshold=np.nan, missing_branch=-1, cut=0, end=0)
        return by_level if cost < best.cost - TIE else best
    while value_at(line, n_present - 1) == np.inf:
        n_present -= 1
    has_gaps = n_present < n_items  # they are last in line, so a cut sends them right
    total, cut = best_cut(rules, line, n_items, positive, best.cost * own, TIE * own)
    if cut:
        gaps_go = 1 if has_gaps else -1
        best = Split(total / own, own, column, threshold_at(line, cut), gaps_go, cut, n_items)
    if has_gaps:  # try them on the left too
        count_first(line, n_present)
        total, cut = best_cut(rules, line, n_present, positive, best.cost * own, TIE * own)
        count_first(line, n_items)  # none: the totals start at zero again
        if cut:
            best = Split(total / own, own, column, threshold_at(line, cut), 0, cut, n_present)
    return best


# The choice of a split


@compiled
def draw_columns(columns: NDArray, n_wanted: int, seed: NDArray) -> None:
    """Bring columns drawn at random to the front."""
    for i in range(min(n_wanted, len(columns))):
        seed[0] = seed[0] * 6364136223846793005 + 1442695040888963407  # Knuth's generator
        pick = i + (seed[0] >> 33) % 2**31 % (len(columns) - i)
        columns[i], columns[pick] = columns[pick], columns[i]


@compiled
def choose_split(sample: Sample, rules: Rules, scratch: Scratch, node: Node) -> Split:
    """A node's cheapest split, and of equals the first; NO_SPLIT if it has none."""
    # Hellinger distance compares two classes. Of more, each takes a turn against the rest.
    n_classes = len(node.classes)
    n_turns = n_classes if rules.criterion == HELLINGER and n_classes > 2 else 1
    best, untried = NO_SPLIT, scratch.candidates
    while best.cost == np.inf and len(untried):
        if rules.max_features < len(scratch.candidates):
            draw_columns(untried, rules.max_features, scratch.seed)
        tried, untried = untried[: rules.max_features], untried[rules.max_features :]
        count_levels(sample, rules, scratch, node, tried)
        for column in tried:
            line = line_up(sample, rules, scratch, node, column)
            if value_at(line, 0) < value_at(line, len(line.items) - 1):
                multiway = sample.columns.multiway[column]
                for positive in range(n_turns):
                    best = search_column(rules, line, column, multiway, positive, best)
            if best.cost == 0:  # nothing beats a perfect split
                break
    return best


# Descent


@compiled
def child_of(nodes: NDArray, at: int, value: float) -> int:
    """The child of node `at` that a value leads to; `at` itself if training never saw its like."""
    node = nodes[at]
    if not value < np.inf:  # missing
        return node.first_child + node.missing_branch if node.missing_branch >= 0 else at
    if not np.isnan(node.threshold):
        return node.first_child + (value >= node.threshold)
    child, n_possible = node.first_child, node.n_children
    while n_possible > 1:  # a binary search among the levels
        half = n_possible // 2
        child += half * (nodes[child + half].level <= value)
        n_possible -= half
    return child if nodes[child].level == value else at


@kernel_for(read_only(float, 2, "A"), read_only(NODE, 1, "C"), uint32[::1])
def descend(X: NDArray, nodes: NDArray, reached: NDArray) -> None:
    """Move each row down from the node it has `reached` until it stops."""
    for start in range(0, len(X), 8):  # eight rows keep step, so that their reads overlap
        rows, at, goes_on = X[start : start + 8], reached[start : start + 8], True
        while goes_on:
            goes_on = False
            for i in range(len(rows)):
                before = at[i]
                at[i] = child_of(nodes, before, rows[i, np.uint32(nodes[before].column)])
                goes_on |= (at[i] != before) & (nodes[at[i]].n_children > 0)


# Growth


@compiled
def total_of(amounts: NDArray) -> int:
    total = 0
    for i in range(len(amounts)):
        total += amounts[i]
    return total


@compiled
def add_leaf(tree: Growing, at: int, level: float) -> None:
    node = tree.nodes[at]
    node.column, node.first_child, node.n_children, node.missing_branch = 0, at, 0, -1
    node.threshold, node.level, tree.gains[at] = np.inf, level, 0.0
    for label in range(tree.class_weights.shape[1]):
        tree.class_weights[at, label] = 0


@compiled
def add_root(sample: Sample, tree: Growing) -> None:
    add_leaf(tree, 0, np.nan)
    for label in range(tree.class_weights.shape[1]):
        weight = 0
        for row in range(len(sample.labels)):
            weight += weight_of(sample, row) * (sample.labels[row] == label)
        tree.class_weights[0, label] = weight


@compiled
def add_items(tree: Growing, child: int, node: Node, line: Line, start: int, end: int) -> None:
    for k in range(len(node.classes)):
        tree.class_weights[child, node.classes[k]] += line.sums[k, end] - line.sums[k, start]


@compiled
def is_mixed(tree: Growing, at: int) -> bool:
    n_classes = 0
    for weight in tree.class_weights[at]:
        n_classes += weight > 0
    return n_classes > 1


@compiled
def set_waiting(waiting: Any, number: int, depth: int, start: int, end: int) -> None:
    waiting.number, waiting.depth, waiting.start, waiting.end = number, depth, start, end


@compiled
def open_node(tree: Growing, waiting: Any, classes: NDArray) -> Node:
    n_classes = 0
    for label in range(tree.class_weights.shape[1]):
        classes[n_classes] = label
        n_classes += tree.class_weights[waiting.number, label] > 0
    return Node(waiting.number, waiting.depth, waiting.start, waiting.end, classes[:n_classes])


@compiled
def gain_of(split: Split, criterion: int, class_weights: NDArray) -> float:
    """The value by which the criterion is known: a distance, or the fall in impurity."""
    if criterion == HELLINGER:
        return hellinger_distance(split.cost)
    return max(1 - split.cost, 0.0) * split.own / total_of(class_weights)


@compiled
def add_children(
    sample: Sample,
    rules: Rules,
    scratch: Scratch,
    tree: Growing,
    node: Node,
    split: Split,
    first: int,
) -> int:
    """Add a split's leaves from `first` on: two, or one for each level. Returns how many."""
    parent, line = tree.nodes[node.number], line_up(sample, rules, scratch, node, split.column)
    parent.column, parent.threshold = split.column, split.threshold
    parent.first_child, parent.missing_branch = first, split.missing_branch
    if np.isnan(split.threshold):
        start = 0
        while start < len(line.items):
            level, end = value_at(line, start), end_of_level(line, start)
            add_leaf(tree, first + parent.n_children, level)
            add_items(tree, first + parent.n_children, node, line, start, end)
            parent.missing_branch = parent.n_children if level == np.inf else -1
            parent.n_children, start = parent.n_children + 1, end
    else:
        parent.n_children = 2
        add_leaf(tree, first, np.nan)
        add_leaf(tree, first + 1, np.nan)
        add_items(tree, first, node, line, 0, split.cut)
        add_items(tree, first + 1, node, line, split.cut, split.end)
        add_items(tree, first, node, line, split.end, len(line.items))  # missing, if they go left
    return parent.n_children


@compiled
def partition(rows: NDArray, branches: NDArray, bit: int, spare: NDArray) -> None:
    """Move the rows whose branch number has this bit to the end. Each side keeps its order."""
    n_left = n_right = np.uint64(0)
    for i in range(len(rows)):  # written to both sides and kept on one: no jump to mispredict
        rows[n_left] = spare[n_right] = row = rows[i]
        goes_right = np.uint64(branches[row] >> bit & 1)
        n_left, n_right = n_left + np.uint64(1) - goes_right, n_right + goes_right
    right = rows[n_left:]
    for i in range(len(right)):
        right[i] = spare[i]


@compiled
def hand_down(sample: Sample, scratch: Scratch, tree: Growing, node: Node) -> None:
    """Share a node's rows among its children, so that each has its own in order of every column.

    This is a stable sort by branch number, a bit in each pass. Two branches take one pass.
    """
    parent, bit = tree.nodes[node.number], 0
    values = sample.columns.values[parent.column]
    for row in sample.order[-1, node.start : node.end]:
        scratch.branches[row] = child_of(tree.nodes, node.number, values[row]) - parent.first_child
    while 1 << bit < parent.n_children:
        for place in range(len(sample.order)):
            rows = sample.order[place, node.start : node.end]
            partition(rows, scratch.branches, bit, scratch.spare)
        bit += 1


@compiled
def queue_children(
    sample: Sample, rules: Rules, scratch: Scratch, tree: Growing, node: Node, n_waiting: int
) -> int:
    """Let the children that are mixed and large enough wait. Returns how many nodes now do."""
    parent, rows, end = tree.nodes[node.number], sample.order[-1], np.int64(node.start)
    for branch in range(parent.n_children):
        child, start, size = parent.first_child + branch, end, 0
        while end < node.end and scratch.branches[rows[end]] == branch:
            end, size = end + 1, size + sample.copies[rows[end]]
        if size >= rules.min_split and is_mixed(tree, child):
            set_waiting(scratch.waiting[n_waiting], child, node.depth + 1, start, end)
            n_waiting += 1
    return n_waiting


@kernel
def grow(sample: Sample, rules: Rules, scratch: Scratch, tree: Growing, n_rows: int) -> Any:
    """While a node is waiting, split it. Returns the number of nodes, and the tree's height."""
    add_root(sample, tree)
    set_waiting(scratch.waiting[0], number=0, depth=0, start=0, end=n_rows)
    n_waiting = int(total_of(sample.copies) >= rules.min_split and is_mixed(tree, 0))
    n_nodes, height = 1, 0
    while n_waiting:
        n_waiting -= 1
        node = open_node(tree, scratch.waiting[n_waiting], scratch.classes)
        split = choose_split(sample, rules, scratch, node)
        if split.cost == np.inf:
            continue
        tree.gains[node.number] = gain_of(split, rules.criterion, tree.class_weights[node.number])
        if rules.criterion == ERROR and split.cost > 1 - TIE:  # no split lowers the error
            gini = Rules(GINI, rules.max_depth, rules.min_split, rules.min_leaf, rules.max_features)
            split = choose_split(sample, gini, scratch, node)
        n_nodes += add_children(sample, rules, scratch, tree, node, split, n_nodes)
        height = max(height, node.depth + 1)
        if node.depth + 1 < rules.max_depth:
            hand_down(sample, scratch, tree, node)
            n_waiting = queue_children(sample, rules, scratch, tree, node, n_waiting)
    return n_nodes, height


# For gradient boosting


@kernel
def add_up(nodes: NDArray, totals: NDArray) -> None:
    """Add to each node's total those of all nodes below it."""
    for at in range(len(nodes) - 1, -1, -1):
        for child in range(nodes[at].first_child, nodes[at].first_child + nodes[at].n_children):
            totals[at] += totals[child]

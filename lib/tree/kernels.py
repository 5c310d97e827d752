"""The compiled loops: split criteria, split search, growth and prediction.

They share one file because numba's cache misses a change to a callee in another file.
Shapes: n rows, d columns, K classes.
"""

import math
import sys
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.core.types import Array, boolean, float64, int64, uint8, uint32, uint64
from numpy.typing import NDArray

HELLINGER, ENTROPY, GINI, ERROR = range(4)
FEW_VALUES = 32  # a column with no more distinct values is counted instead of sorted
TIE = 1e-12  # costs closer than this share of the node's own cost are equal
NODE = np.dtype(
    [
        ("column", np.int32),
        ("first_child", np.int32),  # children are consecutive; a leaf leads to itself
        ("n_children", np.int32),  # 0 in a leaf
        ("missing_branch", np.int32),  # -1 where training saw no missing value
        ("threshold", np.float64),  # NaN: a branch per level; infinity: present or missing
        ("level", np.float64),  # the value that leads here from a multiway parent
    ]
)
_BLOCK = 256  # rows handled together, so that they stay in the cache
_TABLE = Array(float64, 2, "A", readonly=True)
_NODES = Array(numba.from_dtype(NODE), 1, "C", readonly=True)


def _given(dtype: Any, n_dimensions: int = 1) -> Array:
    return Array(dtype, n_dimensions, "C", readonly=True)


class _CompileNotice(event.Listener):
    shown = False

    def on_start(self, _: event.Event) -> None:
        if not self.shown:
            print("Compiling the tree engine; this happens once (10 to 20 s).", file=sys.stderr)
        self.shown = True

    def on_end(self, _: event.Event) -> None:
        pass


_notice = _CompileNotice()


def _kernel(*argument_types: Any) -> Callable[[Callable], Any]:
    """An entry point. Fixed types mean one compilation, whatever layout the input has."""

    def compile_or_load(function: Callable) -> Any:
        with event.install_listener("numba:compile", _notice):
            return numba.njit(argument_types, nogil=True, cache=True, error_model="numpy")(function)

    return compile_or_load


# Helpers allocate nothing, so they can do without reference counts on every array they touch.
_BARE: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cpython_wrapper": True}
_helper, _inlined = numba.njit(**_BARE), numba.njit(**_BARE, forceinline=True)


# Criteria. Each measures how mixed one branch is; a split costs the sum over its branches.


@_inlined
def hellinger_overlap(positive: float, negative: float) -> float:
    """One branch's term of the overlap, before dividing by the node's own sqrt(P * N)."""
    return math.sqrt(positive * negative)


@_inlined
def hellinger_distance(overlap: float) -> float:
    """Each class's shares sum to 1, so the sum of (sqrt(p) - sqrt(n))^2 is 2 - 2 * overlap."""
    return math.sqrt(max(2.0 - 2.0 * overlap, 0.0))


@_inlined
def impurity(criterion: int, weights: NDArray, target: int) -> float:
    """How mixed a branch with these class weights (K,) is, times its size."""
    size = squares = largest = 0.0
    for weight in weights:
        size += weight
        squares += weight * weight
        largest = max(largest, weight)
    if criterion == HELLINGER:  # the class `target` against the rest
        return hellinger_overlap(weights[target], size - weights[target])
    if criterion == ERROR or size == largest:
        return size - largest
    if criterion == GINI:
        return size - squares / size
    bits = 0.0
    for weight in weights:
        if weight > 0:
            bits -= weight * math.log2(weight / size)
    return bits


# The search within one column. `items` are its rows (or its levels) in order of value, missing
# last; values[items[i]] is the i-th value and prefix[i] holds the class weights of items[:i].


@_inlined
def _value_at(values: NDArray, items: NDArray, position: int) -> float:
    value = values[items[position]]
    return value if value == value else np.inf


@_helper
def _bisect(values: NDArray, items: NDArray, low: int, high: int, value: float, past: bool) -> int:
    """The first position in [low, high) that holds `value`, or the first one past it."""
    while low < high:
        middle = (low + high) // 2
        found = _value_at(values, items, middle)
        if found < value or (past and found == value):
            low = middle + 1
        else:
            high = middle
    return low


@_inlined
def _sides(
    criterion: int, target: int, prefix: NDArray, cut: int, n_items: int, sides: NDArray
) -> tuple[float, float]:
    """The impurities left and right of a cut; sides[2] holds weights that go left regardless."""
    for label in range(prefix.shape[1]):
        sides[0, label] = prefix[cut, label] + sides[2, label]
        sides[1, label] = prefix[n_items, label] - prefix[cut, label]
    return impurity(criterion, sides[0], target), impurity(criterion, sides[1], target)


@_inlined
def _best_cut(
    criterion: int,
    target: int,
    values: NDArray,
    items: NDArray,
    prefix: NDArray,
    best: float,
    slack: float,
    sides: NDArray,
    stack: NDArray,
) -> tuple[float, int]:
    """The cheapest cut if it costs less than `best`, else position 0. Exact, by branch and bound.

    Impurity never falls when rows join a branch, so no cut between `low` and `high` costs less
    than the left side of `low` plus the right side of `high`. Most stretches are never entered.
    """
    n_items, best_cut, top = len(items), 0, 0
    low, high, low_left, high_right = 0, n_items, 0.0, 0.0
    while True:
        bound = low_left + high_right
        if high - low > 1 and bound < best + (slack if low < best_cut else -slack):
            cut = (low + high) // 2
            left, right = _sides(criterion, target, prefix, cut, n_items, sides)
            if left + right < best + (slack if cut < best_cut else -slack):
                value = _value_at(values, items, cut)
                if _value_at(values, items, cut - 1) == value:  # move to an end of the tied run
                    cut = _bisect(values, items, low, cut, value, False)
                    if cut == low:
                        cut = _bisect(values, items, low, high, value, True)
                    if cut == high:
                        high = low
                        continue
                    left, right = _sides(criterion, target, prefix, cut, n_items, sides)
                if left + right < best + (slack if cut < best_cut else -slack):
                    best, best_cut = left + right, cut
            stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3] = cut, high, left, high_right
            top += 1
            high, high_right = cut, right
        elif top:
            top -= 1
            low, high = int(stack[top, 0]), int(stack[top, 1])
            low_left, high_right = stack[top, 2], stack[top, 3]
        else:
            return best, best_cut


@_inlined
def _search_column(
    criterion: int,
    own_costs: NDArray,
    multiway: bool,
    values: NDArray,
    items: NDArray,
    prefix: NDArray,
    best: float,
    sides: NDArray,
    stack: NDArray,
) -> tuple[float, float, int]:
    """(cost as a share of the node's own, threshold, missing branch); `best` if none is cheaper."""
    n_items = n_present = len(items)
    threshold, missing_branch = np.nan, -1
    if _value_at(values, items, n_items - 1) == np.inf:
        n_present = _bisect(values, items, 0, n_items, np.inf, False)
    for target, own in enumerate(own_costs):
        if own == 0:
            continue
        if multiway:
            cost, start = 0.0, 0
            while start < n_items:
                end = _bisect(values, items, start, n_items, _value_at(values, items, start), True)
                for label in range(prefix.shape[1]):
                    sides[0, label] = prefix[end, label] - prefix[start, label]
                cost += impurity(criterion, sides[0], target)
                start = end
            if cost / own < best - TIE:
                best = cost / own
            continue
        # First with the missing rows on the right, as if they were the largest; then on the left.
        for missing_left in range(2 if n_present < n_items else 1):
            end = n_present if missing_left else n_items
            for label in range(prefix.shape[1]):
                sides[2, label] = prefix[n_items, label] - prefix[end, label]
            cost, cut = _best_cut(
                criterion, target, values, items[:end], prefix, best * own, TIE * own, sides, stack
            )
            if cut:
                below, above = _value_at(values, items, cut - 1), _value_at(values, items, cut)
                midway = below / 2 + above / 2
                best, threshold = cost / own, midway if midway > below else above
                missing_branch = 1 - missing_left if n_present < n_items else -1
    return best, threshold, missing_branch


@_inlined
def _sum_rows(
    rows: NDArray, labels: NDArray, weights: NDArray, unit: bool, prefix: NDArray
) -> None:
    """Running class weights along `rows`."""
    if prefix.shape[1] == 2:  # two sums fit in registers
        size = second = 0.0
        for i in range(len(rows)):
            weight = 1.0 if unit else weights[rows[i]]
            size += weight
            second += weight * labels[rows[i]]
            prefix[i + 1, 0], prefix[i + 1, 1] = size - second, second
    else:
        for i in range(len(rows)):
            for label in range(prefix.shape[1]):
                prefix[i + 1, label] = prefix[i, label]
            prefix[i + 1, labels[rows[i]]] += weights[rows[i]]


@_helper
def _count_levels(
    rows: NDArray,
    columns: NDArray,
    codes: NDArray,
    labels: NDArray,
    weights: NDArray,
    counts: NDArray,
) -> None:
    """Class weights (K, d * FEW_VALUES) per level of the few-valued columns, in one pass."""
    width = np.uint64(FEW_VALUES)
    for i in range(0, len(rows) - 1, 2):  # two rows at once, so that their reads overlap
        row, other = rows[i], rows[i + 1]
        weight, own_codes, own_counts = weights[row], codes[row], counts[labels[row]]
        other_weight, other_codes, other_counts = (
            weights[other],
            codes[other],
            counts[labels[other]],
        )
        for column in columns:
            place, other_place = (
                column * width + own_codes[column],
                column * width + other_codes[column],
            )
            own_counts[place] += weight
            other_counts[other_place] += other_weight
    for row in rows[len(rows) // 2 * 2 :]:
        for column in columns:
            counts[labels[row], column * width + codes[row, column]] += weights[row]


@_inlined
def _sum_levels(
    counts: NDArray, column: int, ascending: NDArray, items: NDArray, prefix: NDArray
) -> int:
    """Running class weights along the levels that occur. Leaves `counts` at zero."""
    n_items = 0
    for code in ascending:
        size, place = 0.0, np.uint64(column * FEW_VALUES + code)
        for label in range(prefix.shape[1]):
            size += counts[label, place]
            prefix[n_items + 1, label] = prefix[n_items, label] + counts[label, place]
            counts[label, place] = 0.0
        items[n_items] = code
        n_items += size > 0
    return n_items


# Growth.


@_inlined
def _branch_of(nodes: NDArray, at: int, value: float) -> int:
    """The branch of node `at` that a value takes, or -1 if training never saw its like there."""
    node = nodes[at]
    if value != value:
        return node.missing_branch
    if node.threshold == node.threshold:
        return int(value >= node.threshold)
    low, span = node.first_child, node.n_children
    while span > 1:
        half = span // 2
        low += half * (nodes[low + half].level <= value)
        span -= half
    return low - node.first_child if nodes[low].level == value else -1


@_helper
def _partition(
    rows: NDArray, branches: NDArray, spans: NDArray, spare: NDArray, cursors: NDArray
) -> None:
    """Group `rows` by branch, keeping their order, so that a sorted column stays sorted."""
    if len(spans) == 2:  # written to both sides and kept on one, for no unpredictable jump
        n_left = n_right = np.uint64(0)
        for i in range(len(rows)):
            row = rows[i]
            rows[n_left] = spare[n_right] = row
            goes_right = np.uint64(branches[row])
            n_right += goes_right
            n_left += np.uint64(1) - goes_right
        tail = rows[n_left:]
    else:
        for branch in range(len(spans)):
            cursors[branch] = spans[branch, 0] - spans[0, 0]
        for row in rows:
            spare[cursors[branches[row]]] = row
            cursors[branches[row]] += 1
        tail = rows
    for i in range(len(tail)):
        tail[i] = spare[i]


@_helper
def _keep(rows: NDArray, wanted: NDArray, kept: NDArray) -> None:
    """Copy the wanted rows in order; `kept` needs one spare place."""
    n_kept = np.uint64(0)
    for i in range(len(rows)):
        kept[n_kept] = rows[i]
        n_kept += np.uint64(wanted[rows[i]])


@_helper
def _own_costs(criterion: int, weights: NDArray, own_costs: NDArray) -> None:
    """The node's own impurity for each class worth setting against the rest, otherwise 0."""
    n_found = 0
    for label in range(len(weights)):
        own_costs[label] = impurity(criterion, weights, label) if weights[label] > 0 else 0.0
        n_found += own_costs[label] > 0
    if criterion != HELLINGER or n_found == 2:  # every class would ask the same question
        for label in range(len(weights)):
            if n_found > 1 and own_costs[label] > 0:
                own_costs[label], n_found = 0.0, n_found - 1


@_kernel(
    _TABLE, _given(boolean), _given(uint8, 2), _TABLE, _given(uint8, 2), _given(int64),
    uint32[:, ::1], _given(int64), _given(uint8), _given(float64),
    int64, int64, int64, boolean, int64, uint64,
    numba.from_dtype(NODE)[::1], float64[:, ::1], float64[::1],
)  # fmt: skip
def grow(
    X: NDArray,
    multiway: NDArray,
    codes: NDArray,
    levels: NDArray,
    ascending: NDArray,
    n_levels: NDArray,
    presorted: NDArray,
    slots: NDArray,
    labels: NDArray,
    given_weights: NDArray,
    criterion: int,
    max_depth: int,
    min_size: int,
    weights_are_copies: bool,
    max_features: int,
    seed: Any,
    nodes: NDArray,
    class_weights: NDArray,
    gains: NDArray,
) -> tuple[int, int, float]:
    """Grow depth first into `nodes`, `class_weights` and `gains`: (size, depth, mean row weight).

    A column is either counted (slots[column] is -1: `codes`, `levels`, `ascending`, `n_levels`)
    or has its rows in order of value in presorted[slots[column]]. Rows of weight 0 are absent.
    """
    n_columns, n_classes = X.shape[1], class_weights.shape[1]

    # On a common grid every sum of weights is exact, so ties and empty branches are exact too.
    total = 0.0
    for weight in given_weights:
        total += weight
    grid = math.ldexp(1.0, math.frexp(total)[1] - 52)
    steps_per_unit = 1 / grid
    weights = np.empty(len(X))
    rows = np.empty(len(X) + 1, np.uint32)
    branches = np.empty(len(X), np.uint16)
    n_rows, unit = 0, True
    for row in range(len(X)):
        weights[row] = np.ceil(given_weights[row] * steps_per_unit) * grid
        branches[row] = present = weights[row] > 0
        unit &= weights[row] == present
        rows[n_rows] = row
        n_rows += present
    order = presorted
    if max_depth > 1 or n_rows < len(X):
        order = np.empty((len(presorted), n_rows + 1), np.uint32)
        for slot in range(len(order)):
            _keep(presorted[slot], branches, order[slot])

    prefix = np.empty((max(n_rows, FEW_VALUES) + 1, n_classes))
    counts = np.zeros((n_classes, n_columns * FEW_VALUES))
    sides, stack, own_costs = np.empty((3, n_classes)), np.empty((256, 4)), np.empty(n_classes)
    level_items, spare = np.empty(FEW_VALUES, np.uint32), np.empty(n_rows, np.uint32)
    cursors = np.empty(n_rows, np.uint32)
    candidates, counted = np.empty(n_columns, np.uint32), np.empty(n_columns, np.uint32)
    for column in range(n_columns):
        candidates[column] = column
    spans = np.empty((len(nodes), 3), np.int64)  # first row, end, depth
    pending = np.empty(len(nodes), np.int64)

    for label in range(n_classes):
        prefix[0, label] = class_weights[0, label] = 0.0
    for row in range(len(X)):
        class_weights[0, labels[row]] += weights[row]
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, n_rows, 0
    nodes[0].level, pending[0] = np.nan, 0
    n_nodes, n_pending, height = 1, 1, 0
    while n_pending:
        n_pending -= 1
        at = pending[n_pending]
        node, start, end, depth = nodes[at], spans[at, 0], spans[at, 1], spans[at, 2]
        node.column, node.first_child, node.n_children, node.missing_branch = 0, at, 0, -1
        node.threshold, gains[at], height = np.inf, 0.0, max(height, depth)
        size, n_present_classes = 0.0, 0
        for weight in class_weights[at]:
            size += weight
            n_present_classes += weight > 0
        too_small = (size if weights_are_copies else end - start) < min_size
        if n_present_classes < 2 or depth >= max_depth or too_small:
            continue

        # Try `max_features` columns at a time until one of them can be split.
        best, n_tried, rule = np.inf, 0, criterion
        _own_costs(rule, class_weights[at], own_costs)
        while best == np.inf and n_tried < n_columns:
            n_wanted, n_counted = min(n_tried + max_features, n_columns), 0
            for i in range(n_tried, n_wanted):
                if max_features < n_columns:  # a step of Knuth's generator and of a shuffle
                    seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                    pick = i + np.int64(seed >> np.uint64(33)) % (n_columns - i)
                    candidates[i], candidates[pick] = candidates[pick], candidates[i]
                counted[n_counted] = candidates[i]
                n_counted += slots[candidates[i]] < 0
            if n_counted:
                _count_levels(rows[start:end], counted[:n_counted], codes, labels, weights, counts)
            for column in candidates[n_tried:n_wanted]:
                if slots[column] < 0:
                    in_order = ascending[column, : n_levels[column]]
                    n_items = _sum_levels(counts, column, in_order, level_items, prefix)
                    values, items = levels[:, column], level_items[:n_items]
                else:
                    values, items = X[:, column], order[slots[column], start:end]
                if best == 0:  # nothing beats a perfect split
                    continue
                if _value_at(values, items, 0) == _value_at(values, items, len(items) - 1):
                    continue
                if slots[column] >= 0:
                    _sum_rows(items, labels, weights, unit, prefix)
                cost, threshold, missing_branch = _search_column(
                    rule, own_costs, multiway[column], values, items, prefix, best, sides, stack
                )
                if cost < best:
                    best, node.column = cost, column
                    node.threshold, node.missing_branch = threshold, missing_branch
            n_tried = n_wanted
            if rule == ERROR and 1 - TIE < best < np.inf:  # all tie at no gain: let Gini choose
                best, n_tried, rule = np.inf, 0, GINI
                _own_costs(rule, class_weights[at], own_costs)
        if best == np.inf:
            continue
        if rule == HELLINGER:
            gains[at] = hellinger_distance(best)
        elif rule == criterion:
            gains[at] = max(1 - best, 0.0) * impurity(rule, class_weights[at], 0) / size

        column, first, n_children = node.column, n_nodes, 2
        nodes[first].level = nodes[first + 1].level = np.nan
        if multiway[column]:  # a child for each level that occurs here, missing last
            if slots[column] < 0:
                counted[0] = column
                _count_levels(rows[start:end], counted[:1], codes, labels, weights, counts)
                in_order = ascending[column, : n_levels[column]]
                n_items = _sum_levels(counts, column, in_order, level_items, prefix)
                values, items = levels[:, column], level_items[:n_items]
            else:
                values, items = X[:, column], order[slots[column], start:end]
            n_children = position = 0
            while position < len(items):
                nodes[first + n_children].level = values[items[position]]
                value = _value_at(values, items, position)
                node.missing_branch = n_children if value == np.inf else -1
                position = _bisect(values, items, position, len(items), value, True)
                n_children += 1
        node.first_child, node.n_children = first, n_children
        n_nodes += n_children

        for child in range(first, n_nodes):
            spans[child, 1] = 0
            for label in range(n_classes):
                class_weights[child, label] = 0.0
        for row in rows[start:end]:
            branches[row] = branch = _branch_of(nodes, at, X[row, column])
            class_weights[first + branch, labels[row]] += weights[row]
            spans[first + branch, 1] += 1
        position, n_held = start, 0
        for child in range(first, n_nodes):
            for weight in class_weights[child]:
                n_held += weight > 0
            spans[child, 0], spans[child, 2] = position, depth + 1
            position = spans[child, 1] = position + spans[child, 1]
            pending[n_pending] = child
            n_pending += 1
        if depth + 1 < max_depth and n_held > n_children:  # else only leaves follow
            _partition(rows[start:end], branches, spans[first:n_nodes], spare, cursors)
            for slot in range(len(order)):
                _partition(order[slot, start:end], branches, spans[first:n_nodes], spare, cursors)
    return n_nodes, height, total / n_rows


# Prediction.


@_helper
def _descend(
    X: NDArray, plain: bool, nodes: NDArray, depth: int, reached: NDArray, moving: NDArray
) -> None:
    """Move a block of rows down a level at a time, so that their memory reads overlap.

    `plain` promises that there is no missing value and no multiway split.
    """
    rows, places, n_moving = moving[0], moving[1], len(X)
    first_level = 1
    if plain and depth:  # at the root every row asks the same question
        values, threshold = X[:, nodes[0].column], nodes[0].threshold
        for row in range(len(X)):
            reached[row] = 1 + (values[row] >= threshold)
        if depth == 1:
            return
        first_level = 2
    for row in range(len(X)):
        rows[row] = row
        places[row] = reached[row] = reached[row] if first_level == 2 else 0
    for level in range(first_level, depth + 1):
        if plain:
            for i in range(n_moving):
                node = nodes[places[i]]
                places[i] = node.first_child + (
                    X[rows[i], np.uint32(node.column)] >= node.threshold
                )
        else:
            for i in range(n_moving):
                at = places[i]
                branch = _branch_of(nodes, at, X[rows[i], np.uint32(nodes[at].column)])
                places[i] = nodes[at].first_child + branch if branch >= 0 else at
        if level % 4 == 0 or level == depth:  # dropping finished rows costs about one level
            n_kept = np.uint64(0)
            for i in range(n_moving):
                row, at = rows[i], places[i]
                reached[row], rows[n_kept], places[n_kept] = at, row, at
                n_kept += np.uint64(nodes[at].n_children > 0)
            n_moving = np.int64(n_kept)  # type: ignore[assignment]
            if not n_moving:
                return


@_kernel(_TABLE, boolean, _NODES, int64, uint32[::1])
def find_nodes(X: NDArray, plain: bool, nodes: NDArray, depth: int, reached: NDArray) -> None:
    """The node at which each row stops."""
    moving = np.empty((2, _BLOCK), np.uint32)
    for start in range(0, len(X), _BLOCK):
        end = start + _BLOCK
        _descend(X[start:end], plain, nodes, depth, reached[start:end], moving)


@_kernel(_TABLE, boolean, _NODES, _given(int64, 2), _given(float64, 2), float64[:, ::1])
def add_outputs(
    X: NDArray, plain: bool, nodes: NDArray, trees: NDArray, outputs: NDArray, sums: NDArray
) -> None:
    """Add to `sums` (K, n) the output of the node at which each row stops in each (root, depth)."""
    moving, reached = np.empty((2, _BLOCK), np.uint32), np.empty(_BLOCK, np.uint32)
    # A large tree must meet many rows while it is in the cache; small ones can share a few.
    span = _BLOCK * min(1 + len(nodes) // len(trees) // 128, 256)
    for first in range(0, len(X), span):
        for tree in range(len(trees)):
            root = trees[tree, 0]
            for start in range(first, min(first + span, len(X)), _BLOCK):
                block = X[start : start + _BLOCK]
                _descend(block, plain, nodes[root:], trees[tree, 1], reached, moving)
                for label in range(len(sums)):
                    by_node, block_sums = outputs[label, root:], sums[label, start : start + _BLOCK]
                    for row in range(len(block)):
                        block_sums[row] += by_node[reached[row]]


# Preparing columns, once for any number of trees.


@_inlined
def _ordered_bits(value: float) -> Any:
    """An integer that sorts as the value does, missing last."""
    bits = np.float64(value + 0.0).view(np.int64)  # adding 0.0 turns -0.0 into 0.0
    return bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF) if value == value else 0x7FFFFFFFFFFFFFFF


@_helper
def _code_values(
    values: NDArray, codes: NDArray, levels: NDArray, n_levels: int, memo: NDArray
) -> int:
    """Write each value's place in `levels`, adding new ones; `memo` is a hash table of codes."""
    for row in range(len(values)):
        value = values[row]
        place = np.uint8(
            np.float64(value).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(56)
        )
        code = memo[place]
        if levels[code] != value:
            code = np.uint8(0)
            while code < n_levels and _ordered_bits(levels[code]) != _ordered_bits(value):
                code = np.uint8(code + 1)
            if code == FEW_VALUES:
                return FEW_VALUES + 1
            levels[code], memo[place], n_levels = value, code, max(n_levels, int(code) + 1)
        codes[row] = code
    return n_levels


@_kernel(_TABLE, uint8[:, ::1], float64[:, ::1], int64[::1])
def code_columns(X: NDArray, codes: NDArray, levels: NDArray, n_levels: NDArray) -> None:
    """Number each column's values as they first appear; give up on one past FEW_VALUES.

    `levels` (FEW_VALUES, d) starts as NaN and `n_levels` as 0.
    """
    memos = np.zeros((X.shape[1], 256), np.uint8)
    for start in range(0, len(X), _BLOCK):
        block, block_codes = X[start : start + _BLOCK], codes[start : start + _BLOCK]
        for at in range(X.shape[1]):
            if n_levels[at] <= FEW_VALUES:
                n_levels[at] = _code_values(
                    block[:, at], block_codes[:, at], levels[:, at], n_levels[at], memos[at]
                )


@_kernel(_TABLE, _given(int64), int64, int64[:, ::1])
def pack_keys(X: NDArray, columns: NDArray, row_mask: int, keys: NDArray) -> None:
    """Put the row number in each value's lowest bits: sorting these beats argsort threefold."""
    for start in range(0, len(X), _BLOCK):
        block = X[start : start + _BLOCK]
        for slot in range(len(columns)):
            values, block_keys = block[:, columns[slot]], keys[slot, start : start + _BLOCK]
            for row in range(len(block)):
                block_keys[row] = _ordered_bits(values[row]) & ~row_mask | (start + row)


@_kernel(_TABLE, _given(int64), int64, _given(int64, 2), uint32[:, ::1], boolean[::1])
def unpack_keys(
    X: NDArray, columns: NDArray, row_mask: int, keys: NDArray, order: NDArray, unsorted: NDArray
) -> None:
    """Read the rows back, ordering values that differ only in the bits given up.

    A column with too many of those is marked `unsorted`.
    """
    for slot in range(len(columns)):
        values, rows, moves_left = X[:, columns[slot]], order[slot], 4 * len(X)
        for i in range(len(X)):
            rows[i] = keys[slot, i] & row_mask
        for i in range(1, len(X)):
            if (keys[slot, i] ^ keys[slot, i - 1]) & ~row_mask == 0:
                place = i
                while moves_left and place and values[rows[place - 1]] > values[rows[place]]:
                    rows[place - 1], rows[place] = rows[place], rows[place - 1]
                    place, moves_left = place - 1, moves_left - 1
        unsorted[slot] = moves_left == 0

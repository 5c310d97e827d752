"""The compiled tree engine: split criteria, split search and growth.

Shapes: n rows, d columns, K classes.
"""

import math
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core.types import boolean, float64, int64, uint8, uint32, uint64
from numpy.typing import NDArray

from lib.tree.compiling import TABLE, given, helper, inlined, kernel, prefetch

HELLINGER, ENTROPY, GINI, ERROR = range(4)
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
_SHORT = 64  # trying this many cuts side by side is quicker than bounding them
_AHEAD = 16  # rows are asked for this early, since a deep node's lie far apart in memory


# Criteria. Each measures how mixed one branch is; a split costs the sum over its branches.


@inlined
def hellinger_overlap(positive: float, negative: float) -> float:
    """One branch's term of the overlap, before dividing by the node's own sqrt(P * N)."""
    return math.sqrt(positive * negative)


@inlined
def hellinger_distance(overlap: float) -> float:
    """Each class's shares sum to 1, so the sum of (sqrt(p) - sqrt(n))^2 is 2 - 2 * overlap."""
    return math.sqrt(max(2.0 - 2.0 * overlap, 0.0))


@inlined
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


@inlined
def _value_at(values: NDArray, items: NDArray, position: int) -> float:
    value = values[items[position]]
    return value if value == value else np.inf


@helper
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


@inlined
def _two_class_sides(
    criterion: int, prefix: NDArray, cut: int, n_items: int, sides: NDArray
) -> tuple[float, float]:
    """As `_sides`, with tuples for weights: they stay in registers."""
    first, second = prefix[np.uint64(cut), 0], prefix[np.uint64(cut), 1]
    left: Any = first + sides[2, 0], second + sides[2, 1]
    right: Any = prefix[n_items, 0] - first, prefix[n_items, 1] - second
    return impurity(criterion, left, 0), impurity(criterion, right, 0)


@inlined
def _cuts_below(
    criterion: int, prefix: NDArray, low: int, high: int, n_items: int, sides: NDArray, cost: float
) -> int:
    n_cheaper = 0
    for cut in range(low + 1, high):
        left, right = _two_class_sides(criterion, prefix, cut, n_items, sides)
        n_cheaper += left + right < cost
    return n_cheaper


@helper
def _any_cut_below(
    criterion: int, prefix: NDArray, low: int, high: int, n_items: int, sides: NDArray, cost: float
) -> bool:
    """False if no position between `low` and `high` costs less. No jumps, so it is vectorised."""
    if criterion == ENTROPY or prefix.shape[1] != 2:
        return True
    if criterion == HELLINGER:
        return _cuts_below(HELLINGER, prefix, low, high, n_items, sides, cost) > 0
    if criterion == ERROR:
        return _cuts_below(ERROR, prefix, low, high, n_items, sides, cost) > 0
    return _cuts_below(GINI, prefix, low, high, n_items, sides, cost) > 0


@inlined
def _sides(
    criterion: int, target: int, prefix: NDArray, cut: int, n_items: int, sides: NDArray
) -> tuple[float, float]:
    """The impurities left and right of a cut; sides[2] holds weights that go left regardless."""
    if prefix.shape[1] == 2:
        return _two_class_sides(criterion, prefix, cut, n_items, sides)
    if criterion == HELLINGER:  # it needs only each side's target and size
        left = right = 0.0
        for label in range(prefix.shape[1]):
            left += prefix[cut, label] + sides[2, label]
            right += prefix[n_items, label] - prefix[cut, label]
        own = prefix[cut, target] + sides[2, target], prefix[n_items, target] - prefix[cut, target]
        return hellinger_overlap(own[0], left - own[0]), hellinger_overlap(own[1], right - own[1])
    for label in range(prefix.shape[1]):
        sides[0, label] = prefix[cut, label] + sides[2, label]
        sides[1, label] = prefix[n_items, label] - prefix[cut, label]
    return impurity(criterion, sides[0], target), impurity(criterion, sides[1], target)


@inlined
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
        to_beat = best + (slack if low < best_cut else -slack)
        promising = high - low > 1 and low_left + high_right < to_beat
        if promising and high - low <= _SHORT:
            promising = _any_cut_below(criterion, prefix, low, high, n_items, sides, to_beat)
        if promising:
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


@inlined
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


# The search within one node. A task is a node waiting for it; its levels' counts lie on a shelf.

_AT, _START, _END, _DEPTH, _SHELF, _HAS_COUNTS = range(6)


class _Sample(NamedTuple):
    """The arguments of `grow`. A node owns rows[start:end], and the same stretch of `order`."""

    X: NDArray
    multiway: NDArray
    codes: NDArray
    levels: NDArray
    ascending: NDArray
    n_levels: NDArray
    slots: NDArray
    starts: NDArray
    places: NDArray
    order: NDArray
    rows: NDArray
    labels: NDArray
    weights: NDArray
    pairs: NDArray  # (n, 2), each row's weight in each of two classes; may be empty
    grid: float  # every weight is a whole number of these steps
    unit: bool  # every weight is 1
    width: int  # the most levels of a counted column


class _Scratch(NamedTuple):
    """`_narrowed` shapes the first five for the k classes that occur in a node."""

    prefix: NDArray  # (items + 1, k)
    sides: NDArray  # (4, k); the last row holds the node's own weights
    own_costs: NDArray
    classes: NDArray  # (k,), their labels
    one_hot: NDArray  # (k, K), 1 where a label is that class
    stack: NDArray
    level_items: NDArray
    candidates: NDArray  # the columns, shuffled if only some are tried
    counted: NDArray
    seed: NDArray


@inlined
def _size(weights: NDArray) -> tuple[float, int]:
    """The sum of these class weights, and the number of classes that have any."""
    size, n_classes = 0.0, 0
    for weight in weights:
        size += weight
        n_classes += weight > 0
    return size, n_classes


@inlined
def _narrowed(full: _Scratch, own_weights: NDArray) -> _Scratch:
    """The same memory without the absent classes: deep nodes hold few, and two are quickest."""
    n_items, k = len(full.prefix) // len(own_weights), _size(own_weights)[1]
    prefix = full.prefix[: n_items * k].reshape((n_items, k))
    sides, place = full.sides[: 4 * k].reshape((4, k)), 0
    for label in range(len(own_weights)):
        if own_weights[label] > 0:
            full.classes[place], prefix[0, place], sides[3, place] = label, 0.0, own_weights[label]
            for other in range(len(own_weights)):
                full.one_hot[place, other] = other == label
            place += 1
    return _Scratch(
        prefix, sides, full.own_costs[:k], full.classes[:k], full.one_hot[:k],
        full.stack, full.level_items, full.candidates, full.counted, full.seed,
    )  # fmt: skip


@helper
def _sum_rows(
    rows: NDArray,
    labels: NDArray,
    weights: NDArray,
    pairs: NDArray,
    unit: bool,
    one_hot: NDArray,
    prefix: NDArray,
) -> None:
    """Running class weights along `rows`, two or three classes at a time to stay in registers."""
    if len(pairs) and prefix.shape[1] == pairs.shape[1] == 2:
        first = second = 0.0
        for i in range(len(rows)):
            first, second = first + pairs[rows[i], 0], second + pairs[rows[i], 1]
            prefix[i + 1, 0], prefix[i + 1, 1] = first, second
        return
    if prefix.shape[1] == 2:
        size, second, is_second = 0.0, 0.0, one_hot[1]
        for i in range(len(rows)):
            weight = 1.0 if unit else weights[rows[i]]
            size += weight
            second += weight * is_second[labels[rows[i]]]
            prefix[i + 1, 0], prefix[i + 1, 1] = size - second, second
        return
    for place in range(0, prefix.shape[1], 3):
        at, first, second, third = min(place, prefix.shape[1] - 3), 0.0, 0.0, 0.0
        is_own, sums = one_hot[at:], prefix[1:, at:]
        for i in range(len(rows)):
            weight, label = weights[rows[i]], labels[rows[i]]
            first += weight * is_own[0, label]
            second += weight * is_own[1, label]
            third += weight * is_own[2, label]
            sums[i, 0], sums[i, 1], sums[i, 2] = first, second, third


@inlined
def _count_unusual(sample: _Sample, rows: NDArray, counts: NDArray) -> None:
    """Count only the cells off their column's usual level, which then gets what remains."""
    starts, places, width, per_unit = sample.starts, sample.places, sample.width, 1 / sample.grid
    usual = places[starts[-1] :]
    for row in rows:
        weight, own_counts = np.int64(sample.weights[row] * per_unit), counts[sample.labels[row]]
        own_counts[usual[0]] += weight
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            own_counts[places[at]] += weight
    for own_counts in counts:
        total, own_counts[usual[0]] = own_counts[usual[0]], 0
        for place in usual:
            first, remainder = place - place % np.uint32(width), total
            for other in range(np.uint64(first), np.uint64(first + width)):
                remainder -= own_counts[other]
            own_counts[place] = remainder


@helper
def _count_levels(sample: _Sample, start: int, end: int, columns: NDArray, counts: NDArray) -> None:
    """Class weights (K, d * width) per level, in grid steps: whole numbers add up faster."""
    codes, labels, weights = sample.codes, sample.labels, sample.weights
    rows, width, per_unit = sample.rows[start:end], np.uint64(sample.width), 1 / sample.grid
    for label in range(len(counts)):
        if 4 * len(columns) > codes.shape[1]:
            for place in range(counts.shape[1]):
                counts[label, place] = 0
        else:
            for column in columns:
                for code in range(width):
                    counts[label, column * width + code] = 0
    wants_all = len(columns) + len(sample.order) == codes.shape[1]
    if len(sample.starts) and wants_all and len(rows) > 16:
        _count_unusual(sample, rows, counts)
        return
    for i in range(0, len(rows), 2):  # two rows at once, so that their reads overlap
        row, other = rows[i], rows[min(i + 1, len(rows) - 1)]
        if i + _AHEAD + 1 < len(rows):
            prefetch(codes[rows[i + _AHEAD]])
            prefetch(codes[rows[i + _AHEAD + 1]])
        weight, other_weight = (1.0, 1.0) if sample.unit else (weights[row], weights[other])
        steps, other_steps = int(weight * per_unit), int(other_weight * per_unit) * (other != row)
        own_counts, other_counts = counts[labels[row]], counts[labels[other]]
        for column in columns:
            place = column * width + codes[row, column]
            other_place = column * width + codes[other, column]
            own_counts[place] += steps
            other_counts[other_place] += other_steps


@inlined
def _sum_levels(sample: _Sample, scratch: _Scratch, column: Any, counts: NDArray) -> Any:
    """Running class weights along the levels that occur; gives their number."""
    items, prefix, classes, grid = scratch.level_items, scratch.prefix, scratch.classes, sample.grid
    n_items, one, first, second = np.uint64(0), np.uint64(1), 0, 0
    first_counts, second_counts = counts[classes[0]], counts[classes[1]]
    for code in sample.ascending[column, : sample.n_levels[column]]:
        size, place = 0, np.uint64(column * sample.width + code)
        if prefix.shape[1] == 2:
            size = first_counts[place] + second_counts[place]
            first, second = first + first_counts[place], second + second_counts[place]
            prefix[n_items + one, 0], prefix[n_items + one, 1] = first * grid, second * grid
        else:
            for at in range(prefix.shape[1]):
                count = counts[classes[at], place]
                size, prefix[n_items + one, at] = size + count, prefix[n_items, at] + count * grid
        items[n_items] = code
        n_items += np.uint64(size > 0)
    return np.int64(n_items)


@inlined
def _line_up(
    sample: _Sample, scratch: _Scratch, column: Any, start: int, end: int, counts: NDArray
) -> tuple[NDArray, NDArray, bool]:
    """A node's (values, items) in one column, and whether they vary; if so, `prefix` is filled."""
    slot, prefix = sample.slots[column], scratch.prefix
    if slot < 0:
        n_items = _sum_levels(sample, scratch, column, counts)
        return sample.levels[:, column], scratch.level_items[:n_items], n_items > 1
    values, items = sample.X[:, column], sample.order[slot, start:end]
    varies = _value_at(values, items, 0) != _value_at(values, items, len(items) - 1)
    if varies:
        _sum_rows(
            items, sample.labels, sample.weights, sample.pairs, sample.unit, scratch.one_hot, prefix
        )
    return values, items, varies


@inlined
def _draw_columns(sample: _Sample, scratch: _Scratch, first: int, end: int, shuffle: bool) -> int:
    """Settle candidates[first:end]; list the few-valued ones in `counted` and say how many."""
    candidates, seed, n_counted = scratch.candidates, scratch.seed, 0
    for i in range(first, end):
        if shuffle:  # a step of Knuth's generator
            seed[0] = seed[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            pick = i + np.int64(seed[0] >> np.uint64(33)) % (len(candidates) - i)
            candidates[i], candidates[pick] = candidates[pick], candidates[i]
        scratch.counted[n_counted] = candidates[i]
        n_counted += sample.slots[candidates[i]] < 0
    return n_counted


@inlined
def _add_children(
    sample: _Sample,
    scratch: _Scratch,
    node: Any,
    rows: NDArray,
    values: NDArray,
    items: NDArray,
    children: NDArray,
    class_weights: NDArray,
    branches: NDArray,
) -> int:
    """Fill in the children of a node that has its split, and each of its rows' `branches`.

    A multiway node gets a child for each level that occurs in it, missing last. `branches`
    (2, n + levels) has the low and the high bytes apart, as few splits need the high ones and the
    rest then stay in the cache. It is empty where the tree ends anyway.
    """
    column, prefix = np.uint32(node.column), scratch.prefix
    is_counted = sample.slots[column] < 0
    first_item = len(sample.X) * is_counted  # levels have their places after the rows
    position = n_children = 0
    while position < len(items):  # a run of items that take one branch
        value, branch = _value_at(values, items, position), n_children
        if sample.multiway[column]:
            level, limit, past = values[items[position]], value, True
            node.missing_branch = branch if value == np.inf else -1
        elif value == np.inf:
            level, limit, past, branch = np.nan, value, True, node.missing_branch
        else:
            level, limit, past = np.nan, np.inf if branch else node.threshold, False
        run_end = _bisect(values, items, position, len(items), limit, past)
        children[branch].level = level
        for label in range(class_weights.shape[1] * (branch >= n_children)):
            class_weights[branch, label] = 0.0
        for at, label in enumerate(scratch.classes):
            class_weights[branch, label] += prefix[run_end, at] - prefix[position, at]
        for byte in range(min(len(branches), 1 + sample.multiway[column])):
            by_item = branches[byte, first_item:]
            for item in items[position:run_end]:
                by_item[item] = branch >> 8 * byte & 255
        position, n_children = run_end, max(n_children, branch + 1)
    if len(branches) and is_counted:
        by_item = branches[0, first_item:]
        for row in rows:
            branches[0, row] = by_item[sample.codes[row, column]]
    return n_children


@helper
def _split(
    sample: _Sample,
    full: _Scratch,
    criterion: int,
    max_features: int,
    task: NDArray,
    counts: NDArray,
    first_child: int,
    nodes: NDArray,
    class_weights: NDArray,
    branches: NDArray,
) -> tuple[int, float]:
    """Give a task's node its best split and its children: (their number, the gain).

    Tries `max_features` columns at a time until one of them can be split.
    """
    node, start, end, has_counts = nodes[task[_AT]], task[_START], task[_END], task[_HAS_COUNTS] > 0
    scratch = _narrowed(full, class_weights[task[_AT]])
    n_columns, own_weights = len(sample.slots), scratch.sides[3]
    best, n_tried, rule, takes_all = np.inf, 0, criterion, max_features == n_columns
    while best == np.inf and n_tried < n_columns:
        each_class = rule == HELLINGER and len(own_weights) > 2  # or all ask the same question
        own_costs = scratch.own_costs[: len(own_weights) if each_class else 1]
        for target in range(len(own_costs)):
            own_costs[target] = impurity(rule, own_weights, target)
        n_wanted = min(n_tried + max_features, n_columns)
        if not has_counts:
            n_counted = _draw_columns(sample, scratch, n_tried, n_wanted, not takes_all)
            if n_counted:
                _count_levels(sample, start, end, scratch.counted[:n_counted], counts)
            has_counts = takes_all
        for column in scratch.candidates[n_tried:n_wanted]:
            values, items, varies = _line_up(sample, scratch, column, start, end, counts)
            if varies:
                cost, threshold, missing_branch = _search_column(
                    rule, own_costs, sample.multiway[column], values, items,
                    scratch.prefix, best, scratch.sides, scratch.stack,
                )  # fmt: skip
                if cost < best:
                    best, node.column = cost, column
                    node.threshold, node.missing_branch = threshold, missing_branch
                if best == 0:  # nothing beats a perfect split
                    break
        n_tried = n_wanted
        if rule == ERROR and 1 - TIE < best < np.inf:  # all tie at no gain: let Gini choose
            best, n_tried, rule = np.inf, 0, GINI
    if best == np.inf:
        return 0, 0.0
    values, items, _ = _line_up(sample, scratch, np.uint32(node.column), start, end, counts)
    children, child_weights = nodes[first_child:], class_weights[first_child:]
    rows = sample.rows[start:end]
    n_children = _add_children(
        sample, scratch, node, rows, values, items, children, child_weights, branches
    )
    if rule == HELLINGER:
        return n_children, hellinger_distance(best)
    removed = max(1 - best, 0.0) * scratch.own_costs[0] if rule == criterion else 0.0
    return n_children, removed / _size(own_weights)[0]


# Growth.

_SHELF_SIZE = 2**22  # bounds the memory: larger counts are not kept


@helper
def _round_weights(
    given_weights: NDArray, labels: NDArray, weights: NDArray, by_class: NDArray
) -> tuple[int, float, bool, float]:
    """On a common grid every sum of weights is exact, so ties and empty branches are exact too.

    Gives (rows present, the grid's step, whether all of them weigh 1, the given total).
    """
    total = 0.0
    for row in range(len(weights)):
        total += given_weights[row]
    grid = math.ldexp(1.0, math.frexp(total)[1] - 52)
    steps_per_unit, n_present, n_ones = 1 / grid, 0, 0
    for row in range(len(weights)):
        weights[row] = weight = np.ceil(given_weights[row] * steps_per_unit) * grid
        n_present += weight > 0
        n_ones += weight == 1
    for label in range(len(by_class)):
        n_steps = 0  # whole numbers, whose sum the compiler may reorder
        for row in range(len(weights)):
            n_steps += np.int64(weights[row] * steps_per_unit) * (labels[row] == label)
        by_class[label] = n_steps * grid
    return n_present, grid, n_ones == n_present, total


@inlined
def _branch_at(branches: NDArray, row: Any, n_branches: int) -> Any:
    return np.uint32(branches[0, row] + (branches[1, row] * 256 if n_branches > 256 else 0))


@helper
def _partition(
    rows: NDArray, branches: NDArray, n_branches: int, spare: NDArray, ends: NDArray
) -> None:
    """Group `rows` by branch, keeping their order, and note where each branch `ends`."""
    if n_branches == 2:  # written to both sides and kept on one, for no unpredictable jump
        n_left = n_right = np.uint64(0)
        for i in range(len(rows)):
            row = rows[i]
            rows[n_left] = spare[n_right] = row
            goes_right = np.uint64(branches[0, row])
            n_right += goes_right
            n_left += np.uint64(1) - goes_right
        tail, ends[0], ends[1] = rows[n_left:], n_left, len(rows)
    else:
        for branch in range(n_branches + 1):
            ends[branch] = 0
        for row in rows:
            ends[_branch_at(branches, row, n_branches) + 1] += 1
        for branch in range(n_branches):
            ends[branch + 1] += ends[branch]
        for row in rows:
            branch = _branch_at(branches, row, n_branches)
            spare[ends[branch]] = row
            ends[branch] += 1
        tail = rows
    for i in range(len(tail)):
        tail[i] = spare[i]


@helper
def _keep(rows: NDArray, wanted: NDArray, kept: NDArray) -> None:
    """Copy the wanted rows in order; `kept` is `rows` itself or has one spare place."""
    n_kept = np.uint64(0)
    for i in range(len(rows)):
        row = rows[i]
        kept[n_kept] = row
        n_kept += np.uint64(wanted[row])


@inlined
def _put(task: NDArray, at: int, start: int, end: int, depth: int, shelf: int) -> None:
    task[_AT], task[_START], task[_END] = at, start, end
    task[_DEPTH], task[_SHELF], task[_HAS_COUNTS] = depth, shelf, False


@helper
def _share_counts(sample: _Sample, counted: NDArray, tasks: NDArray, counts: NDArray) -> None:
    """Count the smaller of two children onto the next shelf; the larger is what then remains.

    The smaller is grown first, so no more than log2(n) shelves are ever in use.
    """
    larger, smaller = tasks[0], tasks[1]
    if larger[_END] - larger[_START] < smaller[_END] - smaller[_START]:
        for field in range(len(larger)):
            larger[field], smaller[field] = smaller[field], larger[field]
    _count_levels(sample, smaller[_START], smaller[_END], counted, counts[1])
    for label in range(counts.shape[1]):
        for place in range(counts.shape[2]):
            counts[0, label, place] -= counts[1, label, place]
    smaller[_SHELF] += 1
    larger[_HAS_COUNTS] = smaller[_HAS_COUNTS] = True


@kernel(
    TABLE, given(boolean), given(uint8, 2), TABLE, given(uint8, 2), given(int64),
    uint32[:, ::1], given(int64), given(int64), given(uint32), given(uint8), given(float64),
    int64, int64, int64, boolean, int64, uint64,
    uint32[::1], numba.from_dtype(NODE)[::1], float64[:, ::1], float64[::1],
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
    starts: NDArray,
    places: NDArray,
    labels: NDArray,
    given_weights: NDArray,
    criterion: int,
    max_depth: int,
    min_size: int,
    weights_are_copies: bool,
    max_features: int,
    seed: Any,
    order_room: NDArray,
    nodes: NDArray,
    class_weights: NDArray,
    gains: NDArray,
) -> tuple[int, int, float]:
    """Grow depth first into `nodes`, `class_weights` and `gains`: (size, depth, mean row weight).

    A column is counted if slots[column] is -1 (see `columns.Coded` and `columns.Sparse`);
    otherwise presorted[slots[column]] has its rows in order. Rows of weight 0 are absent.
    `order_room` has space for a copy of `presorted` and one more row per column; if it is empty,
    `presorted` itself is reordered.
    """
    n_columns, n_classes = X.shape[1], class_weights.shape[1]
    weights, rows = np.empty(len(X)), np.empty(len(X) + 1, np.uint32)
    n_rows, grid, unit, total = _round_weights(given_weights, labels, weights, class_weights[0])
    branches, order = np.empty((2, len(X) + len(levels)), np.uint8), presorted
    for row in range(len(X)):
        rows[row], branches[0, row] = row, weights[row] > 0
    copies = len(order_room) > 0 and (max_depth > 1 or n_rows < len(X))
    if copies:
        order = order_room[: len(presorted) * (n_rows + 1)].reshape((len(presorted), n_rows + 1))
    if copies or n_rows < len(X):
        for slot in range(len(order)):
            _keep(presorted[slot], branches[0], order[slot])
        _keep(rows[:-1], branches[0], rows)

    pairs_pay = n_classes == 2 and len(order) > 2 and len(X) <= 2**15  # reread, and in the cache
    pairs = np.empty((len(X) * pairs_pay, 2))
    for row in range(len(pairs)):
        second = weights[row] * labels[row]
        pairs[row, 0], pairs[row, 1] = weights[row] - second, second
    candidates, width = np.empty(n_columns, np.uint32), ascending.shape[1]
    for column in range(n_columns):
        candidates[column] = column
    sample = _Sample(
        X, multiway, codes, levels, ascending, n_levels, slots, starts, places,
        order, rows, labels, weights, pairs, grid, unit, width,
    )  # fmt: skip
    n_items = len(levels) + 1 + n_rows * (len(order) > 0)
    scratch = _Scratch(
        np.empty(n_items * n_classes), np.empty(4 * n_classes),
        np.empty(n_classes), np.empty(n_classes, np.uint32),
        np.empty((n_classes, n_classes)), np.empty((40, 4)), np.empty(len(levels), np.uint32),
        candidates, np.empty(n_columns, np.uint32), np.empty(1, np.uint64),
    )  # fmt: skip
    scratch.seed[0] = seed
    spare, ends = np.empty(n_rows * (max_depth > 1), np.uint32), np.empty(len(nodes), np.uint32)
    subtracts = max_features == n_columns and 0 < n_classes * n_columns * width <= _SHELF_SIZE
    n_shelves = min(max_depth, math.frexp(n_rows)[1]) if subtracts else 1
    counts = np.empty((n_shelves, n_classes, n_columns * width), np.int64)
    pending = np.empty((len(nodes), 6), np.int64)

    _put(pending[0], 0, 0, n_rows, 0, 0)
    nodes[0].level = np.nan
    n_nodes, n_pending, height = 1, 1, 0
    while n_pending:
        n_pending -= 1
        at, start, end, depth, shelf, _ = pending[n_pending]
        node = nodes[at]
        node.column, node.first_child, node.n_children, node.missing_branch = 0, at, 0, -1
        node.threshold, gains[at], height = np.inf, 0.0, max(height, depth)
        size, n_present_classes = _size(class_weights[at])
        too_small = (size if weights_are_copies else end - start) < min_size
        if n_present_classes < 2 or depth >= max_depth or too_small:
            continue
        first, goes_on = n_nodes, depth + 1 < max_depth
        n_children, gain = _split(
            sample, scratch, criterion, max_features, pending[n_pending], counts[shelf],
            first, nodes, class_weights, branches[: len(branches) * goes_on],
        )  # fmt: skip
        if not n_children:
            continue

        node.first_child, node.n_children, gains[at] = first, n_children, gain
        n_nodes, n_mixed = first + n_children, 0
        for child in range(first, n_nodes):
            n_mixed += _size(class_weights[child])[1] > 1
        goes_on &= n_mixed > 0
        if goes_on:
            for slot in range(len(order)):  # a sorted column stays sorted
                _partition(order[slot, start:end], branches, n_children, spare, ends)
            if width:
                _partition(rows[start:end], branches, n_children, spare, ends)
        position = start
        for branch in range(n_children):
            child_end = start + ends[branch] if goes_on else start
            _put(pending[n_pending], first + branch, position, child_end, depth + 1, shelf)
            position, n_pending = child_end, n_pending + 1
        if goes_on and subtracts and n_children == 2:
            counted = scratch.counted[: n_columns - len(order)]
            _share_counts(sample, counted, pending[n_pending - 2 : n_pending], counts[shelf:])
    return n_nodes, height, total / n_rows

"""Exact regression trees on resampled rows: the compiled growth and prediction.

A node holds the distinct rows that were drawn, each weighted by its number of draws, as one
*block*: for each feature in turn, the rows in that feature's order. An entry has the value's rank
in its high half and the row in its low half. A stable partition of the whole block gives the two
children's blocks, so the features are sorted once for all trees.
"""

from typing import NamedTuple

import numpy as np

from benchmark.estimators._numerics.draws import draw_below
from benchmark.estimators._numerics.jit import inlined, kernel
from benchmark.estimators._numerics.simd import Pointer, advance, pointer_to
from benchmark.estimators._scaling import Array

# A row goes to `left` if its feature is at most `threshold`, and else to the node after `left`.
# Nodes are numbered within their tree. A leaf has an infinite threshold, and is its own `left`.
NODE = np.dtype([("threshold", "f8"), ("feature", "u4"), ("left", "u4"), ("mean", "f8")])

# The smaller child grows first, so at most log2(rows) nodes wait.
_MOST_WAITING = 34
# Added to each squared sum, so that a split that gains nothing still beats having none.
_LEAST_GAIN = 1e-200
# Rows that descend a tree side by side, so that none waits for its own last step.
_ABREAST = 8


class Growth(NamedTuple):
    """The training rows, the settings, and room for `grow_trees`."""

    X: Array
    y: Array
    ordered: Array  # the block of all rows
    n_draws: int
    n_tried: int
    smallest_split: int  # in draws
    blocks: Array  # each waiting node's, and beyond them the current node's
    waiting: Array  # (_MOST_WAITING, 3): a node, where its block starts, and its number of rows
    features: Array  # in the order of trial
    draws: Array  # for each row, like the next two
    residuals: Array  # draws · (y − the node's mean)
    moves: Array  # 1 if the row leaves its block, else 0
    scales: Array  # [w] is 1 / (w (W − w)) in a node of W draws; [0] is 0
    gains: Array  # (2, n_rows): along the best feature so far, and along the one on trial


def prepare_growth(X: Array, y: Array, n_draws: int, n_tried: int, smallest_split: int) -> Growth:
    """Sort each feature of X, which is C-contiguous float64."""
    n_rows, n_features = X.shape
    ordered = np.zeros((n_features, n_rows), np.int64)
    for entries, column in zip(ordered, X.T, strict=True):
        values = column.copy()
        rows = values.argsort()
        values = values[rows]
        np.cumsum(values[1:] != values[:-1], out=entries[1:])
        entries <<= 32
        entries |= rows
        entries.sort()  # tied rows in one order on any processor, and so the same rounding
    X = X.view()
    X.flags.writeable = False  # one compilation serves both kinds of array
    return Growth(
        X,
        y,
        ordered,
        n_draws,
        n_tried,
        smallest_split,
        blocks=np.empty(2 * n_features * min(n_rows, n_draws) + 1, np.int64),
        waiting=np.empty((_MOST_WAITING, 3), np.intp),
        features=np.empty(n_features, np.intp),
        draws=np.empty(n_rows, np.uint32),
        residuals=np.empty(n_rows),
        moves=np.empty(n_rows, np.uint8),
        scales=np.zeros(n_draws + 1),
        gains=np.empty((2, n_rows)),
    )


@inlined
def _row(entry: int) -> int:
    return entry & 0xFFFFFFFF


@inlined
def _rank(entry: int) -> int:
    return entry >> 32


@inlined
def _partition(
    entries: Pointer, size: int, moves: Pointer, staying: Pointer, moving: Pointer, step: int
) -> None:
    """A stable partition with no branch. `staying` may be `entries`; a `step` of 0 discards."""
    for i in range(size):
        entry = entries[i]
        move = np.intp(moves[_row(entry)])
        staying[0] = moving[0] = entry
        staying, moving = advance(staying, 1 - move), advance(moving, move * step)


@inlined
def _scan(
    entries: Pointer, size: int, residuals: Pointer, draws: Pointer, scales: Pointer, gains: Pointer
) -> float:
    """The largest gain along one feature. `gains[i]` is that of a cut after entry i.

    With w of the node's W draws on the left, whose residuals sum to s, a cut lowers the squared
    error by W s² / (w (W − w)). The gain omits the factor W, and is zero between equal values.
    """
    best, total, weight, entry = 0.0, 0.0, 0, entries[0]
    for i in range(size - 1):
        following = entries[i + 1]
        total += residuals[_row(entry)]
        weight += draws[_row(entry)]
        differs = (_rank(entry) - _rank(following)) >> 63  # all ones or zero, to avoid a branch
        gains[i] = gain = (total * total + _LEAST_GAIN) * scales[weight & differs]
        best, entry = gain if gain > best else best, following
    return best


@inlined
def _summarise(entries: Pointer, size: int, y: Pointer, draws: Pointer) -> tuple[int, float, bool]:
    """The draws among these entries, their mean target, and whether the targets differ."""
    first, weight, total, varies = y[_row(entries[0])], 0, 0.0, False
    for i in range(size):
        row = _row(entries[i])
        weight += draws[row]
        total += draws[row] * (y[row] - first)
        varies |= y[row] != first
    return weight, first + total / weight, varies


@kernel(fastmath=False)
def grow_trees(growth: Growth, seeds: Array, nodes: Array, sizes: Array) -> None:
    """Grow a tree from each seed, one after another in `nodes`, and give their `sizes`.

    A node is split if it has `smallest_split` draws and its targets differ. It tries `n_tried`
    random features, and more while all of those were constant, and takes the cut that lowers the
    squared error most, midway between two values.
    """
    X, waiting, features = growth.X, growth.waiting, pointer_to(growth.features)
    y, draws, moves = pointer_to(growth.y), pointer_to(growth.draws), pointer_to(growth.moves)
    residuals, scales = pointer_to(growth.residuals), pointer_to(growth.scales)
    (n_rows, n_features), blocks, root = X.shape, pointer_to(growth.blocks), 0
    best_gains = pointer_to(growth.gains)
    gains = advance(best_gains, n_rows)
    for tree in range(len(seeds)):
        state, size = seeds[tree], 0
        for feature in range(n_features):
            features[feature] = feature
        for row in range(n_rows):
            draws[row], moves[row] = 0, 1
        for _ in range(growth.n_draws):
            row, state = draw_below(n_rows, state)
            size += moves[row]
            draws[row], moves[row] = draws[row] + 1, 0
        spare = advance(blocks, n_features * size)
        _partition(pointer_to(growth.ordered), n_features * n_rows, moves, blocks, spare, 0)

        waiting[0, 0], waiting[0, 1], waiting[0, 2] = 0, 0, size
        n_waiting = n_nodes = 1
        while n_waiting:
            n_waiting -= 1
            index, start, size = waiting[n_waiting, 0], waiting[n_waiting, 1], waiting[n_waiting, 2]
            node, block = nodes[root + index], advance(blocks, start)
            weight, mean, varies = _summarise(block, size, y, draws)
            node.threshold, node.feature, node.left, node.mean = np.inf, 0, index, mean
            if weight < growth.smallest_split or not varies:
                continue
            for i in range(size):
                row = _row(block[i])
                residuals[row] = draws[row] * (y[row] - mean)
            for left in range(1, weight):
                scales[left] = 1 / (np.float64(left) * (weight - left))

            best, tried = 0.0, 0
            while tried < n_features and (tried < growth.n_tried or best == 0):
                other, state = draw_below(n_features - tried, state)
                feature = features[tried + other]
                features[tried + other], features[tried] = features[tried], feature
                entries, tried = advance(block, feature * size), tried + 1
                if _rank(entries[0]) != _rank(entries[size - 1]):
                    gain = _scan(entries, size, residuals, draws, scales, gains)
                    if gain > best:
                        best, node.feature, best_gains, gains = gain, feature, gains, best_gains
            if best == 0:
                continue

            entries, n_left = advance(block, node.feature * size), 1
            while best_gains[n_left - 1] != best:
                n_left += 1
            below = X[_row(entries[n_left - 1]), node.feature]
            above = X[_row(entries[n_left]), node.feature]
            middle = below / 2 + above / 2
            node.threshold, node.left = middle if below <= middle < above else below, n_nodes

            # The larger child keeps the block's place, and the smaller moves to just beyond it.
            right_moves = 2 * n_left > size
            n_moving, end = min(n_left, size - n_left), start + n_features * size
            for i in range(size):
                moves[_row(entries[i])] = (i >= n_left) == right_moves
            _partition(block, n_features * size, moves, block, advance(blocks, end), 1)
            waiting[n_waiting, 0], waiting[n_waiting, 2] = (
                n_nodes + 1 - right_moves,
                size - n_moving,
            )
            n_waiting += 1
            waiting[n_waiting, 0], waiting[n_waiting, 1] = n_nodes + right_moves, end
            waiting[n_waiting, 2] = n_moving
            n_waiting, n_nodes = n_waiting + 1, n_nodes + 2
        sizes[tree] = n_nodes
        root += n_nodes


@kernel(fastmath=False)
def add_predictions(nodes: Array, sizes: Array, X: Array, out: Array) -> None:
    """Add to `out`, for each tree, the mean of the leaf that each row of X reaches."""
    (n_rows, n_features), root = X.shape, np.uint64(0)
    places = np.empty(_ABREAST, np.uint64)
    for size in sizes:
        tree = nodes[root:]
        for first in range(0, n_rows, _ABREAST):
            for lane in range(_ABREAST):
                places[lane] = 0
            moved = True
            while moved:
                moved = False
                for lane in range(_ABREAST):
                    row = advance(pointer_to(X), min(first + lane, n_rows - 1) * n_features)
                    node = tree[places[lane]]
                    place = np.uint64(node.left) + np.uint64(row[node.feature] > node.threshold)
                    moved |= place != places[lane]
                    places[lane] = place
            for lane in range(min(_ABREAST, n_rows - first)):
                out[first + lane] += tree[places[lane]].mean
        root += np.uint64(size)

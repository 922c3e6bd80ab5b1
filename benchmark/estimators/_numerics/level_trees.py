"""Compiled Newton trees of a fixed depth, on axes that are cut into numbered levels.

A tree is a heap of `cuts`: from node 1 on, a row goes from node i to 2i + 1 if its level on axis
cuts[i, 0] exceeds cuts[i, 1], and else to 2i. A row of `slopes` is float32 in whole vectors: the
row's curvature, then its gradient by output.
"""

from typing import Any, NamedTuple

import numpy as np

from benchmark.estimators._numerics.batch_kernel import to_probabilities
from benchmark.estimators._numerics.draws import draw_below
from benchmark.estimators._numerics.jit import in_place, inlined, internal, kernel
from benchmark.estimators._numerics.simd import (
    LANES,
    Pointer,
    advance,
    keep_rolled,
    load,
    multiply_add,
    pointer_to,
    splat,
    store,
    total,
)
from benchmark.estimators._scaling import Array

# The level of a node that does not split: no row exceeds it.
NO_CUT = 0xFFFF
# An axis's least tickets in the urn, and the draws allowed for each axis to be tried.
_TICKETS, _ATTEMPTS = 4, 6
_AFTER_FIRST = np.float32(np.arange(LANES) > 0)
_DRAWS = 1 << 16
_LEAST_CURVATURE = 1e-4


class LevelTable(NamedTuple):
    """What trees are grown on. They favour the axes on which earlier trees gained most."""

    levels: Array  # uint16, (n_axes, n_rows)
    tops: Array  # each axis's highest level
    gains: Array


class Branching(NamedTuple):
    """How trees are grown."""

    n_tried: int  # axes, at each node
    n_bins: int  # about as many cuts are tried along each, at a random offset
    ridge: float  # added to a leaf's curvature
    least_rows: int  # of a node that splits
    share: float  # of the rows, which a tree sees


@inlined
def _add(source: Pointer, target: Pointer, width: int) -> None:
    store(target, 0, load(target, 0) + load(source, 0))
    for i in range(LANES, width, LANES):
        keep_rolled()
        store(target, i, load(target, i) + load(source, i))


@inlined
def _best_bin(sums: Array, n_bins: int, ridge: np.float32) -> tuple[int, Any]:
    """The last bin on the left of the best cut, or −1, and the cut's gain. Accumulates `sums`."""
    width, start = sums.shape[1], pointer_to(sums)
    for i in range(1, n_bins):
        _add(advance(start, (i - 1) * width), advance(start, i * width), width)
    whole, best, best_score = advance(start, (n_bins - 1) * width), -1, np.float32(0)
    score, below, one = np.float32(0), np.float32(0), np.float32(1)
    gradients = load(pointer_to(_AFTER_FIRST), 0)
    for i in range(n_bins):
        left = advance(start, i * width)
        if left[0] == below:
            continue
        below, above = left[0], whole[0] - left[0]
        shares, a = (one / (below + ridge), one / (above + ridge)), load(left, 0) * gradients
        b = load(whole, 0) * gradients - a
        squares = multiply_add(a * shares[0], a, b * shares[1] * b)
        for lane in range(LANES, width, LANES):
            keep_rolled()
            a = load(left, lane)
            b = load(whole, lane) - a
            squares = multiply_add(a * shares[0], a, multiply_add(b * shares[1], b, squares))
        score = total(squares)
        if above > 0 and score > best_score:
            best, best_score = i, score
    return best, best_score - score


@inlined
def _reachable(cuts: Array, node: int, axis: int, top: int) -> tuple[Any, Any]:
    """The lowest and highest level of an axis that the cuts above `node` let through."""
    low, high = np.intp(0), np.intp(top)
    while node > 1:
        if cuts[node // 2, 0] == axis:
            level = np.intp(cuts[node // 2, 1])
            low, high = (max(low, level + 1), high) if node % 2 else (low, min(high, level))
        node //= 2
    return low, high


@kernel
def _urn(gains: Array) -> Array:
    """Every axis, and as many again in proportion to the gains, several times over."""
    n_axes, whole = len(gains), 1e-30
    urn, size = np.empty(2 * _TICKETS * n_axes, np.intp), 0
    for gain in gains:
        whole += gain
    for axis in range(n_axes):
        for _ in range(_TICKETS + int(_TICKETS * n_axes * (gains[axis] / whole))):
            urn[size], size = axis, size + 1
    return urn[:size]


@inlined
def _partition(rows: Pointer, size: int, column: Pointer, level: int, spare: Pointer) -> int:
    """Move the rows above `level` to the end, and return how many stay."""
    n_moved = 0
    for i in range(size):
        rows[i - n_moved] = spare[n_moved] = row = rows[i]
        n_moved += column[row] > level
    for i in range(n_moved):
        rows[size - n_moved + i] = spare[i]
    return size - n_moved


@inlined
def _draw_axes(
    table: LevelTable, urn: Array, cuts: Array, node: int, n_bins: int, state: np.uint64, out: Array
) -> tuple[int, np.uint64]:
    """Fill rows of `out` with distinct axes that the node can cut; return how many, and the state.

    A row is the axis, its first bin's lowest level, log2 of a bin's levels, and its number of bins.
    """
    n_drawn = 0
    for _ in range(_ATTEMPTS * len(out)):
        draw, state = draw_below(len(urn), state)
        axis, shift, is_new = urn[draw], 0, True
        for earlier in range(n_drawn):
            is_new &= out[earlier, 0] != axis
        low, high = _reachable(cuts, node, axis, table.tops[axis])
        if is_new and low < high:
            while (high - low) >> shift >= n_bins:
                shift += 1
            offset, state = draw_below(1 << shift, state)
            out[n_drawn, 0], out[n_drawn, 1], out[n_drawn, 2] = axis, low - offset, shift
            out[n_drawn, 3] = ((high - low + offset) >> shift) + 1
            n_drawn += 1
            if n_drawn == len(out):
                break
    return n_drawn, state


@internal
def _fill_bins(
    levels: Array, slopes: Array, rows: Pointer, size: int, axes: Array, sums: Array
) -> None:
    """Sum the rows' slopes by bin, along three axes at a time, so a row is fetched less often."""
    width, stride = slopes.shape[1], sums.shape[1] * sums.shape[2]
    for k in range(len(axes)):
        for i in range(0, axes[k, 3] * width, LANES):
            store(pointer_to(sums), k * stride + i, splat(0))
    for a in range(0, len(axes), 3):
        b, c = min(a + 1, len(axes) - 1), min(a + 2, len(axes) - 1)
        columns = (
            advance(pointer_to(levels), axes[a, 0] * levels.shape[1]),
            advance(pointer_to(levels), axes[b, 0] * levels.shape[1]),
            advance(pointer_to(levels), axes[c, 0] * levels.shape[1]),
        )
        lows, shifts = (axes[a, 1], axes[b, 1], axes[c, 1]), (axes[a, 2], axes[b, 2], axes[c, 2])
        for lane in range(0, width, LANES):
            # Beyond the last axis, `sums` has spare room.
            bins, source = (
                advance(pointer_to(sums), a * stride + lane),
                advance(pointer_to(slopes), lane),
            )
            for i in range(size):
                row = rows[i]
                slope = load(source, row * width)
                for k in range(3):
                    place = k * stride + ((columns[k][row] - lows[k]) >> shifts[k]) * width
                    store(bins, place, load(bins, place) + slope)


@kernel
def grow_tree(
    table: LevelTable, slopes: Array, branching: Branching, seed: int, cuts: Array
) -> None:
    """Fill `cuts` from a share of the rows that have curvature, and add to the table's gains."""
    levels, gains, state, n_rows = table.levels, table.gains, np.uint64(seed), len(slopes)
    sums = np.zeros((branching.n_tried + 2, branching.n_bins + 1, slopes.shape[1]), np.float32)
    starts, sizes = np.zeros(2 * len(cuts), np.intp), np.zeros(2 * len(cuts), np.intp)
    urn, axes = _urn(gains), np.empty((branching.n_tried, 4), np.intp)
    rows, n_drawn = np.empty(2 * n_rows, np.uint32), 0
    for row in range(n_rows):
        draw, state = draw_below(_DRAWS, state)
        rows[n_drawn] = row
        n_drawn += (draw < branching.share * _DRAWS) & (slopes[row, 0] > 0)
    sizes[1] = n_drawn
    for node in range(1, len(cuts)):
        own, size = advance(pointer_to(rows), starts[node]), sizes[node]
        cuts[node, 0], cuts[node, 1], best_gain = 0, NO_CUT, 0.0
        if size < branching.least_rows:
            continue
        n_tried, state = _draw_axes(table, urn, cuts, node, branching.n_bins, state, axes)
        _fill_bins(levels, slopes, own, size, axes[:n_tried], sums)
        for k in range(n_tried):
            last, gain = _best_bin(sums[k], axes[k, 3], np.float32(branching.ridge))
            if last >= 0 and gain > best_gain:
                best_gain, cuts[node, 0] = gain, axes[k, 0]
                cuts[node, 1] = axes[k, 1] + ((last + 1) << axes[k, 2]) - 1
        if best_gain > 0:
            gains[cuts[node, 0]] += best_gain
            column = advance(pointer_to(levels), cuts[node, 0] * n_rows)
            left = _partition(own, size, column, cuts[node, 1], advance(pointer_to(rows), n_rows))
            starts[2 * node], sizes[2 * node] = starts[node], left
            starts[2 * node + 1], sizes[2 * node + 1] = starts[node] + left, size - left


@internal
def _find_leaves(levels: Array, first: int, cuts: Array, out: Array) -> None:
    """Fill `out` with the leaves, counted from zero, of the rows from `first` on."""
    nodes, heap, n_rows = pointer_to(out), pointer_to(cuts), levels.shape[1]
    values, reach = advance(pointer_to(levels), first), 1
    for row in range(len(out)):
        nodes[row] = 1
    while reach < len(cuts):
        for row in range(len(out)):
            keep_rolled()
            node = nodes[row]
            nodes[row] = 2 * node + (values[heap[2 * node] * n_rows + row] > heap[2 * node + 1])
        reach *= 2
    for row in range(len(out)):
        nodes[row] -= reach


@inlined
def _add_leaves(values: Array, leaves: Array, first: int, scores: Array) -> None:
    for output in range(len(scores)):
        sums = advance(pointer_to(scores), output * scores.shape[1] + first)
        for row in range(len(leaves)):
            keep_rolled()
            sums[row] += values[output, leaves[row]]


@in_place
def add_scores(levels: Array, cuts: Array, values: Array, leaves: Array, scores: Array) -> None:
    """Add each tree's `values` (n_outputs, n_leaves) to `scores` (n_outputs, n_rows).

    `leaves` is room for a block of rows, which stays in the cache for all the trees.
    """
    for first in range(0, levels.shape[1], len(leaves)):
        block = leaves[: levels.shape[1] - first]
        for tree in range(len(cuts)):
            _find_leaves(levels, first, cuts[tree], block)
            _add_leaves(values[tree], block, first, scores)


@kernel
def boost(
    table: LevelTable,
    data: tuple[Array, Array, bool],
    scores: Array,
    branching: Branching,
    rate: float,
    seeds: Array,
    trees: tuple[Array, Array],
) -> None:
    """Fill the cuts and values of a tree for each seed, each a Newton step times `rate`.

    `data` is the targets (n_outputs, n_rows), the weights, and whether the scores are logits.
    `scores` are updated, also at rows without weight; their rows are padded to whole vectors.
    """
    (targets, weights, of_classes), (cuts, values) = data, trees
    (n_outputs, n_rows), n_leaves = targets.shape, cuts.shape[1]
    slopes = np.zeros((n_rows, (n_outputs // LANES + 1) * LANES), np.float32)
    means, leaves = scores.copy() if of_classes else scores, np.empty(n_rows, np.uint32)
    curvatures, one = np.empty((n_outputs, n_rows), np.float32), np.float32(1)
    for tree in range(len(seeds)):
        if of_classes:
            for i in range(scores.size):
                pointer_to(means)[i] = pointer_to(scores)[i]
            to_probabilities(means)
        for output in range(n_outputs):
            for row in range(n_rows):
                mean = means[output, row]
                bend = max(mean * (one - mean), np.float32(_LEAST_CURVATURE)) if of_classes else one
                curvatures[output, row] = bend = bend * weights[row]
                # A cut mostly parts two classes, so it meets half of all the classes' curvature.
                slopes[row, 0] = (
                    bend if n_outputs == 1 else bend / 2 + slopes[row, 0] * (output > 0)
                )
                slopes[row, 1 + output] = (targets[output, row] - mean) * weights[row]
        grow_tree(table, slopes, branching, seeds[tree], cuts[tree])
        _find_leaves(table.levels, 0, cuts[tree], leaves)
        for output in range(n_outputs):
            sums = np.zeros((n_leaves, 2))
            for row in range(n_rows):
                sums[leaves[row], 0] += slopes[row, 1 + output]
                sums[leaves[row], 1] += curvatures[output, row]
            for leaf in range(n_leaves):
                values[tree, output, leaf] = (
                    rate * sums[leaf, 0] / (sums[leaf, 1] + branching.ridge)
                )
        _add_leaves(values[tree], leaves, 0, scores)

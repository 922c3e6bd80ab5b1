"""Matrix products on padded arrays, which at a small model's sizes are twice as fast as BLAS's.

Matrices have their rows in multiples of TILE, and their columns in whole wide vectors.
"""

import math
from typing import Any

import numpy as np

from benchmark.estimators._numerics.jit import inlined, internal
from benchmark.estimators._numerics.simd import (
    DOUBLE_LANES,
    Pointer,
    Vector,
    advance,
    keep_rolled,
    lane_count,
    load,
    load_wide,
    multiply_add,
    pointer_to,
    store,
    total,
)
from benchmark.estimators._scaling import Array

TILE = 4  # written out below: the sums of four rows fill eight of AVX2's sixteen registers
CACHE_LINE = 64

Four = tuple[Vector, Vector, Vector, Vector]


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned_zeros(*shape: int, dtype: Any = np.float32) -> Array:
    """Zeros that start on a cache line, so that no aligned vector straddles two."""
    size = math.prod(shape)
    space = np.zeros(size + CACHE_LINE, dtype)
    skip = -space.ctypes.data % CACHE_LINE // space.itemsize
    return space[skip : skip + size].reshape(shape)


@internal
def multiply(
    left: Pointer, strides: tuple[int, int], right: Pointer, out: Pointer, sizes: tuple[int, ...]
) -> None:
    """out = left @ right, of shapes (height, depth) and (depth, width); only `left` is strided."""
    (down, across), (height, depth, width) = strides, sizes
    lanes = lane_count(load_wide(right, 0))
    for panel in range(width // lanes):
        for block in range(height // TILE):
            a, b = advance(left, block * TILE * down), advance(right, panel * lanes)
            v = load_wide(b, 0)
            c0, c1, c2, c3 = v * a[0], v * a[down], v * a[2 * down], v * a[3 * down]
            for _ in range(depth - 1):
                a, b = advance(a, across), advance(b, width)
                v = load_wide(b, 0)
                c0, c1 = multiply_add(v, a[0], c0), multiply_add(v, a[down], c1)
                c2, c3 = multiply_add(v, a[2 * down], c2), multiply_add(v, a[3 * down], c3)
            store_four(advance(out, block * TILE * width + panel * lanes), width, (c0, c1, c2, c3))


@inlined
def load_four(rows: Pointer, stride: int) -> Four:
    return load(rows, 0), load(rows, stride), load(rows, 2 * stride), load(rows, 3 * stride)


@inlined
def store_four(rows: Pointer, stride: int, values: Four) -> None:
    store(rows, 0, values[0])
    store(rows, stride, values[1])
    store(rows, 2 * stride, values[2])
    store(rows, 3 * stride, values[3])


@inlined
def _times(a: Four, b: Vector) -> Four:
    return a[0] * b, a[1] * b, a[2] * b, a[3] * b


@inlined
def add_times(sums: Four, a: Four, b: Vector) -> Four:
    return (
        multiply_add(a[0], b, sums[0]),
        multiply_add(a[1], b, sums[1]),
        multiply_add(a[2], b, sums[2]),
        multiply_add(a[3], b, sums[3]),
    )


@internal
def add_inner_products(left: Array, right: Array, out: Array) -> None:
    """out += left @ right.T in float64, with any number of rows in `right`.

    If `right` is the start of `left`, entries above the diagonal may be left out.
    """
    stride, lower = left.shape[1], left.ctypes.data == right.ctypes.data
    for block in range(len(left) // TILE):
        rows = advance(pointer_to(left), block * TILE * stride)
        n_columns = min(len(right), (block + 1) * TILE) if lower else len(right)
        for pair in range((n_columns + 1) // 2):
            first, second = 2 * pair, min(2 * pair + 1, n_columns - 1)
            u = advance(pointer_to(right), first * stride)
            v = advance(pointer_to(right), second * stride)
            a = load_four(rows, stride)
            by_u, by_v = _times(a, load(u, 0)), _times(a, load(v, 0))
            for vector in range(1, stride // DOUBLE_LANES):
                keep_rolled()
                i = vector * DOUBLE_LANES
                a = load_four(advance(rows, i), stride)
                by_u, by_v = add_times(by_u, a, load(u, i)), add_times(by_v, a, load(v, i))
            for row in range(TILE):
                out[block * TILE + row, first] += total(by_u[row])
                if second > first:
                    out[block * TILE + row, second] += total(by_v[row])


@inlined
def clear(values: Array) -> None:
    """Set a C-contiguous array to zero."""
    for i in range(values.size):
        pointer_to(values)[i] = 0

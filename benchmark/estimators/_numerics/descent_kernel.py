"""The compiled arithmetic of per-sample descent on one block of four rows.

Taking rows in blocks reads each weight once for four multiply-adds, and keeps the weights out of
the chain from one row's error to the next. It is still one-sample descent: if row s moves the
weights by x_s·g_s, it moves the pre-activations of a later row t by (x_t·x_s)·g_s, and that term
is added to what the block's first weights gave. Here g_s = −rate·error_s·slope_s, where the error
is f − y and the slope is f's derivative by each pre-activation.
"""

import math
from typing import NamedTuple

from benchmark.estimators._numerics.jit import inlined
from benchmark.estimators._numerics.products import Four, add_times, load_four, store_four
from benchmark.estimators._numerics.simd import (
    LANES,
    WIDE_LANES,
    Pointer,
    Vector,
    advance,
    at_least,
    at_most,
    keep_rolled,
    load,
    load_wide,
    low_bits_as_exponent,
    multiply_add,
    nearest_integer,
    splat,
    splat_total,
    store,
    total,
)

BLOCK = 4  # written out below: four rows of a panel fill eight of AVX2's sixteen registers
# Weights are kept times this, so that σ = 1 / (1 + 2**z).
WEIGHT_SCALE = -math.log2(math.e)

# Both limits are far beyond float32's precision, and keep slow subnormal numbers from arising.
_LARGEST_EXPONENT = 40
_SMALLEST_PRODUCT = 1e-18
# Added to a whole number, this leaves it in the low bits together with float32's exponent bias.
_EXPONENT_SHIFT = 1.5 * 2**23 + 127
# 2**r = (r² + Br + C) / (r² − Br + C) on [−½, ½], to a relative error of 5e-7.
_B, _C = 8.6775259, 25.038197

# The fields of each vector of products. An output weight is its value at the epoch's start plus
# its drift since, so that a tiny step is not rounded away. Lanes that only pad have IS_REAL = 0.
START, DRIFT, LAST_VALUE, IS_REAL = (field * LANES for field in range(4))
_N_FIELDS = 4

Rows = tuple[Pointer, Pointer, Pointer, Pointer]


class Padding(NamedTuple):
    """Sizes of the padded arrays. Factor j of product i is unit j·n_products + i."""

    n_inputs: int  # features, and the bias
    row_stride: int  # n_inputs in whole vectors
    n_factors: int
    n_products: int
    n_product_lanes: int  # n_products in whole vectors
    n_panels: int  # groups of WIDE_LANES units
    unit_stride: int  # all units, and a vector to spare


class Scratch(NamedTuple):
    """Pointers to float32 working space."""

    preactivations: Pointer  # (BLOCK, unit_stride)
    slopes: Pointer  # (BLOCK, unit_stride)
    couplings: Pointer  # (BLOCK, BLOCK): [t, lag] is x_t·x_(t−lag) times the weights' rate
    steps: Pointer  # (BLOCK,): each row's error times the weights' rate
    products: Pointer  # (n_product_lanes / LANES, _N_FIELDS, LANES)
    complements: Pointer  # (n_factors, LANES): 1 − σ


def scratch_size(layout: Padding) -> int:
    """How many floats `divide_scratch` needs."""
    block = 2 * BLOCK * layout.unit_stride + 2 * WIDE_LANES
    return block + _N_FIELDS * layout.n_product_lanes + layout.n_factors * LANES


@inlined
def divide_scratch(space: Pointer, layout: Padding) -> Scratch:
    slopes = advance(space, BLOCK * layout.unit_stride)
    couplings = advance(slopes, BLOCK * layout.unit_stride)
    steps = advance(couplings, WIDE_LANES)
    products = advance(steps, WIDE_LANES)
    complements = advance(products, _N_FIELDS * layout.n_product_lanes)
    return Scratch(space, slopes, couplings, steps, products, complements)


@inlined
def product_fields(scratch: Scratch, product: int) -> Pointer:
    """One product's state, to be indexed by START, DRIFT, LAST_VALUE and IS_REAL."""
    lane = product % LANES
    return advance(scratch.products, _N_FIELDS * (product - lane) + lane)


@inlined
def find_couplings(x: Rows, weight_rate: float, scratch: Scratch, layout: Padding) -> None:
    """Fill `scratch.couplings` from the six inner products between the block's rows."""
    k10 = k21 = k20 = k32 = k31 = k30 = splat(0)
    for vector in range(layout.row_stride // LANES):
        keep_rolled()
        k = vector * LANES
        x0, x1, x2, x3 = load(x[0], k), load(x[1], k), load(x[2], k), load(x[3], k)
        k10, k21 = multiply_add(x1, x0, k10), multiply_add(x2, x1, k21)
        k20, k32 = multiply_add(x2, x0, k20), multiply_add(x3, x2, k32)
        k31, k30 = multiply_add(x3, x1, k31), multiply_add(x3, x0, k30)
    scratch.couplings[1 * BLOCK + 1] = weight_rate * total(k10)
    scratch.couplings[2 * BLOCK + 1] = weight_rate * total(k21)
    scratch.couplings[2 * BLOCK + 2] = weight_rate * total(k20)
    scratch.couplings[3 * BLOCK + 1] = weight_rate * total(k32)
    scratch.couplings[3 * BLOCK + 2] = weight_rate * total(k31)
    scratch.couplings[3 * BLOCK + 3] = weight_rate * total(k30)


@inlined
def _feature(x: Rows, k: int) -> Four:
    return x[0][k], x[1][k], x[2][k], x[3][k]


@inlined
def _stepped(w: Vector, g: Four, x: Rows, k: int) -> Vector:
    w = multiply_add(g[1], x[1][k], multiply_add(g[0], x[0][k], w))
    return multiply_add(g[3], x[3][k], multiply_add(g[2], x[2][k], w))


@inlined
def _update_and_project_half(
    weights: Pointer, done: Rows, coming: Rows, scratch: Scratch, layout: Padding
) -> None:
    """`update_and_project` for the last panel's first half, which leaves registers for one loop."""
    stride, n_features, index = layout.unit_stride, layout.n_inputs - 1, layout.n_panels - 1
    panel = advance(weights, index * layout.n_inputs * WIDE_LANES)
    slopes, steps = advance(scratch.slopes, index * WIDE_LANES), scratch.steps
    g = load_four(slopes, stride)
    g = g[0] * steps[0], g[1] * steps[1], g[2] * steps[2], g[3] * steps[3]
    biases = load(panel, n_features * WIDE_LANES) + g[0] + g[1] + g[2] + g[3]
    store(panel, n_features * WIDE_LANES, biases)
    z = biases, biases, biases, biases
    for k in range(n_features):
        keep_rolled()
        w = _stepped(load(panel, k * WIDE_LANES), g, done, k)
        store(panel, k * WIDE_LANES, w)
        z = add_times(z, _feature(coming, k), w)
    store_four(advance(scratch.preactivations, index * WIDE_LANES), stride, z)


@inlined
def update_and_project(
    weights: Pointer, done: Rows, coming: Rows, scratch: Scratch, layout: Padding
) -> None:
    """Apply the steps of the rows `done`, and find the pre-activations of the rows `coming`.

    One panel of weights goes through both while it is in the nearest cache.
    """
    stride, n_features = layout.unit_stride, layout.n_inputs - 1
    half_empty = (layout.n_factors * layout.n_products - 1) % WIDE_LANES < LANES
    if half_empty:
        _update_and_project_half(weights, done, coming, scratch, layout)
    for index in range(layout.n_panels - half_empty):
        panel = advance(weights, index * layout.n_inputs * WIDE_LANES)
        slopes = advance(scratch.slopes, index * WIDE_LANES)
        g0 = load_wide(slopes, 0) * scratch.steps[0]
        g1 = load_wide(slopes, stride) * scratch.steps[1]
        g2 = load_wide(slopes, 2 * stride) * scratch.steps[2]
        g3 = load_wide(slopes, 3 * stride) * scratch.steps[3]
        for k in range(n_features):
            keep_rolled()
            w = _stepped(load_wide(panel, k * WIDE_LANES), (g0, g1, g2, g3), done, k)
            store(panel, k * WIDE_LANES, w)
        biases = load_wide(panel, n_features * WIDE_LANES) + g0 + g1 + g2 + g3
        store(panel, n_features * WIDE_LANES, biases)

        z = biases, biases, biases, biases
        for k in range(n_features):
            keep_rolled()
            z = add_times(z, _feature(coming, k), load_wide(panel, k * WIDE_LANES))
        store_four(advance(scratch.preactivations, index * WIDE_LANES), stride, z)


@inlined
def lane_sigmoid(z: Vector) -> Vector:
    """1 / (1 + exp(−z))."""
    return _sigmoid_of_scaled(z * WEIGHT_SCALE)


@inlined
def _sigmoid_of_scaled(z: Vector) -> Vector:
    # 2**z = 2**n · 2**r, and the rational form of 2**r shares the sigmoid's one division.
    n = nearest_integer(z)
    r = z - n
    n = at_most(at_least(n, -_LARGEST_EXPONENT), _LARGEST_EXPONENT)
    above, below = multiply_add(r + _B, r, _C), multiply_add(r - _B, r, _C)
    return below / multiply_add(above, low_bits_as_exponent(n + _EXPONENT_SHIFT), below)


@inlined
def row_error(
    t: int,
    target: float,
    rate: float,
    recent_errors: tuple[Vector, Vector, Vector],
    n_factors: int,
    scratch: Scratch,
    layout: Padding,
) -> Vector:
    """The error of the block's row `t`, in every lane. Its slopes are left in `scratch`.

    The output weights take the previous row's step on the way. `recent_errors` is latest first.
    """
    stride = layout.unit_stride
    preactivations = advance(scratch.preactivations, t * stride)
    slopes = advance(scratch.slopes, t * stride)
    shift1 = recent_errors[0] * scratch.couplings[t * BLOCK + 1]
    shift2 = recent_errors[1] * scratch.couplings[t * BLOCK + 2]
    shift3 = recent_errors[2] * scratch.couplings[t * BLOCK + 3]
    output_step = recent_errors[0] * -rate
    error = splat(target * (-1 / LANES))
    # Last vector first: its spare lanes spill into the next factor's slopes, which come later.
    first = layout.n_product_lanes
    while first > 0:
        keep_rolled()
        first -= LANES
        fields = advance(scratch.products, _N_FIELDS * first)
        drift = multiply_add(load(fields, LAST_VALUE), output_step, load(fields, DRIFT))
        store(fields, DRIFT, drift)
        product = splat(1)
        for factor in range(n_factors):
            if n_factors > 1:
                keep_rolled()
            unit = factor * layout.n_products + first
            z = load(preactivations, unit)
            if t >= 3:
                z = multiply_add(load(slopes, unit - 3 * stride), shift3, z)
            if t >= 2:
                z = multiply_add(load(slopes, unit - 2 * stride), shift2, z)
            if t >= 1:
                z = multiply_add(load(slopes, unit - stride), shift1, z)
            sigma = _sigmoid_of_scaled(z)
            store(scratch.complements, factor * LANES, 1 - sigma)
            product = at_least(product * sigma, _SMALLEST_PRODUCT) if factor else sigma
        weight = multiply_add(drift, load(fields, IS_REAL), load(fields, START))
        error = multiply_add(weight, product, error)
        term = weight * product
        for factor in range(n_factors):
            if n_factors > 1:
                keep_rolled()
            slope = term * load(scratch.complements, factor * LANES)
            store(slopes, factor * layout.n_products + first, slope)
        store(fields, LAST_VALUE, product)
    return splat_total(error)

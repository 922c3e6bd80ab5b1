"""The compiled epochs of per-sample descent: shuffle, then walk the rows block by block."""

from typing import NamedTuple

import numpy as np

from benchmark.estimators._numerics.descent_kernel import (
    BLOCK,
    DRIFT,
    IS_REAL,
    LAST_VALUE,
    START,
    WEIGHT_SCALE,
    Padding,
    Rows,
    Scratch,
    divide_scratch,
    find_couplings,
    product_fields,
    row_error,
    update_and_project,
)
from benchmark.estimators._numerics.draws import draw_below
from benchmark.estimators._numerics.jit import in_place, inlined
from benchmark.estimators._numerics.simd import (
    Pointer,
    Vector,
    advance,
    first_lane,
    keep_rolled,
    pointer_to,
    prefetch,
    splat,
)
from benchmark.estimators._scaling import Array

CACHE_LINE_FLOATS = 16
_LOOK_AHEAD = 2 * BLOCK
# The order of the rows is read this far beyond its end.
ORDER_PADDING = _LOOK_AHEAD + 2 * BLOCK


class _Task(NamedTuple):
    """What stays the same through a call."""

    rows: Pointer
    targets: Pointer
    order: Pointer
    n_rows: int
    rate: float
    weight_rate: np.float32  # times an error, the step on weights kept at WEIGHT_SCALE
    has_intercept: bool
    scratch: Scratch
    layout: Padding


class _Progress(NamedTuple):
    """What each row hands to the next."""

    recent_errors: tuple[Vector, Vector, Vector]
    intercept: float
    squared_errors: float


@in_place
def shuffle(order: Array, n_rows: int, state: Array) -> None:
    """Fisher–Yates on `order[:n_rows]`, with the generator's state in `state[0]`."""
    rows, bits = pointer_to(order), state[0]
    for last in range(1, n_rows):
        other, bits = draw_below(last + 1, bits)
        rows[last], rows[other] = rows[other], rows[last]
    state[0] = bits


@inlined
def _block_rows(rows: Pointer, order: Pointer, stride: int) -> Rows:
    return (
        advance(rows, order[0] * stride),
        advance(rows, order[1] * stride),
        advance(rows, order[2] * stride),
        advance(rows, order[3] * stride),
    )


@inlined
def _prefetch_row(row: int, task: _Task) -> None:
    stride = task.layout.row_stride
    prefetch(task.targets, row)
    for line in range((stride + CACHE_LINE_FLOATS - 1) // CACHE_LINE_FLOATS):
        keep_rolled()
        prefetch(task.rows, row * stride + line * CACHE_LINE_FLOATS)


@inlined
def _train_row(start: int, t: int, n_factors: int, task: _Task, progress: _Progress) -> _Progress:
    if start + t >= task.n_rows:
        task.scratch.steps[t] = 0
        return progress
    recent, intercept, squared_errors = progress
    target = task.targets[task.order[start + t]] - intercept
    errors = row_error(t, target, task.rate, recent, n_factors, task.scratch, task.layout)
    _prefetch_row(task.order[start + t + _LOOK_AHEAD], task)  # while the error is under way
    error = first_lane(errors)
    task.scratch.steps[t] = task.weight_rate * error
    if task.has_intercept:
        intercept -= task.rate * error
    squared_errors += np.float64(error) * error
    return _Progress((errors, recent[0], recent[1]), intercept, squared_errors)


@inlined
def _train_block(start: int, n_factors: int, task: _Task, progress: _Progress) -> _Progress:
    # Written out, so that each row is compiled with only the corrections that it needs. numba
    # would also translate a function anew for each bare literal, which takes seconds.
    progress = _train_row(start, np.intp(0), n_factors, task, progress)
    progress = _train_row(start, np.intp(1), n_factors, task, progress)
    progress = _train_row(start, np.intp(2), n_factors, task, progress)
    return _train_row(start, np.intp(3), n_factors, task, progress)


@in_place(fastmath=False)
def run_epochs(
    row_array: Array,
    targets: Array,
    order: Array,
    shuffle_state: Array,
    panels: Array,
    outputs: Array,
    space: Array,
    layout: Padding,
    rate: float,
    has_intercept: bool,
    losses: Array,
) -> None:
    """Run an epoch for each entry of `losses`, which receives its mean squared error.

    Parameters
    ----------
    row_array : float32 (n, row_stride), each row its features, a one and zeros
    targets : float32 (n,)
    order : uint32 (n + ORDER_PADDING,), a permutation of the rows and then zeros; updated
    shuffle_state : uint64 (1,); updated
    panels : float32 (n_panels, n_inputs, WIDE_LANES), weights times WEIGHT_SCALE; updated
    outputs : float64 (n_products + 1,), the output weights and the intercept; updated
    space : float32 (scratch_size(layout),), zero before the first call
    """
    rows, weights, stride = pointer_to(row_array), pointer_to(panels), layout.row_stride
    scratch = divide_scratch(pointer_to(space), layout)
    task = _Task(
        rows,
        pointer_to(targets),
        pointer_to(order),
        len(targets),
        rate,
        np.float32(-rate * WEIGHT_SCALE),
        has_intercept,
        scratch,
        layout,
    )
    for epoch in range(len(losses)):
        shuffle(order, task.n_rows, shuffle_state)
        for product in range(layout.n_products):
            fields = product_fields(scratch, product)
            fields[START], fields[IS_REAL] = outputs[product], 1
            fields[DRIFT] = outputs[product] - fields[START]
        progress = _Progress((splat(0), splat(0), splat(0)), outputs[-1], 0.0)
        done = _block_rows(rows, task.order, stride)
        # One block more than the rows fill, which applies the last steps.
        for block in range((task.n_rows + BLOCK - 1) // BLOCK + 1):
            start = block * BLOCK
            coming = _block_rows(rows, advance(task.order, start), stride)
            find_couplings(coming, task.weight_rate, scratch, layout)
            update_and_project(weights, done, coming, scratch, layout)
            if layout.n_factors == 1:  # as a constant, it compiles the loops over factors away
                progress = _train_block(start, 1, task, progress)
            else:
                progress = _train_block(start, layout.n_factors, task, progress)
            done = coming
        last_step = -rate * first_lane(progress.recent_errors[0])
        for product in range(layout.n_products):
            fields = product_fields(scratch, product)
            outputs[product] = fields[START] + (fields[DRIFT] + last_step * fields[LAST_VALUE])
        outputs[-1], losses[epoch] = progress.intercept, progress.squared_errors / task.n_rows

"""Compiled linear algebra on sets of rows, which stand for columns of zeros and ones.

A set is uint64 words, in which bit b of word w is row 64·w + b. `sets` has one set a line.
All numbers are float32. Empty words are skipped, so it pays to put similar rows together.
"""

from typing import Any

import numpy as np

from benchmark.estimators._numerics.jit import in_place, inlined
from benchmark.estimators._numerics.simd import (
    LANES,
    Vector,
    advance,
    intrinsic,
    keep_rolled,
    load,
    multiply_add,
    pointer_to,
    splat,
    store,
)
from benchmark.estimators._scaling import Array

WORD = 64
# The vector of zeros and ones that each byte stands for.
_BITS = np.float32(np.arange(256)[:, None] >> np.arange(LANES) & 1)


@intrinsic
def _count(typing: Any, word: Any) -> Any:
    """How many bits are set."""
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])


@inlined
def _members(word: np.uint64, first: int) -> Vector:
    """Bits `first` and on, as zeros and ones."""
    return load(pointer_to(_BITS), np.intp((word >> np.uint64(first)) & np.uint64(255)) * LANES)


@in_place
def weigh_overlaps(sets: Array, others: Array, weights: Array, out: Array) -> None:
    """out += sets @ diag(weights) @ others, with a weight for each word and `others` transposed."""
    for w in range(len(weights)):
        words, weight = others[w], weights[w]
        for i in range(len(sets)):
            word, overlaps = sets[i, w], out[i]
            if word:
                for j in range(len(words)):
                    overlaps[j] += weight * np.float32(np.int32(_count(word & words[j])))


@in_place
def sum_within(sets: Array, values: Array, out: Array) -> None:
    """out += sets @ values.T, a vector of partial sums each: `out` is (n_sets, width, LANES)."""
    width, n_rows = values.shape
    for w in range(sets.shape[1]):
        for i in range(len(sets)):
            word = sets[i, w]
            if not word:
                continue
            low = _members(word, 0), _members(word, 8), _members(word, 16), _members(word, 24)
            high = _members(word, 32), _members(word, 40), _members(word, 48), _members(word, 56)
            for column in range(width):
                keep_rolled()
                rows = advance(pointer_to(values), column * n_rows + WORD * w)
                sums = advance(pointer_to(out), (i * width + column) * LANES)
                first, second = load(sums, 0), splat(0)
                for k in range(4):
                    first = multiply_add(low[k], load(rows, k * LANES), first)
                    second = multiply_add(high[k], load(rows, (k + 4) * LANES), second)
                store(sums, 0, first + second)


@in_place
def spread_over(sets: Array, values: Array, out: Array) -> None:
    """out += values.T @ sets, for `values` of shape (n_sets, width)."""
    for column in range(len(out)):
        for i in range(len(sets)):
            value = values[i, column]
            for w in range(sets.shape[1]):
                word = sets[i, w]
                if word:
                    rows = advance(pointer_to(out[column]), WORD * w)
                    for bit in range(0, WORD, LANES):
                        store(rows, bit, multiply_add(_members(word, bit), value, load(rows, bit)))

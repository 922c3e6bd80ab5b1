"""Short vectors of floats, and raw pointers for numba kernels.

These are LLVM's generic vectors, which it maps to whatever registers the processor has. numba's
own vectoriser wraps each loop in checks and remainders that cost more than a small network's step.
Vectors support + - * /, and a number that meets a vector fills every lane. Nothing checks bounds.
A vector has the precision of the pointer that it was loaded from, and half the lanes in float64.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 8
WIDE_LANES = 2 * LANES
DOUBLE_LANES, WIDE_DOUBLE_LANES = LANES // 2, WIDE_LANES // 2

# Annotations for kernels: these values exist in compiled code only.
Vector = Any
Pointer = Any

# Callers omit an intrinsic's first argument, which numba's own annotations don't express.
intrinsic: Any = extending.intrinsic

_INT = ir.IntType(32)


class _VectorType(types.Type):
    def __init__(self, lanes: int, number: Any = types.float32) -> None:
        self.lanes, self.number = lanes, number
        self.in_llvm = ir.VectorType(
            ir.FloatType() if number.bitwidth == 32 else ir.DoubleType(), lanes
        )
        self.suffix = f"v{lanes}f{number.bitwidth}"
        super().__init__(name=f"{number}x{lanes}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        super().__init__(manager, vector, vector.in_llvm)


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT, len(lanes))(lanes))


def _as_vectors(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments, with each number spread over as many lanes as the result has."""
    result, vectors = signature.return_type, []
    for kind, value in zip(signature.args, values, strict=True):
        if not isinstance(kind, _VectorType):
            number = context.cast(builder, value, kind, result.number)
            first = builder.insert_element(result.in_llvm(None), number, _INT(0))
            value = _shuffle(builder, first, [0] * result.lanes)
        vectors.append(value)
    return vectors


def _vector_among(*kinds: Any) -> _VectorType | None:
    return next((kind for kind in kinds if isinstance(kind, _VectorType)), None)


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, *call: emit(builder, *_as_vectors(context, builder, *call))


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _define_operator(symbol: Any, emit: Callable[..., Any]) -> None:
    type_callable(symbol)(lambda context: lambda a, b: _vector_among(a, b))
    for kinds in (_VectorType,) * 2, (_VectorType, types.Number), (types.Number, _VectorType):
        lower_builtin(symbol, *kinds)(_lanewise(emit))


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """A vector with `number` in each of LANES lanes."""
    return _VectorType(LANES)(number), _lanewise(lambda builder, vector: vector)


@intrinsic
def splat_like(typing: Any, vector: Any, number: Any) -> Any:
    """A vector of the same kind as `vector`, with `number` in each lane."""
    return vector(vector, number), _lanewise(lambda builder, _, filled: filled)


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, in one instruction where there is one."""
    vector: Any = _vector_among(a, b, c)

    def emit(builder: Any, *values: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.{vector.suffix}", values[0].type, *values)

    return vector(a, b, c), _lanewise(emit)


def _chooser(comparison: str) -> Any:
    def emit(builder: Any, value: Any, limit: Any) -> Any:
        return builder.select(builder.fcmp_ordered(comparison, limit, value), limit, value)

    def choose(typing: Any, vector: Any, limit: Any) -> Any:
        return vector(vector, limit), _lanewise(emit)

    return intrinsic(choose)


# Both let NaN through.
at_least = _chooser(">")
at_most = _chooser("<")


@intrinsic
def select_less(typing: Any, a: Any, b: Any, if_less: Any, otherwise: Any) -> Any:
    """In each lane, `if_less` if a < b."""

    def emit(builder: Any, a: Any, b: Any, *choices: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), *choices)

    return a(a, b, if_less, otherwise), _lanewise(emit)


@intrinsic
def lane_count(typing: Any, vector: Any) -> Any:
    """How many lanes it has, as a constant."""
    return types.intp(vector), lambda context, *_: context.get_constant(types.intp, vector.lanes)


@intrinsic
def low_bits_as_exponent(typing: Any, vector: Any) -> Any:
    """2 ** (k − bias), where k is in a lane's lowest bits; the bias is 127, or 1023 in float64."""
    fraction_bits = 23 if vector.number.bitwidth == 32 else 52

    def emit(builder: Any, value: Any) -> Any:
        integers = ir.VectorType(ir.IntType(vector.number.bitwidth), vector.lanes)
        shift = integers([fraction_bits] * vector.lanes)
        shifted = builder.shl(builder.bitcast(value, integers), shift)
        return builder.bitcast(shifted, value.type)

    return vector(vector), _lanewise(emit)


@intrinsic
def nearest_integer(typing: Any, vector: Any) -> Any:
    """Each lane rounded, still as a float."""

    def emit(builder: Any, value: Any) -> Any:
        return _call(builder, f"llvm.rint.{vector.suffix}", value.type, value)

    return vector(vector), _lanewise(emit)


def _sum_in_every_lane(builder: Any, value: Any) -> Any:
    lanes = distance = value.type.count
    while distance := distance // 2:
        partners = [lane ^ distance for lane in range(lanes)]
        value = builder.fadd(value, _shuffle(builder, value, partners))
    return value


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes, added in a fixed order."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(_sum_in_every_lane(builder, values[0]), _INT(0))

    return vector.number(vector), emit


@intrinsic
def splat_total(typing: Any, vector: Any) -> Any:
    """`total` in every lane, sooner than `splat` would have it."""
    return vector(vector), _lanewise(_sum_in_every_lane)


@intrinsic
def first_lane(typing: Any, vector: Any) -> Any:
    """The number in lane 0."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(values[0], _INT(0))

    return vector.number(vector), emit


@intrinsic
def pointer_to(typing: Any, array: Any) -> Any:
    """A pointer to a C-contiguous array's first element, valid while the caller holds the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return types.CPointer(array.dtype)(array), emit


@intrinsic
def advance(typing: Any, pointer: Any, offset: Any) -> Any:
    """The pointer `offset` elements further on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.gep(values[0], [values[1]])

    return pointer(pointer, types.intp), emit


def _vector_address(builder: Any, pointer: Any, offset: Any, vector: _VectorType) -> Any:
    address = builder.gep(pointer, [offset])
    return builder.bitcast(address, vector.in_llvm.as_pointer())


def _loader(lanes: int) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(
            _vector_address(builder, values[0], values[1], signature.return_type), align=4
        )

    def load(typing: Any, pointer: Any, offset: Any) -> Any:
        vector = _VectorType(lanes * 32 // pointer.dtype.bitwidth, pointer.dtype)
        return vector(pointer, types.intp), emit

    return intrinsic(load)


load = _loader(LANES)
load_wide = _loader(WIDE_LANES)


@intrinsic
def store(typing: Any, pointer: Any, offset: Any, vector: Any) -> Any:
    """Write the lanes from `pointer[offset]` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _vector_address(builder, values[0], values[1], vector)
        builder.store(values[2], address, align=4)

    return types.void(types.CPointer(vector.number), types.intp, vector), emit


@intrinsic
def prefetch(typing: Any, pointer: Any, offset: Any) -> Any:
    """Start to bring `pointer[offset]` into the cache. Any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(builder.gep(values[0], [values[1]]), cgutils.voidptr_t)
        for_reading, keep_close, as_data = _INT(0), _INT(3), _INT(1)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, for_reading, keep_close, as_data)

    return types.void(pointer, types.intp), emit


@intrinsic
def keep_rolled(typing: Any) -> Any:
    """Stop LLVM from unrolling the enclosing loop, whose few rounds would not repay the set-up."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
        # A loop that holds a convergent call may not be split into a body and a remainder.
        builder.call(nothing, [], attrs=["convergent"])

    return types.void(), emit

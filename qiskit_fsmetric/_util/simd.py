"""An explicit vector of eight doubles for numba, which LLVM maps to the machine's registers."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from llvmlite.ir import IRBuilder as Builder, Value
from numba import types
from numba.core.base import BaseContext as Context
from numba.core.cgutils import get_or_insert_function, unpack_tuple
from numba.core.typing.templates import Signature
from numba.extending import (
    intrinsic as numba_intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
)

LANES = 8

Vector8: TypeAlias = Any
"""The vector, as a kernel sees it."""
Type: TypeAlias = Any
Values: TypeAlias = Sequence[Value]
Intrinsic: TypeAlias = tuple[Signature, Callable[..., object]]

# Callers leave out the first argument, the typing context, which type checkers cannot know.
intrinsic: Callable[..., Callable[..., Any]] = numba_intrinsic

_DOUBLE = ir.DoubleType()
_VECTOR = ir.VectorType(_DOUBLE, LANES)
_COMPLEX = ir.VectorType(_DOUBLE, 2)
_INT = ir.IntType(64)
_INTS = ir.VectorType(_INT, LANES)


class _VectorType(types.Type):
    pass


vector = _VectorType("fsmetric_vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: object, numba_type: Type) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _define(symbol: Callable[..., object], instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda a, b: vector if a == b == vector else None)
    lower_builtin(symbol, vector, vector)(
        lambda _, builder, __, args: getattr(builder, instruction)(*args, flags=["contract"])
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


def address(
    context: Context, builder: Builder, array_type: Type, array: Value, index: Value, of: Value
) -> Value:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index], inbounds=True), of.as_pointer())


def _shuffle(builder: Builder, first: Value, second: Value, order: Iterable[int]) -> Value:
    order = list(order)
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    return builder.shuffle_vector(first, second, mask)


def _lane_addresses(
    context: Context, builder: Builder, signature: Signature, args: Values
) -> Values:
    data = address(context, builder, signature.args[0], args[0], args[2].type(0), _DOUBLE)
    places = [builder.xor(start, args[2]) for start in unpack_tuple(builder, args[1])]
    return [builder.bitcast(builder.gep(data, [p]), _COMPLEX.as_pointer()) for p in places]


def _broadcast(builder: Builder, value: Value) -> Value:
    empty = ir.VectorType(value.type, LANES)(ir.Undefined)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * LANES)


@intrinsic
def load(_: object, array: Type, index: Type) -> Intrinsic:
    """Read the doubles from flat position `index` of a contiguous array."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        return builder.load(address(context, builder, array, args[0], args[1], _VECTOR), align=8)

    return vector(array, types.int64), generate


@intrinsic
def store(_: object, array: Type, index: Type, value: Type) -> Intrinsic:
    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> None:
        builder.store(args[2], address(context, builder, array, args[0], args[1], _VECTOR), align=8)

    return types.void(array, types.int64, vector), generate


@intrinsic
def splat(_: object, value: Type) -> Intrinsic:
    """Put one number in every lane."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        return _broadcast(builder, args[0])

    return vector(types.float64), generate


@intrinsic
def lane_sum(_: object, value: Type) -> Intrinsic:
    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        total = args[0]
        for bit in (4, 2, 1):
            partner = _shuffle(builder, total, total, (lane ^ bit for lane in range(LANES)))
            total = builder.fadd(total, partner)
        return builder.extract_element(total, ir.IntType(32)(0))

    return types.float64(vector), generate


@intrinsic(prefer_literal=True)
def exchange(_: object, value: Type, bit: Type) -> Intrinsic:
    """Exchange the lanes whose numbers differ in the constant `bit`."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        order = (lane ^ bit.literal_value for lane in range(LANES))
        return _shuffle(builder, args[0], args[0], order)

    return vector(vector, bit), generate


@intrinsic
def any_below(_: object, value: Type, bound: Type) -> Intrinsic:
    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        below = builder.fcmp_ordered("<", args[0], _broadcast(builder, args[1]))
        bits = builder.bitcast(below, ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(vector, types.float64), generate


@intrinsic
def lane_places(_: object, array: Type) -> Intrinsic:
    """Read an index for each lane into registers, where no store can change it."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        places = [address(context, builder, array, args[0], _INT(k), _INT) for k in range(LANES)]
        return context.make_tuple(builder, signature.return_type, [builder.load(p) for p in places])

    return types.UniTuple(types.int64, LANES)(array), generate


@intrinsic
def pick(_: object, array: Type, starts: Type, offset: Type) -> Intrinsic:
    """Read flat position `starts[lane] + offset` into each lane."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        first, picked = address(context, builder, array, args[0], args[2], _DOUBLE), _VECTOR(None)
        for lane, start in enumerate(unpack_tuple(builder, args[1])):
            value = builder.load(builder.gep(first, [start]))
            picked = builder.insert_element(picked, value, ir.IntType(32)(lane))
        return picked

    return vector(array, starts, types.int64), generate


@intrinsic
def negate_odd(_: object, value: Type, masks: Type, mask: Type) -> Intrinsic:
    """Negate the lanes for which `masks[lane] & mask` has an odd number of bits."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        own = builder.load(address(context, builder, masks, args[1], _INT(0), _INTS), align=8)
        count = get_or_insert_function(
            builder.module, ir.FunctionType(_INTS, [_INTS]), f"llvm.ctpop.v{LANES}i64"
        )
        counts = builder.call(count, [builder.and_(own, _broadcast(builder, args[2]))])
        signs = builder.shl(counts, _INTS([63] * LANES))
        return builder.bitcast(builder.xor(builder.bitcast(args[0], _INTS), signs), _VECTOR)

    return vector(vector, masks, types.int64), generate


@intrinsic
def gather(_: object, amplitudes: Type, starts: Type, offset: Type) -> Intrinsic:
    """Read the amplitude `starts[lane] ^ offset` doubles in, as real and imaginary vectors."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        parts = [
            builder.load(a, align=8) for a in _lane_addresses(context, builder, signature, args)
        ]
        # Even and odd lanes apart, so that only moves within 128 bits remain.
        halves = []
        for a, b, c, d in (parts[0::2], parts[1::2]):
            low, high = _shuffle(builder, a, b, range(4)), _shuffle(builder, c, d, range(4))
            halves.append(_shuffle(builder, low, high, range(LANES)))
        both = [_shuffle(builder, halves[0], halves[1], _unpack(part)) for part in (0, 1)]
        return context.make_tuple(builder, signature.return_type, both)

    return types.UniTuple(vector, 2)(amplitudes, starts, types.int64), generate


@intrinsic
def scatter(
    _: object, amplitudes: Type, starts: Type, offset: Type, real: Type, imaginary: Type
) -> Intrinsic:
    """Write back what `gather` read."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> None:
        halves = [_shuffle(builder, args[3], args[4], _unpack(part)) for part in (0, 1)]
        for lane, place in enumerate(_lane_addresses(context, builder, signature, args)):
            half = halves[lane & 1]
            builder.store(_shuffle(builder, half, half, (lane & ~1, lane | 1)), place, align=8)

    return types.void(amplitudes, starts, types.int64, vector, vector), generate


def _unpack(part: int) -> list[int]:
    return [(lane & ~1) + part + LANES * (lane & 1) for lane in range(LANES)]


@intrinsic
def parity(_: object, mask: Type) -> Intrinsic:
    """Whether an odd number of bits is set: an int64, or one byte for a packed (unsigned) word."""
    given, result = (types.uint64, types.uint8) if mask == types.uint64 else (types.int64,) * 2

    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        odd = builder.and_(builder.ctpop(args[0]), args[0].type(1))
        return context.cast(builder, odd, given, result)

    return result(given), generate


@intrinsic
def bit_length(_: object, mask: Type) -> Intrinsic:
    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        return builder.sub(args[0].type(64), builder.ctlz(args[0], ir.IntType(1)(0)))

    return types.int64(types.int64), generate


@intrinsic
def trailing_zeros(_: object, mask: Type) -> Intrinsic:
    """Count the zeros below the lowest set bit, of which there must be one."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        return builder.cttz(args[0], ir.IntType(1)(1))

    return types.int64(types.int64), generate


@intrinsic
def at(_: object, array: Type, index: Type) -> Intrinsic:
    """Read flat position `index`, without the cost of allowing for a negative one."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        element = context.get_data_type(array.dtype)
        return builder.load(address(context, builder, array, args[0], args[1], element))

    return array.dtype(array, types.int64), generate

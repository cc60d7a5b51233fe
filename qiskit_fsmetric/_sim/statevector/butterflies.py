"""The innermost loop: a few rotations on each group of places in a tile, in registers.

Every rotation turns pairs of real numbers (`schedule.py`), so n of them with independent moves make
a butterfly on 2ⁿ vectors, whatever their axes. The loop is written out as LLVM code, which lets it
be unrolled to fit the machine's registers, and spares numba most of the time to compile it.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ..._util.simd import (
    LANES,
    Builder,
    Context,
    Intrinsic,
    Signature,
    Type,
    Value,
    Values,
    address,
    intrinsic,
)
from .schedule import FIRST, INNER_BITS, MOVES, OUTER_BITS, PARTNERS, RADIX, SIGNS_FROM, STOP
from .scratch import CELL, COSTATE, OVERLAPS, STATE, TANGENTS

_INT, _DOUBLE = ir.IntType(64), ir.DoubleType()
_FUSE = ["contract"]


class _Writer:
    """Writes the code of one sweep, for vectors of `width` lanes."""

    def __init__(self, builder: Builder, scratch: Value, sweep: Value, width: int) -> None:
        self.builder, self.scratch, self.sweep = builder, scratch, sweep
        self.vector = ir.VectorType(_DOUBLE, width)

    def field(self, column: int, further: Value | None = None) -> Value:
        first = self.builder.gep(self.sweep, [_INT(column)])
        return self.builder.load(self.builder.gep(first, [further or _INT(0)]))

    def write(self, count: int, back: bool) -> None:
        """Loop over the groups: outside by their signs, inside over those that share them."""
        b = self.builder
        corners = [_INT(0)]
        for step in range(count):
            partner = self.field(PARTNERS + step)
            corners += [b.xor(corner, partner) for corner in corners]
        pairs = [
            (step, low, low | 1 << step)
            for step in range(count)[:: -1 if back else 1]
            for low in range(1 << count)
            if not low >> step & 1
        ]
        offsets = [self._offset(corner) for corner in corners]
        inner, outer = (b.shl(_INT(1), self.field(bits)) for bits in (INNER_BITS, OUTER_BITS))
        group = cgutils.alloca_once_value(b, _INT(0))
        sums = [cgutils.alloca_once(b, self.vector) for _ in pairs] if back else []
        with cgutils.for_range(b, outer) as by_signs:
            first, done = b.load(group), b.mul(by_signs.index, inner)
            signs = [self._sign(b.xor(first, corners[low]), step) for step, low, _ in pairs]
            with cgutils.for_range(b, _INT(LANES // self.vector.count)) as part:
                lanes = b.gep(self.scratch, [b.mul(part.index, _INT(self.vector.count))])
                tangents = [
                    b.load(self._at(lanes, TANGENTS + step * CELL, b.mul(sign, _INT(LANES))))
                    for (step, _, _), sign in zip(pairs, signs, strict=True)
                ]
                for total in sums:
                    b.store(self.vector(None), total)
                b.store(first, group)
                with cgutils.for_range(b, inner) as loop:
                    offset = self._offset(b.load(group))
                    self._turn(lanes, [b.xor(offset, o) for o in offsets], pairs, tangents, sums)
                    following = b.add(done, b.add(loop.index, _INT(1)))
                    move = self.field(MOVES, b.cttz(following, cgutils.true_bit))
                    b.store(b.xor(b.load(group), move), group)
                for (step, _, _), sign, total in zip(pairs, signs, sums, strict=False):
                    place, value = self._at(lanes, OVERLAPS + step * LANES, _INT(0)), b.load(total)
                    value = b.select(b.trunc(sign, ir.IntType(1)), b.fneg(value), value)
                    b.store(b.fadd(b.load(place), value), place)

    def _turn(
        self,
        lanes: Value,
        offsets: Values,
        pairs: list[tuple[int, int, int]],
        tangents: Values,
        sums: Values,
    ) -> None:
        """Apply 1 + t·(−iP) for each step and, going back, add up Re⟨λ|−iP|ψ⟩."""
        b = self.builder

        def plus(total: Value, one: Value, other: Value) -> Value:
            return b.fadd(total, b.fmul(one, other, flags=_FUSE), flags=_FUSE)

        def minus(total: Value, one: Value, other: Value) -> Value:
            return b.fsub(total, b.fmul(one, other, flags=_FUSE), flags=_FUSE)

        starts = (STATE, COSTATE) if sums else (STATE,)
        places = [[self._at(lanes, start, offset) for offset in offsets] for start in starts]
        tiles = [[b.load(place) for place in tile] for tile in places]
        for k, ((_, i, j), t) in enumerate(zip(pairs, tangents, strict=True)):
            if sums:
                ket, bra = tiles
                b.store(minus(plus(b.load(sums[k]), bra[i], ket[j]), bra[j], ket[i]), sums[k])
            for v in tiles:
                v[i], v[j] = plus(v[i], t, v[j]), minus(v[j], t, v[i])
        for tile, values in zip(places, tiles, strict=True):
            for place, value in zip(tile, values, strict=True):
                b.store(value, place)

    def _offset(self, move: Value) -> Value:
        return self.builder.and_(move, _INT((1 << SIGNS_FROM) - 1))

    def _sign(self, move: Value, step: int) -> Value:
        return self.builder.and_(self.builder.lshr(move, _INT(SIGNS_FROM + step)), _INT(1))

    def _at(self, lanes: Value, start: int, offset: Value) -> Value:
        b = self.builder
        return b.bitcast(b.gep(b.gep(lanes, [_INT(start)]), [offset]), self.vector.as_pointer())


def _butterflies(*, back: bool) -> Callable[..., Any]:
    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> None:
        scratch = address(context, builder, signature.args[0], args[0], _INT(0), _DOUBLE)
        sweep = address(context, builder, signature.args[1], args[1], args[2], _INT)
        # Narrower registers hold a group only if its lanes are taken in two halves.
        _, _, features = context.codegen().magic_tuple()  # type: ignore[attr-defined]
        writer = _Writer(builder, scratch, sweep, LANES if "+avx512f" in features else LANES // 2)
        steps = builder.sub(writer.field(STOP), writer.field(FIRST))
        for count in range(1, RADIX + 1):
            with builder.if_then(builder.icmp_signed("==", steps, _INT(count))):
                writer.write(count, back)

    @intrinsic
    def run(_: object, scratch: Type, sweeps: Type, start: Type) -> Intrinsic:
        """Run the sweep whose row starts at this flat position. `scratch` starts a cache line."""
        return types.void(scratch, sweeps, types.int64), generate

    return run


turn_forward = _butterflies(back=False)
turn_backward = _butterflies(back=True)

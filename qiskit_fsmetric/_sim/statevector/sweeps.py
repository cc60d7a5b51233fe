"""The innermost loop: a few rotations on every pair of amplitudes of a tile, in registers."""

from typing import TypeAlias

import numpy as np

from ..._util.jit import inlined, variable
from ..._util.simd import LANES, Vector8, bit_length, load, parity, store
from .schedule import (
    DIAGONAL,
    FLIPS,
    KIND,
    LIKE_X,
    LIKE_Y,
    MAX_SWEEP,
    TILE_BITS,
    TILE_Z,
    step_field,
)

Pair: TypeAlias = tuple[Vector8, Vector8, Vector8, Vector8]
"""The real and imaginary parts of two amplitudes."""

# Places in the scratch array: two tiles, then per step and sign its tangents and its overlaps.
CELL = 2 * LANES
COSTATE = (CELL << TILE_BITS) + 16 * CELL
TANGENTS = 2 * COSTATE
OVERLAPS = TANGENTS + MAX_SWEEP * CELL
SCALE = OVERLAPS + MAX_SWEEP * CELL
SCRATCH = SCALE + LANES

_NONE, _X, _Y, _Z = map(variable, (-1, LIKE_X, LIKE_Y, DIAGONAL))
_ANY, _X_ALONE, _Y_ALONE = (_NONE, _NONE, _NONE), (_X, _NONE, _NONE), (_Y, _NONE, _NONE)
_X_THEN_Z, _Y_THEN_Z, _Y_THEN_X = (_X, _Z, _NONE), (_Y, _Z, _NONE), (_Y, _X, _NONE)
_X_Y_THEN_Z = _X, _Y, _Z


@inlined
def _read(tile: np.ndarray, i: int, j: int) -> Pair:
    return load(tile, i), load(tile, i + LANES), load(tile, j), load(tile, j + LANES)


@inlined
def _write(tile: np.ndarray, i: int, j: int, pair: Pair) -> None:
    store(tile, i, pair[0])
    store(tile, i + LANES, pair[1])
    store(tile, j, pair[2])
    store(tile, j + LANES, pair[3])


@inlined
def _rotated(kind: int, pair: Pair, scratch: np.ndarray, slot: int, other_slot: int) -> Pair:
    """Apply 1 − i·t·P to the amplitudes a and b, with the signed tangents t in `slot`."""
    ar, ai, br, bi = pair
    t = load(scratch, TANGENTS + slot)
    if kind == DIAGONAL:
        u = load(scratch, TANGENTS + other_slot)
        return ar + t * ai, ai - t * ar, br + u * bi, bi - u * br
    if kind == LIKE_X:
        return ar + t * bi, ai - t * br, br + t * ai, bi - t * ar
    return ar - t * br, ai - t * bi, br + t * ar, bi + t * ai


@inlined
def _add_overlap(
    kind: int, bra: Pair, pair: Pair, scratch: np.ndarray, slot: int, other_slot: int
) -> None:
    """Add the pair's part of Re⟨λ|−iP|ψ⟩ to the sum for its sign."""
    ar, ai, br, bi = pair
    cr, ci, dr, di = bra
    total = load(scratch, OVERLAPS + slot)
    if kind == DIAGONAL:
        store(scratch, OVERLAPS + slot, total + cr * ai - ci * ar)
        total = load(scratch, OVERLAPS + other_slot)
        store(scratch, OVERLAPS + other_slot, total + dr * bi - di * br)
    elif kind == LIKE_X:
        store(scratch, OVERLAPS + slot, total + (cr * bi - ci * br + dr * ai - di * ar))
    else:
        store(scratch, OVERLAPS + slot, total + (dr * ar + di * ai - cr * br - ci * bi))


@inlined
def _signs(steps: np.ndarray, step: int) -> tuple[int, int]:
    """Return the step's Z-part, and how far the other amplitude's slot lies from this one's."""
    return step_field(steps, step, TILE_Z), step_field(steps, step, FLIPS) * LANES


@inlined
def _apply(
    scratch: np.ndarray,
    back: int,
    step: tuple[int, tuple[int, int]],
    rank: int,
    index: int,
    pairs: tuple[Pair, Pair],
) -> tuple[Pair, Pair]:
    """Apply the step of this rank in its sweep to a state's pair and, going back, a costate's."""
    kind, (z, flip) = step
    if kind == _NONE:
        return pairs
    pair, bra = pairs
    slot = rank * CELL + parity(index & z) * LANES
    if back:
        _add_overlap(kind, bra, pair, scratch, slot, slot ^ flip)
        bra = _rotated(kind, bra, scratch, slot, slot ^ flip)
    return _rotated(kind, pair, scratch, slot, slot ^ flip), bra


@inlined
def _sweep_as(
    scratch: np.ndarray,
    back: int,
    steps: np.ndarray,
    sweep: tuple[int, ...],
    kinds: tuple[int, ...],
) -> None:
    """Run a sweep whose steps have these three kinds or, if none is given, any kinds."""
    first, stop, x, size = sweep
    last = stop - 1
    one = kinds[0], _signs(steps, first)
    two = kinds[1], _signs(steps, min(first + 1, last))
    three = kinds[2], _signs(steps, last)
    above = -(1 << (bit_length(x) - 1))
    for n in range(size >> 1):
        index = n + (n & above)
        i, j = index * CELL, (index ^ x) * CELL
        pair = _read(scratch, i, j)
        pairs = pair, _read(scratch, COSTATE + i, COSTATE + j) if back else pair
        if kinds[0] == _NONE:
            for count in range(stop - first):
                rank = last - first - count if back else count
                step = step_field(steps, first + rank, KIND), _signs(steps, first + rank)
                pairs = _apply(scratch, back, step, rank, index, pairs)
        else:
            pairs = _apply(scratch, back, three if back else one, 2 if back else 0, index, pairs)
            pairs = _apply(scratch, back, two, variable(1), index, pairs)
            pairs = _apply(scratch, back, one if back else three, 0 if back else 2, index, pairs)
        _write(scratch, i, j, pairs[0])
        if back:
            _write(scratch, COSTATE + i, COSTATE + j, pairs[1])


@inlined
def run_sweep(scratch: np.ndarray, back: int, steps: np.ndarray, sweep: tuple[int, ...]) -> None:
    """Run a sweep, giving the compiler constant kinds for the shapes that fill most circuits."""
    first, count = sweep[0], sweep[1] - sweep[0]
    kinds = (
        step_field(steps, first, KIND) if count <= 3 else _NONE,
        step_field(steps, first + 1, KIND) if count > 1 else _NONE,
        step_field(steps, first + 2, KIND) if count > 2 else _NONE,
    )
    if kinds == _Y_THEN_Z:
        _sweep_as(scratch, back, steps, sweep, _Y_THEN_Z)
    elif kinds == _X_THEN_Z:
        _sweep_as(scratch, back, steps, sweep, _X_THEN_Z)
    elif kinds == _Y_THEN_X:
        _sweep_as(scratch, back, steps, sweep, _Y_THEN_X)
    elif kinds == _X_Y_THEN_Z:
        _sweep_as(scratch, back, steps, sweep, _X_Y_THEN_Z)
    elif kinds == _Y_ALONE:
        _sweep_as(scratch, back, steps, sweep, _Y_ALONE)
    elif kinds == _X_ALONE:
        _sweep_as(scratch, back, steps, sweep, _X_ALONE)
    else:
        _sweep_as(scratch, back, steps, sweep, _ANY)

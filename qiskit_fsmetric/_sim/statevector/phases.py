"""Any number of diagonal rotations in one pass, from a table of their products."""

import numpy as np

from ..._util.jit import inlined
from ..._util.simd import LANES, Vector8, at, load, parity, splat, store, trailing_zeros
from .schedule import MOVES, OUTER_BITS, SIGNS_FROM
from .scratch import CELL, COSTATE, OVERLAPS, STATE, TABLE, TANGENTS


@inlined
def _multiply(scratch: np.ndarray, source: int, target: int, re: Vector8, im: Vector8) -> None:
    real, imaginary = load(scratch, source), load(scratch, source + LANES)
    store(scratch, target, real * re - imaginary * im)
    store(scratch, target + LANES, imaginary * re + real * im)


@inlined
def extend_table(scratch: np.ndarray, size: int, z: int, cosine: Vector8, sine: Vector8) -> int:
    """Multiply a table of `size` entries by cos − i·sin·(−1)^(z·entry); return its new size."""
    mask = size - 1
    while size <= z:
        size *= 2
    store(scratch, TANGENTS, splat(-1.0) * sine)
    store(scratch, TANGENTS + LANES, sine)
    for count in range(size):
        entry = size - 1 - count
        signed = load(scratch, TANGENTS + parity(entry & z) * LANES)
        _multiply(scratch, TABLE + (entry & mask) * CELL, TABLE + entry * CELL, cosine, signed)
    return size


@inlined
def apply_table(scratch: np.ndarray, sweeps: np.ndarray, row: int, size: int, back: int) -> None:
    """Multiply each amplitude by its entry. Going back, leave Re⟨λ|−iZ|ψ⟩ for each Z-part."""
    for entry in range(size if back else 0):
        store(scratch, OVERLAPS + entry * LANES, splat(0.0))
    move = 0
    for done in range(1 << at(sweeps, row + OUTER_BITS)):
        entry, offset = move >> SIGNS_FROM, move & (1 << SIGNS_FROM) - 1
        re, im = load(scratch, TABLE + entry * CELL), load(scratch, TABLE + entry * CELL + LANES)
        ket, bra, place = STATE + offset, COSTATE + offset, OVERLAPS + entry * LANES
        if back:
            total = load(scratch, place) + load(scratch, bra) * load(scratch, ket + LANES)
            store(scratch, place, total - load(scratch, bra + LANES) * load(scratch, ket))
            _multiply(scratch, bra, bra, re, im)
        _multiply(scratch, ket, ket, re, im)
        move ^= at(sweeps, row + MOVES + trailing_zeros(done + 1))
    # A Walsh-Hadamard transform gives the sums with every pattern of signs.
    bit = 1
    while back and bit < size:
        for pair in range(size >> 1):
            low = OVERLAPS + (pair + (pair & -bit)) * LANES
            even, odd = load(scratch, low), load(scratch, low + bit * LANES)
            store(scratch, low, even + odd)
            store(scratch, low + bit * LANES, even - odd)
        bit *= 2

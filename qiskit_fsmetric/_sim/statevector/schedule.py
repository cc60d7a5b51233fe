"""Orders rotations so that the kernel touches memory as little as it can.

A *run* is a group of rotations whose X-parts span at most TILE_BITS dimensions. The state splits
into cosets of that span, which evolve apart, each small enough for the first-level cache. Within a
run, a *sweep* is a group of rotations that all act inside the same pairs of amplitudes.
"""

from typing import NamedTuple

import numpy as np

from ..._util.jit import inlined, kernel, variable
from ..._util.simd import at, bit_length, parity

TILE_BITS = 8
MAX_SWEEP = 6
"""Longer sweeps could overflow before the kernel next rescales."""

DIAGONAL, LIKE_X, LIKE_Y = range(3)

_LOOK_AHEAD = 96
# The columns of a schedule's tables. An amplitude's partner has the other sign if a step FLIPS.
FIRST, STOP, TILE_SIZE_BITS, USED_BITS, BASIS = range(5)
TILE_X, TILE_USED, SWEEP_COLUMNS = range(2, 5)
KIND, TILE_Z, FLIPS, ROTATION, SIGN, Z_PART, STEP_COLUMNS = range(7)


class Schedule(NamedTuple):
    runs: np.ndarray
    """Rows of: first sweep, stop sweep, tile bits, bits in use, then the tile's basis."""
    sweeps: np.ndarray
    """Rows of: first step, stop step, X-part in the tile, amplitudes of the tile in use."""
    steps: np.ndarray
    """Rows of: kind, Z-part in the tile, whether a pair's signs differ, rotation, sign, Z-part."""


def schedule(paulis: np.ndarray, start: int = 0, stop: int | None = None) -> Schedule:
    """Plan `paulis[start:stop]`, rows of (x, z, phase), after the earlier ones acted on |0⟩."""
    order = np.arange(start, len(paulis) if stop is None else stop)
    count = len(order)
    runs = np.empty((count, BASIS + TILE_BITS), np.int64)
    sweeps = np.empty((count, SWEEP_COLUMNS), np.int64)
    steps = np.empty((count, STEP_COLUMNS), np.int64)
    scratch = np.empty((2, max(_LOOK_AHEAD, TILE_BITS)), np.int64)
    num_runs, num_sweeps = _plan(paulis, start, order, runs, sweeps, steps, *scratch)
    return Schedule(runs[:num_runs], sweeps[:num_sweeps], steps)


@inlined
def step_field(steps: np.ndarray, step: int, column: int) -> int:
    return at(steps, STEP_COLUMNS * step + column)


@inlined
def _reduce(mask: int, basis: np.ndarray, size: int) -> int:
    for k in range(size):
        mask = min(mask, mask ^ basis[k])
    return mask


@inlined
def _insert(mask: int, basis: np.ndarray, size: int) -> None:
    """Add a reduced mask, keeping the basis ascending and each top bit in one vector only."""
    while size and basis[size - 1] > mask:
        basis[size] = min(basis[size - 1], basis[size - 1] ^ mask)
        size -= 1
    basis[size] = mask


@kernel
def _take(
    paulis: np.ndarray,
    order: np.ndarray,
    dimensions: int,
    most: int,
    basis: np.ndarray,
    skipped: np.ndarray,
) -> tuple[int, int]:
    """Move to the front of `order` the rotations that fit in a span and may go first."""
    taken = size = num_skipped = variable(0)
    for position in range(len(order)):
        k = order[position]
        x, z = paulis[k, 0], paulis[k, 1]
        outside = _reduce(x, basis, size)
        free = outside == 0 or size < dimensions
        other = num_skipped
        while free and other:
            other -= 1
            free = not parity((x & paulis[skipped[other], 1]) ^ (z & paulis[skipped[other], 0]))
        if free:
            if outside:
                _insert(outside, basis, size)
                size += 1
            order[taken] = k
            taken += 1
        else:
            skipped[num_skipped] = k
            num_skipped += 1
        if taken == most or num_skipped == _LOOK_AHEAD:
            break
    for other in range(num_skipped):
        order[taken + other] = skipped[other]
    return taken, size


@kernel
def _plan(
    paulis: np.ndarray,
    start: int,
    order: np.ndarray,
    runs: np.ndarray,
    sweeps: np.ndarray,
    steps: np.ndarray,
    spare: np.ndarray,
    skipped: np.ndarray,
) -> tuple[int, int]:
    # Amplitudes beyond the bits that rotations have flipped so far are still zero.
    used = 1
    for k in range(start):
        used = max(used, bit_length(paulis[k, 0]))
    # A half tile fits the cache better, and costs a narrow state few extra runs.
    tile_bits = variable(TILE_BITS - 1)
    for k in range(len(paulis)):
        if paulis[k, 0] >> TILE_BITS:
            tile_bits = TILE_BITS
    one, longest = variable(1), variable(MAX_SWEEP)
    done = num_runs = num_sweeps = variable(0)
    while done < len(order):
        run = runs[num_runs]
        basis = run[BASIS:]
        taken, size = _take(paulis, order[done:], tile_bits, len(order), basis, skipped)
        run_stop = done + taken
        run[USED_BITS] = max(used, bit_length(basis[size - 1])) if size else used
        for bit in range(run[USED_BITS]):
            outside = _reduce(1 << bit, basis, size)
            if outside and size < tile_bits:
                _insert(outside, basis, size)
                size += 1
        run[FIRST], run[TILE_SIZE_BITS] = num_sweeps, size
        while done < run_stop:
            taken, moves = _take(paulis, order[done:run_stop], one, longest, spare, skipped)
            x = spare[0] if moves else basis[0]
            used = max(used, bit_length(x))
            tile_x = tile_used = 0
            for k in range(size):
                tile_x |= (x >> (bit_length(basis[k]) - 1) & 1) << k
                tile_used += bit_length(basis[k]) <= used
            sweep = sweeps[num_sweeps]
            sweep[FIRST], sweep[STOP] = done, done + taken
            sweep[TILE_X], sweep[TILE_USED] = tile_x, 1 << tile_used
            num_sweeps += 1
            for position in range(done, done + taken):
                pauli, step = paulis[order[position]], steps[position]
                step[KIND] = LIKE_X + (pauli[2] & 1) if pauli[0] else DIAGONAL
                step[TILE_Z] = 0
                for k in range(size):
                    step[TILE_Z] |= parity(pauli[1] & basis[k]) << k
                step[FLIPS], step[ROTATION] = parity(pauli[1] & x), order[position]
                step[SIGN], step[Z_PART] = pauli[2] >> 1, pauli[1]
            done += taken
        run[STOP] = num_sweeps
        num_runs += 1
    return num_runs, num_sweeps


def commuting_levels(paulis: np.ndarray) -> np.ndarray:
    """Give each rotation the earliest level after all that it does not commute with."""
    levels = np.zeros(len(paulis), np.int64)
    _fill_levels(paulis, levels, levels.copy())
    return levels


@kernel
def _fill_levels(paulis: np.ndarray, levels: np.ndarray, highest: np.ndarray) -> None:
    for k in range(1, len(paulis)):
        for other in range(k - 1, -1, -1):
            if highest[other] < levels[k]:
                break
            if parity((paulis[k, 0] & paulis[other, 1]) ^ (paulis[k, 1] & paulis[other, 0])):
                levels[k] = max(levels[k], levels[other] + 1)
        highest[k] = max(highest[k - 1], levels[k])

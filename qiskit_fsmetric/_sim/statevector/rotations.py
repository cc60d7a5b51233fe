"""The kernel that applies Pauli rotations to states, forwards or in an adjoint pass.

A rotation is cos(φ/2)·(1 − i·tan(φ/2)·P). The cosines are gathered and applied once, which leaves
two fused multiply-adds per amplitude. The eight lanes of a tile hold different states or, for a
state larger than a tile, different cosets of one.
"""

from typing import TypeAlias

import numpy as np

from ..._util.jit import inlined, kernel, variable
from ..._util.simd import (
    LANES,
    Vector8,
    any_below,
    at,
    bit_length,
    gather,
    lane_places,
    load,
    negate_odd,
    pick,
    scatter,
    splat,
    store,
)
from ..._util.threads import map_chunks, thread_count
from .butterflies import turn_backward, turn_forward
from .half_angles import HalfAngles
from .phases import apply_table, extend_table
from .schedule import (
    BASIS,
    FIRST,
    IS_PHASES,
    ROTATION,
    STOP,
    SWEEP_COLUMNS,
    TABLE_Z,
    TILE_BITS,
    TILE_SIZE_BITS,
    USED_BITS,
    Z_PART,
    Schedule,
    Tables,
    step_field,
)
from .scratch import CELL, COSTATE, OVERLAPS, SCRATCH, STATE, TABLE, TANGENTS

Places: TypeAlias = tuple[int, ...]

_RESCALE_BELOW = 1e-60
"""A butterfly may divide the scale by 1e51 more, and an overlap holds its square."""
_SHARED_ABOVE = 1 << 17

_NO_STATES = np.zeros((0, 0), np.complex128)
_NO_GRADIENT = np.zeros((0, 0))


def evolve(states: np.ndarray, plan: Schedule, angles: HalfAngles) -> None:
    """Rotate `states` (rows, amplitudes) in place. Row r is of sample r mod samples."""
    tables = plan.tables(states)
    if states.size < _SHARED_ABOVE or thread_count() == 1:
        _run(states, _NO_STATES, _NO_GRADIENT, *angles, *tables, 0, 1)
        return
    for position in range(len(tables.runs)):
        _share(states, _NO_STATES, [_NO_GRADIENT] * thread_count(), angles, tables, position)


def unwind(
    states: np.ndarray, costates: np.ndarray, plan: Schedule, angles: HalfAngles, total: np.ndarray
) -> None:
    """Undo the rotations on states ψ and costates λ, adding 2·∂Re⟨λ|ψ⟩/∂φ to `total`."""
    tables = plan.tables(states, back=1)
    if states.shape[1] < _SHARED_ABOVE:
        _run(states, costates, total, *angles, *tables, 0, 1)
        return
    # The number of parts follows the state, so that the rounding is the same for any thread count.
    parts = np.zeros((min(8 * states.shape[1] // _SHARED_ABOVE, 64), *total.shape))
    for position in reversed(range(len(tables.runs))):
        _share(states, costates, parts, angles, tables, position)
    total += parts.sum(axis=0)


def _share(
    states: np.ndarray,
    costates: np.ndarray,
    totals: np.ndarray | list[np.ndarray],
    angles: HalfAngles,
    tables: Tables,
    k: int,
) -> None:
    """Split the tiles of run `k` between threads."""
    run = (tables.runs[k : k + 1], tables.sweeps, tables.steps)
    parts = len(totals)
    map_chunks(lambda p, _: _run(states, costates, totals[p], *angles, *run, p, parts), parts, 1)


@inlined
def _fill_tile(
    scratch: np.ndarray, tile: int, states: np.ndarray, starts: Places, offsets: np.ndarray
) -> None:
    for index in range(len(offsets)):
        real, imaginary = gather(states, starts, at(offsets, index))
        store(scratch, tile + index * CELL, real)
        store(scratch, tile + index * CELL + LANES, imaginary)


@inlined
def _empty_tile(
    scratch: np.ndarray,
    tile: int,
    states: np.ndarray,
    starts: Places,
    offsets: np.ndarray,
    scale: Vector8,
) -> None:
    for index in range(len(offsets)):
        cell = tile + index * CELL
        real, imaginary = scale * load(scratch, cell), scale * load(scratch, cell + LANES)
        scatter(states, starts, at(offsets, index), real, imaginary)


@kernel
def _run(
    states: np.ndarray,
    costates: np.ndarray,
    gradient: np.ndarray,
    cosines: np.ndarray,
    tangents: np.ndarray,
    runs: np.ndarray,
    sweeps: np.ndarray,
    steps: np.ndarray,
    part: int,
    parts: int,
) -> None:
    """Do one of `parts` shares of each run: forwards, or backwards if there are costates."""
    back = 1 if len(costates) else 0
    memory = np.empty(SCRATCH + LANES)
    scratch = memory[(-np.int64(memory.ctypes.data) >> 3) % LANES :]
    table = np.empty((1 << TILE_BITS) + 3 * LANES, np.int64)
    # Where each lane's coset and angles start. `cosets` has the bit that meets a step's own sign.
    cosets, starts, samples = table[:LANES], table[LANES : 2 * LANES], table[2 * LANES : 3 * LANES]
    for run_count in range(len(runs)):
        run = runs[len(runs) - 1 - run_count if back else run_count]
        offsets = table[3 * LANES : 3 * LANES + (1 << run[TILE_SIZE_BITS])]
        offsets[0] = 0
        for k in range(run[TILE_SIZE_BITS]):
            for index in range(1 << k):
                offsets[(1 << k) + index] = offsets[index] ^ 2 * run[BASIS + k]
        coset_bits = run[USED_BITS] - run[TILE_SIZE_BITS]
        items = len(states) << coset_bits
        tiles = (items + LANES - 1) // LANES
        for tile in range(tiles * part // parts, tiles * (part + 1) // parts):
            for lane in range(LANES):
                # Spare lanes of the last tile repeat its last item.
                item = min(tile * LANES + lane, items - 1)
                row, coset = item >> coset_bits, item & ((1 << coset_bits) - 1)
                for k in range(run[TILE_SIZE_BITS] if coset else 0):
                    coset += coset & -(1 << (bit_length(run[BASIS + k]) - 1))
                cosets[lane], starts[lane] = 2 * coset + 1, 2 * (row * states.shape[1] + coset)
                samples[lane] = row % len(cosines) * cosines.shape[1]
            for side in range(1 + back):
                source, start = (costates, COSTATE) if side else (states, STATE)
                _fill_tile(scratch, start, source, lane_places(starts), offsets)
            scale, direction = splat(1.0), splat(1.0 - 2 * back)
            for sweep_count in range(run[STOP] - run[FIRST]):
                sweep = run[STOP] - 1 - sweep_count if back else run[FIRST] + sweep_count
                base = SWEEP_COLUMNS * sweep
                first, stop = at(sweeps, base + FIRST), at(sweeps, base + STOP)
                phases, size, before = at(sweeps, base + IS_PHASES), variable(1), scale
                store(scratch, TABLE, splat(1.0))
                store(scratch, TABLE + LANES, splat(0.0))
                for step in range(first, stop):
                    rotation, rank = step_field(steps, step, ROTATION), step - first
                    cosine = pick(cosines, lane_places(samples), rotation)
                    tangent = direction * pick(tangents, lane_places(samples), rotation)
                    tangent = negate_odd(tangent, cosets, step_field(steps, step, Z_PART))
                    if phases:
                        z = step_field(steps, step, TABLE_Z)
                        size = extend_table(scratch, size, z, cosine, cosine * tangent)
                    else:
                        store(scratch, TANGENTS + rank * CELL, tangent)
                        store(scratch, TANGENTS + rank * CELL + LANES, splat(-1.0) * tangent)
                        store(scratch, OVERLAPS + rank * LANES, splat(0.0))
                        scale = scale * cosine
                if phases:
                    apply_table(scratch, sweeps, base, size, back)
                elif back:
                    turn_backward(scratch, sweeps, base)
                else:
                    turn_forward(scratch, sweeps, base)
                for count in range(stop - first if back else 0):
                    step = stop - 1 - count
                    rotation = step_field(steps, step, ROTATION)
                    slot = step_field(steps, step, TABLE_Z) if phases else step - first
                    overlap = load(scratch, OVERLAPS + slot * LANES) * before * before
                    overlap = negate_odd(overlap, cosets, step_field(steps, step, Z_PART))
                    store(scratch, TANGENTS, overlap)
                    for lane in range(min(LANES, items - tile * LANES)):
                        place = np.uint64(at(samples, lane) + rotation)
                        gradient.flat[place] += at(scratch, TANGENTS + lane)
                    if not phases:
                        before = before * pick(cosines, lane_places(samples), rotation)
                if any_below(scale * scale, _RESCALE_BELOW**2):
                    for side in range(1 + back):
                        start = COSTATE if side else STATE
                        for cell in range(start, start + len(offsets) * CELL, LANES):
                            store(scratch, cell, scale * load(scratch, cell))
                    scale = splat(1.0)
            for side in range(1 + back):
                target, start = (costates, COSTATE) if side else (states, STATE)
                _empty_tile(scratch, start, target, lane_places(starts), offsets, scale)

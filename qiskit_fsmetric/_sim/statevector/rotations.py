"""The kernel that applies Pauli rotations to states, forwards or in an adjoint pass.

A rotation is cos(φ/2)·(1 − i·tan(φ/2)·P). The cosines are gathered and applied once, which leaves
two fused multiply-adds per amplitude. The eight lanes of a tile hold different states or, for a
state larger than a tile, different cosets of one.
"""

import numpy as np

from ..._util.jit import inlined, kernel, variable
from ..._util.simd import LANES, at, bit_length, gather, load, parity, scatter, splat, store
from ..._util.threads import map_chunks, thread_count
from .half_angles import HalfAngles
from .schedule import (
    BASIS,
    FIRST,
    ROTATION,
    SIGN,
    STOP,
    SWEEP_COLUMNS,
    TILE_BITS,
    TILE_SIZE_BITS,
    TILE_USED,
    TILE_X,
    USED_BITS,
    Z_PART,
    Schedule,
    step_field,
)
from .sweeps import CELL, COSTATE, OVERLAPS, SCALE, SCRATCH, TANGENTS, run_sweep

_RESCALE_BELOW = 1e-25
_SHARED_ABOVE = 1 << 17

_NO_STATES = np.zeros((0, 0), np.complex128)
_NO_GRADIENT = np.zeros((0, 0))


def evolve(states: np.ndarray, plan: Schedule, angles: HalfAngles) -> None:
    """Rotate `states` (rows, amplitudes) in place. Row r is of sample r mod samples."""
    if states.size < _SHARED_ABOVE or thread_count() == 1:
        _run(states, _NO_STATES, _NO_GRADIENT, *angles, *plan, 0, 1)
        return
    for position in range(len(plan.runs)):
        _share(states, _NO_STATES, [_NO_GRADIENT] * thread_count(), angles, plan, position)


def unwind(
    states: np.ndarray, costates: np.ndarray, plan: Schedule, angles: HalfAngles, total: np.ndarray
) -> None:
    """Undo the rotations on states ψ and costates λ, adding 2·∂Re⟨λ|ψ⟩/∂φ to `total`."""
    if states.shape[1] < _SHARED_ABOVE:
        _run(states, costates, total, *angles, *plan, 0, 1)
        return
    # A fixed number of parts keeps the rounding the same for any thread count.
    parts = np.zeros((8, *total.shape))
    for position in reversed(range(len(plan.runs))):
        _share(states, costates, parts, angles, plan, position)
    total += parts.sum(axis=0)


def _share(
    states: np.ndarray,
    costates: np.ndarray,
    totals: np.ndarray | list[np.ndarray],
    angles: HalfAngles,
    plan: Schedule,
    k: int,
) -> None:
    """Split the tiles of run `k` between threads."""
    run = (plan.runs[k : k + 1], plan.sweeps, plan.steps)
    parts = len(totals)
    map_chunks(lambda p, _: _run(states, costates, totals[p], *angles, *run, p, parts), parts, 1)


@inlined
def _fill_tile(
    scratch: np.ndarray, tile: int, states: np.ndarray, starts: np.ndarray, offsets: np.ndarray
) -> None:
    for index in range(len(offsets)):
        real, imaginary = gather(states, starts, at(offsets, index))
        store(scratch, tile + index * CELL, real)
        store(scratch, tile + index * CELL + LANES, imaginary)


@inlined
def _empty_tile(
    scratch: np.ndarray, tile: int, states: np.ndarray, starts: np.ndarray, offsets: np.ndarray
) -> None:
    scale = load(scratch, SCALE)
    for index in range(len(offsets)):
        cell = tile + index * CELL
        real, imaginary = scale * load(scratch, cell), scale * load(scratch, cell + LANES)
        scatter(states, starts, at(offsets, index), real, imaginary)


@inlined
def _rescale_if_small(scratch: np.ndarray, cells: int, tiles: int) -> None:
    small = False
    for lane in range(LANES):
        small |= abs(scratch[SCALE + lane]) < _RESCALE_BELOW
    if small:
        scale = load(scratch, SCALE)
        for tile in range(tiles):
            for place in range(tile * COSTATE, tile * COSTATE + cells * CELL, LANES):
                store(scratch, place, scale * load(scratch, place))
        store(scratch, SCALE, splat(1.0))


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
    table = np.empty((1 << TILE_BITS) + 2 * LANES, np.int64)
    starts, samples = table[:LANES], table[LANES : 2 * LANES]
    for run_count in range(len(runs)):
        run = runs[len(runs) - 1 - run_count if back else run_count]
        offsets = table[2 * LANES : 2 * LANES + (1 << run[TILE_SIZE_BITS])]
        offsets[0] = 0
        for k in range(run[TILE_SIZE_BITS]):
            for index in range(1 << k):
                offsets[(1 << k) + index] = offsets[index] ^ run[BASIS + k]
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
                starts[lane] = row * states.shape[1] + coset
                samples[lane] = row % len(cosines) * cosines.shape[1]
            _fill_tile(scratch, variable(0), states, starts, offsets)
            if back:
                _fill_tile(scratch, variable(COSTATE), costates, starts, offsets)
            store(scratch, SCALE, splat(1.0))
            for sweep_count in range(run[STOP] - run[FIRST]):
                sweep = run[STOP] - 1 - sweep_count if back else run[FIRST] + sweep_count
                base = SWEEP_COLUMNS * sweep
                first, stop = at(sweeps, base + FIRST), at(sweeps, base + STOP)
                x, size = at(sweeps, base + TILE_X), at(sweeps, base + TILE_USED)
                for step in range(first, stop):
                    slot = TANGENTS + (step - first) * CELL
                    for lane in range(LANES):
                        odd = _sign(steps, step, at(starts, lane)) ^ back
                        tangent = at(
                            tangents, at(samples, lane) + step_field(steps, step, ROTATION)
                        )
                        scratch[np.uint64(slot + lane + odd * LANES)] = tangent
                        scratch[np.uint64(slot + lane + (odd ^ 1) * LANES)] = -tangent
                if back:
                    for slot in range(OVERLAPS, OVERLAPS + (stop - first) * CELL, LANES):
                        store(scratch, slot, splat(0.0))
                    run_sweep(scratch, variable(1), steps, (first, stop, x, size))
                else:
                    run_sweep(scratch, variable(0), steps, (first, stop, x, size))
                for step in range(stop - 1, first - 1, -1):
                    slot = OVERLAPS + (step - first) * CELL
                    for lane in range(LANES):
                        place = at(samples, lane) + step_field(steps, step, ROTATION)
                        scale = at(scratch, SCALE + lane)
                        if back and tile * LANES + lane < items:
                            even = at(scratch, slot + lane) - at(scratch, slot + lane + LANES)
                            sign = 1 - 2 * _sign(steps, step, at(starts, lane))
                            gradient.flat[np.uint64(place)] += sign * even * scale * scale
                        scratch[np.uint64(SCALE + lane)] = scale * at(cosines, place)
                _rescale_if_small(scratch, len(offsets), 1 + back)
            _empty_tile(scratch, variable(0), states, starts, offsets)
            if back:
                _empty_tile(scratch, variable(COSTATE), costates, starts, offsets)


@inlined
def _sign(steps: np.ndarray, step: int, start: int) -> int:
    """Return 1 if the step's Pauli has a minus sign on the coset at `start`."""
    return step_field(steps, step, SIGN) ^ parity(start & step_field(steps, step, Z_PART))

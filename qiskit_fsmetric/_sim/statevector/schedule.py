"""Orders rotations so that the kernel touches memory as little as it can.

A *run* is a group of rotations whose X-parts span few dimensions. The state splits into cosets of
that span, the *tiles*, which evolve apart, each small enough for the cache. Within a run, a *sweep*
is one pass over the tile: a butterfly of a few rotations, or any number of diagonal ones.

A *place* in a tile is twice an amplitude's index, plus one for its imaginary part. In these terms
−iP is always real: it takes place u ^ x to place u, with the sign (−1)^(z·u), where z·x is odd.
"""

from typing import NamedTuple

import numpy as np

from ..._util.jit import inlined, kernel, variable
from ..._util.simd import LANES, at, bit_length, parity

TILE_BITS = 12
TABLE_BITS = 6
"""A sweep of diagonal rotations has at most this many independent signs."""
RADIX = 3
"""The rotations in a butterfly. With more, its tangents would not stay in registers."""
SIGNS_FROM = 32
"""A move holds its change of place, in doubles, and from this bit the signs that it flips."""

# Cycles for one cell of a tile: a sweep, by the tile's bits, and a run's copying in and out.
_SWEEP_COSTS, _RUN_COST = {8: 4.2, 9: 5.0, 10: 5.3, 11: 5.7, 12: 6.5}, 18
_SMALL_TILE = min(_SWEEP_COSTS)
"""Fits the first-level cache; the others fit the second."""
_FEWEST_PHASES = 3
_LOOK_AHEAD = 96
# The columns of the tables.
FIRST, STOP, TILE_SIZE_BITS, USED_BITS, BASIS = range(5)
IS_PHASES, INNER_BITS, OUTER_BITS, PARTNERS = range(2, 6)
MOVES = PARTNERS + RADIX
SWEEP_COLUMNS = MOVES + TILE_BITS + 1
ROTATION, Z_PART, TABLE_Z, STEP_COLUMNS = range(4)
# What a rotation adds to the span of a group of each kind, or −1 if it cannot be a member.
_IN_RUN, _IN_BUTTERFLY, _OFF_DIAGONAL, _IN_PHASES, _TILE_Z, _KEYS = range(6)


class Tables(NamedTuple):
    runs: np.ndarray
    """Rows of: first sweep, stop sweep, tile bits, bits in use, then the tile's basis."""
    sweeps: np.ndarray
    """Rows of: first step, stop step, whether it is a sweep of phases, the bits of its inner and
    outer loop, each step's move to a place's partner, then the move to the next group of places
    for each count of trailing zeros in that group's number."""
    steps: np.ndarray
    """Rows of: rotation; twice the Z-part, plus 1 for a minus sign; Z-part in a table of phases."""


class Schedule:
    """Plans `paulis[start:stop]`, rows of (x, z, phase), after the earlier ones acted on |0⟩."""

    def __init__(self, paulis: np.ndarray, start: int = 0, stop: int | None = None) -> None:
        self._paulis, self._start = paulis[:stop], start
        self._chosen: dict[tuple[int, int], Tables] = {}

    def tables(self, states: np.ndarray, back: int = 0) -> Tables:
        """Return the cheapest plan whose tiles leave no lane empty for states of this shape."""
        widest = max(min((states.size // LANES).bit_length() - 1 + back, TILE_BITS), _SMALL_TILE)
        if (widest, back) not in self._chosen:
            # Going back, the cache holds a tile of the costate too.
            plans = [self._planned(_SMALL_TILE - back)]
            costs = [_SWEEP_COSTS[_SMALL_TILE]]
            for bits in range(min(widest, _SMALL_TILE + 2), widest + 1):
                if bits > _SMALL_TILE and len(plans[-1].runs) > 1:
                    plans.append(self._planned(bits - back))
                    costs.append(_SWEEP_COSTS[bits])
            best = np.argmin(list(map(_cost, plans, costs))) if len(plans) > 1 else 0
            self._chosen[widest, back] = plans[best]
        return self._chosen[widest, back]

    def _planned(self, tile_bits: int) -> Tables:
        count = len(self._paulis) - self._start
        widths = BASIS + TILE_BITS, SWEEP_COLUMNS, STEP_COLUMNS
        tables = Tables(*[np.zeros((count, width), np.int64) for width in widths])
        order = np.arange(self._start, len(self._paulis))
        keys = np.empty((_KEYS, len(self._paulis)), np.int64)
        spare = np.empty((3, _LOOK_AHEAD), np.int64)
        num_runs, num_sweeps = _plan(self._paulis, order, tile_bits, *tables, keys, spare)
        return Tables(tables.runs[:num_runs], tables.sweeps[:num_sweeps], tables.steps)


def _cost(tables: Tables, sweep_cost: float) -> float:
    runs = tables.runs
    return (_RUN_COST + sweep_cost * (runs[:, STOP] - runs[:, FIRST])) @ 2.0 ** runs[:, USED_BITS]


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
    keys: np.ndarray,
    order: np.ndarray,
    dimensions: int,
    independent: int,
    basis: np.ndarray,
    skipped: np.ndarray,
) -> tuple[int, int]:
    """Move to the front of `order` the rotations whose keys fit in a span and that may go first."""
    taken = size = num_skipped = variable(0)
    for position in range(len(order)):
        k = order[position]
        x, z = paulis[k, 0], paulis[k, 1]
        outside = _reduce(keys[k], basis, size)
        free = keys[k] >= 0 and (size < dimensions if outside else not independent)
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
        if (independent and size == dimensions) or num_skipped == _LOOK_AHEAD:
            break
    for other in range(num_skipped):
        order[taken + other] = skipped[other]
    return taken, size


@inlined
def _top_bits(mask: int, basis: np.ndarray, size: int) -> int:
    """Return the coordinates of a mask in a basis that `_insert` built."""
    coordinates = 0
    for k in range(size):
        coordinates |= (mask >> (bit_length(basis[k]) - 1) & 1) << k
    return coordinates


@inlined
def _parities(mask: int, others: np.ndarray, size: int) -> int:
    bits = 0
    for k in range(size):
        bits |= parity(mask & others[k]) << k
    return bits


@inlined
def _move(change: int, zs: np.ndarray, signs: int) -> int:
    return change * LANES | _parities(change, zs, signs) << SIGNS_FROM


@inlined
def _fill_moves(
    sweep: np.ndarray, partners: int, bits: int, zs: np.ndarray, basis: np.ndarray
) -> None:
    """Find moves that reach every group of places, as many as can be without a change of sign."""
    size = inside = variable(0)
    for k in range(partners):
        outside = _reduce(sweep[PARTNERS + k], basis, k)
        _insert(outside, basis, k)
        inside |= 1 << (bit_length(outside) - 1)
        sweep[PARTNERS + k] = _move(sweep[PARTNERS + k], zs, partners)
    inner, last = 0, bits - partners
    for k in range(partners + bits):
        if k < partners:
            move = sweep[PARTNERS + k]
        elif inside >> (k - partners) & 1:
            continue
        else:
            move = _move(1 << (k - partners), zs, partners)
        move = _reduce(move, basis, size)
        changes_signs = move >> SIGNS_FROM != 0
        if changes_signs:
            _insert(move, basis, size)
            size += 1
        if k >= partners:
            last -= changes_signs
            sweep[MOVES + (last if changes_signs else inner)] = move
            inner += not changes_signs
    sweep[INNER_BITS], sweep[OUTER_BITS] = inner, bits - partners - inner


@kernel
def _plan(
    paulis: np.ndarray,
    order: np.ndarray,
    tile_bits: int,
    runs: np.ndarray,
    sweeps: np.ndarray,
    steps: np.ndarray,
    keys: np.ndarray,
    spare: np.ndarray,
) -> tuple[int, int]:
    span, zs, skipped = spare[0], spare[1], spare[2]
    no, yes, radix = variable(0), variable(1), variable(RADIX)
    # Amplitudes beyond the bits that rotations have flipped so far are still zero.
    used = 1
    for k in range(len(paulis)):
        keys[_IN_RUN, k] = paulis[k, 0]
        if k < len(paulis) - len(order):
            used = max(used, bit_length(paulis[k, 0]))
    done = num_runs = num_sweeps = variable(0)
    while done < len(order):
        run = runs[num_runs]
        basis = run[BASIS:]
        taken, size = _take(paulis, keys[_IN_RUN], order[done:], tile_bits, no, basis, skipped)
        run_stop = done + taken
        run[USED_BITS] = max(used, bit_length(basis[size - 1])) if size else used
        for bit in range(run[USED_BITS]):
            outside = _reduce(1 << bit, basis, size)
            if outside and size < tile_bits:
                _insert(outside, basis, size)
                size += 1
        run[FIRST], run[TILE_SIZE_BITS] = num_sweeps, size
        for position in range(done, run_stop):
            k = order[position]
            x, imaginary = paulis[k, 0], ~paulis[k, 2] & 1
            z = _parities(paulis[k, 1], basis, size) << 1
            keys[_TILE_Z, k] = z | imaginary
            keys[_IN_BUTTERFLY, k] = _top_bits(x, basis, size) << 1 | imaginary
            keys[_OFF_DIAGONAL, k] = keys[_IN_BUTTERFLY, k] if x else -1
            keys[_IN_PHASES, k] = -1 if x else z
        rank = min(TABLE_BITS, max(size - 2, 3))
        while done < run_stop:
            # Diagonal rotations wait for as long as they can, and then go together.
            rest, phases = order[done:run_stop], False
            taken, signs = _take(paulis, keys[_OFF_DIAGONAL], rest, radix, yes, span, skipped)
            if taken < radix:
                ready, signs = _take(paulis, keys[_IN_PHASES], rest[taken:], rank, no, zs, skipped)
                if ready < _FEWEST_PHASES:
                    taken, _ = _take(paulis, keys[_IN_BUTTERFLY], rest, radix, yes, span, skipped)
                elif not taken:
                    taken, phases = ready, True
            sweep = sweeps[num_sweeps]
            sweep[FIRST], sweep[STOP], sweep[IS_PHASES] = done, done + taken, phases
            for member in range(taken):
                k, position, table_z = rest[member], done + member, 0
                if phases:
                    # The table doubles as it is built, so steps that need little of it go first.
                    table_z = _top_bits(keys[_IN_PHASES, k], zs, signs)
                    while position > done and steps[position - 1, TABLE_Z] > table_z:
                        for column in range(STEP_COLUMNS):
                            steps[position, column] = steps[position - 1, column]
                        position -= 1
                else:
                    sweep[PARTNERS + member], zs[member] = keys[_IN_BUTTERFLY, k], keys[_TILE_Z, k]
                    used = max(used, bit_length(paulis[k, 0]))
                steps[position, ROTATION], steps[position, TABLE_Z] = k, table_z
                steps[position, Z_PART] = paulis[k, 1] << 1 | parity(paulis[k, 2])
            bits = variable(1)
            for k in range(size):
                bits += bit_length(basis[k]) <= used
            if phases:
                sweep[OUTER_BITS] = bits - 1
                for k in range(bits - 1):
                    sweep[MOVES + k] = _move(2 << k, zs, signs)
            else:
                _fill_moves(sweep, taken, bits, zs, span)
            # Counting up flips a bit and all below it. The prefetcher follows that order best.
            for k in range(1, bits):
                sweep[MOVES + k] ^= sweep[MOVES + k - 1]
            done += taken
            num_sweeps += 1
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

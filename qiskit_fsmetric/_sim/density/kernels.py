"""Applies blocks to vectors of Pauli coefficients, forwards and in an adjoint pass.

A table of steps has the fields of `sweep.Step` as its columns. A matrix has 256 entries, and
`suffixes` holds for each factor the product from it to the end of its block.
"""

import numpy as np

from ..._util.jit import inlined, kernel, variable
from ..._util.simd import at, load, splat, store
from .blocks import Factors

BLOCK, REST, FIXED, FIRST, SECOND, SIZE = range(6)
PADDING = 64
"""Rows of 16 entries are written four at a time."""
_CHUNK = 64
_IN_ORDER = np.arange(16)


def chunk_bytes(size: float) -> int:
    """What to tell `map_samples`, since the rows of one call share the working memory of one."""
    return int(min(256 * size, 1 << 26))


@inlined
def _four_rows(
    source: np.ndarray,
    starts: tuple[int, int, int, int],
    reads: np.ndarray,
    count: int,
    matrix: np.ndarray,
    first_row: int,
    row_step: int,
    target: np.ndarray,
    to: int,
) -> None:
    """Set row r of `target` to Σ_k source[starts[r] + reads[k]] · (row k of `matrix`)."""
    a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = splat(0.0)
    for k in range(count):
        row, read = first_row + k * row_step, at(reads, k)
        low, high = load(matrix, row), load(matrix, row + 8)
        a, b = splat(at(source, starts[0] + read)), splat(at(source, starts[1] + read))
        c, d = splat(at(source, starts[2] + read)), splat(at(source, starts[3] + read))
        a0, a1, b0, b1 = a0 + a * low, a1 + a * high, b0 + b * low, b1 + b * high
        c0, c1, d0, d1 = c0 + c * low, c1 + c * high, d0 + d * low, d1 + d * high
    store(target, to, a0)
    store(target, to + 8, a1)
    store(target, to + 16, b0)
    store(target, to + 24, b1)
    store(target, to + 32, c0)
    store(target, to + 40, c1)
    store(target, to + 48, d0)
    store(target, to + 56, d1)


@inlined
def _multiply(left: np.ndarray, rows: int, right: np.ndarray, product: np.ndarray) -> None:
    """Multiply rows of 16 entries by a matrix."""
    for r in range(0, 16 * rows, 64):
        _four_rows(left, (r, r + 16, r + 32, r + 48), _IN_ORDER, 16, right, 0, 16, product, r)


@inlined
def _transpose(matrix: np.ndarray, transposed: np.ndarray) -> None:
    for k in range(16):
        for j in range(16):
            transposed[16 * j + k] = matrix[16 * k + j]


@inlined
def _factor(factors: Factors, index: int, angle: float, matrix: np.ndarray) -> None:
    constant, generator = factors.constants[index], factors.generators[index]
    cosine, sine = np.cos(angle), np.sin(angle)
    for k in range(16):
        sign, own, other = factors.signs[generator, k], 16 * k, 16 * (k ^ generator)
        kept, turned = splat(cosine if sign else 1.0), splat(sign * sine)
        for half in (0, 8):
            mixed = kept * load(constant, own + half) + turned * load(constant, other + half)
            store(matrix, own + half, mixed)


@kernel
def _multiply_out(
    factors: Factors, blocks: np.ndarray, angles: np.ndarray, own: np.ndarray, suffixes: np.ndarray
) -> None:
    """Find each factor's `own` matrix and the suffixes, of which a block's first is its matrix."""
    for block in blocks:
        first, last = factors.starts[block], factors.starts[block + 1] - 1
        for index in range(last, first - 1, -1):
            angle = angles[factors.angles[index]] if index > first else 0.0
            _factor(factors, index, angle, own[index])
            if index < last:
                _multiply(own[index], 16, suffixes[index + 1], suffixes[index])
            else:
                for entry in range(256):
                    suffixes[index, entry] = own[index, entry]


@inlined
def _read_places(step: np.ndarray, reads: np.ndarray) -> tuple[int, int]:
    """List where the pair's strings lie in the input. Return how many, and how many rows apart."""
    count = 0
    for second in range(4 if step[SECOND] else 1):
        for first in range(4 if step[FIRST] else 1):
            reads[count] = step[FIXED] + first * step[FIRST] + second * step[SECOND]
            count += 1
    return count, 1 if step[FIRST] else 4


@kernel
def _advance(
    step: np.ndarray, matrix: np.ndarray, source: np.ndarray, target: np.ndarray, reads: np.ndarray
) -> None:
    count, apart = _read_places(step, reads)
    mask, a = step[REST], variable(0)
    for to in range(0, step[SIZE], 64):
        # (a − mask) & mask is the next number that has only bits of the mask.
        b = (a - mask) & mask
        c = (b - mask) & mask
        d = (c - mask) & mask
        _four_rows(source, (a, b, c, d), reads, count, matrix, 0, 16 * apart, target, to)
        a = (d - mask) & mask


@kernel
def _retreat(
    step: np.ndarray,
    matrix: np.ndarray,
    source: np.ndarray,
    by_target: np.ndarray,
    by_source: np.ndarray,
    by_matrix: np.ndarray,
    places: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Undo `_advance` for a gradient: set the one by its source, and add to that by its matrix."""
    reads, starts = places[:16], places[16:]
    transposed, part, pulled = scratch[:256], scratch[256:512], scratch[512:]
    count, apart = _read_places(step, reads)
    _transpose(matrix, transposed)
    mask, start, rows = step[REST], variable(0), min(step[SIZE] // 16, _CHUNK)
    if 16 * len(by_source) > count * step[SIZE]:
        by_source[:] = 0.0
    for first in range(0, step[SIZE], 16 * rows):
        _multiply(by_target[first:], rows, transposed, pulled)
        for row in range(rows):
            starts[row] = start
            for k in range(count):
                by_source[np.uint64(start + at(reads, k))] = at(pulled, 16 * row + apart * k)
            start = (start - mask) & mask
        for k in range(0, count, 4):
            last = count - 1
            four = (
                reads[k],
                reads[min(k + 1, last)],
                reads[min(k + 2, last)],
                reads[min(k + 3, last)],
            )
            _four_rows(source, four, starts, rows, by_target, first, 16, part, 16 * k)
        for k in range(count):
            for half in (0, 8):
                place = 16 * apart * k + half
                store(by_matrix, place, load(by_matrix, place) + load(part, 16 * k + half))


@kernel
def _run(
    factors: Factors,
    suffixes: np.ndarray,
    steps: np.ndarray,
    states: np.ndarray,
    places: np.ndarray,
    reads: np.ndarray,
) -> None:
    """Apply the steps. Step k reads `states` from `places[k]`, and writes at the next place."""
    for k in range(len(steps)):
        matrix = suffixes[factors.starts[steps[k, BLOCK]]]
        _advance(steps[k], matrix, states[places[k] :], states[places[k + 1] :], reads)


@inlined
def _lay_out(steps: np.ndarray, keep: bool, largest: int, places: np.ndarray) -> None:
    """Give each state a place of its own, or else use two in turn. The first is the number 1."""
    places[0], free = 0, PADDING
    for k in range(len(steps)):
        places[k + 1] = free if keep else PADDING + (k & 1) * largest
        free += max(steps[k, SIZE], PADDING)


@kernel
def _add_angle_gradients(
    factors: Factors,
    block: int,
    own: np.ndarray,
    suffixes: np.ndarray,
    by_matrix: np.ndarray,
    by_angle: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """An angle's derivative is tr(generator · suffix · by_matrixᵀ · prefix)."""
    carried, following = scratch[:256], scratch[256:512]
    _transpose(by_matrix, carried)
    for index in range(factors.starts[block] + 1, factors.starts[block + 1]):
        _multiply(carried, 16, own[index - 1], following)
        carried, following = following, carried
        generator, suffix, total = factors.generators[index], suffixes[index], 0.0
        for k in range(16):
            sign = factors.signs[generator, k]
            if sign:
                entry = 0.0
                for j in range(16):
                    entry += at(suffix, 16 * (k ^ generator) + j) * at(carried, 16 * j + k)
                total += sign * entry
        by_angle[factors.angles[index]] += total


@kernel
def measure(
    factors: Factors,
    blocks: np.ndarray,
    steps: np.ndarray,
    bounds: np.ndarray,
    terms: np.ndarray,
    coefficients: np.ndarray,
    room: int,
    angles: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    by_angle: np.ndarray,
) -> None:
    """Add up the values, and the gradient of their weighted sum if `by_angle` has rows.

    Sweep s has the steps from `bounds[s, 0]` and the terms from `bounds[s, 1]`. A term is its index
    in the last state and its observable. `room` is the number of entries to set aside for states.
    """
    keep, largest = len(by_angle) > 0, max(steps[:, SIZE].max(), PADDING)
    own, suffixes = np.empty_like(factors.constants), np.empty_like(factors.constants)
    states, costates = np.empty(room), np.zeros((2, largest if keep else 0))
    by_matrix = np.empty((len(factors.starts), 256))
    places, reads = np.empty(len(steps) + 1, np.int64), np.empty(16 + _CHUNK, np.int64)
    scratch = np.empty(512 + 16 * _CHUNK)
    states[0] = 1.0
    for row in range(len(angles)):
        _multiply_out(factors, blocks, angles[row], own, suffixes)
        for block in blocks:
            by_matrix[block] = 0.0
        for sweep in range(len(bounds) - 1):
            these = steps[bounds[sweep, 0] : bounds[sweep + 1, 0]]
            _lay_out(these, keep, largest, places)
            _run(factors, suffixes, these, states, places, reads)
            if keep:
                costates[len(these) & 1, : these[-1, SIZE]] = 0.0
            for term in range(bounds[sweep, 1], bounds[sweep + 1, 1]):
                index, owner = terms[term, 0], terms[term, 1]
                values[row, owner] += coefficients[term] * states[places[len(these)] + index]
                if keep:
                    costates[len(these) & 1, index] += coefficients[term] * weights[row, owner]
            for k in range(len(these) - 1 if keep else -1, -1, -1):
                block = these[k, BLOCK]
                _retreat(
                    these[k],
                    suffixes[factors.starts[block]],
                    states[places[k] :],
                    costates[~k & 1],
                    costates[k & 1, : these[k - 1, SIZE] if k else 1],
                    by_matrix[block],
                    reads,
                    scratch,
                )
        for block in blocks[: len(blocks) if keep else 0]:
            _add_angle_gradients(
                factors, block, own, suffixes, by_matrix[block], by_angle[row], scratch
            )


@kernel
def pair_overlaps(
    factors: Factors, steps: np.ndarray, kept: int, angles: np.ndarray, overlaps: np.ndarray
) -> None:
    """Find Σ_P Tr(ρP)·Tr(σP) for rows k and k + pairs. `kept` masks the digits that count."""
    largest = max(steps[:, SIZE].max(), PADDING)
    own, suffixes = np.empty_like(factors.constants), np.empty_like(factors.constants)
    states, blocks = np.empty((2, PADDING + 2 * largest)), steps[:, BLOCK].copy()
    places, reads = np.empty(len(steps) + 1, np.int64), np.empty(16, np.int64)
    _lay_out(steps, False, largest, places)
    states[:, 0] = 1.0
    for pair in range(len(overlaps)):
        for member in range(2):
            _multiply_out(factors, blocks, angles[pair + member * len(overlaps)], own, suffixes)
            _run(factors, suffixes, steps, states[member], places, reads)
        first, second = states[0, places[-1] :], states[1, places[-1] :]
        # Only the last pair can hold a wire that does not count, so 16 sums keep it apart.
        low = high = splat(0.0)
        for index in range(0, steps[-1, SIZE], 16):
            low = low + load(first, index) * load(second, index)
            high = high + load(first, index + 8) * load(second, index + 8)
        store(own, 0, low)
        store(own, 8, high)
        overlaps[pair] = 0.0
        for string in range(16):
            overlaps[pair] += 0.0 if string & ~kept else own[0, string]


@inlined
def _add_kept(state: np.ndarray, kept: int, weight: float, target: np.ndarray) -> None:
    index = variable(0)
    for entry in range(len(target)):
        target[entry] += weight * at(state, index)
        index = (index - kept) & kept


@kernel
def tangents(
    factors: Factors,
    steps: np.ndarray,
    kept: int,
    angles: np.ndarray,
    slopes: np.ndarray,
    result: np.ndarray,
) -> None:
    """Add the state to `result[-1]`, and to `result[c]` its derivative along `slopes[:, c]`."""
    largest = max(steps[:, SIZE].max(), PADDING)
    own, suffixes = np.empty_like(factors.constants), np.empty_like(factors.constants)
    states, moved = np.empty(PADDING + 2 * largest), np.empty(PADDING + 2 * largest)
    places, reads = np.empty(len(steps) + 1, np.int64), np.empty(16, np.int64)
    prefix, following, turned, derivative = (
        np.empty(256),
        np.empty(256),
        np.empty(256),
        np.empty(256),
    )
    _lay_out(steps, False, largest, places)
    _multiply_out(factors, steps[:, BLOCK].copy(), angles, own, suffixes)
    states[0] = 1.0
    for k in range(len(steps)):
        first, stop = factors.starts[steps[k, BLOCK]], factors.starts[steps[k, BLOCK] + 1]
        for entry in range(256):
            prefix[entry] = own[first, entry]
        for index in range(first + 1, stop):
            slope, generator = slopes[factors.angles[index]], factors.generators[index]
            if slope.any():
                for entry in range(256):
                    sign = factors.signs[generator, entry >> 4]
                    turned[entry] = sign * suffixes[index, entry ^ generator << 4]
                _multiply(prefix, 16, turned, derivative)
                _advance(steps[k], derivative, states[places[k] :], moved[places[k + 1] :], reads)
                _run(factors, suffixes, steps[k + 1 :], moved, places[k + 1 :], reads)
                for column in range(len(slope)):
                    if slope[column]:
                        _add_kept(moved[places[-1] :], kept, slope[column], result[column])
            _multiply(prefix, 16, own[index], following)
            prefix, following = following, prefix
        _run(factors, suffixes, steps[k : k + 1], states, places[k:], reads)
    _add_kept(states[places[-1] :], kept, 1.0, result[-1])

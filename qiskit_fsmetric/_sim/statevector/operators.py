"""Kernels that apply Pauli strings to states and take overlaps, four amplitudes at a time."""

import numpy as np
from numpy.typing import ArrayLike

from ..._util.jit import inlined, kernel
from ..._util.simd import LANES, Vector8, exchange, lane_sum, load, parity, splat, store
from ..._util.threads import fixed_parts, map_chunks, thread_count

MIN_QUBITS = 2
"""A vector holds four amplitudes."""

_BLOCK = 512


def _sign_table() -> np.ndarray:
    """For each phase and low Z bits, the signs of the real and imaginary parts of 4 amplitudes."""
    part_signs = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
    amplitude_signs = np.array([[(-1) ** (z & a).bit_count() for a in range(4)] for z in range(4)])
    return np.einsum("pr,za->pzar", part_signs, amplitude_signs).ravel().astype(float)


_SIGNS = _sign_table()
_ONE_AND_I = np.array([[0, 0, 0, 0, 0], [0, 0, 1, 0, 0]], np.int64)


def add_paulis(
    targets: np.ndarray, sources: np.ndarray, terms: np.ndarray, coefficients: np.ndarray
) -> None:
    """For term k = (x, z, phase, t, s): targets[t, b] += coefficients[b, k] · P · sources[s, b].

    Targets and sources are (slots, samples, amplitudes). One row of coefficients may serve all.
    """
    arguments = targets.view(float), sources.view(float), terms, np.ascontiguousarray(coefficients)
    if (parts := _parts(targets, terms)) == 1 or thread_count() == 1:
        _add_paulis(*arguments, 0, 1)
    else:
        map_chunks(lambda part, _: _add_paulis(*arguments, part, parts), parts, 1)


def pauli_overlaps(bras: np.ndarray, kets: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Return Re⟨bras[t, b]|P|kets[s, b]⟩ for each sample b and term (x, z, phase, t, s)."""
    arguments, parts = (bras.view(float), kets.view(float), terms), _parts(bras, terms)
    overlaps = np.zeros((parts, bras.shape[1], len(terms)))
    if parts == 1:
        _add_overlaps(*arguments, overlaps[0], 0, 1)
        return overlaps[0]
    map_chunks(lambda part, _: _add_overlaps(*arguments, overlaps[part], part, parts), parts, 1)
    return overlaps.sum(axis=0)


def inner_products(bras: np.ndarray, kets: np.ndarray, *, parts: int = 2) -> np.ndarray:
    """Return Re⟨bra|ket⟩ and Re⟨bra|i|ket⟩, or the first alone. `np.vecdot` would hold the GIL."""
    return pauli_overlaps(bras[None], kets[None], _ONE_AND_I[:parts])


def _parts(states: np.ndarray, terms: np.ndarray) -> int:
    _, samples, amplitudes = states.shape
    return fixed_parts(samples * amplitudes * (len(terms) + 4), 2 * amplitudes // (LANES * _BLOCK))


def make_terms(paulis: np.ndarray, targets: ArrayLike = 0, sources: ArrayLike = 0) -> np.ndarray:
    terms = np.empty((len(paulis), 5), np.int64)
    terms[:, :3], terms[:, 3], terms[:, 4] = paulis, targets, sources
    return terms


@inlined
def _permuted(sources: np.ndarray, start: int, group: int, x: int, phase: int) -> Vector8:
    """Read the four amplitudes that X^x takes to `group`, with their parts swapped if times ±i."""
    value = load(sources, start + (group ^ x >> 2) * LANES)
    if x & 2:
        value = exchange(value, 4)
    if x & 1:
        value = exchange(value, 2)
    if phase & 1:
        value = exchange(value, 1)
    return value


@inlined
def _signs(x: int, z: int, phase: int) -> Vector8:
    # Z acts before X, so moving it to the target index costs their commutator.
    return load(_SIGNS, (4 * (phase ^ 2 * parity(x & z)) + (z & 3)) * LANES)


@inlined
def _start(states: np.ndarray, slot: int, sample: int) -> int:
    return (slot * states.shape[1] + sample) * states.shape[2]


@kernel
def _add_paulis(
    targets: np.ndarray,
    sources: np.ndarray,
    terms: np.ndarray,
    coefficients: np.ndarray,
    part: int,
    parts: int,
) -> None:
    groups = targets.shape[2] // LANES
    factors = np.empty(2 * LANES)
    for sample in range(targets.shape[1]):
        row = sample % len(coefficients)
        for block in range(part * _BLOCK, groups, parts * _BLOCK):
            for k in range(len(terms)):
                x, z, phase = terms[k, 0], terms[k, 1], terms[k, 2]
                target = _start(targets, terms[k, 3], sample)
                source = _start(sources, terms[k, 4], sample)
                store(factors, 0, splat(coefficients[row, k]) * _signs(x, z, phase))
                store(factors, LANES, splat(-1.0) * load(factors, 0))
                for group in range(block, min(block + _BLOCK, groups)):
                    factor = load(factors, parity(group & z >> 2) * LANES)
                    place = target + group * LANES
                    permuted = _permuted(sources, source, group, x, phase)
                    store(targets, place, load(targets, place) + factor * permuted)


@kernel
def _add_overlaps(
    bras: np.ndarray,
    kets: np.ndarray,
    terms: np.ndarray,
    overlaps: np.ndarray,
    part: int,
    parts: int,
) -> None:
    groups = bras.shape[2] // LANES
    factors = np.empty(2 * LANES)
    store(factors, 0, splat(1.0))
    store(factors, LANES, splat(-1.0))
    for sample in range(bras.shape[1]):
        for block in range(part * _BLOCK, groups, parts * _BLOCK):
            for k in range(len(terms)):
                x, z, phase = terms[k, 0], terms[k, 1], terms[k, 2]
                bra, ket = _start(bras, terms[k, 3], sample), _start(kets, terms[k, 4], sample)
                total = splat(0.0)
                for group in range(block, min(block + _BLOCK, groups)):
                    factor = load(factors, parity(group & z >> 2) * LANES)
                    permuted = _permuted(kets, ket, group, x, phase)
                    total = total + factor * load(bras, bra + group * LANES) * permuted
                overlaps[sample, k] += lane_sum(total * _signs(x, z, phase))

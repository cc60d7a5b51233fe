"""A program's rotations and channels as one table, and the part of it that one term meets."""

from typing import NamedTuple

import numpy as np

from ..._ir import IDENTITY, Pauli, Program, as_probes, pack
from ..._noise import Sites
from ..._util.jit import inlined, kernel
from ..._util.simd import bit_length
from .strings import HALF, X_BITS, any_bit, odd

NEVER = 16
"""The trigger of a channel that does not drift: no string has this code."""


class Steps(NamedTuple):
    """Rotations and channels, in the circuit's order.

    A string S whose code is a step's trigger branches: it gives rise to S times the generator.
    """

    generators: np.ndarray  # (steps, words)
    probes: np.ndarray  # (steps, 4, words)
    phases: np.ndarray  # the power of i that goes with each generator
    triggers: np.ndarray
    rotations: np.ndarray  # the place among the rotations; a channel has their number instead
    fidelities: np.ndarray  # (steps, 16)
    drifts: np.ndarray


def program_steps(program: Program, sites: Sites) -> Steps:
    """Merge the rotations and the sites between them."""
    count, noisy = len(program.paulis), len(sites.positions)
    generators = [*program.paulis, *sites.poles]
    words = packed(program, generators)
    probes = np.zeros((count + noisy, 4, words.shape[1]), np.uint64)
    probes[:count, 0] = words[:count]
    padded = [probe for each in sites.probes for probe in (*each, IDENTITY, IDENTITY)[:4]]
    probes[count:] = packed(program, padded).reshape(noisy, 4, words.shape[1])
    phases = np.array([phase for _, _, phase in generators], np.int64)
    phases[:count] += 1  # e^{iφP/2} S e^{−iφP/2} = cos φ · S + sin φ · iPS
    triggers = np.where(sites.drifts, sites.pole_codes(), NEVER)
    table = (
        words,
        as_probes(probes),
        phases,
        np.concatenate([np.ones(count, np.int64), triggers]),
        np.minimum(np.arange(count + noisy), count),
        np.concatenate([np.ones((count, 16)), sites.fidelities]),
        np.concatenate([np.zeros(count), sites.drifts]),
    )
    order = np.argsort(np.concatenate([np.arange(count) + 0.5, sites.positions]), kind="stable")
    return Steps(*(column[order] for column in table))


def packed(program: Program, paulis: list[Pauli]) -> np.ndarray:
    """Pack strings on all of a program's wires, as (strings, words)."""
    return pack(paulis, (1 << program.num_wires) - 1)


class Cone(NamedTuple):
    """The steps that one term can meet, last first, written on only the wires that it reaches."""

    term: np.ndarray  # (words,)
    steps: np.ndarray  # places in the whole table
    generators: np.ndarray
    probes: np.ndarray
    exits: np.ndarray
    """(steps, words). No earlier rotation can clear an X-part that is odd under a step's mask."""
    rescues: np.ndarray
    """The sum of the earlier drifts that could clear it all the same."""
    qubits: int
    """The width of a statevector of these rotations, or −1 if the term's value is always 0."""


def term_cone(steps: Steps, term: np.ndarray) -> Cone:
    kept, reached = _light_cone(steps.generators, steps.probes, steps.triggers, term)
    wires = (reached | reached >> HALF) & X_BITS
    term = _on_wires(term[None], wires)[0]
    generators = _on_wires(steps.generators[kept], wires)
    probes = _on_wires(steps.probes[kept].reshape(-1, len(wires)), wires)
    exits, rescues, qubits = _exits(generators, steps.drifts[kept], term)
    return Cone(term, kept, generators, probes.reshape(-1, 4, len(term)), exits, rescues, qubits)


@inlined
def _meets(probes: np.ndarray, reached: np.ndarray) -> bool:
    common = np.uint64(0)
    for k in range(4):
        for word in range(len(reached)):
            common |= probes[k, word] & reached[word]
    return bool(common)


@inlined
def _may_anticommute(probe: np.ndarray, strings: np.ndarray, count: int) -> bool:
    # Only the latest strings are tried: to say yes in doubt is safe, and bounds the time.
    for k in range(count - 1, max(count - 512, 0) - 1, -1):
        if odd(probe, strings[k]):
            return True
    return count > 512


@kernel
def _light_cone(
    generators: np.ndarray, probes: np.ndarray, triggers: np.ndarray, term: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the steps that may act on a descendant of the term, and the bits that one may have."""
    reached = term.copy()
    factors = np.empty((len(generators) + 1, len(term)), np.uint64)
    for word in range(len(term)):
        factors[0, word] = term[word]
    kept = np.empty(len(generators), np.int64)
    count, found = 0, 1
    for step in range(len(generators) - 1, -1, -1):
        if not _meets(probes[step], reached):
            continue
        possible = 0
        for k in range(4):
            if any_bit(probes[step, k]) and _may_anticommute(probes[step, k], factors, found):
                possible |= 1 << k
        if possible:
            kept[count] = step
            count += 1
        if not triggers[step] & ~possible:
            for word in range(len(term)):
                factors[found, word] = generators[step, word]
                reached[word] |= generators[step, word]
            found += 1
    return kept[:count], reached


@kernel
def _on_wires(strings: np.ndarray, wires: np.ndarray) -> np.ndarray:
    """Renumber the wires in a mask from 0, and leave out the others."""
    place = np.zeros((len(wires), 32), np.uint64)
    count = 0
    for word in range(len(wires)):
        for bit in range(32):
            place[word, bit] = count
            count += np.int64(wires[word]) >> bit & 1
    local = np.zeros((len(strings), max(1, (count + 31) // 32)), np.uint64)
    for i in range(len(strings)):
        for word in range(len(wires)):
            bits = np.int64(strings[i, word] & (wires[word] | wires[word] << HALF))
            while bits:
                bit = bit_length(bits) - 1
                bits ^= 1 << bit
                wire = np.int64(place[word, bit & 31])
                local[i, wire >> 5] |= np.uint64(1) << np.uint64((wire & 31) + (bit & 32))
    return local


@kernel
def _exits(
    generators: np.ndarray, drifts: np.ndarray, term: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """Find the rotations whose X-part is no product of earlier ones, by Gaussian elimination."""
    words = len(term)
    # The masks under which the X-part of every rotation so far is even.
    masks = np.zeros((32 * words, words), np.uint64)
    for wire in range(len(masks)):
        masks[wire, wire >> 5] = np.uint64(1) << np.uint64(wire & 31)
    left = len(masks)
    exits, rescues = np.zeros(generators.shape, np.uint64), np.zeros(len(generators))
    for step in range(len(generators) - 1, -1, -1):
        found = -1
        for m in range(0 if drifts[step] else left):
            if odd(masks[m], generators[step]):
                for word in range(words):
                    if found < 0:
                        exits[step, word] = masks[m, word]
                    else:
                        masks[m, word] ^= exits[step, word]
                found = m if found < 0 else found
        if found >= 0:
            left -= 1
            for word in range(words):
                masks[found, word] = masks[left, word]
            for earlier in range(step + 1, len(generators)):
                if drifts[earlier] and odd(exits[step], generators[earlier]):
                    rescues[step] += abs(drifts[earlier])
    if not drifts.any():
        for m in range(left):
            if odd(masks[m], term):
                return exits, rescues, -1
    return exits, rescues, len(masks) - left

"""The steps that one term can meet, in an order that is done with each wire early."""

from typing import NamedTuple

import numpy as np

from ..._util.jit import inlined, kernel, variable
from ..._util.simd import bit_length
from .steps import Steps
from .strings import HALF, X_BITS, any_bit, odd

_MOST_ORDERING_WORK = 5e7
_MOST_FACTORS = 512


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
    generators = _on_wires(steps.generators.take(kept, axis=0), wires)
    probes = _on_wires(steps.probes.take(kept, axis=0).reshape(-1, len(wires)), wires).reshape(
        -1, 4, len(term)
    )
    if int(np.bitwise_count(wires).sum()) ** 2 * generators.size < _MOST_ORDERING_WORK:
        order = _wire_by_wire(np.bitwise_or.reduce(probes, axis=1))
        kept, generators, probes = kept[order], generators[order], probes[order]
    exits, rescues, pivots, qubits = _exits(generators, steps.drifts[kept], term)
    cone = Cone(term, kept, generators, probes, exits, rescues, qubits)
    return _with_folds(cone, pivots, len(steps.drifts) - 1)


@kernel
def _closure(probes: np.ndarray, done: np.ndarray, wire: int, needed: np.ndarray) -> int:
    """Mark the steps that flip a wire, and those that must come before them. Count them."""
    words, flip = probes.shape[1], np.uint64(1) << np.uint64(32 + (wire & 31))
    blocking = np.zeros(words, np.uint64)
    count = 0
    for step in range(len(probes) - 1, -1, -1):
        common = probes[step, wire >> 5] & flip
        for word in range(words):
            common |= probes[step, word] & blocking[word]
        needed[step] = bool(common) and not done[step]
        if needed[step]:
            count += 1
            for word in range(words):
                blocking[word] |= probes[step, word] << HALF | probes[step, word] >> HALF
    return count


@kernel
def _wire_by_wire(probes: np.ndarray) -> np.ndarray:
    """Reorder commuting steps, always finishing the wire that needs the fewest more.

    Strings that flip a finished wire can go, and those that differ by its Z merge. As in the
    contraction of a tensor network, only the wires at the front then multiply the strings.
    """
    done, needed = np.zeros(len(probes), np.bool_), np.zeros(len(probes), np.bool_)
    finished = np.zeros(32 * probes.shape[1], np.bool_)
    order, count = np.empty(len(probes), np.int64), 0
    while count < len(probes):
        best, fewest = variable(-1), len(probes) + 1
        for wire in range(len(finished)):
            if not finished[wire]:
                size = _closure(probes, done, wire, needed)
                finished[wire] = size == 0
                if 0 < size < fewest:
                    best, fewest = wire, size
        if best >= 0:
            _closure(probes, done, best, needed)
        for step in range(len(probes)):
            if needed[step] or (best < 0 and not done[step]):
                order[count], done[step] = step, True
                count += 1
    return order


def _with_folds(cone: Cone, pivots: np.ndarray, fold: int) -> Cone:
    """Add a fold for each exit, after the last step that can tell S from S·Z^mask.

    Z^mask leaves the state at that point alone, so one of the two can stand for both: the one
    without Z on the mask's pivot wire.
    """
    places, masks, pivot_bits = _folds(cone.probes, cone.exits, pivots)
    probes = np.zeros((len(places), *cone.probes.shape[1:]), np.uint64)
    probes[:, 0] = pivot_bits
    order = np.argsort(np.concatenate([np.arange(len(cone.steps)), places]), kind="stable")
    added = np.full(len(places), fold), masks, probes, pivot_bits, np.zeros(len(places))
    joined = (
        np.concatenate(pair).take(order, axis=0) for pair in zip(cone[1:-1], added, strict=True)
    )
    return Cone._make([cone.term, *joined, cone.qubits])


@kernel
def _folds(
    probes: np.ndarray, exits: np.ndarray, pivots: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each fold: the step that it follows, Z^mask, and the bit of Z on its pivot."""
    words, most = exits.shape[1], 32 * exits.shape[1]
    places, count = np.empty(most, np.int64), 0
    masks, bits = np.zeros((most, words), np.uint64), np.zeros((most, words), np.uint64)
    for step in range(len(pivots)):
        if pivots[step] < 0:
            continue
        for word in range(words):
            masks[count, word] = exits[step, word] << HALF
        bits[count, pivots[step] >> 5] = np.uint64(1) << np.uint64(32 + (pivots[step] & 31))
        places[count] = step
        for earlier in range(len(pivots) - 1, step, -1):
            if _meets(probes[earlier], masks[count]) and _tells(probes[earlier], masks[count]):
                places[count] = earlier
                break
        count += 1
    return places[:count], masks[:count], bits[:count]


@inlined
def _tells(probes: np.ndarray, string: np.ndarray) -> bool:
    found = False
    for k in range(4):
        found |= odd(probes[k], string)
    return found


@inlined
def _meets(probes: np.ndarray, reached: np.ndarray) -> bool:
    common = np.uint64(0)
    for k in range(4):
        for word in range(len(reached)):
            common |= probes[k, word] & reached[word]
    return bool(common)


@inlined
def _may_anticommute(probe: np.ndarray, strings: np.ndarray, count: int) -> bool:
    # Past some length, the list nearly always has such a string. To say yes in doubt is safe.
    found = count > _MOST_FACTORS
    while count and not found:
        count -= 1
        found = odd(probe, strings[count])
    return found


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
            count += variable(wires[word]) >> bit & 1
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
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Find the rotations whose X-part is no product of earlier ones, by Gaussian elimination."""
    words = len(term)
    # The masks under which the X-part of every rotation so far is even.
    masks = np.zeros((32 * words, words), np.uint64)
    for wire in range(len(masks)):
        masks[wire, wire >> 5] = np.uint64(1) << np.uint64(wire & 31)
    left, own_wires, pivots = len(masks), np.arange(len(masks)), np.full(len(generators), -1)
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
            pivots[step], own_wires[found] = own_wires[found], own_wires[left]
            for word in range(words):
                masks[found, word] = masks[left, word]
            for earlier in range(step + 1, len(generators)):
                if drifts[earlier] and odd(exits[step], generators[earlier]):
                    rescues[step] += abs(drifts[earlier])
    if not drifts.any():
        for m in range(left):
            if odd(masks[m], term):
                return exits, rescues, pivots, -1
    return exits, rescues, pivots, len(masks) - left

"""Propagates one term with truncation, and logs which string gave rise to which.

The angles are a distribution, so that the log serves a batch of rows or the neighbourhood of a
point. Each string has a mean coefficient and a variance. Its *weight* is the mean square, which a
rotation conserves, and a branch is kept if its weight reaches the square of the cut-off.
"""

import numpy as np

from ..._util.jit import inlined, kernel, variable
from ..._util.simd import bit_length, parity
from .cone import Cone
from .steps import Steps
from .strings import HALF, X_BITS, any_bit, find_code, read_codes, widened

LEVELS = 4
"""A branch of level j would also have been kept at a cut-off 2^j times as large."""

# The columns of the log, and of the strings' numbers.
PARENT, CHILD, MARK = range(3)
_MEAN, _VARIANCE = range(2)

_DRIFT_SIBLINGS = 0.1
"""Drifts are tiny, but many add up with one sign. Each is weighed as part of a sum of this size."""
_FADED = 1 / 256
"""The share of the threshold below which the weight of a string is not worth a place."""
_MIX = np.uint64(0x9E3779B97F4A7C15)

# In the engine's operations: to read a string's code, to scale it, and to look up its child.
_READ, _SCALE, _LOOK_UP = 8, 40, 300


@inlined
def _hash(strings: np.ndarray, column: int) -> np.uint64:
    mixed = np.uint64(0)
    for word in range(len(strings)):
        mixed = (mixed ^ strings[word, column]) * _MIX
        mixed ^= mixed >> HALF
    return mixed * _MIX


@kernel
def _repack(
    strings: np.ndarray,
    numbers: np.ndarray,
    names: np.ndarray,
    count: int,
    capacity: int,
    faded: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int, float]:
    """Move the strings that still matter into new arrays, and index them.

    An entry of the index has the top half of a string's hash, and below it the column plus 1.
    """
    moved = np.empty((len(strings), capacity), np.uint64)
    new_numbers, new_names = np.empty((capacity, 2), np.float32), np.empty(capacity, np.int32)
    index = np.zeros(1 << bit_length(capacity + capacity // 2), np.uint64)
    kept, lost = 0, 0.0
    for i in range(count):
        weight = np.float64(numbers[i, _MEAN]) ** 2 + numbers[i, _VARIANCE]
        if names[i] < 0:
            continue
        if weight < faded:
            lost += weight
            continue
        for word in range(len(strings)):
            moved[word, kept] = strings[word, i]
        new_numbers[kept, _MEAN] = numbers[i, _MEAN]
        new_numbers[kept, _VARIANCE] = numbers[i, _VARIANCE]
        new_names[kept] = names[i]
        top = _hash(moved, kept) >> HALF
        slot = np.int64(top) & (len(index) - 1)
        while index[slot]:
            slot = (slot + 1) & (len(index) - 1)
        kept += 1
        index[slot] = top << HALF | np.uint64(kept)
    return moved, new_numbers, new_names, index, kept, lost


@kernel
def _branch(
    strings: np.ndarray,
    numbers: np.ndarray,
    names: np.ndarray,
    count: int,
    parents: np.ndarray,
    generator: np.ndarray,
    phase: int,
    moments: np.ndarray,
    exit_mask: np.ndarray,
    rescue: float,
    threshold: float,
    log: np.ndarray,
    dropped: np.ndarray,
) -> int:
    """Scale the parents, and put their children after the `count` strings. Return how many."""
    stay, stay_spread, move, move_spread = moments[0], moments[1], moments[2], moments[3]
    stay_square, move_square = stay * stay + stay_spread, move * move + move_spread
    has_exit = any_bit(exit_mask)
    born, lost, largest = 0, 0.0, 0.0
    for parent in parents:
        i = np.uint64(parent)
        mean, variance = np.float64(numbers[i, _MEAN]), np.float64(numbers[i, _VARIANCE])
        numbers[i, _MEAN] = stay * mean
        numbers[i, _VARIANCE] = stay_square * variance + stay_spread * mean * mean
        weight = move_square * (mean * mean + variance)
        if has_exit:
            under_mask = np.uint64(0)
            for word in range(len(strings)):
                under_mask ^= strings[word, i] & exit_mask[word]
            if parity(under_mask):
                weight = np.inf  # The child takes the place of a parent that is about to go.
            elif rescue:
                weight *= rescue * rescue
            else:
                continue
        if weight < threshold:
            lost += weight
            largest = max(largest, weight)
            continue
        child = np.uint64(count + born)
        own, crossed = np.uint64(0), np.uint64(0)
        for word in range(len(strings)):
            bits = strings[word, i]
            strings[word, child] = bits ^ generator[word]
            own ^= bits & bits >> HALF
            crossed ^= bits & generator[word] >> HALF
        negative = (phase + parity(own) + 2 * parity(crossed)) >> 1 & 1
        numbers[child, _MEAN] = move * mean * (1 - 2 * negative)
        numbers[child, _VARIANCE] = move_square * variance + move_spread * mean * mean
        level = 0
        for j in range(1, LEVELS):
            level += weight >= threshold * (1 << 2 * j)
        log[born, PARENT], log[born, MARK] = names[i], 2 * level + negative
        born += 1
    dropped[0] += lost
    dropped[1] = max(dropped[1], largest)
    return born


@kernel
def _merge(
    strings: np.ndarray,
    numbers: np.ndarray,
    names: np.ndarray,
    index: np.ndarray,
    count: int,
    log: np.ndarray,
    first_name: int,
) -> int:
    """Add each child in `log` to its equal among the strings, or keep it. Return their number."""
    first = count
    for born in range(len(log)):
        child = first + born
        top = _hash(strings, child) >> HALF
        slot = np.int64(top) & (len(index) - 1)
        place = variable(-1)
        while index[slot]:
            if index[slot] >> HALF == top:
                other = variable(index[slot] & X_BITS) - 1
                differing = np.uint64(names[other] < 0)
                for word in range(len(strings)):
                    differing |= strings[word, other] ^ strings[word, child]
                if not differing:
                    place = other
                    break
            slot = (slot + 1) & (len(index) - 1)
        if place >= 0:
            numbers[place, _MEAN] += numbers[child, _MEAN]
            numbers[place, _VARIANCE] += numbers[child, _VARIANCE]
        else:
            place = count
            count += 1
            for word in range(len(strings)):
                strings[word, place] = strings[word, child]
            numbers[place, _MEAN] = numbers[child, _MEAN]
            numbers[place, _VARIANCE] = numbers[child, _VARIANCE]
            names[place] = first_name + place - first
            index[slot] = top << HALF | np.uint64(count)
        log[born, CHILD] = names[place]
    return count


@kernel
def _damp(numbers: np.ndarray, codes: np.ndarray, fidelities: np.ndarray) -> None:
    for i in range(len(codes)):
        factor = np.float32(fidelities[codes[i]])
        numbers[i, _MEAN] *= factor
        numbers[i, _VARIANCE] *= factor * factor


@kernel
def _strand(
    strings: np.ndarray,
    numbers: np.ndarray,
    names: np.ndarray,
    places: np.ndarray,
    rescue: float,
    threshold: float,
    dropped: np.ndarray,
) -> int:
    """Remove strings that no rotation can bring to |0⟩, unless drift makes them worth keeping."""
    removed = 0
    for i in places:
        weight = rescue**2 * (np.float64(numbers[i, _MEAN]) ** 2 + numbers[i, _VARIANCE])
        if weight < threshold or not rescue:
            dropped[0], dropped[1] = dropped[0] + weight, max(dropped[1], weight)
            names[i] = -1  # It stays as the identity, which no step touches.
            for word in range(len(strings)):
                strings[word, i] = 0
            removed += 1
    return removed


@kernel
def search(
    steps: Steps,
    cone: Cone,
    moments: np.ndarray,
    threshold: float,
    most_work: float,
    most_bytes: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]:
    """Walk a term back through its cone.

    Args:
        steps: The whole table.
        cone: The term and its steps.
        moments: For each rotation, the mean and variance of the cosine, then of the sine.
        threshold: The least weight of a branch that is kept.
        most_work: Give up after this many operations.
        most_bytes: Give up rather than use more memory.

    Returns:
        The log: for each branch the names of its parent and child, and twice its level plus 1 for a
        minus sign. Where each step starts in the log. Whether each name ends without an X-part.
        The weight dropped, and that of the heaviest branch dropped. The work done, which is negated
        if the search gave up.
    """
    words = len(cone.term)
    numbers = np.zeros((1, 2), np.float32)
    numbers[0, _MEAN] = 1
    zero, one = variable(0), variable(1)
    strings, numbers, names, index, count, _ = _repack(
        cone.term.copy().reshape(words, 1), numbers, np.zeros(1, np.int32), one, variable(256), 0.0
    )
    codes, places = np.empty(256, np.uint8), np.empty(257, np.int32)
    log, starts = np.empty((256, 3), np.int32), np.zeros(len(cone.steps) + 1, np.int64)
    dropped, drift = np.zeros(2), np.zeros(4)
    exit_probes, reached = np.zeros((4, words), np.uint64), cone.term.copy()
    named, removed, logged, work = one, zero, zero, 0.0
    all_probes, all_exits = cone.probes, cone.exits

    for position in range(len(cone.steps)):
        common, leaving = np.uint64(0), np.uint64(0)
        for word in range(words):
            leaving |= all_exits[position, word] & reached[word]
            for k in range(4):
                common |= all_probes[position, k, word] & reached[word]
        starts[position + 1] = logged
        if not common | leaving:
            continue
        step, probes = cone.steps[position], all_probes[position]
        rescue = min(cone.rescues[position], 1.0)
        found = zero
        if common:
            read_codes(probes, strings, codes[:count])
            found = find_code(codes[:count], steps.triggers[step], places)
            work += _READ * count + _SCALE * found
        if count + found > len(names) or 2 * removed > count + 64:
            capacity = max(256, 2 * (count - removed + found))
            if (capacity + len(names)) * (8 * words + 41) + log.nbytes > most_bytes:
                return log, starts, codes, dropped, -work
            strings, numbers, names, index, count, lost = _repack(
                strings, numbers, names, count, capacity, _FADED * threshold
            )
            dropped[0] += lost
            codes, places = np.empty(capacity, np.uint8), np.empty(capacity + 1, np.int32)
            read_codes(probes, strings, codes[:count])
            found, removed = find_code(codes[:count], steps.triggers[step], places), 0
            work += _LOOK_UP * count / 2
        if logged + found > len(log):
            if len(names) * (8 * words + 41) + 36 * (logged + found) > min(most_bytes, 2e10):
                return log, starts, codes, dropped, -work
            log = widened(log, 2 * (logged + found))

        is_channel = steps.rotations[step] == len(moments)
        born = zero
        if found:
            size = abs(steps.drifts[step])
            drift[0], drift[2] = 1.0, steps.drifts[step]
            drift[3] = size * max(_DRIFT_SIBLINGS - size, 0.0)
            born = _branch(
                strings,
                numbers,
                names,
                count,
                places[:found],
                cone.generators[position],
                steps.phases[step],
                drift if is_channel else moments[steps.rotations[step]],
                cone.exits[position],
                rescue,
                threshold,
                log[logged:],
                dropped,
            )
        if common and is_channel:
            _damp(numbers, codes[:count], steps.fidelities[step])
            work += _READ * count
        if born:
            before = count
            count = _merge(
                strings, numbers, names, index, count, log[logged : logged + born], named
            )
            named, logged, work = named + count - before, logged + born, work + _LOOK_UP * born
            for word in range(words):
                reached[word] |= cone.generators[position, word]
        starts[position + 1] = logged
        if any_bit(cone.exits[position]):
            for word in range(words):
                exit_probes[0, word] = cone.exits[position, word]
            read_codes(exit_probes, strings, codes[:count])
            found = find_code(codes[:count], one, places)
            removed += _strand(strings, numbers, names, places[:found], rescue, threshold, dropped)
            work += _READ * count + _SCALE * found
        if work > most_work:
            return log, starts, codes, dropped, -work

    diagonal = np.zeros(named, np.uint8)
    for i in range(count):
        flips = np.uint64(names[i] < 0)
        for word in range(words):
            flips |= strings[word, i] & X_BITS
        if not flips:
            diagonal[names[i]] = 1
    return log, starts, diagonal, dropped, work

"""The kernel that walks one population of Pauli strings from the observable to the start.

With uniform angles, a rotation leaves a commuting string alone and multiplies an anticommuting
one by its axis half of the time. E[⟨O⟩²] is the chance of ending on a string of I and Z, and the
variance of a derivative is the chance of doing so after anticommuting with that rotation.

Such paths are rare in deep circuits. So the population is resampled on the way, towards strings
that will branch little, with weights that keep every estimate unbiased.
"""

import numpy as np

from ..._util.jit import inlined, kernel
from ..._util.simd import parity
from ..._util.splitmix import STEP, scramble

# Kinds of step. A pivot is the last chance to clear one X-part, so its branch is forced.
ROTATION, PIVOT, NOISE = 0, 1, 2

# A string is favoured by exp(−0.05·penalty), with a penalty for each rotation of the next four
# layers that it anticommutes with.
_PENALTIES = np.array([8, 7, 5, 4], dtype=np.int32)
_ROOT_FAVOUR = np.exp(-0.025 * np.arange(4096))

# The least share of the population that follows neither the guide nor the noise. It keeps the
# error bar honest where the guide is wrong, as when a ladder of CX gates shortens a long string.
UNGUIDED_SHARE = 1 / 6


@inlined
def _random_bits(state: np.ndarray) -> np.uint64:
    state[0] += STEP
    return scramble(state[0])


@inlined
def _draw(priority: np.ndarray, state: np.ndarray, chosen: np.ndarray) -> float:
    """Fill `chosen` by systematic sampling, and return the priority that one draw stands for."""
    total, last = 0.0, 0
    for i in range(len(priority)):
        total += priority[i]
        if priority[i] > 0:
            last = i
    spacing = total / len(chosen)
    offset = (float(_random_bits(state) >> np.uint64(12)) + 0.5) * 2.0**-52
    source, reach = 0, priority[0]
    for i in range(len(chosen)):
        while reach < (i + offset) * spacing and source < last:
            source += 1
            reach += priority[source]
        chosen[i] = source
    return spacing


@inlined
def _read(strings: np.ndarray, probes: np.ndarray, codes: np.ndarray, scratch: np.ndarray) -> None:
    """Set bit k of each string's code to its parity under probe k."""
    for i in range(len(codes)):
        codes[i] = 0
    for k in range(len(probes)):
        used = False
        for word in range(len(strings)):
            mask, row = probes[k, word], strings[word]
            if mask and used:
                for i in range(len(row)):
                    scratch[i] ^= row[i] & mask
            elif mask:
                used = True
                for i in range(len(row)):
                    scratch[i] = row[i] & mask
        if used:
            for i in range(len(codes)):
                codes[i] |= parity(scratch[i]) << k


@inlined
def _guide(penalty: np.ndarray, weight: np.ndarray, favour: np.ndarray) -> None:
    """Mix a strong guide, a mild one and none in equal parts."""
    least = 1 << 30
    for i in range(len(weight)):
        if weight[i] > 0:
            least = min(least, penalty[i])
    plain = mild = strong = 1e-300
    for i in range(len(weight)):
        favour[i] = _ROOT_FAVOUR[min(max(penalty[i] - least, 0), len(_ROOT_FAVOUR) - 1)]
        plain += weight[i]
        mild += weight[i] * favour[i]
        strong += weight[i] * favour[i] * favour[i]
    for i in range(len(weight)):
        favour[i] = 1 + favour[i] * (plain / mild + favour[i] * (plain / strong))


@inlined
def _prioritise(
    weight: np.ndarray, favour: np.ndarray, amplitudes: np.ndarray, priority: np.ndarray
) -> bool:
    """Serve the ideal and the noisy estimate equally. Return whether it is time to resample."""
    ideal = noisy = 1e-300
    for i in range(len(weight)):
        size = 0.0
        for member in range(len(amplitudes)):
            size += abs(amplitudes[member, i])
        priority[i] = size * size
        ideal += weight[i] * favour[i]
        noisy += weight[i] * favour[i] * priority[i]
    total = squares = 0.0
    for i in range(len(weight)):
        priority[i] = weight[i] * favour[i] * (1 / ideal + priority[i] / noisy)
        total += priority[i]
        squares += priority[i] * priority[i]
    return total * total < 0.6 * len(weight) * squares


@inlined
def _gather(rows: np.ndarray, chosen: np.ndarray, scratch: np.ndarray) -> None:
    for row in range(len(rows)):
        for i in range(len(chosen)):
            scratch[i] = rows[row, chosen[i]]
        for i in range(len(chosen)):
            rows[row, i] = scratch[i]


@kernel
def walk(
    kinds: np.ndarray,
    layers: np.ndarray,
    axes: np.ndarray,
    probes: np.ndarray,
    fidelities: np.ndarray,
    member_codes: np.ndarray,
    strings: np.ndarray,
    origins: np.ndarray,
    values: np.ndarray,
    state: np.ndarray,
    tape: np.ndarray,
    parents: np.ndarray,
    resampled: np.ndarray,
) -> None:
    """Walk `strings` (words, paths) through every step, and record the way for `trace`.

    The rows of `values` are each path's weight, its favour, and the noisy amplitude of each term
    that travels with it. `origins` (1, paths) says which group of terms that is.
    """
    size = strings.shape[1]
    weight, favour, amplitudes = values[0], values[1], values[2:]
    scratch, priority = np.empty(size, np.uint64), np.empty(size)
    penalty, codes = np.empty(size, np.int32), np.empty(size, np.uint8)
    layer, events = -1, 0
    for step in range(len(kinds)):
        record = tape[step]
        if kinds[step] == NOISE:
            _read(strings, probes[step], record, scratch)
            fidelity = fidelities[step]
            for i in range(size):
                amplitudes[0, i] *= fidelity[record[i]]
            for member in range(1, len(amplitudes)):
                shifts = member_codes[step, member - 1]
                for i in range(size):
                    amplitudes[member, i] *= fidelity[record[i] ^ shifts[origins[0, i]]]
            continue

        new_layer = layers[step] != layer
        if new_layer:
            layer = layers[step]
            for i in range(size):
                penalty[i] = 0
            for ahead in range(step, len(kinds)):
                if layers[ahead] - layer >= len(_PENALTIES):
                    break
                if kinds[ahead] != NOISE:
                    _read(strings, probes[ahead, :1], codes, scratch)
                    cost = _PENALTIES[layers[ahead] - layer]
                    for i in range(size):
                        penalty[i] += cost * codes[i]
            _guide(penalty, weight, favour)
        if (new_layer or kinds[step - 1] == PIVOT) and _prioritise(
            weight, favour, amplitudes, priority
        ):
            chosen = parents[events]
            events += 1
            resampled[step] = True
            spacing = _draw(priority, state, chosen)
            for i in range(size):
                if priority[i] > 0:
                    weight[i] *= spacing / priority[i]
            _gather(values, chosen, priority)
            _gather(strings, chosen, scratch)
            _gather(origins, chosen, scratch)

        _read(strings, probes[step], record, scratch)
        if kinds[step] == PIVOT:
            for i in range(size):
                codes[i] = record[i] >> 1
                weight[i] *= 0.5 if record[i] & 1 else 1.0 - codes[i]
        else:
            for block in range(size // 64):
                bits = _random_bits(state)
                for i in range(64):
                    codes[64 * block + i] = record[64 * block + i] & (bits >> np.uint64(i))
        for word in range(len(strings)):
            axis, row = axes[step, word], strings[word]
            if axis:
                for i in range(size):
                    row[i] ^= axis * np.uint64(codes[i])


@kernel
def trace(
    kinds: np.ndarray,
    tape: np.ndarray,
    parents: np.ndarray,
    resampled: np.ndarray,
    weights: np.ndarray,
    state: np.ndarray,
    moments: np.ndarray,
    examples: np.ndarray,
) -> None:
    """Follow the finished paths back along their ancestry.

    `moments` gets the ideal and the noisy `weights` that anticommuted at each rotation.
    `examples` (steps, count) gets the codes of a few paths, drawn by ideal weight.
    """
    followed, lines = np.empty(examples.shape[1], np.int32), np.empty(tape.shape[1], np.int32)
    _draw(weights[0], state, followed)
    ideal, noisy = weights[0], weights[1]
    count = events = 0
    for i in range(len(lines)):
        if ideal[i] + noisy[i] > 0:
            lines[count], ideal[count], noisy[count] = i, ideal[i], noisy[i]
            count += 1
    for step in range(len(kinds)):
        events += resampled[step]
    for step in range(len(kinds) - 1, -1, -1):
        for i in range(len(followed)):
            examples[step, i] = tape[step, followed[i]]
        if kinds[step] != NOISE:
            ideal_sum = noisy_sum = 0.0
            for i in range(count):
                anticommuted = tape[step, lines[i]] & 1
                ideal_sum += ideal[i] * anticommuted
                noisy_sum += noisy[i] * anticommuted
            moments[0, step], moments[1, step] = ideal_sum, noisy_sum
        if resampled[step]:
            events -= 1
            for i in range(len(followed)):
                followed[i] = parents[events, followed[i]]
            # Siblings are neighbours, and go on as one line.
            joined = 0
            for i in range(count):
                parent = parents[events, lines[i]]
                if joined and lines[joined - 1] == parent:
                    ideal[joined - 1] += ideal[i]
                    noisy[joined - 1] += noisy[i]
                else:
                    lines[joined], ideal[joined], noisy[joined] = parent, ideal[i], noisy[i]
                    joined += 1
            count = joined

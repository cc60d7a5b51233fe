"""A beam search for few controlled-Pauli gates that bring each rotation down to one qubit.

A string is one word: its X bits, and MAX_QUBITS places above them its Z bits. Signs are left to
the caller. A letter is 1 for X, 2 for Z and 3 for Y. A move is one of the nine gates
(1 + A + B − AB)/2 on a coupler, numbered 9·coupler + 3·(A − 1) + (B − 1).

A qubit is fresh while it is in |0⟩. A gate that a fresh qubit controls does nothing, so it is
free, at any distance.
"""

from typing import NamedTuple

import numpy as np

from ..._util.jit import inlined, kernel, variable

MAX_QUBITS = 16
GATE, FREE_GATE, ROTATION = range(3)  # the kinds of event

_X_BITS = (1 << MAX_QUBITS) - 1
_Z = 2
_DONE = -1
_READY_REACH = 160  # rotations
# After so many gates without a rotation, only the cheapest one is pursued, so the search ends.
_PATIENCE = 3
_EXTRA_STEPS = 2  # for which the search goes on once a circuit is complete
_RESULTS = 12


class Patch(NamedTuple):
    """Connected qubits of a device."""

    wires: np.ndarray  # (qubits,)
    couplers: np.ndarray  # (couplers, 2), as places in `wires`
    gates: np.ndarray  # (2^qubits,) the gates that bring a string on these qubits down to one


class Tactics(NamedTuple):
    width: int
    foresight: float  # the weight of each rotation, relative to the one before
    reward: float  # for a rotation done, in gates
    layer_cost: float  # of one more layer of gates, in gates


def _supports_after_moves() -> np.ndarray:
    """For each of the nine gates and each pair of letters, which of the two qubits are left."""
    table = np.zeros((9, 16), np.int64)
    for kind, code in np.ndindex(table.shape):
        a, b, first, second = kind // 3 + 1, kind % 3 + 1, code & 3, code >> 2
        new_first = first ^ a * (second not in (0, b))
        new_second = second ^ b * (first not in (0, a))
        table[kind, code] = (new_first > 0) + 2 * (new_second > 0)
    return table


_SUPPORT = _supports_after_moves()
# For a pair of letters and a support, the mask of the gates that lead there.
_LEADING_TO = ((_SUPPORT.T[:, None] == np.arange(4)[:, None]) << np.arange(9)).sum(axis=2)


@inlined
def _letter(string: int, qubit: int) -> int:
    return (string >> qubit & 1) | (string >> (MAX_QUBITS + qubit) & 1) << 1


@inlined
def _support(string: int) -> int:
    return (string | string >> MAX_QUBITS) & _X_BITS


@inlined
def _lowest(mask: int) -> int:
    qubit = 0
    while not mask >> qubit & 1:
        qubit += 1
    return qubit


@kernel
def _conjugate(strings: np.ndarray, first: int, a: int, second: int, b: int) -> None:
    """Pass the strings through the gate with the letters `a` and `b` on two qubits."""
    on_first = (a & 1) << first | (a >> 1) << (MAX_QUBITS + first)
    on_second = (b & 1) << second | (b >> 1) << (MAX_QUBITS + second)
    for k in range(len(strings)):
        low, high = strings[k], strings[k] >> MAX_QUBITS
        against_a = (low >> first & a >> 1 ^ high >> first & a) & 1
        against_b = (low >> second & b >> 1 ^ high >> second & b) & 1
        strings[k] = low ^ (-against_a & on_second) ^ (-against_b & on_first)


@inlined
def _play(strings: np.ndarray, patch: Patch, move: int) -> None:
    p, q = patch.couplers[move // 9, 0], patch.couplers[move // 9, 1]
    _conjugate(strings, p, move % 9 // 3 + 1, q, move % 3 + 1)


@inlined
def _note(events: np.ndarray, kind: int, first: int, a: int, second: int, b: int) -> None:
    """Append to the events, whose row 0 counts them; without rows nothing is kept."""
    if len(events):
        events[0, 0] += 1
        row = events[events[0, 0]]
        row[0], row[1], row[2], row[3], row[4] = kind, first, a, second, b


@kernel
def _take_rotations(
    strings: np.ndarray,
    blockers: np.ndarray,
    blocks: np.ndarray,
    first: int,
    fresh: int,
    events: np.ndarray,
) -> tuple[int, int, int]:
    """Do the rotations that need no gate. Return the first one left, `fresh` and their number."""
    taken, k = 0, first
    while k < min(len(blockers), first + _READY_REACH):
        if blockers[k] == 0:
            flipped = strings[k] & fresh
            support = _support(strings[k]) & ~fresh | flipped
            if flipped:
                pivot = _lowest(flipped)
                for other in range(MAX_QUBITS):
                    if other != pivot and support >> other & 1:
                        letter = _letter(strings[k], other)
                        _conjugate(strings[first:], pivot, _Z, other, letter)
                        _note(events, FREE_GATE, pivot, _Z, other, letter)
                support = 1 << pivot
                fresh ^= support
            if not support & (support - 1):
                if support:
                    qubit = _lowest(support)
                    _note(events, ROTATION, qubit, _letter(strings[k], qubit), k, 0)
                for later in range(k + 1, len(blockers)):
                    blockers[later] -= blocks[k, later]
                blockers[k], taken = _DONE, taken + 1
                while first < len(blockers) and blockers[first] == _DONE:
                    first += 1
                k = first - 1 if flipped else k  # The free gates have changed the others.
        k += 1
    return first, fresh, taken


@kernel
def replay(
    strings: np.ndarray, blocks: np.ndarray, patch: Patch, moves: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the events of a result of `search`, and the strings that follow the rotations.

    An event is (GATE or FREE_GATE, qubit, letter, qubit, letter), or for rotation k it is
    (ROTATION, qubit, letter, k, 0).
    """
    strings, blockers = strings.copy(), _count_blockers(blocks)
    events = np.zeros((1 + len(moves) + len(blocks) + MAX_QUBITS**2, 5), np.int64)
    everyone = (1 << len(patch.wires)) - 1
    first, fresh, _ = _take_rotations(strings, blockers, blocks, variable(0), everyone, events)
    for move in moves:
        p, q = patch.couplers[move // 9, 0], patch.couplers[move // 9, 1]
        _play(strings[first:], patch, move)
        _note(events, GATE, p, move % 9 // 3 + 1, q, move % 3 + 1)
        fresh &= ~(1 << p | 1 << q)
        first, fresh, _ = _take_rotations(strings, blockers, blocks, first, fresh, events)
    return events[1 : events[0, 0] + 1], strings[len(blocks) :]


@inlined
def _count_blockers(blocks: np.ndarray) -> np.ndarray:
    blockers = np.zeros(len(blocks), np.int16)
    for k in range(len(blocks)):
        for later in range(k + 1, len(blocks)):
            blockers[later] += blocks[k, later]
    return blockers


@kernel
def _rate_moves(
    strings: np.ndarray,
    blockers: np.ndarray,
    weights: np.ndarray,
    patch: Patch,
    reward: float,
    is_impatient: bool,
    rating: np.ndarray,
) -> None:
    """Fill in the weighted gates that each move leaves to do; infinity if it helps nothing."""
    gates, now, cheapest = patch.gates, 0.0, 127
    for k in range(len(weights)):
        if blockers[k] != _DONE:
            now += weights[k] * (gates[_support(strings[k])] + reward)
            if blockers[k] == 0:
                cheapest = min(cheapest, gates[_support(strings[k])])
    change = np.empty((16, 4))
    for coupler in range(len(patch.couplers)):
        p, q = patch.couplers[coupler, 0], patch.couplers[coupler, 1]
        both, helpful = 1 << p | 1 << q, 0
        change[:] = 0.0
        for k in range(len(weights)):
            support = _support(strings[k])
            if blockers[k] == _DONE or not support & both:
                continue
            code, before = _letter(strings[k], p) | _letter(strings[k], q) << 2, gates[support]
            for left in range(1, 4):
                after = gates[support & ~both | (left & 1) << p | (left >> 1) << q]
                change[code, left] += weights[k] * (after - before)
                if blockers[k] == 0 and after < before:
                    change[code, left] -= weights[k] * reward * (after == 0)
                    if before == cheapest or not is_impatient:
                        helpful |= _LEADING_TO[code, left]
        for kind in range(9):
            total = np.inf
            if helpful >> kind & 1:
                total = now
                for code in range(1, 16):
                    total += change[code, _SUPPORT[kind, code]]
            rating[9 * coupler + kind] = total


@kernel
def search(
    rotations: np.ndarray, blocks: np.ndarray, patch: Patch, tactics: Tactics, most_gates: int
) -> list[np.ndarray]:
    """Return the moves of a few short circuits, or none if all take over `most_gates`.

    `blocks[j, k]` is 1 if rotation j must come before rotation k.
    """
    width, count, qubits = tactics.width, len(rotations), len(patch.wires)
    # Two generations of the beam, which take turns.
    strings = np.empty((2, width, count), np.int64)
    blockers = np.empty((2, width, count), np.int16)
    clocks = np.zeros((2, width, qubits))
    first, fresh = np.zeros((2, width), np.int64), np.zeros((2, width), np.int64)
    done, stalled = np.zeros((2, width), np.int64), np.zeros((2, width), np.int64)
    history = np.empty((most_gates, width), np.int64)
    no_events, options = np.zeros((0, 5), np.int64), 9 * len(patch.couplers)

    for k, own in enumerate(_count_blockers(blocks)):
        strings[0, 0, k], blockers[0, 0, k] = rotations[k], own
    first[0, 0], fresh[0, 0], done[0, 0] = _take_rotations(
        strings[0, 0], blockers[0, 0], blocks, variable(0), (1 << qubits) - 1, no_events
    )
    results = [np.zeros(0, np.int64) for _ in range(int(first[0, 0] == count))]
    horizon = min(int(3 / (1 - tactics.foresight)), _READY_REACH)
    rating, score = np.empty(width * options), np.empty(width * options)
    weights, seen = np.empty(count), np.empty(8 * width + 1)
    size, last_step = 1 - len(results), most_gates
    for step in range(most_gates):
        if not size or step > last_step or len(results) >= _RESULTS:
            break
        old, new = step & 1, ~step & 1
        # All circuits are rated with the same weights, which fall from where the best one stands.
        end = min(done[old, 0] + horizon, count)
        for k in range(first[old, :size].min(), count):
            weights[k] = 1.0 if k <= done[old, 0] else weights[k - 1] * tactics.foresight
        for member in range(size):
            start, own = first[old, member], slice(member * options, (member + 1) * options)
            window = slice(start, min(max(end, start + 1), start + _READY_REACH))
            _rate_moves(
                strings[old, member, window],
                blockers[old, member, window],
                weights[window],
                patch,
                tactics.reward,
                stalled[old, member] >= _PATIENCE,
                rating[own],
            )
            clock = clocks[old, member]
            latest, total = clock.max(), clock.sum()
            for move in range(options):
                p, q = patch.couplers[move // 9, 0], patch.couplers[move // 9, 1]
                ends = max(clock[p], clock[q]) + 1
                layers = max(latest, ends) + (total + 2 * ends - clock[p] - clock[q]) / qubits
                score[own.start + move] = rating[own.start + move] + tactics.layer_cost * layers / 2

        open_moves = np.flatnonzero(rating[: size * options] < np.inf)
        size, seen[:] = 0, np.nan
        for choice in open_moves[np.argsort(score[open_moves])]:
            # The same gates in another order give the same rating.
            key = np.floor(rating[choice] * 1e7 + 0.37)
            if seen[int(abs(key)) % len(seen)] == key:
                continue
            seen[int(abs(key)) % len(seen)] = key
            parent, move = choice // options, choice % options
            p, q = patch.couplers[move // 9, 0], patch.couplers[move // 9, 1]
            start = first[old, parent]
            for k in range(start, count):
                strings[new, size, k] = strings[old, parent, k]
                blockers[new, size, k] = blockers[old, parent, k]
            for qubit in range(qubits):
                clocks[new, size, qubit] = clocks[old, parent, qubit]
            clock = clocks[new, size]
            clock[p] = clock[q] = max(clock[p], clock[q]) + 1
            _play(strings[new, size, start:], patch, move)
            untouched = fresh[old, parent] & ~(1 << p | 1 << q)
            first[new, size], fresh[new, size], taken = _take_rotations(
                strings[new, size], blockers[new, size], blocks, start, untouched, no_events
            )
            done[new, size] = done[old, parent] + taken
            stalled[new, size] = 0 if taken else stalled[old, parent] + 1
            history[step, size] = choice
            if first[new, size] == count:
                results.append(_traced(history, step, size, options))
                last_step = min(last_step, step + _EXTRA_STEPS)
            else:
                size += 1
            if size == width or len(results) >= _RESULTS:
                break
    return results


@inlined
def _traced(history: np.ndarray, last: int, member: int, options: int) -> np.ndarray:
    moves = np.empty(last + 1, np.int64)
    for step in range(last, -1, -1):
        member, moves[step] = divmod(history[step, member], options)
    return moves


@kernel
def measuring_cost(terms: np.ndarray, shares: np.ndarray, readout: float) -> float:
    """Return ln(bases) and the loss in readout, with the terms grouped greedily."""
    weights = np.zeros(len(terms))
    for k in range(len(terms)):
        for qubit in range(MAX_QUBITS):
            weights[k] += _support(terms[k]) >> qubit & 1
    bases, count = np.zeros(len(terms) + 1, np.int64), 1
    for term in terms[np.argsort(-weights)]:
        basis = 0
        while _support(bases[basis] ^ term) & _support(bases[basis]) & _support(term):
            basis += 1
        bases[basis] |= term
        count = max(count, basis + 1)
    return np.log(count) + readout * (weights * shares).sum()


@kernel
def closing_moves(
    terms: np.ndarray, shares: np.ndarray, readout: float, patch: Patch, least_gain: float
) -> np.ndarray:
    """Return further moves, each of which lowers the `measuring_cost` by `least_gain`."""
    current, moves = terms.copy(), np.empty(2 * len(patch.wires), np.int64)
    for count in range(len(moves)):
        moves[count] = -1
        least = measuring_cost(current, shares, readout) - least_gain
        for move in range(9 * len(patch.couplers)):
            trial = current.copy()
            _play(trial, patch, move)
            cost = measuring_cost(trial, shares, readout)
            if cost < least:
                moves[count], least = move, cost
        if moves[count] < 0:
            return moves[:count]
        _play(current, patch, moves[count])
    return moves

"""A randomised router that would rather move the qubits that carry no signal.

It takes gates that commute in whichever order suits it.
"""

import numpy as np

from ..._util.jit import inlined, kernel
from .model import NOBODY, SWAP, DeviceLosses, Route, Workload, either

_AT_ONCE = 1e9
_LOOKAHEAD = 5
_LOOKAHEAD_IN_RUN = 16


@kernel
def finish_route(
    work: Workload,
    device: DeviceLosses,
    start: np.ndarray,
    kept: np.ndarray,
    rng: np.random.Generator,
) -> Route:
    """Return a route that begins at `start` with the steps `kept`, and goes on in a new way.

    Every swap brings the qubits of the nearest waiting gate closer, so routing always ends.
    """
    caution = 4.0 * rng.random() ** 2 / (device.typical_loss * work.gate_exposure.mean())
    foresight = 0.3 + 0.65 * rng.random()
    jitter = rng.random() ** 2
    haste = 0.2 * rng.random() ** 2

    start, place = start.copy(), start.copy()
    occupant = np.full(len(device.neighbours), NOBODY)
    occupant[place] = np.arange(len(place))
    stretch = np.zeros(len(place), np.int64)
    last = np.full(len(occupant), -1)  # the latest step on each wire
    depth = np.zeros(len(occupant))  # the native gates up to that step
    steps = np.empty((len(kept) + 3 * len(work.pairs), 3), np.int64)
    count = 0
    # The gates that wait for no other, each with a random handicap.
    front, handicap, waiting = np.empty(len(work.pairs), np.int64), np.empty(len(work.pairs)), -1

    # Each gate that is taken moves up to its qubits' current stretch, so the rest stay behind it.
    pairs, chain, run, distance = work.pairs, work.chain.copy(), work.run, device.distance
    replayed = 0
    while True:
        if replayed < len(kept):
            p, q, gate = kept[replayed, 0], kept[replayed, 1], kept[replayed, 2]
            replayed += 1
        else:
            if waiting < 0:
                waiting = _fill_front(pairs, chain, run, stretch, front)
                handicap[:waiting] = jitter * rng.random(waiting)
            if waiting == 0:
                return Route(start, steps[:count], place)
            nearest, least = 0, np.inf
            for slot in range(waiting):
                p, q = place[pairs[front[slot], 0]], place[pairs[front[slot], 1]]
                rank = distance[p, q] + handicap[slot]
                if device.usable[p, q] or work.natives[front[slot]] == 0:
                    # Of the gates that can run now, the one that can start first.
                    rank = max(depth[p], depth[q]) + handicap[slot] - _AT_ONCE
                if rank < least:
                    nearest, least = slot, rank
            gate = front[nearest]
            p, q = place[pairs[gate, 0]], place[pairs[gate, 1]]
            if least < 0:
                waiting -= 1
                front[nearest], handicap[nearest] = front[waiting], handicap[waiting]
            else:
                gate, least, ends = SWAP, np.inf, ((p, q), (q, p))
                for here, goal in ends:
                    for side in range(device.neighbours.shape[1]):
                        there = device.neighbours[here, side]
                        if there in (NOBODY, goal):
                            continue
                        if distance[there, goal] >= distance[here, goal]:
                            continue
                        score, share = jitter * rng.random(), 0.0
                        for old, new in ((here, there), (there, here)):
                            qubit = occupant[old]
                            if qubit == NOBODY:
                                continue
                            share = either(share, work.exposure[qubit, stretch[qubit]])
                            weight = 1.0
                            now = stretch[qubit]
                            stop = min(now + _LOOKAHEAD_IN_RUN, work.length[qubit])
                            for position in range(now, stop):
                                is_later = run[qubit, position] != run[qubit, now]
                                if is_later and position >= now + _LOOKAHEAD:
                                    break
                                ahead = chain[qubit, position]
                                partner = place[pairs[ahead, 0] + pairs[ahead, 1] - qubit]
                                if partner != new and work.natives[ahead]:
                                    score += weight * distance[new, partner]
                                    score -= weight * distance[old, partner]
                                if run[qubit, position + 1] != run[qubit, position]:
                                    weight *= foresight
                        size = 1.0
                        if last[here] == last[there]:
                            size = 0.0 if last[here] < 0 else 1 / 3 if work.merges else 1.0
                        score += size * (1 + caution * share * device.coupler_loss[here, there])
                        score += haste * max(depth[here], depth[there])
                        if score < least:
                            p, q, least = here, there, score

        if gate == SWAP:
            occupant[p], occupant[q] = occupant[q], occupant[p]
            is_free = last[p] < 0 and last[q] < 0  # the qubits may as well start there
            for wire in (p, q):
                if occupant[wire] != NOBODY:
                    place[occupant[wire]] = wire
                    if is_free:
                        start[occupant[wire]] = wire
            if is_free:
                continue
        else:
            for qubit in (occupant[p], occupant[q]):
                now = stretch[qubit]
                chain[qubit, _place_in_run(chain, run, qubit, now, gate)] = chain[qubit, now]
                stretch[qubit] = position = now + 1
                if waiting < 0 or run[qubit, position] in (run[qubit, now], NOBODY):
                    continue
                while run[qubit, position] == run[qubit, now + 1]:
                    ahead = chain[qubit, position]
                    partner = pairs[ahead, 0] + pairs[ahead, 1] - qubit
                    if _place_in_run(chain, run, partner, stretch[partner], ahead) != NOBODY:
                        front[waiting], handicap[waiting] = ahead, jitter * rng.random()
                        waiting += 1
                    position += 1
        if count == len(steps):
            steps = np.concatenate((steps, steps))
        steps[count, 0], steps[count, 1], steps[count, 2] = p, q, gate
        last[p] = last[q] = count
        depth[p] = depth[q] = max(depth[p], depth[q]) + (3 if gate == SWAP else work.natives[gate])
        count += 1


@inlined
def _place_in_run(chain: np.ndarray, run: np.ndarray, qubit: int, now: int, gate: int) -> int:
    """Return where `gate` stands among the gates that a qubit could take next, or NOBODY."""
    position = now
    while chain[qubit, position] != NOBODY and run[qubit, position] == run[qubit, now]:
        if chain[qubit, position] == gate:
            return position
        position += 1
    return NOBODY


@kernel
def _fill_front(
    pairs: np.ndarray, chain: np.ndarray, run: np.ndarray, stretch: np.ndarray, front: np.ndarray
) -> int:
    waiting = 0
    for qubit, now in enumerate(stretch):
        position = now
        while chain[qubit, position] != NOBODY and run[qubit, position] == run[qubit, now]:
            gate = chain[qubit, position]
            partner = pairs[gate, 1]
            is_ready = _place_in_run(chain, run, partner, stretch[partner], gate) != NOBODY
            if partner != qubit and is_ready:
                front[waiting] = gate
                waiting += 1
            position += 1
    return waiting

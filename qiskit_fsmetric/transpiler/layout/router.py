"""A randomised router that would rather move the qubits that carry no signal."""

import numpy as np

from ..._util.jit import kernel
from .model import NOBODY, SWAP, DeviceLosses, Route, Workload, either

_LOOKAHEAD = 5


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

    start, place = start.copy(), start.copy()
    occupant = np.full(len(device.neighbours), NOBODY)
    occupant[place] = np.arange(len(place))
    stretch = np.zeros(len(place), np.int64)
    last = np.full(len(occupant), -1)  # the latest step on each wire
    steps = np.empty((len(kept) + 3 * len(work.pairs), 3), np.int64)
    count = 0
    # The gates that wait for no other, each with a random handicap.
    front, handicap, waiting = np.empty(len(place), np.int64), np.empty(len(place)), -1

    pairs, chain, distance = work.pairs, work.chain, device.distance
    replayed = 0
    while True:
        if replayed < len(kept):
            p, q, gate = kept[replayed, 0], kept[replayed, 1], kept[replayed, 2]
            replayed += 1
        else:
            if waiting < 0:
                waiting = _fill_front(work, stretch, front)
                handicap[:] = jitter * rng.random(len(place))
            if waiting == 0:
                return Route(start, steps[:count], place)
            nearest, least = 0, np.inf
            for slot in range(waiting):
                p, q = place[pairs[front[slot], 0]], place[pairs[front[slot], 1]]
                if device.usable[p, q] or work.natives[front[slot]] == 0:
                    nearest, least = slot, -1.0
                    break
                if distance[p, q] + handicap[slot] < least:
                    nearest, least = slot, distance[p, q] + handicap[slot]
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
                            stop = min(stretch[qubit] + _LOOKAHEAD, work.length[qubit])
                            for position in range(stretch[qubit], stop):
                                ahead = chain[qubit, position]
                                partner = place[pairs[ahead, 0] + pairs[ahead, 1] - qubit]
                                if partner != new and work.natives[ahead]:
                                    score += weight * distance[new, partner]
                                    score -= weight * distance[old, partner]
                                weight *= foresight
                        size = 1.0
                        if last[here] == last[there]:
                            size = 0.0 if last[here] < 0 else 1 / 3 if work.merges else 1.0
                        score += size * (1 + caution * share * device.coupler_loss[here, there])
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
                stretch[qubit] += 1
                ahead = chain[qubit, stretch[qubit]]
                if waiting >= 0 and ahead != NOBODY:
                    partner = pairs[ahead, 0] + pairs[ahead, 1] - qubit
                    if chain[partner, stretch[partner]] == ahead:
                        front[waiting], handicap[waiting] = ahead, jitter * rng.random()
                        waiting += 1
        if count == len(steps):
            steps = np.concatenate((steps, steps))
        steps[count, 0], steps[count, 1], steps[count, 2] = p, q, gate
        last[p] = last[q] = count
        count += 1


@kernel
def _fill_front(work: Workload, stretch: np.ndarray, front: np.ndarray) -> int:
    waiting = 0
    for qubit in range(len(stretch)):
        gate = work.chain[qubit, stretch[qubit]]
        if gate != NOBODY and work.pairs[gate, 0] == qubit:
            partner = work.pairs[gate, 1]
            if work.chain[partner, stretch[partner]] == gate:
                front[waiting] = gate
                waiting += 1
    return waiting

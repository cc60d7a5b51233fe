"""The routes from which a search begins."""

import math

import numpy as np
from qiskit.transpiler.passes.routing.commuting_2q_gate_routing import SwapStrategy

from ..._util.jit import kernel
from .model import DEAD_LOSS, DETOUR, NOBODY, READOUT, SWAP, DeviceLosses, Route, Workload
from .router import finish_route

_NO_STEPS = np.empty((0, 3), np.int64)
_SETTLING_MOVES = 2  # times the cube of the qubits
_MOVES_PER_START = 100_000
_PATH_ATTEMPTS = 200


def route_from(
    work: Workload, device: DeviceLosses, start: np.ndarray, rng: np.random.Generator
) -> Route:
    """Return some route that begins with the qubits on the wires `start`."""
    return finish_route(work, device, start, _NO_STEPS, rng)


def fresh_routes(
    work: Workload, device: DeviceLosses, valid: np.ndarray, count: int, rng: np.random.Generator
) -> list[Route]:
    """Return about `count` routes of all kinds. Each qubit stays on the chip it has in `valid`."""
    qubits = len(valid)
    attraction = np.zeros((qubits, qubits))
    np.add.at(attraction, tuple(work.pairs.T), work.natives * work.gate_exposure)
    attraction += attraction.T
    readout = work.exposure[np.arange(qubits), work.length]
    starts = [_grown(device, attraction, readout, valid, rng) for _ in range(count)]
    # A wide circuit gains more from a few long annealings than from many short ones.
    partners = np.count_nonzero(attraction) / qubits
    moves = min(_SETTLING_MOVES * qubits**3, count * _MOVES_PER_START / 4) / max(1, partners / 4)
    every = max(4, round(moves / _MOVES_PER_START))
    starts[::every] = [_settled(device, attraction, s, int(moves), rng) for s in starts[::every]]
    routes = [route_from(work, device, start, rng) for start in starts]
    if (path := sound_path(device, qubits, rng)) is not None:
        routes.append(route_from(work, device, path, rng))
        routes += _swap_network(work, path)
    return routes


def sound_path(device: DeviceLosses, length: int, rng: np.random.Generator) -> np.ndarray | None:
    """Return a line of `length` wires without an uncalibrated coupler, if one is found."""
    is_sound = device.usable & (device.coupler_loss < DEAD_LOSS)
    path = _walk(is_sound, device.neighbours, length, rng)
    return path if len(path) == length else None


@kernel
def _walk(
    is_sound: np.ndarray, neighbours: np.ndarray, length: int, rng: np.random.Generator
) -> np.ndarray:
    """Depth-first search from random wires, each given a bounded number of steps."""
    path, tried = np.empty(length, np.int64), np.zeros(length, np.int64)
    for _ in range(_PATH_ATTEMPTS):
        is_taken = np.zeros(len(neighbours), np.bool_)
        path[0], tried[0], last = int(rng.random() * len(neighbours)), 0, 0
        for _ in range(100 * length):
            if last == length - 1:
                return path
            wire = path[last]
            is_taken[wire] = tried[last] < neighbours.shape[1]
            if not is_taken[wire]:
                last -= 1
                if last < 0:
                    break
                continue
            ahead = neighbours[wire, tried[last]]
            tried[last] += 1
            if ahead != NOBODY and is_sound[wire, ahead] and not is_taken[ahead]:
                last += 1
                path[last], tried[last] = ahead, 0
    return path[:0]


def _swap_network(work: Workload, path: np.ndarray) -> list[Route]:
    """Route by Qiskit's swap strategy for a line, in which all pairs of qubits meet.

    It is tried where the qubits have long runs of commuting gates, as in QAOA on a dense graph.
    """
    qubits, gates = len(path), len(work.pairs)
    run_count = np.count_nonzero(work.run[:, 1:] != work.run[:, :-1])
    if qubits < 4 or 2 * gates < run_count * max(2, qubits / 8) or not work.natives.all():
        return []
    runs = [
        [chain[run == each].tolist() for each in np.unique(run[run != NOBODY])[::-1]]
        for chain, run in zip(work.chain, work.run, strict=True)
    ]
    strategy = SwapStrategy.from_line(list(range(qubits)))
    at, steps = list(range(qubits)), []

    def take_gates(left: int) -> int:
        first, second = runs[at[left]], runs[at[left + 1]]
        shared = sorted(set(first[-1]) & set(second[-1])) if first and second else []
        for gate in shared:
            ends = (left, left + 1) if work.pairs[gate, 0] == at[left] else (left + 1, left)
            steps.append((path[ends[0]], path[ends[1]], gate))
            for own in (first, second):
                own[-1].remove(gate)
                if not own[-1]:
                    own.pop()
        return len(shared)

    for layer in range(qubits * max(map(len, runs)) + 1):
        for left, right in strategy.swap_layer(layer % 2):
            gates -= take_gates(left)
            if not gates:
                return [Route(path, np.array(steps), path[np.argsort(at)])]
            steps.append((path[left], path[right], SWAP))
            at[left], at[right] = at[right], at[left]
    return []


@kernel
def _grown(
    device: DeviceLosses,
    attraction: np.ndarray,
    readout: np.ndarray,
    valid: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Place the qubits with the most signal first, each near its partners, from a random wire.

    A qubit stays on the chip that holds it in `valid`.
    """
    qubits, wires = len(valid), len(device.distance)
    place, is_free = np.full(qubits, NOBODY), np.ones(wires, np.bool_)
    pull = 1e-6 * attraction.sum(axis=1) * (0.5 + rng.random(qubits))
    jitter = 0.5 * rng.random() ** 2
    for _ in range(qubits):
        qubit = pull.argmax()
        partners = np.flatnonzero((attraction[qubit] > 0) & (place != NOBODY))
        strength = attraction[qubit][partners].sum()
        least = np.inf
        for wire in range(wires):
            if not is_free[wire] or device.distance[valid[qubit], wire] == np.inf:
                continue
            cost = jitter * rng.random()
            for partner in partners:
                cost += (
                    attraction[qubit, partner] / strength * device.distance[place[partner], wire]
                )
            if len(partners):
                reading = readout[qubit] * device.wire_loss[wire, READOUT]
                cost += DETOUR * reading / (strength * device.typical_loss)
            if cost < least:
                place[qubit], least = wire, cost
        is_free[place[qubit]] = False
        pull += attraction[qubit]
        pull[qubit] = -np.inf
    return place


@kernel
def _settled(
    device: DeviceLosses,
    attraction: np.ndarray,
    start: np.ndarray,
    moves: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Anneal a placement, so that the qubits that attract each other lie close together."""
    place, qubits = start.copy(), len(start)
    occupant = np.full(len(device.distance), NOBODY)
    occupant[place] = np.arange(qubits)
    partners = [np.flatnonzero(attraction[qubit]) for qubit in range(qubits)]
    heat = attraction.sum() / np.count_nonzero(attraction)
    for move in range(moves):
        qubit = int(rng.random() * qubits)
        own = partners[qubit]
        anchor = own[int(rng.random() * len(own))] if len(own) and rng.random() < 0.5 else qubit
        old = place[qubit]
        new = device.neighbours[place[anchor], int(rng.random() * device.neighbours.shape[1])]
        if new == NOBODY or device.distance[old, new] == np.inf:
            continue
        other, change = occupant[new], 0.0
        for mover, here, there in ((qubit, old, new), (other, new, old)):
            for partner in partners[mover] if mover != NOBODY else own[:0]:
                if partner not in (qubit, other):
                    away = device.distance[place[partner]]
                    change += attraction[mover, partner] * (away[there] - away[here])
        if change <= -2 * heat * (1 - move / moves) * math.log(rng.random()):
            place[qubit], occupant[new], occupant[old] = new, qubit, other
            if other != NOBODY:
                place[other] = old
    return place

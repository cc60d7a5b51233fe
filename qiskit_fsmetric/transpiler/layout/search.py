"""The search for routes of low loss: annealing and moving in turn, on ever fewer routes."""

import numpy as np

from ..._util.jit import kernel
from .embedding import best_embedding
from .model import (
    DETOUR,
    MODEL_ERROR,
    NOBODY,
    READOUT,
    DeviceLosses,
    Route,
    Workload,
    mirrored,
    model_loss,
    reversed_route,
)
from .router import finish_route

# For each round: the routes that enter it, and the trials that each of them gets.
_ROUNDS = ((48, 80), (16, 250), (6, 600), (3, 1000))
_STARTS = 200
_MOVING_EFFORT = 60_000
_TEMPERATURE = 0.01
_NO_STEPS = np.empty((0, 3), np.int64)


def best_routes(work: Workload, device: DeviceLosses, known: Route, seed: int) -> list[Route]:
    """Return a few routes of low model loss, the best first, given one valid route."""
    routes = [best_embedding(work, device, known, 10 * _MOVING_EFFORT)]
    if not work.natives.any():
        return routes
    rng = np.random.default_rng(seed)
    backward = mirrored(work)
    routes += _ranked(work, device, _fresh_routes(work, device, known.start, rng))
    for entrants, trials in _ROUNDS:
        annealed = [_anneal(work, backward, device, r, trials, rng) for r in routes[:entrants]]
        routes = _ranked(
            work, device, [best_embedding(work, device, r, _MOVING_EFFORT) for r in annealed]
        )
    within_reach = (1 + MODEL_ERROR) * model_loss(work, device, routes[0])
    return [route for route in routes if model_loss(work, device, route) <= within_reach]


def _ranked(work: Workload, device: DeviceLosses, routes: list[Route]) -> list[Route]:
    """Sort routes by their loss, and keep one of those that are the same."""
    by_loss = {round(model_loss(work, device, route), 9): route for route in routes}
    return [by_loss[loss] for loss in sorted(by_loss)]


def _fresh_routes(
    work: Workload, device: DeviceLosses, valid: np.ndarray, rng: np.random.Generator
) -> list[Route]:
    qubits = len(valid)
    attraction = np.zeros((qubits, qubits))
    np.add.at(attraction, tuple(work.pairs.T), work.natives * work.gate_exposure)
    attraction += attraction.T
    readout = work.exposure[np.arange(qubits), work.length]
    starts = (_grown(device, attraction, readout, valid, rng) for _ in range(_STARTS))
    return [finish_route(work, device, start, _NO_STEPS, rng) for start in starts]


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
def _anneal(
    work: Workload,
    backward: Workload,
    device: DeviceLosses,
    route: Route,
    trials: int,
    rng: np.random.Generator,
) -> Route:
    """Keep the first or the last part of a route, route the rest anew, and repeat."""
    loss = model_loss(work, device, route)
    best, least = route, loss
    for trial in range(trials):
        is_reversed = rng.random() < 0.5
        old = reversed_route(route) if is_reversed else route
        start, kept = old.start, int(rng.random() * len(old.steps))
        choice = rng.random()
        if choice < 0.4:
            kept = 0
        if choice < 0.25:
            start = _nudged(device, start, rng)
        new = finish_route(backward if is_reversed else work, device, start, old.steps[:kept], rng)
        new = reversed_route(new) if is_reversed else new
        new_loss = model_loss(work, device, new)
        if new_loss < loss * (1 - _TEMPERATURE * (1 - trial / trials) * np.log(rng.random())):
            route, loss = new, new_loss
            if loss < least:
                best, least = route, loss
    return best


@kernel
def _nudged(device: DeviceLosses, start: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Move one qubit next to another, or to itself, in exchange for whatever is there."""
    qubit = int(rng.random() * len(start))
    anchor = start[qubit if rng.random() < 0.5 else int(rng.random() * len(start))]
    wire = device.neighbours[anchor, int(rng.random() * device.neighbours.shape[1])]
    if wire == NOBODY or device.distance[start[qubit], wire] == np.inf:
        return start
    place = np.where(start == wire, start[qubit], start)
    place[qubit] = wire
    return place

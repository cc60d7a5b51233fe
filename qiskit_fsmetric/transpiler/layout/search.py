"""The search for routes of low loss: annealing and moving in turn, on ever fewer routes."""

import math

import numpy as np

from ..._util.jit import kernel
from ..._util.threads import map_chunks
from .embedding import best_embedding
from .model import (
    MODEL_ERROR,
    NOBODY,
    DeviceLosses,
    Route,
    Workload,
    mirrored,
    model_loss,
    reversed_route,
)
from .router import finish_route
from .starts import fresh_routes

# For each round: the routes that enter it, and the trials that each of them gets.
_ROUNDS = ((48, 80), (16, 250), (6, 600), (3, 1000))
_STARTS = 200
_MOVING_EFFORT = 30_000
# Routes of up to this many steps get all of those trials, and longer ones the same work.
_FULL_SEARCH_STEPS = 150
_TEMPERATURE = 0.01


def best_routes(
    work: Workload, device: DeviceLosses, known: Route, seed: int, effort: float = 1.0
) -> list[Route]:
    """Return a few routes of low model loss, the best first, given one valid route.

    `effort` scales the work, which does not grow with the circuit.
    """
    routes = [best_embedding(work, device, known, int(10 * _MOVING_EFFORT * math.sqrt(effort)))]
    if not work.natives.any():
        return routes
    # The routes and the trials of each share what is to be saved.
    share = math.sqrt(effort * min(1.0, _FULL_SEARCH_STEPS / len(known.steps)))
    rng = np.random.default_rng(seed)
    fresh = fresh_routes(work, device, known.start, math.ceil(share * _STARTS), rng)
    routes += _ranked(work, device, fresh)
    for entrants, trials in _ROUNDS:
        entering = routes[: max(2, round(share * entrants))]
        routes = _ranked(work, device, _improved(work, device, entering, share * trials, rng))
    within_reach = (1 + MODEL_ERROR) * model_loss(work, device, routes[0])
    return [route for route in routes if model_loss(work, device, route) <= within_reach]


def _improved(
    work: Workload,
    device: DeviceLosses,
    routes: list[Route],
    trials: float,
    rng: np.random.Generator,
) -> list[Route]:
    backward, streams = mirrored(work), rng.spawn(len(routes))

    def improve(index: int, _: int) -> Route:
        route = _anneal(work, backward, device, routes[index], math.ceil(trials), streams[index])
        return best_embedding(work, device, route, _MOVING_EFFORT)

    return map_chunks(improve, len(routes), 1)


def _ranked(work: Workload, device: DeviceLosses, routes: list[Route]) -> list[Route]:
    """Sort routes by their loss, and keep one of those that are the same."""
    by_loss = {round(model_loss(work, device, route), 9): route for route in routes}
    return [by_loss[loss] for loss in sorted(by_loss)]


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

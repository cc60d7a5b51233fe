"""Moving a routed circuit, as it is, to the part of the device that costs it the least signal."""

import heapq

import numpy as np

from ..._util.jit import kernel
from .model import DEAD_LOSS, NOBODY, SWAP, DeviceLosses, Route, Workload, tally


def best_embedding(work: Workload, device: DeviceLosses, route: Route, effort: int) -> Route:
    """Return the best copy of `route` that `effort` steps of branch and bound find."""
    step_weight, wire_weight = tally(work, device, route)
    gates = route.steps[:, 2]
    needs_coupler = (gates == SWAP) | (work.natives[gates] > 0)
    first, second = route.steps[needs_coupler, :2].T
    linked = np.zeros(device.usable.shape, bool)
    linked[first, second] = linked[second, first] = True
    weight = np.zeros(linked.shape)
    np.add.at(weight, (first, second), step_weight[needs_coupler])
    weight += weight.T

    importance = weight.sum(axis=1) * device.typical_loss
    importance += wire_weight @ np.median(device.wire_loss, axis=0)
    order = _heaviest_first(np.union1d(route.start, route.steps[:, :2]), linked, importance)
    among = np.ix_(order, order)
    costs = wire_weight[order] @ device.wire_loss.T
    image = np.full(len(linked), NOBODY)
    image[order] = _embed(device, linked[among], weight[among], costs, order, effort)
    steps = np.column_stack([image[route.steps[:, :2]], gates])
    return Route(image[route.start], steps, image[route.end])


def _heaviest_first(wires: np.ndarray, linked: np.ndarray, importance: np.ndarray) -> np.ndarray:
    """Order wires so that each but the first of a connected part follows a neighbour."""
    order: dict[int, None] = {}
    for root in wires[np.argsort(-importance[wires], kind="stable")]:
        border = [(0.0, root)]
        while border:
            wire = heapq.heappop(border)[1]
            if wire not in order:
                order[wire] = None
                for neighbour in np.flatnonzero(linked[wire]):
                    heapq.heappush(border, (-importance[neighbour], neighbour))
    return np.array(list(order))


@kernel
def _embed(
    device: DeviceLosses,
    linked: np.ndarray,
    weight: np.ndarray,
    costs: np.ndarray,
    known: np.ndarray,
    effort: int,
) -> np.ndarray:
    """Find wires for the nodes of a weighted graph that cost less than the wires `known`."""
    nodes, wires = costs.shape
    earlier = np.full((nodes, device.neighbours.shape[1] + 1), NOBODY)
    at_least = np.zeros(nodes + 1)  # a lower bound on the cost of the nodes from each one on
    cheapest = np.where(device.usable, device.coupler_loss, np.inf).min()
    best, least = known.copy(), 0.0
    for node in range(nodes - 1, -1, -1):
        at_least[node] = at_least[node + 1] + costs[node].min()
        least += costs[node, known[node]]
        for slot, other in enumerate(np.flatnonzero(linked[node, :node])):
            earlier[node, slot] = other
            at_least[node] += weight[node, other] * cheapest
            each = device.coupler_loss[known[node], known[other]]
            least += weight[node, other] * each if each < DEAD_LOSS else np.inf

    image, taken = np.full(nodes, NOBODY), np.zeros(wires, np.bool_)
    # Each node's untried wires with the cost so far, the cheapest last.
    options, totals = np.empty((nodes, wires), np.int64), np.empty((nodes, wires))
    untried = np.zeros(nodes, np.int64)
    node, cost, allowance = 0, 0.0, 0
    while True:
        anchor = earlier[node, 0]
        for index in range(wires if anchor == NOBODY else device.neighbours.shape[1]):
            wire = index if anchor == NOBODY else device.neighbours[image[anchor], index]
            if wire == NOBODY or taken[wire]:
                continue
            total, slot = cost + costs[node, wire], 0
            while earlier[node, slot] != NOBODY:
                other = earlier[node, slot]
                each = device.coupler_loss[wire, image[other]]
                is_sound = device.usable[wire, image[other]] and each < DEAD_LOSS
                total += weight[node, other] * each if is_sound else np.inf
                slot += 1
            slot = untried[node]
            while slot and totals[node, slot - 1] < total:
                options[node, slot] = options[node, slot - 1]
                totals[node, slot] = totals[node, slot - 1]
                slot -= 1
            options[node, slot], totals[node, slot] = wire, total
            untried[node] += 1

        while True:
            if image[node] != NOBODY:
                taken[image[node]], image[node] = False, NOBODY
            slot = untried[node] - 1
            is_spent = slot < 0 or (node > 0 and allowance <= 0)
            if is_spent or totals[node, slot] + at_least[node + 1] >= least:
                untried[node] = 0
                if node == 0:
                    return best
                node -= 1
                continue
            # Every place for the first node gets its turn, however hopeless the one before.
            allowance = effort // wires if node == 0 else allowance - 1
            untried[node], cost = slot, totals[node, slot]
            image[node], taken[options[node, slot]] = options[node, slot], True
            if node < nodes - 1:
                node += 1
                break
            best, least = image.copy(), cost

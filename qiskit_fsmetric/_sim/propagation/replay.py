"""Evaluates recorded graphs, and their adjoints, with eight rows in the SIMD lanes."""

import numpy as np

from ..._util.jit import inlined, kernel
from ..._util.simd import LANES, at, load, splat, store
from .graph import ARRIVING, LEVEL, ROTATION, STAYING


@inlined
def _aligned(vectors: int) -> np.ndarray:
    """Room for vectors, none of which straddles two cache lines."""
    room = np.empty(LANES * (vectors + 1))
    skipped = -np.int64(room.ctypes.data) % 64 // 8
    return room[skipped : skipped + LANES * vectors]


@inlined
def _forward(
    links: np.ndarray,
    scales: np.ndarray,
    cosines: np.ndarray,
    sines: np.ndarray,
    masks: np.ndarray,
    nodes: np.ndarray,
) -> None:
    store(nodes, 0, splat(0.0))
    store(nodes, LANES, splat(1.0))
    for node in range(2, len(links)):
        rotation = LANES * at(links, 4 * node + ROTATION)
        staying = load(nodes, LANES * at(links, 4 * node + STAYING))
        stayed = load(cosines, rotation) * splat(at(scales, 2 * node)) * staying
        arriving = LANES * at(links, 4 * node + ARRIVING)
        if arriving:
            mask = load(masks, LANES * at(links, 4 * node + LEVEL))
            scale = load(sines, rotation) * splat(at(scales, 2 * node + 1)) * mask
            store(nodes, LANES * node, stayed + scale * load(nodes, arriving))
        else:
            store(nodes, LANES * node, stayed)


@inlined
def _backward(
    links: np.ndarray,
    scales: np.ndarray,
    cosines: np.ndarray,
    sines: np.ndarray,
    nodes: np.ndarray,
    adjoints: np.ndarray,
    by_angle: np.ndarray,
) -> None:
    """Add to `by_angle`, given the last node's adjoint. The others are zero, before and after."""
    by_cosine, by_sine = splat(0.0), splat(0.0)
    for node in range(len(links) - 1, 1, -1):
        rotation = LANES * at(links, 4 * node + ROTATION)
        cosine, sine = load(cosines, rotation), load(sines, rotation)
        adjoint = load(adjoints, LANES * node)
        store(adjoints, LANES * node, splat(0.0))
        staying = LANES * at(links, 4 * node + STAYING)
        stayed = adjoint * splat(at(scales, 2 * node))
        by_cosine = by_cosine + stayed * load(nodes, staying)
        store(adjoints, staying, load(adjoints, staying) + stayed * cosine)
        arriving = LANES * at(links, 4 * node + ARRIVING)
        if arriving:
            arrived = adjoint * splat(at(scales, 2 * node + 1))
            by_sine = by_sine + arrived * load(nodes, arriving)
            store(adjoints, arriving, load(adjoints, arriving) + arrived * sine)
        if node == 2 or LANES * at(links, 4 * (node - 1) + ROTATION) != rotation:
            slope = by_sine * cosine - by_cosine * sine
            store(by_angle, rotation, load(by_angle, rotation) + slope)
            by_cosine, by_sine = splat(0.0), splat(0.0)


@kernel
def replay(
    links: np.ndarray,
    scales: np.ndarray,
    bounds: np.ndarray,
    cosines: np.ndarray,
    sines: np.ndarray,
    masks: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the terms' values, and the gradient of their weighted sum by the angles.

    Args:
        links: The nodes of several terms, one after the other.
        scales: Of the same nodes.
        bounds: Where each term's nodes start, and where the last one's end.
        cosines: (blocks, rotations + 1, lanes).
        sines: The same.
        masks: (levels, lanes): 1 where a lane includes the branches of a level. For a gradient,
            every lane must include all.
        weights: (blocks, terms, lanes), or no blocks for no gradient.
    """
    terms, longest = len(bounds) - 1, 0
    for term in range(terms):
        longest = max(longest, bounds[term + 1] - bounds[term])
    nodes, adjoints = _aligned(longest), _aligned(longest if len(weights) else 0)
    adjoints[:] = 0
    values = np.empty((len(cosines), terms, LANES))
    by_angle = np.zeros((len(weights), cosines.shape[1], LANES))
    for term in range(terms):
        start, stop = bounds[term], bounds[term + 1]
        own_links, own_scales, last = links[start:stop], scales[start:stop], stop - start - 1
        for block in range(len(cosines)):
            cosine, sine, place = cosines[block], sines[block], LANES * (block * terms + term)
            _forward(own_links, own_scales, cosine, sine, masks, nodes)
            store(values, place, load(nodes, LANES * last))
            if len(weights):
                store(adjoints, LANES * last, load(weights, place))
                _backward(own_links, own_scales, cosine, sine, nodes, adjoints, by_angle[block])
    return values, by_angle

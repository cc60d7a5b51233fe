"""Turns a search's log into the arithmetic that gives the term's value at any angles.

Only strings with a descendant that ends without an X-part count, and these are few. Each change of
such a string's coefficient becomes a node: cos φ · a · (one node) + sin φ · b · (another). The
scales a and b hold signs and the noise since those nodes. Node 0 is zero, node 1 is one, and the
last is the value. Drift and the final sum use a further "rotation" with cos φ = sin φ = 1.
"""

import numpy as np

from ..._util.jit import kernel, variable
from .cone import Cone
from .search import CHILD, LEVELS, MARK, PARENT
from .steps import Steps
from .strings import read_codes, widened

ROTATION, STAYING, ARRIVING, LEVEL = range(4)
"""The columns of a node's links."""

NODE_BYTES = 32 + 2 * 64
"""A node's links and scales, and its value and adjoint in a replay."""


@kernel
def prune(log: np.ndarray, starts: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
    """Return the last step at which each string is of use, or −1, and unmark the idle branches."""
    last_use = np.empty(len(diagonal), np.int32)
    for name in range(len(diagonal)):
        last_use[name] = len(starts) if diagonal[name] else -1
    for position in range(len(starts) - 2, -1, -1):
        for branch in range(starts[position], starts[position + 1]):
            if last_use[log[branch, CHILD]] > position:
                last_use[log[branch, PARENT]] = max(last_use[log[branch, PARENT]], position)
            else:
                log[branch, MARK] = -1
    return last_use


@kernel
def make_nodes(
    steps: Steps,
    cone: Cone,
    unit: int,
    log: np.ndarray,
    starts: np.ndarray,
    last_use: np.ndarray,
    most_nodes: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the links (nodes, 4) and scales (nodes, 2); none if they would be too many.

    `unit` is the number of the further rotation. `last_use` is used up.
    """
    words, useful = len(cone.term), 1
    for name in range(len(last_use)):
        useful += last_use[name] >= 0
    # The strings in use fill the first columns. `column` finds them by name.
    strings, codes = np.empty((words, useful), np.uint64), np.empty(useful, np.uint8)
    names, nodes, factors = np.zeros(useful, np.int32), np.ones(useful, np.int32), np.ones(useful)
    column = np.full(len(last_use), -1, np.int32)
    arrivals, arrival_scales = np.empty((useful, 3), np.int32), np.empty(useful)
    for word in range(words):
        strings[word, 0] = cone.term[word]
    column[0] = 0
    count = variable(last_use[0] >= 0)
    links, scales = np.zeros((256, 4), np.int32), np.zeros((256, 2))
    size = 2

    for position in range(len(cone.steps)):
        step = cone.steps[position]
        arriving = 0
        for branch in range(starts[position], starts[position + 1]):
            mark, child = log[branch, MARK], log[branch, CHILD]
            if mark < 0:
                continue
            parent = column[log[branch, PARENT]]
            if column[child] < 0:
                column[child], names[count], nodes[count] = count, child, 0
                for word in range(words):
                    strings[word, count] = strings[word, parent] ^ cone.generators[position, word]
                count += 1
            arrivals[arriving, 0], arrivals[arriving, 1] = child, nodes[parent]
            arrivals[arriving, 2] = mark >> 1
            arrival_scales[arriving] = factors[parent] * (1 - 2 * (mark & 1))
            arriving += 1
        for branch in range(starts[position], starts[position + 1] if arriving else 0):
            name = log[branch, PARENT]
            if last_use[name] == position and log[branch, MARK] >= 0:
                gap, count = column[name], count - 1
                names[gap], nodes[gap], factors[gap] = names[count], nodes[count], factors[count]
                column[names[gap]] = gap
                for word in range(words):
                    strings[word, gap] = strings[word, count]

        if size + 2 * count + 1 > len(links):
            if size > most_nodes:
                return links[:0], scales[:0]
            rows = 2 * (size + 2 * count + 1)
            links, scales = widened(links, rows), widened(scales, rows)
        read_codes(cone.probes[position], strings, codes[:count])
        rotation = steps.rotations[step]
        if rotation == unit:
            for i in range(count):
                factors[i] *= steps.fidelities[step, codes[i]]
        for k in range(arriving):
            i = column[arrivals[k, 0]]
            links[size, ROTATION], links[size, STAYING] = rotation, nodes[i]
            links[size, ARRIVING], links[size, LEVEL] = arrivals[k, 1], arrivals[k, 2]
            scales[size, 0] = factors[i]
            scales[size, 1] = arrival_scales[k] * (steps.drifts[step] if rotation == unit else 1.0)
            nodes[i], factors[i], codes[i] = size, 1.0, 0
            size += 1
        for i in range(count if rotation != unit else 0):
            if codes[i]:
                links[size, ROTATION], links[size, STAYING] = rotation, nodes[i]
                links[size, ARRIVING], links[size, LEVEL] = 0, 0
                scales[size, 0], scales[size, 1] = factors[i], 0.0
                nodes[i], factors[i] = size, 1.0
                size += 1

    for i in range(max(count, 1)):
        links[size, ROTATION], links[size, STAYING] = unit, size - 1 if i else 0
        links[size, ARRIVING], links[size, LEVEL] = nodes[i] if count else 0, LEVELS - 1
        scales[size, 0], scales[size, 1] = 1.0, factors[i]
        size += 1
    return links[:size], scales[:size]

"""Parts of a device on which to synthesise, and the order of the qubits on them."""

import numpy as np

from ..._util.jit import kernel
from ..layout.model import DEAD_LOSS, DeviceLosses
from ..layout.starts import sound_path
from .beam import MAX_QUBITS, Patch

_ATTEMPTS = 24
_MOST_SHAPES = 4
_ORDERING_SWAPS = 6  # for each pair of qubits


def patches(device: DeviceLosses, qubits: int, rng: np.random.Generator) -> list[Patch]:
    """Return a line and the most compact shapes that the device's sound couplers offer.

    Only the shape counts, since the layout moves the finished circuit to its best place.
    """
    is_sound = device.usable & (device.coupler_loss < DEAD_LOSS)
    found = [_grown(is_sound, qubits, rng) for _ in range(_ATTEMPTS)]
    by_spread = {_spread(is_sound[np.ix_(w, w)]): w for w in found if len(w) == qubits}
    shapes = [by_spread[spread] for spread in sorted(by_spread)][: _MOST_SHAPES - 1]
    path = sound_path(device, qubits, rng)
    if path is not None and _spread(is_sound[np.ix_(path, path)]) not in sorted(by_spread)[:3]:
        shapes.insert(0, path)
    couplers = [np.argwhere(np.triu(is_sound[np.ix_(wires, wires)])).copy() for wires in shapes]
    return [Patch(w, c, _gate_counts(qubits, c)) for w, c in zip(shapes, couplers, strict=True)]


def _grown(is_sound: np.ndarray, qubits: int, rng: np.random.Generator) -> np.ndarray:
    wires = [int(rng.integers(len(is_sound)))]
    while len(wires) < qubits:
        links = is_sound[wires].sum(axis=0).astype(float)
        links[wires] = 0
        if not links.any():
            break
        wires.append(int(np.argmax(links * (1 + rng.random(len(links))))))
    return np.array(wires)


def _spread(coupled: np.ndarray) -> int:
    """The sum of all distances, which tells most shapes apart."""
    near = np.eye(len(coupled), dtype=bool)
    total = 0
    while not near.all():
        total += int((~near).sum())
        near = near | near @ coupled
    return total


@kernel
def _gate_counts(qubits: int, couplers: np.ndarray) -> np.ndarray:
    """One gate for each edge of a support's Steiner tree, and one for each gap in it."""
    neighbours = np.zeros(qubits, np.int64)
    for p, q in couplers:
        neighbours[p] |= 1 << q
        neighbours[q] |= 1 << p
    ones, tree = np.zeros(1 << qubits, np.int8), np.full(1 << qubits, qubits + 1, np.int8)
    for support in range(1, 1 << qubits):
        ones[support] = ones[support >> 1] + (support & 1)
        for qubit in range(qubits):
            rest = support & ~(1 << qubit)
            is_joined = rest != support and tree[rest] <= qubits and neighbours[qubit] & rest
            if is_joined or not rest:
                tree[support] = ones[support]
    for qubit in range(qubits):
        for support in range(1 << qubits):
            tree[support] = min(tree[support], tree[support | 1 << qubit])
    for support in range(1 << qubits):
        tree[support] = 2 * tree[support] - ones[support] - 1
    tree[0] = 0
    return tree


@kernel
def arranged(
    strings: np.ndarray, weights: np.ndarray, patch: Patch, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Order the qubits so that the first strings, which have `weights`, take few gates.

    Returns the qubit at each place of the patch, and the strings on those places.
    """
    qubits = len(patch.wires)
    occupant, least = np.arange(qubits), np.inf
    for trial in range(2 * qubits + _ORDERING_SWAPS * qubits**2 // 2):
        p, q = int(rng.random() * qubits), int(rng.random() * qubits)
        cost = 0.0
        for k in range(len(weights)):
            string = _exchanged(strings[k], p, q)
            cost += weights[k] * patch.gates[(string | string >> MAX_QUBITS) % (1 << MAX_QUBITS)]
        if cost <= least or trial < 2 * qubits:  # The first trials shuffle.
            least, occupant[p], occupant[q] = cost, occupant[q], occupant[p]
            strings = exchanged(strings, p, q)
    return occupant, strings


@kernel
def exchanged(strings: np.ndarray, p: int, q: int) -> np.ndarray:
    """Return the strings with two qubits exchanged."""
    return np.array([_exchanged(string, p, q) for string in strings])


@kernel
def _exchanged(string: int, p: int, q: int) -> int:
    differ = (string >> p ^ string >> q) & (1 | 1 << MAX_QUBITS)
    return string ^ differ << p ^ differ << q

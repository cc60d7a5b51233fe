"""Reading a source of noise into the loss model."""

import math
from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import shortest_path

from ..._noise import Fidelities, NoiseSource
from .model import DEAD_LOSS, DETOUR, LEAST_LOSS, NOBODY, PULSE, DeviceLosses

_SHORT_WAIT = 1e-7  # seconds


def read_device(source: NoiseSource) -> DeviceLosses:
    target = source.target
    wires = target.num_qubits
    loss, time = np.full((wires, wires), np.inf), np.zeros((wires, wires))
    for name, gates in target.items():
        is_global = None in gates and target.operation_from_name(name).num_qubits == 2
        for pair in combinations(range(wires), 2) if is_global else filter(None, gates):
            if len(pair) != 2:
                continue
            if (own := max(_loss(source.gate(name, pair)), LEAST_LOSS)) < loss[pair]:
                loss[pair] = loss[pair[::-1]] = own
                time[pair] = time[pair[::-1]] = source.duration(name, pair)
    coupled = np.isfinite(loss)
    loss[~coupled] = 0.0
    typical = float(np.median(loss[coupled])) if coupled.any() else LEAST_LOSS
    pulse = next((name for name in ("sx", "rx", "u", "u3", "r") if name in target), "x")
    wire_loss = np.array([_wire_loss(source, wire, pulse) for wire in range(wires)])
    # A coupler is of no use without the one-qubit gates at its ends.
    is_dead = wire_loss[:, PULSE] >= DEAD_LOSS
    loss[coupled & (is_dead | is_dead[:, None])] = DEAD_LOSS
    length = np.where(coupled, 1 + DETOUR * np.minimum(loss / typical, 8), 0.0)
    length[loss >= DEAD_LOSS] = wires
    distance = shortest_path(length, directed=False)

    neighbours = np.full((wires, coupled.sum(axis=1).max(initial=1)), NOBODY)
    for wire, row in enumerate(coupled):
        neighbours[wire, : row.sum()] = np.flatnonzero(row)
    usable = coupled & (length <= distance)
    pulse_time = float(np.median([source.duration(pulse, (wire,)) for wire in range(wires)]))
    return DeviceLosses(neighbours, loss, time, wire_loss, pulse_time, typical, distance, usable)


def _wire_loss(source: NoiseSource, wire: int, pulse: str) -> tuple[float, float, float]:
    idling = _loss(source.idle(wire, _SHORT_WAIT)) / _SHORT_WAIT
    return _loss(source.readout(wire)), idling, _loss(source.gate(pulse, (wire,)))


def _loss(fidelities: Fidelities) -> float:
    """The loss of variance, if every Pauli passes through the channel equally often."""
    losses = [-2 * math.log(abs(f)) if f else math.inf for f in fidelities[1:]]
    return min(math.fsum(losses) / max(len(losses), 1), DEAD_LOSS)

"""A first-order model of the loss −ln(retained) of a routed circuit, fast enough for a search.

A noise channel with the Pauli fidelity f, and that a share s of the gradient variance passes
through, adds about −2·s·ln f to the loss. The share s is the channel's exposure.
"""

from typing import NamedTuple

import numpy as np

from ..._util.jit import kernel

SWAP = -1
NOBODY = -1
# Columns of `DeviceLosses.wire_loss`.
READOUT, IDLE, PULSE = range(3)
# The length of a coupler is 1, and this much more for each multiple of the typical loss.
DETOUR = 0.1
# The typical relative error of the model's loss.
MODEL_ERROR = 0.1
# An uncalibrated gate costs more than any detour, even where no signal travels.
DEAD_LOSS = 100.0
# Where a device reports no error, fewer gates are still better.
LEAST_LOSS = 1e-6


class DeviceLosses(NamedTuple):
    """Losses at full exposure, and distances that grow with the error on the way."""

    neighbours: np.ndarray  # (wires, highest degree), padded with NOBODY
    coupler_loss: np.ndarray  # (wires, wires), per native gate
    coupler_time: np.ndarray  # (wires, wires)
    wire_loss: np.ndarray  # (wires, 3): per readout, per second of idling, per pulse
    pulse_time: float
    typical_loss: float
    distance: np.ndarray  # (wires, wires)
    usable: np.ndarray  # (wires, wires): coupled, and not dead unless there is no way round


class Workload(NamedTuple):
    """A circuit's two-qubit gates. Stretch k of a qubit is the time before its k-th gate."""

    pairs: np.ndarray  # (gates, 2)
    natives: np.ndarray  # (gates,) native gates needed; 0 only orders its qubits, as a barrier does
    gate_exposure: np.ndarray  # (gates,)
    chain: np.ndarray  # (qubits, stretches): the gate that ends each stretch, or NOBODY
    run: np.ndarray  # (qubits, stretches): equal for neighbours in `chain` that commute
    length: np.ndarray  # (qubits,) gates on each qubit
    exposure: np.ndarray  # (qubits, stretches)
    pulses: np.ndarray  # (qubits, stretches) one-qubit pulses
    merges: bool  # whether optimization will merge a swap with a gate on the same pair


class Route(NamedTuple):
    start: np.ndarray  # (qubits,) the wire of each qubit
    steps: np.ndarray  # (steps, 3): two wires, and a gate's index or SWAP
    end: np.ndarray


def mirrored(work: Workload) -> Workload:
    """Return the workload run backwards in time."""
    chain, run, exposure, pulses = map(np.copy, (work.chain, work.run, work.exposure, work.pulses))
    for qubit, length in enumerate(work.length):
        for table, more in ((chain, 0), (run, 0), (exposure, 1), (pulses, 1)):
            table[qubit, : length + more] = table[qubit, : length + more][::-1]
    return work._replace(chain=chain, run=run, exposure=exposure, pulses=pulses)


def dead_steps(work: Workload, device: DeviceLosses, route: Route) -> int:
    """Count the gates and swaps of a route that lie on uncalibrated couplers."""
    first, second, gates = route.steps.T
    needs_coupler = np.append(work.natives, 3)[gates] > 0  # SWAP reads the last entry
    return int((needs_coupler & (device.coupler_loss[first, second] >= DEAD_LOSS)).sum())


@kernel
def reversed_route(route: Route) -> Route:
    """Return the same route for the mirrored workload."""
    return Route(route.end, route.steps[::-1].copy(), route.start)


@kernel
def either(first: float, second: float) -> float:
    """Return the exposure of a pair of qubits, as if the two were independent."""
    return first + second - first * second


@kernel
def tally(work: Workload, device: DeviceLosses, route: Route) -> tuple[np.ndarray, np.ndarray]:
    """Return what multiplies each step's `coupler_loss`, and each entry of `wire_loss`.

    The walk runs from the end, which schedules every gate as late as possible.
    """
    wires = len(device.neighbours)
    step_weight = np.zeros(len(route.steps))
    wire_weight = np.zeros((wires, 3))
    exposure = np.zeros(wires)
    clock = np.zeros(wires)
    unmerged = np.full(wires, -1)  # the step last seen on each wire, while it can still merge
    stretch = work.length.copy()
    occupant = np.full(wires, NOBODY)
    for qubit, wire in enumerate(route.end):
        occupant[wire] = qubit
        exposure[wire] = work.exposure[qubit, stretch[qubit]]
        wire_weight[wire, READOUT] = exposure[wire]
        wire_weight[wire, PULSE] = exposure[wire] * work.pulses[qubit, stretch[qubit]]
        clock[wire] = work.pulses[qubit, stretch[qubit]] * device.pulse_time
    for step in range(len(route.steps) - 1, -1, -1):
        p, q, gate = route.steps[step, 0], route.steps[step, 1], route.steps[step, 2]
        natives = 3 if gate == SWAP else work.natives[gate]
        other = unmerged[p] if work.merges and unmerged[p] == unmerged[q] else -1
        unmerged[p] = unmerged[q] = step if natives else -1
        if other >= 0 and natives and (gate == SWAP) != (route.steps[other, 2] == SWAP):
            # A gate and a swap together need one native gate more than the gate alone.
            alone = work.natives[max(gate, route.steps[other, 2])]
            natives = min(alone + 1, 3) - (alone if gate == SWAP else 3)
            unmerged[p] = unmerged[q] = -1
        share = either(exposure[p], exposure[q]) if gate == SWAP else work.gate_exposure[gate]
        step_weight[step] = natives * share
        start = max(clock[p], clock[q])
        for wire in (p, q):
            wire_weight[wire, IDLE] += exposure[wire] * (start - clock[wire])
            wire_weight[wire, PULSE] += natives * (exposure[p] + exposure[q]) / 2
            clock[wire] = start + natives * (device.coupler_time[p, q] + device.pulse_time)
        if gate == SWAP:
            occupant[p], occupant[q] = occupant[q], occupant[p]
            exposure[p], exposure[q] = exposure[q], exposure[p]
            continue
        for wire in (p, q):
            qubit = occupant[wire]
            stretch[qubit] -= 1
            exposure[wire] = work.exposure[qubit, stretch[qubit]]
            wire_weight[wire, PULSE] += exposure[wire] * work.pulses[qubit, stretch[qubit]]
            clock[wire] += work.pulses[qubit, stretch[qubit]] * device.pulse_time
    return step_weight, wire_weight


@kernel
def model_loss(work: Workload, device: DeviceLosses, route: Route) -> float:
    step_weight, wire_weight = tally(work, device, route)
    loss = 0.0
    for step, weight in enumerate(step_weight):
        each = device.coupler_loss[route.steps[step, 0], route.steps[step, 1]]
        loss += DEAD_LOSS if weight and each >= DEAD_LOSS else weight * each
    for wire in range(len(wire_weight)):
        for kind in range(3):
            loss += wire_weight[wire, kind] * device.wire_loss[wire, kind]
    return loss

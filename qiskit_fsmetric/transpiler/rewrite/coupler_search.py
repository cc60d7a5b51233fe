"""Synthesis of a small network directly on a device's couplers, so that it needs no routing."""

import itertools
import math
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ..._ir import Pauli
from ..._util.threads import map_chunks
from ..layout.model import IDLE, PULSE, READOUT, DeviceLosses
from .beam import GATE, MAX_QUBITS, Patch, Tactics, closing_moves, measuring_cost, replay, search
from .network import Network
from .patches import arranged, exchanged, patches

MAX_ROTATIONS = 8000
# For each round: how many set-ups enter it, the widest beam, its share of the work, and whether
# it varies the best set-ups so far or gives them a wider beam.
_ROUNDS = (
    (128, 4, 0.2, False),
    *[(48, 8, 0.1, True)] * 4,
    (12, 96, 0.2, False),
    (3, 600, 0.2, False),
)
_PARENTS = 6
_WORK = 1.5e9  # about two seconds of one core
_TYPICAL_EXPOSURE = 0.7
_KEPT = 3


class Synthesis(NamedTuple):
    """A circuit for a network, as the events of the search."""

    events: np.ndarray  # on the network's own qubits and rotations
    wires: np.ndarray  # where each qubit lies on the device


class _Setup(NamedTuple):
    patch: Patch
    occupant: np.ndarray
    strings: np.ndarray  # the rotations, then the terms
    tactics: Tactics


class _Found(NamedTuple):
    cost: float  # an estimate of ln(QPU time), up to a constant
    gates: int
    setup: _Setup
    moves: np.ndarray


def search_couplers(
    network: Network, device: DeviceLosses, seed: int, effort: float, *, measured: bool = True
) -> list[Synthesis]:
    """Return the best few circuits found, or none if the network is too large for the search.

    Unless the observables are `measured`, the circuits cover only the qubits that are rotated.
    """
    terms = network.terms if measured else []
    used = max(((x | z).bit_length() for x, z, _ in network.paulis), default=0)
    qubits = network.num_qubits if measured else used
    if not 0 < qubits <= MAX_QUBITS or not 0 < len(network.paulis) <= MAX_ROTATIONS:
        return []
    rng = np.random.default_rng(seed)
    if not (shapes := patches(device, qubits, rng)):
        return []
    problem = _Problem(network, terms, device)

    # A step of one member of the beam rates a window of rotations on each coupler.
    count, couplers = len(network.paulis), max(len(shape.couplers) for shape in shapes)
    step_work = count + (couplers + 1) * (60 + 4 * min(count, 60))
    steps, most_gates = count * (1 + qubits / 8), 2 * qubits * count + 8
    found: list[_Found] = []
    for entrants, widest, share, varies in _ROUNDS:
        members = effort * share * _WORK / (steps * step_work)
        entrants = min(math.ceil(entrants * effort**0.5), int(members / math.sqrt(widest)))
        if not found:
            setups = [problem.setup(shapes[k % len(shapes)], rng) for k in range(max(entrants, 1))]
        elif varies:
            parents = itertools.cycle(found[:_PARENTS])
            setups = [problem.varied(next(parents).setup, rng) for _ in range(entrants)]
        else:
            setups = [each.setup for each in found[: max(entrants, 1)]]
        width = int(min(max(members / max(len(setups), 1), 1), widest))
        found = sorted(found + problem.solve_all(setups, width, most_gates), key=attrgetter("cost"))
        # Each set-up goes on with its best circuit alone.
        found = [*{id(each.setup): each for each in reversed(found)}.values()]
        found.sort(key=attrgetter("cost"))
        if not found:
            return []
        steps = found[0].gates + 1
        most_gates = int(1.3 * steps) + 8
    best = [*found[:_KEPT], min(found, key=lambda each: each.gates)]
    closed = [problem.closed(each) for each in best[: max(1, round(len(best) * effort))]]
    distinct = {round(each.cost, 9): each for each in closed}
    return [problem.synthesis(distinct[cost]) for cost in sorted(distinct)]


class _Problem:
    """A network's strings in the order of their layers, and the losses of a typical patch."""

    def __init__(self, network: Network, terms: list[Pauli], device: DeviceLosses) -> None:
        x, z = (np.array([pauli[part] for pauli in network.paulis]) for part in (0, 1))
        x, z = x.astype(np.uint16), z.astype(np.uint16)
        blocks = np.triu(np.bitwise_count(x[:, None] & z ^ z[:, None] & x) & 1)
        layers = np.zeros(len(x), np.int64)
        for k, row in enumerate(blocks):
            np.maximum(layers, (layers[k] + 1) * row, out=layers)
        self.order = np.argsort(layers, kind="stable")
        self.blocks = blocks[np.ix_(self.order, self.order)]
        paulis = [network.paulis[k] for k in self.order] + terms
        self.strings = np.array([x | z << MAX_QUBITS for x, z, _ in paulis])

        squares = dict.fromkeys(terms, 0.0)
        for pauli, coefficient in (term for own in network.observables if terms for term in own):
            squares[pauli] += coefficient**2 * any(pauli[:2])
        self.shares = np.array(list(squares.values())) / (sum(squares.values()) or 1.0)
        wire = np.median(device.wire_loss, axis=0)
        layer_time = np.median(device.coupler_time[device.usable] if device.usable.any() else 0)
        idling = _TYPICAL_EXPOSURE * wire[IDLE] * (layer_time + device.pulse_time)
        self.gate_loss = _TYPICAL_EXPOSURE * (device.typical_loss + 2 * wire[PULSE])
        self.idle_loss, self.readout_loss = float(idling), float(wire[READOUT])

    def setup(self, patch: Patch, rng: np.random.Generator) -> _Setup:
        tactics = self._tactics(patch, rng)
        weights = tactics.foresight ** (np.arange(min(len(self.blocks), 128)) / 2)
        return _Setup(patch, *arranged(self.strings, weights, patch, rng), tactics)

    def varied(self, setup: _Setup, rng: np.random.Generator) -> _Setup:
        """Exchange two qubits, or change the tactics."""
        if rng.random() < 0.4:
            return setup._replace(tactics=self._tactics(setup.patch, rng))
        p, q = rng.integers(len(setup.occupant), size=2).tolist()
        occupant = setup.occupant.copy()
        occupant[[p, q]] = occupant[[q, p]]
        return setup._replace(occupant=occupant, strings=exchanged(setup.strings, p, q))

    def _tactics(self, patch: Patch, rng: np.random.Generator) -> Tactics:
        foresight = 1 - 0.04 * 6 ** rng.random()
        layer_cost = len(patch.wires) * self.idle_loss / self.gate_loss * rng.random()
        reward = rng.uniform(0.05, 0.25) / (1 - foresight)
        return Tactics(1, foresight, reward, min(layer_cost, 2.0))

    def solve_all(self, setups: list[_Setup], width: int, most_gates: int) -> list[_Found]:
        def solve(index: int, _: int) -> list[_Found]:
            setup = setups[index]
            rotations, tactics = setup.strings[: len(self.blocks)], setup.tactics
            results = search(
                rotations, self.blocks, setup.patch, tactics._replace(width=width), most_gates
            )
            return [self._rated(setup, moves) for moves in results]

        return [each for own in map_chunks(solve, len(setups), 1) for each in own]

    def closed(self, found: _Found) -> _Found:
        """Append the gates that save more in measuring than they lose."""
        setup = found.setup
        terms = replay(setup.strings, self.blocks, setup.patch, found.moves)[1]
        # The estimate of the bases is rough, so a gate has to pay for itself more than once.
        least_gain = 2 * (self.gate_loss + len(setup.patch.wires) * self.idle_loss)
        more = closing_moves(terms, self.shares, self.readout_loss, setup.patch, least_gain)
        return self._rated(setup, np.concatenate([found.moves, more]))

    def synthesis(self, found: _Found) -> Synthesis:
        setup = found.setup
        events = replay(setup.strings, self.blocks, setup.patch, found.moves)[0]
        is_gate = events[:, 4] > 0
        events[:, 1] = setup.occupant[events[:, 1]]
        events[is_gate, 3] = setup.occupant[events[is_gate, 3]]
        events[~is_gate, 3] = self.order[events[~is_gate, 3]]
        return Synthesis(events, setup.patch.wires[np.argsort(setup.occupant)])

    def _rated(self, setup: _Setup, moves: np.ndarray) -> _Found:
        events, terms = replay(setup.strings, self.blocks, setup.patch, moves)
        clock = [0] * len(setup.patch.wires)
        for p, q in events[events[:, 0] == GATE][:, [1, 3]].tolist():
            clock[p] = clock[q] = max(clock[p], clock[q]) + 1
        idle_slots = len(clock) * max(clock) - 2 * len(moves)
        loss = len(moves) * self.gate_loss + idle_slots * self.idle_loss
        cost = loss + measuring_cost(terms, self.shares, self.readout_loss)
        return _Found(cost, len(moves), setup, moves)

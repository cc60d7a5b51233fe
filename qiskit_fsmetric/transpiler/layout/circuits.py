"""From a circuit to the loss model's workload, and from a route back to a circuit."""

from collections import deque
from collections.abc import Callable, Container, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from qiskit.circuit import CircuitInstruction, QuantumCircuit
from qiskit.circuit.library import SwapGate
from qiskit.dagcircuit import DAGCircuit
from qiskit.synthesis import two_qubit_cnot_decompose

from ..._ir import acts_on_qubits
from ...errors import UnsupportedCircuitError
from .model import NOBODY, SWAP, Route, Workload

Site = tuple[int, tuple[int, ...]]

_ONE_NATIVE_GATE = frozenset({"cx", "cy", "cz", "ch", "ecr"})
_NO_PULSE = frozenset({"rz", "p", "z", "s", "sdg", "t", "tdg", "id"})
# The Pauli that a gate commutes with on each of its qubits.
_AXES = {
    **dict.fromkeys(_NO_PULSE, "Z"),
    **dict.fromkeys(("rx", "x", "sx", "sxdg"), "X"),
    **dict.fromkeys(("ry", "y"), "Y"),
    **dict.fromkeys(("cz", "rzz", "cp", "crz", "cs", "csdg"), "ZZ"),
    **dict.fromkeys(("cx", "rzx", "crx"), "ZX"),
    **dict.fromkeys(("cy", "cry"), "ZY"),
    **{"rxx": "XX", "ryy": "YY"},
}
# The rest of the circuit still counts a little where the signal never goes.
_LEAST_EXPOSURE = 1e-3


class Link(NamedTuple):
    """Two qubits that an instruction joins, with the native gates that this takes."""

    instruction: int
    first: int
    second: int
    natives: int

    @property
    def qubits(self) -> tuple[int, int]:
        return self.first, self.second


class Skeleton:
    """The instructions of a circuit, and the order that routing must keep.

    Gates that follow each other on a qubit and commute with the same Pauli there form a run, inside
    which their order is free.
    """

    def __init__(self, circuit: QuantumCircuit, native_names: Container[str]) -> None:
        self.circuit = circuit
        index_of = {qubit: index for index, qubit in enumerate(circuit.qubits)}
        self.qubits = [tuple(index_of[qubit] for qubit in item.qubits) for item in circuit.data]
        self.links: list[Link] = []
        self.pulses = [[0] for _ in circuit.qubits]
        self.runs: list[list[int]] = [[] for _ in circuit.qubits]
        axis, run, has_pulsed = [""] * len(index_of), [0] * len(index_of), [False] * len(index_of)
        for index, (item, qubits) in enumerate(zip(circuit.data, self.qubits, strict=True)):
            if item.is_control_flow() or (len(qubits) > 2 and not item.is_directive()):
                raise UnsupportedCircuitError(f"The search cannot route {item.name!r}.")
            axes = _AXES.get(item.name) if item.is_standard_gate() else None
            for qubit, own in zip(qubits, axes or [""] * len(qubits), strict=True):
                run[qubit] += own != axis[qubit] or not own
                axis[qubit] = own
            if len(qubits) == 1 and acts_on_qubits(item.name) and item.name not in _NO_PULSE:
                # Optimization merges a fixed gate with the pulse before it.
                self.pulses[qubits[0]][-1] += (2 if item.params else 1) - has_pulsed[qubits[0]]
                has_pulsed[qubits[0]] = True
            elif len(qubits) > 1:
                natives = 0 if item.is_directive() else _native_gates(item, native_names)
                # Passing along a barrier and back makes each of its qubits wait for all.
                for pair in pairwise(qubits + qubits[-2::-1] * (len(qubits) > 2)):
                    self.links.append(Link(index, *pair, natives))
                    for qubit in pair:
                        run[qubit] += not axes
                        self.pulses[qubit].append(0)
                        self.runs[qubit].append(run[qubit])
                        has_pulsed[qubit] = False

    def workload(self, exposures: Callable[[list[Site]], np.ndarray], merges: bool) -> Workload:
        """Weigh every gate and stretch with `exposures`."""
        links = np.array(self.links, np.int64).reshape(-1, 4)
        length = np.array([len(stretches) - 1 for stretches in self.pulses])
        chain = np.full((len(length), length.max() + 1), NOBODY)
        run = chain.copy()
        pulses, exposure = np.zeros(chain.shape), np.zeros(chain.shape)
        sites: list[Site] = [(index, (a, b)) for index, a, b, _ in self.links]
        for qubit, stretches in enumerate(self.pulses):
            gates = np.flatnonzero((links[:, 1:3] == qubit).any(axis=1))
            chain[qubit, : len(gates)], run[qubit, : len(gates)] = gates, self.runs[qubit]
            pulses[qubit, : len(stretches)] = stretches
            # One-qubit gates leave the exposure as it is, so any moment of a stretch serves.
            first = max(links[gates[0], 0] - 1, 0) if len(gates) else 0
            sites += [(int(index), (qubit,)) for index in (first, *links[gates, 0])]
        shares = np.clip(exposures(sites), _LEAST_EXPOSURE, 1.0)
        exposure[np.arange(chain.shape[1]) <= length[:, None]] = shares[len(links) :]
        pairs, natives = links[:, 1:3].copy(), links[:, 3].copy()
        return Workload(
            pairs, natives, shares[: len(links)], chain, run, length, exposure, pulses, merges
        )

    def read_route(self, routed: DAGCircuit, start: list[int]) -> Route:
        """Return the route that another router took from `start`."""
        waiting: list[deque[int]] = [deque() for _ in start]
        for index, (_, a, b, _) in enumerate(self.links):
            waiting[a].append(index)
            waiting[b].append(index)
        occupant = dict(zip(start, range(len(start)), strict=True))
        place, steps = list(start), []

        def next_link(qubit: int) -> int | None:
            link = waiting[qubit][0] if waiting[qubit] else None
            is_ready = link is not None and all(
                waiting[q][0] == link for q in self.links[link].qubits
            )
            return link if is_ready else None

        def take(link: int) -> None:
            _, a, b, _ = self.links[link]
            waiting[a].popleft(), waiting[b].popleft()
            steps.append((place[a], place[b], link))

        def pass_barriers(qubits: list[int]) -> None:
            while qubits:
                link = next_link(qubits.pop())
                if link is not None and not self.links[link].natives:
                    take(link)
                    qubits += self.links[link].qubits

        pass_barriers(list(range(len(start))))
        for node in routed.topological_op_nodes():
            if len(node.qargs) != 2 or node.is_directive():
                continue
            p, q = (routed.find_bit(qubit).index for qubit in node.qargs)
            link = next_link(occupant[p]) if p in occupant else None
            is_ours = link is not None and occupant.get(q) in self.links[link].qubits
            if link is not None and is_ours and self._name(link) == node.name:
                take(link)
                pass_barriers([occupant[p], occupant[q]])
                continue
            steps.append((p, q, SWAP))
            movers = {new: occupant.pop(old) for old, new in ((p, q), (q, p)) if old in occupant}
            occupant.update(movers)
            for wire, qubit in movers.items():
                place[qubit] = wire
        return Route(np.array(start), np.array(steps, np.int64).reshape(-1, 3), np.array(place))

    def write_route(self, route: Route, routed: DAGCircuit) -> list[int]:
        """Fill the empty `routed`, and return the wire on which each wire's content ends."""
        wires = routed.qubits
        origin = list(range(len(wires)))  # the wire on which each wire's content started
        now = list(origin)
        queues = self._queues(route)
        unwritten = dict(enumerate(self.circuit.data))

        def prepare(index: int) -> None:
            for qubit in self.qubits[index]:
                while queues[qubit][0] != index:
                    write(queues[qubit][0])

        def write(index: int) -> None:
            prepare(index)
            item = unwritten.pop(index)
            targets = [wires[now[route.start[qubit]]] for qubit in self.qubits[index]]
            routed.apply_operation_back(item.operation, targets, item.clbits, check=False)
            for qubit in self.qubits[index]:
                queues[qubit].popleft()

        # Everything else is written as late as possible, so that nothing parts a swap from a gate
        # on the same pair, and measurements stay last.
        for p, q, link, then in _with_successors(route):
            if link == SWAP:
                if then != SWAP and self.links[then].natives:
                    prepare(self.links[then].instruction)
                routed.apply_operation_back(SwapGate(), (wires[p], wires[q]), check=False)
                origin[p], origin[q] = origin[q], origin[p]
                now[origin[p]], now[origin[q]] = p, q
            elif self.links[link].natives:
                write(self.links[link].instruction)
        for index in list(unwritten):
            write(index)
        return now

    def _queues(self, route: Route) -> list[deque[int]]:
        """Return each qubit's instructions, with the two-qubit gates in the order of the route."""
        taken = (self.links[link] for link in route.steps[:, 2].tolist() if link != SWAP)
        gates = [link for link in taken if link.natives]
        in_order: list[deque[int]] = [deque() for _ in route.start]
        for link in gates:
            for qubit in link.qubits:
                in_order[qubit].append(link.instruction)
        movable = {link.instruction for link in gates}
        queues: list[deque[int]] = [deque() for _ in route.start]
        for index, qubits in enumerate(self.qubits):
            for qubit in qubits:
                queues[qubit].append(in_order[qubit].popleft() if index in movable else index)
        return queues

    def _name(self, link: int) -> str:
        return self.circuit.data[self.links[link].instruction].name


def _with_successors(route: Route) -> Iterator[tuple[int, int, int, int]]:
    """Yield each step with the gate that directly follows it on both wires, or else SWAP."""
    steps = route.steps.tolist()
    successors = [SWAP] * len(steps)
    last: dict[int, int] = {}
    for step, (p, q, link) in enumerate(steps):
        if p in last and last[p] == last.get(q):
            successors[last[p]] = link
        last[p] = last[q] = step
    for (p, q, link), then in zip(steps, successors, strict=True):
        yield p, q, link, then


def _native_gates(item: CircuitInstruction, native_names: Container[str]) -> int:
    if item.name in _ONE_NATIVE_GATE or item.name in native_names:
        return 1
    if item.name == "unitary":
        return max(two_qubit_cnot_decompose.num_basis_gates(item.matrix), 1)
    return 3 if item.name == "swap" else 2

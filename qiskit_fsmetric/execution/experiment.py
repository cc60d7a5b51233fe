"""A circuit and its observables, made ready for one device."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence

import numpy as np
from qiskit import QuantumCircuit
from qiskit.primitives import BindingsArray
from qiskit.primitives.containers.estimator_pub import EstimatorPub
from qiskit.quantum_info import SparsePauliOp

from .._billing import circuit_seconds, shot_seconds
from .._compat import fold_rzz
from .._io.fingerprint import fingerprint
from .._ir import bounds_rzz, steps_of
from .._util.checks import check_array
from ..cost import Cost
from ..errors import InputError
from .mitigation import Overhead
from .placement import Placement, Placer
from .readout import as_sent

# Control instructions of a gate, from IBM's guide "Job limits". Gates not listed count as a pulse
# or as a two-qubit gate. Twirling and a change of basis put rz·sx·rz·sx·rz on a qubit.
_INSTRUCTIONS = {"barrier": 0, "rz": 1, "delay": 1, "reset": 17}
_PULSE, _TWO_QUBIT_GATE, _DRESSING, _INIT_AND_MEASURE = 2, 5, 7, 60
# An idle time is one delay, or up to four pulses between five delays.
_IDLE, _DECOUPLED_IDLE = 1, 13
_SHOWN_COUPLERS = 6


class Experiment:
    """Turns rows of angles into checked PUBs of a circuit that is placed once.

    Attributes:
        digest: Names the circuit before transpilation, so it outlasts a new calibration.
        placement: One copy of the circuit with its observables.
        circuit: What is sent, with all `copies`.
        observables: On that circuit, summed over the copies. They are the last ones of a PUB.
        bases: The circuits that one row needs.
    """

    def __init__(
        self,
        circuit: QuantumCircuit,
        observables: Sequence[SparsePauliOp],
        placer: Placer,
        *,
        placed: bool,
        where: object,
    ) -> None:
        """`placed` is as for the Placer, and `where` stands for the device in the digest."""
        self.digest = fingerprint([circuit, observables, where])[:32]
        self._placer, self._device = placer, placer.device
        self._names = [parameter.name for parameter in circuit.parameters]
        self._prepare(placer.placement(circuit, observables, self.digest, placed))

    def _prepare(self, placement: Placement) -> None:
        self.placement, self.copies, backend = placement, placement.copies, self._device.backend
        self.circuit = circuit = self.copies.circuit(placement.circuit, backend)
        self.observables = [self.copies.summed(each) for each in placement.observables]
        self._observables, self.bases = as_sent(self.observables)
        self._duration = circuit_seconds(circuit, backend)
        self._gates_by_wire, self._two_qubit_depth = _count_gates(circuit)
        self._uncalibrated = self._placer.uncalibrated(circuit)
        position = {name: index for index, name in enumerate(self._names)}
        self._columns = [position[parameter.name] for parameter in circuit.parameters]

    def only(self, indices: Sequence[int]) -> Experiment:
        """Return the same placed circuit with some of its observables."""
        part, chosen = copy.copy(self), [int(index) for index in indices]
        part.digest = fingerprint([self.digest, chosen])[:32]
        part.observables = [self.observables[index] for index in chosen]
        part._observables, part.bases = as_sent(part.observables)
        return part

    def on_copies(self, count: int) -> Experiment:
        """Return the experiment, with all its observables, on its best copies alone."""
        if count == len(self.copies.wires):
            return self
        part = copy.copy(self)
        part.digest = fingerprint([self.digest, "copies", count])[:32]
        part._prepare(self.placement._replace(copies=self.copies.first(count)))
        return part

    def bound(self, angles: np.ndarray) -> QuantumCircuit:
        """Return the circuit at one row of angles, as an estimator runs it."""
        pub = self._folded(angles[None])
        return pub.parameter_values.bind(pub.circuit, (0, 0))

    def row_cost(self, sent: Overhead) -> Cost:
        """Return the cost of one row of angles, without the job's own."""
        seconds = shot_seconds(rep_delay=self._device.rep_delay) + sent.folding * self._duration
        return Cost(0, 1, sent.shots, sent.shots * seconds) * (self.bases * sent.copies)

    def instructions(self, sent: Overhead) -> int:
        """Return a bound on the control instructions of the busiest qubit in one randomization."""
        idle = _DECOUPLED_IDLE if sent.decouples else _IDLE
        own = (self._gates_by_wire @ [1, sent.folding * (_TWO_QUBIT_GATE + idle)]).max()
        twirls = bool(sent.gate_twirling) * sent.folding * self._two_qubit_depth
        return math.ceil(own + (twirls + 1) * (idle + _DRESSING) + _INIT_AND_MEASURE)

    def require_sound(self) -> None:
        """Refuse a circuit whose results would not be worth their price."""
        if self._uncalibrated:
            places = [list(wires) for wires in self._uncalibrated]
            more = " and more" * (len(places) > _SHOWN_COUPLERS)
            raise InputError(
                f"Gates would run on uncalibrated couplers or qubits "
                f"of {self._device.name}: {', '.join(map(str, places[:_SHOWN_COUPLERS]))}{more}. "
                "Use other or fewer qubits or another backend, or pass allow_uncalibrated=True."
            )
        if angles := [gate.params[0] for gate in self.circuit.get_instructions("rzz")]:
            sent, clifford = self._device.overhead(), all(a == math.pi / 2 for a in angles)
            if sent.folding > 1 or not (clifford or sent.gate_twirling in (None, "local_pauli")):
                raise InputError(
                    "The runtime's ZNE does not fold rzz gates, and it twirls them only with "
                    'twirling.group="local_pauli". Get the backend with '
                    "use_fractional_gates=False, or use resilience_level=1."
                )

    def pub(self, angles: np.ndarray) -> EstimatorPub:
        """Return the PUB of shape (rows, observables)."""
        self.require_sound()
        return self._folded(angles)

    def _folded(self, angles: np.ndarray) -> EstimatorPub:
        values = check_array("The gate angles", angles)[:, None, self._columns]
        data = {tuple(self.circuit.parameters): values} if self._columns else None
        bindings = BindingsArray(data, shape=values.shape[:-1])
        pub = EstimatorPub(self.circuit, self._observables, bindings, validate=False)
        backend = self._device.backend
        folds = backend and bounds_rzz(backend.target) and "rzz" in self.circuit.count_ops()
        return fold_rzz(pub, backend) if folds else pub


def _count_gates(circuit: QuantumCircuit) -> tuple[np.ndarray, int]:
    """For each wire its one-qubit instructions and its two-qubit gates; and the latter's depth."""
    counts = [[0, 0] for _ in circuit.qubits]
    for name, wires in steps_of(circuit):
        entangles = len(wires) > 1 and name != "barrier"
        for wire in wires:
            counts[wire][entangles] += 1 if entangles else _INSTRUCTIONS.get(name, _PULSE)
    return np.array(counts), circuit.depth(lambda gate: len(gate.qubits) > 1)

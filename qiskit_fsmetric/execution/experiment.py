"""A circuit and its observables, made ready for one device."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence

import numpy as np
from qiskit import QuantumCircuit
from qiskit.exceptions import QiskitError
from qiskit.primitives import BindingsArray, ObservablesArray
from qiskit.primitives.containers.estimator_pub import EstimatorPub
from qiskit.quantum_info import SparsePauliOp

from .._billing import circuit_seconds, count_bases, shot_seconds
from .._compat import fold_rzz
from .._io.fingerprint import fingerprint
from .._ir import bounds_rzz, isa_fault, steps_of
from .._noise import uncalibrated
from .._util.checks import check_array
from ..cost import Cost
from ..errors import InputError
from .device import Device
from .mitigation import Overhead
from .records import kept_circuit
from .run_directory import RunDirectory

# Control instructions of a gate, from IBM's guide "Job limits". Gates not listed count as a pulse
# or as a two-qubit gate. Twirling and a change of basis put rz·sx·rz·sx·rz on a qubit.
_INSTRUCTIONS = {"barrier": 0, "rz": 1, "delay": 1, "reset": 17}
_PULSE, _TWO_QUBIT_GATE, _DRESSING, _INIT_AND_MEASURE = 2, 5, 7, 60
# An idle time is one delay, or up to four pulses between five delays.
_IDLE, _DECOUPLED_IDLE = 1, 13
_SHOWN_COUPLERS = 6


class Experiment:
    """Transpiles once, maps the observables, and turns rows of angles into checked PUBs.

    Attributes:
        digest: Names the circuit before transpilation, so it outlasts a new calibration.
        bases: The circuits that one row needs.
    """

    def __init__(
        self,
        circuit: QuantumCircuit,
        observables: Sequence[SparsePauliOp],
        device: Device,
        *,
        placed: bool,
        seed: int,
        directory: RunDirectory | None,
        allow_uncalibrated: bool,
    ) -> None:
        """`placed` says that the circuit is on physical qubits and must stay on them."""
        where = (directory and directory.settings_in_format_1) or device.name
        self.digest = fingerprint([circuit, observables, where])[:32]
        self._device = device
        self._allow_uncalibrated = allow_uncalibrated
        self._names = [parameter.name for parameter in circuit.parameters]
        if device.backend is not None:
            target = device.backend.target
            if not placed:
                circuit = self._transpiled(circuit, observables, seed, directory)
                observables = [
                    observable.apply_layout(circuit.layout) for observable in observables
                ]
            if fault := isa_fault(circuit, target):
                raise InputError(
                    f"The circuit cannot run on {device.name}: {fault}. Pass the circuit before "
                    "transpilation, or transpile it for this backend."
                )
        self.circuit = circuit
        try:
            self._observables = ObservablesArray(list(observables))
        except ValueError as error:
            raise InputError(f"An estimator cannot take this observable: {error}") from error
        self.bases = _count_bases(self._observables)
        self._duration = circuit_seconds(circuit, device.backend)
        self._gates_by_wire, self._two_qubit_depth = _count_gates(circuit)
        self._uncalibrated = self._uncalibrated_gates(circuit)
        position = {name: index for index, name in enumerate(self._names)}
        self._columns = [position[parameter.name] for parameter in circuit.parameters]

    def only(self, indices: Sequence[int]) -> Experiment:
        """Return the same placed circuit with some of its observables."""
        part, chosen = copy.copy(self), [int(index) for index in indices]
        part.digest = fingerprint([self.digest, chosen])[:32]
        part._observables = ObservablesArray(self._observables.sparse_observables_array()[chosen])
        part.bases = _count_bases(part._observables)
        return part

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
        values = check_array("The gate angles", angles)[:, None, self._columns]
        data = {tuple(self.circuit.parameters): values} if self._columns else None
        bindings = BindingsArray(data, shape=values.shape[:-1])
        pub = EstimatorPub(self.circuit, self._observables, bindings, validate=False)
        backend = self._device.backend
        folds = backend and bounds_rzz(backend.target) and "rzz" in self.circuit.count_ops()
        return fold_rzz(pub, backend) if folds else pub

    def _uncalibrated_gates(self, circuit: QuantumCircuit) -> tuple[tuple[int, ...], ...]:
        backend = self._device.backend
        if backend is None or self._allow_uncalibrated:
            return ()
        return uncalibrated(circuit, backend.target)

    def _transpiled(
        self,
        circuit: QuantumCircuit,
        observables: Sequence[SparsePauliOp],
        seed: int,
        directory: RunDirectory | None,
    ) -> QuantumCircuit:
        device = self._device

        def usable(saved: QuantumCircuit) -> bool:
            return not (isa_fault(saved, device.backend.target) or self._uncalibrated_gates(saved))

        try:
            return kept_circuit(
                directory.path if directory else None,
                self.digest,
                lambda: device.transpile(circuit, observables, seed),
                usable,
            )
        except QiskitError as error:
            raise InputError(f"Cannot transpile for {device.name}: {error.message}") from error


def _count_bases(observables: ObservablesArray) -> int:
    # The grouping is greedy, so the terms are taken in the order in which estimators see them.
    terms = observables.sparse_observables_array()
    return count_bases([SparsePauliOp.from_sparse_observable(each) for each in terms])


def _count_gates(circuit: QuantumCircuit) -> tuple[np.ndarray, int]:
    """For each wire its one-qubit instructions and its two-qubit gates; and the latter's depth."""
    counts = [[0, 0] for _ in circuit.qubits]
    for name, wires in steps_of(circuit):
        entangles = len(wires) > 1 and name != "barrier"
        for wire in wires:
            counts[wire][entangles] += 1 if entangles else _INSTRUCTIONS.get(name, _PULSE)
    return np.array(counts), circuit.depth(lambda gate: len(gate.qubits) > 1)

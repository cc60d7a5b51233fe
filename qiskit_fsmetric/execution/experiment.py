"""A circuit and its observables, made ready for one device."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from qiskit import QuantumCircuit
from qiskit.exceptions import QiskitError
from qiskit.primitives import BindingsArray, ObservablesArray
from qiskit.primitives.containers.estimator_pub import EstimatorPub
from qiskit.quantum_info import SparsePauliOp

from .._billing import count_bases, shot_seconds
from .._compat import fold_rzz
from .._io.fingerprint import fingerprint
from .._ir import bounds_rzz, isa_fault
from .._util.checks import check_array
from ..errors import InputError
from .device import Device
from .records import kept_circuit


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
        directory: Path | None,
    ) -> None:
        """`placed` says that the circuit is on physical qubits and must stay on them."""
        self.digest = fingerprint([circuit, observables, device.settings()])[:32]
        self._device = device
        self._names = [parameter.name for parameter in circuit.parameters]
        self.bases = count_bases(observables)
        if device.backend is not None:
            target = device.backend.target
            if not placed:
                circuit = self._transpiled(circuit, seed, directory)
                observables = [
                    observable.apply_layout(circuit.layout) for observable in observables
                ]
            if fault := isa_fault(circuit, target):
                raise InputError(
                    f"The circuit cannot run on {device.name}: {fault}. Pass the circuit before "
                    "transpilation, or transpile it for this backend."
                )
        self.shot_seconds = shot_seconds(circuit, device.backend, device.rep_delay)
        self.circuit = circuit
        try:
            self._observables = ObservablesArray(list(observables))
        except ValueError as error:
            raise InputError(f"An estimator cannot take this observable: {error}") from error
        position = {name: index for index, name in enumerate(self._names)}
        self._columns = [position[parameter.name] for parameter in circuit.parameters]

    def pub(self, angles: np.ndarray) -> EstimatorPub:
        """Return the PUB of shape (rows, observables)."""
        values = check_array("The gate angles", angles)[:, None, self._columns]
        data = {tuple(self.circuit.parameters): values} if self._columns else None
        bindings = BindingsArray(data, shape=values.shape[:-1])
        pub = EstimatorPub(self.circuit, self._observables, bindings, validate=False)
        backend = self._device.backend
        folds = backend and bounds_rzz(backend.target) and "rzz" in self.circuit.count_ops()
        return fold_rzz(pub, backend) if folds else pub

    def _transpiled(
        self, circuit: QuantumCircuit, seed: int, directory: Path | None
    ) -> QuantumCircuit:
        device = self._device
        try:
            return kept_circuit(
                directory,
                self.digest,
                lambda: device.transpile(circuit, seed),
                usable=lambda saved: not isa_fault(saved, device.backend.target),
            )
        except QiskitError as error:
            raise InputError(f"Cannot transpile for {device.name}: {error.message}") from error

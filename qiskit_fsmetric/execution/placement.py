"""Putting a run's circuit on a device: tailored, on its best qubits, and off uncalibrated gates."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from qiskit import QuantumCircuit, transpile
from qiskit.exceptions import QiskitError
from qiskit.providers import BackendV2
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import Target, TranspilerError

from .._billing import count_bases
from .._io.container import Header, restoring
from .._ir import acts_on_qubits, isa_fault
from .._noise import noise_source, uncalibrated
from ..errors import InputError, LimitError, UnsupportedCircuitError
from .copies import Copies, find_copies
from .device import Device
from .readout import SMALLEST_SENT, all_terms
from .records import circuit_path, read_circuit, write_circuit


class Placement(NamedTuple):
    """One copy of a circuit on a device, the observables on its wires, and where copies run."""

    circuit: QuantumCircuit
    observables: Sequence[SparsePauliOp]
    copies: Copies = Copies()


@dataclass(frozen=True)
class Placer:
    """Places each of a run's circuits once. After a restart, a search might decide otherwise.

    Attributes:
        directory: Where placements are kept, if anywhere.
        tailors: Whether a circuit may be rewritten for its observables.
        copies: How many of a circuit to run, or None for as many as help.
    """

    device: Device
    seed: int
    directory: Path | None
    allow_uncalibrated: bool
    tailors: bool
    copies: int | None

    def placement(
        self, circuit: QuantumCircuit, observables: Sequence[SparsePauliOp], name: str, placed: bool
    ) -> Placement:
        """`placed` says that the circuit is on physical qubits and must stay on them."""
        if self.device.backend is None:
            return Placement(circuit, observables)
        if placed:
            self._require_instruction_set(circuit)
            if self.copies in (None, 1):
                return Placement(circuit, observables)
        path = self.directory and circuit_path(self.directory, name)
        if path and path.exists() and (saved := self._restored(path, observables)):
            return saved
        if not placed:
            circuit, observables = self._on_device(circuit, observables)
            self._require_instruction_set(circuit)
        copies = Copies()
        if self.copies != 1:
            copies = find_copies(circuit, observables, self.device.backend, self.seed, self.copies)
        if path:
            write_circuit(path, circuit, _header(observables, copies))
        return Placement(circuit, observables, copies)

    def uncalibrated(self, circuit: QuantumCircuit) -> tuple[tuple[int, ...], ...]:
        """Return the qubits and couplers on which the circuit may not run."""
        backend = self.device.backend
        if backend is None or self.allow_uncalibrated:
            return ()
        return uncalibrated(circuit, backend.target)

    def keeping_state(
        self, circuit: QuantumCircuit, observables: Sequence[SparsePauliOp]
    ) -> QuantumCircuit:
        """Return the circuit in the device's instruction set, with a layout for its qubits."""
        backend, seed = self.device.backend, self.seed
        try:
            if backend.coupling_map is not None:
                return place(circuit, observables, backend, seed)
            if self.device.is_runtime:
                # Aer knows every gate, but the runtime's client only those of IBM's devices.
                return transpile(circuit, basis_gates=["rz", "sx", "x", "cz"], seed_transpiler=seed)
            return transpile(circuit, backend, seed_transpiler=seed)
        except QiskitError as error:
            raise InputError(f"Cannot transpile for {backend.name}: {error.message}") from error

    def _on_device(
        self, circuit: QuantumCircuit, observables: Sequence[SparsePauliOp]
    ) -> tuple[QuantumCircuit, Sequence[SparsePauliOp]]:
        backend = self.device.backend
        if self.tailors and circuit.num_qubits <= backend.num_qubits:
            with contextlib.suppress(LimitError, UnsupportedCircuitError):
                tailored, mapped = _tailored(circuit, observables, backend, self.seed)
                if not uncalibrated(tailored, backend.target):
                    return tailored, mapped
        circuit = self.keeping_state(circuit, observables)
        return circuit, [each.apply_layout(circuit.layout) for each in observables]

    def _require_instruction_set(self, circuit: QuantumCircuit) -> None:
        if fault := isa_fault(circuit, self.device.backend.target):
            raise InputError(
                f"The circuit cannot run on {self.device.name}: {fault}. Pass the circuit before "
                "transpilation, or transpile it for this backend."
            )

    def _restored(self, path: Path, observables: Sequence[SparsePauliOp]) -> Placement | None:
        """The kept placement, unless the device no longer runs it."""
        (circuit, header), backend = read_circuit(path), self.device.backend
        if isa_fault(circuit, backend.target):
            return None
        with restoring(path):
            if header:
                mapped = [
                    SparsePauliOp.from_sparse_list(terms, circuit.num_qubits)
                    for terms in header["observables"]
                ]
                copies = Copies(header["wires"], header["losses"])
            else:  # Format 1 kept only circuits with a layout.
                mapped, copies = [o.apply_layout(circuit.layout) for o in observables], Copies()
        is_unsound = self.uncalibrated(copies.circuit(circuit, backend))
        return None if is_unsound else Placement(circuit, mapped, copies)


def _header(observables: Sequence[SparsePauliOp], copies: Copies) -> Header:
    terms = [
        [(label, wires, coefficient.real) for label, wires, coefficient in each.to_sparse_list()]
        for each in observables
    ]
    return {"observables": terms, **copies._asdict()}


def _tailored(
    circuit: QuantumCircuit, observables: Sequence[SparsePauliOp], backend: BackendV2, seed: int
) -> tuple[QuantumCircuit, list[SparsePauliOp]]:
    """The best form with these values and no more measurement bases, so that no step is dearer."""
    from ..transpiler import Settings, select_forms

    selection = select_forms(
        circuit, observables, backend, Settings(seed=seed), most_bases=count_bases(observables)
    )
    form = selection.best(with_default=False).form
    # A symmetry can make a sum of terms vanish, and an estimator takes no observable without terms.
    nothing = SparsePauliOp("I" * form.circuit.num_qubits, SMALLEST_SENT)
    simplified = (each.simplify(atol=SMALLEST_SENT / 2, rtol=0) for each in form.observables)
    return form.circuit, [each if each.coeffs.any() else nothing for each in simplified]


def place(
    circuit: QuantumCircuit, observables: Sequence[SparsePauliOp], backend: BackendV2, seed: int
) -> QuantumCircuit:
    """Transpile with the trainable layout for these observables."""
    from ..transpiler import Settings, settings

    # Every setting is given, so that none comes from a block that the user has open.
    with settings(**vars(Settings(observable=all_terms(observables), seed=seed))):
        placed = transpile(circuit, backend, layout_method="trainable", seed_transpiler=seed)
        if not uncalibrated(placed, backend.target):
            return placed
        try:
            target = _calibrated_part(backend.target)
            return transpile(
                circuit, backend, target=target, layout_method="trainable", seed_transpiler=seed
            )
        except TranspilerError:
            return placed  # No calibrated part of the device holds the circuit.


def _calibrated_part(whole: Target) -> Target:
    """The device without its uncalibrated two-qubit gates, and with such qubits uncoupled."""
    noise = noise_source(whole)
    bad = {
        (name, wires)
        for name in filter(acts_on_qubits, whole)
        for wires in whole[name]
        if wires and len(wires) <= 2 and max(noise.gate(name, wires)[1:], default=1) <= 0
    }
    bad_qubits = {wires[0] for _, wires in bad if len(wires) == 1}
    part = Target(num_qubits=whole.num_qubits, dt=whole.dt, qubit_properties=whole.qubit_properties)
    for name, gates in whole.items():
        kept = {
            wires: figures
            for wires, figures in gates.items()
            if wires
            if len(wires) == 1 or ((name, wires) not in bad and bad_qubits.isdisjoint(wires))
        }
        if kept:
            part.add_instruction(whole.operation_from_name(name), kept, name=name)
    return part

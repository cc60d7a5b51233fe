"""Putting a run's circuit on a device: on its best qubits, and off its uncalibrated gates."""

from collections.abc import Sequence

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.providers import BackendV2
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import Target, TranspilerError

from .._ir import acts_on_qubits
from .._noise import noise_source, uncalibrated


def place(
    circuit: QuantumCircuit, observables: Sequence[SparsePauliOp], backend: BackendV2, seed: int
) -> QuantumCircuit:
    """Transpile with the trainable layout for these observables."""
    from ..transpiler import Settings, settings

    # Every setting is given, so that none comes from a block that the user has open.
    with settings(**vars(Settings(observable=_all_terms(observables), seed=seed))):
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


def _all_terms(observables: Sequence[SparsePauliOp]) -> SparsePauliOp:
    """One observable with the terms of all. Their squared weights add, so that none cancel."""
    both = SparsePauliOp.sum(list(observables))
    squares = SparsePauliOp(both.paulis, np.abs(both.coeffs) ** 2).simplify(atol=0, rtol=0)
    return SparsePauliOp(squares.paulis, np.sqrt(squares.coeffs.real))

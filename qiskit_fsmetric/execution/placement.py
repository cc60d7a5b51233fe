"""Putting a run's circuit on a device: on its best qubits, and off its uncalibrated gates."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.providers import BackendV2
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import InstructionProperties, Target, TranspilerError

from .._ir import acts_on_qubits, steps_of


def place(
    circuit: QuantumCircuit, observables: Sequence[SparsePauliOp], backend: BackendV2, seed: int
) -> QuantumCircuit:
    """Transpile with the trainable layout for these observables."""
    from ..transpiler import Settings, settings

    # Every setting is given, so that none comes from a block that the user has open.
    with settings(**vars(Settings(observable=_all_terms(observables), seed=seed))):
        placed = transpile(circuit, backend, layout_method="trainable", seed_transpiler=seed)
        if not uncalibrated_gates(placed, backend.target):
            return placed
        try:
            target = _calibrated_part(backend.target)
            return transpile(
                circuit, backend, target=target, layout_method="trainable", seed_transpiler=seed
            )
        except TranspilerError:
            return placed  # No calibrated part of the device holds the circuit.


def uncalibrated_gates(circuit: QuantumCircuit, target: Target) -> Counter[tuple[int, ...]]:
    """Count the gates of a transpiled circuit on each uncalibrated coupler or qubit."""
    return Counter(
        tuple(sorted(wires))
        for name, wires in steps_of(circuit)
        if acts_on_qubits(name)
        and _is_uncalibrated(target[name].get(wires) if name in target else None)
    )


def _is_uncalibrated(figures: InstructionProperties | None) -> bool:
    """IBM marks a stale calibration with an error of 1."""
    return figures is not None and (figures.error or 0) >= 1


def _calibrated_part(whole: Target) -> Target:
    """The device without its uncalibrated couplers, and without those of uncalibrated qubits."""
    bad = {
        wires
        for name, gates in whole.items()
        for wires, figures in gates.items()
        if acts_on_qubits(name) and _is_uncalibrated(figures)
    }
    part = Target(num_qubits=whole.num_qubits, dt=whole.dt, qubit_properties=whole.qubit_properties)
    for name, gates in whole.items():
        kept = {
            wires: figures
            for wires, figures in gates.items()
            if wires and (len(wires) == 1 or bad.isdisjoint([wires, *((w,) for w in wires)]))
        }
        if kept:
            part.add_instruction(whole.operation_from_name(name), kept, name=name)
    return part


def _all_terms(observables: Sequence[SparsePauliOp]) -> SparsePauliOp:
    """One observable with the terms of all. Their squared weights add, so that none cancel."""
    both = SparsePauliOp.sum(list(observables))
    squares = SparsePauliOp(both.paulis, np.abs(both.coeffs) ** 2).simplify(atol=0, rtol=0)
    return SparsePauliOp(squares.paulis, np.sqrt(squares.coeffs.real))

"""The molecules of data/molecules.json, for the tests and the benchmarks."""

import json
from pathlib import Path

from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import SparsePauliOp

MOLECULES = json.loads((Path(__file__).parent / "data" / "molecules.json").read_bytes())


def uccsd(name):
    """The circuit, which gives the Hartree-Fock state at zero angles, and the Hamiltonian."""
    molecule = MOLECULES[name]
    circuit, excitations = QuantumCircuit(molecule["qubits"]), molecule["excitations"]
    circuit.x(molecule["occupied"])
    for terms, angle in zip(excitations, ParameterVector("t", len(excitations)), strict=True):
        circuit.append(PauliEvolutionGate(SparsePauliOp.from_list(terms), angle), circuit.qubits)
    return circuit, SparsePauliOp.from_list(molecule["hamiltonian"])

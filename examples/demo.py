"""UCCSD for H2 on a 156-qubit device: its report, what tailoring gains, and the forecast."""

import json
from pathlib import Path

from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import SparsePauliOp
from qiskit_ibm_runtime.fake_provider import FakeFez

import qiskit_fsmetric as fsm

MOLECULES = Path(__file__).parents[1] / "tests" / "data" / "molecules.json"
CHEMICAL_ACCURACY = 1.6e-3

molecule, backend = json.loads(MOLECULES.read_bytes())["H2"], FakeFez()
energy = SparsePauliOp.from_list(molecule["hamiltonian"])
circuit = QuantumCircuit(molecule["qubits"], name="UCCSD for H2")
circuit.x(molecule["occupied"])
angles = ParameterVector("t", len(molecule["excitations"]))
for excitation, angle in zip(molecule["excitations"], angles, strict=True):
    circuit.append(PauliEvolutionGate(SparsePauliOp.from_list(excitation), angle), circuit.qubits)

print("1. What the transpiler does to it\n")
print(fsm.analyze(circuit, backend, observable=energy, distribution="small", seed=0))
print("\n2. What tailoring gains\n")
print(fsm.tailor(circuit, energy, backend, distribution="small", seed=0))
print("\n3. What ten minutes will give\n")
print(fsm.forecast(circuit, energy, backend, target=molecule["exact"] + CHEMICAL_ACCURACY, seed=0))

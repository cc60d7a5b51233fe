"""Do the default optimisers improve on Hartree-Fock under shot noise?

python benchmarks/good_starts.py [--seeds 20]
"""

import argparse
import json
from pathlib import Path

from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import SparsePauliOp

import qiskit_fsmetric as fsm

MOLECULES = Path(__file__).parents[1] / "tests" / "data" / "molecules.json"
OPTIMIZERS = ("adam", "spsa", "natural-gradient")


def uccsd(molecule):
    circuit, excitations = QuantumCircuit(molecule["qubits"]), molecule["excitations"]
    circuit.x(molecule["occupied"])
    for terms, angle in zip(excitations, ParameterVector("t", len(excitations)), strict=True):
        circuit.append(PauliEvolutionGate(SparsePauliOp.from_list(terms), angle), circuit.qubits)
    return circuit, SparsePauliOp.from_list(molecule["hamiltonian"])


def millihartrees(molecule, optimizer, seeds):
    circuit, hamiltonian = uccsd(molecule)
    settings = {"optimizer": optimizer, "steps": 20, "shots": 1024}
    ends = [fsm.minimize(circuit, hamiltonian, **settings, seed=seed).x for seed in range(seeds)]
    energies = fsm.ExactEstimator().run([(circuit, hamiltonian, ends)]).result()[0].data.evs
    return 1000 * (energies - molecule["exact"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    seeds, molecules = parser.parse_args().seeds, json.loads(MOLECULES.read_bytes())
    print("| Molecule | Hartree-Fock |", " | ".join(OPTIMIZERS), "|\n|---|---|---|---|---|")
    for name in ("H2", "LiH"):
        molecule = molecules[name]
        errors = (millihartrees(molecule, optimizer, seeds) for optimizer in OPTIMIZERS)
        cells = " | ".join(f"{each.mean():.1f} ({each.max():.1f})" for each in errors)
        print(f"| {name} | {1000 * (molecule['hartree_fock'] - molecule['exact']):.1f} | {cells} |")

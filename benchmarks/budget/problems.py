"""The problems: the first five set the plan's constants, and the others were not looked at."""

from typing import NamedTuple

import numpy as np
import rustworkx as rx
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import efficient_su2, real_amplitudes
from qiskit.quantum_info import SparsePauliOp
from scipy import optimize

import qiskit_fsmetric as fsm
from tests.molecules import MOLECULES, uccsd


class Problem(NamedTuple):
    circuit: QuantumCircuit
    hamiltonian: SparsePauliOp
    best: float
    """The ground energy, or for QAOA the lowest that the circuit reaches."""
    start: str


def chain(circuit, couplings, fields):
    n = circuit.num_qubits
    terms = [(label, [i, i + 1], c) for label, c in couplings.items() for i in range(n - 1)]
    terms += [(label, [i], c) for label, c in fields.items() for i in range(n)]
    hamiltonian = SparsePauliOp.from_sparse_list(terms, n)
    return Problem(circuit, hamiltonian, np.linalg.eigvalsh(hamiltonian.to_matrix())[0], "uniform")


def molecule(name):
    return Problem(*uccsd(name), MOLECULES[name]["exact"], "small")


def max_cut(graph, layers):
    n, edges = graph.num_nodes(), list(graph.edge_list())
    circuit = QuantumCircuit(n)
    circuit.h(range(n))
    for gamma, beta in zip(ParameterVector("g", layers), ParameterVector("b", layers), strict=True):
        for edge in edges:
            circuit.rzz(gamma, *edge)
        circuit.rx(2 * beta, range(n))
    cost = SparsePauliOp.from_sparse_list([("ZZ", edge, 0.5) for edge in edges], n)

    def energy(point):
        result = fsm.expectation(circuit, cost, point, gradient=True, method="statevector")
        return result.value, result.gradient

    starts = np.random.default_rng(0).uniform(-1, 1, (40, 2 * layers))
    best = min(optimize.minimize(energy, start, jac=True).fun for start in starts)
    return Problem(circuit, cost, best, "small")


ISING, HEISENBERG = ({"ZZ": -1}, {"X": -1}), ({"XX": 1, "YY": 1, "ZZ": 1}, {})
TUNING = {
    "Ising, 5 qubits": lambda: chain(efficient_su2(5, reps=3), *ISING),
    "Heisenberg, 5 qubits": lambda: chain(efficient_su2(5, reps=3), *HEISENBERG),
    "Ising, 10 qubits": lambda: chain(efficient_su2(10, reps=2, entanglement="pairwise"), *ISING),
    "LiH": lambda: molecule("LiH"),
    "QAOA, Petersen graph, p = 2": lambda: max_cut(
        rx.generators.generalized_petersen_graph(5, 2), 2
    ),
}
HELD_OUT = {
    "XXZ, 6 qubits": lambda: chain(
        real_amplitudes(6, reps=3, entanglement="pairwise"), {"XX": 1, "YY": 1, "ZZ": 0.5}, {}
    ),
    "Tilted Ising, 8 qubits": lambda: chain(
        efficient_su2(8, reps=2, entanglement="linear"), {"ZZ": 1}, {"X": -1.05, "Z": 0.5}
    ),
    "H2": lambda: molecule("H2"),
    "H4": lambda: molecule("H4"),
    "QAOA, random graph, p = 3": lambda: max_cut(rx.undirected_gnm_random_graph(9, 15, seed=0), 3),
}

"""The panel: molecules, spin chains, QAOA and plateaus, on three generations of devices."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import rustworkx as rx
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import efficient_su2, excitation_preserving, real_amplitudes
from qiskit.quantum_info import SparsePauliOp

from qiskit_fsmetric.ansatz import hea_ring
from tests.molecules import MOLECULES, uccsd

FALCON, EAGLE, HERON = "fake_kolkata", "fake_sherbrooke", "fake_fez"
ISING, HEISENBERG = ({"ZZ": -1}, {"X": -1}), ({"XX": 1, "YY": 1, "ZZ": 1}, {})


class Problem(NamedTuple):
    build: Callable[[], tuple[QuantumCircuit, SparsePauliOp]]
    backend: str
    start: str = "small"
    budget: float = 600


def molecule(name, ansatz):
    """Every ansatz gives the Hartree-Fock state at zero angles."""
    if ansatz == "UCCSD":
        return uccsd(name)
    data = MOLECULES[name]
    circuit = QuantumCircuit(data["qubits"])
    if ansatz == "hardware-efficient":
        circuit.compose(real_amplitudes(data["qubits"], "linear", reps=2), inplace=True)
    circuit.x(data["occupied"])
    if ansatz == "excitation_preserving":
        circuit.compose(excitation_preserving(data["qubits"], "iswap", "linear", 2), inplace=True)
    return circuit, SparsePauliOp.from_list(data["hamiltonian"])


def chain(circuit, model):
    (couplings, fields), n = model, circuit.num_qubits
    terms = [(label, [i, i + 1], c) for label, c in couplings.items() for i in range(n - 1)]
    terms += [(label, [i], c) for label, c in fields.items() for i in range(n)]
    return circuit, SparsePauliOp.from_sparse_list(terms, n)


def pairwise(qubits, reps, model=ISING):
    return chain(efficient_su2(qubits, reps=reps, entanglement="pairwise"), model)


def cubic_graph(nodes, seed=0):
    """Pair three stubs of each node at random, until the graph is simple."""
    rng = np.random.default_rng(seed)
    while True:
        pairs = np.sort(rng.permutation(np.repeat(np.arange(nodes), 3)).reshape(-1, 2)).tolist()
        edges = sorted({(a, b) for a, b in pairs if a != b})
        if len(edges) == len(pairs):
            return edges


def max_cut(nodes, layers, edges=None):
    edges, circuit = edges or cubic_graph(nodes), QuantumCircuit(nodes)
    circuit.h(range(nodes))
    for gamma, beta in zip(ParameterVector("g", layers), ParameterVector("b", layers), strict=True):
        for edge in edges:
            circuit.rzz(gamma, *edge)
        circuit.rx(2 * beta, range(nodes))
    terms = [("ZZ", edge, 0.5) for edge in edges] + [("", [], -len(edges) / 2)]
    return circuit, SparsePauliOp.from_sparse_list(terms, nodes)


def path_cut(nodes, layers):
    return max_cut(nodes, layers, list(rx.generators.path_graph(nodes).edge_list()))


def parity(qubits):
    """The gradient of this global cost falls exponentially with the width."""
    circuit = QuantumCircuit(qubits)
    for qubit, angle in enumerate(ParameterVector("t", qubits)):
        circuit.ry(angle, qubit)
    return circuit, SparsePauliOp("Z" * qubits)


def ring(qubits, reps):
    return hea_ring(qubits, reps), SparsePauliOp("I" * (qubits - 1) + "Z")


ANSATZE = ("UCCSD", "excitation_preserving", "hardware-efficient")
PANEL = {
    **{
        f"{name}, {ansatz}": Problem(lambda n=name, a=ansatz: molecule(n, a), HERON)
        for name in ("H2", "LiH")
        for ansatz in ANSATZE
    },
    "Ising 2": Problem(lambda: pairwise(2, 1), FALCON, budget=120),
    "Ising 3": Problem(lambda: pairwise(3, 1), EAGLE, "uniform", 200),
    "Ising 4": Problem(lambda: pairwise(4, 2), FALCON, "uniform"),
    "Ising 5": Problem(lambda: chain(efficient_su2(5, reps=3), ISING), HERON, "uniform"),
    "Heisenberg 2": Problem(lambda: pairwise(2, 1, HEISENBERG), HERON, "uniform", 60),
    "Heisenberg 4": Problem(lambda: pairwise(4, 2, HEISENBERG), EAGLE),
    "QAOA 4, p = 1": Problem(lambda: max_cut(4, 1), FALCON, budget=200),
    "QAOA 6, p = 1": Problem(lambda: max_cut(6, 1), EAGLE, budget=300),
    "QAOA 6, p = 2": Problem(lambda: max_cut(6, 2), FALCON, budget=300),
    "QAOA 8, p = 1": Problem(lambda: max_cut(8, 1), HERON, budget=300),
    "H2, UCCSD, Falcon": Problem(lambda: molecule("H2", "UCCSD"), FALCON, budget=300),
    "H2, UCCSD, Eagle": Problem(lambda: molecule("H2", "UCCSD"), EAGLE, budget=60),
    "parity 8": Problem(lambda: parity(8), EAGLE, "uniform", 120),
    "parity 24": Problem(lambda: parity(24), FALCON, "uniform", 120),
    "parity 40": Problem(lambda: parity(40), HERON, "uniform", 120),
    "ring 4": Problem(lambda: ring(4, 2), FALCON, "uniform", 120),
    "ring 6": Problem(lambda: ring(6, 3), EAGLE, "uniform", 120),
    "Heisenberg 6": Problem(lambda: pairwise(6, 2, HEISENBERG), FALCON, "uniform", 300),
    "Ising 8": Problem(lambda: pairwise(8, 1), EAGLE, budget=300),
    "Ising 12": Problem(lambda: pairwise(12, 2), HERON, "uniform"),
    "Ising 20": Problem(lambda: pairwise(20, 1), FALCON, budget=300),
    "Ising 50": Problem(lambda: pairwise(50, 1), EAGLE, budget=300),
    "path QAOA 30, p = 2": Problem(lambda: path_cut(30, 2), EAGLE, budget=300),
    "path QAOA 100, p = 1": Problem(lambda: path_cut(100, 1), HERON, budget=300),
    "Ising 100": Problem(lambda: pairwise(100, 1), HERON),
    "QAOA 12, p = 2": Problem(lambda: max_cut(12, 2), HERON),
    "H4, UCCSD": Problem(lambda: molecule("H4", "UCCSD"), HERON),
    "QAOA 100, p = 1": Problem(lambda: max_cut(100, 1), HERON),
    "QAOA 100, p = 2": Problem(lambda: max_cut(100, 2), HERON),
}
